//! The recipes of `docs/guide/team.md`, through the real lefthook, husky and pre-commit.

use std::path::PathBuf;

use super::*;

/// A clone with the managers on its PATH.
fn site() -> Option<(Site, PathBuf)> {
    let Some(dir) = std::env::var_os("REVIEW_LOOP_TEST_HOOK_MANAGERS").map(PathBuf::from) else {
        skip("set REVIEW_LOOP_TEST_HOOK_MANAGERS, as .ci/install.d/hook-managers does");
        return None;
    };
    let site = Site::ungated("");
    let packages = std::fs::read_dir(dir.join("node_modules")).unwrap().map(|package| package.unwrap().path());
    let native = packages.filter(|package| package.file_name().unwrap().to_string_lossy().starts_with("lefthook-"));
    site.world.link("lefthook", native.map(|package| package.join("bin/lefthook")).find(|bin| bin.exists()).unwrap());
    site.world.link("pre-commit", dir.join("venv/bin/pre-commit"));
    Some((site, dir))
}

/// Writes the file whose block in the manual starts with its name.
fn follow_recipe(site: &Site, file: &str) {
    let (_, block) = include_str!("../../../docs/guide/team.md").split_once(&format!("\n# {file}\n")).unwrap();
    site.write(file, block.split_once("```").unwrap().0);
}

fn share(site: &Site) {
    site.commit("Add the hook");
    site.passes("--no-verify origin work:main");
}

/// A second ref is judged too, and so is one that brings no new file or commit.
#[track_caller]
fn gates_every_ref(site: &Site) {
    site.git("branch good");
    install::gates(site);
    site.change("unseen");
    site.git("commit -am Unseen");
    site.passes("--no-verify -u origin work");
    site.refused("origin good work:release/1");
}

#[test]
fn lefthook_gates_every_ref() {
    let Some((site, _)) = site() else { return };
    follow_recipe(&site, "lefthook.yml");
    follow_recipe(&site, ".lefthook/pre-push/review-loop");
    site.sh("chmod +x .lefthook/pre-push/review-loop; lefthook install").exits(0);
    share(&site);
    site.run("hook install").exits(0).says_on_stdout("lefthook calls the gate already");
    gates_every_ref(&site);
}

#[test]
fn husky_gates_every_ref_and_its_hook_works_behind_the_gate() {
    let Some((site, dir)) = site() else { return };
    site.world.link("node", which::which("node").unwrap());
    site.sh(&format!("node {}/node_modules/husky/bin.js", dir.display())).exits(0);
    follow_recipe(&site, ".husky/pre-push");
    share(&site);
    site.run("hook install").exits(0).says_on_stdout("husky calls the gate already");
    gates_every_ref(&site);

    site.write(".husky/pre-push", "echo husky ran; cat\n");
    site.run("hook install").exits(0).says_on_stderr("husky may write its own hook");
    site.passes("origin good").says_on_stdout("husky ran\nrefs/heads/good ");
}

/// The project's own files, as the repository that pre-commit clones.
fn use_published_hook(site: &Site) {
    let published = site.world.at("published");
    published.write(".pre-commit-hooks.yaml", include_str!("../../../.pre-commit-hooks.yaml"));
    published.sh(&format!("git init; cp -Rp '{}/hooks' .", env!("CARGO_MANIFEST_DIR"))).exits(0);
    let rev = published.commit("Publish");
    follow_recipe(site, ".pre-commit-config.yaml");
    let config = site.read(".pre-commit-config.yaml");
    site.write(".pre-commit-config.yaml", config.replace("URL", &published.dir.to_string_lossy()).replace("REV", &rev));
    share(site);
}

#[test]
fn pre_commit_gates_the_ref_that_it_shows_and_says_so() {
    let Some((site, _)) = site() else { return };
    use_published_hook(&site);
    site.sh("pre-commit install").exits(0);
    // pre-commit prints on stdout what its hooks say on either stream.
    let refused = |branch: &str| {
        let before = site.origin.git("for-each-ref");
        let refusal = site.try_git(&format!("push origin {branch}")).exits(1).says_on_stdout("review-loop refuses");
        refusal.says_on_stdout(&format!("only refs/heads/{branch} is judged"));
        assert_eq!(site.origin.git("for-each-ref"), before);
    };
    site.change("count = 1");
    site.git("commit -am Count");
    refused("work");
    site.run("run --commits").exits(0);
    site.passes("origin HEAD");
    site.change("unseen");
    site.commit("Unseen");
    refused("work");
    site.sh("REVIEW_LOOP_DRAFT=1 git push origin work").exits(0).says_on_stdout("is unreviewed");
    site.run("run").exits(0);
    site.passes("origin work:main");

    site.sh("git checkout --orphan pages; git commit -m Pages").exits(0);
    site.sh("echo unseen >lib.py; git commit -am Unseen").exits(0);
    refused("pages");
}

#[test]
fn hook_install_gates_every_ref_before_or_after_pre_commit() {
    for order in
        ["git review-loop hook install; pre-commit install", "pre-commit install; git review-loop hook install"]
    {
        let Some((site, _)) = site() else { return };
        use_published_hook(&site);
        site.sh(order).exits(0);
        gates_every_ref(&site);
        site.sh("git review-loop hook uninstall; pre-commit uninstall").exits(0);
        assert_eq!(site.sh("ls .git/hooks | grep pre-push").stdout, "pre-push.sample\n");
    }
}

#[test]
fn on_sync_pre_commit_scans_what_is_sent_once_and_formats_no_file() {
    let Some((site, _)) = site() else { return };
    site.world.script("format", "for file; do echo formatted >>\"$file\"; done");
    site.world.script("scan", "echo >>../scans; ! git log -p $PRE_COMMIT_FROM_REF..$PRE_COMMIT_TO_REF | grep ^+secret");
    let hooks = "[{id: format, name: format, entry: format, language: system}, \
        {id: scan, name: scan, entry: scan, language: system, always_run: true}]";
    site.write(".pre-commit-config.yaml", format!("repos: [{{repo: local, hooks: {hooks}}}]\n"));
    site.write("ledger.json", "{}\n");
    share(&site);
    site.sh("pre-commit install -t pre-push").exits(0);
    site.approve("count = 1");
    site.set_line("lib.py", 3, "uncommitted");
    site.git("remote add never-fetched ../origin.git");
    let edits = site.git("diff");
    for (earlier, remote) in ["origin", "origin", "never-fetched"].into_iter().enumerate() {
        site.run("note -m more").exits(0);
        site.run(&format!("sync {remote}")).exits(0);
        assert_eq!((site.git("diff"), site.read("../scans").len()), (edits.clone(), earlier + 1));
    }

    site.set_line("lib.py", 3, "secret = 1");
    let before = site.origin.refs();
    site.run("sync --snapshot").exits(2).says_on_stderr("+secret = 1");
    assert_eq!(site.origin.refs(), before);
}
