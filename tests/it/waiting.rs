//! What users read while a round waits for a review, and when the config is broken.

use crate::reviewers::wait_for;
use crate::support::{APPROVE, BLOCKER, World, changed};

#[test]
fn a_running_round_shows_its_own_number_in_status_list_and_report() {
    let (repo, a) = changed(&["#!\nuntil [ -e $HOME/go ]; do sleep 0.02; done\necho 'VERDICT: APPROVE'"]);
    repo.run("run --detach").exits(0);
    wait_for("the reviewer", || a.calls() == 1);
    let [status, list, json, report] = ["status --exit-code", "list", "list --json", "report"].map(|it| repo.run(it));
    repo.sh("touch $HOME/go").exits(0);
    repo.run("wait").exits(0);

    status.exits(4).says_on_stdout("waiting for a review (round 1 of 3, running)");
    list.says_on_stdout("running  round 1 of 3");
    report.says_on_stdout("Round 1 waits for a review by a.").says_on_stdout("a pending; no review yet");
    let listed = &json.json()["loops"][0];
    assert_eq!((&listed["state"], &listed["running"]), (&"incomplete".into(), &true.into()));
    assert_eq!(listed["rounds"], serde_json::json!({ "used": 0, "budget": 3, "waiting": 1 }));
    repo.run("list").says_on_stdout("converged  round 1 of 3");
}

#[test]
fn findings_await_a_manual_reviewer_at_their_current_lines() {
    let repo = World::new().project();
    repo.configure("[reviewer.a]\nmanual = true");
    repo.change("count = 1");
    repo.run("run").exits(4).says_on_stdout("waiting for a review (round 1 of 3)");
    repo.run("brief a").exits(0);
    repo.sh(&format!("echo '{BLOCKER}' | git review-loop submit a")).exits(1).says_on_stdout("open  app.py:10");

    repo.write("app.py", format!("one\ntwo\n{}", repo.read("app.py")));
    let round = repo.run("round").exits(4);
    round.says_on_stdout("waiting for a review (round 2 of 3)").says_on_stdout("awaits a  app.py:12");
    repo.run("list").says_on_stdout("waiting  round 2 of 3");
    let status = repo.status();
    assert_eq!(status["state"], "incomplete");
    assert_eq!(status["findings"][0]["line"], 10);
    assert_eq!(status["findings"][0]["awaits_reviewer"], true);
}

#[test]
fn a_broken_config_is_an_error_on_stderr_and_not_the_next_step() {
    let (repo, _) = changed(&[APPROVE]);
    repo.publish();
    repo.run("run").exits(0);
    repo.commit("Count");
    repo.configure("[loop]\nronuds = 2");
    for command in ["status", "report"] {
        let outcome = repo.run(command).exits(0).says_on_stderr("error: ").says_on_stderr("unknown key `loop.ronuds`");
        assert!(!outcome.stdout.contains("ronuds"), "{outcome}");
    }
    assert!(repo.status()["config_error"]["error"].as_str().unwrap().contains("ronuds"));
}

#[test]
fn the_html_report_names_the_tree_that_a_check_ran_on() {
    let (repo, _) = changed(&[APPROVE]);
    repo.configure("[check.test]\ncommand = 'true'");
    repo.run("run").exits(0);
    let tree = repo.status()["checks"][0]["tree"].as_str().unwrap()[..8].to_owned();
    repo.run("report --format html").says_on_stdout(&format!("</code> on tree {tree}"));
}

#[test]
fn a_running_round_keeps_its_number_when_the_edit_is_undone() {
    let (repo, a) = changed(&[BLOCKER, "#!\nuntil [ -e $HOME/go ]; do sleep 0.02; done\necho 'a-1 still open: no'"]);
    repo.run("run").exits(1);
    repo.change("count = 2");
    repo.run("round --detach").exits(0);
    wait_for("the reviewer", || a.calls() == 2);
    repo.change("count = 1");
    let status = repo.run("status");
    repo.sh("touch $HOME/go").exits(0);
    repo.run("wait");
    status.says_on_stdout("(round 2 of 3, running");
}
