//! `Date.parse`. The standard fixes only the ISO form, and scripts rely on what Node makes of the rest.

use jiff::civil::Date;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const MAX_TIME: i64 = 8_640_000_000_000_000;
/// The calendar repeats itself after this many years and days.
const CYCLE: (i64, i64) = (400, 146_097);

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Digits(&'a str),
    Word(&'a str),
    Space,
    /// A remark in parentheses counts as its first character.
    Mark(char),
    End,
}
use Token::{Digits, End, Mark, Space, Word};

/// Milliseconds since 1970, and whether they are those of a local clock.
pub fn parse(text: &str) -> Option<(f64, bool)> {
    let text = text.to_ascii_lowercase();
    let mut reader = Reader { rest: &text, ..Reader::default() };
    reader.iso()?;
    reader.free_form()?;
    let time = reader.days()? * 86_400_000 + reader.time_of_day()? - reader.offset.unwrap_or(0) * 60_000;
    (time.abs() <= MAX_TIME).then_some((time as f64, reader.offset.is_none()))
}

fn split_token(text: &str) -> (Token<'_>, &str) {
    let is_space = |each: char| each.is_whitespace() || each == '\u{feff}';
    let is_letter = |each: char| each >= 'A' && !is_space(each);
    let run = |is_part: &dyn Fn(char) -> bool| text.split_at(text.find(|each| !is_part(each)).unwrap_or(text.len()));
    let mut rest = text.chars();
    match rest.next() {
        None => (End, text),
        Some('0'..='9') => {
            let (digits, rest) = run(&|each| each.is_ascii_digit());
            (Digits(digits), rest)
        }
        Some(first) if is_letter(first) => {
            let (word, rest) = run(&is_letter);
            (Word(word), rest)
        }
        Some(first) if is_space(first) => (Space, run(&is_space).1),
        Some(first) => {
            let mut depth = usize::from(first == '(');
            while depth > 0
                && let Some(each) = rest.next()
            {
                depth = depth + usize::from(each == '(') - usize::from(each == ')');
            }
            (Mark(first), rest.as_str())
        }
    }
}

/// Too many digits give a number that no field allows.
fn value_of(digits: &str) -> i64 {
    digits.parse().unwrap_or(i32::MAX).into()
}

/// In minutes.
fn zone_offset(name: &str) -> Option<i64> {
    let hours = match name {
        "z" | "ut" | "utc" | "gmt" => 0,
        "edt" => -4,
        "est" | "cdt" => -5,
        "cst" | "mdt" => -6,
        "mst" | "pdt" => -7,
        "pst" => -8,
        _ => return None,
    };
    Some(hours * 60)
}

#[derive(Default)]
struct Reader<'a> {
    rest: &'a str,
    /// The numbers of the date, as they came.
    date: Vec<i64>,
    named_month: Option<i64>,
    is_iso: bool,
    /// From hours down to milliseconds.
    clock: Vec<i64>,
    /// The hours that `am` or `pm` adds.
    half_day: Option<i64>,
    /// Minutes ahead of UTC.
    offset: Option<i64>,
}

impl<'a> Reader<'a> {
    fn peek(&self) -> Token<'a> {
        split_token(self.rest).0
    }

    fn take<T>(&mut self, accept: impl FnOnce(Token<'a>) -> Option<T>) -> Option<T> {
        let (token, rest) = split_token(self.rest);
        accept(token).inspect(|_| self.rest = rest)
    }

    fn skip(&mut self, wanted: Token<'_>) -> bool {
        self.take(|token| (token == wanted).then_some(())).is_some()
    }

    fn digits(&mut self) -> Option<&'a str> {
        self.take(|token| if let Digits(digits) = token { Some(digits) } else { None })
    }

    fn field(&mut self, width: usize, range: std::ops::RangeInclusive<i64>) -> Option<i64> {
        self.take(|token| match token {
            Digits(digits) if digits.len() == width => Some(value_of(digits)).filter(|value| range.contains(value)),
            _ => None,
        })
    }

    fn sign(&mut self) -> Option<i64> {
        if self.skip(Mark('+')) { Some(1) } else { self.skip(Mark('-')).then_some(-1) }
    }

    fn milliseconds(&mut self) -> Option<i64> {
        let digits = self.digits()?.bytes().chain([b'0'; 2]).take(3);
        Some(digits.fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0')))
    }

    /// Reads as much as has the standard's form. After a `T`, everything must.
    fn iso(&mut self) -> Option<()> {
        let year = match self.sign() {
            Some(sign) => self.field(6, i64::from(sign < 0)..=999_999).map(|year| sign * year),
            None => self.field(4, 0..=9999),
        };
        let Some(year) = year else { return Some(()) };
        self.date.push(year);
        for last in [12, 31] {
            if !self.skip(Mark('-')) {
                break;
            }
            let Some(field) = self.field(2, 1..=last) else { return Some(()) };
            self.date.push(field);
        }
        if self.skip(Word("t")) {
            self.iso_time()?;
        } else if self.peek() == End {
            self.offset = Some(0);
        } else {
            return Some(());
        }
        self.is_iso = true;
        (self.peek() == End).then_some(())
    }

    fn iso_time(&mut self) -> Option<()> {
        let hour = self.field(2, 0..=24)?;
        let minute = self.skip(Mark(':')).then(|| self.field(2, 0..=59))??;
        self.clock = vec![hour, minute];
        if self.skip(Mark(':')) {
            let second = self.field(2, 0..=59)?;
            let fraction = if self.skip(Mark('.')) { self.milliseconds()? } else { 0 };
            self.clock.extend([second, fraction]);
        }
        if self.skip(Word("z")) {
            self.offset = Some(0);
        } else if let Some(sign) = self.sign() {
            let (hours, minutes) = match self.field(4, 0..=2359) {
                Some(both) => (both / 100, both % 100),
                None => (self.field(2, 0..=23)?, self.skip(Mark(':')).then(|| self.field(2, 0..=59))??),
            };
            self.offset = Some((minutes < 60).then_some(sign * (hours * 60 + minutes))?);
        }
        Some(())
    }

    /// Anything may come before the first number, as the name of a day does.
    fn free_form(&mut self) -> Option<()> {
        let mut has_begun = !self.date.is_empty();
        loop {
            match self.take(Some)? {
                End => return Some(()),
                Digits(digits) => {
                    has_begun = true;
                    self.number(value_of(digits))?;
                }
                Word(word) => self.word(word, has_begun)?,
                Mark(sign @ ('+' | '-')) if self.offset == Some(0) || !self.clock.is_empty() => {
                    self.offset = Some(self.offset_size()? * if sign == '-' { -1 } else { 1 });
                }
                Mark('+' | '-' | ')') if has_begun => return None,
                Mark(_) | Space => {}
            }
        }
    }

    fn number(&mut self, value: i64) -> Option<()> {
        let goes_on_clock = matches!((self.clock.len(), value), (1 | 2, 0..60) | (3, 0..1000));
        if self.skip(Mark(':')) {
            self.clock.push(value);
            self.skip(Mark('.'));
        } else if self.skip(Mark('.')) && goes_on_clock {
            let fraction = self.milliseconds()?;
            self.clock.extend([value, fraction]);
            self.clock.resize(self.clock.len().max(4), 0);
        } else if goes_on_clock {
            self.clock.push(value);
            self.clock.resize(4, 0);
            matches!(self.peek(), End | Space | Word("z") | Mark('+' | '-')).then_some(())?;
        } else {
            self.date.push(value);
            self.skip(Mark('-'));
        }
        (self.clock.len() <= 4 && self.date.len() <= 3).then_some(())
    }

    fn word(&mut self, word: &str, has_begun: bool) -> Option<()> {
        if matches!(word, "am" | "pm") && !self.clock.is_empty() {
            self.half_day = Some(if word == "pm" { 12 } else { 0 });
        } else if let Some((month, _)) = (1..).zip(MONTHS).find(|(_, name)| word.starts_with(name)) {
            self.named_month = Some(month);
            self.skip(Mark('-'));
        } else if has_begun {
            self.offset = Some(zone_offset(word)?);
        } else if let Digits(_) = self.peek() {
            return None;
        }
        Some(())
    }

    /// `2`, `0230` or `2:30`, in minutes.
    fn offset_size(&mut self) -> Option<i64> {
        let digits = self.digits()?;
        let value = value_of(digits);
        if self.skip(Mark(':')) {
            return Some(
                value * 60 + self.digits().map_or(Some(0), |minutes| Some(value_of(minutes)).filter(|&m| m < 60))?,
            );
        }
        match digits.len() {
            1 | 2 => Some(value * 60),
            3 | 4 => Some(value / 100 * 60 + value % 100),
            _ => None,
        }
    }

    fn days(&self) -> Option<i64> {
        let (first, [second, third]) = (*self.date.first()?, [1, 2].map(|at| self.date.get(at).copied().unwrap_or(1)));
        let starts_with_year = self.is_iso || !(1..=31).contains(&first);
        let (year, month, day) = match (self.named_month, starts_with_year) {
            (None, true) => (first, second, third),
            (None, false) => (third, first, second),
            (Some(month), true) => (first, month, second),
            (Some(month), false) => (second, month, first),
        };
        let year = match year {
            0..50 if !self.is_iso => year + 2000,
            50..100 if !self.is_iso => year + 1900,
            _ => year,
        };
        let start = Date::new(year.rem_euclid(CYCLE.0) as i16, month.try_into().ok()?, 1).ok()?;
        let days = start.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24;
        let is_valid = (1..=31).contains(&day) && year < 1_000_000;
        is_valid.then_some(year.div_euclid(CYCLE.0) * CYCLE.1 + days + day - 1)
    }

    fn time_of_day(&self) -> Option<i64> {
        let [hour, minute, second, fraction] = [0, 1, 2, 3].map(|at| self.clock.get(at).copied().unwrap_or(0));
        let hour = match self.half_day {
            Some(added) => (hour <= 12).then_some(hour % 12 + added)?,
            None => hour,
        };
        let time = ((hour * 60 + minute) * 60 + second) * 1000 + fraction;
        (minute < 60 && second < 60 && fraction < 1000 && time <= 86_400_000).then_some(time)
    }
}
