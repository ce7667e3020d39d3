use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::Result;
use serde_json::json;

use super::output::to_stderr;
use super::{Context, Exit};
use crate::error::UserError;
use crate::gate::publish::{self, Needs, Published};
use crate::git::{Repo, branches};
use crate::hint::{hint, tool};
use crate::loops;
use crate::loops::{SyncRequest, Synced};
use crate::report::strip_controls;
use crate::util::{join_truncated, pluralize, short};

/// Fetch and push this branch's reviews
///
/// No branch is pushed, but a loop holds its snapshots: the remote gets their commits, their uncommitted changes
/// and their untracked files, with the briefs and replies. Heads that a pushed head contains are deleted there.
/// With --receipt it gets none of that, but only what `verify` needs. Either way, ended approvals are withdrawn.
#[derive(clap::Args)]
pub struct Args {
    /// A remote's name or URL [default: the one that the branch pushes to]
    remote: Option<String>,
    /// Sync every loop, of any branch
    #[arg(long)]
    all: bool,
    /// First record the edits made since the last round, for another clone to restore
    #[arg(long)]
    snapshot: bool,
    /// Publish only the receipts that the branch's tip needs to pass `verify`
    #[arg(long, conflicts_with_all = ["all", "snapshot"])]
    receipt: bool,
}

pub fn run(cx: &Context, Args { remote, all, snapshot, receipt }: Args) -> Result<Exit> {
    if receipt {
        return sync_receipts(cx, remote.as_deref());
    }
    let request = SyncRequest { remote: remote.as_deref(), selector: cx.globals.selector.as_deref(), all, snapshot };
    let synced = loops::sync(cx.repo()?, &request)?;
    let mut damaged = Vec::new();
    for fault in &synced.damaged {
        cx.warn(format!("{}; it was not pushed", fault.to_error().cause));
        damaged.push(json!({ "loop": fault.id, "branch": fault.branch, "error": fault.cause }));
    }
    let (branch, mut needs) = (branches::current(cx.repo()?)?, Needs::default());
    if publish::is_wanted(cx.repo()?, cx.repo()?.head()?) {
        needs.loops.extend(synced.loops.iter().map(|traded| traded.id.clone()));
        if let Some(head) = cx.repo()?.head()? {
            needs.add_faults_of(cx.repo()?, &branch, head)?;
        }
    }
    let may_withdraw = synced.has_receipts || !needs.loops.is_empty();
    let published = may_withdraw.then(|| send(cx.repo()?, &needs, &synced.remote)).transpose()?.unwrap_or_default();
    let value = json!({
        "remote": synced.remote, "loops": synced.loops, "damaged": damaged, "withdrawals": published.withdrawals,
        "objections": published.objections, "liftings": published.liftings,
    });
    let withdrawn = receipts_sent(&published, &synced.remote).map(|line| line + "\n").unwrap_or_default();
    cx.report_versioned(&value, || strip_controls(&(text(&synced, all) + &withdrawn)))?;

    // The loops of a stack's lower branches come after those that were asked for.
    let is_asked_for = |branch: &str| all || synced.loops.first().is_some_and(|first| first.branch == branch);
    let mut arrived = synced
        .loops
        .iter()
        .filter(|traded| traded.new_snapshot && (traded.branch == branch || is_asked_for(&traded.branch)));
    if arrived.clone().any(|traded| traded.branch == branch) {
        cx.info("hint: a new snapshot has arrived; `git review-loop restore` brings its files here");
    } else if let (Some(traded), None) = (arrived.next(), arrived.next()) {
        cx.info(format!("hint: `{}` brings its branch and files here", tool!(Restore).on_loop(short(&traded.id))));
    }
    Ok(Exit::Done)
}

fn sync_receipts(cx: &Context, remote: Option<&str>) -> Result<Exit> {
    let repo = cx.repo()?;
    loops::nesting::refuse_inside_child(repo)?;
    let here = branches::current(repo)?;
    let branch = match &cx.globals.selector {
        Some(name) if branches::find(repo, None, name)?.is_some() => name.clone(),
        Some(_) => cx.open_loop()?.branch,
        None => here.clone(),
    };
    let revision = if branch == here { "HEAD".to_owned() } else { format!("refs/heads/{branch}") };
    let (remote, commit) = (loops::sync::remote_for(repo, remote, &branch)?, repo.require_commit(&revision)?);
    let mut needs = Needs::default();
    needs.add_faults_of(repo, &branch, commit)?;
    needs.fetch_objections(repo, &remote).map_err(|error| out_of_reach(&error, &remote))?;
    let passes = needs.add_commit(repo, &branch, commit)?;
    let published = send(repo, &needs, &remote)?;
    warn_of_gaps(&published, &remote);
    let is_whole = passes && published.withdrawn_elsewhere.is_empty() && published.unproven.is_empty();
    let value = json!({
        "remote": remote, "receipts": published.receipts, "withdrawals": published.withdrawals,
        "objections": published.objections, "liftings": published.liftings, "complete": is_whole,
    });
    cx.report_versioned(&value, || {
        let up_to_date = || is_whole.then(|| format!("{remote} has every receipt that {branch} needs."));
        let why = hint!("see why with ", tool!(Verify, ..(branch != here).then_some(&branch)));
        let refused = (!passes).then(|| format!("The gate refuses {branch}, so it has no receipt.\nNext: {why}."));
        let lines = receipts_sent(&published, &remote).or_else(up_to_date).into_iter().chain(refused);
        strip_controls(&lines.map(|line| line + "\n").collect::<String>())
    })?;
    Ok(if is_whole { Exit::Done } else { Exit::WorkRemains })
}

fn send(repo: &Repo, needs: &Needs, remote: &str) -> Result<Published> {
    Ok(needs.publish(repo, remote).map_err(|error| out_of_reach(&error, remote))?)
}

fn out_of_reach(error: &anyhow::Error, remote: &str) -> UserError {
    let hint = "nothing is lost; the remote must be within reach, and take refs/review-loop-receipts/*";
    UserError::new(format!("cannot bring the receipts on {remote} up to date: {error:#}"), hint)
}

pub(super) fn receipts_sent(published: &Published, remote: &str) -> Option<String> {
    let Published { receipts, withdrawals, objections, liftings, .. } = *published;
    let counts =
        [(receipts, "receipt"), (withdrawals, "withdrawal"), (objections, "objection"), (liftings, "lifted objection")];
    let sent: Vec<String> =
        counts.iter().filter(|(count, _)| *count > 0).map(|&(count, what)| pluralize(count, what)).collect();
    (!sent.is_empty()).then(|| format!("Published {} to {remote}.", sent.join(", ")))
}

/// Even with `--quiet`, as `verify` will refuse what was pushed.
pub(super) fn warn_of_gaps(published: &Published, remote: &str) {
    for id in published.withdrawn_elsewhere.iter().map(|id| short(id)) {
        to_stderr(&format!("warning: another clone withdrew the approval of loop {id}, so it gets no receipt"));
        to_stderr(&format!("hint: see what to do with `{}`", tool!(Verify)));
    }
    if published.objected_elsewhere {
        to_stderr("warning: another clone has found a fault in this work, so it needs an approval of its own");
        to_stderr(&format!("hint: see what to do with `{}`", tool!(Verify)));
    }
    for id in published.unproven.iter().map(|id| short(id)) {
        to_stderr(&format!(
            "warning: the gate requires signed state, and no receipt can prove what loop {id} says of this tree"
        ));
        to_stderr(&format!("hint: publish the loop itself with `{}`", tool!(Sync, remote).on_loop(id)));
    }
}

fn text(Synced { remote, loops, damaged, .. }: &Synced, all: bool) -> String {
    let mut text = String::new();
    for traded in loops.iter().filter(|traded| traded.received + traded.pushed > 0) {
        let received = (traded.received > 0).then(|| format!("received {}", pluralize(traded.received, "event")));
        let moves: Vec<String> =
            received.into_iter().chain((traded.pushed > 0).then(|| format!("pushed to {remote}"))).collect();
        _ = writeln!(text, "Loop {} on {}: {}", short(&traded.id), traded.branch, moves.join(", "));
        let mut published = |what: &str, files: &BTreeSet<String>| {
            if !files.is_empty() {
                _ = writeln!(text, "  published {what}: {}", join_truncated(&Vec::from_iter(files)));
            }
        };
        published("uncommitted changes", &traded.uncommitted);
        published("untracked files", &traded.untracked);
    }
    match (loops.is_empty() && damaged.is_empty(), all) {
        (true, true) => format!("No loops here or on {remote}.\n"),
        (true, false) => format!("This branch has no loop here or on {remote}; --all syncs those of other branches.\n"),
        (false, _) if text.is_empty() && !loops.is_empty() => format!("Up to date with {remote}.\n"),
        (false, _) => text,
    }
}
