//! Takes secrets out of text before it is stored or sent to a model.

use std::sync::LazyLock;

use regex::Regex;

const MASK: &str = "[REDACTED]";

/// Replaces keys, tokens and passwords with `[REDACTED]`, and keeps every line break.
pub fn redact(text: &str) -> String {
    let text = known_shapes(&private_keys(text), &WEB_TOKEN);
    assigned_values(&url_passwords(&known_shapes(&text, &SHAPE)))
}

/// The text with each range masked. The ranges are in order, and one that overlaps the last is skipped.
fn masked(text: &str, ranges: impl IntoIterator<Item = std::ops::Range<usize>>) -> String {
    let mut out = String::with_capacity(text.len());
    let mut copied = 0;
    for range in ranges {
        if range.start >= copied {
            out.push_str(&text[copied..range.start]);
            out.push_str(MASK);
            copied = range.end;
        }
    }
    out + &text[copied..]
}

/// The runs of characters of one kind, each with its offset.
fn runs(text: &str, belongs: impl Fn(char) -> bool + Copy) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + text[at..].find(belongs)?;
        at = text[start..].find(|c| !belongs(c)).map_or(text.len(), |end| start + end);
        Some((start, &text[start..at]))
    })
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// The base64 that follows a `BEGIN … PRIVATE KEY` line, even if the block is cut off.
fn private_keys(text: &str) -> String {
    let ranges = text.match_indices("-----BEGIN ").flat_map(|(start, opening)| {
        let start = start + opening.len();
        let (label, rest) = text[start..].split_once("-----").unwrap_or_default();
        let body = if label.len() < 40 && label.contains("PRIVATE KEY") { rest } else { "" };
        let body = body.split_once("-----").map_or(body, |(body, _)| body);
        let offset = start + label.len() + "-----".len();
        let mut follows_full_line = false;
        runs(body, |c| c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '=')).filter_map(move |(at, run)| {
            let is_key = run.len() >= 40 || (follows_full_line && run.len() >= 4);
            follows_full_line = run.len() >= 60;
            is_key.then_some(offset + at..offset + at + run.len())
        })
    });
    masked(text, ranges)
}

/// `scheme://user:password@host`
fn url_passwords(text: &str) -> String {
    let ranges = text.match_indices("://").filter_map(|(at, mark)| {
        let start = at + mark.len();
        let authority = text[start..].split(|c: char| c.is_whitespace() || "/\"'`".contains(c)).next()?;
        let (user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
        let start = start + user.len() + 1;
        (!is_placeholder(password)).then_some(start..start + password.len())
    });
    masked(text, ranges)
}

static SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"sk-[A-Za-z0-9_-]{16,}",
        r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
        r"gh[pousr]_[A-Za-z0-9]{20,}",
        r"(?:github_pat_|glpat-|gldt-|glrt-|pypi-AgE|whsec_|dop_v1_|GOCSPX-)[A-Za-z0-9_-]{16,}",
        r"(?:npm|hf|gsk)_[A-Za-z0-9]{30,}",
        r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}",
        r"(?:AKIA|ASIA)[A-Z0-9]{16,}",
        r"AIza[A-Za-z0-9_-]{30,}",
        r"ya29\.[A-Za-z0-9_.-]{20,}",
        r"SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}",
    ];
    Regex::new(&format!(r"(?-u:\b)(?:{})", shapes.join("|"))).expect("the shapes are a valid pattern")
});

/// Apart from the rest: a failed match reads to the end of the word, and would do so again after each match of theirs.
static WEB_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u:\b)eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*").expect("this is a valid pattern")
});

/// Tokens that their issuers made recognisable.
fn known_shapes(text: &str, shape: &LazyLock<Regex>) -> String {
    // The pattern is compiled and run only for words that are long enough.
    let words = runs(text, |c| is_name_char(c) || c == '.').filter(|(_, word)| word.len() >= 15);
    let ranges = words.flat_map(|(at, word)| {
        // A colour code, or `\n` in quoted text, ends in a letter that is not part of the word.
        let skip = match word.find('m') {
            Some(end) if text[..at].ends_with(['[', ';']) && word[..end].bytes().all(|b| b.is_ascii_digit()) => end + 1,
            Some(_) | None => usize::from(text[..at].ends_with('\\') && word.starts_with(['n', 't', 'r'])),
        };
        shape
            .find_iter(&word[skip..])
            .filter(|found| !is_kebab_name(found.as_str()))
            .map(move |found| at + skip + found.start()..at + skip + found.end())
    });
    masked(text, ranges)
}

/// Such as `sk-spinner-double-bounce`.
fn is_kebab_name(word: &str) -> bool {
    word.split('-').all(|part| part.len() < 12 && part.bytes().all(|b| b.is_ascii_lowercase()))
}

/// `password=…`, `"api_key": "…"`, `Authorization: Bearer …`
fn assigned_values(text: &str) -> String {
    let mut ranges = Vec::new();
    let mut read_to = 0;
    for (at, name) in runs(text, is_name_char) {
        let end = at + name.len();
        if at < read_to || name.len() < 3 {
            continue;
        }
        let value = if ["bearer", "basic"].iter().any(|scheme| name.eq_ignore_ascii_case(scheme)) {
            credential(&text[end..])
        } else if is_secret_name(name) {
            assigned(name, &text[end..])
        } else {
            None
        };
        if let Some((offset, value)) = value {
            read_to = end + offset + value.len();
            ranges.push(end + offset..read_to);
        }
    }
    masked(text, ranges)
}

fn is_secret_name(name: &str) -> bool {
    const ENDINGS: [&str; 12] = [
        "password",
        "passwd",
        "passphrase",
        "secret",
        "token",
        "apikey",
        "accesskey",
        "secretkey",
        "privatekey",
        "accountkey",
        "credentials",
        "secretkeybase",
    ];
    let letters: String = name.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect();
    ENDINGS.iter().any(|ending| letters.ends_with(ending))
        || ["_KEY", "_PASS", "_PWD"].iter().any(|ending| name.ends_with(ending))
}

fn credential(after_scheme: &str) -> Option<(usize, &str)> {
    let value = after_scheme.strip_prefix(' ')?.split(|c| !is_name_char(c) && !".~+/=".contains(c)).next()?;
    let is_masked_name = after_scheme[1 + value.len()..].starts_with(MASK);
    (!is_masked_name && value.len() >= 16 && (value.ends_with('=') || value.contains(|c: char| c.is_ascii_digit())))
        .then_some((1, value))
}

/// The literal that is given to a secret's name, and its offset. An expression is code, and stays.
fn assigned<'a>(name: &str, after_name: &'a str) -> Option<(usize, &'a str)> {
    let operator = after_name.trim_start_matches(['"', '\'', '\\']).trim_start_matches([' ', '\t']);
    let value = [":=", "=>", "=", ":"].iter().find_map(|sign| operator.strip_prefix(sign))?;
    if value.starts_with(['=', ':']) {
        return None;
    }
    let is_tight = after_name.starts_with('=') && !value.starts_with([' ', '\t']);
    let value = value.trim_start_matches([' ', '\t']);
    let offset = after_name.len() - value.len();
    if let Some(quote) = ["\"", "'", "\\\""].into_iter().find(|quote| value.starts_with(quote)) {
        let inside = &value[quote.len()..];
        let mut is_escaped = false;
        let end = inside.char_indices().find(|(at, c)| {
            let ends = *c == '\n' || *c == '\r' || (!is_escaped && inside[*at..].starts_with(quote));
            is_escaped = !is_escaped && *c == '\\';
            ends
        });
        let literal = &inside[..end.map_or(inside.len(), |(at, _)| at)];
        return (!is_placeholder(literal) && !literal.starts_with([' ', ',', ')']))
            .then_some((offset + quote.len(), literal));
    }
    // Bounded, so that a long run of names is not read again for each of them.
    let is_end = |c: char| c.is_whitespace() || c.is_control() || "\"'`,;&".contains(c);
    let start =
        value.char_indices().take(200).find(|(_, c)| is_end(*c)).map_or(value.floor_char_boundary(200), |(at, _)| at);
    let word = &value[..start];
    let is_call =
        word.contains(['(', '[', '<']) && (word.ends_with([')', ']', '>', '?']) || !word.contains([')', ']']));
    let is_code = is_call && name.contains(char::is_lowercase);
    let is_name = word.trim_end_matches([')', '.']).chars().all(|c| c.is_alphabetic() || "_.:".contains(c));
    let is_literal = if is_tight {
        // `f(token=token)` passes a variable.
        !(is_name && (word.contains(['.', ')']) || word.eq_ignore_ascii_case(name)))
    } else {
        word.len() >= 6
            && word.contains(|c: char| c.is_ascii_digit())
            && !word.contains("::")
            && !word.starts_with("self.")
    };
    (is_literal && !is_code && !is_placeholder(word)).then(|| (offset, value.split(is_end).next().unwrap_or(word)))
}

fn is_placeholder(value: &str) -> bool {
    value.is_empty()
        || value == MASK
        || value.starts_with(['{', '<', '…'])
        || value.strip_prefix('$').is_some_and(|name| {
            name.starts_with(['{', '(']) || name.chars().all(|c| c.is_ascii_uppercase() || c == '_')
        })
        || value.chars().all(|c| matches!(c, '*' | '.'))
        || ["none", "null", "nil", "true", "false"].iter().any(|word| value.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `@` stands for a secret. They are put together here, so that no scanner finds one in this file.
    const SECRETS: [(&str, &str, &str); 16] = [
        ("key @.", "sk-ant-api03-", "aB3dE6gH9jK2mN5pQ8"),
        ("\x1b[31m@\x1b[0m", "ghp_", "aB3dE6gH9jK2mN5pQ8sT1v"),
        ("\"a\\n@\"", "AKIA", "ABCDEFGH23456789"),
        ("@", "xoxb-", "1234567890-abcdef"),
        ("jwt @", "eyJhbGciOiJI", ".eyJzdWIiOiIx.c2ln"),
        ("password=@", "hunter", ""),
        ("export GITHUB_TOKEN=@; make", "abc", "123"),
        ("GET /?access_token=@&page=2", "abc", "123"),
        ("{\"apiKey\": \"@\"}", "two \\\" ", "words"),
        ("PASSWORD = '@'", "correct ", "horse"),
        ("  client_secret: @", "s3cr3t", "value"),
        ("AWS_SECRET_ACCESS_KEY=@", "wJalr/K7", "MDENG+bPx"),
        ("--password=@ -v", "p(a)ss", "w0rd"),
        ("Authorization: Bearer @", "aB3dE6gH9jK2", "mN5pQ8"),
        ("postgres://me:@\u{40}db/app", "hunter", "2"),
        ("-----BEGIN RSA PRIVATE KEY-----\n@\n", "MIIEowIBAAKCAQEA0Z3VS5JJ", "cds3xfn/ygWyF8PbnGy0AH"),
    ];

    const HARMLESS: [&str; 16] = [
        "let token = next();",
        "if token == expected { password = other.password; }",
        "fn login(password: &str, token: Option<Token>, secret: String)",
        "connect(token=token, password=self.password)",
        "token=next_token()",
        "token = tokens[0]",
        "Token::Number(1)",
        "The password: it is never checked.",
        "unexpected token: `}`",
        "max_tokens=4096 input_tokens: 123456",
        "TOKEN=$GITHUB_TOKEN PASSWORD=\"${PASSWORD}\"",
        "password = \"\"",
        "task-runner-for-the-2nd-queue sk-spinner-double-bounce",
        "https://example.com:8080/a@b",
        "Basic authentication/authorization",
        "commit 3f2a9c1e77b03f2a9c1e77b03f2a9c1e77b03f2a",
    ];

    fn leaks() -> impl Iterator<Item = (String, String)> {
        SECRETS
            .iter()
            .map(|(text, start, end)| (text.replacen('@', &format!("{start}{end}"), 1), text.replacen('@', MASK, 1)))
    }

    #[test]
    fn secrets_go_and_what_surrounds_them_stays() {
        let (redacted, expected): (Vec<_>, Vec<_>) = leaks().map(|(leak, clean)| (redact(&leak), clean)).unzip();
        assert_eq!(redacted, expected);
    }

    #[test]
    fn code_and_prose_stay_readable() {
        assert_eq!(HARMLESS.map(redact), HARMLESS);
    }

    #[test]
    fn redacting_again_changes_nothing() {
        let texts: Vec<String> = leaks().map(|(leak, _)| leak).chain(HARMLESS.map(String::from)).collect();
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..3000 {
            let mut text = String::new();
            for _ in 0..random.usize(1..5) {
                let piece = random.choice(&texts).unwrap();
                text += if random.bool() { piece } else { &piece[..random.usize(..piece.len())] };
                text += random.choice(["", " ", "\n", "é", "\""]).unwrap();
            }
            let once = redact(&text);
            assert_eq!(redact(&once), once, "{text:?}");
            assert_eq!(once.matches('\n').count(), text.matches('\n').count(), "{text:?}");
        }
    }
}
