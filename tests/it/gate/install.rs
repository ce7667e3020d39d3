//! `hook install` and `hook uninstall`.

use super::*;

const RECORD: &str = "{ echo \"$1\"; cat; } >\"$HOME/seen\"";

fn write_hook(repo: &Repo, path: &str, script: &str) {
    // Through `cp`, for the reason that `World::script` gives.
    repo.write("../tmp/hook", script);
    repo.sh(&format!("mkdir -p \"$(dirname {path})\"; cp ../tmp/hook {path}; chmod 750 {path}")).exits(0);
}

/// Names, modes, links and contents of everything under a folder, and the repository's config.
fn inventory(repo: &Repo, folder: &str) -> String {
    let list = "-exec ls -ld {} + | awk '{ $2 = $5 = $6 = $7 = $8 = \"\"; print }' | sort";
    repo.sh(&format!("find {folder} {list}; find {folder} -type f | sort | xargs cat; git config -l")).exits(0).stdout
}

fn seen(site: &Site) -> Option<String> {
    std::fs::read_to_string(site.world.path("home/seen")).ok()
}

/// An unreviewed commit is refused, and passes once it is approved.
#[track_caller]
pub fn gates(site: &Site) {
    site.change("count = 1");
    site.git("commit -am Count");
    site.refused("origin HEAD");
    assert_eq!(seen(site), None);
    site.run("run --commits").exits(0);
    site.passes("origin HEAD");
}

#[test]
fn an_earlier_hook_gets_the_same_input_can_still_refuse_and_is_put_back() {
    let site = Site::ungated("");
    write_hook(&site, ".git/hooks/pre-push", &format!("#!/bin/sh\n{RECORD}\ntest ! -e \"$HOME/veto\"\n"));
    let before = inventory(&site, ".git/hooks");
    site.run("hook install").exits(0).says_on_stdout("The earlier hook runs after it");
    site.run("hook install").exits(0).says_on_stdout("installed already");
    gates(&site);
    let line = format!("HEAD {} refs/heads/work {}", site.git("rev-parse HEAD"), "0".repeat(40));
    assert_eq!(seen(&site), Some(format!("origin\n{line}\n")));
    site.sh("touch $HOME/veto; git push origin work:main").exits(1);

    site.run("hook uninstall").exits(0);
    assert_eq!(inventory(&site, ".git/hooks"), before);
    site.run("hook uninstall").exits(0).says_on_stdout("not installed");
    assert_eq!(inventory(&site, ".git/hooks"), before);
}

#[test]
fn an_earlier_hook_that_goes_by_its_own_name_keeps_it() {
    // The second stands for any language but the shell's.
    for shebang in ["#!/usr/bin/env sh", "#!/usr/bin/env other-language"] {
        let site = Site::ungated("");
        site.world.link("other-language", site.world.path("bin/sh"));
        let script = format!("{shebang}\n. \"$(dirname \"$0\")/$(basename \"$0\").steps\"\n");
        write_hook(&site, ".git/hooks/all", &script);
        site.write(".git/hooks/pre-push.steps", RECORD);
        site.sh("ln -s all .git/hooks/pre-push").exits(0);
        let before = inventory(&site, ".git/hooks");
        site.run("hook install").exits(0);
        gates(&site);
        assert!(seen(&site).unwrap().contains(" refs/heads/work "), "{shebang}");
        site.run("hook uninstall").exits(0);
        assert_eq!(inventory(&site, ".git/hooks"), before);
    }
}

#[test]
fn an_earlier_hook_that_would_notice_being_sourced_is_not() {
    let only_if_run = format!("#!/usr/bin/env bash\n. /dev/null\n[ \"$BASH_SOURCE\" != \"$0\" ] || {RECORD}\n");
    let restarts = format!("#!/bin/sh\n. /dev/null\n[ \"$AGAIN\" ] || AGAIN=1 exec sh \"$0\" again\n{RECORD}\n");
    for script in [only_if_run, restarts] {
        let site = Site::ungated("");
        write_hook(&site, ".git/hooks/pre-push", &script);
        site.run("hook install").exits(0);
        site.passes("origin work");
        assert!(seen(&site).unwrap().contains(" refs/heads/work "), "{script}");
    }
}

#[test]
fn a_hook_that_was_switched_off_stays_off() {
    let site = Site::ungated("");
    site.write(".git/hooks/pre-push", "#!/bin/sh\nexit 1\n");
    site.run("hook install").exits(0);
    gates(&site);
}

#[test]
fn core_hooks_path_is_honoured_from_a_subfolder_and_its_folders_go_again() {
    let site = Site::ungated("");
    site.sh("git config core.hooksPath 'tools/git hooks'; mkdir sub").exits(0);
    site.run("-C sub hook install").exits(0);
    assert!(site.dir.join("tools/git hooks/pre-push").exists() && !site.dir.join(".git/hooks/pre-push").exists());
    gates(&site);
    site.run("hook uninstall").exits(0);
    assert!(!site.dir.join("tools").exists());

    site.git("config core.hooksPath /dev/null");
    site.run("hook install").exits(2).says_on_stderr("not a folder");
}

#[test]
fn a_linked_worktree_shares_the_hook_and_is_judged_by_its_own_branch() {
    let Site { repo, origin, reviewer } = Site::ungated("");
    let before = inventory(&repo, ".git/hooks");
    repo.git("worktree add -b linked ../linked");
    let linked = Site { repo: repo.world.at("linked"), origin, reviewer };
    linked.run("hook install").exits(0);
    assert!(repo.dir.join(".git/hooks/pre-push").exists());
    gates(&linked);
    linked.run("hook uninstall").exits(0);
    assert_eq!(inventory(&repo, ".git/hooks"), before);
}

#[test]
fn an_earlier_hook_on_a_server_keeps_working() {
    let site = Site::ungated("").approved();
    write_hook(&site.origin, "hooks/pre-receive", &format!("#!/bin/sh\n{RECORD}\n"));
    let before = inventory(&site.origin, "hooks");
    site.origin.run("hook install").exits(0);
    site.refused("origin work");
    site.passes(&format!("origin work {STATE}"));
    assert!(seen(&site).unwrap().contains(" refs/heads/work\n"));
    site.origin.run("hook uninstall").exits(0);
    assert_eq!(inventory(&site.origin, "hooks"), before);
}

#[test]
fn a_hook_that_cannot_find_the_binary_refuses_and_says_why() {
    let site = Site::new().approved();
    site.origin.run("hook install").exits(0);
    std::fs::remove_file(site.world.path("bin/git-review-loop")).unwrap();
    site.try_git("push origin work").exits(1).says_on_stderr("pre-push hook cannot find git-review-loop");
    site.try_git("push --no-verify origin work")
        .exits(1)
        .says_on_stderr("pre-receive hook cannot find git-review-loop");
}

#[test]
fn no_hook_of_the_users_is_ever_lost() {
    let site = Site::ungated("");
    write_hook(&site, ".git/hooks/pre-push", "#!/bin/sh\n# first\n");
    site.sh("git review-loop hook install; echo '# mine' >>.git/hooks/pre-push").exits(0);
    site.run("hook install").exits(0).says_on_stderr("pre-push.edited-1");
    assert!(site.read(".git/hooks/pre-push.edited-1").ends_with("# mine\n"));

    site.write(".git/hooks/pre-push", "#!/bin/sh\n# second\n");
    let before = inventory(&site, ".git/hooks");
    site.run("hook install").exits(2).says_on_stderr("remove the one that you do not need");
    site.run("hook uninstall").exits(0);
    assert_eq!(inventory(&site, ".git/hooks"), before);
}

#[test]
fn the_two_scripts_differ_only_in_their_words() {
    let code = |script: &str| -> Vec<String> {
        let lines = script.lines().filter(|line| !line.trim_start().starts_with('#') && !line.contains("echo \"hint"));
        lines.map(|line| line.replace("pre-receive", "pre-push")).collect()
    };
    assert_eq!(code(include_str!("../../../hooks/pre-push")), code(include_str!("../../../hooks/pre-receive")));
}

#[test]
fn an_earlier_hook_that_dispatches_on_its_path_still_refuses() {
    let folder = "for step in \"$0\".d/*; do [ ! -x \"$step\" ] || \"$step\" || exit; done";
    let name = "case $0 in *pre-push) exec \"$(dirname \"$0\")/../../.git/hooks/pre-push.d/scan\" ;; esac";
    let site = Site::ungated("");
    site.world.link("other-language", site.world.path("bin/sh"));
    write_hook(&site, ".git/hooks/pre-push.d/scan", "#!/bin/sh\necho the scanner objects\nexit 1\n");
    for (language, body) in [("sh", folder), ("sh", name), ("other-language", folder), ("other-language", name)] {
        write_hook(&site, ".git/hooks/pre-push", &format!("#!/usr/bin/env {language}\n{body}\n"));
        site.run("hook install").exits(0);
        site.try_git("push origin work").exits(1).says_on_stdout("the scanner objects");
        site.run("hook uninstall").exits(0);
    }
    site.sh("! ls -d .git/hooks.*").exits(0);
}

#[test]
fn a_hook_that_other_worktrees_would_lack_is_warned_of_until_it_is_committed() {
    let site = Site::ungated("");
    site.git("config core.hooksPath .githooks");
    site.run("hook install").exits(0).says_on_stderr("a worktree without .githooks/pre-push is not gated");
    site.commit("Share the hook");
    assert_eq!(site.run("hook install").exits(0).stderr, "");
}
