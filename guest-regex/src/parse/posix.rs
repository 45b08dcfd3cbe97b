//! Basic and extended expressions, with GNU's additions.
use super::{Parser, Unit, control_character, escape_class, repeat};
use crate::tree::{Anchor, Node};
use crate::{Error, Result, Syntax};

const BAD_INTERVAL: Error = Error("Invalid content of \\{\\}");
const NOTHING_TO_REPEAT: Error = Error("Invalid preceding regular expression");
const TRAILING_BACKSLASH: Error = Error("Trailing backslash");

impl Parser<'_> {
    /// How this syntax spells an operator, given its basic spelling.
    fn spell(&self, basic: &'static str) -> &'static str {
        if self.syntax == Syntax::Basic { basic } else { &basic[1..] }
    }

    pub(super) fn posix_choice(&mut self) -> Result<Node> {
        let mut branches = vec![self.posix_sequence()?];
        while self.eat(self.spell("\\|")) {
            branches.push(self.posix_sequence()?);
        }
        Ok(Node::choice(branches))
    }

    fn at_branch_end(&self) -> bool {
        self.rest.is_empty() || self.sees(self.spell("\\|")) || (self.depth > 0 && self.sees(self.spell("\\)")))
    }

    fn posix_sequence(&mut self) -> Result<Node> {
        let mut nodes = Vec::new();
        while !self.at_branch_end() {
            // With nothing to repeat, an operator is an ordinary character in some syntaxes.
            let has_operand = !matches!(nodes.last(), None | Some(Node::Anchor(_)));
            let is_ordinary = !has_operand && matches!(self.syntax, Syntax::Basic | Syntax::Awk);
            if !is_ordinary && let Some(bounds) = self.posix_repeat()? {
                if !has_operand && self.syntax == Syntax::Extended {
                    return Err(NOTHING_TO_REPEAT);
                }
                let operand = nodes.pop().unwrap_or(Node::EMPTY);
                nodes.push(repeat(operand, bounds, true)?);
            } else {
                nodes.push(self.posix_atom(nodes.is_empty())?);
            }
        }
        Ok(Node::sequence(nodes))
    }

    fn posix_repeat(&mut self) -> Result<Option<(u32, Option<u32>)>> {
        for (operator, bounds) in [("*", (0, None)), (self.spell("\\+"), (1, None)), (self.spell("\\?"), (0, Some(1)))]
        {
            if self.eat(operator) {
                return Ok(Some(bounds));
            }
        }
        let before = self.rest;
        if !self.eat(self.spell("\\{")) {
            return Ok(None);
        }
        match self.bounds(self.spell("\\}")) {
            Some((min, Some(max))) if min > max => Err(BAD_INTERVAL),
            Some(bounds) => Ok(Some(bounds)),
            None if self.syntax == Syntax::Awk || (self.syntax == Syntax::Egrep && !self.sees("}")) => {
                self.rest = before;
                Ok(None)
            }
            None if self.rest.contains(&b'}') => Err(BAD_INTERVAL),
            None => Err(Error("Unmatched \\{")),
        }
    }

    fn posix_atom(&mut self, is_first: bool) -> Result<Node> {
        let is_basic = self.syntax == Syntax::Basic;
        if self.eat(self.spell("\\(")) {
            let group = self.group(None, Self::posix_choice)?;
            return if self.eat(self.spell("\\)")) { Ok(group) } else { Err(Error("Unmatched ( or \\(")) };
        }
        if self.sees(self.spell("\\)")) && (is_basic || self.flags.sed_escapes) {
            return Err(Error("Unmatched ) or \\)"));
        }
        let unit = self.unit().ok_or(TRAILING_BACKSLASH)?;
        Ok(match unit.code() {
            '.' => self.any_character(!self.flags.multi_line),
            '[' => self.posix_bracket()?,
            '^' if !is_basic || is_first => self.caret(),
            '$' if !is_basic || self.at_branch_end() => {
                self.anchor(if self.flags.multi_line { Anchor::LineEnd } else { Anchor::TextEnd })
            }
            '\\' => self.posix_escape()?,
            _ => self.literal(unit),
        })
    }

    fn posix_escape(&mut self) -> Result<Node> {
        if let Some(unit) = self.character_escape() {
            return Ok(self.literal(unit));
        }
        let unit = self.unit().ok_or(TRAILING_BACKSLASH)?;
        let anchor = match unit.code() {
            '<' => Anchor::WordStart,
            '>' => Anchor::WordEnd,
            'b' => Anchor::WordBoundary,
            'y' if self.syntax == Syntax::Awk => Anchor::WordBoundary,
            'B' => Anchor::NotWordBoundary,
            '`' => Anchor::TextStart,
            '\'' => Anchor::TextEnd,
            letter @ ('w' | 'W' | 's' | 'S') => {
                return Ok(self.class(Vec::from_iter(escape_class(letter as u8)), false));
            }
            digit @ '1'..='9' if self.syntax != Syntax::Awk => {
                let group = self.group_base + (digit as usize - '0' as usize);
                if group >= self.names.len() || self.open_groups.contains(&group) {
                    return Err(Error("Invalid back reference"));
                }
                return Ok(Node::BackReference { group, ignore_case: self.flags.ignore_case });
            }
            _ => return Ok(self.literal(unit)),
        };
        Ok(self.anchor(anchor))
    }

    /// After a backslash, reads one of sed's or awk's names for a character. Reads nothing if there is none.
    pub(super) fn character_escape(&mut self) -> Option<Unit> {
        let (before, is_awk) = (self.rest, self.syntax == Syntax::Awk);
        if !is_awk && !self.flags.sed_escapes {
            return None;
        }
        let code = match self.byte()? {
            b'x' => self.number(16, 2),
            b'0'..=b'7' if is_awk => {
                self.rest = before;
                self.number(8, 3)
            }
            b'd' if !is_awk => self.number(10, 3),
            b'o' if !is_awk => self.number(8, 3),
            b'c' if !is_awk => self.byte().map(|letter| u32::from(letter.to_ascii_uppercase() ^ 0x40)),
            b'b' if !is_awk => None,
            letter => control_character(letter).map(u32::from),
        };
        if code.is_none() {
            self.rest = before;
        }
        code.map(|code| Unit::of_byte(code as u8))
    }
}
