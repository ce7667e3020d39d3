//! Times the tool beside git itself, and prints each ratio with its target.
//!
//! `cargo bench` runs every row; `cargo bench -- status round` runs those whose name holds one of the words.
//! The repository of 100,000 files is built once, under `target/tmp`.

mod large_files;
mod loops;
mod measure;
mod receipts;
mod repo;
mod rows;
mod tags;

use std::process::ExitCode;

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    if args.first().is_some_and(|first| first == measure::PEAK_FLAG) {
        return measure::print_peak_of(&args[1..]);
    }
    let words: Vec<&String> = args.iter().filter(|arg| !arg.starts_with('-')).collect();
    let is_wanted = |name: &str| words.is_empty() || words.iter().any(|word| name.contains(word.as_str()));
    let rows: Vec<_> = rows::ALL.iter().filter(|(name, _)| is_wanted(name)).collect();
    if rows.is_empty() {
        let names: Vec<&str> = rows::ALL.iter().map(|(name, _)| *name).collect();
        eprintln!("error: no row has such a name; they are {}", names.join(", "));
        return ExitCode::from(2);
    }

    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    println!("{}, {cores} cores; medians of interleaved runs", repo::Repo { dir: ".".into() }.git("--version"));
    let mut all_hold = true;
    for (name, row) in rows {
        for figure in row() {
            let verdict = figure.holds.map_or("", |holds| if holds { "ok" } else { "MISSED" });
            println!("{name:<18} {verdict:<6} {}", figure.text);
            all_hold &= figure.holds != Some(false);
        }
    }
    if all_hold { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
