//! The commands that `status` names work, and take in nothing that the user did not mean to share.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::support::{APPROVE, BLOCKER, Outcome, RESOLVED, Repo, changed};

fn next(repo: &Repo) -> String {
    repo.status()["next"]["command"].as_str().unwrap().to_owned()
}

/// The first command in a text, as someone would copy it.
fn printed_after<'a>(label: &str, text: &'a str) -> &'a str {
    text.split_once(label).unwrap().1.split('`').nth(1).unwrap()
}

/// Runs what `status` prints until HEAD is the approved tree.
#[track_caller]
fn commit_as_told(repo: &Repo) {
    let approved = repo.status()["snapshot"]["tree"].clone();
    for _ in 0..2 {
        if repo.git("rev-parse HEAD^{tree}") != approved {
            let status = repo.run("status").exits(0);
            let command = printed_after("Next:", &status.stdout);
            assert!(command.len() < 1200, "{command}");
            repo.sh(command).exits(0);
        }
    }
    assert_eq!(repo.git("rev-parse HEAD^{tree}"), approved);
    repo.run("verify").exits(0);
}

#[test]
fn files_of_any_name_are_committed_from_any_folder_and_no_others() {
    let names = ["Icon\r", "a\nb", "a\\b", ":x", "-x", "!x", "*", "[s]ecret", "`x`", "it's", "_x"];
    for (index, name) in names.into_iter().enumerate() {
        let (repo, _) = changed(&[APPROVE]);
        repo.configure("[loop]\nexclude = ['secret']");
        repo.write("secret", "hunter2\n");
        repo.write(name, "new\n");
        repo.run("run").exits(0);
        commit_as_told(&repo.world.at(["project/empty", "project"][index % 2]));
        assert_eq!(repo.git("status --porcelain"), "?? secret", "{name:?}");
    }
}

#[test]
fn many_files_are_staged_by_a_short_command_and_only_once_approved() {
    let (repo, _) = changed(&[APPROVE]);
    (0..200).for_each(|n| repo.write(&format!("vendor/file-{n}.txt"), "new\n"));
    repo.write("vendor/.env", "hunter2\n");
    repo.run("start").exits(0);
    repo.run("restore --staged").exits(2).says_on_stderr("not approved");
    assert_eq!(repo.git("diff --cached"), "");
    repo.run("round").exits(0);
    assert_eq!(next(&repo), "git review-loop restore --staged");
    commit_as_told(&repo);
    assert_eq!(repo.git("status --porcelain"), "?? vendor/.env");
}

#[test]
fn paths_that_git_would_misread_are_committed_and_other_staged_work_stays() {
    for paths in ["app.py absent.py", "'{app,other}.py'"] {
        let (repo, _) = changed(&[APPROVE]);
        repo.sh("echo mine >>lib.py; git add lib.py").exits(0);
        repo.run(&format!("run -- {paths}")).exits(0);
        commit_as_told(&repo);
        assert_eq!(repo.git("status --porcelain"), "M  lib.py");
    }
}

#[test]
fn a_file_that_was_removed_from_git_stays_out() {
    for (removal, file, paths) in [
        ("git rm --cached lib.py", "lib.py", ""),
        ("git rm --cached lib.py", "lib.py", "-- app.py lib.py"),
        ("git rm --cached lib.py; git commit -m Untrack", "lib.py", ""),
        (
            "touch new.py; git add new.py; git commit -m Add; git rm --cached new.py; git commit -m Untrack",
            "new.py",
            "",
        ),
    ] {
        let (repo, reviewer) = changed(&[APPROVE]);
        repo.sh(removal).exits(0);
        repo.write(file, "hunter2\n");
        repo.run(&format!("run {paths}")).exits(0);
        repo.run("restore").exits(0);
        repo.run("status").says_on_stderr(&format!("left out {file}: it was removed from git"));
        // The first release reads this `why`.
        let left_out = json!([{ "path": file, "why": "excluded", "detail": "no-longer-tracked" }]);
        assert_eq!(repo.status()["snapshot"]["left_out"], left_out);
        commit_as_told(&repo);
        assert!(!reviewer.brief(1).contains("hunter2"));
        assert_eq!((repo.git("status --porcelain"), repo.read(file)), (format!("?? {file}"), "hunter2\n".to_owned()));
    }
}

#[test]
fn special_files_and_placeholders_stay_out() {
    let (repo, _) = changed(&[APPROVE]);
    let script = "mkdir .claude; touch .bashrc .claude/agents .gitkeep empty; chmod 444 .bashrc .claude/agents empty
        rm lib.py; mkfifo lib.py";
    repo.sh(script).exits(0);
    repo.run("run").exits(0);
    commit_as_told(&repo);
    assert_eq!(repo.git("diff --name-only main HEAD"), ".gitkeep\napp.py\nempty");
}

#[test]
fn the_tools_own_log_stays_out() {
    let (repo, _) = changed(&[APPROVE]);
    repo.sh("git review-loop run >>review.log 2>&1").exits(0);
    repo.run("status --exit-code").exits(0).says_on_stderr("left out review.log: it holds this tool's output");
    commit_as_told(&repo);
}

#[test]
fn a_file_that_changes_during_an_approved_round_is_named() {
    for file in ["other.log", "lib.py"] {
        let (repo, reviewer) = changed(&[]);
        repo.write(file, "first\n");
        reviewer.will_say(&[&format!("#!\necho more >>'{}/{file}'; echo '{APPROVE}'", repo.dir.display())]);
        let warning = format!("{file} changed after the approved snapshot");
        repo.run("run").exits(1).says_on_stderr(&warning);
        assert_eq!(repo.run("status").stderr.contains(&warning), file == "other.log");
    }
}

#[test]
fn newer_work_from_a_plain_fetch_is_restored_and_an_undone_edit_is_not() {
    const REFS: &str = "origin refs/review-loop/*:refs/review-loop/*";
    let (a, _) = changed(&[BLOCKER]);
    a.publish();
    a.run("run").exits(1);
    a.git(&format!("push {REFS}"));
    let b = a.world.clone_as("b");
    b.reviewer("a", &[RESOLVED]);
    b.git(&format!("fetch {REFS}"));
    b.run("restore --loop work").exits(0);
    b.change("count = 0");
    b.run("round").exits(0);
    b.git(&format!("push {REFS}"));
    a.git(&format!("fetch {REFS}"));
    assert_eq!(next(&a), "git review-loop restore");
    a.run("restore").exits(0);
    for repo in [&a, &b] {
        repo.change("count = 1");
        assert_eq!(next(repo), "git review-loop round");
    }
}

#[test]
fn what_is_in_the_way_of_restore_is_set_aside_whatever_its_name() {
    for (name, mark) in [("Icon\r", ""), ("[l]ib.py", ""), ("a\\b", "git add .; git commit -m Add")] {
        let (repo, _) = changed(&[APPROVE]);
        repo.write(name, "first\n");
        repo.sh(mark).exits(0);
        repo.write(name, "reviewed\n");
        repo.run("run").exits(0);
        if mark.is_empty() {
            repo.write(".git/info/exclude", "*\n");
            repo.write(name, "mine\n");
        } else {
            repo.sh("git checkout .; git ls-files -z | git update-index --assume-unchanged -z --stdin").exits(0);
        }
        let refusal = repo.run("restore").exits(2);
        repo.world.at("project/empty").sh(printed_after("hint:", &refusal.stderr)).exits(0);
        repo.run("restore").exits(0);
        assert_eq!(repo.read(name), "reviewed\n");
    }
}

#[test]
fn status_and_verify_agree_without_a_remote() {
    let (repo, _) = changed(&[APPROVE]);
    repo.commit("Unreviewed");
    repo.change("count = 2");
    repo.commit("Reviewed");
    repo.run("run --base HEAD~1").exits(0);
    assert_eq!(repo.run("verify --json").exits(1).json()["next"]["command"], next(&repo));
}

#[test]
fn status_and_verify_say_the_same_on_a_read_only_repository() {
    const NOBODY: u32 = 65534;
    let (repo, _) = changed(&[APPROVE]);
    repo.run("run").exits(0);
    repo.change("count = 2");
    repo.commit("Other");
    repo.change("count = 3");
    repo.write("folder/new.py", "new\n");

    // Modes do not bind root, and another user may not reach the folder that the binary was built in.
    let (is_root, binary) = (repo.dir.metadata().unwrap().uid() == 0, repo.world.path("copy"));
    repo.sh("cp ../bin/git-review-loop ../copy; git config --global safe.directory '*'").exits(0);
    repo.sh("chmod -R a+rX ..; chmod a+w ../tmp; chmod -R a-w .git").exits(0);
    let look = |args: [&str; 2]| {
        let mut command = repo.world.command(&binary);
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        Outcome::of(command.current_dir(&repo.dir).args(args))
    };
    let (status, verify, round) = (look(["status", "--json"]), look(["verify", "--json"]), look(["round", "-q"]));
    repo.sh("chmod -R u+w .git").exits(0);
    assert_eq!(repo.sh("ls ../tmp").stdout, "");
    round.exits(2).says_on_stderr("Permission denied");
    assert_eq!(status.exits(0).json(), repo.status());
    assert_eq!(verify.exits(1).json(), repo.run("verify --json").json());
}
