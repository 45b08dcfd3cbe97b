//! The main input, which goes through the operands, and `getline`.
use guest_toolkit::{Replacement, Writer};

use super::{Interpreter, Result, Stop, fatal};
use crate::io::{Next, RecordReader};
use crate::syntax::tree::{Expression, Place, Redirection, Special};
use crate::syntax::{name_prefix, unescape};
use crate::value::{Key, Text, Value};

#[derive(Default)]
pub struct MainInput {
    reader: Option<RecordReader>,
    /// The index in `ARGV` of the last operand looked at.
    operand: usize,
    has_opened_any: bool,
    /// The file being edited in place, which a fatal error leaves as it was.
    edit: Option<(Text, Replacement)>,
}

impl MainInput {
    pub(super) async fn fill(&mut self) -> Result<()> {
        match &mut self.reader {
            Some(reader) => Ok(reader.fill().await?),
            None => Ok(()),
        }
    }
}

impl<'p> Interpreter<'p> {
    /// Performs `NAME=VALUE`, if `argument` has that form.
    pub(super) fn assign_from_argument(&mut self, argument: &[u8]) -> Result<bool> {
        let name = name_prefix(argument);
        let Some(value) = argument[name.len()..].strip_prefix(b"=").filter(|_| !name.is_empty()) else {
            return Ok(false);
        };
        if let Some(slot) = self.program.globals.iter().position(|global| global.as_bytes() == name) {
            self.store(
                &super::places::Target::Global(slot),
                Value::Input(unescape(&self.settings.dialect.string(value)).into()),
            )?;
        }
        Ok(true)
    }

    #[inline]
    pub(super) fn next_main_record(&mut self) -> Result<Next> {
        loop {
            let next = self.input.reader.as_mut().map(|reader| reader.next(&self.formats.terminator)).transpose()?;
            match next {
                Some(Next::Record(text, terminator)) => {
                    for counter in [Special::NR, Special::FNR] {
                        let counter = self.special(counter);
                        *counter = Value::Number(counter.to_number() + 1.0);
                    }
                    *self.special(Special::RT) = Value::String(terminator);
                    return Ok(Next::Record(text, Text::default()));
                }
                Some(Next::NeedsMore) => return Ok(Next::NeedsMore),
                Some(Next::End) => self.end_file()?,
                None if self.start_next_file()? => {}
                None => return Ok(Next::End),
            }
        }
    }

    pub(super) fn end_file(&mut self) -> Result<()> {
        self.input.reader = None;
        self.run_section(&self.program.end_file)?;
        self.commit_edit()
    }

    /// Moves on to the next operand that names a file, and says whether there was one.
    fn start_next_file(&mut self) -> Result<bool> {
        while ((self.input.operand + 1) as f64) < self.special(Special::ARGC).to_number() {
            self.cx.tick_blocking(1)?;
            self.input.operand += 1;
            let operand = self.special_element(Special::ARGV, self.input.operand.into()).unwrap_or_default();
            if !operand.is_empty() && !self.assign_from_argument(&operand)? {
                if self.settings.confined_to.as_ref().is_some_and(|files| files.iter().all(|file| **file != *operand)) {
                    self.check_unconfined("adding a file to ARGV")?;
                }
                *self.special(Special::ARGIND) = self.input.operand.into();
                return self.start_file(operand).map(|()| true);
            }
        }
        if self.input.has_opened_any { Ok(false) } else { self.start_file("-".into()).map(|()| true) }
    }

    pub(super) fn special_element(&self, array: Special, key: Key) -> Option<Text> {
        let Value::Array(array) = &self.globals[array as usize] else { return None };
        array.borrow().get(&key).map(|value| self.to_text(value.clone()))
    }

    fn start_file(&mut self, name: Text) -> Result<()> {
        self.input.has_opened_any = true;
        let file = if *name == *b"-" { self.cx.file(0) } else { self.cx.open(&name) };
        *self.special(Special::FILENAME) = Value::String(name.clone());
        *self.special(Special::FNR) = 0.0.into();
        *self.special(Special::ERRNO) = Value::string(file.as_ref().err().map_or("", |errno| errno.text()));
        match self.run_section(&self.program.begin_file) {
            Err(Stop::NextFile) if file.is_ok() => return self.end_file(),
            Err(Stop::NextFile) => return Ok(()),
            other => other?,
        }
        let shown = String::from_utf8_lossy(&name);
        let file = file.map_err(|errno| {
            self.line = 0;
            fatal(format!("cannot open file `{shown}' for reading: {errno}"))
        })?;
        let metadata = file.metadata();
        if metadata.is_dir() {
            self.cx.warn(format!("warning: command line argument `{shown}' is a directory: skipped"));
            return Ok(());
        }
        if self.settings.in_place && *name != *b"-" {
            let replacement = Replacement::of_name(self.cx, &name, metadata.mode)?;
            self.streams.diversion = Some(Writer::new(replacement.file().clone()));
            self.input.edit = Some((name, replacement));
        }
        self.input.reader = Some(RecordReader::new(file));
        Ok(())
    }

    pub(super) fn commit_edit(&mut self) -> Result<()> {
        let (Some((name, replacement)), Some(writer)) = (self.input.edit.take(), self.streams.diversion.take()) else {
            return Ok(());
        };
        writer.flush_blocking(self.cx)?;
        let mut variables = self.program.globals.iter().zip(&self.globals);
        let suffix = variables.find(|(name, _)| matches!(name.as_str(), "inplace::suffix" | "INPLACE_SUFFIX"));
        match suffix.and_then(|(_, value)| value.as_text()).filter(|suffix| !suffix.is_empty()) {
            Some(suffix) => Ok(replacement.commit_with_backup(&[&*name, suffix].concat())?),
            None => Ok(replacement.commit()?),
        }
    }

    pub(super) fn getline(
        &mut self,
        source: Option<&'p (Redirection, Box<Expression>)>,
        target: Option<&'p Place>,
    ) -> Result<f64> {
        source.map_or(Ok(()), |_| self.check_unconfined("redirection"))?;
        let name = source.map(|(kind, name)| self.text(name).map(|name| (*kind, name))).transpose()?;
        let text = loop {
            let next = match &name {
                None => self.next_main_record()?,
                Some((kind, name)) => match self.streams.reader(*kind, name) {
                    Ok(reader) => reader.next(&self.formats.terminator)?,
                    Err(problem) => {
                        *self.special(Special::ERRNO) = Value::string(problem.to_string().as_str());
                        return Ok(-1.0);
                    }
                },
            };
            match (next, &name) {
                (Next::End, _) => return Ok(0.0),
                (Next::Record(text, _), None) => break text,
                (Next::Record(text, terminator), Some(_)) => {
                    *self.special(Special::RT) = Value::String(terminator);
                    break text;
                }
                (Next::NeedsMore, None) => self.cx.block_on(self.input.fill())??,
                (Next::NeedsMore, Some((kind, name))) => {
                    self.cx.block_on(self.streams.reader(*kind, name)?.fill())??
                }
            }
        };
        match target {
            Some(place) => self.assign(place, Value::Input(text))?,
            None => self.record.set_text(text, &self.formats.splitter),
        }
        Ok(1.0)
    }
}
