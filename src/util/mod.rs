//! Helpers that know nothing of loops or git.

pub mod decode;
pub mod markdown;
mod paths;
pub mod redact;
mod text;

use std::hash::{DefaultHasher, Hash, Hasher};

pub use decode::{MAX_FILE, decode, decode_lossy};
pub use paths::Paths;
pub use redact::redact;
pub use text::{fenced, join_truncated, pluralize, short};

/// Stable only within one build's standard library. So it serves caches, and nothing that is recorded.
pub fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
