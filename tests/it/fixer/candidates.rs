//! The fixer edits the working tree, also where the candidate is the index or HEAD.

use super::{FIX, committed};
use crate::support::*;

#[test]
fn with_staged_the_fix_is_staged_and_the_users_unstaged_edits_are_not() {
    let (repo, reviewer) = changed(&[BLOCKER, RESOLVED]);
    repo.git("add app.py");
    repo.set_line("app.py", 25, "print('debug')");
    repo.write("notes", "mine\n");
    repo.fixed_by(&[&format!("{FIX}echo x >new.py")]);
    repo.run("run --fix --staged").exits(0);
    assert_eq!(repo.try_git("status --porcelain").stdout, "MM app.py\nA  new.py\n?? notes\n");
    let staged = repo.git("show :app.py");
    assert!(staged.contains("count = 0") && !staged.contains("debug"), "{staged}");
    assert!(repo.read("app.py").contains("debug") && !reviewer.brief(2).contains("debug"));
}

#[test]
fn with_staged_a_fix_on_top_of_unstaged_lines_stops_the_run() {
    let (repo, _) = changed(&[BLOCKER, RESOLVED]);
    repo.git("add app.py");
    let index = repo.git("write-tree");
    repo.change("count = 1  # unsure");
    repo.fixed_by(&[FIX]);
    repo.run("run --fix --staged").exits(4).says_on_stderr("cannot be staged apart from your unstaged ones");
    assert_eq!(repo.git("write-tree"), index);
    assert!(repo.read("app.py").contains("count = 0  # unsure"));
}

#[test]
fn every_candidate_is_checked_and_then_committed() {
    for mode in ["--staged", "--commits"] {
        let (repo, _) = committed(&[BLOCKER, RESOLVED]);
        repo.configure("[check.test]\ncommand = 'grep count app.py >>\"$TMPDIR/checked\"'");
        repo.fixed_by(&[FIX]);
        repo.run(&format!("run --fix {mode}")).exits(0);
        assert_eq!(repo.subjects_since_main(), ["Count", "fix: address review findings (pass 1)"]);
        assert_eq!(repo.git("status --porcelain"), "");
        assert_eq!(repo.read("../tmp/checked"), "count = 1\ncount = 0\n");

        let (repo, _) = committed(&[BLOCKER, RESOLVED]);
        repo.configure("[check.test]\ncommand = \"grep 'count = 1' app.py\"");
        repo.fixed_by(&[FIX]);
        repo.run(&format!("run --fix {mode}")).exits(1).says_on_stderr("the check test fails");
        assert_eq!(repo.subjects_since_main(), ["Count"]);
        assert!(repo.read("app.py").contains("count = 0"));
    }
}

#[test]
fn with_commits_a_fix_that_would_be_in_no_commit_is_refused() {
    let (repo, reviewer) = changed(&[BLOCKER]);
    repo.commit("Count");
    repo.fixed_by(&[FIX]);
    repo.run("run --fix --commits").exits(2).says_on_stderr("commit = true");
    assert_eq!((reviewer.calls(), repo.refs()), (0, String::new()));
}

#[test]
fn a_pass_is_committed_in_a_linked_worktree_of_a_sha256_repository() {
    let main = World::new().project_with("--object-format=sha256");
    main.git("worktree add -b work ../linked");
    let repo = main.world.at("linked");
    repo.change("count = 1");
    repo.commit("Count");
    repo.reviewer("a", &[BLOCKER, RESOLVED]);
    repo.configure("[loop]\ncommit = true");
    repo.fixed_by(&[&format!("{FIX}rm lib.py; mkdir lib.py; echo x >'lib.py/é [1].py'")]);
    repo.run("run --fix").exits(0);
    assert_eq!(repo.subjects_since_main().len(), 2);
    assert_eq!((repo.git("status --porcelain"), main.git("status --porcelain")), (String::new(), String::new()));
}
