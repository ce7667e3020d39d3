//! An approval follows git's own clean merges, whatever this clone's attributes and config say.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::seeds;
use crate::support::*;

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

fn approve(repo: &Repo) {
    repo.reviewer("a", &[APPROVE]);
    repo.run("run -m Work").exits(0);
}

fn verify(repo: &Repo) -> Outcome {
    repo.run("verify --base main")
}

/// Everything by which git would merge differently.
fn bend_merges(repo: &Repo) {
    repo.write(".git/info/attributes", "* merge=union\n*[02468] merge=binary\nlib.py merge=mine\n");
    let config = "git config merge.renames false; git config diff.renames false; git config merge.renameLimit 1
        git config merge.default union; git config merge.renormalize true; git config diff.algorithm patience
        git config merge.mine.driver 'touch $HOME/driver-ran'";
    repo.sh(config).exits(0);
}

#[test]
fn an_approval_survives_exactly_the_merges_that_git_finds_clean() {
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
        approve(&repo);
        repo.git("switch main");
        work(&repo, &mut rng, "theirs");
        repo.git("switch work");

        let is_clean = repo.try_git(if seed % 2 == 0 { "merge main" } else { "rebase main" }).code == Some(0);
        if !is_clean {
            repo.sh("git merge --abort || git rebase --abort; git merge -X ours main || true").exits(0);
            repo.commit("Resolve");
        }
        *if is_clean { &mut clean } else { &mut conflicting } += 1;
        verify(&repo).exits(i32::from(!is_clean));
        bend_merges(&repo);
        verify(&repo).exits(i32::from(!is_clean));
        if is_clean {
            assert_eq!(repo.state(), "converged");
        }
    }
    assert!(clean >= 5 && conflicting >= 3, "{clean} clean, {conflicting} conflicting");
}

#[test]
fn a_merge_that_only_attributes_made_clean_is_not_approved() {
    for driver in ["union", "mine"] {
        let repo = World::new().project();
        repo.write(".gitattributes", format!("app.py merge={driver}\n"));
        repo.git("config merge.mine.driver true");
        repo.commit("Attributes");
        repo.git("switch -c work");
        repo.change("ours");
        repo.commit("Ours");
        approve(&repo);
        repo.git("switch main");
        repo.change("theirs");
        repo.commit("Theirs");
        repo.git("switch work");
        repo.git("merge main");
        verify(&repo).exits(1);
        assert_eq!(repo.state(), "needs-review");
    }
}

#[test]
fn a_replay_runs_no_merge_driver() {
    let repo = World::new().project();
    repo.git("switch -c work");
    repo.set_line("lib.py", 2, "ours");
    repo.commit("Ours");
    approve(&repo);
    repo.git("switch main");
    repo.set_line("lib.py", 20, "theirs");
    repo.commit("Theirs");
    repo.git("rebase main work");
    bend_merges(&repo);
    verify(&repo).exits(0);
    assert!(!repo.world.path("home/driver-ran").exists());
}

#[test]
fn a_change_follows_its_files_into_a_renamed_folder() {
    let repo = World::new().project();
    repo.sh("mkdir old; git mv app.py lib.py old; git commit -m Folder; git switch -c work").exits(0);
    repo.set_line("old/app.py", 2, "ours");
    repo.commit("Ours");
    approve(&repo);
    repo.sh("git switch main; git mv old new; git commit -m Rename; git rebase main work").exits(0);
    assert!(repo.read("new/app.py").contains("ours"));
    verify(&repo).exits(0);
}
