//! Compares findings with the known places, and prints the result.

use std::fmt::Write;

use super::cases::Case;
use super::review::{Finding, Outcome, Review};

/// The lines from the bug to a material finding in its file.
fn distance(case: &Case, finding: &Finding) -> Option<u32> {
    let counts = finding.material && finding.file.as_ref() == Some(&case.file);
    finding.line.filter(|_| counts).map(|line| line.abs_diff(case.line))
}

/// Each case's findings under its known bug, to judge by reading, and then the table.
pub fn report(outcomes: &[(String, &Case, Outcome)], within: u32) -> String {
    let row = |[name, repo, result, off, material, nits, replies, tokens, seconds]: [&str; 9]| {
        let row = format!(
            "{name:<8} {repo:<24} {result:<7} {off:>9} {material:>8} {nits:>5} {replies:>7} {tokens:>8} {seconds:>7}"
        );
        row.trim_end().to_owned() + "\n"
    };
    let mut table =
        row(["case", "repository", "result", "lines off", "material", "other", "replies", "tokens", "seconds"]);
    let (mut text, mut reviews, mut hits) = (String::new(), Vec::new(), 0);
    for (name, case, outcome) in outcomes {
        let without_review = |result| row([name, &case.repo, result, "", "", "", "", "", ""]);
        match outcome {
            Outcome::Waiting(reply) => {
                _ = writeln!(text, "{name} waits for {}, a reply to the brief.md beside it\n", reply.display());
                table += &without_review("waiting");
            }
            Outcome::Failed(error) => {
                _ = writeln!(text, "{name} failed: {error}\n");
                table += &without_review("failed");
            }
            Outcome::Reviewed(review) => {
                let nearest = review.findings.iter().filter_map(|finding| distance(case, finding)).min();
                let is_hit = nearest.is_some_and(|lines| lines <= within);
                let material = review.findings.iter().filter(|finding| finding.material).count();
                table += &row([
                    name,
                    &case.repo,
                    if is_hit { "near" } else { "miss" },
                    &or_dash(nearest),
                    &material.to_string(),
                    &(review.findings.len() - material).to_string(),
                    &review.replies.to_string(),
                    &or_dash(review.tokens),
                    &or_dash(review.seconds.map(f64::round)),
                ]);
                text += &findings(name, case, review, within);
                hits += usize::from(is_hit);
                reviews.push(review);
            }
        }
    }
    text + &table + &summary(outcomes.len(), &reviews, hits, within)
}

fn findings(name: &str, case: &Case, review: &Review, within: u32) -> String {
    let mut text = format!("{name}, known at {}:{}: {}\n", case.file, case.line, case.bug);
    for finding in &review.findings {
        let Finding { severity, file, line, title, detail, .. } = finding;
        let mark = if distance(case, finding).is_some_and(|lines| lines <= within) { '*' } else { ' ' };
        _ = writeln!(text, "  {mark} [{severity}] {}:{} {title}", or_dash(file.as_ref()), or_dash(*line));
        detail.iter().flat_map(|detail| detail.lines()).for_each(|line| _ = writeln!(text, "      {line}"));
    }
    text + "\n"
}

fn summary(cases: usize, reviews: &[&Review], hits: usize, within: u32) -> String {
    let all = reviews.iter().flat_map(|review| &review.findings);
    let mut titles: Vec<usize> = all.map(|finding| finding.title.chars().count()).collect();
    titles.sort_unstable();
    let median = titles.get(titles.len() / 2).map(|upper| (titles[(titles.len() - 1) / 2] + upper) as f64 / 2.0);
    format!(
        "\nReviewed: {} of {cases}. With a material finding within {within} lines of the bug: {hits}.\n\
         Findings: {}. Characters in the median title: {}.\n",
        reviews.len(),
        titles.len(),
        or_dash(median)
    )
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".to_owned(), |value| value.to_string())
}
