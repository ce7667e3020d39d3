//! A linter's review of a snapshot: its findings, and whether a run without any can count as an approval.

use std::collections::HashSet;
use std::ffi::OsString;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::base_cache::{BaseCache, BaseRun};
use super::compare::Scope;
use super::dependencies::DependencyFiles;
use super::report::Diagnostic;
use super::run::Run;
use super::{run, unchecked};
use crate::config::{CheckoutSettings, Pipeline, Reviewer};
use crate::git::{Oid, file_edits, oid};
use crate::hint::{Hint, hint, tool};
use crate::loops::{Loop, candidate};
use crate::model::{Failure, FindingText, Reply, Severity, Snapshot};
use crate::process;
use crate::process::ExitReason;
use crate::review::guards::failure;
use crate::review::workspace::{User, Workspace, Workspaces};
use crate::util::{Paths, join_truncated};

/// All that a review needs of the repository, so that it can go to another thread.
pub struct LinterReview {
    name: String,
    command: Pipeline,
    timeout: Duration,
    allow_old_errors: bool,
    blocking: Severity,
    snapshot: Oid,
    base: Oid,
    scope: Scope,
    cache: BaseCache,
    dependency_files: DependencyFiles,
    /// Those whose dependencies the change edits. Empty with `setup`, which gives the base its own.
    changed_dependencies: Vec<String>,
}

pub struct Linted {
    pub reply: Result<Reply, Failure>,
    /// What it printed on the snapshot, redacted.
    pub output: String,
    /// How many of its diagnostics are no findings, because the base has them too.
    pub old: u64,
}

/// The diagnostics of a run, once they are compared with the base.
#[derive(Default)]
struct Compared<'d> {
    findings: Vec<FindingText>,
    old: Vec<&'d Diagnostic>,
    base_code: Option<i32>,
    /// The base was linted with the dependencies that are installed now.
    shares_dependencies: bool,
}

impl LinterReview {
    pub fn new(
        current: &Loop<'_>,
        name: &str,
        command: &Pipeline,
        reviewer: &Reviewer,
        snapshot: &Snapshot,
        checkout: &CheckoutSettings,
    ) -> anyhow::Result<Self> {
        let (contract, change) = (&current.ledger.contract, snapshot.change());
        let (base_tree, tree) = candidate::trees(current, change)?;
        let own_paths = current.ledger.reviewer(name).map(|spec| &spec.paths[..]).filter(|paths| !paths.is_empty());
        let paths = own_paths.map(Paths::patterns).into_iter().chain([Paths::owned(&change.paths)]).collect();
        let dependency_files = DependencyFiles::of(command);
        let changed_dependencies = if checkout.setup.is_some() {
            Vec::new()
        } else {
            dependency_files.changed(current.repo, base_tree, tree)?
        };
        Ok(Self {
            name: name.to_owned(),
            command: command.clone(),
            timeout: reviewer.timeout,
            allow_old_errors: reviewer.allow_old_errors,
            blocking: contract.policy.blocking,
            snapshot: oid(&snapshot.commit)?,
            base: oid(&change.base)?,
            scope: Scope {
                edits: file_edits::file_edits(current.repo, base_tree, tree)?,
                paths,
                is_whole: contract.whole,
            },
            cache: BaseCache::new(current, name, command, &change.base, checkout),
            dependency_files,
            changed_dependencies,
        })
    }

    pub fn review(&self, workspaces: &Workspaces, env: &[(String, OsString)], brief: &str) -> Linted {
        let workspace = match self.open(workspaces, self.snapshot) {
            Ok(workspace) => workspace,
            Err(failure) => return Linted { reply: Err(failure), output: String::new(), old: 0 },
        };
        let checked_out = SystemTime::now();
        let (run, output) =
            run::run(&self.command, &workspace, &workspace.run_options(env.to_vec(), self.timeout), brief);
        // The base gets the same folder, with the build caches in it.
        drop(workspace);
        let mut old = 0;
        let reply = run.and_then(|run| {
            let compared = self.compare(&run, || self.run_on_base(workspaces, env, checked_out))?;
            old = compared.old.len() as u64;
            if compared.findings.iter().all(|claim| claim.severity < self.blocking) {
                self.require_files_checked(&run, workspaces)?;
                self.require_comparable_base(&compared)?;
                self.require_explained_exit(&run, &compared)?;
                let is_reviewed = |file: &str| self.scope.is_reviewed(file);
                run.report.gaps.iter().find_map(|gap| run::failure_for(gap, is_reviewed)).map_or(Ok(()), Err)?;
            }
            Ok(Reply { findings: compared.findings, answers: Vec::new() })
        });
        Linted { reply: reply.map_err(|failure| run::with_last_lines(failure, &output)), output, old }
    }

    fn open(&self, workspaces: &Workspaces, commit: Oid) -> Result<Workspace, Failure> {
        let workspace = workspaces.open(User::Linter(&self.name), commit);
        workspace.map_err(|error| failure(workspaces.without_home(&format!("{error:#}")), None))
    }

    fn compare<'d>(
        &self,
        run: &'d Run,
        run_on_base: impl FnOnce() -> Result<BaseRun, Failure>,
    ) -> Result<Compared<'d>, Failure> {
        let (mut compared, mut elsewhere) = (Compared::default(), Vec::new());
        for diagnostic in &run.report.diagnostics {
            match self.scope.touched_by(diagnostic) {
                touched if touched.is_empty() => elsewhere.push(diagnostic),
                touched => compared.findings.extend(touched),
            }
        }
        let mut caveat = None;
        if !elsewhere.is_empty() && !self.base.is_empty_tree() {
            match self.cache.read(!self.changed_dependencies.is_empty()).map_or_else(run_on_base, Ok) {
                Ok(base) => {
                    (compared.old, elsewhere) = self.scope.split(elsewhere, &base.diagnostics);
                    compared.base_code = Some(base.code);
                    compared.shares_dependencies = base.installed == self.cache.installed;
                }
                Err(_) if process::interrupted() => return Err(failure(ExitReason::Interrupted.to_string(), None)),
                // The review goes on, since this change may be the one that makes the linter work.
                Err(failure) => {
                    caveat = Some(format!("This may be old. The run on the base failed: {}", failure.error))
                }
            }
        }
        compared.findings.extend(elsewhere.into_iter().map(|Diagnostic { claim, .. }| {
            let detail = claim.detail.iter().chain(&caveat).cloned().reduce(|above, below| above + "\n" + &below);
            FindingText { detail, ..claim.clone() }
        }));
        let mut seen = HashSet::new();
        compared.findings.retain(|claim| seen.insert(claim.clone()));
        Ok(compared)
    }

    /// The linter is told nothing of the change, neither by a brief nor by a variable, so that it cannot report the
    /// change's diagnostics as the base's.
    fn run_on_base(
        &self,
        workspaces: &Workspaces,
        env: &[(String, OsString)],
        snapshot_checked_out: SystemTime,
    ) -> Result<BaseRun, Failure> {
        wait_for_second_after(snapshot_checked_out);
        let workspace = self.open(workspaces, self.base)?;
        let env = env.iter().cloned().chain([("REVIEW_LOOP_SNAPSHOT".to_owned(), self.base.to_string().into())]);
        let (run, _) = run::run(&self.command, &workspace, &workspace.run_options(env.collect(), self.timeout), "");
        let Run { code, report } = run?.require_diagnostic_for_error()?;
        let had_own_dependencies = self.changed_dependencies.is_empty()
            && workspaces.top().is_some_and(|top| self.dependency_files.agree(&workspace, top));
        let base =
            BaseRun { code, diagnostics: report.diagnostics, installed: self.cache.installed, had_own_dependencies };
        self.cache.write(&base);
        Ok(base)
    }

    fn require_files_checked(&self, run: &Run, workspaces: &Workspaces) -> Result<(), Failure> {
        let failure = run.report.diagnostics.iter().find_map(|Diagnostic { claim, files, .. }| {
            unchecked::failure_for(files.iter().find(|file| self.scope.is_reviewed(file))?, claim, workspaces)
        });
        failure.map_or(Ok(()), Err)
    }

    /// What an upgrade broke looks old on a base that was linted with the upgrade.
    fn require_comparable_base(&self, Compared { old, shares_dependencies, .. }: &Compared<'_>) -> Result<(), Failure> {
        let Some(example) = old.first().map(|old| &old.claim).filter(|_| *shares_dependencies) else { return Ok(()) };
        // A lock file outside the linter's `paths` can still be that of the code in them.
        let matters = |file: &&String| {
            let folder = file.trim_end_matches(|c| c != '/');
            self.scope.covers(file) || old.iter().flat_map(|old| &old.files).any(|it| it.starts_with(folder))
        };
        let files: Vec<&String> = self.changed_dependencies.iter().filter(matters).collect();
        if files.is_empty() {
            return Ok(());
        }
        let (files, place, title) = (join_truncated(&files), example.place().unwrap_or_default(), &example.title);
        Err(failure(
            format!("the dependencies in {files} changed, so it cannot tell whether this is old: {place} {title}"),
            Some(
                "give the base its own dependencies: set `setup` under [checkout] to the command that installs them"
                    .into(),
            ),
        ))
    }

    /// A linter that exits with an error may have stopped before it read the change.
    fn require_explained_exit(
        &self,
        run: &Run,
        Compared { findings, old, base_code, .. }: &Compared<'_>,
    ) -> Result<(), Failure> {
        let gravest_old = old.iter().map(|old| &old.claim).min_by_key(|claim| std::cmp::Reverse(claim.severity));
        let old_explain =
            !old.is_empty() && base_code.is_some_and(|code| code != 0 && (code == run.code || run.has_usual_code()));
        let findings_explain = !findings.is_empty()
            && run.has_usual_code()
            && gravest_old.is_none_or(|claim| claim.severity == Severity::Nit);
        if run.code == 0 || findings_explain || (old_explain && self.allow_old_errors) {
            return Ok(());
        }
        let hint = if old_explain {
            Hint::from(format!(
                "it fails on the base too. If it always runs to its end, set `allow_old_errors = true` under \
                 [reviewer.{}]; a command that stops early, as `a && b` does, would then approve code that it never read",
                self.name
            ))
        } else {
            hint!("the build may be broken; ", tool!(Show, "--round"), " prints its output")
        };
        let example = gravest_old.map(|old| format!(" (elsewhere: {} {})", old.place().unwrap_or_default(), old.title));
        let end = ExitReason::Exited(run.code);
        Err(failure(
            format!("{end}, and nothing on a changed line says why{}", example.unwrap_or_default()),
            Some(hint),
        ))
    }
}

/// A cache such as mypy's takes a file of the same size and second for the same file. It would repeat on the base what
/// it said of the snapshot, and a new error would pass for an old one.
fn wait_for_second_after(time: SystemTime) {
    let second = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    // The clock that stamps files lags by a few milliseconds.
    let next = UNIX_EPOCH + Duration::from_secs(second + 1) + Duration::from_millis(20);
    std::thread::sleep(next.duration_since(SystemTime::now()).unwrap_or_default().min(Duration::from_secs(2)));
}
