//! From script text to instructions.
mod action;
mod address;
mod text;

pub use text::character_escape;

use crate::script::{Action, Instruction, Script, Selector};
use guest_regex::Syntax;
use std::collections::BTreeMap;

/// One `-e` expression, or the contents of one `-f` file.
pub struct Source {
    pub text: Vec<u8>,
    pub file_name: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub syntax: Syntax,
    /// The locale's characters are bytes.
    pub bytes: bool,
    /// Refuse commands that read files, write files or run programs.
    pub sandbox: bool,
    pub posix: bool,
}

pub struct ParseError {
    pub message: String,
    pub status: u8,
}

/// What is wrong at the parser's position.
type Parsed<T> = Result<T, String>;

struct Parser<'s> {
    text: &'s [u8],
    rest: &'s [u8],
    options: Options,
    script: Script,
    /// Each `{` that is still open: its instruction, and its offset in the text.
    open_blocks: Vec<(usize, usize)>,
    labels: BTreeMap<&'s [u8], usize>,
    jumps: Vec<(usize, &'s [u8])>,
}

pub fn parse(sources: &[Source], options: Options) -> Result<Script, ParseError> {
    let text = sources.iter().map(|source| &source.text[..]).collect::<Vec<_>>().join(&b'\n');
    let script = Script { quiet: text == b"#n" || text.starts_with(b"#n\n"), ..Script::default() };
    let mut parser = Parser {
        text: &text,
        rest: &text,
        options,
        script,
        open_blocks: Vec::new(),
        labels: BTreeMap::new(),
        jumps: Vec::new(),
    };
    let error_at = |offset, has_column, message| ParseError {
        message: format!("{}: {message}", locate(sources, offset, has_column)),
        status: 1,
    };
    parser.instructions().map_err(|message| error_at(parser.offset(), true, message))?;
    if let Some(&(_, offset)) = parser.open_blocks.last() {
        return Err(error_at(offset, false, "unmatched '{'".into()));
    }
    parser.link()
}

/// Describes an offset into the joined sources.
fn locate(sources: &[Source], mut offset: usize, has_column: bool) -> String {
    let mut expressions = 0;
    for source in sources {
        expressions += usize::from(source.file_name.is_none());
        let Some(before) = source.text.get(..offset) else {
            offset -= source.text.len() + 1;
            continue;
        };
        return match &source.file_name {
            Some(name) => format!("file {name} line {}", 1 + memchr::memchr_iter(b'\n', before).count()),
            None => format!("-e expression #{expressions}, char {}", if has_column { offset } else { 0 }),
        };
    }
    String::new()
}

impl<'s> Parser<'s> {
    fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    fn peek(&self) -> Option<u8> {
        self.rest.first().copied()
    }

    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.peek() == Some(byte) && self.byte().is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'s [u8] {
        let (taken, rest) = self.rest.split_at(self.rest.iter().take_while(|&&byte| wanted(byte)).count());
        self.rest = rest;
        taken
    }

    fn skip_blanks(&mut self) {
        self.take_while(|byte| matches!(byte, b' ' | b'\t'));
    }

    fn number(&mut self) -> Option<u64> {
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        let value =
            digits.iter().fold(0u64, |value, digit| value.saturating_mul(10).saturating_add(u64::from(digit - b'0')));
        (!digits.is_empty()).then_some(value)
    }

    fn rest_of_line(&mut self) -> &'s [u8] {
        self.skip_blanks();
        self.take_while(|byte| byte != b'\n')
    }

    fn label(&mut self) -> &'s [u8] {
        self.skip_blanks();
        self.take_while(|byte| !byte.is_ascii_whitespace() && !b";}#".contains(&byte))
    }

    fn at_command_end(&mut self) -> bool {
        self.skip_blanks();
        matches!(self.rest, [] | [b'\n' | b';' | b'}' | b'#', ..] | [b'\r', b'\n', ..])
    }

    fn end_command(&mut self) -> Parsed<()> {
        if self.at_command_end() {
            return Ok(());
        }
        self.byte();
        Err("extra characters after command".into())
    }

    fn instructions(&mut self) -> Parsed<()> {
        loop {
            self.take_while(|byte| byte.is_ascii_whitespace() || byte == b';');
            if self.rest.is_empty() {
                return Ok(());
            }
            self.instruction()?;
        }
    }

    fn instruction(&mut self) -> Parsed<()> {
        let mut selector = self.selector()?;
        self.skip_blanks();
        let negated = self.eat(b'!');
        self.skip_blanks();
        let has_address = !matches!(selector, Selector::Always);
        let here = self.script.instructions.len();
        match self.byte().ok_or("missing command")? {
            b'!' => return Err("multiple '!'s".into()),
            b'#' if has_address => return Err("comments don't accept any addresses".into()),
            b':' if has_address => return Err(": doesn't want any addresses".into()),
            b'}' if has_address => return Err("'}' doesn't want any addresses".into()),
            b'#' => _ = self.rest_of_line(),
            b'v' => self.required_version()?,
            b':' => match self.label() {
                [] => return Err("\":\" lacks a label".into()),
                label => _ = self.labels.insert(label, here),
            },
            b'}' => {
                let (opening, _) = self.open_blocks.pop().ok_or("unexpected '}'")?;
                self.script.instructions[opening].action = Action::Block { end: here };
                self.end_command()?;
            }
            letter => {
                let action = self.action(letter, &mut selector)?;
                self.script.instructions.push(Instruction { selector, negated, action });
            }
        }
        Ok(())
    }

    fn required_version(&mut self) -> Parsed<()> {
        const PROVIDED: [u32; 2] = [4, 10];
        let parts =
            self.label().split(|&byte| byte == b'.').map(|part| String::from_utf8_lossy(part).parse().unwrap_or(0));
        if parts.gt(PROVIDED) { Err("expected newer version of sed".into()) } else { Ok(()) }
    }

    fn link(mut self) -> Result<Script, ParseError> {
        let end = self.script.instructions.len();
        for (index, label) in self.jumps {
            let found = if label.is_empty() { Some(end) } else { self.labels.get(label).copied() };
            let message = || format!("can't find label for jump to '{}'", String::from_utf8_lossy(label));
            if let Action::Jump { target, .. } = &mut self.script.instructions[index].action {
                *target = found.ok_or_else(|| ParseError { message: message(), status: 4 })?;
            }
        }
        Ok(self.script)
    }
}
