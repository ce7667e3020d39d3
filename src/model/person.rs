//! People, as git names them.

use serde::{Deserialize, Serialize};

/// `Ann <ann@example.com>`, or an address alone.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Person(pub String);

impl Person {
    pub fn name(&self) -> &str {
        self.0.split_once(" <").map_or(&self.0, |(name, _)| name)
    }

    pub fn address(&self) -> &str {
        address(&self.0)
    }

    /// By the address, since people spell their names in several ways.
    pub fn is(&self, other: &str) -> bool {
        self.address().eq_ignore_ascii_case(address(other))
    }
}

fn address(person: &str) -> &str {
    person.rsplit_once('<').map_or(person, |(_, address)| address.trim_end_matches('>'))
}
