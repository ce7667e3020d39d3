//! Turns the user's hooks off for a command, and runs their pre-push hooks for a push of state refs.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, bail};
use gix::bstr::ByteSlice;

use super::{Commit, Git, Oid, Ref, Repo, oid};

/// The ref that hooks are shown for [`outgoing_range`]. It is never made.
pub const OUTGOING: &str = "refs/review-loop/outgoing";

/// The key `hook.NAME.enabled` of each hook that config defines. Git 2.54 and later run those hooks whatever
/// `core.hooksPath` says.
pub(super) fn enabling_keys(git: Git) -> Result<BTreeSet<OsString>> {
    // It exits with 1 when there is none.
    let keys = git.args(["config", "--null", "--name-only", "--get-regexp", r"^hook\..*\.event$"]).output()?.stdout;
    let hooks = keys.split_str("\0").filter_map(|key| key.strip_suffix(b"event"));
    Ok(hooks.map(|hook| OsStr::from_bytes(&[hook, b"enabled"].concat()).to_owned()).collect())
}

/// `git`, which runs no hook, from a folder or from config.
pub(super) fn git_without_hooks(repo: &Repo) -> Result<Git> {
    let mut git = repo.git().args(["-c", "core.hooksPath=/dev/null"]);
    for key in enabling_keys(repo.git())? {
        // Unlike `-c`, this takes a name with `=` in it.
        let setting = [OsStr::new("--config-env"), &key, OsStr::new("REVIEW_LOOP_FALSE")].join(OsStr::new("="));
        git = git.args([setting]).env("REVIEW_LOOP_FALSE", "false");
    }
    Ok(git)
}

/// Runs the hooks as `git push` would for these new refs, but with one more line of input before theirs.
///
/// pre-commit reads only the first line, and hands its tools each file that differs across that line's range. A state
/// commit has none of the project's files, so with a state ref there, formatters would rewrite all of them.
pub(super) fn run_pre_push(repo: &Repo, remote: &str, refs: &[Ref]) -> Result<()> {
    let (old, new) = outgoing_range(repo, remote, refs)?;
    let mut input = format!("{new} {new} {OUTGOING} {old}\n");
    input
        .extend(refs.iter().map(|Ref { name, target }| format!("{target} {target} {name} {}\n", target.kind().null())));
    let mut file = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
    file.write_all(input.as_bytes())?;

    let usage = repo.git().args(["hook", "run", "-h"]).output()?;
    let hooks = if [usage.stdout, usage.stderr].concat().contains_str("to-stdin") {
        let git = repo.git().args(["hook", "run", "--ignore-missing", "--to-stdin"]);
        git.args([std::path::absolute(file.path())?]).args(["pre-push", "--"])
    } else {
        // Git 2.39 cannot give a hook its input. An alias gets the same folder and environment as a hook.
        let alias = r#"alias.review-loop-pre-push=![ ! -x "$1" ] || exec"#;
        let git = repo.git().args(["-c", alias, "review-loop-pre-push"]);
        git.args([repo.hooks_dir()?.join("pre-push")]).stdin(input)
    };
    let urls = repo.git().args(["remote", "get-url", "--push", "--all", "--", remote]).stdout_if_ok()?;
    for url in urls.as_deref().unwrap_or(remote).lines() {
        let output = hooks.clone().args([remote, url]).output()?;
        if !output.status.success() {
            let said = [output.stdout, output.stderr].concat();
            bail!("{}", format!("the pre-push hook refused\n{}", String::from_utf8_lossy(&said)).trim_end());
        }
    }
    Ok(())
}

/// Two commits, `old` and `new`. `git log old..new` has every commit that the push sends, and `git diff old new` has
/// the files of each state commit, in a folder that is named by its hash and so is in no working tree.
fn outgoing_range(repo: &Repo, remote: &str, refs: &[Ref]) -> Result<(Oid, Oid)> {
    let heads: BTreeSet<Oid> = refs.iter().map(|found| found.target).collect();
    let (mut tips, mut folders) = (String::new(), String::new());
    for &head in &heads {
        tips += &format!("{head}\n");
        folders += &format!("040000 tree {}\t{head}\n", repo.tree_of(head)?);
    }
    let walk = ["rev-list", "--boundary", "--stdin", "--not", &format!("--remotes={remote}")];
    let commits = repo.git().args(walk).stdin(tips).text()?;
    let published = commits.lines().filter_map(|line| line.strip_prefix('-')).map(oid).collect::<Result<_>>()?;
    let write = |listing: String, parents: Vec<Oid>, message: &str| {
        let tree = oid(&repo.git().args(["mktree"]).stdin(listing).text()?)?;
        repo.write_commit(&Commit { tree, parents, message: message.to_owned() })
    };
    let old = write(String::new(), published, "What the remote has\n")?;
    Ok((old, write(folders, [old].into_iter().chain(heads).collect(), "What sync sends\n")?))
}
