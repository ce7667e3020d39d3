//! The command that leads on from each state.

use crate::hint::{Hint, Next, hint, tool};
use crate::model::*;

impl Ledger {
    /// None once the candidate is approved: what follows then is git's business.
    pub fn next(&self, candidate: &Candidate) -> Option<Next> {
        let accept = |ids: Vec<&str>| tool!(Accept, ..ids, "-m WHY");
        let blocking = || self.blocking().map(|finding| finding.id.as_str()).collect::<Vec<_>>();
        Some(match self.state(candidate) {
            State::Converged | State::Accepted | State::Delivered | State::None => return None,
            State::Abandoned => Next::new(tool!(Run), "this loop was abandoned; start a new one"),
            State::ChecksFailed => {
                let names: Vec<&str> = self.failed_checks(candidate).map(|run| run.name.as_str()).collect();
                Next::new(tool!(Round), hint!("make the check ", names.join(", "), " pass, then run ", tool!(Round)))
            }
            State::Incomplete => self.next_review(candidate),
            State::Stuck if self.stuck(candidate).next().is_none() => Next::new(
                accept(blocking()),
                hint!("a linter cannot answer a dispute: change the code and run ", tool!(Round), ", or take the risk"),
            ),
            State::Stuck => Next::new(
                accept(self.stuck(candidate).map(|finding| finding.id.as_str()).collect()),
                hint!("a person must decide: change the code and run ", tool!(Round), ", or take the risk"),
            ),
            State::Plateau => Next::new(
                accept(blocking()),
                hint!(
                    "two rounds left the same findings: fix them by hand and run ",
                    tool!(Round),
                    ", or take the risk"
                ),
            ),
            State::Exhausted => {
                let can_accept = self.contract.reviewers.iter().all(|seat| self.has_seen(&seat.name, candidate));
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
            State::NeedsFixes if self.blocking().all(Finding::is_owners) => Next::new(
                tool!(Mark, ..blocking(), "resolved"),
                "only your own findings are left; close them once they are dealt with",
            ),
            State::NeedsFixes => {
                Next::new(tool!(Round), hint!("fix these and run ", tool!(Round), ", or answer with ", tool!(Mark)))
            }
            State::NeedsReview if self.owed(candidate).is_empty() => {
                Next::new(tool!(Round), "the reviewers are content; record the approval, which spends no round")
            }
            State::NeedsReview if self.blocking().any(|finding| self.awaits_answer(finding)) => {
                Next::new(tool!(Round), "have the reviewers answer")
            }
            State::NeedsReview => Next::new(tool!(Round), "have the change reviewed"),
        })
    }

    fn next_review(&self, candidate: &Candidate) -> Next {
        let missing = self.missing(candidate);
        let is_manual = |name: &String| self.seat(name).is_some_and(|seat| seat.manual);
        let Some(name) = missing.first().filter(|_| missing.iter().all(is_manual)) else {
            return Next::new(tool!(Round), format!("ask {} again, which spends no new round", missing.join(", ")));
        };
        // The reply to a brief of another round would spend that round too.
        let printed_in = self.unanswered_briefs(name).pop().and_then(|(event, ..)| self.round_of.get(&event.id));
        if printed_in.copied() == self.round_on(candidate) {
            let which = self.brief_to_name(name).into_iter().flat_map(|id| ["--brief", id]);
            Next::new(tool!(Submit, name, ..which), format!("pass {name}'s reply, on stdin or as a file"))
        } else {
            Next::new(tool!(Brief, name), format!("give {name} the brief"))
        }
    }
}
