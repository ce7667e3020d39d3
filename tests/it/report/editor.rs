//! The quickfix list, in the real Vim.

use std::path::Path;

use super::*;

/// Where `vim -q` lands, as the text under the cursor, and then each place in its list.
fn vim_sees(vim: &Path, repo: &Repo) -> Vec<String> {
    let (list, seen) = (repo.saved_report("quickfix"), repo.world.path("seen"));
    let places = "map(filter(getqflist(), 'v:val.valid'), 'bufname(v:val.bufnr) . \":\" . v:val.lnum')";
    let mut command = repo.world.command(vim);
    command.current_dir(&repo.dir).args(["-Nes", "-u", "NONE", "-i", "NONE", "-n", "-q"]).arg(list);
    command.args(["-c", &format!("call writefile([getline('.')] + {places}, '{}')", seen.display()), "-c", "qa!"]);
    Outcome::of(&mut command).exits(0);
    std::fs::read_to_string(seen).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn vim_lands_on_the_line_from_any_directory_and_after_edits() {
    let Some(vim) = program("vim") else { return };
    let (repo, _) = changed(&[BLOCKER]);
    repo.run("run").exits(1);
    assert_eq!(vim_sees(&vim, &repo), ["count = 1", "app.py:10"]);
    repo.write("app.py", format!("import os\n{}", repo.read("app.py")));
    assert_eq!(vim_sees(&vim, &repo.world.at("project/docs")), ["count = 1", "../app.py:11"]);
}

#[test]
fn a_finding_s_words_do_not_send_vim_elsewhere() {
    let Some(vim) = program("vim") else { return };
    let reply = reply_with(json!([
        { "severity": "blocker", "file": "app.py", "line": 10, "title": "See \"lib.py\" line 3: wrong", "fix": "a\nlib.py:4:1: b" },
        { "severity": "should", "file": "gone.py", "line": 1, "title": "Compare lib.py:5: and lib.py(6): and lib.py|7| here" },
    ]));
    let (repo, _) = changed(&[&reply]);
    repo.run("run").exits(1);
    assert_eq!(vim_sees(&vim, &repo), ["count = 1", "app.py:10"]);
}
