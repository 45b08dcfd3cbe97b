//! Words: quotes, escapes, and where each kind of word ends.

use super::{Parser, Result};
use crate::syntax::arithmetic::{self, SLOT};
use crate::syntax::ast::*;
use crate::syntax::tokens;

/// Where text outside double quotes ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Until {
    EndOfWord,
    /// An element of an array, where `name=~` keeps its tilde.
    EndOfElement,
    /// The value of an assignment, where a tilde may follow a colon.
    EndOfValue,
    /// An argument of `eval` or `let`, which may hold `=(...)`.
    EndOfCodeWord,
    /// After `==` in `[[`, where `extglob` is always on.
    EndOfPattern,
    EndOfRegex,
    Brace,
    BraceOrSlash,
    Bracket,
    BracketInWord,
    EndOfText,
}

/// Where text that is read as if in double quotes ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum QuotedUntil {
    Quote,
    /// Double quotes inside such an operand as [`QuotedUntil::Brace`], where a backslash escapes anything.
    InnerQuote,
    /// The operand in `"${name:-operand}"`.
    Brace,
    /// A here-document.
    EndOfText,
    Parenthesis,
    /// A clause of `for ((`.
    Semicolon,
    Bracket,
    /// The offset or length in `${name:offset:length}`.
    ColonOrBrace,
}

#[derive(Default)]
pub(super) struct WordBuilder {
    parts: Vec<Part>,
    /// The literal being gathered, and whether it is quoted.
    literal: Option<(Vec<u8>, bool)>,
    /// How many pieces were added, to tell `""` from `"$@"`.
    pieces: usize,
    has_braces: bool,
}

impl WordBuilder {
    pub fn literal(&mut self, text: &[u8], quoted: bool) {
        self.pieces += 1;
        match &mut self.literal {
            Some((literal, was_quoted)) if *was_quoted == quoted => literal.extend_from_slice(text),
            _ => {
                self.flush();
                self.literal = Some((text.to_vec(), quoted));
            }
        }
    }

    pub fn part(&mut self, kind: PartKind, quoted: bool) {
        self.pieces += 1;
        self.flush();
        self.parts.push(Part { kind, quoted });
    }

    /// Marks the parts from `first` on, if they may expand to no field at all.
    fn mark_list_quotes(&mut self, first: usize) {
        let is_list = |part: &Part| matches!(&part.kind, PartKind::Parameter(parameter) if parameter.name == ParameterName::Special(b'@') || matches!(parameter.subscript, Some(Subscript::All { joined: false })));
        let inside = self.parts.get(first..).unwrap_or_default();
        if inside.iter().any(is_list) && !inside.iter().any(|part| matches!(part.kind, PartKind::Literal(_))) {
            self.parts.insert(first, Part { kind: PartKind::ListQuote { opening: true }, quoted: true });
            self.part(PartKind::ListQuote { opening: false }, true);
        }
    }

    fn flush(&mut self) {
        let literal = self.literal.take();
        self.parts.extend(literal.map(|(text, quoted)| Part { kind: PartKind::Literal(text.into()), quoted }));
    }

    pub fn finish(mut self, source: Text) -> Word {
        self.flush();
        let has_braces = self.has_braces && (source.contains(&b',') || source.windows(2).any(|pair| pair == b".."));
        let runs_commands = self.parts.iter().any(Part::runs_commands);
        let mut word = Word { parts: self.parts.into(), source, runs_commands, has_braces, is_constant: false };
        word.is_constant = !has_braces
            && word.as_literal().is_some_and(|(text, quoted)| quoted || !guest_text::glob::has_wildcards(text, true));
        word
    }
}

impl Part {
    /// Whether there may be a command substitution in it, at any depth.
    pub fn runs_commands(&self) -> bool {
        match &self.kind {
            PartKind::Command(_) => true,
            PartKind::Arithmetic(arithmetic) => arithmetic.word.runs_commands,
            // The value may be a prompt, or a name with a subscript.
            PartKind::Parameter(parameter)
                if parameter.indirect
                    || matches!(parameter.operation, crate::syntax::ast::Operation::Transform(b'P')) =>
            {
                true
            }
            PartKind::Parameter(parameter) => parameter.words().any(|word| word.runs_commands),
            _ => false,
        }
    }
}

impl Parameter {
    /// The words in its subscript and operands.
    pub fn words(&self) -> impl Iterator<Item = &Word> {
        let subscript = if let Some(Subscript::One(index)) = &self.subscript { Some(&index.word) } else { None };
        let (first, second) = match &self.operation {
            Operation::Test { operand: word, .. }
            | Operation::Remove { pattern: word, .. }
            | Operation::ChangeCase { pattern: word, .. } => (Some(word), None),
            Operation::Replace { pattern, replacement, .. } => (Some(pattern), Some(replacement)),
            Operation::Slice { offset, length } => (Some(&offset.word), length.as_ref().map(|length| &length.word)),
            _ => (None, None),
        };
        [subscript, first, second].into_iter().flatten()
    }
}

impl Arithmetic {
    pub(super) fn new(word: Word) -> Self {
        let mut text = Vec::new();
        for part in &word.parts {
            text.extend_from_slice(if let PartKind::Literal(literal) = &part.kind { literal } else { &[SLOT] });
        }
        Self { compiled: arithmetic::parse(&text).ok(), word }
    }
}

impl Parser<'_> {
    /// Reads all the text as one word, in which blanks and operators are ordinary.
    pub fn whole_word(mut self) -> Result<Word> {
        self.unquoted(Until::EndOfText)
    }

    /// Reads all the text as the body of a here-document.
    pub fn whole_document(mut self) -> Result<Word> {
        self.quoted(QuotedUntil::EndOfText)
    }

    pub(super) fn at_word(&self) -> bool {
        matches!(self.rest(), [b'<' | b'>', b'(', ..])
            || self.peek().is_some_and(|byte| !tokens::is_metacharacter(byte))
    }

    pub(super) fn word(&mut self) -> Result<Word> {
        self.skip_blanks();
        if self.at_word() { self.unquoted(Until::EndOfWord) } else { Err(self.unexpected()) }
    }

    pub(super) fn unquoted(&mut self, until: Until) -> Result<Word> {
        self.nested(|parser| {
            let (start, mut word, outer) = (parser.at, WordBuilder::default(), parser.in_value);
            parser.in_value = until == Until::EndOfValue || outer && until == Until::Brace;
            let read = parser.unquoted_into(&mut word, until);
            parser.in_value = outer;
            read?;
            Ok(word.finish(parser.source_from(start)))
        })
    }

    pub(super) fn quoted(&mut self, until: QuotedUntil) -> Result<Word> {
        self.nested(|parser| {
            let (start, mut word) = (parser.at, WordBuilder::default());
            parser.quoted_into(&mut word, until)?;
            Ok(word.finish(parser.source_from(start)))
        })
    }

    fn unquoted_into(&mut self, word: &mut WordBuilder, until: Until) -> Result<()> {
        let start = self.at;
        let in_brackets = matches!(until, Until::Bracket | Until::BracketInWord);
        let mut open = 0_usize;
        // A tilde also counts after the `=` and the colons of a word that looks like an assignment.
        let (mut in_value, mut seen_equals) = (self.in_value, false);
        let mut tilde_at = if in_brackets { usize::MAX } else { start };
        while let Some(byte) = self.peek() {
            let substitutes = !in_brackets && open == 0 && matches!(self.rest(), [b'<' | b'>', b'(', ..]);
            match byte {
                b'\\' => self.escape(word),
                b'\'' => self.single_quotes(word)?,
                b'"' => self.double_quotes(word)?,
                b'$' => self.dollar(word, false, true)?,
                b'`' => self.backquotes(word, false, false)?,
                b'~' if self.at == tilde_at && self.tilde(word, in_value) => {}
                _ if substitutes => self.process_substitution(word)?,
                _ => {
                    match byte {
                        b'[' if in_brackets => open += 1,
                        b']' if in_brackets && open > 0 => open -= 1,
                        b'(' if !in_brackets && (open > 0 || self.opens_group(start, until)) => open += 1,
                        b')' if !in_brackets && open > 0 => open -= 1,
                        _ if open == 0 && ends(until, byte) => return Ok(()),
                        b'{' => word.has_braces = true,
                        b':' if in_value => tilde_at = self.at + 1,
                        b'=' if until == Until::EndOfWord
                            && !std::mem::replace(&mut seen_equals, true)
                            && tokens::is_assignable(&self.text[start..self.at]) =>
                        {
                            (in_value, tilde_at) = (true, self.at + 1);
                        }
                        _ => {}
                    }
                    self.plain_run(word, false);
                }
            }
        }
        match until {
            Until::Brace | Until::BraceOrSlash => Err(self.unclosed(start, '}')),
            _ if open > 0 && !in_brackets => Err(self.unclosed(start, ')')),
            _ => Ok(()),
        }
    }

    /// Takes one byte, and the letters and digits after it.
    fn plain_run(&mut self, word: &mut WordBuilder, quoted: bool) {
        let length =
            1 + self.rest()[1..].iter().take_while(|&&byte| tokens::is_name_byte(byte) || byte >= 0x80).count();
        word.literal(&self.rest()[..length], quoted);
        self.at += length;
    }

    /// Whether the `(` at the cursor belongs to the word that began at `start`.
    fn opens_group(&self, start: usize, until: Until) -> bool {
        let before = self.text[start..self.at].last();
        let extended = matches!(before, Some(b'?' | b'*' | b'+' | b'@' | b'!'));
        match until {
            Until::EndOfRegex => true,
            Until::EndOfPattern => extended,
            Until::EndOfValue if before.is_none() => true,
            Until::EndOfCodeWord if before == Some(&b'=') => true,
            Until::EndOfWord | Until::EndOfElement | Until::EndOfValue | Until::EndOfCodeWord => {
                extended && self.extglob
            }
            _ => false,
        }
    }

    fn escape(&mut self, word: &mut WordBuilder) {
        let after = &self.rest()[1..];
        let length = guest_text::utf8::first_length(after);
        match &after[..length] {
            b"\n" => {}
            b"" => word.literal(b"\\", true),
            character => word.literal(character, true),
        }
        self.at += 1 + length;
    }

    fn tilde(&mut self, word: &mut WordBuilder, in_value: bool) -> bool {
        let Ok((after, prefix)) = tokens::tilde_prefix(self.rest()) else { return false };
        let whole = after.first().is_none_or(|&next| {
            matches!(next, b'/' | b'}')
                || tokens::is_metacharacter(next)
                || next == b':' && (in_value || prefix.is_empty())
        });
        if whole {
            word.part(PartKind::Tilde(prefix.into()), false);
            self.at += 1 + prefix.len();
        }
        whole
    }

    fn single_quotes(&mut self, word: &mut WordBuilder) -> Result<()> {
        let found = self.take(tokens::single_quoted).map(|text| word.literal(text, true));
        found.ok_or_else(|| self.unclosed(self.at, '\''))
    }

    pub(super) fn double_quotes(&mut self, word: &mut WordBuilder) -> Result<()> {
        self.quotes(word, QuotedUntil::Quote)
    }

    fn quotes(&mut self, word: &mut WordBuilder, until: QuotedUntil) -> Result<()> {
        let (pieces, first) = (word.pieces, word.parts.len() + usize::from(word.literal.is_some()));
        self.at += 1;
        self.quoted_into(word, until)?;
        self.at += 1;
        if word.pieces == pieces {
            word.literal(b"", true);
        } else if word.pieces > pieces + 1 && word.literal.is_none() {
            word.mark_list_quotes(first);
        }
        Ok(())
    }

    fn quoted_into(&mut self, word: &mut WordBuilder, until: QuotedUntil) -> Result<()> {
        use QuotedUntil::*;
        let (start, mut open, mut in_single_quotes) = (self.at, 0_usize, false);
        while let Some(byte) = self.peek() {
            match (byte, until) {
                (b'"', Quote | InnerQuote) => return Ok(()),
                (b'"', Brace) if !in_single_quotes => self.quotes(word, InnerQuote)?,
                (b'\\', InnerQuote) => self.escape(word),
                (b'\\', _) => match self.rest().get(1) {
                    Some(b'$' | b'`' | b'\\' | b'\n') => self.escape(word),
                    Some(b'"') if until != EndOfText => self.escape(word),
                    Some(b'}') if until == Brace => self.escape(word),
                    Some(b'\'') => {
                        word.literal(b"\\'", true);
                        self.at += 2;
                    }
                    _ => self.plain_run(word, true),
                },
                (b'"', _) if until != EndOfText && !in_single_quotes => self.double_quotes(word)?,
                (b'"', Brace) => self.at += 1,
                (b'$', _) => self.dollar(word, true, until == Brace)?,
                (b'`', _) => self.backquotes(word, true, until != EndOfText)?,
                _ => {
                    match (byte, until) {
                        (b'\'', Brace) => in_single_quotes ^= true,
                        (b'}', Brace | ColonOrBrace) if !in_single_quotes => return Ok(()),
                        (b'(', Parenthesis | Semicolon) | (b'[', Bracket) | (b'?', ColonOrBrace) => open += 1,
                        (b')', Parenthesis | Semicolon) | (b']', Bracket) | (b':', ColonOrBrace) => match open {
                            0 => return Ok(()),
                            _ => open -= 1,
                        },
                        (b';', Semicolon) => return Ok(()),
                        _ => {}
                    }
                    self.plain_run(word, true);
                }
            }
        }
        let closer = match until {
            EndOfText => return Ok(()),
            Quote | InnerQuote => '"',
            Brace | ColonOrBrace => '}',
            Parenthesis | Semicolon => ')',
            Bracket => ']',
        };
        Err(self.unclosed(start, closer))
    }
}

fn ends(until: Until, byte: u8) -> bool {
    match until {
        Until::Brace => byte == b'}',
        Until::BraceOrSlash => byte == b'}' || byte == b'/',
        Until::Bracket => byte == b']',
        Until::BracketInWord => byte == b']' || tokens::is_metacharacter(byte),
        Until::EndOfText => false,
        Until::EndOfRegex => byte != b'|' && tokens::is_metacharacter(byte),
        _ => tokens::is_metacharacter(byte),
    }
}
