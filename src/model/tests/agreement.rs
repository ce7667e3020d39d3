//! Which findings of different reviewers are about the same thing.

use super::builders::*;
use crate::model::matching::across_reviewers::Groups;
use crate::model::matching::clusters::{Claim, THRESHOLD, clusters};
use crate::model::{FindingText, Severity};

fn at(line: Option<u32>, title: String) -> FindingText {
    FindingText { file: Some("a.rs".into()), line, title, ..claim(Severity::Nit) }
}

/// Each line is `REVIEWER FILE:LINE TEXT`.
fn claims<'a>(lines: &[&'a str]) -> Vec<Claim<'a>> {
    let read = |line: &&'a str| {
        let [reviewer, place, text] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let (file, line) = place.split_once(':').unwrap();
        Claim { reviewer, text: text.into(), file: Some(file), line: line.parse().ok(), rounds: 1..=1 }
    };
    lines.iter().map(read).collect()
}

fn grouped(lines: &[&str]) -> Vec<Vec<usize>> {
    let mut groups = clusters(&claims(lines), THRESHOLD);
    groups.iter_mut().for_each(|group| group.sort_unstable());
    groups.sort();
    groups
}

#[test]
fn the_same_words_agree_in_any_file_and_other_words_on_no_line() {
    let found = grouped(&[
        "a up.py:3 Retrying sends an empty body, because `readStream` has consumed the stream",
        "a up.py:9 The access token is written to the log",
        "b up.py:9 A negative timeout is accepted",
        "b client.py:80 The stream is consumed by `read_stream`, so retries send empty bodies",
    ]);
    assert_eq!(found, [[0, 3]]);
}

#[test]
fn a_few_shared_words_are_enough_only_at_the_same_place() {
    let ours = "a up.py:3 The lock is not released on error";
    assert_eq!(grouped(&[ours, "b up.py:3 An error leaves the lock held"]), [[0, 1]]);
    assert!(grouped(&[ours, "b up.py:90 An error leaves the lock held"]).is_empty());
}

#[test]
fn a_short_title_agrees_with_itself_in_any_script() {
    for title in ["Off by one", "Überlauf", "重试时发送了空的请求体"] {
        assert_eq!(grouped(&[&format!("a x:1 {title}"), &format!("b y:1 {title}")]), [[0, 1]], "{title}");
    }
    assert_eq!(grouped(&["a x:1 重试时发送了空的请求体", "b y:1 重试会发送空请求体"]), [[0, 1]]);
    assert!(grouped(&["a x:1 ...", "b x:1 !"]).is_empty());
}

#[test]
fn two_defects_of_one_kind_stay_apart() {
    let found = grouped(&[
        "a x:1 Missing null check on the user in `loadProfile`",
        "a x:50 Missing null check on the user in `saveOrder`",
        "b y:1 `saveOrder` lacks a null check on the user",
        "b y:50 `loadProfile` lacks a null check on the user",
    ]);
    assert_eq!(found, [[0, 3], [1, 2]]);
}

#[test]
fn a_defect_that_one_reviewer_reports_twice_is_one_group() {
    let twice =
        ["a x:1 A negative offset crashes the queryset slice", "a y:1 The queryset slice fails on a negative offset"];
    assert_eq!(grouped(&[twice[0], twice[1], "b z:1 Slicing a queryset with a negative offset raises"]), [[0, 1, 2]]);
    assert!(grouped(&twice).is_empty());
}

#[test]
fn what_is_raised_after_another_was_resolved_does_not_agree_with_it() {
    let mut claims = claims(&["a x:1 Off by one", "b x:1 Off by one"]);
    claims[1].rounds = 2..=2;
    assert!(clusters(&claims, THRESHOLD).is_empty());
}

#[test]
fn a_crowd_of_one_title_is_paired_by_line() {
    let mut sim = sim(&["delta", "deputy"]);
    let claims: Vec<FindingText> = (1..=1000).map(|line| at(Some(line), "The line is too long".into())).collect();
    sim.reviewed(&claims, &[]);
    let groups = Groups::of(&sim.ledger);
    for (index, finding) in sim.ledger.findings.iter().enumerate() {
        assert_eq!(groups.agreeing(index).map(|other| other.text.line).collect::<Vec<_>>(), [finding.text.line]);
    }
}

#[test]
fn a_crowd_without_lines_is_paired_by_title() {
    let mut sim = sim(&["delta", "deputy"]);
    // Two random words each, since among 300 single words two may well have the same stem.
    let mut word = || sim.claim(0, false).title;
    let claims: Vec<FindingText> = (0..300).map(|_| at(None, format!("{} {}", word(), word()))).collect();
    sim.reviewed(&claims, &[]);
    let groups = Groups::of(&sim.ledger);
    for (index, finding) in sim.ledger.findings.iter().enumerate() {
        assert_eq!(groups.agreeing(index).map(|other| &other.text.title).collect::<Vec<_>>(), [&finding.text.title]);
    }
}
