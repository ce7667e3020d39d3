//! Diagnostics that say that a linter could not read a file, or what the file imports.
//!
//! Such a diagnostic hides any others in its file. So however old it is, it lets no change to that file be approved.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use crate::config::Linter;
use crate::model::{Failure, FindingText};
use crate::review::guards::failure;
use crate::review::workspace::Workspaces;

struct Patterns {
    cannot_parse: Vec<Regex>,
    cannot_import: Vec<Regex>,
    missing_module: Vec<Regex>,
}

/// Those of every built-in linter, as a user's own command may run any of them.
static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let compile = |column: fn(&Linter) -> &Vec<String>| {
        let patterns = Linter::all().iter().flat_map(column);
        patterns.map(|pattern| Regex::new(pattern).expect("linters.toml has valid patterns")).collect()
    };
    Patterns {
        cannot_parse: compile(|linter| &linter.cannot_parse),
        cannot_import: compile(|linter| &linter.cannot_import),
        missing_module: compile(|linter| &linter.missing_module),
    }
});

/// The failure that a diagnostic in the reviewed `file` is, if it is of this kind.
pub fn failure_for(file: &str, claim: &FindingText, workspaces: &Workspaces) -> Option<Failure> {
    let FindingText { title, detail, .. } = claim;
    // A long message goes on in the detail.
    let texts = || [title].into_iter().chain(detail);
    let matches = |patterns: &[Regex]| patterns.iter().any(|pattern| texts().any(|text| pattern.is_match(text)));
    let hint = if matches(&PATTERNS.cannot_parse) {
        "correct the file or the linter's own config, or exclude the file there".to_owned()
    } else if matches(&PATTERNS.cannot_import) {
        "correct the import, or give the checkout what it lacks under [checkout]: `setup` can install or build it, and \
         `share` copies ignored files that are not built from the code under review"
            .to_owned()
    } else {
        let mut names = PATTERNS.missing_module.iter().flat_map(|it| texts().filter_map(|text| it.captures(text)));
        let module: PathBuf =
            names.next()?.iter().skip(1).flatten().flat_map(|name| name.as_str().split('.')).collect();
        let ignored = workspaces.uncopied_module(&module)?.display();
        format!(
            "the checkout lacks the ignored {ignored}; name it in `share` under [checkout], or have `setup` make it"
        )
    };
    Some(failure(format!("it could not check {file}: {title}"), Some(hint.into())))
}
