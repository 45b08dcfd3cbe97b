//! Reads a script one command at a time, so that each can change how the next is read.
//!
//! Aliases rewrite the input and here-documents are read out of order, so the rules here share a cursor, and move it
//! with the nom parsers of [`tokens`].

mod commands;
mod compound;
mod condition;
mod parameter;
mod redirection;
mod word;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::ast::{HereDocument, List, Text};
use super::{SyntaxError, tokens};

/// How deeply commands and expansions may nest in one piece of text.
pub const MAX_NESTING: usize = 100;

/// How many aliases one command may expand.
const MAX_ALIAS_EXPANSIONS: usize = 10_000;

/// Alias names and their text.
pub type Aliases = BTreeMap<Vec<u8>, Vec<u8>>;

type Result<T> = std::result::Result<T, Box<SyntaxError>>;

/// A position in a script, and the settings that affect how the rest is read.
pub struct Parser<'a> {
    /// Whether `@(a|b)` and its kin are part of a word.
    pub extglob: bool,
    /// The aliases to expand, if any.
    pub aliases: Option<Rc<Aliases>>,
    /// Faults that do not stop parsing. The caller may take them.
    pub warnings: Vec<String>,
    /// For text that was printed from a tree: offsets in rising order, each with the line that it stood on at first.
    pub lines: Vec<(u32, u32)>,
    text: Cow<'a, [u8]>,
    at: usize,
    /// An offset and its line, from which nearby lines are counted.
    known_line: (usize, u32),
    depth: usize,
    /// Some line ends in a backslash with no blank before it.
    has_split_tokens: bool,
    /// The cursor is in the value of an assignment.
    in_value: bool,
    pending_documents: Vec<Rc<HereDocument>>,
    open_substitutions: usize,
    /// The aliases being read, each with the offset where its text ends.
    active_aliases: Vec<(Text, usize)>,
    alias_expansions: usize,
    /// Where an alias that ended in a blank ended, which makes the next word a candidate too.
    alias_chains: Vec<usize>,
    /// Offsets where a guess proved wrong. Without them, nested guesses would take exponential time.
    wrong_guesses: BTreeSet<usize>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a [u8], first_line: u32) -> Self {
        let text =
            if text.contains(&0) { text.iter().copied().filter(|&byte| byte != 0).collect() } else { Cow::from(text) };
        Self {
            extglob: false,
            aliases: None,
            warnings: Vec::new(),
            lines: Vec::new(),
            has_split_tokens: memchr::memchr_iter(b'\n', &text)
                .any(|at| matches!(text[..at], [.., before, b'\\'] if before != b' ')),
            in_value: false,
            text,
            at: 0,
            known_line: (0, first_line),
            depth: 0,
            pending_documents: Vec::new(),
            open_substitutions: 0,
            active_aliases: Vec::new(),
            alias_expansions: 0,
            alias_chains: Vec::new(),
            wrong_guesses: BTreeSet::new(),
        }
    }

    /// The commands up to the next line end that completes one, or `None` at the end of the text.
    pub fn next_command(&mut self) -> std::result::Result<Option<List>, SyntaxError> {
        self.alias_expansions = 0;
        self.skip_line_ends();
        if self.peek().is_none() {
            return Ok(None);
        }
        let error = match self.line_of_commands() {
            Ok(list) => return Ok(Some(list)),
            Err(error) => *error,
        };
        if error.skipped {
            self.take(nom::bytes::complete::take_till(|byte| byte == b'\n'));
            (self.pending_documents, self.open_substitutions) = (Vec::new(), 0);
        }
        Err(error)
    }

    /// The text not yet read.
    pub fn rest(&self) -> &[u8] {
        &self.text[self.at..]
    }

    pub fn position(&self) -> usize {
        self.at
    }

    /// The text read since an earlier [`Parser::position`].
    pub fn text_since(&self, position: usize) -> &[u8] {
        self.text.get(position..self.at).unwrap_or_default()
    }

    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    /// Runs a nom parser at the cursor, and moves past what it matched.
    fn take<'s, T>(&'s mut self, mut parser: impl nom::Parser<&'s [u8], Output = T, Error = ()>) -> Option<T> {
        let (rest, value) = parser.parse(&self.text[self.at..]).ok()?;
        self.at = self.text.len() - rest.len();
        Some(value)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.take(nom::bytes::complete::tag(text)).is_some()
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        self.skip_blanks();
        if self.eat(text) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn skip_blanks(&mut self) {
        if matches!(self.peek(), Some(b' ' | b'\t' | b'\\' | b'#')) {
            self.take(tokens::blanks);
        }
        if self.has_split_tokens {
            self.join_split_token();
        }
    }

    /// Removes escaped line ends from the middle of the next name, reserved word or operator.
    fn join_split_token(&mut self) {
        while let Ok((_, before)) = tokens::split_token(self.rest()) {
            let (start, split) = (self.at, self.at + before.len());
            self.known_line = (start, self.line().saturating_add(1));
            self.text.to_mut().drain(split..split + 2);
            self.wrong_guesses.clear();
        }
    }

    /// Takes one line end, and the here-documents that follow it.
    fn eat_line_end(&mut self) -> bool {
        self.skip_blanks();
        let found = self.eat("\n");
        if found || self.peek().is_none() {
            self.read_pending_documents();
        }
        found
    }

    fn skip_line_ends(&mut self) {
        while self.eat_line_end() {}
    }

    /// The next word if it has no quotes or expansions, else nothing.
    fn peek_bare_word(&mut self) -> &[u8] {
        self.skip_blanks();
        tokens::bare_word(self.rest()).map_or(b"", |(_, word)| word)
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.peek_bare_word() == keyword.as_bytes() && self.eat(keyword)
    }

    fn expect_keyword(&mut self, keyword: &str) -> Result<()> {
        if self.eat_keyword(keyword) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn source_from(&self, start: usize) -> Text {
        self.text[start..self.at].into()
    }

    fn line(&mut self) -> u32 {
        let passed = self.lines.partition_point(|&(offset, _)| offset as usize <= self.at);
        if let Some(&(_, line)) = self.lines[..passed].last() {
            return line;
        }
        let (offset, line) = self.known_line;
        let count = |text| memchr::memchr_iter(b'\n', text).count() as u32;
        let line = match self.at >= offset {
            true => line.saturating_add(count(&self.text[offset..self.at])),
            false => line.saturating_sub(count(&self.text[self.at..offset])),
        };
        self.known_line = (self.at, line);
        line
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_NESTING {
            return Err(self.error(format!("syntax error: nesting limit exceeded ({MAX_NESTING} levels)")));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Tries one reading of ambiguous text, and puts the cursor back if `parse` finds that it does not fit.
    fn guess<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<Option<T>>) -> Result<Option<T>> {
        let start = self.at;
        if self.wrong_guesses.contains(&start) {
            return Ok(None);
        }
        let parsed = parse(self)?;
        if parsed.is_none() {
            self.wrong_guesses.insert(start);
            self.at = start;
        }
        Ok(parsed)
    }

    /// A parser for text that was cut out of this one's.
    fn inner<'b>(&self, text: &'b [u8], line: u32) -> Parser<'b> {
        Parser {
            extglob: self.extglob,
            aliases: self.aliases.clone(),
            depth: self.depth + 1,
            ..Parser::new(text, line)
        }
    }

    /// Replaces the next word with its alias's text, again and again. Returns whether it replaced any.
    fn expand_aliases(&mut self) -> Result<bool> {
        let Some(aliases) = self.aliases.clone() else { return Ok(false) };
        let before = self.alias_expansions;
        while let Some((name, text)) = aliases.get_key_value(self.peek_bare_word()) {
            let at = self.at;
            self.active_aliases.retain(|(_, end)| *end > at);
            if self.active_aliases.iter().any(|(active, _)| **active == **name) {
                break;
            }
            self.alias_expansions += 1;
            if self.alias_expansions > MAX_ALIAS_EXPANSIONS {
                return Err(self.error(format!("alias expansion limit exceeded ({MAX_ALIAS_EXPANSIONS})")));
            }
            self.line();
            self.text.to_mut().splice(at..at + name.len(), text.iter().copied());
            self.wrong_guesses.clear();
            let ends = self.active_aliases.iter_mut().map(|(_, end)| end).chain(&mut self.alias_chains);
            ends.filter(|end| **end > at).for_each(|end| *end = (*end + text.len()).saturating_sub(name.len()));
            self.active_aliases.push((name[..].into(), at + text.len()));
            if matches!(text.last(), Some(b' ' | b'\t')) {
                self.alias_chains.push(at + text.len());
            }
        }
        Ok(self.alias_expansions > before)
    }

    /// Skips to the next word, which is an alias candidate if it follows an alias that ended in a blank.
    fn expand_chained_alias(&mut self) -> Result<()> {
        self.skip_blanks();
        let (at, before) = (self.at, self.alias_chains.len());
        self.alias_chains.retain(|&end| end > at);
        if self.alias_chains.len() < before {
            self.expand_aliases()?;
        }
        Ok(())
    }

    fn error(&mut self, message: String) -> Box<SyntaxError> {
        let start = memchr::memrchr(b'\n', &self.text[..self.at]).map_or(0, |at| at + 1);
        let end = memchr::memchr(b'\n', self.rest()).map_or(self.text.len(), |length| self.at + length);
        Box::new(SyntaxError {
            message,
            line: self.line(),
            column: guest_text::utf8::count(&self.text[start..self.at]) as u32 + 1,
            source_line: String::from_utf8_lossy(&self.text[start..end]).into_owned(),
            incomplete: false,
            skipped: false,
        })
    }

    fn incomplete(&mut self, message: String) -> Box<SyntaxError> {
        let mut error = self.error(message);
        error.incomplete = true;
        error
    }

    fn unexpected(&mut self) -> Box<SyntaxError> {
        self.skip_blanks();
        match tokens::any_token(self.rest()) {
            Ok((_, token)) => {
                self.error(format!("syntax error near unexpected token `{}'", String::from_utf8_lossy(token)))
            }
            Err(_) => {
                let mut error = self.incomplete("syntax error: unexpected end of file".into());
                // bash ends the text with a line end of its own.
                error.line = error.line.saturating_add(u32::from(!self.text.ends_with(b"\n")));
                error
            }
        }
    }

    /// The error for something opened at `start` and never closed.
    fn unclosed(&mut self, start: usize, closer: char) -> Box<SyntaxError> {
        self.at = start;
        self.incomplete(format!("unexpected EOF while looking for matching `{closer}'"))
    }
}
