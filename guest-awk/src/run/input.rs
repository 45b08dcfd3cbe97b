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

    /// The next record of the main input, if it has been read. `End` is only that of one file.
    #[inline(always)]
    pub(super) fn buffered_record(&mut self) -> Result<Next> {
        let Some(reader) = &mut self.input.reader else { return Ok(Next::End) };
        let next = reader.next(&self.formats.terminator)?;
        let Next::Record(text, terminator) = next else { return Ok(next) };
        for counter in [Special::NR, Special::FNR] {
            match self.special(counter) {
                Value::Number(count) => *count += 1.0,
                assigned => *assigned = Value::Number(assigned.to_number() + 1.0),
            }
        }
        match self.special(Special::RT) {
            Value::String(last) => *last = terminator,
            assigned => *assigned = Value::String(terminator),
        }
        Ok(Next::Record(text, Text::default()))
    }

    /// Reads on after [`Interpreter::buffered_record`] gave `lack`, and says whether there may be more.
    pub(super) async fn refill(&mut self, lack: &Next) -> Result<bool> {
        match (&mut self.input.reader, lack) {
            (Some(reader), Next::NeedsMore) => reader.fill().await?,
            (Some(_), _) => self.end_file().await?,
            (None, _) => return self.start_next_file().await,
        }
        Ok(true)
    }

    pub(super) async fn end_file(&mut self) -> Result<()> {
        self.input.reader = None;
        self.run_rules(&self.compiled.end_file).await?;
        self.commit_edit().await
    }

    /// Moves on to the next operand that names a file, and says whether there was one.
    async fn start_next_file(&mut self) -> Result<bool> {
        while ((self.input.operand + 1) as f64) < self.special(Special::ARGC).to_number() {
            self.cx.tick(1).await;
            self.input.operand += 1;
            let operand = self.special_element(Special::ARGV, self.input.operand.into()).unwrap_or_default();
            if !operand.is_empty() && !self.assign_from_argument(&operand)? {
                if self.settings.confined_to.as_ref().is_some_and(|files| files.iter().all(|file| **file != *operand)) {
                    self.check_unconfined("adding a file to ARGV")?;
                }
                *self.special(Special::ARGIND) = self.input.operand.into();
                return self.start_file(operand).await.map(|()| true);
            }
        }
        if self.input.has_opened_any { Ok(false) } else { self.start_file("-".into()).await.map(|()| true) }
    }

    pub(super) fn special_element(&self, array: Special, key: Key) -> Option<Text> {
        let Value::Array(array) = &self.globals[array as usize] else { return None };
        array.borrow().get(&key).map(|value| self.to_text(value.clone()))
    }

    async fn start_file(&mut self, name: Text) -> Result<()> {
        self.input.has_opened_any = true;
        let file = if *name == *b"-" { self.cx.file(0) } else { self.cx.open(&name) };
        *self.special(Special::FILENAME) = Value::String(name.clone());
        *self.special(Special::FNR) = 0.0.into();
        *self.special(Special::ERRNO) = Value::string(file.as_ref().err().map_or("", |errno| errno.text()));
        match self.run_rules(&self.compiled.begin_file).await {
            Err(Stop::NextFile) if file.is_ok() => return self.end_file().await,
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

    pub(super) async fn commit_edit(&mut self) -> Result<()> {
        let (Some((name, replacement)), Some(writer)) = (self.input.edit.take(), self.streams.diversion.take()) else {
            return Ok(());
        };
        writer.flush().await?;
        let mut variables = self.program.globals.iter().zip(&self.globals);
        let suffix = variables.find(|(name, _)| matches!(name.as_str(), "inplace::suffix" | "INPLACE_SUFFIX"));
        match suffix.and_then(|(_, value)| value.as_text()).filter(|suffix| !suffix.is_empty()) {
            Some(suffix) => Ok(replacement.commit_with_backup(&[&*name, suffix].concat())?),
            None => Ok(replacement.commit()?),
        }
    }

    pub(super) async fn getline(
        &mut self,
        source: Option<&'p (Redirection, Box<Expression>)>,
        target: Option<&'p Place>,
    ) -> Result<f64> {
        source.map_or(Ok(()), |_| self.check_unconfined("redirection"))?;
        let name = source.map(|(kind, name)| self.text(name).map(|name| (*kind, name))).transpose()?;
        let text = loop {
            let next = match &name {
                None => self.buffered_record()?,
                Some((kind, name)) => match self.streams.reader(*kind, name).await {
                    Ok(reader) => reader.next(&self.formats.terminator)?,
                    Err(problem) => {
                        *self.special(Special::ERRNO) = Value::string(problem.to_string().as_str());
                        return Ok(-1.0);
                    }
                },
            };
            match (next, &name) {
                (Next::Record(text, _), None) => break text,
                (Next::Record(text, terminator), Some(_)) => {
                    *self.special(Special::RT) = Value::String(terminator);
                    break text;
                }
                (Next::NeedsMore, Some((kind, name))) => self.streams.reader(*kind, name).await?.fill().await?,
                (lack, None) if self.refill(&lack).await? => {}
                _ => return Ok(0.0),
            }
        };
        match target {
            Some(place) => self.assign(place, Value::Input(text))?,
            None => self.record.set_text(text, &self.formats.splitter),
        }
        Ok(1.0)
    }
}
