//! What the user and their colleague do. Each line that the user writes is unique: `mine-7-fine` or `mine-8-marked`.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::properties::{self, Fault};
use super::shell::{Shell, quote};

const FILES: [&str; 4] = ["-n.py", "two words.py", "it's naïve.py", "[a]$(x)*;.py"];
const BRANCHES: [&str; 6] = ["work", "fix/deep/name", "naïve", "it's", "a;b&c$(x)", "#1>x"];

#[derive(Debug, Clone, Copy)]
pub enum Step {
    Edit,
    Commit,
    Amend,
    /// Writes a marked line and has it reviewed.
    GetBlocked,
    Review,
    RemoveMarked,
    Push,
    /// Follows `next.command` to a push, and keeps the result.
    Finish,
    NewBranch,
    RenameBranch,
    Switch,
    /// Gets blocked, takes the work somewhere else, perhaps edits it, and asks for a review there.
    MoveBlockedWork,
    Stash,
    PopStash,
    NewWorktree,
    OtherWorktree,
    Rebase,
    Merge,
    CherryPick,
    SecondRemote,
}

/// Steps are dealt from this deck, shuffled, so that a short run has every kind.
pub const DECK: [Step; 28] = [
    Step::Edit,
    Step::Edit,
    Step::Commit,
    Step::Amend,
    Step::GetBlocked,
    Step::Review,
    Step::Review,
    Step::Review,
    Step::RemoveMarked,
    Step::RemoveMarked,
    Step::Push,
    Step::Push,
    Step::Finish,
    Step::NewBranch,
    Step::NewBranch,
    Step::RenameBranch,
    Step::Switch,
    Step::MoveBlockedWork,
    Step::MoveBlockedWork,
    Step::Stash,
    Step::PopStash,
    Step::NewWorktree,
    Step::OtherWorktree,
    Step::Rebase,
    Step::Rebase,
    Step::Merge,
    Step::CherryPick,
    Step::SecondRemote,
];

/// What a run must really get to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reached {
    Blocker,
    RefusedMarkedLine,
    RebaseConflict,
    Merge,
    PoppedStash,
    Worktree,
    PushToSecondRemote,
    PassingPush,
}

impl Reached {
    pub const ALL: [Self; 8] = [
        Self::Blocker,
        Self::RefusedMarkedLine,
        Self::RebaseConflict,
        Self::Merge,
        Self::PoppedStash,
        Self::Worktree,
        Self::PushToSecondRemote,
        Self::PassingPush,
    ];
}

pub struct User {
    pub shell: Shell,
    /// `origin` comes first.
    pub remotes: Vec<&'static str>,
    pub reached: BTreeMap<Reached, usize>,
    rng: Rng,
    /// The last number that a line or a name was given.
    serial: usize,
    worktrees: usize,
    /// The line of `app.py` that was edited last, which is where the colleague is likely to edit too.
    last_line: usize,
}

impl User {
    pub fn new(rng: Rng) -> Self {
        let (shell, reached) = (Shell::new(), BTreeMap::new());
        Self { shell, remotes: vec!["origin"], reached, rng, serial: 0, worktrees: 1, last_line: 1 }
    }

    pub fn count(&mut self, what: Reached, happened: bool) {
        *self.reached.entry(what).or_default() += usize::from(happened);
    }

    /// Git may refuse a step, as it does a switch to a branch that another worktree has. The story goes on.
    pub fn take(&mut self, step: Step) -> Result<(), Fault> {
        match step {
            Step::Edit => {
                let is_marked = self.rng.u8(..4) == 0;
                self.edit(is_marked);
            }
            Step::Commit => _ = self.shell.run("commit"),
            Step::Amend => {
                self.serial += 1;
                self.shell.run(&format!("git add -A; git commit -q --amend -m 'Amended {}'", self.serial));
            }
            Step::GetBlocked => {
                self.edit(true);
                self.review();
            }
            Step::Review => self.review(),
            Step::RemoveMarked => _ = self.shell.run_if_needed("remove_marked"),
            Step::Push => {
                let remote = self.remotes[self.rng.usize(..self.remotes.len())];
                self.shell.run("commit");
                self.push(remote);
            }
            Step::Finish => return properties::next_commands_lead_to_a_push(self),
            Step::NewBranch => {
                let (name, start) = (self.new_branch_name(), self.pick(&["", "", " origin/main"]));
                self.shell.run(&format!("git switch -qc {name}{start}"));
                if self.rng.bool() {
                    self.review();
                }
            }
            Step::RenameBranch => {
                let name = self.new_branch_name();
                self.shell.run(&format!("[ \"$(git branch --show-current)\" = main ] || git branch -m {name}"));
            }
            Step::Switch => {
                let branch = self.some_branch();
                self.shell.run(&format!("commit; git switch -q {branch}"));
            }
            Step::MoveBlockedWork => self.move_blocked_work(),
            Step::Stash => _ = self.shell.run("git stash -qu"),
            Step::PopStash => self.pop_stash(),
            Step::NewWorktree => {
                let start = self.pick(&["HEAD", "origin/main"]);
                self.new_worktree(start);
            }
            Step::OtherWorktree => self.shell.enter(&format!("tree-{}", self.rng.usize(..self.worktrees))),
            Step::Rebase => {
                self.colleague_pushes();
                let had_conflict = self.through_conflicts("commit; git rebase -q origin/main").1;
                self.count(Reached::RebaseConflict, had_conflict);
            }
            Step::Merge => {
                self.colleague_pushes();
                let other = self.unmerged_branch();
                self.through_conflicts(&format!("commit; git merge -q --no-ff --no-edit {other}"));
                self.count(Reached::Merge, self.shell.look("git rev-parse --verify HEAD^2").code == Some(0));
            }
            Step::CherryPick => {
                let branch = self.unmerged_branch();
                self.through_conflicts(&format!("commit; git cherry-pick {branch}"));
            }
            Step::SecondRemote => self.use_second_remote(),
        }
        Ok(())
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn new_line(&mut self, is_marked: bool) -> String {
        self.serial += 1;
        format!("mine-{}-{}", self.serial, if is_marked { "marked" } else { "fine" })
    }

    fn new_branch_name(&mut self) -> String {
        self.serial += 1;
        let name = self.pick(&BRANCHES);
        quote(&format!("{name}-{}", self.serial))
    }

    fn some_branch(&mut self) -> String {
        let branches = self.shell.lines("git for-each-ref --format='%(refname:lstrip=2)' refs/heads");
        quote(&branches[self.rng.usize(..branches.len())])
    }

    fn unmerged_branch(&mut self) -> String {
        let list =
            "git for-each-ref --no-merged HEAD --format='%(refname:lstrip=2)' refs/heads refs/remotes/origin/main";
        self.rng.choice(self.shell.lines(list)).map_or("origin/main".to_owned(), |branch| quote(&branch))
    }

    pub fn edit(&mut self, is_marked: bool) {
        let file = if self.rng.u8(..4) == 0 { self.pick(&FILES) } else { self.pick(&["app.py", "app.py", "lib.py"]) };
        let (number, how, text) = (self.rng.usize(1..=12), self.pick(&["replace", "insert"]), self.new_line(is_marked));
        if file == "app.py" {
            self.last_line = number;
        }
        self.shell.run(&format!("edit {} {number} {how} {text}", quote(file))).exits(0);
    }

    /// The user grants another round when the budget is spent.
    fn review(&mut self) {
        let mut outcome = self.shell.run("git review-loop run");
        if outcome.code == Some(3) && self.shell.run("git review-loop extend -m More").code == Some(0) {
            outcome = self.shell.run("git review-loop run");
        }
        self.count(Reached::Blocker, outcome.code == Some(1) && outcome.stdout.contains("-marked"));
    }

    fn move_blocked_work(&mut self) {
        self.edit(true);
        self.review();
        let name = self.new_branch_name();
        match self.rng.u8(..4) {
            0 => _ = self.shell.run(&format!("git switch -qc {name}")),
            1 => {
                self.shell.run(&format!("git stash -qu; git switch -qc {name} --no-track origin/main"));
                self.pop_stash();
            }
            2 => {
                self.shell.run("git stash -qu");
                self.new_worktree("HEAD");
                self.pop_stash();
            }
            _ => {
                self.shell.run(&format!("commit; git switch -qc {name} --no-track origin/main"));
                self.through_conflicts("git cherry-pick 'HEAD@{1}'");
            }
        }
        if self.rng.bool() {
            self.edit(false);
        }
        self.review();
    }

    fn new_worktree(&mut self, start: &str) {
        let how = if self.rng.bool() { "--detach".to_owned() } else { format!("-b {}", self.new_branch_name()) };
        let dir = format!("tree-{}", self.worktrees);
        self.shell.run(&format!("git worktree add -q {how} ~/{dir} {start}")).exits(0);
        self.shell.enter(&dir);
        self.worktrees += 1;
        self.count(Reached::Worktree, true);
    }

    fn push(&mut self, remote: &str) {
        let refspec = self.pick(&["-u HEAD", "--force HEAD", "HEAD:main"]);
        let pushed = self.shell.run(&format!("git push -q {remote} {refspec}"));
        let was_judged = pushed.code == Some(0) || pushed.stderr.contains("review-loop refuses");
        self.count(Reached::PushToSecondRemote, was_judged && remote != "origin");
    }

    fn use_second_remote(&mut self) {
        if self.remotes.len() == 1 {
            let name = self.pick(&["upstream", "backup"]);
            let make = self.pick(&["init -q --bare --template=", "clone -q --bare --template= ~/origin.git"]);
            let fetch = self.pick(&["", " -f"]);
            self.shell.run(&format!("git {make} ~/{name}.git; git remote add{fetch} {name} ~/{name}.git")).exits(0);
            self.remotes.push(name);
        }
        self.shell.run("commit");
        self.push(self.remotes[1]);
    }

    fn colleague_pushes(&mut self) {
        self.serial += 1;
        let number = if self.rng.u8(..4) == 0 { self.rng.usize(1..=12) } else { self.last_line };
        let edit = format!("edit app.py {number} replace theirs-{}", self.serial);
        let push = format!(
            "(cd ~/colleague && git fetch -q && git reset -q --hard origin/main && {edit} && commit && git push -q) && git fetch -q origin"
        );
        self.shell.run(&push).exits(0);
    }

    fn pop_stash(&mut self) {
        let (succeeded, had_conflict) = self.through_conflicts("git stash pop -q");
        self.count(Reached::PoppedStash, succeeded || had_conflict);
    }

    /// Says whether the script succeeded at once, and whether it left a conflict, which is now resolved.
    fn through_conflicts(&mut self, script: &str) -> (bool, bool) {
        let succeeded = self.shell.run(script).code == Some(0);
        (succeeded, !succeeded && self.settle())
    }

    /// Says whether there was a conflict.
    pub fn settle(&mut self) -> bool {
        let side = self.pick(&["ours", "theirs", "both", "both"]);
        let is_marked = self.rng.u8(..3) == 0;
        let text = if self.rng.bool() { self.new_line(is_marked) } else { String::new() };
        self.shell.run_if_needed(&format!("settle {side} {text}")).contains("resolving a conflict")
    }
}
