//! No check passes on an installed copy of the project, or on the code of another working tree.

use super::leads_back::{SITE, install};
use crate::support::{APPROVE, Repo, changed};

/// What `pip install .` leaves in `.venv` of the package `src/shop`, which has changed since.
fn with_installed_copy(check: &str) -> Repo {
    let (repo, _) = changed(&[APPROVE]);
    repo.write(".gitignore", ".venv\n");
    let origin = serde_json::json!({"url": format!("file://{}", repo.dir.display()), "dir_info": {}});
    repo.write(&format!(".venv/{SITE}/shop-1.dist-info/direct_url.json"), origin.to_string());
    repo.write(&format!(".venv/{SITE}/shop-1.dist-info/RECORD"), "shop/__init__.py,,\nshop/price.py,,\n");
    for path in [&format!(".venv/{SITE}/shop/price.py"), "src/shop/price.py"] {
        repo.write(path, if path.starts_with("src") { "new" } else { "old" });
        repo.write(&path.replace("price", "__init__"), "");
    }
    repo.write("examples/shop/__init__.py", "");
    repo.configure(&format!("[check.test]\ncommand = '{check}'"));
    repo
}

#[test]
fn the_snapshots_package_comes_before_an_installed_copy_even_in_a_clean_working_tree() {
    with_installed_copy(r#"test "$PYTHONPATH" = "$PWD/src""#).run("run").exits(0);

    let repo = with_installed_copy("test ! -e .venv");
    repo.configure("[checkout]\nsetup = 'true'");
    repo.run("run").exits(0);
}

#[test]
fn an_installed_copy_that_could_still_be_imported_is_refused() {
    let repo = with_installed_copy("true");
    repo.sh("rm -r examples; mv src/shop src/store").exits(0);
    repo.run("run").exits(2).says_on_stderr("differs from the snapshot in shop/__init__.py, shop/price.py");

    let repo = with_installed_copy("PYTHONPATH=tests true");
    repo.run("run").exits(2).says_on_stderr("differs from the snapshot in shop/price.py\n");
    repo.write(&format!(".venv/{SITE}/shop/price.py"), "new");
    repo.run("round").exits(0);
}

/// The main working tree, and a linked one at `path` whose `lib.py` says `linked`. The check `test` is this script.
fn with_linked_worktree(path: &str, check: &str) -> (Repo, Repo) {
    let (main, _) = changed(&[APPROVE]);
    main.write(".git/info/exclude", ".venv\nnode_modules\nnested\n");
    main.configure(&format!("[check.test]\ncommand = '{check}'"));
    main.git(&format!("worktree add -b linked {:?} main", main.world.path(path)));
    let linked = main.world.at(path);
    linked.set_line("lib.py", 1, "linked");
    (main, linked)
}

#[test]
fn what_leads_into_another_working_tree_is_pointed_at_the_snapshot() {
    for (prepare, variables, code) in [
        ("touch .venv/pyvenv.cfg", "PATH=$HOME/../project/.venv/bin:$PATH", "$(where)"),
        ("ln -s $PWD/.venv ../linked", "", "$(.venv/bin/where)"),
        ("true", "PYTHONPATH=$HOME/../project", "$PYTHONPATH"),
        (
            "mkdir -p node_modules/@a; ln -s ../.. node_modules/@a/b; ln -s $PWD/node_modules ../linked",
            "",
            "node_modules/@a/b",
        ),
    ] {
        let (main, linked) = with_linked_worktree("linked", &format!("grep linked {code}/lib.py"));
        install(&main, ".venv");
        main.sh(prepare).exits(0);
        linked.sh(&format!("{variables} git review-loop run")).exits(0);
    }
}

#[test]
fn a_nested_working_tree_does_not_pass_through_the_workspace_links_above_it() {
    let (main, linked) = with_linked_worktree("project/nested", "cat ../node_modules/*/lib.py");
    main.write("node_modules/dependency/lib.py", "");
    linked.run("run").exits(0);
    main.sh("ln -s .. node_modules/own").exits(0);
    linked.change("count = 2");
    linked.run("run").exits(1);
}

#[test]
fn an_environment_that_is_fixed_on_another_working_tree_is_refused_while_the_code_differs() {
    let (main, linked) = with_linked_worktree("linked", "true");
    install(&main, "$HOME/.local");
    main.git("checkout app.py");
    linked.run("run").exits(2).says_on_stderr("project, which differs from the snapshot in lib.py");
    main.set_line("lib.py", 1, "linked");
    linked.run("round").exits(0);
}
