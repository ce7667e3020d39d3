//! The parent's side of a run: hands the job to a supervisor, collects the output and says when to stop.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, PipeReader, Read};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::Child;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::Pid;

use super::capture::Capture;
use super::supervisor::{Job, Report};
use super::{CaptureMode, ExitReason, Finished, RunOptions, interrupt, interrupted, reexec, tree};
use crate::util::redact;

const STDERR_LINES: usize = 50;
/// How long a supervisor gets to take its job, or to end its tree, before it counts as stuck.
const SUPERVISOR_TIMEOUT: Duration = Duration::from_secs(10);
const CHUNK_BYTES: usize = 64 * 1024;
/// Enough chunks to empty the largest pipe, yet a bound if its writer never pauses.
const CHUNKS_AT_ONCE: usize = 32;

/// Runs `pipeline`, a command line per stage, to its end. On Linux, no process that it started is left afterwards.
pub fn run(pipeline: &[Vec<OsString>], stdin: &[u8], options: &RunOptions, mode: CaptureMode) -> Finished {
    let command = || {
        let stages: Vec<OsString> = pipeline.iter().map(|stage| stage.join(OsStr::new(" "))).collect();
        redact(&stages.join(OsStr::new(" | ")).to_string_lossy())
    };
    log::debug!("starting `{}` in {}", command(), options.dir.display());
    let started = Instant::now();
    let finished = supervise(pipeline, stdin, options, mode);
    log::info!("`{}` {} ({:.1?})", command(), redact(&finished.end.to_string()), started.elapsed());
    finished
}

fn supervise(pipeline: &[Vec<OsString>], stdin: &[u8], options: &RunOptions, mode: CaptureMode) -> Finished {
    let without_output =
        |end| Finished { end, stdout: Vec::new(), stderr: Vec::new(), omitted_lines: 0, output_left_open: false };
    if interrupted() {
        return without_output(ExitReason::Interrupted);
    }
    let program = pipeline.first().and_then(|stage| stage.first());
    let (mut supervised, job) = match Job::new(pipeline, stdin, options, mode).and_then(|job| Ok((start(mode)?, job))) {
        Ok(started) => started,
        Err(error) => return without_output(ExitReason::not_started(program, error)),
    };
    let watched = job.send(stdin, &supervised.socket).and_then(|()| supervised.watch(options.timeout));
    let output_left_open = watched.as_ref().is_ok_and(|report| report.output_left_open);
    let end = supervised
        .finish(watched.map(|report| report.end))
        .unwrap_or_else(|error| ExitReason::not_started(program, error));

    let mut kept = supervised.streams.into_iter().map(|stream| stream.capture.finish());
    let (stdout, omitted_lines) = kept.next().unwrap_or_default();
    let (stderr, _) = kept.next().unwrap_or_default();
    Finished { end, stdout, stderr, omitted_lines, output_left_open }
}

fn start(mode: CaptureMode) -> io::Result<Supervised> {
    let (stdout_capture, stderr_capture) = match mode {
        CaptureMode::Stdout(limit) => (Capture::whole(limit), Some(Capture::last_lines(STDERR_LINES))),
        CaptureMode::Both(limit) => (Capture::whole(limit), Some(Capture::whole(limit))),
        CaptureMode::LastLines(limit) => (Capture::last_lines(limit), None),
    };
    let mut streams = Vec::new();
    let mut open = |capture| {
        let (pipe, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&pipe, true)?;
        streams.push(Stream { pipe: Some(pipe), capture });
        io::Result::Ok(writer)
    };
    let stdout = open(stdout_capture)?;
    let stderr = stderr_capture.map_or_else(|| stdout.try_clone(), open)?;
    let (supervisor, socket) = reexec::start(reexec::SUPERVISE, |command| {
        command.stdout(stdout).stderr(stderr);
    })?;
    // macOS refuses this once the other end is closed, which sending the job will report.
    let _ = socket.set_write_timeout(Some(SUPERVISOR_TIMEOUT));
    Ok(Supervised { supervisor, socket, streams, stopped: None })
}

struct Supervised {
    supervisor: Child,
    socket: UnixStream,
    /// Stdout, then stderr if it is kept apart.
    streams: Vec<Stream>,
    /// Why we ended the pipeline, if we did. It outranks whatever the pipeline then exits with.
    stopped: Option<ExitReason>,
}

impl Supervised {
    /// Collects output until the supervisor reports, and returns the report.
    fn watch(&mut self, timeout: Duration) -> io::Result<Report> {
        self.socket.set_nonblocking(true)?;
        let mut deadline = Instant::now().checked_add(timeout);
        let mut report = Vec::new();
        loop {
            self.wait_for_input(deadline)?;
            let closed = match self.socket.read_to_end(&mut report) {
                Ok(_) => true,
                Err(error) if error.kind() == ErrorKind::WouldBlock => false,
                Err(error) => return Err(error),
            };
            // After the socket, so that all that was printed before the report is in.
            self.streams.iter_mut().try_for_each(Stream::read_available)?;
            if self.stopped.is_none() {
                let overdue = !closed && deadline.is_some_and(|deadline| deadline <= Instant::now());
                self.stopped = self.reason_to_stop().or(overdue.then_some(ExitReason::TimedOut(timeout)));
                if self.stopped.is_some() {
                    let _ = self.socket.shutdown(Shutdown::Write);
                    deadline = Some(Instant::now() + SUPERVISOR_TIMEOUT);
                }
            } else if !closed && deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return Err(ErrorKind::TimedOut.into());
            }
            if closed {
                let unreadable = |_| io::Error::other(format!("no supervisor: {}", String::from_utf8_lossy(&report)));
                return serde_json::from_slice(&report).map_err(unreadable);
            }
        }
    }

    fn reason_to_stop(&self) -> Option<ExitReason> {
        let exceeded = self.streams.iter().find_map(|stream| stream.capture.exceeded_limit());
        interrupted().then_some(ExitReason::Interrupted).or(exceeded.map(ExitReason::TooMuchOutput))
    }

    fn wait_for_input(&self, deadline: Option<Instant>) -> io::Result<()> {
        // macOS rejects a timeout of weeks.
        const LONGEST: Duration = Duration::from_secs(3600);
        let left = deadline.map_or(LONGEST, |deadline| deadline.saturating_duration_since(Instant::now()).min(LONGEST));
        let mut sources: Vec<_> = (self.streams.iter().filter_map(|stream| stream.pipe.as_ref().map(AsFd::as_fd)))
            .chain([self.socket.as_fd()])
            .chain(interrupt::alarm().filter(|_| self.stopped.is_none()))
            .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN))
            .collect();
        match poll(&mut sources, Timespec::try_from(left).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Waits for the supervisor, and does its cleaning up if it did not report.
    fn finish(&mut self, report: io::Result<ExitReason>) -> io::Result<ExitReason> {
        if report.is_err() {
            let _ = self.supervisor.kill();
            tree::kill_session(Pid::from_child(&self.supervisor));
        }
        let signal = self.supervisor.wait().ok().and_then(|status| status.signal());
        match (self.stopped.take().or_else(|| self.reason_to_stop()), report, signal) {
            (Some(end), _, _) | (None, Ok(end), _) => Ok(end),
            (None, Err(_), Some(signal)) => Ok(ExitReason::Signaled(signal)),
            (None, Err(error), None) => Err(error),
        }
    }
}

struct Stream {
    /// `None` after its end.
    pipe: Option<PipeReader>,
    capture: Capture,
}

impl Stream {
    fn read_available(&mut self) -> io::Result<()> {
        let mut chunk = [0; CHUNK_BYTES];
        for _ in 0..CHUNKS_AT_ONCE {
            let Some(pipe) = &mut self.pipe else { break };
            match pipe.read(&mut chunk) {
                Ok(0) => self.pipe = None,
                Ok(length) => self.capture.push(&chunk[..length]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
