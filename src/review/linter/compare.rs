//! Tells which diagnostics a change touches, and which the base has too.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::report::Diagnostic;
use crate::git::FileEdit;
use crate::model::{FindingText, Severity};
use crate::reply::one_line;
use crate::util::Paths;

/// What a change did to the files, and which of them a linter is asked about.
pub struct Scope {
    pub edits: HashMap<String, FileEdit>,
    /// A file is reviewed if it is in each of these: the loop's paths, and the linter's own.
    pub paths: Vec<Paths>,
    pub is_whole: bool,
}

impl Scope {
    pub fn is_reviewed(&self, file: &str) -> bool {
        (self.is_whole || self.edits.contains_key(file)) && self.covers(file)
    }

    pub fn covers(&self, file: &str) -> bool {
        self.paths.iter().all(|paths| paths.contains(file))
    }

    /// A claim for each file in which the diagnostic may touch a line under review.
    pub fn touched_by(&self, diagnostic: &Diagnostic) -> Vec<FindingText> {
        let Diagnostic { claim, files, .. } = diagnostic;
        let touches = |file: &&String| {
            self.is_reviewed(file) && (self.is_whole || self.edits[*file].touches(&diagnostic.lines()))
        };
        let touched: Vec<&String> = files.iter().filter(touches).collect();
        if claim.file.as_ref().map_or(self.is_whole, |printed| touched.contains(&printed)) {
            return vec![claim.clone()];
        }
        touched.into_iter().map(|file| FindingText { file: Some(file.clone()), ..claim.clone() }).collect()
    }

    /// Parts diagnostics into the old and the new. An old one has the same message on the line that it came from, so
    /// one that was fixed does not excuse its like elsewhere. Each of the base's accounts for one copy.
    pub fn split<'d>(
        &self,
        now: Vec<&'d Diagnostic>,
        base: &[Diagnostic],
    ) -> (Vec<&'d Diagnostic>, Vec<&'d Diagnostic>) {
        let mut unclaimed: HashMap<Key<'_>, Vec<usize>> = HashMap::new();
        for (index, diagnostic) in base.iter().enumerate() {
            let FindingText { severity, line, .. } = diagnostic.claim;
            for file in files_of(diagnostic) {
                let key = Key { file, line, severity, message: message(&diagnostic.claim) };
                unclaimed.entry(key).or_default().push(index);
            }
        }
        let mut is_claimed = vec![false; base.len()];
        now.into_iter().partition(|diagnostic| {
            files_of(diagnostic).filter_map(|file| self.key_in_base(file, &diagnostic.claim)).any(|key| {
                let Some(copies) = unclaimed.get_mut(&key) else { return false };
                std::iter::from_fn(|| copies.pop()).any(|index| !std::mem::replace(&mut is_claimed[index], true))
            })
        })
    }

    /// None if the base has no such file or line.
    fn key_in_base<'a>(&'a self, file: Option<&'a str>, claim: &FindingText) -> Option<Key<'a>> {
        let key = Key { file, line: claim.line, severity: claim.severity, message: message(claim) };
        let Some((name, edit)) = file.and_then(|file| self.edits.get_key_value(file)) else { return Some(key) };
        let old_name = edit.old_name.as_deref()?;
        let line = if let Some(line) = claim.line { Some(edit.old_line(line)?) } else { None };
        Some(Key { file: Some(old_name), line, message: key.message.replace(name, old_name), ..key })
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    file: Option<&'a str>,
    line: Option<u32>,
    severity: Severity,
    message: String,
}

/// A diagnostic with no file gives one `None`.
fn files_of(diagnostic: &Diagnostic) -> impl Iterator<Item = Option<&str>> {
    diagnostic.files.iter().map(|file| Some(file.as_str())).chain(diagnostic.files.is_empty().then_some(None))
}

/// Without the line numbers in it, as in "already defined on line 2" and "see a.py:2". Other numbers are meaning.
fn message(claim: &FindingText) -> String {
    static LINE_NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([Ll]ines? |\.[A-Za-z]+:)[0-9]+([:-][0-9]+)*").expect("the pattern is valid"));
    let text = one_line(&format!("{} {}", claim.title, claim.detail.as_deref().unwrap_or_default()));
    LINE_NUMBER.replace_all(&text, "$1").into_owned()
}
