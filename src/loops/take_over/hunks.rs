//! Finds the code that a finding is about in another change, by the lines that were added and removed.
//!
//! A finding on a line that its change wrote is about that line's hunk. Any other is about all hunks of its file, and
//! one that names no changed file is about the whole change. Taking a finding over in error costs one answer from its
//! reviewer, and missing one can cost a false approval, so in doubt the code is there.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;

use super::passages::{DISTINCTIVE, Passage, Written};
use crate::git::patch::{self, Line};
use crate::git::{Changed, Oid, Repo, branches, history, oid};
use crate::loops::{Loop, candidate};
use crate::model::{Change, Finding, Snapshot};
use crate::util::fingerprint;

/// The unchanged lines on each side of an edit that tell its place.
const ANCHOR: usize = 2;
/// The newest commits of a change that are searched for one that was cherry-picked.
const MAX_COMMITS: usize = 50;

/// Where a change has the code of a finding.
pub struct Location {
    /// None unless the finding names this file, or one that was moved here.
    pub file: Option<String>,
    /// None unless the finding cites a line that its change wrote.
    pub line: Option<u32>,
    /// How many of its lines are there unchanged.
    pub lines: usize,
}

/// A run of changed lines. Their text is compared without regard to the width of white space.
struct Edit {
    /// Which hunk of its file it is in.
    hunk: usize,
    added: Vec<(String, u32)>,
    removed: Vec<String>,
    before: Vec<String>,
    after: Vec<String>,
}

struct FileEdits {
    changed: Changed,
    edits: Vec<Edit>,
    /// How often the base has each line.
    base: HashMap<String, usize>,
    /// The lines of all edits, the added ones with a number.
    added: HashMap<String, u32>,
    removed: HashSet<String>,
    /// The edits by the fingerprint of each of their [`Edit::anchors`].
    places: HashMap<u64, Vec<usize>>,
}

/// What has been read of one loop's changes, as many findings can be about one file.
#[derive(Default)]
pub struct Changes {
    files: HashMap<Change, Rc<Vec<Changed>>>,
    edits: HashMap<(Change, usize), Rc<FileEdits>>,
    written: HashMap<Change, Written>,
}

impl Changes {
    fn files(&mut self, found: &Loop<'_>, change: &Change) -> Result<Rc<Vec<Changed>>> {
        if !self.files.contains_key(change) {
            self.files.insert(change.clone(), Rc::new(candidate::under_review(found, change)?));
        }
        Ok(self.files[change].clone())
    }

    fn edits(&mut self, found: &Loop<'_>, change: &Change, index: usize) -> Result<Rc<FileEdits>> {
        let key = (change.clone(), index);
        if !self.edits.contains_key(&key) {
            let edits = FileEdits::read(found.repo, &self.files(found, change)?[index])?;
            self.edits.insert(key.clone(), Rc::new(edits));
        }
        Ok(self.edits[&key].clone())
    }

    fn edits_in(&mut self, found: &Loop<'_>, change: &Change, file: &str) -> Result<Option<Rc<FileEdits>>> {
        let index = self.files(found, change)?.iter().position(|changed| changed.name == file);
        index.map(|index| self.edits(found, change, index)).transpose()
    }

    /// The text of this line, if the change wrote it and it tells this change from others.
    pub fn added_at(&mut self, found: &Loop<'_>, change: &Change, file: &str, line: u32) -> Result<Option<String>> {
        let Some(file) = self.edits_in(found, change, file)? else { return Ok(None) };
        let added = file.edits.iter().flat_map(|edit| &edit.added).find(|(_, number)| *number == line);
        Ok(added.map(|(text, _)| text.clone()).filter(|text| file.tells_when_added(text)))
    }

    /// The line that a finding cites, if its change wrote it and its base lacks it.
    pub fn passage_of(&mut self, found: &Loop<'_>, finding: &Finding) -> Result<Option<Passage>> {
        let (Some(file), Some(line)) = (&finding.text.file, finding.text.line) else { return Ok(None) };
        let Some(file) = self.edits_in(found, finding.cites.change(), file)? else { return Ok(None) };
        Ok(file.edit_at(Some(line)).and_then(|edit| {
            let lines: Vec<&str> = edit.added.iter().map(|(text, _)| text.as_str()).collect();
            let at = edit.added.iter().position(|(text, number)| *number == line && file.tells_when_added(text))?;
            Passage::around(&lines, at)
        }))
    }

    pub fn find_passage(&mut self, found: &Loop<'_>, change: &Change, passage: &Passage) -> Result<Option<Location>> {
        if !self.written.contains_key(change) {
            self.written.insert(change.clone(), Written::read(found, change)?);
        }
        Ok(self.written[change].find(passage))
    }

    /// Where the change writes a line that its base lacks.
    pub fn number_of_added(
        &mut self,
        found: &Loop<'_>,
        change: &Change,
        file: &str,
        text: &str,
    ) -> Result<Option<u32>> {
        Ok(self.edits_in(found, change, file)?.and_then(|file| file.number_of_added(text)))
    }
}

fn normalized(text: &[u8]) -> String {
    String::from_utf8_lossy(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn letters(line: &str) -> usize {
    line.chars().filter(|c| c.is_alphanumeric()).count()
}

fn words(line: &str) -> HashSet<&str> {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect()
}

/// A line of a hunk: its old and new numbers, and its normalized text.
type HunkLine = (Option<u32>, Option<u32>, String);

impl FileEdits {
    fn read(repo: &Repo, changed: &Changed) -> Result<Self> {
        let mut hunks: Vec<Vec<HunkLine>> = Vec::new();
        for line in patch::of_file(repo, changed)?.lines() {
            match (line, hunks.last_mut()) {
                (Line::Hunk { .. }, _) => hunks.push(Vec::new()),
                (Line::Content { old, new, text }, Some(hunk)) => hunk.push((old, new, normalized(text))),
                (Line::Content { .. } | Line::Header(_) | Line::NoNewline, _) => {}
            }
        }
        let mut edits = Vec::new();
        for (hunk, lines) in hunks.iter().enumerate() {
            let is_context = |(old, new, _): &HunkLine| old.is_some() && new.is_some();
            let runs: Vec<_> = lines.chunk_by(|a, b| is_context(a) == is_context(b)).collect();
            let texts = |index: usize| runs.get(index).copied().unwrap_or_default().iter().map(|line| line.2.clone());
            for (index, run) in runs.iter().enumerate().filter(|(_, run)| !is_context(&run[0])) {
                edits.push(Edit {
                    hunk,
                    added: run.iter().filter_map(|(_, new, text)| Some((text.clone(), (*new)?))).collect(),
                    removed: run.iter().filter(|(_, new, _)| new.is_none()).map(|line| line.2.clone()).collect(),
                    before: texts(index.wrapping_sub(1)).rev().take(ANCHOR).collect(),
                    after: texts(index + 1).take(ANCHOR).collect(),
                });
            }
        }
        // The patch that deletes the old file has its lines, decoded like those above.
        let mut base = HashMap::new();
        for line in patch::of_file(repo, &Changed { new: None, ..changed.clone() })?.lines() {
            if let Line::Content { text, .. } = line {
                *base.entry(normalized(text)).or_default() += 1;
            }
        }
        let added = edits.iter().flat_map(|edit| edit.added.clone()).collect();
        let removed = edits.iter().flat_map(|edit| edit.removed.clone()).collect();
        let mut places: HashMap<u64, Vec<usize>> = HashMap::new();
        for (index, edit) in edits.iter().enumerate() {
            edit.anchors().into_iter().for_each(|anchor| places.entry(anchor).or_default().push(index));
        }
        Ok(Self { changed: changed.clone(), edits, base, added, removed, places })
    }

    /// The edit that wrote this line.
    fn edit_at(&self, line: Option<u32>) -> Option<&Edit> {
        self.edits.iter().find(|edit| edit.added.iter().any(|(_, number)| Some(*number) == line))
    }

    /// An added line tells one change from another if it has a word, and the base did not have it already.
    fn tells_when_added(&self, line: &str) -> bool {
        letters(line) > 0 && !self.base.contains_key(line)
    }

    fn number_of_added(&self, line: &str) -> Option<u32> {
        self.added.get(line).copied().filter(|_| self.tells_when_added(line))
    }

    fn tells_when_removed(&self, line: &str) -> bool {
        letters(line) > 0 && self.base.get(line) == Some(&1)
    }

    /// Whether these edits hold `edit` of `theirs`: how many of its lines, and at which line. `cited` is the finding's.
    fn find(&self, theirs: &Self, edit: &Edit, cited: Option<u32>, is_on_top: bool) -> Option<(usize, Option<u32>)> {
        let added: Vec<&(String, u32)> = edit.added.iter().filter(|(line, _)| theirs.tells_when_added(line)).collect();
        let removed: Vec<&String> = edit.removed.iter().filter(|line| theirs.tells_when_removed(line)).collect();
        let places = edit.anchors().map(|anchor| self.places.get(&anchor));
        let in_place = || places.into_iter().flatten().flatten().map(|&index| &self.edits[index]);
        if added.is_empty() && removed.is_empty() {
            let same = in_place().find(|ours| ours.repeats(edit))?;
            return Some((1, same.added.first().map(|(_, number)| *number)));
        }

        let number_of = |line: &str| self.number_of_added(line);
        let still_added: Vec<&String> =
            added.iter().map(|(line, _)| line).filter(|line| number_of(line).is_some()).collect();
        let still_removed: Vec<&String> = removed.iter().copied().filter(|line| self.removed.contains(*line)).collect();
        // Short lines such as `return None` are shared by chance, so it takes all of them, or most in the same place.
        let is_enough = |shared: &[&String], all: usize| {
            !shared.is_empty()
                && (shared.len() == all
                    || shared.iter().any(|line| letters(line) >= DISTINCTIVE)
                    || (2 * shared.len() > all && in_place().next().is_some()))
        };
        // The line that the finding must be about counts by itself, even after an edit that kept most of its words.
        let focus = added.iter().find(|(_, number)| Some(*number) == cited || added.len() == 1);
        let focus = focus.map(|(line, _)| line).filter(|line| self.tells_when_added(line)).and_then(|line| {
            let before = words(line);
            let is_edit = |(now, _): &&(String, u32)| 3 * words(now).intersection(&before).count() >= 2 * before.len();
            number_of(line).or_else(|| in_place().flat_map(|ours| &ours.added).find(is_edit).map(|(_, number)| *number))
        });
        // Two branches that each rewrite a line remove the same text, and share no code.
        let removal_counts = is_on_top || removed.len() > added.len();
        let is_there = focus.is_some()
            || is_enough(&still_added, added.len())
            || (removal_counts && is_enough(&still_removed, removed.len()));
        is_there.then(|| {
            let line = focus.or_else(|| number_of(still_added.first()?));
            let line = line.or_else(|| in_place().find_map(|ours| ours.added.first()).map(|(_, number)| *number));
            (still_added.len() + still_removed.len(), line)
        })
    }
}

impl Edit {
    fn anchors(&self) -> [u64; 2] {
        [fingerprint((true, &self.before)), fingerprint((false, &self.after))]
    }

    fn is_in_place_of(&self, other: &Self) -> bool {
        self.before == other.before || self.after == other.after
    }

    /// For an edit whose lines tell nothing. One without a word, such as a `}`, must be the whole of this one.
    fn repeats(&self, other: &Self) -> bool {
        let lines = |edit: &'_ Self| -> HashSet<(bool, String)> {
            let added = edit.added.iter().map(|(line, _)| (true, line.clone()));
            added.chain(edit.removed.iter().map(|line| (false, line.clone()))).collect()
        };
        let (ours, theirs) = (lines(self), lines(other));
        if theirs.iter().any(|(_, line)| letters(line) > 0) {
            theirs.is_subset(&ours)
        } else {
            theirs == ours && (&self.before, &self.after) == (&other.before, &other.after)
        }
    }
}

/// The positions among `files` of those that a finding is about.
fn positions_of(finding: &Finding, files: &[Changed]) -> Vec<usize> {
    let named: Vec<usize> =
        (0..files.len()).filter(|&at| Some(&files[at].name) == finding.text.file.as_ref()).collect();
    if named.is_empty() { (0..files.len()).collect() } else { named }
}

/// The files that a finding is about.
pub fn files_of(found: &Loop<'_>, finding: &Finding, changes: &mut Changes) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for snapshot in finding.objected_to() {
        let files = changes.files(found, snapshot.change())?;
        names.extend(positions_of(finding, &files).into_iter().map(|at| files[at].name.clone()));
    }
    Ok(names)
}

/// Where `change` of the loop `target`, made at `head`, has the code that a finding of the loop `source` is about.
pub fn locate(
    (source, theirs): (&Loop<'_>, &mut Changes),
    finding: &Finding,
    (target, ours): (&Loop<'_>, &mut Changes),
    change: &Change,
    head: Option<Oid>,
) -> Result<Option<Location>> {
    let (our_files, tree) = (ours.files(target, change)?, oid(&change.tree)?);
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    our_files.iter().enumerate().for_each(|(at, file)| by_name.entry(&file.name).or_default().push(at));
    let (mut found, mut cited_file): (Option<Location>, Option<Rc<FileEdits>>) = (None, None);
    for snapshot in finding.objected_to() {
        let (their_change, is_cited) = (snapshot.change(), snapshot.id == finding.cites.id);
        let their_files = theirs.files(source, their_change)?;
        for position in positions_of(finding, &their_files) {
            let Changed { name, path, new, .. } = &their_files[position];
            let is_named = finding.text.file.as_ref() == Some(name);
            let mut candidates = by_name.get(name.as_str()).cloned().unwrap_or_default();
            // A file that is gone may have been moved.
            if new.is_some() && target.repo.entry_at(tree, path)?.is_none() {
                candidates.extend((0..our_files.len()).filter(|&at| our_files[at].old.is_none()));
            }
            if candidates.is_empty() {
                continue;
            }
            let their_file = theirs.edits(source, their_change, position)?;
            let line = finding.text.line.filter(|_| is_named && is_cited);
            if their_file.edit_at(line).is_some() {
                cited_file.get_or_insert(their_file.clone());
            }
            let edits = edits_of(&their_file, line, cited_file.as_deref().filter(|_| is_named), finding.text.line);
            let is_on_top = is_on_top_of(source, snapshot, &their_file.changed, change, head).unwrap_or(true);
            for at in candidates {
                let our_file = ours.edits(target, change, at)?;
                let Some(here) = locate_in(&our_file, &their_file, &edits, line, is_on_top) else { continue };
                let file = (is_named && our_file.changed.new.is_some()).then(|| our_file.changed.name.clone());
                let found = found.get_or_insert(Location { file: None, line: None, lines: 0 });
                if found.file.is_none() {
                    (found.file, found.line) = (file, here.line);
                }
                found.lines += here.lines;
            }
        }
    }
    match (found, theirs.passage_of(source, finding)?) {
        (None, Some(passage)) => ours.find_passage(target, change, &passage),
        (found, _) => Ok(found),
    }
}

/// Whether `change` of the loop `target` writes the very line that a finding of the loop `source` cites, in its file.
pub fn has_cited_line(
    (source, theirs): (&Loop<'_>, &mut Changes),
    finding: &Finding,
    (target, ours): (&Loop<'_>, &mut Changes),
    change: &Change,
) -> Result<bool> {
    let (Some(file), Some(line)) = (&finding.text.file, finding.text.line) else { return Ok(false) };
    let Some(text) = theirs.added_at(source, finding.cites.change(), file, line)? else { return Ok(false) };
    Ok(ours.number_of_added(target, change, file, &text)?.is_some())
}

/// Whether a change may have begun as the snapshot's work: it has that work's commits, or a commit with its file.
/// Uncommitted work goes along with `git switch`, unless it was stashed or has been committed since.
fn is_on_top_of(
    source: &Loop<'_>,
    snapshot: &Snapshot,
    file: &Changed,
    change: &Change,
    head: Option<Oid>,
) -> Result<bool> {
    let (repo, Some(theirs), Some(ours)) = (source.repo, &snapshot.head, head) else { return Ok(true) };
    let versions = [file.new, repo.entry_at(oid(&source.ledger.newest_snapshot().change().tree)?, &file.path)?];
    let has_file = |commit: &Oid| {
        let entry = repo.tree_of(*commit).and_then(|tree| repo.entry_at(tree, &file.path));
        entry.is_ok_and(|entry| entry != file.old && versions.contains(&entry))
    };
    if history::commits_since(repo, &[oid(&change.base)?], ours, MAX_COMMITS)?.iter().any(has_file) {
        return Ok(true);
    }
    let tip = branches::find(repo, None, &source.branch)?.map(|branch| branch.tip);
    let stash = repo.find_ref("refs/stash")?;
    let kept_in = [Some(oid(theirs)?), tip, stash].into_iter().flatten().find(has_file);
    history::is_ancestor(repo, kept_in.unwrap_or(oid(theirs)?), ours)
}

/// The edits of a file that a finding is about. In another snapshot than the one that it cites, such as a fix that its
/// reviewer rejected, they are those in the place of the cited hunk.
fn edits_of<'a>(
    file: &'a FileEdits,
    line: Option<u32>,
    cited_file: Option<&FileEdits>,
    cited_line: Option<u32>,
) -> Vec<&'a Edit> {
    let cited = (file.edit_at(line), cited_file.and_then(|cited| cited.edit_at(cited_line)));
    let is_meant = |edit: &&Edit| match cited {
        (Some(cited), _) => edit.hunk == cited.hunk,
        (None, Some(cited)) => edit.is_in_place_of(cited),
        (None, None) => true,
    };
    file.edits.iter().filter(is_meant).collect()
}

fn locate_in(
    ours: &FileEdits,
    theirs: &FileEdits,
    edits: &[&Edit],
    line: Option<u32>,
    is_on_top: bool,
) -> Option<Location> {
    // This also covers a change without lines, such as to a binary file or a mode.
    let mut is_there = ours.changed.new == theirs.changed.new && theirs.edits.is_empty();
    let (cited, mut location) = (theirs.edit_at(line), Location { file: None, line: None, lines: 0 });
    for &edit in edits {
        let Some((lines, at)) = ours.find(theirs, edit, line, is_on_top) else { continue };
        (is_there, location.lines) = (true, location.lines + lines);
        if cited.is_some_and(|cited| std::ptr::eq(cited, edit) || location.line.is_none()) {
            location.line = at.or(location.line);
        }
    }
    is_there.then_some(location)
}
