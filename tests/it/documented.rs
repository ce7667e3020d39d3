//! The commands in the README and the manual work as they are written.
//!
//! Others run the rest: `.ci/` those that begin with cargo, `sharing::stored` those of the format's page, and
//! `gate::managers` the hook managers' files.

use std::path::Path;

use crate::support::*;

/// Raises two findings in a first review of the upload, and is content with whatever comes later.
const CODEX: &str = r#"
brief=$(cat)
ids=$(echo "$brief" | sed -n 's/^First answer each of \(.*\) on a line.*/\1/p' | tr -d ,)
reply='VERDICT: APPROVE'
for id in $ids; do reply="$id resolved\\n$reply"; done
if [ -z "$ids" ] && [ ! -e "$HOME/content" ]; then
    reply='[blocker] src/upload.rs:1 The body is consumed\n[should] src/upload.rs:2 No cap\nVERDICT: CHANGES'
fi
printf '{"type":"item.completed","item":{"type":"agent_message","text":"%s"}}\n{"type":"turn.completed"}\n' "$reply"
"#;
const CLAUDE: &str =
    r#"cat >/dev/null; echo '{"type":"result","subtype":"success","is_error":false,"result":"VERDICT: APPROVE"}'"#;

fn pages() -> Vec<(String, String)> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = std::fs::read_dir(top.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages =
        docs.filter(|path| path.extension().is_some_and(|extension| extension == "md")).chain([top.join("README.md")]);
    pages
        .map(|path| (path.file_name().unwrap().to_str().unwrap().to_owned(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

/// The branch `retry` with a new file, a remote with a pull request for it, and scripts for agents.
fn scene() -> Repo {
    let repo = World::new().project();
    repo.publish();
    repo.git("switch -c retry");
    repo.git("commit --allow-empty -m Begin");
    repo.git("push origin HEAD:refs/pull/482/head");
    repo.write("src/upload.rs", "send(body);\nretry();\n");
    repo.world.script("codex", CODEX);
    repo.world.script("claude", CLAUDE);
    repo.world.script("edit", "echo '// fixed' >>\"$1\"");
    repo.world
        .script("gh", &format!(r#"echo '{{"baseRefName":"main","headRefOid":"{}"}}'"#, repo.git("rev-parse HEAD")));
    repo
}

/// The tool may say that work remains, but must not refuse. Any other program must succeed.
#[track_caller]
fn assert_works(repo: &Repo, page: &str, command: &str) {
    let outcome = repo.sh(&format!("EDITOR=edit\n{command}"));
    let allowed: &[i32] = if command.contains("git review-loop") { &[0, 1] } else { &[0] };
    assert!(allowed.contains(&outcome.code.unwrap()) && !outcome.stderr.contains("error:"), "in {page}: {outcome}");
}

#[test]
fn each_pages_commands_run_in_order() {
    for (page, text) in pages().into_iter().filter(|(page, _)| page != "format.md") {
        let blocks = text.split("```sh\n").skip(1).filter_map(|block| block.split("```").next());
        let commands = blocks.filter(|block| !block.starts_with("# .")).flat_map(str::lines);
        let commands: Vec<&str> = commands.filter(|line| !line.is_empty() && !line.contains("cargo ")).collect();
        if commands.is_empty() {
            continue;
        }
        let mut repo = scene();
        if ["sharing.md", "gate.md", "reports.md"].contains(&page.as_str()) {
            repo.sh("touch $HOME/content; git review-loop run; git add -A; git commit -m Retry").exits(0);
        }
        for command in commands {
            if command.contains("# in another clone") {
                repo = repo.world.clone_as("another");
            } else if command.starts_with("git review-loop mark codex-2") && page == "README.md" {
                repo.sh("edit src/upload.rs").exits(0);
            }
            assert_works(&repo, &page, &command.replace("[REV]", "HEAD"));
        }
    }
}

#[test]
fn each_command_in_a_table_runs() {
    for (page, text) in pages() {
        let cells = text.lines().filter(|line| line.starts_with('|')).flat_map(|line| line.split('|'));
        let commands = cells.filter_map(|cell| cell.trim().strip_prefix('`')?.strip_suffix('`'));
        let is_whole = |command: &&str| {
            command.starts_with("git review-loop ") && !command.contains(|c: char| c == '`' || c.is_uppercase())
        };
        for command in commands.filter(is_whole) {
            let repo = scene();
            repo.write("plan.md", "# Context\n\nRetry uploads.\n");
            repo.write("audit.md", "VERIFIED PASS\n");
            repo.commit("Retry");
            repo.sh("touch $HOME/content; git review-loop run").exits(0);
            assert_works(&repo, &page, command);
        }
    }
}

#[test]
fn each_command_and_flag_that_is_mentioned_exists() {
    let nowhere = World::new().at("nowhere");
    let mut helps = std::collections::HashMap::new();
    for (page, text) in pages() {
        for mention in text.split("`git review-loop ").skip(1).filter_map(|rest| rest.split(['`', '&', '|']).next()) {
            let words: Vec<&str> = mention.split_whitespace().collect();
            let is_name = |word: &&&str| word.starts_with(|c: char| c.is_ascii_lowercase());
            let depth = if ["hook", "agent", "man"].contains(&words[0]) { 2 } else { 1 };
            let command = words.iter().take(depth).take_while(is_name).copied().collect::<Vec<_>>().join(" ");
            let help =
                helps.entry(command.clone()).or_insert_with(|| nowhere.run(&format!("{command} -h")).exits(0).stdout);
            for flag in words.iter().filter(|word| word.starts_with("--") && word.len() > 2) {
                assert!(help.contains(flag.split('=').next().unwrap()), "{page} names {flag} for `{command}`");
            }
        }
    }
}

#[test]
fn each_link_between_pages_leads_somewhere() {
    for (page, text) in pages() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(if page == "README.md" { "" } else { "docs" });
        for link in text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            assert!(link.contains("://") || folder.join(link).exists(), "{page} links to {link}");
        }
    }
}
