use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::process::{Pid, Signal, kill_process};

use super::{Context, Exit};
use crate::error::refuse;
use crate::hint::tool;
use crate::loops::{lock, nesting};

/// Stop the running round and its reviewers
///
/// Reviews that have arrived are kept, and the next `round` asks only for the others.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(cx: &Context, _: Args) -> Result<Exit> {
    nesting::refuse_inside_child(cx.repo()?)?;
    let mut current = cx.open_loop()?;
    let (began, mut signalled) = (Instant::now(), None);
    while lock::is_running(&current) {
        let runner = lock::runner(&current).and_then(|pid| Pid::from_raw(i32::try_from(pid).ok()?));
        if let (None, Some(runner)) = (signalled, runner) {
            _ = kill_process(runner, Signal::TERM);
            signalled = Some(runner);
        }
        if began.elapsed() > Duration::from_secs(30) {
            refuse!("the round did not stop within 30 s", "run ", tool!(Cancel), " again, which ends it at once");
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    cx.info(if signalled.is_some() { "The round was cancelled." } else { "No round is running." });
    current.refresh()?;
    cx.print_status_ok(&current)
}
