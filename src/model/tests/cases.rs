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
    let accept = |desk: &mut Simulator| desk.act(validate::accept(&desk.ledger, &["delta-1".into()]).unwrap());
    let lower = |desk: &mut Simulator| desk.reviewed(&[claim(Severity::Nit)], &[]);
    let resolve = |desk: &mut Simulator| desk.reviewed(&[], &[word(true)]);
    for clear in [accept, lower, resolve] {
        for merged in Simulator::with_blocker().apart(clear, |desk| desk.reviewed(&[], &[word(false)])) {
            assert!(merged.first().blocks() && merged.ledger.approvals.iter().all(|approval| !approval.stands));
        }
    }
}

#[test]
fn the_author_lowers_their_own_finding_only_knowing_all_that_was_said() {
    let mut start = desk(&["delta"]);
    start.act(validate::raise(&start.ledger, claim(Severity::Blocker), false).unwrap());
    let lower = |desk: &mut Simulator| desk.act(mark(desk.first(), None, Some(Severity::Nit)));
    for merged in start.apart(lower, |desk| desk.act(mark(desk.first(), Some(FindingState::Open), None))) {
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
        let approve = |desk: &mut Simulator| {
            desk.round(None, false);
            desk.hear_all();
        };
        for merged in desk(&["delta"]).apart(approve, fix_elsewhere) {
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
        let mut desk = Simulator::with_blocker();
        desk.act(Action::Amend(Amendment { add: vec![seat("deputy")], ..Amendment::default() }));
        desk.edit();
        desk.round(Some(order[0]), false);
        let first = std::mem::take(&mut desk.running);
        desk.code.base += 1;
        desk.round(Some(order[1]), false);
        desk.running.extend(first);
        desk.hear_all();
        let replace = vec![Replacement { old: "delta".into(), new: seat("deputy") }];
        desk.act(Action::Amend(Amendment { replace, ..Amendment::default() }));
        assert!(desk.ledger.reviewers_due(&desk.candidate()).is_empty());
    }
}

#[test]
fn a_delta_counts_only_on_a_readable_signed_review_of_its_own() {
    let mut start = desk(&["delta", "deputy"]);
    start.round(None, false);
    let failure = ReviewOutcome::Failed(Failure { error: String::new(), hint: None, output: String::new() });
    start.record(&start.running[0].clone(), failure);
    start.hear_all();
    let [failed, deputys, own] = [0, 1, 2].map(|index| start.ledger.reviews[index].clone());
    start.edit();
    start.round(None, false);
    for (since, counts) in [(&failed, false), (&deputys, false), (&own, true)] {
        let mut desk = start.clone();
        desk.running[0].assignment.since = Some(since.event.id.clone());
        desk.hear_all();
        assert_eq!(desk.is(State::Converged), counts);
        assert!(desk.without_signature(&[own.place]).approvals.is_empty());
    }
}

#[test]
fn a_signed_decision_does_not_vouch_for_an_unsigned_carry_or_answer() {
    let mut carried = desk(&["delta"]);
    carried.reviewed(&[], &[]);
    let from = carried.ledger.newest_snapshot().id.clone();
    carried.edit();
    carried.freeze();
    carried.act(Action::Carry { from });
    let mut declined = desk(&["delta"]);
    declined.reviewed(&[], &[]);
    declined.act(validate::raise(&declined.ledger, claim(Severity::Blocker), false).unwrap());
    let mut resolved = declined.clone();
    declined.act(mark(declined.first(), Some(FindingState::Declined), None));
    resolved.act(mark(resolved.first(), Some(FindingState::Resolved), None));
    for mut desk in [carried, declined, resolved] {
        desk.act(Action::Confirm);
        assert!(desk.is(State::Converged));
        assert!(desk.without_signature(&[desk.ledger.events.len() - 2]).approval_of(&desk.candidate()).is_none());
    }
}

#[test]
fn a_stored_event_cannot_grade_a_finding_out_of_sight_or_hand_over_the_authors() {
    let mut desk = desk(&["delta"]);
    desk.reviewed(&[claim(Severity::Nit)], &[]);
    desk.act(validate::accept(&desk.ledger, &["delta-1".into()]).unwrap());
    desk.act(mark(desk.first(), Some(FindingState::Resolved), Some(Severity::Blocker)));
    assert!(desk.first().blocks());
    desk.act(validate::raise(&desk.ledger, claim(Severity::Blocker), false).unwrap());
    let replace = vec![Replacement { old: OWNER.into(), new: seat("delta") }];
    desk.act(Action::Amend(Amendment { replace, ..Amendment::default() }));
    assert!(desk.ledger.findings[1].is_owners());
}

#[test]
fn no_two_findings_have_one_id() {
    let mut desk = desk(&["delta"]);
    for id in ["owner-1b", "owner-1", "owner-1"] {
        let finding =
            NewFinding { id: id.into(), claim: claim(Severity::Nit), outside_snapshot: false, caused_by_fix: false };
        desk.act(Action::Raise { finding });
    }
    assert!(desk.ledger.findings.iter().map(|finding| &finding.id).eq(["owner-1b", "owner-1", "owner-1c"]));
}

#[test]
fn a_second_defect_cannot_hide_behind_a_repeat_nor_still_open_behind_resolved() {
    let mut desk = Simulator::with_blocker();
    desk.reviewed(&[], &[word(false), word(true)]);
    assert!(desk.first().blocks());
    desk.reviewed(&[claim(Severity::Blocker), claim(Severity::Blocker)], &[]);
    assert_eq!(desk.ledger.blocking().count(), 2);
}

#[test]
fn only_an_abandoned_loop_may_lack_events() {
    let mut desk = Simulator::with_blocker();
    desk.act(Action::Note);
    let note = desk.ledger.events.len() - 1;
    desk.reviewed(&[], &[word(true)]);
    let without_note = |desk: &Simulator| {
        let mut events = desk.ledger.events.clone();
        events.remove(note);
        apply::fold(contract(&["delta"]), events)
    };
    assert!(without_note(&desk).is_err());
    assert!(apply::fold(contract(&[]), desk.ledger.events.clone()).is_err());
    assert!(apply::fold(contract(&["delta"]), Vec::new()).is_err());
    desk.act(Action::Abandon);
    assert_eq!(without_note(&desk).unwrap().findings[0].state(), FindingState::Resolved);
}

#[test]
fn a_carry_stops_at_other_paths_at_instructions_and_at_its_limit() {
    let mut desk = desk(&["delta"]);
    desk.reviewed(&[], &[]);
    desk.edit();
    let mut candidate = desk.candidate();
    assert!(validate::approval_to_carry(&desk.ledger, &candidate).is_ok());
    candidate.change.paths.push("src".into());
    assert!(validate::approval_to_carry(&desk.ledger, &candidate).is_err());
    assert!(allow_carry([("a.rs", Some(150)), ("b.md", Some(50))]).is_ok());
    assert!(allow_carry([("a.rs", Some(150)), ("b.md", Some(51))]).is_err());
    assert!(allow_carry([("docs/AGENTS.md", Some(1))]).is_err());
}

#[test]
fn next_does_not_ask_for_the_reply_to_a_brief_of_other_code() {
    let mut desk = desk(&["manual"]);
    desk.round(Some("manual"), true);
    desk.edit();
    desk.round(None, false);
    assert_eq!(next::in_loop(&desk.ledger, &desk.candidate()).unwrap().command, tool!(Brief, "manual"));
}

#[test]
fn likeness_is_the_dice_coefficient_of_the_titles() {
    let mut desk = Simulator::start(0);
    let mut alike = 0;
    for _ in 0..2000 {
        let [a, b] = [0, 1].map(|_| {
            let title = (0..desk.rng.u8(..12)).map(|_| desk.rng.char('a'..='b')).collect();
            FindingText { title, file: None, ..desk.claim(0, false) }
        });
        let expected = Some(strsim::sorensen_dice(&a.title, &b.title)).filter(|&score| score >= 0.8);
        assert_eq!(TitleBigrams::of(&a).likeness(&TitleBigrams::of(&b)), expected, "{} {}", a.title, b.title);
        alike += usize::from(expected.is_some());
    }
    assert!(alike > 50);
}

#[test]
fn an_approval_does_not_list_an_optional_check_that_failed() {
    let mut desk = desk(&["delta"]);
    desk.ledger.contract.checks.push(CheckSpec { name: "test".into(), runs: String::new(), from_plan: false });
    desk.round(None, false);
    let (_, run) = check_results::runs(&desk.ledger).next().unwrap();
    desk.stage(Body::Check(CheckRun { result: CheckResult::Failed, optional: true, ..run.clone() }));
    desk.hear_all();
    assert!(desk.is(State::Converged) && desk.ledger.approvals[0].checks.is_empty());
}

#[test]
fn a_dispute_outranks_a_risk_taken_meanwhile_and_that_outranks_the_authors_own_no() {
    let mut own = desk(&["delta"]);
    own.act(validate::raise(&own.ledger, claim(Severity::Blocker), false).unwrap());
    let accept = |desk: &mut Simulator| desk.act(Action::Accept { findings: vec![desk.first().key.clone()] });
    let decline = |desk: &mut Simulator| desk.act(mark(desk.first(), Some(FindingState::Declined), None));
    for (start, state) in [(Simulator::with_blocker(), FindingState::Declined), (own, FindingState::AcceptedRisk)] {
        assert_eq!(start.apart(accept, decline).map(|merged| merged.first().state()), [state; 2]);
    }
}

#[test]
fn a_late_round_or_finding_goes_to_the_last_heir() {
    let hand_on = |desk: &mut Simulator| {
        desk.act(replace("delta", "fresh"));
        desk.act(replace("fresh", "deputy"));
    };
    for mut merged in desk(&["delta"]).apart(|desk| desk.round(None, false), hand_on) {
        assert_eq!(merged.ledger.missing(&merged.candidate()), ["deputy"]);
        merged.answered(&[claim(Severity::Blocker)], &[]);
        assert_eq!(merged.first().reviewer, "deputy");
    }
}

#[test]
fn an_heir_has_its_own_say_and_one_who_returns_must_approve() {
    let mut desk = Simulator::with_blocker();
    for _ in 0..2 {
        desk.act(mark(desk.first(), Some(FindingState::Declined), None));
        desk.round(None, false);
        desk.answered(&[], &[word(false)]);
    }
    assert!(desk.is(State::Stuck));
    desk.act(replace("delta", "deputy"));
    desk.round(None, false);
    desk.hear_all();
    assert!(desk.is(State::Converged));
    desk.act(replace("deputy", "delta"));
    assert_eq!(desk.ledger.reviewers_due(&desk.candidate()), ["delta"]);
}

#[test]
fn a_carry_takes_along_no_review_of_other_code() {
    let mut start = desk(&["delta"]);
    start.reviewed(&[], &[]);
    let carry = |desk: &mut Simulator| {
        let from = desk.ledger.newest_snapshot().id.clone();
        desk.edit();
        desk.freeze();
        desk.act(Action::Carry { from });
    };
    for merged in start.apart(carry, |desk| desk.reviewed(&[], &[])) {
        assert!(!merged.ledger.has_seen("delta", &merged.candidate()));
    }
}

#[test]
fn an_heir_takes_over_a_round_that_another_clone_has_overtaken() {
    let overtake = |desk: &mut Simulator| (0..2).for_each(|_| desk.reviewed(&[], &[]));
    let [mut merged, _] = desk(&["delta"]).apart(|desk| desk.round(None, false), overtake);
    merged.act(replace("delta", "deputy"));
    assert_eq!(merged.ledger.missing(&merged.candidate()), ["deputy"]);
}

#[test]
fn a_finding_that_was_lowered_and_raised_again_keeps_its_newest_grade() {
    let waver = |desk: &mut Simulator| {
        desk.reviewed(&[claim(Severity::Nit)], &[]);
        desk.reviewed(&[claim(Severity::Should)], &[]);
    };
    let reopen = |desk: &mut Simulator| desk.act(mark(desk.first(), Some(FindingState::Open), None));
    let [_, reopened_last] = Simulator::with_blocker().apart(waver, reopen);
    assert_eq!(reopened_last.first().claim.severity, Severity::Should);
}
