//! One clone, which calls the model as the commands do. While it has an oracle, it holds the model to it.

use std::rc::Rc;

use fastrand::Rng;
use serde_json::json;

use super::oracle::{Code, Name, Oracle};
use super::oracle_moves::{OracleJob, Say, Script};
use crate::model::ledger::{apply, check_results};
use crate::model::{
    Action, Assignment, Body, Candidate, Change, CheckResult, CheckRun, CommitId, Coverage, Decision, Event, EventId,
    Failure, Finding, FindingAnswer, FindingText, IssuedBrief, Ledger, Placement, Reply, Review, ReviewMode,
    ReviewOutcome, ReviewerSpec, RoundAction, RoundStart, Severity, Snapshot, TextId, TreeId, Usage, Verdict,
    review_result, validate,
};

pub const NAMES: [Name; 5] = ["delta", "fresh", "linter", "manual", "deputy"];
pub const GRADES: [Severity; 3] = [Severity::Nit, Severity::Should, Severity::Blocker];

/// From this seed on, reviewers have backups. The oracle knows of none, so `backups.rs` says what must hold.
pub const WITH_BACKUPS: u64 = 1 << 32;

/// A brief that waits for its reply.
#[derive(Clone)]
pub struct PendingReview {
    pub round: EventId,
    pub assignment: Assignment,
    pub job: Option<OracleJob>,
}

#[derive(Clone)]
pub struct Simulator {
    pub rng: Rng,
    pub ledger: Ledger,
    pub code: Code,
    /// The reviewers that a round has started.
    pub running: Vec<PendingReview>,
    pub printed: Vec<PendingReview>,
    /// None once events of other clones can arrive.
    pub oracle: Option<Oracle>,
    /// Checks pass, and reviewers resolve and approve.
    pub is_kind: bool,
    pub has_backups: bool,
    pub story: Vec<String>,
}

impl Drop for Simulator {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}\n", self.story.join("\n"));
        }
    }
}

pub fn spec(name: &str) -> ReviewerSpec {
    ReviewerSpec {
        name: name.into(),
        stand_in: None,
        model: None,
        manual: name == "manual",
        runs: String::new(),
        paths: Vec::new(),
        backup: None,
    }
}

/// With any backup but a linter, be it one that reviews the loop already or that backs up another.
pub fn spec_with_backup(name: &str, rng: &mut Rng) -> ReviewerSpec {
    let backup = ["delta", "fresh", "manual", "deputy", "deputy"][rng.usize(..5)];
    let may_have_one = !["linter", "manual"].contains(&name);
    ReviewerSpec { backup: may_have_one.then(|| Box::new(spec(backup))), ..spec(name) }
}

pub fn name(text: &str) -> Name {
    NAMES.into_iter().find(|name| *name == text).unwrap()
}

pub fn code(change: &Change) -> Code {
    Code { edits: change.tree.split('@').next().unwrap().parse().unwrap(), base: change.base.parse().unwrap() }
}

pub fn sight(candidate: &Candidate) -> Vec<Code> {
    [&candidate.change].into_iter().chain(&candidate.replays).map(code).collect()
}

impl Simulator {
    pub fn start(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut panel = NAMES.to_vec();
        rng.shuffle(&mut panel);
        panel.truncate(rng.usize(1..=if seed >= WITH_BACKUPS { 2 } else { 3 }));
        let (rounds, blocking, plateau) = (rng.u32(1..=4), [0, 1, 1, 1, 2][rng.usize(..5)], rng.u8(..4) == 0);
        let (risk_rounds, checks) = (rounds + rng.u32(..3), ["test", "lint"][..rng.usize(..3)].to_vec());
        let terms: Vec<_> = checks.iter().map(|name| json!({"name": name, "runs": "", "from_plan": false})).collect();
        let (has_backups, max_tokens) = (seed >= WITH_BACKUPS, (rng.u8(..4) == 0).then(|| rng.u64(1..600)));
        let specs = panel.iter().map(|name| if has_backups { spec_with_backup(name, &mut rng) } else { spec(name) });
        let specs: Vec<ReviewerSpec> = specs.collect();
        let contract = json!({
            "format": 1, "nonce": "", "at": "", "by": "", "branch": "work", "follows": [], "target": {"kind": "root"},
            "candidate": "worktree", "paths": [], "whole": false, "intent": "", "out_of_scope": [], "acceptance": [],
            "preset": "", "reviewers": specs, "checks": terms,
            "warnings": [],
            "policy": {
                "rounds": rounds, "risk_rounds": risk_rounds, "blocking": GRADES[blocking], "rereview": "delta",
                "reply": "lines", "plateau": plateau, "fix": false, "commit": false, "nice_or_naughty": false,
                "rubric": [], "brief_limit": 1, "max_parts": 1, "exclude": [], "summarize": [],
                "max_tokens": max_tokens,
            },
        });
        let mut sim = Self {
            story: vec![format!("seed {seed}: {panel:?}, {rounds}/{risk_rounds} rounds, blocking {blocking}")],
            rng,
            ledger: Ledger::empty(serde_json::from_value(contract).unwrap()),
            code: Code { edits: 0, base: 0 },
            running: Vec::new(),
            printed: Vec::new(),
            oracle: (!has_backups).then(|| Oracle {
                rounds,
                risk_rounds,
                max_tokens,
                blocking,
                plateau,
                checks,
                panel,
                ..Oracle::default()
            }),
            has_backups,
            is_kind: false,
        };
        sim.record_snapshot();
        sim
    }

    pub fn one_in(&mut self, times: u32) -> bool {
        self.rng.u32(..times) == 0
    }

    pub fn candidate(&self) -> Candidate {
        let Code { edits, base } = self.code;
        let change =
            Change { base: CommitId::new(base), tree: TreeId::new(format!("{edits}@{base}")), paths: Vec::new() };
        let in_play = self.ledger.replay_candidates().into_iter();
        let replays = in_play.filter(|earlier| **earlier != change && code(earlier).edits == edits).cloned().collect();
        Candidate { change, replays, coverage: Coverage::default() }
    }

    pub fn stage(&mut self, body: Body) -> EventId {
        let (clock, parents) = self.ledger.next_stamp();
        let (id, (nonce, at, by)) = (format!("{:016x}", self.rng.u64(..)), Default::default());
        let event = Event { id: EventId::new(id.clone()), unsigned: false, clock, parents, nonce, at, by, body };
        apply::append(&mut self.ledger, Rc::new(event)).unwrap();
        EventId::new(id)
    }

    /// Records a decision, after the oracle has been told what it does.
    pub fn decide(&mut self, action: Action, tell: impl FnOnce(&mut Oracle)) {
        let candidate = self.candidate();
        let current = self.ledger.snapshots.iter().rfind(|snapshot| candidate.counts_as(snapshot));
        let current = current.filter(|_| !matches!(action, Action::Amend(_)));
        if let Some(oracle) = &mut self.oracle {
            tell(oracle);
            let may_approve =
                matches!(action, Action::Mark(_) | Action::Accept { .. } | Action::Carry { .. } | Action::Confirm);
            oracle.conclude(current.filter(|_| may_approve).map(|it| sight(&it.candidate)).as_deref());
        }
        let snapshot = current.unwrap_or(self.ledger.newest_snapshot()).id.clone();
        self.stage(Body::Decision(Decision { snapshot, current: current.is_some(), why: None, action }));
    }

    pub fn record_snapshot(&mut self) -> Rc<Snapshot> {
        let candidate = self.candidate();
        let is_on_record = self.ledger.snapshot_in_current_scope().is_some_and(|newest| {
            candidate.is(newest) && candidate.replays.iter().all(|change| newest.candidate.replays.contains(change))
        });
        if !is_on_record {
            let (id, commit, head, size, untracked, left_out, summarized, edits_config, published) = Default::default();
            let snapshot = Snapshot {
                id,
                candidate,
                commit,
                head,
                size,
                test_lines: 0,
                untracked,
                left_out,
                summarized,
                edits_config,
                published,
            };
            self.stage(Body::Snapshot(snapshot));
        }
        self.ledger.newest_snapshot().clone()
    }

    pub fn run_checks(&mut self, snapshot: &Snapshot) {
        for check_spec in self.ledger.contract.checks.clone() {
            let passed_here = |run: &CheckRun| run.snapshot == snapshot.id && run.result == CheckResult::Passed;
            if check_results::run_for(&self.ledger, &check_spec.name, &snapshot.candidate).is_some_and(passed_here) {
                continue;
            }
            let (fails, optional) = (!self.is_kind && self.one_in(7), self.one_in(4));
            let result = if fails { "failed" } else { ["passed", "passed", "skipped"][self.rng.usize(..3)] };
            self.story.push(format!("  check {} {result}, optional: {optional}", check_spec.name));
            let run = json!({
                "snapshot": snapshot.id, "name": check_spec.name, "command": "", "paths": [], "result": result, "end": "",
                "optional": optional, "reused": false, "output": "", "omitted_lines": 0, "seconds": 0,
            });
            self.stage(Body::Check(serde_json::from_value(run).unwrap()));
            if let Some(oracle) = &mut self.oracle {
                let check = oracle.checks.iter().find(|check| **check == check_spec.name).unwrap();
                oracle.runs.push((check, self.code, optional || !fails));
            }
            if fails && !optional {
                break;
            }
        }
    }

    /// `round`, or with `brief` the printing of the manual reviewer's.
    pub fn round(&mut self, only: Option<Name>, brief: bool) {
        let candidate = self.candidate();
        let due = self.ledger.plan_round(&candidate).reviewers;
        let runs_here = |name: &String| only.is_none_or(|only| only == name);
        let may_start = self.running.is_empty() || (brief && self.ledger.missing(&candidate).iter().any(runs_here));
        let has_work = due.iter().any(runs_here) || (due.is_empty() && !brief);
        if !may_start || !has_work || self.ledger.next_round_action(&candidate, false) == RoundAction::Wait {
            return;
        }
        self.story.push(format!("round on {:?}, only {only:?}, brief: {brief}", self.code));
        let snapshot = self.record_snapshot();
        self.run_checks(&snapshot);
        let mut call = match self.ledger.next_round_action(&candidate, true) {
            RoundAction::Ask(call) => call,
            RoundAction::Confirm => return self.decide(Action::Confirm, |_| {}),
            RoundAction::Wait | RoundAction::Check => return,
        };
        call.reviewers.retain(|name| runs_here(name) || self.ledger.standing_in(name, &candidate).is_none());
        let here: Vec<Name> = call.reviewers.iter().filter(|it| runs_here(it)).map(|it| name(it)).collect();
        let here: Vec<Name> = here.into_iter().filter(|name| (*name == "manual") == brief).collect();
        let missing = self.ledger.missing(&snapshot.candidate);
        if here.is_empty() && (brief || call.reviewers.iter().all(|name| missing.contains(name))) {
            return;
        }
        let assign = |name: &Name| review_result::assign(&self.ledger, name, name.parse().unwrap_or(ReviewMode::Delta));
        let assignments: Vec<Assignment> = here.iter().map(assign).collect();
        let seen = sight(&snapshot.candidate);
        if let Some(oracle) = &mut self.oracle {
            oracle.begin(call.number, &seen, &call.reviewers.iter().map(|it| name(it)).collect::<Vec<_>>());
        }
        let printed = brief.then(|| IssuedBrief { brief: TextId::default(), assignment: assignments[0].clone() });
        let start =
            RoundStart { number: call.number, snapshot: snapshot.id.clone(), asked: call.reviewers, issued: printed };
        let round = self.stage(Body::Round(start));
        for (name, assignment) in here.into_iter().zip(assignments) {
            let manner = if ["fresh", "linter"].contains(&name) { name } else { "delta" };
            let job = self.oracle.as_mut().map(|oracle| {
                let start =
                    review_result::delta_start(&self.ledger, &assignment).map(|snapshot| code(snapshot.change()));
                assert_eq!(start, oracle.delta_start(name, manner), "a brief leaves out only what {name} has read");
                let job = oracle.send(name, manner, &seen);
                let keys = job.unresolved.iter().map(|&index| &self.ledger.findings[index].key);
                assert!(keys.eq(&assignment.unresolved), "{name} is asked about its unresolved findings");
                job
            });
            let pending_review = PendingReview { round: round.clone(), assignment, job };
            if brief { self.printed.push(pending_review) } else { self.running.push(pending_review) }
        }
    }

    /// The briefs that `submit` would take a reply to.
    pub fn awaited(&self) -> Vec<PendingReview> {
        let briefs = self.ledger.unanswered_briefs("manual").into_iter().map(|(event, _, printed)| PendingReview {
            round: event.id.clone(),
            assignment: printed.assignment.clone(),
            job: self.printed.iter().find(|it| it.round == event.id).and_then(|it| it.job.clone()),
        });
        briefs
            .filter(|_| validate::require_live(&self.ledger).is_ok() && self.ledger.reviewer("manual").is_some())
            .collect()
    }

    pub fn claim(&mut self, grade: usize, risky: bool) -> FindingText {
        let risks = ["security", "permissions", "auth", "authorization", "data-loss", "concurrency", "state"];
        FindingText {
            severity: GRADES[grade],
            category: risky.then(|| risks[self.rng.usize(..risks.len())].into()),
            file: Some(format!("{}.rs", self.rng.u8(..2))),
            line: Some(self.rng.u32(1..9)),
            title: (0..16).map(|_| self.rng.lowercase()).collect(),
            detail: None,
            fix: None,
        }
    }

    fn script(&mut self, assignment: &Assignment) -> Script {
        let mut script = Script::default();
        let is_kind = self.is_kind || self.one_in(3);
        let answers_by_id = assignment.mode == ReviewMode::Delta;
        for (index, finding) in self.ledger.findings.iter().enumerate() {
            let is_asked = assignment.unresolved.contains(&finding.key);
            let say = match self.rng.u8(..if is_asked { 8 } else { 30 }) {
                _ if finding.reviewer != assignment.reviewer => None,
                _ if is_kind => (is_asked && answers_by_id).then_some(Say::Resolved),
                0 | 1 => answers_by_id.then_some(Say::Resolved),
                2..=4 if answers_by_id => Some(Say::StillOpen),
                2..=5 => Some(Say::Again(finding.text.severity as usize)),
                6 => Some(Say::Again(self.rng.usize(..3))),
                _ => None,
            };
            script.earlier.extend(say.map(|say| (index, say)));
        }
        while !is_kind && script.new.len() < 2 && self.one_in(if assignment.unresolved.is_empty() { 2 } else { 5 }) {
            script.new.push((self.rng.usize(..3), self.one_in(4)));
        }
        script
    }

    pub fn reply(&mut self, pending_review: &PendingReview) {
        let reviewer = &pending_review.assignment.reviewer;
        let has_backup = self.ledger.backup_of(reviewer).is_some();
        if !self.is_kind && self.one_in(if has_backup { 2 } else { 5 }) {
            let unreached = !self.one_in(5);
            self.story.push(format!("{reviewer} fails, unreached: {unreached}"));
            return self.record(pending_review, ReviewOutcome::Failed(Failure { unreached, ..Failure::default() }));
        }
        let script = self.script(&pending_review.assignment);
        self.story.push(format!("{reviewer} says {script:?}"));
        let mut reply = Reply::default();
        for &(index, say) in &script.earlier {
            let Finding { id, text: claim, .. } = &self.ledger.findings[index];
            if let Say::Again(grade) = say {
                let title = format!("{}.", claim.title[..16].to_uppercase());
                reply.findings.push(FindingText { severity: GRADES[grade], title, category: None, ..claim.clone() });
            } else {
                reply.answers.push(FindingAnswer { id: id.clone(), resolved: say == Say::Resolved, reason: None });
            }
        }
        reply.findings.extend(script.new.iter().map(|&(grade, risky)| self.claim(grade, risky)));
        // Nobody can speak for another's finding.
        let others = self.ledger.blocking().filter(|finding| finding.reviewer != *reviewer);
        reply.answers.extend(others.map(|finding| FindingAnswer {
            id: finding.id.clone(),
            resolved: true,
            reason: None,
        }));
        let judgement =
            review_result::from_reply(&self.ledger, &pending_review.assignment, &reply, |_| Placement::default());
        if let Some((oracle, job)) = self.oracle.as_mut().zip(pending_review.job.as_ref()) {
            assert_eq!(judgement.verdict == Verdict::Approve, oracle.hear(job, &script), "the verdict");
        }
        self.record(pending_review, ReviewOutcome::Reviewed(judgement));
    }

    pub fn record(&mut self, pending_review: &PendingReview, outcome: ReviewOutcome) {
        let PendingReview { round, assignment: Assignment { reviewer, since, .. }, .. } = pending_review.clone();
        let (runs, model, requested_model, seconds, exchanges) = Default::default();
        let usage = self.rng.bool().then(|| Usage { total_tokens: self.rng.u64(..200), ..Usage::default() });
        if let Some((oracle, job)) = self.oracle.as_mut().zip(pending_review.job.as_ref()) {
            oracle.tokens += usage.as_ref().map_or(0, |usage| usage.total_tokens);
            oracle.failed.extend(matches!(outcome, ReviewOutcome::Failed(_)).then_some((job.name, job.oracle_round)));
        }
        let review = Review {
            old_diagnostics: (reviewer == "linter").then_some(0),
            without_evidence: false,
            round,
            reviewer,
            runs,
            model,
            requested_model,
            usage,
            seconds,
            since,
            exchanges,
            outcome,
        };
        self.stage(Body::Review(review));
    }

    pub fn hear_all(&mut self) {
        while let Some(pending_review) = self.running.pop() {
            self.reply(&pending_review);
        }
    }
}
