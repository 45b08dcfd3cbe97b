//! The right-hand side of `s`: parsing it, and expanding it for a match.
use crate::parse::character_escape;
use guest_regex::Captures;
use guest_text::utf8;
use guest_toolkit::prelude::Context;

/// The most that is copied without a pause.
pub const LONG_COPY: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Case {
    Keep,
    Upper,
    Lower,
}

enum Part {
    Text(Vec<u8>),
    Group(usize),
    /// `\U`, `\L` and `\E`
    FromHere(Case),
    /// `\u` and `\l`
    NextCharacter(Case),
}

pub struct Replacement {
    parts: Vec<Part>,
    pub highest_group: usize,
}

impl Replacement {
    pub fn parse(mut rest: &[u8]) -> Replacement {
        let mut replacement = Replacement { parts: Vec::new(), highest_group: 0 };
        while let Some(&byte) = rest.split_off_first() {
            match byte {
                b'&' => replacement.parts.push(Part::Group(0)),
                b'\\' => match character_escape(&mut rest) {
                    Some(byte) => replacement.push_byte(byte),
                    None => replacement.push_escape(rest.split_off_first().copied().unwrap_or(b'\\')),
                },
                _ => replacement.push_byte(byte),
            }
        }
        replacement
    }

    fn push_byte(&mut self, byte: u8) {
        match self.parts.last_mut() {
            Some(Part::Text(text)) => text.push(byte),
            _ => self.parts.push(Part::Text(vec![byte])),
        }
    }

    fn push_escape(&mut self, letter: u8) {
        let part = match letter {
            b'0'..=b'9' => {
                self.highest_group = self.highest_group.max(usize::from(letter - b'0'));
                Part::Group(usize::from(letter - b'0'))
            }
            b'U' => Part::FromHere(Case::Upper),
            b'L' => Part::FromHere(Case::Lower),
            b'E' => Part::FromHere(Case::Keep),
            b'u' => Part::NextCharacter(Case::Upper),
            b'l' => Part::NextCharacter(Case::Lower),
            _ => return self.push_byte(letter),
        };
        self.parts.push(part);
    }

    /// The most that a match of this length expands to, unless a change of case lengthens it.
    pub fn length_for(&self, matched: usize) -> usize {
        let length = |part: &Part| match part {
            Part::Text(text) => text.len(),
            Part::Group(_) => matched,
            Part::FromHere(_) | Part::NextCharacter(_) => 0,
        };
        self.parts.iter().map(length).fold(0, usize::saturating_add)
    }

    /// Appends the replacement for the match `whole` in `text`. `captures` is read only for groups from 1 on.
    pub fn expand(&self, text: &[u8], whole: &[u8], captures: &Captures, out: &mut Vec<u8>) {
        self.for_each_piece(text, whole, captures, |piece, case| append_in_case(piece, case, out));
    }

    /// As [`Replacement::expand`], for a match so long that copying it must give others a turn.
    pub async fn expand_pausing(
        &self,
        cx: &Context,
        text: &[u8],
        whole: &[u8],
        captures: &Captures,
        out: &mut Vec<u8>,
    ) {
        let mut pieces = Vec::new();
        self.for_each_piece(text, whole, captures, |piece, case| pieces.push((piece, case)));
        for (mut piece, case) in pieces {
            while !piece.is_empty() {
                // A change of case needs whole characters.
                let rest_of_character = piece.iter().skip(LONG_COPY).take(3).take_while(|&&byte| byte & 0xC0 == 0x80);
                let (first, rest) = piece.split_at(piece.len().min(LONG_COPY + rest_of_character.count()));
                append_in_case(first, case, out);
                cx.tick((first.len() / 64) as u32).await;
                piece = rest;
            }
        }
    }

    #[inline]
    fn for_each_piece<'t>(
        &'t self,
        text: &'t [u8],
        whole: &'t [u8],
        captures: &Captures,
        mut emit: impl FnMut(&'t [u8], Case),
    ) {
        let (mut case, mut next_case) = (Case::Keep, Case::Keep);
        for part in &self.parts {
            let mut piece = match part {
                Part::Text(text) => text,
                Part::Group(0) => whole,
                Part::Group(group) => captures.text(text, *group),
                Part::FromHere(wanted) => {
                    case = *wanted;
                    continue;
                }
                Part::NextCharacter(wanted) => {
                    next_case = *wanted;
                    continue;
                }
            };
            if next_case != Case::Keep && !piece.is_empty() {
                let (first, rest) = piece.split_at(utf8::first_length(piece));
                emit(first, std::mem::replace(&mut next_case, Case::Keep));
                piece = rest;
            }
            emit(piece, case);
        }
    }
}

fn append_in_case(text: &[u8], case: Case, out: &mut Vec<u8>) {
    let convert = match case {
        Case::Keep => return out.extend_from_slice(text),
        Case::Upper => utf8::to_upper,
        Case::Lower => utf8::to_lower,
    };
    for chunk in text.utf8_chunks() {
        chunk.valid().chars().for_each(|character| utf8::encode(convert(character.into()), out));
        out.extend_from_slice(chunk.invalid());
    }
}
