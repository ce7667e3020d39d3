//! Talks to a remote through git, which knows the user's transports and credentials.

use std::path::Path;

use anyhow::{Result, bail};

use super::{Git, Oid, Ref, Repo, hooks, oid, remotes};

/// Refspecs on one command line, well within the system's limit.
const BATCH: usize = 400;

pub enum Pushed {
    All,
    /// The remote could not take a ref, as when another push has just made it. This holds git's message.
    Raced(String),
}

/// The remote's refs whose names start with a prefix.
pub fn remote_refs(repo: &Repo, remote: &str, prefix: &str) -> Result<Vec<Ref>> {
    let listing = repo.git().args(["ls-remote", "--refs", "--", remote, &format!("{prefix}*")]).text()?;
    // The pattern also matches the end of a longer name.
    let refs = listing.lines().filter_map(|line| line.split_once('\t')).filter(|(_, name)| name.starts_with(prefix));
    refs.map(|(target, name)| Ok(Ref { name: name.to_owned(), target: oid(target)? })).collect()
}

/// Writes no ref, so a kill leaves no lock, and neither the user's refspecs nor `fetch.prune` have a say.
pub fn fetch_objects(repo: &Repo, remote: &str, tips: impl IntoIterator<Item = Oid>) -> Result<()> {
    let wanted = tips.into_iter().map(|tip| format!("{tip}\n")).collect::<Vec<_>>().concat();
    if wanted.is_empty() {
        return Ok(());
    }
    let alone = ["--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap="];
    // A partial clone would else go back to the remote once for every event.
    let git = repo.git().args(["fetch", "-q", "--no-filter", "--no-auto-gc", "--no-write-commit-graph"]);
    git.args(alone).args(["--stdin", "--", remote]).stdin(wanted).run().map(drop)
}

/// Creates these refs on the remote. Nothing is forced. The pre-push hooks run once, for all of them.
pub fn push_refs(repo: &Repo, remote: &str, refs: &[Ref]) -> Result<Pushed> {
    if !refs.is_empty() {
        hooks::run_pre_push(repo, remote, refs)?;
    }
    push_without_hooks(repo, remote, refs)
}

/// For refs that hold nothing of the project, and that a pre-push hook may itself be sending.
pub fn push_without_hooks(repo: &Repo, remote: &str, refs: &[Ref]) -> Result<Pushed> {
    for batch in refs.chunks(BATCH) {
        let refspecs = batch.iter().map(|Ref { name, target }| format!("{target}:{name}"));
        let output = push(repo, remote).args(refspecs).output()?;
        if !output.status.success() {
            let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
            let rejected: Vec<&str> = stdout.lines().filter(|line| line.starts_with('!')).collect();
            let reason = rejected.first().and_then(|line| line.rsplit('\t').next()).unwrap_or_default();
            let message = format!("git push failed: {}", format!("{reason}\n{stderr}").trim());
            if rejected.is_empty() || reason.contains("declined") {
                bail!(message);
            }
            return Ok(Pushed::Raced(message));
        }
    }
    Ok(Pushed::All)
}

/// Gives the names of the refs that were deleted. It sends no content, so no pre-push hook runs.
pub fn delete_remote_refs(repo: &Repo, remote: &str, names: &[&str]) -> Result<Vec<String>> {
    let mut deleted = Vec::new();
    for batch in names.chunks(BATCH) {
        let output = push(repo, remote).args(batch.iter().map(|name| format!(":{name}"))).output()?;
        let lines = String::from_utf8_lossy(&output.stdout).into_owned();
        deleted
            .extend(lines.lines().filter_map(|line| Some(line.strip_prefix("-\t:")?.split('\t').next()?.to_owned())));
    }
    Ok(deleted)
}

/// Sends the refspecs that follow and nothing else, whatever the config says.
fn push(repo: &Repo, remote: &str) -> Git {
    let mut git = repo.git();
    if remotes::list(repo).iter().any(|known| known == remote) {
        git = git.args(["-c", &format!("remote.{remote}.mirror=false")]);
    }
    git = git.args(["push", "--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", "--", remote]);
    // A remote on this machine runs as our child, and would keep its locks if it died with us. Any other may
    // need the terminal, to ask for a password.
    let url = repo.config(&format!("remote.{remote}.url")).unwrap_or_else(|| remote.to_owned());
    let is_local = url.starts_with("file://") || repo.top().unwrap_or(Path::new("")).join(url).is_dir();
    if is_local { git.in_own_process_group() } else { git }
}
