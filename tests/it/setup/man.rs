use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::provide;
use crate::support::World;

fn files(dir: &Path) -> BTreeMap<String, String> {
    let read =
        |entry: fs::DirEntry| (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap());
    fs::read_dir(dir).unwrap().map(|entry| read(entry.unwrap())).collect()
}

/// The commands in each group of `-h`.
fn commands_by_task(help: &str) -> Vec<Vec<&str>> {
    let groups = help.split("\n\n").skip(2).take_while(|group| !group.starts_with("Options:"));
    groups.map(|group| group.lines().skip(1).filter_map(|line| line.split_whitespace().next()).collect()).collect()
}

#[test]
fn the_help_lists_every_command_in_a_short_group_and_the_daily_ones_first() {
    let home = World::new().at("home");
    let (help, completed) = (home.run("-h").exits(0).stdout, home.run("completions bash -- ''").exits(0).stdout);
    let groups = commands_by_task(&help);
    assert!(
        groups[0].starts_with(&["run", "round", "status"]) && groups.iter().all(|group| group.len() <= 12),
        "{help}"
    );
    let known = completed.lines().filter_map(|line| line.split('\t').next()).filter(|name| *name != "help");
    assert_eq!(groups.concat(), Vec::from_iter(known));
}

#[test]
fn the_pages_in_the_repository_are_current() {
    let home = World::new().at("home");
    home.run("man write pages").exits(0);
    let (fresh, kept) = (files(&home.dir.join("pages")), files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("man")));
    let stale: Vec<_> = fresh.keys().chain(kept.keys()).filter(|name| fresh.get(*name) != kept.get(*name)).collect();
    assert!(stale.is_empty(), "run `cargo run -- man write man`, for {stale:?}");
}

#[test]
fn every_command_has_a_page_that_passes_mandoc() {
    let home = World::new().at("home");
    home.run("man write pages").exits(0);
    let (pages, help) = (files(&home.dir.join("pages")), home.run("-h").exits(0).says_on_stdout("man install").stdout);
    let commands = commands_by_task(&help).concat();
    assert!(commands.contains(&"round"), "{commands:?}");
    for command in commands {
        assert!(pages.contains_key(&format!("git-review-loop-{command}.1")), "{command}");
    }
    if provide(&home.world, "mandoc") {
        // A date would make the pages stale every day.
        let lint = home.sh("mandoc -T lint -W warning pages/* | grep -v 'missing date'");
        assert_eq!(lint.stdout + &lint.stderr, "");
    }
}

#[test]
fn after_man_install_git_shows_the_help() {
    let home = World::new().at("home");
    if !provide(&home.world, "man") {
        return;
    }
    // `man` needs its formatters, and finds our pages by the folder that this program is in.
    let sh = |script: &str| home.sh(&format!("export PATH=$PATH:/usr/bin:/bin MANPAGER=cat MANWIDTH=200; {script}"));
    sh("git review-loop man install").exits(0).says_on_stderr("Next: `git review-loop --help`");
    let page = sh("git review-loop --help | col -b")
        .exits(0)
        .says_on_stdout("git review-loop run -m \"Retry uploads on 503\"");
    for section in ["COMMANDS", "STATES", "EXIT STATUS", "ENVIRONMENT", "EXAMPLES"] {
        assert!(page.stdout.contains(&format!("\n{section}\n")), "{page}");
    }
    sh("man git-review-loop-config | col -b").exits(0).says_on_stdout("risk_rounds").says_on_stdout("Default: 5");
    sh("man git-review-loop-mark | col -b").exits(0).says_on_stdout("--severity");

    let folder = home.world.at("share/man/man1");
    folder.write("git-review-loop-notes.1", "the user's own");
    sh("git review-loop man uninstall").exits(0);
    assert_eq!(Vec::from_iter(files(&folder.dir).into_keys()), ["git-review-loop-notes.1"]);
    sh("git review-loop man install elsewhere").exits(0).says_on_stderr("export MANPATH=");
    sh("git review-loop man install .gitconfig").exits(2).says_on_stderr("name a folder that you can write to");
}
