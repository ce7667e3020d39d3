//! What a push needs, once the defaults are filled into `[gate]`. `file.rs` declares the keys.

use super::file::{CheckTable, GateTable, ReviewerTable};
use super::name_map::NameMap;
use super::setting::Setting;
use super::values::texts;

/// What a push needs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GatePolicy {
    pub branches: Vec<String>,
    /// Revisions whose history is trusted.
    pub baseline: Vec<String>,
    pub min_reviewers: usize,
    pub require_reviewers: Vec<String>,
    pub require_checks: Vec<String>,
    pub allow_accepted_risk: bool,
    pub allow_carry: bool,
    pub allow_rebase: bool,
    pub require_signed: bool,
    pub publish: bool,
    /// One list of patterns from each file that has a say. A path is exempt only if every list has it.
    pub exempt_paths: Vec<Vec<String>>,
    pub allow_override: bool,
    /// Manual reviewers, each with the addresses that may submit for it. Where a name comes twice, both must hold.
    pub people: Vec<(String, Vec<String>)>,
}

impl Default for GatePolicy {
    fn default() -> Self {
        Self::new(GateTable::default(), Vec::new(), &NameMap::default(), None)
    }
}

impl GatePolicy {
    /// `baseline` is that of all files together, where the table has only the last one's.
    pub(super) fn new(
        table: GateTable,
        baseline: Vec<String>,
        reviewers: &NameMap<ReviewerTable>,
        checks: Option<&NameMap<CheckTable>>,
    ) -> Self {
        Self {
            branches: if table.branches.is_some() { texts(&table.branches) } else { vec!["*".to_owned()] },
            baseline,
            min_reviewers: table.min_reviewers.map_or(1, |count| count.0 as usize),
            require_reviewers: as_defined(texts(&table.require_reviewers), Some(reviewers)),
            require_checks: as_defined(texts(&table.require_checks), checks),
            allow_accepted_risk: table.allow_accepted_risk.unwrap_or(true),
            allow_carry: table.allow_carry.unwrap_or(true),
            allow_rebase: table.allow_rebase.unwrap_or(true),
            require_signed: table.require_signed.unwrap_or(false),
            publish: table.publish.unwrap_or(false),
            exempt_paths: vec![texts(&table.exempt_paths)],
            allow_override: table.allow_override.unwrap_or(false),
            people: (table.people.iter().flat_map(NameMap::iter))
                .map(|entry| (entry.name.clone(), entry.value.0.iter().map(|address| address.0.clone()).collect()))
                .collect(),
        }
    }

    /// Asks of an approval all that either policy asks. `branches` and `baseline` stay this one's.
    pub fn requiring_too(self, other: &Self) -> Self {
        Self {
            min_reviewers: self.min_reviewers.max(other.min_reviewers),
            require_reviewers: [self.require_reviewers, other.require_reviewers.clone()].concat(),
            require_checks: [self.require_checks, other.require_checks.clone()].concat(),
            allow_accepted_risk: self.allow_accepted_risk && other.allow_accepted_risk,
            allow_carry: self.allow_carry && other.allow_carry,
            allow_rebase: self.allow_rebase && other.allow_rebase,
            require_signed: self.require_signed || other.require_signed,
            publish: self.publish || other.publish,
            ..self
        }
        .excepting_no_more_than(other)
    }

    /// Keeps only the exceptions that `other` makes too, and only the people that it names too.
    pub fn excepting_no_more_than(mut self, other: &Self) -> Self {
        self.exempt_paths.extend(other.exempt_paths.clone());
        self.allow_override &= other.allow_override;
        self.people.extend(other.people.clone());
        self
    }

    pub fn exempts_paths(&self) -> bool {
        self.exempt_paths.iter().all(|patterns| !patterns.is_empty())
    }

    /// Whether a push to this branch needs approval. A list of nothing but exemptions gates all other branches.
    pub fn gates(&self, branch: &str) -> bool {
        let only_exemptions = !self.branches.is_empty() && self.branches.iter().all(|glob| glob.starts_with('!'));
        verdict(&self.branches, branch).unwrap_or(only_exemptions)
    }
}

/// Names as their tables spell them, which is how contracts record them.
fn as_defined<T: Setting>(names: Vec<String>, tables: Option<&NameMap<T>>) -> Vec<String> {
    let spell = |name: String| tables.and_then(|tables| tables.get(&name)).map_or(name, |entry| entry.name.clone());
    names.into_iter().map(spell).collect()
}

/// `*` also matches `/`, and `!PATTERN` exempts. The last pattern that matches decides, but a bare `*` undoes no
/// exemption.
pub fn branch_matches(patterns: &[String], branch: &str) -> bool {
    verdict(patterns, branch).unwrap_or(false)
}

fn verdict(patterns: &[String], branch: &str) -> Option<bool> {
    let mut specific = patterns.iter().rev().filter(|pattern| *pattern != "*");
    specific
        .find_map(|pattern| match pattern.strip_prefix('!') {
            Some(exempt) => glob_matches(exempt, branch).then_some(false),
            None => glob_matches(pattern, branch).then_some(true),
        })
        .or(patterns.iter().any(|pattern| pattern == "*").then_some(true))
}

fn glob_matches(pattern: &str, branch: &str) -> bool {
    let pattern = pattern.strip_prefix("refs/heads/").unwrap_or(pattern);
    // A pattern that ends in `/` stands for every branch below it.
    let glob = globset::Glob::new(&if pattern.ends_with('/') { format!("{pattern}*") } else { pattern.to_owned() });
    pattern == branch || glob.is_ok_and(|glob| glob.compile_matcher().is_match(branch))
}
