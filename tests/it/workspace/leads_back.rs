//! Whatever leads back into the working tree is pointed at the checkout, or the round is refused.

use super::{check, check_with, staged};
use crate::support::Repo;

pub const SITE: &str = "lib/python3.12/site-packages";
/// Defines `staged FOLDER`, which holds if that has the snapshot's `lib.py`.
const STAGED: &str = r#"staged() { grep -qx 'lib 1' "$1/lib.py"; }"#;

/// An environment in `prefix`, with the working tree installed as editable.
pub fn install(repo: &Repo, prefix: &str) {
    let script = format!(
        r#"top=$PWD; mkdir -p {prefix}/bin {prefix}/{SITE}; cd {prefix}; echo "$top" >{SITE}/project.pth
        echo "MAPPING = {{'lib': '$top/lib'}}" >{SITE}/__editable___project_finder.py
        printf '#!/bin/sh\ncat %s\n' "$PWD/{SITE}/project.pth" >bin/where; chmod +x bin/where"#
    );
    repo.sh(&script).exits(0);
}

#[test]
fn an_editable_install_and_the_scripts_of_a_venv_lead_to_the_checkout() {
    for layout in ["true", "mkdir ../elsewhere; ln -s ../elsewhere .venv"] {
        let (repo, _) = staged(".venv\n");
        repo.sh(layout).exits(0);
        install(&repo, ".venv");
        repo.write(&format!(".venv/{SITE}/library.py"), repo.dir.to_str().unwrap());
        let script = format!(
            r#"{STAGED}; staged "$(.venv/bin/where)"; staged "$(where)"; test "$VIRTUAL_ENV" = "$PWD/.venv"
            grep "'$PWD/lib'" .venv/{SITE}/__editable__*; grep -x "$REVIEW_LOOP_WORKTREE" .venv/{SITE}/library.py"#
        );
        check_with(&repo, "VIRTUAL_ENV=$PWD/.venv PATH=$PWD/.venv/bin:$PATH", &script).exits(0);
    }
}

#[test]
fn links_into_the_tree_lead_to_the_checkout_and_others_still_resolve() {
    let (repo, _) = staged("node_modules\n");
    repo.sh("mkdir node_modules ../sibling; touch ../sibling/x; ln -s project ../alias; top=$PWD; cd node_modules
        ln -s .. relative; ln -s $top absolute; ln -s ../../project around; ln -s ../../alias linked
        ln -s ../../sibling outside; ln -s nowhere dangling")
        .exits(0);
    let script = "cd node_modules; for link in relative absolute around linked; do staged $link; done; cat outside/x";
    check(&repo, &format!("{STAGED}; {script}")).exits(0);
}

#[test]
fn the_shims_and_the_state_that_pnpm_writes_lead_to_the_checkout() {
    let (repo, _) = staged("node_modules\n");
    let top = repo.dir.display();
    repo.write("node_modules/.bin/tool", format!("export NODE_PATH=\"{top}/node_modules:{top}\"\n"));
    repo.write("node_modules/.pnpm-workspace-state-v1.json", format!("{{\"{top}\": {{}}}}\n"));
    let script = r#". node_modules/.bin/tool; test "$NODE_PATH" = "$PWD/node_modules:$PWD"
        grep "\"$PWD\"" node_modules/.pnpm-workspace-state-v1.json"#;
    check(&repo, script).exits(0);
}

#[test]
fn variables_lead_to_the_checkout_but_for_ignored_tools_that_it_lacks() {
    let (repo, _) = staged(".tools\n");
    repo.sh("mkdir .tools; echo true >.tools/tool; chmod +x .tools/tool; ln -s project ../alias").exits(0);
    let variables = "PYTHONPATH=/usr/lib:$PWD NODE_PATH=$HOME/../alias PATH=$PWD/.tools:$PATH TOOLS=$PWD/.tools \
        PERL5PATH=$PWD/.tools";
    let script = r#"test "$PYTHONPATH" = "/usr/lib:$PWD"; staged $NODE_PATH; tool; $TOOLS/tool; test ! -e $PERL5PATH"#;
    check_with(&repo, variables, &format!("{STAGED}; {script}")).exits(0);
}

#[test]
fn an_active_venv_outside_the_tree_is_copied_if_it_imports_the_working_tree() {
    let (repo, _) = staged("");
    install(&repo, "$HOME/env");
    repo.sh("touch $HOME/env/pyvenv.cfg").exits(0);
    let script = format!(r#"{STAGED}; staged "$(where)"; rm -r "$VIRTUAL_ENV/lib""#);
    check_with(&repo, "VIRTUAL_ENV=$HOME/env PATH=$HOME/env/bin:$PATH", &script).exits(0);
    assert_eq!(repo.sh("$HOME/env/bin/where").stdout.trim(), repo.dir.to_str().unwrap());
}

#[test]
fn any_other_environment_that_imports_the_working_tree_is_refused_while_the_code_differs() {
    for (prefix, variables, config) in [
        ("$HOME/conda", "PATH=$HOME/conda/bin:$PATH", ""),
        ("$HOME/.pyenv/versions/3.12", "PATH=$HOME/.pyenv/shims:$PATH", ""),
        ("$HOME/.local", "", ""),
        ("$HOME/named", "", "[check.named]\ncommand = '~/named/bin/where'"),
    ] {
        let (repo, reviewer) = staged("");
        repo.configure(config);
        repo.sh("mkdir -p $HOME/.pyenv/shims").exits(0);
        install(&repo, prefix);
        let refused = check_with(&repo, variables, "true").exits(2);
        refused.says_on_stderr("differs from the snapshot in lib.py").says_on_stderr("`setup = ");
        assert_eq!(reviewer.calls(), 0);
        repo.sh("git checkout lib.py; touch notes.txt").exits(0);
        check_with(&repo, variables, r#"test "${PYTHONPATH%%:*}" -ef ."#).exits(0);
    }
}

#[test]
fn a_cargo_target_folder_outside_the_project_is_not_shared_with_the_checkout() {
    let (repo, _) = staged("");
    let own = r#"case $CARGO_TARGET_DIR in "$HOME"/.cache/*) ;; *) false ;; esac"#;
    check(&repo, r#"test -z "$CARGO_TARGET_DIR""#).exits(0);
    check_with(&repo, "CARGO_TARGET_DIR=out", r#"test "$CARGO_TARGET_DIR" = out"#).exits(0);
    check_with(&repo, "CARGO_TARGET_DIR=$HOME/target", &format!("{own}; mkdir -p $CARGO_TARGET_DIR/kept")).exits(0);
    repo.world.at("home").write(".cargo/config.toml", "[build]\ntarget-dir = 'target'\n");
    check(&repo, &format!("{own}; test -d $CARGO_TARGET_DIR/kept")).exits(0);
}
