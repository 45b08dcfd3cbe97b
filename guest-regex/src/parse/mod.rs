//! From pattern text to a tree: the state and the pieces that all syntaxes share.
mod perl;
mod perl_escape;
mod posix;
mod posix_bracket;

use crate::class::{Class, Item, Named};
use crate::tree::{Anchor, Isolation, Node};
use crate::{Error, Flags, Result, Syntax};
use std::rc::Rc;

/// Bounds the recursion of everything that walks a tree.
const MAX_DEPTH: usize = 100;
const MAX_REPEAT: u32 = 32767;

/// A tree, and the names of its groups from group 0 on.
pub struct Parsed {
    pub tree: Node,
    pub names: Vec<Option<String>>,
}

/// Parses patterns into one tree that matches what any of them does.
pub fn parse(patterns: &[&[u8]], syntax: Syntax, flags: Flags) -> Result<Parsed> {
    let mut parser = Parser {
        rest: &[],
        syntax,
        flags,
        names: vec![None],
        group_base: 0,
        open_groups: Vec::new(),
        depth: 0,
        highest_reference: 0,
    };
    let mut trees = Vec::new();
    for pattern in patterns {
        (parser.rest, parser.flags, parser.group_base) = (pattern, flags, parser.names.len() - 1);
        trees.push(match syntax {
            Syntax::Fixed => parser.fixed(),
            Syntax::Perl => parser.perl()?,
            _ => parser.posix_choice()?,
        });
    }
    let mut tree = Node::choice(trees);
    let has_call = tree.any(&|node| matches!(node, Node::Call(_)));
    if has_call && tree.any(&|node| matches!(node, Node::BackReference { .. } | Node::HasMatched { .. })) {
        return Err(Error("recursion together with back-references is not supported"));
    }
    if has_call {
        // Recursion into the whole pattern leaves out the anchors that are added next.
        tree = Node::Group(0, Box::new(tree));
    }
    if flags.whole_line {
        tree = Node::Sequence(vec![parser.anchor(Anchor::TextStart), tree, parser.anchor(Anchor::TextEnd)]);
    } else if flags.whole_word {
        tree = Node::Sequence(vec![Node::Anchor(Anchor::NoWordBefore), tree, Node::Anchor(Anchor::NoWordAfter)]);
    }
    Ok(Parsed { tree, names: parser.names })
}

/// One character of a pattern.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Character(char),
    /// A byte that is not ASCII, and not part of a character.
    Byte(u8),
}

impl Unit {
    fn of_byte(byte: u8) -> Unit {
        if byte.is_ascii() { Unit::Character(char::from(byte)) } else { Unit::Byte(byte) }
    }

    fn code(self) -> char {
        match self {
            Unit::Character(character) => character,
            Unit::Byte(byte) => char::from(byte),
        }
    }
}

struct Parser<'p> {
    rest: &'p [u8],
    syntax: Syntax,
    flags: Flags,
    names: Vec<Option<String>>,
    /// How many groups earlier patterns had: each pattern numbers its own from 1.
    group_base: usize,
    open_groups: Vec<usize>,
    depth: usize,
    highest_reference: usize,
}

impl Parser<'_> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    fn sees(&self, prefix: &str) -> bool {
        self.rest.starts_with(prefix.as_bytes())
    }

    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn unit(&mut self) -> Option<Unit> {
        match bstr::decode_utf8(self.rest) {
            (Some(character), width) if !self.flags.bytes => {
                self.rest = &self.rest[width..];
                Some(Unit::Character(character))
            }
            _ => self.byte().map(Unit::of_byte),
        }
    }

    fn number(&mut self, radix: u32, most_digits: usize) -> Option<u32> {
        let digits = self.rest.iter().take(most_digits).map_while(|&byte| char::from(byte).to_digit(radix));
        let (count, value) = digits
            .fold((0, 0u32), |(count, value), digit| (count + 1, value.saturating_mul(radix).saturating_add(digit)));
        self.rest = &self.rest[count..];
        (count > 0).then_some(value)
    }

    /// Reads `2`, `2,`, `,5` or `2,5` and then `close`. Reads nothing if they are not there.
    fn bounds(&mut self, close: &str) -> Option<(u32, Option<u32>)> {
        let before = self.rest;
        let min = self.number(10, usize::MAX);
        let bounds = if self.eat(",") {
            Some((min.unwrap_or(0), self.number(10, usize::MAX)))
        } else {
            min.map(|min| (min, Some(min)))
        };
        if bounds.is_some() && self.eat(close) {
            return bounds;
        }
        self.rest = before;
        None
    }

    fn fixed(&mut self) -> Node {
        if !self.flags.ignore_case && !self.rest.contains(&b'\n') {
            return Node::Literal(self.rest.to_vec());
        }
        Node::sequence(std::iter::from_fn(|| self.unit().map(|unit| self.literal(unit))).collect())
    }

    fn literal(&self, unit: Unit) -> Node {
        match unit {
            Unit::Byte(byte) => Node::Literal(vec![byte]),
            Unit::Character(character) => {
                let has_case = character.is_lowercase() || character.is_uppercase();
                if (self.flags.ignore_case && has_case) || (self.flags.per_line && character == '\n') {
                    return self.class(vec![Item::Range(character, character)], false);
                }
                Node::Literal(character.encode_utf8(&mut [0; 4]).as_bytes().to_vec())
            }
        }
    }

    fn class(&self, items: Vec<Item>, negated: bool) -> Node {
        Node::Class(Rc::new(Class::new(items, negated, &self.flags)))
    }

    fn any_character(&self, newline_too: bool) -> Node {
        let ends = [(!newline_too).then_some('\n'), (!newline_too && self.flags.crlf).then_some('\r')];
        self.class(ends.into_iter().flatten().map(|end| Item::Range(end, end)).collect(), true)
    }

    fn anchor(&self, anchor: Anchor) -> Node {
        let anchor = match anchor {
            Anchor::TextStart if self.flags.per_line => Anchor::LineStart,
            Anchor::TextEnd | Anchor::TextEndOrFinalNewline if self.flags.per_line => Anchor::LineEnd,
            anchor => anchor,
        };
        if anchor != Anchor::LineEnd || !self.flags.crlf {
            return Node::Anchor(anchor);
        }
        let carriage_return = || Node::Literal(vec![b'\r']);
        let before_it = Node::Sequence(vec![carriage_return(), Node::Anchor(anchor)]);
        let not_after_it = Node::Isolated(Isolation::Behind { negated: true }, Box::new(carriage_return()));
        Node::Choice(vec![
            Node::Isolated(Isolation::Ahead { negated: false }, Box::new(before_it)),
            Node::Sequence(vec![Node::Anchor(anchor), not_after_it]),
        ])
    }

    fn caret(&self) -> Node {
        self.anchor(if self.flags.multi_line { Anchor::LineStart } else { Anchor::TextStart })
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Result<Node>) -> Result<Node> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Error::TOO_BIG);
        }
        let node = parse(self)?;
        self.depth -= 1;
        Ok(node)
    }

    fn group(&mut self, name: Option<String>, parse: fn(&mut Self) -> Result<Node>) -> Result<Node> {
        let index = self.names.len();
        self.names.push(name);
        self.open_groups.push(index);
        let node = self.nested(parse)?;
        self.open_groups.pop();
        Ok(Node::Group(index, Box::new(node)))
    }
}

/// The class of an escape such as `\w`; a capital letter negates it.
fn escape_class(letter: u8) -> Option<Item> {
    Named::of_escape(letter).map(|class| Item::Named { class, negated: letter.is_ascii_uppercase() })
}

fn control_character(letter: u8) -> Option<u8> {
    let index = b"abtnvfr".iter().position(|&known| known == letter)?;
    Some(7 + index as u8)
}

fn repeat(node: Node, (min, max): (u32, Option<u32>), greedy: bool) -> Result<Node> {
    if max.unwrap_or(min).max(min) > MAX_REPEAT || node.depth() > 2 * MAX_DEPTH {
        return Err(Error::TOO_BIG);
    }
    Ok(Node::Repeat { node: Box::new(node), min, max, greedy })
}
