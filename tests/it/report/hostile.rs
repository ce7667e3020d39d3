//! Text from a reviewer stays text in every format.

use super::*;

pub const MARKUP: &str = "x <img src=x><script>document.title=1</script></td> a|b `code` **bold** @octocat #12 \
    [link](https://example.invalid) www.example.invalid &amp; \\| end";
const ESCAPES: &str = "red \x1b[31m \x1b]0;title\x07 \u{9b}2J \u{202e} \r over";

/// A loop with such text in every place that takes text.
pub fn marked_up() -> Repo {
    let long = format!("{MARKUP}\n\n# Heading\n```\n| a | b |\n{ESCAPES}");
    let reply = reply_with(json!([
        { "severity": "blocker", "file": "app.py", "line": 10, "title": MARKUP, "detail": long, "fix": long },
        { "severity": "should", "file": "<img src=y>|.py", "line": 1, "title": ESCAPES },
    ]));
    let (repo, _) = changed(&[&reply]);
    repo.write("<img src=y>|.py", format!("{MARKUP}\n{ESCAPES}\n"));
    repo.write("<img src=z>@octocat.bin", "\0");
    repo.configure(
        "[check.lint]\ncommand = 'cat *y*.py; echo \"\\`\\`\\`\"; echo \"<img src=w>\"; false'\noptional = true",
    );
    for (command, code) in [("run", 1), ("mark a-1 declined", 0), ("note", 0)] {
        Outcome::of(repo.command(&format!("review-loop {command} -m")).arg(&long)).exits(code);
    }
    repo
}

#[test]
fn no_format_passes_on_a_character_that_a_terminal_acts_on() {
    let repo = marked_up();
    let reports = FORMATS.iter().map(|format| format!("report -v --format {format}"));
    let others = ["status -v", "status --json", "show a-1", "show --round 1", "log", "log --json", "list", "stats"];
    for command in reports.chain(others.map(str::to_owned)) {
        let Outcome { stdout, stderr, .. } = repo.run(&command).exits(0);
        let is_active = |c: char| (c.is_control() && c != '\n' && c != '\t') || c == '\u{202e}';
        assert!(!stdout.is_empty() && !(stdout.clone() + &stderr).contains(is_active), "{command}: {stdout:?}");
    }
    repo.run("report").says_on_stdout(MARKUP);
    assert_eq!(repo.report_json("json")["findings"][0]["title"], MARKUP);
}

#[test]
fn a_forge_renders_the_markdown_as_the_very_text() {
    let Some(cmark) = program("cmark-gfm") else { return };
    let repo = marked_up();
    let render = |markdown: &str| {
        let file = repo.world.path("comment.md");
        std::fs::write(&file, markdown).unwrap();
        let flags = ["--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough"];
        Outcome::of(repo.world.command(&cmark).args(flags).arg(file)).exits(0).stdout
    };
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let as_text = MARKUP.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let comments = [
        repo.report_as("markdown"),
        text(&repo.report_json("rdjson")["diagnostics"][0]["message"]),
        text(&repo.report_json("sarif")["runs"][0]["results"][0]["message"]["markdown"]),
        repo.report_as("pr-line"),
    ];
    let blocks = regex::Regex::new(r"(?s)<pre>.*?</pre>").unwrap();
    for (index, markdown) in comments.iter().enumerate() {
        // A forge finds no mention in a block of code.
        let html = blocks.replace_all(&render(markdown), "").into_owned();
        for live in ["<img", "<script", "<a ", "<strong", "<code", "<h1", "@octocat", "#12"] {
            assert!(!html.contains(live), "{live} in {html}");
        }
        let expected = if index < 3 { &as_text } else { "&lt;img src=z&gt;@octocat.bin" };
        assert!(html.replace('\u{2060}', "").contains(expected), "{html}");
    }
    let table = render(&comments[0]).replace('\u{2060}', "");
    assert!(table.contains(&format!("<td>app.py:10</td>\n<td>{as_text}</td>\n<td>x ")), "{table}");
    let sarif = text(&repo.report_json("sarif")["runs"][0]["results"][0]["message"]["text"]);
    assert!(sarif.contains("[link] (https"), "{sarif}");
}
