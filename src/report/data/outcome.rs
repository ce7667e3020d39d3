//! Why a loop stands where it does, in words.

use crate::model::ledger::check_results;
use crate::model::{Action, Approval, Finding, Ledger, State};
use crate::report::LoopStatus;
use crate::report::text::{listed, person};
use crate::string_enum::string_enum;
use crate::util::{join_truncated, pluralize, short};

string_enum! {
    pub enum NiceOrNaughty {
        Nice = "NICE",
        Naughty = "NAUGHTY",
    }
}

/// The approval that covers the work. An older one, for other content, is none.
pub fn approval<'a>(ledger: &'a Ledger, loop_status: &LoopStatus) -> Option<&'a Approval> {
    match loop_status.state {
        State::Converged | State::Accepted => ledger.approval_of(loop_status.candidate.as_ref()?),
        State::Delivered => ledger.settled(),
        State::None
        | State::Abandoned
        | State::ChecksFailed
        | State::Incomplete
        | State::Stuck
        | State::Plateau
        | State::Exhausted
        | State::NeedsFixes
        | State::NeedsReview => None,
    }
}

pub fn why(ledger: &Ledger, loop_status: &LoopStatus, waiting_round: Option<u32>) -> String {
    if let Some(number) = waiting_round {
        let reviewers = ledger.plan_round(&ledger.newest_snapshot().candidate).reviewers;
        return format!("Round {number} waits for a review by {}.", listed(&reviewers));
    }
    let candidate = loop_status.candidate.as_ref().unwrap_or(&ledger.newest_snapshot().candidate);
    let ids = |findings: Vec<&Finding>| join_truncated(&findings.iter().map(|finding| &finding.id).collect::<Vec<_>>());
    let blocking = ids(ledger.blocking().collect());
    let approved = || {
        let risks: Vec<&Finding> = ledger.findings.iter().filter(|finding| finding.is_risk_taken()).collect();
        let approval = approval(ledger, loop_status);
        let backups = approval.iter().flat_map(|approval| &approval.backups);
        let backups = backups.map(|review| format!("{} (the backup for {})", review.backup, review.reviewer));
        let reviewers = approval.iter().flat_map(|approval| approval.reviewers.clone());
        let reviewers = listed(&reviewers.chain(backups).collect::<Vec<_>>());
        if !risks.is_empty() {
            format!("A person took the risk of {}, and no other material finding is unresolved.", ids(risks))
        } else if approval.is_some_and(|approval| approval.carried) {
            format!("An earlier tree was approved by {reviewers}, and the author carried that approval to this one.")
        } else {
            format!("Approved by {reviewers}, and no material finding is unresolved.")
        }
    };
    match loop_status.state {
        State::Converged | State::Accepted => approved(),
        State::Delivered | State::None => format!("{} has this change. {}", ledger.contract.target, approved()),
        State::Abandoned => {
            let abandoned = ledger.decisions().find(|(_, decision)| decision.action == Action::Abandon);
            let (by, why) = abandoned.map(|(event, decision)| (person(&event.by), decision.why.as_deref())).unzip();
            format!("{} ended the loop unapproved: {}", by.unwrap_or("Someone"), why.flatten().unwrap_or("no reason"))
        }
        State::ChecksFailed => {
            let names: Vec<String> = check_results::failed(ledger, candidate).map(|run| run.name.clone()).collect();
            format!("A required check failed: {}.", names.join(", "))
        }
        State::Incomplete => format!("The round has no review by {}.", listed(&ledger.missing(candidate))),
        State::Stuck if ledger.stuck(candidate).next().is_none() => {
            format!("The author disputes what a linter found, and a linter cannot answer: {blocking}.")
        }
        State::Stuck => {
            format!("A dispute was answered twice, and neither side moved: {}.", ids(ledger.stuck(candidate).collect()))
        }
        State::Plateau => format!("Two rounds in a row left the same findings: {blocking}."),
        State::Exhausted => {
            let left = if blocking.is_empty() {
                "the work lacks a review".to_owned()
            } else {
                format!("unresolved: {blocking}")
            };
            let budget = match ledger.contract.policy.max_tokens.filter(|_| ledger.is_out_of_tokens()) {
                Some(max) => pluralize(max, "token"),
                None => pluralize(ledger.rounds_allowed(), "round"),
            };
            format!("The budget of {budget} is spent; {left}.")
        }
        State::NeedsFixes => format!("Material findings are unresolved: {blocking}."),
        State::NeedsReview if loop_status.candidate.is_none() => "The work cannot be reviewed as it is.".to_owned(),
        State::NeedsReview if ledger.last_round_number() == 0 => "Nobody has reviewed the work yet.".to_owned(),
        State::NeedsReview if !ledger.contract.reviewers.iter().all(|spec| ledger.has_seen(&spec.name, candidate)) => {
            "Not every reviewer has seen the work as it is now; the verdicts are on a snapshot of it.".to_owned()
        }
        State::NeedsReview if ledger.reviewers_due(candidate).is_empty() => {
            "No approval has been recorded yet.".to_owned()
        }
        State::NeedsReview => format!("An answer is due from {}.", listed(&ledger.reviewers_due(candidate))),
    }
}

pub fn delivery(ledger: &Ledger, loop_status: &LoopStatus) -> String {
    let Some(approval) = approval(ledger, loop_status) else { return "No approval covers the work.".to_owned() };
    let is_replayed = loop_status.candidate.as_ref().is_some_and(|candidate| !candidate.is(&approval.snapshot));
    let replayed = if is_replayed && loop_status.state != State::Delivered { ", replayed on a new base," } else { "" };
    let whereabouts = match (loop_status.committed, loop_status.pushed) {
        _ if loop_status.state == State::Delivered => format!("was delivered to {}", ledger.contract.target),
        (true, true) => "is committed and pushed".to_owned(),
        (true, false) => "is committed, and not pushed".to_owned(),
        (false, _) => "is not committed".to_owned(),
    };
    format!("The approved tree {}{replayed} {whereabouts}.", short(&approval.snapshot.change().tree))
}
