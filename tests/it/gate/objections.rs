//! Two approved changes can be wrong together. Once a reviewer has said so, their approvals do not add up to one.

use super::*;

/// `work` and `beside` are approved, and `both` has them combined by this script, with a blocker.
fn blocked_together(combine: &str) -> Site {
    let site = Site::new().approved();
    site.git("switch -c beside main");
    site.set_line("lib.py", 3, "beside");
    site.run("run").exits(0);
    site.commit("Beside");
    site.git("switch -c both work");
    site.sh(combine).exits(0);
    site.run("verify").exits(0);
    // It cites a line that neither wrote. A finding on one of theirs would end that branch's own approval too.
    site.reviewer.will_say(&[&BLOCKER.replace("app.py:10", "app.py:20"), RESOLVED]);
    site.run("run --base origin/main").exits(1);
    site
}

#[test]
fn a_blocked_merge_or_stack_is_refused_under_any_name_until_it_is_fixed() {
    for combine in ["git merge --no-edit beside", "git cherry-pick beside"] {
        let site = blocked_together(combine);
        site.run("verify").exits(1);
        site.refused("origin both").says_on_stderr("1 unresolved finding: a-1");
        site.git("branch copy");
        site.refused("origin copy");
        site.passes("origin work beside");
        site.refused("origin both");

        site.change("count = 0");
        site.run("round").exits(0);
        site.commit("Count from zero");
        site.refused("origin copy:main");
        site.passes("origin both:main");
    }
}

#[test]
fn a_blocked_merge_stays_refused_when_main_moves_on() {
    for update in ["merge --no-edit origin/main", "rebase origin/main"] {
        let site = blocked_together("git merge --no-edit beside");
        site.advance_main("lib.py", 25);
        site.git(update);
        site.refused("origin both");
    }
}

#[test]
fn a_blocked_merge_passes_once_its_reviewer_withdraws_the_finding() {
    let site = blocked_together("git merge --no-edit beside");
    site.run("mark a-1 declined -m 'It counts from one'").exits(0);
    site.run("round").exits(0);
    site.passes("origin both");
}
