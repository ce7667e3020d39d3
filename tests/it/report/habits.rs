//! Colour, links, the pager and progress, on a real pseudo-terminal and off it.

use std::process::Stdio;

use super::*;
use crate::terminal::{on_terminal, terminal};

fn with_blocker() -> Repo {
    let (repo, _) = changed(&[BLOCKER]);
    repo.run("run").exits(1);
    repo
}

#[test]
fn colour_is_for_a_terminal_unless_it_is_turned_off_or_on() {
    let repo = with_blocker();
    let escapes = regex::Regex::new("\x1b\\[\\d*m|\x1b\\]8;;[^\x1b]*\x1b\\\\").unwrap();
    for command in ["status", "report", "stats", "diff", "show a-1"] {
        let plain = repo.run(command).exits(0).stdout;
        assert!(!plain.contains('\x1b'), "{plain:?}");
        let coloured = on_terminal(&repo, &format!("git review-loop {command}"));
        assert_ne!(coloured, plain);
        assert_eq!(escapes.replace_all(&coloured, ""), plain);
        for git in ["NO_COLOR=1 git", "TERM=dumb git", "git -c color.ui=never"] {
            assert_eq!(on_terminal(&repo, &format!("{git} review-loop {command}")), plain, "{git}");
        }
    }
    assert!(on_terminal(&repo, "NO_COLOR= git review-loop status").contains("\x1b[31mblocker\x1b[m"));
    assert!(on_terminal(&repo, "git review-loop show a-9 || true").starts_with("\x1b[31merror:\x1b[m "));
    repo.git("config color.ui false");
    assert!(!on_terminal(&repo, "git review-loop status; git review-loop show a-9 || true").contains('\x1b'));
    repo.git("config color.ui always");
    repo.run("diff").says_on_stdout("\x1b[31m-app 10\x1b[m\n\x1b[32m+count = 1\x1b[m\n");
    for format in FORMATS.iter().filter(|format| **format != "text") {
        assert!(!repo.report_as(format).contains('\x1b'), "{format}");
    }
    repo.git("config color.diff never");
    assert!(!repo.run("diff").stdout.contains('\x1b'));
}

#[test]
fn a_place_works_from_the_current_directory_and_is_a_link_on_a_terminal() {
    let repo = with_blocker();
    let below = repo.world.at("project/docs/api");
    let link = format!("\x1b]8;;file://{}/app.py\x1b\\\x1b[36m../../app.py:10\x1b[m\x1b]8;;\x1b\\", repo.dir.display());
    for command in ["status", "report", "show a-1"] {
        below.run(command).says_on_stdout("  ../../app.py:10  ");
        let shown = on_terminal(&below, &format!("git review-loop {command}"));
        assert!(shown.contains(&link), "{shown:?}");
    }
    repo.run("-C docs status").says_on_stdout("  ../app.py:10  ");
    assert_eq!(below.status()["findings"][0]["file"], "app.py");
}

#[test]
fn what_is_there_to_be_read_goes_through_git_s_pager() {
    let repo = with_blocker();
    repo.world.script("pager", "echo \"paged with $LESS\"; cat; sleep 0.1; echo left");
    repo.git("config core.pager pager");
    for command in ["report", "diff", "log", "list", "stats", "show --round 1"] {
        let shown = on_terminal(&repo, &format!("NO_COLOR=1 git review-loop {command}; echo prompt"));
        assert_eq!(shown, format!("paged with FRX\n{}left\nprompt\n", repo.run(command).stdout));
    }
    assert!(on_terminal(&repo, "LESS=S git review-loop log").starts_with("paged with S\n"));
    assert!(on_terminal(&repo, "GIT_PAGER='sed \"s/^/> /\"' git review-loop log").starts_with("> "));
    let by_git = on_terminal(&repo, "git -p review-loop report");
    assert!(by_git.matches("paged with").count() == 1 && by_git.contains("\x1b[31mblocker"), "{by_git:?}");
    for line in [
        "git review-loop report --no-pager",
        "git --no-pager review-loop report",
        "git -c pager.review-loop=false review-loop report",
        "GIT_PAGER= git review-loop report",
        "GIT_PAGER='not-installed -R' git review-loop report",
        "git review-loop report | cat",
        "git review-loop status",
        "git review-loop run || true",
    ] {
        let shown = on_terminal(&repo, line);
        assert!(shown.contains("The count starts at one") && !shown.contains("paged"), "{line}: {shown}");
    }
}

#[test]
fn status_starts_no_process_to_choose_its_look() {
    let repo = with_blocker();
    // To hash an edited file, a snapshot asks `git config` which hooks to turn off.
    repo.commit("Work");
    repo.run("status").exits(0);
    let trace = repo.world.path("trace");
    let traced = |command: &str| {
        _ = std::fs::remove_file(&trace);
        Outcome::of(repo.command(command).env("GIT_TRACE", &trace)).exits(0);
        std::fs::read_to_string(&trace).unwrap()
    };
    let (text, json) = (traced("review-loop status"), traced("review-loop status --json"));
    assert_eq!(text.lines().count(), json.lines().count(), "{text}");
    assert!(!text.contains("git var") && !text.contains("git config"), "{text}");
}

#[test]
fn a_diff_reaches_a_pipe_byte_for_byte_and_a_terminal_without_its_escapes() {
    let (repo, _) = changed(&[APPROVE]);
    let line = "title \x1b]0;mine\x07 \u{202e} end\r";
    repo.change(line);
    repo.run("start").exits(0);
    repo.run("diff").says_on_stdout(&format!("+{line}\n"));
    for command in ["git review-loop diff", "NO_COLOR=1 git review-loop diff", "git review-loop brief a"] {
        let shown = on_terminal(&repo, command);
        assert!(
            shown.contains("+title ^[]0;mine^G <U+202E> end^M") && !shown.contains("\x1b]0"),
            "{command}: {shown:?}"
        );
    }
}

#[test]
fn a_closed_pipe_or_pager_ends_the_output_quietly() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.write("long.py", lines("a line that helps to fill a pipe", 4000));
    repo.run("run").exits(1);
    for (command, code) in
        [("diff", 0), ("report --format html", 0), ("stats", 0), ("log", 0), ("status --exit-code", 1)]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let outcome = Outcome::of(repo.command(&format!("review-loop {command}")).stdout(Stdio::from(writer)));
        assert_eq!(outcome.exits(code).stderr, "");
    }
    assert_eq!(
        on_terminal(&repo, "NO_COLOR=1 GIT_PAGER='head -n 1' git review-loop diff"),
        "diff --git a/app.py b/app.py\n"
    );
}

#[test]
fn quiet_prints_the_result_alone_and_verbose_adds_findings_and_commands() {
    let (repo, _) = changed(&[BLOCKER, RESOLVED]);
    repo.configure("[check.unit]\ncommand = 'test -f app.py'");
    assert_eq!(repo.run("run -q").exits(1).says_on_stdout("a-1").stderr, "");
    repo.run("show a-9 -q").exits(2).says_on_stderr("error: ");
    repo.change("count = 0");
    repo.run("round -v").exits(0).says_on_stderr("ran: test -f app.py").says_on_stderr("ran: sh ");
    assert!(!repo.run("status").stdout.contains("a-1"));
    repo.run("-v status").says_on_stdout("a-1  blocker  resolved");
    assert!(!repo.run("report").stdout.contains("start at zero"));
    repo.run("report -v").says_on_stdout("Fix: start at zero").says_on_stdout("runs: test -f app.py");
}

#[test]
fn on_a_terminal_each_reviewer_has_a_live_line_until_it_answers() {
    // Each answers only once the terminal has shown what it waits for.
    let after = |shown: &str| {
        format!("#!/bin/sh\nfor n in $(seq 400); do {shown} && break; sleep 0.05; done\necho '{APPROVE}'")
    };
    let (repo, a) = changed(&[]);
    let screen = repo.world.path("screen").display().to_string();
    a.will_say(&[&after(&format!("grep -q 'b: reviewing' {screen}"))]);
    repo.reviewer("b", &[&after(&format!("sed -n '/a: approve/,$p' {screen} | grep -q 'b: reviewing'"))]);
    Outcome::of(terminal(&repo, "git review-loop run").stdout(std::fs::File::create(&screen).unwrap())).exits(0);
    let shown = std::fs::read_to_string(&screen).unwrap().replace("\r\n", "\n");
    let frames = [
        r"  a: reviewing, \d+ s\n  b: reviewing, \d+ s\n\x1b\[2A\r\x1b\[J  a: approve",
        r"a: approve.*\n(  b: reviewing, \d+ s\n\x1b\[1A\r\x1b\[J)+  b: approve",
    ];
    for frame in frames {
        assert!(regex::Regex::new(frame).unwrap().is_match(&shown), "{frame} in {shown:?}");
    }

    repo.change("count = 2");
    let piped = repo.run("round").exits(0).says_on_stderr("a: approve").stderr;
    assert!(!piped.contains("reviewing") && !piped.contains('\x1b'), "{piped:?}");
    repo.change("count = 3");
    assert!(!on_terminal(&repo, "git review-loop round -q").contains("reviewing"));
}
