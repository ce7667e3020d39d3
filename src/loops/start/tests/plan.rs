use super::jumbles;
use crate::error::UserError;
use crate::model::{CheckSpec, Plan};

const PLAN: &str = "\
# Retry uploads

## Context
Uploads fail on 503.

## Intentional Conventions
- No jitter, *on purpose*.

## Completion Criteria

### Autonomous Verification
- [orchestrator-only] `cargo test` passes
- [outcome] `review` says NICE
- [file-state] The cap is documented

### Manual Verification
- Try it on a slow link

## Notes
- Not a criterion
";

/// On a machine whose only program is `false`.
fn read_plan(name: &str, text: &str) -> Result<(Plan, Vec<CheckSpec>), UserError> {
    crate::loops::start::read_plan(name, text, &|word| word == "false")
}

fn commands(criteria: &str) -> Result<Vec<String>, UserError> {
    let (_, checks) = read_plan("p.md", &format!("## Completion Criteria\n{criteria}"))?;
    Ok(checks.into_iter().map(|check| check.runs).collect())
}

#[test]
fn only_orchestrator_items_become_checks() {
    let (plan, checks) = read_plan("p.md", PLAN).unwrap();
    assert_eq!(plan.intent.as_deref(), Some("Uploads fail on 503."));
    assert_eq!(plan.conventions.as_deref(), Some("- No jitter, *on purpose*."));
    let items: Vec<_> =
        plan.criteria.iter().map(|it| (it.tag.as_str(), it.text.as_str(), it.check.as_deref())).collect();
    let expected = [
        ("orchestrator-only", "`cargo test` passes", Some("plan-1")),
        ("outcome", "`review` says NICE", None),
        ("file-state", "The cap is documented", None),
    ];
    assert_eq!(items, expected);
    assert_eq!(checks, [CheckSpec { name: "plan-1".into(), runs: "cargo test".into(), from_plan: true }]);
}

#[test]
fn a_plan_as_people_write_it_reads_like_a_clean_one() {
    let headings = |write: fn(usize, &str) -> String| {
        let line = |line: &str| match line.split_once(' ') {
            Some((marks, title)) if marks.starts_with('#') => write(marks.len(), title) + "\n",
            _ => format!("{line}\n"),
        };
        PLAN.lines().map(line).collect::<String>()
    };
    let variants = [
        format!("\u{feff}{}", PLAN.replace('\n', "\r\n")),
        format!("---\ntitle: Context\n---\n{PLAN}"),
        headings(|level, title| format!("{} {title}", "#".repeat(level + 2))),
        headings(|_, title| format!("# {title} #")),
        headings(|level, title| format!("{} 2. ✅ **{}**:", "#".repeat(level), title.to_uppercase())),
        headings(|_, title| format!("**{title}:**")),
        headings(|level, title| format!("{title}\n{}", if level < 3 { "===" } else { "---" })),
        PLAN.replace("## Context\n", "**Overview:** "),
        PLAN.replace("- [", "12) ["),
        PLAN.replace("- [", "- [ ] ["),
        PLAN.replace("- [", "    * [X] ["),
        PLAN.replace("[orchestrator-only]", "**[Orchestrator-Only]**").replace("[outcome]", "`[OUTCOME]`:"),
    ];
    for variant in variants {
        assert_eq!(read_plan("p.md", &variant), read_plan("p.md", PLAN), "{variant}");
    }
}

#[test]
fn an_untagged_item_is_refused_at_its_line() {
    for item in
        ["- Tests pass", "- [ ] Tests pass", "- [x] Done", "2. [docs](url) exist", "- `[ -f x ] && y`", "- [] a"]
    {
        let refusal = commands(&format!("- [a] fine\n{item}")).unwrap_err();
        assert_eq!(refusal.cause, "p.md:3: this completion criterion does not start with a [tag]");
    }
}

#[test]
fn an_orchestrator_item_needs_its_command() {
    for rest in ["make test", "`make test", "` `", "\n  ```\n  make\n  ```"] {
        let refusal = commands(&format!("- [orchestrator-only] {rest}")).unwrap_err();
        assert!(refusal.cause.starts_with("p.md:2: this [orchestrator-only] item has no command"), "{rest}");
    }
}

#[test]
fn no_command_is_lost_to_wrapping_nesting_or_subsections() {
    let criteria = "- [orchestrator-only] This passes:\n  `a\n  b`\n  - a detail\n  \
                    - [orchestrator-only] ``c `d` e``\n\
                    ### Speed\n- [slow] [orchestrator-only] `f`\n## Phase 2: Completion Criteria\n- [orchestrator-only] `g`";
    assert_eq!(commands(criteria).unwrap(), ["a b", "c `d` e", "f", "g"]);
    let bold = "**Completion Criteria**\n**Tests**\n- [orchestrator-only] `a`\n**Notes**\n- free text";
    assert_eq!(read_plan("p.md", bold).unwrap().1.len(), 1);
}

#[test]
fn a_mistyped_heading_does_not_drop_the_checks() {
    let cause = read_plan("p.md", "## Completion Critera\n- [orchestrator-only] `a`").unwrap_err().cause;
    assert!(cause.starts_with("p.md:2: this [orchestrator-only] item would never run"));
}

#[test]
fn an_outcome_is_never_run() {
    assert!(commands("- [outcome] `a`\n- [orchestrator-only] [outcome] `b`").unwrap().is_empty());
}

#[test]
fn code_and_comments_are_not_structure() {
    let hidden = "````md\n```\n# Notes\n- untagged\n````\n<!--\n- [orchestrator-only] `no`\n-->\n";
    assert_eq!(commands(&format!("{hidden}- [orchestrator-only] `yes`")).unwrap(), ["yes"]);
    assert!(commands("```\n- [orchestrator-only] `a`").unwrap_err().cause.starts_with("p.md:2: this code block"));
    let conventions = "Keep:\n~~~\n# Context\n~~~\n### Naming\n  as is";
    let (plan, _) = read_plan("p.md", &format!("## Intentional Conventions\n\n{conventions}\n\n## Steps")).unwrap();
    assert_eq!((plan.conventions.as_deref(), plan.intent), (Some(conventions), None));
}

#[test]
fn a_plan_without_sections_is_all_intent_and_an_empty_one_is_refused() {
    assert_eq!(read_plan("p.md", "# Retry\n- twice\n").unwrap().0.intent.as_deref(), Some("# Retry\n- twice"));
    assert_eq!(read_plan("p.md", "\u{feff}\r\n").unwrap_err().cause, "p.md: the plan is empty");
}

#[test]
fn any_plan_is_refused_by_name_or_has_an_item_for_each_check() {
    const PIECES: &[&str] = &[
        "\n",
        "\n- ",
        "\n1. ",
        "\n# Completion Criteria\n",
        "**",
        "`",
        "```",
        "[",
        "]",
        "é",
        " ",
        "---",
        "Context",
        ":",
        "\n- [orchestrator-only] ",
        "`a`",
        "\\",
        "\n## Autonomous Verification\n",
    ];
    for text in jumbles(PIECES) {
        match read_plan("p.md", &text) {
            Ok((plan, checks)) => {
                assert_eq!(plan.criteria.iter().filter(|it| it.check.is_some()).count(), checks.len())
            }
            Err(refusal) => assert!(refusal.cause.starts_with("p.md:"), "{text}"),
        }
    }
}

#[test]
fn a_second_command_in_an_item_is_refused_and_a_name_is_not() {
    for rest in [
        "`a` and `b` pass",
        "`a`, `b` pass",
        "`a` && `b`",
        "`a` passes. Then run `b`",
        "`a` passes in `src`, and `b` passes",
        "these pass:\n  - `a`\n  - `b`",
        "`a` passes\n  1. lint: `b`",
    ] {
        let cause = commands(&format!("- [orchestrator-only] {rest}")).expect_err(rest).cause;
        assert_eq!(cause, "p.md:2: this [orchestrator-only] item has a second command, which would never run: b");
    }
    for rest in ["`a` builds `x`, `y` and `z`", "`a` passes (in `src`)", "this passes:\n  - `a`"] {
        assert_eq!(commands(&format!("- [orchestrator-only] {rest}")).unwrap(), ["a"]);
    }
}

#[test]
fn an_item_is_never_half_run() {
    for rest in [
        "`ls` output is sorted: `exit 1`",
        "`ls` output is sorted — `sorted`",
        "`ls` output is sorted (`sorted`)",
        "`ls` output is sorted, as shown by `sort -c`",
        "`ls` output is sorted according to `false`",
        "`ls` output is sorted according to `./missing.sh`",
        "`ls` output is sorted:\n  ```\n  exit 1\n  ```",
    ] {
        let cause = commands(&format!("- [orchestrator-only] {rest}")).expect_err(rest).cause;
        assert!(cause.starts_with("p.md:2: ") && cause.contains("which would never run"), "{cause}");
    }
}

#[test]
fn a_command_outside_the_criteria_is_refused_unless_it_is_a_persons() {
    let (item, autonomous) = ("- [orchestrator-only] `a`", "### Autonomous Verification\n- [outcome] x");
    for (plan, line) in [(format!("{item}\n{autonomous}"), 2), (format!("- [outcome] x\n## Tests\n{item}"), 4)] {
        let cause = commands(&plan).unwrap_err().cause;
        assert!(cause.starts_with(&format!("p.md:{line}: this [orchestrator-only] item would never run")), "{cause}");
    }
    let legend = "- `[orchestrator-only]`: a command";
    assert!(
        commands(&format!("{legend}\n{autonomous}\n### Manual Verification\n#### Slow\n{item}")).unwrap().is_empty()
    );
}
