//! Whether a claim is an earlier finding raised again, or a new one.
//!
//! A claim that is wrongly taken for new costs a duplicate. One that is wrongly taken for a repeat overwrites a
//! finding, or vanishes under an accepted risk. So doubt makes a new finding.

use std::collections::{HashMap, HashSet};

use crate::model::{Finding, FindingState, FindingText, Reply, ReviewMode, TitleBigrams};

/// For each claim, the earlier finding that it raises again. No finding is matched twice, so that a second
/// defect with the same title cannot hide behind the first.
pub fn match_repeats(earlier: &[&Finding], reply: &Reply, manner: ReviewMode) -> Vec<Option<usize>> {
    let mut said_resolved: HashMap<&str, bool> = HashMap::new();
    for word in &reply.words {
        *said_resolved.entry(&word.id).or_insert(true) &= word.resolved;
    }
    let mut by_file: HashMap<Option<&str>, Vec<(usize, TitleBigrams<'_>)>> = HashMap::new();
    for (index, Finding { claim, .. }) in earlier.iter().enumerate() {
        by_file.entry(claim.file.as_deref()).or_default().push((index, TitleBigrams::of(claim)));
    }
    let mut pairs = Vec::new();
    for (claim_index, claim) in reply.claims.iter().enumerate() {
        let wording = TitleBigrams::of(claim);
        for &(index, ref other) in by_file.get(&claim.file.as_deref()).into_iter().flatten() {
            let finding = earlier[index];
            let Some(likeness) = wording.likeness(other) else { continue };
            if may_repeat(finding, claim, likeness >= 1.0, said_resolved.get(&*finding.id).copied(), manner) {
                pairs.push((match_cost(finding, claim, likeness), claim_index, index));
            }
        }
    }
    pairs.sort_unstable();
    let mut repeats = vec![None; reply.claims.len()];
    let mut taken = HashSet::new();
    for (_, claim_index, index) in pairs {
        if repeats[claim_index].is_none() && taken.insert(index) {
            repeats[claim_index] = Some(index);
        }
    }
    repeats
}

/// For a claim whose title is at least alike. `said_resolved` is the same reply's answer to the finding, if any.
fn may_repeat(
    finding: &Finding,
    claim: &FindingText,
    same_title: bool,
    said_resolved: Option<bool>,
    manner: ReviewMode,
) -> bool {
    let earlier = &finding.claim;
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
    // Whoever reads it all raises all that still holds, so a claim on another line can be one that moved.
    let reads_it_all = manner != ReviewMode::Delta;
    let stops_blocking = finding.is_material() && claim.severity < finding.blocking;
    if finding.is_risk_taken() {
        let is_reworded = (same_line && claim.line.is_some()) || claim.only_adds_or_drops_words(earlier);
        let is_same_thing = same_title || (manner == ReviewMode::Fresh && is_reworded);
        return reads_it_all && is_same_thing && !stops_blocking && !finding.exceeds_risk(claim.severity);
    }
    let stands = is_kept_open || finding.is_unresolved();
    !stands || (!stops_blocking && (same_line || reads_it_all))
}

/// The lowest is matched first. An accepted risk must not take the claim that would keep another finding open.
fn match_cost(finding: &Finding, claim: &FindingText, likeness: f64) -> impl Ord + use<> {
    let unlikeness = ((1.0 - likeness) * 1000.0) as u32;
    let is_set_aside = !finding.is_unresolved();
    let yields = finding.state() == FindingState::Resolved || (is_set_aside && claim.line != finding.claim.line);
    let distance = claim.line.zip(finding.claim.line).map_or(0, |(a, b)| a.abs_diff(b));
    (unlikeness, yields, distance, is_set_aside)
}
