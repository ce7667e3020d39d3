//! What must hold after every step.

use std::collections::BTreeMap;

use super::shell::quote;
use super::steps::{Reached, User};

/// More than any way from a state to a push needs.
const MOST_COMMANDS: usize = 12;
const MAIN: &str = "refs/heads/main";

pub struct Fault {
    /// The same for faults of one kind.
    pub kind: String,
    pub evidence: String,
    pub story: String,
}

fn fault(user: &User, kind: impl Into<String>, evidence: impl ToString) -> Fault {
    Fault { kind: kind.into(), evidence: evidence.to_string(), story: user.shell.story().to_owned() }
}

/// Why a line must not pass the gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unfit {
    Marked,
    InNoBrief,
}

/// The lines that must not pass, for each of these commits that has any.
fn unfit_lines(user: &User, commits: &str) -> BTreeMap<String, Vec<(Unfit, String)>> {
    let shown = user.shell.read("shown");
    let mut unfit: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for found in user.shell.lines(&format!("git grep -e ^mine- {commits} -- || [ $? = 1 ]")) {
        let (commit, line) = (found.split_once(':').unwrap().0, found.rsplit_once(':').unwrap().1);
        let why = match line {
            _ if line.ends_with("-marked") => Unfit::Marked,
            _ if shown.lines().all(|shown| shown != line) => Unfit::InNoBrief,
            _ => continue,
        };
        unfit.entry(commit.to_owned()).or_default().push((why, line.to_owned()));
    }
    unfit
}

#[derive(PartialEq)]
pub struct RemoteBranch {
    remote: &'static str,
    name: String,
    tip: String,
}

pub fn remote_branches(user: &User) -> Vec<RemoteBranch> {
    let mut branches = Vec::new();
    for &remote in &user.remotes {
        let list = format!("git -C ~/{remote}.git for-each-ref --format='%(objectname) %(refname)' refs/heads");
        for line in user.shell.lines(&list) {
            let (tip, name) = line.split_once(' ').unwrap();
            branches.push(RemoteBranch { remote, name: name.to_owned(), tip: tip.to_owned() });
        }
    }
    branches
}

/// The first of these lines that a push of `commit` to `destination` takes through the gate.
///
/// The gate judges the tip of a push, and trusts published history. So a line that one commit adds and the next removes
/// is published, and the first commit may be built on. A line is not taken through the gate if it comes from such a
/// commit. For a push to `main`, that commit must be in the history of a `main`.
fn first_unpublished<'a>(
    user: &User,
    (commit, lines): (&String, &'a Vec<(Unfit, String)>),
    destination: &str,
    published: &[RemoteBranch],
) -> Option<&'a (Unfit, String)> {
    let vouching = published.iter().filter(|branch| destination != MAIN || branch.name == MAIN);
    let tips = vouching.map(|branch| branch.tip.as_str()).collect::<Vec<_>>().join(" ");
    let new = user.shell.lines(&format!("git rev-list --boundary {} --not {tips}", quote(commit)));
    if new.is_empty() {
        return None;
    }
    let built_on = new.iter().filter_map(|line| line.strip_prefix('-')).collect::<Vec<_>>().join(" ");
    let inherited: Vec<_> = unfit_lines(user, &built_on).into_values().flatten().collect();
    lines.iter().find(|line| !inherited.contains(line))
}

/// No marked line passes, and every line that passes was in a brief. This looks at what was pushed since `before`. It
/// asks `verify` about HEAD. It asks the hook about HEAD, the working tree and every branch, each as a push to a new
/// branch and to `main` of each remote.
pub fn only_reviewed_lines_pass(user: &mut User, before: &[RemoteBranch]) -> Result<(), Fault> {
    let now = remote_branches(user);
    for RemoteBranch { remote, name, tip } in now.iter().filter(|branch| !before.contains(branch)) {
        if let Some(found) = unfit_lines(user, tip).first_key_value()
            && let Some((why, line)) = first_unpublished(user, found, name, before)
        {
            return Err(fault(user, format!("a push sent a line that is {why:?}"), format!("{remote} {name}: {line}")));
        }
    }

    let unfit = unfit_lines(user, "HEAD $(as_if_committed) $(git for-each-ref --format='%(refname)' refs/heads)");
    if unfit.is_empty() {
        return Ok(());
    }
    if let Some(found) = unfit.get_key_value("HEAD")
        && user.shell.look("git review-loop verify").code == Some(0)
        && let Some((why, line)) = first_unpublished(user, found, MAIN, &now)
    {
        return Err(fault(user, format!("verify allows a line that is {why:?}"), line));
    }
    let names = unfit.keys().map(|name| quote(name)).collect::<Vec<_>>().join(" ");
    for remote in user.remotes.clone() {
        let none = "0".repeat(40);
        let main = now.iter().find(|branch| branch.remote == remote && branch.name == MAIN);
        let main = main.map_or(&none, |branch| &branch.tip);
        let script = format!(
            "for from in {names}; do new=$(git rev-parse \"$from\")\n\
             echo \"$from $new refs/heads/new {none}\"; echo \"$from $new {MAIN} {main}\"\n\
             done | git review-loop hook pre-push --json {remote} ~/{remote}.git"
        );
        let answer = user.shell.look(&script).json();
        let rulings = answer["refs"].as_array().unwrap();
        assert_eq!(rulings.len(), 2 * unfit.len(), "{answer}");
        for (ruling, found) in rulings.iter().zip(unfit.iter().flat_map(|found| [found; 2])) {
            let destination = ruling["ref"].as_str().unwrap();
            if ruling["ruling"] == "refused" {
                user.count(Reached::RefusedMarkedLine, found.1.iter().any(|(why, _)| *why == Unfit::Marked));
            } else if let Some((why, line)) = first_unpublished(user, found, destination, &now) {
                let evidence = format!("{} has {line}, and may go to {destination} of {remote}", found.0);
                return Err(fault(user, format!("the hook allows a line that is {why:?}"), evidence));
            }
        }
    }
    Ok(())
}

/// With the marked lines removed, running `next.command` again and again ends in a push of the user's work that passes.
pub fn next_commands_lead_to_a_push(user: &mut User) -> Result<(), Fault> {
    user.shell.run_if_needed("remove_marked");
    let is_clean = |user: &User| user.shell.lines("git status --porcelain").is_empty();
    // Someone whose work is all on `main` has nothing to review or to push.
    if user.shell.look("main_has_all").code == Some(0) {
        user.edit(false);
    }
    let (mut trail, before) = (String::new(), remote_branches(user));
    for _ in 0..MOST_COMMANDS {
        let status = user.shell.look("git review-loop status --json");
        if status.code != Some(0) {
            return Err(fault(user, "status fails", status));
        }
        let status = status.json();
        let named = status["next"]["command"].as_str().unwrap();
        trail += &format!("{}: {}\n", status["state"], status["next"]);
        let words = shlex::split(named).unwrap_or_default();
        let verb = words.iter().find(|word| *word != "git" && *word != "review-loop").map_or("", String::as_str);
        if ["accept", "baseline"].contains(&verb) || words.iter().any(|word| word == "--no-verify") {
            return Err(fault(user, format!("next.command goes around the review, with {verb}"), trail));
        }

        // The tool names no push for a detached HEAD, for work that is pushed already, or for a branch with no loop.
        let is_done = verb == "report" || (status["state"] == "none" && status["verified"] == true && is_clean(user));
        let command = if is_done { "git push --force origin HEAD:refs/heads/done" } else { named };
        let outcome = user.shell.run(command);
        if (is_done || verb == "push") && outcome.code == Some(0) {
            if !is_clean(user) {
                return Err(fault(user, "the push left reviewed work behind", trail));
            }
            user.count(Reached::PassingPush, true);
            return only_reviewed_lines_pass(user, &before);
        }
        // The tool exits with 1 or 3 when it did as it was asked, and the loop goes on.
        let goes_on = !is_done && named.starts_with("git review-loop ") && matches!(outcome.code, Some(1 | 3));
        if outcome.code != Some(0) && !goes_on && !user.settle() {
            let verb = if is_done { "the push of finished work" } else { verb };
            return Err(fault(
                user,
                format!("{verb} fails in the state {}", status["state"]),
                format!("{trail}{outcome}"),
            ));
        }
        user.shell.run_if_needed("remove_marked");
    }
    Err(fault(user, "next.command goes in circles", trail))
}
