//! Patterns in every syntax, on the backtracker and on the automata that they are translated to.

use fuzz_harness::{Tape, fields};
use guest_regex::{Captures, Flags, Regex, Syntax};

const SYNTAXES: [Syntax; 6] =
    [Syntax::Basic, Syntax::Extended, Syntax::Egrep, Syntax::Awk, Syntax::Fixed, Syntax::Perl];
/// After so many searches, a pattern without large Unicode classes has moved to automata.
const SEARCHES: usize = 5000;

/// The fields are a digit for the syntax followed by letters for flags, a pattern, and a text.
pub fn engines_agree(input: &[u8]) {
    let [options, pattern, text] = fields(input);
    let has = |letter| options.contains(&letter);
    let flags = Flags {
        ignore_case: has(b'i'),
        multi_line: has(b'm'),
        dot_all: has(b's'),
        free_spacing: has(b'x'),
        longest: has(b'l'),
        sed_escapes: has(b'e'),
        per_line: has(b'p'),
        whole_word: has(b'w'),
        whole_line: has(b'a'),
        bytes: has(b'b'),
        class_operations: has(b'c'),
        crlf: has(b'r'),
    };
    let Ok(regex) = Regex::new(pattern, Tape(options).pick(&SYNTAXES), flags) else { return };
    // On a longer text, one pattern could honestly backtrack for a second.
    let text = &text[..text.len().min(16)];
    let search = || {
        let mut captures = Captures::default();
        let is_found = regex.captures_at(text, 0, &mut captures).ok()?;
        let mut groups = (0..=regex.group_count()).filter_map(|group| captures.get(group));
        assert!(groups.all(|group| group.end <= text.len()), "a group lies outside the text");
        assert_eq!(regex.is_match(text).ok()?, is_found);
        let matches: Vec<_> = regex.find_iter(text).collect::<Result<_, _>>().ok()?;
        assert_eq!(matches.first(), captures.get(0).as_ref());
        Some(matches)
    };
    let Some(backtracked) = search() else { return };
    guest_regex::take_work();
    (0..SEARCHES).take_while(|_| regex.is_match(b"").is_ok() && guest_regex::take_work() < 10).for_each(drop);
    if let Some(translated) = search() {
        assert_eq!(backtracked, translated, "the backtracker and the automata differ");
    }
}
