//! Rules that a walk seldom or never meets.

use super::desk::*;
use crate::model::*;

#[test]
fn likeness_is_the_dice_coefficient_of_the_titles() {
    let mut desk = Desk::start(0);
    let mut alike = 0;
    for _ in 0..2000 {
        let [a, b] = [0, 1].map(|_| {
            let title = (0..desk.rng.u8(..12)).map(|_| desk.rng.char('a'..='b')).collect();
            Claim { title, file: None, ..desk.claim(0, false) }
        });
        let expected = Some(strsim::sorensen_dice(&a.title, &b.title)).filter(|&score| score >= 0.8);
        assert_eq!(Wording::of(&a).likeness(&Wording::of(&b)), expected, "{} {}", a.title, b.title);
        alike += usize::from(expected.is_some());
    }
    assert!(alike > 50);
}
