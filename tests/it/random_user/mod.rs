//! A seeded user works with git and the real binary, against a reviewer that notices a marked line only once.
//!
//! `REVIEW_LOOP_TEST_WALKS=10` takes ten times as many seeds. `REVIEW_LOOP_TEST_USER=100..150x60` plays the seeds from
//! 100 to 149, for 60 steps each.

mod properties;
mod shell;
mod steps;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use fastrand::Rng;

use properties::Fault;
use steps::{DECK, Reached, User};

/// Each plays the whole deck once.
const USUAL_SEEDS: u64 = 1;

#[derive(Default)]
struct Played {
    steps: usize,
    reached: BTreeMap<Reached, usize>,
    /// Each with the variable that plays it again.
    faults: Vec<String>,
}

fn play(seed: u64, steps: usize, played: &Mutex<Played>) {
    let (mut rng, mut deck) = (Rng::with_seed(seed), Vec::new());
    let mut user = User::new(rng.fork());
    for step in 1..=steps {
        if deck.is_empty() {
            deck = DECK.to_vec();
            rng.shuffle(&mut deck);
        }
        let note = |fault: Fault| {
            let again = format!("REVIEW_LOOP_TEST_USER={seed}..{}x{step}", seed + 1);
            println!("=== {}, with {again}\n{}--- and then\n{}\n", fault.kind, fault.story, fault.evidence);
            played.lock().unwrap().faults.push(format!("{}: {again}", fault.kind));
        };
        let published = properties::remote_branches(&user);
        user.take(deck.pop().unwrap()).unwrap_or_else(note);
        played.lock().unwrap().steps += 1;
        if let Err(fault) = properties::only_reviewed_lines_pass(&mut user, &published) {
            // Every later state would show the same false approval again.
            note(fault);
            break;
        }
        let before = user.shell.save();
        properties::next_commands_lead_to_a_push(&mut user).unwrap_or_else(note);
        user.shell.undo(before);
    }
    let mut played = played.lock().unwrap();
    user.reached.into_iter().for_each(|(what, count)| *played.reached.entry(what).or_default() += count);
}

fn seeds_and_steps(run: &str) -> Option<(Range<u64>, usize)> {
    let (seeds, steps) = run.split_once('x')?;
    let (first, end) = seeds.split_once("..")?;
    Some((first.parse().ok()?..end.parse().ok()?, steps.parse().ok()?))
}

#[test]
fn whatever_a_user_does_only_reviewed_lines_pass_and_next_command_leads_to_a_push() {
    let chosen = std::env::var("REVIEW_LOOP_TEST_USER").ok();
    let times: u64 = std::env::var("REVIEW_LOOP_TEST_WALKS").map_or(1, |times| times.parse().unwrap());
    let (seeds, steps) = chosen.as_deref().map_or((0..USUAL_SEEDS * times, DECK.len()), |run| {
        seeds_and_steps(run).expect("REVIEW_LOOP_TEST_USER is FIRST..ENDxSTEPS")
    });
    let (seeds, played) = (Mutex::new(seeds), Mutex::new(Played::default()));
    let next_seed = || seeds.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| std::iter::from_fn(next_seed).for_each(|seed| play(seed, steps, &played)));
        }
    });
    let played = played.into_inner().unwrap();
    println!("played {} steps, and reached {:?}", played.steps, played.reached);
    assert!(played.faults.is_empty(), "{:#?}", played.faults);

    // A short run that plays one fault again need not reach everything.
    if chosen.is_none() || played.steps >= 10 * DECK.len() {
        for what in Reached::ALL {
            assert!(played.reached.get(&what) >= Some(&1), "the user never reached {what:?}");
        }
    }
}
