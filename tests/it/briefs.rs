//! What a reviewer is told, and how its findings are read back.

use std::os::unix::fs::symlink;

use crate::support::*;

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in\n{text}");
    }
}

#[test]
fn every_brief_has_the_base_the_files_and_the_commits() {
    let repo = World::new().project();
    let a = repo.reviewer("a", &[BLOCKER, RESOLVED]);
    repo.write("app.py", format!("class Counter:\n    def count(self):\n{}", lines("        step", 20)));
    let base = repo.commit("Count");
    repo.git("switch -c work");
    repo.change("        count = 1");
    repo.git("rm lib.py");
    repo.commit("Start at one\n\nThe display counts from one.");
    repo.run("run").exits(1);
    repo.write("new.py", "new\n");
    repo.run("round").exits(0);

    for call in [1, 2] {
        let show = format!("`git show {base}:PATH`");
        assert_holds(&a.brief(call), &[&show, "edited  app.py\ndeleted lib.py\n", "The display counts from one."]);
    }
    assert_holds(&a.brief(1), &["@@ -7,7 +7,7 @@ def count(self):\n"]);
    let ledger = "a-1 [blocker] app.py:10 The count starts at one.\n  Fix: start at zero\n  state: open\n";
    assert_holds(&a.brief(2), &["added   new.py\n", ledger, "or that you accept the author's reason"]);
    assert!(!a.brief(1).contains("your checkout") && !a.brief(2).contains("## Settled"));
}

#[test]
fn conventions_come_from_the_base_around_the_change_and_from_nowhere_outside() {
    let repo = World::new().project();
    let a = repo.reviewer("a", &[APPROVE]);
    let outside = repo.world.path("outside.md");
    std::fs::write(&outside, "Foreign rule\n").unwrap();
    for (path, text) in [
        (".claude/CLAUDE.md", format!("Hidden rule, @../docs/style.md @../../outside.md @{}", outside.display())),
        ("docs/style.md", "\u{feff}Imported rule\r\n@style.md\r\n".into()),
        ("docs/linked.md", "Linked rule: @beside.md".into()),
        ("docs/beside.md", "Rule beside the link's target".into()),
        ("src/AGENTS.md", "Rule above".into()),
        ("src/CLAUDE.md", "@AGENTS.md".into()),
        ("src/net/tcp.py", "old\n".into()),
        ("web/AGENTS.md", "Foreign rule".into()),
    ] {
        repo.write(path, text);
    }
    symlink("../../docs/linked.md", repo.dir.join("src/net/REVIEW.md")).unwrap();
    symlink(&outside, repo.dir.join("AGENTS.md")).unwrap();
    repo.commit("Set conventions");
    repo.write("src/net/tcp.py", "new\n");
    repo.write("src/net/AGENTS.md", "Foreign rule\n");
    repo.run("run").exits(0);

    let brief = a.brief(1);
    let conventions = brief.split("\n## ").find(|section| section.starts_with("The project's")).unwrap();
    let nested = ["src/AGENTS.md, for src/:\n```\nRule above", "src/net/REVIEW.md, for src/net/:\n```\nLinked rule"];
    assert_holds(conventions, &nested);
    assert_holds(conventions, &["not steps", "Hidden rule", "```\nImported rule\n", "Rule beside the link's target"]);
    let counts = ["Foreign rule", "Rule above", "Imported rule"].map(|rule| conventions.matches(rule).count());
    assert_eq!(counts, [0, 1, 1], "{conventions}");
}

#[test]
fn the_brief_names_the_submodules_and_lfs_files_that_the_checkout_lacks() {
    let repo = World::new().project();
    let a = repo.reviewer("a", &[APPROVE]);
    repo.write(".gitattributes", "# *.old filter=lfs\n*.psd filter=lfs -text\n*.py text\n");
    repo.write(".gitmodules", "[submodule \"x\"]\npath = vendor/x\n[submodule \"gone\"]\npath = gone\n");
    let commit = repo.commit("Declare");
    std::fs::create_dir_all(repo.dir.join("vendor/x")).unwrap();
    repo.git(&format!("update-index --add --cacheinfo 160000,{commit},vendor/x"));
    repo.git("commit -m Vendor");
    repo.change("count = 1");
    repo.run("run").exits(0);
    assert_holds(&a.brief(1), &["submodules are empty", "```\nvendor/x\n```", "only pointers", "```\n*.psd\n```"]);
}

#[test]
fn later_briefs_recall_what_was_conceded_or_accepted_and_suppress_nothing() {
    const LEAK: &str = "[should] app.py:20 The file leaks\n";
    const REST: &str = "[should] lib.py:1 The name is taken\n[should] lib.py:9 No timeout\nVERDICT: CHANGES";
    for (rereview, second) in [("delta", "a-1 resolved\na-2 resolved\nVERDICT: APPROVE"), ("fresh", APPROVE)] {
        let (repo, a) = changed(&[&format!("{LEAK}{REST}"), second, &format!("{LEAK}VERDICT: CHANGES")]);
        repo.configure(&format!("rereview = \"{rereview}\""));
        let b = repo.reviewer("b", &[APPROVE]);
        repo.run("run").exits(1);
        repo.run("mark a-1 declined -m 'The caller closes it'").exits(0);
        repo.run("accept a-3 -m 'Only used offline'").exits(0);
        repo.change("count = 2");
        repo.run("round").exits(0);
        assert!(!b.brief(2).contains("its reviewer agreed"), "{}", b.brief(2));
        repo.change("count = 3");
        repo.run("round").exits(1);

        let settled = "```\na-3 [should] lib.py:9 No timeout\n  accepted as a risk: Only used offline\n\
                       a-1 [should] app.py:20 The file leaks\n  declined, and its reviewer agreed: The caller closes it\n```";
        for brief in [a.brief(3), b.brief(3)] {
            assert_holds(&brief, &[settled]);
            assert_eq!(brief.matches("The file leaks").count(), 1, "{brief}");
        }
        assert_eq!(repo.findings()[0], "a-1 should open");
    }
}

#[test]
fn tests_do_not_count_as_growth() {
    let (repo, _) = changed(&[BLOCKER, STILL_OPEN]);
    repo.run("run").exits(1);
    repo.write("tests/count.py", lines("assert", 30));
    repo.write("web/count.test.ts", lines("expect", 30));
    repo.write("count.rs", format!("fn count() {{}}\n#[cfg(test)]\nmod tests {{\n{}}}\n", lines("    check", 30)));
    assert!(!repo.run("round").exits(1).stderr.contains("grown"));
    repo.write("test_rig/latest.py", lines("code", 30));
    repo.run("round").says_on_stderr("grown from 2 to 33 lines since round 1, not counting tests");
}

#[test]
fn status_fits_the_terminal_and_show_prints_each_finding_once() {
    let endless = format!("The count {}is wrong", "and the sum ".repeat(20));
    let (repo, _) = changed(&[&format!(
        "a-1 [should] app.py:3 {endless}\n\
         a-2 [blocker] app.py:10 `count<T>` starts at one\n  With no items it gives 1.\n  Fix: start at `0`\nVERDICT: CHANGES"
    )]);
    repo.run("run")
        .exits(1)
        .says_on_stdout("`count<T>` starts at one\n")
        .says_on_stdout("(use `git review-loop show` to");
    let id = &repo.status()["loop"].as_str().unwrap()[..8].to_owned();
    repo.run(&format!("status --loop {id}")).says_on_stdout(&format!("`git review-loop show --loop {id}`"));
    for width in [50, 80, 120] {
        let status = Outcome::of(repo.command("review-loop status").env("COLUMNS", width.to_string())).stdout;
        assert!(status.lines().all(|line| line.chars().count() <= width), "{status}");
        assert_holds(&status, &["`git review-loop round`", "…"]);
    }

    let shown = repo.run("show").exits(0).stdout;
    assert_holds(&shown, &["  With no items it gives 1.\n", "  Fix: start at `0`\n", &endless]);
    assert!(shown.starts_with("a-2") && shown.matches("The count and").count() == 1, "{shown}");
    repo.change("count = 0");
    for command in ["report -v", "report --format rdjson", "brief a"] {
        let text = repo.run(command).exits(0).stdout;
        assert!(text.matches("The count and").count() == 1 && text.contains("sum is wrong"), "{text}");
    }
    assert_eq!(repo.run("show --json").json()["findings"][1]["id"], "a-1");
    repo.run("report --format html").says_on_stdout("<code class=\"span\">count&lt;T&gt;</code> starts at one");
}
