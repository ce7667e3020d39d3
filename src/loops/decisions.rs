//! Records the decisions, by the author or a person, that need facts from git.

use anyhow::Result;

use super::{CurrentChange, Loop, candidate, delivery, nesting, shares};
use crate::error::{UserError, refuse};
use crate::git::{oid, patch};
use crate::hint::tool;
use crate::model::{
    Action, Amendment, Candidate, EventId, FindingText, Ledger, Person, TreeId, allow_carry, format_for, validate,
};
use crate::util::{Paths, short};

/// Abandoned or delivered.
pub fn is_over(current: &Loop<'_>) -> Result<bool> {
    Ok(current.ledger.abandoned.is_some() || delivery::is_delivered(current)?)
}

/// Refuses a loop that is abandoned, followed by another or delivered.
pub fn require_live(current: &Loop<'_>) -> Result<()> {
    nesting::refuse_inside_child(current.repo)?;
    validate::require_live(&current.ledger)?;
    if let Some(next) = current.ledger.followed_by.first().map(|next| short(next)) {
        refuse!("this loop was followed by loop {next}, and takes no more moves", "see ", tool!(Status));
    }
    if delivery::is_delivered(current)? {
        refuse!("this loop was delivered, and takes no more moves", "start one for new work with ", tool!(Run));
    }
    Ok(())
}

/// Records the action that `choose` returns. It gets the candidate too, unless that cannot be read.
pub fn decide(
    current: &mut Loop<'_>,
    summary: &str,
    why: Option<String>,
    choose: impl FnOnce(&Ledger, Option<&Candidate>) -> Result<Action, UserError>,
) -> Result<()> {
    stage(current, why, choose)?;
    current.commit(summary)
}

/// The same, for the next commit to record.
pub fn stage(
    current: &mut Loop<'_>,
    why: Option<String>,
    choose: impl FnOnce(&Ledger, Option<&Candidate>) -> Result<Action, UserError>,
) -> Result<()> {
    require_live(current)?;
    let work = candidate::capture(current).ok();
    let mut action = choose(&current.ledger, work.as_ref().map(|work| &work.candidate))?;
    // A finding can follow only code that a snapshot holds.
    if let (Action::Raise { finding, .. }, Some(work)) = (&mut action, &work)
        && cites_an_unrecorded_edit(current, work, &finding.text)?
    {
        candidate::record_snapshot(current, work)?;
        finding.outside_snapshot = is_outside(current, &work.candidate.change.tree, &finding.text);
    }
    let candidate = work.map(|work| work.candidate);
    stage_upgrade(current, format_for_decision(&current.ledger, &action, &current.user()))?;
    current.stage_decision(action, why, candidate.as_ref()).map(drop)
}

/// Whether the author has edited the finding's file since the newest snapshot.
fn cites_an_unrecorded_edit(current: &Loop<'_>, work: &CurrentChange, text: &FindingText) -> Result<bool> {
    let Some(file) = text.file.as_ref().filter(|_| work.is_here && current.store.refs.is_own) else { return Ok(false) };
    let recorded = oid(&current.ledger.newest_snapshot().change().tree)?;
    Ok(current.repo.file_at(recorded, file)? != current.repo.file_at(work.captured.tree, file)?
        && !candidate::needs_restore(current, work.head, work.captured.tree)?)
}

/// The oldest format whose readers judge a loop with this decision rightly. In format 1 anyone can close a finding from
/// `raise`, which matters once a second person takes part.
fn format_for_decision(ledger: &Ledger, action: &Action, user: &str) -> u32 {
    let is_anothers =
        |key| ledger.finding_by_key(key).is_some_and(|it| it.is_from_raise() && !it.may_be_closed_by(user));
    match action {
        Action::Raise { .. } if !Person(ledger.contract.by.clone()).is(user) => 2,
        Action::Mark(mark) if mark.findings.iter().any(is_anothers) => 2,
        Action::Amend(amendment) if !amendment.reassign.is_empty() => 2,
        Action::Amend(amendment) => {
            format_for(amendment.add.iter().chain(amendment.replace.iter().map(|pair| &pair.new)))
        }
        _ => 1,
    }
}

/// Makes releases that know only older formats refuse the loop.
pub(super) fn stage_upgrade(current: &mut Loop<'_>, format: u32) -> Result<()> {
    if format > current.ledger.contract.format {
        current.stage_decision(Action::Upgrade { format }, None, None)?;
    }
    Ok(())
}

pub fn amend(current: &mut Loop<'_>, amendment: Amendment, why: String) -> Result<()> {
    require_live(current)?;
    let changes_scope = amendment.target.is_some() || amendment.paths.is_some();
    let action = validate::amend(&current.ledger, amendment)?;
    stage_upgrade(current, format_for_decision(&current.ledger, &action, &current.user()))?;
    current.stage_decision(action, Some(why), None)?;
    if changes_scope {
        let work = candidate::capture(current)?;
        if candidate::under_review(current, &work.candidate.change)?.is_empty() {
            refuse!(
                "that would leave nothing to review",
                "name another base or other paths, or run ",
                tool!(Abandon, "-m WHY")
            );
        }
        candidate::record_snapshot(current, &work)?;
    }
    current.commit("amend")
}

/// The snapshot whose approval may be carried to this work.
pub fn carry_source(current: &Loop<'_>, work: &CurrentChange) -> Result<EventId> {
    let (approval, reviewed) = validate::approval_to_carry(&current.ledger, &work.candidate)?;
    for review in reviewed {
        let (mut delta, files) = (Vec::new(), Paths::patterns_or_all(review.paths()));
        let (read, now) = (review.snapshot.change(), &work.candidate.change);
        if !review.paths().is_empty() && shares::may_have_moved_in(current, read, now, &files)? {
            let reviewer = &review.review.reviewer;
            refuse!(
                "on its new base the change has files that {reviewer} has not read",
                "have it reviewed with ",
                tool!(Round)
            );
        }
        // File by file: a file that was moved counts as its lines, out and in.
        for changed in candidate::delta(current, read, now)?.into_iter().filter(|changed| files.contains(&changed.name))
        {
            let patch = patch::of_file(current.repo, &changed)?;
            delta.push((changed.name, patch.only_lines.then_some(patch.added + patch.removed)));
        }
        allow_carry(delta.iter().map(|(name, lines)| (name.as_str(), *lines)))?;
    }
    Ok(approval.snapshot.id.clone())
}

/// Whether a tree lacks the file or line that a finding cites.
pub fn is_outside(current: &Loop<'_>, tree: &TreeId, text: &FindingText) -> bool {
    let Some(file) = &text.file else { return false };
    let lines = lines_of(current, tree, file).ok().flatten();
    lines.is_none_or(|lines| text.line.is_some_and(|line| line as usize > lines.len().max(1)))
}

pub fn lines_of(current: &Loop<'_>, tree: &TreeId, file: &str) -> Result<Option<Vec<String>>> {
    let Some(blob) = current.repo.file_at(oid(tree)?, file)? else { return Ok(None) };
    Ok(Some(String::from_utf8_lossy(&current.repo.blob(blob)?).lines().map(str::to_owned).collect()))
}
