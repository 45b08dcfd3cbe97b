//! POSIX bracket expressions.
use super::{Parser, Unit};
use crate::class::{Item, Named};
use crate::tree::Node;
use crate::{Error, Result, Syntax};

const UNMATCHED: Error = Error("Unmatched [, [^, [:, [., or [=");
const BAD_RANGE: Error = Error("Invalid range end");

impl<'p> Parser<'p> {
    /// Reads what follows a `[`.
    pub(super) fn posix_bracket(&mut self) -> Result<Node> {
        let negated = self.eat("^");
        let inside = self.rest;
        let mut items = Vec::new();
        while items.is_empty() || !self.eat("]") {
            items.push(self.bracket_item()?);
        }
        let name =
            inside[..inside.len() - self.rest.len()].strip_prefix(b":").and_then(|name| name.strip_suffix(b":]"));
        if self.syntax != Syntax::Awk && name.and_then(Named::lookup).is_some() {
            return Err(Error("character class syntax is [[:space:]], not [:space:]"));
        }
        if negated && self.flags.multi_line {
            items.push(Item::Range('\n', '\n'));
        }
        Ok(self.class(items, negated))
    }

    fn bracket_item(&mut self) -> Result<Item> {
        let item = if self.eat("[:") {
            let class = Named::lookup(self.until(b":]").ok_or(UNMATCHED)?);
            Item::Named { class: class.ok_or(Error("Invalid character class name"))?, negated: false }
        } else {
            let low = self.bracket_character()?;
            if !self.sees_range_dash() {
                return Ok(Item::Range(low, low));
            }
            self.byte();
            let high = self.bracket_character()?;
            if low > high {
                return Err(BAD_RANGE);
            }
            Item::Range(low, high)
        };
        if self.sees_range_dash() { Err(BAD_RANGE) } else { Ok(item) }
    }

    pub(super) fn sees_range_dash(&self) -> bool {
        matches!(self.rest, [b'-', next, ..] if *next != b']')
    }

    fn bracket_character(&mut self) -> Result<char> {
        for (open, close) in [("[.", b".]"), ("[=", b"=]")] {
            if self.eat(open) {
                let name = self.until(close).ok_or(UNMATCHED)?;
                return match bstr::decode_utf8(name) {
                    (Some(character), width) if width == name.len() => Ok(character),
                    _ => Err(Error("Invalid collation character")),
                };
            }
        }
        if self.sees("[:") {
            return Err(BAD_RANGE);
        }
        if self.flags.sed_escapes && self.sees("\\\\") && self.rest.get(2).is_some_and(u8::is_ascii_lowercase) {
            // The second backslash is escaped, so it cannot start an escape itself.
            self.rest = &self.rest[2..];
            return Ok('\\');
        }
        let mut unit = self.unit().ok_or(UNMATCHED)?;
        if unit == Unit::Character('\\') {
            if let Some(named) = self.character_escape() {
                unit = named;
            } else if self.syntax == Syntax::Awk {
                unit = self.unit().ok_or(UNMATCHED)?;
            }
        }
        Ok(unit.code())
    }

    /// Reads through `close`, and returns what came before it.
    pub(super) fn until(&mut self, close: &[u8]) -> Option<&'p [u8]> {
        let (inside, rest) = self.rest.split_at(self.rest.windows(close.len()).position(|window| window == close)?);
        self.rest = &rest[close.len()..];
        Some(inside)
    }
}
