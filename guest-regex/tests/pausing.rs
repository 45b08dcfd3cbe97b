//! The search that pauses finds what the usual one does.

use std::cell::Cell;
use std::task::{Context, Poll, Waker};

use guest_regex::{Cursor, Flags, Regex, Syntax};
use proptest::prelude::*;

fn finish<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(future);
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return value;
        }
    }
}

#[test]
fn a_long_search_pauses_in_both_directions() {
    let regex = Regex::new(b"b.*c", Syntax::Extended, Flags::default()).unwrap();
    let text = [&b"ab"[..], &[b'x'; 160 << 10], b"cd"].concat();
    let (pauses, mut search) = (Cell::new(0), regex.pausing_search().unwrap());
    let pause = async || pauses.set(pauses.get() + 1);
    let found = finish(Cursor::default().find_pausing(&regex, &mut search, &text, pause));
    assert_eq!(found, Ok(Some(1..text.len() - 1)));
    assert!(pauses.get() >= 20, "{}", pauses.get());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn every_match_is_the_usual_one(
        pattern in r"((a|b|é|\.|\[\^a\]|\(a\|ab\)|\(b\*\)|\(ab\))[*+?]?|\||\^|\$){0,6}",
        text in "[abé \n]{0,8}",
        multi_line: bool,
    ) {
        let regex = Regex::new(pattern.as_bytes(), Syntax::Egrep, Flags { multi_line, ..Flags::default() }).unwrap();
        let search = regex.pausing_search();
        prop_assume!(search.is_some());
        let (mut search, mut cursor, mut found) = (search.unwrap(), Cursor::default(), Vec::new());
        while let Some(next) = finish(cursor.find_pausing(&regex, &mut search, text.as_bytes(), async || ()))? {
            found.push(next);
        }
        prop_assert_eq!(Ok(found), regex.find_iter(text.as_bytes()).collect());
    }
}
