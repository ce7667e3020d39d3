//! Which findings of different reviewers are about the same thing.

use super::builders::*;
use crate::model::matching::across_reviewers;
use crate::model::{FindingText, Severity};

fn at(line: Option<u32>, title: String) -> FindingText {
    FindingText { file: Some("a.rs".into()), line, title, ..claim(Severity::Nit) }
}

#[test]
fn a_crowd_of_one_title_makes_links_in_proportion_to_its_size() {
    let mut sim = sim(&["delta", "deputy"]);
    let claims: Vec<FindingText> = (1..=1000).map(|line| at(Some(line), "The line is too long".into())).collect();
    sim.reviewed(&claims, &[]);
    let agreement = across_reviewers::agreeing_findings(&sim.ledger);
    for (finding, agreeing) in sim.ledger.findings.iter().zip(agreement) {
        assert!(agreeing.iter().any(|other| other.text.line == finding.text.line) && agreeing.len() <= 200);
    }
}

#[test]
fn a_crowd_without_lines_is_paired_by_title() {
    let mut sim = sim(&["delta", "deputy"]);
    let claims: Vec<FindingText> = (0..300).map(|_| at(None, sim.claim(0, false).title)).collect();
    sim.reviewed(&claims, &[]);
    assert!(across_reviewers::agreeing_findings(&sim.ledger).iter().all(|agreeing| agreeing.len() == 1));
}
