//! The error that a user can act on.

use crate::hint::Hint;
use std::fmt;

/// Something that the tool will not do: the cause, and what the user can do about it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UserError {
    pub cause: String,
    pub hint: Hint,
}

impl UserError {
    pub fn new(cause: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self { cause: cause.into(), hint: hint.into() }
    }
}

/// The hint of an error that has one.
pub fn hint_of(error: &anyhow::Error) -> Option<Hint> {
    error.downcast_ref::<UserError>().map(|refusal| refusal.hint.clone())
}

impl fmt::Display for UserError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for UserError {}

/// Returns early with a [`UserError`]: a format string for the cause, then the parts of a `hint!`.
macro_rules! refuse {
    ($cause:literal, $($hint:tt)+) => {
        return Err($crate::error::UserError::new(format!($cause), $crate::hint::hint!($($hint)+)).into())
    };
}
pub(crate) use refuse;
