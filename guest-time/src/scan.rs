//! `strptime`, as in glibc: an offset or zone name is read and has no effect.
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::{Fields, MONTHS, WEEKDAYS, expansion};

struct Scanner<'t> {
    text: &'t [u8],
    fields: Fields,
    has_date: bool,
    has_weekday: bool,
    has_year_day: bool,
    is_twelve_hour: bool,
    is_afternoon: bool,
}

/// The fields that `layout` finds at the start of `text`, and the rest of the text.
pub fn scan<'t>(text: &'t [u8], layout: &[u8]) -> Option<(Fields, &'t [u8])> {
    let fields = Fields { year: 1900, month: 1, weekday: 8, year_day: 367, ..Fields::default() };
    let mut scanner = Scanner {
        text,
        fields,
        has_date: false,
        has_weekday: false,
        has_year_day: false,
        is_twelve_hour: false,
        is_afternoon: false,
    };
    scanner.follow(layout)?;
    Some((scanner.finish()?, scanner.text))
}

impl Scanner<'_> {
    fn follow(&mut self, layout: &[u8]) -> Option<()> {
        let mut layout = layout.iter();
        while let Some(byte) = layout.next() {
            match byte {
                b'%' => self.convert(*layout.find(|byte| !b"_-^#0123456789EO".contains(byte))?)?,
                _ if byte.is_ascii_whitespace() => self.text = self.text.trim_ascii_start(),
                _ => self.text = self.text.strip_prefix(&[*byte])?,
            }
        }
        Some(())
    }

    fn convert(&mut self, conversion: u8) -> Option<()> {
        self.has_date |= b"bBhdemyY".contains(&conversion);
        self.has_weekday |= b"aAuw".contains(&conversion);
        self.has_year_day |= conversion == b'j';
        self.is_twelve_hour |= b"Il".contains(&conversion);
        match conversion {
            b'a' | b'A' => self.fields.weekday = self.name(&WEEKDAYS)?,
            b'b' | b'B' | b'h' => self.fields.month = self.name(&MONTHS)? + 1,
            b'd' | b'e' => self.fields.day = self.number(1, 31)?,
            b'H' | b'k' => self.fields.hour = self.number(0, 23)?,
            b'I' | b'l' => self.fields.hour = self.number(1, 12)? % 12,
            b'j' => self.fields.year_day = self.number(1, 366)? - 1,
            b'm' => self.fields.month = self.number(1, 12)?,
            b'M' => self.fields.minute = self.number(0, 59)?,
            b'n' | b't' => self.text = self.text.trim_ascii_start(),
            b'p' | b'P' => self.is_afternoon = self.name(&["AM", "PM"])? == 1,
            b's' => {
                let instant = Timestamp::from_second(self.number(0, i64::MAX / 100)?).ok()?;
                self.fields = Fields::of(&instant.to_zoned_datetime(TimeZone::UTC));
            }
            b'S' => self.fields.second = self.number(0, 61)?,
            b'u' => self.fields.weekday = self.number(1, 7)? % 7,
            b'w' => self.fields.weekday = self.number(0, 6)?,
            b'U' | b'V' | b'W' => _ = self.number(0, 53)?,
            b'G' => _ = self.number(0, 9999)?,
            b'y' => self.fields.year = 1969 + (self.number(0, 99)? + 31) % 100,
            b'Y' => self.fields.year = self.number(0, 9999)?,
            b'z' => self.offset()?,
            b'Z' => self.skip_while(|byte| !byte.is_ascii_whitespace()),
            b'%' => self.text = self.text.strip_prefix(b"%")?,
            _ => self.follow(expansion(conversion)?)?,
        }
        Some(())
    }

    fn skip_while(&mut self, skip: impl Fn(&u8) -> bool) {
        self.text = &self.text[self.text.iter().take_while(|byte| skip(byte)).count()..];
    }

    fn offset(&mut self) -> Option<()> {
        match self.text.trim_ascii_start() {
            [b'Z', rest @ ..] => self.text = rest,
            [b'+' | b'-', _, _, b':', b'0'..=b'5', b'0'..=b'9', rest @ ..] => self.text = rest,
            [b'+' | b'-', b'0'..=b'9', b'0'..=b'9', rest @ ..] => {
                self.text = rest;
                self.skip_while(u8::is_ascii_digit);
            }
            _ => return None,
        }
        Some(())
    }

    fn number(&mut self, lowest: i64, highest: i64) -> Option<i64> {
        self.skip_while(|byte| *byte == b' ');
        let mut number = None;
        for _ in 0..=highest.ilog10() {
            let shifted = number.unwrap_or(0) * 10;
            let Some((digit @ b'0'..=b'9', rest)) = self.text.split_first().filter(|_| shifted <= highest) else {
                break;
            };
            (number, self.text) = (Some(shifted + i64::from(digit - b'0')), rest);
        }
        number.filter(|number| (lowest..=highest).contains(number))
    }

    /// Reads one of `names`, whole or cut to three letters, and returns its position.
    fn name(&mut self, names: &[&str]) -> Option<i64> {
        let spellings = names.iter().zip(0..).flat_map(|(name, at)| [(*name, at), (name.get(..3).unwrap_or(name), at)]);
        let is_next =
            |name: &str| self.text.get(..name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name.as_bytes()));
        let (name, position) = spellings.into_iter().find(|(name, _)| is_next(name))?;
        self.text = &self.text[name.len()..];
        Some(position)
    }

    fn finish(&self) -> Option<Fields> {
        let mut fields = self.fields;
        fields.hour += if self.is_twelve_hour && self.is_afternoon { 12 } else { 0 };
        let midnight =
            |month, day| Fields { year: fields.year, month, day, ..Fields::default() }.in_zone(TimeZone::UTC);
        if self.has_date && self.has_year_day && fields.day == 0 {
            let date = Fields::of(&midnight(1, fields.year_day + 1)?);
            (fields.month, fields.day) = (date.month, date.day);
        }
        if self.has_date {
            let date = Fields::of(&midnight(fields.month, fields.day)?);
            fields.weekday = if self.has_weekday { fields.weekday } else { date.weekday };
            fields.year_day = Fields::of(&midnight(fields.month, 1)?).year_day + fields.day - 1;
        }
        Some(fields)
    }
}
