//! What is measured, beside what, and the most that it may cost.

use std::sync::LazyLock;

use crate::loops;
use crate::measure::{Figure, aside, compare, peak, time};
use crate::repo::{APPROVE, FILES, Repo, commit_header, content_of, expect, inline_file, path_of, remove, scratch};

type Row = fn() -> Vec<Figure>;

pub const ALL: &[(&str, Row)] = &[
    ("verify-approved", verify_approved),
    ("verify-many-loops", verify_many_loops),
    ("verify-refuses", verify_refuses),
    ("verify-receipts", crate::receipts::verify_receipts),
    ("push-tags", crate::tags::push_tags),
    ("status-files", status_files),
    ("round-later", round_later),
    ("round-first", round_first),
    ("four-reviewers", four_reviewers),
    ("four-parts", four_parts),
    ("linter-base-cached", linter_base_cached),
    ("clippy-again", clippy_again),
    ("status-events", status_events),
    ("memory-files", memory_files),
    ("memory-output", memory_output),
    ("diff-many-hunks", crate::large_files::diff_many_hunks),
    ("memory-large-file", crate::large_files::memory_large_file),
];

const FEW_FILES: usize = 100;

/// The same approved commit in two repositories, of which the second has 10,000 other loops.
static ALONE_AND_CROWDED: LazyLock<[Repo; 2]> = LazyLock::new(|| {
    let large = approved();
    let [alone, crowded] = ["alone", "crowded"].map(|name| Repo::borrowing(name, &large));
    alone.git("pack-refs --all");
    loops::add_loops(&crowded, 10_000);
    [alone, crowded]
});

/// HEAD is a commit that changes ten of 100,000 files, and was approved.
fn approved() -> Repo {
    let repo = Repo::large();
    repo.edit(FILES);
    repo.git("commit --quiet --all --message Work");
    repo.tool("run");
    repo
}

/// Ten files are changed, and their loop has started.
fn started(repo: &Repo, files: usize) {
    repo.forget_loops();
    repo.edit(files);
    repo.tool("start -m Work");
}

fn empty_the_cache() {
    remove(&scratch("home"));
}

fn verify_approved() -> Vec<Figure> {
    let repo = approved();
    let git = || time(repo.git_command("rev-parse HEAD"), 0);
    compare(201, 4.0, || time(repo.tool_command("verify"), 0), ("git rev-parse HEAD", git))
}

fn verify_many_loops() -> Vec<Figure> {
    let [alone, crowded] = &*ALONE_AND_CROWDED;
    let verify = |repo: &Repo| time(repo.tool_command("verify"), 0);
    compare(201, 1.5, || verify(crowded), ("the same with no other loop", || verify(alone)))
}

fn verify_refuses() -> Vec<Figure> {
    let [_, repo] = &*ALONE_AND_CROWDED;
    let header = commit_header("refs/heads/unreviewed", 1, "Unreviewed");
    let file = inline_file(&path_of(0), &content_of(0, "unreviewed"));
    let verify = format!("verify {}", repo.import(&format!("{header}from refs/heads/work\n{file}"))[0]);
    let git = || time(repo.git_command("for-each-ref refs/review-loop"), 0);
    let refusal = || time(repo.tool_command(&verify), 1);
    std::fs::remove_file(repo.dir.join(".git/review-loop/leads.cache")).unwrap();
    let first = aside("the first refusal, which fills the cache", refusal());
    let mut figures = compare(51, 2.0, refusal, ("git for-each-ref refs/review-loop", git));
    repo.git("branch --force copy work");
    figures.extend([first, aside("a pass by another branch's approval", time(repo.tool_command("verify copy"), 0))]);
    figures
}

fn status_files() -> Vec<Figure> {
    let repo = Repo::large();
    started(&repo, FILES);
    repo.tool("round");
    let git = || time(repo.git_command("status --porcelain"), 0);
    compare(21, 1.3, || time(repo.tool_command("status"), 0), ("git status --porcelain", git))
}

fn round_later() -> Vec<Figure> {
    let repo = Repo::large();
    started(&repo, FILES);
    repo.tool("round");
    let round = || {
        repo.edit(FILES);
        time(repo.tool_command("round"), 0)
    };
    compare(11, 4.0, round, ("git status --porcelain", || time(repo.git_command("status --porcelain"), 0)))
}

fn round_first() -> Vec<Figure> {
    let repo = Repo::large();
    // Neither pays for what the other left for the disk to do.
    let clear = || {
        empty_the_cache();
        remove(&scratch("worktree"));
        repo.git("worktree prune");
        expect(&mut repo.command("sync", ""), 0);
    };
    let round = || {
        started(&repo, FILES);
        clear();
        time(repo.tool_command("round"), 0)
    };
    let git = || {
        clear();
        time(repo.git_command("worktree add --quiet --detach ../worktree"), 0)
    };
    let figures = compare(3, 1.2, round, ("git worktree add", git));
    clear();
    figures
}

fn four_reviewers() -> Vec<Figure> {
    let repo = Repo::with_files("small", FEW_FILES);
    let round_of = |reviewers| {
        repo.set_reviewers(reviewers, &format!("sleep 2; {APPROVE}"));
        started(&repo, FEW_FILES);
        time(repo.tool_command("round"), 0)
    };
    compare(3, 1.1, || round_of(4), ("one reviewer of 2 s", || round_of(1)))
}

fn four_parts() -> Vec<Figure> {
    let repo = Repo::with_files("small", FEW_FILES);
    let command = format!("grep -Eq '^Part [1-4] of 4' || test \"$0\" = whole || exit 1; sleep 2; {APPROVE}");
    let round_of = |shape: &str, limit: &str| {
        let reviewer = format!("[reviewer.r]\ncommand = ['sh', '-c', {command:?}, '{shape}']\njobs = 4\n");
        repo.configure(&format!("[loop]\nbrief_limit = '{limit}'\n{reviewer}"));
        repo.forget_loops();
        repo.git("checkout --quiet -- .");
        // Each file fills most of a part.
        for file in 0..4 {
            std::fs::write(repo.dir.join(path_of(file)), "a new line of twenty\n".repeat(3000)).unwrap();
        }
        repo.tool("start -m Work");
        time(repo.tool_command("round"), 0)
    };
    compare(3, 1.2, || round_of("split", "70 KB"), ("the same in one part, of 2 s", || round_of("whole", "1 MB")))
}

fn linter_base_cached() -> Vec<Figure> {
    // It takes 2 s, and fails with 1,000 diagnostics on lines that no edit touches.
    const LINTER: &str = "sleep 2; git grep -n 'line 2[0-9] of'; exit 1";
    let repo = Repo::with_files("small", FEW_FILES);
    repo.configure(&format!("[reviewer.lint]\ncommand = {LINTER:?}\nreply = 'diagnostics'\nallow_old_errors = true\n"));
    started(&repo, FEW_FILES);
    repo.tool("round");
    let round = || {
        repo.edit(FEW_FILES);
        time(repo.tool_command("round"), 0)
    };
    let alone = || {
        let mut command = repo.command("sh", "-c");
        command.arg(LINTER);
        time(command, 1)
    };
    compare(5, 1.2, round, ("the linter alone", alone))
}

/// On this project's last commit, with the built-in clippy.
fn clippy_again() -> Vec<Figure> {
    let repo = Repo::this_project();
    repo.configure("[loop]\nreviewers = ['clippy']\n");
    let round = || {
        let path = repo.dir.join("src/main.rs");
        let edited = format!("{}// Edit {}\n", std::fs::read_to_string(&path).unwrap(), fastrand::u64(..));
        std::fs::write(path, edited).unwrap();
        let mut command = repo.tool_command("run");
        // Rust's toolchain and downloads stay those of this machine.
        for (variable, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
            let default = || std::env::home_dir().unwrap().join(folder).into();
            command.env(variable, std::env::var_os(variable).unwrap_or_else(default));
        }
        time(command, 0)
    };
    empty_the_cache();
    let first = round();
    let figures = compare(1, 0.2, round, ("the first round", || first));
    empty_the_cache();
    figures
}

fn status_events() -> Vec<Figure> {
    let [short, long] = [1000, 10_000].map(|events| {
        let name = format!("events-{events}");
        remove(&scratch(&name));
        let repo = Repo::with_files(&name, FEW_FILES);
        started(&repo, FEW_FILES);
        repo.tool("round");
        loops::grow_to(&repo, events);
        repo
    });
    let status = |repo: &Repo| time(repo.tool_command("status"), 0);
    compare(11, 12.0, || status(&long), ("a loop of 1,000 events", || status(&short)))
}

fn memory_files() -> Vec<Figure> {
    let repo = Repo::large();
    let of = |label: &str, args: &str| peak(&repo, label, args, 0, 150);
    repo.set_reviewers(4, APPROVE);
    repo.edit(FILES);
    empty_the_cache();
    let mut figures = vec![of("start", "start -m Work"), of("the first round, of four reviewers", "round")];
    repo.edit(FILES);
    figures.push(of("a later round, of four reviewers", "round"));
    repo.git("commit --quiet --all --message Work");
    figures.extend(["status", "diff", "verify", "list", "log"].map(|command| of(command, command)));
    empty_the_cache();
    figures
}

fn memory_output() -> Vec<Figure> {
    const FLOOD: &str = "yes all-work-and-no-play | head -c 1000000000";
    let repo = Repo::with_files("small", FEW_FILES);
    let round = |label: &str, code: i32| {
        started(&repo, FEW_FILES);
        peak(&repo, label, "round", code, 50)
    };
    repo.set_reviewers(1, FLOOD);
    let on_stdout = round("a reviewer that prints 1 GB", 4);
    repo.set_reviewers(1, &format!("{FLOOD} >&2; {APPROVE}"));
    let on_stderr = round("the same on stderr", 0);
    repo.configure(&format!("[reviewer.r]\ncommand = {APPROVE:?}\n[check.flood]\ncommand = {FLOOD:?}\n"));
    vec![on_stdout, on_stderr, round("a check that prints 1 GB", 0)]
}
