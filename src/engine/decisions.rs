//! The moves of the author and of people that need facts from git.

use anyhow::Result;

use super::{Loop, Work, guard};
use crate::git::oid;
use crate::hint::tool;
use crate::model::*;

impl Loop<'_> {
    /// Abandoned or delivered.
    pub fn is_over(&self) -> Result<bool> {
        Ok(self.ledger.abandoned.is_some() || self.is_delivered()?)
    }

    /// Refuses a loop that takes no more moves.
    pub fn require_live(&self) -> Result<()> {
        guard::refuse_inside_child(self.repo)?;
        self.ledger.require_live()?;
        if let Some(next) = self.ledger.followed_by.first().map(|next| short(next)) {
            refuse!("this loop was followed by loop {next}, and takes no more moves", "see ", tool!(Status));
        }
        if self.is_delivered()? {
            refuse!("this loop was delivered, and takes no more moves", "start one for new work with ", tool!(Run));
        }
        Ok(())
    }

    /// Records the move that `choose` makes of the ledger and the candidate, if that can be taken.
    pub fn decide(
        &mut self,
        summary: &str,
        why: Option<String>,
        choose: impl FnOnce(&Ledger, Option<&Candidate>) -> Result<Action, Refusal>,
    ) -> Result<()> {
        self.require_live()?;
        let candidate = self.work().ok().map(|work| work.candidate);
        let action = choose(&self.ledger, candidate.as_ref())?;
        self.stage_decision(action, why, candidate.as_ref())?;
        self.commit(summary)
    }

    pub fn amend(&mut self, amendment: Amendment, why: String) -> Result<()> {
        self.require_live()?;
        let reshapes = amendment.target.is_some() || amendment.paths.is_some();
        let format = format_for(amendment.add.iter().chain(amendment.replace.iter().map(|pair| &pair.new)));
        let action = self.ledger.amend(amendment)?;
        if format > self.ledger.contract.format {
            self.stage_decision(Action::Upgrade { format }, None, None)?;
        }
        self.stage_decision(action, Some(why), None)?;
        if reshapes {
            let work = self.work()?;
            if self.under_review(&work.candidate.change)?.is_empty() {
                refuse!(
                    "that would leave nothing to review",
                    "name another base or other paths, or run ",
                    tool!(Abandon, "-m WHY")
                );
            }
            self.freeze(&work)?;
        }
        self.commit("amend")
    }

    /// The snapshot whose approval may be carried to this work.
    pub fn carry_source(&self, work: &Work) -> Result<EventId> {
        let (approval, reviewed) = self.ledger.carriable(&work.candidate)?;
        for review in reviewed {
            let (mut delta, files) = (Vec::new(), Paths::patterns_or_all(review.paths()));
            let (read, now) = (review.snapshot.change(), &work.candidate.change);
            if !review.paths().is_empty() && self.may_have_moved_in(read, now, &files)? {
                let reviewer = &review.review.reviewer;
                refuse!(
                    "on its new base the change has files that {reviewer} has not read",
                    "have it reviewed with ",
                    tool!(Round)
                );
            }
            // File by file: a file that was moved counts as its lines, out and in.
            for changed in self.delta(read, now)?.into_iter().filter(|changed| files.contains(&changed.name)) {
                let patch = self.repo.patch(&changed)?;
                delta.push((changed.name, patch.only_lines.then_some(patch.added + patch.removed)));
            }
            allow_carry(delta.iter().map(|(name, lines)| (name.as_str(), *lines)))?;
        }
        Ok(approval.snapshot.id.clone())
    }

    /// Whether a tree lacks the place that a claim cites.
    pub fn is_outside(&self, tree: &TreeId, claim: &Claim) -> bool {
        let Some(file) = &claim.file else { return false };
        let lines = self.lines_of(tree, file).ok().flatten();
        lines.is_none_or(|lines| claim.line.is_some_and(|line| line as usize > lines.len().max(1)))
    }

    pub fn lines_of(&self, tree: &TreeId, file: &str) -> Result<Option<Vec<String>>> {
        let Some(blob) = self.repo.file_at(oid(tree)?, file)? else { return Ok(None) };
        Ok(Some(String::from_utf8_lossy(&self.repo.blob(blob)?).lines().map(str::to_owned).collect()))
    }
}
