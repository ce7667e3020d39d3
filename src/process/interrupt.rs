//! Turns SIGINT, SIGTERM and SIGHUP into a flag, so that a command can record what it has before it exits.

use std::io::{self, PipeReader, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// One Ctrl-C arrives twice, from the terminal and passed on by `git`. Signals this close together count as one.
const DUPLICATE_WINDOW: Duration = Duration::from_millis(250);

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static ALARM: OnceLock<Option<PipeReader>> = OnceLock::new();

/// From now on SIGINT, SIGTERM and SIGHUP end every `run` with `ExitReason::Interrupted`. A second signal kills us.
///
/// Call it before the first `run`.
pub fn catch_interrupts() {
    // Without handlers a signal kills us, and the supervisors still end the children.
    ALARM.get_or_init(|| listen().ok());
}

pub fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::SeqCst)
}

/// Readable from the first signal on. Nobody reads it, so it wakes every thread that polls it.
pub(super) fn alarm() -> Option<BorrowedFd<'static>> {
    ALARM.get()?.as_ref().map(AsFd::as_fd)
}

fn listen() -> io::Result<PipeReader> {
    let (alarm, mut writer) = io::pipe()?;
    let caught: &[i32] = if under_nohup() { &[SIGINT, SIGTERM] } else { &[SIGINT, SIGTERM, SIGHUP] };
    let mut signals = Signals::new(caught)?;
    thread::Builder::new().spawn(move || {
        let mut first = None;
        for signal in signals.forever() {
            INTERRUPTED.store(true, Ordering::SeqCst);
            let _ = writer.write_all(b"!");
            if first.get_or_insert_with(Instant::now).elapsed() > DUPLICATE_WINDOW {
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        }
    })?;
    for &signal in caught {
        // Also set by the handler itself, so that it is up before we notice a child that died of the same Ctrl-C.
        signal_hook::flag::register(signal, Arc::clone(&INTERRUPTED))?;
    }
    Ok(alarm)
}

/// Whether we were started with SIGHUP ignored. It must be asked before SIGHUP has a handler.
fn under_nohup() -> bool {
    survives_hangup(&mut Command::new("/bin/sh"))
}

/// A child inherits an ignored signal. To ask the system takes `unsafe`, or a `/proc` that macOS lacks.
fn survives_hangup(shell: &mut Command) -> bool {
    shell.args(["-c", "kill -HUP $$"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    shell.status().is_ok_and(|status| status.success())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nohup_is_noticed() {
        assert!(survives_hangup(Command::new("nohup").arg("/bin/sh")));
    }

    /// The tests themselves may run under nohup.
    #[test]
    #[cfg(target_os = "linux")]
    fn a_hangup_counts_as_ignored_only_if_the_kernel_says_so() {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:")).unwrap();
        assert_eq!(under_nohup(), u64::from_str_radix(ignored.trim(), 16).unwrap() & (1 << (SIGHUP - 1)) != 0);
    }
}
