use std::io::{IsTerminal, Read};

use anyhow::{Context as _, Result};
use serde_json::json;

use super::output::to_stderr;
use super::{Context, Exit, sync};
use crate::error::refuse;
use crate::gate::git_hook::{GitHook, HookChange, Presence};
use crate::gate::hook_input::{BadLine, Update};
use crate::gate::{Denial, Push, PushDecision, hook_input, unknown_default};
use crate::git::{Repo, branches, remotes};
use crate::hint::tool;
use crate::loops::nesting;
use crate::util::join_truncated;

/// Bytes on a hook's stdin: over a million refs.
const MAX_INPUT: u64 = 256 << 20;

/// Install or run the git hook that refuses unapproved pushes
///
/// The gate reads state only: no reviewer, no check, no network. With [gate] publish, pre-push then sends the
/// receipts of what it lets through. With REVIEW_LOOP_DRAFT=1, pre-push lets unreviewed
/// work through to any branch but the default one and `targets`.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add the pre-push hook, or in a bare repository the pre-receive hook; one that is there keeps working
    Install,
    /// Undo `install`
    Uninstall,
    /// Judge a push in the clone that sends it, from the lines that git puts on stdin
    PrePush {
        /// The remote's name, or its URL
        remote: Option<String>,
        /// Its URL
        url: Option<String>,
    },
    /// Judge a push on the server that receives it, from the lines that git puts on stdin
    PreReceive,
    AgentStop(super::agent_stop::Args),
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    match args.action {
        Action::Install => install(cx),
        Action::Uninstall => uninstall(cx),
        Action::PrePush { remote, url } => pre_push(cx, remote, url),
        Action::PreReceive => pre_receive(cx),
        Action::AgentStop(args) => super::agent_stop::run(cx, args),
    }
}

fn install(cx: &Context) -> Result<Exit> {
    let repo = cx.repo()?;
    let hook = GitHook::of(repo)?;
    let (name, path) = (hook.name, hook.path.display());
    if let Some(file) = hook.per_worktree(repo)? {
        cx.warn(format!(
            "core.hooksPath is relative, so a worktree without {file} is not gated; commit it, or install it in each"
        ));
    }
    if let Some(refusal) = unknown_default(repo)? {
        cx.warn(format!("{}; {}", refusal.cause, refusal.hint));
    }
    // pre-commit shows its own hooks only one ref of a push, so the whole gate is worth having before it.
    if let Presence::CalledBy(caller @ ("husky" | "lefthook")) = hook.presence() {
        return report(cx, &hook, &HookChange::default(), format!("{caller} calls the gate already.\n"));
    }
    if hook.presence() == Presence::InConfig {
        return report(
            cx,
            &hook,
            &HookChange::default(),
            "A hook in git's config calls the gate already.\n".to_owned(),
        );
    }
    let manager = hook.manager().filter(|manager| *manager != "pre-commit");
    let outcome = hook.install()?;
    if let Some(manager) = manager {
        cx.warn(format!("{manager} may write its own hook over this one; docs/guide/team.md has a recipe that lasts"));
    }
    if ![repo.top(), repo.own_dir().parent()].into_iter().flatten().any(|ours| hook.path.starts_with(ours)) {
        cx.warn("the hooks folder is outside this repository, so every repository that shares it is gated too");
    }
    let mut text = match outcome.changed {
        true => format!("Installed the {name} hook: {path}\n"),
        false => format!("The {name} hook is installed already: {path}\n"),
    };
    text.extend(
        outcome.earlier_hook.iter().map(|kept| format!("The earlier hook runs after it: {}\n", kept.display())),
    );
    report(cx, &hook, &outcome, text)
}

fn uninstall(cx: &Context) -> Result<Exit> {
    nesting::refuse_inside_child(cx.repo()?)?;
    let hook = GitHook::of(cx.repo()?)?;
    let (outcome, name) = (hook.uninstall()?, hook.name);
    match hook.presence() {
        Presence::CalledBy(caller) => cx.warn(format!("{caller} still calls the gate; take it out there")),
        Presence::InConfig => cx.warn("a hook in git's config still calls the gate; take it out there"),
        Presence::Installed | Presence::NotExecutable | Presence::Missing => {}
    }
    let text = match (outcome.changed, &outcome.earlier_hook) {
        (false, _) => format!("The {name} hook is not installed.\n"),
        (true, None) => format!("Removed the {name} hook.\n"),
        (true, Some(_)) => format!("Removed the {name} hook, and put the earlier one back.\n"),
    };
    report(cx, &hook, &outcome, text)
}

fn report(cx: &Context, hook: &GitHook, outcome: &HookChange, text: String) -> Result<Exit> {
    let shown = |path: &Option<std::path::PathBuf>| path.as_ref().map(|path| path.display().to_string());
    if let Some(copy) = shown(&outcome.set_aside) {
        cx.warn(format!("the hook was edited, or came from another release; it is kept as {copy}"));
    }
    let value = json!({
        "hook": hook.name, "path": hook.path.display().to_string(), "changed": outcome.changed,
        "earlier_hook": shown(&outcome.earlier_hook),
    });
    cx.report_versioned(&value, || text)?;
    Ok(Exit::Done)
}

fn pre_push(cx: &Context, mut remote: Option<String>, url: Option<String>) -> Result<Exit> {
    let repo = cx.repo()?;
    repo.stay_offline();
    let mut updates = read_updates(hook_input::pre_push)?;
    if updates.is_empty() && remote.is_none() && variable("PRE_COMMIT").is_some() {
        let update = shown_by_pre_commit(repo)?;
        cx.info(format!("pre-commit shows its hooks one ref of a push, so only {} is judged", update.name));
        (updates, remote) = (vec![update], variable("PRE_COMMIT_REMOTE_NAME"));
    }
    let is_yes = |value: String| ["1", "true", "yes"].contains(&value.to_lowercase().as_str());
    let is_draft = variable("REVIEW_LOOP_DRAFT").is_some_and(is_yes);
    let push = Push::sending(repo, remote.as_deref().unwrap_or_default(), is_draft);
    let exit = rule_on(cx, &push, &updates)?;
    if let Some(remote) = remote {
        // A remote's name brings its settings along, but reads from its first URL, which a push need not go to.
        let place = url.filter(|url| repo.config(&format!("remote.{remote}.url")).as_ref() != Some(url));
        let needs = push.into_needs(&updates, exit == Exit::Done);
        match needs.and_then(|needs| needs.map(|it| it.publish(repo, place.as_ref().unwrap_or(&remote))).transpose()) {
            Ok(None) => {}
            Ok(Some(published)) => {
                sync::warn_of_gaps(&published, &remote);
                sync::receipts_sent(&published, &remote)
                    .into_iter()
                    .for_each(|line| cx.info(format!("review-loop: {line}")));
            }
            Err(error) => {
                to_stderr(&format!("warning: review-loop could not publish its receipts to {remote}: {error:#}"));
                to_stderr(&format!("hint: once that is cleared up, run `{}`", tool!(Sync, "--receipt", remote)));
            }
        }
    }
    Ok(exit)
}

fn pre_receive(cx: &Context) -> Result<Exit> {
    let repo = cx.repo()?;
    repo.stay_offline();
    let updates = read_updates(hook_input::pre_receive)?;
    rule_on(cx, &Push::receiving(repo, &updates)?, &updates)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn read_updates(parse: fn(&[u8]) -> Result<Vec<Update>, BadLine>) -> Result<Vec<Update>> {
    let stdin = std::io::stdin();
    if stdin.is_terminal() {
        refuse!(
            "this hook reads the refs of a push from stdin, which is a terminal",
            "ask about a commit with ",
            tool!(Verify),
            "; a hook manager must pass stdin on"
        );
    }
    let mut bytes = Vec::new();
    stdin.take(MAX_INPUT + 1).read_to_end(&mut bytes).context("cannot read the hook's input")?;
    if bytes.len() as u64 > MAX_INPUT {
        refuse!("the hook's input is over the limit of 256 MB", "push fewer refs at a time");
    }
    parse(&bytes).or_else(|BadLine { number, expected }| {
        refuse!("line {number} of the hook's input is not {expected}", "pass on what git gives the hook, unchanged")
    })
}

/// pre-commit keeps stdin to itself. Its `FROM_REF` is not always the remote's tip, so the tracking ref stands in.
fn shown_by_pre_commit(repo: &Repo) -> Result<Update> {
    let source = variable("PRE_COMMIT_LOCAL_BRANCH");
    // There is no `TO_REF` when the push takes in the first commit.
    let (Some(name), Some(pushed)) =
        (variable("PRE_COMMIT_REMOTE_BRANCH"), variable("PRE_COMMIT_TO_REF").or(source.clone()))
    else {
        refuse!("pre-commit named no ref that is being pushed", "ask about a commit with ", tool!(Verify))
    };
    let Some(new) = repo.resolve(&pushed)? else {
        refuse!("{pushed} is not a commit in this repository", "ask about one with ", tool!(Verify))
    };
    let remote = variable("PRE_COMMIT_REMOTE_NAME").and_then(|remote| remotes::by_name_or_url(repo, &remote));
    let tracked =
        remote.zip(name.strip_prefix("refs/heads/")).map(|(remote, name)| branches::find(repo, Some(&remote), name));
    let old = tracked.transpose()?.flatten().map(|branch| branch.tip.to_string());
    Ok(Update { source, name, old, new: Some(new.to_string()) })
}

/// One refused ref refuses the push. Each is reported, even with `--quiet`.
fn rule_on(cx: &Context, push: &Push<'_>, updates: &[Update]) -> Result<Exit> {
    let (mut exit, mut rulings) = (Exit::Done, Vec::new());
    for update in updates {
        let name = &update.name;
        rulings.push(match push.decide(update) {
            PushDecision::Allowed => json!({ "ref": name, "ruling": "allowed" }),
            PushDecision::Draft => {
                to_stderr(&format!("warning: {name} is unreviewed, and is pushed as a draft"));
                json!({ "ref": name, "ruling": "draft" })
            }
            PushDecision::Refused(Denial { error: refusal, files }) => {
                exit = Exit::WorkRemains;
                to_stderr(&format!("error: review-loop refuses {name}: {}", refusal.cause));
                if !files.is_empty() {
                    to_stderr(&format!("  files: {}", join_truncated(&files)));
                }
                to_stderr(&format!("hint: {}", refusal.hint));
                let next = refusal.hint.as_next_json();
                json!({ "ref": name, "ruling": "refused", "cause": refusal.cause, "files": files, "next": next })
            }
        });
    }
    let overrides = push.overrides();
    overrides.iter().for_each(|record| to_stderr(&format!("warning: {record}")));
    cx.report_versioned(
        &json!({ "allowed": exit == Exit::Done, "refs": rulings, "overrides": overrides }),
        String::new,
    )?;
    Ok(exit)
}
