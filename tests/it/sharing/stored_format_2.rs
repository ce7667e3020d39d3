//! Loops of format 2, whose reviewers have `paths`. The fixture is never made anew: users have such loops.

use super::{REFSPEC, assert_sound, events};
use crate::support::{Repo, World};

/// `work` began as format 2, and `amended` got there when `api` replaced a reviewer of all files.
fn stored() -> Repo {
    let repo = World::new().at("project");
    repo.git("init --initial-branch=unborn");
    repo.write(".git/format-2.bundle", include_bytes!("../../fixtures/format-2.bundle"));
    repo.git(&format!("fetch .git/format-2.bundle 'refs/heads/*:refs/heads/*' {REFSPEC}"));
    repo
}

#[test]
fn a_loop_of_format_2_opens_and_knows_whose_files_an_edit_touches() {
    let repo = stored();
    for (branch, format, upgrades) in [("work", 2, 0), ("amended", 1, 1)] {
        repo.git(&format!("switch {branch}"));
        assert_sound(&repo);
        assert_eq!(repo.state(), "converged");
        repo.run("verify").exits(0);
        let contract = repo.git(&format!("show {}:contract.json", head(&repo, branch)));
        assert!(contract.contains(&format!("\"format\": {format},")));
        assert_eq!(events(&repo, "").iter().filter(|event| event["action"] == "upgrade").count(), upgrades);
    }
    repo.write("web/main", "page\n");
    repo.run("round").exits(2).says_on_stderr("no reviewer's `paths` cover web/main");
    repo.sh("git restore web/main; git switch work; echo page >web/main").exits(0);
    repo.run("round").exits(0).says_on_stderr("Round 3: asking web\n");
}

fn head(repo: &Repo, branch: &str) -> String {
    repo.git(&format!("for-each-ref --format=%(refname) refs/review-loop/{branch}/"))
}
