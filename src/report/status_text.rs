//! What `status` prints.

use std::fmt::Write;

use super::status::{ReviewerView, Status};
use super::text::{indented, model, seconds, tokens};
use super::{FindingGroup, FindingView, Styler, Tone, strip_controls};
use crate::hint::{hint, tool};
use crate::model::State;
use crate::util::short;

impl Status {
    pub fn text_in(&self, styler: &Styler) -> String {
        let mut sections = vec![
            styler.fitted("", &self.headline(styler)) + &self.reviewers_and_checks(styler),
            self.unresolved(styler) + &self.how_to_read(styler),
            self.failures(styler),
            styler.fitted("", &strip_controls(&self.disputes())),
        ];
        sections.retain(|section| !section.is_empty());
        sections.push(styler.fitted("", &format!("Next: {}.", styler.sentence(&self.next.sentence()))));
        sections.join("\n")
    }

    fn headline(&self, styler: &Styler) -> String {
        let branch = styler.plain(&self.branch);
        let (Some(id), Some(rounds)) = (&self.id, &self.rounds) else {
            let verified = if self.verified { " HEAD passes the gate." } else { "" };
            return format!("No loop on {branch}.{verified}\n");
        };
        let mut notes = vec![format!("round {rounds}")];
        notes.extend(self.running.then(|| "running".to_owned()));
        if let Some(snapshot) =
            self.snapshot.as_ref().filter(|snapshot| !snapshot.current && self.state == State::NeedsReview)
        {
            notes.extend((!snapshot.replayed).then(|| "edited since the last snapshot".to_owned()));
        }
        let (tone, state) = rounds.state_in_words(self.state);
        let state = styler.paint(tone, state);
        format!("Loop {} on {branch}: {state} ({})\n", short(id), notes.join(", "))
    }

    fn reviewers_and_checks(&self, styler: &Styler) -> String {
        let faint = |text: Option<String>| styler.paint(Tone::Faint, text.unwrap_or_default());
        let reviewers = self.reviewers.iter().map(|reviewer| {
            let (tone, verdict) = reviewer.verdict_in_words();
            let model = model(reviewer.model.as_deref(), reviewer.requested_model.as_deref());
            vec![
                styler.plain(&reviewer.name),
                styler.paint(tone, verdict),
                faint(model.map(|model| model.to_string()).or(reviewer.old_diagnostics_in_words())),
                faint(reviewer.seconds.map(seconds)),
                faint(reviewer.usage.as_ref().map(|usage| tokens(usage.total_tokens))),
            ]
        });
        let checks = self.checks.iter().map(|check| {
            let notes = [
                check.optional.then(|| "optional".to_owned()),
                check.tree_in_words().filter(|_| check.on_earlier_tree),
            ];
            vec![
                styler.plain(format!("check {}", check.name)),
                styler.paint(check.result.into(), check.result),
                faint(Some(notes.into_iter().flatten().collect::<Vec<_>>().join(", "))),
            ]
        });
        styler.fitted_table("  ", &reviewers.chain(checks).collect::<Vec<_>>())
    }

    /// Findings about the same thing stand together.
    fn unresolved(&self, styler: &Styler) -> String {
        let is_shown = |finding: &&FindingView| finding.is_listed(styler.verbose);
        let groups = FindingGroup::all(self.findings.iter().filter(is_shown));
        let rows: Vec<_> = groups.iter().flat_map(FindingGroup::rows).map(|(tie, it)| it.row(styler, tie)).collect();
        styler.fitted_table("  ", &rows)
    }

    /// Only where the rows leave something out.
    fn how_to_read(&self, styler: &Styler) -> String {
        let has_more = |finding: &FindingView| finding.detail.is_some() || finding.fix.is_some();
        if !self.findings.iter().any(|finding| finding.is_listed(false) && has_more(finding)) {
            return String::new();
        }
        let show = match self.id.as_ref().filter(|_| self.needs_loop_flag) {
            Some(id) => tool!(Show).on_loop(short(id)),
            None => tool!(Show),
        };
        styler.fitted("  ", &styler.sentence(&hint!("(use ", show, " to read them in full)")))
    }

    /// What a program printed keeps its own lines.
    fn failures(&self, styler: &Styler) -> String {
        let (mut text, fitted) = (String::new(), |indent, text: String| styler.fitted(indent, &strip_controls(&text)));
        for ReviewerView { name, error, hint, output, .. } in &self.reviewers {
            text.extend(error.iter().map(|error| fitted("  ", format!("{name}: {error}"))));
            text.extend(output.iter().map(|output| indented("    | ", output)));
            text.extend(hint.iter().map(|hint| fitted("    ", format!("hint: {hint}"))));
        }
        let evidence = self.checks.iter().filter(|check| !check.optional).filter_map(|check| check.evidence.as_ref());
        text.extend(evidence.map(|evidence| indented("  ", evidence)));
        strip_controls(&text)
    }

    /// Both positions, for the person who must decide.
    fn disputes(&self) -> String {
        let mut text = String::new();
        let needs_a_person = matches!(self.state, State::Stuck | State::Plateau | State::Exhausted);
        for finding in self.findings.iter().filter(|_| needs_a_person) {
            if let Some(dispute) = &finding.dispute {
                let is_linter = |it: &ReviewerView| it.name == finding.reviewer && it.old_diagnostics.is_some();
                let no_answer =
                    if self.reviewers.iter().any(is_linter) { "cannot answer" } else { "has yet to answer" };
                _ = writeln!(text, "  {} is in dispute:", finding.id);
                text += &indented("    ", &format!("author: {}", dispute.author));
                text += &indented(
                    "    ",
                    &format!("{}: {}", finding.reviewer, dispute.reviewer.as_deref().unwrap_or(no_answer)),
                );
            }
        }
        text
    }
}
