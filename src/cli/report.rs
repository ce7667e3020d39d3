use anyhow::Result;

use super::{Context, Exit};
use crate::error::refuse;
use crate::loops::Loop;
use crate::report;
use crate::report::Format;
use crate::status::report_facts;

/// Sum up the review as text, Markdown, HTML, SARIF and more
///
/// The exit code is 0 whatever the outcome; `status --exit-code` and `verify` are there to judge.
#[derive(clap::Args)]
pub struct Args {
    /// The form of the report [default: text]
    #[arg(long, value_name = "F", ignore_case = true)]
    format: Option<Format>,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let format = args.format.unwrap_or(if cx.globals.json { Format::Json } else { Format::Text });
    if cx.globals.json && format != Format::Json {
        refuse!("--json and --format ask for different things", "leave one of them out");
    }
    print(cx, &cx.open_loop()?, format).map(|()| Exit::Done)
}

/// The report that a run ends with.
pub fn print_text(cx: &Context, current: &Loop<'_>) -> Result<()> {
    print(cx, current, Format::Text)
}

fn print(cx: &Context, current: &Loop<'_>, format: Format) -> Result<()> {
    let report = report_facts::gather(current)?;
    cx.print_config_error(report.config_error.as_ref());
    match format {
        Format::Text => cx.print_painted(|styler| report.text(styler)),
        Format::Markdown => cx.print(report.markdown()),
        Format::Json => cx.print(report::json(&report)?),
        Format::Sarif => cx.print(report::json(&report.sarif(&report_facts::first_changed_file(current)))?),
        Format::Rdjson => cx.print(report::json(&report.rdjson())?),
        Format::Html => cx.print(report.html(&report_facts::shown_change(current))),
        Format::Quickfix => cx.print_painted(|styler| report.quickfix(styler)),
        Format::PrLine => cx.print(report.pr_line()),
    }
}
