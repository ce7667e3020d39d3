//! The rules of the loop. Nothing here touches git, a process, the clock or a file.

pub mod agreement;
mod budget;
pub mod check_results;
mod claim;
pub mod closing;
mod contract;
pub mod coverage;
pub mod decide;
mod event;
mod finding;
pub mod fold;
mod ids;
pub mod judge;
mod ledger;
pub mod moves;

mod order;
mod paths;
mod redact;
mod refusal;
mod repeat;
mod situation;
mod snapshot;
mod state;
pub mod tally;
#[cfg(test)]
mod tests;
mod usage;
mod words;

use std::hash::{DefaultHasher, Hash, Hasher};

pub use claim::*;
pub use contract::*;
pub use coverage::{Coverage, Share};
pub use event::*;
pub use finding::*;
pub use fold::Damage;
pub use ids::{CommitId, EventId, FindingKey, TextId, TreeId};
pub use judge::Placement;
pub use ledger::*;
pub use moves::{MarkRequest, allow_carry};

pub use paths::Paths;
pub use redact::redact;
pub(crate) use refusal::refuse;
pub use refusal::{Refusal, hint_of};
pub use situation::{Situation, Warning};
pub use snapshot::*;
pub use state::*;
pub use usage::Usage;
pub(crate) use words::words;

/// The start of a hash, as shown to people.
pub fn short(id: &str) -> &str {
    id.get(..8).unwrap_or(id)
}

/// `1 file`, `2 files`.
pub fn pluralize(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub fn join_truncated<S: AsRef<str>>(names: &[S]) -> String {
    const SHOWN: usize = 8;
    let shown = names.iter().take(SHOWN).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if names.len() > SHOWN { format!("{shown} and {} more", names.len() - SHOWN) } else { shown }
}

/// Fences text with more backticks than it holds in a row, so that it cannot close its own fence.
pub fn fenced(kind: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{kind}\n{}\n{fence}\n", text.strip_suffix('\n').unwrap_or(text))
}

/// Stable only within one build's standard library. So it serves caches, and nothing that is recorded.
pub fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
