//! The HTML, in the real Chromium.

use std::path::Path;
use std::process::Command;

use super::*;

fn chromium(browser: &Path, repo: &Repo, flags: &[&str]) -> String {
    let mut command = Command::new(browser);
    command.env("HOME", repo.world.path("home")).env_remove("XDG_CONFIG_HOME");
    command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    command.args(["--disable-background-networking", "--disable-component-update"]);
    command.arg("--host-resolver-rules=MAP * ~NOTFOUND");
    // Chromium's sandbox does not start as root.
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    command.arg(format!("--user-data-dir={}", repo.world.path("profile").display()));
    Outcome::of(command.args(flags).arg(repo.saved_report("html"))).exits(0).stdout
}

/// The row of the diff that a finding hangs under.
fn row_above<'a>(html: &'a str, id: &str) -> &'a str {
    let before = html.split_once(&format!(" id=\"{id}\"")).unwrap().0;
    before.lines().rfind(|row| row.contains("<th>")).unwrap()
}

#[test]
fn each_finding_is_shown_once_at_the_line_that_its_code_has_now() {
    let html = eventful().report_as("html");
    for (id, line, code) in
        [("a-1", 12, "count = 0"), ("b-1", 12, "count = 0"), ("b-2", 13, "app 11"), ("a-3", 20, "lib 20")]
    {
        let row = row_above(&html, id);
        assert!(row.contains(&format!("<th>{line}</th>")) && row.contains(&format!("<td>{code}</td>")), "{id}: {row}");
        assert_eq!(html.matches(&format!(" id=\"{id}\"")).count(), 1);
    }
    assert!(html.contains("<title>Round 1: 4 open; 1 file, +1 -1</title>"), "{html}");
    assert!(html.contains("<title>Round 2: 1 open; 1 file, +3 -1</title>"), "{html}");
    assert!(
        html.contains("turn author\"><small>author, round 1, declined</small><p class=\"said\">It cannot overflow")
    );
    assert!(html.contains("turn reviewer\"><small>b, round 2, still open</small><p class=\"said\">it can on 32 bits"));
    for outside in ["<script", "src=", "url(", "<link", "@import", "href=\"http"] {
        assert!(!html.contains(outside), "{outside}");
    }
}

#[test]
fn chromium_makes_no_element_of_a_reviewer_s_text() {
    let Some(browser) = program("chromium") else { return };
    let dom = chromium(&browser, &hostile::marked_up(), &["--dump-dom"]);
    assert!(!dom.contains("<img") && !dom.contains("<script"), "{dom}");
    assert!(dom.contains("<title>Review of work: needs review</title>"), "{dom}");
    let as_text = hostile::MARKUP.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let as_text = as_text.replace("`code`", "<code class=\"span\">code</code>");
    assert!(dom.contains(&format!("<p class=\"said claim\">{as_text}</p>")), "{dom}");
    assert!(row_above(&dom, "a-1").contains("<td>count = 1</td>"));
}

#[test]
fn chromium_draws_the_page_in_light_and_in_dark() {
    let Some(browser) = program("chromium") else { return };
    let repo = eventful();
    let [dark, light] = [0, 1].map(|scheme| {
        let picture = repo.world.path(&format!("{scheme}.png"));
        let flags =
            [format!("--blink-settings=preferredColorScheme={scheme}"), format!("--screenshot={}", picture.display())];
        chromium(&browser, &repo, &[&flags[0], &flags[1], "--window-size=1000,1400"]);
        std::fs::read(picture).unwrap()
    });
    // A blank page of this size packs into less than 10 KB.
    assert!(dark.len() > 40_000 && light.len() > 40_000, "{} and {} bytes", dark.len(), light.len());
    assert!(dark != light);
}
