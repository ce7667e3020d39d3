//! `--pr`, with the real `gh` and a mock of GitHub's API.
//!
//! gh's `http_unix_socket` setting sends every request to the mock. Should a gh ignore it, its proxy is a port of
//! ours that passes nothing on, and its host is a name that cannot exist.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener};
use std::os::unix::net::{UnixListener, UnixStream};
use std::{fs, thread};

use serde_json::{Value, json};

use super::pull_request::{Forge, forge};
use crate::support::*;

const HOST: &str = "forge.invalid";
const TOKEN: &str = "dummy-token";

/// The usual pull request 7, with the real gh for the scripted one. None, after saying so, if there is no gh.
fn with_real_gh(replies: &[&str]) -> Option<Forge> {
    let Ok(gh) = which::which("gh") else {
        skip("it needs gh");
        return None;
    };
    let forge = forge(replies);
    fs::remove_file(forge.ours.world.path("bin/gh")).unwrap();
    forge.ours.world.link("gh", gh);
    // gh finds the repository by this URL, while git still fetches from the folder.
    forge.ours.git(&format!("remote set-url --push origin https://{HOST}/owner/project.git"));
    Some(forge)
}

/// Runs `run --pr 7` while the API gives this answer, and checks that gh asked it for that pull request alone.
fn run_against(forge: &Forge, status: &str, answer: &Value) -> Outcome {
    let socket = forge.ours.world.path("api");
    let api = UnixListener::bind(&socket).unwrap();
    forge.ours.write("../home/.config/gh/config.yml", format!("version: 1\nhttp_unix_socket: {}\n", json!(socket)));
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy_url = format!("http://{}", proxy.local_addr().unwrap());

    let mut command = forge.ours.command("review-loop run --pr 7");
    command.envs([("GH_HOST", HOST), ("GH_ENTERPRISE_TOKEN", TOKEN)]);
    command.envs([("GH_NO_UPDATE_NOTIFIER", "1"), ("DO_NOT_TRACK", "1")]);
    command.envs([("HTTPS_PROXY", &proxy_url), ("HTTP_PROXY", &proxy_url)]);
    // A user may have set either, and gh would then colour its JSON.
    command.envs([("CLICOLOR_FORCE", "1"), ("GH_FORCE_TTY", "1")]);

    let (status, answer) = (status.to_owned(), answer.to_string());
    let server = thread::spawn(move || {
        Vec::from_iter(api.incoming().map_while(|stream| serve(&stream.unwrap(), &status, &answer)))
    });
    let outcome = Outcome::of(&mut command);
    // A connection with no request ends the server. A plain close could wait on another test's fork.
    _ = UnixStream::connect(&socket).and_then(|stream| stream.shutdown(Shutdown::Write));
    let requests = server.join().unwrap();

    proxy.set_nonblocking(true).unwrap();
    assert!(proxy.accept().is_err_and(|error| error.kind() == ErrorKind::WouldBlock), "gh left its socket: {outcome}");
    let [Request { head, body }] = &requests[..] else { panic!("{requests:#?} from {outcome}") };
    assert_eq!(head[0], "POST /api/graphql HTTP/1.1");
    assert!(head.contains(&format!("Host: {HOST}")), "{head:#?}");
    assert!(head.contains(&format!("Authorization: token {TOKEN}")), "{head:#?}");
    assert_eq!(body["variables"], json!({ "owner": "owner", "repo": "project", "pr_number": 7 }));
    let query = body["query"].as_str().unwrap();
    assert!(query.contains("baseRefName") && query.contains("headRefOid"), "{query}");
    outcome
}

#[derive(Debug)]
struct Request {
    /// The request line and the headers.
    head: Vec<String>,
    body: Value,
}

/// Answers the request of one connection, if it has one.
fn serve(mut stream: &UnixStream, status: &str, answer: &str) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    head.first()?;
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).unwrap();
    let headers = format!("Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close", answer.len());
    stream.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{answer}").as_bytes()).unwrap();
    Some(Request { head, body: serde_json::from_slice(&body).unwrap_or_default() })
}

/// The refusal that this answer leads to, which must leave all as it was.
fn refusal_after(status: &str, answer: &Value) -> Option<Outcome> {
    let forge = with_real_gh(&[APPROVE])?;
    let before = forge.place();
    let refusal = run_against(&forge, status, answer).exits(2).says_on_stderr("`gh pr view 7` exited with 1");
    assert_eq!((forge.place(), forge.ours.refs(), forge.reviewer.calls()), (before, String::new(), 0));
    Some(refusal)
}

#[test]
fn the_base_and_head_that_gh_prints_are_what_is_reviewed() {
    let Some(forge) = with_real_gh(&[APPROVE]) else { return };
    let head = forge.theirs.git("rev-parse HEAD");
    let found = json!({ "id": "PR_7", "number": 7, "baseRefName": "next", "headRefOid": head });
    let answer = json!({ "data": { "repository": { "pullRequest": found } } });
    run_against(&forge, "200 OK", &answer)
        .exits(0)
        .says_on_stderr("Switched to pr-7")
        .says_on_stderr("(origin/next): 1 file");
    assert_eq!(forge.place(), ("pr-7".to_owned(), head));
    assert!(forge.reviewer.brief(1).contains("+count = 1\n"));
}

#[test]
fn a_pull_request_that_does_not_exist_is_refused_in_githubs_words() {
    let message = "Could not resolve to a PullRequest with the number of 7.";
    let error = json!({ "type": "NOT_FOUND", "path": ["repository", "pullRequest"], "message": message });
    let answer = json!({ "data": { "repository": { "pullRequest": null } }, "errors": [error] });
    let Some(refusal) = refusal_after("200 OK", &answer) else { return };
    refusal.says_on_stderr(message).says_on_stderr("check the number");
}

#[test]
fn a_rejected_token_is_refused_and_never_shown() {
    let Some(refusal) = refusal_after("401 Unauthorized", &json!({ "message": "Bad credentials" })) else { return };
    let refusal = refusal.says_on_stderr("HTTP 401: Bad credentials").says_on_stderr("`gh auth status`");
    assert!(!refusal.to_string().contains(TOKEN), "{refusal}");
}
