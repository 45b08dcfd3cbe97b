//! Addresses, and the regular expressions in them.
use super::{Parsed, Parser};
use crate::script::{Address, Pattern, RangeEnd, Selector};
use guest_regex::{Flags, Regex};

impl Parser<'_> {
    pub(super) fn selector(&mut self) -> Parsed<Selector> {
        if self.eat(b'+') || self.eat(b'~') {
            self.number();
            return Err("invalid usage of +N or ~N as first address".into());
        }
        let Some(first) = self.address()? else { return Ok(Selector::Always) };
        self.skip_blanks();
        if !self.eat(b',') {
            return Ok(Selector::One(first));
        }
        self.skip_blanks();
        let end = if self.eat(b'+') {
            RangeEnd::After(self.spaced_number())
        } else if self.eat(b'~') {
            RangeEnd::Multiple(self.spaced_number())
        } else if let Some(address) = self.address()? {
            RangeEnd::At(address)
        } else {
            self.byte();
            return Err("unexpected ','".into());
        };
        Ok(Selector::Range(first, end))
    }

    fn spaced_number(&mut self) -> u64 {
        self.skip_blanks();
        self.number().unwrap_or(0)
    }

    fn address(&mut self) -> Parsed<Option<Address>> {
        const UNTERMINATED: &str = "unterminated address regex";
        if let Some(first) = self.number() {
            self.skip_blanks();
            let step = if self.eat(b'~') { self.spaced_number() } else { 0 };
            return Ok(Some(if step == 0 { Address::Line(first) } else { Address::Step { first, step } }));
        }
        if self.eat(b'$') {
            return Ok(Some(Address::Last));
        }
        if !self.eat(b'\\') && self.peek() != Some(b'/') {
            return Ok(None);
        }
        let delimiter = self.byte().ok_or(UNTERMINATED)?;
        let pattern = self.delimited_pattern(delimiter).ok_or(UNTERMINATED)?;
        let mut flags = Flags::default();
        loop {
            self.skip_blanks();
            if self.eat(b'I') {
                flags.ignore_case = true;
            } else if self.eat(b'M') {
                flags.multi_line = true;
            } else {
                return Ok(Some(Address::Match(self.compile(&pattern, flags)?)));
            }
        }
    }

    pub(super) fn compile(&self, pattern: &[u8], flags: Flags) -> Parsed<Pattern> {
        if pattern.is_empty() {
            return if flags == Flags::default() {
                Ok(None)
            } else {
                Err("cannot specify modifiers on empty regexp".into())
            };
        }
        let is_basic = self.options.syntax == guest_regex::Syntax::Basic;
        self.refuse_escapes(pattern, if is_basic { b"wWsSbB<>`'+?|" } else { b"wWsSbB<>`'" })?;
        let flags = Flags { sed_escapes: true, bytes: self.options.bytes, ..flags };
        Regex::cached(pattern, self.options.syntax, flags).map(Some).map_err(|error| error.to_string())
    }

    /// With `--posix`, GNU sed reads these as plain characters, which is seldom what was meant.
    pub(super) fn refuse_escapes(&self, mut text: &[u8], extensions: &[u8]) -> Parsed<()> {
        while let Some(&byte) = text.split_off_first().filter(|_| self.options.posix) {
            if byte == b'\\'
                && let Some(&escaped) = text.split_off_first().filter(|escaped| extensions.contains(escaped))
            {
                return Err(format!("\\{} is GNU's own, and --posix was given", char::from(escaped)));
            }
        }
        Ok(())
    }
}
