//! What a reviewer is asked, and what its replies mean for the ledger.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::matching::earlier::match_repeats;
use super::{
    Answer, Assignment, Finding, FindingKey, FindingText, Ledger, NewFinding, RecordedReview, Reply, ReviewMode,
    ReviewResult, Snapshot, Verdict, validate,
};

/// Where a finding lies in the snapshot that it is about.
#[derive(Debug, Clone, Copy, Default)]
pub struct Placement {
    pub outside_snapshot: bool,
    pub caused_by_fix: bool,
}

pub fn assign(ledger: &Ledger, reviewer: &str, manner: ReviewMode) -> Assignment {
    let newest: Vec<&RecordedReview> = ledger.newest_reviews(reviewer).collect();
    // After concurrent reviews, an amended base or paths, or a new criterion, no single review can be the start of a delta.
    let is_same_task = |last: &RecordedReview| {
        ledger.last_scope_change.is_none_or(|place| ledger.causality.has_seen(last.briefed, place))
            && ledger.knew_the_criteria(last)
            && ledger.reviewer(reviewer).is_none_or(|spec| spec.paths == last.paths())
    };
    // A finding from another loop may be about code that a delta would leave out.
    let has_taken_over = ledger.findings_of(reviewer).any(Finding::is_newly_taken_over);
    let since = match (manner, newest.as_slice()) {
        (ReviewMode::Delta, [last]) if is_same_task(last) && !has_taken_over => Some(last.event.id.clone()),
        (ReviewMode::Delta | ReviewMode::Fresh | ReviewMode::Linter, _) => None,
    };
    let unresolved = ledger.findings_of(reviewer).filter(|finding| finding.is_unresolved());
    let unresolved = unresolved.map(|finding| finding.key.clone()).collect();
    Assignment { reviewer: reviewer.to_owned(), mode: manner, since, unresolved }
}

/// The snapshot that an assignment's delta starts from.
pub fn delta_start<'a>(ledger: &'a Ledger, assignment: &Assignment) -> Option<&'a Snapshot> {
    ledger.review(assignment.since.as_ref()?).map(|review| &*review.snapshot)
}

/// The findings that an assignment leaves for its reviewer to answer.
pub fn assigned<'a>(ledger: &'a Ledger, assignment: &'a Assignment) -> impl Iterator<Item = &'a Finding> {
    assignment.unresolved.iter().filter_map(|key| ledger.finding_by_key(key))
}

/// What a reply amounts to. The replies to the parts of a split brief are judged as one.
pub fn from_reply(
    ledger: &Ledger,
    assignment: &Assignment,
    reply: &Reply,
    place: impl Fn(&FindingText) -> Placement,
) -> ReviewResult {
    let own: Vec<&Finding> = ledger.findings_of(&assignment.reviewer).collect();
    let repeats = match_repeats(&own, reply, assignment.mode);
    let mut answers: BTreeMap<usize, Answer> = BTreeMap::new();
    let answer = |index: usize, resolved, reason, again| Answer {
        finding: own[index].key.clone(),
        resolved,
        reason,
        again,
        untouched: false,
    };

    let asked: HashSet<&FindingKey> = assignment.unresolved.iter().collect();
    let index_of: HashMap<&str, usize> = own.iter().enumerate().map(|(index, finding)| (&*finding.id, index)).collect();
    for stated in &reply.answers {
        let Some(&index) = index_of.get(&*stated.id) else { continue };
        let may_resolve = asked.contains(&own[index].key) || own[index].is_risk_taken();
        if !stated.resolved || (may_resolve && !answers.contains_key(&index)) {
            answers.insert(index, answer(index, stated.resolved, stated.reason.clone(), None));
        }
    }

    let mut findings = Vec::new();
    let first_number = validate::next_number(ledger, &assignment.reviewer) as usize;
    for (claim, repeat) in reply.findings.iter().zip(repeats) {
        if let Some(index) = repeat {
            let said = answers.remove(&index).filter(|answer| !answer.resolved).and_then(|answer| answer.reason);
            let reason = said.or_else(|| claim.detail.clone()).or_else(|| Some("raised again".to_owned()));
            answers.insert(index, answer(index, false, reason, Some(claim.clone())));
        } else {
            let id = format!("{}-{}", assignment.reviewer, first_number + findings.len());
            let Placement { outside_snapshot, caused_by_fix } = place(claim);
            findings.push(NewFinding { id, text: claim.clone(), outside_snapshot, caused_by_fix });
        }
    }

    let blocking = ledger.contract.policy.blocking;
    let mut leaves_one_open = false;
    for (index, finding) in own.iter().enumerate().filter(|(_, finding)| asked.contains(&finding.key)) {
        let silence_resolves = match assignment.mode {
            ReviewMode::Delta => false,
            ReviewMode::Fresh => finding.is_material(),
            ReviewMode::Linter => true,
        };
        if silence_resolves {
            answers.entry(index).or_insert_with(|| answer(index, true, Some("not raised again".into()), None));
        }
        leaves_one_open |= finding.is_material() && !answers.contains_key(&index);
    }
    leaves_one_open |= answers.iter().any(|(&index, answer)| {
        !answer.resolved && answer.again.as_ref().unwrap_or(&own[index].text).severity >= blocking
    });
    let raises_one = findings.iter().any(|raised| raised.text.severity >= blocking);
    let verdict = if raises_one || leaves_one_open { Verdict::Changes } else { Verdict::Approve };
    ReviewResult { verdict, findings, answers: answers.into_values().collect() }
}
