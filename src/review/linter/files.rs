//! Matches the paths that a linter prints with the files of the commit that it ran on.

use std::cell::RefCell;
use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::git::path_name;
use crate::reply::{MAX_PATH, clean};

pub struct Files {
    root: PathBuf,
    by_base_name: HashMap<String, Vec<File>>,
    /// The answers of `meant_by`, which asks the file system.
    known: RefCell<HashMap<String, Vec<String>>>,
}

struct File {
    /// As it reads in a linter's cleaned output.
    printed: String,
    /// As findings name it.
    name: String,
}

impl Files {
    pub fn new(root: &Path, paths: &[Vec<u8>]) -> Self {
        let mut by_base_name: HashMap<String, Vec<File>> = HashMap::new();
        for path in paths {
            let printed = as_printed(path);
            by_base_name.entry(base_name(&printed).into()).or_default().push(File { printed, name: path_name(path) });
        }
        Self { root: root.to_owned(), by_base_name, known: RefCell::default() }
    }

    pub fn knows(&self, printed: &str) -> bool {
        !self.meant_by(printed).is_empty()
    }

    /// The names of the files that a path may mean, the likeliest first.
    pub fn meant_by(&self, printed: &str) -> Vec<String> {
        if printed.len() > MAX_PATH || !self.by_base_name.contains_key(base_name(&clean(printed))) {
            return Vec::new();
        }
        self.known.borrow_mut().entry(printed.to_owned()).or_insert_with(|| self.search(&clean(printed))).clone()
    }

    fn search(&self, printed: &str) -> Vec<String> {
        let path = self.through_links(printed).unwrap_or_else(|| self.relative(printed));
        let alike = self.by_base_name.get(base_name(&path)).map_or(&[][..], Vec::as_slice);
        let mut found: Vec<&File> = alike.iter().collect();
        if path.starts_with('/') {
            // A container has the checkout, or one of its folders, under a name of its own.
            match alike.iter().filter(|file| ends_with(&path, &file.printed)).max_by_key(|file| file.printed.len()) {
                Some(longest) => found = vec![longest],
                None if Path::new(&path).exists() => found.clear(),
                None => {}
            }
        } else if printed.starts_with('/') {
            found.retain(|file| file.printed == path);
        } else {
            // A linter does not say which folder it ran in, so its path may mean any file that ends so.
            found.retain(|file| ends_with(&file.printed, path.trim_start_matches("../")));
            found.sort_by_key(|file| file.printed != path);
        }
        found.into_iter().map(|file| file.name.clone()).collect()
    }

    /// Where a path leads in the checkout, if it exists there.
    fn through_links(&self, printed: &str) -> Option<String> {
        let (real, root) = (self.root.join(printed).canonicalize().ok()?, self.root.canonicalize().ok()?);
        Some(as_printed(real.strip_prefix(root).ok()?.as_os_str().as_bytes()))
    }

    /// The path as git spells it, if it is inside the checkout.
    pub fn relative(&self, path: &str) -> String {
        if !path.starts_with('/') {
            return parts(path).join("/");
        }
        let root = self.root.to_string_lossy();
        parts(path).strip_prefix(parts(&root).as_slice()).map_or_else(|| path.to_owned(), |inside| inside.join("/"))
    }

    /// The files that a text names anywhere. A word with no dot or slash, such as `build`, is taken for a word.
    pub fn named_in(&self, text: &str) -> Vec<String> {
        let words = text.split(|c: char| c.is_whitespace() || "\"'`:,;()[]{}<>=|".contains(c));
        let paths = words.map(|word| word.trim_end_matches('.')).filter(|word| word.contains(['.', '/']));
        paths.chain([text.trim()]).flat_map(|path| self.meant_by(path)).collect()
    }
}

fn as_printed(path: &[u8]) -> String {
    clean(&String::from_utf8_lossy(path))
}

fn base_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

fn ends_with(path: &str, ending: &str) -> bool {
    path.strip_suffix(ending).is_some_and(|start| start.is_empty() || start.ends_with('/'))
}

fn parts(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    // On macOS, /tmp and /var are links into /private, and tools print either.
    for part in path.strip_prefix("/private/").unwrap_or(path).split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            part => parts.push(part),
        }
    }
    parts
}
