//! Kills, failed writes and limits.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::*;

/// Whether the kill came before the command's end. A git in a process group of its own is left to finish its write.
fn kill_after(repo: &Repo, args: &str, delay: Duration) -> bool {
    let mut command = repo.command(&format!("review-loop {args}"));
    let child = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    std::thread::sleep(delay);
    // The child is not reaped yet, so the group is still the one that was made here.
    _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    let was_killed = child.wait_with_output().unwrap().status.code().is_none();
    let is_ours = |process: fs::DirEntry| {
        fs::read_link(process.path().join("cwd")).is_ok_and(|folder| folder.starts_with(repo.world.path("")))
    };
    crate::reviewers::wait_for("its children", || !fs::read_dir("/proc").into_iter().flatten().flatten().any(is_ours));
    was_killed
}

/// The reviews that the refs hold, as plain git sees them.
fn stored_reviews(repo: &Repo) -> BTreeSet<String> {
    let script = "git for-each-ref --format='%(objectname)' refs/review-loop refs/review-loop-local | sort -u |
        while read -r head; do git ls-tree -r --name-only $head reviews 2>/dev/null || true; done";
    repo.sh(script).exits(0).stdout.lines().map(str::to_owned).collect()
}

/// Kills `start`, `round`, `mark` and `sync` in turn, at seeded shares of the time that each takes, until 100 kills hit.
fn survives_kills(seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (repo, _) = changed(&[BLOCKER]);
    let origin = repo.publish();
    let commands = ["start -m Count", "round", "mark a-1 declined -m No", "sync"];
    let mut takes = commands.map(|command| {
        let began = Instant::now();
        repo.run(command);
        began.elapsed()
    });
    let mut killed = 0;
    for pass in 0..200 {
        if killed >= 100 {
            return;
        }
        repo.git(&format!("switch -c work-{pass}"));
        for (command, takes) in commands.iter().zip(&mut takes) {
            let was_killed = kill_after(&repo, command, takes.mul_f64(rng.f64()));
            killed += usize::from(was_killed);
            // The machine's load changes, so the estimate follows it.
            *takes = takes.mul_f64(if was_killed { 1.03 } else { 0.8 });
            let recorded = stored_reviews(&repo);
            let again = repo.run(command);
            match *command {
                "round" => _ = again.exits(1),
                _ if again.code == Some(2) && command.starts_with("start") => _ = again.says_on_stderr("not settled"),
                _ => _ = again.exits(0),
            }
            assert!(stored_reviews(&repo).is_superset(&recorded), "seed {seed}, pass {pass}: {command}");
            assert_sound(&repo);
        }
        assert_eq!(repo.findings(), ["a-1 blocker declined"], "seed {seed}, pass {pass}");
        assert_eq!(stored_reviews(&repo), stored_reviews(&origin));
        assert_sound(&origin);
        // Else every later check would read this loop again.
        for repo in [&repo, &origin] {
            let forget = "git for-each-ref --format='delete %(refname)' refs/review-loop refs/review-loop-local | git update-ref --stdin";
            repo.sh(forget).exits(0);
        }
    }
    panic!("only {killed} kills came before the command's end");
}

#[test]
fn a_kill_at_any_of_a_hundred_points_loses_nothing() {
    survives_kills(1);
}

#[test]
fn a_kill_at_any_of_a_hundred_other_points_loses_nothing() {
    survives_kills(2);
}

#[test]
fn no_reviewer_outlives_a_killed_round() {
    let (repo, reviewer) = changed(&[]);
    let fifo = repo.world.path("alive");
    repo.sh(&format!("mkfifo {}", fifo.display())).exits(0);
    let survived = repo.world.path("survived");
    let script = format!("#!\nexec 3>{}\n(sleep 20; touch {}) &\nwait", fifo.display(), survived.display());
    reviewer.will_say(&[&script, APPROVE]);
    let mut command = repo.command("review-loop run -m Count");
    let mut child = command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut alive = fs::File::open(&fifo).unwrap();
    kill_process_group(Pid::from_child(&child), Signal::KILL).unwrap();
    child.wait().unwrap();
    // It ends once the reviewer and its child are both gone.
    std::io::copy(&mut alive, &mut std::io::sink()).unwrap();
    assert!(!survived.exists());
    repo.run("round").exits(0);
}

/// The next command records the review, and nobody is asked again.
#[track_caller]
fn assert_recovers(repo: &Repo, reviewer: &Scripted) {
    assert!(stored_reviews(repo).is_empty());
    repo.run("round").exits(1);
    assert_eq!((reviewer.calls(), stored_reviews(repo).len()), (1, 1));
    assert_eq!(repo.findings(), ["a-1 blocker open"]);
    repo.run("show --round 1").exits(0).says_on_stdout("The count starts at one");
    assert_sound(repo);
    assert_eq!(repo.sh("find .git $HOME $TMPDIR -path '*spool*/*'").exits(0).stdout, "");
}

#[test]
fn a_reply_survives_a_limit_on_file_size() {
    let mut rng = fastrand::Rng::with_seed(3);
    let noise: String = (0..200_000).map(|at| if at % 9 == 0 { ' ' } else { rng.lowercase() }).collect();
    let (repo, reviewer) = changed(&[&format!("{BLOCKER}\n  {noise}")]);
    repo.run("start -m Count").exits(0);
    repo.sh("ulimit -f 64; git review-loop round")
        .exits(2)
        .says_on_stderr("cannot record")
        .says_on_stderr("the reply is kept in");
    assert_recovers(&repo, &reviewer);
}

#[test]
fn a_reply_survives_when_no_ref_and_no_spool_can_be_written_in_the_repository() {
    let (repo, reviewer) = changed(&[]);
    let (hook, spool) = (repo.dir.join(".git/hooks/reference-transaction"), repo.dir.join(".git/review-loop/spool"));
    let refuser = repo.world.script("refuser", "[ \"$1\" != prepared ]");
    fs::write(&spool, "").unwrap();
    reviewer.will_say(&[&format!("#!\ncp {} {}\necho '{BLOCKER}'", refuser.display(), hook.display())]);
    repo.run("run -m Count").exits(2).says_on_stderr("the reply is kept in");
    // While the cause lasts, the reply is neither lost nor paid for again, and no decision rides along with it.
    repo.run("round").exits(2).says_on_stderr("cannot record");
    repo.run("note -m Refused").exits(2);
    fs::remove_file(hook).unwrap();
    assert_recovers(&repo, &reviewer);
    assert!(notes(&repo).is_empty());
}

#[test]
fn a_reply_survives_a_held_ref_lock() {
    // A lock on a ref that is yet to be named can only be held where one lock covers all.
    let repo = World::new().at("project");
    if repo.try_git("init --ref-format=reftable").code != Some(0) {
        return skip("reftable needs git 2.45");
    }
    repo.write("app.py", lines("app", 30));
    let lock = repo.dir.join(".git/reftable/tables.list.lock");
    let reviewer = repo.reviewer("a", &[&format!("#!\ntouch {}\necho '{BLOCKER}'", lock.display())]);
    repo.run("run -m Count").exits(2).says_on_stderr("lock").says_on_stderr("the reply is kept in");
    fs::remove_file(lock).unwrap();
    assert_recovers(&repo, &reviewer);
}

/// For git's next `times` ref writes, the folder of the branch's loops vanishes as soon as it is made.
fn take_the_folder_away(repo: &Repo, times: usize) {
    repo.git("pack-refs --all");
    fs::write(repo.world.path("home/losses"), "x\n".repeat(times)).unwrap();
    // A link to nowhere gives git's `mkdir` and `stat` the answers that they get when it loses the race.
    let script = r#"case "$*" in *update-ref*) [ -s $HOME/losses ] ;; *) false ;; esac || exec real-git "$@"
        left=$(tail -n +2 $HOME/losses); printf %s "$left" >$HOME/losses
        folder=.git/refs/review-loop/work
        mkdir -p $folder; rm -r $folder; ln -s nowhere $folder
        real-git "$@"; code=$?
        rm $folder; exit $code"#;
    repo.world.wrap_git(script);
}

#[test]
fn a_write_whose_folder_git_keeps_removing_is_tried_again() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.run("start -m Count").exits(0);
    take_the_folder_away(&repo, 5);
    repo.sh("git-review-loop note -m Kept; [ ! -s $HOME/losses ]").exits(0);
    assert_eq!(notes(&repo), ["Kept"]);
}

#[test]
fn a_write_whose_folder_can_never_be_made_is_an_error() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.run("start -m Count").exits(0);
    take_the_folder_away(&repo, 1000);
    repo.sh("git-review-loop note -m Refused").exits(2).says_on_stderr("unable to create directory");
    assert!(notes(&repo).is_empty());
}

#[test]
fn a_new_loop_and_the_last_ones_link_to_it_are_recorded_together_or_not_at_all() {
    let (repo, _) = changed(&[APPROVE]);
    repo.run("run").exits(0);
    let (first, before) = (id(&repo), repo.refs());
    let hook = repo.dir.join(".git/hooks/reference-transaction");
    let refuser = repo.world.script("refuser", &format!("[ $1 != prepared ] || ! grep {first} >/dev/null"));
    std::os::unix::fs::symlink(refuser, &hook).unwrap();
    repo.run("start -m Again").exits(2).says_on_stderr("cannot record");
    assert_eq!(repo.refs(), before);

    fs::remove_file(hook).unwrap();
    repo.run("start -m Again").exits(0);
    assert_eq!(heads(&repo).len(), 2);
    assert_eq!(events(&repo, &format!("--loop {first}")).last().unwrap()["next"], id(&repo));
}

#[test]
fn a_loop_of_ten_thousand_events_takes_no_more_and_can_be_read_and_abandoned() {
    let (repo, reviewer) = changed(&[APPROVE]);
    repo.run("start -m Count").exits(0);
    let (id, head) = (id(&repo), heads(&repo).remove(0));
    let snapshot = events(&repo, "")[0]["id"].as_str().unwrap().to_owned();
    let message = format!("notes\n\nLoop: {id}\nDepth: 2\n");
    let mut stream =
        format!("commit refs/notes/full\ncommitter T <t@t> 0 +0000\ndata {}\n{message}from {head}\n", message.len());
    let mut last = snapshot.clone();
    for clock in 2..10_000 {
        let event = format!(
            r#"{{"clock":{clock},"parents":["{last}"],"nonce":"","at":"","by":"","kind":"decision","snapshot":"{snapshot}","current":false,"why":"-","action":"note"}}"#
        );
        last = gix::objs::compute_hash(gix::hash::Kind::Sha1, gix::objs::Kind::Blob, event.as_bytes())
            .unwrap()
            .to_string();
        writeln!(stream, "M 644 inline decisions/{}/{last}.json\ndata {}\n{event}", &last[..2], event.len()).unwrap();
    }
    repo.write(".git/stream", stream);
    repo.sh("git fast-import --quiet --depth=0 <.git/stream").exits(0);
    let full = repo.git("rev-parse refs/notes/full");
    repo.git(&format!("update-ref refs/review-loop/work/{id}/{} {full}", &full[..12]));

    repo.run("note -m 'The last that fits'").exits(0);
    for command in ["note -m More", "round"] {
        repo.run(command).exits(2).says_on_stderr("10000 events").says_on_stderr("abandon");
    }
    assert_eq!((repo.state(), reviewer.calls()), ("needs-review".to_owned(), 0));
    repo.run("abandon -m Full").exits(0);
    repo.run("start -m Again").exits(0);
}

#[test]
fn what_would_be_an_event_of_over_four_megabytes_is_refused_or_fails_the_review() {
    let (repo, reviewer) = changed(&[]);
    // Each of these bytes takes six as JSON.
    repo.write(".git/focus", "x\u{1}".repeat(490_000));
    repo.write(".git/audit", format!("VERIFIED PASS\n{}", "x\u{1}".repeat(490_000)));
    repo.run("start -m Count --focus-file .git/focus --audit .git/audit").exits(2).says_on_stderr("4 MB");
    assert_eq!(repo.refs(), "");

    let finding =
        |n| format!(r#"{{"severity":"blocker","file":"f{n}","title":"t","detail":"{}"}}"#, "word ".repeat(780));
    let findings: Vec<String> = (0..990).map(finding).collect();
    reviewer.will_say(&[&format!(r#"{{"verdict":"CHANGES","findings":[{}]}}"#, findings.join(","))]);
    repo.run("run -m Count").exits(4).says_on_stdout("4 MB");
    assert_sound(&repo);
    repo.run("abandon -m 'Too much'").exits(0);
}

#[test]
fn a_write_never_drops_a_head_that_it_could_not_read() {
    let (repo, _) = changed(&[APPROVE]);
    repo.configure("[check.held]\ncommand = 'until [ -e $HOME/go ]; do sleep 0.02; done'");
    repo.run("run --detach").exits(0);
    repo.run("raise -m 'This loses data'").exits(0);
    let head = repo.git("for-each-ref --format=%(objectname) refs/review-loop/");
    let blob = repo.git(&format!("ls-tree -r --object-only {head} decisions"));
    let object = repo.dir.join(".git/objects").join(&blob[..2]).join(&blob[2..]);
    fs::rename(&object, repo.world.path("away")).unwrap();
    repo.sh("touch $HOME/go").exits(0);
    let lock = format!(".git/review-loop/runs/{}", repo.sh("ls .git/review-loop/runs | grep lock").stdout.trim());
    crate::reviewers::wait_for("the round", || fs::File::open(repo.dir.join(&lock)).unwrap().try_lock_shared().is_ok());
    fs::rename(repo.world.path("away"), &object).unwrap();
    assert_eq!(repo.findings(), ["owner-1 should open"]);
    repo.run("fsck").exits(0);
}

#[test]
fn a_write_that_the_next_one_makes_good_is_no_error() {
    let (repo, _) = changed(&[&format!("#!\ntouch $HOME/reject; echo '{APPROVE}'")]);
    let after = format!("#!\nuntil [ -e $HOME/rejected ]; do sleep 0.02; done; rm $HOME/reject; echo '{APPROVE}'");
    repo.reviewer("b", &[&after]);
    let hook =
        repo.world.script("reject", "[ $1 = prepared ] && [ -e $HOME/reject ] || exit 0\ntouch $HOME/rejected; exit 1");
    fs::create_dir_all(repo.dir.join(".git/hooks")).unwrap();
    std::os::unix::fs::symlink(hook, repo.dir.join(".git/hooks/reference-transaction")).unwrap();
    repo.run("run").exits(0).says_on_stdout("converged");
}
