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
    #[serde(default)]
    asked: String,
    restated: Option<String>,
}

fn cases() -> Vec<(String, Case)> {
    cases_in(include_str!("../../tests/fixtures/replies.toml"))
}

fn misreads() -> Vec<(String, Case)> {
    cases_in(include_str!("../../tests/fixtures/restated.toml"))
}

fn cases_in(fixture: &str) -> Vec<(String, Case)> {
    let table: toml::Table = toml::from_str(fixture).unwrap();
    table.into_iter().map(|(name, case)| (name, case.try_into().unwrap())).collect()
}

fn asked(earlier: &[PreviousFinding]) -> ReplyContext<'_> {
    ReplyContext { blocking: Severity::Should, earlier, must_answer: &[], brief: BRIEF }
}

const BRIEF: &str = "# Review brief\n\nYou are reviewer a. Read only.\n";

/// An earlier finding, from a line such as `a-1 [nit] app.py:3 Vague name`.
fn earlier(line: &str) -> PreviousFinding {
    let claim = finding::Open::from_line(line).unwrap().finish().text;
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
    read(reply, &asked(&earlier))
}

#[derive(Debug, PartialEq)]
struct Outcome {
    verdict: String,
    findings: Vec<String>,
    resolved: Vec<String>,
    asked: String,
}

impl Case {
    fn expected(&self) -> Outcome {
        let (verdict, asked, resolved) = (self.verdict.clone(), self.asked.clone(), self.resolved.clone());
        Outcome { verdict, findings: self.findings.clone().unwrap_or_default(), resolved, asked }
    }

    /// What comes of the first reply, if the reviewer gives the second whenever it is asked again.
    fn outcome(&self, first: &str, second: &str) -> Outcome {
        let mut shown: Vec<PreviousFinding> = self.earlier.iter().map(|id| blocker(id)).collect();
        shown.extend(self.ledger.iter().map(|line| earlier(line)));
        let material: Vec<String> = shown.iter().filter(|it| it.is_material).map(|it| it.id.clone()).collect();
        let context = ReplyContext { must_answer: &material, ..asked(&shown) };
        let (asked, result) = match read_draft(first, &context) {
            Ok(draft) => (draft.doubt().map_or("", |_| "to restate"), draft.settle(Some(second), &context)),
            Err(Unreadable::Malformed(_)) => ("again", read(second, &context)),
            Err(unable) => ("", Err(unable)),
        };
        let Reply { findings, answers } = result.clone().unwrap_or_default();
        let objects = findings.iter().any(|claim| claim.severity >= Severity::Should)
            || answers.iter().any(|answer| !answer.resolved && material.contains(&answer.id));
        let place = |claim: &FindingText| format!("{} {}", claim.severity, claim.place().unwrap_or_default());
        Outcome {
            verdict: result.map_or("failed", |_| if objects { "changes" } else { "approve" }).into(),
            findings: findings.iter().map(|claim| place(claim).trim().into()).collect(),
            resolved: answers.into_iter().filter(|answer| answer.resolved).map(|answer| answer.id).collect(),
            asked: asked.into(),
        }
    }
}

#[track_caller]
fn assert_as_labelled(cases: Vec<(String, Case)>, saved: impl Fn(&str) -> String) {
    let misread = |(name, case): &(String, Case)| {
        let outcome = case.outcome(&saved(&case.reply), &saved(case.restated.as_ref().unwrap_or(&case.reply)));
        (outcome != case.expected()).then(|| format!("{name}: {outcome:?}"))
    };
    let wrong: Vec<String> = cases.iter().filter_map(misread).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_reply_that_is_repeated_is_read_as_labelled() {
    assert_as_labelled(cases(), str::to_owned);
}

#[test]
fn the_meaning_comes_out_of_a_reviewer_that_restates_well() {
    assert_as_labelled(misreads(), str::to_owned);
}

#[test]
fn a_bom_crlf_and_colours_change_nothing() {
    assert_as_labelled(cases(), |reply| format!("\u{feff}\x1b[1m{}\x1b[0m", reply.replace('\n', "\r\n")));
}

#[test]
fn no_second_reply_turns_a_rejection_into_an_approval() {
    let rejections = misreads().into_iter().chain(cases()).filter(|(_, case)| case.verdict == "changes");
    for (name, case) in rejections.filter(|(name, _)| !name.starts_with("approve-")) {
        let nit = "a-1 [nit] app.py:10 Vague.\nVERDICT: CHANGES";
        for second in
            [&case.reply, "VERDICT: APPROVE", "a-1 resolved\nVERDICT: APPROVE", nit, "", "VERDICT: UNABLE why"]
        {
            assert_eq!(case.outcome(&case.reply, second).verdict, "changes", "{name}: {second}");
        }
    }
}

fn settled(first: &str, second: &str) -> Result<Reply, Unreadable> {
    let earlier = [blocker("a-1"), blocker("a-2")];
    read_draft(first, &asked(&earlier))?.settle(Some(second), &asked(&earlier))
}

fn titles(reply: &Reply) -> Vec<&str> {
    reply.findings.iter().map(|finding| &*finding.title).collect()
}

#[test]
fn a_restatement_cannot_drop_or_lower_a_material_finding_that_was_understood() {
    let first = "Three things.\n[should] a.rs:1 One.\n[should] a.rs:1 Two.\n[blocker] b.rs:2 Three.\n[nit] c.rs:3 Four.\n\
                 a-1 still open: no cap\nVERDICT: CHANGES";
    let reply = settled(first, "[should] a.rs:1 Two.\n[nit] b.rs:2 Mild.\na-1 resolved\nVERDICT: CHANGES").unwrap();
    assert_eq!(titles(&reply), ["Two.", "Mild.", "One.", "Three."]);
    assert_eq!((reply.answers[0].resolved, reply.answers[0].reason.as_deref()), (false, Some("no cap")));
}

#[test]
fn a_finding_with_an_unknown_tag_is_not_lost_in_a_restatement() {
    let first = "[security] a.rs:1 Injection. Fix: quote\n[perf] b.rs:2 Slow. Fix: cache\nVERDICT: APPROVE";
    let reply = settled(first, "[nit] b.rs:2 It is slow.\nVERDICT: APPROVE").unwrap();
    assert_eq!((titles(&reply), reply.findings[1].severity), (vec!["It is slow.", "Injection."], Severity::Nit));
}

#[test]
fn a_failed_row_is_a_finding_unless_findings_cite_each_of_its_places() {
    let places = |verdict: &str, severity: &str, detail: &str| {
        let reply = serde_json::json!({
            "verdict": verdict,
            "checks": [{"criterion": "Security", "result": "FAIL", "evidence": "a.rs:1 is vague, and b.rs:9 injects"}],
            "findings": [{"severity": severity, "file": "a.rs", "line": 1, "title": "Vague", "detail": detail}],
        });
        let findings = read_after(&[], &reply.to_string()).unwrap().findings;
        findings.iter().map(|it| format!("{} {}", it.severity, it.place().unwrap())).collect::<Vec<_>>()
    };
    assert_eq!(places("PASS", "nit", ""), ["nit a.rs:1", "should b.rs:9"]);
    assert_eq!(places("FAIL", "should", ""), ["should a.rs:1", "should b.rs:9"]);
    assert_eq!(places("FAIL", "should", "It reaches b.rs:9."), ["should a.rs:1"]);
}

#[test]
fn a_rejection_that_is_not_restated_is_kept_whole_and_resolves_nothing_in_doubt() {
    let first =
        "a-1 resolved for GET\na-2 resolved: mostly\n\nThanks.\nBut app.py:10 drops the last row.\nVERDICT: CHANGES";
    let reply = settled(first, "a-1 resolved\na-2 resolved\nVERDICT: APPROVE").unwrap();
    assert_eq!(titles(&reply), ["Not in the form: But app.py:10 drops the last row."]);
    assert_eq!(reply.findings[0].detail.as_deref(), Some(first));
    assert!(reply.answers.iter().all(|answer| !answer.resolved));

    let strict = ReplyContext { blocking: Severity::Blocker, ..asked(&[]) };
    assert_eq!(read("It drops rows.\nVERDICT: CHANGES", &strict).unwrap().findings[0].severity, Severity::Blocker);
}

#[test]
fn prose_that_is_repeated_beside_a_finding_stays_with_it() {
    let claim = only_claim("The lock is never released.\n\n[should] a.rs:1 No cap.\nVERDICT: CHANGES");
    assert_eq!(claim.detail.as_deref(), Some("The reply also says:\nThe lock is never released."));
}

#[test]
fn a_verdict_that_is_not_understood_is_never_restated_into_an_approval() {
    for first in ["It leaks.\nVERDICT: NEEDS WORK", "VERDICT: APPROVE once the race is fixed", "**Blocker:** it leaks"]
    {
        assert!(settled(first, "a-1 resolved\na-2 resolved\nVERDICT: APPROVE").is_err(), "{first}");
        assert_eq!(titles(&settled(first, "[should] a.rs:1 It leaks.\nVERDICT: CHANGES").unwrap()), ["It leaks."]);
    }
}

#[test]
fn only_a_filled_row_is_evidence() {
    let with = |row: &str| gives_evidence(&format!(r#"{{"verdict": "PASS", "findings": [], "checks": [{row}]}}"#));
    assert!(
        with(r#"{"result": "PASS", "evidence": "a.rs:1 caps it"}"#)
            && with(r#"{"result": "PASS", "detail": "a.rs:1"}"#)
    );
    assert!(
        !with("")
            && !with(r#"{"result": "PASS", "evidence": " "}"#)
            && !with(r#"{"result": "PASS", "evidence": "N/A"}"#)
    );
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
        "VERDICT: CHANGES\na-1 [blocker data-loss] app.py:10 The file is\n  cut short.\n  It is opened twice. **Fix:** Use `a` mode\n",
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
    let asked = ReplyContext { brief: "Review.\nEnd with `VERDICT: APPROVE`.", ..asked(&[]) };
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
    for harm in ["send_all reads it again.", "send() reads it again.", "sendAll reads it again.", "io.Copy reads it."] {
        assert_eq!(parts(&format!("Empty retry\n  {harm}")), ["Empty retry", harm, ""]);
    }
    assert_eq!(parts("A retry sends an empty\n  body.")[0], "A retry sends an empty body.");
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
    let is_readable = |blocking, reply| read(reply, &ReplyContext { blocking, ..asked(&[]) }).is_ok();
    let fails_on_a_nit = r#"{"verdict": "FAIL", "critical_issues": [], "suggestions": ["a.rs:1 Vague"]}"#;
    assert!(is_readable(Severity::Nit, fails_on_a_nit));
    assert!(!is_readable(Severity::Nit, "Minor: a vague name\nNO_FINDINGS"));
    assert!(is_readable(Severity::Blocker, "Medium: no cap\nNO_FINDINGS"));
}

#[test]
fn an_open_nit_alone_is_no_approval() {
    let shown = [earlier("a-1 [nit] a.rs:1 Vague")];
    let asked = asked(&shown);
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
