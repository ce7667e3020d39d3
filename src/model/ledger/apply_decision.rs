//! The part of the fold that applies the decisions of the author and of people.

use std::rc::Rc;

use super::{apply, apply_finding, check_results, concurrent};
use crate::model::{
    Action, Amendment, CorruptLedger, Decision, Event, FORMAT, FindingKey, FindingState, FindingUpdate, Ledger, Mark,
    OWNER, Person, Reassignment, Replacement, Speaker,
};
use crate::model::{CheckSpec, Plan, PlanCorrection};

pub(super) fn decide(ledger: &mut Ledger, event: &Rc<Event>, decision: &Decision) -> Result<(), CorruptLedger> {
    let snapshot = apply::recorded(ledger, &decision.snapshot)?;
    let update = |ledger: &Ledger, speaker, state| FindingUpdate {
        event: apply::current_event_index(ledger),
        speaker,
        by: event.by.clone(),
        at: event.at.clone(),
        round: ledger.last_round_number(),
        snapshot: snapshot.clone(),
        state,
        why: decision.why.clone(),
        lowers_to: None,
        upholds: false,
        by_owner: false,
        proof: None,
    };
    let signed = !event.unsigned;
    match &decision.action {
        Action::Mark(mark) => {
            let speaker = if mark.by_fixer { Speaker::Fixer } else { Speaker::Author };
            let is_fix = signed && mark.state == Some(FindingState::FixApplied);
            let proof = mark.proof.clone().filter(|_| is_fix).map(Rc::from);
            for key in &mark.findings {
                let index = apply::index_of(ledger, key)?;
                let state = mark.state.unwrap_or(ledger.findings[index].state());
                let by_owner = ledger.findings[index].may_be_closed_by(&event.by);
                if signed && by_owner {
                    concurrent::note_owner_resolution(ledger, index, mark, decision.current.then_some(&snapshot));
                }
                let update = FindingUpdate { by_owner, proof: proof.clone(), ..update(ledger, speaker, state) };
                apply_mark(ledger, index, mark, update, signed);
            }
        }
        Action::Raise { finding, personal } => {
            let update = update(ledger, Speaker::Author, FindingState::Open);
            let index = apply_finding::raise_finding(ledger, FindingKey::of(&event.id, 0), OWNER, finding, update);
            ledger.findings[index].owner = personal.then(|| Person(event.by.clone()));
        }
        Action::TakeOver(taken) => {
            let update = update(ledger, Speaker::Author, FindingState::Open);
            apply_finding::take_over(ledger, taken, update);
        }
        Action::Elsewhere(news) => {
            let index = apply::index_of(ledger, &news.finding)?;
            let elsewhere = &mut ledger.findings[index].elsewhere;
            elsewhere.retain(|earlier| earlier.copy.loop_id != news.copy.loop_id);
            elsewhere.push(news.clone());
        }
        Action::Accept { findings } => {
            for key in findings.iter().filter(|_| signed) {
                let update = update(ledger, Speaker::Person, FindingState::AcceptedRisk);
                let index = apply::index_of(ledger, key)?;
                ledger.findings[index].accepted_as = Some(ledger.findings[index].text.severity);
                apply_finding::add_update(ledger, index, update, apply::current_event_index(ledger));
            }
        }
        Action::Extend { rounds } => {
            let used = ledger.rounds_used();
            ledger.budget.grant(*rounds, used, ledger.contract.policy.max_tokens);
        }
        Action::Amend(amendment) => apply_amendment(ledger, amendment, signed),
        Action::Carry { from } => {
            let from = apply::recorded(ledger, from)?;
            for review in ledger.backup_reviews(&from.candidate).into_iter().filter(|_| signed) {
                let here = apply::current_event_index(ledger);
                ledger.backups.note_unreached(&review.reviewer, snapshot.change(), here);
            }
            for &index in ledger.newest_reviews.values().flatten().filter(|_| signed) {
                if ledger.reviews[index].covers(&from.candidate) {
                    ledger.reviews[index].carried_to.push(snapshot.clone());
                }
            }
        }
        Action::Intent { text } => {
            let intent = &mut ledger.contract.intent;
            intent.extend([if intent.is_empty() { "" } else { "\n" }, text.trim()]);
            intent.truncate(intent.trim_end().len());
        }
        // It can drop a check, so it needs a signature.
        Action::CorrectPlan(correction) if signed => correct_plan(ledger, correction),
        Action::CorrectPlan(_) => {}
        Action::Abandon => {
            ledger.abandoned.get_or_insert(event.clone());
            apply::withdraw_approvals(ledger);
        }
        Action::FollowedBy { next } => _ = ledger.followed_by.insert(next.clone()),
        Action::Rename { branch } => ledger.contract.branch = branch.clone(),
        Action::Upgrade { format } if *format > FORMAT => {
            return Err(CorruptLedger(format!("it has format {format}, and this release reads up to {FORMAT}")));
        }
        Action::Upgrade { format } => ledger.contract.format = ledger.contract.format.max(*format),
        Action::Fix(pass) => ledger.budget.spend_tokens(pass.usage.as_ref()),
        Action::Confirm | Action::Note => {}
    }
    let can_approve =
        matches!(decision.action, Action::Mark(_) | Action::Accept { .. } | Action::Carry { .. } | Action::Confirm);
    if can_approve && decision.current && signed {
        apply::approve_if_granted(ledger, &snapshot, apply::current_event_index(ledger));
    }
    Ok(())
}

/// The rules that `mark` checks hold here too: a stored event may come from anywhere.
fn apply_mark(ledger: &mut Ledger, index: usize, mark: &Mark, mut update: FindingUpdate, signed: bool) {
    let here = apply::current_event_index(ledger);
    let finding = &ledger.findings[index];
    let has_seen_all = finding.newest().all(|update| ledger.causality.has_seen(here, update.event));
    let is_free = update.by_owner && signed;
    let may_take_state = match update.state {
        FindingState::Open | FindingState::FixApplied | FindingState::Duplicate => true,
        FindingState::Declined | FindingState::OutOfScope => signed || !update.by_owner,
        FindingState::Resolved => is_free,
        FindingState::AcceptedRisk => false,
    };
    let was_material = finding.is_material();
    if let Some(severity) = mark.severity {
        let stops_blocking = was_material && severity < finding.blocking;
        if !stops_blocking || (is_free && has_seen_all) {
            apply_finding::regrade(ledger, index, severity, &update.snapshot);
        } else if !update.by_owner {
            update.lowers_to = Some(severity);
        }
    }
    let finding = &mut ledger.findings[index];
    if mark.category.is_some() {
        finding.text.category = mark.category.clone();
    }
    if mark.state.is_some() {
        finding.duplicate_of = mark.of.clone();
    }
    let starts_blocking = finding.is_material() && !was_material;
    if starts_blocking && (mark.state.is_none() || !may_take_state) {
        update.state = FindingState::Open;
    } else if !may_take_state || (mark.state.is_none() && update.lowers_to.is_none()) {
        // A plain regrade is no new dispute, and must not make the reviewer answer again.
        return;
    }
    apply_finding::add_update(ledger, index, update, here);
}

fn correct_plan(ledger: &mut Ledger, correction: &PlanCorrection) {
    let known = ledger.contract.plan.as_ref().map_or(&[][..], |plan| &plan.criteria);
    let mut criteria = correction.plan.iter().flat_map(|plan| &plan.criteria);
    if criteria.any(|item| item.is_for_reviewers() && !known.contains(item)) {
        ledger.last_new_criterion = Some(apply::current_event_index(ledger));
    }
    let contract = &mut ledger.contract;
    let intent_of = |plan: &Option<Plan>| plan.as_ref().and_then(|plan| plan.intent.clone());
    if let Some(new) = intent_of(&correction.plan) {
        contract.intent = match intent_of(&contract.plan).filter(|old| contract.intent.contains(old)) {
            Some(old) => contract.intent.replacen(&old, &new, 1),
            None => format!("{}\n\n{new}", contract.intent).trim_start().to_owned(),
        };
    }
    (contract.plan, contract.audit) = (correction.plan.clone(), correction.audit.clone());
    let is_of_plan = |spec: &CheckSpec| spec.from_plan && Plan::is_check_name(&spec.name);
    let old: Vec<CheckSpec> = contract.checks.extract_if(.., |spec| is_of_plan(spec)).collect();
    contract.checks.extend(correction.checks.iter().filter(|spec| is_of_plan(spec)).cloned());
    ledger.dropped_plan_commands.extend(old.iter().map(|spec| spec.runs.clone()));
    ledger.dropped_plan_commands.retain(|command| contract.checks.iter().all(|spec| spec.runs != *command));
    for spec in old.iter().filter(|spec| !correction.checks.contains(spec)) {
        check_results::forget(ledger, &spec.name);
    }
}

fn apply_amendment(ledger: &mut Ledger, amendment: &Amendment, signed: bool) {
    if amendment.target.is_some() || amendment.paths.is_some() {
        ledger.last_scope_change = Some(apply::current_event_index(ledger));
    }
    if let Some(target) = &amendment.target {
        ledger.contract.target = target.clone();
    }
    if let Some(paths) = &amendment.paths {
        ledger.contract.paths = paths.clone();
    }
    let mut joined = Vec::new();
    for spec in amendment.add.iter().chain(amendment.replace.iter().map(|replacement| &replacement.new)) {
        ledger.replaced_by.remove(&spec.name);
        ledger.backups.remove(&spec.name);
        if ledger.reviewer(&spec.name).is_none() {
            // A backup helps an approval, so only a signed event can name one.
            ledger.contract.reviewers.push(if signed { spec.clone() } else { spec.without_backup() });
            joined.extend(signed.then_some(spec));
        }
    }
    for Replacement { old, new } in amendment.replace.iter().filter(|_| signed) {
        let new = apply::successor(ledger, &new.name).to_owned();
        if *old != new && old != OWNER && new != OWNER {
            hand_over(ledger, old, &new);
        }
    }
    for spec in joined {
        ledger.backups.add(spec, &ledger.contract.reviewers);
        // A reviewer that was replaced may come back as a backup. What it raises from here on is its own.
        ledger.replaced_by.retain(|name, _| ledger.backups.specs.iter().all(|backup| backup.name != *name));
    }
    for Reassignment { findings, to } in amendment.reassign.iter().filter(|_| signed) {
        let reviewer = ledger.reviewer(apply::successor(ledger, to)).map(|spec| spec.name.clone());
        // `prune` may have dropped a nit that is named here.
        for &index in findings.iter().filter_map(|key| ledger.finding_of.get(key)) {
            match (&mut ledger.findings[index], &reviewer) {
                (finding, _) if !finding.is_from_raise() => {}
                (finding, Some(reviewer)) => (finding.reviewer, finding.owner) = (reviewer.clone(), None),
                (finding, None) => finding.owner = Some(Person(to.clone())),
            }
        }
    }
}

fn hand_over(ledger: &mut Ledger, old: &str, new: &str) {
    ledger.contract.reviewers.retain(|spec| spec.name != old);
    ledger.backups.remove(old);
    ledger.replaced_by.values_mut().filter(|name| *name == old).for_each(|name| new.clone_into(name));
    ledger.replaced_by.insert(old.to_owned(), new.to_owned());
    // Resolved findings are handed over too: the author can reopen them, and someone must then be able to answer.
    for finding in ledger.findings.iter_mut().filter(|finding| finding.reviewer == old) {
        new.clone_into(&mut finding.reviewer);
    }
    for (index, round) in ledger.rounds.iter_mut().enumerate() {
        let may_resume = ledger.latest_round == Some(index) || round.number >= ledger.last_number;
        if may_resume && !round.answered.contains(old) && round.asked.remove(old) {
            round.asked.insert(new.to_owned());
        }
    }
}
