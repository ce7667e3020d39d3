//! The next command to suggest in each state.

use anyhow::Result;

use super::{CurrentChange, Loop, candidate, load_config, stage};
use crate::git::{CapturedTree, Oid, Repo, move_worktree, pathspec, worktree};
use crate::hint::{Command, Hint, Next, command, hint, tool};
use crate::model::ledger::check_results;
use crate::model::{Candidate, CandidateMode, Finding, FindingState, Ledger, LeftOut, Omission, State};
use crate::util::Paths;

/// The next step for this work, which may have fallen behind another clone's. None once it is approved.
pub fn for_work(current: &Loop<'_>, work: &CurrentChange) -> Result<Option<Next>> {
    if work.is_here && candidate::needs_restore(current, work.head, work.captured.tree)? {
        return Ok(Some(Next::new(tool!(Restore), "another clone's snapshot is ahead of this working tree")));
    }
    let next = in_loop(&current.ledger, &work.candidate, &current.user());
    Ok(next.map(|next| {
        let instead = (next.command == tool!(Round)).then(|| replace_joined_reviewer(current, &work.candidate));
        instead.flatten().unwrap_or(next)
    }))
}

/// A reviewer that came with a teammate's finding may not be defined here, and then `round` is refused.
fn replace_joined_reviewer(current: &Loop<'_>, candidate: &Candidate) -> Option<Next> {
    let ledger = &current.ledger;
    let mut joined = ledger.reviewers_due(candidate);
    joined.retain(|name| ledger.joined.contains_key(name));
    let config = joined.first().and_then(|_| load_config::in_worktree(current.repo).ok())?;
    let is_defined = |name: &str| ledger.reviewer(name).is_some_and(|spec| config.reviewer(spec).is_some());
    let undefined = joined.iter().find(|name| !is_defined(name))?;
    let mut others = ledger.contract.reviewers.iter().map(|spec| spec.name.as_str());
    let other = others.find(|name| is_defined(name) && !ledger.is_linter(name)).unwrap_or("manual");
    Some(Next::new(
        tool!(Amend, "--replace", format!("{undefined}={other}"), "-m WHY"),
        format!("{undefined} came with a finding, and is not defined here: define it, or have a person replace it"),
    ))
}

/// The next step in the loop for `user`, or None once the candidate is approved.
pub fn in_loop(ledger: &Ledger, candidate: &Candidate, user: &str) -> Option<Next> {
    let accept = |ids: Vec<&str>| tool!(Accept, ..ids, "-m WHY");
    let blocking = || ledger.blocking().map(|finding| finding.id.as_str()).collect::<Vec<_>>();
    Some(match ledger.state(candidate) {
        State::Converged | State::Accepted | State::Delivered | State::None => return None,
        State::Abandoned => Next::new(tool!(Run), "this loop was abandoned; start a new one"),
        State::ChecksFailed => {
            let names: Vec<&str> = check_results::failed(ledger, candidate).map(|run| run.name.as_str()).collect();
            Next::new(tool!(Round), hint!("make the check ", names.join(", "), " pass, then run ", tool!(Round)))
        }
        State::Incomplete => next_review(ledger, candidate),
        State::Stuck if ledger.stuck(candidate).next().is_none() => Next::new(
            accept(blocking()),
            hint!("a linter cannot answer a dispute: change the code and run ", tool!(Round), ", or take the risk"),
        ),
        State::Stuck => Next::new(
            accept(ledger.stuck(candidate).map(|finding| finding.id.as_str()).collect()),
            hint!("a person must decide: change the code and run ", tool!(Round), ", or take the risk"),
        ),
        State::Plateau => Next::new(
            accept(blocking()),
            hint!("two rounds left the same findings: fix them by hand and run ", tool!(Round), ", or take the risk"),
        ),
        State::Exhausted => {
            let can_accept = ledger.contract.reviewers.iter().all(|spec| ledger.has_seen(&spec.name, candidate));
            let or_accept = if can_accept && !blocking().is_empty() {
                hint!("take the risk with ", accept(blocking()), ", or ")
            } else {
                Hint::default()
            };
            let spent = if ledger.is_out_of_tokens() { "usage has passed `max_tokens`" } else { "the budget is spent" };
            Next::new(
                tool!(Extend, "-m WHY"),
                hint!("{spent}, so a person must decide: ", or_accept, "grant another round"),
            )
        }
        State::NeedsFixes if ledger.blocking().all(Finding::is_from_raise) => for_raised_findings(ledger, user),
        State::NeedsFixes => {
            let fix = match ledger.contract.candidate {
                CandidateMode::Worktree => "fix these and run ",
                CandidateMode::Staged => "fix these, stage that, and run ",
                CandidateMode::Commits => "fix these, commit that, and run ",
            };
            Next::new(tool!(Round), hint!(fix, tool!(Round), ", or answer with ", tool!(Mark)))
        }
        State::NeedsReview if ledger.reviewers_due(candidate).is_empty() => {
            Next::new(tool!(Round), "the reviewers are content; record the approval, which spends no round")
        }
        State::NeedsReview if ledger.blocking().any(|finding| ledger.awaits_answer(finding)) => {
            Next::new(tool!(Round), "have the reviewers answer")
        }
        State::NeedsReview => Next::new(tool!(Round), "have the change reviewed"),
    })
}

/// No reviewer is asked about findings from `raise`.
fn for_raised_findings(ledger: &Ledger, user: &str) -> Next {
    let (own, theirs): (Vec<&Finding>, Vec<&Finding>) =
        ledger.blocking().partition(|finding| finding.may_be_closed_by(user));
    let ids = |findings: &[&Finding]| findings.iter().map(|finding| finding.id.clone()).collect::<Vec<_>>();
    let open: Vec<&Finding> = theirs.iter().copied().filter(|finding| finding.state() == FindingState::Open).collect();
    match (theirs.first(), open.first()) {
        (None, _) => Next::new(
            tool!(Mark, ..ids(&own), "resolved"),
            "only your own findings are left; close them once they are dealt with",
        ),
        (Some(_), Some(finding)) => Next::new(
            tool!(Mark, ..ids(&open), "fix-applied"),
            format!("only {} can close {}: dispute it, or fix it and say so", finding.resolver(), finding.id),
        ),
        (Some(finding), None) => Next::new(
            tool!(Accept, ..ids(&theirs), "-m WHY"),
            hint!(
                format!("only {} can close {}: send them the work with ", finding.resolver(), finding.id),
                tool!(Sync, "--snapshot"),
                ", or take the risk"
            ),
        ),
    }
}

fn next_review(ledger: &Ledger, candidate: &Candidate) -> Next {
    let mut missing = ledger.missing(candidate);
    // Asking a reviewer that cannot be reached would never get to a backup that only `brief` can ask.
    let awaited = missing.clone();
    missing
        .retain(|name| !ledger.standing_in(name, candidate).is_some_and(|it| it.manual && awaited.contains(&it.name)));
    let is_manual = |name: &String| ledger.reviewer(name).is_some_and(|spec| spec.manual);
    let Some(name) = missing.first().filter(|_| missing.iter().all(is_manual)) else {
        let (names, is_futile) =
            (missing.join(", "), missing.iter().all(|name| ledger.repeats_failure(name, candidate)));
        let ask = if is_futile { format!("mend what keeps stopping {names}, and ask") } else { format!("ask {names}") };
        return Next::new(tool!(Round), format!("{ask} again, which spends no new round"));
    };
    // The reply to a brief of another round would spend that round too.
    let printed_in = ledger.unanswered_briefs(name).pop().and_then(|(event, ..)| ledger.round_of.get(&event.id));
    if printed_in.copied() == ledger.round_on(candidate) {
        let which = ledger.ambiguous_brief_id(name).into_iter().flat_map(|id| ["--brief", id]);
        Next::new(tool!(Submit, name, ..which), format!("pass {name}'s reply, on stdin or as a file"))
    } else {
        Next::new(tool!(Brief, name), format!("give {name} the brief"))
    }
}

/// The command that makes HEAD's tree the candidate's.
pub fn commit_step(current: &Loop<'_>, work: &CurrentChange) -> Next {
    let contract = &current.ledger.contract;
    let untracked = &work.captured.untracked;
    if !untracked.is_empty() {
        // A named file may lie outside the sparse checkout, where `git add` refuses it.
        let may_be_refused = !contract.paths.is_empty() && current.repo.config_is_true("core.sparseCheckout");
        let specs = pathspec::of_files(untracked).filter(|_| !may_be_refused);
        let command = specs.map_or_else(|| tool!(Restore, "--staged"), |specs| command!("git add --", ..specs));
        return Next::new(command, "the approved tree has untracked files; ignore strays, or add them and commit");
    }
    let is_first = work.head.is_none_or(|head| head == work.base);
    let subject = contract.intent.lines().find(|line| !line.trim().is_empty()).filter(|_| is_first);
    let subject = subject.unwrap_or(if is_first { "Add the reviewed change" } else { "Address review findings" });
    Next::new(commit_command(current, work, subject), "commit the approved tree as it is")
}

/// The plainest commit that gives the tree. A plain one takes all that is staged, and one with `-a` or with paths takes
/// files from the working tree.
fn commit_command(current: &Loop<'_>, work: &CurrentChange, subject: &str) -> Command {
    let (repo, contract, tree) = (current.repo, &current.ledger.contract, work.captured.tree);
    let commit = command!("git commit -m", subject);
    let with_paths = || committable_paths(current, work).map(|specs| command!("git commit -m", subject, "--", ..specs));
    let of_index = || stage::index_before_and_after(current, work).is_ok_and(|(_, after)| after == tree);
    let through_other_index = || {
        let index = format!("GIT_INDEX_FILE={}", repo.own_dir().with_file_name("review-loop-index").display());
        command!("env", index, "git read-tree", tree).then(command!("env", index, "git commit -m", subject))
    };
    match contract.candidate {
        CandidateMode::Commits => commit,
        CandidateMode::Staged if contract.paths.is_empty() || of_index() => commit,
        CandidateMode::Staged => with_paths().unwrap_or_else(through_other_index),
        CandidateMode::Worktree if contract.paths.is_empty() && !has_left_out_file(repo, tree, &work.captured) => {
            command!("git commit -a -m", subject)
        }
        CandidateMode::Worktree => with_paths().unwrap_or_else(|| {
            tool!(Restore, "--staged").then(if of_index() { commit } else { through_other_index() })
        }),
    }
}

/// The loop's paths as arguments, if `git commit` with them gives the candidate's tree.
fn committable_paths(current: &Loop<'_>, work: &CurrentChange) -> Option<Vec<String>> {
    let (repo, contract, tree) = (current.repo, &current.ledger.contract, work.captured.tree);
    // Git commits no part of a merge.
    if contract.paths.is_empty() || move_worktree::unfinished_operation(repo).is_some() {
        return None;
    }
    let trees = [repo.tree_of(work.head.unwrap_or(repo.empty_tree())).ok()?, tree];
    let on_disk = if contract.candidate == CandidateMode::Worktree {
        work.captured.clone()
    } else {
        let (owned, exclude) = (Paths::owned(&contract.paths), Paths::patterns(&contract.policy.exclude));
        let on_disk = worktree::capture_tree(repo, work.head, CandidateMode::Worktree, &owned, &exclude).ok()?;
        Some(on_disk).filter(|on_disk| on_disk.tree == tree && on_disk.untracked.is_empty())?
    };
    // Git fails on a path that matches no file, and reads patterns in its own way.
    let is_known =
        |path: &String| trees.iter().any(|&tree| has_entry(repo, tree, path)) && !path.contains(['*', '?', '[', '{']);
    // It would also put back a file that was taken out with `git rm --cached`.
    let is_exact =
        contract.paths.iter().all(is_known) && !trees.iter().any(|&tree| has_left_out_file(repo, tree, &on_disk));
    pathspec::of_files(&contract.paths).filter(|_| is_exact)
}

fn has_entry(repo: &Repo, tree: Oid, name: &str) -> bool {
    repo.entry_at(tree, name.as_bytes()).is_ok_and(|entry| entry.is_some())
}

/// Whether the tree has a file whose copy on the disk was left out.
fn has_left_out_file(repo: &Repo, tree: Oid, captured: &CapturedTree) -> bool {
    let may_be_tracked = |left: &&LeftOut| [Omission::NoLongerTracked, Omission::Placeholder].contains(&left.why);
    captured
        .left_out
        .iter()
        .filter(may_be_tracked)
        .any(|left| repo.file_at(tree, &left.path).is_ok_and(|id| id.is_some()))
}

/// A loop's paths, as arguments for `run`, `start` or `amend` in the current folder.
pub fn pathspecs(paths: &[String]) -> Vec<String> {
    if paths.is_empty() { vec![":/".to_owned()] } else { paths.iter().map(|path| pathspec::from_top(path)).collect() }
}
