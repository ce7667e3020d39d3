//! The part of GitLab's REST API that is used, as its reference describes it.

use serde_json::{Value, json};

use super::mock::*;

const HEAD: &str = "refs/merge-requests/7/head";
const MERGE: &str = "refs/merge-requests/7/merge";
/// The pipeline that runs the head's tests.
pub const PIPELINE: u64 = 55;

pub fn answer(state: &mut State, request: &Request) -> Reply {
    let error = |status, message: &str| reply(status, json!({ "message": format!("{status} {message}") }));
    let paged = |items: Vec<Value>| {
        let (body, next) = request.page_of(items);
        let next = next.map(|page| page.to_string()).unwrap_or_default();
        Reply { status: 200, headers: vec![format!("X-Next-Page: {next}")], body }
    };
    let body = &request.body;
    if !state.takes_token || !request.headers.contains(&format!("private-token: {TOKEN}")) {
        return error(401, "Unauthorized");
    }
    let path = request.path.trim_start_matches("/api/v4/");
    let path = path.trim_start_matches("projects/owner%2Fproject/").trim_start_matches("projects/1/");
    match (request.method.as_str(), &Vec::from_iter(path.split('/'))[..]) {
        ("GET", ["user"]) => reply(200, json!({ "id": state.user, "username": "user" })),
        ("GET", ["members", "all", id]) if *id != STRANGER.to_string() => reply(200, json!({ "access_level": 30 })),
        ("GET", ["projects", "2"]) => {
            let (web, ssh) = (format!("https://{HOST}/guest/project.git"), format!("git@{HOST}:guest/project.git"));
            reply(
                200,
                json!({ "path_with_namespace": "guest/project", "http_url_to_repo": web, "ssh_url_to_repo": ssh }),
            )
        }
        ("GET", ["merge_requests"]) => {
            paged(Vec::from_iter((request.parameter("source_branch") == Some("work")).then(|| json!({ "iid": 7 }))))
        }
        ("GET", ["merge_requests", "7"]) => reply(200, merge_request(state)),
        ("GET", ["merge_requests", "7", "discussions"]) => {
            let discussion = |(id, it): (usize, &Comment)| {
                let kind = it.place.as_ref().map(|_| "DiffNote");
                let note = json!({ "id": id, "type": kind, "body": it.body, "author": { "id": it.author }, "resolvable": kind.is_some() });
                json!({ "id": format!("d{id}"), "individual_note": kind.is_none(), "notes": [note] })
            };
            paged(state.comments.iter().enumerate().map(discussion).collect())
        }
        ("POST", ["merge_requests", "7", "notes"]) => {
            state.add(&body["body"], None);
            reply(201, json!({}))
        }
        ("POST", ["merge_requests", "7", "discussions"]) => {
            let (position, refs) = (&body["position"], &merge_request(state)["diff_refs"]);
            // The usual change rewrites line 10. An added line has no old number, and any other must have one.
            let old_line = if position["new_line"] == 10 { &Value::Null } else { &position["new_line"] };
            let is_in_diff = position["position_type"] == "text"
                && ["base_sha", "start_sha", "head_sha"].iter().all(|key| position[key] == refs[key])
                && ["old_path", "new_path"].iter().all(|key| position[key] == "app.py")
                && position["old_line"] == *old_line;
            if !is_in_diff {
                return error(
                    400,
                    r#"Bad request - Note {:line_code=>["can't be blank", "must be a valid line code"]}"#,
                );
            }
            state.add(&body["body"], Some(format!("app.py:{}", position["new_line"])));
            reply(201, json!({}))
        }
        ("PUT", ["merge_requests", "7", "discussions", id]) => {
            state.comments[id[1..].parse::<usize>().unwrap()].is_resolved = body["resolved"].as_bool().unwrap();
            reply(200, json!({}))
        }
        ("PUT", ["merge_requests", "7", "notes", id]) => {
            state.comments[id.parse::<usize>().unwrap()].body = body["body"].as_str().unwrap().into();
            reply(200, json!({}))
        }
        ("GET", ["repository", "commits", sha]) => {
            let parents = state.origin.git(&format!("rev-parse {sha}^@"));
            reply(200, json!({ "id": sha, "parent_ids": Vec::from_iter(parents.lines()) }))
        }
        ("GET", ["repository", "commits", sha, "statuses"]) => {
            paged(state.statuses.iter().filter(|status| status["sha"] == *sha).cloned().collect())
        }
        ("POST", ["statuses", _]) if state.user == STRANGER => error(403, "Forbidden"),
        ("POST", ["statuses", sha]) => {
            if !["pending", "running", "success", "failed", "canceled", "skipped"]
                .iter()
                .any(|known| body["state"] == *known)
            {
                return reply(400, json!({ "error": "state does not have a valid value" }));
            }
            let pipeline = &merge_request(state)["head_pipeline"];
            if !body["pipeline_id"].is_null() && (pipeline["sha"] != *sha || pipeline["ref"] != body["ref"]) {
                return error(404, "Pipeline for pipeline_id, sha and ref Not Found");
            }
            let mut status = body.clone();
            (status["id"], status["sha"], status["status"]) =
                (state.statuses.len().into(), (*sha).into(), body["state"].clone());
            state.statuses.push(status.clone());
            reply(201, status)
        }
        (_, _) => error(404, "Not found"),
    }
}

fn merge_request(state: &State) -> Value {
    let (head, base) = (state.head(HEAD), state.origin.git("rev-parse main"));
    let (tested, tested_ref) = state.merged_result.as_ref().map_or((&head, HEAD), |merge| (merge, MERGE));
    json!({
        "iid": 7, "state": "opened", "web_url": format!("https://{HOST}/owner/project/-/merge_requests/7"),
        "target_branch": "main", "source_branch": "work", "sha": head, "allow_collaboration": state.fork.is_some(),
        "target_project_id": 1, "source_project_id": if state.fork.is_some() { 2 } else { 1 },
        "diff_refs": { "base_sha": base, "start_sha": base, "head_sha": head },
        "head_pipeline": { "id": PIPELINE, "project_id": 1, "sha": tested, "ref": tested_ref },
    })
}
