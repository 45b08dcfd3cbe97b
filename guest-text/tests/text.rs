//! Globs, conversions and escapes, against what bash and C give.

use guest_text::cformat::{Spec, SpecError};
use guest_text::escape::{Dialect, unescape};
use guest_text::glob::{Extent, Options, Pattern};

const EXTENDED: Options = Options { extglob: true, ignore_case: false, pathname: false };

#[test]
fn globs_match_whole_texts() {
    for (pattern, text, expected) in [
        ("a*b*c", "aXbYbc", true),
        ("a*a", "a", false),
        ("?", "é", true),
        ("[]a]", "]", true),
        ("[![:digit:]]x", "1x", false),
        ("[a", "[a", true),
        (r"\*", "a", false),
        ("+(ab|c).!(o)", "abcab.h", true),
        ("!(*.o)", "x.o", false),
    ] {
        assert_eq!(Pattern::new(pattern.as_bytes(), EXTENDED).matches(text.as_bytes()), expected, "{pattern}");
    }
    assert!(!Pattern::new(b"a*c", Options { pathname: true, ..EXTENDED }).matches(b"a/c"));
    assert!(Pattern::new(b"[a-c]X", Options { ignore_case: true, ..EXTENDED }).matches(b"Bx"));
}

#[test]
fn both_engines_find_the_same_parts() {
    for pattern in ["*/", "/*", "a*b*", "*b?", "?", "a*/*b", "*"] {
        let plain = Pattern::new(pattern.as_bytes(), EXTENDED);
        let grouped = Pattern::new(format!("@({pattern})").as_bytes(), EXTENDED);
        for text in ["", "a/b/ab", "/abéb/", "bba"].map(str::as_bytes) {
            assert_eq!(plain.find(text), grouped.find(text));
            for extent in [Extent::Shortest, Extent::Longest] {
                assert_eq!(plain.prefix(text, extent), grouped.prefix(text, extent));
                assert_eq!(plain.suffix(text, extent), grouped.suffix(text, extent));
            }
        }
    }
}

#[test]
fn nested_repetition_does_not_explode() {
    assert!(!Pattern::new(b"*(*(*(*(a|aa))))b", EXTENDED).matches(&[b'a'; 50]));
}

#[test]
fn numbers_render_as_in_c() {
    for (format, value, expected) in [
        ("+05d", 42.0, "+0042"),
        ("#x", 255.0, "0xff"),
        ("-5.3d", -7.0, "-007 "),
        (".0f", 2.5, "2"),
        ("e", 12345.678, "1.234568e+04"),
        ("g", 100000.0, "100000"),
        ("g", 1e6, "1e+06"),
        ("G", 0.00001234, "1.234E-05"),
        ("a", 3.0, "0x1.8p+1"),
    ] {
        let (spec, _) = Spec::parse(format.as_bytes()).unwrap();
        let mut out = Vec::new();
        match spec.conversion {
            b'd' | b'x' => spec.write_signed(value as i64, &mut out),
            _ => spec.write_float(value, &mut out),
        }
        assert_eq!(out, expected.as_bytes(), "{format}");
    }
    assert_eq!(Spec::parse(b"99999999999s"), Err(SpecError::TooWide));
}

#[test]
fn escapes_depend_on_the_dialect() {
    let mut out = Vec::new();
    assert!(!unescape(br"\101\0101\u00e9\cx", Dialect::Echo, &mut out));
    assert!(unescape(br"\101\cA\q", Dialect::AnsiC, &mut out));
    assert_eq!(out, "\\101AéA\x01\\q".as_bytes());
}
