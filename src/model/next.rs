//! The command that leads on from each state.

use serde::Serialize;

use super::*;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, schemars::JsonSchema)]
pub struct Next {
    pub command: String,
    pub reason: String,
    pub actor: Actor,
}

words! {
    pub enum Actor {
        /// Whoever writes the change, a coding agent included.
        Author = "author",
        Person = "person",
    }
}

impl Next {
    pub fn author(command: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { command: command.into(), reason: reason.into(), actor: Actor::Author }
    }

    pub fn person(command: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { actor: Actor::Person, ..Self::author(command, reason) }
    }

    /// The reason, with the command in it.
    pub fn sentence(&self) -> String {
        let Self { command, reason, .. } = self;
        if reason.contains(&format!("`{command}`")) { reason.clone() } else { format!("{reason}: `{command}`") }
    }

    /// Points the commands that act on a loop at the one that the user named.
    pub fn name_loop(&mut self, id: &str) {
        const TOOL: &str = "git review-loop ";
        let name = |command: &str| {
            let Some(rest) = command.strip_prefix(TOOL) else { return command.to_owned() };
            let (verb, arguments) = rest.split_at(rest.find(' ').unwrap_or(rest.len()));
            if ["run", "start", "list"].contains(&verb) || arguments.contains("--loop ") {
                return command.to_owned();
            }
            format!("{TOOL}{verb} --loop {id}{arguments}")
        };
        for text in [&mut self.command, &mut self.reason] {
            *text = text.split('`').map(name).collect::<Vec<_>>().join("`");
        }
    }

    pub fn new_loop(reason: impl Into<String>) -> Self {
        Self::author("git review-loop run", reason)
    }
}

const ROUND: &str = "git review-loop round";

impl Ledger {
    /// None once the candidate is approved: what follows then is git's business.
    pub fn next(&self, candidate: &Candidate) -> Option<Next> {
        let accept = |ids: Vec<&str>| format!("git review-loop accept {} -m WHY", ids.join(" "));
        let blocking = || self.blocking().map(|finding| finding.id.as_str()).collect::<Vec<_>>();
        Some(match self.state(candidate) {
            State::Converged | State::Accepted | State::Delivered | State::None => return None,
            State::Abandoned => Next::new_loop("this loop was abandoned; start a new one"),
            State::ChecksFailed => {
                let names: Vec<&str> = self.failed_checks(candidate).map(|run| run.name.as_str()).collect();
                Next::author(ROUND, format!("make the check {} pass, then run `{ROUND}`", names.join(", ")))
            }
            State::Incomplete => self.next_review(candidate),
            State::Stuck if self.stuck(candidate).next().is_none() => Next::person(
                accept(blocking()),
                format!("a linter cannot answer a dispute: change the code and run `{ROUND}`, or take the risk"),
            ),
            State::Stuck => Next::person(
                accept(self.stuck(candidate).map(|finding| finding.id.as_str()).collect()),
                format!("a person must decide: change the code and run `{ROUND}`, or take the risk"),
            ),
            State::Plateau => Next::person(
                accept(blocking()),
                format!("two rounds left the same findings: fix them by hand and run `{ROUND}`, or take the risk"),
            ),
            State::Exhausted => {
                let can_accept = self.contract.reviewers.iter().all(|seat| self.has_seen(&seat.name, candidate));
                let or_accept = if can_accept && !blocking().is_empty() {
                    format!("take the risk with `{}`, or ", accept(blocking()))
                } else {
                    String::new()
                };
                Next::person(
                    "git review-loop extend -m WHY",
                    format!("the budget is spent, so a person must decide: {or_accept}grant another round"),
                )
            }
            State::NeedsFixes if self.blocking().all(Finding::is_owners) => Next::author(
                format!("git review-loop mark {} resolved", blocking().join(" ")),
                "only your own findings are left; close them once they are dealt with",
            ),
            State::NeedsFixes => {
                Next::author(ROUND, format!("fix these and run `{ROUND}`, or answer with `git review-loop mark`"))
            }
            State::NeedsReview if self.owed(candidate).is_empty() => {
                Next::author(ROUND, "the reviewers are content; record the approval, which spends no round")
            }
            State::NeedsReview if self.blocking().any(|finding| self.awaits_answer(finding)) => {
                Next::author(ROUND, "have the reviewers answer")
            }
            State::NeedsReview => Next::author(ROUND, "have the change reviewed"),
        })
    }

    fn next_review(&self, candidate: &Candidate) -> Next {
        let missing = self.missing(candidate);
        let is_manual = |name: &String| self.seat(name).is_some_and(|seat| seat.manual);
        let Some(name) = missing.first().filter(|_| missing.iter().all(is_manual)) else {
            return Next::author(ROUND, format!("ask {} again, which spends no new round", missing.join(", ")));
        };
        // The reply to a brief of another round would spend that round too.
        let printed_in = self.unanswered_briefs(name).pop().and_then(|(event, ..)| self.round_of.get(&event.id));
        if printed_in.copied() == self.round_on(candidate) {
            let which = self.brief_to_name(name).map(|id| format!(" --brief {id}")).unwrap_or_default();
            Next::author(
                format!("git review-loop submit {name}{which}"),
                format!("pass {name}'s reply, on stdin or as a file"),
            )
        } else {
            Next::author(format!("git review-loop brief {name}"), format!("give {name} the brief"))
        }
    }
}
