//! A finding follows its code into the loops of other branches.

use crate::support::{APPROVE, BLOCKER, RESOLVED, Repo, STILL_OPEN, Scripted, World, changed, lines};

/// Only the reviewer `b`, who finds nothing.
const BY_B: &str = "run --base main --reviewer b";

/// `work` has the open blocker `a-1` on its uncommitted change, and `b` approves anything.
fn blocked(replies: &[&str]) -> (Repo, Scripted) {
    let (repo, a) = changed(&[BLOCKER]);
    repo.reviewer("b", &[APPROVE]);
    repo.run("run --reviewer a").exits(1);
    a.will_say(replies);
    (repo, a)
}

/// `work` has committed these lines at the end of `app.py`, and `a` has blocked them with this place.
fn appended(text: &str, place: &str) -> Repo {
    let repo = World::new().project();
    repo.reviewer("a", &[&format!("[blocker] {place} Unsafe\nVERDICT: CHANGES"), STILL_OPEN]);
    repo.reviewer("b", &[APPROVE]);
    repo.git("switch -c work");
    repo.write("app.py", repo.read("app.py") + text);
    repo.commit("Work");
    repo.run("run --reviewer a").exits(1);
    repo
}

/// Whether a new branch from `main` takes a finding over after this edit.
fn takes_over(repo: &Repo, branch: &str, edit: impl Fn()) -> bool {
    repo.git(&format!("switch -c {branch} main"));
    edit();
    repo.commit("Other work");
    repo.run("start --base main --reviewer b").exits(0);
    let is_taken = !repo.findings().is_empty();
    repo.run("abandon -m Done").exits(0);
    is_taken
}

#[test]
fn the_reviewer_of_a_blocker_joins_the_new_branch_and_must_answer() {
    let (repo, a) = blocked(&[STILL_OPEN, RESOLVED]);
    repo.git("switch -c feature");
    repo.run(BY_B).exits(1).says_on_stdout("on work)");
    assert!(a.brief(2).contains("The count starts at one") && a.brief(2).contains("answer each of a-1"));
    repo.run("mark a-1 resolved").exits(2).says_on_stderr("only its reviewer");

    repo.change("count = 0");
    repo.run("round").exits(0);
    repo.commit("Count");
    repo.run("verify").exits(0);
    for command in ["status", "report"] {
        repo.run(&format!("{command} --loop work")).says_on_stdout("answered as a-1 in loop");
    }

    // The old loop's own code was never fixed.
    repo.git("switch work");
    repo.change("count = 1");
    repo.commit("Count");
    assert_eq!(repo.state(), "needs-fixes");
    repo.run("verify").exits(1);
    repo.change("count = 0");
    repo.run("round").exits(0);
}

#[test]
fn a_hunk_is_found_after_edits_in_it_and_around_it() {
    let text = "def load(text):\n    return eval(text)\n";
    let repo = appended(text, "app.py:32");
    let append = |text: &str| repo.write("app.py", repo.read("app.py") + text);
    assert!(takes_over(&repo, "picked", || {
        repo.git("cherry-pick -n work");
        repo.write("app.py", lines("new", 5) + &repo.read("app.py") + "more = 1\n");
    }));
    assert!(takes_over(&repo, "edited", || append("def parse(text):\n    return eval(text.strip())\n")));
    assert!(takes_over(&repo, "moved", || {
        append(text);
        repo.git("mv app.py moved.py");
    }));
    assert!(!takes_over(&repo, "beside", || append("def size(items):\n    return len(items)\n")));
    assert!(!takes_over(&repo, "apart", || repo.change("count = 2")));
}

#[test]
fn a_finding_without_a_written_line_is_about_its_file_or_the_whole_change() {
    for place in ["app.py:1", "app.py", "lib.py:3", ""] {
        let repo = appended("run(eval(text))\n", place);
        assert!(takes_over(&repo, "picked", || _ = repo.git("cherry-pick -n work")), "{place}");
        assert!(!takes_over(&repo, "apart", || repo.change("count = 2")), "{place}");
    }
}

#[test]
fn trivial_lines_and_other_hunks_tie_no_loops() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.reviewer("b", &[APPROVE]);
    repo.set_line("app.py", 25, "harmless = True");
    repo.change("if (first) {\n  return null;\n}");
    repo.commit("Work");
    repo.run("run --reviewer a").exits(1);
    assert!(!takes_over(&repo, "other-hunk", || repo.set_line("app.py", 25, "harmless = True")));
    assert!(!takes_over(&repo, "braces", || repo.set_line("app.py", 2, "while (second) {\n  return null;\n}")));
}

#[test]
fn a_rewrite_of_the_line_takes_over_only_on_top_of_the_blocked_work() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.reviewer("b", &[APPROVE]);
    repo.commit("Count");
    repo.run("run --reviewer a").exits(1);
    assert!(!takes_over(&repo, "apart", || repo.change("total = 0")));
    assert!(takes_over(&repo, "picked", || {
        repo.git("cherry-pick -x work");
        repo.change("total = 0");
    }));
}

#[test]
fn a_child_whose_base_has_the_hunk_leaves_the_finding_to_its_parent() {
    let repo = appended("run(eval(text))\n", "app.py:31");
    repo.git("switch -c child");
    repo.write("app.py", repo.read("app.py") + "run(len(text))\n");
    repo.commit("More");
    repo.run("run --base work --reviewer b").exits(0);
    repo.run("verify").exits(1);
}

#[test]
fn a_later_round_and_a_carry_take_over_too() {
    for command in ["round", "carry -m Comments"] {
        let (repo, _) = blocked(&[STILL_OPEN]);
        repo.git("stash");
        repo.git("switch -c feature main");
        repo.set_line("lib.py", 3, "other = 1");
        repo.run(BY_B).exits(0);
        repo.git("stash pop");
        repo.run(command);
        assert_eq!(repo.findings(), ["a-1 blocker open"], "{command}");
        repo.commit("Both");
        repo.run("verify").exits(1);
    }
}

#[test]
fn a_resolved_finding_comes_back_with_its_code() {
    let (repo, _) = blocked(&[RESOLVED, STILL_OPEN]);
    repo.git("switch -c feature");
    repo.change("count = 0");
    repo.run(BY_B).exits(0);
    repo.set_line("lib.py", 3, "other = 1");
    repo.change("count = 1");
    repo.run("round").exits(1);
    assert_eq!(repo.findings(), ["a-1 blocker open"]);
}

#[test]
fn abandoning_a_loop_frees_its_code() {
    let (repo, a) = blocked(&[STILL_OPEN]);
    repo.run("abandon -m Wrong").exits(0);
    repo.git("switch -c feature");
    repo.run(BY_B).exits(0);
    assert_eq!(a.calls(), 1);
}

#[test]
fn a_raised_finding_is_taken_over_and_stays_with_its_owner() {
    let (repo, _) = changed(&[APPROVE]);
    repo.run("start").exits(0);
    repo.run("raise app.py:10 -m Wrong").exits(0);
    repo.git("switch -c feature");
    repo.git("config user.email other@example.com");
    repo.run("run --base main").exits(1);
    repo.run("mark owner-1 resolved").exits(2);
    assert_eq!(repo.status()["findings"][0]["taken_from"]["branch"], "work");
}

#[test]
fn a_finding_that_is_raised_on_a_new_edit_follows_that_edit() {
    let (repo, _) = changed(&[APPROVE]);
    repo.commit("Count");
    repo.run("run").exits(0);
    repo.set_line("lib.py", 3, "other = 1");
    repo.run("raise lib.py:3 -m Wrong").exits(0);
    repo.git("switch -c child");
    repo.run("run --base work").exits(1);
    assert_eq!(repo.findings(), ["owner-1 should open"]);
}

#[test]
fn a_fetched_loop_cannot_choose_a_linter_for_this_clone() {
    let (theirs, _) = changed(&[APPROVE]);
    theirs.configure("[reviewer.ruff]\ncommand = 'echo [blocker] app.py:10 Unsafe; echo VERDICT: CHANGES'");
    theirs.publish();
    theirs.run("run --reviewer ruff").exits(1);
    theirs.run("sync").exits(0);
    let ours = theirs.world.clone_as("ours");
    ours.world.script("ruff", "touch \"$HOME/ran\"");
    ours.reviewer("b", &[APPROVE]);
    ours.run("sync --all").exits(0);
    ours.git("switch -c feature");
    ours.change("count = 1");
    ours.run(BY_B).exits(2).says_on_stderr("reviewer ruff, recorded as");
    ours.sh("test -e \"$HOME/ran\"").exits(1);
}

#[test]
fn a_joined_reviewer_runs_only_from_this_clones_config_and_can_be_replaced() {
    let (repo, a) = blocked(&[RESOLVED]);
    repo.write(".git/review-loop/config.toml", "");
    repo.reviewer("b", &[RESOLVED]);
    repo.git("switch -c feature");
    repo.run(BY_B).exits(2).says_on_stderr("does not define");
    assert_eq!(repo.status()["next"]["command"], "git review-loop amend --replace a=b -m WHY");
    repo.run("amend --replace a=b -m Gone").exits(0);
    repo.run("round").exits(0);
    assert_eq!((a.calls(), repo.findings()), (1, vec!["a-1 blocker resolved".to_owned()]));
}

#[test]
fn a_joined_reviewer_keeps_its_paths_and_a_fresh_one_resolves_by_silence() {
    let (repo, a) = changed(&[BLOCKER, APPROVE]);
    repo.configure("paths = ['app.py']\nrereview = 'fresh'");
    repo.reviewer("b", &[APPROVE]);
    repo.run("run --reviewer a").exits(1);
    repo.git("switch -c feature");
    repo.set_line("lib.py", 3, "other = 1");
    repo.run(BY_B).exits(0);
    assert!(a.brief(2).contains("The count starts at one") && !a.brief(2).contains("other = 1"));
}

#[test]
fn a_finding_ends_an_earlier_approval_of_the_same_change_even_on_another_base() {
    let (repo, a) = changed(&[BLOCKER, RESOLVED]);
    repo.reviewer("b", &[APPROVE]);
    let approved = repo.commit("Count");
    repo.run(BY_B).exits(0);
    repo.git("switch main");
    repo.set_line("lib.py", 3, "other = 1");
    repo.commit("Other work");
    repo.git("switch -c second");
    repo.git("cherry-pick work");
    repo.run("verify").exits(0);
    repo.run("run --base main --reviewer a").exits(1).says_on_stdout("taken over as a-1");
    repo.run("verify").exits(1);

    // The fix is on the second branch only.
    repo.change("count = 0");
    repo.run("round").exits(0);
    repo.commit("Fix");
    repo.git("switch work");
    repo.run(&format!("verify {approved}")).exits(1).says_on_stdout("a-1");
    let status = repo.status();
    assert_eq!((&status["verified"], &status["next"]["command"]), (&false.into(), &"git review-loop round".into()));
    repo.run("round").exits(0);
    assert!(a.brief(3).contains("count = 1"));
    repo.run("verify").exits(0);
}

#[test]
fn a_finding_that_was_fixed_elsewhere_still_stands_against_the_change_that_it_was_raised_on() {
    let (repo, _) = blocked(&[RESOLVED, STILL_OPEN]);
    repo.commit("Count");
    repo.git("branch unfixed");
    repo.change("count = 0");
    repo.run("round").exits(0);
    repo.commit("Fix");
    repo.git("switch unfixed");
    repo.run(BY_B).exits(1);
}

#[test]
fn sync_ends_the_approval_on_the_remote_too() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.reviewer("b", &[APPROVE]);
    let (origin, commit) = (repo.publish(), repo.commit("Count"));
    repo.run(BY_B).exits(0);
    repo.run("sync").exits(0);
    origin.run(&format!("verify {commit}")).exits(0);
    repo.git("switch -c second");
    repo.run("run --base origin/main --reviewer a").exits(1);
    repo.run("sync").exits(0);
    origin.run(&format!("verify {commit}")).exits(1);
}

#[test]
fn an_abandoned_loop_keeps_what_it_took_over_when_it_is_pruned() {
    let (repo, _) = blocked(&[STILL_OPEN]);
    repo.git("switch -c feature");
    repo.run(BY_B).exits(1);
    repo.run("abandon -m Done").exits(0);
    repo.run("prune --yes").exits(0).says_on_stdout("abandoned");
    repo.run("fsck").exits(0);
    assert_eq!(repo.findings(), ["a-1 blocker open"]);
}

/// `work` has fixed the blocker `a-1`, and the branch `old` still has its line.
fn fixed() -> (Repo, Scripted) {
    let (repo, a) = blocked(&[RESOLVED, STILL_OPEN]);
    repo.commit("Count");
    repo.git("branch old");
    repo.change("count = 0");
    repo.run("round").exits(0);
    repo.git("commit -a --amend --no-edit");
    (repo, a)
}

#[test]
fn a_fixed_finding_comes_back_with_its_line() {
    let delivered = "git switch main; git merge work; git switch -c again";
    // In its own loop, the third round spends the budget.
    for (go, run, code) in [("git switch old", BY_B, 1), (delivered, BY_B, 1), ("true", "round", 3)] {
        let (repo, a) = fixed();
        repo.sh(go).exits(0);
        repo.change("count = 1");
        repo.set_line("lib.py", 3, "more");
        repo.run(run).exits(code);
        assert_eq!(repo.findings(), ["a-1 blocker open"]);
        assert!(a.brief(3).contains("answer each of a-1"));
    }
}

#[test]
fn a_fixed_finding_spares_other_lines_and_is_asked_about_once() {
    let (repo, a) = fixed();
    assert!(!takes_over(&repo, "rewritten", || repo.change("count = 2")));
    assert!(!takes_over(&repo, "other-file", || repo.set_line("lib.py", 10, "count = 1")));

    repo.git("switch old");
    repo.set_line("lib.py", 3, "more");
    a.will_say(&[RESOLVED, APPROVE]);
    repo.run(BY_B).exits(0);
    repo.set_line("lib.py", 4, "yet more");
    repo.run("round").exits(0);
    assert_eq!(repo.findings(), ["a-1 blocker resolved"]);
}

#[test]
fn a_line_is_found_in_another_file_and_after_a_formatter_wrapped_it() {
    let text = "def load(text):\n    return eval(text, 'trusted')\n";
    let repo = appended(text, "app.py:32");
    let append = |file: &str, text: &str| repo.write(file, repo.read(file) + text);
    assert!(takes_over(&repo, "moved", || append("lib.py", text)));
    assert_eq!(repo.status()["findings"][0]["file"], "lib.py");
    assert_eq!(repo.status()["findings"][0]["line"], repo.read("lib.py").lines().count());
    let wrapped = "def load(\n    text,\n):\n    return eval(\n        text,\n        \"trusted\",\n    )\n";
    assert!(takes_over(&repo, "wrapped", || append("app.py", wrapped)));
    assert!(!takes_over(&repo, "other", || append("lib.py", "def load(text):\n    return json.loads(text)\n")));
}

#[test]
fn a_finding_ends_the_approval_of_another_change_only_if_that_wrote_its_line() {
    for (line, code) in [(10, 1), (11, 0)] {
        let (repo, _) = changed(&[&format!("[blocker] app.py:{line} Wrong\nVERDICT: CHANGES")]);
        repo.reviewer("b", &[APPROVE]);
        repo.set_line("lib.py", 3, "other = 1");
        repo.commit("Count, and more");
        repo.run(BY_B).exits(0);
        repo.git("switch -c second main");
        repo.change("count = 1");
        repo.set_line("app.py", 11, "total = 2");
        repo.commit("Count and total");
        repo.run("run --base main --reviewer a").exits(1);
        repo.git("switch work");
        repo.run("verify").exits(code);
    }
}

#[test]
fn a_branch_that_adds_nothing_to_a_blocked_parent_is_told_a_run_that_starts() {
    let (repo, _) = blocked(&[STILL_OPEN]);
    repo.commit("Count");
    repo.git("switch -c child");
    let next = || repo.status()["next"]["command"].as_str().unwrap().to_owned();
    repo.set_line("lib.py", 3, "more");
    assert_eq!(next(), "git review-loop run");
    repo.git("restore lib.py");
    repo.sh(&next()).exits(1);
    assert_eq!(repo.findings(), ["a-1 blocker open"]);
}

#[test]
fn a_finding_that_was_raised_again_in_other_words_is_answered_in_those() {
    let again = "[blocker] app.py:10 The count starts at two\nVERDICT: CHANGES";
    let (repo, a) = blocked(&[RESOLVED, again, "a-1: resolved\na-2: still open\nVERDICT: CHANGES"]);
    repo.git("switch -c second");
    repo.run("run --base main --reviewer a").exits(0);
    repo.change("count = 2");
    repo.run("round").exits(1).says_on_stdout("a-1  blocker  open  app.py:10  The count starts at two");

    repo.git("switch -c third");
    repo.run(BY_B).exits(1);
    assert!(["starts at one", "starts at two"].iter().all(|title| a.brief(4).contains(title)), "{}", a.brief(4));
    repo.run("round").exits(1);
    assert_eq!(repo.findings().len(), 2);
}
