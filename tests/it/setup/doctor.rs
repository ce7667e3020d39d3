use crate::support::*;

/// The line about one part, as `<result>: <detail> => <fix>`.
#[track_caller]
fn about(outcome: &Outcome, part: &str) -> String {
    let found = outcome.json();
    let all = found["checks"].as_array().unwrap();
    let entry = all.iter().find(|entry| entry["name"] == part).unwrap_or_else(|| panic!("no {part} in {outcome}"));
    let [result, detail, fix] = ["result", "detail", "fix"].map(|key| entry[key].as_str().unwrap_or_default());
    assert_eq!(fix.is_empty(), result == "ok", "{entry}");
    format!("{result}: {detail} => {fix}")
}

#[track_caller]
fn assert_says(outcome: &Outcome, part: &str, pieces: &[&str]) {
    let line = about(outcome, part);
    assert!(pieces.iter().all(|piece| line.contains(piece)), "expected {pieces:?} in {line:?}");
}

#[test]
fn a_sound_set_up_has_no_fault_and_runs_no_command() {
    let (repo, reviewer) = changed(&[APPROVE]);
    repo.publish();
    repo.world.script("codex", "echo codex-cli 1.2.3");
    repo.configure("[check.test]\ncommand = 'cd . && touch ran'");
    repo.run("hook install").exits(0);
    let found = repo.run("doctor --json").exits(0);
    assert!(found.json()["checks"].as_array().unwrap().iter().all(|entry| entry["result"] == "ok"), "{found}");
    assert_says(&found, "fixer", &["codex, version 1.2.3"]);
    repo.run("doctor")
        .exits(0)
        .says_on_stdout("\nok     remote      the default branch is origin/main\n")
        .says_on_stdout("No faults.");
    assert!(reviewer.calls() == 0 && !repo.dir.join("ran").exists());
}

#[test]
fn what_is_optional_is_a_note_whose_fix_works() {
    let (repo, _) = changed(&[APPROVE]);
    let found = repo.run("doctor --json").exits(0);
    for part in ["checks", "fixer", "remote", "hook"] {
        assert_says(&found, part, &["note: "]);
    }
    repo.publish();
    repo.git("update-ref -d refs/remotes/origin/main");
    for part in ["remote", "hook"] {
        repo.sh(about(&repo.run("doctor --json"), part).split('`').nth(1).unwrap()).exits(0);
        assert_says(&repo.run("doctor --json"), part, &["ok: "]);
    }
    repo.sh("chmod -x .git/hooks/pre-push").exits(0);
    repo.sh(about(&repo.run("doctor --json").exits(1), "hook").split('`').nth(1).unwrap()).exits(0);
    repo.run("doctor").exits(0);
    repo.configure("[loop]\npreset = 'autofix'");
    assert_says(&repo.run("doctor --json").exits(1), "fixer", &["fault: there is no fixer"]);
}

#[test]
fn a_config_that_start_would_refuse_is_a_fault_and_the_rest_is_still_examined() {
    let repo = World::new().project();
    for (config, said) in [
        ("", "there is no reviewer"),
        ("[loop]\nrounsd = 2", ".review-loop.toml:2"),
        ("[loop]\nreviewers = ['cladue']", "claude"),
    ] {
        repo.write(".review-loop.toml", config);
        let found = repo.run("doctor --json").exits(1);
        assert_says(&found, "config", &["fault: ", said]);
        assert_says(&found, "hook", &["hook install"]);
    }
    assert_says(&repo.world.at("outside").run("doctor --json").exits(1), "repository", &["git init"]);
}

#[test]
fn each_missing_program_is_named() {
    let repo = World::new().project();
    repo.world.script("gemini", "echo 'node: not found' >&2; exit 127");
    repo.write("review.sh", "not executable");
    repo.configure(
        "[reviewer.claude]\n[reviewer.gemini]\n[reviewer.own]\ncommand = ['./review.sh']\n\
         [reviewer.piped]\npipeline = [['cat'], ['llm']]\n[reviewer.lead]\nmanual = true\n\
         [check.test]\ncommand = 'CI=1 pytest -q'\n[check.odd]\ncommand = '(cd web && $TOOL)'",
    );
    let found = repo.run("doctor --json").exits(1);
    assert_says(&found, "reviewer claude", &["fault: claude is not installed", "npm install -g @anthropic-ai"]);
    assert_says(&found, "reviewer gemini", &["fault: ", "node: not found"]);
    assert_says(&found, "reviewer own", &["fault: ./review.sh"]);
    assert_says(&found, "reviewer piped", &["fault: llm was not found"]);
    assert_says(&found, "reviewer lead", &["ok: manual"]);
    assert_says(&found, "check test", &["fault: pytest was not found"]);
    assert_says(&found, "check odd", &["ok: "]);
}

#[test]
fn an_old_git_is_a_fault() {
    let (repo, _) = changed(&[APPROVE]);
    let real = repo.world.path("bin/git").canonicalize().unwrap();
    std::fs::remove_file(repo.world.path("bin/git")).unwrap();
    for (version, code) in [("2.9.5", 1), ("2.39.3 (Apple Git-146)", 0), ("3.0.0", 0)] {
        repo.world
            .script("git", &format!("[ $1 = version ] && exec echo 'git version {version}'; exec {real:?} \"$@\""));
        assert_says(&repo.sh("git-review-loop doctor --json").exits(code), "git", &[version]);
    }
}

#[test]
fn a_gate_that_no_new_loop_could_pass_is_a_fault() {
    let (repo, _) = changed(&[APPROVE]);
    repo.configure("[gate]\nmin_reviewers = 2\nrequire_checks = ['lint']");
    assert_says(&repo.run("doctor --json").exits(1), "gate", &["the check lint and 2 reviewers"]);
}

#[test]
fn a_ping_asks_each_reviewer_outside_the_working_tree_and_records_nothing() {
    let (repo, reviewer) = changed(&["#!\necho edited > lib.py; echo VERDICT: APPROVE"]);
    repo.reviewer("chatty", &["Hello!"]);
    repo.reviewer("broke", &["#!\necho 'out of credit' >&2; exit 3"]);
    repo.sh("printf '#!/bin/sh\necho VERDICT: APPROVE' > new.sh; chmod +x new.sh").exits(0);
    repo.configure("[reviewer.new]\ncommand = './new.sh'\n[reviewer.echo]\ncommand = 'cat'");
    repo.configure("[reviewer.lint]\ncommand = 'false'\nreply = 'diagnostics'");
    repo.git("remote add origin ../gone.git");
    repo.run("doctor").exits(0);

    let found = repo.run("doctor --ping --json").exits(1);
    assert_says(&found, "reviewer a", &["ok: ", "answered in"]);
    assert_says(&found, "reviewer new", &["ok: ", "answered in"]);
    assert_says(&found, "reviewer chatty", &["fault: its reply is unreadable"]);
    assert_says(&found, "reviewer echo", &["fault: its reply is unreadable"]);
    assert_says(&found, "reviewer broke", &["fault: ", "out of credit"]);
    assert_says(&found, "reviewer lint", &["fault: ", "exited with 1"]);
    assert_says(&found, "remote", &["fault: origin does not answer", "gone.git"]);
    assert!(reviewer.brief(1).len() < 400 && !reviewer.brief(1).contains("count = 1"));
    assert_eq!((repo.read("lib.py"), repo.refs()), (lines("lib", 30), String::new()));
}

#[test]
fn a_ping_runs_each_check_and_linter_in_a_frozen_checkout() {
    let repo = World::new().project();
    repo.write(".gitignore", ".env\n");
    repo.write(".env", "");
    let lint = "command = 'echo app.py:1: old; exit 1'\nreply = 'diagnostics'";
    repo.configure(&format!(
        "[reviewer.strict]\n{lint}\n[reviewer.known]\n{lint}\nallow_old_errors = true\n\
         [check.good]\ncommand = 'touch ran'\n[check.local]\ncommand = 'cat .env'\n\
         [check.extra]\ncommand = 'false'\noptional = true\n[check.watch]\ncommand = 'sleep 60'\ntimeout = '1s'"
    ));
    repo.run("doctor").exits(0);
    let found = repo.run("doctor --ping --json").exits(1);
    assert_says(&found, "reviewer known", &["ok: ", "gave 1 diagnostic in"]);
    assert_says(&found, "reviewer strict", &["fault: it exited with 1 on the code as it is", "allow_old_errors"]);
    assert_says(&found, "check good", &["ok: touch ran; passed in"]);
    assert_says(&found, "check local", &["fault: ", "cat: .env: No such file", "`share`"]);
    assert_says(&found, "check extra", &["note: `false` exited with 1"]);
    assert_says(&found, "check watch", &["fault: ", "timed out", "watches"]);
    assert!(!repo.dir.join("ran").exists() && repo.refs().is_empty());
}

#[test]
fn a_ping_gives_a_linter_the_variables_of_a_round() {
    let repo = World::new().project();
    let script = r#"set -u; : "$REVIEW_LOOP_ID $REVIEW_LOOP_ROUND $REVIEW_LOOP_BASE $REVIEW_LOOP_SNAPSHOT"
        test "$REVIEW_LOOP_REVIEWER" = lint"#;
    repo.configure(&format!("[reviewer.lint]\ncommand = '''{script}'''\nreply = 'diagnostics'"));
    assert_says(&repo.run("doctor --ping --json").exits(0), "reviewer lint", &["ok: ", "gave 0 diagnostics"]);
}

#[test]
fn a_built_in_linter_without_its_program_names_the_fix() {
    let repo = World::new().project();
    repo.configure("[loop]\nreviewers = ['ruff']");
    let (cause, fix) = ("ruff was not found in .venv/bin or in venv/bin or on the PATH", "`pip install ruff`");
    assert_says(&repo.run("doctor --json").exits(1), "reviewer ruff", &["fault: ", cause, fix]);
    repo.change("count = 1");
    repo.run("run").exits(4).says_on_stdout(cause).says_on_stdout(fix);
}

#[test]
fn a_program_that_setup_installs_is_looked_for_in_the_checkout() {
    let repo = World::new().project();
    let program = repo.world.script("silent", "exit 0");
    let setup = format!("mkdir -p .venv/bin && cp {} .venv/bin/ruff", program.display());
    repo.write(".gitignore", ".venv\n");
    repo.configure(&format!("[loop]\nreviewers = ['ruff']\n[checkout]\nsetup = '{setup}'"));
    assert_says(&repo.run("doctor --ping --json").exits(0), "reviewer ruff", &["ok: ", "gave 0 diagnostics"]);
}

#[test]
fn a_stale_remote_head_is_a_fault_whose_fix_works() {
    let (repo, _) = changed(&[APPROVE]);
    let origin = repo.publish();
    repo.sh("git remote set-head origin main; git push origin main:trunk").exits(0);
    origin.git("symbolic-ref HEAD refs/heads/trunk");
    let found = repo.run("doctor --ping --json").exits(1);
    assert_says(&found, "remote", &["fault: the default branch of origin is trunk"]);
    repo.sh(about(&found, "remote").split('`').nth(1).unwrap()).exits(0);
    assert_says(&repo.run("doctor --ping --json"), "remote", &["ok: ", "origin/trunk"]);

    repo.git("update-ref -d refs/remotes/origin/trunk");
    assert_says(&repo.run("doctor --json").exits(1), "remote", &["fault: origin/HEAD names a branch that is gone"]);
}

#[test]
fn a_gate_in_gits_config_is_seen_exactly_where_git_runs_it() {
    let (repo, _) = changed(&[APPROVE]);
    repo.publish();
    repo.commit("Unreviewed");
    repo.sh("git config hook.gate.command 'git review-loop hook pre-push'; git config hook.gate.event pre-push")
        .exits(0);
    for enabled in [true, false] {
        repo.git(&format!("config hook.gate.enabled {enabled}"));
        let is_gated = repo.try_git("push --dry-run origin HEAD:other").stderr.contains("review-loop refuses");
        let expected = if is_gated { "ok: a hook in git's config" } else { "note: not installed" };
        assert_says(&repo.run("doctor --json"), "hook", &[expected]);
    }
}
