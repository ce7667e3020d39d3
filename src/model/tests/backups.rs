//! Walks in which reviewers are often out of reach, and have backups. What must hold is read from the bare events.

use std::collections::BTreeSet;

use super::builders::*;
use super::clones::{Record, work_apart};
use super::forged::with_unsigned;
use super::simulator::*;
use crate::model::{
    Action, Approval, BackupReview, Body, Failure, FindingState, Ledger, Review, ReviewOutcome, ReviewerSpec, Severity,
    Speaker, State,
};

fn seeds(count: u64) -> impl Iterator<Item = u64> {
    super::seeds(count).map(|seed| seed + WITH_BACKUPS)
}

/// Holds a new approval to the rules for backups.
fn was_backed_rightly(ledger: &Ledger, approval: &Approval) {
    let counted: BTreeSet<&String> = approval.reviewers_and_backups().collect();
    assert_eq!(counted.len(), approval.reviewers_and_backups().count(), "one reviewer never counts twice");
    let mut places: Vec<&String> =
        approval.reviewers.iter().chain(approval.backups.iter().map(|it| &it.reviewer)).collect();
    let mut panel: Vec<&String> = ledger.contract.reviewers.iter().map(|spec| &spec.name).collect();
    places.sort();
    panel.sort();
    assert_eq!(places, panel, "every reviewer's place is filled once");

    for BackupReview { backup, reviewer } in &approval.backups {
        assert_eq!(ledger.reviewer(reviewer).unwrap().backup.as_ref().unwrap().name, *backup);
        let attempts = ledger.reviews.iter().filter(|it| it.review.reviewer == *reviewer);
        let is_unreached = |review: &Review| review.failure().is_some_and(|failure| failure.unreached);
        let mut on_this_code = attempts.clone().filter(|it| it.snapshot.change() == approval.snapshot.change());
        assert!(on_this_code.all(|it| is_unreached(&it.review)), "{reviewer} had replied");
        let edits = code(approval.snapshot.change()).edits;
        let mut failures = attempts.filter(|it| is_unreached(&it.review) && !it.event.unsigned);
        assert!(
            failures.any(|it| approval.carried || code(it.snapshot.change()).edits == edits),
            "{reviewer} never failed"
        );
    }
}

#[test]
fn a_backup_fills_only_the_place_of_a_reviewer_that_failed_without_a_word() {
    let (mut backed, mut carried) = (0, 0);
    for seed in seeds(250) {
        let mut sim = Simulator::start(seed);
        for step in 0..90 {
            let before = sim.ledger.approvals.len();
            sim.step();
            for approval in &sim.ledger.approvals[before..] {
                was_backed_rightly(&sim.ledger, approval);
                backed += approval.backups.len();
                carried += usize::from(approval.carried && !approval.backups.is_empty());
            }
            if step % 15 == 14 {
                Record::of(&sim.ledger).holds();
                sim.follow_next();
            }
        }
        let has_amendment = sim.ledger.decisions().any(|(_, it)| matches!(it.action, Action::Amend(_)));
        for finding in sim.ledger.findings.iter().filter(|_| !has_amendment) {
            let mut closings = finding.history.iter().filter(|it| it.state == FindingState::Resolved);
            assert!(closings.all(|it| it.speaker != Speaker::Reviewer || it.by == finding.raised_by), "{}", finding.id);
        }
    }
    assert!(backed > 50 && carried > 0, "backups had a part in {backed} approvals, {carried} of them carried");
}

#[test]
fn approvals_with_backups_are_earned_across_clones_and_by_signed_events() {
    let mut backed = 0;
    for seed in seeds(100) {
        work_apart(seed, |sim| {
            Record::of(&sim.ledger).holds();
            backed += sim.ledger.approvals.iter().filter(|it| it.is_valid && !it.backups.is_empty()).count();
            let mut rng = sim.rng.clone();
            Record::of(&with_unsigned(seed, &sim.ledger, |_| rng.u8(..7) == 0)).holds();
            sim.follow_next();
        });
    }
    assert!(backed > 20, "backups had a part in only {backed} approvals");
}

/// `delta` has the backup `deputy`, and has just failed without a word.
fn unreached() -> Simulator {
    let mut sim = sim(&["delta"]);
    let mut contract = contract(&["delta"]);
    contract.reviewers = vec![ReviewerSpec { backup: Some(Box::new(spec("deputy"))), ..spec("delta") }];
    sim.ledger = Ledger::empty(contract);
    sim.round(None, false);
    fail(&mut sim);
    sim
}

fn fail(sim: &mut Simulator) {
    let pending_review = sim.running.remove(0);
    sim.record(&pending_review, ReviewOutcome::Failed(Failure { unreached: true, ..Failure::default() }));
}

#[test]
fn an_unsigned_failure_makes_no_room_for_a_backup() {
    let mut sim = unreached();
    sim.round(Some("deputy"), false);
    sim.hear_all();
    assert!(sim.is(State::Converged));
    let failure = sim.ledger.events.iter().position(|event| matches!(event.body, Body::Review(_))).unwrap();
    assert_eq!(sim.without_signature(&[failure]).approvals, []);
}

#[test]
fn a_backup_approves_nothing_while_its_reviewer_is_asked_again() {
    let mut sim = unreached();
    sim.round(None, false);
    let by_backup = sim.running.pop().unwrap();
    sim.reply(&by_backup);
    assert!(sim.is(State::Incomplete) && sim.ledger.approvals.is_empty());
    fail(&mut sim);
    assert!(sim.is(State::Converged));
}

#[test]
fn a_backup_answers_for_its_findings_after_its_reviewer_has_left() {
    let mut sim = unreached();
    sim.round(Some("deputy"), false);
    sim.answered(&[claim(Severity::Blocker)], &[]);
    sim.act(replace("delta", "fresh"));
    sim.edit();
    assert_eq!(sim.ledger.reviewers_due(&sim.candidate()), ["fresh", "deputy"]);
}
