//! Whole loops, where the result depends on git's version. The edge cases of each function are in `src/git/tests`.

mod checkouts;
mod kinds;
mod random_work;
mod replays;
mod snapshots;
