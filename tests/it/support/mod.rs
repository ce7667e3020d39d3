//! Real repositories, the real binary and scripted reviewers, in a world that knows nothing of this machine.

mod outcome;
mod repo;
mod scripted;
mod skip;
mod world;

pub use outcome::Outcome;
pub use repo::Repo;
pub use scripted::Scripted;
pub use skip::skip;
pub use world::World;

pub const APPROVE: &str = "VERDICT: APPROVE";
/// On the line that [`Repo::change`] writes.
pub const BLOCKER: &str = "VERDICT: CHANGES\na-1 [blocker] app.py:10 The count starts at one. Fix: start at zero";
pub const RESOLVED: &str = "a-1 resolved\nVERDICT: APPROVE";
pub const STILL_OPEN: &str = "a-1 still open: the last item is still skipped\nVERDICT: CHANGES";

/// `count` lines, `<label> 1` and so on.
pub fn lines(label: &str, count: usize) -> String {
    (1..=count).map(|n| format!("{label} {n}\n")).collect::<Vec<_>>().concat()
}

/// The usual set-up: the branch `work` with an uncommitted change, and the reviewer `a` with these replies.
pub fn changed(replies: &[&str]) -> (Repo, Scripted) {
    let repo = World::new().project();
    let reviewer = repo.reviewer("a", replies);
    repo.git("switch -c work");
    repo.change("count = 1");
    (repo, reviewer)
}
