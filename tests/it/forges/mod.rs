//! Pull requests: on a real Gitea, and with the real gh and glab against mocks. All of them are on loopback.

mod gitea;
mod gitea_server;
mod github_api;
mod gitlab_api;
mod mock;
mod posting;
mod verify;

use std::path::PathBuf;

use crate::support::*;

/// None, after saying so, if the program is not installed.
fn program(name: &str) -> Option<PathBuf> {
    let found = std::env::var_os("REVIEW_LOOP_TEST_FORGES").map(|dir| PathBuf::from(dir).join(name));
    if found.is_none() {
        skip(&format!("it needs {name}, in the folder that REVIEW_LOOP_TEST_FORGES names"));
    }
    found
}

/// Runs the command that `status` names, and gives it.
#[track_caller]
fn follow_next(repo: &Repo) -> String {
    let command = repo.status()["next"]["command"].as_str().unwrap().to_owned();
    repo.sh(&command).exits(0);
    command
}
