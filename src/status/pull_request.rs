//! Where a pull request stands: what the gate says of its head, and how much of a loop's work it has.

use std::collections::HashMap;

use anyhow::Result;

use super::report_facts::places_in;
use super::unpushed::PushedTrees;
use crate::error::refuse;
use crate::forge::{Place, Project, PullRequest, fetch, push_target};
use crate::gate::hook_input::Update;
use crate::gate::publish::Needs;
use crate::gate::{Denial, Gate, Passage, Push, PushDecision};
use crate::git::patch::Line;
use crate::git::{Branch, Oid, Repo, branches, diff, history, oid, patch, pull, remotes};
use crate::hint::{Hint, Next, command, hint, tool};
use crate::loops::{Loop, find};
use crate::model::{Finding, FindingState, FindingUpdate, Speaker, TreeId};
use crate::report::{PostedReview, Pushed, Report, Resolution, Verdict};
use crate::util::short;

/// How many of a pull request's commits are searched for a file that it no longer has.
const MAX_COMMITS: usize = 250;

/// A pull request whose commits are all here.
pub struct Proposal {
    pub number: u64,
    pub remote: String,
    pub head: Oid,
    /// Its base, and then the default branch if that is another.
    into: Vec<Branch>,
    /// The remote or the URL that it comes from, unless that is `remote`.
    fork: Option<String>,
    /// Where its commits leave the base.
    merge_base: Option<Oid>,
    /// The user may not write to the destination, so this clone's reviews are worth no more than the fork's.
    is_guest: bool,
}

pub struct Judgement<'r> {
    pub verdict: Verdict,
    pub outcome: Result<Passage, Denial>,
    gate: Gate<'r>,
}

impl Proposal {
    /// Without `head`, it is what the remote has for this number.
    pub fn fetch(
        repo: &Repo,
        remote: &str,
        number: u64,
        base: &str,
        head: Option<Oid>,
        fork: Option<String>,
    ) -> Result<Self> {
        let mut into = vec![fetch::base(repo, remote, number, base)?];
        // Its rules hold too, so that a branch with laxer ones is no way around them.
        if let Some(default) = pull::default_branch(repo, remote)?.filter(|default| default != base) {
            into.push(fetch::base(repo, remote, number, &default)?);
        }
        let head = fetch::head(repo, remote, number, head)?;
        let merge_base = history::merge_base(repo, head, into[0].tip)?;
        if merge_base.is_none() && repo.is_shallow() {
            refuse!(
                "this clone is too shallow to show where pull request {number} begins",
                "get the history with ",
                command!("git fetch --unshallow", remote)
            );
        }
        let fork = fork.filter(|fork| remotes::by_name_or_url(repo, fork).as_deref() != Some(remote));
        Ok(Self { number, remote: remote.to_owned(), head, into, fork, merge_base, is_guest: false })
    }

    pub fn of(repo: &Repo, project: &Project<'_>, pull: &PullRequest) -> Result<Self> {
        push_target::remember(repo, project, pull)?;
        let fetched =
            Self::fetch(repo, &project.remote, pull.number, &pull.base, Some(pull.head), project.source_of(pull))?;
        Ok(Self { is_guest: project.is_guest_at(pull)?, ..fetched })
    }

    /// `current` is the loop that this clone has for it, which can say best what is missing.
    pub fn judge<'r>(&self, repo: &'r Repo, current: Option<&Loop<'_>>) -> Result<Judgement<'r>> {
        let current = current.filter(|_| !self.is_guest);
        let branch = current.map_or_else(|| format!("pr-{}", self.number), |current| current.branch.clone());
        let gate_with = |fork| Gate::for_pull_request(repo, &self.remote, &self.into, fork, &branch, self.is_guest);
        let gate = gate_with(self.fork.as_deref()).or_else(|error| {
            // A fork that cannot be read, such as a private one in CI, does not undo a maintainer's review.
            let without_fork = self.fork.as_ref().and_then(|_| gate_with(None).ok());
            without_fork.filter(|gate| gate.allows(self.head).unwrap_or(false)).ok_or(error)
        })?;
        let outcome = gate.judge(self.head)?;
        let mut denial = match outcome {
            Ok(passage) => {
                return Ok(Judgement { verdict: verdict_on(&passage), outcome: Ok(passage), gate });
            }
            Err(denial) => denial,
        };
        if let Some(current) = current
            && !gate.sees_loop(current.id())?
        {
            let (id, publish) = (short(current.id()), tool!(Sync, self.remote));
            denial.error.cause = format!("its loop {id} was fetched from somewhere other than {}", self.remote);
            denial.error.hint = hint!(
                "have it reviewed here: ",
                tool!(Abandon, "-m WHY").on_loop(id).then(tool!(Run, "--pr", self.number)),
                "; or, if you vouch for that loop, publish it with ",
                publish.on_loop(id)
            );
        } else if repo.head()? != Some(self.head) || current.is_none() {
            denial.error.hint = self.way_on(repo, current)?;
        }
        Ok(Judgement { verdict: Verdict::Refused(denial.error.cause.clone()), outcome: Err(denial), gate })
    }

    /// What the destination's `publish` asks to have there.
    pub fn receipts_to_publish(&self, Judgement { outcome, gate, .. }: &Judgement<'_>) -> Result<Option<Needs>> {
        if self.is_guest { Ok(None) } else { gate.receipts_to_publish(self.head, outcome.as_ref().ok()) }
    }

    /// For a head that is not the work at hand, of which the gate's own hints speak.
    fn way_on(&self, repo: &Repo, current: Option<&Loop<'_>>) -> Result<Hint> {
        if let Some(current) =
            current.filter(|current| branches::current(repo).is_ok_and(|here| here == current.branch))
        {
            let here = repo.head()?.unwrap_or(self.head);
            if !history::is_ancestor(repo, here, self.head)? {
                return Ok(hint!(
                    "the pull request lacks your last commits; ",
                    super::of_loop(current)?.next.sentence()
                ));
            }
        }
        let review = tool!(Run, "--pr", self.number);
        Ok(match self.fork {
            Some(_) => {
                hint!(
                    "a fork's own review counts only under `require_signed` and by an allowed key, so have a maintainer run ",
                    review
                )
            }
            None => {
                hint!(
                    "have it reviewed with ",
                    review,
                    "; if another clone did, publish that there with ",
                    tool!(Sync, "--receipt", self.remote)
                )
            }
        })
    }

    /// A loop as the pull request should show it, with the places of its threads.
    pub fn review(&self, current: &Loop<'_>, verdict: &Verdict) -> Result<(PostedReview, HashMap<String, Place>)> {
        let (repo, ledger) = (current.repo, &current.ledger);
        let tree = repo.tree_of(self.head)?;
        let places = places_in(current, &TreeId::new(tree));
        let report = Report::new(current.id(), ledger, &super::of_loop(current)?, &places);
        let commits = history::commits_since(repo, &[self.into[0].tip], self.head, MAX_COMMITS)?;
        let trees = [self.head].into_iter().chain(self.merge_base).chain(commits).map(|commit| repo.tree_of(commit));
        let trees = trees.collect::<Result<Vec<Oid>>>()?;
        let pushed_trees = PushedTrees { repo, trees: &trees };
        let was_pushed = |file: &String| pushed_trees.has_file(file);

        let mut pushed = Pushed {
            is_newest_snapshot: ledger.newest_snapshot().change().tree == TreeId::new(tree),
            files: report.limitations.iter().flat_map(|limit| limit.files.clone()).filter(was_pushed).collect(),
            unpushed_findings: pushed_trees.unpushed_findings(current, &places),
            ..Pushed::default()
        };
        for finding in &ledger.findings {
            if !pushed.unpushed_findings.contains(&finding.key)
                && Resolution::of(finding) == Resolution::Fixed
                && *verdict != Verdict::Verified
                && lacks_fix(repo, finding, &trees)
            {
                pushed.unpushed_fixes.insert(finding.key.clone());
            }
        }
        let review = report.for_pull_request(&pushed, ledger.events.len());
        let places = self.places(repo, &review)?;
        Ok((review, places))
    }

    /// GitLab wants to know where a line was in the base.
    fn places(&self, repo: &Repo, review: &PostedReview) -> Result<HashMap<String, Place>> {
        let mut places: HashMap<String, Place> = HashMap::new();
        for thread in &review.threads {
            if let Some((file, line)) = thread.location.as_ref().and_then(|now| Some((&now.file, now.line?))) {
                let unchanged = Place { file: file.clone(), line, old_file: file.clone(), old_line: Some(line) };
                places.insert(thread.names[0].clone(), unchanged);
            }
        }
        let base = repo.tree_of(self.merge_base.unwrap_or(repo.empty_tree()))?;
        let mut changes = diff::changes(repo, base, repo.tree_of(self.head)?)?;
        // A file that is gone may have been renamed to one of these.
        changes.retain(|changed| changed.new.is_none() || places.values().any(|place| place.file == changed.name));
        for patch in patch::of_files(repo, &changes) {
            let patch = patch?;
            for place in places.values_mut().filter(|place| place.file == patch.name) {
                place.old_file = patch.renamed_from.clone().unwrap_or(patch.name.clone());
                place.old_line = old_number(&patch, place.line);
            }
        }
        Ok(places)
    }
}

fn verdict_on(passage: &Passage) -> Verdict {
    let overrides: Vec<String> = passage.overrides().map(ToString::to_string).collect();
    if !overrides.is_empty() {
        Verdict::Overridden(overrides)
    } else if passage.approvals().next().is_none() && !passage.exempt_files().is_empty() {
        Verdict::Exempt
    } else {
        Verdict::Verified
    }
}

/// The number that a new line had before the patch. None if the patch adds it.
fn old_number(patch: &patch::Patch, line: u32) -> Option<u32> {
    let mut old_line = line;
    for found in patch.lines() {
        match found {
            Line::Content { old, new: Some(new), .. } if new == line => return old,
            Line::Content { old: Some(old), new: Some(new), .. } if new < line => old_line = old + (line - new),
            Line::Content { .. } | Line::Hunk { .. } | Line::Header(_) | Line::NoNewline => {}
        }
    }
    Some(old_line)
}

/// The head, which is the first of `trees`, still has the finding's file as its reviewer objected to it, and no commit
/// of the pull request is the work that the reviewer then accepted.
fn lacks_fix(repo: &Repo, finding: &Finding, trees: &[Oid]) -> bool {
    let tree_at = |update: Option<&FindingUpdate>| oid(&update?.snapshot.change().tree).ok();
    let is_objection =
        |update: &&FindingUpdate| update.speaker == Speaker::Reviewer && update.state == FindingState::Open;
    let objected = tree_at(finding.history.iter().rfind(is_objection).or(finding.history.first()));
    let resolved = tree_at(finding.history.iter().rfind(|update| update.state == FindingState::Resolved));
    let version = |tree: Oid| match &finding.text.file {
        Some(file) => repo.file_at(tree, file).ok().flatten(),
        None => Some(tree),
    };
    resolved.is_some_and(|tree| !trees.contains(&tree))
        && objected.and_then(version).is_some_and(|old| Some(old) == version(trees[0]))
}

/// The loop that this clone has for a pull request, whatever is checked out.
pub fn loop_for<'r>(repo: &'r Repo, project: &Project<'_>, pull: &PullRequest) -> Result<Option<Loop<'r>>> {
    let source = project.source_of(pull);
    for branch in [branches::current(repo)?, format!("pr-{}", pull.number), pull.branch.clone()] {
        if !branches::is_valid_name(&branch) {
            continue;
        }
        let Some(found) = find::newest_loops(repo, &branch)?.loops.into_iter().next() else { continue };
        // A fork's branch may have the name of another that is here.
        let is_its_branch = branch == pull.branch && remotes::for_push(repo, &branch) == source;
        let is_at_head = branches::find(repo, None, &branch)?.is_some_and(|local| local.tip == pull.head);
        if found.ledger.contract.pr.map_or(is_its_branch || is_at_head, |number| number == pull.number) {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// For approved and committed work on a pull request: the push that updates it, if the branch's own does not.
pub(super) fn next_step(current: &Loop<'_>, head: Oid) -> Result<Option<Next>> {
    let (repo, branch) = (current.repo, &current.branch);
    let Some(number) = current.ledger.contract.pr else { return Ok(None) };
    let post = hint!("see how the review went; a person can put it on the pull request with ", tool!(Post));
    let report = Next::new(tool!(Report), post);
    let Some(target) = push_target::of(repo, number) else {
        // A copy of someone's pull request has nowhere else to go.
        return Ok((*branch == format!("pr-{number}")).then_some(report));
    };
    if target.branch == *branch && remotes::for_push(repo, branch).as_ref() == Some(&target.remote) {
        return Ok(None);
    }
    let is_remote = remotes::list(repo).contains(&target.remote);
    let tracked = is_remote.then(|| branches::find(repo, Some(&target.remote), &target.branch)).transpose()?.flatten();
    let seen = oid(&target.head)?;
    // To rewrite what is there takes a forced push, which is not ours to suggest.
    let adds_to_it = seen != head && repo.has(seen) && history::is_ancestor(repo, seen, head)?;
    if !adds_to_it || tracked.map(|theirs| history::is_ancestor(repo, head, theirs.tip)).transpose()? == Some(true) {
        return Ok(Some(report));
    }
    let (source, name) = (Some(format!("refs/heads/{branch}")), format!("refs/heads/{}", target.branch));
    let push = command!("git push", target.remote, format!("HEAD:{name}"));
    let update = Update { source, name, old: Some(target.head), new: Some(head.to_string()) };
    if let PushDecision::Refused(denial) = repo.offline(|| Push::sending(repo, &target.remote, false).decide(&update)) {
        return Ok(Some(super::next_after_error(&denial.error)));
    }
    // Git keeps no record of a push that no tracking branch follows, so only the forge can tell that it arrived.
    let is_tracked = is_remote && remotes::fetches_branch(repo, &target.remote, &target.branch);
    let push = if is_tracked { push } else { push.then(tool!(Verify, "--pr", number)) };
    Ok(Some(Next::new(push, format!("the approved tree is committed; push it to pull request {number}"))))
}
