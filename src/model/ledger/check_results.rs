//! Which run of a check counts for a tree.
//!
//! A failure belongs to the tree that it happened on. It lasts until a clone that has seen it runs the check on that
//! tree again. A pass also holds for a clean replay, until the check is run there.

use std::rc::Rc;

use super::apply;
use crate::model::{Body, Candidate, CheckRun, Event, EventId, Ledger, Snapshot, TreeId};

/// A run of a check, and the snapshot that it was recorded for.
pub type Checked<'a> = (&'a Rc<Snapshot>, &'a CheckRun);

fn run_of(event: &Event) -> Option<&CheckRun> {
    if let Body::Check(run) = &event.body { Some(run) } else { None }
}

/// Clone A sees a check fail while clone B sees it pass on the same tree. B had not seen the failure, so the failure
/// remains. A pass that was reused from another tree does not end it either.
pub(super) fn apply_check(ledger: &mut Ledger, snapshot: Rc<Snapshot>, event: &Rc<Event>, run: &CheckRun) {
    let here = apply::current_event_index(ledger);
    // It ran the command that this check had before the plan was corrected.
    if ledger.corrected_checks.get(&run.name).is_some_and(|&correction| !ledger.causality.has_seen(here, correction)) {
        return;
    }
    let failures = ledger.failures.entry((snapshot.change().tree.clone(), run.name.clone())).or_default();
    failures.retain(|&(position, _)| {
        run.reused || !ledger.causality.has_seen(here, position) || (event.unsigned && !run.blocks())
    });
    if run.blocks() {
        failures.push((here, snapshot.clone()));
    } else if !event.unsigned {
        ledger.check_runs.push((snapshot, event.clone()));
    }
    if let Some((position, snapshot)) = failures.last() {
        ledger.check_runs.push((snapshot.clone(), ledger.events[*position].clone()));
    }
}

/// A corrected plan has dropped this check or changed its command, so its runs so far say nothing.
pub(super) fn forget(ledger: &mut Ledger, name: &str) {
    ledger.corrected_checks.insert(name.to_owned(), apply::current_event_index(ledger));
    ledger.failures.retain(|(_, failed), _| failed != name);
    ledger.check_runs.retain(|(_, event)| run_of(event).is_none_or(|run| run.name != name));
}

/// Every run of a check, oldest first. A failure is repeated after each run that did not overrule it.
pub fn runs(ledger: &Ledger) -> impl DoubleEndedIterator<Item = Checked<'_>> {
    ledger.check_runs.iter().filter_map(|(snapshot, event)| Some((snapshot, run_of(event)?)))
}

/// Each tree on which a required check is known to have failed, with the name of that check.
pub fn failed_trees(ledger: &Ledger) -> impl Iterator<Item = (&TreeId, &str)> {
    let unresolved = ledger.failures.iter().filter(|(_, failures)| !failures.is_empty());
    unresolved.map(|((tree, name), _)| (tree, name.as_str()))
}

/// The runs of a check that failed on a tree, and that no later run has overruled.
pub fn failed_runs<'a>(ledger: &'a Ledger, name: &str, tree: &TreeId) -> impl Iterator<Item = &'a EventId> {
    let failures = ledger.failures.get(&(tree.to_owned(), name.to_owned()));
    failures.into_iter().flatten().map(|(position, _)| &ledger.events[*position].id)
}

pub fn failure_on<'a>(ledger: &'a Ledger, name: &str, tree: &TreeId) -> Option<Checked<'a>> {
    let (position, snapshot) = ledger.failures.get(&(tree.to_owned(), name.to_owned()))?.last()?;
    Some((snapshot, run_of(&ledger.events[*position])?))
}

/// The run on this very candidate, or else a pass on a change that it is a clean replay of.
pub fn run_and_snapshot_for<'a>(ledger: &'a Ledger, name: &str, candidate: &Candidate) -> Option<Checked<'a>> {
    let passes = || runs(ledger).rev().filter(|(_, run)| run.name == name && !run.blocks());
    let holds = |snapshot: &Snapshot| failure_on(ledger, name, &snapshot.change().tree).is_none();
    failure_on(ledger, name, &candidate.change.tree)
        .or_else(|| passes().find(|(snapshot, _)| candidate.is(snapshot)))
        .or_else(|| passes().find(|(snapshot, _)| candidate.counts_as(snapshot) && holds(snapshot)))
}

pub fn run_for<'a>(ledger: &'a Ledger, name: &str, candidate: &Candidate) -> Option<&'a CheckRun> {
    run_and_snapshot_for(ledger, name, candidate).map(|(_, run)| run)
}

pub fn failed<'a>(ledger: &'a Ledger, candidate: &'a Candidate) -> impl Iterator<Item = &'a CheckRun> {
    ledger
        .contract
        .checks
        .iter()
        .filter_map(|check_spec| run_for(ledger, &check_spec.name, candidate))
        .filter(|run| run.blocks())
}

/// Some check has no result for this very tree, as after a rebase.
pub(super) fn is_unchecked(ledger: &Ledger, candidate: &Candidate) -> bool {
    let is_here = |(snapshot, _): Checked<'_>| snapshot.change().tree == candidate.change.tree;
    !ledger
        .contract
        .checks
        .iter()
        .all(|check_spec| run_and_snapshot_for(ledger, &check_spec.name, candidate).is_some_and(is_here))
}

/// The tree that the command really ran on.
pub fn tree_checked<'a>(ledger: &'a Ledger, (snapshot, run): Checked<'a>) -> &'a TreeId {
    if let Some(tree) = &run.ran_on {
        return tree;
    }
    // Older releases did not record the tree. Their reused result is a copy of the run, down to its duration.
    let is_original = |(_, other): &Checked<'_>| {
        !other.reused && (&other.name, &other.command, other.seconds) == (&run.name, &run.command, run.seconds)
    };
    let original = if run.reused { runs(ledger).rfind(is_original) } else { None };
    &original.map_or(snapshot, |(snapshot, _)| snapshot).change().tree
}
