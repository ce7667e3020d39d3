//! The store on real repositories.

mod fsck;
mod heads;
mod ref_names;

use super::LoopRefs;
use crate::support::{Repo, World, open};

/// A loop of the fixture that has every kind of file.
const ID: &str = "7d0f80eb9e4f";

fn with_stored_loop() -> Repo {
    let repo = World::new().at("project");
    repo.git("init");
    repo.write(".git/loops.bundle", include_bytes!("../../../tests/fixtures/format-1.bundle"));
    repo.git("fetch .git/loops.bundle refs/review-loop/*:refs/review-loop/*");
    repo
}

fn loop_refs(repo: &Repo) -> LoopRefs {
    super::list(&open(repo), None).unwrap().into_iter().find(|refs| refs.id == ID).unwrap()
}
