use serde::Deserialize;

use super::*;
use crate::model::FindingText;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    verdict: String,
    reply: String,
    findings: Option<Vec<String>>,
    #[serde(default)]
    earlier: Vec<String>,
    #[serde(default)]
    ledger: Vec<String>,
    #[serde(default)]
    resolved: Vec<String>,
}

fn cases() -> Vec<(String, Case)> {
    let table: toml::Table = toml::from_str(include_str!("../../tests/fixtures/replies.toml")).unwrap();
    table.into_iter().map(|(name, case)| (name, case.try_into().unwrap())).collect()
}

const BRIEF: &str = "# Review brief\n\nYou are reviewer a. Read only.\n";

/// An earlier finding, from a line such as `a-1 [nit] app.py:3 Vague name`.
fn earlier(line: &str) -> PreviousFinding {
    let claim = finding::Open::from_line(line).unwrap().finish();
    PreviousFinding {
        id: line.split(' ').next().unwrap().into(),
        is_material: claim.severity >= Severity::Should,
        claim,
    }
}

fn blocker(id: &str) -> PreviousFinding {
    PreviousFinding { id: id.into(), ..earlier("a-1 [blocker] app.py:10 Something is amiss") }
}

fn read_after(ids: &[String], reply: &str) -> Result<Reply, Unreadable> {
    let earlier: Vec<_> = ids.iter().map(|id| blocker(id)).collect();
    read(reply, &ReplyContext { blocking: Severity::Should, earlier: &earlier, brief: BRIEF })
}

/// What is wrong with the reading of this reply, which is the case's own or means the same.
fn misreading(case: &Case, reply: &str) -> Option<String> {
    let mut shown: Vec<PreviousFinding> = case.earlier.iter().map(|id| blocker(id)).collect();
    shown.extend(case.ledger.iter().map(|line| earlier(line)));
    let material: Vec<&String> = shown.iter().filter(|shown| shown.is_material).map(|shown| &shown.id).collect();
    let is_material = |id: &String| material.contains(&id);
    let result = read(reply, &ReplyContext { blocking: Severity::Should, earlier: &shown, brief: BRIEF });
    let Reply { findings: claims, answers: words } = result.clone().unwrap_or_default();
    let objects = claims.iter().any(|claim| claim.severity >= Severity::Should)
        || words.iter().any(|word| !word.resolved && is_material(&word.id));
    let verdict = match (&result, objects) {
        (Ok(_), true) => "changes",
        (Ok(_), false) if words.iter().filter(|word| is_material(&word.id)).count() == material.len() => "approve",
        (Ok(_) | Err(_), _) => "failed",
    };
    let findings: Vec<String> = claims
        .iter()
        .map(|claim| format!("{} {}", claim.severity, claim.place().unwrap_or_default()).trim().into())
        .collect();
    let resolved: Vec<String> = words.into_iter().filter(|word| word.resolved).map(|word| word.id).collect();
    let is_right = case.verdict.split(" or ").any(|allowed| allowed == verdict)
        && (case.verdict.contains(" or ") || findings == case.findings.clone().unwrap_or_default())
        && resolved == case.resolved;
    (!is_right).then(|| format!("{verdict}: {result:?}"))
}

#[test]
fn every_case_of_the_fixture_is_read_as_labelled() {
    let wrong: Vec<String> =
        cases().iter().filter_map(|(name, case)| Some(format!("{name}: {}", misreading(case, &case.reply)?))).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_bom_crlf_and_colours_change_nothing() {
    for (name, case) in cases() {
        let saved = format!("\u{feff}\x1b[1m{}\x1b[0m", case.reply.replace('\n', "\r\n"));
        assert_eq!(misreading(&case, &saved), None, "{name}");
    }
}

fn only_claim(reply: &str) -> FindingText {
    let [claim] = read_after(&[], reply).unwrap().findings.try_into().unwrap();
    claim
}

#[test]
fn every_form_gives_the_same_claim() {
    let expected = FindingText {
        severity: Severity::Blocker,
        category: Some("data-loss".into()),
        file: Some("app.py".into()),
        line: Some(10),
        title: "The file is cut short.".into(),
        detail: Some("It is opened twice.".into()),
        fix: Some("Use `a` mode".into()),
    };
    for reply in [
        "VERDICT: CHANGES\na-1 [blocker data-loss] app.py:10 The file is\n  cut short.\n  It is opened twice. **Fix:** Use `a` mode\n\nBye.",
        "### Finding: The file is cut short.\n**Severity:** high\n**Category:** Data loss\n**File:** `app.py:10`\n\
         **Description:** It is opened twice.\n**Fix approach:** Use `a` mode\n",
        r#"{"verdict": "FAIL", "findings": [{"severity": "P0", "category": "data_loss", "file": "app.py", "line": 10,
           "title": "The file is \u001b[31mcut short.\nIt is opened twice.", "fix": "Use `a` mode"}]}"#,
    ] {
        assert_eq!(only_claim(reply), expected, "{reply}");
    }
}

#[test]
fn line_zero_is_no_line_and_none_is_no_category() {
    for reply in [
        "VERDICT: CHANGES\n[should] app.py, line 0: Wrong",
        "### Finding: Wrong\n**Category:** N/A\n**File:** app.py\n**Line:** 0",
        "### Finding: Wrong\n**Category:** none\n**File:** app.py:0",
        r#"{"verdict": "FAIL", "findings": [{"category": "null", "file": "app.py", "line": 0, "title": "Wrong"}]}"#,
    ] {
        let claim = only_claim(reply);
        assert_eq!((claim.place().as_deref(), claim.category), (Some("app.py"), None), "{reply}");
    }
}

#[test]
fn a_short_reply_with_padding_is_no_echo_of_the_brief() {
    let asked =
        ReplyContext { blocking: Severity::Should, earlier: &[], brief: "Review.\nEnd with `VERDICT: APPROVE`." };
    assert_eq!(read(&format!("VERDICT: APPROVE{}", "\n".repeat(300)), &asked), Ok(Reply::default()));
}

#[test]
fn the_title_is_parted_from_the_trigger_and_the_harm() {
    let parts = |finding: &str| {
        let claim = only_claim(&format!("a-1 [should] a.rs:1 {finding}\nVERDICT: CHANGES"));
        [claim.title, claim.detail.unwrap_or_default(), claim.fix.unwrap_or_default()]
    };
    let harm = "`send` reads the stream again after a timeout, and so uploads nothing at all.";
    assert_eq!(parts(&format!("Empty retry\n  {harm}\n  Fix: rewind")), ["Empty retry", harm, "rewind"]);
    for title in ["A retry sends an empty body.", "A retry, e.g. After `a. B`, sends nothing."] {
        assert_eq!(parts(&format!("{title} {harm} Fix: rewind")), [title, harm, "rewind"]);
    }
    assert_eq!(parts("A retry sends an empty body. It is lost.")[0], "A retry sends an empty body. It is lost.");
}

#[test]
fn a_long_title_is_cut_and_kept_whole_in_the_detail() {
    let long = "é word ".repeat(100);
    let claim = only_claim(&format!("VERDICT: CHANGES\n[should] a.rs:1 {long}"));
    assert!(claim.title.chars().count() <= 201);
    assert_eq!(claim.detail.as_deref(), Some(long.trim()));
}

#[test]
fn unable_is_told_apart_and_keeps_its_reason() {
    for reply in ["**VERDICT: UNABLE** — no access", r#"{"verdict": "UNABLE", "reason": "no access"}"#] {
        assert_eq!(read_after(&[], reply), Err(Unreadable::Unable("no access".into())));
    }
}

#[test]
fn an_open_finding_keeps_its_reason() {
    let words = read_after(&["a-1".into()], "**A-1 still open:** `cap` is unused").unwrap().answers;
    assert_eq!(
        words,
        [crate::model::FindingAnswer { id: "a-1".into(), resolved: false, reason: Some("`cap` is unused".into()) }]
    );
}

#[test]
fn what_is_material_follows_the_blocking_severity() {
    let is_readable = |blocking, reply| read(reply, &ReplyContext { blocking, earlier: &[], brief: BRIEF }).is_ok();
    let fails_on_a_nit = r#"{"verdict": "FAIL", "critical_issues": [], "suggestions": ["a.rs:1 Vague"]}"#;
    assert!(is_readable(Severity::Nit, fails_on_a_nit));
    assert!(!is_readable(Severity::Nit, "Minor: a vague name\nNO_FINDINGS"));
    assert!(is_readable(Severity::Blocker, "Medium: no cap\nNO_FINDINGS"));
}

#[test]
fn an_open_nit_alone_is_no_approval() {
    let asked =
        ReplyContext { blocking: Severity::Should, earlier: &[earlier("a-1 [nit] a.rs:1 Vague")], brief: BRIEF };
    assert!(read("a-1 still open", &asked).is_err());
    assert!(read("a-1 still open\nVERDICT: CHANGES", &asked).is_ok());
}

#[test]
fn a_review_holds_at_most_a_thousand_findings() {
    let with =
        |count| (0..count).fold("VERDICT: CHANGES\n".to_owned(), |reply, n| reply + &format!("[nit] a.rs:1 N{n}\n"));
    assert_eq!(read_after(&[], &with(1000)).unwrap().findings.len(), 1000);
    assert!(matches!(read_after(&[], &with(1001)), Err(Unreadable::Malformed(why)) if why.contains("1,000")));
}

#[test]
fn no_mutation_panics_or_hides_a_blocker_on_the_first_line() {
    let replies: Vec<Vec<char>> = cases().into_iter().map(|(_, case)| case.reply.chars().collect()).collect();
    let marks: Vec<char> = "[](){}`*_\"\\:-|#<>.,~ \n\r\x1b\0é数İ✅—1".chars().collect();
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..3000 {
        let mut chars = random.choice(&replies).unwrap().clone();
        for _ in 0..random.usize(1..6) {
            let at = random.usize(..=chars.len());
            let other = random.choice(&replies).unwrap();
            match random.u8(..3) {
                0 => chars.insert(at, *random.choice(&marks).unwrap()),
                1 => drop(chars.drain(at..chars.len().min(at + random.usize(..9)))),
                _ => drop(chars.splice(at..at, other[random.usize(..=other.len())..].iter().copied().take(40))),
            }
        }
        let reply: String = chars.into_iter().collect();
        let read = read_after(&["a-1".into()], &reply).unwrap_or_default();
        for claim in &read.findings {
            assert!(!claim.title.is_empty() && !claim.title.contains(char::is_control), "{reply:?}");
        }
        if let Ok(read) = read_after(&[], &format!("a-9 [blocker] z.rs:1 Wrong.\n{reply}")) {
            assert!(
                read.findings.iter().any(|claim| claim.severity == Severity::Blocker && claim.line == Some(1)),
                "{reply:?}"
            );
        }
    }
}

#[test]
fn an_unfinished_escape_ends_with_its_line() {
    for escape in ["\x1b]0;title", "\x1b]8;;file:///数", "\x1b[1;", "\x1bP", "\x1b"] {
        for end in ["\n", "\r\n", "\r", "\u{2028}"] {
            assert_eq!(super::clean(&format!("a{escape}{end}[blocker] b")), "a\n[blocker] b", "{escape:?}");
        }
    }
    assert_eq!(super::clean("\x1b]8;;file:///a\x1b\\a.py\x1b]8;;\x07:1\t\x1b[31m数\x1b(B\x1b[m"), "a.py:1\t数");
}
