//! The commands in the README and the manual work as they are written, and print what the manual shows.
//!
//! Others run the rest: `.ci/` those that begin with cargo, `sharing::stored` those of the format's page, and
//! `gate::managers` the hook managers' files.

use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use crate::support::*;

const TOP: &str = env!("CARGO_MANIFEST_DIR");

const UPLOAD: &str = "def upload(stream):\n    return send(stream.read())\n";
const RETRY: &str = "def upload(stream, attempts):
    for _ in range(attempts):
        if send(stream.read()):
            return True
";

/// Reads the stream before the loop. Once that is done, it adds a comment.
const EDIT: &str = r#"
if grep -q 'if send(stream.read())' "$1"; then
    fixed=$(awk '/for _ in/ { print "    body = stream.read()" } { sub(/send\(stream.read\(\)\)/, "send(body)"); print }' "$1")
    echo "$fixed" >"$1"
else
    echo '# Retries on any failure.' >>"$1"
fi
"#;

/// Raises two findings in a first review of the upload, and gives way to any answer but a guess.
/// As the fixer, it edits the upload.
const CODEX: &str = r#"
case $1 in --version | login) echo codex-cli 0.177.3; exit ;; esac
brief=$(cat)
ids=$(echo "$brief" | sed -n 's/^First answer each of \(.*\) on a line.*/\1/p' | tr -d ,)
answers= reply='VERDICT: APPROVE'
for id in $ids; do
    case $id$brief in
    codex-2*Nobody*) answers="$answers$id still open: upload_all passes no cap\\n" reply='VERDICT: CHANGES' ;;
    *) answers="$answers$id resolved\\n" ;;
    esac
done
if [ -z "$ids" ] && [ ! -e "$HOME/content" ]; then
    reply='[blocker] upload.py:3 A retry sends an empty body. Fix: read the stream once, before the loop'
    reply="$reply"'\n[should] upload.py:2 The number of attempts has no cap\nVERDICT: CHANGES'
fi
case $* in *workspace-write*) edit "$HOME/../project/upload.py"; answers= reply=Done. ;; esac
printf '{"type":"item.completed","item":{"type":"agent_message","text":"%s"}}\n{"type":"turn.completed"}\n' "$answers$reply"
"#;
const CLAUDE: &str =
    r#"cat >/dev/null; echo '{"type":"result","subtype":"success","is_error":false,"result":"VERDICT: APPROVE"}'"#;

/// Has one old complaint, and a new one about the caller once the upload takes another argument.
const MYPY: &str = r#"
echo 'lib.py:7: error: Function is missing a type annotation  [no-untyped-def]'
if grep -q attempts upload.py; then
    echo 'app.py:12: error: Missing positional argument "attempts" in call to "upload"  [call-arg]'
fi
exit 1
"#;

/// Each page's path from the top, and its text.
fn pages() -> Vec<(String, String)> {
    let (mut pages, mut paths) = (Vec::new(), vec![PathBuf::from("README.md"), PathBuf::from("docs")]);
    while let Some(path) = paths.pop() {
        let full = Path::new(TOP).join(&path);
        if full.is_dir() {
            paths.extend(full.read_dir().unwrap().map(|entry| path.join(entry.unwrap().file_name())));
        } else if path.extension().is_some_and(|extension| extension == "md") {
            pages.push((path.to_str().unwrap().to_owned(), std::fs::read_to_string(full).unwrap()));
        }
    }
    pages
}

/// The page's commands in order, each with the output that a `console` block shows under it.
fn commands(text: &str) -> Vec<(&str, String)> {
    let mut commands: Vec<(&str, String)> = Vec::new();
    for block in text.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", script) if !script.starts_with("# .") => {
                let lines = script.lines().filter(|line| !line.is_empty() && !line.contains("cargo "));
                commands.extend(lines.map(|line| (line, String::new())));
            }
            ("console", session) => {
                for line in session.lines() {
                    match line.strip_prefix("$ ") {
                        Some(command) => commands.push((command, String::new())),
                        None => commands.last_mut().unwrap().1 += &format!("{line}\n"),
                    }
                }
            }
            _ => {}
        }
    }
    commands
}

/// A project with one commit on `main`, and scripts for the agents and the editor.
fn project() -> Repo {
    let repo = World::new().project();
    repo.write("upload.py", UPLOAD);
    repo.commit("Upload");
    repo.world.script("codex", CODEX);
    repo.world.script("claude", CLAUDE);
    repo.world.script("edit", EDIT);
    repo
}

/// The branch `retry` with an uncommitted change, and a remote with a pull request for it.
fn scene() -> Repo {
    let repo = project();
    repo.publish();
    repo.git("switch -c retry");
    repo.git("commit --allow-empty -m Begin");
    repo.git("push origin HEAD:refs/pull/482/head");
    repo.write("upload.py", RETRY);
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

/// Compares both streams together, as a terminal shows them. Hashes and times may differ, and `…` stands for any text.
#[track_caller]
fn assert_prints(repo: &Repo, page: &str, command: &str, shown: &str) {
    let varying = Regex::new(r"\b[0-9a-f]{8,}\b|\b[0-9]+ s\b|[0-9-]{10}T[0-9:]{8}Z| +").unwrap();
    let steady = |text: &str| varying.replace_all(text, "_").into_owned();
    let pattern = regex::escape(&steady(shown)).replace('…', "(?s:.*)");
    let printed = repo.sh(&format!("exec 2>&1\n{command}")).stdout;
    assert!(
        Regex::new(&format!("^{pattern}$")).unwrap().is_match(&steady(&printed)),
        "{page} shows for `{command}`:\n{shown}\nbut it prints:\n{printed}"
    );
}

#[test]
fn each_pages_commands_run_in_order_and_print_what_it_shows() {
    for (page, text) in pages().into_iter().filter(|(page, _)| page != "docs/internals/format.md") {
        let commands = commands(&text);
        if commands.is_empty() {
            continue;
        }
        let mut repo = scene();
        if ["docs/guide/team.md", "docs/reference/sharing.md"].contains(&page.as_str()) {
            repo.sh("git review-loop run -m 'Retry uploads' || edit upload.py; git review-loop round").exits(0);
            repo.commit("Retry uploads");
        } else if page == "docs/guide/tests-and-linters.md" {
            repo.world.script("mypy", MYPY);
            repo.world.script("python3", "exit 0");
            repo.write("pyproject.toml", "[tool.mypy]\n[tool.pytest.ini_options]\n");
            repo.write("tests/test_upload.py", "def test_upload():\n    assert upload\n");
            repo.sh("touch $HOME/content").exits(0);
        }
        for (command, shown) in commands {
            if command.contains("# in another clone") {
                repo = repo.world.clone_as("another");
            }
            if shown.is_empty() {
                assert_works(&repo, &page, command);
            } else {
                assert_prints(&repo, &page, command, &shown);
            }
        }
    }
}

#[test]
fn the_readmes_first_minutes_end_in_a_push_through_the_hook() {
    let readme = std::fs::read_to_string(Path::new(TOP).join("README.md")).unwrap();
    for is_new in [false, true] {
        let mut repo = project();
        if is_new {
            repo.world.at("origin.git").git("init --bare");
            repo.git("remote add origin ../origin.git");
        } else {
            repo.publish();
            repo = repo.world.clone_as("clone");
        }
        repo.write("upload.py", RETRY);
        for (command, _) in commands(&readme) {
            // Only a new repository needs this one.
            if is_new || !command.contains("review-loop baseline") {
                assert_works(&repo, "README.md", command);
            }
        }
        assert_eq!(repo.git("rev-parse @{upstream}"), repo.git("rev-parse HEAD"));
        repo.change("unreviewed");
        repo.commit("More");
        repo.try_git("push").exits(1).says_on_stderr("review-loop refuses");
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

/// The anchor of each heading, as GitHub makes it.
fn anchors(text: &str) -> Vec<String> {
    let (mut anchors, mut words) = (Vec::new(), String::new());
    for event in Parser::new(text) {
        match event {
            Event::Start(Tag::Heading { .. }) => words.clear(),
            Event::Text(text) | Event::Code(text) => words += &text.to_lowercase().replace(' ', "-"),
            Event::End(TagEnd::Heading(_)) => {
                anchors.push(words.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect());
            }
            _ => {}
        }
    }
    anchors
}

fn links(text: &str) -> Vec<String> {
    let target = |event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.into_string()),
        _ => None,
    };
    Parser::new_ext(text, Options::ENABLE_TABLES).filter_map(target).collect()
}

#[test]
fn each_relative_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for (page, text) in pages() {
        let here = Path::new(TOP).join(&page);
        for link in links(&text).into_iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { here.clone() } else { here.parent().unwrap().join(file) };
            let has_heading = || anchors(&std::fs::read_to_string(&target).unwrap()).contains(&anchor.to_owned());
            if !(target.exists() && (anchor.is_empty() || has_heading())) {
                broken.push(format!("{page}: {link}"));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let links = links(&std::fs::read_to_string(Path::new(TOP).join("README.md")).unwrap());
    for (page, _) in pages().into_iter().filter(|(page, _)| page != "README.md") {
        assert!(links.contains(&page), "{page}");
    }
}

#[test]
fn each_config_in_the_manual_is_accepted() {
    for (page, text) in pages() {
        for config in text.split("```toml\n").skip(1).filter_map(|block| block.split("```").next()) {
            let repo = scene();
            repo.write(".review-loop.toml", config);
            assert_works(&repo, &page, "git review-loop start -m Retry");
        }
    }
}
