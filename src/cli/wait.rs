use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Context, Exit, detach};
use crate::loops::{lock, nesting};
use crate::status;

/// Wait for a round that runs in the background
///
/// If the time is up first, the exit code is 1 and the status says that the round is still running.
#[derive(clap::Args)]
pub struct Args {
    /// Give up after this long, as in 90s or 5m; the round goes on
    #[arg(long, value_name = "T", value_parser = duration)]
    timeout: Option<Duration>,
}

fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    humantime::parse_duration(text).or_else(|error| humantime::parse_duration(&format!("{text}s")).map_err(|_| error))
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    // It would wait for itself.
    nesting::refuse_inside_child(cx.repo()?)?;
    let mut current = cx.open_loop()?;
    let (began, mut log) =
        (Instant::now(), std::fs::File::open(lock::run_file(&current, "log")).ok().map(BufReader::new));
    let is_running = loop {
        let is_running = lock::is_running(&current);
        log.iter_mut().flat_map(|log| log.lines()).map_while(Result::ok).for_each(|line| cx.info(line));
        if !is_running || args.timeout.is_some_and(|timeout| began.elapsed() >= timeout) {
            break is_running;
        }
        std::thread::sleep(Duration::from_millis(25));
    };
    current.refresh()?;
    let mut loop_status = status::of_loop(&current)?;
    // The round may have ended since, but this answer must agree with its exit code.
    loop_status.running |= is_running;
    // The other presets end with a report.
    let exit = if loop_status.running || current.ledger.contract.preset == "standard" {
        cx.print_status(&crate::report::Status::new(current.id(), &current.ledger, &loop_status))?
    } else {
        super::run::show_ending(cx, &current)?
    };
    // A fixer that failed leaves an exit code that the loop's state does not show.
    Ok(if loop_status.running { Exit::WorkRemains } else { detach::take_ending(&current).unwrap_or(exit) })
}
