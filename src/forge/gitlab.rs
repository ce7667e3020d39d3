//! GitLab's REST API, which calls a pull request a merge request.

use anyhow::Result;
use serde_json::{Value, json};

use super::client::{Client, encoded};
use super::{Comment, CommitStatus, Forge, Fork, Place, Placed, PullRequest, STATUS_NAME, Source, text};

/// The lowest access level that can push.
const DEVELOPER: u64 = 30;

pub struct GitLab {
    client: Client,
    /// `projects/PATH`.
    project: String,
}

impl GitLab {
    pub fn new(client: Client, path: &str) -> Self {
        Self { client, project: format!("projects/{}", encoded(path)) }
    }

    fn endpoint(&self, pull: &PullRequest, rest: &str) -> String {
        format!("{}/merge_requests/{}/{rest}", self.project, pull.number)
    }

    fn source_of(&self, details: &Value) -> Result<Source> {
        let Some(id) = details["source_project_id"].as_u64() else { return Ok(Source::Gone) };
        if details["target_project_id"] == id {
            return Ok(Source::Here);
        }
        let Some(fork) = self.client.get_if_visible(&format!("projects/{id}"))? else { return Ok(Source::Gone) };
        let level = |kind: &str| fork["permissions"][kind]["access_level"].as_u64();
        let takes_pushes = details["allow_collaboration"] == true
            || level("project_access").max(level("group_access")) >= Some(DEVELOPER);
        let [path, web_url, ssh_url] =
            ["path_with_namespace", "http_url_to_repo", "ssh_url_to_repo"].map(|key| text(&fork[key]));
        Ok(Source::Fork(Fork { path, web_url, ssh_url, takes_pushes }))
    }

    /// The project and the commit whose status the merge request shows, and what ties a status to it there.
    ///
    /// A status joins the head's pipeline if there is one. It would else make a pipeline of its own: a green one would
    /// hide that the tests failed, and a red one would not be what the merge waits for.
    fn status_home(&self, pull: &PullRequest) -> Result<(String, String, Value)> {
        let (pipeline, head) = (&pull.details["head_pipeline"], pull.head.to_string());
        if let Some(id) = pipeline["project_id"].as_u64() {
            let (project, commit) = (format!("projects/{id}"), encoded(&text(&pipeline["sha"])));
            // A pipeline for merged results runs on a merge of the head into the target.
            let is_of_merge = pipeline["ref"] == format!("refs/merge-requests/{}/merge", pull.number);
            if commit == head
                || (is_of_merge
                    && self.client.get(&format!("{project}/repository/commits/{commit}"))?["parent_ids"][1] == head)
            {
                return Ok((project, commit, json!({ "pipeline_id": pipeline["id"], "ref": pipeline["ref"] })));
            }
        }
        let source = pull.details["source_project_id"].as_u64();
        let project = source.map_or(self.project.clone(), |id| format!("projects/{id}"));
        Ok((project, head, json!({ "ref": pull.branch })))
    }
}

impl Forge for GitLab {
    fn pull_request(&self, number: u64) -> Result<PullRequest> {
        let details = self.client.get(&format!("{}/merge_requests/{number}", self.project))?;
        let source = self.source_of(&details)?;
        PullRequest::checked(
            details,
            ["/iid", "/web_url", "/state", "/target_branch", "/source_branch", "/sha"],
            source,
        )
    }

    fn open_from(&self, _owner: &str, branch: &str) -> Result<Vec<PullRequest>> {
        let endpoint = format!("{}/merge_requests?state=opened&source_branch={}", self.project, encoded(branch));
        // The list has neither `diff_refs` nor the pipeline.
        let numbers = self.client.list(&endpoint)?.into_iter().filter_map(|pull| pull["iid"].as_u64());
        numbers.map(|number| self.pull_request(number)).collect()
    }

    fn user(&self) -> Result<Option<String>> {
        Ok(self.client.get_if_visible("user")?.map(|user| text(&user["id"])))
    }

    fn can_write(&self, user: &str) -> Result<bool> {
        let member = self.client.get_if_visible(&format!("{}/members/all/{}", self.project, encoded(user)))?;
        Ok(member.is_some_and(|member| member["access_level"].as_u64() >= Some(DEVELOPER)))
    }

    fn comments(&self, pull: &PullRequest) -> Result<Vec<Comment>> {
        let first_note = |discussion: &Value| {
            let note = &discussion["notes"][0];
            let thread = self.endpoint(pull, &format!("discussions/{}", encoded(&text(&discussion["id"]))));
            Comment {
                endpoint: self.endpoint(pull, &format!("notes/{}", encoded(&text(&note["id"])))),
                thread: (note["type"] == "DiffNote" && note["resolvable"] == true).then_some(thread),
                author: text(&note["author"]["id"]),
                body: text(&note["body"]),
            }
        };
        Ok(self.client.list(&self.endpoint(pull, "discussions"))?.iter().map(first_note).collect())
    }

    fn add_comment(&self, pull: &PullRequest, body: &str) -> Result<()> {
        self.client.write("POST", &self.endpoint(pull, "notes"), &json!({ "body": body }))
    }

    fn add_comment_at(&self, pull: &PullRequest, place: &Place, body: &str) -> Result<Placed> {
        let refs = &pull.details["diff_refs"];
        if refs["head_sha"] != pull.head.to_string() {
            return Ok(Placed::Refused("GitLab has not worked out the new diff yet".to_owned()));
        }
        let mut position = json!({
            "position_type": "text", "base_sha": refs["base_sha"], "start_sha": refs["start_sha"],
            "head_sha": refs["head_sha"], "old_path": place.old_file, "new_path": place.file, "new_line": place.line,
        });
        // A line that was not changed must have both of its numbers, and an added one only the new.
        if let Some(line) = place.old_line {
            position["old_line"] = line.into();
        }
        let thread = json!({ "body": body, "position": position });
        let refusal = self.client.write_unless(&[400, 422], "POST", &self.endpoint(pull, "discussions"), &thread)?;
        Ok(refusal.map_or(Placed::AtLine, Placed::Refused))
    }

    /// The text comes last, as it is what tells the next run that nothing is left to do.
    fn edit(&self, comment: &Comment, body: &str, is_settled: bool) -> Result<bool> {
        if let Some(thread) = &comment.thread {
            self.client.write_unless(&[403, 404], "PUT", thread, &json!({ "resolved": is_settled }))?;
        }
        Ok(self.client.write_unless(&[403, 404], "PUT", &comment.endpoint, &json!({ "body": body }))?.is_none())
    }

    fn status(&self, pull: &PullRequest) -> Result<Option<CommitStatus>> {
        let (project, commit, tie) = self.status_home(pull)?;
        let mut statuses =
            self.client.list(&format!("{project}/repository/commits/{commit}/statuses?name={STATUS_NAME}"))?;
        // One in an earlier pipeline of the same commit no longer shows.
        statuses.retain(|status| tie.get("pipeline_id").zip(status.get("pipeline_id")).is_none_or(|(a, b)| a == b));
        Ok(CommitStatus::newest(&statuses, "name", "status"))
    }

    fn set_status(&self, pull: &PullRequest, status: &CommitStatus) -> Result<()> {
        let (project, commit, mut body) = self.status_home(pull)?;
        body["state"] = if status.is_success { "success" } else { "failed" }.into();
        body["name"] = STATUS_NAME.into();
        body["description"] = status.description.as_str().into();
        self.client.write("POST", &format!("{project}/statuses/{commit}"), &body)
    }
}
