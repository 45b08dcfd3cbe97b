//! Decimal numbers of any size, with bc's rules for how many places a result keeps.
use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

/// One operation cannot be interrupted, so its size is bounded.
pub const MAX_DIGITS: usize = 200_000;

pub type Outcome<T = Number> = Result<T, String>;

/// `units` divided by ten to the `scale`.
#[derive(Clone, Default)]
pub struct Number {
    pub units: BigInt,
    pub scale: usize,
}

pub fn ten_to(exponent: usize) -> BigInt {
    BigInt::from(10).pow(exponent as u32)
}

fn check_size(digits: u64) -> Outcome<()> {
    if digits > MAX_DIGITS as u64 { Err(format!("a number would have more than {MAX_DIGITS} digits")) } else { Ok(()) }
}

impl From<usize> for Number {
    fn from(count: usize) -> Number {
        Number { units: count.into(), scale: 0 }
    }
}

impl Number {
    /// A lone digit has its own value in any base. Otherwise a digit too large counts as the largest.
    pub fn parse(text: &str, base: u32) -> Number {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let largest = if text.len() == 1 { 35 } else { base - 1 };
        let digits = whole.chars().chain(fraction.chars()).map(|digit| digit.to_digit(36).unwrap_or(0).min(largest));
        let (units, scale) = (digits.fold(BigInt::ZERO, |sum, digit| sum * base + digit), fraction.len());
        Number { units: units * ten_to(scale) / BigInt::from(base).pow(scale as u32), scale }
    }

    /// The units at another scale, cut toward zero.
    pub fn units_at(&self, scale: usize) -> BigInt {
        match scale.cmp(&self.scale) {
            Ordering::Equal => self.units.clone(),
            Ordering::Greater => &self.units * ten_to(scale - self.scale),
            Ordering::Less => &self.units / ten_to(self.scale - scale),
        }
    }

    pub fn rescaled(&self, scale: usize) -> Number {
        Number { units: self.units_at(scale), scale }
    }

    pub fn to_integer(&self) -> i64 {
        self.units_at(0).to_i64().unwrap_or(if self.units.is_negative() { i64::MIN } else { i64::MAX })
    }

    pub fn is_zero(&self) -> bool {
        self.units.is_zero()
    }

    /// Roughly how many digits it has.
    pub fn size(&self) -> u64 {
        (self.units.bits() * 3 / 10).max(self.scale as u64)
    }

    pub fn length(&self) -> usize {
        self.units.magnitude().to_string().len().max(self.scale)
    }

    pub fn negated(&self) -> Number {
        Number { units: -&self.units, scale: self.scale }
    }

    pub fn add(&self, other: &Number) -> Number {
        let scale = self.scale.max(other.scale);
        Number { units: self.units_at(scale) + other.units_at(scale), scale }
    }

    pub fn compare(&self, other: &Number) -> Ordering {
        self.add(&other.negated()).units.cmp(&BigInt::ZERO)
    }

    pub fn multiply(&self, other: &Number, scale: usize) -> Outcome {
        check_size((self.size() + other.size()) / 2)?;
        let exact = Number { units: &self.units * &other.units, scale: self.scale + other.scale };
        Ok(exact.rescaled(exact.scale.min(scale.max(self.scale).max(other.scale))))
    }

    pub fn divide(&self, divisor: &Number, scale: usize) -> Outcome {
        if divisor.is_zero() {
            return Err("Divide by zero".into());
        }
        check_size((self.size() + divisor.scale as u64) / 2)?;
        Ok(Number { units: self.units_at(scale + divisor.scale) / &divisor.units, scale })
    }

    pub fn remainder(&self, divisor: &Number, scale: usize) -> Outcome {
        let quotient = self.divide(divisor, scale).or(Err("Modulo by zero"))?;
        Ok(self.add(&quotient.multiply(divisor, scale + divisor.scale)?.negated()))
    }

    pub fn power(&self, exponent: i64, scale: usize) -> Outcome {
        let count = u32::try_from(exponent.unsigned_abs()).or(Err("exponent too large in raise"))?;
        check_size(
            (self.units.bits().saturating_sub(1) * u64::from(count) * 3 / 10).max(self.scale as u64 * u64::from(count)),
        )?;
        let exact = Number { units: self.units.pow(count), scale: self.scale * count as usize };
        if exponent < 0 {
            Number::from(1).divide(&exact, scale)
        } else {
            Ok(exact.rescaled(exact.scale.min(scale.max(self.scale))))
        }
    }

    pub fn square_root(&self, scale: usize) -> Outcome {
        let scale = scale.max(self.scale);
        match self.compare(&1.into()) {
            _ if self.units.is_negative() => Err("Square root of a negative number".into()),
            Ordering::Equal => Ok(1.into()),
            _ => Ok(Number { units: self.units_at(2 * scale).sqrt(), scale }),
        }
    }

    pub fn show(&self, base: u32) -> String {
        if self.is_zero() {
            return "0".into();
        }
        let (one, magnitude) = (ten_to(self.scale), self.units.abs());
        let (whole, mut fraction) = (&magnitude / &one, magnitude % &one);
        let mut text = String::from(if self.units.is_negative() { "-" } else { "" });
        // Above base 16, each digit is a decimal number after a space.
        let width = (base - 1).to_string().len();
        let spell = |digit: BigInt| {
            if base <= 16 { digit.to_str_radix(base).to_uppercase() } else { format!(" {digit:0width$}") }
        };
        if base <= 16 && !whole.is_zero() {
            text += &spell(whole);
        } else {
            let quotients =
                std::iter::successors(Some(whole), |rest| Some(rest / base)).take_while(|rest| !rest.is_zero());
            text.extend(quotients.map(|rest| spell(rest % base)).collect::<Vec<_>>().into_iter().rev());
        }
        if self.scale > 0 && base == 10 {
            let digits = fraction.to_string();
            return format!("{text}.{}{digits}", "0".repeat(self.scale - digits.len()));
        }
        let (mut places, mut precision) = (String::new(), BigInt::from(1));
        while precision < one {
            fraction *= base;
            places += &spell(&fraction / &one);
            (fraction, precision) = (fraction % &one, precision * base);
        }
        if self.scale == 0 { text } else { format!("{text}.{}", places.trim_start()) }
    }
}
