//! `--detach`: the same command again, in a session of its own. There is no daemon; the loop's lock tells
//! `wait` that it runs, and two files hold its progress and an ending that the state does not show.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::output::to_stderr;
use super::{Context, Exit};
use crate::agents::Sandbox;
use crate::loops::{Loop, lock, nesting};
use crate::process;

/// Whether this process should hand the command to a detached one.
pub fn is_asked(cx: &Context, flag: bool) -> bool {
    flag && cx.globals.detached_as.is_none()
}

/// Returns once the snapshot is taken. If it never is, this ends as the command did.
pub fn start(cx: &Context) -> Result<Exit> {
    nesting::refuse_inside_child(cx.repo()?)?;
    let runs = cx.repo()?.own_dir().join("runs");
    fs::create_dir_all(&runs).with_context(|| format!("cannot write to {}", runs.display()))?;
    let (stdout, stderr) = (tempfile::NamedTempFile::new_in(&runs)?, tempfile::NamedTempFile::new_in(&runs)?);
    let marker = ["--detached-as".into(), stderr.path().into()];
    let args: Vec<OsString> = marker.into_iter().chain(std::env::args_os().skip(1)).collect();
    let mut child =
        process::detach(&args, &[], stdout.reopen()?, stderr.reopen()?).context("cannot start the round")?;
    loop {
        let ended = child.try_wait()?;
        if !stderr.path().exists() {
            break;
        }
        if let Some(ended) = ended {
            fs::read_to_string(stderr.path())?.lines().for_each(to_stderr);
            cx.print(fs::read(stdout.path())?)?;
            return Ok(from_code(ended.code()).unwrap_or(Exit::Error));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    if let Some(sandbox) = Sandbox::current().filter(|sandbox| sandbox.ends_detached_processes()) {
        cx.warn(format!("waiting for the round, which would not outlive this command; {}", sandbox.way_out()));
        child.wait()?;
    } else {
        cx.info("The round has started. Unless a fixer runs too, you can keep editing.");
    }
    cx.print_status_ok(&cx.open_loop()?)
}

/// In the detached process: its progress becomes the loop's log, which tells the parent that it has started.
pub fn announce_start(cx: &Context, log: &Path) {
    if let Some(stderr) = &cx.globals.detached_as {
        _ = fs::rename(stderr, log);
    }
}

/// Does the work of a round or a run under the loop's lock. `work` gives an exit code where the state's is not it.
pub fn under_lock<'r>(
    cx: &Context,
    current: &mut Loop<'r>,
    work: impl FnOnce(&mut Loop<'r>) -> Result<Option<Exit>>,
) -> Result<Option<Exit>> {
    process::catch_interrupts();
    let _lock = lock::for_round(current)?;
    for stale in ["log", "exit"] {
        _ = fs::remove_file(lock::run_file(current, stale));
    }
    let ending = work(current);
    if cx.globals.detached_as.is_none() || !lock::run_file(current, "log").exists() {
        return ending;
    }
    // `wait` reads both once the lock is gone.
    let exit = ending.unwrap_or_else(|error| Some(cx.fail(&error)));
    if let Some(exit) = exit {
        fs::write(lock::run_file(current, "exit"), (exit as u8).to_string())?;
    }
    std::process::exit(0)
}

/// How the last detached round ended, where its state does not say. It is given to one caller only.
pub fn take_ending(current: &Loop<'_>) -> Option<Exit> {
    let code = fs::read_to_string(lock::run_file(current, "exit")).ok()?.parse().ok();
    _ = fs::remove_file(lock::run_file(current, "exit"));
    from_code(code).filter(|&exit| exit != Exit::Done)
}

fn from_code(code: Option<i32>) -> Option<Exit> {
    let all = [Exit::Done, Exit::WorkRemains, Exit::Error, Exit::PersonDecides, Exit::Incomplete];
    all.into_iter().find(|&exit| Some(exit as i32) == code)
}
