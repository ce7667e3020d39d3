//! A seeded user works with git and the real binary, against a reviewer that notices a marked line only once.
//!
//! `REVIEW_LOOP_TEST_USER=100..150x60` plays the seeds from 100 to 149, for 60 steps each.

mod properties;
mod shell;
mod steps;

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;
use std::sync::Mutex;

use fastrand::Rng;

use properties::Fault;
use steps::{DECK, Reached, User};

const USUAL_RUN: &str = "0..3x28";
const THREADS: usize = 3;

#[derive(Default)]
struct Played {
    steps: usize,
    reached: BTreeMap<Reached, usize>,
    /// Each with the value of the variable that plays it again.
    faults: Vec<(String, Fault)>,
}

fn play(seed: u64, steps: usize, played: &Mutex<Played>) {
    let (mut rng, mut deck) = (Rng::with_seed(seed), Vec::new());
    let mut user = User::new(rng.fork());
    for step in 1..=steps {
        if deck.is_empty() {
            deck = DECK.to_vec();
            rng.shuffle(&mut deck);
        }
        let note = |fault| played.lock().unwrap().faults.push((format!("{seed}..{}x{step}", seed + 1), fault));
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
    let run = std::env::var("REVIEW_LOOP_TEST_USER").unwrap_or_else(|_| USUAL_RUN.to_owned());
    let (seeds, steps) = seeds_and_steps(&run).expect("REVIEW_LOOP_TEST_USER is FIRST..ENDxSTEPS");
    let played = &Mutex::new(Played::default());
    std::thread::scope(|scope| {
        for first in 0..THREADS {
            let share = seeds.clone().skip(first).step_by(THREADS);
            scope.spawn(move || share.for_each(|seed| play(seed, steps, played)));
        }
    });
    let played = played.lock().unwrap();
    // Unlike `eprintln!`, this gets past the test runner's capture.
    writeln!(std::io::stderr(), "played {} steps, and reached {:?}", played.steps, played.reached).unwrap();

    let mut by_kind: BTreeMap<&str, Vec<&(String, Fault)>> = BTreeMap::new();
    played.faults.iter().for_each(|found| by_kind.entry(&found.1.kind).or_default().push(found));
    for (kind, faults) in &by_kind {
        let (again, Fault { evidence, story, .. }) = faults.iter().min_by_key(|(_, fault)| fault.story.len()).unwrap();
        println!("=== {kind}, {} times. The shortest is REVIEW_LOOP_TEST_USER={again}", faults.len());
        println!("{story}--- and then\n{evidence}\n");
    }
    assert!(by_kind.is_empty(), "{:?}", by_kind.keys());

    // A short run that plays one fault again need not reach everything.
    if run == USUAL_RUN || played.steps >= 10 * DECK.len() {
        for what in Reached::ALL {
            assert!(played.reached.get(&what) >= Some(&2), "the user reached {what:?} less than twice");
        }
    }
}
