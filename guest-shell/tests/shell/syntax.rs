//! The parser on its own: positions, and properties that hold for any text.

use guest_shell::syntax::{parse, printer};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const PIECES: &[&str] = &[
    " ", " ", "\n", ";", "a", "b=", "1", "é", "$", "${", "}", "{ ", "$(", "(", ")", "((", "))", "[", "]", "[[ ", " ]]",
    "'", "\"", "`", "\\", "\\\n", "|", "&", "<", ">", "<<", "#", "!", "~", ":", "/", "@", "*", "=", "if ", "then ",
    "fi", "for ", "in ", "do ", "done", "case ", "esac", ";;", "f()", "declare ", "coproc ", " =~ ",
];

#[test]
fn an_error_gives_its_line_and_column() {
    let error = parse("echo one\necho é; fi\n".as_bytes()).unwrap_err();
    assert_eq!(error.to_string(), "line 2, column 9: syntax error near unexpected token `fi'");
    assert!(!error.incomplete);
}

#[test]
fn unfinished_text_is_told_from_wrong_text() {
    for text in ["if true; then", "echo 'a", "a=(1", "a |", "f() {", "echo $(a", "echo ${a"] {
        assert!(parse(text.as_bytes()).unwrap_err().incomplete, "{text}");
    }
}

#[test]
fn printing_is_stable() {
    let reprint = |text: &[u8]| printer::and_or(&parse(text).unwrap().0[0]);
    let once =
        reprint(b"f() { if a <<E; then b & elif ((1)); then c; fi\n$x\nE\ncase x in a|b) ;; *) (d; e) 2>&1;& esac; }");
    assert_eq!(String::from_utf8(reprint(&once)), String::from_utf8(once));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_parses_or_is_refused_with_a_place(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..12)) {
        let text = pieces.concat();
        match parse(text.as_bytes()) {
            Ok(list) => list.0.iter().for_each(|item| drop(printer::and_or(item))),
            Err(error) => prop_assert!((1..=text.lines().count() + 2).contains(&(error.line as usize))),
        }
    }
}
