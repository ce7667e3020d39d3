//! Who reviewed, and what it cost.

use serde::Serialize;

use crate::model::{Ledger, Person, RecordedReview, Review, Usage};
use crate::report::Tone;
use crate::report::status::{ReviewerView, involved};
use crate::report::text::{Model, model, seconds, tokens};

const NOT_REPORTED: &str = "not reported";

#[derive(Debug, Clone, Serialize)]
pub struct ReportedReviewer {
    /// Its verdict on the newest snapshot.
    #[serde(flatten)]
    pub view: ReviewerView,
    /// `amend` replaced it with another reviewer.
    pub replaced: bool,
    /// Every model that it reported, or else was asked to use.
    pub models: Vec<Model>,
    /// What ran, in words.
    pub runs: String,
    /// Over the whole loop.
    pub total: Spending,
    /// For a manual reviewer, everyone who passed a review of its to `submit`.
    pub submitted_by: Vec<Submitter>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Submitter {
    pub person: Person,
    /// They wrote some of the change. Only git knows, so whoever gathers the report sets it.
    pub is_author: bool,
}

/// Sums of what was measured or reported, with the number of attempts that each sum covers.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Spending {
    /// Failed ones too.
    pub attempts: u32,
    pub seconds: Option<f64>,
    pub attempts_timed: u32,
    pub usage: Option<Usage>,
    pub attempts_with_usage: u32,
    pub attempts_with_cost: u32,
}

impl Spending {
    pub fn add(&mut self, review: &Review) {
        self.attempts += 1;
        self.attempts_timed += u32::from(review.seconds.is_some());
        self.attempts_with_usage += u32::from(review.usage.is_some());
        self.attempts_with_cost += u32::from(review.usage.as_ref().is_some_and(|usage| usage.cost_usd.is_some()));
        self.seconds = self.seconds.into_iter().chain(review.seconds).reduce(|a, b| a + b);
        self.usage = Usage::total(self.usage.iter().chain(&review.usage));
    }

    pub fn time(&self) -> Option<String> {
        self.seconds.map(|sum| self.qualified(seconds(sum), self.attempts_timed))
    }

    pub fn tokens(&self, show: fn(u64) -> String) -> Option<String> {
        self.usage.as_ref().map(|usage| self.qualified(show(usage.total_tokens), self.attempts_with_usage))
    }

    pub fn cost(&self) -> Option<String> {
        self.usage.as_ref()?.cost_usd.map(|cost| self.qualified(format!("${cost:.2}"), self.attempts_with_cost))
    }

    /// Says so if some attempts are missing from a sum.
    fn qualified(&self, sum: String, covered: u32) -> String {
        if covered == self.attempts { sum } else { format!("{sum} ({covered} of {} attempts)", self.attempts) }
    }
}

/// The contract's reviewers, then the backups that took part, then those that were replaced.
pub fn names(ledger: &Ledger) -> Vec<String> {
    let mut names: Vec<String> = involved(ledger).map(|spec| spec.name.clone()).collect();
    for RecordedReview { review, .. } in &ledger.reviews {
        if !names.contains(&review.reviewer) {
            names.push(review.reviewer.clone());
        }
    }
    names
}

impl ReportedReviewer {
    pub fn all(ledger: &Ledger, current: Vec<ReviewerView>) -> Vec<Self> {
        let mut current = current.into_iter();
        let report = |name: String| {
            let reviews: Vec<&RecordedReview> =
                ledger.reviews.iter().filter(|done| done.review.reviewer == name).collect();
            let spec = ledger.reviewer(&name);
            let view = current.next().unwrap_or_else(|| ReviewerView::of(&name, None, reviews.last().copied()));
            let (mut total, mut models) = (Spending::default(), Vec::new());
            for RecordedReview { review, .. } in &reviews {
                total.add(review);
                // A failed attempt does not show that the requested model was used.
                let requested = review.result().and(review.requested_model.as_deref());
                models.extend(model(review.model.as_deref(), requested).filter(|model| !models.contains(model)));
            }
            if models.is_empty() {
                models.extend(model(None, view.requested_model.as_deref()));
            }
            let runs = reviews.last().map(|done| &done.review.runs).or(spec.map(|spec| &spec.runs));
            let mut submitted_by: Vec<Submitter> = Vec::new();
            for done in reviews.iter().filter(|done| done.verdict().is_some() && ledger.was_submitted(done)) {
                if !submitted_by.iter().any(|known| known.person.is(&done.event.by)) {
                    submitted_by.push(Submitter { person: Person(done.event.by.clone()), is_author: false });
                }
            }
            Self {
                view,
                replaced: spec.is_none(),
                models,
                runs: runs.cloned().unwrap_or_default(),
                total,
                submitted_by,
            }
        };
        names(ledger).into_iter().map(report).collect()
    }

    pub fn verdict(&self) -> (Tone, String) {
        if self.replaced { (Tone::Faint, "replaced".to_owned()) } else { self.view.verdict_in_words() }
    }

    pub fn model(&self) -> String {
        self.models_as(Model::to_string)
    }

    /// A manual reviewer has no model, and those who submitted for it stand in that place.
    pub fn models_as(&self, show: fn(&Model) -> String) -> String {
        if !self.submitted_by.is_empty() {
            let named =
                |it: &Submitter| format!("{}{}", it.person.address(), if it.is_author { ", the author" } else { "" });
            return format!("submitted by {}", Vec::from_iter(self.submitted_by.iter().map(named)).join(" and "));
        }
        let models: Vec<String> = self.models.iter().map(show).collect();
        if models.is_empty() { format!("model {NOT_REPORTED}") } else { models.join(", ") }
    }

    pub fn usage(&self) -> String {
        let reported: Vec<String> = self.total.tokens(tokens).into_iter().chain(self.total.cost()).collect();
        if reported.is_empty() { format!("usage {NOT_REPORTED}") } else { reported.join(", ") }
    }
}
