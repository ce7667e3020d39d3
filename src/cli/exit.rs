//! Exit codes.

use crate::model::State;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// For the gate: allowed.
    Done = 0,
    /// For the gate: refused.
    WorkRemains = 1,
    /// Could not do what was asked. Nothing was recorded.
    Error = 2,
    PersonDecides = 3,
    /// A reviewer or the fixer failed, or a reviewer has not answered.
    Incomplete = 4,
}

impl From<State> for Exit {
    fn from(state: State) -> Self {
        match state {
            State::Converged | State::Accepted | State::Delivered => Self::Done,
            State::NeedsFixes | State::NeedsReview | State::ChecksFailed | State::None => Self::WorkRemains,
            State::Stuck | State::Plateau | State::Exhausted | State::Abandoned => Self::PersonDecides,
            State::Incomplete => Self::Incomplete,
        }
    }
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
