//! Every hunk of a large change is in a brief.

use std::collections::HashSet;

use crate::support::*;

#[test]
fn every_line_of_two_megabytes_reaches_every_reviewer_and_the_last_part_can_block() {
    let judge = format!(
        "#!\nif grep -q 'the very end'; then echo '[blocker] z.py:1 Wrong'; echo 'VERDICT: CHANGES'; else echo '{APPROVE}'; fi"
    );
    let (repo, a) = changed(&[&judge]);
    let b = repo.reviewer("b", &[APPROVE]);
    let padding = "x".repeat(80);
    let files =
        [("one.py", lines(&format!("one {padding}"), 12_000)), ("two.py", lines(&format!("two {padding}"), 11_000))];
    files.iter().for_each(|(name, text)| repo.write(name, text));
    repo.write("z.py", "the very end\n");
    assert!(files.iter().map(|(_, text)| text.len()).sum::<usize>() > 2_000_000);

    repo.run("run").exits(1).says_on_stdout("needs fixes (round 1 of 3)");
    assert_eq!(repo.findings(), ["a-1 blocker open"]);
    assert!(a.brief(a.calls()).contains("the very end"));
    for reviewer in [a, b] {
        let briefs: Vec<String> = (1..=reviewer.calls()).map(|call| reviewer.brief(call)).collect();
        assert!(briefs.len() > 10 && briefs.iter().all(|brief| brief.len() < 210_000));
        let seen: HashSet<&str> =
            briefs.iter().flat_map(|brief| brief.lines()).filter_map(|line| line.strip_prefix('+')).collect();
        assert!(files.iter().flat_map(|(_, text)| text.lines()).all(|line| seen.contains(line)));
    }
}

fn in_three_parts(replies: &[&str]) -> (Repo, Scripted) {
    let (repo, reviewer) = changed(replies);
    repo.configure("[loop]\nbrief_limit = 2000\nmax_parts = 4");
    repo.write("b.py", lines("b", 260));
    repo.write("c.py", lines("c", 260));
    repo.write("d.py", lines("d", 260));
    (repo, reviewer)
}

#[test]
fn a_failed_part_is_no_approval_and_answered_parts_are_not_paid_for_twice() {
    let (repo, a) = in_three_parts(&[BLOCKER, APPROVE, "#!\nexit 1", APPROVE]);
    repo.run("run").exits(4);
    assert!(a.brief(3).contains("Part 3 of 3"));
    repo.run("round").exits(1);
    assert_eq!((a.calls(), repo.findings()), (4, vec!["a-1 blocker open".to_owned()]));
}

/// A reviewer of three parts that runs `script` with its part's number in `$part`, and a folder for all in `$shared`.
fn side_by_side(jobs: u32, script: &str) -> Repo {
    let (repo, _) = in_three_parts(&[]);
    let shared = repo.world.path("shared");
    let part = r"part=$(sed -n 's/^Part \([0-9]\) of 3.*/\1/p')";
    let command =
        format!("shared={}; mkdir -p $shared; {part}; echo $part >>$shared/asked; {script}", shared.display());
    repo.configure(&format!("reviewers = ['p']\n[reviewer.p]\njobs = {jobs}\ntimeout = '2m'\ncommand = {command:?}"));
    repo
}

#[test]
fn parts_are_reviewed_side_by_side_and_their_findings_keep_the_order_of_the_diff() {
    // Each part waits for the next one to end, so they can only finish together, and last first.
    let repo = side_by_side(
        3,
        "while [ $part != 3 ] && [ ! -e $shared/$((part + 1)) ]; do sleep 0.05; done; \
         echo \"[blocker] app.py:$part Fault $part\"; echo 'VERDICT: CHANGES'; touch $shared/$part",
    );
    let status = repo.run("run --json").exits(1).json();
    let titles = status["findings"].as_array().unwrap().iter().map(|finding| finding["title"].as_str().unwrap());
    assert_eq!(titles.collect::<Vec<_>>(), ["Fault 1", "Fault 2", "Fault 3"]);
}

#[test]
fn a_part_that_is_under_way_when_another_fails_is_not_paid_for_twice() {
    let repo = side_by_side(
        2,
        "if [ $part = 1 ] && [ ! -e $shared/failed ]; then \
         until grep -q 2 $shared/asked; do sleep 0.05; done; touch $shared/failed; exit 1; fi; \
         until [ -e $shared/failed ]; do sleep 0.05; done; echo 'VERDICT: APPROVE'",
    );
    repo.run("run").exits(4);
    repo.run("round").exits(0);
    let mut asked: Vec<String> = repo.read("../shared/asked").lines().map(str::to_owned).collect();
    asked.sort();
    assert_eq!(asked, ["1", "1", "2", "3"]);
}

#[test]
fn past_max_parts_the_round_is_refused_with_the_largest_paths() {
    let (repo, a) = in_three_parts(&[APPROVE]);
    repo.write("generated.py", lines("generated", 900));
    repo.run("run").exits(2).says_on_stderr("max_parts = 4").says_on_stderr("the largest paths are generated.py");
    assert_eq!((a.calls(), repo.refs()), (0, String::new()));
    repo.configure("summarize = [\"generated.py\"]");
    assert_eq!(repo.run("run --json").exits(0).json()["snapshot"]["summarized"][0], "generated.py");
}

#[test]
fn a_summarized_file_that_moves_into_view_is_read() {
    let (repo, a) = changed(&[APPROVE]);
    repo.configure("[loop]\nsummarize = ['gen/**']");
    repo.write("gen/x.py", "unread()\n");
    repo.run("run").exits(0);
    repo.sh("mv gen/x.py main.py").exits(0);
    repo.run("round").exits(0);
    assert!(!a.brief(1).contains("unread()") && a.brief(2).contains("+unread()"));
}
