//! The part of the fold that applies the decisions of the author and of people.

use std::rc::Rc;

use super::*;

impl Ledger {
    pub(super) fn decide(&mut self, event: &Rc<Event>, decision: &Decision) -> Result<(), Damage> {
        let snapshot = self.recorded(&decision.snapshot)?;
        let entry = |ledger: &Self, speaker, state| Entry {
            event: ledger.here(),
            speaker,
            by: event.by.clone(),
            at: event.at.clone(),
            round: ledger.last_round_number(),
            snapshot: snapshot.clone(),
            state,
            why: decision.why.clone(),
            lowers_to: None,
            upholds: false,
        };
        let signed = !event.unsigned;
        match &decision.action {
            Action::Mark(mark) => {
                let speaker = if mark.by_fixer { Speaker::Fixer } else { Speaker::Author };
                for key in &mark.findings {
                    let index = self.index_of(key)?;
                    let state = mark.state.unwrap_or(self.findings[index].state());
                    if signed {
                        self.note_closing(index, mark, decision.current.then_some(&snapshot));
                    }
                    self.apply_mark(index, mark, entry(self, speaker, state), signed);
                }
            }
            Action::Raise { finding } => {
                let entry = entry(self, Speaker::Author, FindingState::Open);
                self.raise_finding(FindingKey::of(&event.id, 0), OWNER, finding, entry);
            }
            Action::Accept { findings } => {
                for key in findings.iter().filter(|_| signed) {
                    let entry = entry(self, Speaker::Person, FindingState::AcceptedRisk);
                    let index = self.index_of(key)?;
                    self.findings[index].accepted_as = Some(self.findings[index].claim.severity);
                    self.enter(index, entry, self.here());
                }
            }
            Action::Extend { rounds } => {
                let used = self.rounds_used();
                self.budget.grant(*rounds, used);
            }
            Action::Amend(amendment) => self.apply_amendment(amendment, signed),
            Action::Carry { from } => {
                let from = self.recorded(from)?;
                for &index in self.newest_reviews.values().flatten().filter(|_| signed) {
                    if self.reviews[index].covers(&from.candidate) {
                        self.reviews[index].carried_to.push(snapshot.clone());
                    }
                }
            }
            Action::Intent { text } => {
                let intent = &mut self.contract.intent;
                intent.extend([if intent.is_empty() { "" } else { "\n" }, text.trim()]);
                intent.truncate(intent.trim_end().len());
            }
            Action::Abandon => {
                self.abandoned.get_or_insert(event.clone());
                self.withdraw_approvals();
            }
            Action::FollowedBy { next } => _ = self.followed_by.insert(next.clone()),
            Action::Rename { branch } => self.contract.branch = branch.clone(),
            Action::Upgrade { format } if *format > FORMAT => {
                return Err(Damage(format!("it has format {format}, and this release reads up to {FORMAT}")));
            }
            Action::Upgrade { format } => self.contract.format = self.contract.format.max(*format),
            Action::Confirm | Action::Note | Action::Fix(_) => {}
        }
        let can_approve =
            matches!(decision.action, Action::Mark(_) | Action::Accept { .. } | Action::Carry { .. } | Action::Confirm);
        if can_approve && decision.current && signed {
            self.approve_if_granted(&snapshot, self.here());
        }
        Ok(())
    }

    /// The rules that `mark` checks hold here too: a stored event may come from anywhere.
    fn apply_mark(&mut self, index: usize, mark: &Mark, mut entry: Entry, signed: bool) {
        let here = self.here();
        let finding = &self.findings[index];
        let is_informed = finding.newest().all(|entry| self.order.knew(here, entry.event));
        let is_free = finding.is_owners() && signed;
        let may_take_state = match entry.state {
            FindingState::Open | FindingState::FixApplied | FindingState::Duplicate => true,
            FindingState::Declined | FindingState::OutOfScope => signed || !finding.is_owners(),
            FindingState::Resolved => is_free,
            FindingState::AcceptedRisk => false,
        };
        let was_material = finding.is_material();
        if let Some(severity) = mark.severity {
            let stops_blocking = was_material && severity < finding.blocking;
            if !stops_blocking || (is_free && is_informed) {
                self.regrade(index, severity, &entry.snapshot);
            } else if !finding.is_owners() {
                entry.lowers_to = Some(severity);
            }
        }
        let finding = &mut self.findings[index];
        if mark.category.is_some() {
            finding.claim.category = mark.category.clone();
        }
        if mark.state.is_some() {
            finding.duplicate_of = mark.of.clone();
        }
        let starts_blocking = finding.is_material() && !was_material;
        if starts_blocking && (mark.state.is_none() || !may_take_state) {
            entry.state = FindingState::Open;
        } else if !may_take_state || (mark.state.is_none() && entry.lowers_to.is_none()) {
            // A plain regrade is no new dispute, and must not make the reviewer answer again.
            return;
        }
        self.enter(index, entry, here);
    }

    fn apply_amendment(&mut self, amendment: &Amendment, signed: bool) {
        if amendment.target.is_some() || amendment.paths.is_some() {
            self.reshaped = Some(self.here());
        }
        if let Some(target) = &amendment.target {
            self.contract.target = target.clone();
        }
        if let Some(paths) = &amendment.paths {
            self.contract.paths = paths.clone();
        }
        for seat in amendment.add.iter().chain(amendment.replace.iter().map(|replacement| &replacement.new)) {
            self.replaced_by.remove(&seat.name);
            if self.seat(&seat.name).is_none() {
                self.contract.reviewers.push(seat.clone());
            }
        }
        for Replacement { old, new } in amendment.replace.iter().filter(|_| signed) {
            let new = self.successor(&new.name).to_owned();
            if *old != new && old != OWNER && new != OWNER {
                self.hand_over(old, &new);
            }
        }
    }

    fn hand_over(&mut self, old: &str, new: &str) {
        self.contract.reviewers.retain(|seat| seat.name != old);
        self.replaced_by.values_mut().filter(|name| *name == old).for_each(|name| new.clone_into(name));
        self.replaced_by.insert(old.to_owned(), new.to_owned());
        // Resolved ones go too: the author can reopen them, and someone must then be able to answer.
        for finding in self.findings.iter_mut().filter(|finding| finding.reviewer == old) {
            new.clone_into(&mut finding.reviewer);
        }
        for (index, round) in self.rounds.iter_mut().enumerate() {
            let may_resume = self.latest_round == Some(index) || round.number >= self.last_number;
            if may_resume && !round.answered.contains(old) && round.asked.remove(old) {
                round.asked.insert(new.to_owned());
            }
        }
    }
}
