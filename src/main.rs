//! `git review-loop`: code review by agents, with the rules of the loop enforced in code.

mod config;
mod model;
mod process;
mod review;

fn main() {}
