//! `report` in every format, `stats`, and the habits that output shares with git's.

mod browser;
mod editor;
mod habits;
mod hostile;
mod machines;
mod stats;
mod text;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::*;

/// What the test needs from outside, or None after saying that it skips.
fn needed(what: &str, found: Option<PathBuf>) -> Option<PathBuf> {
    if found.is_none() {
        skip(&format!("it needs {what}"));
    }
    found
}

fn program(name: &str) -> Option<PathBuf> {
    needed(name, which::which(name).ok())
}

impl Repo {
    #[track_caller]
    fn report_as(&self, format: &str) -> String {
        self.run(&format!("report --format {format}")).exits(0).stdout
    }

    #[track_caller]
    fn report_json(&self, format: &str) -> Value {
        self.run(&format!("report --format {format}")).exits(0).json()
    }

    /// Saves a report outside the repository.
    fn saved_report(&self, format: &str) -> PathBuf {
        let path = self.world.path(&format!("report.{format}"));
        std::fs::write(&path, self.report_as(format)).unwrap();
        path
    }
}

/// A reply in the JSON form, which can hold any text in any field.
fn reply_with(findings: Value) -> String {
    json!({ "verdict": "CHANGES", "findings": findings }).to_string()
}

/// Two reviewers and two rounds, which leave a finding in each of four fates. The fix moves every line down by two.
fn eventful() -> Repo {
    let first = "VERDICT: CHANGES\n\
        a-1 [blocker] app.py:10 The count starts at one. Fix: start at zero\n\
        a-2 [should] app.py:12 No cap on the count. Fix: cap it\n\
        a-3 [nit] lib.py:20 Vague name";
    let (repo, _) = changed(&[first, "a-1 resolved\na-2 resolved: the caller does cap it\nVERDICT: APPROVE"]);
    let first = "VERDICT: CHANGES\n\
        b-1 [blocker] app.py:10 The count starts at one, not zero\n\
        b-2 [should] app.py:11 Overflow is ignored. Fix: check it";
    repo.reviewer("b", &[first, "b-1 resolved\nb-2 still open: it can on 32 bits\nVERDICT: CHANGES"]);
    repo.configure("[check.unit]\ncommand = 'test -f app.py'");
    repo.run("run -m 'Count the items'").exits(1);
    repo.change("count = 0");
    repo.write("app.py", format!("import os\nimport sys\n{}", repo.read("app.py")));
    repo.run("mark a-2 declined -m 'Capped by the caller'").exits(0);
    repo.run("mark b-2 declined -m 'It cannot overflow'").exits(0);
    repo.run("round").exits(1);
    repo
}

const FORMATS: [&str; 8] = ["text", "markdown", "json", "sarif", "rdjson", "html", "quickfix", "pr-line"];
