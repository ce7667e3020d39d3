use anyhow::Result;
use serde_json::json;

use super::{Context, Exit};
use crate::report::strip_controls;
use crate::setup::doctor;
use crate::setup::doctor::{Diagnosis, Health};
use crate::util::pluralize;

/// Check the set-up, and say how to fix each problem
///
/// It looks at git, the config, the programs of the reviewers, checks and fixer, the remote and the hook. The exit
/// code is 1 if there is a fault. A note is about something that loops can do without.
#[derive(clap::Args)]
pub struct Args {
    /// Also send each reviewer a tiny brief, which tests its sign-in and model, run each linter and check in a
    /// frozen checkout, and contact the remote
    #[arg(long)]
    ping: bool,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let found = doctor::examine(cx.repo(), args.ping);
    let faults = found.iter().filter(|diagnosis| diagnosis.result == Health::Fault).count();
    cx.report_versioned(&json!({ "ok": faults == 0, "checks": found }), || {
        let verdict = match (faults, args.ping) {
            (0, true) => "No faults. Next: `git review-loop run`.".to_owned(),
            (0, false) => "No faults. `git review-loop doctor --ping` also tries each reviewer and check.".to_owned(),
            (_, _) => format!("{}.", pluralize(faults, "fault")),
        };
        strip_controls(&format!("{}\n{verdict}\n", lines(&found)))
    })?;
    Ok(if faults == 0 { Exit::Done } else { Exit::WorkRemains })
}

fn lines(found: &[Diagnosis]) -> String {
    let width = found.iter().map(|diagnosis| diagnosis.name.len()).max().unwrap_or(0);
    let line = |Diagnosis { name, result, detail, fix }: &Diagnosis| {
        let text = fix.as_ref().map_or(detail.clone(), |fix| format!("{detail}\nfix: {fix}"));
        format!("{result:5}  {name:width$}  {}\n", text.replace('\n', &format!("\n{:1$}", "", width + 9)))
    };
    found.iter().map(line).collect()
}
