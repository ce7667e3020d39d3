//! The files that instruct agents or CI under another name: those that an instruction file links to or imports.

use std::collections::HashSet;

use anyhow::Result;
use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};

use crate::git::{Oid, Repo, diff, symlinks};
use crate::model::validate::instructs_agents_or_ci;
use crate::util::{MAX_FILE, decode_lossy};

/// In lower case, since on macOS `@DOCS/a.md` finds `docs/a.md`. Symlinks and imports are followed as far as they lead.
/// A Markdown link is followed one step: the README that AGENTS.md links to would lead on to all the docs.
pub fn linked_files(repo: &Repo, tree: Oid) -> Result<HashSet<String>> {
    let files_in = |tree| anyhow::Ok(diff::changes(repo, repo.empty_tree(), tree)?.into_iter().map(|file| file.name));
    // Each path comes with whether it is read as instructions, and not only linked to.
    let mut queue: Vec<(String, bool)> =
        files_in(tree)?.filter(|name| instructs_agents_or_ci(name)).map(|name| (name, true)).collect();
    let (mut linked, mut read) = (HashSet::new(), HashSet::new());
    while let Some((named, is_read)) = queue.pop() {
        linked.insert(normalized(&named).to_lowercase());
        let Some((path, entry)) = symlinks::resolve(repo, tree, &named)? else { continue };
        linked.insert(path.to_lowercase());
        if !is_read || entry.is_submodule() || !read.insert((folder_of(&normalized(&named)).to_owned(), path.clone())) {
            continue;
        }
        if entry.is_tree() {
            queue.extend(files_in(entry.id)?.map(|name| (format!("{path}/{name}"), true)));
        } else if may_be_markdown(&named) && repo.size(entry.id)? <= MAX_FILE as u64 {
            let text = decode_lossy(&repo.blob(entry.id)?);
            // Agents differ on whether an import in a symlinked file starts from the link or from its target.
            for folder in [folder_of(&normalized(&named)), folder_of(&path)] {
                queue.extend(imports(&text).into_iter().map(|name| (format!("{folder}{name}"), true)));
                let from = |link: &String| if link.starts_with('/') { "" } else { folder };
                queue.extend(links(&text).iter().map(|link| (format!("{}{link}", from(link)), false)));
            }
        }
    }
    Ok(linked)
}

fn may_be_markdown(name: &str) -> bool {
    ![".json", ".jsonc", ".toml", ".yml", ".yaml"].iter().any(|ending| name.ends_with(ending))
}

/// Empty at the top, and else it ends in `/`.
fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |end| end + 1)]
}

fn normalized(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !["", "."].contains(part)) {
        if part == ".." { _ = parts.pop() } else { parts.push(part) }
    }
    parts.join("/")
}

/// The relative paths that Markdown names as `@path`, outside code.
pub fn imports(markdown: &str) -> Vec<String> {
    let (mut paths, mut in_code) = (Vec::new(), false);
    for event in TextMergeStream::new(Parser::new(markdown)) {
        if let Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) = event {
            in_code = !in_code;
        } else if let (Event::Text(text), false) = (event, in_code) {
            let named = text.split_whitespace().filter_map(|word| word.trim_start_matches('(').strip_prefix('@'));
            let named = named.map(|path| path.trim_end_matches(['.', ',', ';', ':', ')', '!', '?']));
            paths.extend(named.filter(|path| !path.is_empty() && !path.starts_with(['/', '~'])).map(str::to_owned));
        }
    }
    paths
}

/// The paths in Markdown's links, without their fragments.
fn links(markdown: &str) -> Vec<String> {
    let path = |event| {
        let Event::Start(Tag::Link { dest_url, .. }) = event else { return None };
        let path = dest_url.split(['#', '?']).next()?;
        (!path.is_empty() && !path.contains(':')).then(|| path.replace("%20", " "))
    };
    Parser::new(markdown).filter_map(path).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_is_a_relative_path_outside_code() {
        let text = "See @docs/my_style.md, (@../b.md) and `@span.md`.\n\n```\n@block.md\n```\n\n\
                    - @c.md\n\nme@example.com @/etc/hosts @~/own.md @\n";
        assert_eq!(imports(text), ["docs/my_style.md", "../b.md", "c.md"]);
    }

    #[test]
    fn a_link_names_a_file_of_the_repository() {
        let text = "[a](docs/a%20b.md#top), [b][b], [web](https://example.com/c.md) and [here](#d)\n\n[b]: /b.md\n";
        assert_eq!(links(text), ["docs/a b.md", "/b.md"]);
    }
}
