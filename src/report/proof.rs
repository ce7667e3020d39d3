//! The proof of a fix, as `status`, `show` and reports tell it.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Candidate, Proof};
use crate::util::short;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ProofView {
    #[serde(flatten)]
    pub proof: Proof,
    /// It passed on the very tree that the candidate has.
    pub current: bool,
}

impl ProofView {
    pub fn new(proof: &Proof, candidate: Option<&Candidate>) -> Self {
        Self { proof: proof.clone(), current: candidate.is_some_and(|it| it.change.tree == proof.after.tree) }
    }

    /// What follows the command in a sentence.
    pub fn outcome(&self) -> String {
        if self.current {
            "failed before and passes now".to_owned()
        } else {
            format!("failed before and passed on the earlier tree {}", short(&self.proof.after.tree))
        }
    }

    pub fn sentence(&self) -> String {
        format!("Proof: `{}` {}", self.proof.command, self.outcome())
    }

    /// Both runs, each with a heading.
    pub fn transcripts(&self) -> [(String, String); 2] {
        let Proof { command, files, before, after } = &self.proof;
        let laid = if files.is_empty() { String::new() } else { format!(", with the new {}", files.join(", ")) };
        [
            (format!("Before the fix{laid}"), before.transcript(command)),
            ("After the fix".to_owned(), after.transcript(command)),
        ]
    }
}
