//! Walks the parts of a word.

use super::parameter::Next;
use super::{Buffer, Mode, braces};
use crate::interpreter::{Boxed, Flow, Interpreter, parse_integer, show};
use crate::limits::MAX_WORDS;
use crate::state::{Element, Excerpt, Options, Selector, Text};
use crate::syntax::Parser;
use crate::syntax::ast::{ArrayElement, Parameter, Part, PartKind, Word};

impl Interpreter {
    #[inline]
    pub async fn string(&mut self, word: &Word) -> Flow<Vec<u8>> {
        self.expand(word, Mode::String).await
    }

    #[inline]
    pub async fn expand(&mut self, word: &Word, mode: Mode) -> Flow<Vec<u8>> {
        if word.runs_commands {
            self.expand_awaiting(&word.parts, mode).await
        } else {
            self.expand_now(&word.parts, mode)
        }
    }

    pub fn expand_awaiting<'a>(&'a mut self, parts: &'a [Part], mode: Mode) -> Boxed<'a, Vec<u8>> {
        Box::pin(async move {
            let mut out = Buffer::new(mode);
            self.parts(parts, false, &mut out).await?;
            Ok(out.text)
        })
    }

    /// [`Interpreter::string`] for code that cannot await.
    pub fn string_now(&mut self, word: &Word) -> Flow<Vec<u8>> {
        self.expand_now(&word.parts, Mode::String)
    }

    pub fn expand_now(&mut self, parts: &[Part], mode: Mode) -> Flow<Vec<u8>> {
        let mut out = Buffer::new(mode);
        out.text = self.spare_texts.pop().unwrap_or_default();
        self.parts_now(parts, false, &mut out)?;
        Ok(out.text)
    }

    /// Expands text that did not come from the script, such as a subscript inside a value.
    pub fn expand_text(&mut self, text: &[u8], as_document: bool) -> Flow<Vec<u8>> {
        let parser = Parser::new(text, self.context.line);
        match if as_document { parser.whole_document() } else { parser.whole_word() } {
            Ok(word) => self.deeper(|shell| shell.string_now(&word)),
            Err(error) => self.fail(error.message),
        }
    }

    pub async fn fields(&mut self, words: &[Word]) -> Flow<Vec<Vec<u8>>> {
        let mut out = Buffer::new(Mode::Fields);
        for word in words {
            self.push_word(word, &mut out).await?;
        }
        self.finish_fields(&mut out).await
    }

    /// Adds the fields of one word. [`Interpreter::finish_fields`] then matches file names.
    #[inline]
    pub async fn push_word(&mut self, word: &Word, out: &mut Buffer) -> Flow<()> {
        if word.has_braces && self.option(Options::BRACEEXPAND) {
            Box::pin(self.push_braces(word, out)).await?;
        } else if word.runs_commands {
            self.parts(&word.parts, false, out).await?;
        } else {
            return self.push_word_now(word, out);
        }
        out.end_field();
        self.check_words(out.fields.len())
    }

    /// [`Interpreter::push_word`] for a word with no braces or commands.
    pub fn push_word_now(&mut self, word: &Word, out: &mut Buffer) -> Flow<()> {
        match word.as_literal() {
            Some((text, _)) if word.is_constant => out.push_plain(text),
            _ => self.parts_now(&word.parts, false, out)?,
        }
        out.end_field();
        self.check_words(out.fields.len())
    }

    pub fn check_words(&mut self, count: usize) -> Flow<()> {
        if count > MAX_WORDS { Err(self.exceeded("expansion size", format_args!("{MAX_WORDS} words"))) } else { Ok(()) }
    }

    async fn push_braces(&mut self, word: &Word, out: &mut Buffer) -> Flow<()> {
        let Some(texts) = braces::expand(&word.source, &self.process).await else {
            return Err(self.exceeded("brace expansion", format_args!("{MAX_WORDS} words, or what fits in memory")));
        };
        if texts.len() == 1 && texts[0] == *word.source {
            return self.parts(&word.parts, false, out).await;
        }
        for text in texts {
            self.process.tick(1).await;
            if text.iter().any(|byte| b"\\'\"$`~<>".contains(byte)) {
                let mut parser = Parser::new(&text, self.context.line);
                parser.extglob = true;
                let word = parser.whole_word().or_else(|error| self.fail(error.message))?;
                self.parts(&word.parts, false, out).await?;
            } else {
                out.push_unquoted(&text);
            }
            out.end_field();
        }
        Ok(())
    }

    /// The elements of an associative array are neither split nor matched against files.
    pub async fn elements(&mut self, written: &[ArrayElement], associative: bool) -> Flow<Vec<Element>> {
        let mut elements = Vec::new();
        for ArrayElement { key, append, value } in written {
            match key {
                // Braces turn the element into plain words, key and all.
                Some(key)
                    if value.has_braces
                        && !associative
                        && self.option(Options::BRACEEXPAND)
                        && braces::expand(&value.source, &self.process).await.is_none_or(|texts| texts.len() > 1) =>
                {
                    let key = Some(self.string(key).await?);
                    let start = Element { key, append: *append, value: Vec::new() }.into_word();
                    for field in self.fields(std::slice::from_ref(value)).await? {
                        self.check_size(elements.len().saturating_mul(start.len()))?;
                        elements.push([&start[..], &field].concat().into());
                    }
                }
                Some(key) => {
                    let has_tilde = associative && key.source.starts_with(b"~");
                    let key =
                        Some(if has_tilde { self.expand_text(&key.source, false)? } else { self.string(key).await? });
                    elements.push(Element { key, append: *append, value: self.string(value).await? });
                }
                None if associative => elements.push(self.string(value).await?.into()),
                None => elements.extend(self.fields(std::slice::from_ref(value)).await?.into_iter().map(Element::from)),
            }
            self.check_words(elements.len())?;
        }
        Ok(elements)
    }

    /// In an `operand`, as in `${name:-a b}`, unquoted literal text is split too.
    pub fn parts<'a>(&'a mut self, parts: &'a [Part], operand: bool, out: &'a mut Buffer) -> Boxed<'a, ()> {
        Box::pin(async move {
            for part in parts {
                match &part.kind {
                    PartKind::Command(list) => {
                        let output = self.capture(list).await?;
                        self.push_value(&output, part.quoted, out)?;
                    }
                    PartKind::Arithmetic(arithmetic) => {
                        let number = self.arithmetic(arithmetic).await?;
                        self.push_value(itoa::Buffer::new().format(number).as_bytes(), part.quoted, out)?;
                    }
                    PartKind::Parameter(parameter) if part.runs_commands() => {
                        Box::pin(self.parameter_awaiting(parameter, part.quoted, out)).await?
                    }
                    _ => self.part_now(part, operand, out)?,
                }
            }
            Ok(())
        })
    }

    async fn parameter_awaiting(&mut self, parameter: &Parameter, quoted: bool, out: &mut Buffer) -> Flow<()> {
        match self.with_substitutions(|shell| shell.parameter(parameter, quoted, out)).await? {
            Next::Nothing => Ok(()),
            Next::Operand(word) => self.parts(&word.parts, true, out).await,
            Next::Missing(subject, word) => {
                let text = self.string(word).await?;
                self.assign_or_require(parameter, &subject, &text, quoted, out)
            }
        }
    }

    #[inline]
    pub fn parts_now(&mut self, parts: &[Part], operand: bool, out: &mut Buffer) -> Flow<()> {
        parts.iter().try_for_each(|part| self.part_now(part, operand, out))
    }

    pub(super) fn part_now(&mut self, part: &Part, operand: bool, out: &mut Buffer) -> Flow<()> {
        let quoted = part.quoted;
        match &part.kind {
            PartKind::Literal(text) if quoted => out.push_quoted(text),
            PartKind::Literal(text) if operand => self.push_value(text, false, out)?,
            PartKind::Literal(text) => out.push_unquoted(text),
            PartKind::Variable(name) => match self.text_of(name)? {
                Some(Text::Of(variable)) if variable.excerpt == Some(Excerpt::List) => {
                    self.push_referred_list(name, quoted, out)?
                }
                Some(text) => self.push_value(&text, quoted, out)?,
                None if self.option(Options::NOUNSET) => return self.unbound(name),
                None => self.push_value(b"", quoted, out)?,
            },
            PartKind::Parameter(parameter) => match self.parameter(parameter, quoted, out)? {
                Next::Nothing => {}
                Next::Operand(word) => self.parts_now(&word.parts, true, out)?,
                Next::Missing(subject, word) => {
                    let text = self.string_now(word)?;
                    self.assign_or_require(parameter, &subject, &text, quoted, out)?;
                }
            },
            PartKind::Arithmetic(arithmetic) => {
                let number = self.arithmetic_now(arithmetic)?;
                self.push_value(itoa::Buffer::new().format(number).as_bytes(), quoted, out)?;
            }
            PartKind::Tilde(prefix) => match self.tilde(prefix) {
                Some(directory) => out.push_quoted(&directory),
                None => out.push_unquoted(&[b"~", &**prefix].concat()),
            },
            PartKind::Names { prefix, joined } => {
                let names = self.names_starting_with(prefix);
                let names = if *joined { vec![names.join(self.joiner())] } else { names };
                self.push_list(names, *joined, quoted, out)?;
            }
            PartKind::Command(list) => {
                let output = self.capture_now(list)?;
                self.push_value(&output, quoted, out)?;
            }
            PartKind::Process { body, writable } => out.push_quoted(&self.substitute_process(body, *writable)?),
            PartKind::ListQuote { opening } => out.pass_list_quote(*opening),
            PartKind::Invalid(message) => return self.fail_gravely(message),
        }
        Ok(())
    }

    /// `$name`, where the name refers to `array[@]` or `array[*]`.
    #[cold]
    fn push_referred_list(&mut self, name: &[u8], quoted: bool, out: &mut Buffer) -> Flow<()> {
        let (array, selector) = self.follow(name)?;
        let items = self.lookup(&array)?.unwrap_or_default().value.items();
        self.push_list(items, matches!(selector, Selector::All { joined: true }), quoted, out)
    }

    pub fn unbound<T>(&mut self, name: &[u8]) -> Flow<T> {
        self.fail_fatally(format_args!("{}: unbound variable", show(name)))
    }

    /// Adds the result of an expansion.
    #[inline]
    pub(super) fn push_value(&mut self, text: &[u8], quoted: bool, out: &mut Buffer) -> Flow<()> {
        if text.len() > 255 {
            self.process.spend((text.len() / 256) as u32);
        }
        self.check_size(out.size() + text.len())?;
        match out.mode {
            _ if quoted => out.push_quoted(text),
            Mode::Fields => out.push_split(text, &self.separators()),
            _ => out.push_unquoted(text),
        }
        Ok(())
    }

    /// Adds the items of `$*` if `joined`, else those of `$@`.
    pub(super) fn push_list(&mut self, items: Vec<Vec<u8>>, joined: bool, quoted: bool, out: &mut Buffer) -> Flow<()> {
        self.process.spend(items.len() as u32);
        let joiner =
            if joined && out.mode != Mode::Document || out.mode == Mode::Fields { self.joiner() } else { b" " };
        let separate = out.mode == Mode::Fields && if quoted { !joined } else { joiner.is_empty() };
        if !separate {
            return self.push_value(&items.join(joiner), quoted, out);
        }
        out.met_empty_list |= items.is_empty();
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                out.end_field();
            }
            self.push_value(item, quoted, out)?;
        }
        Ok(())
    }

    fn tilde(&self, prefix: &[u8]) -> Option<Vec<u8>> {
        let variable = |name| self.state.variables.text(name).map(<[u8]>::to_vec);
        match prefix {
            b"" => variable(b"HOME").or_else(|| self.home_of(b"user")),
            b"+" => variable(b"PWD"),
            b"-" => variable(b"OLDPWD"),
            _ if parse_integer(prefix).is_some() => self.directories().into_iter().nth(self.stack_position(prefix)?),
            user => self.home_of(user),
        }
    }

    fn home_of(&self, user: &[u8]) -> Option<Vec<u8>> {
        let mut table = Vec::new();
        self.process.open(b"/etc/passwd").ok()?.read_now(&mut table, guest_kernel::CHUNK).ok()?;
        let mut rows = table.split(|&byte| byte == b'\n').map(|row| row.split(|&byte| byte == b':'));
        rows.find_map(|mut row| (row.next()? == user).then(|| row.nth(4))?).map(<[u8]>::to_vec)
    }
}
