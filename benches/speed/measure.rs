//! Wall time, processor time and peak memory of commands.

use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use crate::repo::{Repo, TOOL, expect};

/// Makes this program run the rest of its arguments and print their peak memory.
pub const PEAK_FLAG: &str = "--peak-of";

pub struct Figure {
    pub text: String,
    /// None where there is no target.
    pub holds: Option<bool>,
}

/// In milliseconds.
#[derive(Clone, Copy)]
pub struct Time {
    wall: f64,
    /// User and system, over all its processes.
    cpu: f64,
}

/// Of all the children that this process has waited for.
#[allow(unsafe_code)]
fn usage_of_children() -> libc::rusage {
    // SAFETY: `rusage` holds only integers, and the call writes nothing but that one value.
    unsafe {
        let mut usage = std::mem::zeroed();
        assert_eq!(libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage), 0);
        usage
    }
}

fn cpu_of_children() -> f64 {
    let usage = usage_of_children();
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3).sum()
}

/// A run that ends with another code did other work than the row is about.
pub fn time(mut command: Command, code: i32) -> Time {
    let (cpu, began) = (cpu_of_children(), Instant::now());
    expect(&mut command, code);
    Time { wall: began.elapsed().as_secs_f64() * 1e3, cpu: cpu_of_children() - cpu }
}

/// The two take turns, so that whatever else the machine does falls on both.
pub fn compare(
    runs: usize,
    limit: f64,
    mut ours: impl FnMut() -> Time,
    (label, mut other): (&str, impl FnMut() -> Time),
) -> Vec<Figure> {
    let (ours, other): (Vec<Time>, Vec<Time>) = (0..runs).map(|_| (ours(), other())).unzip();
    let median = |times: &[Time], of: fn(&Time) -> f64| {
        let mut values: Vec<f64> = times.iter().map(of).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    let [wall, other_wall] = [&ours, &other].map(|times| median(times, |time| time.wall));
    let [cpu, other_cpu] = [&ours, &other].map(|times| median(times, |time| time.cpu));
    let ratio = wall / other_wall;
    let text = format!(
        "{ratio:.2} × {label}, at most {limit}: {wall:.1} ms to {other_wall:.1} ms \
         (processor: {cpu:.1} to {other_cpu:.1}; {runs} runs)"
    );
    vec![Figure { text, holds: Some(ratio <= limit) }]
}

/// One run of a slower case, which has no target.
pub fn aside(label: &str, time: Time) -> Figure {
    Figure { text: format!("{:.0} ms: {label}", time.wall), holds: None }
}

/// Of the largest process among the tool and all that it starts.
pub fn peak(repo: &Repo, label: &str, args: &str, code: i32, limit: u64) -> Figure {
    // The system keeps one peak for all the children of a process, so each measurement needs a parent of its own.
    let mut command = repo.command(std::env::current_exe().unwrap(), "");
    command.args([PEAK_FLAG, TOOL]).args(args.split_whitespace());
    let megabytes = expect(&mut command, code).parse::<f64>().unwrap() / 1e6;
    Figure { text: format!("{megabytes:.0} MB, at most {limit}: {label}"), holds: Some(megabytes <= limit as f64) }
}

pub fn print_peak_of(command: &[String]) -> ExitCode {
    let status = Command::new(&command[0]).args(&command[1..]).stdout(Stdio::null()).status().unwrap();
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    println!("{}", usage_of_children().ru_maxrss * unit);
    ExitCode::from(status.code().unwrap_or(255) as u8)
}
