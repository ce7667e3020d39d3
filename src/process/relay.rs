//! Passes a pipeline's output on to the parent, which lets the supervisor see where it ends.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::thread::{self, JoinHandle};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;

pub struct Relays {
    threads: Vec<JoinHandle<io::Result<()>>>,
    /// Closing it tells the threads to wait for no more output.
    keep_waiting: PipeWriter,
}

impl Relays {
    /// Also returns the pipeline's stdout and stderr. Merged, they are one pipe, which keeps the order of its lines.
    pub fn start(is_merged: bool) -> io::Result<(Relays, [PipeWriter; 2])> {
        let (stop, keep_waiting) = io::pipe()?;
        let mut threads = Vec::new();
        let mut relay_to = |target: BorrowedFd<'_>| {
            let (source, writer) = io::pipe()?;
            let (target, stop) = (File::from(target.try_clone_to_owned()?), stop.try_clone()?);
            threads.push(thread::Builder::new().spawn(move || relay(source, target, &stop))?);
            io::Result::Ok(writer)
        };
        let stdout = relay_to(io::stdout().as_fd())?;
        let stderr = if is_merged { stdout.try_clone()? } else { relay_to(io::stderr().as_fd())? };
        Ok((Relays { threads, keep_waiting }, [stdout, stderr]))
    }

    /// Whether every process has closed the output, and all of it is passed on.
    pub fn have_ended(&self) -> bool {
        self.threads.iter().all(JoinHandle::is_finished)
    }

    /// Passes on what is written already. A process outside the tree may hold a pipe, so its end is not awaited.
    pub fn finish(self) {
        drop(self.keep_waiting);
        self.threads.into_iter().for_each(|thread| _ = thread.join());
    }
}

fn relay(mut source: PipeReader, mut target: File, stop: &PipeReader) -> io::Result<()> {
    let mut chunk = [0; 64 * 1024];
    loop {
        let mut ready = [PollFd::new(&source, PollFlags::IN), PollFd::new(stop, PollFlags::IN)];
        retry_on_intr(|| poll(&mut ready, None))?;
        let length = if ready[0].revents().is_empty() { 0 } else { source.read(&mut chunk)? };
        if length == 0 {
            return Ok(());
        }
        target.write_all(&chunk[..length])?;
    }
}
