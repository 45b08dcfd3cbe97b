//! The options and operands of a builtin.

use std::fmt::Display;

use super::Args;
use crate::context::Context;
use crate::expand::{self, Progress};
use crate::flow::{Flow, Unwind};
use crate::io::Io;

pub struct Flags<'a> {
    /// One bit for each ASCII letter given after a `-`.
    given: u128,
    values: Vec<(u8, &'a [u8])>,
    pub operands: Args<'a>,
}

impl<'a> Flags<'a> {
    /// `letters` is as for `getopts`: a colon follows each letter that takes a value.
    pub fn parse(io: &mut Io, mut args: Args<'a>, letters: &str) -> Flow<Self> {
        let (mut given, mut values) = (0, Vec::new());
        while let [first, rest @ ..] = args
            && let [b'-', cluster @ ..] = &first[..]
            && !cluster.is_empty()
        {
            args = rest;
            if cluster == b"-" {
                break;
            }
            for (index, &letter) in cluster.iter().enumerate() {
                let Some(at) = letters.bytes().position(|known| known == letter && known != b':') else {
                    return misused(io, format_args!("-{}: invalid option", char::from(letter)));
                };
                given |= 1 << letter;
                if letters[at + 1..].starts_with(':') {
                    let attached = Some(&cluster[index + 1..]).filter(|value| !value.is_empty());
                    let Some(value) = attached.or_else(|| args.split_off_first().map(Vec::as_slice)) else {
                        return misused(io, format_args!("-{}: option requires an argument", char::from(letter)));
                    };
                    values.push((letter, value));
                    break;
                }
            }
        }
        Ok(Self { given, values, operands: args })
    }

    pub fn has(&self, letter: u8) -> bool {
        self.given >> letter & 1 == 1
    }

    /// The last value given for `letter`.
    pub fn value(&self, letter: u8) -> Option<&'a [u8]> {
        self.values.iter().rfind(|(other, _)| *other == letter).map(|(_, value)| *value)
    }
}

/// Reports a wrong use of the running builtin, with its synopsis.
pub fn misused<T>(io: &mut Io, message: impl Display) -> Flow<T> {
    io.complain(message);
    usage(io)
}

pub fn usage<T>(io: &mut Io) -> Flow<T> {
    if let Some(builtin) = io.builtin().and_then(|name| super::find(name.as_bytes())) {
        io.write_error(format!("{0}: usage: {0} {1}\n", builtin.name, builtin.usage));
    }
    Err(Unwind::Usage)
}

/// Runs `action` on every operand, and gives status 1 if it failed on any.
pub fn for_each<T>(operands: impl IntoIterator<Item = T>, mut action: impl FnMut(T) -> Flow<()>) -> Flow {
    let mut status = 0;
    for operand in operands {
        match action(operand) {
            Err(Unwind::Abort) => status = 1,
            outcome => outcome?,
        }
    }
    Ok(status)
}

/// [`for_each`] for an `expanding` builtin. If its step is run again, the operands that were done are not.
pub fn for_each_once<T>(
    cx: &mut Context,
    operands: impl IntoIterator<Item = T>,
    mut action: impl FnMut(&mut Context, T) -> Flow<()>,
) -> Flow {
    let Progress { done, mut status } = expand::resume(cx);
    for (done, operand) in operands.into_iter().enumerate().skip(done) {
        expand::checkpoint(cx, Progress { done, status });
        status |= for_each([operand], |operand| action(cx, operand))?;
    }
    Ok(status)
}
