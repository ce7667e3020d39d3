//! How many rounds a loop may spend before a person must decide.

/// Starts again with the first round after the loop was settled.
#[derive(Debug, Clone, Default)]
pub struct Budget {
    /// Indexes into `Ledger::rounds`, in the order of their first readable review.
    pub spent: Vec<usize>,
    pub granted: u32,
    /// Keeps a grant whole when the risk budget that it was added to lapses.
    pub floor: u32,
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
