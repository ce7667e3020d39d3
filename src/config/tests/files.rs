use std::time::Duration;

use super::*;
use crate::config::file::{CheckTable, FixerTable, GateTable, RubricRow};
use crate::config::setting::Setting;
use crate::loops::start::{read_audit, read_plan};
use crate::model::{ReplyForm, Rereview, ReviewerSpec};
use crate::util::{MAX_FILE, decode};

const MANUAL: &str = include_str!("../../../docs/reference/configuration.md");

fn reviewer(texts: &[&str], name: &str) -> Reviewer {
    let config = load(texts).unwrap();
    config.reviewer(&config.reviewer_spec(name).unwrap()).unwrap()
}

fn runs(texts: &[&str], name: &str) -> String {
    load(texts).unwrap().reviewer_spec(name).unwrap().runs
}

#[test]
fn text_reads_alike_however_it_was_saved() {
    let saved = "\u{feff}é = 1\r\n🦀\r\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| saved.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for bytes in [saved.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(decode("f", &bytes).unwrap(), "é = 1\n🦀\n");
    }
}

#[test]
fn what_is_not_text_is_refused_at_its_line() {
    for bytes in [&b"a\nb\xe9c"[..], b"a\n\0", b"\xff\xfea\0\n\0x", b"\xff\xfea\0\n\0\0\xd8"] {
        assert_eq!(decode("f", bytes).unwrap_err().cause, "f:2: this is not UTF-8 text");
    }
}

#[test]
fn the_size_limit_is_named() {
    assert!(decode("f", &vec![b' '; MAX_FILE]).is_ok());
    let long = " ".repeat(MAX_FILE + 1);
    for refusal in
        [decode("f", long.as_bytes()).err(), read_audit("f", &long).err(), read_plan("f", &long, &|_| false).err()]
    {
        assert_eq!(refusal.unwrap().cause, "f is over the limit of 1 MB");
    }
}

#[test]
fn a_fault_names_its_file_line_and_cause() {
    let cases = [
        ("[loop]\nround = 3", "unknown key `loop.round`; the nearest is `rounds`"),
        ("\n[reviewers.a]", "unknown key `reviewers`; the nearest is `reviewer`"),
        ("[gate]\nrequire_sign = true", "the nearest is `require_signed`"),
        ("[loop]\nrounds = 0", "`loop.rounds` must be a whole number from 1 to 1000000, not 0"),
        ("[loop]\nrounds = -1", "not -1"),
        ("[loop]\nrounds = '3'", "not '3'"),
        ("[loop]\nrounds = 99999999999999999999", "whole number"),
        ("[loop]\nrounds = ", "not valid TOML"),
        ("[check.a]\n[Check.A]", "repeats `check`"),
        ("[check.a]\n[check.A]", "repeats `check.a`"),
        ("[loop]\n[Loop]", "repeats `loop` of 0.toml:1"),
        ("[loop]\nblocking = 'high'", "one of: nit, should, blocker"),
        ("[loop]\nreply = 'diagnostics'", "cannot be diagnostics"),
        ("[loop]\nreviewers = []", "is empty"),
        ("[loop]\nreviewers = ['codx']", "unknown reviewer `codx`; the nearest is `codex`"),
        ("[loop]\npreset = 'duel'", "unknown preset `duel`; the nearest is `dual`"),
        ("[loop]\nmodels = { claud = 'opus' }", "unknown reviewer `claud`"),
        ("[loop]\nbrief_limit = '2 parsecs'", "must be a size"),
        ("[loop]\nplateau = 'yes'", "true or false"),
        ("\nloop = 1", "must be a table"),
        ("[check.a]\ntimeout = 10", "a time with its unit"),
        ("[check.a]\ntimeout = '0s'", "a time with its unit"),
        ("[check.a]\ntimeout = '900years'", "a time with its unit"),
        ("[check.a]\ncommand = ' '", "must be a command"),
        ("[check.a]\ncommand = []", "must be a command"),
        ("[check.a]\ncommand = ['']", "must be a command"),
        ("[check.a]\npipeline = [['a'], []]", "must be a list of commands"),
        ("check.a.paths = ['ok',\n'src/[']", "must be a well-formed pattern that does not start with `!`, not 'src/['"),
        ("[check.a]\npaths = ['!docs']", "does not start with `!`"),
        ("[reviewer.codex]\nargs = [\"\\u0000\"]", "must be a list of texts"),
        ("[loop]\nrounds.a = 1", "must be a whole number from 1 to 1000000, not a table"),
        ("\n[check.a]", "has no command"),
        ("\n[check.plan-1]\ncommand = 'x'", "reserved"),
        ("reviewer.a.agent = 'codex'\nreviewer.a.command = 'x'", "cannot be set beside `agent`"),
        ("fixer.command = 'x'\nfixer.model = 'm'", "is for an agent"),
        ("[reviewer.codex]\nmodel = '--yolo'", "the name of a model"),
        ("\n[reviewer.codx]\nmodel = 'm'", "does not say what reviews"),
        ("\n[reviewer.Owner]", "reserved"),
        ("\n[reviewer.'../a']", "holds more than"),
        ("\n[reviewer.'-a']", "starts with"),
        ("\n[check.'.a']", "starts with"),
        ("\n[check.'']", "1 to 64"),
        ("[gate]\nbranches = 'main, dev'", "without spaces"),
        ("[gate]\nbaseline = '--all'", "does not start with `-`"),
        ("\n[[rubric]]\nname = 'a'", "without `name` or `pass`"),
        ("[preset.a]\npreset = 'a'\n[loop]\npreset = 'a'", "builds on itself"),
    ];
    for (text, fault) in cases {
        let cause = terms(&[text], &Flags::default()).expect_err(text).cause;
        assert!(cause.starts_with("0.toml:2: ") && cause.contains(fault) && !cause.contains('\n'), "{text}: {cause}");
    }
}

#[test]
fn a_key_in_the_wrong_table_is_told_where_it_belongs() {
    assert!(load(&["rounds = 2"]).unwrap_err().hint.to_string().starts_with("move it under [loop]"));
}

#[test]
fn letter_case_matters_only_in_the_names_that_users_chose() {
    let loud = "\u{feff}[LOOP]\r\nPreset = 'AutoFix'\r\nRisk-Rounds = 7\r\nBlocking = 'BLOCKER'\r\n\
                reviewers = ['CODEX', 'sec']\r\n[Reviewer.Sec]\r\nAgent = 'Claude'\r\n[reviewer.Codex]\r\ntimeout = '10M'";
    let clean = "[loop]\npreset = 'autofix'\nrisk_rounds = 7\nblocking = 'blocker'\n\
                 reviewers = ['codex', 'Sec']\n[reviewer.Sec]\nagent = 'claude'";
    let read = terms(&[loud], &Flags::default()).unwrap();
    assert_eq!(read, terms(&[clean], &Flags::default()).unwrap());
    assert_eq!(read.reviewers[1].name, "Sec");
    assert_eq!(reviewer(&[loud], "codex").timeout, Duration::from_secs(600));
}

#[test]
fn two_spellings_of_a_table_add_up_when_they_hold_different_things() {
    let text = "[check.a]\ncommand = 'x'\n[Check.b]\ncommand = 'y'\n[[rubric]]\nname = 'a'\npass = 'b'\n[[Rubric]]\nname = 'c'";
    assert!(load(&[text]).unwrap_err().cause.starts_with("0.toml:8: "));
    let config = load(&[&format!("{text}\npass = 'd'")]).unwrap();
    assert_eq!(config.check_names(), ["a", "b"]);
    assert_eq!(config.rubric().unwrap().last().unwrap().name, "c");
}

#[test]
fn a_later_layer_wins_key_by_key() {
    let layers = [
        "[check.t]\ncommand = 'make'\npaths = 'src'\n[gate]\nbaseline = 'v1'\nallow_carry = false",
        "[check.t]\noptional = true\npipeline = ['a', ['b']]\n[gate]\nbaseline = ['v2', 'v3']\nrequire_checks = 'T'",
    ];
    let config = load(&layers).unwrap();
    let check = config.check("t").unwrap();
    assert_eq!((check.command.to_string(), check.paths, check.optional), ("a | b".into(), strings(&["src"]), true));
    let (baseline, require_checks) = (strings(&["v1", "v2", "v3"]), strings(&["t"]));
    assert_eq!(config.gate, GatePolicy { baseline, require_checks, allow_carry: false, ..GatePolicy::default() });
    assert_eq!(config.check("other"), None);
}

#[test]
fn a_later_kind_replaces_the_earlier_with_its_options() {
    let first = "[reviewer.a]\nagent = 'claude'\nmodel = 'opus'\nfocus = 'auth'";
    assert_eq!(runs(&[first, "reviewer.a.agent = 'claude'"], "a"), "claude (opus)");
    assert_eq!(runs(&[first, "reviewer.a.agent = 'codex'"], "a"), "codex");
    assert_eq!(runs(&[first, "reviewer.a.command = 'mine'"], "a"), "mine");
    assert_eq!(runs(&[first, "reviewer.a.manual = true"], "a"), "manual");
    assert_eq!(runs(&["reviewer.manual.command = 'mine'"], "manual"), "mine");
    assert_eq!(reviewer(&[first, "reviewer.a.command = 'mine'"], "a").focus.as_deref(), Some("auth"));
}

#[test]
fn the_gate_loads_without_the_file_that_a_local_layer_adjusts() {
    assert!(load(&["check.t.optional = true\nloop.reviewers = ['theirs']"]).unwrap().gate.gates("main"));
}

#[test]
fn a_linter_is_always_fresh() {
    let linter = reviewer(&["[reviewer.l]\ncommand = 'x'\nreply = 'diagnostics'\nrereview = 'delta'"], "l");
    assert_eq!((linter.reply, linter.rereview), (Some(ReplyForm::Diagnostics), Some(Rereview::Fresh)));
}

#[test]
fn a_fetched_seat_supplies_no_flag_command_or_path() {
    let config = load(&[]).unwrap();
    let spec = config.reviewer_spec("codex").unwrap();
    let program = |spec: ReviewerSpec| config.reviewer(&spec).map(|reviewer| reviewer.program.map(|it| it.to_string()));
    for model in ["--yolo", "a b", "a;b", "$(a)", "a=b", "a\"", "a\n", ""] {
        assert_eq!(program(ReviewerSpec { model: Some(model.into()), ..spec.clone() }), None, "{model}");
    }
    assert_eq!(program(ReviewerSpec { name: "../a".into(), stand_in: Some("codex".into()), ..spec.clone() }), None);
    assert_eq!(program(ReviewerSpec { name: "theirs".into(), ..spec.clone() }), None);
    assert_eq!(program(ReviewerSpec { name: "lead".into(), manual: true, ..spec.clone() }), Some(None));
    let fetched = ReviewerSpec { runs: "other".into(), model: Some("org/m:7b[1m]".into()), ..spec };
    assert_eq!(program(fetched), Some(Some("codex (org/m:7b[1m])".into())));
}

#[test]
fn the_fixer_is_the_configured_one_else_the_first_installed() {
    let fixer = |texts: &[&str], has: &[AgentKind]| {
        load(texts).unwrap().fixer(&|kind| has.contains(&kind)).map(|fixer| fixer.program.to_string())
    };
    assert_eq!(fixer(&[], &[AgentKind::Gemini, AgentKind::Claude]).unwrap(), "claude");
    assert_eq!(fixer(&["fixer.agent = 'codex'", "fixer.command = ['fix', 'it']"], &[]).unwrap(), "fix it");
    assert!(fixer(&[], &[]).unwrap_err().cause.starts_with("there is no fixer"));
    assert!(fixer(&["fixer.agent = 'codex'"], &[AgentKind::Claude]).unwrap_err().cause.contains("not installed"));
}

#[test]
fn branches_are_gated_unless_exempt() {
    let cases: [(&[&str], &[&str], &[&str]); 8] = [
        (&["*", "!wip/*"], &["main", "a/b", "wip"], &["wip/a/b"]),
        (&["!wip/*", "*"], &["main"], &["wip/a"]),
        (&["!wip/*"], &["main"], &["wip/a"]),
        (&["*", "!wip/*", "wip/keep"], &["wip/keep"], &["wip/a"]),
        (&["!*", "refs/heads/main"], &["main"], &["main2"]),
        (&["v?.*/{a,b}"], &["v1.2/3/a"], &["v1.2/c"]),
        (&["release/", "v**"], &["release/1/2", "v1/2"], &["release"]),
        (&[], &[], &["main"]),
    ];
    for (patterns, gated, free) in cases {
        let gate = GatePolicy { branches: strings(patterns), ..GatePolicy::default() };
        assert!(gated.iter().all(|branch| gate.gates(branch)), "{patterns:?}");
        assert!(!free.iter().any(|branch| gate.gates(branch)), "{patterns:?}");
    }
    assert!(!branch_matches(&strings(&["!wip/*"]), "main"));
    assert!(branch_matches(&load(&[]).unwrap().targets(), "release/1/2"));
    assert_eq!(load(&["loop.targets = 'dev'", "loop.rounds = 1"]).unwrap().targets(), ["dev"]);
}

#[test]
fn a_command_is_shown_as_a_shell_would_take_it() {
    assert_eq!(Pipeline::shell("a && b").to_string(), "a && b");
    let words = strings(&["a=b", "--c=d", "it's", "", "$HOME", "*"]);
    let shown = Pipeline(vec![words.clone()]).to_string();
    assert_eq!(shown, r"'a=b' --c=d 'it'\''s' '' '$HOME' '*'");
    assert_eq!(shlex::split(&shown), Some(words));
    assert_eq!(Pipeline(vec![strings(&["sh", "-c", "a; b"]), strings(&["c"])]).to_string(), "sh -c 'a; b' | c");
}

#[test]
fn the_schema_and_the_manual_have_every_key() {
    fn keys<T: Setting>() -> Vec<&'static str> {
        T::SHAPE.keys().iter().map(|(key, _)| *key).collect()
    }
    let schema = schema();
    let tables = [
        ("LoopTable", keys::<LoopTable>()),
        ("ReviewerTable", keys::<ReviewerTable>()),
        ("CheckTable", keys::<CheckTable>()),
        ("FixerTable", keys::<FixerTable>()),
        ("GateTable", keys::<GateTable>()),
        ("RubricRow", keys::<RubricRow>()),
    ];
    assert_eq!(schema["properties"].as_object().unwrap().keys().collect::<Vec<_>>(), keys::<File>());
    for (name, keys) in tables {
        assert_eq!(schema["$defs"][name]["additionalProperties"], false);
        for key in keys {
            assert!(schema["$defs"][name]["properties"][key]["description"].is_string(), "{name}.{key}");
            assert!(MANUAL.contains(&format!("\n| `{key}` |")), "{name}.{key}");
        }
    }
}

#[test]
fn the_examples_in_the_manual_are_accepted() {
    let examples = |language: &str| -> Vec<&str> {
        MANUAL.split(&format!("```{language}\n")).skip(1).filter_map(|rest| rest.split("```").next()).collect()
    };
    assert!(examples("toml").len() > 3);
    for example in examples("toml") {
        terms(&[example], &Flags::default()).expect(example);
    }
    assert_eq!(read_plan("plan", examples("markdown")[0], &|_| false).unwrap().1[0].runs, "cargo test");
}

#[test]
fn any_config_is_read_or_refused_by_name() {
    const PIECES: &[&str] =
        &["[loop]", "\n", "\n", "rounds", "=", "'é'", "[", "]", "{", "}", "1", ".", "reviewer", "a", "command", "\""];
    let deep = [format!("a = {}", "[".repeat(100_000)), format!("{}b = 1", "a.".repeat(100_000))];
    for text in jumbles(PIECES).chain(deep) {
        if let Err(refusal) = load(&[&text]) {
            assert!(refusal.cause.starts_with("0.toml:"), "{text:.99}: {refusal}");
        }
    }
}

#[test]
fn a_pasted_line_that_only_looks_right_is_explained() {
    for (line, hint) in [
        ("rounds\u{a0}= 3", "no-break space"),
        ("blocking = “nit”", "curly quotes"),
        ("```toml", "backticks"),
        ("blocking = nit", "between quotes"),
    ] {
        let refusal = load(&[&format!("[loop]\n{line}\nfix = true\n")]).unwrap_err();
        assert!(refusal.cause.contains(":2: ") && refusal.hint.to_string().contains(hint), "{refusal:?}");
    }
}
