//! Ignored folders survive from one round to the next, and never stand for other source.

use super::{check, noted, staged};
use crate::support::{APPROVE, World};

#[test]
fn ignored_folders_survive_and_nothing_else_does() {
    let (repo, _) = staged("target\n*.o\n");
    repo.write(".git/info/exclude", "mine\n");
    repo.sh("mkdir src; touch src/a.c; git add src").exits(0);
    let build = "mkdir target src/target mine self litter; echo '*' >self/.gitignore; touch litter/x a.o notes";
    check(&repo, build).exits(0);
    for edit in ["echo one >src/a.c", "echo two >src/a.c"] {
        repo.sh(&format!("{edit}; git add src")).exits(0);
        check(&repo, "ls target src/target mine self; for f in litter a.o notes; do test ! -e $f; done").exits(0);
    }
    repo.sh(": >.gitignore; git add .gitignore").exits(0);
    check(&repo, "test ! -e target; test ! -e src/target").exits(0);
}

#[test]
fn output_goes_when_a_source_file_does_unless_it_is_tagged_as_a_cache() {
    let (repo, _) = staged("dist\ntarget\n__pycache__\n");
    repo.sh("mkdir old; touch old/a.py; git add old").exits(0);
    check(&repo, "mkdir dist target old/__pycache__; touch dist/a.js target/CACHEDIR.TAG").exits(0);
    repo.git("rm -rf old");
    check(&repo, "test ! -e dist; test ! -e old; test -d target").exits(0);
}

#[test]
fn output_gives_way_to_tracked_files_and_those_do_not_survive_as_output() {
    let (repo, _) = staged("dist\n");
    check(&repo, "mkdir dist; touch dist/built").exits(0);
    repo.sh("mkdir dist; touch dist/tracked; git add -f dist").exits(0);
    check(&repo, r#"test "$(ls dist)" = tracked"#).exits(0);
    repo.git("rm --cached dist/tracked");
    check(&repo, "test ! -e dist").exits(0);
}

#[test]
fn a_file_is_never_rewritten_in_the_second_that_a_cache_knows_it_by() {
    let (repo, _) = staged("cache\n");
    for _ in 0..4 {
        check(&repo, "mkdir -p cache; date -r app.py +%s >>$HOME/seconds").exits(0);
    }
    let seconds = noted(&repo, "seconds");
    assert!(seconds.len() == 4 && seconds.is_sorted_by(|one, next| one < next), "{seconds:?}");
}

#[test]
fn output_and_dependencies_count_toward_the_limit() {
    for (original, script) in [("", "mkdir big; seq 300000 >big/x"), ("mkdir vendor; seq 300000 >vendor/x", "true")] {
        for (limit, stays) in [("1m", false), ("9m", true)] {
            let (repo, _) = staged("big\nvendor\n");
            repo.git(&format!("config reviewLoop.cacheLimit {limit}"));
            repo.sh(original).exits(0);
            check(&repo, &format!("pwd >$HOME/place; {script}")).exits(0);
            assert_eq!(std::path::Path::new(&noted(&repo, "place")[0]).exists(), stays, "{limit} {script}");
        }
    }
}

#[test]
fn what_a_fetched_loop_built_is_not_used_for_the_users_own() {
    let world = World::new();
    let author = world.project();
    let config = "[reviewer.lint]\nreply = 'diagnostics'\n\
        command = 'mkdir -p target; echo $REVIEW_LOOP_ID >>target/builds; wc -l <target/builds >>$HOME/builds'\n";
    author.write(".review-loop.toml", format!("{config}[reviewer.a]\ncommand = \"echo '{APPROVE}'\"\n"));
    author.write(".gitignore", "target\n");
    author.commit("Configure");
    author.publish();
    author.git("switch -c theirs");
    author.change("count = 1");
    author.commit("Count");
    author.git("push origin theirs");
    author.run("start -m Count").exits(0);
    author.run("sync").exits(0);

    let clone = world.clone_as("clone");
    clone.git("switch theirs");
    clone.run("sync").exits(0);
    clone.run("round").exits(0);
    clone.git("switch -c mine main");
    for (count, command) in [(2, "run -m Mine"), (3, "round")] {
        clone.change(&format!("count = {count}"));
        clone.run(command).exits(0);
    }
    assert_eq!(noted(&clone, "builds").iter().map(|count| count.trim()).collect::<Vec<_>>(), ["1", "1", "2"]);
}
