//! The grammar of free-form dates: which parts of a date a row of tokens gives.
use super::words::{Number, SECOND, Token, Unit};
use jiff::civil::Time;

#[derive(Clone, Copy, Default)]
pub struct Relative {
    pub months: i64,
    pub days: i64,
    pub nanoseconds: i128,
}

#[derive(Default)]
pub struct Fields {
    pub year: Option<i64>,
    /// The month and the day.
    pub day: Option<(i64, i64)>,
    pub time: Option<Time>,
    /// Seconds east of Greenwich.
    pub offset: Option<i64>,
    /// Which one (`last` is -1), and the day counted from Sunday.
    pub weekday: Option<(i64, i64)>,
    pub relative: Option<Relative>,
}

/// Matches a whole number that has no sign, or one that has.
macro_rules! plain {
    ($name:ident) => {
        Token::Number($name @ Number { sign: None, fraction: None, .. })
    };
}
macro_rules! signed {
    ($name:ident) => {
        Token::Number($name @ Number { sign: Some(_), fraction: None, .. })
    };
}

/// Giving a part twice is an error.
fn set_once<T>(field: &mut Option<T>, value: T) -> Option<()> {
    field.replace(value).is_none().then_some(())
}

impl Fields {
    pub fn read(mut tokens: &[Token]) -> Option<Fields> {
        let mut fields = Fields::default();
        while !tokens.is_empty() {
            tokens = fields.item(tokens)?;
        }
        Some(fields)
    }

    /// Takes in one item, and returns the tokens after it.
    fn item<'t>(&mut self, tokens: &'t [Token]) -> Option<&'t [Token]> {
        use Token::{Mark, Meridian, Ordinal, Shift, Weekday, Zone};
        match tokens {
            [Token::Number(count), Token::Unit(Unit::Seconds(1)), rest @ ..] => {
                self.shift(0, 0, count.nanoseconds(), rest)
            }
            [Token::Number(count @ Number { fraction: None, .. }), Token::Unit(unit), rest @ ..] => {
                self.shift_by(count.value(), *unit, rest)
            }
            [Ordinal(count), Token::Unit(unit), rest @ ..] => self.shift_by(*count, *unit, rest),
            [Token::Unit(unit), rest @ ..] => self.shift_by(1, *unit, rest),
            [Shift(days), rest @ ..] => self.shift(0, *days, 0, rest),
            [Ordinal(which), Weekday(day), rest @ ..] => set_once(&mut self.weekday, (*which, *day)).and(Some(rest)),
            [plain!(which), Weekday(day), rest @ ..] => {
                set_once(&mut self.weekday, (which.magnitude, *day)).and(Some(rest))
            }
            [Weekday(day), Mark(','), rest @ ..] | [Weekday(day), rest @ ..] => {
                set_once(&mut self.weekday, (0, *day)).and(Some(rest))
            }
            [Zone(base), rest @ ..] => match rest {
                [_, Token::Unit(_), ..] => set_once(&mut self.offset, *base).and(Some(rest)),
                _ => self.zone_offset(Some(*base), rest),
            },
            [Mark('t'), plain!(hour), rest @ ..] if hour.digits > 2 => self.compact_time(hour).and(Some(rest)),
            [Mark('t'), plain!(hour), rest @ ..] | [plain!(hour), rest @ ..]
                if matches!(tokens[0], Mark(_)) || matches!(rest, [Mark(':') | Meridian(_), ..]) =>
            {
                self.clock(hour.magnitude, rest)
            }
            _ => self.calendar(tokens),
        }
    }

    fn shift_by<'t>(&mut self, count: i64, unit: Unit, rest: &'t [Token]) -> Option<&'t [Token]> {
        match unit {
            Unit::Months(size) => self.shift(count * size, 0, 0, rest),
            Unit::Days(size) => self.shift(0, count * size, 0, rest),
            Unit::Seconds(size) => self.shift(0, 0, i128::from(count * size) * SECOND, rest),
        }
    }

    fn shift<'t>(&mut self, months: i64, days: i64, nanoseconds: i128, rest: &'t [Token]) -> Option<&'t [Token]> {
        let (direction, rest) =
            if let [Token::Direction(direction), rest @ ..] = rest { (*direction, rest) } else { (1, rest) };
        let relative = self.relative.get_or_insert_default();
        relative.months = relative.months.checked_add(direction * months)?;
        relative.days = relative.days.checked_add(direction * days)?;
        relative.nanoseconds += i128::from(direction) * nanoseconds;
        Some(rest)
    }

    fn clock<'t>(&mut self, hour: i64, tokens: &'t [Token]) -> Option<&'t [Token]> {
        use Token::Mark;
        let (minute, second, fraction, rest) = match tokens {
            [Mark(':'), plain!(minute), Mark(':'), Token::Number(second), rest @ ..] => {
                (minute.magnitude, second.value(), second.fraction, rest)
            }
            [Mark(':'), plain!(minute), rest @ ..] => (minute.magnitude, 0, None, rest),
            rest => (0, 0, None, rest),
        };
        let (hour, rest) = match rest {
            [Token::Meridian(added), rest @ ..] => ((1..=12).contains(&hour).then_some(hour % 12 + added)?, rest),
            // As in GNU date, a signed number here is a zone even when a unit follows it.
            rest => (hour, self.zone_offset(None, rest)?),
        };
        self.set_time([hour, minute, second], fraction.unwrap_or(0)).and(Some(rest))
    }

    fn set_time(&mut self, parts: [i64; 3], nanosecond: i32) -> Option<()> {
        let [hour, minute, second] = parts.map(|part| i8::try_from(part).unwrap_or(-1));
        set_once(&mut self.time, Time::new(hour, minute, second, nanosecond).ok()?)
    }

    fn compact_time(&mut self, number: &Number) -> Option<()> {
        let value = number.magnitude * 100_i64.pow(3u32.checked_sub(number.digits.div_ceil(2) as u32)?);
        self.set_time([value / 10000, value / 100 % 100, value % 100], 0)
    }

    /// Takes in `+2`, `+0200` or `+02:00`, if that comes next, as an offset from `base`.
    fn zone_offset<'t>(&mut self, base: Option<i64>, tokens: &'t [Token]) -> Option<&'t [Token]> {
        let (minutes, rest) = match tokens {
            [signed!(hours), Token::Mark(':'), plain!(minutes), rest @ ..] => {
                (hours.value() * 60 + hours.sign? * minutes.magnitude, rest)
            }
            [signed!(hours), rest @ ..] if hours.digits <= 2 => (hours.value() * 60, rest),
            [signed!(both), rest @ ..] => (both.value() / 100 * 60 + both.value() % 100, rest),
            rest if base.is_none() => return Some(rest),
            rest => (0, rest),
        };
        set_once(&mut self.offset, base.unwrap_or(0) + 60 * minutes)
            .filter(|()| minutes.abs() <= 24 * 60)
            .and(Some(rest))
    }

    fn calendar<'t>(&mut self, tokens: &'t [Token]) -> Option<&'t [Token]> {
        use Token::{Mark, Month};
        let is_year = |rest: &[Token]| !matches!(rest, [Mark(':') | Token::Meridian(_) | Token::Unit(_), ..]);
        let (year, month, day, rest) = match tokens {
            [plain!(year), signed!(month), signed!(day), rest @ ..] => (Some(year), -month.value(), -day.value(), rest),
            [plain!(first), Mark('/'), plain!(second), Mark('/'), plain!(third), rest @ ..] => match first.digits {
                4.. => (Some(first), second.magnitude, third.magnitude, rest),
                _ => (Some(third), first.magnitude, second.magnitude, rest),
            },
            [plain!(month), Mark('/'), plain!(day), rest @ ..] => (None, month.magnitude, day.magnitude, rest),
            [plain!(day), Month(month), Token::Number(year), rest @ ..]
            | [Month(month), signed!(day), signed!(year), rest @ ..]
            | [Month(month), plain!(day), Mark(','), plain!(year), rest @ ..]
                if is_year(rest) =>
            {
                (Some(year), *month, day.magnitude, rest)
            }
            [plain!(day), Month(month), rest @ ..] | [Month(month), plain!(day), rest @ ..] => {
                (None, *month, day.magnitude, rest)
            }
            [plain!(number), rest @ ..] => return self.lone_number(number).and(Some(rest)),
            _ => return None,
        };
        self.year = year.map(|year| full_year(year.magnitude, year.digits));
        set_once(&mut self.day, (month, day)).and(Some(rest))
    }

    /// A year, a date such as `20240301`, or a time such as `1430`.
    fn lone_number(&mut self, number: &Number) -> Option<()> {
        let value = number.magnitude;
        if self.day.is_some()
            && self.year.is_none()
            && self.relative.is_none()
            && (self.time.is_some() || number.digits > 2)
        {
            set_once(&mut self.year, full_year(value, number.digits))
        } else if number.digits > 4 {
            self.year = Some(full_year(value / 10000, number.digits - 4));
            set_once(&mut self.day, (value / 100 % 100, value % 100))
        } else {
            self.compact_time(number)
        }
    }
}

fn full_year(year: i64, digits: usize) -> i64 {
    match (digits, year) {
        (2, ..69) => 2000 + year,
        (2, _) => 1900 + year,
        _ => year,
    }
}
