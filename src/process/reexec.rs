//! Starts this binary again, in the role that a hidden first argument names.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::{Mutex, PoisonError};

use super::supervisor;

pub(super) const SUPERVISE: &str = "--internal-supervise";
const DETACH: &str = "--internal-detach";

/// Acts as a supervisor or detaches, if this process was started for that. `main` calls it before anything else.
pub fn supervise_if_asked() -> Option<ExitCode> {
    let role = match env::args_os().nth(1)?.to_str()? {
        SUPERVISE => supervisor::serve,
        DETACH => become_detached,
        _ => return None,
    };
    let parent = io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from);
    // Typed by hand, the argument is as unknown as any other. Codex's sandbox forbids asking a socket for its address.
    let is_socket =
        |stat: rustix::fs::Stat| rustix::fs::FileType::from_raw_mode(stat.st_mode) == rustix::fs::FileType::Socket;
    let parent = parent.ok().filter(|socket| rustix::fs::fstat(socket).is_ok_and(is_socket))?;
    Some(match role(&parent) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = write!(&parent, "{error}");
            ExitCode::FAILURE
        }
    })
}

/// Starts this binary with `args` in a new session, with null stdin and none of our other descriptors.
pub fn detach(args: &[OsString], env: &[(String, OsString)], stdout: File, stderr: File) -> io::Result<Child> {
    let (mut child, mut socket) = start(DETACH, |command| {
        command.args(args).envs(env.iter().cloned()).stdout(stdout).stderr(stderr);
    })?;
    // The socket closes once the child has left our session. Until then a signal to our group would still reach it.
    let mut failure = String::new();
    socket.read_to_string(&mut failure)?;
    if failure.is_empty() {
        return Ok(child);
    }
    child.wait()?;
    Err(io::Error::other(failure))
}

fn become_detached(_parent: &UnixStream) -> io::Result<()> {
    rustix::process::setsid()?;
    Err(command()?.args(env::args_os().skip(2)).stdin(Stdio::null()).exec())
}

/// Starts this binary in `role`, with the other end of the returned socket as its stdin.
pub(super) fn start(role: &str, prepare: impl FnOnce(&mut Command)) -> io::Result<(Child, UnixStream)> {
    // macOS marks a new socket close-on-exec in a second step, before which no other thread may start a child.
    static STARTING: Mutex<()> = Mutex::new(());
    let _alone = STARTING.lock().unwrap_or_else(PoisonError::into_inner);

    let (ours, theirs) = UnixStream::pair()?;
    // What we open is close-on-exec already; the pipes and locks that our own parent left us are not.
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
    let mut command = command()?;
    prepare(command.arg(role).stdin(OwnedFd::from(theirs)));
    Ok((command.spawn()?, ours))
}

fn command() -> io::Result<Command> {
    // This link leads to the running binary even after an upgrade has replaced it on disk.
    let running = PathBuf::from("/proc/self/exe");
    let mut command = Command::new(if running.exists() { running } else { env::current_exe()? });
    command.arg0(env!("CARGO_PKG_NAME"));
    Ok(command)
}
