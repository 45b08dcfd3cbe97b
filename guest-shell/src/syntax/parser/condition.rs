//! The inside of `[[ ... ]]`.

use super::word::Until;
use super::{Parser, Result};
use crate::syntax::ast::{CommandKind, Comparison, Condition, Word};
use crate::syntax::tokens;

impl Parser<'_> {
    pub(super) fn conditional_command(&mut self) -> Result<CommandKind> {
        self.expect_keyword("[[")?;
        let condition = self.any_condition()?;
        self.expect_keyword("]]")?;
        Ok(CommandKind::Conditional(condition))
    }

    fn any_condition(&mut self) -> Result<Condition> {
        self.joined("||", Condition::Any, |parser| parser.joined("&&", Condition::All, Self::condition_term))
    }

    fn joined(
        &mut self,
        operator: &str,
        join: fn(Vec<Condition>) -> Condition,
        operand: fn(&mut Self) -> Result<Condition>,
    ) -> Result<Condition> {
        let mut operands = Vec::new();
        loop {
            operands.push(self.nested(operand)?);
            self.skip_line_ends();
            if !self.eat(operator) {
                return Ok(if operands.len() == 1 { operands.remove(0) } else { join(operands) });
            }
        }
    }

    fn condition_term(&mut self) -> Result<Condition> {
        self.skip_line_ends();
        if self.eat("(") {
            let inner = self.any_condition()?;
            self.expect(")")?;
            return Ok(Condition::Parenthesised(Box::new(inner)));
        }
        if !(self.extglob && self.rest().starts_with(b"!(")) && self.eat_keyword("!") {
            return Ok(Condition::Not(Box::new(self.nested(Self::condition_term)?)));
        }
        let left = self.condition_word(Until::EndOfWord)?;
        if let Some(letter) = tokens::unary_test(&left.source) {
            return Ok(Condition::Unary(letter, self.condition_word(Until::EndOfWord)?));
        }
        if self.peek_bare_word() == b"]]" || matches!(self.rest(), [b'&', b'&', ..] | [b'|', b'|', ..] | [b')', ..]) {
            return Ok(Condition::Unary(b'n', left));
        }
        let (length, comparison) = match tokens::any_token(self.rest()) {
            Ok((_, token)) => (token.len(), Comparison::from_spelling(token)),
            Err(_) => return Err(self.unexpected()),
        };
        let comparison = comparison.ok_or_else(|| self.error("conditional binary operator expected".into()))?;
        self.at += length;
        let until = match comparison {
            Comparison::Regex => Until::EndOfRegex,
            Comparison::Same { .. } | Comparison::Different => Until::EndOfPattern,
            _ => Until::EndOfWord,
        };
        Ok(Condition::Binary(left, comparison, self.condition_word(until)?))
    }

    fn condition_word(&mut self, until: Until) -> Result<Word> {
        let closed = self.peek_bare_word() == b"]]";
        let opens_regex = until == Until::EndOfRegex && matches!(self.peek(), Some(b'(' | b'|'));
        if closed || !(self.at_word() || opens_regex) { Err(self.unexpected()) } else { self.unquoted(until) }
    }
}
