//! Which findings of different reviewers are about the same thing. It is shown, and decides nothing.

use std::collections::BTreeSet;

use crate::model::{Finding, FindingText, Ledger, TitleBigrams};

/// How many findings on either side of one, in its file, it is compared with. Linters raise thousands.
const NEIGHBOURS: usize = 100;

/// For each finding, in order, the findings of other reviewers about the same thing.
pub fn agreeing_findings(ledger: &Ledger) -> Vec<Vec<&Finding>> {
    let findings = &ledger.findings;
    let bigrams: Vec<TitleBigrams<'_>> = findings.iter().map(|finding| TitleBigrams::of(&finding.text)).collect();
    let mut by_place: Vec<usize> = (0..findings.len()).collect();
    by_place.sort_by_key(|&index| {
        let FindingText { file, line, title, .. } = &findings[index].text;
        (file, line, title)
    });
    let mut agreeing = vec![BTreeSet::new(); findings.len()];
    for (place, &index) in by_place.iter().enumerate() {
        let finding = &findings[index];
        let is_anothers = |other: &usize| findings[*other].raised_by != finding.raised_by;
        let neighbours = by_place[place + 1..].iter().copied().take(NEIGHBOURS);
        let alike = neighbours.filter(is_anothers).filter(|&other| bigrams[other].agrees_with(&bigrams[index]));
        let original = finding.duplicate_of.as_ref().and_then(|key| ledger.finding_of.get(key).copied());
        for other in alike.chain(original.filter(is_anothers)) {
            agreeing[index].insert(other);
            agreeing[other].insert(index);
        }
    }
    agreeing.into_iter().map(|others| others.into_iter().map(|other| &findings[other]).collect()).collect()
}
