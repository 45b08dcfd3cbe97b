//! `%f` as bash computes it, in 80-bit floats. With 64-bit ones, `printf %.2f 2.675` and its like would round the
//! other way.

use guest_text::cformat::Spec;

/// Keeps every intermediate value within 128 bits.
const MAX_DECIMALS: usize = 18;

/// `mantissa / 2^shift`, where the mantissa has 64 bits.
pub struct Extended {
    negative: bool,
    mantissa: u128,
    shift: u32,
}

fn divide_to_even(numerator: u128, denominator: u128) -> u128 {
    let (quotient, remainder) = (numerator / denominator, numerator % denominator);
    quotient + u128::from((remainder, quotient % 2) > (denominator - remainder, 0))
}

impl Extended {
    /// Reads a plain decimal of up to 19 digits.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok()?;
        let (whole, fraction) =
            text.trim_start_matches(['-', '+']).split_once('.').unwrap_or((text.trim_start_matches(['-', '+']), ""));
        let digits = u128::from(
            [whole, fraction]
                .concat()
                .parse::<u64>()
                .ok()
                .filter(|&digits| digits > 0 && fraction.len() <= MAX_DECIMALS)?,
        );
        let scale = 10_u128.pow(fraction.len() as u32);
        let estimate = 63 + scale.ilog2() - digits.ilog2();
        let shift = estimate + u32::from((digits << estimate) / scale < 1 << 63);
        Some(Self { negative: text.starts_with('-'), mantissa: divide_to_even(digits << shift, scale), shift })
    }

    /// Returns false, having written nothing, if the precision is too great.
    pub fn write_fixed(&self, spec: Spec, out: &mut Vec<u8>) -> bool {
        let precision = spec.precision.unwrap_or(6);
        if precision > MAX_DECIMALS {
            return false;
        }
        let scaled = divide_to_even(self.mantissa * 10_u128.pow(precision as u32), 1 << self.shift);
        let mut digits = format!("{scaled:0width$}", width = precision + 1);
        if precision > 0 || spec.alternate {
            digits.insert(digits.len() - precision, '.');
        }
        Spec { precision: None, ..spec }.write_decimal_digits(self.negative, digits.as_bytes(), out);
        true
    }
}
