//! A loop lives on across commits, rebases, merges, amendments and carries.

use crate::support::*;

/// Commits to `main`, and comes back to `work`.
fn on_main(repo: &Repo, path: &str, line: usize, text: &str) {
    repo.git("switch main");
    repo.set_line(path, line, text);
    repo.commit("Move on");
    repo.git("switch work");
}

#[test]
fn the_second_brief_is_under_a_tenth_of_the_first_with_or_without_a_rebase() {
    for rebases in [false, true] {
        let (repo, a) = changed(&[BLOCKER, RESOLVED]);
        repo.write("big.py", lines("total = total +", 2000));
        repo.commit("Add much");
        repo.run("run").exits(1);
        if rebases {
            on_main(&repo, "app.py", 25, "upstream = 1");
            repo.git("rebase main");
        }
        (500..510).for_each(|line| repo.set_line("big.py", line, "fixed = 1"));
        repo.run("round").exits(0);
        let (first, second) = (a.brief(1), a.brief(2));
        assert!(second.len() * 10 < first.len(), "{} of {}", second.len(), first.len());
        assert!(second.matches("+fixed = 1\n").count() == 10 && !second.contains("upstream"), "{second}");
    }
}

#[test]
fn a_clean_rebase_or_merge_keeps_the_approval_and_asks_nobody() {
    for update in ["rebase main", "merge main"] {
        let (repo, a) = changed(&[APPROVE]);
        repo.run("run").exits(0);
        repo.commit("Count");
        on_main(&repo, "app.py", 25, "upstream = 1");
        repo.git(update);
        let status = repo.run("round --json").exits(0).json();
        assert_eq!((&status["state"], &status["verified"], a.calls()), (&"converged".into(), &true.into(), 1));
    }
}

#[test]
fn a_file_that_conflicted_comes_in_full_and_the_others_do_not() {
    let (repo, a) = changed(&[APPROVE]);
    repo.set_line("app.py", 25, "limit = 5");
    repo.set_line("lib.py", 3, "delay = 1");
    repo.commit("Count");
    repo.run("run").exits(0);
    on_main(&repo, "app.py", 10, "count = 2");
    repo.git("rebase -X theirs main");
    repo.run("status --exit-code").exits(1);
    repo.run("round").exits(0);
    let brief = a.brief(2);
    assert!(
        brief.contains("-count = 2\n+count = 1\n") && brief.contains("+limit = 5") && !brief.contains("delay"),
        "{brief}"
    );
}

#[test]
fn a_reviewer_out_of_quota_is_replaced_and_its_findings_are_handed_over() {
    let (repo, _) = changed(&[BLOCKER, "#!\necho 'usage limit reached' >&2; exit 1"]);
    let b = repo.reviewer("b", &[RESOLVED]);
    repo.set_line("lib.py", 3, "delay = 1");
    repo.run("run --reviewer a").exits(1);
    repo.change("count = 0");
    repo.run("round").exits(4).says_on_stdout("usage limit reached").says_on_stdout("amend --replace");
    repo.run("amend --replace a=b -m quota").exits(0);
    repo.run("round").exits(0).says_on_stdout("converged (round 2 of 3)");
    assert!(b.brief(1).contains("+delay = 1") && b.brief(1).contains("First answer each of a-1"));
    assert_eq!(repo.findings(), ["a-1 blocker resolved"]);
}

#[test]
fn an_added_reviewer_or_an_older_base_is_reviewed_in_full() {
    let (repo, a) = changed(&[APPROVE]);
    let b = repo.reviewer("b", &[APPROVE]);
    repo.commit("Count");
    repo.set_line("lib.py", 3, "delay = 1");
    repo.run("run --reviewer a --base HEAD").exits(0);
    repo.run("amend --add b -m 'second pair of eyes'").exits(0).says_on_stdout("needs review");
    repo.run("round").exits(0);
    assert_eq!((a.calls(), b.calls()), (1, 1));

    repo.run("amend --base main -m 'wrong base'").exits(0).says_on_stdout("needs review");
    repo.run("round").exits(0);
    assert!(a.brief(2).contains("+count = 1") && a.brief(2).contains("+delay = 1"));
}

#[test]
fn after_a_squash_merge_the_loop_is_delivered_and_new_work_is_unreviewed() {
    let (repo, _) = changed(&[APPROVE]);
    repo.commit("Count");
    let first = repo.run("run --json").exits(0).json()["loop"].clone();
    on_main(&repo, "lib.py", 3, "delay = 1");
    repo.sh("git switch main && git merge --squash work && git commit -m Squashed && git switch work").exits(0);
    repo.run("status --exit-code").exits(0).says_on_stdout("delivered");
    on_main(&repo, "app.py", 10, "count = 2");
    repo.run("round").exits(0).says_on_stdout("delivered");

    repo.write("more.py", "more\n");
    let status = repo.run("status --exit-code --json").exits(1).json();
    assert_eq!((&status["state"], &status["loop"]), (&"none".into(), &serde_json::Value::Null));
    repo.run("round").exits(2).says_on_stderr("git review-loop run");
    repo.commit("More");
    repo.run("verify").exits(1);
    assert_ne!(repo.run("run --json").exits(0).json()["loop"], first);
}

#[test]
fn carry_extends_an_approval_and_the_next_review_sees_what_was_carried() {
    let (repo, a) = changed(&[APPROVE]);
    repo.configure("[check.test]\ncommand = \"! grep -q broken lib.py\"");
    repo.run("run").exits(0);
    repo.set_line("lib.py", 1, "# broken");
    repo.run("carry -m comment").exits(1).says_on_stdout("checks failed");
    repo.set_line("lib.py", 1, "# A comment");
    repo.run("carry -m comment").exits(0).says_on_stdout("converged");
    repo.commit("Count");
    repo.run("verify").exits(0);
    assert_eq!(a.calls(), 1);

    repo.change("count = 0");
    repo.run("round").exits(0);
    assert!(a.brief(2).contains("+# A comment"));
}

#[test]
fn carry_is_refused_past_its_limit_and_for_files_that_instruct() {
    let (repo, _) = changed(&[APPROVE]);
    repo.run("run").exits(0);
    for path in
        ["AGENTS.md", "pkg/claude.md", "pkg/.claude/settings.json", ".github/workflows/ci.yml", ".review-loop.toml"]
    {
        repo.write(path, "# text\n");
        repo.run("carry -m docs").exits(2).says_on_stderr(path).says_on_stderr("git review-loop round");
        std::fs::remove_file(repo.dir.join(path)).unwrap();
    }
    repo.write("one.md", lines("one", 200));
    repo.run("carry -m docs").exits(0);
    repo.write("two.md", "two\n");
    repo.run("carry -m docs").exits(2).says_on_stderr("201 lines changed since the last review");
}

#[test]
fn a_round_on_an_edit_that_was_undone_leaves_a_way_to_settle_the_loop() {
    let (repo, a) = changed(&[APPROVE, "#!\nexit 1"]);
    repo.commit("Count");
    repo.run("run").exits(0);
    repo.change("count = 2");
    repo.run("round").exits(4);
    repo.git("checkout app.py");
    repo.run("start").exits(2).says_on_stderr("git review-loop round");
    repo.run("round").exits(0);
    repo.run("start").exits(0);
    assert_eq!(a.calls(), 2);
}

#[test]
fn a_review_of_what_was_pushed_before_converges_and_goes_on() {
    let repo = World::new().project();
    repo.reviewer("a", &[APPROVE]);
    repo.publish();
    assert_eq!(repo.run("run --root --json").exits(0).json()["state"], "converged");
    repo.change("count = 1");
    repo.run("round").exits(0).says_on_stdout("converged");
}
