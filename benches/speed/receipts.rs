//! `verify` in a clone that has many receipts and no loop, as a CI job does.

use std::fmt::Write;

use crate::measure::{Figure, compare, time};
use crate::repo::{Repo, commit_header, expect, remove, scratch};

const COUNT: usize = 10_000;
const FILES: usize = 100;
const RECEIPTS: &str = "refs/review-loop-receipts";

/// Copies the only receipt for other trees and loops.
fn add_receipts(repo: &Repo) {
    let name = repo.git(&format!("for-each-ref --format=%(refname) {RECEIPTS}"));
    let [_, id, tree] = name.rsplit('/').take(3).collect::<Vec<_>>()[..] else { panic!("no receipt was published") };
    let message = repo.git(&format!("log -1 --format=%B {name}"));
    let mut random = fastrand::Rng::with_seed(1);
    let mut hex = |digits: usize| (0..digits).map(|_| random.digit(16)).collect::<String>();
    let others: Vec<(String, String)> = (1..COUNT).map(|_| (hex(40), hex(12))).collect();
    let mut stream = String::new();
    for (index, (other_tree, other_id)) in others.iter().enumerate() {
        stream += "reset refs/import\n";
        stream += &commit_header("refs/import", index + 1, &message.replace(tree, other_tree).replace(id, other_id));
    }
    let mut refs = String::new();
    for ((tree, id), commit) in others.iter().zip(repo.import(&stream)) {
        _ = writeln!(refs, "create {RECEIPTS}/approved/{tree}/{id}/{} {commit}", &commit[..12]);
    }
    repo.feed("update-ref --stdin", &(refs + "delete refs/import\n"));
}

pub fn verify_receipts() -> Vec<Figure> {
    remove(&scratch("receipts"));
    let author = Repo::with_files("receipts", FILES);
    author.edit(FILES);
    author.git("commit --quiet --all --message Work");
    author.tool("run");
    author.tool("sync --receipt");
    add_receipts(&author);
    author.git("switch --quiet --create unreviewed");
    author.edit(FILES);
    author.git("commit --quiet --all --message More");

    let clone = Repo::new("receipts-clone");
    let refspecs = ["refs/heads/*:refs/remotes/origin/*".to_owned(), format!("{RECEIPTS}/*:{RECEIPTS}/*")];
    expect(clone.git_command("fetch --quiet ../receipts").args(refspecs), 0);
    let git = || time(clone.git_command(&format!("for-each-ref {RECEIPTS}")), 0);
    let mut figures = Vec::new();
    for refs in ["as fetched", "packed"] {
        for (branch, code) in [("work", 0), ("unreviewed", 1)] {
            let verify = || time(clone.tool_command(&format!("verify origin/{branch}")), code);
            let label = format!("git for-each-ref on them (refs {refs}, exit {code})");
            figures.extend(compare(21, 3.0, verify, (&label, git)));
        }
        clone.git("pack-refs --all");
    }
    figures
}
