//! Reads and merges the config files, which the caller hands in as bytes. `file.rs` lists every key.

mod checkout;
mod commands;
mod file;
mod gate;
mod linters;
mod loop_settings;
mod name_map;
mod pipeline;
mod preset;
mod program;
mod select_reviewers;
mod setting;
#[cfg(test)]
pub mod tests;
mod values;

pub use checkout::CheckoutSettings;
pub use commands::{Check, FixerCommand, Reviewer};
pub use gate::{GatePolicy, branch_matches};
pub use linters::Linter;
pub use loop_settings::{Flags, LoopSettings};
pub use pipeline::Pipeline;
pub use program::{Agent, AgentKind, Program};

use crate::error::UserError;
use crate::util::decode;
use file::{File, LoopTable, ReviewerTable};
use name_map::{NameMap, NamedEntry};
use setting::Setting;

/// One config file.
#[derive(Debug, Clone, PartialEq)]
pub struct Layer {
    /// Shown in errors, as `name:line`.
    pub name: String,
    pub bytes: Vec<u8>,
}

/// All layers, merged.
#[derive(Debug, Clone, PartialEq)]
pub struct Config {
    pub gate: GatePolicy,
    /// Each layer's `[loop]`, kept apart because a preset takes effect between them.
    loops: Vec<LoopTable>,
    /// The built-in reviewers are here too, and are the ones without a place.
    reviewers: NameMap<ReviewerTable>,
    /// The other tables.
    file: File,
}

impl Config {
    /// Reads the layers, of which a later one wins key by key.
    ///
    /// The gate calls this on every push, and with another set of files than `start` has. So what is wrong within one
    /// file is refused here, and what depends on the others (an unknown reviewer, say) by [`Config::terms`].
    pub fn load(layers: &[Layer]) -> Result<Self, UserError> {
        let (mut file, mut loops, mut reviewers) = (File::default(), Vec::new(), built_in_reviewers());
        let mut baseline = Vec::new();
        for layer in layers {
            let mut later: File = setting::parse(&layer.name, &decode(&layer.name, &layer.bytes)?)?;
            // A clone's own baseline adds to the repository's.
            baseline.extend(later.gate.iter().flat_map(|gate| values::texts(&gate.baseline)));
            loops.extend(later.r#loop.take());
            reviewers.merge(later.reviewer.take().unwrap_or_default());
            file.merge(later);
        }
        add_built_in_linters(&mut reviewers);
        let gate = GatePolicy::new(file.gate.take().unwrap_or_default(), baseline, &reviewers, file.check.as_ref());
        Ok(Self { gate, loops, reviewers, file })
    }
}

fn built_in_reviewers() -> NameMap<ReviewerTable> {
    let mut reviewers = NameMap::default();
    let mut add = |name, value| reviewers.add(NamedEntry { name, place: None, value });
    for kind in AgentKind::ALL {
        add(kind.to_string(), ReviewerTable { agent: Some(kind), ..Default::default() });
    }
    add("manual".to_owned(), ReviewerTable { manual: Some(true), ..Default::default() });
    reviewers
}

/// Called after the files are read, so that a user's table of the same name keeps its spelling and its position.
fn add_built_in_linters(reviewers: &mut NameMap<ReviewerTable>) {
    for Linter { name, .. } in Linter::all() {
        if reviewers.get(name).is_none() {
            reviewers.add(NamedEntry { name: name.clone(), place: None, value: ReviewerTable::default() });
        }
    }
}

/// The JSON Schema of a config file.
pub fn schema() -> serde_json::Value {
    let mut schema = schemars::schema_for!(File);
    schema.insert("title".into(), "git review-loop configuration".into());
    schema.to_value()
}
