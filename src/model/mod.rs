//! The rules of the loop. Nothing here touches git, a process, the clock or a file.

mod claim;
mod contract;
mod paths;
mod refusal;
mod usage;
mod words;

pub use claim::*;
pub use contract::*;
pub use paths::Paths;
pub use refusal::Refusal;
pub(crate) use refusal::refuse;
pub use usage::Usage;
pub(crate) use words::words;

/// The start of a hash, as shown to people.
pub fn short(id: &str) -> &str {
    id.get(..8).unwrap_or(id)
}
