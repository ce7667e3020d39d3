//! The failures that agents and linters share, such as writing to the checkout.

use super::workspace::Workspace;
use crate::hint::Hint;
use crate::model::Failure;
use crate::util::join_truncated;

pub fn failure(error: impl Into<String>, hint: Option<Hint>) -> Failure {
    Failure { error: error.into(), hint: hint.map(|hint| hint.to_string()), ..Failure::default() }
}

pub fn require_untouched(checkout: &Workspace) -> Result<(), Failure> {
    match checkout.touched() {
        Ok(touched) if touched.is_empty() => Ok(()),
        Ok(touched) => Err(failure(
            format!("it changed {} in its checkout", join_truncated(&touched)),
            Some("a reviewer may only read".into()),
        )),
        Err(error) => Err(failure(format!("its checkout was damaged or deleted while it ran: {error:#}"), None)),
    }
}
