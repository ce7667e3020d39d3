//! The loop from start to finish, with its whole output.

use crate::support::*;

#[test]
fn a_finding_is_fixed_and_the_loop_converges() {
    let (repo, reviewer) = changed(&[BLOCKER, RESOLVED]);
    repo.publish();
    repo.run("start -m 'Count the items'").exits(0).says_on_stderr("(origin/main): 1 file, +1 -1");
    let id = repo.status()["loop"].as_str().unwrap()[..8].to_owned();

    let round = repo.run("round").exits(1).stdout;
    let lines: Vec<&str> = round.lines().collect();
    assert_eq!(lines[0], format!("Loop {id} on work: needs fixes (round 1 of 3)"));
    assert!(lines[1].starts_with("  a  changes  "), "{round}");
    assert_eq!(
        lines[2..],
        [
            "",
            "  a-1  blocker  open  app.py:10  The count starts at one.",
            "  (use `git review-loop show` to read them in full)",
            "",
            "Next: fix these and run `git review-loop round`, or answer with `git review-loop mark`."
        ]
    );
    assert!(reviewer.brief(1).contains("-app 10\n+count = 1\n"));

    repo.change("count = 0");
    assert_eq!(repo.state(), "needs-review");
    repo.run("round").exits(0).says_on_stdout("converged (round 2 of 3)");
    assert!(reviewer.brief(2).contains("-count = 1\n+count = 0\n"));
    assert_eq!(repo.findings(), ["a-1 blocker resolved"]);

    for expected in ["git commit -a -m 'Count the items'", "git push -u origin HEAD"] {
        assert_eq!(repo.status()["next"]["command"], expected);
        repo.sh(expected).exits(0);
        assert_eq!(repo.status()["verified"], true);
    }
}

#[test]
fn settings_passed_with_git_c_count() {
    let (repo, _) = changed(&[APPROVE]);
    repo.git("-c user.name=Passing review-loop start");
    repo.run("log").exits(0).says_on_stdout("Passing");
    repo.try_git("-c commit.gpgSign=true -c gpg.program=false review-loop note -m hello")
        .exits(2)
        .says_on_stderr("cannot sign");
}

#[test]
fn next_says_where_a_fix_must_be_to_count() {
    for (flag, step) in [("--staged", "stage that"), ("--commits", "commit that")] {
        let repo = World::new().project();
        repo.reviewer("a", &[BLOCKER]);
        repo.git("switch -c work");
        repo.change("count = 1");
        repo.git(if flag == "--staged" { "add -A" } else { "commit -qam Count" });
        repo.run(&format!("run {flag}")).exits(1).says_on_stdout(&format!("Next: fix these, {step}, and run"));
    }
}

#[test]
fn a_reviewer_that_keeps_failing_is_not_just_asked_again() {
    let repo = World::new().project();
    repo.configure("[reviewer.lint]\ncommand = 'exit 3'\nreply = 'diagnostics'");
    repo.change("count = 1");
    repo.run("run").exits(4).says_on_stdout("Next: ask lint again");
    repo.run("round").exits(4).says_on_stdout("Next: mend what keeps stopping lint, and ask again");
}

#[test]
fn an_abandoned_loop_names_a_new_one_only_while_there_is_work() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.publish();
    repo.sh("git review-loop run || git review-loop abandon -m Wrong").exits(0);
    assert_eq!(repo.status()["next"]["command"], "git review-loop run");
    repo.git("checkout -- .");
    assert_eq!(repo.status()["next"]["command"], "git review-loop report");
}
