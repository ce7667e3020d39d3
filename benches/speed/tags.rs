//! A push of many tags, each on a commit in the middle of one approved change.

use std::fs::{self, File};

use crate::measure::{Figure, compare, time};
use crate::repo::{Repo, commit_header, inline_file};

const INPUT: &str = ".git/pushed-tags";

/// Each commit adds a file, so only the last has the approved tree.
fn tagged(tags: usize) -> Repo {
    let repo = Repo::with_files(&format!("tags-{tags}"), 10);
    let commit = |number: usize| {
        let parent = if number == 1 { "from refs/heads/main\n" } else { "" };
        commit_header("refs/heads/work", number, "Step") + parent + &inline_file(&format!("added-{number}"), "added")
    };
    let commits = repo.import(&(1..=tags).map(commit).collect::<String>());
    repo.git("reset --quiet --hard");
    repo.tool("run");
    let line = |(number, id): (usize, &String)| format!("refs/tags/v{number} {id} refs/tags/v{number} {:040}\n", 0);
    // Git lists them by name, which is not the order of their commits.
    let mut lines: Vec<String> = commits.iter().enumerate().map(line).collect();
    lines.sort();
    fs::write(repo.dir.join(INPUT), lines.concat()).unwrap();
    repo
}

pub fn push_tags() -> Vec<Figure> {
    let [few, many] = [30, 300].map(tagged);
    let push = |repo: &Repo| {
        let mut command = repo.tool_command("hook pre-push origin");
        command.stdin(File::open(repo.dir.join(INPUT)).unwrap());
        time(command, 1)
    };
    compare(11, 12.0, || push(&many), ("30 tags", || push(&few)))
}
