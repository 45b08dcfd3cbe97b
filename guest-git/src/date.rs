//! Reads and writes dates.

use jiff::civil::{self, DateTime};
use jiff::tz::{Offset, TimeZone};
use jiff::{Span, Timestamp, ZonedDateTime};

use crate::prelude::*;

const MONTHS: &str = "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
const NUMBERS: &str = "zero one two three four five six seven eight nine ten";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Time {
    pub seconds: i64,
    /// In minutes east of Greenwich.
    pub offset: i32,
}

impl Time {
    pub fn local(seconds: i64) -> Self {
        Self { seconds, offset: sys::zone_offset(&env::get("TZ").unwrap_or_default(), seconds) / 60 }
    }

    pub fn now() -> Self {
        Self::local(Timestamp::now().as_second())
    }

    pub fn zone(self) -> String {
        let minutes = self.offset.unsigned_abs();
        format!("{}{:02}{:02}", if self.offset < 0 { '-' } else { '+' }, minutes / 60, minutes % 60)
    }

    pub fn zoned(self) -> ZonedDateTime {
        let offset = Offset::from_seconds(self.offset.saturating_mul(60)).unwrap_or(Offset::UTC);
        Timestamp::from_second(self.seconds).unwrap_or_default().to_zoned_datetime(TimeZone::fixed(offset))
    }

    /// `style` is as for `--date`.
    pub fn format(self, style: &str) -> Result<String> {
        let (name, custom) = style.split_once(':').unwrap_or((style, ""));
        let local = name.strip_suffix("-local").or((name == "local").then_some("default"));
        let time = if local.is_some() { Self::local(self.seconds) } else { self };
        let layout = match local.unwrap_or(name) {
            "default" if local.is_some() => "%a %b %-d %H:%M:%S %Y",
            "default" | "" => "%a %b %-d %H:%M:%S %Y %z",
            "iso" | "iso8601" => "%Y-%m-%d %H:%M:%S %z",
            "iso-strict" | "iso8601-strict" if time.offset == 0 => "%Y-%m-%dT%H:%M:%SZ",
            "iso-strict" | "iso8601-strict" => "%Y-%m-%dT%H:%M:%S%:z",
            "rfc" | "rfc2822" => "%a, %-d %b %Y %H:%M:%S %z",
            "short" => "%Y-%m-%d",
            "raw" => "%s %z",
            "unix" => "%s",
            "format" => &custom.replace("%c", "%a %b %e %H:%M:%S %Y").replace("%x", "%m/%d/%y").replace("%X", "%T"),
            "relative" => return Ok(ago(Self::now().seconds.saturating_sub(time.seconds))),
            "human" => match (time.zoned(), Self::now().zoned()) {
                (then, now) if then.year() != now.year() => "%b %-d %Y",
                (then, now) if then.date() == now.date() => return time.format("relative"),
                (then, now) if then.month() == now.month() && (1..5).contains(&(now.day() - then.day())) => "%a %H:%M",
                _ => "%a %b %-d %H:%M",
            },
            _ => fatal!("unknown date format {style}"),
        };
        jiff::fmt::strtime::format(layout, &time.zoned()).map_err(|_| Error::fatal(format!("bad date format {style}")))
    }
}

fn ago(seconds: i64) -> String {
    let Ok(seconds) = u64::try_from(seconds) else { return "in the future".into() };
    let count = |number: u64, unit| text::count(number as usize, unit);
    let minutes = (seconds + 30) / 60;
    let hours = (minutes + 30) / 60;
    let days = (hours + 12) / 24;
    let months = (days * 24 + 365) / 730;
    let span = match days {
        _ if seconds < 90 => count(seconds, "second"),
        _ if minutes < 90 => count(minutes, "minute"),
        _ if hours < 36 => count(hours, "hour"),
        ..14 => count(days, "day"),
        14..70 => count((days + 3) / 7, "week"),
        70..365 => count((days + 15) / 30, "month"),
        365..1825 if months.is_multiple_of(12) => count(months / 12, "year"),
        365..1825 => format!("{}, {}", count(months / 12, "year"), count(months % 12, "month")),
        _ => count((days + 183) / 365, "year"),
    };
    span + " ago"
}

/// `+0130`, `-05:00` or `+02`, in minutes.
pub fn parse_zone(text: &str) -> Option<i32> {
    let digits = text.strip_prefix(['+', '-'])?.replace(':', "");
    let number = i32::from(digits.parse::<u16>().ok()?);
    let minutes = if digits.len() <= 2 { number * 60 } else { number / 100 * 60 + number % 100 };
    Some(if text.starts_with('-') { -minutes } else { minutes })
}

/// What a text says of a moment.
#[derive(Default)]
struct Parts {
    seconds: Option<i64>,
    year: Option<i16>,
    month: Option<i8>,
    day: Option<i8>,
    clock: Option<civil::Time>,
    offset: Option<i32>,
    /// How far back, for `2 weeks ago`.
    spans: Vec<Span>,
}

fn position_in(names: &str, word: &str) -> Option<usize> {
    names.split(' ').position(|name| word.len() >= 3 && name.starts_with(word))
}

impl Parts {
    fn read(text: &str) -> Option<Self> {
        let mut spaced = text.to_lowercase();
        if spaced
            .get(..11)
            .is_some_and(|start| start.ends_with('t') && start.starts_with(['1', '2']) && !start.contains(' '))
        {
            spaced.replace_range(10..11, " ");
        }
        let words = spaced.split([' ', ',', '_']).flat_map(|word| {
            let has_dots_for_spaces = !word.contains(':') && word.contains(char::is_alphabetic);
            word.split(move |character| has_dots_for_spaces && character == '.')
        });
        let (mut parts, mut number) = (Self::default(), None::<i64>);
        for word in words.filter(|word| !word.is_empty()) {
            let unit = word.trim_start_matches(|it: char| it.is_ascii_digit());
            let amount = word[..word.len() - unit.len()].parse().ok().or(number).unwrap_or(1);
            if let Some(span) = span_of(amount, unit) {
                parts.spans.push(span);
                number = None;
                continue;
            }
            parts.place(number.take())?;
            let spelled = NUMBERS.split(' ').position(|name| name == word).map(|position| position as i64);
            number = word.trim_start_matches('@').parse().ok().filter(|_| !word.starts_with(['+', '-'])).or(spelled);
            match number {
                Some(_) if word.starts_with('@') => parts.seconds = number.take(),
                Some(_) => {}
                None => parts.read_word(word)?,
            }
        }
        parts.place(number)?;
        Some(parts)
    }

    fn place(&mut self, number: Option<i64>) -> Option<()> {
        match number {
            None => {}
            Some(100_000_000..) => self.seconds = number,
            Some(day @ 1..=31) if self.day.is_none() => self.day = Some(day as i8),
            Some(year @ 1970..2100) => self.year = Some(year as i16),
            Some(date @ 19_700_101..21_000_000) => {
                self.read_word(&format!("{}-{}-{}", date / 10_000, date / 100 % 100, date % 100))?;
            }
            Some(_) => return None,
        }
        Some(())
    }

    fn read_word(&mut self, word: &str) -> Option<()> {
        match word {
            "ago" | "last" | "now" | "at" => {}
            "today" => self.clock = self.clock.or(Some(civil::Time::midnight())),
            "yesterday" => self.spans.push(Span::new().days(1)),
            "midnight" => self.clock = Some(civil::Time::midnight()),
            "noon" => self.clock = Some(civil::time(12, 0, 0, 0)),
            "z" | "utc" | "gmt" => self.offset = Some(0),
            _ if word.starts_with(['+', '-']) => self.offset = Some(parse_zone(word)?),
            _ if word.contains(':') => {
                let (clock, zone) = word.split_at(word.find(['+', '-', 'z']).unwrap_or(word.len()));
                let fields: Vec<i8> =
                    clock.split('.').next()?.split(':').map(|it| it.parse().ok()).collect::<Option<_>>()?;
                self.clock = civil::Time::new(*fields.first()?, *fields.get(1)?, *fields.get(2).unwrap_or(&0), 0).ok();
                return if zone.is_empty() { Some(()) } else { self.read_word(zone) };
            }
            _ if position_in(WEEKDAYS, word).is_some() => {}
            _ if word.starts_with(char::is_alphabetic) => self.month = Some(position_in(MONTHS, word)? as i8 + 1),
            _ => {
                let fields: Vec<i16> = word.split(['-', '/', '.']).map(|it| it.parse().ok()).collect::<Option<_>>()?;
                let (year, month, day) = match fields[..] {
                    [year @ (1000..), month, day] => (year, month, day),
                    [day, month, year] if word.contains('.') || day > 12 => (year, month, day),
                    [month, day, year] => (year, month, day),
                    _ => return None,
                };
                (self.year, self.month, self.day) = (Some(year), month.try_into().ok(), day.try_into().ok());
            }
        }
        Some(())
    }

    /// What is not given is as it is now.
    fn resolve(&self) -> Option<Time> {
        if let Some(seconds) = self.seconds {
            return Some(self.offset.map_or(Time::local(seconds), |offset| Time { seconds, offset }));
        }
        let now = Time::now().zoned();
        let date = civil::Date::new(self.year.unwrap_or(now.year()), self.month.unwrap_or(now.month()), 1).ok()?;
        let date = date.checked_add(Span::new().days(self.day.unwrap_or(now.day()) - 1)).ok()?;
        let start = DateTime::from_parts(date, self.clock.unwrap_or(now.time()));
        let moment = self.spans.iter().try_fold(start, |moment, span| moment.checked_sub(*span).ok())?;
        let as_utc = Offset::UTC.to_timestamp(moment).ok()?.as_second();
        let guess = as_utc - i64::from(Time::local(as_utc).offset) * 60;
        let offset = self.offset.unwrap_or(Time::local(guess).offset);
        Some(Time { seconds: as_utc - i64::from(offset) * 60, offset })
    }
}

fn span_of(amount: i64, unit: &str) -> Option<Span> {
    match unit.trim_end_matches('s') {
        "second" => Span::new().try_seconds(amount).ok(),
        "minute" => Span::new().try_minutes(amount).ok(),
        "hour" => Span::new().try_hours(amount).ok(),
        "day" => Span::new().try_days(amount).ok(),
        "week" => Span::new().try_weeks(amount).ok(),
        "month" => Span::new().try_months(amount).ok(),
        "year" => Span::new().try_years(amount).ok(),
        _ => None,
    }
}

/// A date and a time of day, in any usual layout.
pub fn parse_exact(text: &str) -> Result<Time> {
    let is_whole = |parts: &Parts| parts.seconds.is_some() || (parts.clock.is_some() && parts.year.is_some());
    let time = Parts::read(text).filter(is_whole).and_then(|parts| parts.resolve());
    time.ok_or_else(|| Error::fatal(format!("invalid date format: {text}")))
}

/// Also `yesterday` and `2 weeks ago`.
pub fn parse(text: &str) -> Result<Time> {
    Parts::read(text)
        .and_then(|parts| parts.resolve())
        .ok_or_else(|| Error::fatal(format!("invalid date format: {text}")))
}
