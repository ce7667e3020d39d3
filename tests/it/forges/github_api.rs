//! The part of GitHub's REST API that is used, as its reference describes it.

use serde_json::{Value, json};

use super::mock::*;

/// The lines of `app.py` that the usual change's hunk shows. No other takes a comment.
const HUNK: std::ops::RangeInclusive<u64> = 7..=13;

pub fn answer(state: &mut State, request: &Request) -> Reply {
    let error = |status, message: &str| reply(status, json!({ "message": message, "status": status.to_string() }));
    let invalid = |field: &str, message: &str| {
        let errors =
            [json!({ "resource": "PullRequestReviewComment", "code": "custom", "field": field, "message": message })];
        reply(422, json!({ "message": "Validation Failed", "errors": errors }))
    };
    let paged = |items: Vec<Value>| {
        let (body, next) = request.page_of(items);
        let link = next.map(|page| format!("Link: <https://{HOST}{}?page={page}>; rel=\"next\"", request.path));
        Reply { status: 200, headers: Vec::from_iter(link), body }
    };
    let listed = |state: &State, is_at_line: bool| {
        let all = state.comments.iter().enumerate().filter(|(_, comment)| comment.place.is_some() == is_at_line);
        paged(
            all.map(|(id, it)| json!({ "id": id, "body": it.body, "user": { "login": format!("user{}", it.author) } }))
                .collect(),
        )
    };
    let body = &request.body;
    if !state.takes_token || !request.headers.contains(&format!("authorization: token {TOKEN}")) {
        return error(401, "Bad credentials");
    }
    if body["body"].as_str().is_some_and(|text| text.chars().count() > 65_536) {
        return invalid("body", "body is too long (maximum is 65536 characters)");
    }
    let path = request.path.trim_start_matches("/api/v3/").trim_start_matches("repos/owner/project/");
    match (request.method.as_str(), &Vec::from_iter(path.split('/'))[..]) {
        ("GET", [""]) => Reply { headers: vec!["X-OAuth-Scopes: repo, read:org".into()], ..reply(200, json!({})) },
        ("POST", ["", "api", "graphql"]) => reply(200, json!({ "data": { "viewer": { "login": "user1" } } })),
        ("GET", ["user"]) => reply(200, json!({ "login": format!("user{}", state.user) })),
        ("GET", ["collaborators", ..]) if state.user == STRANGER => {
            error(403, "Must have push access to view collaborator permission.")
        }
        ("GET", ["collaborators", user, "permission"]) => {
            reply(200, json!({ "permission": if *user == format!("user{STRANGER}") { "read" } else { "write" } }))
        }
        ("GET", ["pulls"]) => {
            let head = if state.fork.is_some() { "guest%3Awork" } else { "owner%3Awork" };
            paged(Vec::from_iter((request.parameter("head") == Some(head)).then(|| pull_request(state))))
        }
        ("GET", ["pulls", "7"]) => reply(200, pull_request(state)),
        ("GET", ["issues", "7", "comments"]) => listed(state, false),
        ("GET", ["pulls", "7", "comments"]) => listed(state, true),
        ("POST", ["issues", "7", "comments"]) => {
            state.add(&body["body"], None);
            reply(201, json!({}))
        }
        ("POST", ["pulls", "7", "comments"]) => {
            if body["commit_id"] != state.head("refs/pull/7/head") || body["side"] != "RIGHT" {
                return invalid("commit_id", "commit_id is not part of the pull request");
            }
            if body["path"] != "app.py" || !body["line"].as_u64().is_some_and(|line| HUNK.contains(&line)) {
                return invalid(
                    "pull_request_review_thread.line",
                    "pull_request_review_thread.line must be part of the diff",
                );
            }
            state.add(&body["body"], Some(format!("app.py:{}", body["line"])));
            reply(201, json!({}))
        }
        ("PATCH", [kind, "comments", id]) => match state.comments.get_mut(id.parse::<usize>().unwrap()) {
            Some(comment) if comment.place.is_some() == (*kind == "pulls") => {
                comment.body = body["body"].as_str().unwrap().into();
                reply(200, json!({}))
            }
            Some(_) | None => error(404, "Not Found"),
        },
        ("GET", ["commits", sha, "statuses"]) => {
            paged(state.statuses.iter().rev().filter(|status| status["sha"] == *sha).cloned().collect())
        }
        ("POST", ["statuses", _]) if state.user == STRANGER => error(404, "Not Found"),
        ("POST", ["statuses", sha]) => {
            let is_valid = ["error", "failure", "pending", "success"].iter().any(|known| body["state"] == *known);
            if !is_valid || body["description"].as_str().unwrap().chars().count() > 140 {
                return invalid("state", "state is not included in the list, or description is too long");
            }
            let mut status = body.clone();
            (status["id"], status["sha"]) = (state.statuses.len().into(), (*sha).into());
            state.statuses.push(status.clone());
            reply(201, status)
        }
        (_, _) => error(404, "Not Found"),
    }
}

fn pull_request(state: &State) -> Value {
    let repo = |id: u64, owner: &str| {
        let (web, ssh) = (format!("https://{HOST}/{owner}/project.git"), format!("git@{HOST}:{owner}/project.git"));
        json!({ "id": id, "full_name": format!("{owner}/project"), "clone_url": web, "ssh_url": ssh })
    };
    let source = if state.fork.is_some() { repo(2, "guest") } else { repo(1, "owner") };
    json!({
        "number": 7, "state": "open", "html_url": format!("https://{HOST}/owner/project/pull/7"),
        "maintainer_can_modify": state.fork.is_some(),
        "base": { "ref": "main", "repo": repo(1, "owner") },
        "head": { "ref": "work", "sha": state.head("refs/pull/7/head"), "repo": source },
    })
}
