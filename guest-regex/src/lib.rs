//! One regular expression layer over bytes, for grep, sed, awk, jq and the shell.
//!
//! ```
//! use guest_regex::{Captures, Flags, Regex, Syntax};
//!
//! let regex = Regex::new(b"(a|ab)(c?)", Syntax::Extended, Flags::default())?;
//! let mut captures = Captures::default();
//! assert!(regex.captures_at(b"xabc", 0, &mut captures)?);
//! assert_eq!(captures.get(0), Some(1..4));
//! assert_eq!(captures.text(b"xabc", 1), b"ab");
//! # Ok::<(), guest_regex::Error>(())
//! ```
//!
//! Every syntax is parsed into one tree. A pattern starts out on a backtracker, which costs almost nothing to
//! build, and moves to linear-time automata once it has done enough work to pay for them. Only patterns that
//! automata cannot express (back-references, look-around) stay behind, under a step limit: so searches can fail.

mod cache;
mod class;
mod engine;
mod matches;
mod parse;
mod regex;
mod tree;

pub use engine::pausing::PausingSearch;
pub use matches::{Captures, Cursor};
pub use regex::{Regex, take_work};

/// The notation that a pattern is written in. All but `Fixed` and `Perl` find the leftmost-longest match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// GNU basic expressions: grep, sed, expr.
    Basic,
    /// GNU extended expressions: `sed -E`, `[[ =~ ]]`.
    Extended,
    /// Extended expressions as `grep -E` reads them: a stray `*`, `{` or `)` is no error.
    Egrep,
    /// gawk's expressions: C escapes, also inside brackets, and `\y` for a word boundary.
    Awk,
    /// A string in which nothing is special.
    Fixed,
    /// Perl, PCRE and Oniguruma style: `grep -P`, rg, jq.
    Perl,
}

impl Syntax {
    /// Otherwise, of the matches that start at one place, the pattern's first alternative wins.
    fn prefers_longest(self, flags: Flags) -> bool {
        flags.longest || !matches!(self, Syntax::Fixed | Syntax::Perl)
    }
}

/// Options that change what a pattern matches. All are off by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    /// Letters match in either case.
    pub ignore_case: bool,
    /// `^` and `$` also match at newlines. In the POSIX syntaxes, `.` and `[^a]` then stop at them.
    pub multi_line: bool,
    /// Perl's `s`: `.` matches a newline, as it does anyway in the POSIX syntaxes.
    pub dot_all: bool,
    /// Perl's `x`: white space and comments in the pattern are skipped.
    pub free_spacing: bool,
    /// Prefer the longest match, also among fixed strings and in the Perl syntax.
    pub longest: bool,
    /// sed's escapes: `\n`, `\t`, `\xHH`, `\dNNN`, `\oNNN`, `\cX` and the like name characters.
    pub sed_escapes: bool,
    /// The text is many lines, each searched as if it stood alone.
    pub per_line: bool,
    /// A match has no word character on either side.
    pub whole_word: bool,
    /// A match spans the text, or with `per_line` a line.
    pub whole_line: bool,
    /// A character is a byte, as with `LC_ALL=C`. Otherwise an invalid byte matches only itself.
    pub bytes: bool,
    /// Brackets nest, and `&&`, `--` and `~~` combine their parts, as in ripgrep.
    pub class_operations: bool,
    /// A line also ends before a carriage return that ends it, and `.` does not match one.
    pub crlf: bool,
}

/// A pattern that is not valid, or a search that was given up. It displays in the words of GNU or PCRE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error(&'static str);

impl Error {
    const TOO_BIG: Error = Error("Regular expression too big");
    const TOO_HARD: Error = Error("regular expression exceeded the backtracking limit; simplify its nested repeats");

    /// The message.
    pub fn message(&self) -> &'static str {
        self.0
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.0)
    }
}

impl std::error::Error for Error {}

type Result<T> = std::result::Result<T, Error>;
