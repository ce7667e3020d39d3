//! What is set up once: hook files, the skill, a starter config, and the test of it all.

pub mod baseline;
pub mod completion;
pub mod doctor;
pub mod driver;
mod files;
pub mod git_hook;
mod lookup;
pub mod man;
pub mod starter;
mod trial;
