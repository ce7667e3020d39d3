//! Events that nobody signed, or that no command would have written.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::Value;

use super::clones::{Record, work_apart};
use super::simulator::*;
use crate::loops::next;
use crate::model::ledger::{apply, check_results};
use crate::model::matching::across_reviewers::Groups;
use crate::model::{
    Action, Amendment, Answer, Body, Decision, Event, Finding, FindingState, FindingText, Ledger, Mark, OWNER,
    Replacement, ReviewMode, ReviewOutcome, ReviewResult, RoundAction, RoundStart, Severity, Snapshot, TreeId, Verdict,
    review_result,
};

pub fn with_unsigned(seed: u64, ledger: &Ledger, mut is_unsigned: impl FnMut(usize) -> bool) -> Ledger {
    let flag =
        |(place, event): (usize, &Rc<Event>)| Rc::new(Event { unsigned: is_unsigned(place), ..(**event).clone() });
    apply::fold(Simulator::contract(seed), ledger.events.iter().enumerate().map(flag).collect()).unwrap()
}

fn approved_code(ledger: &Ledger) -> BTreeSet<u32> {
    ledger.approvals.iter().filter(|it| it.is_valid).map(|it| code(it.snapshot.change()).edits).collect()
}

/// The code that is approved once someone with a key confirms every snapshot.
fn confirmable(sim: &Simulator, ledger: Ledger) -> BTreeSet<u32> {
    let mut sim = sim.clone();
    sim.ledger = ledger;
    for snapshot in sim.ledger.snapshots.iter().map(|it| it.id.clone()).collect::<Vec<_>>() {
        sim.stage(Body::Decision(Decision { snapshot, current: true, why: None, action: Action::Confirm }));
    }
    approved_code(&sim.ledger)
}

#[test]
fn every_approval_rests_on_signed_events() {
    for seed in super::seeds(120) {
        work_apart(seed, |sim| {
            let mut rng = sim.rng.clone();
            Record::of(&with_unsigned(seed, &sim.ledger, |_| rng.u8(..7) == 0)).holds();
        });
    }
}

#[test]
fn unsigned_events_withhold_approval_and_never_help() {
    for seed in super::seeds(400) {
        let mut sim = Simulator::start(seed);
        (0..sim.rng.u8(..50)).for_each(|_| sim.step());
        let before = sim.ledger.clone();
        (0..sim.rng.u8(..25)).for_each(|_| sim.step());
        sim.oracle = None;
        // It claims to be a replay of whatever was reviewed.
        let mut forged = (**sim.ledger.newest_snapshot()).clone();
        forged.candidate.change.tree = TreeId::new("1@0");
        forged.candidate.replays = before.replay_candidates().into_iter().cloned().collect();
        sim.stage(Body::Snapshot(forged));

        let after = with_unsigned(seed, &sim.ledger, |place| place >= before.events.len());
        assert!(before.blocking().all(|finding| after.finding_by_key(&finding.key).unwrap().blocks()));
        assert!(sim.ledger.blocking().all(|finding| after.finding_by_key(&finding.key).unwrap().blocks()));
        assert!(before.contract.reviewers.iter().all(|spec| after.reviewer(&spec.name).is_some()));
        assert!(
            after.approvals.len() == before.approvals.len() && approved_code(&after).is_subset(&approved_code(&before))
        );
        let candidate = sim.candidate();
        let fails = |ledger: &Ledger| check_results::failed(ledger, &candidate).next().is_some();
        assert!(fails(&after) || !fails(&sim.ledger) || !candidate.replays.is_empty());
        assert!(confirmable(&sim, after).is_subset(&confirmable(&sim, before)));
    }
}

#[test]
fn no_stored_event_lets_another_than_its_reviewer_close_a_finding() {
    for seed in super::seeds(60) {
        let mut sim = Simulator::start(seed);
        (0..40).for_each(|_| sim.step());
        sim.oracle = None;
        let theirs: Vec<Finding> = sim.ledger.blocking().filter(|finding| !finding.is_from_raise()).cloned().collect();
        for Finding { key, reviewer, text: claim, .. } in theirs {
            let replace = vec![Replacement { old: reviewer, new: spec(OWNER) }];
            sim.decide(Action::Amend(Amendment { replace, ..Amendment::default() }), |_| {});
            for state in
                [None, Some(FindingState::Resolved), Some(FindingState::AcceptedRisk), Some(FindingState::Declined)]
            {
                let (findings, severity) = (vec![key.clone()], sim.rng.bool().then_some(Severity::Nit));
                sim.decide(
                    Action::Mark(Mark {
                        findings,
                        state,
                        of: None,
                        severity,
                        category: None,
                        by_fixer: false,
                        proof: None,
                    }),
                    |_| {},
                );
                assert!(sim.ledger.finding_by_key(&key).unwrap().blocks());
            }
            for again in [None, Some(FindingText { severity: Severity::Nit, ..claim })] {
                let snapshot = sim.ledger.newest_snapshot().id.clone();
                let round = sim.stage(Body::Round(RoundStart { number: 9, snapshot, asked: Vec::new(), issued: None }));
                let answers = vec![Answer {
                    finding: key.clone(),
                    resolved: again.is_none(),
                    reason: None,
                    again,
                    untouched: false,
                }];
                let pending_review = PendingReview {
                    round,
                    assignment: review_result::assign(&sim.ledger, "stranger", ReviewMode::Delta),
                    job: None,
                };
                sim.record(
                    &pending_review,
                    ReviewOutcome::Reviewed(ReviewResult { verdict: Verdict::Approve, findings: Vec::new(), answers }),
                );
                assert!(sim.ledger.finding_by_key(&key).unwrap().blocks());
            }
        }
    }
}

fn leaves<'a>(value: &'a mut Value, found: &mut Vec<&'a mut Value>) {
    if value.is_array() {
        value.as_array_mut().unwrap().iter_mut().for_each(|item| leaves(item, found));
    } else if value.is_object() {
        value.as_object_mut().unwrap().values_mut().for_each(|item| leaves(item, found));
    } else {
        found.push(value);
    }
}

#[test]
fn scrambled_events_are_damage_or_a_ledger_that_answers() {
    let (mut damaged, mut read) = (0, 0);
    for seed in super::seeds(40) {
        let mut sim = work_apart(seed, |_| {});
        for _ in 0..12 {
            let mut events = sim.ledger.events.clone();
            for _ in 0..3 {
                let place = sim.rng.usize(..events.len());
                let other = &events[sim.rng.usize(..events.len())].id;
                let odd: [Value; 8] = [
                    (**other).into(),
                    format!("{other}:0").into(),
                    OWNER.into(),
                    "".into(),
                    0.into(),
                    u32::MAX.into(),
                    u64::MAX.into(),
                    true.into(),
                ];
                let (mut value, mut found) = (serde_json::to_value(&*events[place]).unwrap(), Vec::new());
                leaves(&mut value, &mut found);
                *sim.rng.choice(found).unwrap() = sim.rng.choice(odd).unwrap();
                if let Ok(event) = serde_json::from_value(value) {
                    events[place] = Rc::new(Event { id: events[place].id.clone(), ..event });
                }
            }
            let Ok(ledger) = apply::fold(Simulator::contract(seed), events) else {
                damaged += 1;
                continue;
            };
            read += 1;
            let groups = Groups::of(&ledger);
            assert!((0..ledger.findings.len()).all(|index| groups.agreeing(index).count() < ledger.findings.len()));
            for Snapshot { candidate, .. } in ledger.snapshots.iter().map(Rc::as_ref) {
                let is_approved = next::in_loop(&ledger, candidate, "").is_none();
                assert!(
                    !is_approved
                        || (!matches!(ledger.next_round_action(candidate, true), RoundAction::Ask(_))
                            && ledger.blocking().count() == 0)
                );
            }
        }
    }
    assert!(damaged > 20 && read > 20, "{damaged} damaged, {read} read");
}
