//! What a brief says of the proofs that the author gave for fixes.

use std::fmt::Write;

use super::BriefInput;
use crate::model::{Finding, Ledger, Proof, review_result};
use crate::util::fenced;

const INTRO: &str = "\n## Proofs of fixes\n\nThe author's command failed on the code that the finding was raised on, \
    and passed after the fix. That is evidence, and you still decide. Read the test and both outputs: it proves nothing \
    if it failed for another reason than the defect, or covers only part of it. Do not run the command.\n";

/// The proofs for the reviewer's own unresolved findings. One that serves several is shown once.
pub fn section(ledger: &Ledger, task: &BriefInput<'_>, is_asked_here: impl Fn(&Finding) -> bool) -> String {
    let mut proofs: Vec<(&Proof, Vec<String>)> = Vec::new();
    for finding in review_result::assigned(ledger, task.assignment).filter(|finding| is_asked_here(finding)) {
        let Some(proof) = finding.proof() else { continue };
        let line = format!("finding: {} {}", finding.id, finding.text.title);
        match proofs.iter_mut().find(|(known, _)| *known == proof) {
            Some((_, lines)) => lines.push(line),
            None => proofs.push((proof, vec![line])),
        }
    }
    let mut text = if proofs.is_empty() { String::new() } else { INTRO.to_owned() };
    for (Proof { command, files, before, after }, mut lines) in proofs {
        lines.extend(files.iter().map(|file| format!("taken from after the fix for both runs: {file}")));
        let is_current = after.tree == task.snapshot.change().tree;
        _ = write!(
            text,
            "\n{}\nBefore the fix:\n{}\nAfter the fix, on {}:\n{}",
            fenced("", &lines.join("\n")),
            fenced("", &before.transcript(command)),
            if is_current { "the code that you are reviewing" } else { "code that has been edited since" },
            fenced("", &after.transcript(command))
        );
    }
    text
}
