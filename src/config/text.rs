//! Bytes into text, however an editor saved them.

use crate::model::{Refusal, refuse};

/// The most bytes in a config, a plan or an audit.
pub const MAX_FILE: usize = 1 << 20;

/// Reads UTF-8, or UTF-16 with a byte order mark. The result has no such mark, and its lines end in LF.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String, Refusal> {
    within_limit(name, bytes.len())?;
    let (text, whole) = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => bytes
            .utf8_chunks()
            .next()
            .map_or((String::new(), true), |chunk| (chunk.valid().to_owned(), chunk.invalid().is_empty())),
    };
    // NUL is valid UTF-8, but means a binary file or UTF-16 without its mark.
    if let Some(end) = text.find('\0').or((!whole).then_some(text.len())) {
        let line = text[..end].matches('\n').count() + 1;
        refuse!("{name}:{line}: this is not UTF-8 text", "save the file as UTF-8");
    }
    Ok(clean(&text))
}

/// The same for a reply, where a stray byte is no reason to lose the review.
pub fn decode_lossy(bytes: &[u8]) -> String {
    let wide = |rest, unit| Some(utf16(rest, unit)).filter(|(_, whole)| *whole).map(|(text, _)| text);
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        _ => None,
    };
    text.unwrap_or_else(|| String::from_utf8_lossy(bytes).into_owned())
}

/// What [`decode`] does, for what is text already.
pub(super) fn tidy(name: &str, text: &str) -> Result<String, Refusal> {
    within_limit(name, text.len())?;
    Ok(clean(text))
}

fn within_limit(name: &str, size: usize) -> Result<(), Refusal> {
    if size > MAX_FILE {
        refuse!("{name} is over the limit of 1 MB", "shorten it, or check that this is the right file");
    }
    Ok(())
}

fn clean(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// The text up to the first fault, and whether that is all of it.
fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> (String, bool) {
    let (pairs, odd) = bytes.as_chunks();
    let text: String = char::decode_utf16(pairs.iter().copied().map(unit)).map_while(Result::ok).collect();
    let whole = odd.is_empty() && text.encode_utf16().count() == pairs.len();
    (text, whole)
}
