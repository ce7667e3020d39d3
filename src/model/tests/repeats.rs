//! When a finding repeats an earlier one, and when it is new.

use super::builders::*;
use super::oracle::Name;
use super::simulator::*;
use crate::model::Severity::*;
use crate::model::{Action, Finding, FindingAnswer, FindingText, Severity, State};

const TITLE: &str = "The handle leaks when the upload fails";
const ALIKE: &str = "The handle leaks when the upload fails twice";

fn at(line: u32, severity: Severity, title: &str) -> FindingText {
    FindingText { file: Some("a.rs".into()), line: Some(line), title: title.into(), ..claim(severity) }
}

/// A loop whose only finding is on line 10.
fn found(reviewer: Name, severity: Severity) -> Simulator {
    let mut sim = sim(&[reviewer]);
    sim.reviewed(&[at(10, severity, TITLE)], &[]);
    sim
}

fn accepted(reviewer: Name, severity: Severity) -> Simulator {
    let mut sim = found(reviewer, severity);
    sim.act(Action::Accept { findings: vec![sim.first().key.clone()] });
    sim
}

/// Each finding as `<line> <severity> <state>`.
fn listed(sim: &Simulator) -> Vec<String> {
    let row = |it: &Finding| format!("{} {} {}", it.text.line.unwrap(), it.text.severity, it.state());
    sim.ledger.findings.iter().map(row).collect()
}

#[test]
fn an_accepted_risk_covers_nothing_graver() {
    for reviewer in ["delta", "fresh", "linter"] {
        let mut elsewhere = accepted(reviewer, Should);
        elsewhere.reviewed(&[at(25, Blocker, TITLE)], &[]);
        assert_eq!(listed(&elsewhere), ["10 should accepted-risk", "25 blocker open"]);

        let mut in_place = accepted(reviewer, Should);
        in_place.reviewed(&[at(10, Blocker, TITLE)], &[]);
        assert_eq!(listed(&in_place), ["10 blocker open"]);
        assert!(in_place.is(State::NeedsFixes) && in_place.ledger.approvals.iter().all(|approval| !approval.is_valid));
    }
}

#[test]
fn an_accepted_risk_moves_to_another_line_only_for_a_reviewer_that_reads_it_all() {
    let mut delta = accepted("delta", Blocker);
    delta.reviewed(&[at(10, Blocker, TITLE)], &[]);
    assert!(delta.is(State::Accepted));
    delta.reviewed(&[at(25, Blocker, TITLE)], &[]);
    assert_eq!(listed(&delta), ["10 blocker accepted-risk", "25 blocker open"]);
    for reviewer in ["fresh", "linter"] {
        let mut sim = accepted(reviewer, Blocker);
        sim.reviewed(&[at(25, Blocker, TITLE)], &[]);
        assert_eq!(listed(&sim), ["25 blocker accepted-risk"]);
    }
}

#[test]
fn a_risk_is_measured_by_the_grade_that_the_person_accepted() {
    for line in [10, 25] {
        let mut regraded = accepted("fresh", Should);
        regraded.act(mark(regraded.first(), None, Some(Blocker)));
        regraded.reviewed(&[at(line, Blocker, TITLE)], &[]);
        assert!(regraded.is(State::NeedsFixes));

        let mut wavering = accepted("fresh", Blocker);
        wavering.reviewed(&[at(10, Should, TITLE)], &[]);
        wavering.reviewed(&[at(line, Blocker, TITLE)], &[]);
        assert!(wavering.is(State::Accepted));
    }
}

#[test]
fn a_finding_that_was_answered_is_not_overwritten_by_another_claim() {
    let cases = [("delta", 25, TITLE), ("delta", 25, ALIKE), ("delta", 10, ALIKE), ("fresh", 25, ALIKE)];
    for ((reviewer, line, title), severity) in cases.into_iter().flat_map(|case| GRADES.map(|grade| (case, grade))) {
        let mut sim = found(reviewer, Blocker);
        sim.reviewed(&[at(line, severity, title)], &[FindingAnswer { id: format!("{reviewer}-1"), ..word(false) }]);
        assert_eq!(listed(&sim), ["10 blocker open".to_owned(), format!("{line} {severity} open")]);
        assert_eq!(sim.first().text.title, TITLE);
    }
}

#[test]
fn a_fresh_reviewer_may_both_answer_a_finding_and_raise_it_again() {
    let still_open = [FindingAnswer { id: "fresh-1".into(), ..word(false) }];
    let mut sim = found("fresh", Blocker);
    sim.reviewed(&[at(12, Blocker, TITLE)], &still_open);
    assert_eq!(listed(&sim), ["12 blocker open"]);
    sim.reviewed(&[at(25, Nit, TITLE)], &still_open);
    assert_eq!(listed(&sim), ["12 blocker open", "25 nit open"]);
}

#[test]
fn a_finding_that_is_still_open_keeps_its_grade_beside_its_own_words() {
    let mut sim = found("delta", Blocker);
    sim.reviewed(&[at(10, Blocker, TITLE)], &[word(false)]);
    assert_eq!(listed(&sim), ["10 blocker open"]);
    sim.reviewed(&[at(10, Nit, TITLE)], &[word(false), word(true)]);
    assert_eq!(listed(&sim), ["10 blocker open", "10 nit open"]);
}

#[test]
fn a_risk_that_was_answered_resolved_covers_no_other_line() {
    let mut sim = accepted("fresh", Blocker);
    sim.reviewed(&[at(25, Blocker, TITLE)], &[FindingAnswer { id: "fresh-1".into(), ..word(true) }]);
    assert_eq!(listed(&sim), ["10 blocker resolved", "25 blocker open"]);
}

#[test]
fn a_nit_that_is_only_alike_does_not_make_an_accepted_risk_consensus() {
    for (line, title) in [(10, ALIKE), (25, TITLE)] {
        let mut sim = accepted("fresh", Blocker);
        sim.reviewed(&[at(line, Nit, title)], &[]);
        assert!(sim.first().is_risk_taken() && sim.is(State::Accepted));
    }
}

#[test]
fn a_finding_that_silence_leaves_open_is_not_replaced_by_one_on_another_line() {
    for title in [TITLE, ALIKE] {
        let mut unanswered = found("delta", Blocker);
        unanswered.reviewed(&[at(25, Blocker, title)], &[]);
        assert_eq!(listed(&unanswered), ["10 blocker open", "25 blocker open"]);
    }
}

#[test]
fn an_accepted_risk_does_not_take_the_repeat_of_another_finding_with_its_title() {
    let mut start = accepted("fresh", Blocker);
    start.reviewed(&[at(10, Blocker, TITLE), at(20, Blocker, TITLE)], &[]);
    let after = |replies: &[&[u32]]| {
        let mut sim = start.clone();
        for lines in replies {
            sim.reviewed(&lines.iter().map(|&line| at(line, Blocker, TITLE)).collect::<Vec<_>>(), &[]);
        }
        listed(&sim)
    };
    assert_eq!(after(&[&[14]]), ["10 blocker accepted-risk", "14 blocker open"]);
    assert_eq!(after(&[&[], &[22]]), ["10 blocker accepted-risk", "22 blocker open"]);
    assert_eq!(after(&[&[12, 22]]), ["12 blocker accepted-risk", "22 blocker open"]);
    assert_eq!(after(&[&[10], &[12]]), ["12 blocker accepted-risk", "20 blocker resolved"]);
}
