//! Reads a `--plan` file: its intent, its conventions and its completion criteria.

use std::collections::HashSet;

use crate::error::{UserError, refuse};
use crate::model::{CheckSpec, Plan, PlanItem};
use crate::util::decode::tidy;
use crate::util::markdown;
use crate::util::markdown::{BOLD, Kind, Line};

const RUN: &str = "orchestrator-only";
const OUTCOME: &str = PlanItem::OUTCOME;
/// Words after which a span in backticks is one more command.
const JOINERS: &[&str] = &["also", "and", "does", "or", "plus", "then"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Topic {
    Intent,
    Conventions,
    Criteria,
    Autonomous,
}

/// A heading, and the lines up to the next one.
struct Block<'a> {
    level: usize,
    topic: Option<Topic>,
    heading: &'a str,
    body: Vec<Line<'a>>,
}

/// Whether a word names a program that could run here.
type IsProgram<'a> = &'a dyn Fn(&str) -> bool;

/// The plan, and the checks that its `[orchestrator-only]` items become.
pub fn read_plan(name: &str, text: &str, is_program: IsProgram<'_>) -> Result<(Plan, Vec<CheckSpec>), UserError> {
    let text = tidy(name, text)?;
    if text.trim().is_empty() {
        refuse!(
            "{name}: the plan is empty",
            "write its Context and Completion Criteria, or check that this is the right file"
        );
    }
    let lines = markdown::lines(name, &text)?;
    let to_run: Vec<usize> = lines.iter().filter(|line| is_to_run(line)).map(|line| line.number).collect();
    let blocks = blocks(lines);
    let criteria_blocks = criteria_blocks(&blocks);
    // A mistyped heading or a misplaced item must not drop a check in silence.
    let placed = criteria_blocks.iter().copied().chain(manual_blocks(&blocks).filter(|_| !criteria_blocks.is_empty()));
    let placed: HashSet<usize> = placed.flat_map(|block| &block.body).map(|line| line.number).collect();
    if let Some(line) = to_run.into_iter().find(|line| !placed.contains(line)) {
        refuse!(
            "{name}:{line}: this [{RUN}] item would never run: it is not among the completion criteria",
            "put it under `## Completion Criteria`, and in its Autonomous Verification if it has one",
        );
    }
    if blocks.iter().all(|block| block.topic.is_none()) {
        return Ok((Plan { intent: Some(text.trim().to_owned()), ..Plan::default() }, Vec::new()));
    }
    let (intent, conventions) = (prose(&blocks, Topic::Intent), prose(&blocks, Topic::Conventions));
    let (mut criteria, mut checks) = (Vec::new(), Vec::new());
    for block in criteria_blocks {
        for Item { line, tag, text, inline, .. } in items(name, &block.body)? {
            let mut check = None;
            if tag == RUN {
                let Some(command) = markdown::code_span(&inline).filter(|command| !command.is_empty()) else {
                    refuse!(
                        "{name}:{line}: this [{RUN}] item has no command in backticks",
                        "write it like this: - [{RUN}] `make test` passes",
                    );
                };
                if text.lines().any(|line| line.starts_with("```") || line.starts_with("~~~")) {
                    refuse!(
                        "{name}:{line}: this [{RUN}] item has a code block beside its command, which would never run",
                        "put all that must pass into the one command, or into a script that it runs",
                    );
                }
                if let Some(second) = second_command(&inline, is_program) {
                    refuse!(
                        "{name}:{line}: this [{RUN}] item has a second command, which would never run: {second}",
                        "write one command for each item, or join them with &&; if it is none, drop its backticks",
                    );
                }
                let name = Plan::check_name(checks.len() + 1);
                checks.push(CheckSpec { name: name.clone(), runs: command.to_owned(), from_plan: true });
                check = Some(name);
            }
            criteria.push(PlanItem { tag, text: text.trim().to_owned(), check });
        }
    }
    Ok((Plan { intent, conventions, criteria }, checks))
}

/// A line that explains the tag, as in "- `[orchestrator-only]`: a command", is no item to run.
fn is_to_run(line: &Line) -> bool {
    let Some(item) = line.item() else { return false };
    tagged(item).is_some_and(|(tag, text)| tag == RUN && (!item.starts_with('`') || text.contains('`')))
}

/// Only an item's first span runs, so a later one must be a mere name, as in "`make` builds `a` and `b`": one word,
/// within the sentence, that is no program. This gives the first that is anything else.
fn second_command<'a>(inline: &'a str, is_program: IsProgram<'_>) -> Option<&'a str> {
    let (_, _, mut rest) = markdown::split_at_span(inline)?;
    let mut follows_name = false;
    while let Some((gap, span, after)) = markdown::split_at_span(rest) {
        let lower = gap.to_lowercase();
        let words: Vec<&str> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let marks = gap.trim_end_matches([' ', '*', '_']);
        let is_joined = !marks.ends_with(char::is_alphanumeric)
            || words.iter().rev().find(|word| **word != "run").is_some_and(|word| JOINERS.contains(word));
        let lists_names = follows_name && matches!(words[..], [] | ["and" | "or"]) && marks != ", and";
        let could_run = span.contains(char::is_whitespace) || span.starts_with("./") || is_program(span);
        if could_run || gap.contains('\n') || (is_joined && !lists_names) {
            return Some(span);
        }
        (rest, follows_name) = (after, true);
    }
    None
}

/// Manual Verification with its subsections, which is a person's to do.
fn manual_blocks<'b, 'a>(blocks: &'b [Block<'a>]) -> impl Iterator<Item = &'b Block<'a>> {
    let mut level = None;
    blocks.iter().filter(move |block| {
        level = level.filter(|&level| block.level > level).or(is_manual(block).then_some(block.level));
        level.is_some()
    })
}

fn is_manual(block: &Block) -> bool {
    let title = block.heading.to_lowercase();
    title.contains("manual") && title.contains("verification")
}

fn blocks(lines: Vec<Line<'_>>) -> Vec<Block<'_>> {
    let mut blocks: Vec<Block> = Vec::new();
    for line in lines {
        if let Kind::Heading(level) = line.kind {
            blocks.push(Block { level, topic: topic(line.text), heading: line.text, body: Vec::new() });
        } else if let Some((topic, text)) = labelled(&line) {
            blocks.push(Block { level: BOLD, topic: Some(topic), heading: "", body: vec![Line { text, ..line }] });
        } else if let Some(block) = blocks.last_mut() {
            block.body.push(line);
        }
    }
    blocks
}

/// `**Context:** text`: a bold heading with its text on the same line.
fn labelled<'a>(line: &Line<'a>) -> Option<(Topic, &'a str)> {
    let (label, rest) = line.text.strip_prefix("**").filter(|_| line.kind == Kind::Text)?.split_once("**")?;
    let rest = if label.ends_with(':') { rest } else { rest.strip_prefix(':')? };
    Some((topic(label)?, rest.trim_start()))
}

/// Numbers, emoji, emphasis and a second part, as in `2. Context & goals`, do not hide a title.
fn topic(heading: &str) -> Option<Topic> {
    let heading = heading.to_lowercase().replace(" and ", "&").replace(" - ", "&");
    heading.split([':', '(', ')', '/', '&', ',', '—', '–']).find_map(|part| {
        let words = part.split(|c: char| !c.is_alphabetic());
        let words: Vec<_> = words.filter(|word| word.len() > 1 && !["phase", "step"].contains(word)).collect();
        match words[..] {
            ["context" | "overview"] => Some(Topic::Intent),
            ["intentional", "conventions" | "convention"] => Some(Topic::Conventions),
            ["completion", "criteria"] => Some(Topic::Criteria),
            ["autonomous", "verification"] => Some(Topic::Autonomous),
            _ => None,
        }
    })
}

/// The first block with its subsections, and what follows them.
fn section<'b, 'a>(blocks: &'b [Block<'a>]) -> (&'b [Block<'a>], &'b [Block<'a>]) {
    let head = &blocks[0];
    let is_list = matches!(head.topic, Some(Topic::Criteria | Topic::Autonomous));
    let belongs = |block: &&Block| match (block.topic, is_list) {
        (Some(Topic::Conventions | Topic::Criteria), _) | (Some(_), false) => false,
        // Where all headings look alike, the title tells that this one is a subsection.
        (Some(Topic::Autonomous), true) => block.level >= head.level,
        (None, true) if head.topic == Some(Topic::Criteria) && block.level == head.level => {
            let leads_to_autonomous = is_manual(block);
            let is_tagged = block.body.iter().find_map(Line::item).and_then(tagged).is_some();
            head.level == BOLD && (is_tagged || leads_to_autonomous)
        }
        (Some(Topic::Intent) | None, _) => block.level > head.level,
    };
    blocks.split_at(1 + blocks[1..].iter().take_while(belongs).count())
}

fn sections<'b, 'a>(mut blocks: &'b [Block<'a>], topic: Topic) -> Vec<&'b [Block<'a>]> {
    let mut found = Vec::new();
    while let Some(start) = blocks.iter().position(|block| block.topic == Some(topic)) {
        let (section, rest) = section(&blocks[start..]);
        found.push(section);
        blocks = rest;
    }
    found
}

/// The sections on a topic, word for word.
fn prose(blocks: &[Block], topic: Topic) -> Option<String> {
    let text = |section: &[Block]| {
        let mut lines = Vec::new();
        for (at, block) in section.iter().enumerate() {
            lines.extend((at > 0).then_some(block.heading));
            let underline = at == 0 && block.body.first().is_some_and(|line| line.kind == Kind::Rule);
            lines.extend(block.body.iter().skip(underline.into()).map(|line| line.text));
        }
        lines.join("\n").trim_start_matches('\n').trim_end().to_owned()
    };
    let texts: Vec<_> = sections(blocks, topic).into_iter().map(text).filter(|text| !text.is_empty()).collect();
    (!texts.is_empty()).then(|| texts.join("\n\n"))
}

fn criteria_blocks<'b, 'a>(blocks: &'b [Block<'a>]) -> Vec<&'b Block<'a>> {
    let mut found = sections(blocks, Topic::Criteria);
    if found.is_empty() {
        found = sections(blocks, Topic::Autonomous);
    }
    let narrowed =
        |section| Some(sections(section, Topic::Autonomous)).filter(|parts| !parts.is_empty()).unwrap_or(vec![section]);
    found.into_iter().flat_map(narrowed).flatten().collect()
}

struct Item {
    line: usize,
    indent: usize,
    tag: String,
    text: String,
    /// `text` without its code blocks, on one line but for nested items.
    inline: String,
}

/// A nested item with a tag is a criterion of its own; one without is a detail of the item above.
fn items(name: &str, body: &[Line]) -> Result<Vec<Item>, UserError> {
    let mut items: Vec<Item> = Vec::new();
    let (mut is_open, mut after_gap) = (false, false);
    for line in body {
        if line.is_blank() {
            after_gap = true;
            continue;
        }
        let indent = line.indent();
        let above = items.last_mut().filter(|_| is_open);
        let is_nested = above.as_ref().is_some_and(|above| indent >= above.indent + 2);
        let is_wrapped = !after_gap && line.kind == Kind::Text && line.item().is_none();
        match (line.item().and_then(tagged), above) {
            (Some((tag, text)), _) => {
                items.push(Item { line: line.number, indent, tag, text: text.to_owned(), inline: text.to_owned() });
                is_open = true;
            }
            (None, Some(above)) if is_nested || is_wrapped => {
                above.text.extend(["\n", line.text.trim()]);
                if line.kind == Kind::Text {
                    above.inline.extend([if line.item().is_some() { "\n" } else { " " }, line.text.trim()]);
                }
            }
            (None, _) if line.item().is_some() => {
                let number = line.number;
                refuse!(
                    "{name}:{number}: this completion criterion does not start with a [tag]",
                    "start it with [{RUN}] for a command, [{OUTCOME}] for a result of this review, or another tag",
                );
            }
            (None, _) => is_open = false,
        }
        after_gap = false;
    }
    Ok(items)
}

/// An item's tag and the text after it. A checkbox is no tag, and of several tags one with a meaning counts.
fn tagged(item: &str) -> Option<(String, &str)> {
    let (mut tags, mut rest) = (Vec::new(), item);
    while let Some((tag, after)) = bracketed(rest) {
        if !["", "x", "-"].contains(&tag.as_str()) {
            tags.push((tag, after));
        }
        rest = after;
    }
    let meant = [OUTCOME, RUN].into_iter().find_map(|known| tags.iter().position(|(tag, _)| tag == known));
    tags.into_iter().nth(meant.unwrap_or(0))
}

/// A leading `[word]`, which may be bold, code or escaped, and what follows it.
fn bracketed(text: &str) -> Option<(String, &str)> {
    let bare = text.trim_start_matches(['*', '_', '`']);
    let closing: String = text[..text.len() - bare.len()].chars().rev().collect();
    let (inner, rest) = bare.trim_start_matches('\\').strip_prefix('[')?.split_once(']')?;
    let inner = inner.trim_end_matches('\\').trim_matches(['*', '`', ' ']);
    // In `[ -f x ]` the brackets are a command's, and in `[text](url)` a link's.
    let is_code = closing.contains('`') && !rest.starts_with(&closing);
    if is_code || rest.starts_with('(') || !inner.chars().all(|c| c.is_alphanumeric() || "-_ :/.".contains(c)) {
        return None;
    }
    let rest = rest.strip_prefix(&closing).unwrap_or(rest).trim_start_matches(':').trim_start();
    Some((inner.to_lowercase().replace(['_', ' '], "-"), rest))
}
