//! How many rounds a loop may spend before a person must decide.

use super::{Ledger, Round};

/// Starts again with the first round after the loop was settled.
#[derive(Debug, Clone, Default)]
pub(super) struct Budget {
    /// Indexes into `Ledger::rounds`, in the order of their first readable review.
    spent: Vec<usize>,
    granted: u32,
    /// Keeps a grant whole when the risk budget that it was added to lapses.
    floor: u32,
}

impl Budget {
    pub fn spend(&mut self, round: usize) {
        self.spent.push(round);
    }

    pub fn grant(&mut self, rounds: u32, used: u32) {
        self.granted = self.granted.saturating_add(rounds);
        self.floor = self.floor.max(used).saturating_add(rounds);
    }
}

impl Ledger {
    /// The rounds that count against the present budget.
    pub fn spent_rounds(&self) -> impl DoubleEndedIterator<Item = &Round> {
        self.budget.spent.iter().map(|&index| &self.rounds[index])
    }

    pub fn rounds_used(&self) -> u32 {
        u32::try_from(self.budget.spent.len()).unwrap_or(u32::MAX)
    }

    pub fn rounds_allowed(&self) -> u32 {
        let policy = &self.contract.policy;
        let at_risk = self.blocking().any(|finding| finding.is_risky());
        let rounds = if at_risk { policy.risk_rounds.max(policy.rounds) } else { policy.rounds };
        rounds.saturating_add(self.budget.granted).max(self.budget.floor)
    }

    pub fn is_budget_spent(&self) -> bool {
        self.settled().is_none() && self.rounds_used() >= self.rounds_allowed()
    }

    /// The number of the last round that counted; 0 before the first.
    pub fn last_round_number(&self) -> u32 {
        self.last_number
    }
}
