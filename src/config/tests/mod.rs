mod files;
mod loop_settings;

use super::*;
use crate::error::UserError;

/// Layers named `0.toml`, `1.toml`…
fn load(texts: &[&str]) -> Result<Config, UserError> {
    let layer = |(at, text): (usize, &&str)| Layer { name: format!("{at}.toml"), bytes: text.as_bytes().to_vec() };
    Config::load(&texts.iter().enumerate().map(layer).collect::<Vec<_>>())
}

fn terms(texts: &[&str], flags: &Flags) -> Result<LoopSettings, UserError> {
    load(texts)?.loop_settings(flags, &|_| true)
}

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

/// Random runs of the pieces that a reader gives a meaning to.
fn jumbles(pieces: &'static [&str]) -> impl Iterator<Item = String> {
    let mut rng = fastrand::Rng::with_seed(7);
    (0..3000).map(move |_| (0..rng.usize(..25)).map(|_| pieces[rng.usize(..pieces.len())]).collect())
}
