use super::jumbles;
use crate::loops::start::read_audit;

#[test]
fn a_stated_pass_counts_however_it_is_decorated() {
    let passing = [
        "VERIFIED PASS",
        "VERIFIED: PASS",
        "## Verified: pass",
        "**VERIFIED**: **PASS** ✅",
        "Verified Pass\n=====",
        "- [x] VERIFIED PASS",
        "1. Verdict: `VERIFIED PASS` (12/12 items, 0 failed)",
        "| Result | VERIFIED PASS |",
        "## Verdict\n\nVERIFIED PASS — no gaps",
        "Nothing was not done. The result is VERIFIED PASS.",
        "Completion audit: VERIFIED PASS",
        "Completion Audit VERIFIED PASS",
        "VERIFIED PASS: all required items are done",
        "VERIFIED PASS\nWe verified failed uploads retry. Fail: 0\n| Pass | Fail |",
        "VERIFIED PASS\n## Status\nFail-safe paths are covered.\n- Fail-fast: done",
        "VERIFIED PASS\n| Name | Passed | Failed |\n|---|--:|--:|\n| unit | 3 | 0 |",
        "VERIFIED PASS\nFailed: 0\n❌ Failed: none\n| Missing | 0 |\nThe states (queued, failed, done) are covered.",
        "VERIFIED PASS\n```\nVERIFIED FAIL\n```",
    ];
    for text in passing {
        assert_eq!(read_audit("a.md", &format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))).as_deref(), Ok(text));
    }
}

#[test]
fn a_mention_of_a_pass_is_no_pass() {
    let mentions = [
        "NOT VERIFIED PASS",
        "**not** VERIFIED: PASS",
        "This is not\nVERIFIED PASS",
        "Expected:\nVERIFIED PASS",
        "UNVERIFIED PASS",
        "un-verified pass",
        "No VERIFIED PASS",
        "No: VERIFIED PASS",
        "It isn't a VERIFIED PASS",
        "Expected: VERIFIED PASS",
        "VERIFIED PASS?",
        "VERIFIED PASS: no",
        "VERIFIED PASS: no, two items are open",
        "VERIFIED PASS (pending the docs)",
        "VERIFIED PASS if the tests run",
        "VERIFIED PASS is still out of reach",
        "VERIFIED PASS / FAIL",
        "VERIFIED PASSWORD reset",
        "Verified pass-through of headers",
        "~~VERIFIED PASS~~",
        "> VERIFIED PASS",
        "- [ ] VERIFIED PASS",
        "<!-- VERIFIED PASS -->",
        "```\nVERIFIED PASS\n```",
    ];
    for text in mentions {
        assert!(read_audit("a.md", text).expect_err(text).cause.starts_with("a.md:"));
    }
    let cause = |text| read_audit("a.md", text).unwrap_err().cause;
    assert_eq!(cause("\nVERIFIED PASS?"), "a.md:2: the audit mentions VERIFIED PASS but does not state it");
    assert_eq!(cause(""), "a.md: the audit does not state VERIFIED PASS");
}

#[test]
fn a_failing_verdict_outweighs_a_pass_and_names_its_line() {
    let failing = [
        "\nVERIFIED FAIL",
        "\n**Verified:** failed",
        "\nVERIFIED FAILED on item 3",
        "\nVERIFIED: PARTIAL",
        "\nNOT VERIFIED PASS",
        "\nVerdict: FAIL because of item 3",
        "\nVerdict: FAILED because of item 3",
        "\nAudit failed.",
        "\n| docs | FAIL |",
        "\n| docs | PASS | FAIL |",
        "\nStatus: not verified",
        "## Verdict\nFailed",
        "\n| b | FAILED |",
        "\n| b | Failed | no test |",
        "\n| b | ❌ |",
        "\n| b | missing |",
        "\n- ✗ the docs",
        "\n- item 2: FAILED (no test)",
        "\n- item 2 FAILED",
        "\n- item 2: incomplete",
        "\nSummary: FAILED",
        "\n11 passed, 1 failed",
    ];
    for text in failing {
        let refusal = read_audit("a.md", &format!("VERIFIED PASS\n{text}")).expect_err(text);
        assert_eq!(refusal.cause, "a.md:3: the audit has a failing verdict");
    }
}

#[test]
fn nothing_passes_without_the_word() {
    const PIECES: &[&str] = &["VERIFIED", " ", "\n", ":", "PAS", "é", "İ", "not", "#", "-", "**", ".", "|", "Verdict"];
    for text in jumbles(PIECES) {
        assert!(read_audit("a.md", &text).is_err(), "{text}");
    }
}
