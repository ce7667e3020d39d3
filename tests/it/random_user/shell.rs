//! Runs what the user types, and keeps it as a script that plays the same story again.

use std::fs;

use crate::support::{Outcome, World};

const FILES: [(&str, &str); 2] = [("reviewer.sh", include_str!("reviewer.sh")), ("user.sh", include_str!("user.sh"))];

/// All that the story touches is in the home folder.
pub struct Shell {
    world: World,
    /// The user's worktree, from the home folder.
    pub dir: String,
    story: String,
}

impl Shell {
    pub fn new() -> Self {
        let world = World::new();
        for (name, text) in FILES {
            fs::write(world.path("home").join(name), text).unwrap();
        }
        let story = format!(
            "export HOME=$(mktemp -d) GIT_EDITOR=true GIT_CONFIG_NOSYSTEM=1; unset XDG_CONFIG_HOME XDG_CACHE_HOME\n\
             cp {}/tests/it/random_user/*.sh ~; . ~/user.sh; . ~/setup.sh\n",
            quote(env!("CARGO_MANIFEST_DIR"))
        );
        let mut shell = Self { world, dir: String::new(), story };
        shell.look(include_str!("setup.sh")).exits(0);
        shell.enter("tree-0");
        shell
    }

    /// Runs a script that changes nothing, and so is left out of the story.
    pub fn look(&self, script: &str) -> Outcome {
        let mut command = self.world.command(self.world.path("bin/sh"));
        command.current_dir(self.world.path("home").join(&self.dir)).args(["-c", &format!(". ~/user.sh; {script}")]);
        Outcome { command: script.to_owned(), ..Outcome::of(&mut command) }
    }

    #[track_caller]
    pub fn lines(&self, script: &str) -> Vec<String> {
        self.look(script).exits(0).stdout.lines().map(str::to_owned).collect()
    }

    pub fn run(&mut self, script: &str) -> Outcome {
        self.story += &format!("{script}\n");
        self.look(script)
    }

    /// For a script that prints what it changes. If that is nothing, it is left out of the story.
    #[track_caller]
    pub fn run_if_needed(&mut self, script: &str) -> String {
        let changes = self.look(script).exits(0).stdout;
        if !changes.is_empty() {
            self.story += &format!("{script}\n");
        }
        changes
    }

    pub fn enter(&mut self, dir: &str) {
        self.story += &format!("cd ~/{dir}\n");
        self.dir = dir.to_owned();
    }

    pub fn story(&self) -> &str {
        &self.story
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.world.path("home").join(name)).unwrap()
    }

    /// Keeps a copy of everything, for `undo`.
    pub fn save(&self) -> SavePoint {
        self.look("cp -Rp ~ ~/../saved").exits(0);
        SavePoint { story_length: self.story.len() }
    }

    pub fn undo(&mut self, point: SavePoint) {
        fs::remove_dir_all(self.world.path("home")).unwrap();
        fs::rename(self.world.path("saved"), self.world.path("home")).unwrap();
        self.story.truncate(point.story_length);
    }
}

pub struct SavePoint {
    story_length: usize,
}

pub fn quote(word: &str) -> String {
    shlex::try_quote(word).unwrap().into_owned()
}
