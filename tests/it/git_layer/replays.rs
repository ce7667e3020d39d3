//! An approval follows git's own clean merges, and no others.

use crate::support::{APPROVE, Outcome, Repo, World};

fn approve(repo: &Repo) {
    repo.reviewer("a", &[APPROVE]);
    repo.run("run -m Work").exits(0);
}

fn verify(repo: &Repo) -> Outcome {
    repo.run("verify --base main")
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
fn a_change_follows_its_files_into_a_renamed_folder() {
    let repo = World::new().project();
    repo.sh("mkdir old; git mv app.py lib.py old; git commit -m Folder; git switch -c work").exits(0);
    repo.set_line("old/app.py", 2, "ours");
    repo.commit("Ours");
    approve(&repo);
    repo.sh("git switch main; git mv old new; git commit -m Rename; git rebase main work").exits(0);
    assert!(repo.read("new/app.py").contains("ours"));
    verify(&repo).exits(0);
    assert_eq!(repo.state(), "converged");
}
