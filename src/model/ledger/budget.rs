//! How many rounds a loop may spend before a person must decide.

/// Starts again with the first round after the loop was settled.
#[derive(Debug, Clone, Default)]
pub struct Budget {
    /// Indexes into `Ledger::rounds`, in the order of their first readable review.
    pub spent: Vec<usize>,
    pub granted: u32,
    /// The least that the budget can be. Rounds granted on top of `risk_rounds` stay usable after the risky finding is
    /// resolved and the budget falls back to `rounds`.
    pub minimum: u32,
}

impl Budget {
    pub fn spend(&mut self, round: usize) {
        self.spent.push(round);
    }

    pub fn grant(&mut self, rounds: u32, used: u32) {
        self.granted = self.granted.saturating_add(rounds);
        self.minimum = self.minimum.max(used).saturating_add(rounds);
    }
}
