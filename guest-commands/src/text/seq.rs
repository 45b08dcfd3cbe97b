//! `seq`.

use guest_toolkit::prelude::*;

use crate::common::decimal::Decimal;
use crate::common::operands::{at_most, curly};
use crate::common::template::Template;

/// Print the numbers from FIRST to LAST, STEP apart. FIRST and STEP default to 1.
#[derive(Args)]
#[command(synopsis = "[OPTION]... [FIRST [STEP]] LAST", negative_operands, options_first)]
pub struct Seq {
    /// Print each number with a printf FORMAT, such as %.2f or %03g.
    #[flag(short = 'f', long, value = "FORMAT")]
    format: Option<BString>,
    /// Put STRING between the numbers instead of a newline.
    #[flag(short = 's', long, value = "STRING", default = "\n".into())]
    separator: BString,
    /// Pad with zeros to one width.
    #[flag(short = 'w', long)]
    equal_width: bool,
    #[operands(value = "NUMBER", required)]
    numbers: Vec<BString>,
}

/// Counted in units of the last decimal, so that no error builds up.
struct Progression {
    first: i128,
    step: i128,
    last: i128,
    scale: u32,
}

impl Command for Seq {
    async fn run(self, cx: &Context) -> Result {
        at_most(&self.numbers, 3)?;
        let format = self.format.as_ref().map(|text| Template::parse(text, b"aefgAEFG")).transpose()?;
        if format.is_some() && self.equal_width {
            return Err(Error::usage("format string may not be specified when printing equal width strings"));
        }
        let Progression { first, step, last, scale } = self.progression()?;
        let length = |units| Decimal { units, scale }.to_string().len();
        let width = if self.equal_width { length(first).max(length(last)) } else { 0 };
        let is_plain = scale == 0 && width == 0 && format.is_none();
        if let (true, 1, [separator], Ok(first)) =
            (is_plain && first <= last, step, &self.separator[..], u64::try_from(first))
            && let Ok(last) = u64::try_from(last)
        {
            return count_up(&cx.stdout, first, last, *separator).await;
        }
        let mut next = Some(first);
        while let Some(units) = next.filter(|&units| if step > 0 { units <= last } else { units >= last }) {
            if units != first {
                cx.stdout.push(&self.separator);
            }
            match (&format, i64::try_from(units)) {
                (Some(format), _) => format.write(&mut cx.stdout.buffer(), |spec, out| {
                    spec.write_float(Decimal { units, scale }.to_float(), out)
                }),
                (None, Ok(small)) if is_plain => cx.stdout.push(itoa::Buffer::new().format(small)),
                _ => write!(cx.stdout, "{:0width$}", Decimal { units, scale }),
            }
            if cx.stdout.is_full() {
                cx.stdout.flush().await?;
            }
            next = units.checked_add(step);
        }
        if next != Some(first) {
            cx.stdout.push("\n");
        }
        Ok(())
    }
}

impl Seq {
    fn progression(&self) -> Result<Progression> {
        let one = Decimal { units: 1, scale: 0 };
        let numbers = self.numbers.iter().map(|text| parse(text)).collect::<Result<Vec<_>>>()?;
        let (first, step, last) = match numbers[..] {
            [first, step, last] => (first, step, last),
            [first, last] => (first, one, last),
            _ => (one, one, numbers[0]),
        };
        if step.units == 0 {
            return Err(Error::Usage(format!("invalid Zero increment value: {}", curly(&self.numbers[1]))));
        }
        let scale = first.scale.max(step.scale);
        let exact = |number: Decimal| {
            number.units_at(scale).ok_or_else(|| Error::usage("numbers of over 38 digits are not supported"))
        };
        let last = match last.scale.checked_sub(scale).map(|extra| 10_i128.pow(extra)) {
            Some(divisor) if step.units > 0 => last.units.div_euclid(divisor),
            Some(divisor) => last.units.saturating_neg().div_euclid(divisor).saturating_neg(),
            None => last.units.saturating_mul(10_i128.pow(scale - last.scale)),
        };
        Ok(Progression { first: exact(first)?, step: exact(step)?, last, scale })
    }
}

/// The usual case, done by counting in the digits themselves.
async fn count_up(out: &Writer, first: u64, last: u64, separator: u8) -> Result {
    const BATCH: u64 = 4096;
    let mut buffer = Vec::new();
    for start in (first..=last).step_by(BATCH as usize) {
        let (mut line, mut length) = ([separator; 24], 0);
        buffer.clear();
        for number in start..=last.min(start.saturating_add(BATCH - 1)) {
            if number == start || number.is_multiple_of(10) {
                let mut digits = itoa::Buffer::new();
                let digits = digits.format(number).as_bytes();
                length = digits.len();
                line[..length].copy_from_slice(digits);
            } else {
                line[length - 1] += 1;
            }
            // Copying a fixed size and cutting back is much faster in WebAssembly than copying a varying one.
            let end = buffer.len() + length + 1;
            buffer.extend_from_slice(&line);
            buffer.truncate(end);
        }
        if last - start < BATCH {
            buffer.pop();
            buffer.push(b'\n');
        }
        out.write_all(&buffer).await?;
    }
    Ok(())
}

fn parse(text: &[u8]) -> Result<Decimal> {
    let number = match text.to_str_lossy().trim_start().to_ascii_lowercase().as_str() {
        "inf" | "+inf" | "infinity" => Some(Decimal { units: i128::MAX, scale: 0 }),
        "-inf" | "-infinity" => Some(Decimal { units: -i128::MAX, scale: 0 }),
        number => Decimal::parse(number),
    };
    number.ok_or_else(|| Error::Usage(format!("invalid floating point argument: {}", curly(text))))
}
