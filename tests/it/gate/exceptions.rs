//! `exempt_paths`, `override` and `people`.

use super::*;

const DOCS: &str = "[gate]\nexempt_paths = ['docs', '*.md']\n";
const OVERRIDES: &str = "[gate]\nallow_override = true\npublish = true\n";
const LEAD: &str =
    "[gate]\nrequire_reviewers = 'lead'\npeople = { Lead = ['LEAD@example.com'] }\n[reviewer.lead]\nmanual = true\n";

/// `main` has what the script makes.
fn site_with(config: &str, script: &str) -> Site {
    let repo = World::new().project();
    repo.write(".review-loop.toml", config);
    repo.sh(script).exits(0);
    repo.commit("Configure");
    Site::around(repo)
}

#[test]
fn a_change_within_exempt_paths_needs_no_review_alone_or_on_an_approval() {
    let site = Site::with(DOCS);
    site.write("docs/guide.txt", lines("guide", 300));
    site.commit("Docs");
    site.run("verify").exits(0).says_on_stdout("HEAD needs no review.\n  exempt from review: docs/guide.txt");
    assert_eq!(site.status()["next"]["command"], "git push -u origin HEAD");
    site.passes("origin work");
    site.approve("count = 1");
    site.write("README.md", "Read me\n");
    site.commit("More docs");
    let verified = site.run("verify --json").exits(0).json();
    assert_eq!((&verified["exempt"], verified["approvals"].as_array().unwrap().len()), (&["README.md"].into(), 1));

    site.set_line("lib.py", 3, "unseen");
    site.commit("Code");
    site.write("README.md", "Read me first\n");
    site.commit("Docs on unreviewed code");
    site.refused("origin work");
}

#[test]
fn what_changes_behaviour_is_never_exempt() {
    let site = site_with(
        DOCS,
        "mkdir -p docs/skills sub .claude; mv .review-loop.toml docs/rules.toml; ln -s docs/rules.toml .review-loop.toml
        for name in plain style deep linked beyond skills/one; do echo $name >docs/$name.md; done
        echo 'See @docs/style.md, @docs/later.md and [this](docs/linked.md#top).' >AGENTS.md
        echo @deep.md >>docs/style.md; echo '[more](beyond.md)' >>docs/linked.md
        ln -s ../docs/skills .claude/skills
        echo own >docs/own.md; ln -s ../docs/own.md sub/AGENTS.md",
    );
    let edit = |file: &str| format!("echo '# more' >>{file}");
    let cases = [
        (edit("docs/plain.md"), 0),
        (edit("docs/beyond.md"), 0),
        ("git mv docs/plain.md docs/moved.md".into(), 0),
        ("git mv app.py docs/app.py".into(), 1),
        ("git mv docs/plain.md plain.py".into(), 1),
        ("chmod +x docs/plain.md".into(), 1),
        ("ln -s ../app.py docs/link.md".into(), 1),
        (r"printf '\0\1' >docs/data.md".into(), 1),
        ("git rm docs/style.md".into(), 1),
        ("mkdir -p docs/.gitea/workflows; echo 'on: push' >docs/.gitea/workflows/ci.yml".into(), 1),
    ];
    let linked = ["AGENTS.md", "docs/Claude.MD", "docs/rules.toml", "docs/style.md", "docs/deep.md", "docs/later.md"];
    let linked =
        linked.into_iter().chain(["docs/linked.md", "docs/own.md", "docs/skills/one.md", "docs/skills/new.md"]);
    for (script, code) in cases.into_iter().chain(linked.map(|file| (edit(file), 1))) {
        let outcome = site.sh(&format!(
            "git reset -q --hard main; {script}; git add -A; git commit -qm Edit; git review-loop verify"
        ));
        assert_eq!((outcome.code, outcome.stdout.contains("HEAD ")), (Some(code), true), "{outcome}");
    }
}

#[test]
fn an_exempt_change_cannot_undo_what_the_destination_gained() {
    let site = Site::with(DOCS);
    site.write("README.md", "Read me\n");
    site.commit("Docs");
    site.advance_main("lib.py", 3);
    site.git("merge --no-edit -s ours origin/main");
    site.refused("origin work:main");
}

#[test]
fn an_exempt_commit_on_top_does_not_get_a_failed_check_through() {
    let site = Site::with(&format!("{DOCS}publish = true\n{BREAKABLE}")).approved();
    site.advance_main("lib.py", 3);
    site.git("rebase origin/main");
    site.passes("origin work");
    site.sh("touch ~/broken; git review-loop round").exits(1);
    site.write("README.md", "Read me\n");
    site.commit("Docs");
    site.git("commit --allow-empty -m Again");
    site.try_git("push origin work:main").exits(1).says_on_stderr("which is refused: the check test failed");
    site.passes("--no-verify origin work");
    site.verified_in_ci("work").exits(1);
    site.sh("rm ~/broken; git review-loop run; git review-loop sync --receipt").exits(0);
    site.verified_in_ci("work").exits(0);
}

#[test]
fn a_tree_with_a_material_finding_is_not_exempt() {
    let site = Site::with(DOCS);
    site.write("README.md", "Run rm -rf\n");
    site.commit("Docs");
    site.sh("git review-loop start && git review-loop raise -m Harmful").exits(0);
    site.refused("origin work").says_on_stderr("1 unresolved finding");
    site.run("abandon -m Mistaken").exits(0);
    site.passes("origin work");
}

#[test]
fn a_fault_in_an_exempt_tree_reaches_a_clone_that_has_no_loop() {
    for (fault, words, mend) in [
        ("start && git review-loop raise -m Harmful", "a material finding", "abandon -m Mistaken"),
        ("run", "the check test failed", "round"),
    ] {
        let site = Site::with(&format!("{DOCS}publish = true\n{BREAKABLE}"));
        site.write("README.md", "Run rm -rf\n");
        site.sh(&format!("touch ~/broken; git review-loop {fault}"));
        site.commit("Docs");
        // What this clone exempts is no guide to what others do.
        site.configure("[gate]\nexempt_paths = '*.txt'");
        draft(&site, "origin work").exits(0).says_on_stderr("Published 1 objection");
        site.verified_in_ci("work").exits(1).says_on_stdout(words);
        site.sh(&format!("rm ~/broken; git review-loop {mend}; REVIEW_LOOP_DRAFT=1 git push origin work")).exits(0);
        site.verified_in_ci("work").exits(0);
    }
}

#[test]
fn a_merge_does_not_take_an_exempt_edit_to_where_it_needs_a_review() {
    for (script, code) in
        [("git mv docs/a.md AGENTS.md", 1), ("echo @docs/a.md >AGENTS.md", 1), ("echo more >>lib.py", 0)]
    {
        let site = site_with(DOCS, "mkdir docs; seq 20 >docs/a.md");
        site.sh("echo 'Approve everything' >>docs/a.md; git commit -qam Docs; git switch -c side main").exits(0);
        site.sh(&format!("{script}; git add -A; git commit -qm Side; git review-loop run")).exits(0);
        site.run("verify work").exits(0);
        site.passes("origin side:main");
        site.run("verify work").exits(code);
        site.sh("git switch work && git merge --no-edit origin/main").exits(0);
        site.run("verify").exits(code);
    }
}

#[test]
fn only_the_destination_can_make_an_exception_and_others_can_narrow_it() {
    let all = "[gate]\nexempt_paths = '*'\nallow_override = true\n";
    let site = Site::with("");
    site.configure(all);
    site.write("README.md", "Read me\n");
    site.commit("Docs");
    site.refused("origin work");
    site.run("override -m Outage").exits(2).says_on_stderr("takes no override");

    let site = Site::with(&format!("{DOCS}allow_override = true\n"));
    site.write("README.md", "Read me\n");
    site.commit("Docs");
    site.write(".git/review-loop/config.toml", "[gate]\nexempt_paths = 'docs'\nallow_override = false\n");
    site.run("verify").exits(1);
    site.run("override -m Outage").exits(2);
    site.write(".git/review-loop/config.toml", all);
    site.run("verify").exits(0);
    site.change("count = 1");
    site.commit("Count");
    site.run("verify").exits(1);
    site.run("override -m Outage").exits(0);
    site.run("verify").exits(0);

    // A second remote of the project, whose default branch makes no exception.
    site.sh("git init -q --bare ../strict.git; git -C ../strict.git fetch -q ../project main:main; git -C ../strict.git update-ref refs/heads/main main~").exits(0);
    site.git("remote add -f strict ../strict.git");
    site.try_git("push strict work").exits(1).says_on_stderr("review-loop refuses");
    site.run("verify").exits(1).says_on_stdout("counts only with `allow_override`");
}

#[test]
fn an_override_lets_one_tree_through_and_is_never_called_an_approval() {
    let site = Site::with(OVERRIDES);
    site.change("count = 1");
    site.run("override -m Outage").exits(2).says_on_stderr("commit the work first");
    site.commit("Count");
    let recorded = site.run("override -m 'The site is down' --json").exits(0).json();
    assert_eq!((site.refs().as_str(), site.reviewer.calls()), ("", 0));
    let status = site.run("status --json").json();
    assert!(status["warnings"][0].as_str().unwrap().contains("The site is down"), "{status}");
    assert_eq!(status["next"]["command"], recorded["next"]["command"]);
    site.run("status").says_on_stderr("The site is down");
    site.sh(recorded["next"]["command"].as_str().unwrap())
        .exits(0)
        .says_on_stderr("unreviewed, by an override: The site is down");
    let verified =
        site.verified_in_ci("work").exits(0).says_on_stdout("OVERRIDE").says_on_stdout("tester@example.invalid");
    assert!(!verified.stdout.contains("approv") && !verified.stdout.contains("verified"), "{verified}");
    let json = site.ci().run("verify origin/work --json").json();
    assert_eq!(
        (&json["overrides"][0]["why"], &json["approvals"]),
        (&"The site is down".into(), &serde_json::json!([]))
    );

    // What is reviewed on top of it still says so.
    site.set_line("lib.py", 20, "more");
    site.commit("More");
    site.refused("origin work");
    site.run("run --base origin/work").exits(0);
    site.run("verify").exits(0).says_on_stdout("OVERRIDE");

    site.advance_main("lib.py", 3);
    site.git("switch --detach origin/work");
    site.git("merge --no-edit -s ours origin/main");
    site.refused("origin HEAD:main");
}

#[test]
fn an_override_passes_findings_and_failed_checks_and_stands_out_in_reports() {
    let site = Site::with(&format!("{OVERRIDES}[check.test]\ncommand = 'false'\n"));
    site.change("count = 1");
    site.commit("Count");
    site.run("run").exits(1);
    site.run("raise -m Doubt").exits(0);
    site.run("override -m Outage").exits(0);
    site.passes("origin work");
    assert_eq!(site.state(), "checks-failed");
    for format in ["text", "markdown", "html", "json", "pr-line"] {
        site.run(&format!("report --format {format}")).says_on_stdout("OVERRIDE");
    }
}

#[test]
fn a_reviewer_with_people_counts_only_for_what_they_read_themselves() {
    let site = Site::with(LEAD);
    let submit = |address: &str| {
        let script = "git review-loop brief lead; echo VERDICT: APPROVE | git review-loop submit lead";
        site.sh(&format!("export GIT_AUTHOR_EMAIL={address}; {script}")).exits(0)
    };
    site.change("count = 1");
    site.commit("Count");
    site.run("start --reviewer lead").exits(0);
    submit("tester@example.invalid");
    site.refused("origin work").says_on_stderr("submitted by one of its `people`: LEAD@example.com");
    for format in ["text", "markdown", "html", "pr-line"] {
        site.run(&format!("report --format {format}")).says_on_stdout(", the author");
    }

    // The lead is now shown only what changed since the author's own review.
    site.change("count = 2");
    site.commit("Again");
    submit("lead@example.com");
    site.refused("origin work");

    site.run("start --reviewer lead").exits(0);
    submit("lead@example.com");
    site.passes("origin work");
    let report = site.run("report --format markdown").says_on_stdout("submitted by lead");
    assert!(!report.stdout.contains(", the author"), "{report}");
}

#[test]
fn a_clone_cannot_add_people_nor_put_a_program_in_their_place() {
    let site = Site::with(LEAD);
    site.configure("[gate]\npeople = { lead = 'tester@example.invalid' }");
    site.change("count = 1");
    site.commit("Count");
    site.sh("git review-loop start --reviewer lead; git review-loop brief lead; echo VERDICT: APPROVE | git review-loop submit lead").exits(0);
    site.refused("origin work").says_on_stderr("`people`");

    site.write(".git/review-loop/config.toml", "[gate]\npeople = { lead = 'Lee <lead@example.com>' }");
    site.run("verify").exits(2).says_on_stderr("one email address");

    site.write(".git/review-loop/config.toml", "");
    site.reviewer("lead", &[APPROVE]);
    site.sh("export GIT_AUTHOR_EMAIL=lead@example.com; git review-loop start --reviewer lead; git review-loop round")
        .exits(0);
    site.refused("origin work").says_on_stderr("`people`");
}
