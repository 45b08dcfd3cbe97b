//! Reading and writing variables, fields and array elements.
use std::rc::Rc;

use guest_regex::{Flags, Regex, Syntax};

use super::{Interpreter, Result, Stop, fatal};
use crate::io::Terminator;
use crate::record::Splitter;
use crate::syntax::Dialect;
use crate::syntax::tree::{Expression, Place, SPECIALS, Special};
use crate::value::{Key, SharedArray, Text, Value};

/// Assigning to a field makes all those before it.
const MAX_FIELDS: usize = 10_000_000;
const MAX_CACHED_REGEXES: usize = 1000;

/// A place whose subscript or field number has been evaluated.
pub enum Target {
    Global(usize),
    /// A position on the stack.
    Local(usize),
    Field(usize),
    FieldCount,
    Element(SharedArray, Key),
}

impl<'p> Interpreter<'p> {
    #[inline]
    pub(super) fn locate(&mut self, place: &'p Place) -> Result<Target> {
        Ok(match place {
            Place::Global(slot) => Target::Global(*slot),
            Place::Local(position) => Target::Local(self.frame + position),
            Place::Field(index) => Target::Field(self.field_index(index)?),
            Place::FieldCount => Target::FieldCount,
            Place::Element(array, subscript) => {
                let key = self.key(subscript)?;
                Target::Element(self.array(array)?, key)
            }
        })
    }

    #[inline]
    fn field_index(&mut self, index: &'p Expression) -> Result<usize> {
        let index = self.number(index)?;
        if index <= -1.0 { Err(fatal(format!("attempt to access field {}", index as i64))) } else { Ok(index as usize) }
    }

    #[inline]
    pub(super) fn key(&mut self, subscript: &'p Expression) -> Result<Key> {
        let value = match subscript {
            _ if let Some(number) = self.ready_number(subscript) => Value::Number(number),
            Expression::Read(Place::Field(index)) if let Some(index @ 1.0..) = self.ready_number(index) => {
                self.record.field(index as usize)?
            }
            _ => self.value(subscript)?,
        };
        Ok(match value {
            Value::Number(number) if f64::from(number as i32) == number => Key::Integer(number as i32),
            other => self.to_text(other).into(),
        })
    }

    #[inline]
    pub(super) fn record_text(&mut self) -> &Text {
        self.record.text(&self.formats.field_separator, &self.formats.conversion)
    }

    /// What a place holds, which may be an array.
    #[inline]
    pub(super) fn read(&mut self, place: &'p Place) -> Result<Value> {
        match place {
            Place::Global(slot) => Ok(self.globals[*slot].clone()),
            Place::Local(position) => Ok(self.stack[self.frame + position].clone()),
            _ => self.locate(place).and_then(|target| self.load(&target)),
        }
    }

    #[inline]
    pub(super) fn load(&mut self, target: &Target) -> Result<Value> {
        Ok(match target {
            Target::Global(slot) => self.globals[*slot].clone(),
            Target::Local(position) => self.stack[*position].clone(),
            Target::Field(0) if self.record.is_string => Value::String(self.record_text().clone()),
            Target::Field(0) => Value::Input(self.record_text().clone()),
            Target::Field(index) => self.record.field(*index)?,
            Target::FieldCount => self.record.count()?.into(),
            Target::Element(array, key) => array.borrow_mut().slot(key).clone(),
        })
    }

    fn describe(&self, target: &Target) -> String {
        match (target, self.function) {
            (Target::Global(slot), _) => self.program.globals[*slot].clone(),
            (Target::Local(position), Some(function))
                if let Some(name) = function.parameters.get(position - self.frame) =>
            {
                name.clone()
            }
            (Target::Local(_), _) => "argument".into(),
            (Target::Element(_, key), _) => format!("[\"{}\"]", String::from_utf8_lossy(&key.to_text())),
            _ => "$".into(),
        }
    }

    #[cold]
    pub(super) fn not_a_scalar(&self, target: &Target) -> Stop {
        fatal(format!("attempt to use array `{}' in a scalar context", self.describe(target)))
    }

    /// The array at a place. Something unset becomes one.
    #[inline]
    pub(super) fn array(&mut self, place: &'p Place) -> Result<SharedArray> {
        match place {
            Place::Global(slot) if let Value::Array(array) = &self.globals[*slot] => Ok(array.clone()),
            Place::Local(position) if let Value::Array(array) = &self.stack[self.frame + position] => Ok(array.clone()),
            _ => self.find_or_make_array(place),
        }
    }

    fn find_or_make_array(&mut self, place: &'p Place) -> Result<SharedArray> {
        let target = self.locate(place)?;
        match self.load(&target)? {
            Value::Array(array) => Ok(array),
            Value::Unset => {
                let array = SharedArray::default();
                self.store(&target, Value::Array(array.clone())).map(|()| array)
            }
            _ => Err(fatal(format!("attempt to use scalar `{}' as an array", self.describe(&target)))),
        }
    }

    /// Changes a scalar where it lies.
    #[inline]
    pub(super) fn modify<T>(&mut self, target: &Target, change: impl FnOnce(&mut Value) -> T) -> Result<T> {
        let apply = |value: &mut Value| if let Value::Array(_) = value { None } else { Some(change(value)) };
        let result = match target {
            Target::Global(slot) if Special::is_plain(*slot) => apply(&mut self.globals[*slot]),
            Target::Local(position) => apply(&mut self.stack[*position]),
            Target::Element(array, key) => apply(array.borrow_mut().slot(key)),
            _ => {
                let mut value = self.load(target)?;
                let result = apply(&mut value);
                self.store_with_effect(target, value).map(|()| result)?
            }
        };
        result.ok_or_else(|| self.not_a_scalar(target))
    }

    #[inline]
    pub(super) fn store(&mut self, target: &Target, value: Value) -> Result<()> {
        let value = if let Target::Element(..) = target { value.compacted() } else { value };
        self.modify(target, |slot| *slot = value)
    }

    #[inline]
    pub(super) fn assign(&mut self, place: &'p Place, value: Value) -> Result<()> {
        self.locate(place).and_then(|target| self.store(&target, value))
    }

    fn store_with_effect(&mut self, target: &Target, value: Value) -> Result<()> {
        match *target {
            Target::Field(0) => {
                let is_string = matches!(value, Value::String(_));
                self.record.set_text(self.to_text(value), &self.formats.splitter);
                self.record.is_string = is_string;
            }
            Target::Field(index @ ..MAX_FIELDS) => self.record.set_field(index, value)?,
            Target::FieldCount if value.to_number() < 0.0 => return Err(fatal("NF set to negative value")),
            Target::FieldCount if let count @ ..MAX_FIELDS = value.to_number() as usize => {
                self.record.set_count(count)?
            }
            Target::Global(slot) => self.set_special(SPECIALS[slot].0, value)?,
            _ => return Err(fatal(format!("a record can have at most {MAX_FIELDS} fields"))),
        }
        Ok(())
    }

    fn set_special(&mut self, special: Special, value: Value) -> Result<()> {
        // Fields that were assigned to are joined as the variables stood then.
        self.record_text();
        let text = self.to_text(value.clone());
        match special {
            Special::OFS => self.formats.field_separator = text,
            Special::ORS => self.formats.record_separator = text,
            Special::OFMT => self.formats.output_number = text,
            Special::CONVFMT => self.formats.conversion = text,
            Special::FS | Special::FPAT | Special::FIELDWIDTHS => self.formats.splitting = special,
            Special::IGNORECASE => {
                self.formats.ignores_case = value.is_true();
                self.regexes.clear();
            }
            _ => {}
        }
        *self.special(special) = value;
        let affects_input =
            matches!(special, Special::FS | Special::FPAT | Special::FIELDWIDTHS | Special::RS | Special::IGNORECASE);
        if affects_input && !self.settings.csv { self.update_separators() } else { Ok(()) }
    }

    pub(super) fn special_text(&self, special: Special) -> Text {
        self.to_text(self.globals[special as usize].clone())
    }

    fn update_separators(&mut self) -> Result<()> {
        self.formats.terminator = match &*self.special_text(Special::RS) {
            [] => Terminator::BlankLines,
            [byte] => Terminator::Byte(*byte),
            [byte, ..] if self.settings.dialect == Dialect::Posix => Terminator::Byte(*byte),
            pattern => Terminator::Regex(self.compile_regex(pattern)?),
        };
        let in_paragraphs = matches!(self.formats.terminator, Terminator::BlankLines);
        let text = self.special_text(self.formats.splitting);
        self.formats.splitter = match (self.formats.splitting, &*text) {
            (Special::FPAT, _) => Splitter::Content(self.compile_regex(&text)?),
            (Special::FIELDWIDTHS, _) => {
                Splitter::Widths(parse_widths(&text).ok_or_else(|| fatal("invalid FIELDWIDTHS value"))?)
            }
            (_, [byte]) if in_paragraphs && *byte != b' ' => {
                Splitter::Separator(self.compile_regex(format!("[\\n\\{byte:03o}]").as_bytes())?)
            }
            _ => self.splitter_for(&text)?,
        };
        Ok(())
    }

    pub(super) fn splitter_for(&mut self, separator: &[u8]) -> Result<Splitter> {
        Ok(match separator {
            [] => Splitter::Characters,
            [b' '] => Splitter::Blanks,
            [byte] => Splitter::Byte(*byte),
            pattern => Splitter::Separator(self.compile_regex(pattern)?),
        })
    }

    pub(super) fn compile_regex(&mut self, pattern: &[u8]) -> Result<Rc<Regex>> {
        if let Some(regex) = self.regexes.get(pattern) {
            return Ok(regex.clone());
        }
        let flags = Flags { ignore_case: self.formats.ignores_case, bytes: self.settings.bytes, ..Flags::default() };
        let regex = Regex::cached(&self.settings.dialect.regex(pattern), Syntax::Awk, flags)
            .map_err(|error| fatal(format!("invalid regexp: {error}: /{}/", String::from_utf8_lossy(pattern))))?;
        if self.regexes.len() == MAX_CACHED_REGEXES {
            self.regexes.clear();
        }
        self.regexes.insert(pattern.into(), regex.clone());
        Ok(regex)
    }
}

fn parse_widths(list: &[u8]) -> Option<Rc<[(usize, usize)]>> {
    let parse = |item: &str| {
        let (skip, take) = item.split_once(':').unwrap_or(("0", item));
        Some((skip.parse().ok()?, if take == "*" { usize::MAX } else { take.parse().ok()? }))
    };
    std::str::from_utf8(list).ok()?.split_whitespace().map(parse).collect()
}
