//! What a review cost.

use serde::{Deserialize, Serialize};

/// As the agent reported it; never estimated.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Input read from the provider's cache. Some agents count it in `input_tokens` too.
    pub cached_input_tokens: Option<u64>,
    /// All input and output, with every token counted once.
    pub total_tokens: u64,
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// The sum of those that were reported.
    pub fn total<'a>(all: impl IntoIterator<Item = &'a Usage>) -> Option<Usage> {
        all.into_iter().cloned().reduce(|a, b| Usage {
            input_tokens: a.input_tokens.saturating_add(b.input_tokens),
            output_tokens: a.output_tokens.saturating_add(b.output_tokens),
            cached_input_tokens: [a.cached_input_tokens, b.cached_input_tokens]
                .into_iter()
                .flatten()
                .reduce(u64::saturating_add),
            total_tokens: a.total_tokens.saturating_add(b.total_tokens),
            cost_usd: [a.cost_usd, b.cost_usd].into_iter().flatten().reduce(|a, b| a + b),
        })
    }
}
