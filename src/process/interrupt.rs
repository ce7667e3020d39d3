//! Turns Ctrl-C and its kin into a flag, so that a command can record what it has before it exits.

use std::io::{self, PipeReader, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// One Ctrl-C arrives twice, from the terminal and passed on by `git`. Signals this close together count as one.
const ECHO: Duration = Duration::from_millis(250);

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static ALARM: OnceLock<Option<PipeReader>> = OnceLock::new();

/// From now on SIGINT, SIGTERM and SIGHUP end every `run` with `End::Interrupted`. A second signal kills us.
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
    let (alarm, mut ring) = io::pipe()?;
    let caught: &[i32] = if under_nohup() { &[SIGINT, SIGTERM] } else { &[SIGINT, SIGTERM, SIGHUP] };
    let mut signals = Signals::new(caught)?;
    thread::Builder::new().spawn(move || {
        let mut first = None;
        for signal in signals.forever() {
            INTERRUPTED.store(true, Ordering::SeqCst);
            let _ = ring.write_all(b"!");
            if first.get_or_insert_with(Instant::now).elapsed() > ECHO {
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

/// Whether we were started with SIGHUP ignored. Only Linux tells without `unsafe`.
fn under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & (1 << (SIGHUP - 1)) != 0)
}
