//! The user's work is theirs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

/// Every file but objects and the tool's own, with its bytes and the time that it was written.
fn files(dir: &Path, found: &mut BTreeMap<PathBuf, (Vec<u8>, std::time::SystemTime)>) {
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        if [".git/objects", ".git/review-loop", "refs/review-loop", "refs/review-loop-local"]
            .iter()
            .any(|ours| path.ends_with(ours))
        {
            continue;
        }
        if path.is_dir() {
            files(&path, found);
        } else {
            found.insert(path.clone(), (fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap()));
        }
    }
}

#[test]
fn no_command_touches_the_working_tree_the_index_head_or_the_stash() {
    let (repo, _) = changed(&[BLOCKER, STILL_OPEN]);
    repo.configure("[check.test]\ncommand = \"true\"");
    repo.git("stash");
    repo.change("count = 2");
    repo.git("add app.py");
    repo.change("count = 1");
    repo.write("new.txt", "new\n");
    // An index that `git status` would like to refresh.
    repo.write("lib.py", repo.read("lib.py"));
    let state = || {
        let mut found = BTreeMap::new();
        files(&repo.dir, &mut found);
        found
    };
    let before = state();
    for (command, code) in [
        ("start", 0),
        ("status", 0),
        ("round", 1),
        ("show a-1", 0),
        ("show --round 1", 0),
        ("diff", 0),
        ("diff --delta", 0),
        ("mark a-1 declined -m no", 0),
        ("round --detach", 0),
        ("wait", 1),
        ("raise app.py:3 -m what", 0),
        ("accept a-1 owner-1 -m fine", 0),
        ("amend --add manual -m more", 0),
        ("brief manual", 0),
        ("submit manual", 4),
        ("extend -m more", 0),
        ("note -m hello", 0),
        ("cancel", 0),
        ("verify", 0),
        ("list", 0),
        ("log", 0),
        ("abandon -m done", 0),
        ("run --staged", 4),
    ] {
        repo.run(command).exits(code);
        // The detached round's temporary files come and go while they are listed. `wait` answers for it.
        assert!(command == "round --detach" || state() == before, "{command}");
    }
}
