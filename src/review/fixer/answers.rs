//! What a fixer may say beside its edits: `ID declined: evidence`, and `FAILED why`.

use std::sync::LazyLock;

use regex::Regex;

const MAX_REASON: usize = 4000;

static DECLINED: LazyLock<Regex> = LazyLock::new(|| {
    let id = r"[\w.-]+-\d+[a-z]*";
    let pattern = format!(r"(?i)^((?:{id})(?:[`*\],\s]+(?:and\s+)?[`*\[]*{id})*)[`*\]:\s–—-]+declined\b(.*)$");
    Regex::new(&pattern).expect("a valid regex")
});

#[derive(Debug, Default, PartialEq)]
pub struct Answers {
    /// Ids, as the ledger spells them, each with its evidence.
    pub declined: Vec<(String, String)>,
    pub failed: Option<String>,
}

/// `ids` are the findings that it was given. Fenced text is output that it quotes, such as a test's `FAILED`.
pub fn read(reply: &str, ids: &[&str]) -> Answers {
    let mut answers = Answers::default();
    let mut is_fenced = false;
    for (is_fence, line) in reply.lines().map(unadorned) {
        is_fenced ^= is_fence;
        if let Some(found) = DECLINED.captures(line) {
            let (named, evidence) = (&found[1], reason(&found[2]));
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
        } else if let Some(why) = line.strip_prefix("FAILED").filter(|why| !why.starts_with(is_in_word))
            && !is_fenced
        {
            answers.failed.get_or_insert_with(|| reason(why));
        }
    }
    answers
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether the line is a fence, and the line without bullet, number, heading marks and emphasis.
fn unadorned(line: &str) -> (bool, &str) {
    let line = line.trim_start_matches('\u{feff}').trim();
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let item = after_number.strip_prefix(". ").or(after_number.strip_prefix(") ")).unwrap_or(line);
    (line.starts_with("```") || line.starts_with("~~~"), item.trim_start_matches(['-', '*', '•', '#', '`', '[', ' ']))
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
        read(reply, &["a-1", "a-2", "a-10"]).declined.into_iter().map(|(id, why)| format!("{id}={why}")).collect()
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
    fn an_echo_of_the_instructions_answers_nothing() {
        assert_eq!(read(concat!(include_str!("rules.md"), include_str!("reply.md")), &["a-1"]), Answers::default());
    }
}
