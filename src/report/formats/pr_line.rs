//! One sentence for a pull request.

use super::markdown::escaped;
use crate::report::Report;
use crate::report::data::LimitationKind;
use crate::report::text::{Model, listed};
use crate::util::pluralize;

impl Report {
    pub fn pr_line(&self) -> String {
        let rounds = self.counted_rounds().count();
        let has_reviewed = |name: &String| {
            let mut views = self.counted_rounds().flat_map(|round| &round.reviewers);
            views.any(|view| view.name == *name && view.has_judged())
        };
        let model = |model: &Model| match model {
            Model::Reported(name) => name.clone(),
            Model::Requested(name) => format!("{name}, requested"),
        };
        let reviewers = self.reviewers.iter().filter(|reviewer| has_reviewed(&reviewer.view.name));
        let reviewers: Vec<String> =
            reviewers.map(|reviewer| format!("{} ({})", reviewer.view.name, reviewer.models_as(model))).collect();
        let opening = match rounds {
            0 => "Not reviewed".to_owned(),
            _ => format!("Reviewed in {} by {}", pluralize(rounds, "round"), listed(&reviewers)),
        };
        let outcome = if self.approved { self.outcome() } else { format!("not approved ({})", self.outcome()) };
        let mut clauses = vec![format!("{opening}: {outcome}")];
        clauses.extend((rounds > 0).then(|| self.tally()));
        clauses.extend(self.audit.map(|verdict| format!("audit: {verdict}")));
        let of = |kind| self.limitations.iter().filter(move |limit| limit.kind == kind);
        let carries = of(LimitationKind::Carry).count();
        clauses
            .extend((carries > 0).then(|| format!("approval carried over {}", pluralize(carries, "unreviewed edit"))));
        let kinds =
            [LimitationKind::Summarized, LimitationKind::Scope, LimitationKind::Unvalidated, LimitationKind::Warning];
        clauses.extend(kinds.into_iter().flat_map(of).map(|limit| limit.text.trim_end_matches('.').to_owned()));
        escaped(&clauses.join("; ")) + ".\n"
    }
}
