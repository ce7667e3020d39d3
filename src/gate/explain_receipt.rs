//! Explains why the gate does not take a receipt or an override.

use super::Gate;
use super::receipts::Rejection;
use crate::error::UserError;
use crate::git::remotes;
use crate::hint::{Command, Hint, command, hint, tool};
use crate::model::{Fault, Objection};
use crate::store::receipts::NAMESPACE;
use crate::util::short;

impl Gate<'_> {
    /// What follows the hint to have a commit reviewed, in a project that publishes receipts.
    pub(super) fn or_get_receipt(&self) -> Option<Hint> {
        let remote = remotes::main(self.repo).filter(|_| self.policy.publish)?;
        let fetch = command!("git fetch", remote, format!("{NAMESPACE}*:{NAMESPACE}*"));
        Some(hint!("; if another clone did, run ", tool!(Sync, "--receipt"), " there, and here ", fetch))
    }

    /// `review` has the commit reviewed anew.
    pub(super) fn rejection_error(&self, rejection: Rejection, review: Command) -> UserError {
        let anew = hint!("have it reviewed with ", review.clone());
        let whole_loop = |id: &str| {
            hint!("run ", tool!(Sync, "--loop", short(id)), " in the clone that has the whole loop, and then here")
        };
        match rejection {
            Rejection::Unreadable { name, cause } => UserError::new(
                format!("{name} cannot be read: {cause}"),
                hint!(anew, "; if a later release wrote it, upgrade git-review-loop"),
            ),
            Rejection::Disputed(id) => UserError::new(
                format!("it has a receipt, but the older copy of loop {} here has an unresolved finding", short(&id)),
                whole_loop(&id),
            ),
            Rejection::Ended(id) => UserError::new(
                format!(
                    "it has a receipt from loop {}, but the loops that are here withhold that approval",
                    short(&id)
                ),
                hint!(anew, "; or, if they are out of date, ", whole_loop(&id)),
            ),
            Rejection::Withdrawn(id) => withdrawn(&id, review),
            Rejection::Unmet(unmet) => UserError::new(self.cause_of(&unmet), anew),
            Rejection::Rebased => {
                UserError::new("it was rebased since its approval, and the gate takes no rebased approval", anew)
            }
            Rejection::Objected(Objection { loop_id: id, fault, .. }) => {
                let fault = match fault {
                    Fault::Finding | Fault::FindingBeforeRebase(_) => "a material finding was raised".to_owned(),
                    Fault::FailedCheck(check) => format!("the check {check} failed"),
                };
                let hint = match self.policy.require_signed {
                    true => hint!("fix that; or, if it is settled, ", whole_loop(&id)),
                    false => {
                        hint!(
                            anew,
                            "; or, if that is settled, run ",
                            tool!(Sync, "--receipt"),
                            " where that loop is, and then here"
                        )
                    }
                };
                let id = short(&id);
                UserError::new(format!("{fault} on this work in loop {id}, so it needs an approval of its own"), hint)
            }
            Rejection::Unproven(id) => UserError::new(
                "the gate requires signed state, and the receipt does not prove that keys which are allowed here signed \
                 the reviews of this very tree",
                hint!("publish the loop itself: ", whole_loop(&id)),
            ),
            Rejection::OverrideNotAllowed => {
                UserError::new("it has an override, which counts only with `allow_override` under [gate]", anew)
            }
            Rejection::OverrideNotSigned => UserError::new(
                "the gate requires signed state, and its override has no good signature of the person that it names",
                hint!(anew, "; or have a person whose key is allowed run ", tool!(Override, "-m WHY")),
            ),
        }
    }
}

pub(super) fn withdrawn(loop_id: &str, review: Command) -> UserError {
    UserError::new(
        format!("its approval by loop {} was withdrawn", short(loop_id)),
        hint!(
            "have it reviewed anew with ",
            review,
            "; if the clone that withdrew it has shared why, ",
            tool!(Sync),
            " gets that"
        ),
    )
}
