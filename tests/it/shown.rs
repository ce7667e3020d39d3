//! Reviewers are shown all that they approve, and what they are not shown is listed.

use crate::support::{APPROVE, Repo, Scripted, World, changed, lines};

/// Runs a script on `main`, commits, and comes back to `work`.
fn on_main(repo: &Repo, script: &str) {
    repo.git("switch main");
    repo.sh(script).exits(0);
    repo.commit("Move on");
    repo.git("switch work");
}

/// The change has a fix on line 5 of `lib.py`, and is committed.
fn with_fix() -> (Repo, Scripted) {
    let (repo, a) = changed(&[APPROVE]);
    repo.set_line("lib.py", 5, "require_admin()");
    repo.commit("Fix");
    (repo, a)
}

/// Rebases on `main`, and resolves the conflict with a script.
fn rebase(repo: &Repo, resolution: &str) {
    repo.try_git("rebase main").exits(1);
    repo.sh(&format!("{resolution} && git add -A && git rebase --continue")).exits(0);
}

const EDIT: &str = "sed 's/^lib 5$/other/' lib.py >new && mv new lib.py";

#[test]
fn a_fix_that_a_conflict_dropped_is_shown_and_never_carried() {
    let renamed = format!("{EDIT} && git mv lib.py moved.py");
    for (upstream, resolution) in [
        (EDIT, "git checkout main -- lib.py"),
        (EDIT, "git rm -f lib.py"),
        (EDIT, "git checkout main -- lib.py && git mv lib.py moved.py"),
        ("git rm lib.py", "git rm lib.py"),
        (&renamed, "git checkout main -- moved.py"),
    ] {
        let (repo, a) = with_fix();
        repo.run("run").exits(0);
        on_main(&repo, upstream);
        rebase(&repo, resolution);
        repo.run("diff --delta").exits(0).says_on_stdout("\n-require_admin()\n");
        repo.run("carry -m rebase").exits(2).says_on_stderr("cannot be carried");
        repo.run("round").exits(0);
        let brief = a.brief(2);
        assert!(brief.contains("\n-require_admin()\n") && !brief.contains("count = 1"), "{resolution}: {brief}");
    }
}

#[test]
fn a_resolution_shows_what_it_added_and_only_what_it_dropped() {
    let (repo, a) = with_fix();
    repo.set_line("lib.py", 25, "kept()");
    repo.git("commit --all --amend --no-edit");
    repo.run("run").exits(0);
    on_main(&repo, EDIT);
    rebase(&repo, "git show work:lib.py | sed 's/require_admin/allow_all/' >lib.py");
    repo.run("round").exits(0);
    let brief = a.brief(2);
    assert!(brief.contains("-other\n+allow_all()\n") && brief.contains("-require_admin()\n+allow_all()\n"), "{brief}");
    assert!(!brief.contains("-kept()"), "{brief}");
}

#[test]
fn a_reviewer_with_paths_is_asked_when_a_conflict_drops_its_only_edit() {
    let (repo, _) = with_fix();
    let guard = repo.reviewer("guard", &[APPROVE]);
    repo.configure("paths = ['lib.py']");
    repo.run("run --reviewer a --reviewer guard").exits(0);
    on_main(&repo, EDIT);
    rebase(&repo, "git checkout main -- lib.py");
    repo.run("round").exits(0);
    assert!(guard.brief(2).contains("\n-require_admin()\n"), "{}", guard.brief(2));
    repo.run("status --exit-code").exits(0);
    repo.run("verify").exits(0);
}

#[test]
fn a_reviewer_with_paths_sees_what_was_dropped_from_a_renamed_file() {
    let (repo, _) = with_fix();
    let guard = repo.reviewer("guard", &[APPROVE]);
    repo.configure("paths = ['*.py']");
    repo.run("run --reviewer guard").exits(0);
    on_main(&repo, &format!("{EDIT} && git mv lib.py moved.py"));
    rebase(&repo, "git checkout main -- moved.py && echo more >>moved.py");
    repo.run("round").exits(0);
    assert!(guard.brief(2).contains("\n-require_admin()\n"), "{}", guard.brief(2));
}

fn utf_16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn source_with_a_nul_or_in_utf_16_is_shown_and_its_diff_applies() {
    let repo = World::new().project();
    let a = repo.reviewer("a", &[APPROVE]);
    repo.write("edited.ps1", utf_16("one\ntwo\n", u16::to_le_bytes));
    repo.write("recoded.ps1", "same\n");
    repo.commit("Scripts");
    repo.git("switch -c work");
    repo.write("key.js", "const sep = '\0';\nhidden();\n");
    repo.write("edited.ps1", utf_16("one\nzwölf\n", u16::to_le_bytes));
    repo.write("new.ps1", utf_16("big end\n", u16::to_be_bytes));
    repo.write("recoded.ps1", utf_16("same\n", u16::to_le_bytes));
    repo.write("zeros.bin", [0; 100]);
    repo.commit("Work");
    repo.run("run").exits(0);
    let brief = a.brief(1);
    for shown in ["+const sep = '\\x00';\n+hidden();", "-two\n+zwölf\n", "+big end\n", "the new file from UTF-16LE"] {
        assert!(brief.contains(shown), "{shown}: {brief}");
    }
    repo.run("report").exits(0).says_on_stdout("name and size of zeros.bin\n");
    repo.sh("git review-loop diff >../patch && git switch main && git apply --index ../patch").exits(0);
    assert_eq!(repo.git("write-tree"), repo.git("rev-parse work^{tree}"));
}

#[test]
fn content_that_a_submodule_or_an_lfs_pointer_names_is_listed_as_unread() {
    let (repo, a) = changed(&[APPROVE]);
    repo.write("model.onnx", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n");
    repo.sh("git init sub && git -C sub commit --allow-empty -m One").exits(0);
    repo.commit("Add both");
    repo.run("run").exits(0);
    let brief = a.brief(1);
    assert!(
        brief.contains("+Subproject commit") && brief.contains("Not shown: the content that sub points"),
        "{brief}"
    );
    for format in ["text", "json", "markdown", "sarif", "html"] {
        repo.run(&format!("report --format {format}")).exits(0).says_on_stdout("name and size of model.onnx, sub");
    }
}

#[test]
fn a_file_too_large_to_merge_keeps_its_approval_until_a_rebase_and_is_then_reviewed_again() {
    let repo = World::new().project();
    let a = repo.reviewer("a", &[APPROVE]);
    let rows = lines(&"a".repeat(1 << 20), 33);
    repo.write("data.csv", &rows);
    repo.commit("Data");
    repo.git("switch -c work");
    repo.write("data.csv", format!("ours\n{rows}"));
    repo.commit("Ours");
    repo.run("run").exits(0);
    on_main(&repo, "echo theirs >>data.csv");
    repo.run("status --exit-code").exits(0);
    repo.run("verify").exits(0);
    repo.git("rebase main");
    repo.run("verify").exits(1);
    repo.run("round").exits(0);
    repo.run("verify").exits(0);
    assert_eq!(a.calls(), 2);
}
