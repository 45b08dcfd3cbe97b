//! What each syntax matches, and what it refuses.
#![cfg(test)]
use guest_regex::{Captures, Flags, Regex, Syntax, Syntax::*};
use proptest::prelude::*;

fn all(syntax: Syntax, pattern: &str, text: &str) -> Vec<String> {
    let regex = Regex::new(pattern.as_bytes(), syntax, Flags::default()).unwrap();
    regex.find_iter(text.as_bytes()).map(|found| text[found.unwrap()].to_owned()).collect()
}

#[test]
fn posix_takes_the_longest_and_perl_the_first() {
    assert_eq!(all(Extended, "a|ab|abc", "abc"), ["abc"]);
    assert_eq!(all(Perl, "a|ab|abc", "abc"), ["a"]);
}

#[test]
fn each_syntax_has_its_own_operators() {
    assert_eq!(all(Basic, r"*\(a\|b\)\{2\}+", "*ab+"), ["*ab+"]);
    assert_eq!(all(Basic, r"\(.\)\1", "héé aa"), ["éé", "aa"]);
    assert_eq!(all(Awk, r"[\]\t]+\y", "]\tx"), ["]\t"]);
    assert_eq!(all(Fixed, "a.*", "ab a.*"), ["a.*"]);
    assert_eq!(all(Perl, r"(?<=id=)\d+(?!\w)|k:\K\w+?", "id=12x id=3 k:vw"), ["3", "v"]);
    assert_eq!(all(Perl, r"(?xi) (?<q>['x]) É \k<q> $", "XéX\n"), ["XéX"]);
}

#[test]
fn perl_patterns_recurse_and_skip() {
    assert_eq!(all(Perl, r"\((?:[^()]++|(?R))*\)", "f((a)(b(c))) ((d)"), ["((a)(b(c)))", "(d)"]);
    assert_eq!(all(Perl, r"(?<n>\d+)-(?&n)", "1-22 3-"), ["1-22"]);
    assert_eq!(all(Perl, r"'.*?'(*SKIP)(*F)|\w", "a 'b' c"), ["a", "c"]);
    for endless in ["(?R)", "(?=(?R))"] {
        assert!(Regex::new(endless.as_bytes(), Perl, Flags::default()).unwrap().is_match(b"a").is_err());
    }
}

#[test]
fn an_empty_match_never_follows_another_match() {
    assert_eq!(all(Basic, "a*", "baacé"), ["", "aa", "", ""]);
}

#[test]
fn errors_use_familiar_words() {
    let message =
        |syntax, pattern: &str| Regex::new(pattern.as_bytes(), syntax, Flags::default()).unwrap_err().message();
    assert_eq!(message(Basic, r"\(a"), r"Unmatched ( or \(");
    assert_eq!(message(Extended, "[b-a]"), "Invalid range end");
    assert_eq!(message(Extended, "((ab){999}){9999}"), "Regular expression too big");
    assert_eq!(message(Perl, &"(".repeat(9999)), "Regular expression too big");
}

#[test]
fn exponential_patterns_finish_or_fail() {
    let text = "a".repeat(60);
    let mut captures = Captures::default();
    let regular = Regex::new(b"((a*)*b|(a*))", Extended, Flags::default()).unwrap();
    assert!(regular.captures_at(text.as_bytes(), 0, &mut captures).unwrap());
    assert_eq!(captures.get(3), Some(0..60));
    assert!(Regex::new(br"(a*)*\1b", Extended, Flags::default()).unwrap().is_match(text.as_bytes()).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_match_lies_within_the_text(pattern in r"[ab()\[\]{}|*+?^$\\.,:<=!12Kké-]{0,9}", text: Vec<u8>) {
        for syntax in [Basic, Extended, Egrep, Awk, Perl] {
            let Ok(regex) = Regex::new(pattern.as_bytes(), syntax, Flags::default()) else { continue };
            prop_assert!(regex.find_iter(&text).all(|found| text.get(found.unwrap()).is_some()));
        }
    }
}

#[test]
fn a_byte_that_is_not_utf8_ends_a_word_however_long_the_text() {
    let regex = Regex::new(b"caf|-", Extended, Flags { whole_word: true, ..Flags::default() }).unwrap();
    let text = b"\xe9caf\xe9 cafe \xe9-\xe9\n".repeat(5000);
    assert_eq!(regex.find_iter(&text).flatten().count(), 10_000);
}
