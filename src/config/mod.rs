//! TOML layers, presets, the rubric, plans and audits, handed in as text.

mod program;

pub use program::*;
