//! The processes below a supervisor: reaping them and ending them.
//!
//! On Linux every orphan becomes our child, so killing children until none is left ends the whole tree. Elsewhere
//! only the stages' process groups are within reach.

use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};

use super::ExitReason;

/// A process of another user, or one stuck in the kernel, may never die.
const GIVE_UP_AFTER: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(1);

pub struct Tree {
    stages: Vec<Stage>,
}

/// The leader of a process group.
struct Stage {
    pid: Pid,
    status: Option<WaitStatus>,
}

impl Tree {
    /// To be called before any child is started.
    pub fn new() -> Tree {
        // Where a sandbox refuses this, the process groups remain.
        #[cfg(target_os = "linux")]
        let _ = process::set_child_subreaper(Some(process::getpid()));
        Tree { stages: Vec::new() }
    }

    pub fn set_stages(&mut self, pids: &[u32]) {
        let pids = pids.iter().filter_map(|&pid| Pid::from_raw(pid.try_into().ok()?));
        self.stages = pids.map(|pid| Stage { pid, status: None }).collect();
    }

    /// Once every stage has ended: how the last one to fail did, as with a shell's `pipefail`.
    pub fn end_of_pipeline(&mut self) -> Option<ExitReason> {
        self.reap();
        let ends = self.stages.iter().map(|stage| {
            let status = stage.status?;
            status.exit_status().map(ExitReason::Exited).or(status.terminating_signal().map(ExitReason::Signaled))
        });
        ends.collect::<Option<Vec<_>>>()?.into_iter().reduce(|left, right| if right.succeeded() { left } else { right })
    }

    pub fn ask_to_stop(&self) {
        self.signal_groups(Signal::TERM);
    }

    pub fn kill(&mut self) {
        self.signal_groups(Signal::KILL);
        let (us, started) = (process::getpid(), Instant::now());
        while self.reap() && started.elapsed() < GIVE_UP_AFTER {
            // A child keeps its id until we reap it, so these cannot have become strangers.
            for child in processes().filter(|other| other.parent == us.as_raw_pid()) {
                let _ = process::kill_process(child.pid, Signal::KILL);
            }
            thread::sleep(PAUSE);
        }
    }

    fn signal_groups(&self, signal: Signal) {
        for stage in &self.stages {
            // An id is not given out while its group has members: if it is in use again, the group is a stranger's.
            let reused = stage.status.is_some() && process::test_kill_process(stage.pid) != Err(Errno::SRCH);
            if !reused {
                let _ = process::kill_process_group(stage.pid, signal);
            }
        }
    }

    /// Collects the children that have ended, and tells whether any are left.
    fn reap(&mut self) -> bool {
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) => {
                    if let Some(stage) = self.stages.iter_mut().find(|stage| stage.pid == pid) {
                        stage.status.get_or_insert(status);
                    }
                }
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }
}

/// Kills what a dead supervisor left in its session. It must not be reaped yet, so that its id is still its own.
///
/// On macOS it finds nothing.
pub fn kill_session(supervisor: Pid) {
    let started = Instant::now();
    while started.elapsed() < GIVE_UP_AFTER {
        let members = processes().filter(|other| other.session == supervisor.as_raw_pid() && !other.zombie);
        if members.filter(|member| process::kill_process(member.pid, Signal::KILL).is_ok()).count() == 0 {
            return;
        }
        thread::sleep(PAUSE);
    }
}

#[derive(Debug, PartialEq)]
struct Process {
    pid: Pid,
    zombie: bool,
    parent: i32,
    session: i32,
}

/// Every process that `/proc` shows: none on macOS.
fn processes() -> impl Iterator<Item = Process> {
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
        let pid: u32 = entry.file_name().to_str()?.parse().ok()?;
        parse_stat(&String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/stat")).ok()?))
    })
}

/// Reads `pid (name) state parent group session ...`, where the name may hold anything.
fn parse_stat(stat: &str) -> Option<Process> {
    let pid = Pid::from_raw(stat.split_once(' ')?.0.parse().ok()?)?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    let zombie = fields.next()? == "Z";
    let parent = fields.next()?.parse().ok()?;
    let session = fields.nth(1)?.parse().ok()?;
    Some(Process { pid, zombie, parent, session })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_name_is_never_read_as_its_parent() {
        let expected = Process { pid: Pid::from_raw(42).unwrap(), zombie: false, parent: 7, session: 9 };
        assert_eq!(parse_stat("42 (a) Z 1 2 3 (b) S 7 8 9 0 -1"), Some(expected));
    }
}
