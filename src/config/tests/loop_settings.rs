use super::*;
use crate::error::UserError;
use crate::hint::tool;
use crate::model::{CandidateMode, ReplyForm, Rereview, Severity};
use crate::util::Paths;
use AgentKind::{Claude, Codex, Gemini};

fn preset(name: &str) -> Flags {
    Flags { preset: Some(name.into()), ..Flags::default() }
}

fn model(model: &str, flags: Flags) -> Flags {
    Flags { model: Some(model.into()), ..flags }
}

fn named(names: &[&str], flags: Flags) -> Flags {
    Flags { reviewers: strings(names), ..flags }
}

/// `name: what runs` for each seat.
fn specs(texts: &[&str], flags: &Flags, has: &[AgentKind]) -> Result<Vec<String>, UserError> {
    let terms = load(texts)?.loop_settings(flags, &|kind| has.contains(&kind))?;
    Ok(terms.reviewers.iter().map(|spec| format!("{}: {}", spec.name, spec.runs)).collect())
}

fn budget(texts: &[&str], flags: &Flags) -> (u32, u32) {
    let policy = terms(texts, flags).unwrap().policy;
    (policy.rounds, policy.risk_rounds)
}

#[test]
fn each_preset_has_its_own_policy() {
    let of = |name| terms(&[], &preset(name)).unwrap();
    let core = |it: &LoopSettings| (it.policy.rounds, it.policy.risk_rounds, it.policy.rereview, it.policy.reply);
    let (standard, dual, second, autofix) = (of("standard"), of("Santa"), of("sol"), of("autofix"));
    assert_eq!(standard, terms(&[], &Flags::default()).unwrap());
    assert_eq!(core(&standard), (3, 5, Rereview::Delta, ReplyForm::Lines));
    assert_eq!(core(&dual), (3, 3, Rereview::Fresh, ReplyForm::Json));
    assert_eq!(core(&second), core(&standard));
    assert_eq!(core(&autofix), (5, 5, Rereview::Fresh, ReplyForm::Markdown));
    assert!(standard.policy.rubric.is_empty() && !standard.policy.fix && !standard.fetch_target);
    assert!(dual.preset == "dual" && dual.needs_plan && dual.needs_audit && dual.policy.nice_or_naughty);
    assert!(second.preset == "second-opinion" && second.fetch_target && second.policy.guidance.is_some());
    let policy = autofix.policy;
    assert!(policy.fix && policy.commit && policy.plateau && policy.blocking == Severity::Nit);
}

#[test]
fn the_rounds_flag_is_the_whole_budget() {
    for rounds in [1, 4, 9] {
        let flags = Flags { rounds: Some(rounds), ..Flags::default() };
        assert_eq!(budget(&["loop.risk_rounds = 7"], &flags), (rounds, rounds));
    }
    assert!(terms(&[], &Flags { rounds: Some(0), ..Flags::default() }).is_err());
}

#[test]
fn risk_rounds_is_never_below_rounds() {
    assert_eq!(budget(&["loop.rounds = 8"], &Flags::default()), (8, 8));
    assert_eq!(budget(&["loop.rounds = 2"], &Flags::default()), (2, 5));
}

#[test]
fn a_preset_takes_effect_where_it_is_chosen() {
    let (none, autofix) = (Flags::default(), preset("autofix"));
    assert_eq!(budget(&["loop.rounds = 2", "loop.preset = 'autofix'"], &none), (5, 5));
    assert_eq!(budget(&["loop.preset = 'autofix'", "loop.rounds = 2"], &none), (2, 2));
    assert_eq!(budget(&["loop.rounds = 2"], &autofix), (5, 5));
    assert_eq!(budget(&["loop = { preset = 'autofix', rounds = 2 }"], &autofix), (2, 2));
    assert_eq!(budget(&["loop.preset = 'autofix'"], &preset("standard")), (3, 5));
    let kept = terms(&["loop = { candidate = 'staged', brief_limit = '4 KB' }"], &autofix).unwrap();
    assert_eq!((kept.candidate, kept.policy.brief_limit), (CandidateMode::Staged, 4096));
}

#[test]
fn users_adjust_presets_and_build_on_them() {
    let text = "[preset.santa]\nrounds = 4\n[preset.Mine]\npreset = 'dual'\nneeds_audit = false";
    let mine = terms(&[text], &preset("mine")).unwrap();
    assert_eq!((mine.preset.as_str(), mine.policy.rounds, mine.needs_plan, mine.needs_audit), ("Mine", 4, true, false));
    assert_eq!(load(&[text]).unwrap().preset_name("santa").unwrap(), "dual");
    assert!(load(&[text]).unwrap().preset_name("nope").unwrap_err().hint.to_string().contains("autofix, Mine"));
}

#[test]
fn reviewers_are_the_named_ones_else_those_in_files_else_the_first_installed() {
    let (none, file) = (Flags::default(), "reviewer.z.command = 'x'\nreviewer.a.manual = true");
    assert_eq!(specs(&[], &none, &[Gemini, Claude]).unwrap(), ["claude: claude"]);
    assert_eq!(specs(&[file], &none, &[Codex]).unwrap(), ["z: x", "a: manual"]);
    assert_eq!(specs(&[file, "loop.reviewers = ['a', 'codex']"], &none, &[]).unwrap(), ["a: manual", "codex: codex"]);
    let flags = named(&["gemini,z", "Z"], Flags::default());
    assert_eq!(specs(&[file, "loop.reviewers = 'a'"], &flags, &[]).unwrap(), ["gemini: gemini", "z: x"]);
    let refusal = specs(&[], &none, &[]).unwrap_err();
    let first_of_ours = refusal.hint.commands().find(|command| command.verb().is_some());
    assert_eq!(first_of_ours, Some(&tool!(Run, "--reviewer manual")));
    let hint = refusal.hint.to_string();
    let key = hint.split('`').find(|part| part.starts_with("reviewers")).unwrap();
    assert_eq!(specs(&[&format!("[loop]\n{key}")], &none, &[]).unwrap(), ["manual: manual"]);
}

#[test]
fn nice_from_one_reviewer_comes_with_a_warning() {
    let warnings = |names, name| terms(&[], &named(names, preset(name))).unwrap().warnings;
    assert!(warnings(&["claude"], "dual")[0].contains("model diversity was lost"));
    assert!(warnings(&["claude", "manual"], "dual").is_empty() && warnings(&["claude"], "standard").is_empty());
}

#[test]
fn a_second_opinion_is_codex_alone() {
    for text in ["loop.reviewers = 'claude'", "loop = { preset = 'sol', reviewers = 'claude' }"] {
        assert_eq!(specs(&[text], &preset("sol"), &[Codex, Claude]).unwrap(), ["codex: codex (gpt-6.1-sol)"]);
    }
    for text in ["", "loop.fallback.codex = 'claude'", "loop = { preset = 'sol', fallback.codex = 'claude' }"] {
        let refusal = specs(&[text], &preset("sol"), &[Claude, Gemini]).unwrap_err();
        assert_eq!(refusal.cause, "the second-opinion preset needs codex, which is not installed");
    }
}

#[test]
fn dual_seats_a_second_claude_with_a_warning_and_needs_the_first() {
    assert_eq!(specs(&[], &preset("dual"), &[Codex, Claude]).unwrap(), ["claude: claude (opus)", "codex: codex"]);
    assert!(terms(&[], &preset("dual")).unwrap().warnings.is_empty());
    let config = load(&[]).unwrap();
    let alone = config.loop_settings(&model("codex=gpt", preset("dual")), &|kind| kind == Claude).unwrap();
    let second = &alone.reviewers[1];
    assert_eq!((second.name.as_str(), second.stand_in.as_deref()), ("claude-2", Some("claude")));
    assert_eq!(config.reviewer(second).unwrap().program.unwrap().to_string(), "claude (opus)");
    assert!(alone.warnings[0].contains("model diversity was lost"));
    assert!(
        specs(&["reviewer.claude-2.manual = true"], &preset("dual"), &[Claude]).unwrap()[1].starts_with("claude-3")
    );
    assert!(specs(&[], &preset("dual"), &[Codex]).unwrap_err().cause.contains("needs claude"));
}

#[test]
fn the_model_is_the_flags_else_the_users_else_the_presets() {
    let own = "reviewer.codex.model = 'own'";
    let spec = |texts: &[&str], flags| specs(texts, &flags, &[Codex, Claude]).unwrap().remove(0);
    assert_eq!(spec(&[own], preset("sol")), "codex: codex (own)");
    assert_eq!(spec(&[own, "preset.sol.models.codex = 'mine'"], preset("sol")), "codex: codex (mine)");
    assert_eq!(spec(&[own], model("flag", preset("sol"))), "codex: codex (flag)");
    assert_eq!(spec(&["reviewer.codex.command = 'wrapper'"], preset("sol")), "codex: wrapper");
    assert_eq!(spec(&[], named(&["claude"], preset("sol"))), "claude: claude");
}

#[test]
fn a_model_never_goes_to_another_provider() {
    let with = |flag, flags| specs(&[], &model(flag, flags), &[Codex, Claude]);
    assert!(with("opus", preset("dual")).unwrap_err().hint.to_string().contains("--model claude=opus"));
    assert_eq!(with("codex=a, Claude=b", preset("dual")).unwrap(), ["claude: claude (b)", "codex: codex (a)"]);
    assert_eq!(
        with("a", named(&["manual", "codex"], Flags::default())).unwrap(),
        ["manual: manual", "codex: codex (a)"]
    );
    assert!(with("a", named(&["manual"], Flags::default())).unwrap_err().cause.contains("is for agents"));
    for bad in ["gemini=a", "--yolo", "", "codex=", "a,b"] {
        assert!(with(bad, preset("sol")).is_err(), "{bad}");
    }
}

#[test]
fn the_rubric_has_five_rows_for_all_and_more_by_file() {
    let row = |name: &str| format!("[[rubric]]\nname = '{name}'\npaths = '*.py'\npass = 'ok'");
    let rubric = terms(&[&row("Types"), &row("Docs"), &row("types")], &preset("dual")).unwrap().policy.rubric;
    assert_eq!(rubric.iter().take_while(|row| row.paths.is_empty()).count(), 5);
    let rows_for = |path| rubric.iter().filter(|row| Paths::patterns(&row.paths).contains(path)).count();
    for path in ["a/b.ts", "b.jsx", "q.sql", "db/migrate/1.rb", "m.tf", "k/d.yaml", "a.go", "src/a.rs", "flake.nix"] {
        assert_eq!(rows_for(path), 1, "{path}");
    }
    assert_eq!((rows_for("a.tsx"), rows_for("a.py"), rows_for("README.md")), (2, 2, 0));
}

/// What fills the only seat.
fn only_reviewer(texts: &[&str]) -> Reviewer {
    let [spec] = &terms(texts, &Flags::default()).unwrap().reviewers[..] else { panic!("not one seat") };
    load(texts).unwrap().reviewer(spec).unwrap()
}

#[test]
fn a_built_in_linter_reviews_only_where_it_is_named() {
    assert!(specs(&[], &Flags::default(), &[]).unwrap_err().cause.starts_with("there is no reviewer"));
    assert_eq!(specs(&["reviewer.z.command = 'x'"], &Flags::default(), &[]).unwrap(), ["z: x"]);
    assert_eq!(
        specs(&[], &named(&["Ruff,mypy,eslint,tsc,clippy,shellcheck"], Flags::default()), &[]).unwrap(),
        [
            "ruff: ruff check (built in)",
            "mypy: mypy (built in)",
            "eslint: eslint . (built in)",
            "tsc: tsc --noEmit (built in)",
            "clippy: cargo clippy --workspace --all-targets (built in)",
            "shellcheck: shellcheck on every shell script (built in)",
        ]
    );
}

#[test]
fn a_table_without_a_command_adjusts_the_built_in_linter() {
    let built_in = only_reviewer(&["loop.reviewers = 'ruff'"]);
    assert_eq!((built_in.reply, built_in.allow_old_errors), (Some(ReplyForm::Diagnostics), true));
    let adjusted = only_reviewer(&["reviewer.ruff = { timeout = '1m', allow_old_errors = false }"]);
    let timeout = std::time::Duration::from_secs(60);
    assert_eq!(adjusted, Reviewer { timeout, allow_old_errors: false, ..built_in });
    assert_eq!(terms(&["reviewer.ruff.paths = 'api/'"], &Flags::default()).unwrap().reviewers[0].paths, ["api/"]);
    for key in ["reply = 'lines'", "args = ['--select', 'E']"] {
        assert!(terms(&[&format!("reviewer.ruff.{key}")], &Flags::default()).is_err(), "{key}");
    }
}

#[test]
fn a_table_that_says_what_runs_owes_nothing_to_the_built_in_linter() {
    for key in ["command = 'mine'", "agent = 'codex'", "manual = true"] {
        let of = |name| only_reviewer(&[&format!("reviewer.{name}.timeout = '1m'"), &format!("reviewer.{name}.{key}")]);
        assert_eq!(of("ruff"), of("other"));
    }
    let file = "reviewer.z.command = 'x'\nreviewer.Ruff.command = 'y'";
    assert_eq!(specs(&[file], &Flags::default(), &[]).unwrap(), ["z: x", "Ruff: y"]);
}
