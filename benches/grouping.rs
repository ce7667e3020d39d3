//! Measures how well findings are grouped, on labelled findings: `cargo bench --bench grouping -- FILE`.
//!
//! FILE has a line for each pull request: `{"TOOL": [{"text": "…", "bugs": [1]}, …], …}`. Two findings with a number in
//! common are the same bug, and an empty list is none of the known ones.

// The crate has no API, so the files that do the grouping are compiled into this program.
#[path = "../src/model/matching/clusters.rs"]
mod clusters;
#[path = "../src/model/matching/wording.rs"]
mod wording;

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Context, Result};
use clusters::{Claim, THRESHOLD, clusters};

/// The share of different-bug pairs that a threshold may group, when cross-validation chooses one.
const TOLERATED: f64 = 0.025;

#[derive(serde::Deserialize)]
struct Labelled {
    text: String,
    bugs: Vec<u32>,
}

type PullRequest = BTreeMap<String, Vec<Labelled>>;

/// Pairs of findings from two tools, each as how many were grouped and how many there are.
#[derive(Clone, Copy, Default)]
struct Tally([[u32; 2]; 3]);

const SAME_BUG: usize = 0;
const DIFFERENT_BUGS: usize = 1;
const ONE_UNKNOWN: usize = 2;

impl Tally {
    fn share(&self, kind: usize) -> f64 {
        f64::from(self.0[kind][0]) / f64::from(self.0[kind][1].max(1))
    }

    fn print(&self, name: &str) {
        let cell =
            |kind: usize| format!("{:.1}% ({} of {})", 100.0 * self.share(kind), self.0[kind][0], self.0[kind][1]);
        println!("| {name} | {} | {} | {} |", cell(SAME_BUG), cell(DIFFERENT_BUGS), cell(ONE_UNKNOWN));
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut sum = Self::default();
        for tally in tallies {
            sum.0.as_flattened_mut().iter_mut().zip(tally.0.as_flattened()).for_each(|(sum, count)| *sum += count);
        }
        sum
    }
}

fn claim<'a>(reviewer: &'a str, finding: &Labelled) -> Claim<'a> {
    Claim { reviewer, text: finding.text.clone(), file: None, line: None, rounds: 1..=1 }
}

/// A loop that has these tools as its reviewers.
fn one_loop(tools: &[(&String, &Vec<Labelled>)], threshold: f32) -> Tally {
    let findings: Vec<_> = tools.iter().flat_map(|&(tool, said)| said.iter().map(move |it| (tool, it))).collect();
    let groups = clusters(&findings.iter().map(|(tool, it)| claim(tool, it)).collect::<Vec<_>>(), threshold);
    let mut tally = Tally::default();
    for (a, (tool, ours)) in findings.iter().enumerate() {
        for (b, (_, theirs)) in findings[..a].iter().enumerate().filter(|(_, (other, _))| other != tool) {
            let kind = match (ours.bugs.is_empty(), theirs.bugs.is_empty()) {
                (true, true) => continue,
                (true, false) | (false, true) => ONE_UNKNOWN,
                (false, false) if ours.bugs.iter().any(|bug| theirs.bugs.contains(bug)) => SAME_BUG,
                (false, false) => DIFFERENT_BUGS,
            };
            tally.0[kind][0] += u32::from(groups.iter().any(|group| group.contains(&a) && group.contains(&b)));
            tally.0[kind][1] += 1;
        }
    }
    tally
}

fn two_at_a_time(request: &PullRequest, threshold: f32) -> Tally {
    let tools: Vec<_> = request.iter().collect();
    let pairs = tools.iter().enumerate().flat_map(|(at, &a)| tools[..at].iter().map(move |&b| [b, a]));
    pairs.map(|pair| one_loop(&pair, threshold)).sum()
}

/// Scores each pull request with the lowest threshold that all the others tolerate.
fn cross_validated(requests: &[PullRequest]) -> Tally {
    let at = |percent: u8| requests.iter().map(|it| two_at_a_time(it, f32::from(percent) / 100.0)).collect();
    let by_threshold: Vec<Vec<Tally>> = (15..=30).map(at).collect();
    let held_out = |left_out: usize| {
        let is_tolerated = |tallies: &&Vec<Tally>| {
            let others = tallies.iter().enumerate().filter(|(index, _)| *index != left_out);
            others.map(|(_, tally)| *tally).sum::<Tally>().share(DIFFERENT_BUGS) <= TOLERATED
        };
        by_threshold.iter().find(is_tolerated).unwrap_or(&by_threshold[by_threshold.len() - 1])[left_out]
    };
    (0..requests.len()).map(held_out).sum()
}

/// The time for one loop that has the file's findings over and over, from two reviewers.
fn seconds_for(requests: &[PullRequest], count: usize) -> f64 {
    let findings = requests.iter().flat_map(|request| request.values().flatten()).cycle();
    let claims: Vec<_> =
        findings.zip(["a", "b"].into_iter().cycle()).take(count).map(|(it, by)| claim(by, it)).collect();
    let began = Instant::now();
    std::hint::black_box(clusters(&claims, THRESHOLD));
    began.elapsed().as_secs_f64()
}

fn main() -> Result<()> {
    // Cargo adds `--bench`.
    let Some(path) = std::env::args().skip(1).find(|arg| !arg.starts_with("--")) else {
        eprintln!("grouping: not measured, as it needs labelled findings: cargo bench --bench grouping -- FILE");
        return Ok(());
    };
    let text = std::fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
    let requests = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter();
    let requests: Vec<PullRequest> =
        requests.collect::<Result<_, _>>().with_context(|| format!("cannot read {path}"))?;

    println!("| Grouped | Same bug | Different known bugs | A known bug and another finding |\n|---|---|---|---|");
    requests.iter().map(|it| two_at_a_time(it, THRESHOLD)).sum::<Tally>().print("Two reviewers");
    cross_validated(&requests).print("The same, cross-validated");
    requests.iter().map(|it| one_loop(&Vec::from_iter(it), THRESHOLD)).sum::<Tally>().print("All tools in one loop");
    let (small, large) = (seconds_for(&requests, 1000), seconds_for(&requests, 10_000));
    println!("\n1,000 findings: {small:.3} s. 10,000: {large:.3} s, or {:.1} × that.", large / small);
    Ok(())
}
