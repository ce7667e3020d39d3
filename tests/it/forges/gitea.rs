//! A team on a real Gitea whose `main` requires the status: one pull request from a branch, and one from a fork.

use serde_json::json;

use super::follow_next;
use super::gitea_server::{Gitea, User, wait_until};
use crate::support::*;

const PROJECT: &str = "repos/ann/project";
/// In a file that is reviewed and never committed.
const PRIVATE: &str = "private-7c1f";

fn wait_for_head(user: &User, number: u64, head: &str) {
    wait_until("the new head", || {
        let pull = user.get(&format!("{PROJECT}/pulls/{number}"));
        pull["head"]["sha"] == head && pull["mergeable"] == true
    });
}

/// Gitea's reason, if it refuses.
fn merge(user: &User, number: u64) -> Option<String> {
    let mut refusal = None;
    wait_until("an answer to the merge", || {
        let (status, answer) =
            user.try_api("POST", &format!("{PROJECT}/pulls/{number}/merge"), &json!({ "Do": "merge" }));
        refusal = (status != 200).then(|| answer["message"].to_string());
        !answer["message"].to_string().contains("try again later")
    });
    refusal
}

#[track_caller]
fn assert_blocked(user: &User, number: u64) {
    let refusal = merge(user, number).expect("the merge went through");
    assert!(refusal.contains("status checks"), "{refusal}");
}

/// As a CI job would, with no sign-in.
fn verify_in_fresh_clone(gitea: &Gitea, args: &str) -> Outcome {
    let job = World::new().at("job");
    job.git(&format!("clone -q {} .", gitea.url("ann/project.git")));
    job.run(&format!("verify --into main {args}"))
}

#[test]
fn a_required_status_blocks_the_merge_until_the_finding_is_fixed() {
    let Some(gitea) = Gitea::start() else { return };
    let ann = gitea.user("ann");
    let repo = ann.world.project();
    ann.post("user/repos", json!({ "name": "project" }));
    repo.write(".review-loop.toml", "[gate]\npublish = true\n");
    repo.commit("Configure");
    repo.git(&format!("remote add origin {}", gitea.url("ann/project.git")));
    repo.git("push -u origin main");
    let rule = json!({ "rule_name": "main", "enable_status_check": true, "status_check_contexts": ["review-loop"] });
    ann.post(&format!("{PROJECT}/branch_protections"), rule);
    repo.run("hook install").exits(0);
    let reviewer = repo.reviewer("a", &[BLOCKER, RESOLVED]);

    from_a_fork(&gitea, &ann, &repo);
    reviewer.will_say(&[
        &format!("{BLOCKER}\na-2 [should] app.py:25 The total is wrong."),
        "a-1 resolved\na-2 resolved\nVERDICT: APPROVE",
    ]);
    from_a_branch(&gitea, &ann, &repo);
    let objects = gitea.objects("ann/project");
    assert!(objects.contains("count = 0"));
    assert_eq!([PRIVATE, "starts at one", "VERDICT"].map(|text| objects.contains(text)), [false; 3]);
}

/// With the packaged tea, which can only link a finding to its line.
fn from_a_fork(gitea: &Gitea, ann: &User, repo: &Repo) {
    let bob = gitea.user("bob");
    bob.post(&format!("{PROJECT}/forks"), json!({}));
    let theirs = bob.world.at("project");
    theirs.git(&format!("clone -q {} .", gitea.url("bob/project.git")));
    theirs.git(&format!("remote add -f upstream {}", gitea.url("ann/project.git")));
    theirs.git("switch -c count");
    theirs.change("count = 1");
    let head = theirs.commit("Count");
    theirs.reviewer("a", &[APPROVE]);
    theirs.sh("git review-loop hook install && git review-loop run && git push -u origin HEAD").exits(0);
    let pull = json!({ "title": "Count", "base": "main", "head": "bob:count", "allow_maintainer_edit": true });
    bob.post(&format!("{PROJECT}/pulls"), pull);
    wait_for_head(ann, 1, &head);
    let from_fork = format!("--pr 1 --from {}", gitea.url("bob/project.git"));
    verify_in_fresh_clone(gitea, &from_fork).exits(1).says_on_stdout("have a maintainer run");
    theirs.run("post").exits(2).says_on_stderr("an account that may write");
    assert!(ann.get(&format!("{PROJECT}/issues/1/comments"))[0]["body"].to_string().contains("Review: not verified"));

    repo.run("run --pr 1").exits(1);
    repo.run("post").exits(0).says_on_stderr("findings link to theirs");
    let finding = || ann.get(&format!("{PROJECT}/issues/1/comments"))[1]["body"].as_str().unwrap().to_owned();
    let link = gitea.url(&format!("ann/project/src/commit/{head}/app.py#L10"));
    assert!(finding().contains("The count starts at one") && finding().ends_with(&link), "{}", finding());
    assert_blocked(ann, 1);

    theirs.change("count = 2 - 2");
    let head = theirs.commit("Fix");
    theirs.sh("git review-loop run && git push").exits(0);
    wait_for_head(ann, 1, &head);
    repo.run("run --pr 1").exits(0);
    repo.run("post").exits(0);
    assert!(finding().contains("**fixed**") && finding().ends_with(&link), "{}", finding());
    // The contributor's summary, the finding, and the maintainer's summary.
    assert_eq!(ann.get(&format!("{PROJECT}/issues/1/comments")).as_array().unwrap().len(), 3);
    verify_in_fresh_clone(gitea, &from_fork).exits(0);
    assert_eq!(merge(ann, 1), None);
}

fn from_a_branch(gitea: &Gitea, ann: &User, repo: &Repo) {
    ann.stand_in_for_newer_tea();
    repo.sh("git switch -q main && git pull -q && git switch -qc work").exits(0);
    repo.change("count = 3");
    let head = repo.commit("Count again");
    repo.sh("REVIEW_LOOP_DRAFT=1 git push -u origin HEAD").exits(0);
    ann.post(&format!("{PROJECT}/pulls"), json!({ "title": "Count again", "base": "main", "head": "work" }));
    wait_for_head(ann, 2, &head);
    repo.write("notes.txt", PRIVATE);
    repo.run("run").exits(1);
    let unfinished =
        json!({ "body": "Hm", "comments": [{ "path": "app.py", "new_position": 1, "body": "Not sure yet" }] });
    let unfinished =
        format!("{PROJECT}/pulls/2/reviews/{}", ann.post(&format!("{PROJECT}/pulls/2/reviews"), unfinished)["id"]);
    repo.run("post").exits(0).says_on_stderr("would submit the review that you have begun");
    assert_eq!(ann.get(&unfinished)["state"], "PENDING");
    ann.try_api("DELETE", &unfinished, &serde_json::Value::Null);
    repo.run("post").exits(0);
    // This server gives one item a page.
    let comment = |page: u32| {
        let review = &ann.get(&format!("{PROJECT}/pulls/2/reviews?page={page}"))[0]["id"];
        ann.get(&format!("{PROJECT}/pulls/2/reviews/{review}/comments"))[0].take()
    };
    assert_eq!(
        [1, 2].map(|page| json!([comment(page)["path"], comment(page)["position"]])),
        [json!(["app.py", 10]), json!(["app.py", 25])]
    );
    assert_blocked(ann, 2);

    repo.sh("rm notes.txt").exits(0);
    repo.change("count = 0");
    let head = repo.commit("Fix");
    repo.run("round").exits(0);
    assert_eq!(follow_next(repo), "git push");
    wait_for_head(ann, 2, &head);
    assert_blocked(ann, 2);
    repo.run("post").exits(0);
    assert!([1, 2].iter().all(|&page| comment(page)["body"].as_str().unwrap().contains("**fixed**")), "{}", comment(2));
    let again = repo.run("post --json").exits(0).json();
    assert_eq!(
        Vec::from_iter(again["posted"].as_array().unwrap().iter().map(|item| &item["action"])),
        ["unchanged"; 4]
    );
    verify_in_fresh_clone(gitea, "--pr 2").exits(0);
    assert_eq!(merge(ann, 2), None);
}
