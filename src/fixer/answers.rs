//! What a fixer may say beside its edits: `ID declined: evidence`, `FAILED why`, and `VALIDATION: passed`.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::Validation;
use crate::util::markdown::{Fences, strip_list_marker};

const MAX_REASON: usize = 4000;
const ID: &str = r"[\w.-]+-\d+[a-z]*";

/// `a-2 fixed` or `a-2, a-3: done`, but not evidence such as `utf-8 is the default`.
static ANSWER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        format!(r"(?i)^{ID}[`*\]\s]*(?:[:,–—-]|and\s+[`*\[]*{ID}|(?:is |was )?(?:declined|fixed|done|addressed)\b)");
    Regex::new(&pattern).expect("a valid regex")
});

static DECLINED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = format!(r"(?i)^((?:{ID})(?:[`*\],\s]+(?:and\s+)?[`*\[]*{ID})*)[`*\]:\s–—-]+declined\b(.*)$");
    Regex::new(&pattern).expect("a valid regex")
});

static VALIDATION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)^validation[*`_]*\s*:[*`_\s]*(?:(pass(?:ed)?)|(fail(?:ed)?)|not[ -]run)\b(.*)$";
    Regex::new(pattern).expect("a valid regex")
});

#[derive(Debug, Default, PartialEq)]
pub struct FixerAnswers {
    /// Ids, as the ledger spells them, each with its evidence.
    pub declined: Vec<(String, String)>,
    pub failed: Option<String>,
    /// Its last word on that, with the rest of the line.
    pub validation: Option<(Validation, String)>,
}

/// `ids` are the findings that it was given. Fenced text is output that it quotes, such as a test's `FAILED`.
pub fn read(reply: &str, ids: &[&str]) -> FixerAnswers {
    let mut answers = FixerAnswers::default();
    let mut fences = Fences::default();
    let lines: Vec<&str> = reply.lines().collect();
    for (at, line) in lines.iter().enumerate() {
        fences.scan(line);
        let (is_fenced, line) = (fences.is_open(), strip_markdown(line));
        if let Some(found) = DECLINED.captures(line) {
            let (named, evidence) = (&found[1], evidence(&found[2], &lines[at + 1..], is_fenced));
            let is_named = |id: &str| {
                named
                    .split(|c: char| c.is_whitespace() || "`*[],".contains(c))
                    .any(|word| word.eq_ignore_ascii_case(id))
            };
            // Without evidence there is nothing for its reviewer to answer.
            for id in ids.iter().filter(|id| is_named(id) && !evidence.is_empty()) {
                answers.declined.retain(|(earlier, _)| earlier != id);
                answers.declined.push(((*id).to_owned(), evidence.clone()));
            }
        } else if let Some(found) = VALIDATION.captures(line) {
            let result = match (found.get(1), found.get(2)) {
                (Some(_), _) => Validation::Passed,
                (None, Some(_)) => Validation::Failed,
                (None, None) => Validation::NotRun,
            };
            answers.validation = Some((result, reason(&found[3])));
        } else if let Some(why) = failure(line)
            && !is_fenced
        {
            answers.failed.get_or_insert_with(|| reason(why));
        }
    }
    answers
}

fn failure(line: &str) -> Option<&str> {
    line.strip_prefix("FAILED").filter(|why| !why.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
}

/// It runs to the end of its paragraph or to the next answer. `is_wrapped`: the answer itself stands in a fence.
fn evidence(start: &str, below: &[&str], is_wrapped: bool) -> String {
    let mut text = reason(start);
    let mut fences = Fences::default();
    for line in below {
        let (is_code, is_fence, bare) = (fences.is_open(), fences.scan(line).is_some(), strip_markdown(line));
        let is_paragraph_end = line.trim().is_empty() && !text.is_empty();
        let is_next =
            line.starts_with('#') || ANSWER.is_match(bare) || VALIDATION.is_match(bare) || failure(bare).is_some();
        if text.len() > MAX_REASON || (is_fence && is_wrapped) || (!is_code && (is_paragraph_end || is_next)) {
            break;
        }
        text += if text.is_empty() { "" } else { "\n" };
        text += if fences.is_open() { line.trim_end() } else { line.trim() };
    }
    text[..text.floor_char_boundary(MAX_REASON)].to_owned()
}

/// The line without bullet, number, heading marks and emphasis.
fn strip_markdown(line: &str) -> &str {
    let item = strip_list_marker(line, &[]).filter(|rest| rest.starts_with(' ')).unwrap_or(line);
    item.trim().trim_start_matches(['-', '*', '•', '#', '`', '[', ' '])
}

fn reason(text: &str) -> String {
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || "*:.,–—-".contains(c));
    // The whole answer may stand between backticks, or its first words may.
    let text = if text.matches('`').count() % 2 == 1 { text.trim_matches(['`', ':', ' ']) } else { text.trim_end() };
    text[..text.floor_char_boundary(MAX_REASON)].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn declined(reply: &str) -> Vec<String> {
        let reply = crate::util::decode_lossy(reply.as_bytes());
        read(&reply, &["a-1", "a-2", "a-10"]).declined.into_iter().map(|(id, why)| format!("{id}={why}")).collect()
    }

    #[test]
    fn a_decline_is_read_through_its_decoration() {
        for reply in [
            "a-1 declined: see lib.py:4",
            "\u{feff}A-1 DECLINED - see lib.py:4\r\n",
            "Done.\n\n- **a-1** declined: see lib.py:4",
            "2. **a-1 declined:** see lib.py:4",
            "`a-1 declined: see lib.py:4`",
            "`a-1 declined`: see lib.py:4",
            "```\na-1: declined — see lib.py:4\n```",
        ] {
            assert_eq!(declined(reply), ["a-1=see lib.py:4"], "{reply}");
        }
        assert_eq!(declined("a-10 and a-2 declined: `n` is capped"), ["a-2=`n` is capped", "a-10=`n` is capped"]);
    }

    #[test]
    fn evidence_runs_on_to_the_end_of_its_paragraph_or_the_next_answer() {
        for (reply, expected) in [
            ("a-1 declined:\nsee\nlib.py:4\n\nI fixed the rest.", &["a-1=see\nlib.py:4"][..]),
            ("**a-1 declined**\n\n- see lib.py:4\na-2 declined:\n  capped", &["a-1=- see lib.py:4", "a-2=capped"]),
            ("a-1 declined: see:\n```\nx\n\ny\n```\na-2 fixed", &["a-1=see:\n```\nx\n\ny\n```"]),
            ("a-1 declined: see\n  lib.py:4\nutf-8 is safe", &["a-1=see\nlib.py:4\nutf-8 is safe"]),
            ("```\na-1 declined:\nsee lib.py:4\n```\nDone.", &["a-1=see lib.py:4"]),
            ("a-1 declined:\n- a-2: fixed", &[]),
            ("a-1 declined:\n\n## Changes\nA cap.", &[]),
            ("a-1 declined:\nFAILED no access", &[]),
        ] {
            assert_eq!(declined(reply), expected, "{reply}");
        }
    }

    #[test]
    fn only_a_given_finding_is_declined_and_only_with_evidence() {
        for reply in ["a-1 declined", "a-1 declined:  ", "b-1 declined: no", "a-1 was not declined: fixed", "a-1 fixed"]
        {
            assert_eq!(declined(reply), [""; 0], "{reply}");
        }
    }

    #[test]
    fn a_failure_starts_its_line_and_is_not_quoted_output() {
        let failed = |reply| read(reply, &[]).failed;
        assert_eq!(failed("I tried.\n**FAILED**: the schema is generated").as_deref(), Some("the schema is generated"));
        assert_eq!(failed("FAILED").as_deref(), Some(""));
        for reply in ["The test FAILED before.", "```\nFAILED test_a\n```\nFixed.", "FAILED_JOBS is now reset"] {
            assert_eq!(failed(reply), None, "{reply}");
        }
    }

    #[test]
    fn the_last_word_on_validation_counts() {
        for (reply, expected) in [
            ("Done.\n\nVALIDATION: passed", Some((Validation::Passed, ""))),
            ("- **Validation:** FAILED - test_a", Some((Validation::Failed, "test_a"))),
            ("VALIDATION: failed\nNow mended.\n`VALIDATION: passed`", Some((Validation::Passed, ""))),
            ("VALIDATION: not run: no network", Some((Validation::NotRun, "no network"))),
            ("Validation: passing it was hard", None),
            ("I added input validation: passed values are capped", None),
        ] {
            let answers = read(reply, &[]);
            assert_eq!(answers.validation, expected.map(|(result, why)| (result, why.to_owned())), "{reply}");
            assert_eq!(answers.failed, None);
        }
        assert_eq!(declined("a-1 declined: capped\nVALIDATION: passed"), ["a-1=capped"]);
    }

    #[test]
    fn an_echo_of_the_instructions_answers_nothing() {
        assert_eq!(
            read(concat!(include_str!("rules.md"), include_str!("reply.md"), include_str!("validation.md")), &["a-1"]),
            FixerAnswers::default()
        );
    }
}
