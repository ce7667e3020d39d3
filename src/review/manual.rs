//! Reviewers that the tool does not start: a person, or a host agent's subagent.

use anyhow::{Context, Result};

use super::brief::{Brief, DiffPart};
use super::guards::failure;
use super::resolve_commands::ResolvedCommands;
use super::round::{Diffs, Prepared, RoundOptions};
use super::run_reviewer::{ReviewJob, ReviewerRun};
use super::sanitize::{sanitize_output, without_dir};
use super::{Observer, ask_part, record_review, round};
use crate::config::Reviewer;
use crate::error::refuse;
use crate::hint::{Command, hint, tool};
use crate::loops::{Loop, candidate, decisions, lock, next};
use crate::model::{
    Body, EventId, Failure, IssuedBrief, Reply, Review, ReviewerSpec, RoundAction, RoundStart, Snapshot,
};
use crate::reply::{self, ReplyContext, Unreadable};
use crate::util::{join_truncated, short};

pub struct BriefOutput {
    pub text: String,
    /// What `submit --brief` knows it by; none for a reviewer that the tool starts itself.
    pub id: Option<EventId>,
}

/// A manual reviewer's brief is recorded, which ties the reply to its snapshot. None if the checks failed.
pub fn brief(current: &mut Loop<'_>, name: &str, observer: &mut dyn Observer) -> Result<Option<BriefOutput>> {
    let spec = current.ledger.require_reviewer(name)?.clone();
    if !spec.manual {
        return preview(current, &spec).map(Some);
    }
    decisions::require_live(current)?;
    let work = candidate::to_review(current)?;
    let name = &spec.name;
    let is_asked = current.ledger.plan_round(&work.candidate).reviewers.contains(name);
    if let (state, RoundAction::Wait, _) | (state, _, false) =
        (current.ledger.state(&work.candidate), current.ledger.next_round_action(&work.candidate, false), is_asked)
    {
        let next = next::in_loop(&current.ledger, &work.candidate, &current.user())
            .map_or(hint!("see ", tool!(Status)), |next| next.sentence());
        refuse!(
            "{name} has nothing to review while the loop is {state}: nobody is asked twice about the same code",
            next
        );
    }
    // Joining a round that is running needs no lock, and its checks have passed.
    let is_joining = current.ledger.missing(&work.candidate).contains(name) && lock::is_running(current);
    let _lock = if is_joining { None } else { Some(lock::for_round(current)?) };
    let options = RoundOptions { only: vec![name.clone()], adopt: false };
    let Ok(Prepared { snapshot, plan, jobs, .. }) = round::prepare(current, Some(work), &options, observer)? else {
        return Ok(None);
    };
    let Some(job) = jobs.into_iter().next() else { return Ok(None) };
    let text: String = job.briefs.into_iter().map(|brief| brief.text).collect();
    let printed = IssuedBrief { brief: current.store.stage_text(&text)?, assignment: job.assignment };
    let start =
        RoundStart { number: plan.number, snapshot: snapshot.id.clone(), asked: plan.reviewers, issued: Some(printed) };
    let id = current.stage(Body::Round(start))?;
    current.commit(&format!("brief for {name}"))?;
    Ok(Some(BriefOutput { text, id: Some(id) }))
}

/// What the next round would tell this reviewer, but for checks that have yet to run. Nothing is recorded.
fn preview(current: &mut Loop<'_>, spec: &ReviewerSpec) -> Result<BriefOutput> {
    let work = candidate::to_review(current)?;
    let reviewer = ResolvedCommands::reviewer(current, &work, spec)?;
    let snapshot = candidate::build_snapshot(current, &work)?;
    let assignment = round::assign(current, spec, &reviewer);
    let parts = Diffs::default().of(current, snapshot.change(), &assignment, &reviewer)?;
    let briefs = round::write_briefs(
        current,
        &snapshot,
        current.ledger.plan_round(&work.candidate).number,
        &assignment,
        &reviewer,
        &parts,
    )?;
    Ok(BriefOutput { text: briefs.into_iter().map(|brief| brief.text).collect::<Vec<_>>().join("\n"), id: None })
}

/// A brief that waits for its reply.
pub struct PendingBrief {
    round: EventId,
    start: RoundStart,
    printed: IssuedBrief,
}

/// Finds the unanswered brief whose id starts with `id`. Without an id, there must be no doubt which is meant.
pub fn pending_brief(current: &Loop<'_>, name: &str, id: Option<&str>) -> Result<PendingBrief> {
    decisions::require_live(current)?;
    let ReviewerSpec { name, manual, .. } = current.ledger.require_reviewer(name)?;
    if !manual {
        refuse!(
            "{name} is not a manual reviewer, and nobody else can answer for it",
            "have it answer with ",
            tool!(Round)
        );
    }
    if let (None, Some(last)) = (id, current.ledger.ambiguous_brief_id(name)) {
        refuse!(
            "briefs of different code await a reply from {name}, and a reply counts only for the one that was read",
            "name it as `brief` did; for the newest, run ",
            tool!(Submit, name, "--brief", last)
        );
    }
    let briefs = current.ledger.unanswered_briefs(name);
    let Some((event, start, printed)) =
        briefs.into_iter().rfind(|(event, ..)| id.is_none_or(|id| event.id.starts_with(id)))
    else {
        let which = id.map(|id| format!(" {id}")).unwrap_or_default();
        refuse!(
            "no brief{which} awaits a reply from {name}, and a reply counts only for its brief",
            "print one with ",
            tool!(Brief, name)
        )
    };
    Ok(PendingBrief { round: event.id.clone(), start: start.clone(), printed: printed.clone() })
}

/// What a manual reviewer hands in.
pub enum ManualReview {
    Reply {
        text: String,
        /// A person handed it in, who can be asked what it means. A script expects its one reply to be taken.
        is_interactive: bool,
    },
    /// An approval, which also resolves the reviewer's material findings that the brief asked about.
    Approval,
}

pub fn submit(current: &mut Loop<'_>, pending: &PendingBrief, review: ManualReview) -> Result<Review> {
    let PendingBrief { round, start, printed: IssuedBrief { brief, assignment } } = pending;
    let snapshot = current.ledger.snapshot(&start.snapshot).context("the brief's snapshot is missing")?.clone();
    let reviewer = Reviewer {
        program: None,
        focus: None,
        timeout: Default::default(),
        jobs: 1,
        reply: None,
        schema: false,
        rereview: None,
        allow_old_errors: false,
    };
    let text = current.store.text(brief)?.context("the brief is missing")?;
    let asked =
        round::write_briefs(current, &snapshot, start.number, assignment, &reviewer, &[DiffPart::default()])?.remove(0);
    let top = current.repo.top().unwrap_or(std::path::Path::new(""));
    let brief = Brief { text: text.clone(), ..asked };
    let (reply, before, can_ask) = match review {
        ManualReview::Reply { text, is_interactive } => {
            (text, failed_reply(current, &assignment.reviewer, &snapshot)?, is_interactive)
        }
        ManualReview::Approval => {
            let answers: String = brief.must_answer.iter().map(|id| format!("{id} resolved\n")).collect();
            (answers + "VERDICT: APPROVE\n", None, false)
        }
    };
    let asked = ask_part::context(&brief, current.ledger.contract.policy.blocking);
    let again = tool!(Submit, &assignment.reviewer, "--brief", short(round));
    let parsed = read(&without_dir(&reply, top), before.as_deref(), can_ask, &asked, again)
        .map(|reply| ask_part::for_the_record(reply, &brief));
    let run = ReviewerRun::new(parsed, vec![(text, sanitize_output(&reply, top))]);
    let job = ReviewJob { assignment: assignment.clone(), reviewer, briefs: vec![brief] };
    record_review::record(current, round, &snapshot, &job, run)
}

/// What this reviewer last handed in, if it was about the same code and was not taken.
fn failed_reply(current: &Loop<'_>, name: &str, snapshot: &Snapshot) -> Result<Option<String>> {
    let last = current.ledger.reviews.iter().rfind(|recorded| recorded.review.reviewer == name);
    let failed = last.filter(|last| last.review.failure().is_some() && last.snapshot.change() == snapshot.change());
    failed.and_then(|it| it.review.exchanges.last()).map_or(Ok(None), |exchange| current.store.text(&exchange.reply))
}

/// A reply in doubt is read as if it had been repeated, unless that would close a finding on words that may hold a
/// reservation, and someone can be asked. The brief then still waits, and the next reply is the restatement of
/// the one `before`.
fn read(
    text: &str,
    before: Option<&str>,
    can_ask: bool,
    asked: &ReplyContext,
    again: Command,
) -> Result<Reply, Failure> {
    let first = before.filter(|before| !reply::unconfirmed(before, asked).is_empty());
    let unconfirmed = reply::unconfirmed(text, asked);
    if can_ask && first.is_none() && !unconfirmed.is_empty() {
        let why = format!("its words after `resolved` may hold a reservation about {}", join_truncated(&unconfirmed));
        let ask = "ask whether that is wholly fixed, or `still open`; then hand in the whole reply again with ";
        return Err(failure(why, Some(hint!(ask, again))));
    }
    let settled = reply::read_draft(first.unwrap_or(text), asked).and_then(|draft| draft.settle(Some(text), asked));
    settled.map_err(|unreadable| match unreadable {
        Unreadable::Unable(_) => Failure::from(unreadable),
        Unreadable::Malformed(_) => {
            let hint = hint!("have it put in the form that the brief ends with, and hand that in with ", again);
            Failure { hint: Some(hint.to_string()), ..Failure::from(unreadable) }
        }
    })
}
