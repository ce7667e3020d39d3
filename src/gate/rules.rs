//! The rules that a push obeys: the `[gate]` of the remote that it goes to, and that of each other remote of the project.
//!
//! All of them must hold. So a remote that is added can only raise the bar, and the names of the remotes do not matter.
//! Each comes from a default branch, so that a change cannot relax the rules for itself.

use anyhow::Result;

use crate::config::{Config, GatePolicy, branch_matches};
use crate::error::{UserError, hint_of};
use crate::git::{Branch, Oid, Repo, branches, history, oid, remotes};
use crate::hint::{command, hint};
use crate::loops::load_config;
use crate::model::Target;

/// A commit whose config file has a say.
#[derive(Debug, Clone)]
pub struct Source {
    /// As the user would give it to `git merge`.
    pub revision: String,
    pub tip: Oid,
    /// The remote, if it is neither the receiver nor the project's own.
    pub bystander: Option<String>,
}

impl From<Branch> for Source {
    fn from(Branch { remote, name, tip }: Branch) -> Self {
        Self { revision: Target::Branch { remote, name }.to_string(), tip, bystander: None }
    }
}

/// One source's file, between the user's and the clone's.
#[derive(Clone)]
pub struct RuleSet {
    pub source: Option<Source>,
    /// The source's tip or, if its file is a broken link, the last commit before that.
    commit: Option<Oid>,
    pub config: Config,
}

/// Never empty.
#[derive(Clone)]
pub struct Rules(Vec<RuleSet>);

/// Adds each other remote's default branch to the receiver's `sources`. A remote of another project, such as one that a
/// library is pulled from, shares no history with this one and is left out.
pub fn remote_sources(repo: &Repo, mut sources: Vec<Source>, receiver: Option<&str>) -> Result<Vec<Source>> {
    let (own, mut others) = (remotes::of_project(repo), Vec::new());
    for remote in remotes::list(repo).into_iter().filter(|remote| Some(remote.as_str()) != receiver) {
        match branches::default_of(repo, Some(&remote))? {
            Some(default) if own.contains(&remote) => sources.push(default.into()),
            Some(default) => others.push(Source { bystander: Some(remote), ..default.into() }),
            None => {}
        }
    }
    let tips: Vec<Oid> = sources.iter().map(|source| source.tip).collect();
    for other in others {
        // Most have the same file as the project, which spares the walk.
        let file = |tip| load_config::committed_file(repo, tip).ok();
        if file(other.tip).is_some_and(|theirs| tips.iter().any(|&tip| file(tip) == Some(theirs))) {
            continue;
        }
        if tips.is_empty() || repo.is_shallow() || !history::merge_bases(repo, other.tip, &tips)?.is_empty() {
            sources.push(other);
        }
    }
    Ok(sources)
}

impl RuleSet {
    fn load(repo: &Repo, source: Option<Source>) -> Result<Self> {
        Self::load_with(repo, source, load_config::at_commit)
    }

    fn load_with(repo: &Repo, source: Option<Source>, read: fn(&Repo, Option<Oid>) -> Result<Config>) -> Result<Self> {
        let mut commit = source.as_ref().map(|source| source.tip);
        // A link that breaks takes no rule away, and the rules from before it can still pass its repair.
        while let Some(broken) = commit.filter(|&commit| load_config::has_broken_link(repo, commit)) {
            commit = repo.commit(broken)?.parents.first().copied();
        }
        let mut config = read(repo, commit).map_err(|error| {
            let Some(Source { revision, bystander: Some(remote), .. }) = &source else { return error };
            let remove = hint!("; or, if you no longer need {remote}, run ", command!("git remote remove", remote));
            UserError::new(format!("in the rules of {revision}: {error:#}"), hint!(hint_of(&error), remove)).into()
        })?;
        // The user's and the clone's files can narrow the exceptions of the source's, and add none. A server's own files
        // are the destination's.
        let gate = &config.gate;
        let has_exceptions = gate.allow_override || gate.exempts_paths() || !gate.people.is_empty();
        if has_exceptions && source.is_some() && repo.top().is_some() {
            config.gate = config.gate.excepting_no_more_than(&load_config::only_at(repo, commit)?.gate);
        }
        Ok(Self { source, commit, config })
    }

    fn baselines(&self, repo: &Repo) -> Result<Vec<Oid>> {
        let mut commits = Vec::new();
        for baseline in &self.config.gate.baseline {
            commits.extend(match oid(baseline) {
                // A baseline commit that this clone lacks cannot be an ancestor of anything here.
                Ok(id) if !repo.has(id) => None,
                Ok(id) => repo.peel(id)?,
                Err(_) if moves_with_local_work(repo, baseline) => None,
                Err(_) => repo.resolve(baseline)?,
            });
        }
        Ok(commits)
    }
}

/// As a baseline, `HEAD~2` or a local branch would let each new commit vouch for itself.
fn moves_with_local_work(repo: &Repo, revision: &str) -> bool {
    let name = revision.split(['~', '^', '@']).next().unwrap_or_default();
    let name = name.trim_start_matches("refs/").trim_start_matches("heads/");
    repo.top().is_some() && (["", "HEAD"].contains(&name) || !matches!(branches::find(repo, None, name), Ok(None)))
}

impl Rules {
    /// With no source, the user's and the clone's config decide.
    pub fn load(repo: &Repo, sources: Vec<Source>) -> Result<Self> {
        let mut sets = Vec::new();
        for source in sources {
            sets.push(RuleSet::load(repo, Some(source))?);
        }
        if sets.is_empty() {
            sets.push(RuleSet::load(repo, None)?);
        }
        Ok(Self(sets))
    }

    /// The sources' own files, without the user's and the clone's. There must be a source.
    pub fn load_alone(repo: &Repo, sources: impl Iterator<Item = Source>) -> Result<Self> {
        sources
            .map(|source| RuleSet::load_with(repo, Some(source), load_config::only_at))
            .collect::<Result<_>>()
            .map(Self)
    }

    /// Where no remote has rules yet, the local default branch's are added. They cannot relax the others.
    pub fn or_with_local(mut self, repo: &Repo) -> Result<Self> {
        if self.sources().next().is_none()
            && let Some(local) = branches::default_of(repo, None)?
        {
            self.0.push(RuleSet::load(repo, Some(local.into()))?);
        }
        Ok(self)
    }

    pub fn sets(&self) -> &[RuleSet] {
        &self.0
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.0.iter().filter_map(|set| set.source.as_ref())
    }

    pub fn broken_link(&self) -> Option<&Source> {
        self.0.iter().find_map(|set| set.source.as_ref().filter(|source| Some(source.tip) != set.commit))
    }

    pub fn gates(&self, branch: &str) -> bool {
        self.0.iter().any(|set| set.config.gate.gates(branch))
    }

    pub fn is_target(&self, branch: &str) -> bool {
        self.0.iter().any(|set| branch_matches(&set.config.targets(), branch))
    }

    /// A branch that some rules exempt may have taken anything.
    pub fn all_gate(&self, branch: &str) -> bool {
        self.0.iter().all(|set| set.config.gate.gates(branch))
    }

    pub fn all_target(&self, branch: &str) -> bool {
        self.0.iter().all(|set| branch_matches(&set.config.targets(), branch))
    }

    /// Without the rules that exempt this branch, unless all do.
    pub fn for_branch(mut self, branch: Option<&str>) -> Self {
        if let Some(branch) = branch.filter(|branch| self.0.len() > 1 && self.gates(branch)) {
            self.0.retain(|set| set.config.gate.gates(branch));
        }
        self
    }

    pub fn strictest(&self) -> GatePolicy {
        self.0[1..].iter().fold(self.0[0].config.gate.clone(), |policy, set| policy.requiring_too(&set.config.gate))
    }

    /// `require_reviewers`, each with its `paths` in the source's own file. No other config can narrow them.
    pub fn required_reviewers(&self, repo: &Repo) -> Result<Vec<(String, Vec<String>)>> {
        let mut required = Vec::new();
        for set in self.0.iter().filter(|set| !set.config.gate.require_reviewers.is_empty()) {
            let (shared, names) = (load_config::only_at(repo, set.commit)?, &set.config.gate.require_reviewers);
            required.extend(names.iter().map(|name| (name.clone(), shared.reviewer_paths(name))));
        }
        Ok(required)
    }

    /// The newest commits that are under a baseline of every set.
    pub fn baselines(&self, repo: &Repo) -> Result<Vec<Oid>> {
        let mut common = self.0[0].baselines(repo)?;
        for set in &self.0[1..] {
            let theirs = set.baselines(repo)?;
            let shared = common.iter().map(|&ours| history::merge_bases(repo, ours, &theirs));
            common = shared.collect::<Result<Vec<_>>>()?.concat();
        }
        Ok(common)
    }
}
