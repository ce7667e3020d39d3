//! What a loop reviews: its base, its candidate and its paths.

use crate::support::*;

fn reviewed_files(repo: &Repo) -> Vec<String> {
    let files = repo.run("diff --json").exits(0).json()["files"].clone();
    files.as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap().to_owned()).collect()
}

/// One file committed, one staged, one changed and one untracked.
fn in_every_stage() -> Repo {
    let (repo, _) = changed(&[APPROVE]);
    repo.commit("Count");
    repo.write("staged.txt", "staged\n");
    repo.git("add staged.txt");
    repo.set_line("lib.py", 3, "delay = 1");
    repo.write("docs/new.md", "new\n");
    repo
}

#[test]
fn each_candidate_mode_takes_its_own_work() {
    for (flag, files) in [
        ("", &["app.py", "docs/new.md", "lib.py", "staged.txt"][..]),
        ("--staged", &["app.py", "staged.txt"]),
        ("--commits", &["app.py"]),
    ] {
        let repo = in_every_stage();
        repo.run(&format!("start {flag}")).exits(0);
        assert_eq!(reviewed_files(&repo), files, "{flag}");
    }
}

#[test]
fn untracked_files_are_listed_and_so_is_the_add_that_they_need() {
    let repo = in_every_stage();
    repo.run("run")
        .exits(0)
        .says_on_stderr("Untracked files taken in: docs/new.md")
        .says_on_stdout("`git add -- docs/new.md`");
    assert_eq!(repo.git("status --porcelain docs"), "?? docs/");
}

#[test]
fn owned_paths_keep_other_uncommitted_work_out_of_the_snapshot() {
    let repo = in_every_stage();
    repo.world.at("project/docs").run("start -- .").exits(0);
    assert_eq!(reviewed_files(&repo), ["docs/new.md"]);
    let tree = repo.status()["snapshot"]["tree"].as_str().unwrap().to_owned();
    assert_eq!(repo.git(&format!("diff --name-only HEAD {tree}")), "docs/new.md");
}

#[test]
fn whole_reviews_files_that_did_not_change() {
    let repo = World::new().project();
    let reviewer = repo.reviewer("a", &[APPROVE]);
    repo.run("run --whole -- lib.py").exits(0);
    assert!(reviewer.brief(1).contains("+lib 1\n") && reviewer.brief(1).contains("+lib 30\n"));
    assert!(!reviewer.brief(1).contains("app 1"));
}

#[test]
fn whole_shows_a_deleted_file_too() {
    let (repo, reviewer) = changed(&[APPROVE]);
    repo.git("rm -q lib.py");
    repo.run("run --whole").exits(0);
    assert!(reviewer.brief(1).contains("-lib 7\n") && reviewer.brief(1).contains("-app 10\n"));
}

#[test]
fn root_reviews_all_of_the_history() {
    let (repo, reviewer) = changed(&[APPROVE]);
    repo.run("run --root").exits(0).says_on_stderr("Base the empty tree: 2 files, +60 -0");
    assert!(reviewer.brief(1).contains("+lib 1\n"));
}

#[test]
fn secrets_large_files_and_nested_repositories_stay_out_unless_named() {
    let (repo, reviewer) = changed(&[APPROVE]);
    repo.configure("[loop]\nexclude = [\"*.log\"]");
    for file in [".env", "deploy/.env.production", "id_rsa", "tls/Server.PEM", "run.log"] {
        repo.write(file, "hunter2\n");
    }
    repo.write(".env.example", "KEY=\n");
    repo.write("big.bin", vec![b'x'; 5_000_001]);
    repo.git("init nested");
    repo.write("nested/inner.txt", "inner\n");
    repo.run("run")
        .exits(0)
        .says_on_stdout("looks like a secret")
        .says_on_stdout("nested repository")
        .says_on_stdout("over 5 MB");
    assert_eq!(reviewed_files(&repo), [".env.example", "app.py"]);
    assert!(!reviewer.brief(1).contains("hunter2"));

    repo.run("run -- app.py id_rsa").exits(0);
    assert_eq!(reviewed_files(&repo), ["app.py", "id_rsa"]);
}

#[test]
fn the_default_is_the_whole_branch_and_docs_count() {
    let (repo, reviewer) = changed(&[APPROVE]);
    repo.commit("Count the items");
    repo.write("NOTES.md", "Count from one.\n");
    repo.commit("Explain the count");
    repo.run("run").exits(0).says_on_stderr("(main): 2 files, +2 -1");
    assert!(reviewer.brief(1).contains("Count the items\nExplain the count\n"));
    assert!(reviewer.brief(1).contains("+Count from one.\n"));
}

#[test]
fn a_commit_on_the_default_branch_does_not_slide_under_the_base() {
    for flag in ["", "--base main", "--base HEAD"] {
        let repo = World::new().project();
        repo.reviewer("a", &[APPROVE]);
        repo.change("count = 1");
        repo.run(&format!("start {flag}")).exits(0);
        repo.commit("Count");
        repo.set_line("lib.py", 3, "delay = 1");
        assert_eq!(reviewed_files(&repo), ["app.py", "lib.py"], "{flag}");
    }
}

#[test]
fn the_nearest_of_the_default_branch_the_targets_and_a_stack_is_the_target() {
    let (repo, _) = changed(&[APPROVE]);
    repo.publish();
    repo.commit("Count");
    repo.git("push origin work:release/1");
    repo.git("switch -c second");
    repo.set_line("lib.py", 3, "delay = 1");
    repo.run("run").exits(0).says_on_stderr("(origin/release/1): 1 file");
    repo.commit("Delay");

    repo.git("switch -c third");
    repo.write("third.txt", "third\n");
    repo.run("start").exits(0).says_on_stderr("(second): 1 file");
}

#[test]
fn a_deleted_or_rewritten_target_is_named_with_the_way_on() {
    for damage in ["branch -D parent", "branch -f parent main"] {
        let (repo, _) = changed(&[APPROVE]);
        repo.commit("Count");
        repo.git("branch parent");
        repo.set_line("lib.py", 3, "delay = 1");
        repo.commit("Delay");
        repo.run("start --base parent").exits(0);
        repo.git(damage);
        repo.run("round").exits(2).says_on_stderr("the target parent was").says_on_stderr("amend --base");
        repo.sh(repo.status()["next"]["command"].as_str().unwrap()).exits(0);
        repo.run("round").exits(0);
    }
}

#[test]
fn off_its_branch_a_loop_is_its_snapshot_or_the_tip_that_moved_on() {
    let (repo, reviewer) = changed(&[BLOCKER, RESOLVED]);
    repo.commit("Count");
    repo.run("run").exits(1);
    repo.git("switch main");
    assert_eq!(repo.state(), "none");
    repo.run("status --exit-code --loop work").exits(1).says_on_stdout("needs fixes").says_on_stdout("round --loop");

    repo.git("switch work");
    repo.change("count = 0");
    repo.commit("Start at zero");
    repo.git("switch main");
    repo.run("round --loop work").exits(0);
    assert!(reviewer.brief(2).contains("+count = 0\n"));
}

#[test]
fn the_diff_ignores_the_users_settings_and_the_changes_attributes() {
    let (repo, reviewer) = changed(&[APPROVE]);
    repo.write(".gitattributes", "*.py -diff\n");
    repo.git("config diff.noprefix true");
    repo.git("config diff.external false");
    repo.write("Cargo.lock", lines("locked", 50));
    repo.write("logo.png", b"\x89PNG\0\0");
    repo.run("run").exits(0).says_on_stderr("Shown by name and size only: Cargo.lock, logo.png");
    let brief = reviewer.brief(1);
    assert!(brief.contains("--- a/app.py\n+++ b/app.py\n@@ -7,7 +7,7 @@\n"), "{brief}");
    assert!(
        brief.contains("Cargo.lock (+50 -0, 491 bytes)") && brief.contains("logo.png (binary, 6 bytes)"),
        "{brief}"
    );
    assert!(!brief.contains("locked 7"));
}

#[test]
fn run_continues_a_loop_and_refuses_another_contract_until_it_is_settled() {
    let (repo, reviewer) = changed(&[BLOCKER, RESOLVED, APPROVE]);
    let first = repo.run("run -m Count --json").exits(1).json()["loop"].clone();
    repo.run("run --rounds 9").exits(2).says_on_stderr("git review-loop abandon");
    repo.run("run -- app.py").exits(2).says_on_stderr("git review-loop amend -m WHY -- app.py");
    repo.run("start").exits(2).says_on_stderr("not settled");
    repo.configure("[loop]\nrounds = 1");
    repo.change("count = 0");
    assert_eq!(repo.run("run -m 'From zero' --json").exits(0).json()["loop"], first);
    assert!(reviewer.brief(2).contains("Count\nFrom zero\n"));

    assert_ne!(repo.run("run --rounds 9 --json").exits(0).json()["loop"], first);
    assert_eq!(repo.run("list --json").exits(0).json()["loops"].as_array().unwrap().len(), 2);
}

#[test]
fn a_fix_that_was_not_staged_is_pointed_out() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.git("add app.py");
    repo.run("run --staged").exits(1);
    repo.change("count = 0");
    repo.run("round").exits(1).says_on_stderr("edits that are not staged are no part");
}

#[test]
fn the_named_commit_takes_what_is_staged_in_the_owned_paths_and_leaves_the_rest() {
    for folder in ["project", "project/docs"] {
        let (repo, _) = changed(&[APPROVE]);
        repo.write("docs/new.md", "staged\n");
        repo.git("add app.py docs");
        repo.change("count = 2");
        repo.write("docs/new.md", "edited\n");
        repo.run("run --staged -- app.py").exits(0);
        let here = repo.world.at(folder);
        here.sh(here.status()["next"]["command"].as_str().unwrap()).exits(0);
        repo.run("verify").exits(0);
        assert_eq!(repo.try_git("status --porcelain").stdout, " M app.py\nAM docs/new.md\n");
        assert_eq!(repo.git("show :docs/new.md"), "staged");
    }
}

#[test]
fn the_named_commit_is_as_plain_as_the_index_allows() {
    let (repo, _) = changed(&[APPROVE]);
    repo.git("add app.py");
    repo.set_line("lib.py", 3, "delay = 1");
    repo.run("run --staged -m Count -- app.py").exits(0);
    assert_eq!(repo.status()["next"]["command"], "git commit -m Count");
    repo.git("add lib.py");
    assert_eq!(repo.status()["next"]["command"], "git commit -m Count -- app.py");
}
