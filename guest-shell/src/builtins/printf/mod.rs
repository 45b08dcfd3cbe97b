//! `printf`.

mod program;

use guest_text::cformat::{Spec, SpecError};
use guest_text::escape::{Dialect, unescape, unescape_one};
use guest_text::utf8;

use super::Args;
use super::extended::Extended;
use super::flags::{Flags, usage};
use crate::context::Context;
use crate::flow::{Flow, Unwind};
use crate::syntax::tokens;
use crate::text::{decimal, show};
use crate::{expand, quote, variables};

pub fn printf(cx: &mut Context, args: Args) -> Flow {
    if cx.io.is_standalone() {
        return program::printf(cx, args);
    }
    let flags = Flags::parse(&mut cx.io, args, "v:")?;
    let [format, arguments @ ..] = flags.operands else { return usage(&mut cx.io) };
    let variable = flags.value(b'v');
    if let Some(name) = variable.filter(|name| !matches!(tokens::name(name), Ok(([] | [b'[', _, .., b']'], _)))) {
        cx.io.complain(format_args!("`{}': not a valid identifier", show(name)));
        return Ok(2);
    }
    let out = std::mem::take(cx.io.output());
    let mut printer = Printer { cx, arguments, out, status: 0 };
    let outcome = printer.print_all(format);
    let Printer { out, status, .. } = printer;
    match variable {
        Some(name) => variables::assign_named(cx, name, &out[..memchr::memchr(0, &out).unwrap_or(out.len())])?,
        None => *cx.io.output() = out,
    }
    outcome.map(|()| status)
}

struct Printer<'a> {
    cx: &'a mut Context,
    arguments: Args<'a>,
    out: Vec<u8>,
    status: u8,
}

impl<'a> Printer<'a> {
    /// Uses the format again while it consumes arguments.
    fn print_all(&mut self, format: &[u8]) -> Flow<()> {
        loop {
            let before = self.arguments.len();
            if !self.print_once(format)? || self.arguments.is_empty() || self.arguments.len() == before {
                return Ok(());
            }
        }
    }

    /// Returns false if a `\c` ended all output.
    fn print_once(&mut self, mut format: &[u8]) -> Flow<bool> {
        while let Some(at) = format.iter().position(|byte| matches!(byte, b'%' | b'\\')) {
            self.out.extend_from_slice(&format[..at]);
            let rest = &format[at + 1..];
            format = match (format[at], rest) {
                (b'\\', _) => &rest[unescape_one(rest, Dialect::PrintfFormat, &mut self.out).unwrap_or(0)..],
                (_, [b'%', rest @ ..]) => {
                    self.out.push(b'%');
                    rest
                }
                _ => match self.convert(rest)? {
                    Some(rest) => rest,
                    None => return Ok(false),
                },
            };
            self.cx.check_size(self.out.len())?;
        }
        self.out.extend_from_slice(format);
        Ok(true)
    }

    fn specification<'f>(&mut self, text: &'f [u8]) -> Result<(Spec, &'f [u8]), SpecError> {
        let (mut spec, used) = Spec::parse(text)?;
        if spec.width_from_argument {
            spec.set_width(self.signed())?;
        }
        if spec.precision_from_argument {
            spec.set_precision(self.signed())?;
        }
        Ok((spec, &text[used..]))
    }

    /// Renders the conversion that starts `text`, and returns the rest of the format.
    fn convert<'f>(&mut self, text: &'f [u8]) -> Flow<Option<&'f [u8]>> {
        let (spec, mut rest) =
            self.specification(text).or_else(|error| self.cx.io.fail(format_args!("`%{}': {error}", show(text))))?;
        match spec.conversion {
            b's' => spec.write_bytes(self.next(), &mut self.out),
            b'd' | b'i' => spec.write_signed(self.signed(), &mut self.out),
            b'u' | b'o' | b'x' | b'X' => spec.write_unsigned(self.integer(u64::MAX.into()) as u64, &mut self.out),
            b'e' | b'E' | b'f' | b'F' | b'g' | b'G' | b'a' | b'A' => self.write_float(spec),
            b'c' => Spec { precision: None, ..spec }.write_bytes(self.next().get(..1).unwrap_or(b"\0"), &mut self.out),
            b'q' => {
                let text = self.next();
                spec.write_bytes(&self.quoted(text), &mut self.out);
            }
            b'Q' => {
                let text = self.next();
                let text = &text[..spec.precision.unwrap_or(text.len()).min(text.len())];
                Spec { precision: None, ..spec }.write_bytes(&self.quoted(text), &mut self.out);
            }
            b'b' => {
                let mut decoded = Vec::new();
                let goes_on = unescape(self.next(), Dialect::PrintfArgument, &mut decoded);
                spec.write_bytes(&decoded, &mut self.out);
                return Ok(goes_on.then_some(rest));
            }
            b'n' => {
                let name = self.next();
                variables::assign_named(self.cx, name, &decimal(self.out.len()))?;
            }
            b'(' if let Some(end) = memchr::memmem::find(rest, b")T") => {
                let seconds = match if self.arguments.is_empty() { -1 } else { self.signed() } {
                    -1 => variables::epoch_seconds(self.cx),
                    -2 => self.cx.state.seconds_origin.unwrap_or(0),
                    seconds => seconds,
                };
                spec.write_bytes(&expand::format_time(self.cx, &rest[..end], seconds), &mut self.out);
                rest = &rest[end + 2..];
            }
            b'(' => {
                self.cx.io.complain("warning: invalid time format specification");
                self.out.push(b'%');
                rest = text;
            }
            other => {
                self.cx.io.complain(format_args!("`{}': invalid format character", char::from(other)));
                return Err(Unwind::Abort);
            }
        }
        Ok(Some(rest))
    }

    fn next(&mut self) -> &'a [u8] {
        self.arguments.split_off_first().map_or(b"", Vec::as_slice)
    }

    fn invalid(&mut self, text: &[u8]) {
        let base = match text {
            [b'0', b'x', ..] => "hex ",
            [b'0', b'0'..=b'9', ..] => "octal ",
            _ => "",
        };
        self.cx.io.complain(format_args!("{}: invalid {base}number", show(text)));
        self.status = 1;
    }

    fn character_code(&self, text: &[u8]) -> Option<u32> {
        let [b'\'' | b'"', rest @ ..] = text else { return None };
        let bytewise = self.cx.state.variables.has_byte_locale();
        Some(utf8::decode(rest).map_or(0, |(code, length)| if length == 1 || bytewise { rest[0].into() } else { code }))
    }

    fn quoted(&self, text: &[u8]) -> Vec<u8> {
        quote::for_locale(text, self.cx.state.variables.has_byte_locale(), quote::backslashes)
    }

    fn signed(&mut self) -> i64 {
        self.integer(i64::MAX.into()) as i64
    }

    /// Reads as `strtol` does, up to `largest`; a quote gives the code of the character after it.
    fn integer(&mut self, largest: i128) -> i128 {
        let text = self.next();
        if let Some(code) = self.character_code(text) {
            return code.into();
        }
        let (negative, unsigned) = split_sign(text.trim_ascii_start());
        let (radix, digits) = match unsigned {
            [b'0', b'x' | b'X', digits @ ..] => (16, digits),
            [b'0', ..] => (8, unsigned),
            _ => (10, unsigned),
        };
        let values = digits.iter().map_while(|&byte| char::from(byte).to_digit(radix));
        let (magnitude, count) = values.fold((0_i128, 0), |(total, count), digit| {
            ((total * i128::from(radix) + i128::from(digit)).min(1 << 65), count + 1)
        });
        if !text.is_empty() && (count == 0 || count < digits.len()) {
            self.invalid(text);
        }
        let signed = largest == i64::MAX.into();
        if magnitude > largest + i128::from(negative && signed) {
            self.cx.io.complain(format_args!("warning: {}: Numerical result out of range", show(text)));
            return if negative && signed { -largest - 1 } else { largest };
        }
        if negative { -magnitude } else { magnitude }
    }

    fn write_float(&mut self, spec: Spec) {
        let text = self.next();
        let number = text.trim_ascii_start();
        if let Some(code) = self.character_code(text) {
            return self.write_extended(spec, Extended::from_binary(false, code.into(), 0), 0.0);
        }
        let (negative, unsigned) = split_sign(number);
        if let [b'0', b'x' | b'X', digits @ ..] = unsigned
            && let Some((mantissa, exponent)) = hexadecimal_float(digits)
        {
            let outside = if exponent > 0 { f64::INFINITY } else { 0.0 };
            return self.write_extended(
                spec,
                Extended::from_binary(negative, mantissa, exponent),
                if negative { -outside } else { outside },
            );
        }
        let mut prefixes = (1..=number.len().min(MAX_NUMBER)).rev();
        let parsed = prefixes.find_map(|end| Some((end, str::from_utf8(&number[..end]).ok()?.parse::<f64>().ok()?)));
        let (end, value) = parsed.unwrap_or_default();
        if end < number.len() || end == 0 && !text.is_empty() {
            self.invalid(text);
        }
        self.write_extended(spec, Extended::parse(&number[..end]), value);
    }

    /// `otherwise` stands for what has no digits, such as an infinity.
    fn write_extended(&mut self, spec: Spec, number: Option<Extended>, otherwise: f64) {
        self.cx.process.spend(number.as_ref().map_or(0, Extended::cost));
        match number {
            Some(number) => number.write(spec, &mut self.out),
            None => spec.write_float(otherwise, &mut self.out),
        }
    }
}

/// The longest text that is read as a floating-point number.
const MAX_NUMBER: usize = 512;

/// What follows the `0x` of a number such as `0x1.8p3`, as a mantissa and a power of two.
fn hexadecimal_float(text: &[u8]) -> Option<(u128, i32)> {
    let text = str::from_utf8(text).ok()?;
    let (digits, exponent) = text.split_once(['p', 'P']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    Some((mantissa, exponent.parse::<i32>().ok()?.saturating_sub(4 * fraction.len() as i32)))
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}
