//! The ids that a loop stores. Each kind is a type, so that one cannot be passed or compared for another.

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)+) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(id: impl ToString) -> Self {
                Self(id.to_string())
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    )+};
}

ids! {
    /// The hash of an event's blob.
    EventId,
    /// The hash of a stored brief or raw reply.
    TextId,
    /// Names a finding in every clone, where two clones may each have a `codex-1`.
    FindingKey,
    TreeId,
    /// As the base of a change that has no history under it, the hash of the empty tree.
    CommitId,
}

impl FindingKey {
    /// Of the finding at `index` among those that an event raised.
    pub fn of(event: &EventId, index: usize) -> Self {
        Self::new(format!("{event}:{index}"))
    }

    /// Of a second copy of this finding in one loop, which has another title.
    pub fn with_title(&self, title: &str) -> Self {
        Self::new(format!("{}~{:x}", self.original(), crate::util::fingerprint(title)))
    }

    /// What all copies of a finding share.
    pub fn original(&self) -> &str {
        self.0.split_once('~').map_or(&self.0, |(original, _)| original)
    }

    pub fn raised_by_event(&self) -> Option<EventId> {
        Some(EventId::new(self.0.split_once(':')?.0))
    }
}
