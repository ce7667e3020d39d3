//! Tests a set-up, and names the fix for each fault.

mod ping;
mod programs;

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::trial::Trials;
use crate::agents;
use crate::config::{Config, Flags, LoopSettings};
use crate::error::hint_of;
use crate::gate::git_hook::{GitHook, Presence};
use crate::gate::unknown_default;
use crate::git::{Git, Repo, branches, remotes};
use crate::hint::{Hint, command, hint, tool};
use crate::loops::load_config;
use crate::loops::load_config::REPOSITORY_FILE;
use crate::string_enum::string_enum;
use crate::util::pluralize;

const OLDEST_GIT: (u32, u32) = (2, 39);

string_enum! {
    pub enum Health {
        Ok = "ok",
        /// Loops run, but something optional is missing.
        Note = "note",
        Fault = "fault",
    }
}

/// What was found of one part of the set-up.
#[derive(Serialize)]
pub struct Diagnosis {
    pub name: String,
    pub result: Health,
    pub detail: String,
    pub fix: Option<Hint>,
}

impl Diagnosis {
    fn ok(name: &str, detail: impl Into<String>) -> Self {
        Self { name: name.to_owned(), result: Health::Ok, detail: detail.into(), fix: None }
    }

    fn note(name: &str, detail: impl Into<String>, fix: impl Into<Hint>) -> Self {
        Self { result: Health::Note, fix: Some(fix.into()), ..Self::ok(name, detail) }
    }

    fn fault(name: &str, detail: impl Into<String>, fix: impl Into<Hint>) -> Self {
        Self { result: Health::Fault, ..Self::note(name, detail, fix) }
    }

    fn of_error(name: &str, error: impl Into<anyhow::Error>) -> Self {
        let error = error.into();
        let hint = hint_of(&error);
        Self::fault(name, format!("{error:#}"), hint.unwrap_or("repair or remove what that names".into()))
    }
}

/// With `ping`, each reviewer is asked for a reply, each linter and check is run, and the remote is asked for its branches.
pub fn examine(repo: Result<&Repo>, ping: bool) -> Vec<Diagnosis> {
    let mut all = vec![git(), on_path()];
    all.extend(agents::Sandbox::current().map(|sandbox| {
        Diagnosis::note("sandbox", "agents may not reach their models from in here", sandbox.way_out())
    }));
    let repo = match repo {
        Ok(repo) => repo,
        Err(error) => return all.into_iter().chain([Diagnosis::of_error("repository", error)]).collect(),
    };
    // A server runs only the gate.
    if let Some(top) = repo.top() {
        match load_settings(repo) {
            Ok((config, settings)) => {
                all.push(describe(repo, top, &settings));
                all.extend(
                    settings.warnings.iter().map(|warning| Diagnosis::note("config", warning, "install that agent")),
                );
                all.extend(reviewers_and_checks(repo, top, &config, &settings, ping));
                all.push(programs::fixer(&config, &settings, top));
                all.extend(gate(repo, Some(&settings)));
            }
            Err(error) => all.push(Diagnosis::of_error("config", error)),
        }
        all.push(remote(repo, ping).unwrap_or_else(|error| Diagnosis::of_error("remote", error)));
    } else {
        all.extend(gate(repo, None));
    }
    all.push(hook(repo).unwrap_or_else(|error| Diagnosis::of_error("hook", error)));
    all
}

fn reviewers_and_checks(
    repo: &Repo,
    top: &Path,
    config: &Config,
    settings: &LoopSettings,
    ping: bool,
) -> Vec<Diagnosis> {
    let (mut reviewers, mut checks) =
        (programs::reviewers(config, settings, top), programs::checks(config, settings, top));
    let mut all = Vec::new();
    if ping {
        match Trials::new(repo, config, settings) {
            Ok(trials) => {
                ping::checks(&trials, &mut checks);
                ping::reviewers(&trials, &mut reviewers);
            }
            Err(error) => all.push(Diagnosis::of_error("ping", error)),
        }
    }
    all.extend(reviewers.into_iter().map(|(.., diagnosis)| diagnosis));
    if checks.is_empty() {
        let fix = hint!("add a [check.NAME] table with a `command`; ", tool!(Init), " finds one for a new config");
        all.push(Diagnosis::note("checks", "none, so reviewers get no test results", fix));
    }
    all.extend(checks.into_iter().map(|(_, diagnosis)| diagnosis));
    all
}

fn git() -> Diagnosis {
    let fix = format!("install git {}.{} or newer", OLDEST_GIT.0, OLDEST_GIT.1);
    let output = match Git::in_dir(Path::new("/")).args(["version"]).text() {
        Ok(output) => output,
        Err(error) => return Diagnosis::fault("git", format!("{error:#}"), fix),
    };
    let version = output.trim_start_matches("git version ");
    let mut numbers = version.split('.').map(|number| number.parse::<u32>().ok());
    match numbers.next().flatten().zip(numbers.next().flatten()) {
        Some(found) if found >= OLDEST_GIT => Diagnosis::ok("git", version),
        Some(_) => Diagnosis::fault("git", format!("{version} is too old"), fix),
        None => Diagnosis::fault("git", format!("cannot read a version in {output:?}"), fix),
    }
}

fn on_path() -> Diagnosis {
    match which::which("git-review-loop") {
        Ok(path) => Diagnosis::ok("program", format!("{} ({})", env!("CARGO_PKG_VERSION"), path.display())),
        Err(_) => Diagnosis::fault(
            "program",
            "git-review-loop is not on the PATH, so git and its hooks cannot find it",
            "add its folder to PATH; `cargo install` uses ~/.cargo/bin",
        ),
    }
}

fn load_settings(repo: &Repo) -> Result<(Config, LoopSettings)> {
    let config = load_config::in_worktree(repo)?;
    let settings = config.loop_settings(&Flags::default(), &agents::installed)?;
    Ok((config, settings))
}

fn describe(repo: &Repo, top: &Path, settings: &LoopSettings) -> Diagnosis {
    let files = [load_config::user_file(), Some(top.join(REPOSITORY_FILE)), Some(load_config::clone_file(repo))];
    let files = files.iter().flatten().filter(|file| file.exists());
    let names: Vec<String> = files.map(|file| file.strip_prefix(top).unwrap_or(file).display().to_string()).collect();
    let source = if names.is_empty() { "the defaults".to_owned() } else { names.join(", ") };
    Diagnosis::ok(
        "config",
        format!("preset {}, {}, from {source}", settings.preset, pluralize(settings.policy.rounds, "round")),
    )
}

/// The gate has the default branch's rules, which a loop on this config may never meet.
fn gate(repo: &Repo, settings: Option<&LoopSettings>) -> Option<Diagnosis> {
    let rules = match branches::default(repo)
        .and_then(|default| load_config::at_commit(repo, default.map(|default| default.tip)))
    {
        Ok(config) => config.gate,
        Err(error) => return Some(Diagnosis::of_error("gate", error)),
    };
    let LoopSettings { reviewers, checks, .. } = settings?;
    let absent = rules.require_reviewers.iter().filter(|name| reviewers.iter().all(|spec| spec.name != **name));
    let unrun = rules.require_checks.iter().filter(|name| checks.iter().all(|check| check.name != **name));
    let lacking: Vec<String> = (absent.map(|name| format!("the reviewer {name}")))
        .chain(unrun.map(|name| format!("the check {name}")))
        .chain((reviewers.len() < rules.min_reviewers).then(|| pluralize(rules.min_reviewers, "reviewer")))
        .collect();
    (!lacking.is_empty()).then(|| {
        let detail = format!("[gate] requires {}, which a new loop would not have", lacking.join(" and "));
        Diagnosis::fault("gate", detail, "add that to `reviewers` under [loop], or as a [check.NAME] table")
    })
}

fn remote(repo: &Repo, ping: bool) -> Result<Diagnosis> {
    let Some(remote) = remotes::main(repo) else {
        return Ok(match remotes::list(repo).first() {
            None => Diagnosis::note(
                "remote",
                "none, so loops stay in this clone",
                hint!(command!("git remote add origin URL")),
            ),
            Some(first) => Diagnosis::note(
                "remote",
                "none is named origin or upstream, so the project's default branch is not known",
                hint!("name the main one so, as with ", command!("git remote rename", first, "origin")),
            ),
        });
    };
    for remote in remotes::of_project(repo) {
        if let Some(fault) = remote_head(repo, &remote, ping)? {
            return Ok(fault);
        }
    }
    if let Some(refusal) = unknown_default(repo)? {
        return Ok(Diagnosis::fault("remote", refusal.cause, refusal.hint));
    }
    Ok(match branches::default_of(repo, Some(&remote))? {
        Some(_) if repo.is_shallow() => Diagnosis::note(
            "remote",
            "this clone is shallow, so the base of a change may be missing",
            hint!(command!("git fetch --unshallow", remote)),
        ),
        Some(default) => Diagnosis::ok("remote", format!("the default branch is {remote}/{}", default.name)),
        None => Diagnosis::note(
            "remote",
            format!("the default branch of {remote} is not known"),
            hint!(
                command!("git fetch", remote).then(command!("git remote set-head", remote, "--auto")),
                ", once it has one"
            ),
        ),
    })
}

/// `git fetch` does not update `origin/HEAD`, and the gate takes its rules from the branch that it names.
fn remote_head(repo: &Repo, remote: &str, ping: bool) -> Result<Option<Diagnosis>> {
    let known = branches::default_of(repo, Some(remote))?.map(|default| default.name);
    let cause = match ping.then(|| ping::default_branch(repo, remote)) {
        Some(Err(cause)) => {
            let fix = hint!("check its address and your sign-in with ", command!("git ls-remote", remote));
            return Ok(Some(Diagnosis::fault("remote", format!("{remote} does not answer: {cause}"), fix)));
        }
        Some(Ok(real)) => (real.zip(known).filter(|(real, known)| real != known)).map(|(real, known)| {
            format!("the default branch of {remote} is {real}, and this clone takes it for {known}")
        }),
        None => {
            let head = format!("refs/remotes/{remote}/HEAD");
            let is_dangling =
                known.is_some() && repo.symbolic_target(&head)?.is_some() && repo.find_ref(&head)?.is_none();
            is_dangling.then(|| format!("{remote}/HEAD names a branch that is gone"))
        }
    };
    let fix = command!("git fetch", remote).then(command!("git remote set-head", remote, "--auto"));
    Ok(cause.map(|cause| Diagnosis::fault("remote", cause, fix)))
}

fn hook(repo: &Repo) -> Result<Diagnosis> {
    let (hook, install) = (GitHook::of(repo)?, tool!(Hook, "install"));
    Ok(match hook.presence() {
        Presence::Installed => Diagnosis::ok("hook", format!("{} is installed", hook.name)),
        Presence::CalledBy(caller) => Diagnosis::ok("hook", format!("{caller} calls the gate")),
        Presence::InConfig => Diagnosis::ok("hook", "a hook in git's config calls the gate"),
        Presence::Missing => Diagnosis::note("hook", "not installed, so unreviewed work can be pushed", install),
        Presence::NotExecutable => {
            let fix = command!("chmod +x", hook.path.display());
            Diagnosis::fault("hook", format!("{} is not executable, so git skips it", hook.name), fix)
        }
    })
}
