//! The ledger: the state of a loop, computed from its events.
//!
//! `apply` builds it by replaying the events, `queries` looks things up in it, and `state` says what may happen next.
//! It is never stored, so clones that have the same events agree on it.

pub mod apply;
mod apply_decision;
mod apply_finding;
mod backups;
mod budget;
mod causality;
pub mod check_results;
mod concurrent;
mod queries;
mod records;
pub mod state;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::{Change, Contract, Event, EventId, Finding, FindingKey, FindingRef, Snapshot, TreeId};
use apply_finding::FindingIndex;
pub use backups::BackupReview;
use backups::Backups;
use budget::Budget;
use causality::Causality;
pub use records::{Approval, RecordedReview, Round};

#[derive(Debug, Clone)]
pub struct Ledger {
    /// With every amendment applied.
    pub contract: Contract,
    /// In order. Other parts of the ledger name an event by its position here.
    pub events: Vec<Rc<Event>>,
    pub snapshots: Vec<Rc<Snapshot>>,
    pub rounds: Vec<Round>,
    pub reviews: Vec<RecordedReview>,
    pub findings: Vec<Finding>,
    pub approvals: Vec<Approval>,
    pub abandoned: Option<Rc<Event>>,
    pub followed_by: BTreeSet<String>,
    /// The reviewers that came with a finding of another loop, each with that finding.
    pub joined: BTreeMap<String, FindingRef>,
    /// A material finding was raised at some time, which ends the approvals of the loops that this one follows.
    pub ever_blocked: bool,
    pub(super) position_of: HashMap<EventId, usize>,
    pub(super) tips: BTreeSet<EventId>,
    pub(super) causality: Causality,
    pub(super) snapshot_of: HashMap<EventId, Rc<Snapshot>>,
    pub round_of: HashMap<EventId, usize>,
    pub(super) finding_of: HashMap<FindingKey, usize>,
    pub(super) finding_named: HashMap<String, usize>,
    /// For each reviewer, the readable reviews that no later one of theirs had seen.
    pub(super) newest_reviews: BTreeMap<String, Vec<usize>>,
    pub(super) check_runs: Vec<(Rc<Snapshot>, Rc<Event>)>,
    /// By tree and check: the failures that no run has overruled, each with its event's position.
    pub(super) failures: BTreeMap<(TreeId, String), Vec<Failed>>,
    /// By check, the position of the correction of the plan that last changed it.
    pub(super) corrected_checks: HashMap<String, usize>,
    /// The commands that corrections took out of the plan, and did not put back.
    pub dropped_plan_commands: Vec<String>,
    /// The last correction of the plan that gave reviewers a new criterion to judge.
    pub(super) last_new_criterion: Option<usize>,
    pub(super) replaced_by: HashMap<String, String>,
    /// The last amendment of the base or the paths.
    pub(super) last_scope_change: Option<usize>,
    pub(super) begun_since_approval: bool,
    pub(super) budget: Budget,
    pub(super) backups: Backups,
    pub(super) finding_index: FindingIndex,
    pub(super) round_at: HashMap<(u32, Change), usize>,
    /// The round that was last begun or resumed. After an edit was undone, it is not the last in `rounds`.
    pub(super) latest_round: Option<usize>,
    pub(super) last_number: u32,
}

type Failed = (usize, Rc<Snapshot>);

impl Ledger {
    /// A ledger to [`append`](apply::append) a first snapshot to.
    pub fn empty(contract: Contract) -> Self {
        Self {
            backups: Backups::of(&contract.reviewers),
            contract,
            events: Vec::new(),
            snapshots: Vec::new(),
            rounds: Vec::new(),
            reviews: Vec::new(),
            findings: Vec::new(),
            approvals: Vec::new(),
            abandoned: None,
            followed_by: BTreeSet::new(),
            joined: BTreeMap::new(),
            ever_blocked: false,
            position_of: Default::default(),
            tips: BTreeSet::new(),
            causality: Default::default(),
            snapshot_of: Default::default(),
            round_of: Default::default(),
            finding_of: Default::default(),
            finding_named: Default::default(),
            newest_reviews: Default::default(),
            check_runs: Vec::new(),
            failures: Default::default(),
            corrected_checks: Default::default(),
            dropped_plan_commands: Vec::new(),
            last_new_criterion: None,
            replaced_by: Default::default(),
            last_scope_change: None,
            begun_since_approval: false,
            budget: Budget::default(),
            finding_index: Default::default(),
            round_at: Default::default(),
            latest_round: None,
            last_number: 0,
        }
    }
}
