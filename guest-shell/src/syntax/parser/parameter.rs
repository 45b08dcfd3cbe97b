//! Everything that starts with `$`, and the other substitutions.

use std::rc::Rc;

use guest_text::escape::{Dialect, unescape};
use nom::character::complete::{char, one_of};
use nom::combinator::peek;
use nom::sequence::{delimited, terminated};

use super::word::{QuotedUntil, Until, WordBuilder};
use super::{Parser, Result};
use crate::syntax::ast::*;
use crate::syntax::tokens;

impl Parser<'_> {
    /// `$'...'` and `$"..."` are recognised only where `strings` is set.
    pub(super) fn dollar(&mut self, word: &mut WordBuilder, quoted: bool, strings: bool) -> Result<()> {
        let start = self.at;
        self.at += 1;
        while self.eat("\\\n") {}
        let kind = match self.peek() {
            Some(b'\'') if strings => return self.ansi_c_string(word),
            Some(b'"') if strings => return self.double_quotes(word),
            Some(b'{') => self.braced(start, quoted)?,
            Some(b'(') => match self.double_parentheses()? {
                Some(expression) => PartKind::Arithmetic(Box::new(expression)),
                None => PartKind::Command(self.substituted_commands()?),
            },
            Some(b'[') => {
                self.at += 1;
                let expression = Arithmetic::new(self.quoted(QuotedUntil::Bracket)?);
                self.at += 1;
                PartKind::Arithmetic(Box::new(expression))
            }
            _ => match self.take(tokens::short_parameter) {
                Some(name) => part(Parameter { name, subscript: None, indirect: false, operation: Operation::Value }),
                None => {
                    word.literal(b"$", quoted);
                    return Ok(());
                }
            },
        };
        word.part(kind, quoted);
        Ok(())
    }

    fn ansi_c_string(&mut self, word: &mut WordBuilder) -> Result<()> {
        let mut text = Vec::new();
        let found = self.take(tokens::escaped_between(b'\'')).map(|source| unescape(source, Dialect::AnsiC, &mut text));
        found.ok_or_else(|| self.unclosed(self.at, '\''))?;
        word.literal(&text[..memchr::memchr(0, &text).unwrap_or(text.len())], true);
        Ok(())
    }

    /// The `(...)` of a substitution. Here-documents opened before it on its line wait until it is closed.
    fn substituted_commands(&mut self) -> Result<Rc<List>> {
        let start = self.at;
        self.at += 1;
        let waiting = std::mem::take(&mut self.pending_documents);
        self.open_substitutions += 1;
        let list = self.optional_list()?;
        self.open_substitutions -= 1;
        self.pending_documents.splice(0..0, waiting);
        if self.peek().is_none() {
            return Err(self.unclosed(start, ')'));
        }
        self.expect(")")?;
        Ok(Rc::new(list))
    }

    pub(super) fn process_substitution(&mut self, word: &mut WordBuilder) -> Result<()> {
        let writable = self.take(one_of("<>")) == Some('>');
        word.part(PartKind::Process { body: self.substituted_commands()?, writable }, false);
        Ok(())
    }

    pub(super) fn backquotes(&mut self, word: &mut WordBuilder, quoted: bool, in_double_quotes: bool) -> Result<()> {
        let line = self.line();
        let code = self.take(tokens::escaped_between(b'`')).map(|source| backquoted_code(source, in_double_quotes));
        let code = code.ok_or_else(|| self.unclosed(self.at, '`'))?;
        let mut parser = self.inner(&code, line);
        let list = match parser.optional_list() {
            Ok(list) if parser.peek().is_none() => list,
            // bash reads these only when it runs them, so the fault belongs to the child, as in `$(eval '...')`.
            _ => Parser::new(&[b"eval ", &crate::quote::single(&code)[..]].concat(), line).optional_list()?,
        };
        word.part(PartKind::Command(Rc::new(list)), quoted);
        Ok(())
    }

    fn braced(&mut self, start: usize, quoted: bool) -> Result<PartKind> {
        self.at += 1;
        if let Some(kind) = self.braced_inside(quoted)?
            && self.eat("}")
        {
            return Ok(kind);
        }
        self.unquoted(Until::Brace)?;
        self.at += 1;
        Ok(PartKind::Invalid(
            format!("{}: bad substitution", String::from_utf8_lossy(&self.text[start..self.at])).into(),
        ))
    }

    fn braced_inside(&mut self, quoted: bool) -> Result<Option<PartKind>> {
        let names = delimited(char('!'), (tokens::name, one_of("*@")), peek(char('}')));
        if let Some((prefix, sign)) = self.take(names) {
            return Ok(Some(PartKind::Names { prefix: prefix.into(), joined: sign == '*' }));
        }
        // `#` and `!` are also parameters, as in `${#}` and `${!:-none}`.
        let modifier = match self.rest() {
            [sign @ (b'#' | b'!'), next, ..] if tokens::is_name_byte(*next) => Some(*sign),
            [b'#', b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!', b'}', ..] => Some(b'#'),
            [b'!', b'@' | b'*' | b'#' | b'?', ..] => Some(b'!'),
            _ => None,
        };
        self.at += usize::from(modifier.is_some());
        let Some(name) = self.take(tokens::braced_parameter) else { return Ok(None) };
        let mut subscript = None;
        if matches!(name, ParameterName::Variable(_)) && self.eat("[") {
            subscript = self.subscript()?;
            if subscript.is_none() {
                return Ok(None);
            }
        }
        let operation = match (modifier, &subscript) {
            (Some(b'#'), _) => Some(Operation::Length),
            (Some(b'!'), Some(Subscript::All { .. })) if self.peek() == Some(b'}') => Some(Operation::Keys),
            _ => self.operation(quoted)?,
        };
        Ok(operation.map(|operation| {
            let indirect = modifier == Some(b'!') && !matches!(operation, Operation::Keys);
            part(Parameter { name, subscript, indirect, operation })
        }))
    }

    fn subscript(&mut self) -> Result<Option<Subscript>> {
        if let Some(sign) = self.take(terminated(one_of("@*"), char(']'))) {
            return Ok(Some(Subscript::All { joined: sign == '*' }));
        }
        self.guess(|parser| {
            let word = parser.unquoted(Until::Bracket)?;
            Ok((!word.source.is_empty() && parser.eat("]")).then(|| Subscript::One(Arithmetic::new(word))))
        })
    }

    fn operation(&mut self, quoted: bool) -> Result<Option<Operation>> {
        Ok(Some(if let Some((colon, test)) = self.take(tokens::test_operator) {
            let operand = if quoted { self.quoted(QuotedUntil::Brace) } else { self.unquoted(Until::Brace) }?;
            Operation::Test { test, colon, operand }
        } else if let Some((operator, doubled)) = self.take(tokens::pattern_operator) {
            let pattern = self.unquoted(Until::Brace)?;
            match operator {
                b'#' | b'%' => Operation::Remove { suffix: operator == b'%', longest: doubled, pattern },
                _ => Operation::ChangeCase { operator, all: doubled, pattern },
            }
        } else if let Some(place) = self.take(tokens::replace_operator) {
            let pattern = self.replaced_pattern(place)?;
            let replacement = if self.eat("/") { self.unquoted(Until::Brace)? } else { Word::default() };
            Operation::Replace { place, pattern, replacement }
        } else if self.eat("@") {
            Operation::Transform(if let [letter] = *self.unquoted(Until::Brace)?.source { letter } else { 0 })
        } else if self.eat(":") {
            if self.peek() == Some(b'}') {
                return Ok(None);
            }
            let offset = Arithmetic::new(self.quoted(QuotedUntil::ColonOrBrace)?);
            let length =
                if self.eat(":") { Some(Arithmetic::new(self.quoted(QuotedUntil::ColonOrBrace)?)) } else { None };
            Operation::Slice { offset, length }
        } else {
            Operation::Value
        }))
    }

    /// In `${path///}` the third slash is the pattern.
    fn replaced_pattern(&mut self, place: Place) -> Result<Word> {
        let slash = place == Place::All && self.eat("/");
        let pattern = self.unquoted(Until::BraceOrSlash)?;
        if !slash {
            return Ok(pattern);
        }
        let mut word = WordBuilder::default();
        word.literal(b"/", true);
        pattern.parts.into_iter().for_each(|part| word.part(part.kind, part.quoted));
        Ok(word.finish([b"/", &*pattern.source].concat().into()))
    }

    /// Reads all the text as `name` or `name[subscript]`, the way indirection and name references do.
    pub fn whole_reference(mut self) -> Option<(ParameterName, Option<Subscript>)> {
        let name = self.take(tokens::braced_parameter)?;
        let subscripted = matches!(name, ParameterName::Variable(_)) && self.eat("[");
        let subscript = if subscripted { Some(self.subscript().ok()??) } else { None };
        self.peek().is_none().then_some((name, subscript))
    }
}

fn part(parameter: Parameter) -> PartKind {
    match parameter {
        Parameter {
            name: ParameterName::Variable(name),
            subscript: None,
            indirect: false,
            operation: Operation::Value,
        } => PartKind::Variable(name),
        _ => PartKind::Parameter(Box::new(parameter)),
    }
}

fn backquoted_code(mut source: &[u8], in_double_quotes: bool) -> Vec<u8> {
    let mut code = Vec::new();
    loop {
        let (byte, rest) = match source {
            [b'\\', byte @ (b'$' | b'`' | b'\\'), rest @ ..] => (byte, rest),
            [b'\\', byte @ b'"', rest @ ..] if in_double_quotes => (byte, rest),
            [byte, rest @ ..] => (byte, rest),
            [] => return code,
        };
        code.push(*byte);
        source = rest;
    }
}
