//! Where the change starts, which files it touches, what its commits say, and what the checkout lacks.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;

use super::{BriefInput, folders};
use crate::git::{Changed, Oid, Repo, history, oid, submodules};
use crate::loops::Loop;
use crate::util::{decode_lossy, fenced, join_truncated, redact};

const FILES_LISTED: usize = 200;
const MESSAGE_BYTES: usize = 16 << 10;

/// It is about the whole change, also where the diff is a part or a delta.
pub fn section(current: &Loop<'_>, task: &BriefInput<'_>, changes: &[Changed]) -> Result<String> {
    let (repo, snapshot) = (current.repo, task.snapshot);
    let (base, tree) = (oid(&snapshot.change().base)?, oid(&snapshot.change().tree)?);
    let mut text = String::from("\n## Overview\n\n");
    _ = if base.is_empty_tree() {
        writeln!(text, "The base is the empty tree: every file is new.")
    } else {
        writeln!(text, "The base is the commit {base}.")
    };
    let mut add = |title: &str, body: &str| {
        if !body.is_empty() {
            _ = write!(text, "\n{title}:\n{}", fenced("", body));
        }
    };
    add("The files of the whole change", &files(changes, current.ledger.contract.whole));
    let head = snapshot.head.as_ref().map(|head| oid(head)).transpose()?;
    let said = messages(&history::messages_since(repo, base, head)?, &current.ledger.contract.intent);
    add("What its commits claim, oldest first", &said);

    // A manual reviewer reads in a checkout of its own choice.
    let is_manual = current.ledger.reviewer(&task.assignment.reviewer).is_some_and(|spec| spec.manual);
    let are = if is_manual { "may be" } else { "are" };
    let advice = "That is no defect; say so if a finding depends on their content";
    add(
        &format!("These submodules {are} empty folders in your checkout. {advice}"),
        &join_truncated(&submodules::in_tree(repo, tree)?),
    );
    add(
        &format!("These Git LFS files {are} only pointers in your checkout. {advice}"),
        &join_truncated(&lfs_patterns(repo, tree, changes)?),
    );
    Ok(text)
}

fn files(changes: &[Changed], whole: bool) -> String {
    let kind = |changed: &Changed| match (changed.old, changed.new) {
        (None, _) if whole => "whole",
        (None, _) => "added",
        (Some(_), None) => "deleted",
        (Some(_), Some(_)) => "edited",
    };
    // With `--whole` an edited file comes twice, and last as an edit.
    let files: BTreeMap<&str, &str> = changes.iter().map(|changed| (&*changed.name, kind(changed))).collect();
    let mut lines: Vec<String> =
        files.iter().take(FILES_LISTED).map(|(name, kind)| format!("{kind:<7} {name}")).collect();
    lines.extend((files.len() > FILES_LISTED).then(|| format!("and {} more", files.len() - FILES_LISTED)));
    lines.join("\n")
}

/// Without those that the intent holds already, as it does the subjects by default.
fn messages(messages: &[String], intent: &str) -> String {
    let news = messages.iter().map(|message| message.trim()).filter(|message| !intent.contains(message));
    let all = redact(&news.collect::<Vec<_>>().join("\n\n---\n\n"));
    let kept = &all[..all.floor_char_boundary(MESSAGE_BYTES)];
    if kept.len() < all.len() { format!("{kept}\n(cut off after 16 KB)") } else { all }
}

/// What the `.gitattributes` beside and above the changed files hand to Git LFS.
fn lfs_patterns(repo: &Repo, tree: Oid, changes: &[Changed]) -> Result<Vec<String>> {
    let mut patterns = Vec::new();
    for (folder, name) in folders::holding(repo, tree, changes, &[".gitattributes"])? {
        let Some(blob) = repo.file_at(tree, &format!("{folder}{name}"))? else { continue };
        for line in decode_lossy(&repo.blob(blob)?).lines() {
            let mut words = line.split_whitespace();
            let pattern =
                words.next().filter(|first| !first.starts_with('#') && words.any(|word| word == "filter=lfs"));
            patterns.extend(pattern.map(|pattern| format!("{folder}{}", pattern.trim_start_matches('/'))));
        }
    }
    Ok(patterns)
}
