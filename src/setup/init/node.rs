//! The command for the `test` script of a package.json.
//!
//! That is the package manager's own, such as `pnpm test`, unless the script lints or watches. Then it is the rest of
//! the script: `pnpm lint && jest --watch` becomes `jest`, with the project's programs on the PATH.

use serde_json::Value;

use super::project::Project;
use super::{LeftOut, Tests};
use crate::setup::lookup;

const PROGRAMS: &str = "node_modules/.bin";

pub fn tests(project: &Project, linters: &[&str], left_out: &mut Vec<LeftOut>) -> Option<Tests> {
    let package: Value = serde_json::from_str(&project.read("package.json")).ok()?;
    // `npm init` writes a test script that always fails.
    let script = package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))?;
    let omissions = left_out.len();
    let mut steps = Vec::new();
    for step in script.split("&&").map(str::trim) {
        if linters.contains(&"eslint") && lints(step) {
            left_out.push(LeftOut::new(step, "as a check it would fail on old warnings, and eslint reviews already"));
            continue;
        }
        let (watching, mut rest): (Vec<&str>, Vec<&str>) = step.split(' ').partition(|word| watches(word));
        left_out.extend(watching.into_iter().map(|flag| LeftOut::new(flag, "with it the tests would never end")));
        if linters.contains(&"tsc") && rest.contains(&"vitest") && rest.contains(&"--typecheck") {
            // Without `--typecheck`, the project's tests of types would not run.
            rest.push("--typecheck.ignoreSourceErrors");
            left_out
                .push(LeftOut::new("type errors outside tests", "old ones would fail vitest, and tsc reviews already"));
        }
        steps.push(rest.join(" "));
    }
    if steps.is_empty() {
        return None;
    }

    // Yarn's Plug'n'Play has no folder of programs.
    let is_found =
        |name: &String| project.has(".pnp.cjs") || project.has(format!("{PROGRAMS}/{name}")) || project.can_run(name);
    if let Some(name) = steps.iter().filter_map(|step| lookup::first_program(step)).find(|name| !is_found(name)) {
        let reason = format!("{name} was not found in {PROGRAMS} or on the PATH");
        return Some(Err(LeftOut::new("the test script", reason)));
    }
    if left_out.len() > omissions {
        return Some(Ok(format!("PATH=\"$PWD/{PROGRAMS}:$PATH\"; {}", steps.join(" && "))));
    }
    let managers = [
        ("pnpm-lock.yaml", "pnpm", "test"),
        ("yarn.lock", "yarn", "test"),
        ("bun.lock", "bun", "run test"),
        ("bun.lockb", "bun", "run test"),
    ];
    let own = managers.into_iter().filter(|(lock, ..)| project.has(lock));
    let own = own.map(|(_, program, args)| project.if_installed(program, args)).find(Result::is_ok);
    // npm runs a script whoever installed the dependencies.
    Some(own.unwrap_or_else(|| project.if_installed("npm", "test")))
}

fn lints(step: &str) -> bool {
    let words: Vec<&str> = step.split_whitespace().filter(|word| *word != "run").collect();
    matches!(words[..], ["eslint", ..] | ["npm" | "pnpm" | "yarn" | "bun", "lint"])
}

fn watches(word: &str) -> bool {
    matches!(word.trim_end_matches("=true"), "--watch" | "--watchAll")
}
