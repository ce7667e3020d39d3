use std::path::PathBuf;

use anyhow::Result;

use super::{Context, Exit, non_blank, progress};
use crate::config::Flags;
use crate::error::refuse;
use crate::loops::{StartRequest, TargetRequest, load_config, pull_request};
use crate::model::CandidateMode;
use crate::{agents, loops};

/// Set a review up, without asking the reviewers yet
///
/// The contract holds the base, the paths, the intent, the reviewers and the rules; later edits to [loop] in the
/// config do not change it. No reviewer runs until `round`. Refused while the branch has a loop that is not settled.
#[derive(clap::Args)]
pub struct Args {
    /// What the change is for [default: the commit subjects]
    #[arg(short, long = "message", value_name = "INTENT", value_parser = non_blank)]
    message: Option<String>,
    /// Measure the change against REV [default: the nearest of the default branch, `targets` and a stack's parent]
    #[arg(long, value_name = "REV", group = "target")]
    base: Option<String>,
    /// Measure the change against the empty tree
    #[arg(long, group = "target")]
    root: bool,
    /// Review this pull request against its base; if HEAD lacks it, it is checked out as the branch pr-N
    #[arg(long, value_name = "N", group = "target", value_parser = pull_request_number)]
    pr: Option<u64>,
    /// Take HEAD with all uncommitted changes and untracked files (the default)
    #[arg(long, group = "candidate")]
    worktree: bool,
    /// Take the index
    #[arg(long, group = "candidate")]
    staged: bool,
    /// Take HEAD
    #[arg(long, group = "candidate")]
    commits: bool,
    /// Review the paths' files as they stand, changed or not
    #[arg(long)]
    whole: bool,
    /// What reviewers should leave alone (repeatable)
    #[arg(long, value_name = "TEXT", value_parser = non_blank)]
    out_of_scope: Vec<String>,
    /// What must hold for the change to be done (repeatable)
    #[arg(long, value_name = "TEXT", value_parser = non_blank)]
    acceptance: Vec<String>,
    /// What reviewers should look at most
    #[arg(long, value_name = "TEXT", value_parser = non_blank)]
    focus: Option<String>,
    /// The same, from a file
    #[arg(long, value_name = "FILE", conflicts_with = "focus")]
    focus_file: Option<PathBuf>,
    /// A Markdown plan with the intent, conventions and completion criteria
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// An audit that states VERIFIED PASS
    #[arg(long, value_name = "FILE")]
    audit: Option<PathBuf>,
    /// A reviewer: codex, claude, gemini, opencode, manual or one of the config's (repeatable)
    #[arg(long = "reviewer", value_name = "NAME")]
    reviewers: Vec<String>,
    /// The model to ask for; for several agents, NAME=MODEL,NAME=MODEL
    #[arg(long)]
    model: Option<String>,
    /// The budget of rounds [default: 3]
    #[arg(long, value_name = "N")]
    rounds: Option<u32>,
    /// standard, dual, second-opinion, autofix or one of the config's
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
    /// Review only the changes inside these
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn pull_request_number(text: &str) -> Result<u64, &'static str> {
    let number = text.strip_prefix('#').unwrap_or(text).parse().ok();
    number.filter(|&number| number > 0).ok_or("give the pull request's number, as in --pr 7")
}

/// `run 482` would otherwise say that there is nothing to review in the file 482.
fn refuse_a_number_as_a_path(cx: &Context, paths: &[PathBuf]) -> Result<()> {
    let repo = cx.repo()?;
    for path in paths.iter().filter(|path| path.symlink_metadata().is_err()) {
        let Some(number) = path.to_str().and_then(|text| pull_request_number(text).ok()) else { continue };
        let committed = repo.tree_of(repo.head()?.unwrap_or(repo.empty_tree()))?;
        if repo.entry_at(committed, cx.path(path)?.as_bytes())?.is_none() {
            let path = path.display();
            refuse!(
                "{path} is taken as a path, and there is no such file",
                "for the pull request, write `--pr {number}` in its place; for a deleted file, ./{path}"
            );
        }
    }
    Ok(())
}

impl Args {
    /// Reads the files that the flags name, and then goes to the pull request, if one is named.
    /// `fix` is whether a fixer will run, unless the config decides that.
    pub fn request(self, cx: &Context, fix: Option<bool>) -> Result<StartRequest> {
        cx.repo()?.require_top()?;
        if self.pr.is_some() && cx.globals.selector.is_some() {
            refuse!("--pr and --loop each say which loop is meant", "drop one of them");
        }
        if self.pr.is_none() {
            refuse_a_number_as_a_path(cx, &self.paths)?;
        }
        let read = |flag, path: &PathBuf| anyhow::Ok((path.display().to_string(), load_config::read_text(flag, path)?));
        let plan = self.plan.as_ref().map(|path| read("--plan", path)).transpose()?;
        let audit = self.audit.as_ref().map(|path| read("--audit", path)).transpose()?;
        let focus = self.focus_file.as_ref().map(|path| load_config::read_text("--focus-file", path)).transpose()?;
        let modes = [
            (self.worktree, CandidateMode::Worktree),
            (self.staged, CandidateMode::Staged),
            (self.commits, CandidateMode::Commits),
        ];
        let mut request = StartRequest {
            intent: self.message,
            target: target(self.base, self.root),
            pr: self.pr,
            paths: cx.owned_paths(&self.paths)?,
            whole: self.whole,
            out_of_scope: self.out_of_scope,
            acceptance: self.acceptance,
            focus: self.focus.or(focus),
            plan: plan
                .map(|(name, text)| crate::loops::start::read_plan(&name, &text, &|word| which::which(word).is_ok()))
                .transpose()?,
            audit: audit.map(|(name, text)| crate::loops::start::read_audit(&name, &text)).transpose()?,
            flags: Flags {
                preset: self.preset,
                reviewers: self.reviewers,
                model: self.model,
                rounds: self.rounds,
                candidate: modes.into_iter().find_map(|(is_asked, mode)| is_asked.then_some(mode)),
            },
        };
        let entered = pull_request::prepare(cx.repo()?, &mut request, fix, &agents::installed)?;
        if let Some(branch) = entered.switched_to {
            cx.info(format!("Switched to {branch}, which holds the pull request"));
        }
        if entered.is_ahead {
            cx.warn("HEAD has commits that the pull request lacks, so this review is not of the pull request alone");
        }
        Ok(request)
    }
}

pub fn target(base: Option<String>, root: bool) -> TargetRequest {
    base.map_or(if root { TargetRequest::Root } else { TargetRequest::Nearest }, TargetRequest::Revision)
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    if cx.globals.selector.is_some() {
        refuse!("a loop starts on the current branch, so --loop has no meaning here", "drop --loop");
    }
    let mut current = loops::start(cx.repo()?, &args.request(cx, Some(false))?, &agents::installed)?.current;
    current.commit("start")?;
    cx.info(progress::describe(current.ledger.newest_snapshot(), &current.ledger.contract.target));
    cx.print_status_ok(&current)
}
