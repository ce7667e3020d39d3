//! Records commands with all that they print, and compares the record with its snapshot.

use crate::support::Repo;

/// What differs from run to run, and what stands for it. An id keeps its length, which is part of the output.
const FILTERS: &[(&str, &str)] = &[
    (r#""seconds": [\d.]+"#, r#""seconds": [number]"#),
    (r"\b\d+ s\b", "N s"),
    (r"scripted[A-Za-z0-9]{6}\b", "scripted"),
    // The largest count in the config would otherwise pass for a short id.
    (r"\b1000000\b", "1_000_000"),
    (r"\b[0-9a-f]{40}\b", "[hex40]"),
    (r"\b[0-9a-f]{32}\b", "[hex32]"),
    (r"\b[0-9a-f]{16}\b", "[hex16]"),
    (r"\b[0-9a-f]{12}\b", "[hex12]"),
    (r"\b[0-9a-f]{8}\b", "[hex8]"),
    (r"\b[0-9a-f]{7}\b", "[hex7]"),
    (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?Z?", "[time]"),
];

#[derive(Default)]
pub struct Transcript(String);

impl Transcript {
    /// Runs `git review-loop` with these arguments.
    pub fn run(&mut self, repo: &Repo, args: &str) {
        self.sh(repo, &format!("git review-loop {args}"));
    }

    /// Runs `status` as text and as JSON.
    pub fn status(&mut self, repo: &Repo) {
        self.run(repo, "status");
        self.run(repo, "status --json");
    }

    pub fn sh(&mut self, repo: &Repo, script: &str) {
        let outcome = repo.sh(script);
        let mut text = format!("$ {script}\n");
        for (stream, printed) in [("stdout", &outcome.stdout), ("stderr", &outcome.stderr)] {
            if !printed.is_empty() {
                text += &format!("--- {stream}\n{printed}");
            }
        }
        text += &format!("--- exit {}\n\n", outcome.code.unwrap());
        let root = repo.world.path("");
        self.0 += &text.replace(root.to_str().unwrap(), "[tmp]/");
    }

    #[track_caller]
    pub fn matches(self, name: &str) {
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path(".");
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.set_filters(FILTERS.iter().copied());
        settings.add_filter(&regex::escape(env!("CARGO_PKG_VERSION")), "[version]");
        settings.bind(|| insta::assert_snapshot!(name, self.0));
    }
}
