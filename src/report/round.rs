//! A round with its briefs and raw replies, for `show --round`.

use std::fmt::Write;

use anyhow::Result;
use serde::Serialize;

use super::strip_controls;
use crate::error::refuse;
use crate::hint::tool;
use crate::model::{Action, Body, Decision, DiffSize, Exchange, Ledger, TextId, Usage};
use crate::util::short;

#[derive(Debug, Clone, Serialize)]
pub struct RoundDetail {
    pub round: u32,
    pub snapshot: String,
    pub size: DiffSize,
    /// Every attempt, failed ones too.
    pub reviews: Vec<ReviewDetail>,
    /// The fixer's passes that followed it.
    pub fixes: Vec<ExchangeDetail>,
}

#[derive(Debug, Clone, Serialize)]
pub struct ReviewDetail {
    pub reviewer: String,
    pub at: String,
    pub snapshot: String,
    pub verdict: String,
    pub error: Option<String>,
    pub model: Option<String>,
    pub requested_model: Option<String>,
    pub usage: Option<Usage>,
    pub exchanges: Vec<ExchangeDetail>,
}

/// Null where `prune` has dropped the text.
#[derive(Debug, Clone, Serialize)]
pub struct ExchangeDetail {
    pub brief: Option<String>,
    pub reply: Option<String>,
}

impl RoundDetail {
    /// Without a number, the last round. `text` reads a stored text.
    pub fn new(ledger: &Ledger, number: Option<u32>, text: impl Fn(&TextId) -> Result<Option<String>>) -> Result<Self> {
        let Some(round) = ledger.rounds.iter().rfind(|round| number.is_none_or(|number| round.number == number)) else {
            let which = number.map_or("yet".to_owned(), |number| number.to_string());
            refuse!("this loop has no round {which}", tool!(Log), " lists what it has")
        };
        let exchange =
            |Exchange { brief, reply }: &Exchange| Ok(ExchangeDetail { brief: text(brief)?, reply: text(reply)? });
        let (mut fixes, mut is_this_round) = (Vec::new(), false);
        for event in &ledger.events {
            if let Body::Round(start) = &event.body {
                is_this_round = start.number == round.number;
            } else if let (true, Body::Decision(Decision { action: Action::Fix(pass), .. })) =
                (is_this_round, &event.body)
            {
                fixes.push(exchange(&pass.exchange)?);
            }
        }
        let mut reviews = Vec::new();
        for reviewed in ledger.reviews.iter().filter(|reviewed| ledger.rounds[reviewed.round].number == round.number) {
            let review = &reviewed.review;
            reviews.push(ReviewDetail {
                reviewer: review.reviewer.clone(),
                at: reviewed.event.at.clone(),
                snapshot: reviewed.snapshot.commit.to_string(),
                verdict: review.summary().to_owned(),
                error: review.failure().map(|failure| failure.error.clone()),
                model: review.model.clone(),
                requested_model: review.requested_model.clone(),
                usage: review.usage.clone(),
                exchanges: review.exchanges.iter().map(exchange).collect::<Result<_>>()?,
            });
        }
        Ok(Self {
            round: round.number,
            snapshot: round.snapshot.commit.to_string(),
            size: round.snapshot.size,
            reviews,
            fixes,
        })
    }

    pub fn text(&self) -> String {
        let mut text = format!("Round {} on snapshot {} ({})\n", self.round, short(&self.snapshot), self.size);
        for ReviewDetail { reviewer, at, verdict, error, exchanges, .. } in &self.reviews {
            let error = error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
            _ = writeln!(text, "\n==== {reviewer}, {at}: {verdict}{error}");
            text.extend(exchanges.iter().map(|exchange| exchange.text(reviewer)));
        }
        text.extend(self.fixes.iter().map(|exchange| exchange.text("the fixer")));
        strip_controls(&text)
    }
}

impl ExchangeDetail {
    fn text(&self, who: &str) -> String {
        let [brief, reply] = [&self.brief, &self.reply].map(|body| body.as_deref().unwrap_or("(pruned)").trim_end());
        format!("\n---- brief to {who}\n{brief}\n\n---- reply of {who}\n{reply}\n")
    }
}
