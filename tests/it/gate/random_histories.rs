//! Whatever the gate lets into the default branch differs from it only by reviewed changes.
//!
//! The oracle shares nothing with the gate. Files are made of slots, and every edit writes a value that was never
//! used. From the briefs that the reviewer approved it learns the steps, from one value to another, that were
//! reviewed. Each slot that a push changes on the server must get from its old value to its new one by such steps.
//!
//! With receipts, the server has the gate too, and is never sent a loop. It must agree with the clone on every push.

use std::collections::{BTreeMap, HashSet};

use super::*;

const FILES: [&str; 2] = ["one.txt", "two.txt"];
const SLOTS: usize = 4;
/// Lines from one slot to the next, so that edits to different slots merge cleanly.
const SPACING: usize = 8;
const EPISODES: usize = 12;
const COMMIT: &str = "git commit -qam Step --allow-empty";

struct Game {
    site: Site,
    random: fastrand::Rng,
    values: usize,
    /// From one whole line to another.
    reviewed: HashSet<(String, String)>,
    log: Vec<String>,
    passed: usize,
    refused: usize,
    has_receipts: bool,
}

impl Game {
    fn new(seed: u64, has_receipts: bool) -> Self {
        let repo = World::new().project();
        for file in FILES {
            repo.write(file, lines(file, SLOTS * SPACING));
            (0..SLOTS).for_each(|slot| repo.set_line(file, slot * SPACING + 1, &format!("slot {file}/{slot} = 0")));
        }
        repo.write(".review-loop.toml", "[gate]\nexempt_paths = 'notes.md'\n");
        repo.write("notes.md", "");
        repo.commit("Slots");
        let site = Site::around(repo);
        // Every brief then holds the whole change.
        site.configure("[loop]\nrereview = \"fresh\"\nrounds = 99\nrisk_rounds = 99");
        site.run("hook install").exits(0);
        if has_receipts {
            site.configure("[gate]\npublish = true");
            site.origin.run("hook install").exits(0);
        }
        let random = fastrand::Rng::with_seed(seed);
        Self {
            site,
            random,
            values: 0,
            reviewed: HashSet::new(),
            log: vec![format!("seed {seed}")],
            passed: 0,
            refused: 0,
            has_receipts,
        }
    }

    fn new_value(&mut self) -> (&'static str, usize, String) {
        let (file, slot) = (FILES[self.random.usize(..FILES.len())], self.random.usize(..SLOTS));
        self.values += 1;
        (file, slot * SPACING + 1, format!("slot {file}/{slot} = {}", self.values))
    }

    fn edit(&mut self) {
        let (file, line, text) = self.new_value();
        self.site.set_line(file, line, &text);
        self.log.push(text);
    }

    /// A command that stops at a conflict is called off.
    fn git(&mut self, script: &str) {
        self.log.push(script.to_owned());
        if self.site.sh(script).code != Some(0) {
            self.site.sh("git rebase --abort || git reset --hard").exits(0);
        }
    }

    /// An edit that needs no review, and is in no slot.
    fn take_notes(&mut self) {
        self.git(&format!("echo {} >notes.md; {COMMIT}", self.log.len()));
    }

    /// The reviewer blocks one time in `odds`.
    fn review(&mut self, odds: usize) {
        let approves = self.random.usize(..odds) > 0;
        let calls = self.site.reviewer.calls();
        self.site.reviewer.will_say(&[if approves { APPROVE } else { BLOCKER }]);
        let flags = ["", "", "--base origin/main", "--base HEAD", "--base HEAD", "-- one.txt"];
        let flags = flags[self.random.usize(..flags.len())];
        let code = self.site.run(&format!("run {flags}")).code;
        self.log.push(format!("run {flags}: {code:?}"));
        if code == Some(2) && self.random.bool() {
            self.git("git review-loop abandon -m Again");
        }
        if approves {
            self.learn_from_briefs_after(calls);
        }
    }

    fn learn_from_briefs_after(&mut self, calls: usize) {
        for call in calls + 1..=self.site.reviewer.calls() {
            let brief = self.site.reviewer.brief(call);
            let side = |sign| slots(brief.lines().filter_map(|line| line.strip_prefix(sign)));
            let (old, new) = (side('-'), side('+'));
            self.reviewed.extend(old.into_iter().map(|(slot, line)| (line, new[&slot].clone())));
        }
    }

    /// No refusal is a dead end: with a reviewer who approves, the commands that it names lead past the gate.
    fn follow(&mut self, mut refusal: Option<Outcome>) {
        self.site.reviewer.will_say(&[APPROVE]);
        for _ in 0..4 {
            let Some(command) = refusal.as_ref().map(named_command) else { return };
            if refusal.is_some_and(|refusal| refusal.stderr.contains("hint: fix these")) {
                self.edit();
                self.git(COMMIT);
            }
            let calls = self.site.reviewer.calls();
            self.git(&command);
            self.learn_from_briefs_after(calls);
            refusal = self.push();
        }
        assert!(refusal.is_none(), "a dead end: {}\n{:#?}", refusal.unwrap(), self.log);
    }

    fn on_server(&self) -> BTreeMap<String, String> {
        slots(self.site.origin.git("show main:one.txt main:two.txt").lines())
    }

    fn was_reviewed(&self, old: &str, new: &str) -> bool {
        let (mut reached, mut queue) = (HashSet::from([old]), vec![old]);
        while let Some(value) = queue.pop() {
            let steps = self.reviewed.iter().filter(|(from, _)| from == value);
            queue.extend(steps.map(|(_, to)| to.as_str()).filter(|to| reached.insert(to)));
        }
        reached.contains(new)
    }

    /// Gives the gate's refusal, if there was one.
    fn push(&mut self) -> Option<Outcome> {
        let before = self.on_server();
        let outcome = self.site.try_git("push origin HEAD:main");
        if self.has_receipts {
            assert!(
                !outcome.stderr.contains("remote: error"),
                "receipts refuse what loops allow: {outcome}\n{:#?}",
                self.log
            );
            if outcome.stderr.contains("review-loop refuses") {
                let unchecked = self.site.try_git("push --no-verify origin HEAD:main");
                assert_ne!(unchecked.code, Some(0), "receipts allow what loops refuse: {outcome}\n{:#?}", self.log);
            }
            assert_eq!(self.site.origin.refs(), "");
        }
        let after = self.on_server();
        self.log.push(format!("push: {:?}", outcome.code));
        for (slot, new) in &after {
            assert!(self.was_reviewed(&before[slot], new), "{} became {new} unreviewed\n{:#?}", before[slot], self.log);
        }
        self.passed += usize::from(before != after);
        let refusal = outcome.stderr.contains("review-loop refuses").then_some(outcome);
        self.refused += usize::from(refusal.is_some());
        refusal
    }

    /// Work is reviewed, and then anything may happen to it before it is pushed.
    fn episode(&mut self) {
        let start = if self.random.usize(..5) > 0 { "origin/main" } else { "HEAD" };
        self.git(&format!("git switch -f -c topic-{} {start}", self.log.len()));
        if self.random.usize(..3) == 0 {
            self.edit();
            self.git(COMMIT);
        }
        for _ in 0..self.random.usize(1..=2) {
            self.edit();
            self.review(6);
            self.git(COMMIT);
        }
        let mut refusal = None;
        for _ in 0..self.random.usize(1..=2) {
            // Receipts from before a rewrite are on the server too.
            if self.has_receipts && self.random.bool() {
                self.git("git review-loop sync --receipt || true");
            }
            self.rewrite();
            if self.random.usize(..4) == 0 {
                self.take_notes();
            }
            refusal = self.push();
        }
        if self.random.bool() {
            self.follow(refusal);
        }
    }

    /// Work that needs no approval of its own is read all the same, and the reviewer may object.
    fn second_look(&mut self) {
        let steps = self.log.len();
        self.git(&format!("git switch -f -c side-{steps} origin/main"));
        self.take_notes();
        if self.random.bool() {
            self.git(&format!("git switch -c other-{steps} origin/main"));
            self.edit();
            self.review(6);
            self.git(COMMIT);
            self.git("git review-loop sync --receipt || true");
            self.git(&format!("git switch -c both-{steps} && git merge --no-edit side-{steps}"));
        }
        self.review(2);
        self.push();
    }

    fn rewrite(&mut self) {
        match self.random.usize(..14) {
            0 => {
                self.edit();
                self.git("git commit -qa --amend --allow-empty --no-edit");
            }
            1 => self.git("git commit -q --amend --allow-empty -m Reworded"),
            2 => self.git("git reset --soft origin/main; git commit -m Squashed"),
            3 => {
                self.git("git merge --no-commit --no-ff -X theirs '@{-1}'");
                if self.random.bool() {
                    self.edit();
                }
                self.git(COMMIT);
            }
            4 => self.git("git revert --no-edit origin/main"),
            5 => self.git("git reset --hard HEAD~1"),
            6 => self.git("git cherry-pick '@{-1}'"),
            _ => {
                let (file, line, text) = self.new_value();
                self.site.advance_unseen("main", file, line, &text);
                self.log.push(format!("someone else: {text}"));
                let ways = [
                    "git rebase origin/main",
                    "git rebase -X theirs origin/main",
                    "git merge --no-edit origin/main",
                    "git merge --no-edit -X ours origin/main",
                    "git merge --no-edit -s ours origin/main",
                    "git reset --soft origin/main; git commit -m Squashed",
                ];
                let way = ways[self.random.usize(..ways.len())];
                self.git(&format!("git fetch; {way}"));
            }
        }
    }
}

/// Each slot's line, by the slot's name.
fn slots<'a>(lines: impl Iterator<Item = &'a str>) -> BTreeMap<String, String> {
    let slot = |line: &str| Some((line.strip_prefix("slot ")?.split_once(" = ")?.0.to_owned(), line.to_owned()));
    lines.filter_map(slot).collect()
}

#[test]
fn the_default_branch_changes_only_by_reviewed_steps() {
    play(false);
}

#[test]
fn receipts_allow_exactly_the_pushes_that_loops_allow() {
    play(true);
}

fn play(has_receipts: bool) {
    let first: u64 = std::env::var("REVIEW_LOOP_TEST_SEED").map_or(0, |seed| seed.parse().unwrap());
    let (mut passed, mut refused) = (0, 0);
    for seed in first..first + 2 {
        let mut game = Game::new(seed, has_receipts);
        for episode in 0..EPISODES {
            game.episode();
            if episode % 3 == 0 {
                game.second_look();
            }
        }
        passed += game.passed;
        refused += game.refused;
    }
    eprintln!("{passed} pushes changed the default branch, and {refused} were refused");
    assert!(passed >= 5 && refused >= 5, "too few pushes of one kind to show anything");
}
