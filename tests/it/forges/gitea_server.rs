//! A real Gitea on loopback, with SQLite, that ends with its test.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::program;
use crate::support::*;

/// Gitea does not run as root.
const NOBODY: u32 = 65534;

pub struct Gitea {
    server: Option<Child>,
    dir: tempfile::TempDir,
    port: u16,
    tea: PathBuf,
}

pub struct User {
    /// With a home of its own, in which git and tea are signed in.
    pub world: World,
    token: String,
    port: u16,
}

#[track_caller]
pub fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(120), "Gitea did not get to this: {what}");
        std::thread::sleep(Duration::from_millis(200));
    }
}

impl Gitea {
    pub fn start() -> Option<Self> {
        let (binary, tea) = (program("gitea")?, program("tea")?);
        let dir = tempfile::Builder::new().prefix("review-loop-gitea").tempdir().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        // Another user may not be able to reach it where it is installed.
        let copy = dir.path().join("gitea");
        assert!(
            fs::hard_link(&binary, &copy).is_ok()
                || Command::new("cp").arg(&binary).arg(&copy).status().unwrap().success()
        );
        let config = format!(
            "[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\nDISABLE_SSH = true\n\
             OFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 20000\n\
             [security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n[oauth2]\nENABLED = false\n[actions]\nENABLED = false\n\
             [cron.update_checker]\nENABLED = false\n[indexer]\nISSUE_INDEXER_TYPE = db\n[api]\nMAX_RESPONSE_ITEMS = 1\n"
        );
        fs::write(dir.path().join("app.ini"), config).unwrap();
        for path in
            [dir.path(), &dir.path().join("app.ini")].into_iter().filter(|_| rustix::process::geteuid().is_root())
        {
            std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut gitea = Self { server: None, dir, port, tea };
        gitea.server = Some(gitea.command("web").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        wait_until("listening", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        Some(gitea)
    }

    fn command(&self, args: &str) -> Command {
        let (dir, mut command) = (self.dir.path(), Command::new(self.dir.path().join("gitea")));
        command.env_clear().env("HOME", dir).env("USER", "gitea").env("PATH", "/usr/local/bin:/usr/bin:/bin");
        command.current_dir(dir).stdin(Stdio::null()).arg("--config").arg(dir.join("app.ini")).args(args.split(' '));
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}/{path}", self.port)
    }

    /// Every object that the server has for a repository.
    pub fn objects(&self, path: &str) -> String {
        let dir = self.dir.path().join(format!("data/gitea-repositories/{path}.git"));
        Outcome::of(Command::new("git").arg("--git-dir").arg(dir).args(["cat-file", "--batch-all-objects", "--batch"]))
            .exits(0)
            .stdout
    }

    pub fn user(&self, name: &str) -> User {
        let create =
            format!("admin user create --username {name} --email {name}@example.invalid --password dummy-password");
        let created =
            Outcome::of(&mut self.command(&format!("{create} --must-change-password=false --access-token"))).exits(0);
        let token = created.stdout.split_whitespace().last().unwrap().to_owned();
        let world = World::new();
        world.link("tea", &self.tea);
        fs::write(world.path("home/.git-credentials"), format!("http://{name}:{token}@127.0.0.1:{}\n", self.port))
            .unwrap();
        let login = format!("tea logins add --name test --url {} --token {token}", self.url(""));
        world.at("").sh(&format!("git config --global credential.helper store; {login}")).exits(0);
        User { world, token, port: self.port }
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        if let Some(server) = &mut self.server {
            _ = server.kill();
            _ = server.wait();
        }
    }
}

impl User {
    pub fn try_api(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let (mut stream, body) = (
            TcpStream::connect(("127.0.0.1", self.port)).unwrap(),
            if body.is_null() { String::new() } else { body.to_string() },
        );
        let head = format!(
            "Host: 127.0.0.1:{}\r\nAuthorization: token {}\r\nContent-Type: application/json",
            self.port, self.token
        );
        write!(stream, "{method} /api/v1/{path} HTTP/1.0\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len())
            .unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        let body = serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap_or_default();
        (answer.split(' ').nth(1).unwrap().parse().unwrap(), body)
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        let (status, answer) = self.try_api("POST", path, &body);
        assert!(status < 300, "POST {path} gave {status}: {answer}");
        answer
    }

    pub fn get(&self, path: &str) -> Value {
        self.try_api("GET", path, &Value::Null).1
    }

    /// Gives tea the flag `api --data`, which the packaged release lacks. Curl sends just those requests.
    pub fn stand_in_for_newer_tea(&self) {
        let bin = self.world.path("bin");
        fs::rename(bin.join("tea"), bin.join("real-tea")).unwrap();
        self.world.link("curl", which::which("curl").unwrap());
        let headers = format!("-H 'Authorization: token {}' -H 'Content-Type: application/json'", self.token);
        let curl =
            format!("curl -s -D /dev/stderr {headers} --data-binary @- \"http://127.0.0.1:{}/api/v1/$9\"", self.port);
        let cases =
            format!("'api --help') echo --data ;;\n*' --data @- '*) exec {curl} ;;\n*) exec real-tea \"$@\" ;;");
        self.world.script("tea", &format!("case $* in\n{cases}\nesac"));
    }
}
