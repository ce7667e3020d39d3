//! Real repositories for unit tests. They are those of the end-to-end tests.

#[allow(dead_code, unused_imports, reason = "the end-to-end tests use the rest")]
#[path = "../tests/it/support/mod.rs"]
mod shared;

pub use shared::{Outcome, Repo, World, changed};

/// Runs the calling test again in a child process that has the environment of a new [`World`], and `test` there.
///
/// The code under test reads git's config, `PATH` and `HOME` from its process. So it gets a process in which they are
/// the test's own, and in which `git` is the one that `REVIEW_LOOP_TEST_GIT` names.
pub fn isolated(test: impl FnOnce()) {
    const IS_CHILD: &str = "REVIEW_LOOP_TEST_IS_ISOLATED";
    if std::env::var_os(IS_CHILD).is_some() {
        return test();
    }
    let (world, thread) = (World::new(), std::thread::current());
    let mut child = world.command(std::env::current_exe().unwrap());
    child.args(["--exact", thread.name().unwrap()]).env(IS_CHILD, "1");
    child.envs(std::env::var_os("REVIEW_LOOP_TEST_SEEDS").map(|seeds| ("REVIEW_LOOP_TEST_SEEDS", seeds)));
    Outcome::of(&mut child).exits(0).says_on_stdout(" 1 passed");
}

/// The repository as a new command would see it.
pub fn open(repo: &Repo) -> crate::git::Repo {
    crate::git::Repo::open(&repo.dir).unwrap()
}
