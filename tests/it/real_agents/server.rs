//! A model server on loopback that plays a script and keeps what it was sent.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use super::wire;

/// The answer to one request.
#[derive(Debug, Clone)]
pub enum Turn {
    /// Text that ends the turn.
    Say(String),
    /// A call of the agent's tool by that name. In its input, `{repository}` becomes the directory that the brief
    /// names, else `.`. Input that is a string is a freeform call, such as the JavaScript of Codex's `exec`.
    Call(&'static str, Value),
    /// Text and a call, which the provider ends as if there were no call. Only in Anthropic's format.
    SayAndCall(&'static str, &'static str, Value),
    /// Text, after which the connection closes.
    BreakOff(String),
    /// Text that stops at the token limit.
    RunOut(String),
    /// An HTTP status, with the error's code and message.
    Refuse(u16, &'static str, &'static str),
}

impl Turn {
    pub fn say(text: &str) -> Self {
        Turn::Say(text.into())
    }
}

#[derive(Debug, Clone)]
pub struct Request {
    pub path: String,
    pub body: Value,
}

impl Request {
    /// Every string in the request, a line each.
    pub fn text(&self) -> String {
        let mut text = String::new();
        visit(&self.body, &mut |value| text.extend(value.as_str().into_iter().flat_map(|line| [line, "\n"])));
        text
    }

    /// The names of the tools on offer, sorted.
    pub fn tools(&self) -> Vec<String> {
        let mut names = Vec::new();
        visit(&self.body, &mut |value| {
            let tools = ["tools", "functionDeclarations"].into_iter().filter_map(|key| value[key].as_array()).flatten();
            names.extend(tools.filter_map(|tool| tool["name"].as_str()).map(str::to_owned));
        });
        names.sort();
        names
    }

    pub fn model(&self) -> &str {
        let in_path = || self.path.split_once("/models/")?.1.split(':').next();
        self.body["model"].as_str().or_else(in_path).expect("a request names its model")
    }

    fn repository(&self) -> String {
        let text = self.text();
        let named = text.split_once("The repository is at `").and_then(|(_, rest)| rest.split('`').next());
        named.unwrap_or(".").to_owned()
    }
}

fn visit(value: &Value, see: &mut impl FnMut(&Value)) {
    see(value);
    value.as_array().into_iter().flatten().for_each(|item| visit(item, see));
    value.as_object().into_iter().flatten().for_each(|(_, field)| visit(field, see));
}

#[derive(Default)]
struct State {
    script: VecDeque<Turn>,
    requests: Vec<Request>,
    answered: usize,
}

pub struct Server {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = Arc::downgrade(&server.state);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(state) = state.upgrade() else { return };
                thread::spawn(move || serve(&stream, &state));
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Answers the next requests with these turns, and all after them with the last. Forgets earlier requests.
    pub fn script(&self, turns: impl IntoIterator<Item = Turn>) {
        let mut state = self.state.lock().unwrap();
        state.script = turns.into_iter().collect();
        state.requests.clear();
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Wakes the listener, which finds the state gone and ends.
        self.state = Arc::default();
        drop(TcpStream::connect(self.address));
    }
}

fn serve(mut stream: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let mut respond = move |status: u16, kind: &str, body: &str| {
        let reason = if status == 200 { "OK" } else { "Refused" };
        write!(stream, "HTTP/1.1 {status} {reason}\r\ncontent-type: {kind}\r\nconnection: close\r\n\r\n{body}")
    };
    // The server is the agents' proxy too, and lets nothing through.
    let Some(request) = receive(stream)?.filter(|request| wire::speaks(&request.path)) else {
        return respond(403, "text/plain", "");
    };
    let (turn, id) = {
        let mut state = state.lock().unwrap();
        state.requests.push(request.clone());
        state.answered += 1;
        let turn = if state.script.len() > 1 { state.script.pop_front() } else { state.script.front().cloned() };
        (turn.unwrap_or(Turn::Refuse(400, "invalid_request_error", "the test has no script")), state.answered)
    };
    let turn = match turn {
        Turn::Refuse(status, code, message) => {
            let error = json!({"type": "error", "error": {"type": code, "code": code, "message": message}});
            return respond(status, "application/json", &error.to_string());
        }
        Turn::Call(tool, input) => {
            Turn::Call(tool, serde_json::from_str(&input.to_string().replace("{repository}", &request.repository()))?)
        }
        text @ (Turn::Say(_) | Turn::SayAndCall(..) | Turn::BreakOff(_) | Turn::RunOut(_)) => text,
    };
    respond(200, "text/event-stream", &wire::stream(&request, &turn, id))
}

/// A POST of JSON, or nothing.
fn receive(stream: &TcpStream) -> io::Result<Option<Request>> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let path = head.first().and_then(|line| line.strip_prefix("POST ")?.split([' ', '?']).next());
    Ok(path.zip(serde_json::from_slice(&body).ok()).map(|(path, body)| Request { path: path.into(), body }))
}
