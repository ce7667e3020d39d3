//! A replay agrees with git's default merge, whatever this clone's attributes and config say.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::random_work::seeds;
use crate::git::{Oid, oid, replay};
use crate::support::{Repo, World, isolated, open};

fn tree(repo: &Repo, revision: &str) -> Oid {
    oid(&repo.git(&format!("rev-parse {revision}^{{tree}}"))).unwrap()
}

/// The trees of the common ancestor, of `work` and of `main`.
fn sides(repo: &Repo) -> [Oid; 3] {
    [&repo.git("merge-base work main"), "work", "main"].map(|revision| tree(repo, revision))
}

fn replayed(repo: &Repo, [base, ours, theirs]: [Oid; 3]) -> Option<Oid> {
    replay::cleanly(&open(repo), base, ours, theirs).unwrap()
}

/// Edits, adds, deletes, renames and marks as executable some of the files `dir/0` to `dir/4`.
fn work(repo: &Repo, rng: &mut Rng, side: &str) {
    repo.write(side, "this side's own\n");
    let mut names: BTreeMap<usize, String> = (0..5).map(|file| (file, format!("dir/{file}"))).collect();
    for step in 0..4 {
        let file = rng.usize(..5);
        let Some(name) = names.get(&file).cloned() else { continue };
        let action = rng.u8(..12);
        println!("{side}: {action} {name}");
        match action {
            0 => _ = (repo.git(&format!("rm --force {name}")), names.remove(&file)),
            1 => _ = repo.sh(&format!("chmod +x {name}")).exits(0),
            2..=4 => {
                let to = format!("{}moved-{file}-{step}", ["", "dir/"][rng.usize(..2)]);
                repo.git(&format!("mv {name} {to}"));
                names.insert(file, to);
            }
            _ => {
                let mut text: Vec<String> = repo.read(&name).lines().map(|line| format!("{line}\n")).collect();
                let at = rng.usize(..text.len() - 2);
                let choices = [format!("{side} {step}\n"), "    work();\n".into(), "}\n".into(), "\n".into()];
                let new: Vec<String> = (0..rng.usize(..4)).map(|_| choices[rng.usize(..4)].clone()).collect();
                text.splice(at..at + rng.usize(..3), new);
                repo.write(&name, text.concat());
            }
        }
    }
    repo.commit(side);
}

/// Everything by which git would merge differently.
fn configure_other_merges(repo: &Repo) {
    repo.write(".git/info/attributes", "* merge=union\n*[02468] merge=binary\nlib.py merge=mine\n");
    let config = "git config merge.renames false; git config diff.renames false; git config merge.renameLimit 1
        git config merge.default union; git config merge.renormalize true; git config diff.algorithm patience
        git config merge.mine.driver 'touch $HOME/driver-ran'";
    repo.sh(config).exits(0);
}

#[test]
fn a_replay_gives_the_tree_of_each_clean_merge_and_of_no_other() {
    isolated(|| {
        let (mut clean, mut conflicting) = (0, 0);
        for seed in seeds(20) {
            println!("seed {seed}");
            let (repo, mut rng) = (World::new().project(), Rng::with_seed(seed));
            for file in 0..6 {
                // Lines that repeat, as in code, leave a diff room to slide.
                let function = |number| format!("fn file_{file}_number_{number}() {{\n    work();\n}}\n\n");
                repo.write(&format!("dir/{file}"), (0..6).map(function).collect::<String>());
            }
            repo.commit("Files");
            repo.git("switch -c work");
            work(&repo, &mut rng, "ours");
            repo.git("switch main");
            work(&repo, &mut rng, "theirs");
            repo.git("switch work");
            let sides = sides(&repo);

            let is_clean = repo.try_git(if seed % 2 == 0 { "merge main" } else { "rebase main" }).code == Some(0);
            let merged = is_clean.then(|| tree(&repo, "HEAD"));
            *if is_clean { &mut clean } else { &mut conflicting } += 1;
            assert_eq!(replayed(&repo, sides), merged);
            configure_other_merges(&repo);
            assert_eq!(replayed(&repo, sides), merged);
        }
        assert!(clean >= 5 && conflicting >= 3, "{clean} clean, {conflicting} conflicting");
    });
}

#[test]
fn a_replay_runs_no_merge_driver() {
    isolated(|| {
        let repo = World::new().project();
        repo.git("switch -c work");
        repo.set_line("lib.py", 2, "ours");
        repo.commit("Ours");
        repo.git("switch main");
        repo.set_line("lib.py", 20, "theirs");
        repo.commit("Theirs");
        let sides = sides(&repo);
        repo.git("rebase main work");
        configure_other_merges(&repo);
        assert_eq!(replayed(&repo, sides), Some(tree(&repo, "HEAD")));
        assert!(!std::env::home_dir().unwrap().join("driver-ran").exists());
    });
}
