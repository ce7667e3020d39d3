//! Loops between clones, and the record's survival.

mod concurrent;
mod faults;
mod fsck;
mod handoff;
mod prune;
mod rename;
mod repair;
mod restore;
mod stored;
mod stored_format_2;

use serde_json::Value;

use crate::support::*;

const REFSPEC: &str = "refs/review-loop/*:refs/review-loop/*";

/// A clone whose first round on uncommitted work found a blocker, and the remote that it synced to.
fn synced_blocker() -> (Repo, Repo) {
    let (repo, _) = changed(&[BLOCKER, RESOLVED]);
    let origin = repo.publish();
    repo.write("new.py", "new\n");
    repo.run("run -m Count").exits(1);
    repo.run("sync").exits(0);
    (repo, origin)
}

/// Another clone, with the work restored.
fn take_over(first: &Repo, name: &str) -> Repo {
    let repo = first.world.clone_as(name);
    repo.run("sync --all").exits(0);
    repo.run(&format!("restore --loop {}", id(first))).exits(0);
    repo
}

#[track_caller]
fn id(repo: &Repo) -> String {
    repo.status()["loop"].as_str().unwrap().to_owned()
}

#[track_caller]
fn events(repo: &Repo, flags: &str) -> Vec<Value> {
    repo.run(&format!("log --json {flags}")).exits(0).json()["events"].as_array().unwrap().clone()
}

/// The text of every note, sorted.
#[track_caller]
fn notes(repo: &Repo) -> Vec<String> {
    let notes = events(repo, "").into_iter().filter(|event| event["action"] == "note");
    let mut notes: Vec<String> = notes.map(|note| note["why"].as_str().unwrap().to_owned()).collect();
    notes.sort();
    notes
}

/// The names of the refs that are fetched and pushed.
fn heads(repo: &Repo) -> Vec<String> {
    repo.git("for-each-ref --format=%(refname) refs/review-loop/").lines().map(str::to_owned).collect()
}

#[track_caller]
fn assert_sound(repo: &Repo) {
    repo.git("fsck --strict --no-dangling");
    repo.run("fsck").exits(0).says_on_stdout("no faults");
}

/// Runs the first command that a refusal's hint names.
#[track_caller]
fn follow_hint(repo: &Repo, refusal: &Outcome) {
    let hint = refusal.stderr.lines().find_map(|line| line.strip_prefix("hint: "));
    let hint = hint.or_else(|| refusal.stdout.lines().find_map(|line| line.strip_prefix("Next: "))).unwrap();
    repo.sh(hint.split('`').nth(1).unwrap()).exits(0);
}

/// Replaces a loop's only head, as another program could. `edit` runs in a checkout of it, with `put FOLDER` to
/// file its stdin as an event. Gives the new head's ref.
#[track_caller]
fn tamper(repo: &Repo, id: &str, edit: &str) -> String {
    let old = heads(repo).into_iter().find(|head| head.contains(id)).unwrap();
    let script = format!(
        r#"GIT_DIR=$(git rev-parse --absolute-git-dir) GIT_WORK_TREE=$(mktemp -d) GIT_INDEX_FILE=$(mktemp -u)
        export GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
        cd "$GIT_WORK_TREE"
        git read-tree -u --reset {old}
        put() {{
            blob=$(git hash-object -w --stdin) fan=$1/$(echo "$blob" | cut -c1-2)
            mkdir -p "$fan" && git cat-file blob "$blob" >"$fan/$blob.json"
        }}
        id={id}
        {edit}
        git add -A
        new=$(printf 'edited\n\nLoop: %s\nDepth: 99\n' "$id" | git commit-tree -p {old} "$(git write-tree)")
        git for-each-ref --format='delete %(refname)' refs/review-loop refs/review-loop-local | grep {id} | git update-ref --stdin
        name=$(dirname "$(dirname {old})")/$id/$(echo "$new" | cut -c1-12)
        git update-ref "$name" "$new" && echo "$name""#
    );
    repo.sh(&script).exits(0).stdout.trim().to_owned()
}

/// Makes a loop one that a later release could have written, and gives its id, which follows from its contract.
fn with_newer_format(repo: &Repo, id: &str) -> String {
    let edit = r#"sed 's/"format": 1/"format": 3/' contract.json >c && mv c contract.json
        id=$(git hash-object contract.json | cut -c1-12)"#;
    tamper(repo, id, edit).rsplit('/').nth(1).unwrap().to_owned()
}
