//! The supervisor's side of a run.
//!
//! It reads a `Job` and the pipeline's input from a socket, and answers with a `Report` once the tree is gone. The
//! parent asks it to stop by closing the socket, as the kernel does for a parent that was killed. The pipeline's
//! output is relayed to our own stdout and stderr, which the parent reads.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{env, thread};

use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::relay::Relays;
use super::tree::Tree;
use super::{CaptureMode, ExitReason, GIT_REPOSITORY_VARIABLES, RunOptions};

/// Between SIGTERM and SIGKILL: time for git to remove its lock files, or for a client to stop its container.
const GRACE: Duration = Duration::from_millis(500);
/// Signals wake us at once. This only matters if we were started with SIGCHLD blocked.
const RECHECK: Duration = Duration::from_millis(250);
/// How long output may stay open after the pipeline has exited. A `tee` needs a moment, and a daemon never closes it.
const LINGER: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub end: ExitReason,
    pub output_left_open: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pipeline: Vec<Vec<OsString>>,
    dir: OsString,
    env: Vec<(String, OsString)>,
    input_length: usize,
    merges_output: bool,
}

impl Job {
    pub fn new(pipeline: &[Vec<OsString>], input: &[u8], options: &RunOptions, mode: CaptureMode) -> io::Result<Job> {
        let dir = std::path::absolute(&options.dir)?.into();
        let merges_output = matches!(mode, CaptureMode::LastLines(_));
        Ok(Job { pipeline: pipeline.to_vec(), dir, env: options.env.clone(), input_length: input.len(), merges_output })
    }

    pub fn send(&self, input: &[u8], mut socket: &UnixStream) -> io::Result<()> {
        let mut line = serde_json::to_vec(self)?;
        line.push(b'\n');
        socket.write_all(&line)?;
        socket.write_all(input)
    }

    fn receive(socket: &UnixStream) -> io::Result<(Job, Vec<u8>)> {
        let mut reader = BufReader::new(socket);
        let mut line = String::new();
        reader.read_line(&mut line)?;
        let job: Job = serde_json::from_str(&line)?;
        let mut input = vec![0; job.input_length];
        reader.read_exact(&mut input)?;
        Ok((job, input))
    }

    fn environment(&self) -> HashMap<OsString, OsString> {
        env::vars_os()
            .filter(|(name, _)| !GIT_REPOSITORY_VARIABLES.iter().any(|variable| name == variable))
            .chain([("PWD".into(), self.dir.clone())])
            .chain(self.env.iter().map(|(name, value)| (name.into(), value.clone())))
            .collect()
    }

    fn start(&self, input: io::PipeReader, [stdout, stderr]: [io::PipeWriter; 2]) -> Result<duct::Handle, ExitReason> {
        let program = |stage: usize| self.pipeline.get(stage).and_then(|words| words.first());
        // Not duct's `dir`, which resolves a relative program against the directory that it leaves.
        env::set_current_dir(&self.dir).map_err(|error| {
            ExitReason::not_started(program(0), format!("cannot enter {}: {}", self.dir.display(), describe(&error)))
        })?;

        let starting = Arc::new(AtomicUsize::new(0));
        let stages = self.pipeline.iter().enumerate().map(|(stage, words)| {
            let (program, args) = words.split_first()?;
            let starting = Arc::clone(&starting);
            Some(duct::cmd(program, args).before_spawn(move |command| {
                starting.store(stage, Ordering::SeqCst);
                // Apart from us, so that a script's `kill 0` spares its supervisor.
                command.process_group(0);
                Ok(())
            }))
        });
        let pipeline = (stages.collect::<Option<Vec<_>>>())
            .and_then(|stages| stages.into_iter().reduce(|left, right| left.pipe(right)))
            .ok_or_else(|| ExitReason::not_started(None, "the command is empty"))?;

        let pipeline = pipeline.stdin_file(input).stdout_file(stdout).stderr_file(stderr);
        pipeline.full_env(self.environment()).start().map_err(|error| {
            let program = program(starting.load(Ordering::SeqCst));
            let is_there = |name: &OsString| name.as_encoded_bytes().contains(&b'/') && Path::new(name).is_file();
            if error.kind() == ErrorKind::NotFound && program.is_some_and(is_there) {
                ExitReason::not_started(program, "the interpreter on its #! line was not found")
            } else {
                ExitReason::not_started(program, describe(&error))
            }
        })
    }
}

fn describe(error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::NotFound => "not found".into(),
        ErrorKind::PermissionDenied => "permission denied".into(),
        _ => error.to_string(),
    }
}

pub fn serve(mut parent: &UnixStream) -> io::Result<()> {
    // Out of reach of signals to the parent's group, and with no terminal that a child could wait on.
    rustix::process::setsid()?;
    let (job, input) = Job::receive(parent)?;
    let signals = signals_and_hangup(parent.try_clone()?)?;
    let (stdin, mut feed) = io::pipe()?;
    // Never joined, and free to fail: a child need not read its input.
    thread::Builder::new().spawn(move || feed.write_all(&input))?;

    let (relays, output) = Relays::start(job.merges_output)?;
    let mut tree = Tree::new();
    let end = match job.start(stdin, output) {
        Ok(pipeline) => {
            // The tree does the waiting, since it must also reap the orphans that duct knows nothing of.
            tree.set_stages(&pipeline.pids());
            wait(&mut tree, &signals)
        }
        Err(end) => end,
    };
    let output_left_open = matches!(end, ExitReason::Exited(_)) && !output_ends(&relays, &signals);
    tree.kill();
    relays.finish();
    parent.write_all(&serde_json::to_vec(&Report { end, output_left_open })?)
}

/// Waits for what is still on its way, as after `exec > >(tee log)` in a script.
fn output_ends(relays: &Relays, signals: &mpsc::Receiver<i32>) -> bool {
    let deadline = Instant::now() + LINGER;
    while !relays.have_ended() {
        let is_told_to_stop = signals.recv_timeout(Duration::from_millis(1)).is_ok_and(|signal| signal != SIGCHLD);
        if is_told_to_stop || Instant::now() >= deadline {
            return false;
        }
    }
    true
}

/// The signals that we get, with the parent's hanging up as one more SIGHUP.
fn signals_and_hangup(mut parent: UnixStream) -> io::Result<mpsc::Receiver<i32>> {
    let (sender, receiver) = mpsc::channel();
    let hangup = sender.clone();
    let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGTERM])?;
    thread::Builder::new().spawn(move || signals.forever().try_for_each(|signal| sender.send(signal)))?;
    thread::Builder::new().spawn(move || {
        let _ = io::copy(&mut parent, &mut io::sink());
        hangup.send(SIGHUP)
    })?;
    Ok(receiver)
}

fn wait(tree: &mut Tree, signals: &mpsc::Receiver<i32>) -> ExitReason {
    let stop = loop {
        if let Some(end) = tree.end_of_pipeline() {
            return end;
        }
        match signals.recv_timeout(RECHECK) {
            Ok(SIGCHLD) | Err(_) => {}
            Ok(signal) => break signal,
        }
    };
    tree.ask_to_stop();
    let deadline = Instant::now() + GRACE;
    while tree.end_of_pipeline().is_none() && Instant::now() < deadline {
        let _ = signals.recv_timeout(deadline.saturating_duration_since(Instant::now()));
    }
    // Even if it then exited with 0: its work was cut short.
    ExitReason::Signaled(stop)
}
