//! The rows about one very large file.

use std::fs;
use std::time::Duration;

use crate::measure::{Figure, compare, peak, time};
use crate::repo::{APPROVE, Repo, remove};

/// `data.csv` is on `main` with this content, and the new branch `work` is checked out.
fn with_data(content: &str) -> Repo {
    let repo = Repo::new("large-file");
    repo.set_reviewers(1, APPROVE);
    commit_data(&repo, content);
    repo.git("update-ref refs/remotes/origin/main main");
    repo.git("switch --quiet --create work");
    repo
}

fn commit_data(repo: &Repo, content: &str) {
    fs::write(repo.dir.join("data.csv"), content).unwrap();
    repo.git("add data.csv");
    repo.git("commit --quiet --message Data");
}

/// Git reads again every file that is as young as the index.
fn age_the_files(repo: &Repo) {
    std::thread::sleep(Duration::from_millis(1100));
    repo.git("update-index --refresh --force-write-index");
}

/// Every other line of 160,000 is changed.
pub fn diff_many_hunks() -> Vec<Figure> {
    let rows = |mark: &str| (0..160_000).map(|row| format!("row {row}{}\n", ["", mark][row % 2])).collect::<String>();
    let repo = with_data(&rows(""));
    commit_data(&repo, &rows("x"));
    age_the_files(&repo);
    repo.tool("start -m Work");
    let git = || time(repo.git_command("diff main work"), 0);
    compare(11, 3.0, || time(repo.tool_command("diff"), 0), ("git diff", git))
}

pub fn memory_large_file() -> Vec<Figure> {
    let content = format!("{}\n", "a".repeat(99)).repeat(2_000_000);
    let repo = with_data(&content);
    commit_data(&repo, &format!("ours\n{content}"));
    repo.tool("run -m Work");
    repo.git("switch --quiet main");
    commit_data(&repo, &format!("{content}theirs\n"));
    repo.git("update-ref refs/remotes/origin/main main");
    repo.git("switch --quiet work");
    age_the_files(&repo);
    let figure = peak(&repo, "status, with a 200 MB file changed on both sides", "status", 0, 150);
    remove(&repo.dir);
    vec![figure]
}
