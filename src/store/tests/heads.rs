//! Writers add heads, and readers take their union.

use std::fs;

use super::{loop_refs, with_stored_loop};
use crate::model::Event;
use crate::store::Store;
use crate::support::{isolated, open};

/// Records an event that no other writer has.
fn write(store: &mut Store<'_>, nonce: &str) {
    let event = Event { nonce: nonce.to_owned(), ..(*store.events()[0]).clone() };
    store.stage(event).unwrap();
    store.commit(nonce, &(), &[]).unwrap();
}

#[test]
fn concurrent_writes_leave_two_heads_and_the_next_write_joins_them() {
    isolated(|| {
        let repo = with_stored_loop();
        let git = open(&repo);
        let read = || Store::open(&git, loop_refs(&repo)).unwrap();
        let (mut ours, mut theirs, before) = (read(), read(), read().events().len());
        write(&mut ours, "ours");
        write(&mut theirs, "theirs");
        assert_eq!((loop_refs(&repo).commits().len(), read().events().len()), (2, before + 2));
        write(&mut read(), "next");
        assert_eq!((loop_refs(&repo).commits().len(), read().events().len()), (1, before + 3));
    });
}

#[test]
fn a_lock_that_keeps_an_old_head_from_being_deleted_is_no_error() {
    isolated(|| {
        let repo = with_stored_loop();
        let git = open(&repo);
        let read = || Store::open(&git, loop_refs(&repo)).unwrap();
        let before = read().events().len();
        repo.write(".git/packed-refs.lock", "");
        write(&mut read(), "locked");
        assert_eq!(loop_refs(&repo).commits().len(), 2);
        fs::remove_file(repo.dir.join(".git/packed-refs.lock")).unwrap();
        read().repair_refs().unwrap();
        assert_eq!((loop_refs(&repo).commits().len(), read().events().len()), (1, before + 1));
    });
}
