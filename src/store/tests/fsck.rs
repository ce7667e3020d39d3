//! What `fsck` finds in a loop that another program has edited.

use super::{ID, loop_refs, with_stored_loop};
use crate::git::{Ref, oid};
use crate::store::{LoopRefs, check, ref_names};
use crate::support::{Repo, isolated, open};

/// A new head on top of the loop's. `edit` runs in a checkout of it, where `put FOLDER` files its stdin as an event.
fn edited_head(repo: &Repo, edit: &str) -> Ref {
    let old = loop_refs(repo).commits().pop_first().unwrap();
    let script = format!(
        r#"export GIT_DIR=$PWD/.git GIT_WORK_TREE=$(mktemp -d) GIT_INDEX_FILE=$(mktemp -u)
        cd "$GIT_WORK_TREE"
        git read-tree -u --reset {old}
        put() {{
            blob=$(git hash-object -w --stdin) fan=$1/$(echo "$blob" | cut -c1-2)
            mkdir -p "$fan" && git cat-file blob "$blob" >"$fan/$blob.json"
        }}
        {edit}
        git add -A
        printf 'edited\n\nLoop: {ID}\nDepth: 99\n' | git commit-tree -p {old} "$(git write-tree)""#
    );
    ref_names::head_ref("work", ID, oid(repo.sh(&script).exits(0).stdout.trim()).unwrap())
}

#[test]
fn each_kind_of_damage_is_named_and_nothing_is_written() {
    isolated(|| {
        let cases = [
            ("echo '{' | put decisions", "is unreadable"),
            ("for file in reviews/*/*; do echo >>$file; done", "is not named by its content"),
            ("rm -r rounds", "is missing"),
            ("rm -r decisions", "drops or rewrites decisions/"),
            ("rm -r texts", ".json is missing"),
            ("echo >>contract.json", "not the one that it started with"),
            (
                r#"sed 's/"action": "note"/"action": "rename", "branch": "a b"/' $(grep -l '"action": "note"' decisions/*/* | head -1) | put decisions"#,
                "no branch's name",
            ),
            ("rm contract.json", "no contract"),
            ("head -c 5000000 /dev/zero | put decisions", "4 MB"),
            (
                r#"sed 's/"commit": "............/"commit": "000000000000/' $(ls snapshots/*/* | head -1) | put snapshots"#,
                "snapshot ",
            ),
        ];
        let repo = with_stored_loop();
        let before = repo.refs();
        let faults_after = |edit| {
            let refs = LoopRefs { id: ID.to_owned(), refs: [edited_head(&repo, edit)].into(), is_own: false };
            check(&open(&repo), &refs)
        };
        assert_eq!(faults_after(":"), []);
        for (edit, named) in cases {
            let faults = faults_after(edit);
            let fault = faults.iter().find(|fault| fault.error.contains(named));
            let fault = fault.unwrap_or_else(|| panic!("{edit}: no {named:?} in {faults:?}"));
            assert_eq!((fault.id.as_deref(), fault.branch.as_deref()), (Some(ID), Some("work")));
            assert_eq!(repo.refs(), before);
        }
    });
}
