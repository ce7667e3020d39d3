//! The tool as its users meet it: the real binary, real repositories and real child processes.

mod budget;
mod candidate;
mod checks;
mod detached;
mod documented;
mod field_failures;
mod first_look;
mod fixer;
mod gate;
mod git_layer;
mod history;
mod large;
mod ledger;
mod limits;
mod manual;
mod presets;
mod real_agents;
mod real_linters;
mod refusals;
mod report;
mod reviewers;
mod setup;
mod sharing;
mod snapshots;
mod support;
mod untouched;
