//! Rules that a walk seldom or never meets.

use super::builders::*;
use super::simulator::*;
use crate::hint::tool;
use crate::loops::next;
use crate::model::ledger::{apply, check_results};
use crate::model::{
    Action, Amendment, Body, CheckResult, CheckRun, CheckSpec, Failure, FindingState, FindingText, NewFinding, OWNER,
    Replacement, ReviewOutcome, RoundPlan, Severity, State, TitleBigrams, allow_carry, validate,
};

#[test]
fn still_open_beats_what_another_clone_decided_meanwhile() {
    let accept = |sim: &mut Simulator| sim.act(validate::accept(&sim.ledger, &["delta-1".into()]).unwrap());
    let lower = |sim: &mut Simulator| sim.reviewed(&[claim(Severity::Nit)], &[]);
    let resolve = |sim: &mut Simulator| sim.reviewed(&[], &[word(true)]);
    for clear in [accept, lower, resolve] {
        for merged in Simulator::with_blocker().apart(clear, |sim| sim.reviewed(&[], &[word(false)])) {
            assert!(merged.first().blocks() && merged.ledger.approvals.iter().all(|approval| !approval.is_valid));
        }
    }
}

#[test]
fn the_author_lowers_their_own_finding_only_knowing_all_that_was_said() {
    let mut start = sim(&["delta"]);
    start.act(validate::raise(&start.ledger, claim(Severity::Blocker), false).unwrap());
    let lower = |sim: &mut Simulator| sim.act(mark(sim.first(), None, Some(Severity::Nit)));
    for merged in start.apart(lower, |sim| sim.act(mark(sim.first(), Some(FindingState::Open), None))) {
        assert!(merged.first().blocks());
    }
}

#[test]
fn a_fix_in_another_clone_approves_nothing_here() {
    for (claims, words) in [(vec![], vec![word(true)]), (vec![claim(Severity::Nit)], vec![])] {
        let fix_elsewhere = |other: &mut Simulator| {
            other.round(None, false);
            other.answered(&[claim(Severity::Blocker)], &[]);
            other.reviewed(&claims, &words);
        };
        let approve = |sim: &mut Simulator| {
            sim.round(None, false);
            sim.hear_all();
        };
        for merged in sim(&["delta"]).apart(approve, fix_elsewhere) {
            assert!(merged.is(State::NeedsReview) && merged.ledger.approval_of(&merged.candidate()).is_none());
            assert_eq!(
                merged.ledger.plan_round(&merged.candidate()),
                RoundPlan { number: 3, reviewers: vec!["delta".into()] }
            );
        }
    }
}

#[test]
fn an_heir_is_not_asked_again_for_what_was_resolved_on_the_code_that_it_read() {
    for order in [["delta", "deputy"], ["deputy", "delta"]] {
        let mut sim = Simulator::with_blocker();
        sim.act(Action::Amend(Amendment { add: vec![spec("deputy")], ..Amendment::default() }));
        sim.edit();
        sim.round(Some(order[0]), false);
        let first = std::mem::take(&mut sim.running);
        sim.code.base += 1;
        sim.round(Some(order[1]), false);
        sim.running.extend(first);
        sim.hear_all();
        let replace = vec![Replacement { old: "delta".into(), new: spec("deputy") }];
        sim.act(Action::Amend(Amendment { replace, ..Amendment::default() }));
        assert!(sim.ledger.reviewers_due(&sim.candidate()).is_empty());
    }
}

#[test]
fn a_delta_counts_only_on_a_readable_signed_review_of_its_own() {
    let mut start = sim(&["delta", "deputy"]);
    start.round(None, false);
    let failure = ReviewOutcome::Failed(Failure::default());
    start.record(&start.running[0].clone(), failure);
    start.hear_all();
    let [failed, deputys, own] = [0, 1, 2].map(|index| start.ledger.reviews[index].clone());
    start.edit();
    start.round(None, false);
    for (since, counts) in [(&failed, false), (&deputys, false), (&own, true)] {
        let mut sim = start.clone();
        sim.running[0].assignment.since = Some(since.event.id.clone());
        sim.hear_all();
        assert_eq!(sim.is(State::Converged), counts);
        assert!(sim.without_signature(&[own.position]).approvals.is_empty());
    }
}

#[test]
fn a_signed_decision_does_not_vouch_for_an_unsigned_carry_or_answer() {
    let mut carried = sim(&["delta"]);
    carried.reviewed(&[], &[]);
    let from = carried.ledger.newest_snapshot().id.clone();
    carried.edit();
    carried.record_snapshot();
    carried.act(Action::Carry { from });
    let mut declined = sim(&["delta"]);
    declined.reviewed(&[], &[]);
    declined.act(validate::raise(&declined.ledger, claim(Severity::Blocker), false).unwrap());
    let mut resolved = declined.clone();
    declined.act(mark(declined.first(), Some(FindingState::Declined), None));
    resolved.act(mark(resolved.first(), Some(FindingState::Resolved), None));
    for mut sim in [carried, declined, resolved] {
        sim.act(Action::Confirm);
        assert!(sim.is(State::Converged));
        assert!(sim.without_signature(&[sim.ledger.events.len() - 2]).approval_of(&sim.candidate()).is_none());
    }
}

#[test]
fn a_stored_event_cannot_grade_a_finding_out_of_sight_or_hand_over_the_authors() {
    let mut sim = sim(&["delta"]);
    sim.reviewed(&[claim(Severity::Nit)], &[]);
    sim.act(validate::accept(&sim.ledger, &["delta-1".into()]).unwrap());
    sim.act(mark(sim.first(), Some(FindingState::Resolved), Some(Severity::Blocker)));
    assert!(sim.first().blocks());
    sim.act(validate::raise(&sim.ledger, claim(Severity::Blocker), false).unwrap());
    let replace = vec![Replacement { old: OWNER.into(), new: spec("delta") }];
    sim.act(Action::Amend(Amendment { replace, ..Amendment::default() }));
    assert!(sim.ledger.findings[1].is_from_raise());
}

#[test]
fn no_two_findings_have_one_id() {
    let mut sim = sim(&["delta"]);
    for id in ["owner-1b", "owner-1", "owner-1"] {
        let finding =
            NewFinding { id: id.into(), text: claim(Severity::Nit), outside_snapshot: false, caused_by_fix: false };
        sim.act(Action::Raise { finding, personal: true });
    }
    assert!(sim.ledger.findings.iter().map(|finding| &finding.id).eq(["owner-1b", "owner-1", "owner-1c"]));
}

#[test]
fn a_second_defect_cannot_hide_behind_a_repeat_nor_still_open_behind_resolved() {
    let mut sim = Simulator::with_blocker();
    sim.reviewed(&[], &[word(false), word(true)]);
    assert!(sim.first().blocks());
    sim.reviewed(&[claim(Severity::Blocker), claim(Severity::Blocker)], &[]);
    assert_eq!(sim.ledger.blocking().count(), 2);
}

#[test]
fn only_an_abandoned_loop_may_lack_events() {
    let mut sim = Simulator::with_blocker();
    sim.act(Action::Note);
    let note = sim.ledger.events.len() - 1;
    sim.reviewed(&[], &[word(true)]);
    let without_note = |sim: &Simulator| {
        let mut events = sim.ledger.events.clone();
        events.remove(note);
        apply::fold(contract(&["delta"]), events)
    };
    assert!(without_note(&sim).is_err());
    assert!(apply::fold(contract(&[]), sim.ledger.events.clone()).is_err());
    assert!(apply::fold(contract(&["delta"]), Vec::new()).is_err());
    sim.act(Action::Abandon);
    assert_eq!(without_note(&sim).unwrap().findings[0].state(), FindingState::Resolved);
}

#[test]
fn a_carry_stops_at_other_paths_at_instructions_and_at_its_limit() {
    let mut sim = sim(&["delta"]);
    sim.reviewed(&[], &[]);
    sim.edit();
    let mut candidate = sim.candidate();
    assert!(validate::approval_to_carry(&sim.ledger, &candidate).is_ok());
    candidate.change.paths.push("src".into());
    assert!(validate::approval_to_carry(&sim.ledger, &candidate).is_err());
    assert!(allow_carry([("a.rs", Some(150)), ("b.md", Some(50))]).is_ok());
    assert!(allow_carry([("a.rs", Some(150)), ("b.md", Some(51))]).is_err());
    assert!(allow_carry([("docs/AGENTS.md", Some(1))]).is_err());
}

#[test]
fn next_does_not_ask_for_the_reply_to_a_brief_of_other_code() {
    let mut sim = sim(&["manual"]);
    sim.round(Some("manual"), true);
    sim.edit();
    sim.round(None, false);
    assert_eq!(next::in_loop(&sim.ledger, &sim.candidate(), "").unwrap().command, tool!(Brief, "manual"));
}

#[test]
fn likeness_is_the_dice_coefficient_of_the_titles() {
    let mut sim = Simulator::start(0);
    let mut alike = 0;
    for _ in 0..2000 {
        let [a, b] = [0, 1].map(|_| {
            let title = (0..sim.rng.u8(..12)).map(|_| sim.rng.char('a'..='b')).collect();
            FindingText { title, file: None, ..sim.claim(0, false) }
        });
        let expected = Some(strsim::sorensen_dice(&a.title, &b.title)).filter(|&score| score >= 0.8);
        assert_eq!(TitleBigrams::of(&a).likeness(&TitleBigrams::of(&b)), expected, "{} {}", a.title, b.title);
        alike += usize::from(expected.is_some());
    }
    assert!(alike > 50);
}

#[test]
fn an_approval_does_not_list_an_optional_check_that_failed() {
    let mut sim = sim(&["delta"]);
    sim.ledger.contract.checks.push(CheckSpec { name: "test".into(), runs: String::new(), from_plan: false });
    sim.round(None, false);
    let (_, run) = check_results::runs(&sim.ledger).next().unwrap();
    sim.stage(Body::Check(CheckRun { result: CheckResult::Failed, optional: true, ..run.clone() }));
    sim.hear_all();
    assert!(sim.is(State::Converged) && sim.ledger.approvals[0].checks.is_empty());
}

#[test]
fn a_dispute_outranks_a_risk_taken_meanwhile_and_that_outranks_the_authors_own_no() {
    let mut own = sim(&["delta"]);
    own.act(validate::raise(&own.ledger, claim(Severity::Blocker), false).unwrap());
    let accept = |sim: &mut Simulator| sim.act(Action::Accept { findings: vec![sim.first().key.clone()] });
    let decline = |sim: &mut Simulator| sim.act(mark(sim.first(), Some(FindingState::Declined), None));
    for (start, state) in [(Simulator::with_blocker(), FindingState::Declined), (own, FindingState::AcceptedRisk)] {
        assert_eq!(start.apart(accept, decline).map(|merged| merged.first().state()), [state; 2]);
    }
}

#[test]
fn a_late_round_or_finding_goes_to_the_last_heir() {
    let hand_on = |sim: &mut Simulator| {
        sim.act(replace("delta", "fresh"));
        sim.act(replace("fresh", "deputy"));
    };
    for mut merged in sim(&["delta"]).apart(|sim| sim.round(None, false), hand_on) {
        assert_eq!(merged.ledger.missing(&merged.candidate()), ["deputy"]);
        merged.answered(&[claim(Severity::Blocker)], &[]);
        assert_eq!(merged.first().reviewer, "deputy");
    }
}

#[test]
fn an_heir_has_its_own_say_and_one_who_returns_must_approve() {
    let mut sim = Simulator::with_blocker();
    for _ in 0..2 {
        sim.act(mark(sim.first(), Some(FindingState::Declined), None));
        sim.round(None, false);
        sim.answered(&[], &[word(false)]);
    }
    assert!(sim.is(State::Stuck));
    sim.act(replace("delta", "deputy"));
    sim.round(None, false);
    sim.hear_all();
    assert!(sim.is(State::Converged));
    sim.act(replace("deputy", "delta"));
    assert_eq!(sim.ledger.reviewers_due(&sim.candidate()), ["delta"]);
}

#[test]
fn a_carry_takes_along_no_review_of_other_code() {
    let mut start = sim(&["delta"]);
    start.reviewed(&[], &[]);
    let carry = |sim: &mut Simulator| {
        let from = sim.ledger.newest_snapshot().id.clone();
        sim.edit();
        sim.record_snapshot();
        sim.act(Action::Carry { from });
    };
    for merged in start.apart(carry, |sim| sim.reviewed(&[], &[])) {
        assert!(!merged.ledger.has_seen("delta", &merged.candidate()));
    }
}

#[test]
fn an_heir_takes_over_a_round_that_another_clone_has_overtaken() {
    let overtake = |sim: &mut Simulator| (0..2).for_each(|_| sim.reviewed(&[], &[]));
    let [mut merged, _] = sim(&["delta"]).apart(|sim| sim.round(None, false), overtake);
    merged.act(replace("delta", "deputy"));
    assert_eq!(merged.ledger.missing(&merged.candidate()), ["deputy"]);
}

#[test]
fn a_finding_that_was_lowered_and_raised_again_keeps_its_newest_grade() {
    let waver = |sim: &mut Simulator| {
        sim.reviewed(&[claim(Severity::Nit)], &[]);
        sim.reviewed(&[claim(Severity::Should)], &[]);
    };
    let reopen = |sim: &mut Simulator| sim.act(mark(sim.first(), Some(FindingState::Open), None));
    let [_, reopened_last] = Simulator::with_blocker().apart(waver, reopen);
    assert_eq!(reopened_last.first().text.severity, Severity::Should);
}
