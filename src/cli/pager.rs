//! Git's pager, started at the first byte of output, and only on a terminal.

use std::cell::{Cell, RefCell};
use std::io::{IsTerminal, Write};
use std::process::{Child, Command, Stdio};

use crate::git::Repo;

pub struct Pager {
    may_start: Cell<bool>,
    child: RefCell<Option<Child>>,
}

impl Pager {
    pub fn new(is_wanted: bool) -> Self {
        Self { may_start: Cell::new(is_wanted && std::io::stdout().is_terminal()), child: RefCell::default() }
    }

    /// None if there is no pager to write to.
    pub fn write(&self, repo: Option<&Repo>, bytes: &[u8]) -> Option<std::io::Result<()>> {
        if !bytes.is_empty() && self.may_start.take() {
            self.child.replace(repo.and_then(start));
        }
        Some(self.child.borrow_mut().as_mut()?.stdin.as_mut()?.write_all(bytes))
    }

    /// Waits until the user leaves it.
    pub fn close(&self) {
        self.may_start.set(false);
        if let Some(mut child) = self.child.take() {
            _ = child.wait();
        }
    }
}

fn start(repo: &Repo) -> Option<Child> {
    let pager = repo.pager().ok()?.filter(|pager| pager != "cat")?;
    // Without a shell, a pager that is not installed fails to start, and the output goes to the terminal instead.
    let needs_shell = pager.contains(|c| "|&;<>()$`\\\"'*?[#~=%\n".contains(c));
    let words: Vec<&str> = if needs_shell { vec!["sh", "-c", &pager] } else { pager.split_whitespace().collect() };
    let mut command = Command::new(words.first()?);
    command.args(&words[1..]).stdin(Stdio::piped());
    for (name, value) in [("LESS", "FRX"), ("LV", "-c")] {
        if std::env::var_os(name).is_none() {
            command.env(name, value);
        }
    }
    let child = command.spawn().ok()?;
    // Ctrl-C is the pager's. If it ended us, the shell and the pager would both read the terminal.
    _ = signal_hook::flag::register(signal_hook::consts::SIGINT, std::sync::Arc::default());
    Some(child)
}
