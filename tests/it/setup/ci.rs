//! `init --ci`, and the scripts of its jobs and of the action, which run here against a release in a folder.

use std::process::Command;

use serde_json::json;

use super::provide;
use crate::support::{Outcome, Repo, World, skip};

const TOP: &str = env!("CARGO_MANIFEST_DIR");
const VERSION: &str = env!("CARGO_PKG_VERSION");
const CONFIG: &str = ".review-loop.toml";
const GITHUB_JOB: &str = ".github/workflows/review-loop.yml";
/// A name that git allows, and that a shell would act on.
const BASE: &str = "v1/$(touch${IFS}ran);'\"";

fn init(repo: &Repo, forge: &str) -> Outcome {
    repo.run(&format!("init --json --ci {forge} --tool-repo https://forge.invalid/tools/git-review-loop.git/"))
}

#[test]
fn the_job_comes_with_publish_and_a_warning_and_a_second_run_changes_nothing() {
    let repo = World::new().project();
    let first = init(&repo, "GitHub").exits(0).says_on_stderr("older releases refuse a [gate] key");
    assert_eq!(
        first.json()["ci"],
        json!({ "forge": "github", "path": GITHUB_JOB, "written": true, "set_publish": true })
    );
    let (job, config) = (repo.read(GITHUB_JOB), repo.read(CONFIG));
    assert!(job.contains("TOOL_REPO: \"https://forge.invalid/tools/git-review-loop\"\n"), "{job}");
    assert!(job.contains(&format!("TOOL_VERSION: \"{VERSION}\"\n")), "{job}");
    assert!(config.ends_with("install`.\n[gate]\npublish = true\n# branches = [\"*\", \"!wip/*\"]\n"), "{config}");

    repo.write(GITHUB_JOB, format!("\u{feff}{}", job.replace('\n', "\r\n")));
    let second = init(&repo, "github").exits(0).json();
    assert_eq!([&second["ci"]["written"], &second["ci"]["set_publish"]], [false, false]);
    assert_eq!(repo.read(CONFIG), config);
}

#[test]
fn a_config_keeps_its_comments_and_its_spelling() {
    let repo = World::new().project();
    for (before, after) in [
        ("\u{feff}[Gate]\r\nPublish = false # why\r\n", "[Gate]\nPublish = true # why\n"),
        ("gate.min_reviewers = 2\n", "gate.min_reviewers = 2\ngate.publish = true\n"),
        ("[loop]\n# rounds = 3\n", "[loop]\n# rounds = 3\n\n[gate]\npublish = true\n"),
    ] {
        repo.write(CONFIG, before);
        init(&repo, "github").exits(0);
        assert_eq!(repo.read(CONFIG), after);
    }
}

#[test]
fn a_refusal_writes_nothing() {
    let repo = World::new().project();
    if env!("CARGO_PKG_REPOSITORY").is_empty() {
        repo.run("init --ci github").exits(2).says_on_stderr("add --tool-repo URL");
    }
    for url in
        ["http://forge.invalid/a/b", "https://me:key@forge.invalid/a", "'https://forge.invalid/${{x}}'", "https://"]
    {
        repo.run(&format!("init --ci github --tool-repo {url}")).exits(2).says_on_stderr("not a plain https URL");
    }
    assert_eq!(repo.git("status --porcelain"), "");

    repo.write(GITHUB_JOB, "mine\n");
    init(&repo, "github").exits(2);
    assert_eq!(repo.read(GITHUB_JOB), "mine\n");
    assert_eq!(repo.git("status --porcelain"), "?? .github/");

    repo.write(CONFIG, "[gate]\npublsh = true\n");
    init(&repo, "gitlab").exits(2);
    assert!(!repo.dir.join(".gitlab-ci.yml").exists());
}

#[test]
fn the_job_goes_where_it_turns_no_other_job_off() {
    for (forge, theirs, ours) in [
        ("gitea", "README", ".gitea/workflows/review-loop.yml"),
        ("gitea", ".github/workflows/test.yml", GITHUB_JOB),
        ("gitea", ".forgejo/workflows/test.yml", ".forgejo/workflows/review-loop.yml"),
        ("gitlab", "README", ".gitlab-ci.yml"),
        ("gitlab", ".gitlab-ci.yml", ".gitlab/review-loop.yml"),
    ] {
        let repo = World::new().project();
        repo.write(theirs, "theirs\n");
        for is_first in [true, false] {
            let said = init(&repo, forge).exits(0).json();
            assert_eq!([&said["ci"]["path"], &said["ci"]["written"]], [&json!(ours), &json!(is_first)]);
        }
        assert_eq!(repo.read(theirs), "theirs\n");
    }
}

/// The one block scalar in a job's file.
fn script_of(job: &str) -> String {
    job.split_once(" |\n").unwrap().1.to_owned()
}

#[test]
fn actionlint_passes_the_jobs_the_action_and_our_workflows() {
    let Some(folder) = std::env::var_os("REVIEW_LOOP_TEST_ACTIONLINT") else {
        return skip("it needs actionlint, in the folder that REVIEW_LOOP_TEST_ACTIONLINT names");
    };
    let repo = World::new().project();
    if !provide(&repo.world, "shellcheck") {
        return;
    }
    repo.world.link("actionlint", std::path::Path::new(&folder).join("actionlint"));
    for forge in ["gitea", "github", "gitlab"] {
        init(&repo, forge).exits(0);
    }
    // actionlint reads an action only where a workflow uses it, so the manual's example uses this copy.
    let manual = std::fs::read_to_string(format!("{TOP}/docs/reference/ci.md")).unwrap();
    let example = manual.split_once("```yaml\n").unwrap().1.split_once("```").unwrap().0;
    repo.write(".github/workflows/example.yml", example.replace("OWNER/NAME/", "./").replace("@TAG", ""));
    Outcome::of(repo.world.command("cp").arg("-R").arg(format!("{TOP}/.github")).arg(&repo.dir)).exits(0);
    repo.sh("actionlint .github/workflows/*.yml .gitea/workflows/*.yml").exits(0);
    repo.write("gitlab.sh", script_of(&repo.read(".gitlab-ci.yml")));
    repo.sh("shellcheck --shell sh gitlab.sh").exits(0);
}

/// A destination with pull request 7 into [`BASE`], and a release whose binary starts the one under test.
fn scene() -> Option<Repo> {
    let repo = World::new().project();
    let sum = if which::which("sha256sum").is_ok() { "sha256sum" } else { "shasum" };
    if !["curl", "tar", "gzip", sum].iter().all(|program| provide(&repo.world, program)) {
        return None;
    }
    repo.reviewer("a", &["VERDICT: APPROVE"]);
    init(&repo, "github").exits(0);
    init(&repo, "gitlab").exits(0);
    repo.commit("Add the jobs");
    repo.publish();
    Outcome::of(repo.world.command("git").current_dir(&repo.dir).args([
        "push",
        "origin",
        &format!("main:refs/heads/{BASE}"),
    ]))
    .exits(0);
    repo.git("switch -c work");
    repo.change("new");
    repo.commit("Work");
    repo.git("push origin HEAD:refs/pull/7/head HEAD:refs/merge-requests/7/head");

    let system = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
    let name = format!("git-review-loop-{VERSION}-{}-{system}", std::env::consts::ARCH);
    let release = repo.world.at(&format!("tool/releases/download/v{VERSION}"));
    let starter = format!("#!/bin/sh\necho started >&2\nexec '{}' \"$@\"\n", env!("CARGO_BIN_EXE_git-review-loop"));
    release.write("draft", starter);
    let flags = if sum == "shasum" { "-a 256" } else { "" };
    release.sh(&format!("mkdir {name} && cp draft {name}/git-review-loop && chmod +x {name}/*")).exits(0);
    release.sh(&format!("tar -czf {name}.tar.gz {name} && {sum} {flags} *.tar.gz >SHA256SUMS")).exits(0);
    Some(repo)
}

/// Runs a job's script in a fresh clone, with the variables that the job's file and its forge would set.
fn job(repo: &Repo, file: &str, clone: &str) -> Command {
    let url = |name: &str| format!("file://{}", repo.world.path(name).display());
    let head = repo.git("rev-parse HEAD");
    let mut command = repo.world.command("bash");
    command.current_dir(repo.world.clone_as(clone).dir).args(["-e", "-c", &script_of(&repo.read(file))]);
    command.env("TOOL_REPO", url("tool")).env("TOOL_VERSION", VERSION);
    if file == GITHUB_JOB {
        command.envs([("PR_NUMBER", "7"), ("PR_BASE", BASE), ("PR_FROM", &url("origin.git")), ("PR_HEAD", &head)]);
    } else {
        command.envs([
            ("CI_MERGE_REQUEST_IID", "7"),
            ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", BASE),
            ("CI_COMMIT_SHA", &head),
        ]);
        for project in ["CI_PROJECT_URL", "CI_MERGE_REQUEST_PROJECT_URL", "CI_MERGE_REQUEST_SOURCE_PROJECT_URL"] {
            command.env(project, url("origin"));
        }
    }
    command
}

#[test]
fn each_job_fails_until_the_destination_has_a_receipt() {
    let Some(repo) = scene() else { return };
    let mut jobs = [job(&repo, GITHUB_JOB, "github"), job(&repo, ".gitlab-ci.yml", "gitlab")];
    for job in &mut jobs {
        Outcome::of(job).exits(1).says_on_stderr("started");
    }
    repo.run("run --reviewer a").exits(0);

    // In a fork's pipeline on GitLab, origin is the fork, whose own receipt must not count.
    repo.sh("git clone -q --mirror ../origin.git ../fork.git && git remote set-url origin ../fork.git").exits(0);
    repo.run("sync --receipt").exits(0);
    let mut in_fork = job(&repo, ".gitlab-ci.yml", "forked");
    repo.world.at("forked").git("remote set-url origin ../fork.git");
    let fork = format!("file://{}", repo.world.path("fork").display());
    Outcome::of(in_fork.env("CI_PROJECT_URL", &fork).env("CI_MERGE_REQUEST_SOURCE_PROJECT_URL", &fork)).exits(1);

    repo.git("remote set-url origin ../origin.git");
    repo.run("sync --receipt").exits(0);
    for job in jobs.iter_mut().chain([&mut in_fork]) {
        Outcome::of(job).exits(0);
        assert!(!job.get_current_dir().unwrap().join("ran").exists());
    }
}

#[test]
fn a_binary_whose_checksum_is_not_the_expected_one_is_never_started() {
    let Some(repo) = scene() else { return };
    let release = repo.world.at(&format!("tool/releases/download/v{VERSION}"));
    let mut job = job(&repo, GITHUB_JOB, "clone");
    let assert_stops = |job: &mut Command, cause: &str| {
        let outcome = Outcome::of(job).exits(2).says_on_stderr(cause);
        assert!(!outcome.stderr.contains("started"), "{outcome}");
    };
    assert_stops(job.env("TOOL_SHA256", "0123"), "not '0123'");
    job.env("TOOL_SHA256", "");
    for (damage, cause) in [
        ("echo | tee -a *.tar.gz", "has the checksum"),
        (": >SHA256SUMS", "not ''"),
        ("rm SHA256SUMS", "cannot download"),
    ] {
        release.sh(damage).exits(0);
        assert_stops(&mut job, cause);
    }
}

#[test]
fn the_action_fetches_its_own_version_from_the_repository_that_it_came_from() {
    let Some(repo) = scene() else { return };
    let job = job(&repo, GITHUB_JOB, "clone");
    let mut action = repo.world.command(format!("{TOP}/.github/actions/verify/run"));
    let of_pull_request = job.get_envs().filter(|(name, _)| name.to_string_lossy().starts_with("PR_"));
    action
        .current_dir(job.get_current_dir().unwrap())
        .envs(of_pull_request.map(|(name, value)| (name, value.unwrap())));
    action.env("TOOL_REPO", "").env("GITHUB_SERVER_URL", format!("file://{}", repo.dir.parent().unwrap().display()));
    Outcome::of(action.env("ACTION_REPOSITORY", "")).exits(2).says_on_stderr("set the input tool-repo");
    Outcome::of(action.env("ACTION_REPOSITORY", "tool")).exits(1).says_on_stderr("started");
    Outcome::of(action.env("PR_NUMBER", "")).exits(2).says_on_stderr("this event has no pull request");
}

#[test]
fn with_require_signed_the_job_trusts_the_signers_in_its_variable() {
    let Some(repo) = scene() else { return };
    repo.git("switch main");
    repo.write(CONFIG, repo.read(CONFIG).replace("publish = true", "publish = true\nrequire_signed = true"));
    repo.commit("Require signatures");
    repo.git("push origin main");
    repo.git("switch work");
    repo.sh("ssh-keygen -q -t ed25519 -N '' -f ../key && git config user.signingKey \"$PWD/../key\"").exits(0);
    repo.sh("git config gpg.format ssh && git config commit.gpgSign true").exits(0);
    let signer = format!("tester@example.invalid {}", repo.read("../key.pub"));
    repo.write("../signers", &signer);
    repo.sh("git config gpg.ssh.allowedSignersFile \"$PWD/../signers\"").exits(0);
    repo.run("run --reviewer a").exits(0);
    repo.run("sync --receipt").exits(0);

    let mut job = job(&repo, GITHUB_JOB, "clone");
    Outcome::of(&mut job).exits(1);
    Outcome::of(job.env("REVIEW_LOOP_SIGNERS", signer.replace('\n', "\r\n"))).exits(0);
}
