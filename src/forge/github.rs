//! GitHub's REST API, and the part of it that Gitea shares.

use anyhow::Result;
use serde_json::{Value, json};

use super::client::{Client, encoded};
use super::{Comment, CommitStatus, Forge, Fork, Place, Placed, PullRequest, STATUS_NAME, Source, text};

pub struct GitHub {
    pub(super) client: Client,
    /// `repos/OWNER/NAME`.
    pub(super) repo: String,
}

impl GitHub {
    pub fn new(client: Client, path: &str) -> Self {
        Self { client, repo: format!("repos/{}", path.split('/').map(encoded).collect::<Vec<_>>().join("/")) }
    }

    pub(super) fn read_pull_request(details: Value) -> Result<PullRequest> {
        let theirs = &details["head"]["repo"];
        let source = if theirs.is_null() {
            Source::Gone
        } else if theirs["id"] == details["base"]["repo"]["id"] {
            Source::Here
        } else {
            let rights =
                [&details["maintainer_can_modify"], &details["allow_maintainer_edit"], &theirs["permissions"]["push"]];
            let [path, web_url, ssh_url] = ["full_name", "clone_url", "ssh_url"].map(|key| text(&theirs[key]));
            Source::Fork(Fork { path, web_url, ssh_url, takes_pushes: rights.iter().any(|right| **right == true) })
        };
        PullRequest::checked(details, ["/number", "/html_url", "/state", "/base/ref", "/head/ref", "/head/sha"], source)
    }

    /// `kind` is `issues` or `pulls`, under which it is edited.
    pub(super) fn read_comment(&self, kind: &str, comment: &Value) -> Comment {
        Comment {
            endpoint: format!("{}/{kind}/comments/{}", self.repo, encoded(&text(&comment["id"]))),
            thread: None,
            author: text(&comment["user"]["login"]),
            body: text(&comment["body"]),
        }
    }

    pub(super) fn conversation(&self, pull: &PullRequest) -> Result<Vec<Comment>> {
        let comments = self.client.list(&format!("{}/issues/{}/comments", self.repo, pull.number))?;
        Ok(comments.iter().map(|comment| self.read_comment("issues", comment)).collect())
    }

    /// `key` is the field that holds a status's state.
    pub(super) fn newest_status(&self, pull: &PullRequest, key: &str) -> Result<Option<CommitStatus>> {
        let statuses = self.client.list(&format!("{}/commits/{}/statuses", self.repo, pull.head))?;
        Ok(CommitStatus::newest(&statuses, "context", key))
    }
}

impl Forge for GitHub {
    fn pull_request(&self, number: u64) -> Result<PullRequest> {
        Self::read_pull_request(self.client.get(&format!("{}/pulls/{number}", self.repo))?)
    }

    fn open_from(&self, owner: &str, branch: &str) -> Result<Vec<PullRequest>> {
        let endpoint = format!("{}/pulls?state=open&head={}", self.repo, encoded(&format!("{owner}:{branch}")));
        // The list leaves out whether maintainers may push.
        let numbers = self.client.list(&endpoint)?.into_iter().filter_map(|pull| pull["number"].as_u64());
        numbers.map(|number| self.pull_request(number)).collect()
    }

    fn user(&self) -> Result<Option<String>> {
        Ok(self.client.get_if_visible("user")?.map(|user| text(&user["login"])))
    }

    fn can_write(&self, user: &str) -> Result<bool> {
        // Only an app that the repository's owner installed can comment under such a name.
        if user.ends_with("[bot]") {
            return Ok(true);
        }
        let rights =
            self.client.get_if_visible(&format!("{}/collaborators/{}/permission", self.repo, encoded(user)))?;
        Ok(rights.is_some_and(|rights| rights["permission"] == "admin" || rights["permission"] == "write"))
    }

    fn comments(&self, pull: &PullRequest) -> Result<Vec<Comment>> {
        let at_lines = self.client.list(&format!("{}/pulls/{}/comments", self.repo, pull.number))?;
        let at_lines = at_lines.iter().map(|comment| self.read_comment("pulls", comment));
        Ok(self.conversation(pull)?.into_iter().chain(at_lines).collect())
    }

    fn add_comment(&self, pull: &PullRequest, body: &str) -> Result<()> {
        self.client.write("POST", &format!("{}/issues/{}/comments", self.repo, pull.number), &json!({ "body": body }))
    }

    fn add_comment_at(&self, pull: &PullRequest, place: &Place, body: &str) -> Result<Placed> {
        let comment = json!({
            "body": body, "commit_id": pull.head.to_string(), "path": place.file, "line": place.line, "side": "RIGHT",
        });
        let endpoint = format!("{}/pulls/{}/comments", self.repo, pull.number);
        Ok(self.client.write_unless(&[422], "POST", &endpoint, &comment)?.map_or(Placed::AtLine, Placed::Refused))
    }

    fn edit(&self, comment: &Comment, body: &str, _is_settled: bool) -> Result<bool> {
        Ok(self.client.write_unless(&[403, 404], "PATCH", &comment.endpoint, &json!({ "body": body }))?.is_none())
    }

    fn status(&self, pull: &PullRequest) -> Result<Option<CommitStatus>> {
        self.newest_status(pull, "state")
    }

    fn set_status(&self, pull: &PullRequest, status: &CommitStatus) -> Result<()> {
        let state = if status.is_success { "success" } else { "failure" };
        let status = json!({ "state": state, "context": STATUS_NAME, "description": status.description, "target_url": pull.url });
        self.client.write("POST", &format!("{}/statuses/{}", self.repo, pull.head), &status)
    }
}
