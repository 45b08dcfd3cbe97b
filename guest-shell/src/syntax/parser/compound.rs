//! Commands that hold other commands.

use std::rc::Rc;

use super::word::QuotedUntil;
use super::{Parser, Result};
use crate::syntax::ast::*;
use crate::syntax::tokens;

impl Parser<'_> {
    pub(super) fn compound_command(&mut self) -> Result<Option<Command>> {
        self.skip_blanks();
        let (line, opens) = (self.line(), self.peek() == Some(b'('));
        let rule: fn(&mut Self) -> Result<CommandKind> = match self.peek_bare_word() {
            b"{" => |parser| parser.braces().map(CommandKind::Group),
            b"if" => Self::if_command,
            b"while" | b"until" => Self::while_command,
            b"for" | b"select" => Self::for_command,
            b"case" => Self::case_command,
            b"[[" => Self::conditional_command,
            _ if opens => Self::parenthesised,
            _ => return Ok(None),
        };
        let kind = rule(self)?;
        let line =
            if matches!(kind, CommandKind::Arithmetic(_) | CommandKind::Conditional(_)) { self.line() } else { line };
        let mut redirections = Vec::new();
        while let Some(redirection) = self.redirection()? {
            redirections.push(redirection);
        }
        Ok(Some(Command { kind, redirections, line }))
    }

    fn list_between(&mut self, opener: &str, closer: &str) -> Result<List> {
        self.expect_keyword(opener)?;
        let list = self.list()?;
        self.expect_keyword(closer)?;
        Ok(list)
    }

    fn braces(&mut self) -> Result<List> {
        self.list_between("{", "}")
    }

    fn parenthesised(&mut self) -> Result<CommandKind> {
        if let Some(expression) = self.double_parentheses()? {
            return Ok(CommandKind::Arithmetic(expression));
        }
        self.expect("(")?;
        let body = self.list()?;
        self.expect(")")?;
        Ok(CommandKind::Subshell(Rc::new(body)))
    }

    /// `((expression))`, unless the parentheses turn out to close apart, as those of two subshells do.
    pub(super) fn double_parentheses(&mut self) -> Result<Option<Arithmetic>> {
        if !self.rest().starts_with(b"((") {
            return Ok(None);
        }
        self.guess(|parser| {
            parser.at += 2;
            let word = parser.quoted(QuotedUntil::Parenthesis)?;
            Ok(parser.eat("))").then(|| Arithmetic::new(word)))
        })
    }

    fn if_command(&mut self) -> Result<CommandKind> {
        let mut branches = vec![(self.list_between("if", "then")?, self.list()?)];
        while self.peek_bare_word() == b"elif" {
            branches.push((self.list_between("elif", "then")?, self.list()?));
        }
        let otherwise = if self.eat_keyword("else") { Some(self.list()?) } else { None };
        self.expect_keyword("fi")?;
        Ok(CommandKind::If { branches, otherwise })
    }

    fn while_command(&mut self) -> Result<CommandKind> {
        let until = !self.eat_keyword("while") && self.eat_keyword("until");
        Ok(CommandKind::While { until, condition: self.list()?, body: self.list_between("do", "done")? })
    }

    fn for_command(&mut self) -> Result<CommandKind> {
        let select = !self.eat_keyword("for") && self.eat_keyword("select");
        self.expand_chained_alias()?;
        if !select && self.eat("((") {
            let clauses = Box::new([self.clause(";")?, self.clause(";")?, self.clause("))")?]);
            return Ok(CommandKind::ArithmeticFor { clauses, body: self.loop_body()? });
        }
        let variable = self.word()?.source;
        self.skip_line_ends();
        self.expand_chained_alias()?;
        let mut words = self.eat_keyword("in").then(Vec::new);
        while let Some(words) = &mut words {
            self.expand_chained_alias()?;
            if !self.at_word() {
                break;
            }
            words.push(self.word()?);
        }
        let word_loop = WordLoop { variable, words, body: self.loop_body()? };
        Ok(if select { CommandKind::Select(word_loop) } else { CommandKind::For(word_loop) })
    }

    fn clause(&mut self, ending: &str) -> Result<Arithmetic> {
        self.take(nom::character::complete::multispace0);
        let word = self.quoted(QuotedUntil::Semicolon)?;
        self.expect(ending)?;
        Ok(Arithmetic::new(word))
    }

    fn loop_body(&mut self) -> Result<List> {
        self.skip_blanks();
        self.eat(";");
        self.skip_line_ends();
        if self.peek_bare_word() == b"{" { self.braces() } else { self.list_between("do", "done") }
    }

    fn case_command(&mut self) -> Result<CommandKind> {
        self.expect_keyword("case")?;
        let subject = self.word()?;
        self.skip_line_ends();
        self.expect_keyword("in")?;
        let mut arms = Vec::new();
        loop {
            self.skip_line_ends();
            if self.eat_keyword("esac") {
                return Ok(CommandKind::Case { subject, arms });
            }
            let (patterns, body) = (self.case_patterns()?, self.optional_list()?);
            let ending = self.take(tokens::arm_ending);
            if ending.is_none() && self.peek_bare_word() != b"esac" {
                return Err(self.unexpected());
            }
            arms.push(CaseArm { patterns, body, ending: ending.unwrap_or(ArmEnding::Stop) });
        }
    }

    fn case_patterns(&mut self) -> Result<Vec<Word>> {
        self.eat("(");
        let mut patterns = Vec::new();
        loop {
            patterns.push(self.word()?);
            self.skip_blanks();
            if !self.eat("|") {
                return self.expect(")").map(|()| patterns);
            }
        }
    }
}
