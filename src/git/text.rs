//! Which files are text, and how their lines are compared. Only content decides, so every machine agrees.

use anyhow::Result;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use gix::diff::blob::{Algorithm, Diff, InternedInput, diff_with_slider_heuristics, sources::byte_lines};

use super::{Repo, TreeEntry};

/// A larger file is never read, to bound memory. It counts as binary.
pub(super) const MAX_TEXT: u64 = 32 << 20;
/// The histogram algorithm may scan both files once for each hunk. This many lines take it about a tenth of a second.
const MAX_SCANNED_LINES: usize = 20_000_000;

/// The content of a file or symlink. None for a submodule, and for a file that is too large.
pub(super) fn content(repo: &Repo, entry: TreeEntry) -> Result<Option<Vec<u8>>> {
    if entry.is_submodule() || repo.size(entry.id)? > MAX_TEXT {
        return Ok(None);
    }
    repo.blob(entry.id).map(Some)
}

/// A file as a reviewer can read it.
#[derive(Default)]
pub(super) struct Text {
    pub bytes: Vec<u8>,
    /// The file's own encoding, if `bytes` were converted from it.
    pub decoded_from: Option<&'static Encoding>,
}

impl Text {
    /// None for binary content. UTF-16 is known by its byte order mark, or by being mostly ASCII.
    pub fn of(bytes: Vec<u8>) -> Option<Self> {
        let decode = |(encoding, mark): (&'static Encoding, usize)| {
            let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..])?;
            Some(Self { bytes: text.into_owned().into(), decoded_from: Some(encoding) })
        };
        let encoding = Encoding::for_bom(&bytes).or_else(|| Some((unmarked_utf_16(&bytes)?, 0)));
        let decoded = encoding.filter(|(encoding, _)| *encoding != UTF_8).and_then(decode);
        Some(decoded.unwrap_or(Self { bytes, decoded_from: None })).filter(|text| !is_binary(&text.bytes))
    }
}

/// Any two bytes are some character, so over three quarters of them must be printable ASCII.
fn unmarked_utf_16(bytes: &[u8]) -> Option<&'static Encoding> {
    let is_mostly_ascii = |low: usize| {
        let is_ascii = |pair: &&[u8]| {
            pair.len() == 2 && pair[1 - low] == 0 && (pair[low].is_ascii_graphic() || pair[low].is_ascii_whitespace())
        };
        bytes.contains(&0) && 8 * bytes.chunks(2).filter(is_ascii).count() > 3 * bytes.len()
    };
    [UTF_16LE, UTF_16BE].into_iter().enumerate().find(|(low, _)| is_mostly_ascii(*low)).map(|(_, encoding)| encoding)
}

/// Git takes a NUL near the start for binary content. That would let one byte hide a source file from its reviewers,
/// so over a quarter of the bytes must also be control characters or invalid UTF-8.
fn is_binary(bytes: &[u8]) -> bool {
    let is_control = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    let unreadable =
        bytes.utf8_chunks().map(|run| run.invalid().len() + run.valid().bytes().filter(is_control).count());
    bytes[..bytes.len().min(8000)].contains(&0) && unreadable.sum::<usize>() > bytes.len() / 4
}

/// The lines keep their ends, so that a change of line ends alone shows.
pub(super) fn lines<'a>(before: &'a [u8], after: &'a [u8]) -> InternedInput<&'a [u8]> {
    InternedInput::new(byte_lines(before), byte_lines(after))
}

/// The histogram diff, which reads best, or Myers' where that one would be slow.
pub(super) fn diff(input: &InternedInput<&[u8]>) -> Diff {
    myers_if_many_hunks(input).unwrap_or_else(|| diff_with_slider_heuristics(Algorithm::Histogram, input))
}

/// The algorithm for a three-way merge of these versions, which compares each with each.
pub(super) fn algorithm_to_merge([base, ours, theirs]: [&[u8]; 3]) -> Algorithm {
    let is_slow = |(before, after)| myers_if_many_hunks(&lines(before, after)).is_some();
    if [(base, ours), (base, theirs), (ours, theirs)].into_iter().any(is_slow) {
        Algorithm::Myers
    } else {
        Algorithm::Histogram
    }
}

/// Myers' algorithm, which is git's default, limits its own effort. So it can count the hunks first.
fn myers_if_many_hunks(input: &InternedInput<&[u8]>) -> Option<Diff> {
    let lines = input.before.len() + input.after.len();
    let is_too_many = |hunks: usize| hunks.saturating_mul(lines) > MAX_SCANNED_LINES;
    let myers = is_too_many(lines).then(|| diff_with_slider_heuristics(Algorithm::Myers, input));
    myers.filter(|diff| is_too_many(diff.hunks().count()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_nuls_leave_a_file_text_and_real_binaries_stay_binary() {
        let is_text = |bytes: &[u8]| Text::of(bytes.to_vec()).is_some();
        assert!(is_text(b"a = '\0'\n") && is_text(b"caf\xe9 = '\0\0' # Latin-1\n") && is_text(b"\xff\xfea\0\n\0"));
        let mut rng = fastrand::Rng::with_seed(1);
        let compressed: Vec<u8> = (0..10_000).map(|_| rng.u8(..)).collect();
        let utf_32 = b"\xff\xfe\0\0a\0\0\0\n\0\0\0";
        for binary in [&compressed[..], &[b"\xff\xfe", &compressed[..]].concat(), &[0; 512], utf_32] {
            assert!(!is_text(binary));
        }
    }

    #[test]
    fn utf_16_is_decoded_without_its_mark_too() {
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes = "run('caf\u{e9}')\n".encode_utf16().flat_map(to_bytes).collect();
            assert_eq!(Text::of(bytes).unwrap().bytes, "run('caf\u{e9}')\n".as_bytes());
        }
    }

    #[test]
    fn only_many_hunks_in_a_long_file_change_the_algorithm() {
        let file = |edited_every: usize| -> String {
            (1..=10_000).map(|n| format!("row {n}{}\n", if n % edited_every == 0 { "x" } else { "" })).collect()
        };
        let (base, few, many) = (file(usize::MAX), file(100), file(2));
        assert_eq!(algorithm_to_merge([&base, &few, &base].map(String::as_bytes)), Algorithm::Histogram);
        assert_eq!(algorithm_to_merge([&base, &few, &many].map(String::as_bytes)), Algorithm::Myers);
        assert_eq!(diff(&lines(base.as_bytes(), many.as_bytes())).hunks().count(), 5000);
    }
}
