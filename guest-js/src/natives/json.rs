//! `JSON.stringify` for plain data. QuickJS's makes several strings for each value, and never looks at the deadline.

use rquickjs::atom::PredefinedAtom;
use rquickjs::convert::Coerced;
use rquickjs::function::This;
use rquickjs::{Atom, IntoAtom, Object, Type, Value};

use super::call::{Call, Fault, Outcome, Text};
use crate::engine::{memory, raw};

/// QuickJS takes over below this, since it watches the stack.
const MAX_DEPTH: usize = 32;
const MAX_GAP: usize = 10;
/// Text is escaped in pieces of this size, so that little room is reserved in vain.
const PIECE: usize = 1 << 16;
const LONGEST_ESCAPE: usize = 6;

/// `(value, space)`, the second being a number or undefined.
pub fn stringify<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let gap = call.value(1).as_number().map_or(0, |space| (space as usize).min(MAX_GAP));
    let mut writer = Writer { call, gap, ancestors: Vec::new(), text: Vec::new() };
    let Some(value) = writer.prepare(call.value(0), &PredefinedAtom::Empty.into_atom(call.ctx())?)? else {
        return call.give(());
    };
    writer.value(value)?;
    if writer.text.len() > PIECE {
        writer.text.shrink_to_fit();
    }
    call.give(Text(writer.text))
}

struct Writer<'a, 'b, 'js> {
    call: &'a Call<'b, 'js>,
    gap: usize,
    /// The addresses of the objects that are open.
    ancestors: Vec<usize>,
    text: Vec<u8>,
}

impl<'js> Writer<'_, '_, 'js> {
    /// What stands for `value`, unless it is left out.
    fn prepare(&self, mut value: Value<'js>, key: &Atom<'js>) -> rquickjs::Result<Option<Value<'js>>> {
        if (value.is_object() || value.is_big_int())
            && let Some(convert) = raw::to_json_method(&value)?.into_function()
        {
            value = convert.call((This(value), key.to_js_string()?))?;
        }
        let is_left_out = value.is_undefined() || value.is_symbol() || (value.is_object() && value.is_function());
        Ok((!is_left_out).then_some(value))
    }

    fn value(&mut self, value: Value<'js>) -> Result<(), Fault> {
        if let Some(integer) = value.as_int() {
            return self.push(itoa::Buffer::new().format(integer).as_bytes());
        }
        match value.type_of() {
            Type::Null => self.push(b"null"),
            Type::Bool => self.push(if value.as_bool() == Some(true) { b"true" } else { b"false" }),
            Type::Float if !value.as_float().is_some_and(f64::is_finite) => self.push(b"null"),
            Type::Float => self.push(value.get::<Coerced<rquickjs::String>>()?.0.to_cstring()?.as_bytes()),
            Type::String => self.string(value.get()?),
            Type::Array if self.may_open(&value) => self.array(&value.get()?),
            Type::Object if raw::is_ordinary(&value) && self.may_open(&value) => self.object(&value.get()?),
            _ => self.leave_to_quickjs(value),
        }
    }

    fn may_open(&self, object: &Value<'js>) -> bool {
        self.ancestors.len() < MAX_DEPTH && !self.ancestors.contains(&raw::address(object))
    }

    /// It knows proxies and boxed values, and reports cycles and big integers.
    fn leave_to_quickjs(&mut self, value: Value<'js>) -> Result<(), Fault> {
        let Call { instance, .. } = self.call;
        let text: rquickjs::String =
            instance.call(self.call.ctx(), "internal/bootstrap", "stringifyAsIs", (value, self.gap))?;
        for (index, line) in text.to_cstring()?.as_bytes().split(|&byte| byte == b'\n').enumerate() {
            if index > 0 {
                self.new_line()?;
            }
            self.push(line)?;
        }
        Ok(())
    }

    fn array(&mut self, array: &Object<'js>) -> Result<(), Fault> {
        let length = array.get::<_, f64>(PredefinedAtom::Length)? as u32;
        self.open(array, b"[")?;
        for index in 0..length {
            let key = index.into_atom(array.ctx())?;
            let item = self.prepare(array.get(key.clone())?, &key)?;
            self.begin_member(index == 0)?;
            self.value(item.unwrap_or_else(|| Value::new_null(array.ctx().clone())))?;
        }
        self.close(length == 0, b"]")
    }

    fn object(&mut self, object: &Object<'js>) -> Result<(), Fault> {
        let mut is_empty = true;
        self.open(object, b"{")?;
        for key in object.keys::<Atom>() {
            let key = key?;
            let Some(field) = self.prepare(object.get(key.clone())?, &key)? else { continue };
            self.begin_member(std::mem::take(&mut is_empty))?;
            self.string(key.to_js_string()?)?;
            self.push(if self.gap == 0 { b":" } else { b": " })?;
            self.value(field)?;
        }
        self.close(is_empty, b"}")
    }

    fn open(&mut self, object: &Value<'js>, bracket: &[u8]) -> Result<(), Fault> {
        self.ancestors.push(raw::address(object));
        self.push(bracket)
    }

    fn begin_member(&mut self, is_first: bool) -> Result<(), Fault> {
        if !is_first {
            self.push(b",")?;
        }
        self.new_line()
    }

    fn close(&mut self, is_empty: bool, bracket: &[u8]) -> Result<(), Fault> {
        self.ancestors.pop();
        if !is_empty {
            self.new_line()?;
        }
        self.push(bracket)
    }

    fn new_line(&mut self) -> Result<(), Fault> {
        if self.gap > 0 {
            let indent = self.gap * self.ancestors.len();
            self.reserve(1 + indent)?;
            self.text.push(b'\n');
            self.text.resize(self.text.len() + indent, b' ');
        }
        Ok(())
    }

    fn string(&mut self, string: rquickjs::String<'js>) -> Result<(), Fault> {
        let string = string.to_cstring()?;
        let mut rest = string.as_bytes();
        self.push(b"\"")?;
        while !rest.is_empty() {
            let plain =
                rest.iter().take(PIECE).take_while(|&&byte| !matches!(byte, ..b' ' | b'"' | b'\\' | 0xED)).count();
            self.reserve(plain + LONGEST_ESCAPE)?;
            self.text.extend_from_slice(&rest[..plain]);
            rest = escape_first(&rest[plain..], &mut self.text);
        }
        self.push(b"\"")
    }

    #[inline]
    fn push(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.reserve(bytes.len())?;
        self.text.extend_from_slice(bytes);
        Ok(())
    }

    #[inline]
    fn reserve(&mut self, more: usize) -> Result<(), Fault> {
        if self.text.capacity() - self.text.len() >= more { Ok(()) } else { self.grow(more) }
    }

    /// The text and the string made from it must both fit.
    #[cold]
    fn grow(&mut self, more: usize) -> Result<(), Fault> {
        let limit = memory::limit();
        let fits = self.text.len().saturating_add(more) <= limit / 2;
        let more = more.max(self.text.len() / 2).max(100);
        if fits && memory::fallibly(|| self.text.try_reserve_exact(more)).is_ok() {
            return Ok(());
        }
        self.text = Vec::new();
        Err(guest_kernel::Errno::OutOfMemory.into())
    }
}

/// Writes the first byte or lone surrogate of `text` as JSON has it, and gives the rest.
fn escape_first<'a>(text: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
    let (unit, rest) = match *text {
        [0xED, high @ 0xA0..=0xBF, low, ref rest @ ..] => {
            (0xD000 | u16::from(high & 0x3F) << 6 | u16::from(low & 0x3F), rest)
        }
        [byte, ref rest @ ..] => (byte.into(), rest),
        [] => return text,
    };
    match u8::try_from(unit) {
        Ok(byte @ (b'"' | b'\\')) => out.extend([b'\\', byte]),
        Ok(byte @ (8..=10 | 12 | 13)) => out.extend([b'\\', b"btn fr"[usize::from(byte - 8)]]),
        Ok(byte @ b' '..) => out.push(byte),
        _ => out.extend(
            b"\\u".iter().chain([12, 8, 4, 0].map(|shift| &b"0123456789abcdef"[usize::from(unit >> shift & 15)])),
        ),
    }
    rest
}
