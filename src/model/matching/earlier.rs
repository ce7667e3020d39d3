//! Decides whether a finding in a reply repeats one of the reviewer's earlier findings, or is new.
//!
//! A repeat keeps the earlier id, and replaces that finding's text, line and severity. It must be in the same file,
//! with the same or nearly the same title. A repeat that is wrongly taken for new costs a duplicate. A new finding that
//! is wrongly taken for a repeat overwrites another, or vanishes under an accepted risk. So in doubt it is new.

use std::collections::{HashMap, HashSet};

use crate::model::{Finding, FindingState, FindingText, Reply, ReviewMode, TitleBigrams};

/// For each finding in the reply, the index of the earlier one that it repeats. None is matched twice, so that a second
/// defect with the same title cannot hide behind the first.
pub fn match_repeats(earlier: &[&Finding], reply: &Reply, mode: ReviewMode) -> Vec<Option<usize>> {
    let mut said_resolved: HashMap<&str, bool> = HashMap::new();
    for stated in &reply.answers {
        *said_resolved.entry(&stated.id).or_insert(true) &= stated.resolved;
    }
    let mut by_file: HashMap<Option<&str>, Vec<(usize, TitleBigrams<'_>)>> = HashMap::new();
    for (index, Finding { text: claim, .. }) in earlier.iter().enumerate() {
        by_file.entry(claim.file.as_deref()).or_default().push((index, TitleBigrams::of(claim)));
    }
    let mut pairs = Vec::new();
    for (claim_index, claim) in reply.findings.iter().enumerate() {
        let bigrams = TitleBigrams::of(claim);
        for &(index, ref other) in by_file.get(&claim.file.as_deref()).into_iter().flatten() {
            let finding = earlier[index];
            let Some(likeness) = bigrams.likeness(other) else { continue };
            if may_repeat(finding, claim, likeness >= 1.0, said_resolved.get(&*finding.id).copied(), mode) {
                pairs.push((match_cost(finding, claim, likeness), claim_index, index));
            }
        }
    }
    pairs.sort_unstable();
    let mut repeats = vec![None; reply.findings.len()];
    let mut taken = HashSet::new();
    for (_, claim_index, index) in pairs {
        if repeats[claim_index].is_none() && taken.insert(index) {
            repeats[claim_index] = Some(index);
        }
    }
    repeats
}

/// Whether a finding with a similar title may be a repeat. `said_resolved` is the same reply's answer, if any.
///
/// | The earlier finding is | It is repeated |
/// |---|---|
/// | Answered `still open` in the same reply | With the same title and no lower grade, and only as the rows below allow. |
/// | Answered `resolved` in the same reply | With the same title and line. It stays open, or accepted. |
/// | Unresolved | On the same line; from a `fresh` reviewer or a linter, on any. Only the same title and line can lower it below `blocking`. |
/// | An accepted risk | With the same title and line. A grade above the accepted one reopens it. |
/// | An accepted risk, for a `fresh` reviewer or a linter | Also with the same title on another line, if it is material and no graver than was accepted. A `fresh` reviewer may reword the title, if the line is the same or words are only added or dropped. |
/// | Resolved | On any line. It is open again. |
fn may_repeat(
    finding: &Finding,
    claim: &FindingText,
    same_title: bool,
    said_resolved: Option<bool>,
    mode: ReviewMode,
) -> bool {
    let earlier = &finding.text;
    let same_line = claim.line == earlier.line;
    let is_kept_open = said_resolved == Some(false);
    if is_kept_open && (!same_title || claim.severity < earlier.severity) {
        return false;
    }
    if same_title && same_line {
        return true;
    }
    if said_resolved == Some(true) {
        return false;
    }
    // A reviewer that reads the whole change raises every finding again, so one on another line may have moved.
    let reads_it_all = mode != ReviewMode::Delta;
    let stops_blocking = finding.is_material() && claim.severity < finding.blocking;
    if finding.is_risk_taken() {
        let is_reworded = (same_line && claim.line.is_some()) || claim.only_adds_or_drops_words(earlier);
        let is_same_thing = same_title || (mode == ReviewMode::Fresh && is_reworded);
        return reads_it_all && is_same_thing && !stops_blocking && !finding.exceeds_risk(claim.severity);
    }
    let stands = is_kept_open || finding.is_unresolved();
    !stands || (!stops_blocking && (same_line || reads_it_all))
}

/// The pair with the lowest cost is matched first. An accepted risk comes after an unresolved finding, so that it does
/// not absorb the repeat that would keep that finding open.
fn match_cost(finding: &Finding, claim: &FindingText, likeness: f64) -> impl Ord + use<> {
    let unlikeness = ((1.0 - likeness) * 1000.0) as u32;
    let is_set_aside = !finding.is_unresolved();
    let yields = finding.state() == FindingState::Resolved || (is_set_aside && claim.line != finding.text.line);
    let distance = claim.line.zip(finding.text.line).map_or(0, |(a, b)| a.abs_diff(b));
    (unlikeness, yields, distance, is_set_aside)
}
