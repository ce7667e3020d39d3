//! How many rounds and tokens a loop may spend before a person must decide.

use crate::model::Usage;

/// Starts again with the first round after the loop was settled.
#[derive(Debug, Clone, Default)]
pub struct Budget {
    /// Indexes into `Ledger::rounds`, in the order of their first readable review.
    pub spent: Vec<usize>,
    pub granted: u32,
    /// The least that the budget can be. Rounds granted on top of `risk_rounds` stay usable after the risky finding is
    /// resolved and the budget falls back to `rounds`.
    pub minimum: u32,
    /// As reviewers and the fixer reported them, in failed attempts too.
    pub tokens: u64,
    /// Up to so many rounds, a person has allowed more tokens than `max_tokens`.
    pub rounds_past_max_tokens: u32,
}

impl Budget {
    pub fn spend(&mut self, round: usize) {
        self.spent.push(round);
    }

    pub fn spend_tokens(&mut self, usage: Option<&Usage>) {
        self.tokens = self.tokens.saturating_add(usage.map_or(0, |usage| usage.total_tokens));
    }

    pub fn has_passed(&self, max_tokens: Option<u64>) -> bool {
        max_tokens.is_some_and(|max| self.tokens > max)
    }

    pub fn grant(&mut self, rounds: u32, used: u32, max_tokens: Option<u64>) {
        // Whoever granted rounds before the limit was passed has decided nothing about tokens.
        if self.has_passed(max_tokens) {
            self.rounds_past_max_tokens = self.rounds_past_max_tokens.max(used).saturating_add(rounds);
        }
        self.granted = self.granted.saturating_add(rounds);
        self.minimum = self.minimum.max(used).saturating_add(rounds);
    }
}
