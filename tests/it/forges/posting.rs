//! `post` and `--pr`, with the real gh and glab.

use serde_json::{Value, json};

use super::follow_next;
use super::gitlab_api::PIPELINE;
use super::mock::*;
use crate::support::*;

fn on_each_forge(replies: &[&str], test: impl Fn(&Mock)) {
    [Kind::GitHub, Kind::GitLab].into_iter().filter_map(|kind| Mock::new(kind, replies)).for_each(|mock| test(&mock));
}

fn changes(findings: Value) -> String {
    json!({ "verdict": "changes", "findings": findings }).to_string()
}

fn finding(file: &str, line: u32, title: &str) -> Value {
    json!({ "severity": "blocker", "file": file, "line": line, "title": title })
}

fn fault(status: u16, header: &str, message: &str) -> Reply {
    Reply { headers: vec![header.to_owned()], ..reply(status, json!({ "message": message })) }
}

#[test]
fn each_finding_is_posted_once_and_marked_when_its_fix_is_pushed() {
    let mut loud = finding("app.py", 10, "The count starts at one");
    loud["detail"] = "Ask @everyone.\n/merge".into();
    let first = changes(json!([
        loud,
        finding("app.py", 12, "An unchanged line divides by it"),
        finding("lib.py", 3, "A caller outside the diff breaks"),
        finding("scratch.txt", 1, "Private plans"),
        { "severity": "nit", "file": "app.py", "line": 9, "title": "A dull name" },
    ]));
    on_each_forge(&[&first, "a-1 resolved\na-2 resolved\na-3 resolved\na-4 resolved\nVERDICT: APPROVE"], |mock| {
        let (repo, is_gitlab) = (&mock.repo, mock.kind == Kind::GitLab);
        // These fill the first page. A stranger's marker makes no comment ours.
        let forged = "<!-- review-loop summary -->\n\n## Review: verified";
        mock.state().comments.extend(vec![Comment { author: STRANGER, body: forged.into(), ..Comment::default() }; 3]);
        repo.write("scratch.txt", "plans\n");
        repo.run("run").exits(1);
        repo.run("post").exits(0).says_on_stderr("a-3 cannot go at its line").says_on_stdout("is refused");
        assert_eq!(
            (mock.places(), mock.status()),
            (vec!["app.py:10".into(), "app.py:12".into()], if is_gitlab { "failed" } else { "failure" }.into())
        );
        assert!(!is_gitlab || mock.state().statuses[0]["pipeline_id"] == PIPELINE);
        let summary = mock.summary();
        assert!(
            summary.contains("**a-3** (blocker, **open**): A caller outside") && summary.contains("A dull name"),
            "{summary}"
        );
        let all = mock.state().comments.iter().map(|comment| comment.body.clone()).collect::<Vec<_>>().join("\n");
        assert!(["scratch", "Private", "@everyone", "\n/merge"].iter().all(|text| !all.contains(text)), "{all}");

        repo.sh("rm scratch.txt").exits(0);
        repo.change("count = 0");
        repo.run("round").exits(0);
        repo.run("post").exits(0);
        let at_line = || mock.only_comment(|comment| comment.place.as_deref() == Some("app.py:10"));
        assert!(at_line().body.contains("fixed, but not pushed yet") && !at_line().is_resolved, "{:?}", at_line());
        assert_eq!(mock.state().statuses.len(), 1);

        repo.commit("Fix");
        repo.git("push");
        mock.state().user = TEAMMATE;
        repo.run("post").exits(0);
        assert!(at_line().body.contains("(blocker, **fixed**): ~~The count starts at one~~"), "{:?}", at_line());
        assert_eq!((at_line().is_resolved, mock.status()), (is_gitlab, "success".into()));
        assert!(mock.summary().contains("## Review: verified"));
        assert_eq!(
            Vec::from_iter(mock.state().comments.iter().map(|it| it.body == forged)),
            [true, true, true, false, false, false]
        );
    });
}

#[test]
fn a_failure_midway_is_made_good_and_a_short_rate_limit_is_waited_out() {
    on_each_forge(&[BLOCKER], |mock| {
        let repo = &mock.repo;
        let (summary, status, limit) = match mock.kind {
            Kind::GitHub => ("issues/7/comments", 403, "You have exceeded a secondary rate limit"),
            Kind::GitLab => ("/notes", 429, "Retry later"),
        };
        repo.run("run").exits(1);
        mock.state().faults.push((summary, fault(status, "Retry-After: 900", limit)));
        repo.run("post --pr 7").exits(2).says_on_stderr(limit).says_on_stderr("run this again in 15m");
        mock.state().faults.push((summary, fault(status, "Retry-After: 0", limit)));
        mock.state().faults.push((summary, fault(502, "Server: proxy", "Bad gateway")));
        repo.run("post --pr 7").exits(2).says_on_stderr("502: Bad gateway");
        repo.run("post --pr 7").exits(0);
        let state = mock.state();
        assert_eq!((state.comments.len(), state.statuses.len(), state.writes.len()), (2, 1, 6), "{:#?}", state.writes);
    });
}

#[test]
fn another_clone_repeats_nothing_and_a_stale_one_reopens_nothing() {
    let Some(mock) = Mock::new(Kind::GitHub, &[BLOCKER, RESOLVED]) else { return };
    let (repo, other) = (&mock.repo, mock.clone_as("other"));
    repo.run("run").exits(1);
    repo.run("post --dry-run")
        .exits(0)
        .says_on_stdout("Would post")
        .says_on_stdout("Fix: start at zero")
        .says_on_stdout("## Review");
    assert_eq!(mock.state().writes.len(), 0);
    repo.run("post").exits(0);
    other.run("post --pr 7").exits(0).says_on_stderr("only the verdict");
    repo.run("sync").exits(0);
    other.sh("git switch -q work && git review-loop sync").exits(0);
    let posted = other.run("post --json").exits(0).json();
    assert_eq!(
        Vec::from_iter(posted["posted"].as_array().unwrap().iter().map(|item| &item["action"])),
        ["unchanged"; 3]
    );
    assert_eq!(mock.state().writes.len(), 3);

    repo.change("count = 0");
    repo.sh(
        "git commit -qam Fix && git review-loop round && git push -q && git review-loop post && git review-loop sync",
    )
    .exits(0);
    let writes = mock.state().writes.len();
    other.run("post").exits(0).says_on_stderr("shows more of this loop");
    assert_eq!((mock.status(), mock.state().writes.len()), ("success".into(), writes));
}

#[test]
fn findings_that_agree_share_a_comment_that_fits_the_forge() {
    let mut long = finding("app.py", 10, "The count starts at one");
    long["detail"] = "<@> ".repeat(8000).into();
    let reply = changes(json!([long]));
    let Some(mock) = Mock::new(Kind::GitHub, &[&reply]) else { return };
    mock.repo.reviewer("b", &[&changes(json!([finding("app.py", 10, "The count starts at one")]))]);
    mock.repo.run("run").exits(1);
    mock.repo.run("post").exits(0).says_on_stdout("a-1, b-1");
    assert_eq!(mock.places(), ["app.py:10"]);
    let comment = mock.only_comment(|comment| comment.place.is_some()).body;
    assert!(comment.contains("Cut to fit") && comment.contains("**b-1**"));
}

#[test]
fn a_forks_pull_request_is_reviewed_and_next_names_the_push_that_updates_it() {
    on_each_forge(&[APPROVE], |mock| {
        let maintainer = mock.as_fork();
        let reviewer = maintainer.reviewer("a", &[BLOCKER, RESOLVED]);
        maintainer.run("run --pr 7").exits(1).says_on_stderr("Switched to pr-7");
        assert!(reviewer.brief(1).contains("+count = 1\n") && mock.reviewer.calls() == 0);
        maintainer.change("count = 0");
        let fix = maintainer.commit("Fix");
        maintainer.run("round").exits(0);
        let push =
            format!("git push https://{HOST}/guest/project.git HEAD:refs/heads/work && git review-loop verify --pr 7");
        assert_eq!(follow_next(&maintainer), push);
        assert_eq!(mock.state().fork.as_ref().unwrap().git("rev-parse work"), fix);
        assert_eq!((follow_next(&maintainer).as_str(), mock.state().writes.len()), ("git review-loop report", 0));
    });
}

#[test]
fn a_loop_that_was_fetched_from_the_fork_gives_no_green_status() {
    let Some(mock) = Mock::new(Kind::GitHub, &[APPROVE]) else { return };
    let maintainer = mock.as_fork();
    mock.repo.sh("git review-loop run && git review-loop sync ../fork.git").exits(0);
    maintainer
        .sh("git fetch -q ../fork.git work:work && git switch -q work && git review-loop sync ../fork.git")
        .exits(0);
    maintainer.run("verify").exits(0);
    maintainer.run("post --pr 7").exits(0).says_on_stdout("was fetched from somewhere other than origin");
    assert_eq!(mock.status(), "failure");
}

#[test]
fn a_contributors_own_review_does_not_verify_their_fork() {
    let Some(mock) = Mock::new(Kind::GitHub, &[APPROVE]) else { return };
    mock.as_fork();
    mock.repo.run("run").exits(0);
    mock.state().user = STRANGER;
    mock.repo.run("verify --pr 7").exits(1).says_on_stdout("have a maintainer run");
    mock.state().user = TEAMMATE;
    mock.repo.run("verify --pr 7").exits(0);
}

#[test]
fn posting_withdraws_the_receipt_of_an_approval_that_has_ended() {
    let Some(mock) = Mock::new(Kind::GitHub, &[APPROVE]) else { return };
    let (maintainer, job) = (mock.as_fork(), mock.clone_as("job"));
    maintainer.write(".review-loop.toml", "[gate]\npublish = true\n");
    maintainer.commit("Publish receipts");
    maintainer.git("push");
    maintainer.reviewer("a", &[APPROVE]);
    maintainer.sh("git review-loop run --pr 7 && git review-loop post").exits(0);
    job.run("verify --pr 7 --into main").exits(0);
    maintainer.sh("git review-loop raise -m Doubt && git review-loop post").exits(0);
    assert_eq!(mock.status(), "failure");
    job.run("verify --pr 7 --into main").exits(1).says_on_stdout("was withdrawn");
}

#[test]
fn a_status_joins_the_pipeline_for_merged_results_of_this_head_only() {
    let Some(mock) = Mock::new(Kind::GitLab, &[APPROVE]) else { return };
    let merge = mock.repo.git("commit-tree -p main -p work -m Merge work^{tree}");
    mock.repo.git(&format!("push origin {merge}:refs/merge-requests/7/merge"));
    mock.state().merged_result = Some(merge.clone());
    let post = || {
        mock.repo.run("post --pr 7").exits(0);
        let status = mock.state().statuses.last().unwrap().clone();
        json!([status["sha"], status["pipeline_id"]])
    };
    assert_eq!(post(), json!([merge, PIPELINE]));
    let head = mock.repo.commit("More");
    mock.repo.git("push");
    assert_eq!(post(), json!([head, null]));
}

#[test]
fn a_finding_that_names_an_unpushed_file_or_is_at_an_unpushed_line_stays_out() {
    let reply = changes(json!([
        { "severity": "blocker", "title": "The password hunter2 is in keys.txt." },
        finding("lib.py", 1, "The token swordfish is in the code"),
        finding("app.py", 10, "The count of monkeys.txt starts at one"),
    ]));
    let Some(mock) = Mock::new(Kind::GitHub, &[&reply]) else { return };
    mock.repo.write("keys.txt", "hunter2\n");
    mock.repo.sh("{ echo 'token = swordfish'; git show HEAD:lib.py; } >lib.py").exits(0);
    mock.repo.run("run").exits(1);
    let shown =
        mock.repo.run("post --dry-run").exits(0).says_on_stdout("Left out: 2 findings").says_on_stdout("monkeys");
    assert!(!shown.stdout.contains("hunter2") && !shown.stdout.contains("swordfish"), "{shown}");
}

#[test]
fn a_branchs_pull_request_is_updated_through_the_remote() {
    let Some(mock) = Mock::new(Kind::GitLab, &[APPROVE]) else { return };
    let other = mock.clone_as("other");
    other.reviewer("a", &[APPROVE]);
    other.run("start --pr 7").exits(0);
    other.commit("Nothing more");
    other.run("round").exits(0);
    assert_eq!(
        [follow_next(&other), follow_next(&other)],
        ["git push origin HEAD:refs/heads/work", "git review-loop report"]
    );
}

#[test]
fn what_the_forge_refuses_is_said_in_its_words_and_never_with_the_token() {
    on_each_forge(&[BLOCKER], |mock| {
        let repo = &mock.repo;
        repo.run("run --pr 8").exits(2).says_on_stderr("404").says_on_stderr("check the number");
        assert_eq!(repo.refs(), "");
        repo.run("run").exits(1);
        mock.state().user = STRANGER;
        repo.run("post").exits(2).says_on_stderr("an account that may write");
        assert_eq!((mock.places().len(), mock.state().statuses.len()), (1, 0));
        repo.sh("git switch -qc other && git review-loop post")
            .exits(2)
            .says_on_stderr("other has no open pull request");
        mock.state().takes_token = false;
        let refused = repo.run("post --pr 7").exits(2).says_on_stderr(&format!("signed in to {HOST}"));
        assert!(!refused.to_string().contains(TOKEN), "{refused}");
    });
}

#[test]
fn an_override_stands_out_and_is_never_called_an_approval() {
    let Some(mock) = Mock::new(Kind::GitLab, &[APPROVE]) else { return };
    let (repo, admin) = (&mock.repo, mock.clone_as("admin"));
    admin.write(".review-loop.toml", "[gate]\nallow_override = true\n");
    admin.commit("Allow overrides");
    admin.git("push");
    repo.sh("git fetch -q && git review-loop override -m 'The site is down, @all' && git review-loop sync --receipt")
        .exits(0);
    repo.run("post").exits(0).says_on_stdout("OVERRIDE: let through without a review");
    let summary = mock.summary();
    assert!(
        summary.contains("## Review: OVERRIDE") && summary.contains("The site is down") && !summary.contains("@all"),
        "{summary}"
    );
    assert_eq!(mock.status(), "success");
}

#[test]
fn a_remote_that_is_a_folder_has_no_forge() {
    let (repo, _) = changed(&[APPROVE]);
    repo.run("post").exits(2).says_on_stderr("no remote is known");
    repo.publish();
    repo.run("post").exits(2).says_on_stderr("origin is not on a forge");
}
