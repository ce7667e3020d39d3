//! Tells whether the writer of one event had seen another, by vector clocks.
//!
//! The logical clock sorts events, but cannot tell a decision that overrules another from one that was made in another
//! clone at the same time. Here events are split into chains, in which each event has seen the one before it, and each
//! event records how much of every chain it has seen. If B and C both have the parent A, the chains are [A, B] and [C].
//! C has seen one event of the first chain, so it has seen A and not B. There are about as many chains as concurrent
//! writers, so the cost is linear in the number of events.

#[derive(Debug, Clone, Default)]
pub struct Causality {
    chain_of: Vec<usize>,
    /// For each event, how far along each chain it knew, itself included.
    known: Vec<Vec<u32>>,
    /// The events of each chain.
    chains: Vec<Vec<usize>>,
}

impl Causality {
    /// Adds the next event. Events are named by the order in which they were added.
    pub fn push(&mut self, parents: &[usize]) {
        let mut known = vec![0; self.chains.len()];
        for &parent in parents {
            for (ours, theirs) in known.iter_mut().zip(&self.known[parent]) {
                *ours = (*ours).max(*theirs);
            }
        }
        let chain = known.iter().zip(&self.chains).position(|(&known, chain)| known as usize == chain.len());
        let chain = chain.unwrap_or_else(|| {
            self.chains.push(Vec::new());
            known.push(0);
            known.len() - 1
        });
        self.chains[chain].push(self.known.len());
        known[chain] += 1;
        self.chain_of.push(chain);
        self.known.push(known);
    }

    /// Whether `event` is `other`, or was written with knowledge of it.
    pub fn has_seen(&self, event: usize, other: usize) -> bool {
        let chain = self.chain_of[other];
        self.known[event].get(chain).is_some_and(|known| *known >= self.known[other][chain])
    }

    /// The first event that `event` had not seen.
    pub fn first_unseen(&self, event: usize) -> usize {
        let unknown =
            self.chains.iter().zip(&self.known[event]).filter_map(|(chain, &known)| chain.get(known as usize));
        unknown.copied().fold(event + 1, usize::min)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_knew_exactly_its_ancestors() {
        let mut rng = fastrand::Rng::with_seed(7);
        let mut causality = Causality::default();
        let mut ancestors: Vec<std::collections::HashSet<usize>> = Vec::new();
        for event in 0..200_usize {
            let parents: Vec<usize> =
                (0..rng.usize(0..3).min(event)).map(|_| rng.usize(event.saturating_sub(6)..event)).collect();
            causality.push(&parents);
            ancestors.push(parents.iter().flat_map(|&p| ancestors[p].clone()).chain([event]).collect());
        }
        for (event, ancestors) in ancestors.iter().enumerate() {
            assert_eq!(Some(causality.first_unseen(event)), (0..=200).find(|other| !ancestors.contains(other)));
            for other in 0..200 {
                assert_eq!(causality.has_seen(event, other), ancestors.contains(&other), "{event} {other}");
            }
        }
    }
}
