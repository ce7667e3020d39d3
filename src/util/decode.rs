//! Bytes into text, however an editor saved them.

use crate::error::{UserError, refuse};

/// The most bytes in a config, a plan or an audit.
pub const MAX_FILE: usize = 1 << 20;

/// Reads UTF-8, or UTF-16 with a byte order mark. The result has no such mark, and its lines end in LF.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String, UserError> {
    within_limit(name, bytes.len())?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    // NUL is valid UTF-8, but means a binary file or UTF-16 without its mark.
    if let Some(end) = text.find(|c| c == '\0' || (is_malformed && c == char::REPLACEMENT_CHARACTER)) {
        let line = text[..end].matches('\n').count() + 1;
        refuse!("{name}:{line}: this is not UTF-8 text", "save the file as UTF-8");
    }
    Ok(clean(&text))
}

/// Decodes a reply, where an invalid byte is no reason to lose the review.
pub fn decode_lossy(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// What [`decode`] does, for what is text already.
pub fn tidy(name: &str, text: &str) -> Result<String, UserError> {
    within_limit(name, text.len())?;
    Ok(clean(text))
}

fn within_limit(name: &str, size: usize) -> Result<(), UserError> {
    if size > MAX_FILE {
        refuse!("{name} is over the limit of 1 MB", "shorten it, or check that this is the right file");
    }
    Ok(())
}

fn clean(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}
