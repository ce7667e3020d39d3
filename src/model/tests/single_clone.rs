//! One clone, held to the oracle after every move.

use std::collections::BTreeSet;

use super::oracle::{Code, Grant, Oracle, Resolution};
use super::oracle_moves::OracleJob;
use super::simulator::*;
use crate::model::{Approval, FindingState, Ledger, RoundAction, RoundPlan};

#[test]
fn every_move_leaves_the_loop_where_the_rules_say() {
    let mut reached = BTreeSet::new();
    for seed in super::seeds(400) {
        let mut sim = Simulator::start(seed);
        for step in 0..90 {
            sim.step();
            let oracle = sim.oracle.as_ref().unwrap();
            same_findings(&sim.ledger, oracle);
            same_approvals(&sim.ledger, oracle);
            reached.insert(same_state(&sim, oracle));
            if step % 15 == 14 {
                sim.follow_next();
            }
        }
    }
    assert_eq!(reached.len(), 10, "the walks reach every state of a loop: {reached:?}");
}

fn same_findings(ledger: &Ledger, oracle: &Oracle) {
    assert_eq!(ledger.findings.len(), oracle.concerns.len(), "no finding is lost or made twice");
    for (finding, concern) in ledger.findings.iter().zip(&oracle.concerns) {
        let resolution = match finding.state() {
            FindingState::Open | FindingState::FixApplied | FindingState::Duplicate => Resolution::Open,
            FindingState::Declined | FindingState::OutOfScope => Resolution::Declined,
            FindingState::Resolved => Resolution::Resolved,
            FindingState::AcceptedRisk => Resolution::Accepted,
        };
        assert_eq!(
            (resolution, finding.text.severity, &*finding.reviewer, finding.is_risky()),
            (concern.resolution, GRADES[concern.grade], concern.judge.unwrap_or("owner"), concern.risky),
            "{}",
            finding.id
        );
        assert!(finding.id.strip_prefix(&format!("{}-", finding.raised_by)).unwrap().parse::<u32>().is_ok());
    }
    let in_the_way = oracle.in_the_way().into_iter().map(|index| &ledger.findings[index].id);
    assert!(in_the_way.eq(ledger.blocking().map(|finding| &finding.id)), "the findings that block");
    assert_eq!(ledger.ever_blocked, oracle.ever_blocked);
}

fn same_approvals(ledger: &Ledger, oracle: &Oracle) {
    let resolution = ledger.approvals.iter().filter(|approval| approval.is_valid);
    let grant =
        |it: &Approval| Grant { code: code(it.snapshot.change()), with_risk: it.accepted_risk, carried: it.carried };
    let (mut ours, mut theirs) = (resolution.map(grant).collect::<Vec<_>>(), oracle.grants.clone());
    ours.dedup();
    theirs.dedup();
    assert_eq!(ours, theirs, "the approvals that stand");
    assert_eq!(ledger.settled().is_some(), oracle.settled, "settled");
    assert_eq!((ledger.rounds_used(), ledger.rounds_allowed()), (oracle.spent.len() as u32, oracle.budget()));
}

fn same_state(sim: &Simulator, oracle: &Oracle) -> &'static str {
    let (ledger, candidate) = (&sim.ledger, sim.candidate());
    let seen = sight(&candidate);
    let state = oracle.state(&seen);
    assert_eq!(ledger.state(&candidate).to_string(), state);
    let may_settle = ["converged", "accepted"].contains(&state) && !oracle.settled;
    let is_unchecked = oracle.checks.iter().any(|check| oracle.last_run(check, sim.code).is_none());
    let must_check = is_unchecked && ["converged", "accepted", "needs-fixes"].contains(&state);
    let may_run = may_settle || must_check || ["checks-failed", "incomplete", "needs-review"].contains(&state);
    assert_eq!(
        ledger.next_round_action(&candidate, false),
        if may_run { RoundAction::Check } else { RoundAction::Wait }
    );

    let (number, mut names) = (oracle.last_number() + 1, oracle.to_ask(&seen));
    let number = oracle.lacking(&seen).map_or(number, |(number, lacking)| {
        names.retain(|name| lacking.contains(name) || oracle.readings(name, &seen).is_empty());
        number
    });
    let turn = match state {
        "needs-review" if oracle.deserves_approval(&seen) => RoundAction::Confirm,
        "needs-review" | "incomplete" => {
            RoundAction::Ask(RoundPlan { number, reviewers: names.iter().map(|it| it.to_string()).collect() })
        }
        _ if may_settle => RoundAction::Confirm,
        _ => RoundAction::Wait,
    };
    assert_eq!(ledger.next_round_action(&candidate, true), turn, "who is asked, and in which round");
    if state == "needs-review" && !names.is_empty() {
        assert!(oracle.settled || ledger.rounds_used() < ledger.rounds_allowed(), "no round begins over the budget");
    }

    // The oracle is told of replays by way of `replay_candidates`, which must therefore leave out none that matters.
    let is_replayed = |code: &Code| code.edits == sim.code.edits;
    let read = oracle.readings.iter().flat_map(|reading| [reading.covers[0], *reading.covers.last().unwrap()]);
    let begun = oracle.latest.map(|index| oracle.round_log[index].code);
    let mut wanted = read.chain(begun).chain(oracle.grants.last().map(|grant| grant.code)).filter(is_replayed);
    assert!(wanted.all(|code| seen.contains(&code)), "a clean rebase keeps its reviews");

    let is_open = |pending_review: &&PendingReview| {
        let OracleJob { at, oracle_round, .. } = *pending_review.job.as_ref().unwrap();
        let mut replies = oracle.readings.iter().filter(|it| it.name == "manual");
        replies.all(|it| at > it.briefed_at && (oracle_round != it.oracle_round || at >= it.at))
    };
    let open = sim.printed.iter().filter(is_open).map(|pending_review| &pending_review.round);
    assert!(open.eq(ledger.unanswered_briefs("manual").iter().map(|(event, ..)| &event.id)), "one reply to a brief");
    state
}
