//! C `printf` conversions: parse one specification, then render a value with it.
//!
//! ```
//! use guest_text::cformat::Spec;
//! let (spec, used) = Spec::parse(b"08.2f rest").unwrap();
//! let mut out = Vec::new();
//! spec.write_float(-3.14159, &mut out);
//! assert_eq!((&out[..], used), (&b"-0003.14"[..], 5));
//! ```

use std::fmt;

use crate::utf8;

/// The largest width or precision, so that a short format cannot ask for gigabytes.
pub const MAX_WIDTH: usize = 16 << 20;

/// Every finite `f64` is exact within this many digits; further ones are zeros.
const EXACT_DIGITS: usize = 1100;

/// Why a specification cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpecError {
    /// The text ended before a conversion letter.
    Incomplete,
    /// A width or precision is over [`MAX_WIDTH`].
    TooWide,
}

impl fmt::Display for SpecError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Incomplete => f.write_str("missing format character"),
            Self::TooWide => write!(f, "width or precision is over the limit of {MAX_WIDTH}"),
        }
    }
}

/// One conversion, such as `%-10.3s`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spec {
    /// The `-` flag.
    pub left: bool,
    /// The `+` flag.
    pub plus: bool,
    /// The space flag.
    pub space: bool,
    /// The `#` flag.
    pub alternate: bool,
    /// The `0` flag.
    pub zero: bool,
    pub width: usize,
    pub precision: Option<usize>,
    /// The width was `*`: pass the next argument to [`Spec::set_width`].
    pub width_from_argument: bool,
    /// The precision was `*`: pass the next argument to [`Spec::set_precision`].
    pub precision_from_argument: bool,
    /// The byte that ended the specification. The caller decides which are valid.
    pub conversion: u8,
}

impl Spec {
    /// Parses the text after a `%`, and returns how many bytes it used. Length modifiers are skipped.
    pub fn parse(text: &[u8]) -> Result<(Self, usize), SpecError> {
        let mut spec = Self::default();
        let mut rest = text;
        while let [flag @ (b'-' | b'+' | b' ' | b'#' | b'0' | b'\''), after @ ..] = rest {
            spec.left |= *flag == b'-';
            spec.plus |= *flag == b'+';
            spec.space |= *flag == b' ';
            spec.alternate |= *flag == b'#';
            spec.zero |= *flag == b'0';
            rest = after;
        }
        (spec.width, spec.width_from_argument) = take_count(&mut rest)?;
        if let [b'.', after @ ..] = rest {
            rest = after;
            let (precision, from_argument) = take_count(&mut rest)?;
            (spec.precision, spec.precision_from_argument) = (Some(precision), from_argument);
        }
        while let [b'h' | b'l' | b'L' | b'j' | b'z' | b't', after @ ..] = rest {
            rest = after;
        }
        spec.conversion = *rest.first().ok_or(SpecError::Incomplete)?;
        Ok((spec, text.len() - rest.len() + 1))
    }

    /// Sets a `*` width; a negative one aligns left.
    pub fn set_width(&mut self, width: i64) -> Result<(), SpecError> {
        self.left |= width < 0;
        self.width = within_limit(width.unsigned_abs())?;
        Ok(())
    }

    /// Sets a `*` precision; a negative one counts as absent.
    pub fn set_precision(&mut self, precision: i64) -> Result<(), SpecError> {
        self.precision = u64::try_from(precision).ok().map(within_limit).transpose()?;
        Ok(())
    }

    /// `%s` with width and precision in bytes, as in C and bash.
    pub fn write_bytes(&self, text: &[u8], out: &mut Vec<u8>) {
        let text = &text[..self.precision.map_or(text.len(), |precision| precision.min(text.len()))];
        self.pad(text.len(), out, |out| out.extend_from_slice(text));
    }

    /// `%s` with width and precision in characters, as in gawk.
    pub fn write_characters(&self, text: &[u8], out: &mut Vec<u8>) {
        let text = &text[..self.precision.map_or(text.len(), |precision| utf8::offset_of(text, precision))];
        let length = if self.width == 0 { 0 } else { utf8::count(text) };
        self.pad(length, out, |out| out.extend_from_slice(text));
    }

    /// `%d` and `%i`. With `%u`, `%o`, `%x` or `%X` a negative value wraps, as in C.
    pub fn write_signed(&self, value: i64, out: &mut Vec<u8>) {
        if matches!(self.conversion, b'u' | b'o' | b'x' | b'X') {
            return self.write_unsigned(value as u64, out);
        }
        self.write_decimal_digits(value < 0, itoa::Buffer::new().format(value.unsigned_abs()).as_bytes(), out);
    }

    /// `%d` for an integer of any size, given as the digits of its magnitude.
    pub fn write_decimal_digits(&self, negative: bool, digits: &[u8], out: &mut Vec<u8>) {
        self.write_integer(self.sign(negative), digits, out);
    }

    /// `%u`, `%o`, `%x` and `%X`.
    pub fn write_unsigned(&self, value: u64, out: &mut Vec<u8>) {
        let marked = |prefix| if self.alternate && value != 0 { prefix } else { "" };
        match self.conversion {
            b'x' => self.write_integer(marked("0x"), format!("{value:x}").as_bytes(), out),
            b'X' => self.write_integer(marked("0X"), format!("{value:X}").as_bytes(), out),
            b'o' if self.alternate && value == 0 && self.precision == Some(0) => {
                self.write_number("", 0, b"0", false, out)
            }
            b'o' => self.write_integer("", format!("{}{value:o}", marked("0")).as_bytes(), out),
            _ => self.write_integer("", itoa::Buffer::new().format(value).as_bytes(), out),
        }
    }

    /// `%e`, `%f`, `%g`, `%a` and their capitals.
    pub fn write_float(&self, value: f64, out: &mut Vec<u8>) {
        let mut prefix = self.sign(value.is_sign_negative()).to_owned();
        let (magnitude, precision) = (value.abs(), self.precision.unwrap_or(6));
        let mut body = match self.conversion.to_ascii_lowercase() {
            _ if value.is_nan() => "nan".to_owned(),
            _ if value.is_infinite() => "inf".to_owned(),
            b'e' => self.scientific(magnitude, precision),
            b'g' => self.general(magnitude, precision.max(1)),
            b'a' => {
                prefix.push_str("0x");
                self.hexadecimal(magnitude)
            }
            _ => self.fixed(magnitude, precision),
        };
        if self.conversion.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            body.make_ascii_uppercase();
        }
        self.write_number(&prefix, 0, body.as_bytes(), value.is_finite(), out);
    }

    fn sign(&self, negative: bool) -> &'static str {
        match (negative, self.plus, self.space) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (_, _, true) => " ",
            _ => "",
        }
    }

    fn write_integer(&self, prefix: &str, digits: &[u8], out: &mut Vec<u8>) {
        let digits = if self.precision == Some(0) && digits == b"0" { b"" } else { digits };
        let zeros = self.precision.unwrap_or(0).saturating_sub(digits.len());
        self.write_number(prefix, zeros, digits, self.precision.is_none(), out);
    }

    fn write_number(&self, prefix: &str, mut zeros: usize, body: &[u8], may_zero_fill: bool, out: &mut Vec<u8>) {
        if may_zero_fill && self.zero && !self.left {
            zeros = self.width.saturating_sub(prefix.len() + body.len());
        }
        self.pad(prefix.len() + zeros + body.len(), out, |out| {
            out.extend_from_slice(prefix.as_bytes());
            out.resize(out.len() + zeros, b'0');
            out.extend_from_slice(body);
        });
    }

    fn pad(&self, length: usize, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        let spaces = self.width.saturating_sub(length);
        let (before, after) = if self.left { (0, spaces) } else { (spaces, 0) };
        out.resize(out.len() + before, b' ');
        write(out);
        out.resize(out.len() + after, b' ');
    }

    /// Adds the zeros past what Rust's formatter will give, or the point that `#` asks for.
    fn complete_fraction(&self, mut digits: String, precision: usize) -> String {
        digits.extend(std::iter::repeat_n('0', precision.saturating_sub(EXACT_DIGITS)));
        if precision == 0 && self.alternate {
            digits.push('.');
        }
        digits
    }

    fn fixed(&self, value: f64, precision: usize) -> String {
        let digits =
            short_fixed(value, precision).unwrap_or_else(|| format!("{value:.*}", precision.min(EXACT_DIGITS)));
        self.complete_fraction(digits, precision)
    }

    fn mantissa_and_exponent(&self, value: f64, precision: usize) -> (String, i32) {
        let mut text = format!("{value:.*e}", precision.min(EXACT_DIGITS));
        let marker = text.rfind('e').unwrap_or(0);
        let exponent = text[marker + 1..].parse().unwrap_or(0);
        text.truncate(marker);
        (self.complete_fraction(text, precision), exponent)
    }

    fn scientific(&self, value: f64, precision: usize) -> String {
        let (mantissa, exponent) = self.mantissa_and_exponent(value, precision);
        format!("{mantissa}e{exponent:+03}")
    }

    fn general(&self, value: f64, significant: usize) -> String {
        let (mantissa, exponent) = self.mantissa_and_exponent(value, significant - 1);
        let decimals = significant as i64 - 1 - i64::from(exponent);
        if exponent >= -4 && decimals >= 0 {
            self.without_trailing_zeros(self.fixed(value, decimals as usize))
        } else {
            format!("{}e{exponent:+03}", self.without_trailing_zeros(mantissa))
        }
    }

    fn without_trailing_zeros(&self, mut digits: String) -> String {
        if !self.alternate && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        digits
    }

    fn hexadecimal(&self, value: f64) -> String {
        const FRACTION_BITS: usize = 52;
        const FRACTION_MASK: u64 = (1 << FRACTION_BITS) - 1;
        let biased = (value.to_bits() >> FRACTION_BITS) as i32;
        let mut mantissa = (value.to_bits() & FRACTION_MASK) | (u64::from(biased != 0) << FRACTION_BITS);
        let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
        if let Some(precision @ 0..13) = self.precision {
            let dropped = FRACTION_BITS - 4 * precision;
            let half_to_even = (1 << (dropped - 1)) - 1 + ((mantissa >> dropped) & 1);
            mantissa = (mantissa + half_to_even) >> dropped << dropped;
        }
        let mut fraction = format!("{:013x}", mantissa & FRACTION_MASK).trim_end_matches('0').to_owned();
        fraction.extend(std::iter::repeat_n('0', self.precision.unwrap_or(0).saturating_sub(fraction.len())));
        let point = if fraction.is_empty() && !self.alternate { "" } else { "." };
        format!("{}{point}{fraction}p{exponent:+}", mantissa >> FRACTION_BITS)
    }
}

/// Takes digits or a `*`; the flag says which.
fn take_count(text: &mut &[u8]) -> Result<(usize, bool), SpecError> {
    if let [b'*', rest @ ..] = text {
        *text = rest;
        return Ok((0, true));
    }
    let mut count = 0;
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        count = within_limit(count as u64 * 10 + u64::from(digit - b'0'))?;
        *text = rest;
    }
    Ok((count, false))
}

fn within_limit(count: u64) -> Result<usize, SpecError> {
    if count > MAX_WIDTH as u64 { Err(SpecError::TooWide) } else { Ok(count as usize) }
}

/// The usual case of `%f`, for which Rust's formatter may resort to big numbers.
///
/// Below 10^12 the product is within 0.0001 of the truth, so it rounds the same way unless it is near a half.
fn short_fixed(magnitude: f64, precision: usize) -> Option<String> {
    let scaled = magnitude * f64::from(10_u32.checked_pow(precision.try_into().ok()?)?);
    let nearest = (scaled + 0.5) as u64;
    ((0.0..1e12).contains(&scaled) && (scaled - nearest as f64).abs() < 0.499).then(|| {
        let mut digits = format!("{nearest:0width$}", width = precision + 1);
        if precision > 0 {
            digits.insert(digits.len() - precision, '.');
        }
        digits
    })
}
