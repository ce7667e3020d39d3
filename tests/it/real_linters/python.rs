use super::{Mode, Story, make_venv, project, set_up};
use crate::support::Repo;

const SETTINGS: &str = r#"
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
[project]
name = "shop"
version = "1"
description = "A shop"
[tool.pytest.ini_options]
testpaths = ["tests"]
[tool.ruff]
fix = true
lint.select = ["F"]
[tool.mypy]
files = ["src"]
pretty = true
"#;
const PRICE: &str = "src/shop/price.py";
const CART: &str = "src/shop/cart.py";

/// An editable install, with one old error for each linter. Ruff could fix its own.
fn shop() -> Option<Repo> {
    let repo = project(&[
        ("pyproject.toml", SETTINGS),
        ("uv.lock", ""),
        (".gitignore", ".venv\n__pycache__\n"),
        ("src/shop/__init__.py", ""),
        ("src/shop/old.py", "import os\n\nLIMIT: int = 'ten'\n"),
        (PRICE, "def price(count: int) -> int:\n    return count * 2\n"),
        (CART, "from shop.price import price\n\nTOTAL: int = price(3)\n"),
        ("tests/test_price.py", "from shop.price import price\n\ndef test_price():\n    assert price(2) == 4\n"),
    ]);
    make_venv(&repo, "ruff mypy pytest -e .")?;
    set_up(&repo, &["ruff", "mypy"]);
    Some(repo)
}

const STORY: Story = Story {
    clean: (PRICE, "def price(count: int) -> int:\n    return count + count\n"),
    breaking: (PRICE, "def price(count: int) -> float:\n    return count * 2.0\n"),
    broken_caller: "src/shop/cart.py:3",
    fix: (CART, "from shop.price import price\n\nTOTAL: float = price(3)\n"),
};

#[test]
fn a_broken_caller_is_found_in_the_working_tree() {
    let Some(repo) = shop() else { return };
    STORY.holds(&repo, Mode::Worktree);
    assert!(repo.read("src/shop/old.py").starts_with("import os\n"));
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
fn an_editable_install_does_not_lead_the_tests_to_the_working_tree() {
    let Some(repo) = shop() else { return };
    repo.write(PRICE, "def price(count: int) -> int:\n    return count * 3\n");
    repo.git("add -u");
    repo.write(PRICE, STORY.clean.1);
    repo.run("run --staged").exits(1).says_on_stdout("assert 6 == 4");
}

#[test]
fn mypy_reads_every_file_unless_told_which_and_approves_nothing_behind_an_old_syntax_error() {
    let repo = project(&[("mypy.ini", "[mypy]\n"), (".gitignore", ".venv\n"), ("a.py", "A = 1\n")]);
    let Some(()) = make_venv(&repo, "mypy") else { return };
    set_up(&repo, &["mypy"]);
    Mode::Worktree.review(&repo, ("a.py", "A: str = 1\n"), 1);
    assert_eq!(super::open_findings(&repo), ["a.py:1"]);

    repo.git("switch --discard-changes -c later main");
    repo.write("old.py", "def (\n");
    repo.commit("Old");
    repo.write("a.py", "A: str = 1\n");
    repo.run("run --base HEAD").exits(4).says_on_stdout("mypy checks nothing more");
}

#[test]
fn a_stale_install_does_not_pass_the_tests_and_ruff_approves_no_file_that_it_cannot_parse() {
    let old = "print 'old'\n\n\n";
    let test = "from shop import PRICE\n\ndef test_price():\n    assert PRICE == 2\n";
    let repo = project(&[
        ("pyproject.toml", SETTINGS.split("[tool.mypy]").next().unwrap()),
        (".gitignore", ".venv\n__pycache__\n"),
        ("src/shop/__init__.py", "PRICE = 2\n"),
        ("tests/test_price.py", test),
        ("old.py", old),
    ]);
    let Some(()) = make_venv(&repo, "ruff pytest .") else { return };
    set_up(&repo, &["ruff"]);
    repo.write("src/shop/__init__.py", "PRICE = 30\n");
    repo.run("run").exits(1).says_on_stdout("assert 30 == 2");
    repo.git("checkout src");
    repo.write("old.py", format!("{old}print(undefined)\n"));
    repo.run("round").exits(4).says_on_stdout("it could not check old.py");
}
