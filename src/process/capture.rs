//! Keeps a bounded part of a stream of any length.

use std::collections::VecDeque;
use std::io::BufRead;

/// Of a longer line only the start is kept, followed by `CUT_MARK`.
const LINE_BYTES: usize = 4096;
const CUT_MARK: &[u8] = b" [...]";

pub enum Capture {
    /// The whole stream, which must fit the limit.
    Whole {
        bytes: Vec<u8>,
        limit: usize,
        overflowed: bool,
    },
    Tail(Tail),
}

impl Capture {
    pub fn whole(limit: usize) -> Capture {
        Capture::Whole { bytes: Vec::new(), limit, overflowed: false }
    }

    pub fn last_lines(limit: usize) -> Capture {
        Capture::Tail(Tail { lines: VecDeque::new(), unfinished: Vec::new(), limit, omitted: 0 })
    }

    pub fn push(&mut self, chunk: &[u8]) {
        match self {
            Capture::Whole { bytes, limit, overflowed } => {
                let room = *limit - bytes.len();
                *overflowed |= chunk.len() > room;
                bytes.extend_from_slice(&chunk[..chunk.len().min(room)]);
            }
            Capture::Tail(tail) => tail.push(chunk),
        }
    }

    pub fn exceeded_limit(&self) -> Option<usize> {
        match self {
            Capture::Whole { limit, overflowed, .. } => overflowed.then_some(*limit),
            Capture::Tail(_) => None,
        }
    }

    /// What was kept, and the number of lines left out before it.
    pub fn finish(self) -> (Vec<u8>, u64) {
        match self {
            Capture::Whole { bytes, .. } => (bytes, 0),
            Capture::Tail(mut tail) => {
                if !tail.unfinished.is_empty() {
                    tail.finish_line(b"");
                }
                (tail.lines.into_iter().flatten().collect(), tail.omitted)
            }
        }
    }
}

pub struct Tail {
    lines: VecDeque<Vec<u8>>,
    /// At most one byte more than `LINE_BYTES`, which shows that the line was longer.
    unfinished: Vec<u8>,
    limit: usize,
    omitted: u64,
}

impl Tail {
    fn push(&mut self, mut chunk: &[u8]) {
        while !chunk.is_empty() {
            let start = chunk;
            // Unlike `split`, this searches many bytes at a time. Reading a slice cannot fail.
            let Ok(length) = chunk.skip_until(b'\n') else { break };
            let finished = start[..length].strip_suffix(b"\n");
            let piece = finished.unwrap_or(start);
            let room = LINE_BYTES + 1 - self.unfinished.len();
            self.unfinished.extend_from_slice(&piece[..piece.len().min(room)]);
            if finished.is_some() {
                self.finish_line(b"\n");
            }
        }
    }

    fn finish_line(&mut self, ending: &[u8]) {
        let mut line = std::mem::take(&mut self.unfinished);
        if line.len() > LINE_BYTES {
            let starts_a_character = |&at: &usize| line[at] & 0xC0 != 0x80;
            let cut = (LINE_BYTES - 3..=LINE_BYTES).rfind(starts_a_character).unwrap_or(LINE_BYTES);
            line.truncate(cut);
            line.extend_from_slice(CUT_MARK);
        }
        line.extend_from_slice(ending);
        self.lines.push_back(line);
        if self.lines.len() > self.limit {
            self.omitted += 1;
            // Reusing the oldest line's buffer spares a flood of output an allocation per line.
            self.unfinished = self.lines.pop_front().unwrap_or_default();
            self.unfinished.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tail(limit: usize, text: &str, chunk_size: usize) -> (String, u64) {
        let mut capture = Capture::last_lines(limit);
        text.as_bytes().chunks(chunk_size).for_each(|chunk| capture.push(chunk));
        let (bytes, omitted) = capture.finish();
        (String::from_utf8(bytes).unwrap(), omitted)
    }

    #[test]
    fn the_limit_itself_fits_and_one_byte_more_does_not() {
        let mut capture = Capture::whole(4);
        capture.push(b"ab");
        capture.push(b"cd");
        assert_eq!(capture.exceeded_limit(), None);
        capture.push(b"e");
        capture.push(b"");
        assert_eq!(capture.exceeded_limit(), Some(4));
        assert_eq!(capture.finish().0, b"abcd");
    }

    #[test]
    fn the_last_lines_are_kept_and_the_rest_counted_however_they_arrive() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let text: String = (0..random.usize(..40)).map(|_| ['a', 'é', '\r', '\n'][random.usize(..4)]).collect();
            let limit = random.usize(..6);
            let lines: Vec<_> = text.split_inclusive('\n').collect();
            let omitted = lines.len().saturating_sub(limit);
            assert_eq!(tail(limit, &text, random.usize(1..20)), (lines[omitted..].concat(), omitted as u64));
        }
    }

    #[test]
    fn a_long_line_is_cut_between_characters_and_marked() {
        let text = format!("{}\nnext\n", "€".repeat(LINE_BYTES));
        assert_eq!(tail(2, &text, 1000), (format!("{} [...]\nnext\n", "€".repeat(LINE_BYTES / 3)), 0));
    }

    #[test]
    fn a_line_that_just_fits_is_not_marked() {
        let text = "x".repeat(LINE_BYTES);
        assert_eq!(tail(1, &text, 1000), (text, 0));
    }
}
