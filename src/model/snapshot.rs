//! The content that a review, and so an approval, belongs to.

use serde::{Deserialize, Serialize};

use super::{CommitId, Coverage, EventId, TreeId};

/// A tree, and what it is measured against.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Change {
    /// A commit, or the empty tree.
    pub base: CommitId,
    pub tree: TreeId,
    /// Only changes inside these are reviewed. Empty means all.
    pub paths: Vec<String>,
}

/// A change, with the facts about it that the model cannot compute without git.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    #[serde(flatten)]
    pub change: Change,
    /// Earlier changes of the loop of which this one is a clean replay.
    pub replays: Vec<Change>,
    #[serde(default, skip_serializing_if = "Coverage::is_empty")]
    pub coverage: Coverage,
}

impl Candidate {
    pub fn is(&self, snapshot: &Snapshot) -> bool {
        self.change == *snapshot.change()
    }

    /// Whether a review of `snapshot` is a review of this.
    pub fn counts_as(&self, snapshot: &Snapshot) -> bool {
        self.is(snapshot) || self.replays.contains(snapshot.change())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    #[serde(skip)]
    pub id: EventId,
    #[serde(flatten)]
    pub candidate: Candidate,
    /// Holds the tree: `head` itself, or a commit on top of it.
    pub commit: CommitId,
    /// Where the branch stood; none before the first commit.
    pub head: Option<CommitId>,
    pub size: DiffSize,
    /// How many of the added and removed lines are in tests.
    #[serde(default)]
    pub test_lines: u64,
    /// Untracked files that were taken in.
    pub untracked: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// Changed files that reviewers see by name and size only.
    pub summarized: Vec<String>,
    /// The change edits `.review-loop.toml`.
    pub edits_config: bool,
    /// On a fixed base: the shared default branch had its commit already, so there is nothing to deliver.
    #[serde(default)]
    pub published: bool,
}

impl Snapshot {
    pub fn change(&self) -> &Change {
        &self.candidate.change
    }

    /// Whether the two are one change, or either is a clean replay of the other.
    pub(super) fn has_code_of(&self, other: &Snapshot) -> bool {
        self.candidate.counts_as(other) || other.candidate.counts_as(self)
    }

    pub fn lines_outside_tests(&self) -> u64 {
        self.size.lines().saturating_sub(self.test_lines)
    }

    pub fn is_committed(&self) -> bool {
        self.head.as_ref() == Some(&self.commit)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(rename = "Size")]
pub struct DiffSize {
    pub files: u64,
    pub added: u64,
    pub removed: u64,
}

impl DiffSize {
    pub fn lines(self) -> u64 {
        self.added.saturating_add(self.removed)
    }
}

impl std::fmt::Display for DiffSize {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, +{} -{}", crate::util::pluralize(self.files, "file"), self.added, self.removed)
    }
}

/// An untracked path that a snapshot does not hold.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(from = "StoredLeftOut", into = "StoredLeftOut")]
pub struct LeftOut {
    pub path: String,
    pub why: Omission,
}

// The first release fails on a `why` that it does not know, and ignores a field that it does not know.
#[derive(Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(inline)]
struct StoredLeftOut {
    path: String,
    why: Omission,
    /// The exact reason, where `why` is `excluded` for want of a word for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
}

impl From<LeftOut> for StoredLeftOut {
    fn from(LeftOut { path, why }: LeftOut) -> Self {
        use Omission::{
            Excluded, Large, NestedRepository, NoLongerTracked, OutsideSparse, OwnOutput, Placeholder, Secret,
        };
        match why {
            Excluded | NestedRepository | Secret | Large | OutsideSparse => Self { path, why, detail: None },
            NoLongerTracked | OwnOutput | Placeholder => Self { path, why: Excluded, detail: Some(why.to_string()) },
        }
    }
}

impl From<StoredLeftOut> for LeftOut {
    fn from(StoredLeftOut { path, why, detail }: StoredLeftOut) -> Self {
        Self { path, why: detail.and_then(|detail| detail.parse().ok()).unwrap_or(why) }
    }
}

crate::string_enum::string_enum! {
    pub enum Omission {
        /// It matches `exclude`.
        Excluded = "excluded",
        NestedRepository = "nested-repository",
        Secret = "secret",
        Large = "large",
        OutsideSparse = "outside-sparse-checkout",
        NoLongerTracked = "no-longer-tracked",
        OwnOutput = "own-output",
        Placeholder = "placeholder",
    }
}

impl Omission {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Excluded => "it matches `exclude`",
            Self::NestedRepository => "it is a nested repository",
            Self::Secret => "it looks like a secret",
            Self::OutsideSparse => "it is outside the sparse checkout",
            Self::Large => "it is over 5 MB",
            Self::NoLongerTracked => "it was removed from git",
            Self::OwnOutput => "it holds this tool's output",
            Self::Placeholder => "it is a device or a sandbox's empty placeholder",
        }
    }
}
