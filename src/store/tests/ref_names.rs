//! Which refs belong to which loop.

use super::ID;
use crate::store::ref_names::{list, parse};
use crate::support::{World, isolated, open};

#[test]
fn a_name_is_read_from_the_right_and_needs_a_branch_and_a_loop_id() {
    let name = format!("refs/review-loop/fix/0123456789ab/{ID}/head");
    assert_eq!(parse(&name).map(|name| (name.branch, name.id, name.head)), Some(("fix/0123456789ab", ID, "head")));
    for rest in ["7d0f80eb9e4f/head", "work/7d0f80/head", "work/7D0F80EB9E4F/head"] {
        assert!(parse(&format!("refs/review-loop/{rest}")).is_none(), "{rest}");
    }
}

#[test]
fn a_branch_lists_no_loop_of_a_branch_below_it_and_a_fetched_ref_makes_no_loop_ours() {
    isolated(|| {
        let repo = World::new().project();
        repo.git(&format!("update-ref refs/review-loop/fix/{ID}/own HEAD"));
        repo.git("update-ref refs/review-loop/fix/more/0123456789ab/head HEAD");
        let loops = list(&open(&repo), Some("fix")).unwrap();
        assert_eq!(Vec::from_iter(loops.iter().map(|refs| (refs.id.as_str(), refs.is_own))), [(ID, false)]);
    });
}
