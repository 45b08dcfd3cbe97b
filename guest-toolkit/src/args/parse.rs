//! Reads a command line as GNU's `getopt_long` does.

use bstr::ByteSlice;

use super::Spec;
use crate::{Error, Result, quote};

pub(crate) enum Parsed {
    Run,
    Help,
    Version,
}

type Setter<'a> = &'a mut dyn FnMut(Option<usize>, usize, &[u8]) -> Result<(), String>;

struct Parser<'a> {
    spec: &'a Spec,
    args: std::slice::Iter<'a, Vec<u8>>,
    set: Setter<'a>,
    position: usize,
    operands: usize,
}

pub(crate) fn parse<'a>(spec: &'a Spec, args: &'a [Vec<u8>], set: Setter<'a>) -> Result<Parsed> {
    let is_request = matches!(args, [only] if only == b"--help" || only == b"--version");
    let mut options_ended = spec.raw && !is_request;
    let mut parser = Parser { spec, args: args.iter(), set, position: 0, operands: 0 };
    while let Some(arg) = parser.args.next() {
        match arg.as_slice() {
            _ if options_ended => parser.operand(arg)?,
            b"--" => options_ended = true,
            [b'-', b'-', option @ ..] => match parser.long_option(option)? {
                Parsed::Run => {}
                request => return Ok(request),
            },
            [b'-', letters @ ..] if !(letters.is_empty() || spec.negative_operands && is_number(letters)) => {
                parser.short_options(letters)?;
            }
            _ => {
                parser.operand(arg)?;
                options_ended = spec.options_first;
            }
        }
    }
    match &spec.operands {
        Some(operands) if parser.operands == 0 && operands.required => Err(Error::usage("missing operand")),
        Some(operands) if parser.operands == 0 => {
            operands.default.map_or(Ok(()), |default| parser.operand(default.as_bytes()))?;
            Ok(Parsed::Run)
        }
        _ => Ok(Parsed::Run),
    }
}

fn is_number(text: &[u8]) -> bool {
    matches!(text, [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..])
}

impl Parser<'_> {
    fn store(&mut self, flag: Option<usize>, value: &[u8]) -> Result {
        self.position += 1;
        (self.set)(flag, self.position, value).map_err(|message| Error::Status(self.spec.usage_status(), message))
    }

    fn operand(&mut self, value: &[u8]) -> Result {
        if self.spec.operands.is_none() {
            return Err(Error::Usage(format!("extra operand {}", quote(value))));
        }
        self.operands += 1;
        self.store(None, value)
    }

    /// Stores a flag's values, the first of which may be `attached`. False if some are missing.
    fn take_values(&mut self, index: usize, mut attached: Option<&[u8]>) -> Result<bool> {
        let flag = &self.spec.flags[index];
        attached = attached.or(flag.implicit.map(str::as_bytes)).or((flag.count == 0).then_some(b""));
        for _ in 0..flag.count.max(1) {
            let Some(value) = attached.take().or_else(|| self.args.next().map(Vec::as_slice)) else {
                return Ok(false);
            };
            self.store(Some(index), value)?;
        }
        Ok(true)
    }

    fn short_options(&mut self, mut letters: &[u8]) -> Result {
        let flags = self.spec.flags;
        while let Some((&letter, rest)) = letters.split_first() {
            let Some(index) = flags.iter().position(|flag| flag.shorts.as_bytes().contains(&letter)) else {
                letters = self.number_option(letters)?;
                continue;
            };
            let takes_value = flags[index].count > 0;
            if !self.take_values(index, (takes_value && !rest.is_empty()).then_some(rest))? {
                return Err(Error::Usage(format!("option requires an argument -- '{}'", char::from(letter))));
            }
            letters = if takes_value { &[] } else { rest };
        }
        Ok(())
    }

    /// Reads the digits that start `letters`, and returns the rest.
    fn number_option<'l>(&mut self, letters: &'l [u8]) -> Result<&'l [u8]> {
        let (digits, rest) = letters.split_at(letters.iter().take_while(|letter| letter.is_ascii_digit()).count());
        match self.spec.flags.iter().position(|flag| flag.longs.contains(&self.spec.number)) {
            Some(index) if !digits.is_empty() => self.store(Some(index), digits).map(|()| rest),
            _ => Err(Error::Usage(format!("invalid option -- '{}'", letters.chars().next().unwrap_or_default()))),
        }
    }

    fn long_option(&mut self, option: &[u8]) -> Result<Parsed> {
        let (name, attached) = option.split_once_str("=").map_or((option, None), |(name, value)| (name, Some(value)));
        let flags = self.spec.flags.iter().enumerate();
        let longs = flags.flat_map(|(index, flag)| flag.longs.iter().map(move |&long| (index, long)));
        let exact = longs.clone().find(|(_, long)| long.as_bytes() == name);
        let mut started = longs.filter(|(_, long)| long.as_bytes().starts_with(name));
        let (index, long) = match (exact, name) {
            (Some(found), _) => found,
            (None, b"help") => return Ok(Parsed::Help),
            (None, b"version") => return Ok(Parsed::Version),
            (None, _) => match started.next() {
                Some(first) if started.all(|(index, _)| index == first.0) => first,
                Some(_) => return Err(Error::Usage(format!("option '--{}' is ambiguous", name.as_bstr()))),
                None => return Err(Error::Usage(format!("unrecognized option '--{}'", option.as_bstr()))),
            },
        };
        if attached.is_some() && self.spec.flags[index].count == 0 {
            return Err(Error::Usage(format!("option '--{long}' doesn't allow an argument")));
        }
        if !self.take_values(index, attached)? {
            return Err(Error::Usage(format!("option '--{long}' requires an argument")));
        }
        Ok(Parsed::Run)
    }
}
