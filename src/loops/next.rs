//! The next command to suggest in each state.

use super::{CurrentChange, Loop};
use crate::git::worktree;
use crate::hint::{Command, Hint, Next, command, hint, tool};
use crate::model::ledger::check_results;
use crate::model::{Candidate, CandidateMode, Finding, FindingState, Ledger, State};
use crate::util::Paths;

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
            Next::new(
                tool!(Extend, "-m WHY"),
                hint!("the budget is spent, so a person must decide: ", or_accept, "grant another round"),
            )
        }
        State::NeedsFixes if ledger.blocking().all(Finding::is_from_raise) => for_raised_findings(ledger, user),
        State::NeedsFixes => {
            Next::new(tool!(Round), hint!("fix these and run ", tool!(Round), ", or answer with ", tool!(Mark)))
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
    let missing = ledger.missing(candidate);
    let is_manual = |name: &String| ledger.reviewer(name).is_some_and(|spec| spec.manual);
    let Some(name) = missing.first().filter(|_| missing.iter().all(is_manual)) else {
        return Next::new(tool!(Round), format!("ask {} again, which spends no new round", missing.join(", ")));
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
        let command = command!("git add --", ..pathspecs(untracked));
        return Next::new(command, "the approved tree has untracked files; add them, then commit");
    }
    let is_first = work.head.is_none_or(|head| head == work.base);
    let subject = contract.intent.lines().next().filter(|_| is_first);
    let subject = subject.unwrap_or(if is_first { "Add the reviewed change" } else { "Address review findings" });

    let command = match contract.candidate {
        CandidateMode::Staged if !contract.paths.is_empty() => commit_of_staged_paths(current, work, subject),
        CandidateMode::Staged | CandidateMode::Commits => command!("git commit -m", subject),
        CandidateMode::Worktree if contract.paths.is_empty() => command!("git commit -a -m", subject),
        CandidateMode::Worktree => command!("git commit -m", subject, "--", ..pathspecs(&contract.paths)),
    };
    Next::new(command, "commit the approved tree as it is")
}

/// A plain commit takes all that is staged, and one with paths takes them from the working tree.
fn commit_of_staged_paths(current: &Loop<'_>, work: &CurrentChange, subject: &str) -> Command {
    let (paths, tree) = (&current.ledger.contract.paths, work.captured.tree);
    let gives_tree = |mode, paths: &[String]| {
        let taken = worktree::capture_tree(
            current.repo,
            work.head,
            mode,
            &Paths::owned(paths),
            &Paths::patterns(&current.ledger.contract.policy.exclude),
        );
        taken.is_ok_and(|taken| taken.tree == tree && taken.untracked.is_empty())
    };
    if gives_tree(CandidateMode::Staged, &[]) {
        command!("git commit -m", subject)
    } else if gives_tree(CandidateMode::Worktree, paths) {
        command!("git commit -m", subject, "--", ..pathspecs(paths))
    } else {
        let index = format!("GIT_INDEX_FILE={}", current.repo.own_dir().with_file_name("review-loop-index").display());
        command!("env", index, "git read-tree", tree).then(command!("env", index, "git commit -m", subject))
    }
}

/// Paths from the top of the repository, as arguments that mean the same in any of its folders.
pub fn pathspecs(paths: &[String]) -> Vec<String> {
    let is_at_top =
        std::env::var_os("GIT_PREFIX").is_none_or(|prefix| prefix.is_empty()) && std::path::Path::new(".git").exists();
    let spell = |path: &String| if is_at_top { path.clone() } else { format!(":/{path}") };
    if paths.is_empty() { vec![":/".to_owned()] } else { paths.iter().map(spell).collect() }
}
