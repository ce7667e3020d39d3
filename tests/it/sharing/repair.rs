//! Putting back the refs of a loop that a fetch pruned.

use crate::support::{APPROVE, changed};

#[test]
fn a_command_that_only_reads_warns_when_it_cannot_put_a_ref_back() {
    let (repo, _reviewer) = changed(&[APPROVE]);
    repo.run("run").exits(0);
    let (refs, head) = (repo.refs(), repo.git("for-each-ref --format='%(refname)' refs/review-loop/"));
    repo.git(&format!("update-ref -d {head}"));
    let lock = format!(".git/{head}.lock");
    repo.write(&lock, "");

    for command in ["status", "list", "stats"] {
        repo.run(command).exits(0).says_on_stderr("warning: cannot repair the loop's refs");
    }

    repo.sh(&format!("rm {lock}")).exits(0);
    assert!(!repo.run("status").exits(0).stderr.contains("repair"));
    assert_eq!(repo.refs(), refs);
}
