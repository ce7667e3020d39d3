//! Sorts what several reviewers said into groups, each about one thing.
//!
//! Pairs are joined from the most alike down. A claim's best match in another reviewer's list rules out the others
//! there, unless one is nearly as good: a reviewer often reports one defect twice, at its cause and at its effect.
//!
//! `benches/grouping.rs` compiles this file too, so it uses nothing of the crate but `wording`.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::wording::Wording;

/// The likeness that a pair needs, and that two groups need on average. `benches/grouping.rs` measures it.
pub const THRESHOLD: f32 = 0.22;
/// The share of the best match's likeness that a further match needs.
const NEARLY_AS_GOOD: f32 = 0.7;
/// One remark must not gather the hundred lines on which a linter says the same.
const MOST_OF_ONE_REVIEWER: usize = 3;
/// Linters raise thousands. So a claim is compared with at most so many that share its rarest terms,
const BY_TERMS: usize = 64;
/// and with so many that follow it in the order of places.
const BY_PLACE: usize = 8;

/// A finding, as far as grouping looks at it.
pub struct Claim<'a> {
    pub reviewer: &'a str,
    pub text: String,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    /// The rounds in which it stood. What is raised after another was resolved does not agree with that.
    pub rounds: RangeInclusive<u32>,
}

impl Claim<'_> {
    /// In lines, if both are in one file.
    fn distance(&self, other: &Self) -> Option<u32> {
        let lines = self.line.zip(other.line).map_or(u32::MAX, |(a, b)| a.abs_diff(b));
        (self.file.is_some() && self.file == other.file).then_some(lines)
    }

    /// What the likeness of the words is multiplied by. Another place costs nothing: one reviewer cites the caller,
    /// and another the callee.
    fn weight(&self, other: &Self) -> f32 {
        match self.distance(other) {
            _ if self.rounds.start() > other.rounds.end() || other.rounds.start() > self.rounds.end() => 0.0,
            Some(0) => 2.0,
            Some(1..=3) => 1.4,
            Some(_) | None => 1.0,
        }
    }
}

/// The groups of two or more, as indexes into `claims`.
pub fn clusters(claims: &[Claim<'_>], threshold: f32) -> Vec<Vec<usize>> {
    let wordings = Wording::of_all(claims.iter().map(|claim| &claim.text));
    let score = |a: usize, b: usize| wordings[a].likeness(&wordings[b]) * claims[a].weight(&claims[b]);
    let scored = pairs_to_compare(claims, &wordings).into_iter().map(|(a, b)| (score(a, b), a, b));
    let mut pairs: Vec<_> = scored.filter(|(score, ..)| *score >= threshold).collect();
    let nearness = |&(_, a, b): &(f32, usize, usize)| claims[a].distance(&claims[b]).map_or(u64::MAX, u64::from);
    pairs.sort_by(|x, y| y.0.total_cmp(&x.0).then_with(|| nearness(x).cmp(&nearness(y))));

    let may_join = |ours: &[usize], theirs: &[usize]| {
        let count =
            |group: &[usize], of: usize| group.iter().filter(|&&it| claims[it].reviewer == claims[of].reviewer).count();
        let across = ours.iter().flat_map(|&a| theirs.iter().map(move |&b| (a, b)));
        let across = across.filter(|&(a, b)| claims[a].reviewer != claims[b].reviewer);
        ours.iter().all(|&it| count(ours, it) + count(theirs, it) <= MOST_OF_ONE_REVIEWER)
            && across.map(|(a, b)| score(a, b) - threshold).sum::<f32>() >= 0.0
    };
    let mut groups: Vec<Vec<usize>> = (0..claims.len()).map(|index| vec![index]).collect();
    let mut group_of: Vec<usize> = (0..claims.len()).collect();
    let mut best: HashMap<(usize, &str), f32> = HashMap::new();
    for (score, a, b) in pairs {
        let sides = [(a, claims[b].reviewer), (b, claims[a].reviewer)];
        let is_ruled_out = match sides.map(|side| best.get(&side)) {
            [Some(_), Some(_)] => true,
            [Some(best), None] | [None, Some(best)] => score < NEARLY_AS_GOOD * best,
            [None, None] => false,
        };
        let (ours, theirs) = (group_of[a], group_of[b]);
        if is_ruled_out || (ours != theirs && !may_join(&groups[ours], &groups[theirs])) {
            continue;
        }
        for moved in std::mem::take(&mut groups[theirs]) {
            group_of[moved] = ours;
            groups[ours].push(moved);
        }
        sides.into_iter().for_each(|side| _ = best.entry(side).or_insert(score));
    }
    groups.retain(|group| group.len() > 1);
    groups
}

/// Pairs from different reviewers, each once. In a loop of usual size, these are all that share a term.
fn pairs_to_compare(claims: &[Claim<'_>], wordings: &[Wording]) -> Vec<(usize, usize)> {
    let mut order: Vec<usize> = (0..claims.len()).collect();
    order.sort_by_key(|&index| claims[index].reviewer);
    let mut claims_with: Vec<Vec<usize>> = Vec::new();
    for &index in &order {
        for &(term, _) in &wordings[index].terms {
            claims_with.resize_with(claims_with.len().max(term + 1), Vec::new);
            claims_with[term].push(index);
        }
    }
    let (mut pairs, mut last_seen_by) = (Vec::new(), vec![usize::MAX; claims.len()]);
    for (index, claim) in claims.iter().enumerate() {
        let of_others = |&(term, _): &(usize, f32)| {
            let all = &claims_with[term];
            let start = all.partition_point(|&other| claims[other].reviewer < claim.reviewer);
            let end = all.partition_point(|&other| claims[other].reviewer <= claim.reviewer);
            (&all[..start], &all[end..])
        };
        let mut lists: Vec<_> = wordings[index].terms.iter().map(of_others).collect();
        lists.retain(|(before, after)| before.len() + after.len() <= BY_TERMS);
        lists.sort_by_key(|(before, after)| before.len() + after.len());
        let others = lists.into_iter().flat_map(|(before, after)| before.iter().chain(after));
        let unseen = others.filter(|&&other| std::mem::replace(&mut last_seen_by[other], index) != index);
        pairs.extend(unseen.take(BY_TERMS).map(|&other| (index.min(other), index.max(other))));
    }
    order.sort_by_key(|&index| (claims[index].file, claims[index].line, &claims[index].text));
    for (at, &index) in order.iter().enumerate() {
        let next = order[at + 1..].iter().take(BY_PLACE).filter(|&&it| claims[it].reviewer != claims[index].reviewer);
        pairs.extend(next.map(|&other| (index.min(other), index.max(other))));
    }
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}
