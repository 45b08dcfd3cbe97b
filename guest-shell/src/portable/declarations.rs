//! Reads the lines of `declare -p` that the first release saved variables as.
//!
//! ```text
//! shopt -s extglob
//! declare -ax list=([0]="a \"b\"" [5]=$'c\n')
//! declare -- empty
//! function f () ...
//! ```
//!
//! Each declaration is one line, since a value with a line end in it is written as `$'...'`.

use guest_kernel::protocol::portable::{Element, ShellRecord, VariableKind};
use memchr::{memchr, memmem};

use super::PIECE;
use crate::text::parse_integer;

const BEFORE: &[u8] = b"shopt -s extglob\n";
const START: &[u8] = b"declare -";

/// The declarations in `script`, and a script of all else.
pub fn split(script: &[u8]) -> (&[u8], Vec<u8>) {
    let start = memmem::find(script, BEFORE).map_or(script.len(), |at| at + BEFORE.len());
    let mut end = start;
    while script[end..].starts_with(START) {
        end = memchr(b'\n', &script[end..]).map_or(script.len(), |at| end + at + 1);
    }
    (&script[start..end], [&script[..start], &script[end..]].concat())
}

pub struct Declarations<'a> {
    rest: &'a [u8],
    /// Of the variable whose value comes next.
    kind: VariableKind,
    /// Falls, since the keys of an associative array were written with the newest first.
    position: i64,
}

impl<'a> Declarations<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text, kind: VariableKind::Declared, position: 0 }
    }

    fn eat(&mut self, prefix: &[u8]) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, ends: &[u8]) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(self.rest.iter().take_while(|byte| !ends.contains(byte)).count());
        self.rest = rest;
        taken
    }

    fn variable(&mut self) -> Option<ShellRecord> {
        while !self.eat(START) {
            self.until(b"\n");
            self.eat(b"\n").then_some(())?;
        }
        let attributes = self.until(b" \n");
        self.eat(b" ");
        let name = self.until(b"=\n");
        self.kind = match (self.eat(b"="), self.eat(b"(")) {
            (false, _) => VariableKind::Declared,
            (true, false) => VariableKind::Scalar,
            (true, true) if attributes.contains(&b'A') => VariableKind::Associative { growths: 0 },
            (true, true) => VariableKind::Indexed,
        };
        self.position = i64::from(i32::MAX);
        Some(ShellRecord::Variable {
            name: name.to_vec().into(),
            attributes: attributes.to_vec().into(),
            kind: self.kind,
        })
    }

    fn elements(&mut self) -> Vec<Element> {
        let (mut elements, before) = (Vec::new(), self.rest.len());
        while before - self.rest.len() < PIECE {
            if !self.eat(b"[") {
                self.kind = VariableKind::Declared;
                break;
            }
            let key = self.text();
            self.eat(b"]=");
            let text = self.text().into();
            self.eat(b" ");
            self.position -= 1;
            elements.push(match self.kind {
                VariableKind::Indexed => {
                    Element { position: parse_integer(&key).unwrap_or(0), text, ..Element::default() }
                }
                _ => Element { position: self.position, key: key.into(), text },
            });
        }
        elements
    }

    /// `"..."`, `$'...'`, or a key that needs no quotes.
    fn text(&mut self) -> Vec<u8> {
        let closer = match () {
            () if self.eat(b"\"") => b'"',
            () if self.eat(b"$'") => b'\'',
            () => return self.until(b"]\n").to_vec(),
        };
        let mut text = self.until(&[closer, b'\\']).to_vec();
        while self.eat(b"\\") {
            let (byte, length) = match *self.rest {
                [high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] if closer == b'\'' => {
                    ((high & 7) << 6 | (middle & 7) << 3 | (low & 7), 3)
                }
                [letter, ..] => (memchr(letter, b"abtnvfrE").map_or(letter, |at| b"\x07\x08\t\n\x0b\x0c\r\x1b"[at]), 1),
                [] => break,
            };
            self.rest = &self.rest[length..];
            text.push(byte);
            text.extend_from_slice(self.until(&[closer, b'\\']));
        }
        self.eat(&[closer]);
        text
    }
}

impl Iterator for Declarations<'_> {
    type Item = ShellRecord;

    fn next(&mut self) -> Option<ShellRecord> {
        match self.kind {
            VariableKind::Declared | VariableKind::Dynamic => self.variable(),
            VariableKind::Scalar => {
                self.kind = VariableKind::Declared;
                Some(ShellRecord::Elements(vec![Element { text: self.text().into(), ..Element::default() }]))
            }
            VariableKind::Indexed | VariableKind::Associative { .. } => Some(ShellRecord::Elements(self.elements())),
        }
    }
}
