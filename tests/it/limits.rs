//! Past a limit the tool refuses, names the limit and approves nothing, within a cap on memory and CPU time.

use crate::support::*;

const MB: usize = 1 << 20;

impl Repo {
    /// A shell script in which no process gets more than 200 MB of data or 60 s of CPU time.
    pub fn capped(&self, script: &str) -> Outcome {
        // macOS does not count mapped memory against this limit.
        let memory = if cfg!(target_os = "linux") { "ulimit -d 204800" } else { ":" };
        self.sh(&format!("ulimit -c 0; ulimit -t 60; {memory}; {script}"))
    }

    pub fn run_capped(&self, args: &str) -> Outcome {
        self.capped(&format!("exec git review-loop {args}"))
    }
}

#[track_caller]
fn assert_unapproved(repo: &Repo, state: &str) {
    assert_eq!((repo.state().as_str(), repo.findings().len()), (state, 0));
    repo.commit("Count");
    repo.run("verify --base main").exits(1);
}

/// The text, followed by spaces up to this many bytes.
fn padded(text: &str, size: usize) -> String {
    format!("{text}\n{}", " ".repeat(size - text.len() - 1))
}

fn nits(count: usize) -> String {
    lines("[nit] app.py:10 Rename the name", count) + APPROVE
}

fn awaiting_lead() -> Repo {
    let repo = World::new().project();
    repo.configure("[reviewer.lead]\nmanual = true");
    repo.git("switch -c work");
    repo.change("count = 1");
    repo.run("start").exits(0);
    repo.run("brief lead").exits(0);
    repo
}

fn with_linter(script: &str) -> (Repo, Scripted) {
    let (repo, linter) = changed(&[script]);
    repo.configure("reply = \"diagnostics\"");
    (repo, linter)
}

#[test]
fn a_commands_reply_may_have_4_mb_and_no_more() {
    let (repo, a) = changed(&[&padded(APPROVE, 4 * MB + 1)]);
    repo.run_capped("run").exits(4).says_on_stdout("limit of 4 MB");
    assert_unapproved(&repo, "incomplete");
    a.will_say(&[&padded(APPROVE, 4 * MB)]);
    repo.run_capped("round").exits(0);
}

#[test]
fn a_submitted_reply_over_4_mb_is_refused_and_its_brief_still_waits() {
    let repo = awaiting_lead();
    let before = repo.refs();
    repo.write("../reply", padded(APPROVE, 4 * MB + 1));
    for source in ["../reply", "<../reply", "/dev/zero"] {
        repo.run_capped(&format!("submit lead {source}")).exits(2).says_on_stderr("limit of 4 MB");
    }
    repo.capped(&format!("yes '{APPROVE}' | git review-loop submit lead")).exits(2).says_on_stderr("limit of 4 MB");
    assert_eq!(repo.refs(), before);
    assert_unapproved(&repo, "incomplete");
    repo.capped(&format!("echo '{APPROVE}' | git review-loop submit lead")).exits(0);
}

#[test]
fn a_review_that_would_be_an_event_over_4_mb_has_failed() {
    // JSON doubles each backslash.
    let (repo, _) = changed(&[&format!("[nit] app.py:10 Odd.\n  {}\n{APPROVE}", "\\".repeat(2 * MB))]);
    repo.run_capped("run").exits(4).says_on_stdout("limit of 4 MB for an event");
    assert_unapproved(&repo, "incomplete");
}

#[test]
fn a_contract_over_4_mb_is_refused() {
    let (repo, a) = changed(&[APPROVE]);
    // JSON takes six bytes for each of these.
    repo.write("../focus", "\u{1}".repeat(MB));
    repo.run_capped("run --focus-file ../focus").exits(2).says_on_stderr("4 MB, the limit for an event");
    assert_eq!((a.calls(), repo.refs()), (0, String::new()));
}

#[test]
fn a_review_may_have_1000_findings_and_no_more() {
    let json = format!(
        r#"{{"verdict": "PASS", "findings": [], "suggestions": {:?}}}"#,
        Vec::from_iter(lines("Rename", 1001).lines())
    );
    let markdown = lines("### Finding: Rename", 1001).replace('\n', "\n**Severity:** nit\n");
    let (repo, a) = changed(&[]);
    for reply in [nits(1001), json, markdown] {
        a.will_say(&[&reply]);
        repo.run_capped("run").exits(4).says_on_stdout("1,000 findings");
    }
    assert_unapproved(&repo, "incomplete");
    a.will_say(&[&nits(1000)]);
    repo.run_capped("round").exits(0);
    assert_eq!(repo.findings().len(), 1000);
}

#[test]
fn a_submitted_review_may_not_have_more_findings_either() {
    let repo = awaiting_lead();
    repo.write("../reply", nits(1001));
    repo.run_capped("submit lead ../reply").exits(4).says_on_stdout("1,000 findings");
    assert_unapproved(&repo, "incomplete");
}

#[test]
fn the_parts_of_a_split_brief_share_the_limit_on_findings() {
    let (repo, a) = changed(&[&nits(600), &nits(600).replace("app.py", "b.py")]);
    repo.configure("[loop]\nbrief_limit = 2000");
    repo.write("b.py", lines("b", 260));
    repo.write("c.py", lines("c", 260));
    repo.run_capped("run").exits(4).says_on_stdout("1,000 findings");
    assert!(a.calls() > 1);
    assert_unapproved(&repo, "incomplete");
}

#[test]
fn a_linters_findings_count_where_they_touch_the_change() {
    let (repo, linter) = with_linter(&lines("app.py:10: note: Rename", 1001));
    repo.run_capped("run").exits(4).says_on_stdout("1,000 findings");
    assert_unapproved(&repo, "incomplete");
    linter.will_say(&[&(lines("app.py:25: note: Old", 5000) + "app.py:10: note: Rename\n")]);
    repo.run_capped("round").exits(0);
    assert_eq!(repo.findings(), ["a-1 nit open"]);
}

#[test]
fn a_plan_an_audit_or_a_focus_file_over_1_mb_is_refused() {
    let (repo, a) = changed(&[APPROVE]);
    repo.write("../large", padded("VERIFIED PASS", MB + 1));
    for flag in ["--plan", "--audit", "--focus-file"] {
        for file in ["../large", "/dev/zero"] {
            repo.run_capped(&format!("run {flag} {file}"))
                .exits(2)
                .says_on_stderr(file)
                .says_on_stderr("limit of 1 MB");
        }
        repo.capped(&format!("yes | git review-loop run {flag} /dev/stdin")).exits(2).says_on_stderr("limit of 1 MB");
    }
    assert_eq!((a.calls(), repo.refs()), (0, String::new()));
    repo.write("../large", padded("VERIFIED PASS", MB));
    repo.run_capped("start --plan ../large --audit ../large --focus-file ../large").exits(0);
}

/// Each layer of the config is made by `make` in turn, which gets its path.
fn assert_config_refused(make: &str) {
    let repo = World::new().project();
    repo.git("switch -c work");
    repo.change("count = 1");
    repo.write("../large", padded("", MB + 1));
    repo.sh("mkdir -p .git/review-loop ~/.config/git-review-loop").exits(0);
    for file in [".review-loop.toml", ".git/review-loop/config.toml", "~/.config/git-review-loop/config.toml"] {
        repo.sh(&format!("{make} {file}")).exits(0);
        repo.run_capped("start --reviewer manual")
            .exits(2)
            .says_on_stderr(file.trim_start_matches('~'))
            .says_on_stderr("1 MB");
        repo.sh(&format!("rm {file}")).exits(0);
    }
    assert_eq!(repo.refs(), "");
    repo.write(".review-loop.toml", padded("", MB));
    repo.run_capped("start --reviewer manual").exits(0);
}

#[test]
fn a_config_over_1_mb_is_refused() {
    assert_config_refused("cp ../large");
}

#[test]
fn a_config_without_end_is_refused() {
    assert_config_refused("ln -s /dev/zero");
}

#[test]
fn a_config_that_is_a_pipe_is_refused_and_not_waited_for() {
    assert_config_refused("mkfifo");
}

#[test]
fn the_gate_refuses_when_the_default_branchs_config_is_over_1_mb() {
    let (repo, _) = changed(&[APPROVE]);
    repo.commit("Count");
    repo.run("run").exits(0);
    repo.run_capped("verify --base main").exits(0);
    repo.git("switch main");
    repo.write(".review-loop.toml", padded("", MB + 1));
    repo.commit("Grow");
    repo.git("switch work");
    assert_ne!(repo.run_capped("verify --base main").says_on_stderr("limit of 1 MB").code, Some(0));
}

#[test]
fn a_reviewer_that_prints_without_end_is_stopped_at_4_mb() {
    for flood in [&format!("yes '{APPROVE}'"), &format!("echo '{APPROVE}'; cat /dev/zero")] {
        let (repo, _) = changed(&[&format!("#!\n{flood}")]);
        repo.run_capped("run").exits(4).says_on_stdout("limit of 4 MB");
        assert_unapproved(&repo, "incomplete");
    }
}

#[test]
fn a_linter_that_prints_without_end_on_either_stream_is_stopped_at_4_mb() {
    for stream in ["", ">&2"] {
        let (repo, _) = with_linter(&format!("#!\nyes 'app.py:25: note: Old' {stream}"));
        repo.run_capped("run").exits(4).says_on_stdout("limit of 4 MB");
        assert_unapproved(&repo, "incomplete");
    }
}

#[test]
fn a_reviewer_that_logs_without_end_is_stopped_by_its_timeout() {
    let (repo, _) = changed(&[&format!("#!\necho '{APPROVE}'; cat /dev/zero >&2")]);
    repo.configure("timeout = \"1s\"");
    repo.run_capped("run").exits(4).says_on_stdout("timed out after 1s");
    assert_unapproved(&repo, "incomplete");
}

#[test]
fn a_check_that_prints_without_end_is_stopped_by_its_timeout() {
    for flood in ["yes", "cat /dev/zero >&2"] {
        let (repo, a) = changed(&[APPROVE]);
        repo.configure(&format!("[check.test]\ncommand = \"{flood}\"\ntimeout = \"1s\""));
        repo.run_capped("run").exits(1).says_on_stdout("timed out after 1s");
        assert_eq!(a.calls(), 0);
        assert_unapproved(&repo, "checks-failed");
    }
}

#[test]
fn output_that_is_larger_than_the_memory_cap_is_not_held() {
    let flood = "head -c 250000000 /dev/zero";
    let (repo, a) = changed(&[&format!("#!\n{flood} >&2; echo '{APPROVE}'")]);
    repo.configure(&format!("[check.test]\ncommand = \"{flood}; echo; echo done\""));
    repo.run_capped("run").exits(0);
    assert!(a.brief(1).contains("[...]\ndone\n") && a.brief(1).len() < 20_000);
}

#[test]
fn a_diff_that_needs_more_than_16_parts_is_refused() {
    let (repo, a) = changed(&[APPROVE]);
    repo.write("generated.py", lines(&"x".repeat(1000), 3500));
    repo.run_capped("run").exits(2).says_on_stderr("max_parts = 16").says_on_stderr("generated.py");
    assert_eq!((a.calls(), repo.refs()), (0, String::new()));
}

/// Each of these once took time or memory that grew with the square of its size.
#[test]
fn a_reply_of_an_awkward_shape_is_read_within_the_cap() {
    let long_key =
        format!(r#"{{"verdict": "FAIL", "findings": [], "{}": [{}0]}}"#, "k".repeat(100_000), "0,".repeat(50_000));
    let clauses = format!("lead-1 resolved{}\n", ", x".repeat(320)).repeat(100);
    let colons = format!("a{}x ", ":1".repeat(500)).repeat(200);
    let repo = awaiting_lead();
    repo.write("../reply", BLOCKER);
    repo.run("submit lead ../reply").exits(1);
    repo.change("count = 0");
    repo.run("brief lead").exits(0);
    for reply in [long_key, clauses, colons] {
        repo.write("../reply", reply);
        repo.run_capped("submit lead ../reply").exits(4).says_on_stdout("unreadable");
    }
}

#[test]
fn sarif_whose_results_share_a_huge_path_is_read_within_the_cap() {
    let result = r#"{"locations": [{"physicalLocation": {"artifactLocation": {"index": 0}}}]}"#;
    let (path, results) = ("p".repeat(200_000), vec![result; 2000].join(","));
    let log =
        format!(r#"{{"runs": [{{"artifacts": [{{"location": {{"uri": "{path}"}}}}], "results": [{results}]}}]}}"#);
    let (repo, _) = with_linter(&format!("#!\ncat <<'END'\n{log}\nEND\nexit 1"));
    repo.run_capped("run").exits(4).says_on_stdout("nothing on a changed line");
}

/// 1,000 findings in one file, with titles as varied as a reviewer's or as uniform as a linter's.
fn crowd(seed: u64, is_varied: bool) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut word = || (0..6).map(|_| random.lowercase()).collect::<String>();
    let finding = |n| {
        let title =
            if is_varied { [(); 8].map(|()| word()).join(" ") } else { format!("The name {} is never used", word()) };
        format!("[should] big.py:{n} {title}\n")
    };
    (1..=1000).map(finding).collect::<String>() + "VERDICT: CHANGES"
}

fn assert_a_crowded_loop_goes_on(is_varied: bool, rereview: &str) {
    let (repo, _) = changed(&[&crowd(1, is_varied)]);
    repo.reviewer("b", &[&crowd(2, is_varied)]);
    repo.configure(&format!("[loop]\nrereview = \"{rereview}\""));
    repo.write("big.py", lines("big", 1000));
    repo.run_capped("run").exits(1);
    repo.run_capped("status").exits(0).says_on_stdout("needs fixes");
    repo.run_capped("mark a-1 b-1000 declined -m No").exits(0);
    repo.change("count = 0");
    repo.run_capped("round").exits(1).says_on_stdout("round 2 of 3");
    let status = repo.run_capped("status --json").exits(0).json();
    assert_eq!(status["findings"].as_array().unwrap().len(), 2000);
}

#[test]
fn two_reviews_of_1000_varied_findings_stay_within_the_cap() {
    assert_a_crowded_loop_goes_on(true, "delta");
}

#[test]
fn two_reviews_of_1000_alike_findings_stay_within_the_cap() {
    assert_a_crowded_loop_goes_on(false, "fresh");
}
