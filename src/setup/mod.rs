//! What is set up once: hook files, the skill, a starter config, and the test of it all.

pub mod agent_install;
pub mod baseline;
pub mod completion;
pub mod doctor;
mod files;
mod gate_table;
pub mod init;
mod lookup;
pub mod man;
mod trial;
