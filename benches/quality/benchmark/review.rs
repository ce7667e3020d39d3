//! Gets a case's first review through the tool's own commands, and reads it from their JSON.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::checkout::Checkout;

pub enum Outcome {
    /// For a manual reviewer's reply in this file.
    Waiting(PathBuf),
    Failed(String),
    Reviewed(Review),
}

pub struct Review {
    pub findings: Vec<Finding>,
    /// One for each part of the brief, if every reply was read at once.
    pub replies: usize,
    pub tokens: Option<u64>,
    pub seconds: Option<f64>,
}

#[derive(Deserialize)]
pub struct Finding {
    pub severity: String,
    pub material: bool,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub title: String,
    pub detail: Option<String>,
    round: u32,
}

#[derive(Deserialize)]
struct Status {
    rounds: Rounds,
    reviewers: [Reviewer; 1],
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Rounds {
    used: u32,
}

#[derive(Deserialize)]
struct Reviewer {
    name: String,
    manual: bool,
    error: Option<String>,
    seconds: Option<f64>,
}

#[derive(Deserialize)]
struct Round {
    reviews: Vec<Attempt>,
}

#[derive(Deserialize)]
struct Attempt {
    usage: Option<Usage>,
    exchanges: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct Usage {
    total_tokens: u64,
}

pub fn advance(checkout: &Checkout<'_>) -> Result<Outcome> {
    let mut status: Status = json(checkout, &["status", "--json"])?;
    if status.rounds.used == 0 {
        let ([Reviewer { name, manual, .. }], reply) = (&status.reviewers, checkout.folder.join("reply.md"));
        let write_brief = || anyhow::Ok(fs::write(checkout.folder.join("brief.md"), checkout.tool(&["brief", name])?)?);
        if !manual {
            checkout.tool(&["round"])?;
        } else if reply.exists() {
            checkout.tool(&["submit", name, &reply.to_string_lossy()])?;
        } else {
            if !checkout.folder.join("brief.md").exists() {
                write_brief()?;
            }
            return Ok(Outcome::Waiting(reply));
        }
        let after: Status = json(checkout, &["status", "--json"])?;
        if after.rounds.used == 0 {
            if *manual {
                // The next run must not hand in the same reply again.
                fs::rename(&reply, checkout.folder.join("unreadable.md"))?;
                write_brief()?;
            }
            bail!("{name}: {}", after.reviewers[0].error.as_deref().unwrap_or("a check failed, so it was not asked"));
        }
        status = after;
    }

    let Round { reviews: attempts } = json(checkout, &["show", "--round", "1", "--json"])?;
    status.findings.retain(|finding| finding.round == 1);
    Ok(Outcome::Reviewed(Review {
        findings: status.findings,
        replies: attempts.iter().map(|attempt| attempt.exchanges.len()).sum(),
        tokens: attempts.iter().filter_map(|attempt| Some(attempt.usage.as_ref()?.total_tokens)).reduce(|a, b| a + b),
        // Status has the time of the newest review only.
        seconds: status.reviewers[0].seconds.filter(|_| status.rounds.used == 1),
    }))
}

fn json<T: DeserializeOwned>(checkout: &Checkout<'_>, args: &[&str]) -> Result<T> {
    serde_json::from_str(&checkout.tool(args)?)
        .with_context(|| format!("cannot read what `{}` printed", args.join(" ")))
}
