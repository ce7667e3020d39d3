//! Agents report in JSON, one event to a line.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Transcript;

pub type Events<'a> = &'a mut dyn Iterator<Item = Value>;

/// Why a reply that the agent took up again after a break is refused.
pub const RESUMED: &str = "the reply was cut off and then resumed, so part of it may be missing";

pub fn stopped_early(reason: &str) -> String {
    format!("the model stopped early: {reason}")
}

/// Hands the events in `stdout` to an adapter's reader. Lines that are not events, such as notices, are passed over.
pub fn read(stdout: &[u8], reader: impl FnOnce(Events) -> Transcript) -> Transcript {
    let mut damaged = false;
    let mut events = stdout.split(|&byte| byte == b'\n').filter(|line| line.starts_with(b"{\"")).filter_map(|line| {
        let event = parse(&String::from_utf8_lossy(line));
        damaged |= event.is_none();
        event
    });
    let mut transcript = reader(&mut events);
    if damaged && transcript.reply.is_some() {
        // It may have held a finding.
        transcript.error.get_or_insert_with(|| "one of the agent's events is not valid JSON".into());
    }
    transcript
}

fn parse(line: &str) -> Option<Value> {
    // JavaScript that shortens text can split a character, and writes the half as an escape that serde_json refuses.
    static SURROGATE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\ud[89a-f][0-9a-f]{2}").expect("a valid regex"));
    serde_json::from_str(line).or_else(|_| serde_json::from_str(&SURROGATE.replace_all(line, r"\ufffd"))).ok()
}

/// A string field, or nothing.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The sum of those token counts that are there.
pub fn sum<'a>(counts: impl IntoIterator<Item = &'a Value>) -> u64 {
    counts.into_iter().filter_map(Value::as_u64).fold(0, u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(events: Events) -> Transcript {
        Transcript { reply: Some(events.map(|event| text(&event["text"]).to_owned()).collect()), ..Default::default() }
    }

    #[test]
    fn notices_and_half_characters_lose_no_event() {
        let transcript = read(b"Update available\r\n{\"text\":\"a\\ud83d\"}\r\n\n{\"text\":\"b\xff\"}", texts);
        assert_eq!((transcript.reply.as_deref(), transcript.error), (Some("a\u{fffd}b\u{fffd}"), None));
    }

    #[test]
    fn a_damaged_event_fails_the_turn() {
        assert!(read(b"{\"text\":\"a-1 [blocker\n{\"text\":\"VERDICT: APPROVE\"}\n", texts).error.is_some());
    }
}
