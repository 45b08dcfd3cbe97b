//! `numfmt`.

use std::fmt::Write;

use guest_toolkit::prelude::*;

use crate::common::decimal::Decimal;
use crate::common::{lines, operands::curly, ranges::Ranges, size, template::Template};
use guest_text::cformat::{MAX_WIDTH, Spec};
use guest_toolkit::args::choose;

/// Convert each NUMBER, or the first field of each line of standard input, to or from forms like 1.5K.
///
/// A UNIT is none, si (1K is 1000), iec (1K is 1024), iec-i (1Ki is 1024), or for --from, auto.
#[derive(Args)]
#[command(failure = 2, usage = 1)]
pub struct Numfmt {
    /// Read numbers in UNIT.
    #[flag(long, value = "UNIT", default = Unit::None)]
    from: Unit,
    /// Print numbers in UNIT.
    #[flag(long, value = "UNIT", default = Unit::None)]
    to: Unit,
    /// The input counts units of SIZE.
    #[flag(long, value = "SIZE", default = Factor(1))]
    from_unit: Factor,
    /// The output counts units of SIZE.
    #[flag(long, value = "SIZE", default = Factor(1))]
    to_unit: Factor,
    /// Round up, down, from-zero, towards-zero or nearest.
    #[flag(long, value = "HOW", default = Rounding::FromZero)]
    round: Rounding,
    /// Print with a FORMAT such as %10.2f.
    #[flag(long, value = "FORMAT", default = "%f".into())]
    format: BString,
    /// Pad to N columns; on the right if N is negative.
    #[flag(long, value = "N")]
    padding: i64,
    /// Add SUFFIX to the output, and allow it in the input.
    #[flag(long, value = "SUFFIX")]
    suffix: String,
    /// Put SEP between a number and its unit.
    #[flag(long, value = "SEP")]
    unit_separator: String,
    /// Group digits as the locale does, which here is not at all.
    #[flag(long)]
    _grouping: bool,
    /// Convert these fields, listed as for cut.
    #[flag(long, value = "LIST", default = "1".into())]
    field: BString,
    /// Fields end at CHAR instead of at blanks.
    #[flag(short = 'd', long, value = "CHAR")]
    delimiter: Option<BString>,
    /// Copy the first N lines as they are.
    #[flag(long, value = "N", implicit = "1")]
    header: u64,
    /// What a bad number causes: abort, fail, warn or ignore.
    #[flag(long, value = "MODE", default = "abort".into())]
    invalid: BString,
    /// Lines end with NUL.
    #[flag(short = 'z', long)]
    zero_terminated: bool,
    #[operands(value = "NUMBER")]
    numbers: Vec<BString>,
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    None,
    Auto,
    Si,
    Iec,
    IecWithI,
}

#[derive(Clone, Copy)]
enum Rounding {
    Up,
    Down,
    FromZero,
    TowardsZero,
    Nearest,
}

struct Factor(i128);

impl FromArg for Unit {
    fn from_arg(value: &[u8]) -> Result<Self, String> {
        choose(
            "UNIT",
            value,
            &[
                ("none", Unit::None),
                ("auto", Unit::Auto),
                ("si", Unit::Si),
                ("iec", Unit::Iec),
                ("iec-i", Unit::IecWithI),
            ],
        )
    }
}

impl FromArg for Rounding {
    fn from_arg(value: &[u8]) -> Result<Self, String> {
        use Rounding::{Down, FromZero, Nearest, TowardsZero, Up};
        choose(
            "--round",
            value,
            &[("up", Up), ("down", Down), ("from-zero", FromZero), ("towards-zero", TowardsZero), ("nearest", Nearest)],
        )
    }
}

impl FromArg for Factor {
    fn from_arg(value: &[u8]) -> Result<Self, String> {
        let ending: &[u8] = if value.last().is_some_and(u8::is_ascii_alphabetic) { b"B" } else { b"" };
        let size = size::parse(&[value, ending].concat()).filter(|&size| size > 0);
        size.map(|size| Factor(size.into())).ok_or_else(|| format!("invalid unit size: {}", curly(value)))
    }
}

impl Rounding {
    /// The quotient, with `scale` decimals.
    fn divide(self, numerator: i128, denominator: i128, scale: u32) -> Option<Decimal> {
        let (quotient, rest) = divide(Decimal { units: numerator, scale: 0 }.units_at(scale)?, denominator);
        let goes_out = match self {
            Rounding::Up => rest > 0,
            Rounding::Down => rest < 0,
            Rounding::FromZero => true,
            Rounding::TowardsZero => false,
            Rounding::Nearest => rest.abs() >= denominator - rest.abs(),
        };
        Some(Decimal { units: if goes_out { quotient + rest.signum() } else { quotient }, scale })
    }
}

/// The quotient and the remainder, by a positive number. WebAssembly has no instructions for 128 bits.
fn divide(numerator: i128, denominator: i128) -> (i128, i128) {
    match (i64::try_from(numerator), i64::try_from(denominator)) {
        (Ok(numerator), Ok(denominator)) => ((numerator / denominator).into(), (numerator % denominator).into()),
        _ => (numerator / denominator, numerator % denominator),
    }
}

impl Command for Numfmt {
    async fn run(self, cx: &Context) -> Result {
        let template = Template::parse(&self.format, b"f").map_err(|error| Error::Status(1, error.to_string()))?;
        let fields = Ranges::parse(if self.field == "-" { b"1-" } else { &self.field }, true).map_err(Error::Usage)?;
        let terminator = lines::terminator(self.zero_terminated);
        for number in &self.numbers {
            self.line(cx, number, &fields, &template)?;
            cx.stdout.push_byte(terminator);
        }
        let mut headers = 0..self.header;
        let Some(mut input) = self.numbers.is_empty().then(|| cx.stdin()).transpose()? else { return Ok(()) };
        while let Some(line) = input.next_line(terminator).await? {
            let text = lines::chomp(line, terminator);
            if headers.next().is_some() {
                cx.stdout.push(text)
            } else {
                self.line(cx, text, &fields, &template)?
            }
            cx.stdout.write_all(&line[text.len()..]).await?;
        }
        Ok(())
    }
}

impl Numfmt {
    fn line(&self, cx: &Context, mut rest: &[u8], fields: &Ranges, template: &Template) -> Result {
        for index in 0.. {
            let blanks = rest.iter().take_while(|&&byte| lines::is_blank(byte)).count();
            let end = self.delimiter.as_ref().map_or_else(
                || rest[blanks..].find_byteset(b" \t").map(|end| blanks + end),
                |delimiter| rest.find(delimiter),
            );
            let field = &rest[..end.unwrap_or(rest.len())];
            // A column that was lined up stays so.
            let width = if self.delimiter.is_none() && (index > 0 || blanks > 0) { field.len() } else { 0 };
            match fields.contains(index).then(|| self.convert(field.trim_ascii_start(), &template.spec)) {
                Some(Ok(text)) => {
                    template.write(&mut cx.stdout.buffer(), |spec, out| self.pad(&text, spec, width, out))
                }
                Some(Err(problem)) => self.complain(cx, problem).map(|()| cx.stdout.push(field))?,
                None => cx.stdout.push(field),
            }
            let Some(end) = end else { break };
            let delimiter = self.delimiter.as_ref().filter(|text| !text.is_empty()).map_or(&b" "[..], |text| text);
            cx.stdout.push(delimiter);
            rest = rest
                .get(end + delimiter.len()..)
                .ok_or_else(|| Error::usage("the delimiter must be a single character"))?;
        }
        Ok(())
    }

    fn complain(&self, cx: &Context, problem: String) -> Result {
        match choose("--invalid", &self.invalid, &["abort", "fail", "warn", "ignore"].map(|mode| (mode, mode)))? {
            "abort" => return Err(problem.into()),
            "fail" => cx.report(problem),
            "warn" => cx.warn(problem),
            _ => {}
        }
        Ok(())
    }

    fn pad(&self, text: &str, format: &Spec, natural_width: usize, out: &mut Vec<u8>) {
        let (width, left) = match self.padding {
            _ if format.width > 0 && !format.zero => (format.width, format.left),
            0 => (natural_width, false),
            padding => (padding.unsigned_abs().min(MAX_WIDTH as u64) as usize, padding < 0),
        };
        Spec { width, left, ..Spec::default() }.write_bytes(text.as_bytes(), out);
    }

    fn convert(&self, field: &[u8], format: &Spec) -> Result<String, String> {
        let whole = field.to_str_lossy();
        let text = whole.strip_suffix(&self.suffix).unwrap_or(&whole);
        let (digits, unit) =
            text.split_at(text.find(|character| !matches!(character, '0'..='9' | '.' | '-')).unwrap_or(text.len()));
        let number = Decimal::parse(digits).ok_or_else(|| format!("invalid number: ‘{text}’"))?;
        let factor = self.factor_of(unit.trim_start(), text)?;
        let precision = format.precision.map(|precision| precision as u32);
        let fraction = number
            .units
            .checked_mul(factor)
            .and_then(|units| units.checked_mul(self.from_unit.0))
            .zip(self.to_unit.0.checked_mul(10_i128.pow(number.scale)));
        let result = fraction.and_then(|(numerator, denominator)| match self.to {
            Unit::None => Some((
                self.round.divide(
                    numerator,
                    denominator,
                    precision.unwrap_or(if factor == 1 { number.scale } else { 0 }),
                )?,
                0,
            )),
            _ => self.scaled(numerator, denominator, precision),
        });
        let (value, power) = result.ok_or_else(|| format!("value too large to be converted: ‘{text}’"))?;
        let mut text = String::with_capacity(32);
        let _ = write!(text, "{value:0width$}", width = if format.zero { format.width.min(1000) } else { 0 });
        if let Some(index) = power.checked_sub(1) {
            text += &self.unit_separator;
            text.push(if (power, self.to) == (1, Unit::Si) { 'k' } else { size::UNIT_LETTERS[index].into() });
            text.extend((self.to == Unit::IecWithI).then_some('i'));
        }
        Ok(text + &self.suffix)
    }

    fn factor_of(&self, unit: &str, text: &str) -> Result<i128, String> {
        let Some((letter, rest)) = unit.as_bytes().split_first() else { return Ok(1) };
        let power = size::UNIT_LETTERS
            .find_byte(if *letter == b'k' { b'K' } else { *letter })
            .ok_or_else(|| format!("invalid suffix in input: ‘{text}’"))?;
        let base: i128 = match (self.from, rest) {
            (Unit::None, _) => return Err(format!("rejecting suffix in input: ‘{text}’ (consider using --from)")),
            (Unit::Si | Unit::Auto, b"") => 1000,
            (Unit::Iec, b"") | (Unit::Auto | Unit::IecWithI, b"i") => 1024,
            (Unit::IecWithI, b"") => return Err(format!("missing 'i' suffix in input: ‘{text}’ (e.g Ki/Mi/Gi)")),
            _ => return Err(format!("invalid suffix in input ‘{text}’: {}", curly(rest))),
        };
        Ok(base.pow(power as u32 + 1))
    }

    /// The value in the largest unit that fits, and which unit that is.
    fn scaled(&self, numerator: i128, mut denominator: i128, precision: Option<u32>) -> Option<(Decimal, usize)> {
        let base: i128 = if self.to == Unit::Si { 1000 } else { 1024 };
        for power in 0..=size::UNIT_LETTERS.len() {
            // Rounding cannot bring such a value below the base.
            if divide(numerator, denominator).0.unsigned_abs() > base.unsigned_abs() {
                denominator = denominator.checked_mul(base)?;
                continue;
            }
            let whole_part = |value: Decimal| divide(value.units, 10_i128.pow(value.scale)).0.abs();
            let tenths = self.round.divide(numerator, denominator, 1)?;
            let decimals = precision.unwrap_or(u32::from(power > 0 && whole_part(tenths) < 10));
            let value = match (precision, power) {
                (None, 0) if whole_part(tenths) < 10 => Rounding::Nearest.divide(tenths.units, 10, 0)?,
                _ => self.round.divide(numerator, denominator, decimals.min(3 * power as u32))?,
            };
            if whole_part(value) < base {
                return Some((Decimal { units: value.units_at(decimals)?, scale: decimals }, power));
            }
            denominator = denominator.checked_mul(base)?;
        }
        None
    }
}
