//! Perl-style expressions: sequences, groups and repeats.
use super::{Parser, repeat};
use crate::tree::{Anchor, Isolation, Node};
use crate::{Error, Result};

pub(super) const UNKNOWN_GROUP: Error = Error("reference to non-existent subpattern");
const UNCLOSED: Error = Error("missing closing parenthesis");
const UNSUPPORTED: Error =
    Error("unrecognized character after (? (branch resets and flags other than imsx are not supported)");

impl Parser<'_> {
    pub(super) fn perl(&mut self) -> Result<Node> {
        let node = self.perl_choice()?;
        if !self.rest.is_empty() {
            return Err(Error("unmatched closing parenthesis"));
        }
        if self.highest_reference >= self.names.len() { Err(UNKNOWN_GROUP) } else { Ok(node) }
    }

    fn perl_choice(&mut self) -> Result<Node> {
        let outer_flags = self.flags;
        let mut branches = vec![self.perl_sequence()?];
        while self.eat("|") {
            branches.push(self.perl_sequence()?);
        }
        self.flags = outer_flags;
        Ok(Node::choice(branches))
    }

    fn perl_sequence(&mut self) -> Result<Node> {
        let mut nodes = Vec::new();
        loop {
            self.skip_comments();
            if matches!(self.rest, [] | [b'|' | b')', ..]) {
                return Ok(Node::sequence(nodes));
            }
            if let Some(bounds) = self.perl_repeat()? {
                let operand = nodes.pop().ok_or(Error("quantifier does not follow a repeatable item"))?;
                let greedy = !self.eat("?");
                let node = repeat(operand, bounds, greedy)?;
                nodes.push(if greedy && self.eat("+") {
                    Node::Isolated(Isolation::Atomic, Box::new(node))
                } else {
                    node
                });
            } else if self.eat("\\Q") {
                while !self.eat("\\E")
                    && let Some(unit) = self.unit()
                {
                    nodes.push(self.literal(unit));
                }
            } else {
                nodes.push(self.perl_atom()?);
            }
        }
    }

    fn skip_comments(&mut self) {
        loop {
            if self.flags.free_spacing {
                self.rest = self.rest.trim_ascii_start();
            }
            let close = match self.rest {
                [b'#', ..] if self.flags.free_spacing => b"\n",
                [b'(', b'?', b'#', ..] => b")",
                _ => return,
            };
            if self.until(close).is_none() {
                self.rest = &[];
            }
        }
    }

    fn perl_repeat(&mut self) -> Result<Option<(u32, Option<u32>)>> {
        let before = self.rest;
        let bounds = match self.byte() {
            Some(b'*') => Some((0, None)),
            Some(b'+') => Some((1, None)),
            Some(b'?') => Some((0, Some(1))),
            Some(b'{') if !self.sees(",}") => self.bounds("}"),
            _ => None,
        };
        match bounds {
            Some((min, Some(max))) if min > max => return Err(Error("numbers out of order in {} quantifier")),
            Some(_) => {}
            None => self.rest = before,
        }
        Ok(bounds)
    }

    fn perl_atom(&mut self) -> Result<Node> {
        let unit = self.unit().ok_or(UNCLOSED)?;
        Ok(match unit.code() {
            '.' => self.any_character(self.flags.dot_all),
            '^' => self.caret(),
            '$' => self.anchor(if self.flags.multi_line { Anchor::LineEnd } else { Anchor::TextEndOrFinalNewline }),
            '[' => self.perl_bracket()?,
            '\\' => self.perl_escape()?,
            '(' => {
                let group = self.perl_group()?;
                self.eat(")").then_some(group).ok_or(UNCLOSED)?
            }
            _ => self.literal(unit),
        })
    }

    /// Reads what stands between a pair of parentheses.
    fn perl_group(&mut self) -> Result<Node> {
        if self.eat("*SKIP") {
            return Ok(Node::Skip);
        }
        if self.eat("*FAIL") || self.eat("*F") {
            return Ok(self.class(Vec::new(), false));
        }
        if self.sees("*") {
            return Err(Error("the only verbs that are supported are (*SKIP) and (*FAIL)"));
        }
        if !self.eat("?") {
            return self.group(None, Self::perl_choice);
        }
        for (mark, isolation) in [
            (">", Isolation::Atomic),
            ("=", Isolation::Ahead { negated: false }),
            ("!", Isolation::Ahead { negated: true }),
            ("<=", Isolation::Behind { negated: false }),
            ("<!", Isolation::Behind { negated: true }),
        ] {
            if self.eat(mark) {
                let node = self.nested(Self::perl_choice)?;
                if matches!(isolation, Isolation::Behind { .. }) && node.length_bounds().1 > 1024 {
                    return Err(Error("length of lookbehind assertion is not limited"));
                }
                return Ok(Node::Isolated(isolation, Box::new(node)));
            }
        }
        for (open, close) in [("<", b">"), ("P<", b">"), ("'", b"'")] {
            if self.eat(open) {
                let name =
                    self.until(close).filter(|name| !name.is_empty()).ok_or(Error("subpattern name expected"))?;
                return self.group(Some(String::from_utf8_lossy(name).into_owned()), Self::perl_choice);
            }
        }
        if self.eat("(") {
            return self.nested(Self::perl_conditional);
        }
        if self.eat("R") {
            return Ok(Node::Call(0));
        }
        let is_reference = self.eat("P=");
        if is_reference || self.eat("&") || self.eat("P>") || self.rest.first().is_some_and(u8::is_ascii_digit) {
            let (name, rest) = self.rest.split_at(memchr::memchr(b')', self.rest).ok_or(UNCLOSED)?);
            self.rest = rest;
            return match self.reference(name) {
                _ if name == b"0" && !is_reference => Ok(Node::Call(0)),
                Ok(Node::BackReference { group, .. }) if !is_reference => Ok(Node::Call(group)),
                reference => reference,
            };
        }
        self.perl_flags()
    }

    /// Reads `1)yes|no`, as a choice in which each branch first tests the group.
    fn perl_conditional(&mut self) -> Result<Node> {
        if self.sees("?") || self.sees("*") {
            return Err(Error("the only condition that is supported is that a group has matched"));
        }
        let name = match self.until(b")").ok_or(UNCLOSED)? {
            [b'<', name @ .., b'>'] | [b'\'', name @ .., b'\''] => name,
            b"DEFINE" => return repeat(self.perl_choice()?, (0, Some(0)), true),
            name => name,
        };
        let Node::BackReference { group, .. } = self.reference(name)? else { return Err(UNKNOWN_GROUP) };
        let outer_flags = self.flags;
        let yes = self.perl_sequence()?;
        let no = if self.eat("|") { self.perl_sequence()? } else { Node::EMPTY };
        self.flags = outer_flags;
        if self.sees("|") {
            return Err(Error("conditional subpattern contains more than two branches"));
        }
        let branch = |negated, node| Node::Sequence(vec![Node::HasMatched { group, negated }, node]);
        Ok(Node::Choice(vec![branch(false, yes), branch(true, no)]))
    }

    /// Reads `i-s` or `i-s:pattern`. Without a pattern, the flags last until the enclosing group ends.
    fn perl_flags(&mut self) -> Result<Node> {
        let (outer_flags, mut enable) = (self.flags, true);
        while !self.sees(")") {
            match self.byte().ok_or(UNCLOSED)? {
                b'i' => self.flags.ignore_case = enable,
                b'm' => self.flags.multi_line = enable,
                b's' => self.flags.dot_all = enable,
                b'x' => self.flags.free_spacing = enable,
                b'u' if enable => {}
                b'-' => enable = false,
                b':' => {
                    let node = self.nested(Self::perl_choice);
                    self.flags = outer_flags;
                    return node;
                }
                _ => return Err(UNSUPPORTED),
            }
        }
        Ok(Node::EMPTY)
    }
}
