//! A finding from `raise` belongs to the person who raised it.

use crate::support::{APPROVE, Repo, Scripted, changed};

fn act_as(repo: &Repo, name: &str) {
    repo.git(&format!("config user.name {name}"));
    repo.git(&format!("config user.email {}@example.invalid", name.to_lowercase()));
}

/// An approved commit of Tester's, on which Lead has raised a blocker. Tester is at the keyboard again.
fn raised_by_lead() -> (Repo, Scripted) {
    let (repo, reviewer) = changed(&[APPROVE]);
    repo.commit("Count");
    repo.run("run").exits(0);
    act_as(&repo, "Lead");
    repo.run("raise app.py:10 --severity blocker -m 'Loses data'").exits(0);
    act_as(&repo, "Tester");
    (repo, reviewer)
}

#[test]
fn nobody_else_can_close_it() {
    let (repo, _) = raised_by_lead();
    repo.run("mark owner-1 resolved").exits(2).says_on_stderr("a blocker of Lead, and nobody else can resolve it");
    for answer in ["declined -m No", "out-of-scope -m No", "open --severity nit -m No", "fix-applied"] {
        repo.run(&format!("mark owner-1 {answer}")).exits(0);
        assert_eq!(repo.status()["findings"][0]["severity"], "blocker");
        repo.run("verify").exits(1);
    }
    repo.git("config user.name 'The Lead'");
    repo.git("config user.email LEAD@example.invalid");
    assert_eq!(repo.status()["next"]["command"], "git review-loop mark owner-1 resolved");
    repo.run("mark owner-1 resolved").exits(0);
    repo.run("verify").exits(0);
}

#[test]
fn status_and_reports_name_its_owner_and_lead_on() {
    let (repo, _) = raised_by_lead();
    assert_eq!(repo.status()["findings"][0]["owner"], "Lead <lead@example.invalid>");
    for view in ["status", "report", "report --format markdown", "report --format html"] {
        repo.run(view).says_on_stdout("belongs to Lead");
    }
    for (command, actor) in [("mark owner-1 fix-applied", "author"), ("accept owner-1 -m WHY", "person")] {
        let next = repo.status()["next"].clone();
        assert_eq!((&next["command"], &next["actor"]), (&format!("git review-loop {command}").into(), &actor.into()));
        repo.run(command).exits(0);
    }
    assert_eq!(repo.state(), "accepted");
}

#[test]
fn amend_hands_it_to_another_person() {
    for old in ["Lead", "lead@example.invalid", "owner-1"] {
        let (repo, _) = raised_by_lead();
        repo.run(&format!("amend --replace {old}=deputy@example.invalid -m Away")).exits(0);
        act_as(&repo, "Lead");
        repo.run("mark owner-1 resolved").exits(2);
        act_as(&repo, "Deputy");
        repo.run("mark owner-1 resolved").exits(0);
        repo.run("verify").exits(0);
    }
}

#[test]
fn amend_hands_it_to_a_reviewer_who_must_answer() {
    let (repo, reviewer) = raised_by_lead();
    repo.run("amend --replace Lead=a -m Away").exits(0);
    reviewer.will_say(&["owner-1 resolved\nVERDICT: APPROVE"]);
    repo.run("round").exits(0);
    assert!(reviewer.brief(2).contains("Loses data"));
}

#[test]
fn a_loop_gets_format_2_only_once_a_second_person_has_a_finding_in_it() {
    let (repo, _) = changed(&[APPROVE]);
    repo.run("start").exits(0);
    let is_upgraded = || repo.run("log").stdout.contains("upgrade to format 2");
    repo.run("raise -m Mine").exits(0);
    assert!(!is_upgraded());
    act_as(&repo, "Lead");
    repo.run("mark owner-1 declined -m No").exits(0);
    assert!(is_upgraded());
    assert!(raised_by_lead().0.run("log").stdout.contains("upgrade to format 2"));
}
