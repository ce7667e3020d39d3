//! A repository that holds a case's change, and nothing that came after it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf, absolute};
use std::process::Output;

use anyhow::{Context, Result, ensure};

use super::cases::Case;
use super::{Args, Spawn};

/// The commits before the base that a reviewer can read. A fetch of the whole history would only be slower.
const EARLIER_COMMITS: usize = 50;

pub struct Checkout<'a> {
    pub args: &'a Args,
    spawn: Spawn<'a>,
    /// It has the repository as `repo`, and the brief and the reply beside that.
    pub folder: PathBuf,
}

impl<'a> Checkout<'a> {
    /// Makes the repository and starts its loop, unless an earlier run has.
    pub fn open(args: &'a Args, spawn: Spawn<'a>, name: &str, case: &Case) -> Result<Self> {
        let checkout = Self { args, spawn, folder: absolute(&args.out)?.join(name) };
        let record = checkout.folder.join("prepared-for");
        let model = args.model.as_deref().unwrap_or("default");
        let wanted = format!("reviewer {}, model {model}, head {}", args.reviewer, case.head);
        if let Ok(found) = fs::read_to_string(&record) {
            ensure!(found == wanted, "this case was prepared for {found}; name another folder with --out");
            return Ok(checkout);
        }
        let clones = args.clones.as_ref().context("it is not prepared yet; name the folder of clones with --clones")?;
        let clone = absolute(clones)?.join(&case.repo);
        ensure!(clone.is_dir(), "{} is missing; clone {} there", clone.display(), case.repo);
        fs::create_dir_all(&checkout.folder)?;
        let repo = checkout.repo();
        fs::create_dir(&repo)
            .with_context(|| format!("cannot make {}; if it is left over, remove it", repo.display()))?;
        checkout.prepare(&clone, case).inspect_err(|_| _ = fs::remove_dir_all(&repo))?;
        fs::write(record, wanted)?;
        Ok(checkout)
    }

    /// A fetch by id copies only what that commit reaches, where a clone or a worktree would share the fix.
    fn prepare(&self, clone: &Path, Case { base, head, file, .. }: &Case) -> Result<()> {
        let in_clone = |args: &[&str]| self.git(clone, args);
        let commits: usize = in_clone(&["rev-list", "--count", &format!("{base}..{head}")])?.trim().parse()?;
        in_clone(&["cat-file", "-e", &format!("{head}:{file}")]).context("the head lacks the bug's file")?;
        let format = format!("--object-format={}", in_clone(&["rev-parse", "--show-object-format"])?.trim());
        let (depth, source) = (format!("--depth={}", commits + EARLIER_COMMITS), clone.to_string_lossy());
        for args in [
            &["init", "--quiet", "--initial-branch=change", &format][..],
            &[
                "-c",
                "protocol.version=2",
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                &depth,
                &source,
                head,
            ],
            &["reset", "--quiet", "--hard", head],
            &["branch", "main", base],
        ] {
            self.git(&self.repo(), args)?;
        }
        if let Some(config) = &self.args.config {
            let folder = self.repo().join(".git/review-loop");
            fs::create_dir_all(&folder)?;
            fs::copy(config, folder.join("config.toml"))
                .with_context(|| format!("cannot read {}", config.display()))?;
        }
        let mut start = vec!["start", "--base", "main", "--reviewer", &self.args.reviewer];
        start.extend(self.args.model.iter().flat_map(|model| ["--model", model]));
        self.tool(&start).map(drop)
    }

    fn repo(&self) -> PathBuf {
        self.folder.join("repo")
    }

    /// What the tool printed. Its exit codes for a loop's states are no errors.
    pub fn tool(&self, args: &[&str]) -> Result<String> {
        let output = self.run(absolute(&self.args.binary)?.as_os_str(), &self.repo(), args)?;
        printed(matches!(output.status.code(), Some(0 | 1 | 3 | 4)), args, &output)
    }

    fn git(&self, dir: &Path, args: &[&str]) -> Result<String> {
        let output = self.run("git".as_ref(), dir, args)?;
        printed(output.status.success(), args, &output)
    }

    fn run(&self, program: &OsStr, dir: &Path, args: &[&str]) -> Result<Output> {
        let mut command = (self.spawn)(program);
        // Otherwise a folder that is no repository would pass for the one around it.
        command.env("GIT_CEILING_DIRECTORIES", dir.parent().unwrap_or(dir));
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(name);
        }
        command.current_dir(dir).args(args).output().with_context(|| format!("cannot run {}", program.display()))
    }
}

fn printed(is_ok: bool, args: &[&str], output: &Output) -> Result<String> {
    ensure!(is_ok, "`{}` failed: {}", args.join(" "), String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
