//! One request to a forge's API through `gh api`, `glab api` or `tea api`, with paging and rate limits.

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::error::{UserError, refuse};
use crate::hint::{Command, argv, command, hint};
use crate::process::{self, CaptureMode, ExitReason, Finished, RunOptions};
use crate::string_enum::string_enum;

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_ANSWER: usize = 64 << 20;
/// A list that goes on longer is refused: what it hides would be posted again.
const MAX_PAGES: usize = 500;
/// A rate limit that ends later than this is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const ATTEMPTS: usize = 3;
/// GitHub asks for a second between writes when there are many, and GitLab.com takes 60 comments a minute.
const WRITES_WITHOUT_PAUSE: usize = 20;

string_enum! {
    pub enum Cli {
        Gh = "gh",
        Glab = "glab",
        Tea = "tea",
    }
}

impl Cli {
    /// With nothing on stdin but `input`, no colour and no questions.
    pub fn run(self, dir: &Path, args: impl Iterator<Item = String>, host: Option<&str>, input: &[u8]) -> Finished {
        let command: Vec<OsString> = argv!(self, ..args).map(OsString::from).collect();
        let plain = [("CLICOLOR_FORCE", "0"), ("GH_FORCE_TTY", ""), ("NO_COLOR", "1"), ("GH_PROMPT_DISABLED", "1")];
        let env = plain.into_iter().chain(self.host_variable().zip(host));
        let env = env.map(|(name, value)| (name.to_owned(), value.into())).collect();
        let options = RunOptions { dir: dir.to_owned(), env, timeout: TIMEOUT };
        process::run(&[command], input, &options, CaptureMode::Both(MAX_ANSWER))
    }

    pub fn host_variable(self) -> Option<&'static str> {
        match self {
            Self::Gh => Some("GH_HOST"),
            Self::Glab => Some("GITLAB_HOST"),
            Self::Tea => None,
        }
    }

    pub fn show_sign_in(self) -> Command {
        match self {
            Self::Gh | Self::Glab => command!(self, "auth status"),
            Self::Tea => command!("tea logins list"),
        }
    }
}

pub struct Client {
    pub cli: Cli,
    /// The host for gh and glab, and the login's name for tea.
    account: String,
    writes: Cell<usize>,
}

#[derive(Debug)]
struct Response {
    status: u16,
    /// By their names in lower case.
    headers: HashMap<String, String>,
    body: Value,
}

/// As one segment of a path, or one value of a query.
pub fn encoded(text: &str) -> String {
    const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, ENCODED).to_string()
}

impl Client {
    pub fn new(cli: Cli, account: String) -> Self {
        Self { cli, account, writes: Cell::new(0) }
    }

    pub fn get(&self, endpoint: &str) -> Result<Value> {
        self.accepted("GET", endpoint, self.request("GET", endpoint, None)?).map(|response| response.body)
    }

    /// None for what does not exist, or is not this user's to see.
    pub fn get_if_visible(&self, endpoint: &str) -> Result<Option<Value>> {
        let response = self.request("GET", endpoint, None)?;
        if [403, 404].contains(&response.status) {
            return Ok(None);
        }
        self.accepted("GET", endpoint, response).map(|response| Some(response.body))
    }

    /// The items of every page. A page may be shorter than was asked, so only the headers tell whether more follow.
    pub fn list(&self, endpoint: &str) -> Result<Vec<Value>> {
        let size = if self.cli == Cli::Tea { "limit=50" } else { "per_page=100" };
        let (mut items, separator) = (Vec::new(), if endpoint.contains('?') { '&' } else { '?' });
        for page in 1..=MAX_PAGES {
            let paged = format!("{endpoint}{separator}{size}&page={page}");
            let response = self.accepted("GET", endpoint, self.request("GET", &paged, None)?)?;
            let Some(found) = response.body.as_array() else { bail!("the answer to GET {endpoint} is not a list") };
            items.extend(found.iter().cloned());
            let has_next = response.header("link").is_some_and(|link| link.contains(r#"rel="next""#))
                || response.number("x-next-page").is_some()
                || response.number("x-total-count").is_some_and(|all| all > items.len() as u64 && !found.is_empty());
            if !has_next {
                return Ok(items);
            }
        }
        bail!("the answer to GET {endpoint} goes on for more than {MAX_PAGES} pages")
    }

    pub fn write(&self, method: &str, endpoint: &str, body: &Value) -> Result<()> {
        self.write_unless(&[], method, endpoint, body).map(drop)
    }

    /// The forge's reason, if it answers with one of these statuses, which leave the caller another way to go.
    pub fn write_unless(&self, refusals: &[u16], method: &str, endpoint: &str, body: &Value) -> Result<Option<String>> {
        let response = self.request(method, endpoint, Some(body))?;
        if refusals.contains(&response.status) {
            return Ok(Some(response.message()));
        }
        self.accepted(method, endpoint, response).map(|_| None)
    }

    /// Any answer but a rate limit. Only that is tried again: after another failure, a write may have been made.
    fn request(&self, method: &str, endpoint: &str, body: Option<&Value>) -> Result<Response> {
        if method != "GET" && self.writes.replace(self.writes.get() + 1) >= WRITES_WITHOUT_PAUSE && self.cli != Cli::Tea
        {
            std::thread::sleep(Duration::from_secs(1));
        }
        let mut attempt = 1;
        loop {
            let response = self.send(method, endpoint, body)?;
            let Some(wait) = response.rate_limit(SystemTime::now()) else { return Ok(response) };
            if wait > LONGEST_WAIT || attempt == ATTEMPTS {
                let (message, wait) = (response.message(), humantime::format_duration(wait));
                refuse!("the forge's rate limit is reached: {message}", "run this again in {wait}");
            }
            std::thread::sleep(wait);
            attempt += 1;
        }
    }

    fn accepted(&self, method: &str, endpoint: &str, response: Response) -> Result<Response> {
        let hint = match response.status {
            200..300 => return Ok(response),
            401 => hint!("check your sign-in with ", self.cli.show_sign_in()),
            404 if method == "GET" => hint!("check the number, and your sign-in with ", self.cli.show_sign_in()),
            403 | 404 => hint!("this takes an account that may write to the repository; see ", self.cli.show_sign_in()),
            _ => hint!("run this again; nothing is posted twice"),
        };
        let cause = format!("the forge answered {method} {endpoint} with {}: {}", response.status, response.message());
        Err(UserError::new(cause, hint).into())
    }

    /// Whether tea can send a body with a list in it. Up to 0.12, it can only build one from plain fields.
    pub fn sends_any_json(&self) -> bool {
        let help = self.cli.run(&std::env::temp_dir(), argv!("api --help"), None, b"");
        String::from_utf8_lossy(&help.stdout).contains("--data")
    }

    fn send(&self, method: &str, endpoint: &str, body: Option<&Value>) -> Result<Response> {
        // Outside the repository, no file of a pull request and no other remote has a say in where the request goes.
        let dir = tempfile::tempdir()?;
        let mut args: Vec<String> = argv!("api --include --method", method).collect();
        match self.cli {
            Cli::Gh | Cli::Glab => {
                // The flag takes no port. The variable does.
                args.extend(argv!("--hostname", self.account).filter(|_| !self.account.contains(':')));
                args.extend(argv!("--header Content-Type:application/json --input -").filter(|_| body.is_some()));
            }
            Cli::Tea => args.extend(argv!("--login", self.account, ..tea_body(dir.path(), body)?)),
        }
        let input = body.map(Value::to_string).unwrap_or_default();
        let finished = self.cli.run(dir.path(), argv!(..args, endpoint), Some(&self.account), input.as_bytes());
        let (stdout, stderr) = (String::from_utf8_lossy(&finished.stdout), String::from_utf8_lossy(&finished.stderr));
        // tea prints the head to stderr.
        let response =
            if self.cli == Cli::Tea { Response::parse(&stderr, Some(&stdout)) } else { Response::parse(&stdout, None) };
        // gh and glab exit with 1 on an error of the forge's. After a success, that means the answer was cut off.
        let has_exited = matches!(finished.end, ExitReason::Exited(_));
        let is_whole = |response: &Response| finished.end.succeeded() || (has_exited && response.status >= 300);
        match response.filter(is_whole) {
            Some(response) => Ok(response),
            None => {
                let (cli, end, stderr) = (self.cli, &finished.end, stderr.trim());
                refuse!(
                    "{cli} gave no answer to {method} {endpoint}, and {end}: {stderr}",
                    "check the network, that {cli} has the command `api`, and your sign-in with ",
                    cli.show_sign_in()
                )
            }
        }
    }
}

/// Each text goes through a file, as tea splits an argument at its commas.
fn tea_body(dir: &Path, body: Option<&Value>) -> Result<Vec<String>> {
    let mut args = Vec::new();
    for (name, value) in body.and_then(Value::as_object).into_iter().flatten() {
        let Some(text) = value.as_str() else { return Ok(argv!("--data @-").collect()) };
        std::fs::write(dir.join(name), text)?;
        args.extend(argv!("--Field", format!("{name}=@{name}")));
    }
    Ok(args)
}

impl Response {
    /// `printed` has the status line and the headers, and the body too unless that is given.
    fn parse(printed: &str, body: Option<&str>) -> Option<Self> {
        let mut lines = printed.lines().skip_while(|line| !line.starts_with("HTTP/"));
        let status = lines.next()?.split(' ').nth(1)?.parse().ok()?;
        let headers = lines.by_ref().map_while(|line| line.split_once(':'));
        let headers = headers.map(|(name, value)| (name.to_ascii_lowercase(), value.trim().to_owned())).collect();
        let body = body.map_or_else(|| lines.collect::<Vec<_>>().join("\n"), str::to_owned);
        let first = serde_json::Deserializer::from_str(&body).into_iter().next();
        Some(Self { status, headers, body: first.and_then(Result::ok).unwrap_or_default() })
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.header(name)?.parse().ok()
    }

    /// How long to wait, if this answer is a rate limit. GitHub gives some as 403, and some with no header.
    fn rate_limit(&self, now: SystemTime) -> Option<Duration> {
        let now = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        let until_reset = ["x-ratelimit", "ratelimit"].into_iter().find_map(|prefix| {
            let reset = self.number(&format!("{prefix}-reset"))?;
            (self.number(&format!("{prefix}-remaining"))? == 0).then(|| reset.saturating_sub(now) + 1)
        });
        let is_unstated = self.status == 429 || self.message().contains("rate limit");
        let seconds = self.number("retry-after").or(until_reset).or(is_unstated.then_some(LONGEST_WAIT.as_secs()));
        seconds.filter(|_| [403, 429].contains(&self.status)).map(Duration::from_secs)
    }

    /// What the forge says is wrong.
    fn message(&self) -> String {
        let errors = self.body["errors"].as_array().into_iter().flatten();
        let parts = [&self.body["message"], &self.body["error"]].into_iter();
        let parts =
            parts.chain(errors.map(|error| error.get("message").unwrap_or(error))).filter(|part| !part.is_null());
        let parts: Vec<String> = parts.map(|part| part.as_str().map_or(part.to_string(), str::to_owned)).collect();
        if parts.is_empty() { "no reason given".to_owned() } else { parts.join("; ") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_limit_is_told_from_a_lack_of_rights() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1000);
        for (answer, wait) in [
            ("403 Forbidden\r\nRetry-After: 7\r\n\r\n{}", Some(7)),
            ("403 Forbidden\nX-Ratelimit-Remaining: 0\nX-Ratelimit-Reset: 1900\n\n{}", Some(901)),
            ("429 Too Many\nRateLimit-Remaining: 0\nRateLimit-Reset: 900\n\nRetry later", Some(1)),
            ("403 Forbidden\n\n{\"message\":\"You have exceeded a secondary rate limit.\"}", Some(60)),
            ("403 Forbidden\nX-Ratelimit-Remaining: 9\nX-Ratelimit-Reset: 1900\n\n{\"message\":\"Not yours\"}", None),
            ("200 OK\nX-Ratelimit-Remaining: 0\nX-Ratelimit-Reset: 1900\n\n[]", None),
        ] {
            let response = Response::parse(&format!("HTTP/2.0 {answer}"), None).unwrap();
            assert_eq!(response.rate_limit(now), wait.map(Duration::from_secs), "{answer}");
        }
    }
}
