use super::{Mode, Story, installed, open_findings, project, set_up};
use crate::support::Repo;

const PACKAGE: &str = r#"{ "name": "shop", "scripts": { "lint": "eslint .", "test": "pnpm lint && node test.mjs" } }"#;
const TSCONFIG: &str =
    r#"{ "compilerOptions": { "composite": true, "lib": ["es5"], "types": [] }, "include": ["src"] }"#;
const ESLINT: &str = "import parser from '@typescript-eslint/parser';\n\
    export default [{ files: ['src/*.ts'], languageOptions: { parser }, rules: { 'no-var': 'error' } }];\n";
/// It needs the project's dependencies.
const TEST: &str = "import assert from 'node:assert';\nimport fs from 'node:fs';\nimport ts from 'typescript';\n\
    const code = ts.transpile(fs.readFileSync('src/price.ts', 'utf8'), { module: 'esnext' });\n\
    assert.equal((await import('data:text/javascript,' + encodeURIComponent(code))).price(2), 4);\n";
const PRICE: &str = "src/price.ts";
const CART: &str = "src/cart.ts";
const MISTYPED: &str = "export const limit: number = 'ten';\n";

fn with_node_modules(files: &[(&str, &str)]) -> Option<Repo> {
    let modules = installed()?.join("node_modules");
    let repo = project(files);
    repo.world.link("node", which::which("node").unwrap());
    repo.write(".gitignore", "node_modules\n");
    repo.sh(&format!("cp -RP {modules:?} .")).exits(0);
    Some(repo)
}

/// It has one old error for each linter.
fn shop() -> Option<Repo> {
    let repo = with_node_modules(&[
        ("package.json", PACKAGE),
        ("tsconfig.json", TSCONFIG),
        ("eslint.config.mjs", ESLINT),
        ("test.mjs", TEST),
        ("src/old.ts", "export var limit: number = 'ten';\n"),
        (PRICE, "export const price = (count: number) => count * 2;\n"),
        (CART, "import { price } from './price';\nexport const total = price(3);\n"),
    ])?;
    set_up(&repo, &["eslint", "tsc"]);
    assert!(repo.read(".review-loop.toml").contains("node test.mjs"));
    Some(repo)
}

const STORY: Story = Story {
    clean: (PRICE, "export const price = (count: number) => count + count;\n"),
    breaking: (PRICE, "export const price = (count: number, each: number) => count * (each || 2);\n"),
    broken_caller: "src/cart.ts:2",
    fix: (CART, "import { price } from './price';\nexport const total = price(3, 2);\n"),
};

#[test]
fn a_broken_caller_is_found_in_the_working_tree() {
    let Some(repo) = shop() else { return };
    STORY.holds(&repo, Mode::Worktree);
}

#[test]
fn a_broken_caller_is_found_in_staged_work() {
    let Some(repo) = shop() else { return };
    STORY.holds(&repo, Mode::Staged);
}

#[test]
fn a_broken_caller_is_found_in_commits() {
    let Some(repo) = shop() else { return };
    STORY.holds(&repo, Mode::Commits);
}

#[test]
fn tsc_follows_references_and_approves_nothing_behind_an_old_syntax_error() {
    let solution = r#"{ "files": [], "references": [{ "path": "./web" }] }"#;
    let files = [("tsconfig.json", solution), ("web/tsconfig.json", TSCONFIG), ("web/src/a.ts", "export {};\n")];
    let Some(repo) = with_node_modules(&files) else { return };
    set_up(&repo, &["tsc"]);
    Mode::Worktree.review(&repo, ("web/src/a.ts", MISTYPED), 1);
    assert_eq!(open_findings(&repo), ["web/src/a.ts:1"]);

    repo.git("switch --discard-changes -c later main");
    repo.write("web/src/old.ts", "let = = ;\n");
    repo.commit("Old");
    repo.write("web/src/a.ts", MISTYPED);
    repo.run("run --base HEAD").exits(4).says_on_stdout("tsc checks no types");
}

#[test]
fn no_file_is_approved_behind_an_old_parse_error_or_an_import_that_the_checkout_lacks() {
    let (script, caller) = ("export const a = <div />;\n\n", "import { f } from '../dist/f';\n\nf(1);\n");
    let files = [("tsconfig.json", TSCONFIG), ("eslint.config.mjs", ESLINT), ("a.js", script), (CART, caller)];
    let Some(repo) = with_node_modules(&files) else { return };
    repo.write(".git/info/exclude", "dist\n");
    repo.write("dist/f.d.ts", "export function f(count: number): void;\n");
    set_up(&repo, &["eslint", "tsc"]);
    repo.write("a.js", format!("{script}var b;\n"));
    repo.write(CART, format!("{caller}f('wrong');\n"));
    repo.run("run").exits(4).says_on_stdout("could not check a.js").says_on_stdout("could not check src/cart.ts");
    repo.git("checkout a.js");
    repo.configure("[checkout]\nshare = ['dist']");
    repo.run("round").exits(1);
    assert_eq!(open_findings(&repo), ["src/cart.ts:4"]);
}
