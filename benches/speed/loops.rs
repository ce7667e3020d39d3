//! Writes stored loops directly, as copies of one that the tool wrote, so they stay in its format.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::repo::{FILES, Repo, commit_header, content_of, expect, inline_file, path_of};

/// The only loop of a repository.
struct Template {
    head: String,
    id: String,
    message: String,
    /// Paths and contents, each after all that it names: the contract, the events by their clock, then the rest.
    files: Vec<(String, String)>,
}

fn hash(content: &str) -> String {
    gix::objs::compute_hash(gix::hash::Kind::Sha1, gix::objs::Kind::Blob, content.as_bytes()).unwrap().to_string()
}

fn clock_of(content: &str) -> Option<u64> {
    serde_json::from_str::<Value>(content).ok()?["clock"].as_u64()
}

fn event_path(folder: &str, id: &str) -> String {
    format!("{folder}/{}/{id}.json", &id[..2])
}

fn create_refs(branch: &str, id: &str, head: &str) -> String {
    ["review-loop", "review-loop-local"]
        .map(|space| format!("create refs/{space}/{branch}/{id}/{} {head}\n", &head[..12]))
        .concat()
}

impl Template {
    fn of(repo: &Repo) -> Self {
        let head = repo.git("for-each-ref --format=%(objectname) refs/review-loop");
        let read = |path: &str| {
            let content = repo.git_command(&format!("cat-file blob {head}:{path}")).output().unwrap().stdout;
            (path.to_owned(), String::from_utf8(content).unwrap())
        };
        let mut files: Vec<_> = repo.git(&format!("ls-tree -r --name-only {head}")).lines().map(read).collect();
        files.sort_by_key(|(path, content)| (path != "contract.json", clock_of(content).unwrap_or(u64::MAX)));
        let message = repo.git(&format!("log -1 --format=%B {head}")) + "\n";
        Self { id: hash(&files[0].1)[..12].to_owned(), head, message, files }
    }
}

/// Adds approved loops, each on a branch and with a change of its own, and packs the refs as `git gc` does.
/// HEAD is the commit that the one loop so far approves.
pub fn add_loops(repo: &Repo, count: usize) {
    let template = Template::of(repo);
    let (old_commit, old_tree, base) =
        (repo.git("rev-parse HEAD"), repo.git("rev-parse HEAD^{tree}"), repo.git("rev-parse main"));
    let mut stream = String::new();
    for index in 0..count {
        let file = index * (FILES / count) + 1;
        stream += &commit_header("refs/import", index + 1, "Other work");
        _ = write!(stream, "from {base}\n{}", inline_file(&path_of(file), &content_of(file, "other")));
    }
    let commits = repo.import(&stream);
    let trees = repo.feed("cat-file --batch-check=%(objectname)", &(commits.join("^{tree}\n") + "^{tree}\n"));

    let (mut stream, mut ids) = (String::new(), Vec::new());
    for (index, (commit, tree)) in commits.iter().zip(trees.lines()).enumerate() {
        let mut swaps = vec![
            ("\"work\"".to_owned(), format!("\"other-{index}\"")),
            (old_commit.clone(), commit.clone()),
            (old_tree.clone(), tree.to_owned()),
        ];
        let swap = |text: &str, swaps: &[(String, String)]| {
            swaps.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new))
        };
        let mut files = String::new();
        for (path, old) in &template.files {
            let new = if path.starts_with("texts/") { old.clone() } else { swap(old, &swaps) };
            let (mut path, id) = (path.clone(), hash(&new));
            if path == "contract.json" {
                swaps.push((template.id.clone(), id[..12].to_owned()));
                ids.push(id[..12].to_owned());
            } else if let Some((folder, _)) = path.split_once('/') {
                swaps.push((hash(old), id.clone()));
                path = event_path(folder, &id);
            }
            files += &inline_file(&path, &new);
        }
        stream += &commit_header("refs/import", index + 1, &swap(&template.message, &swaps));
        _ = write!(stream, "from {commit}\ndeleteall\n{files}");
    }
    let heads = repo.import(&stream);
    let refs =
        ids.iter().zip(&heads).enumerate().map(|(index, (id, head))| create_refs(&format!("other-{index}"), id, head));
    repo.feed("update-ref --stdin", &(refs.collect::<String>() + "delete refs/import\n"));
    repo.git("pack-refs --all");
    // A copy that the tool took for damaged would be skipped too quickly.
    expect(&mut repo.tool_command(&format!("verify {}", commits[count / 2])), 0);
}

/// Adds notes to the only loop, until it has this many events.
pub fn grow_to(repo: &Repo, events: usize) {
    repo.tool("note -m A-note-for-whoever-comes-next");
    let template = Template::of(repo);
    let present: Vec<&String> =
        template.files.iter().map(|(_, text)| text).filter(|text| clock_of(text).is_some()).collect();
    let mut last = present[present.len() - 1].clone();
    let mut note: Value = serde_json::from_str(&last).unwrap();
    let mut stream = commit_header("refs/import", 1, &template.message) + &format!("from {}\n", template.head);
    for _ in present.len()..events {
        note["parents"] = json!([hash(&last)]);
        note["clock"] = json!(note["clock"].as_u64().unwrap() + 1);
        last = serde_json::to_string_pretty(&note).unwrap() + "\n";
        stream += &inline_file(&event_path("decisions", &hash(&last)), &last);
    }
    let head = repo.import(&stream).remove(0);
    repo.forget_loops();
    repo.feed("update-ref --stdin", &(create_refs("work", &template.id, &head) + "delete refs/import\n"));
    assert!(repo.tool("log").matches("A-note").count() > events - 10, "the tool does not read the copies");
}
