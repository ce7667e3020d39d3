//! A loop works the same in every kind of repository.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::random_work::takes_any_name;
use crate::support::*;

/// Fails unless git works in the checkout, and its files are exactly the snapshot's.
const INSPECT: &str = r#"#!
set -e
test "$(git rev-parse HEAD)" = "$REVIEW_LOOP_SNAPSHOT"
test -z "$(git status --porcelain --ignored)"
test -z "$(git for-each-ref)"
git log --oneline >/dev/null
git diff "$REVIEW_LOOP_BASE" HEAD | grep -q '^+count = '
grep -q 'lib 30' lib.py
test ! -e .has-far || grep -q far far/away.txt
"#;

/// A repository, and how its user calls git.
struct Place<'a> {
    repo: &'a Repo,
    dir: PathBuf,
    env: Vec<(&'a str, &'a str)>,
    /// Flags of `start`.
    flags: &'a str,
    /// What `verify` trusts, if not the default branch.
    base: &'a str,
}

impl<'a> Place<'a> {
    fn top_of(repo: &'a Repo) -> Self {
        Self { repo, dir: repo.dir.clone(), env: Vec::new(), flags: "", base: "" }
    }

    fn git(&self, args: &str) -> Outcome {
        Outcome::of(self.repo.command(args).current_dir(&self.dir).envs(self.env.iter().copied()))
    }

    #[track_caller]
    fn commit(&self) {
        self.git("add -A").exits(0);
        self.git("-c user.name=T -c user.email=t@example.invalid commit -m Work").exits(0);
    }

    fn reviewer(&self) -> Scripted {
        let replies = [BLOCKER, RESOLVED].map(|reply| format!("{INSPECT}echo '{reply}'"));
        self.repo.reviewer("a", &[&replies[0], &replies[1]])
    }

    #[track_caller]
    fn holds_a_loop(&self) {
        self.holds_a_loop_with(&self.reviewer());
    }

    /// A finding, its fix in a second round, and a gate that allows that tree and no other.
    #[track_caller]
    fn holds_a_loop_with(&self, reviewer: &Scripted) {
        let verify = || self.git(&format!("review-loop verify {}", self.base));
        self.repo.change("count = 1");
        self.repo.write("new/file.txt", "untracked\n");
        self.git(&format!("review-loop start -m Count {}", self.flags)).exits(0);
        self.git("review-loop round")
            .exits(1)
            .says_on_stdout("a-1  blocker  open  ")
            .says_on_stdout("app.py:10  The count");
        assert!(reviewer.brief(1).contains("+count = 1\n") && reviewer.brief(1).contains("+untracked\n"));

        self.repo.change("count = 0");
        let status = self.git("review-loop round --json").exits(0).json();
        assert_eq!(status["state"], "converged");
        assert!(reviewer.brief(2).contains("-count = 1\n+count = 0\n") && !reviewer.brief(2).contains("+untracked\n"));

        self.commit();
        assert_eq!(status["snapshot"]["tree"], self.git("rev-parse HEAD^{tree}").exits(0).stdout.trim());
        verify().exits(0);
        self.git("gc --quiet --prune=now").exits(0);
        verify().exits(0);
        assert_eq!(self.git("review-loop status --json").exits(0).json()["state"], "converged");

        self.repo.change("count = 2");
        self.commit();
        verify().exits(1).says_on_stdout("app.py");
        self.git("fsck").exits(0);
    }
}

fn published(init_flags: &str) -> Repo {
    let repo = World::new().project_with(init_flags);
    repo.publish();
    repo.git("switch -c work");
    repo
}

/// A clone with these flags, of a history of three commits with a folder that a sparse checkout leaves out.
fn cloned(flags: &str) -> Repo {
    let project = World::new().project();
    for version in ["near", "far"] {
        project.write("far/away.txt", format!("{version}\n"));
        project.write(".has-far", "");
        project.commit(version);
    }
    let origin = project.publish();
    origin.git("config uploadpack.allowFilter true");
    project.world.at("").git(&format!("clone {flags} file://{} clone", origin.dir.display()));
    let clone = project.world.at("clone");
    clone.git("switch -c work");
    if flags.contains("--sparse") {
        clone.git("sparse-checkout add new");
        assert!(!clone.dir.join("far").exists());
    }
    clone
}

fn lacks_objects(repo: &Repo) -> bool {
    repo.git("rev-list --objects --missing=print --all").contains('?')
}

#[test]
fn sha256() {
    Place::top_of(&published("--object-format=sha256")).holds_a_loop();
}

#[test]
fn reftable() {
    if World::new().at("probe").try_git("init --ref-format=reftable").stderr.contains("unknown option") {
        return skip("reftable needs git 2.45");
    }
    for flags in ["--ref-format=reftable", "--ref-format=reftable --object-format=sha256"] {
        Place::top_of(&published(flags)).holds_a_loop();
    }
    let main = published("--ref-format=reftable");
    main.git("worktree add -b other ../linked");
    Place::top_of(&main.world.at("linked")).holds_a_loop();
}

#[test]
fn a_linked_worktree_has_its_own_loop() {
    let main = published("");
    main.git("worktree add -b other ../linked");
    Place::top_of(&main.world.at("linked")).holds_a_loop();
    assert_eq!(main.state(), "none");
    main.run("verify other~").exits(0);
}

#[test]
fn a_worktree_of_a_bare_repository() {
    let world = published("").world;
    world.at("").git("clone --bare origin.git bare.git");
    world.at("bare.git").git("worktree add -b work ../linked");
    Place { base: "--base main", ..Place::top_of(&world.at("linked")) }.holds_a_loop();
}

#[test]
fn a_subdirectory() {
    let repo = published("");
    Place { dir: repo.world.at("project/deep/er").dir, ..Place::top_of(&repo) }.holds_a_loop();
}

#[test]
fn a_submodule() {
    let world = published("").world;
    let outer = world.at("outer");
    outer.git("init");
    outer.git(&format!("submodule add {} inner", world.path("origin.git").display()));
    let inner = world.at("outer/inner");
    inner.git("switch -c work");
    Place::top_of(&inner).holds_a_loop();
}

#[test]
fn a_detached_head() {
    let repo = published("");
    repo.git("switch --detach");
    Place::top_of(&repo).holds_a_loop();
    assert_eq!(repo.status()["branch"], "HEAD");
}

#[test]
fn a_shallow_clone() {
    let repo = cloned("--depth 1");
    assert_eq!(repo.git("rev-parse --is-shallow-repository"), "true");
    Place::top_of(&repo).holds_a_loop();
}

#[test]
fn a_partial_clone() {
    for filter in ["blob:none", "tree:0"] {
        let repo = cloned(&format!("--filter={filter}"));
        assert!(lacks_objects(&repo));
        Place::top_of(&repo).holds_a_loop();
    }
}

#[test]
fn a_partial_clone_fetches_the_old_side_of_a_diff_in_one_request() {
    let project = World::new().project();
    for version in ["old", "new"] {
        (0..5).for_each(|file| project.write(&format!("{file}.txt"), format!("{version} {file}\n")));
        project.commit(version);
    }
    let origin = project.publish();
    origin.git("config uploadpack.allowFilter true");
    project.world.at("").git(&format!("clone --filter=blob:none file://{} clone", origin.dir.display()));
    let repo = project.world.at("clone");
    repo.reviewer("a", &[APPROVE]);
    let packs = || repo.sh("ls .git/objects/pack/*.pack").stdout.lines().count();
    let before = packs();
    repo.run("start --base HEAD~").exits(0);
    repo.run("diff").exits(0).says_on_stdout("-old 4\n+new 4\n");
    assert_eq!(packs(), before + 1);
}

#[test]
fn a_sparse_checkout() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let repo = cloned("--sparse");
        repo.git(&format!("sparse-checkout reapply {index}"));
        Place::top_of(&repo).holds_a_loop();
        assert!(!repo.dir.join("far").exists());
    }
}

#[test]
fn a_partial_and_sparse_clone_fetches_the_files_of_the_frozen_checkout() {
    for flags in ["--filter=blob:none", "--filter=tree:0", "--filter=blob:none --depth 1"] {
        let repo = cloned(&format!("--sparse {flags}"));
        assert!(repo.git("rev-list --objects --missing=print --no-walk HEAD").contains('?'));
        Place::top_of(&repo).holds_a_loop();
    }
}

#[test]
fn a_partial_clone_that_cannot_fetch_approves_nothing_until_it_can() {
    let repo = cloned("--sparse --filter=blob:none");
    let reviewer = repo.reviewer("a", &[APPROVE]);
    repo.change("count = 1");
    repo.sh("mv ../origin.git ../away.git").exits(0);
    repo.run("run -m Count").exits(4).says_on_stdout("this partial clone lacks files");
    assert_eq!(reviewer.calls(), 0);
    repo.sh("mv ../away.git ../origin.git").exits(0);
    repo.run("round").exits(0);
}

#[test]
fn no_user_name() {
    let repo = published("");
    repo.git("config --global --remove-section user");
    repo.git("config --global user.useConfigOnly true");
    Place::top_of(&repo).holds_a_loop();
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "macOS takes only UTF-8 names")]
fn file_names_that_are_not_utf8() {
    let repo = published("");
    if !takes_any_name(&repo) {
        return skip("it needs a file system that takes names which are not UTF-8");
    }
    repo.sh(r#"name=$(printf 'caf\351'); mkdir "$name"; echo latin >"$name/$name.txt""#).exits(0);
    let place = Place::top_of(&repo);
    let reviewer = place.reviewer();
    place.holds_a_loop_with(&reviewer);
    assert!(reviewer.brief(1).contains(r#"+++ "b/caf\351/caf\351.txt""#));
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "macOS takes only UTF-8 names")]
fn a_repository_whose_own_path_is_not_utf8() {
    let repo = published("");
    if !takes_any_name(&repo) {
        return skip("it needs a file system that takes names which are not UTF-8");
    }
    let dir = repo.dir.with_file_name(OsStr::from_bytes(b"caf\xe9 \"x\""));
    std::fs::rename(&repo.dir, &dir).unwrap();
    Place::top_of(&Repo { dir, ..repo }).holds_a_loop();
}

#[test]
fn before_the_first_commit() {
    let repo = World::new().at("project");
    repo.git("init");
    repo.write("app.py", lines("app", 30));
    repo.write("lib.py", lines("lib", 30));
    Place::top_of(&repo).holds_a_loop();
}

#[test]
fn git_dir_and_git_work_tree() {
    for (from, git_dir, work_tree) in [
        ("", "elsewhere.git", "project"),
        ("project", "../elsewhere.git", "."),
        ("project/sub", "../../elsewhere.git", ".."),
    ] {
        let repo = published("");
        let env = vec![("GIT_DIR", git_dir), ("GIT_WORK_TREE", work_tree)];
        let place = Place { dir: repo.world.at(from).dir, env, ..Place::top_of(&repo) };
        let reviewer = place.reviewer();
        repo.sh("mv .git ../elsewhere.git").exits(0);
        place.holds_a_loop_with(&reviewer);
    }
}

#[test]
fn git_dir_alone_makes_the_current_folder_the_working_tree() {
    let repo = published("");
    let place = Place { env: vec![("GIT_DIR", "../elsewhere.git")], ..Place::top_of(&repo) };
    let reviewer = place.reviewer();
    repo.sh("mv .git ../elsewhere.git").exits(0);
    place.holds_a_loop_with(&reviewer);
}

#[test]
fn a_bare_repository_with_a_work_tree_as_for_dotfiles() {
    let repo = published("");
    let env = vec![("GIT_DIR", "../elsewhere.git"), ("GIT_WORK_TREE", ".")];
    let place = Place { env, ..Place::top_of(&repo) };
    let reviewer = place.reviewer();
    repo.sh("git config core.bare true; mv .git ../elsewhere.git").exits(0);
    place.holds_a_loop_with(&reviewer);
}

#[test]
fn a_split_index() {
    let repo = published("");
    repo.git("config --global core.splitIndex true");
    repo.git("update-index --split-index");
    assert_ne!(repo.git("rev-parse --shared-index-path"), "");
    Place::top_of(&repo).holds_a_loop();
}

#[test]
fn the_settings_for_many_files() {
    let repo = published("");
    repo.git("config --global feature.manyFiles true");
    repo.git("update-index --index-version 4 --untracked-cache");
    repo.git("commit-graph write --reachable");
    Place::top_of(&repo).holds_a_loop();
}

#[test]
fn objects_borrowed_from_another_repository() {
    let world = published("").world;
    world.at("").git("clone --shared origin.git clone");
    let repo = world.at("clone");
    repo.git("switch -c work");
    Place { flags: "--base origin/main", ..Place::top_of(&repo) }.holds_a_loop();
}
