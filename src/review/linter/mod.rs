//! Reviewers that print diagnostics, judged against the base.
//!
//! A diagnostic is a finding if it touches a changed line, or if the base does not have it. Say a change renames a
//! function in `lib.py`. The linter's error in the untouched `app.py` is a finding, because a run on the base does not
//! print it. Its warning on another line of `app.py` is old, because that run does.

mod base_cache;
mod compare;
mod dependencies;
mod files;
mod lines;
mod output;
mod report;
mod review;
mod run;
mod sarif;
#[cfg(test)]
mod tests;
mod unchecked;

pub use review::LinterReview;
pub use run::try_once;
