//! A forge with one pull request, number 7, for the real gh or glab to talk to.
//!
//! Its host is a name that cannot exist. Git is sent to a folder by `insteadOf`, gh to a Unix socket and glab to a port
//! on loopback. Should a CLI go elsewhere, its proxy is that same port, which passes nothing on.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::{github_api, gitlab_api, program};
use crate::support::*;

pub const HOST: &str = "forge.invalid";
pub const TOKEN: &str = "dummy-token";
/// The signed-in user, another who may write, and one who may not.
pub const ME: u64 = 1;
pub const TEAMMATE: u64 = 2;
pub const STRANGER: u64 = 3;
/// Both APIs may give fewer than was asked for.
const PAGE: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    GitHub,
    GitLab,
}

#[derive(Debug, Clone, Default)]
pub struct Comment {
    pub author: u64,
    pub body: String,
    /// `file:line`. None in the conversation.
    pub place: Option<String>,
    pub is_resolved: bool,
}

#[derive(Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    query: String,
    pub headers: Vec<String>,
    pub body: Value,
}

#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<String>,
    pub body: Value,
}

pub struct State {
    pub origin: Repo,
    /// The repository that the pull request comes from, if that is another.
    pub fork: Option<Repo>,
    pub user: u64,
    /// A comment's id is its index.
    pub comments: Vec<Comment>,
    /// As they were posted.
    pub statuses: Vec<Value>,
    /// Each write that was asked for, as its method and path.
    pub writes: Vec<String>,
    /// Each is given once, in place of the answer to the next write whose path ends so.
    pub faults: Vec<(&'static str, Reply)>,
    pub takes_token: bool,
    /// The commit of GitLab's pipeline for merged results, if it runs one.
    pub merged_result: Option<String>,
    is_over: bool,
}

pub struct Mock {
    pub kind: Kind,
    /// On the branch `work`, which is the pull request's and has the usual change.
    pub repo: Repo,
    pub reviewer: Scripted,
    state: Arc<Mutex<State>>,
    port: u16,
}

pub fn reply(status: u16, body: Value) -> Reply {
    Reply { status, headers: Vec::new(), body }
}

impl Request {
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    /// The page that is asked for, and the number of the next if there is one.
    pub fn page_of(&self, items: Vec<Value>) -> (Value, Option<usize>) {
        let page: usize = self.parameter("page").map_or(1, |page| page.parse().unwrap());
        let next = (items.len() > page * PAGE).then_some(page + 1);
        (items.into_iter().skip((page - 1) * PAGE).take(PAGE).collect(), next)
    }
}

impl State {
    /// Follows the branch, as a forge does after a push.
    pub fn head(&self, published_as: &str) -> String {
        let source = self.fork.as_ref().unwrap_or(&self.origin).dir.display();
        self.origin.git(&format!("fetch -q {source} +work:{published_as}"));
        self.origin.git(&format!("rev-parse {published_as}"))
    }

    pub fn add(&mut self, body: &Value, place: Option<String>) {
        self.comments.push(Comment {
            author: self.user,
            body: body.as_str().unwrap().into(),
            place,
            is_resolved: false,
        });
    }
}

impl Mock {
    pub fn new(kind: Kind, replies: &[&str]) -> Option<Self> {
        let name = if kind == Kind::GitHub { "gh" } else { "glab" };
        let (cli, repo) = (program(name)?, World::new().project());
        let (world, origin) = (repo.world.clone(), repo.publish());
        for (name, folder) in [("owner", "origin.git"), ("guest", "fork.git")] {
            repo.git(&format!(
                "config --global url.{}.insteadOf https://{HOST}/{name}/project.git",
                world.path(folder).display()
            ));
        }
        repo.git(&format!("remote set-url origin https://{HOST}/owner/project.git"));
        repo.git("switch -c work");
        repo.change("count = 1");
        repo.commit("Count");
        repo.git("push -u origin work");

        let (comments, statuses, writes, faults) = Default::default();
        let state = State {
            origin,
            fork: None,
            user: ME,
            comments,
            statuses,
            writes,
            faults,
            takes_token: true,
            merged_result: None,
            is_over: false,
        };
        let state = Arc::new(Mutex::new(state));
        let (tcp, unix) = (TcpListener::bind("127.0.0.1:0").unwrap(), UnixListener::bind(world.path("api")).unwrap());
        let port = tcp.local_addr().unwrap().port();
        let (for_tcp, for_unix) = (state.clone(), state.clone());
        std::thread::spawn(move || tcp.incoming().flatten().all(|stream| serve(kind, &for_tcp, stream)));
        std::thread::spawn(move || unix.incoming().flatten().all(|stream| serve(kind, &for_unix, stream)));

        repo.write(
            "../home/.config/gh/config.yml",
            format!("version: 1\nhttp_unix_socket: {}\n", json!(world.path("api"))),
        );
        let login = format!(
            "{HOST}:\n  user: user1\n  oauth_token: {TOKEN}\n  users:\n    user1:\n      oauth_token: {TOKEN}\n"
        );
        repo.write("../home/.config/gh/hosts.yml", login);
        let login = format!("  {HOST}:\n    token: {TOKEN}\n    api_host: 127.0.0.1:{port}\n    api_protocol: http\n");
        repo.write(
            "../home/.config/glab-cli/config.yml",
            format!("check_update: false\ntelemetry: false\nhosts:\n{login}"),
        );
        repo.sh("chmod 600 ~/.config/glab-cli/config.yml").exits(0);
        let proxy = format!("HTTPS_PROXY=http://127.0.0.1:{port} HTTP_PROXY=http://127.0.0.1:{port}");
        world.script(name, &format!("{proxy} DO_NOT_TRACK=1 GH_NO_UPDATE_NOTIFIER=1 exec '{}' \"$@\"", cli.display()));
        Some(Self { kind, reviewer: repo.reviewer("a", replies), repo, state, port })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Moves the branch to a fork, and gives a maintainer's clone that has never seen it.
    pub fn as_fork(&self) -> Repo {
        let world = &self.repo.world;
        world.at("").git("clone -q --bare origin.git fork.git");
        self.repo.git("push -q origin :work");
        self.state().fork = Some(world.at("fork.git"));
        self.clone_as("maintainer")
    }

    pub fn clone_as(&self, name: &str) -> Repo {
        self.repo.world.at("").git(&format!("clone -q https://{HOST}/owner/project.git {name}"));
        self.repo.world.at(name)
    }

    /// The state of the newest status, in the forge's own word.
    pub fn status(&self) -> String {
        self.state().statuses.last().unwrap()["state"].as_str().unwrap().to_owned()
    }

    pub fn places(&self) -> Vec<String> {
        self.state().comments.iter().filter_map(|comment| comment.place.clone()).collect()
    }

    #[track_caller]
    pub fn only_comment(&self, is_wanted: impl Fn(&Comment) -> bool) -> Comment {
        let all = self.state().comments.clone();
        let [found] = &Vec::from_iter(all.iter().filter(|comment| is_wanted(comment)))[..] else { panic!("{all:#?}") };
        (*found).clone()
    }

    #[track_caller]
    pub fn summary(&self) -> String {
        self.only_comment(|comment| comment.author != STRANGER && comment.body.contains("## Review")).body
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.state().is_over = true;
        _ = TcpStream::connect(("127.0.0.1", self.port)).and_then(|mut stream| stream.write_all(b"\r\n"));
        _ = UnixStream::connect(self.repo.world.path("api")).and_then(|mut stream| stream.write_all(b"\r\n"));
        // The servers' threads may outlive the test, and must not keep its folder.
        _ = std::fs::remove_dir_all(self.repo.world.path(""));
    }
}

/// Answers the request of one connection. False once the test is over.
fn serve(kind: Kind, state: &Mutex<State>, stream: impl Read + Write) -> bool {
    let mut reader = BufReader::new(stream);
    let mut headers: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut state = state.lock().unwrap();
    if headers.is_empty() {
        return !state.is_over;
    }
    let line = headers.remove(0);
    headers.iter_mut().for_each(|header| header.make_ascii_lowercase());
    let body = read_body(&mut reader, &headers);
    let (method, target) = (line.split(' ').next().unwrap().to_owned(), line.split(' ').nth(1).unwrap());
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let is_json = headers.iter().any(|header| header.starts_with("content-type: application/json"));
    let body = if is_json { serde_json::from_slice(&body).unwrap_or_default() } else { Value::Null };
    let request = Request { method, path: path.into(), query: query.into(), headers, body };

    let is_write = request.method != "GET" && !path.ends_with("graphql");
    state.writes.extend(is_write.then(|| format!("{} {path}", request.method)));
    let answer = match state.faults.iter().position(|(end, _)| is_write && path.ends_with(end)) {
        Some(fault) => state.faults.remove(fault).1,
        None if kind == Kind::GitHub => github_api::answer(&mut state, &request),
        None => gitlab_api::answer(&mut state, &request),
    };
    let (body, headers) = (answer.body.to_string(), answer.headers.iter().map(|header| format!("{header}\r\n")));
    let head = format!(
        "HTTP/1.1 {} Mock\r\n{}Content-Type: application/json\r\n",
        answer.status,
        headers.collect::<Vec<_>>().concat()
    );
    _ = write!(reader.get_mut(), "{head}Content-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len());
    true
}

fn read_body(reader: &mut impl BufRead, headers: &[String]) -> Vec<u8> {
    let mut body = Vec::new();
    let length = headers.iter().find_map(|header| header.strip_prefix("content-length: ")?.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_end(&mut body).unwrap();
    while headers.iter().any(|header| header == "transfer-encoding: chunked") {
        let size = u64::from_str_radix(&reader.lines().next().unwrap().unwrap(), 16).unwrap();
        reader.take(size).read_to_end(&mut body).unwrap();
        reader.lines().next();
        if size == 0 {
            break;
        }
    }
    body
}
