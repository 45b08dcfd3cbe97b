//! The functions of `bc -l`, summed as series in fixed point with guard digits, then cut to the scale.
use num_bigint::BigInt;
use num_traits::{Signed, Zero};

use crate::calculate::number::{Number, Outcome, ten_to};

const GUARD_DIGITS: usize = 25;
/// A series cannot be interrupted, so its precision is bounded.
const MAX_PRECISION: usize = 10_000;

struct Fixed {
    one: BigInt,
}

impl Fixed {
    /// Sums `term / divisor(n)`, where each term is the last times `ratio / step(n)`.
    fn series(
        &self,
        mut term: BigInt,
        ratio: &BigInt,
        step: impl Fn(u64) -> u64,
        divisor: impl Fn(u64) -> u64,
    ) -> BigInt {
        let (mut sum, mut count) = (BigInt::ZERO, 0);
        while !term.is_zero() {
            sum += &term / divisor(count);
            count += 1;
            term = term * ratio / &self.one / step(count);
        }
        sum
    }

    fn square(&self, x: &BigInt) -> BigInt {
        x * x / &self.one
    }

    fn exp(&self, x: &BigInt) -> BigInt {
        let halvings = (x / &self.one).bits() + 8;
        (0..halvings)
            .fold(self.series(self.one.clone(), &(x >> halvings), |n| n, |_| 1), |power, _| self.square(&power))
    }

    fn log(&self, mut x: BigInt) -> BigInt {
        let mut roots = 0;
        while (&x - &self.one).abs() > &self.one >> 8 {
            (x, roots) = ((x * &self.one).sqrt(), roots + 1);
        }
        let ratio = (&x - &self.one) * &self.one / (x + &self.one);
        self.series(ratio.clone(), &self.square(&ratio), |_| 1, |n| 2 * n + 1) << (roots + 1)
    }

    fn arctangent(&self, x: BigInt) -> BigInt {
        const HALVINGS: u32 = 8;
        let x = (0..HALVINGS).fold(x, |x, _| &x * &self.one / (&self.one + (&x * &x + &self.one * &self.one).sqrt()));
        self.series(x.clone(), &-self.square(&x), |_| 1, |n| 2 * n + 1) << HALVINGS
    }

    fn sine(&self, x: BigInt, quarter_turns: u32) -> BigInt {
        let quarter = self.arctangent(self.one.clone()) * 2u32;
        let x = (x + &quarter * quarter_turns) % (quarter * 4u32);
        self.series(x.clone(), &-self.square(&x), |n| 2 * n * (2 * n + 1), |_| 1)
    }

    fn bessel(&self, order: i64, x: BigInt) -> BigInt {
        let (half, order): (BigInt, u64) = ((if order < 0 { -x } else { x }) / 2u32, order.unsigned_abs().min(100_000));
        let first = (1..=order).fold(self.one.clone(), |term, n| term * &half / &self.one / n);
        self.series(first, &-self.square(&half), |n| n * (n + order), |_| 1)
    }
}

/// None if there is no such function.
pub fn call(name: &str, arguments: &[Number], scale: usize) -> Option<Outcome> {
    let x =
        arguments.last().filter(|_| matches!((name, arguments.len()), ("s" | "c" | "a" | "l" | "e", 1) | ("j", 2)))?;
    let growth = if matches!(name, "e" | "j") {
        x.to_integer().unsigned_abs() / 2
    } else {
        x.size().saturating_sub(x.scale as u64)
    };
    let precision = scale.max(x.scale) + GUARD_DIGITS + growth.min(MAX_PRECISION as u64) as usize;
    if precision > MAX_PRECISION {
        return Some(Err(format!("the math library works to at most {MAX_PRECISION} digits")));
    }
    let (fixed, units) = (Fixed { one: ten_to(precision) }, x.units_at(precision));
    let units = match name {
        "c" if x.is_zero() => fixed.one,
        "s" | "c" => fixed.sine(units, (name == "c").into()),
        "a" => fixed.arctangent(units),
        "l" if !units.is_positive() => (1 - ten_to(scale)) * fixed.one,
        "l" => fixed.log(units),
        "e" => fixed.exp(&units),
        _ => fixed.bessel(arguments[0].to_integer(), units),
    };
    Some(Ok(Number { units, scale: precision }.rescaled(scale)))
}
