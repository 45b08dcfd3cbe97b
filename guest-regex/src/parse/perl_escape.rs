//! Perl-style expressions: backslash escapes and bracket classes.
use super::perl::UNKNOWN_GROUP;
use super::{Parser, Unit, control_character, escape_class};
use crate::class::{Item, Named, unicode_table};
use crate::tree::{Anchor, Node};
use crate::{Error, Result};

const TRAILING_BACKSLASH: Error = Error("\\ at end of pattern");
const UNCLOSED_BRACKET: Error = Error("missing terminating ] for character class");
const BAD_PROPERTY: Error = Error("unknown property after \\P or \\p");

impl Parser<'_> {
    pub(super) fn perl_escape(&mut self) -> Result<Node> {
        if let Some(item) = self.class_escape()? {
            return Ok(self.class(vec![item], false));
        }
        let before = self.rest;
        Ok(match self.byte().ok_or(TRAILING_BACKSLASH)? {
            b'A' => self.anchor(Anchor::TextStart),
            b'z' => self.anchor(Anchor::TextEnd),
            b'Z' => self.anchor(Anchor::TextEndOrFinalNewline),
            b'b' => self.anchor(Anchor::WordBoundary),
            b'B' => self.anchor(Anchor::NotWordBoundary),
            // Each line is a search of its own.
            b'G' if self.flags.per_line => Node::Choice(vec![Node::SearchStart, Node::Anchor(Anchor::LineStart)]),
            b'G' => Node::SearchStart,
            b'K' => Node::ResetStart,
            b'E' => Node::EMPTY,
            b'N' => self.any_character(false),
            b'R' => {
                let pair = ['\r', '\n'].map(|character| self.literal(Unit::Character(character)));
                Node::Choice(vec![Node::sequence(pair.into()), self.class(Vec::from_iter(escape_class(b'v')), false)])
            }
            b'k' | b'g' if self.eat("{") => self.delimited_reference(b"}")?,
            b'k' if self.eat("<") => self.delimited_reference(b">")?,
            b'k' if self.eat("'") => self.delimited_reference(b"'")?,
            letter @ (b'g' | b'1'..=b'9') => {
                if letter != b'g' {
                    self.rest = before;
                }
                let number = self.number(10, 2).ok_or(UNKNOWN_GROUP)?;
                self.back_reference(self.group_base + number as usize)
            }
            _ => {
                self.rest = before;
                let unit = self.perl_character()?;
                self.literal(unit)
            }
        })
    }

    fn delimited_reference(&mut self, close: &[u8]) -> Result<Node> {
        let name = self.until(close).ok_or(UNKNOWN_GROUP)?;
        self.reference(name)
    }

    /// A back-reference by name, by number, or by a negative distance.
    pub(super) fn reference(&mut self, name: &[u8]) -> Result<Node> {
        let name = String::from_utf8_lossy(name);
        let group = match name.parse::<i16>() {
            Ok(number @ 1..) => Some(self.group_base + number as usize),
            Ok(distance) => self.names.len().checked_add_signed(distance.into()).filter(|&group| group > 0),
            Err(_) => self.names.iter().rposition(|known| known.as_deref() == Some(&name)),
        };
        Ok(self.back_reference(group.ok_or(UNKNOWN_GROUP)?))
    }

    fn back_reference(&mut self, group: usize) -> Node {
        self.highest_reference = self.highest_reference.max(group);
        Node::BackReference { group, ignore_case: self.flags.ignore_case }
    }

    /// After a backslash, reads `d`, `W`, `p{Greek}` or the like. Reads nothing if there is none.
    fn class_escape(&mut self) -> Result<Option<Item>> {
        let letter = *self.rest.first().ok_or(TRAILING_BACKSLASH)?;
        if !matches!(letter, b'p' | b'P') {
            return Ok(escape_class(letter).inspect(|_| self.rest = &self.rest[1..]));
        }
        self.byte();
        let name = if self.eat("{") { self.until(b"}") } else { self.rest.split_off(..1) }.ok_or(BAD_PROPERTY)?;
        let negated = (letter == b'P') != name.starts_with(b"^");
        let name = String::from_utf8_lossy(name.strip_prefix(b"^").unwrap_or(name));
        if let Some(class) = Named::lookup(name.to_lowercase().as_bytes()) {
            return Ok(Some(Item::Named { class, negated }));
        }
        let table = unicode_table(&format!("\\{}{{{name}}}", if negated { 'P' } else { 'p' }));
        Ok(Some(Item::Table(table.ok_or(BAD_PROPERTY)?)))
    }

    /// After a backslash, reads an escape that names one character.
    fn perl_character(&mut self) -> Result<Unit> {
        let unit = self.unit().ok_or(TRAILING_BACKSLASH)?;
        let code = match unit.code() {
            'x' | 'u' if self.eat("{") => self.number(16, 8).filter(|_| self.eat("}")),
            'x' => self.number(16, 2).or(Some(0)),
            'u' => self.number(16, 4),
            '0' => self.number(8, 2).or(Some(0)),
            digit @ '1'..='7' => self.number(8, 2).map(|rest| (digit as u32 - '0' as u32) * 64 + rest),
            'e' => Some(0x1B),
            'c' => self.byte().map(|letter| u32::from(letter.to_ascii_uppercase() ^ 0x40)),
            letter if letter.is_ascii_alphanumeric() => control_character(letter as u8).map(u32::from),
            _ => return Ok(unit),
        };
        let unit = code.and_then(|code| match u8::try_from(code) {
            Ok(byte) if self.flags.bytes => Some(Unit::of_byte(byte)),
            _ => char::from_u32(code).map(Unit::Character),
        });
        unit.ok_or(Error("unrecognized character follows \\"))
    }

    pub(super) fn perl_bracket(&mut self) -> Result<Node> {
        if self.flags.class_operations
            && let Some(length) = compound_bracket_length(self.rest)
        {
            let (text, rest) = self.rest.split_at(length);
            self.rest = rest;
            let case = if self.flags.ignore_case { "(?i)" } else { "" };
            let table = unicode_table(&format!("{case}[{}", String::from_utf8_lossy(text)));
            return Ok(self.class(vec![Item::Table(table.ok_or(Error("invalid or empty character class"))?)], false));
        }
        let negated = self.eat("^");
        let mut items = Vec::new();
        while items.is_empty() || !self.eat("]") {
            let item = self.perl_bracket_member()?;
            match item {
                Item::Range(low, high) if low == high && self.sees_range_dash() => {
                    self.byte();
                    match self.perl_bracket_member()? {
                        Item::Range(high, _) if low <= high => items.push(Item::Range(low, high)),
                        Item::Range(..) => return Err(Error("range out of order in character class")),
                        class => items.extend([item, Item::Range('-', '-'), class]),
                    }
                }
                _ => items.push(item),
            }
        }
        Ok(self.class(items, negated))
    }

    fn perl_bracket_member(&mut self) -> Result<Item> {
        let before = self.rest;
        if self.eat("[:") {
            let negated = self.eat("^");
            match self.until(b":]").filter(|name| name.iter().all(u8::is_ascii_alphabetic)) {
                Some(b"ascii") if negated => return Ok(Item::Range('\u{80}', char::MAX)),
                Some(b"ascii") => return Ok(Item::Range('\0', '\x7F')),
                Some(name) => {
                    let class = if name == b"word" { Named::of_escape(b'w') } else { Named::lookup(name) };
                    return Ok(Item::Named { class: class.ok_or(Error("unknown POSIX class name"))?, negated });
                }
                None => self.rest = before,
            }
        }
        let mut unit = self.unit().ok_or(UNCLOSED_BRACKET)?;
        if unit == Unit::Character('\\') {
            if let Some(item) = self.class_escape()? {
                return Ok(item);
            }
            unit = self.perl_character()?;
        }
        Ok(Item::Range(unit.code(), unit.code()))
    }
}

/// After a `[`, the length up to and with its `]`, if there is another bracket or an operation between them.
fn compound_bracket_length(text: &[u8]) -> Option<usize> {
    // A `]` that comes first is a member.
    fn opened(text: &[u8]) -> &[u8] {
        text.strip_prefix(b"^]").or(text.strip_prefix(b"]")).unwrap_or(text)
    }
    let (mut rest, mut depth, mut is_compound) = (opened(text), 1_usize, false);
    while depth > 0 {
        rest = match rest {
            [] => return None,
            // Otherwise each of many unclosed brackets would be followed to the end.
            _ if depth > super::MAX_DEPTH => return None,
            [b'\\', _, rest @ ..] => rest,
            [b'[', rest @ ..] => {
                is_compound |= !rest.starts_with(b":");
                depth += 1;
                opened(rest)
            }
            [b']', rest @ ..] => {
                depth -= 1;
                rest
            }
            [first, rest @ ..] => {
                is_compound |= b"&-~".contains(first) && rest.first() == Some(first);
                rest
            }
        };
    }
    is_compound.then_some(text.len() - rest.len())
}
