//! The API of Gitea and Forgejo, where it is not GitHub's.

use std::cell::OnceCell;

use anyhow::Result;
use serde_json::{Value, json};

use super::client::{Client, encoded};
use super::github::GitHub;
use super::{Comment, CommitStatus, Forge, Place, Placed, PullRequest, marker, text};

const OLD_TEA: &str =
    "this tea cannot send a comment at a line, so findings link to theirs; one with `tea api --data` can";

pub struct Gitea {
    shared: GitHub,
    sends_any_json: OnceCell<bool>,
}

impl Gitea {
    pub fn new(client: Client, path: &str) -> Self {
        Self { shared: GitHub::new(client, path), sends_any_json: OnceCell::new() }
    }

    fn reviews_of(&self, pull: &PullRequest) -> String {
        format!("{}/pulls/{}/reviews", self.shared.repo, pull.number)
    }

    /// Of the reviews that `is_wanted` picks: where each is, and its comments.
    fn reviews(&self, pull: &PullRequest, is_wanted: impl Fn(&Value) -> bool) -> Result<Vec<(String, Vec<Comment>)>> {
        let (client, mut found) = (&self.shared.client, Vec::new());
        for review in client.list(&self.reviews_of(pull))?.into_iter().filter(is_wanted) {
            let endpoint = format!("{}/{}", self.reviews_of(pull), encoded(&text(&review["id"])));
            let comments = client.list(&format!("{endpoint}/comments"))?;
            found
                .push((endpoint, comments.iter().map(|comment| self.shared.read_comment("issues", comment)).collect()));
        }
        Ok(found)
    }

    /// A new review would submit the user's unfinished one. One that a failed `post` left behind is deleted.
    fn has_draft_review(&self, pull: &PullRequest) -> Result<bool> {
        // An administrator sees everyone's.
        let is_users =
            |review: &Value| self.user().ok().flatten().is_none_or(|user| review["user"]["login"] == user.as_str());
        for (endpoint, comments) in self.reviews(pull, |review| review["state"] == "PENDING" && is_users(review))? {
            if comments.is_empty() || !comments.iter().all(|comment| marker::is_marked(&comment.body)) {
                return Ok(true);
            }
            self.shared.client.write("DELETE", &endpoint, &json!({}))?;
        }
        Ok(false)
    }
}

impl Forge for Gitea {
    fn pull_request(&self, number: u64) -> Result<PullRequest> {
        self.shared.pull_request(number)
    }

    fn open_from(&self, _owner: &str, branch: &str) -> Result<Vec<PullRequest>> {
        let open = self.shared.client.list(&format!("{}/pulls?state=open", self.shared.repo))?;
        open.into_iter().filter(|pull| pull["head"]["ref"] == branch).map(GitHub::read_pull_request).collect()
    }

    fn user(&self) -> Result<Option<String>> {
        self.shared.user()
    }

    /// Only an administrator may ask for another's rights, but anyone for those who can be assigned: the writers.
    fn can_write(&self, user: &str) -> Result<bool> {
        let writers =
            self.shared.client.get_if_visible(&format!("{}/assignees", self.shared.repo))?.unwrap_or_default();
        Ok(writers.as_array().into_iter().flatten().any(|writer| writer["login"] == user))
    }

    fn comments(&self, pull: &PullRequest) -> Result<Vec<Comment>> {
        let reviews = self.reviews(pull, |review| review["state"] == "COMMENT" && review["comments_count"] != 0)?;
        Ok(self.shared.conversation(pull)?.into_iter().chain(reviews.into_iter().flat_map(|(_, all)| all)).collect())
    }

    fn add_comment(&self, pull: &PullRequest, body: &str) -> Result<()> {
        self.shared.add_comment(pull, body)
    }

    fn add_comment_at(&self, pull: &PullRequest, place: &Place, body: &str) -> Result<Placed> {
        if !self.sends_any_json.get_or_init(|| self.shared.client.sends_any_json()) {
            // Gitea shows the code that such a link leads to.
            let file = place.file.split('/').map(encoded).collect::<Vec<_>>().join("/");
            let repo = text(&pull.details["base"]["repo"]["html_url"]);
            let link = format!("{repo}/src/commit/{}/{file}#L{}", pull.head, place.line);
            self.add_comment(pull, &marker::with_link(body, &link))?;
            return Ok(Placed::Linked(OLD_TEA));
        }
        if self.has_draft_review(pull)? {
            return Ok(Placed::Refused("it would submit the review that you have begun there".to_owned()));
        }
        let comment = json!({ "path": place.file, "new_position": place.line, "body": body });
        let review = json!({ "commit_id": pull.head.to_string(), "event": "COMMENT", "comments": [comment] });
        let refusal = self.shared.client.write_unless(&[422], "POST", &self.reviews_of(pull), &review)?;
        Ok(refusal.map_or(Placed::AtLine, Placed::Refused))
    }

    fn edit(&self, comment: &Comment, body: &str, is_settled: bool) -> Result<bool> {
        self.shared.edit(comment, body, is_settled)
    }

    fn status(&self, pull: &PullRequest) -> Result<Option<CommitStatus>> {
        self.shared.newest_status(pull, "status")
    }

    fn set_status(&self, pull: &PullRequest, status: &CommitStatus) -> Result<()> {
        self.shared.set_status(pull, status)
    }
}
