//! `[checkout] setup` gives a checkout dependencies of its own.

use super::{check, check_with, noted, staged};
use crate::support::{APPROVE, World, changed};

#[test]
fn setup_replaces_the_copies_and_runs_again_only_when_its_inputs_change() {
    let (repo, _) = staged("node_modules\n*.gen\n");
    repo.write("node_modules/users", "");
    check(&repo, "ls node_modules/users").exits(0);
    repo.configure("[checkout]\nsetup = 'echo ran >>$HOME/setups; mkdir node_modules; touch node_modules/own a.gen'");
    let own = "ls node_modules/own a.gen; test ! -e node_modules/users";
    check(&repo, own).exits(0).says_on_stderr("Setting up the checkout for the checks: echo ran");
    for (edit, runs) in [
        ("true", 1),
        ("mkdir web; echo 1 >web/package.json; touch old; git add web old", 2),
        ("git rm -f old", 2),
        ("echo 2 >web/package.json", 2),
        ("git add web", 3),
        ("sed s/ran/again/ .git/review-loop/config.toml >../new; cp ../new .git/review-loop/config.toml", 4),
        ("echo 'setup_paths = [\"deps.txt\"]' >>.git/review-loop/config.toml", 5),
        ("echo 3 >web/package.json; git add web", 5),
        ("touch deps.txt; git add deps.txt", 6),
        ("rm -r $HOME/.cache/*/*/*checks*/tree/node_modules", 7),
    ] {
        repo.sh(edit).exits(0);
        check(&repo, own).exits(0);
        assert_eq!(noted(&repo, "setups").len(), runs, "{edit}");
    }
}

#[test]
fn a_failed_setup_stops_the_round_with_its_output_and_is_tried_again() {
    let (repo, reviewer) = changed(&[APPROVE]);
    repo.configure("[reviewer.lint]\ncommand = 'true'\nreply = 'diagnostics'");
    repo.configure("[checkout]\nsetup = 'test -e $HOME/online || { echo no net$((1 + 1)) >&2; exit 3; }'");
    repo.run("run -m Work").exits(2).says_on_stderr("setup exited with 3").says_on_stderr("no net2");
    assert_eq!(reviewer.calls(), 0);
    repo.sh("touch $HOME/online").exits(0);
    repo.run("round").exits(0).says_on_stdout("round 1 of 3");
}

#[test]
fn a_setup_that_installs_a_copy_of_the_project_runs_again_when_the_code_changes() {
    for (dir_info, runs) in [("{}", 2), (r#"{"editable": true}"#, 1)] {
        let (repo, _) = staged(".venv\n");
        let install = format!(
            r#"echo ran >>$HOME/setups; info=.venv/lib/python3.12/site-packages/app-1.dist-info; mkdir -p $info
            printf '{{"url": "file://%s", "dir_info": {dir_info}}}' "$PWD" >$info/direct_url.json"#
        );
        repo.world.at("home").write("install", install);
        repo.configure("[checkout]\nsetup = 'sh $HOME/install'");
        check(&repo, "true").exits(0);
        check(&repo, "true").exits(0);
        assert_eq!(noted(&repo, "setups").len(), runs, "{dir_info}");
    }
}

#[test]
fn a_check_sees_the_snapshot_whatever_setup_did_to_it() {
    let (repo, _) = staged("");
    repo.configure("[checkout]\nsetup = 'echo rewritten >lib.py'");
    check(&repo, "grep -x 'lib 1' lib.py").exits(0);
}

#[test]
fn the_venv_that_setup_makes_comes_first_and_the_users_is_left_alone() {
    let (repo, _) = staged(".venv\n");
    repo.sh("mkdir -p .venv/bin; touch .venv/pyvenv.cfg; echo false >.venv/bin/tool; chmod +x .venv/bin/tool").exits(0);
    let install = "mkdir -p .venv/bin; cd $VIRTUAL_ENV; touch pyvenv.cfg; echo true >bin/tool; chmod +x bin/tool";
    repo.configure(&format!("[checkout]\nsetup = '{install}'"));
    check_with(&repo, "VIRTUAL_ENV=$PWD/.venv PATH=$PWD/.venv/bin:$PATH", "tool").exits(0);
    check(&repo, "tool").exits(0);
    assert_eq!(repo.read(".venv/bin/tool"), "false\n");
}

#[test]
fn a_setup_that_only_someone_elses_change_supplies_runs_once_it_is_adopted() {
    let world = World::new();
    let author = world.project();
    let linter = |name| format!("[reviewer.{name}]\ncommand = 'true'\nreply = 'diagnostics'\n");
    author.write(".review-loop.toml", linter("old"));
    author.commit("Configure");
    author.publish();
    author.git("switch -c theirs");
    author
        .write(".review-loop.toml", linter("old") + &linter("new") + "[checkout]\nsetup = 'echo ran >>$HOME/setups'\n");
    author.commit("Set up");
    author.git("push origin theirs");
    author.run("start -m Work").exits(0);
    author.run("sync").exits(0);

    let clone = world.clone_as("clone");
    clone.git("switch theirs");
    clone.run("sync").exits(0);
    clone.run("round --only old").says_on_stderr("old: approve");
    clone.run("round").exits(2).says_on_stderr("setup: echo ran");
    assert!(noted(&clone, "setups").is_empty());
    clone.run("round --adopt").exits(0);
    assert_eq!(noted(&clone, "setups"), ["ran"]);
}
