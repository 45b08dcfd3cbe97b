//! The C math library, and the other builtins on numbers.
use super::{Native, Table};
use crate::error::{Result, Stop};
use crate::value::{Value, compare, operators};

fn number(value: &Value) -> Result<f64> {
    value.as_number().ok_or_else(|| Stop::about(value, "number required"))
}

fn logb(x: f64) -> f64 {
    if x == 0.0 || !x.is_finite() { libm::log(x.abs()) } else { libm::ilogb(x).into() }
}

fn scale(x: f64, exponent: f64) -> f64 {
    libm::scalbn(x, exponent as i32)
}

/// Bessel functions take time in proportion to their order.
fn order(n: f64) -> i32 {
    (n as i32).clamp(-1_000_000, 1_000_000)
}

fn pair(first: f64, second: impl Into<f64>) -> Value {
    vec![first.into(), second.into().into()].into()
}

macro_rules! table {
    (of_input: $($unary:ident $(= $one:expr)?),*; of_arguments: $($binary:ident $(= $two:expr)?),*; $($other:expr,)*) => {
        &[
            $((stringify!($unary), 0, (|_, input, _| Ok(table!($unary $(= $one)?)(number(&input)?).into())) as Native),)*
            $((stringify!($binary), 2, |_, _, [x, y, _]| Ok(table!($binary $(= $two)?)(number(x)?, number(y)?).into())),)*
            $($other,)*
        ]
    };
    ($name:ident) => { libm::$name };
    ($name:ident = $function:expr) => { $function };
}

pub const TABLE: Table = table! {
    of_input: acos, acosh, asin, asinh, atan, atanh, cbrt, ceil, cos, cosh, erf, erfc, exp, exp10, exp2, expm1, fabs,
        floor, j0, j1, lgamma, log, log10, log1p, log2, rint, round, sin, sinh, sqrt, tan, tanh, tgamma, trunc, y0, y1,
        gamma = libm::lgamma, nearbyint = libm::rint, logb = logb,
        significand = |x| libm::frexp(x).0 * 2.0,
        frexp = |x| pair(libm::frexp(x).0, libm::frexp(x).1),
        modf = |x| pair(libm::modf(x).0, libm::modf(x).1),
        lgamma_r = |x| pair(libm::lgamma_r(x).0, libm::lgamma_r(x).1);
    of_arguments: atan2, copysign, fdim, fmax, fmin, fmod, hypot, nextafter, pow, remainder,
        drem = libm::remainder, nexttoward = libm::nextafter, ldexp = scale, scalb = scale, scalbln = scale,
        jn = |n, x| libm::jn(order(n), x), yn = |n, x| libm::yn(order(n), x);
    ("fma", 3, |_, _, [x, y, z]| Ok(libm::fma(number(x)?, number(y)?, number(z)?).into())),
    ("infinite", 0, |_, _, _| Ok(f64::INFINITY.into())),
    ("nan", 0, |_, _, _| Ok(f64::NAN.into())),
    ("isinfinite", 0, |_, input, _| Ok(input.as_number().is_some_and(f64::is_infinite).into())),
    ("isnan", 0, |_, input, _| Ok(input.as_number().is_some_and(f64::is_nan).into())),
    ("isnormal", 0, |_, input, _| Ok(input.as_number().is_some_and(f64::is_normal).into())),
    ("abs", 0, |_, input, _| if compare(&input, &0.0.into()).is_lt() { operators::negate(&input) } else { Ok(input) }),
    ("_negate", 0, |_, input, _| operators::negate(&input)),
    ("have_decnum", 0, |_, _, _| Ok(true.into())),
    ("have_literal_numbers", 0, |_, _, _| Ok(true.into())),
};
