//! Lists, pipelines, simple commands and assignments.

use std::rc::Rc;

use super::word::Until;
use super::{Parser, Result};
use crate::syntax::ast::*;
use crate::syntax::{SyntaxError, tokens};

impl Parser<'_> {
    pub(super) fn line_of_commands(&mut self) -> Result<List> {
        let mut items = Vec::new();
        loop {
            let (item, terminated) = self.and_or()?;
            items.push(item);
            if self.eat_line_end() || self.peek().is_none() {
                return Ok(List(items));
            }
            if !terminated {
                return Err(self.unexpected());
            }
        }
    }

    /// Commands up to whatever closes the construct around them. There may be none.
    pub(super) fn optional_list(&mut self) -> Result<List> {
        self.nested(|parser| {
            let mut items = Vec::new();
            loop {
                parser.skip_line_ends();
                while parser.expand_aliases()? && parser.eat_line_end() {
                    parser.skip_line_ends();
                }
                if parser.at_list_end() {
                    return Ok(List(items));
                }
                let (item, terminated) = parser.and_or()?;
                items.push(item);
                if !terminated && !parser.eat_line_end() {
                    return Ok(List(items));
                }
            }
        })
    }

    pub(super) fn list(&mut self) -> Result<List> {
        let list = self.optional_list()?;
        if list.0.is_empty() { Err(self.unexpected()) } else { Ok(list) }
    }

    fn at_list_end(&mut self) -> bool {
        matches!(self.peek_bare_word(), b"then" | b"else" | b"elif" | b"fi" | b"do" | b"done" | b"esac" | b"}")
            || matches!(self.rest(), [] | [b')', ..] | [b';', b';' | b'&', ..])
    }

    /// Also says whether a `;` or `&` followed.
    fn and_or(&mut self) -> Result<(Rc<AndOr>, bool)> {
        let first = self.pipeline()?;
        let mut rest = Vec::new();
        while let Some(connector) = self.take(tokens::connector) {
            self.skip_line_ends();
            rest.push((connector, self.pipeline()?));
        }
        let background = self.eat("&");
        let terminated = background || tokens::arm_ending(self.rest()).is_err() && self.eat(";");
        Ok((Rc::new(AndOr { first, rest, background }), terminated))
    }

    fn pipeline(&mut self) -> Result<Pipeline> {
        let mut pipeline = Pipeline { commands: Vec::new(), negated: false, timed: None };
        let mut may_be_empty = false;
        loop {
            may_be_empty |= self.expand_aliases()?;
            self.skip_blanks();
            if !(self.extglob && self.rest().starts_with(b"!(")) && self.eat_keyword("!") {
                pipeline.negated ^= true;
            } else if self.eat_keyword("time") {
                pipeline.timed = Some(if self.eat_keyword("-p") { TimeFormat::Posix } else { TimeFormat::Default });
                self.eat_keyword("--");
            } else {
                break;
            }
            may_be_empty = true;
        }
        if may_be_empty && matches!(self.peek(), None | Some(b'\n' | b';')) {
            return Ok(pipeline);
        }
        loop {
            let mut command = self.command()?;
            self.skip_blanks();
            let piped = !self.rest().starts_with(b"||") && self.eat("|");
            if piped && self.eat("&") {
                let action = RedirectAction::Word(RedirectOperator::CopyOutput, Parser::new(b"1", 0).word()?);
                command.redirections.push(Redirection { descriptor: Descriptor::Number(2), action });
            }
            pipeline.commands.push(Rc::new(command));
            if !piped {
                return Ok(pipeline);
            }
            self.skip_line_ends();
        }
    }

    pub(super) fn command(&mut self) -> Result<Command> {
        self.expand_aliases()?;
        if let Some(command) = self.compound_command()? {
            return Ok(command);
        }
        let line = self.line();
        if self.eat_keyword("function") {
            let name = self.word()?;
            self.skip_blanks();
            self.take(tokens::empty_parentheses);
            return self.function_body(name, line);
        }
        if self.eat_keyword("coproc") {
            return self.nested(|parser| parser.coprocess(line));
        }
        let negation = self.peek_bare_word() == b"!" && !self.rest().starts_with(b"!(");
        if negation || self.at_list_end() || matches!(self.peek_bare_word(), b"in" | b"]]") {
            return Err(self.unexpected());
        }
        self.simple_command(line)
    }

    fn function_body(&mut self, name: Word, line: u32) -> Result<Command> {
        self.skip_line_ends();
        let body = Rc::new(self.compound_command()?.ok_or_else(|| self.unexpected())?);
        Ok(Command { kind: CommandKind::Function { name, body }, redirections: Vec::new(), line })
    }

    fn coprocess(&mut self, line: u32) -> Result<Command> {
        let unnamed = self.compound_command()?.map(|body| (Text::from(&b"COPROC"[..]), body));
        let named = |parser: &mut Self| {
            let Some(name) = parser.take(tokens::name).map(Text::from) else { return Ok(None) };
            Ok(parser.compound_command()?.map(|body| (name, body)))
        };
        let (name, body) = match if unnamed.is_some() { unnamed } else { self.guess(named)? } {
            Some(found) => found,
            None => (b"COPROC"[..].into(), self.command()?),
        };
        Ok(Command { kind: CommandKind::Coprocess { name, body: Rc::new(body) }, redirections: Vec::new(), line })
    }

    fn simple_command(&mut self, mut line: u32) -> Result<Command> {
        let (mut command, mut redirections) = (SimpleCommand::default(), Vec::new());
        loop {
            // bash notes the line once it knows that this is no function definition.
            if matches!((command.assignments.len() + redirections.len(), command.arguments.len()), (1, 0) | (0, 1 | 2))
            {
                line = self.line();
            }
            self.expand_chained_alias()?;
            if let Some(redirection) = self.redirection()? {
                redirections.push(redirection);
            } else if !self.at_word() {
                break;
            } else if let Some(name) = command.arguments.first() {
                let argument = self.argument(name.source())?;
                command.arguments.push(argument);
            } else if let Some(assignment) = self.assignment(true)? {
                command.assignments.push(assignment);
            } else if !self.expand_aliases()? {
                let name = self.word()?;
                self.skip_blanks();
                if command.assignments.is_empty() && redirections.is_empty() && self.eat("(") {
                    self.expect(")")?;
                    return self.function_body(name, line);
                }
                command.arguments.push(Argument::Word(name));
            }
        }
        if command.arguments.is_empty() && command.assignments.is_empty() && redirections.is_empty() {
            return Err(self.unexpected());
        }
        Ok(Command { kind: CommandKind::Simple(command), redirections, line })
    }

    fn argument(&mut self, command_name: &[u8]) -> Result<Argument> {
        if matches!(command_name, b"declare" | b"typeset" | b"local" | b"export" | b"readonly" | b"alias") {
            let start = self.at;
            match self.assignment(false)? {
                // `export A={x,y}` is two arguments, which brace expansion makes from the plain word.
                Some(Assignment { value: AssignedValue::Scalar(value), .. })
                    if value.has_braces && !value.runs_commands && !value.source.contains(&b'$') =>
                {
                    self.at = start;
                }
                Some(assignment) => return Ok(Argument::Assignment(assignment)),
                None => {}
            }
        }
        let until = if matches!(command_name, b"eval" | b"let") { Until::EndOfCodeWord } else { Until::EndOfWord };
        self.unquoted(until).map(Argument::Word)
    }

    /// An assignment, if one is next. Only before a command's name may its subscript hold blanks.
    fn assignment(&mut self, leading: bool) -> Result<Option<Assignment>> {
        let start = self.at;
        let Ok(([b'=' | b'+' | b'[', ..], name)) = tokens::name(self.rest()) else { return Ok(None) };
        let name = Text::from(name);
        let target = self.guess(|parser| {
            parser.at += name.len();
            parser.subscript_and_operator(if leading { Until::Bracket } else { Until::BracketInWord })
        })?;
        let Some((subscript, append)) = target else { return Ok(None) };
        let subscript = subscript.map(|word| Box::new(Arithmetic::new(word)));
        if self.peek() == Some(b'(') {
            let mut source = self.source_from(start).into_vec();
            // With more of the word after it, `(...)` is only text.
            if let Some(elements) =
                self.guess(|parser| Ok(Some(parser.array(&mut source)?).filter(|_| !parser.at_word())))?
            {
                return Ok(Some(Assignment {
                    name,
                    subscript,
                    append,
                    value: AssignedValue::Array(elements),
                    source: source.into(),
                }));
            }
        }
        let value = AssignedValue::Scalar(self.unquoted(Until::EndOfValue)?);
        Ok(Some(Assignment { name, subscript, append, value, source: self.source_from(start) }))
    }

    fn subscript_and_operator(&mut self, until: Until) -> Result<Option<(Option<Word>, bool)>> {
        let start = self.at;
        let subscript = if self.eat("[") { Some(self.unquoted(until)?) } else { None };
        if subscript.is_some() && until == Until::Bracket && self.peek().is_none() {
            return Err(self.unclosed(start, ']'));
        }
        if subscript.is_some() && !self.eat("]") {
            return Ok(None);
        }
        Ok(self.take(tokens::assignment_operator).map(|append| (subscript, append)))
    }

    /// Reads `(...)`, and appends it to `source` on one line.
    fn array(&mut self, source: &mut Vec<u8>) -> Result<Vec<ArrayElement>> {
        let (opening, mut elements) = (self.at, Vec::new());
        self.expect("(")?;
        source.push(b'(');
        loop {
            self.skip_line_ends();
            if self.eat(")") {
                source.push(b')');
                return Ok(elements);
            }
            let start = self.at;
            let keyed = match self.peek() {
                None => return Err(self.unclosed(opening, ')')),
                Some(b'[') => self.guess(|parser| parser.subscript_and_operator(Until::Bracket))?,
                _ if !self.at_word() => return Err(Box::new(SyntaxError { skipped: true, ..*self.unexpected() })),
                _ => None,
            };
            source.extend((!elements.is_empty()).then_some(b' '));
            elements.push(match keyed {
                Some((key, append)) => ArrayElement { key, append, value: self.unquoted(Until::EndOfValue)? },
                None => ArrayElement { key: None, append: false, value: self.unquoted(Until::EndOfElement)? },
            });
            source.extend_from_slice(&self.text[start..self.at]);
        }
    }

    /// Reads all the text as `(...)`, for an array that reached `declare` as a string.
    pub fn whole_array(mut self) -> Result<Vec<ArrayElement>> {
        let elements = self.array(&mut Vec::new())?;
        if self.peek().is_some() { Err(self.unexpected()) } else { Ok(elements) }
    }
}
