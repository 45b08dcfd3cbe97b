//! Floating-point conversions as bash computes them, in 80-bit floats. With 64-bit ones, `printf %.2f 2.675` and its
//! like would round the other way, and long integers would lose digits.

use guest_text::cformat::Spec;

/// The shifts of the largest number, and of the smallest one.
const MIN_SHIFT: i32 = -16_320;
const MAX_SHIFT: i32 = 16_445;

/// A decimal exponent that is out of range whatever digits come before it.
const HUGE_EXPONENT: i32 = 6000;

/// How many digits the largest number has. One with more is refused unread, since no work is charged for it.
const MAX_POINT: i32 = 4933;

/// Up to this many decimals, the common cases are worked out in 128-bit integers.
const QUICK_DECIMALS: usize = 18;

/// `0.digits * 10^point`, exactly. The digits are values, and the first is not zero.
#[derive(Clone, Default)]
struct Decimal {
    digits: Vec<u8>,
    point: i32,
}

impl Decimal {
    fn new(digits: impl Iterator<Item = u8>, decimals: i32) -> Self {
        let digits: Vec<_> = digits.map(|digit| digit - b'0').skip_while(|&digit| digit == 0).collect();
        Self { point: if digits.is_empty() { 1 } else { digits.len() as i32 - decimals }, digits }
    }

    /// Multiplies by `2^power`. Halving is multiplying by five and moving the point, so nothing is lost.
    fn doubled(mut self, power: i32) -> Self {
        let (base, most) = if power < 0 { (5_u64, 25) } else { (2, 60) };
        let (length, mut left) = (self.digits.len(), power.unsigned_abs());
        self.digits.reverse();
        while left > 0 {
            let (factor, mut carry) = (base.pow(left.min(most)), 0);
            for digit in &mut self.digits {
                carry += u64::from(*digit) * factor;
                (*digit, carry) = ((carry % 10) as u8, carry / 10);
            }
            while carry > 0 {
                self.digits.push((carry % 10) as u8);
                carry /= 10;
            }
            left -= left.min(most);
        }
        self.digits.reverse();
        self.point += (self.digits.len() - length) as i32 + power.min(0);
        self
    }

    /// Keeps `count` digits. A tie goes to the even one.
    fn rounded(mut self, count: i32) -> Self {
        let Ok(count) = usize::try_from(count) else { return Self::default() };
        let Some((kept, [next, rest @ ..])) = self.digits.split_at_checked(count) else { return self };
        let up = *next > 5 || *next == 5 && (rest.iter().any(|&digit| digit > 0) || kept.last().unwrap_or(&0) % 2 == 1);
        self.digits.truncate(count);
        if up {
            while self.digits.pop_if(|digit| *digit == 9).is_some() {}
            match self.digits.last_mut() {
                Some(last) => *last += 1,
                None => (self.digits, self.point) = (vec![1], self.point + 1),
            }
        }
        self
    }

    fn digit(&self, index: i32) -> u8 {
        usize::try_from(index).ok().and_then(|index| self.digits.get(index)).copied().unwrap_or(0)
    }

    fn whole(&self) -> u128 {
        (0..self.point).fold(0, |total: u128, index| total.saturating_mul(10).saturating_add(self.digit(index).into()))
    }

    /// Writes the digits with the point after the first `point` of them.
    fn text(&self, point: i32, decimals: i32, spec: Spec) -> String {
        let digit = |index| char::from(b'0' + self.digit(index));
        let mut text: String = if point > 0 { (0..point).map(digit).collect() } else { "0".into() };
        text.push('.');
        text.extend((point..point + decimals).map(digit));
        if !spec.alternate {
            let kept = if spec.conversion.eq_ignore_ascii_case(&b'g') { text.trim_end_matches('0') } else { &text };
            text.truncate(kept.trim_end_matches('.').len());
        }
        text
    }
}

/// `mantissa / 2^shift`, where the mantissa has 64 bits unless the number is zero or subnormal.
pub struct Extended {
    negative: bool,
    mantissa: u64,
    shift: i32,
}

impl Extended {
    /// Reads all of a decimal number. Gives `None` if it is anything else, or too large.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok()?;
        let (negative, text) = (text.starts_with('-'), text.trim_start_matches(['-', '+']));
        let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = whole.bytes().chain(fraction.bytes());
        if !digits.clone().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let exponent = exponent.parse::<i32>().ok()?.clamp(-HUGE_EXPONENT, HUGE_EXPONENT);
        let small =
            digits.clone().try_fold(0_u64, |total, digit| total.checked_mul(10)?.checked_add((digit - b'0').into()));
        if let (Some(small @ 1..), 0, ..=QUICK_DECIMALS) = (small, exponent, fraction.len()) {
            let (small, scale) = (u128::from(small), 10_u128.pow(fraction.len() as u32));
            let guess = 63 + scale.ilog2() - small.ilog2();
            let shift = guess + u32::from((small << guess) / scale < 1 << 63);
            return Self::from_binary(negative, divide_to_even(small << shift, scale), -(shift as i32));
        }
        let exact = Decimal::new(digits, fraction.len() as i32 - exponent);
        if exact.digits.is_empty() {
            return Some(Self { negative, mantissa: 0, shift: 0 });
        }
        if exact.point > MAX_POINT {
            return None;
        }
        // The guess is a few bits short, and the whole part then says how many.
        let guess = 63 - (f64::from(exact.point) * std::f64::consts::LOG2_10).ceil() as i32;
        let scaled = exact.doubled(guess);
        let shift = (guess + 63 - scaled.whole().checked_ilog2()? as i32).min(MAX_SHIFT);
        let scaled = scaled.doubled(shift - guess);
        let point = scaled.point;
        let (mantissa, shift) =
            u64::try_from(scaled.rounded(point).whole()).map_or((1 << 63, shift - 1), |m| (m, shift));
        (shift >= MIN_SHIFT).then_some(Self { negative, mantissa, shift })
    }

    /// `mantissa * 2^exponent`, or `None` if that is out of range.
    pub fn from_binary(negative: bool, mantissa: u128, exponent: i32) -> Option<Self> {
        let Some(top) = mantissa.checked_ilog2() else { return Some(Self { negative, mantissa: 0, shift: 0 }) };
        let shift = (63 - top as i32).checked_sub(exponent)?;
        let lost = Some(shift.saturating_sub(MAX_SHIFT).max(0) as u32).filter(|&lost| lost < 64)?;
        let (mantissa, shift) = (drop_bits(mantissa << (127 - top), 64 + lost), shift.min(MAX_SHIFT));
        let (mantissa, shift) = u64::try_from(mantissa).map_or((1 << 63, shift.saturating_sub(1)), |m| (m, shift));
        (shift >= MIN_SHIFT).then_some(Self { negative, mantissa, shift })
    }

    /// The work of reading and writing it, which is quadratic in the exponent.
    pub fn cost(&self) -> u32 {
        (self.shift.unsigned_abs() / 64).pow(2)
    }

    /// `%e`, `%f`, `%g`, `%a` and their capitals.
    pub fn write(&self, spec: Spec, out: &mut Vec<u8>) {
        let is_hexadecimal = spec.conversion.eq_ignore_ascii_case(&b'a');
        let mut text = if is_hexadecimal { self.hexadecimal(spec) } else { self.decimal(spec) };
        if is_hexadecimal {
            let taken = text.len() + 2 + usize::from(self.negative || spec.plus || spec.space);
            let zeros = if spec.zero && !spec.left { spec.width.saturating_sub(taken) } else { 0 };
            text = format!("0x{}{text}", "0".repeat(zeros));
        }
        if spec.conversion.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        Spec { precision: None, ..spec }.write_decimal_digits(self.negative, text.as_bytes(), out);
    }

    fn decimal(&self, spec: Spec) -> String {
        if let (b'f', Some(precision @ 1..=QUICK_DECIMALS), 0..128) =
            (spec.conversion, spec.precision.or(Some(6)), self.shift)
        {
            let scaled = drop_bits(u128::from(self.mantissa) * 10_u128.pow(precision as u32), self.shift as u32);
            let mut text = format!("{scaled:0width$}", width = precision + 1);
            text.insert(text.len() - precision, '.');
            return text;
        }
        let exact = Decimal::new(itoa::Buffer::new().format(self.mantissa).bytes(), 0);
        let exact = if self.mantissa == 0 { exact } else { exact.doubled(-self.shift) };
        let (conversion, precision) = (spec.conversion.to_ascii_lowercase(), spec.precision.unwrap_or(6) as i32);
        let count = match conversion {
            b'f' => exact.point + precision,
            b'e' => 1 + precision,
            _ => precision.max(1),
        };
        let number = exact.rounded(count);
        match conversion {
            b'f' => number.text(number.point, precision, spec),
            b'g' if (-3..=count).contains(&number.point) => number.text(number.point, count - number.point, spec),
            _ => format!("{}e{:+03}", number.text(1, count - 1, spec), number.point - 1),
        }
    }

    /// glibc puts the first four bits before the point.
    fn hexadecimal(&self, spec: Spec) -> String {
        let places = spec.precision.unwrap_or(15).min(15);
        let mut digits = drop_bits(self.mantissa.into(), 60 - 4 * places as u32);
        let mut exponent = if self.mantissa == 0 { 0 } else { 60 - self.shift };
        if digits >> (4 * places) > 0xF {
            (digits, exponent) = (digits >> 4, exponent + 4);
        }
        let mut text = format!("{digits:0width$x}", width = places + 1);
        text.insert(1, '.');
        match spec.precision {
            Some(precision) => text.push_str(&"0".repeat(precision - places)),
            None => text.truncate(text.trim_end_matches('0').len()),
        }
        format!("{}p{exponent:+}", if spec.alternate { &text } else { text.trim_end_matches('.') })
    }
}

/// Shifts right. A tie goes to the even result.
fn drop_bits(value: u128, count: u32) -> u128 {
    let (kept, dropped) = (value >> count, value & ((1 << count) - 1));
    kept + u128::from((2 * dropped, kept % 2) > (1 << count, 0))
}

fn divide_to_even(numerator: u128, denominator: u128) -> u128 {
    let (quotient, remainder) = (numerator / denominator, numerator % denominator);
    quotient + u128::from((remainder, quotient % 2) > (denominator - remainder, 0))
}
