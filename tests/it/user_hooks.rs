//! When the user's own git hooks run, what they are shown, and the config that children inherit.

use crate::support::*;

/// An approved, uncommitted change in a clone with a remote and this pre-push hook.
fn with_pre_push(body: &str) -> (Repo, Repo) {
    let (repo, _) = changed(&[APPROVE]);
    let origin = repo.publish();
    std::fs::rename(repo.world.script("hook", body), repo.dir.join(".git/hooks/pre-push")).unwrap();
    repo.run("run").exits(0);
    (repo, origin)
}

#[test]
fn a_sync_runs_the_pre_push_hook_once_though_it_also_deletes_a_head() {
    let (repo, origin) = with_pre_push("echo \"$@\" >>../calls; cat >../input");
    let call = format!("origin {}\n", origin.dir.display());
    repo.run("sync").exits(0);
    repo.run("note -m later").exits(0);
    assert_eq!(repo.run("sync --json").exits(0).json()["loops"][0]["deleted"], 1);
    assert_eq!(repo.read("../calls"), call.repeat(2));
    let head = origin.git("for-each-ref --format='%(objectname) %(refname)' refs/review-loop");
    assert!(repo.read("../input").ends_with(&format!(" {head} {}\n", "0".repeat(40))));

    repo.run("sync").exits(0);
    assert_eq!(repo.read("../calls"), call.repeat(2));
}

#[test]
fn a_hook_that_refuses_a_sync_is_heard_on_both_streams_and_nothing_is_sent() {
    let (repo, origin) = with_pre_push("echo found a key; echo in app.py >&2; exit 1");
    repo.run("sync").exits(2).says_on_stderr("found a key").says_on_stderr("in app.py");
    assert_eq!(origin.refs(), "");
}

#[test]
fn the_first_range_that_a_hook_reads_has_all_that_is_sent_and_no_file_of_the_project() {
    let (repo, _) =
        with_pre_push("read -r _ new _ old; git log -p $old..$new >../log; git diff --name-only $old...$new >../files");
    repo.run("sync").exits(0);
    let (log, files) = (repo.read("../log"), repo.read("../files"));
    assert!(log.contains("\n+count = 1\n") && log.contains("VERDICT: APPROVE"), "{log}");
    assert!(!log.contains("Begin"), "{log}");
    assert!(files.contains("/contract.json") && files.lines().all(|file| !repo.dir.join(file).exists()), "{files}");
}

#[test]
fn a_check_keeps_the_config_that_comes_through_the_environment() {
    let (repo, _) = changed(&[APPROVE]);
    repo.configure("[check.c]\ncommand = 'git config some.key >$HOME/seen; git config other.key >>$HOME/seen'");
    let variables = "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=some.key GIT_CONFIG_VALUE_0=one";
    repo.sh(&format!("{variables} git -c other.key=two review-loop run")).exits(0);
    assert_eq!(repo.read("../home/seen"), "one\ntwo\n");
}

#[test]
#[ignore = "needs git 2.54; .ci/newest-git runs it"]
fn a_config_hook_runs_once_on_sync_and_can_refuse_it() {
    let (repo, origin) = with_pre_push("echo file >>../calls");
    let scan = repo.world.script("scan", "grep -c refs/review-loop/work/ >>../calls; echo scanned; [ -e ../clean ]");
    repo.git(&format!("config hook.scan.command {}", scan.display()));
    repo.git("config hook.scan.event pre-push");
    repo.run("sync").exits(2).says_on_stderr("scanned");
    assert_eq!(origin.refs(), "");
    repo.sh("touch ../clean; rm ../calls; git review-loop sync").exits(0);
    assert_eq!(repo.read("../calls"), "1\nfile\n");
}

#[test]
#[ignore = "needs git 2.54; .ci/newest-git runs it"]
fn no_config_hook_runs_for_a_snapshot_or_in_a_reviewers_checkout() {
    let (repo, _) = changed(&["#!\ngit checkout -q --detach && echo 'VERDICT: APPROVE'"]);
    repo.git("config --global 'hook.a=b.c.command' 'echo >>$HOME/ran'");
    repo.git("config --global --add 'hook.a=b.c.event' post-index-change");
    repo.git("config --global --add 'hook.a=b.c.event' post-checkout");
    repo.run("run").exits(0);
    assert!(!repo.world.path("home/ran").exists());
    repo.git("add app.py");
    assert!(repo.world.path("home/ran").exists());
}
