//! Plans and audits, as `start` reads them.

mod audit;
mod plan;

/// Random runs of the pieces that a reader gives a meaning to.
fn jumbles(pieces: &'static [&str]) -> impl Iterator<Item = String> {
    let mut rng = fastrand::Rng::with_seed(7);
    (0..3000).map(move |_| (0..rng.usize(..25)).map(|_| pieces[rng.usize(..pieces.len())]).collect())
}
