//! Looks for files beside and above the changed ones.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use crate::git::{Changed, Oid, Repo, path_name};

/// The folders of `tree` that hold a changed file at any depth, outer ones first, each with those of `names` that it
/// has. A folder is empty for the top, and else ends in `/`. Each is read once.
pub fn holding<'n>(repo: &Repo, tree: Oid, changes: &[Changed], names: &[&'n str]) -> Result<Vec<(String, &'n str)>> {
    let mut folders = BTreeSet::from([(0, "")]);
    for Changed { name, .. } in changes {
        folders.extend((1..).zip(name.match_indices('/').map(|(end, _)| &name[..=end])));
    }
    let (mut trees, mut found) = (HashMap::from([(String::new(), tree)]), Vec::new());
    for (_, folder) in folders {
        let Some(tree) = trees.remove(folder) else { continue };
        let entries = repo.entries(tree)?;
        let has = |name: &&&str| entries.iter().any(|(entry, _)| name.split('/').next().is_some_and(|it| entry == it));
        found.extend(names.iter().filter(has).map(|name| (folder.to_owned(), *name)));
        let inner = entries.iter().filter(|(_, entry)| entry.is_tree());
        trees.extend(inner.map(|(name, entry)| (format!("{folder}{}/", path_name(name)), entry.id)));
    }
    Ok(found)
}
