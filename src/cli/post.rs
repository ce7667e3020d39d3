use std::fmt::Write;

use anyhow::Result;
use serde_json::json;

use super::start::pull_request_number;
use super::{Context, Exit, sync};
use crate::error::refuse;
use crate::forge::publish::{Action, Item, Post, Subject, publish};
use crate::forge::{CommitStatus, Project, fetch};
use crate::gate::publish::Needs;
use crate::git::branches;
use crate::hint::{Hint, tool};
use crate::loops::{Loop, delivery, nesting};
use crate::report::{strip_controls, table};
use crate::status::pull_request::{Judgement, Proposal, loop_for};

/// Put the review on the pull request: a summary, comments and a status
///
/// It works on GitHub, GitLab, Gitea and Forgejo, through whichever of gh, glab and tea is signed in to the remote's
/// host. The commit status `review-loop` is what `verify --pr` says. Posting again repeats nothing, and marks what was
/// fixed. The exit code is 0 once all is posted, whatever the status.
#[derive(clap::Args)]
pub struct Args {
    /// The pull request [default: the branch's]
    #[arg(long, value_name = "N", value_parser = pull_request_number)]
    pr: Option<u64>,
    /// Print all that would be posted, and post nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

pub fn run(cx: &Context, Args { pr, dry_run }: Args) -> Result<Exit> {
    let repo = cx.repo()?;
    nesting::refuse_inside_child(repo)?;
    let project = Project::at(repo, &fetch::remote(repo)?)?;
    let here = cx.find_loop()?;
    let pending = here.as_ref().filter(|found| !delivery::is_delivered(found).unwrap_or(false));
    let pull = match (pr.or(pending.and_then(|found| found.ledger.contract.pr)), &here) {
        (Some(number), _) => project.pull_request(number)?,
        (None, Some(found)) => project.pull_request_of(&found.branch)?,
        (None, None) => project.pull_request_of(&branches::current(repo)?)?,
    };
    let number = pull.number;
    if !pull.is_open {
        refuse!("pull request {number} is closed", "reopen it, or see the review with ", tool!(Report));
    }
    let proposal = Proposal::of(repo, &project, &pull)?;
    let is_chosen = |found: &Loop<'_>| found.is_named || (pr.is_none() && pending.is_some());
    let current = if here.as_ref().is_some_and(is_chosen) { here } else { loop_for(repo, &project, &pull)? };
    if current.is_none() {
        cx.info(format!("This clone has no loop for pull request {number}, so only the verdict is posted"));
    }

    let judgement = proposal.judge(repo, current.as_ref())?;
    if !dry_run && let Some(needs) = proposal.receipts_to_publish(&judgement)? {
        send_receipts(cx, &needs, &project.remote)?;
    }
    let Judgement { verdict, outcome, .. } = judgement;
    let (review, places) = current.as_ref().map(|current| proposal.review(current, &verdict)).transpose()?.unzip();
    let head = pull.head.to_string();
    let post = Post {
        status: CommitStatus { is_success: verdict.is_success(), description: verdict.description(&pull.base) },
        verdict: verdict.markdown(&head, &pull.base),
        review: review.as_ref(),
        places: places.unwrap_or_default(),
    };
    let published = publish(&project, &pull, &post, dry_run)?;
    published.warnings.iter().for_each(|warning| cx.warn(warning));

    let (cause, next) = outcome.err().map(|denial| (denial.error.cause, denial.error.hint)).unzip();
    let value = json!({
        "pr": number, "url": pull.url, "commit": head, "verified": verdict.is_success(), "cause": cause,
        "dry_run": dry_run, "posted": published.items, "next": next.as_ref().map(Hint::as_next_json),
    });
    cx.report_versioned(&value, || {
        let mut text = format!("{} {}\n", if dry_run { "Would post to" } else { "Posted to" }, pull.url);
        text += &table("  ", &published.items.iter().map(|item| row(item, dry_run)).collect::<Vec<_>>());
        for item in published.items.iter().filter(|item| dry_run && item.kind != Subject::Status) {
            if item.action != Action::InSummary {
                _ = write!(text, "\n--- {}\n{}\n", format!("{} {}", item.kind, item.name).trim(), item.body);
            }
        }
        if let Some((cause, next)) = cause.zip(next) {
            _ = write!(
                text,
                "{}Pull request {number} is refused: {cause}\nNext: {next}.\n",
                if dry_run { "\n" } else { "" }
            );
        }
        strip_controls(&text)
    })?;
    Ok(Exit::Done)
}

/// A maintainer who reviews a fork pushes nothing, so no hook does this for them.
fn send_receipts(cx: &Context, needs: &Needs, remote: &str) -> Result<()> {
    match needs.publish(cx.repo()?, remote) {
        Ok(published) => {
            sync::warn_of_gaps(&published, remote);
            sync::receipts_sent(&published, remote).into_iter().for_each(|line| cx.info(line));
        }
        Err(error) => {
            let again = tool!(Sync, "--receipt", remote);
            cx.warn(format!(
                "cannot publish the receipts: {error:#}; other clones may judge this otherwise until `{again}` does"
            ));
        }
    }
    Ok(())
}

fn row(item: &Item, dry_run: bool) -> Vec<String> {
    let action = match (item.action, dry_run) {
        (Action::Added, true) => "to add".to_owned(),
        (Action::Updated, true) => "to update".to_owned(),
        (Action::InSummary, _) => "in the summary".to_owned(),
        (Action::Added | Action::Updated | Action::Unchanged, _) => item.action.to_string(),
    };
    let (name, detail) = match item.kind {
        Subject::Status => (item.kind.to_string(), item.body.clone()),
        Subject::Summary => (item.kind.to_string(), String::new()),
        Subject::Finding => {
            (item.name.clone(), item.place.as_ref().map(|at| format!("{}:{}", at.file, at.line)).unwrap_or_default())
        }
    };
    vec![name, action, detail]
}
