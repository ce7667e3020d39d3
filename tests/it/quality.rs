//! The quality benchmark, on a history of its own.

#[path = "../../benches/quality/benchmark/mod.rs"]
mod benchmark;

use clap::Parser;

use crate::support::*;

/// The same case `count` times in `cases.toml`, with a bug at `app.py:10`. Gives the commit that fixes it.
fn known_bug(world: &World, count: usize) -> String {
    let repo = world.project();
    let base = repo.git("rev-parse HEAD");
    repo.change("count = 1");
    let head = repo.commit("Count");
    repo.change("count = 0");
    let fix = repo.commit("Fix the count");
    repo.git("tag v1");
    let case = format!(
        "[[case]]\nrepo = 'project'\nbase = '{base}'\nhead = '{head}'\nfix = '{fix}'\n\
         file = 'app.py'\nline = 10\nbug = 'Off by one'\n"
    );
    world.at("").write("cases.toml", case.repeat(count));
    fix
}

/// Whether no case failed, and the output with single spaces.
fn measure(world: &World, flags: &[&str]) -> (bool, String) {
    let paths = [("out", "out"), ("clones", ""), ("cases", "cases.toml")];
    let paths = paths.map(|(flag, path)| format!("--{flag}={}", world.path(path).display()));
    let words = ["quality"].into_iter().chain(paths.iter().map(String::as_str)).chain(flags.iter().copied());
    let mut out = Vec::new();
    let is_ok = benchmark::run(&benchmark::Args::parse_from(words), &|program| world.command(program), &mut out);
    (is_ok.unwrap(), String::from_utf8(out).unwrap().split_whitespace().collect::<Vec<_>>().join(" "))
}

#[test]
fn a_hit_is_a_material_finding_near_the_bug_in_its_file() {
    let world = World::new();
    known_bug(&world, 2);
    let miss = "[should] app.py:21 Far\n[should] lib.py:10 Elsewhere\n[nit] app.py:10 Slight\nVERDICT: CHANGES";
    let reviewer = Scripted::new(&world, &["[should] app.py:20 Near\nVERDICT: CHANGES", miss]);
    world.at("").write("config.toml", format!("[reviewer.a]\ncommand = {}", reviewer.command()));
    let config = world.path("config.toml");
    let flags = ["--reviewer=a", "--config", config.to_str().unwrap()];

    let (is_ok, out) = measure(&world, &flags);
    assert!(is_ok && out.contains("case-01 project near 10 1 0 1 - "), "{out}");
    assert!(out.contains("case-02 project miss 11 2 1 1 - "), "{out}");
    assert!(out.ends_with("of the bug: 1. Findings: 4. Characters in the median title: 5."), "{out}");
    assert_eq!((measure(&world, &flags).1, reviewer.calls()), (out, 2));
    let (is_ok, out) = measure(&world, &["--reviewer=manual"]);
    assert!(!is_ok && out.contains("was prepared for reviewer a"), "{out}");
}

#[test]
fn a_manual_reviewer_gets_no_later_history_and_answers_in_a_later_run() {
    let world = World::new();
    let fix = known_bug(&world, 1);
    let (is_ok, out) = measure(&world, &["--reviewer=manual"]);
    assert!(is_ok && out.contains("case-01 project waiting") && !out.contains("Off by one"), "{out}");
    let (case, checkout) = (world.at("out/case-01"), world.at("out/case-01/repo"));
    assert!(case.read("brief.md").contains("+count = 1"));
    checkout.try_git(&format!("cat-file -e {fix}")).exits(1);
    assert_eq!(checkout.git("remote") + &checkout.git("tag"), "");

    case.write("reply.md", "Hm.");
    let (is_ok, out) = measure(&world, &["--reviewer=manual"]);
    assert!(!is_ok && out.contains("case-01 project failed"), "{out}");
    case.write("reply.md", BLOCKER);
    let (is_ok, out) = measure(&world, &["--reviewer=manual"]);
    assert!(is_ok && out.contains("case-01 project near 0 1 0 2 - -"), "{out}");
}
