//! The error that a user can act on.

use std::fmt;

/// Something that the tool will not do: the cause, and the move that leads on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub cause: String,
    /// Commands in it stand between backticks; the first is the one to try.
    pub hint: String,
}

impl Refusal {
    pub fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { cause: cause.into(), hint: hint.into() }
    }

    /// The first command that the hint names.
    pub fn command(&self) -> Option<&str> {
        self.hint.split('`').skip(1).step_by(2).find(|quoted| quoted.starts_with("git "))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Refusal {}

/// Returns early with a [`Refusal`]. Both arguments are format strings.
macro_rules! refuse {
    ($cause:literal, $hint:literal $(,)?) => {
        return Err($crate::model::Refusal::new(format!($cause), format!($hint)).into())
    };
}
pub(crate) use refuse;
