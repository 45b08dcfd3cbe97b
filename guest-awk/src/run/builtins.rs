//! Dispatches built-in functions, and has those on numbers and times.
use guest_time::{Dialect, Fields};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::places::Target;
use super::{Interpreter, Result, fatal};
use crate::syntax::tree::{Builtin, Expression, Place, Special};
use crate::value::{SharedArray, Value, number};

/// SplitMix64.
pub struct Random {
    seed: f64,
    state: u64,
}

impl Random {
    pub fn new(seed: f64) -> Random {
        Random { seed, state: seed as i64 as u64 }
    }

    fn next(&mut self) -> f64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// gawk drops leading bits until a double can hold the rest exactly.
fn from_bits(bits: u64) -> f64 {
    let shift = bits.trailing_zeros().min(11);
    (bits & ((1 << f64::MANTISSA_DIGITS) - 1) << shift) as f64
}

impl<'p> Interpreter<'p> {
    /// The parser has checked the number of arguments.
    pub(super) fn builtin(&mut self, builtin: Builtin, arguments: &'p [Expression]) -> Result<Value> {
        Ok(match (builtin, arguments) {
            (Builtin::Length, [subject]) => match self.value_or_array(subject)? {
                Value::Array(array) => array.borrow().count().into(),
                scalar => self.count_characters(&self.to_text(scalar)).into(),
            },
            (Builtin::Substr, [text, start, length @ ..]) => self.substring(text, start, length.first())?,
            (Builtin::Index, [text, sought]) => self.index(text, sought)?.into(),
            (Builtin::Split | Builtin::Patsplit, _) => self.split(builtin == Builtin::Patsplit, arguments)?.into(),
            (Builtin::Sub | Builtin::Gsub, [pattern, replacement, target]) => {
                self.substitute(pattern, replacement, target, builtin == Builtin::Gsub)?.into()
            }
            (Builtin::Gensub, [pattern, replacement, which, text]) => self.gensub(pattern, replacement, which, text)?,
            (Builtin::Match, [text, pattern, groups @ ..]) => self.find_match(text, pattern, groups.first())?,
            (Builtin::Sprintf, _) => self.push_formatted(arguments).map(|start| self.pop_text(start))?,
            (Builtin::Tolower | Builtin::Toupper, [text]) => {
                self.text(text).map(|text| Value::string(self.change_case(&text, builtin == Builtin::Toupper)))?
            }
            (Builtin::Int, [number]) => self.number(number)?.trunc().into(),
            _ => self.rarer_builtin(builtin, arguments)?,
        })
    }

    #[inline(never)]
    fn rarer_builtin(&mut self, builtin: Builtin, arguments: &'p [Expression]) -> Result<Value> {
        let number = match (builtin, arguments) {
            (Builtin::Sin, [x]) => self.number(x)?.sin(),
            (Builtin::Cos, [x]) => self.number(x)?.cos(),
            (Builtin::Exp, [x]) => self.number(x)?.exp(),
            (Builtin::Log, [x]) => self.nonnegative("log", x)?.ln(),
            (Builtin::Sqrt, [x]) => self.nonnegative("sqrt", x)?.sqrt(),
            (Builtin::Atan2, [y, x]) => self.number(y)?.atan2(self.number(x)?),
            (Builtin::Strtonum, [text]) => match self.value(text)? {
                Value::Number(number) => number,
                other => number::parse_literal(self.to_text(other).trim_ascii_start()).0,
            },
            (Builtin::Rand, _) => self.random.next(),
            (Builtin::Srand, _) => {
                let seed = arguments.first().map(|seed| self.number(seed)).transpose()?.unwrap_or_else(|| self.now());
                std::mem::replace(&mut self.random, Random::new(seed.trunc())).seed
            }
            (Builtin::And, _) => self.combine_bits(arguments, |left, right| left & right)?,
            (Builtin::Or, _) => self.combine_bits(arguments, |left, right| left | right)?,
            (Builtin::Xor, _) => self.combine_bits(arguments, |left, right| left ^ right)?,
            (Builtin::Lshift, _) => self.combine_bits(arguments, |bits, count| bits.unbounded_shl(count as u32))?,
            (Builtin::Rshift, _) => self.combine_bits(arguments, |bits, count| bits.unbounded_shr(count as u32))?,
            (Builtin::Compl, [bits]) => from_bits(!self.bits(bits)?),
            (Builtin::Isarray, [subject]) => return Ok(matches!(self.value_or_array(subject)?, Value::Array(_)).into()),
            (Builtin::Typeof, [Expression::Read(place @ Place::Field(_))]) => {
                let target = self.locate(place)?;
                let field = self.load(&target)?;
                let is_missing = matches!(target, Target::Field(index) if index > self.record.count()?);
                return Ok(Value::string(if is_missing { "unassigned" } else { type_name(&field) }));
            }
            (Builtin::Typeof, [subject]) => return Ok(Value::string(type_name(&self.value_or_array(subject)?))),
            (Builtin::Systime, _) => self.now(),
            (Builtin::Strftime, _) => return self.strftime(arguments),
            (Builtin::Mktime, [parts, is_utc @ ..]) => self.mktime(parts, is_utc.first())?,
            _ => return Err(fatal("an indirect call must give every argument")),
        };
        Ok(number.into())
    }

    pub(super) fn array_argument(&mut self, argument: &'p Expression) -> Result<SharedArray> {
        if let Expression::Read(place) = argument { self.array(place) } else { Err(fatal("argument is not an array")) }
    }

    fn nonnegative(&mut self, function: &str, argument: &'p Expression) -> Result<f64> {
        let number = self.number(argument)?;
        if number < 0.0 {
            let place = self.program.describe_line(self.line);
            self.cx.warn(format!("{place}: warning: {function}: received negative argument {number}"));
        }
        Ok(number)
    }

    fn bits(&mut self, argument: &'p Expression) -> Result<u64> {
        let number = self.number(argument)?;
        if number < 0.0 {
            Err(fatal(format!("negative value {number} is not allowed in a bit operation")))
        } else {
            Ok(number as u64)
        }
    }

    fn combine_bits(&mut self, arguments: &'p [Expression], combine: fn(u64, u64) -> u64) -> Result<f64> {
        let first = self.bits(&arguments[0])?;
        arguments[1..].iter().try_fold(first, |bits, next| Ok(combine(bits, self.bits(next)?))).map(from_bits)
    }

    fn now(&self) -> f64 {
        (self.cx.now() / 1_000_000_000) as f64
    }

    fn zone(&mut self, is_utc: Option<&'p Expression>) -> Result<TimeZone> {
        let is_utc = is_utc.map_or(Ok(false), |flag| self.truth(flag))?;
        let name = self.special_element(Special::ENVIRON, "TZ".into()).filter(|_| !is_utc);
        Ok(name.map_or(TimeZone::UTC, |name| guest_time::zone_named(&name)))
    }

    fn strftime(&mut self, arguments: &'p [Expression]) -> Result<Value> {
        let layout = arguments.first().map_or(Ok("%a %b %e %H:%M:%S %Z %Y".into()), |layout| self.text(layout))?;
        let seconds = arguments.get(1).map(|seconds| self.number(seconds)).transpose()?.unwrap_or_else(|| self.now());
        let zone = self.zone(arguments.get(2))?;
        let time = Timestamp::from_second(seconds as i64).map(|instant| instant.to_zoned_datetime(zone));
        Ok(Value::string(time.map(|time| guest_time::format(&layout, &time, Dialect::C)).unwrap_or_default()))
    }

    fn mktime(&mut self, parts: &'p Expression, is_utc: Option<&'p Expression>) -> Result<f64> {
        let (parts, zone) = (self.text(parts)?, self.zone(is_utc)?);
        let numbers: Vec<i64> = String::from_utf8_lossy(&parts)
            .split_whitespace()
            .enumerate()
            .map_while(|(position, word)| word.split('.').next().filter(|_| position == 5).unwrap_or(word).parse().ok())
            .collect();
        let [year, month, day, hour, minute, second, ..] = numbers[..] else { return Ok(-1.0) };
        let time = Fields { year, month, day, hour, minute, second, ..Fields::default() }.in_zone(zone);
        Ok(time.map_or(-1.0, |time| time.timestamp().as_second() as f64))
    }
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Unset => "untyped",
        Value::Number(_) => "number",
        Value::Input(_) if value.numeric().is_some() => "strnum",
        Value::String(_) | Value::Input(_) => "string",
        Value::Regex(_) => "regexp",
        Value::Array(_) => "array",
    }
}
