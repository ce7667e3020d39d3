//! Pull requests on GitHub, GitLab, Gitea and Forgejo.
//!
//! Every request goes through the forge's own CLI, which holds the key, so the tool never sees one.

mod client;
mod detect;
pub mod fetch;
mod find;
mod gitea;
mod github;
mod gitlab;
mod marker;
pub mod publish;
pub mod push_target;

use anyhow::Result;
use serde_json::Value;

pub use find::Project;

use crate::git::Oid;

/// The name of the commit status.
pub const STATUS_NAME: &str = "review-loop";

#[derive(Debug, Clone)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub is_open: bool,
    /// The branch that it asks to be merged into.
    pub base: String,
    pub head: Oid,
    /// The branch that it comes from.
    pub branch: String,
    pub source: Source,
    /// The forge's whole answer, for what only that forge needs.
    details: Value,
}

/// Where a pull request's branch is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    Here,
    Fork(Fork),
    /// Its fork was deleted, or is hidden from this user.
    Gone,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fork {
    /// `owner/name`.
    pub path: String,
    pub web_url: String,
    pub ssh_url: String,
    /// This user may push to the pull request's branch.
    pub takes_pushes: bool,
}

#[derive(Debug, Clone)]
struct Comment {
    /// Where it is edited.
    endpoint: String,
    /// Where its thread is resolved, on a forge that has a call for that.
    thread: Option<String>,
    /// As the forge's calls name a user.
    author: String,
    body: String,
}

/// A line of the pull request's head.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
    /// The file's name in the base, which a rename changes.
    #[serde(skip)]
    pub old_file: String,
    /// The line's number in the base, if the pull request leaves it as it was.
    #[serde(skip)]
    pub old_line: Option<u32>,
}

enum Placed {
    AtLine,
    /// In the conversation, with a link to the line, for this reason.
    Linked(&'static str),
    /// The forge does not take a comment there, for this reason.
    Refused(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommitStatus {
    pub is_success: bool,
    pub description: String,
}

/// The calls that differ from forge to forge.
trait Forge {
    fn pull_request(&self, number: u64) -> Result<PullRequest>;
    /// The open ones from a branch of this name. `owner` owns the repository of that branch, and may narrow the list.
    fn open_from(&self, owner: &str, branch: &str) -> Result<Vec<PullRequest>>;
    /// The signed-in user, named as [`Comment::author`] is. None for a token that belongs to no user.
    fn user(&self) -> Result<Option<String>>;
    fn can_write(&self, user: &str) -> Result<bool>;
    /// All of them, in the conversation and at lines.
    fn comments(&self, pull: &PullRequest) -> Result<Vec<Comment>>;
    fn add_comment(&self, pull: &PullRequest, body: &str) -> Result<()>;
    fn add_comment_at(&self, pull: &PullRequest, place: &Place, body: &str) -> Result<Placed>;
    /// False if this user may not. `is_settled` resolves or reopens its thread, where the forge has a call for that.
    fn edit(&self, comment: &Comment, body: &str, is_settled: bool) -> Result<bool>;
    fn status(&self, pull: &PullRequest) -> Result<Option<CommitStatus>>;
    fn set_status(&self, pull: &PullRequest, status: &CommitStatus) -> Result<()>;
}

/// A field of an answer as text: a string, a number, or nothing.
fn text(value: &Value) -> String {
    value.as_str().map(str::to_owned).or(value.as_i64().map(|number| number.to_string())).unwrap_or_default()
}

impl PullRequest {
    /// Refuses an answer without what git will be asked to fetch.
    fn checked(details: Value, fields: [&str; 6], source: Source) -> Result<Self> {
        let [number, url, state, base, branch, head] =
            fields.map(|pointer| details.pointer(pointer).map(text).unwrap_or_default());
        let is_named = crate::git::branches::is_valid_name(&base) && !base.is_empty();
        let (Ok(number), Ok(head), true) = (number.parse(), crate::git::oid(&head), is_named) else {
            crate::error::refuse!(
                "the forge did not name a base branch and a head commit for the pull request",
                "if it was opened just now, run this again"
            )
        };
        let is_open = ["open", "opened"].contains(&state.as_str());
        Ok(Self { number, url, is_open, base, head, branch, source, details })
    }
}

impl CommitStatus {
    /// Ours among a commit's statuses, which have their name and their state in these fields.
    fn newest(statuses: &[Value], name: &str, state: &str) -> Option<Self> {
        let ours = statuses.iter().filter(|status| status[name] == STATUS_NAME);
        let newest = ours.max_by_key(|status| status["id"].as_u64())?;
        Some(Self { is_success: newest[state] == "success", description: text(&newest["description"]) })
    }
}
