//! Dates as commands read and print them.

mod fields;
mod words;

use bstr::ByteSlice;
use fields::Fields;
use guest_kernel::Nanoseconds;
use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Span, Timestamp, ZonedDateTime};

pub fn format(layout: &[u8], time: Nanoseconds, zone: &TimeZone) -> Vec<u8> {
    guest_time::format(layout, &zoned(time, zone), guest_time::Dialect::Gnu)
}

/// Whether a listing shows the time of day instead of the year.
pub fn is_recent(time: Nanoseconds, now: Nanoseconds) -> bool {
    const HALF_A_YEAR: Nanoseconds = 15_778_476 * words::SECOND;
    (now - HALF_A_YEAR..=now).contains(&time)
}

/// What `--time-style` names: the layouts for old times and for recent ones.
pub fn style_formats(style: &[u8]) -> Result<[Vec<u8>; 2], String> {
    if let Some(layouts) = style.strip_prefix(b"+") {
        return Ok(<[&[u8]; 2]>::from(layouts.split_once_str("\n").unwrap_or((layouts, layouts))).map(Vec::from));
    }
    let styles = [
        ("full-iso", ["%F %T.%N %z"; 2]),
        ("long-iso", ["%F %R"; 2]),
        ("iso", ["%F ", "%m-%d %R"]),
        ("locale", ["%b %e  %Y", "%b %e %R"]),
    ];
    Ok(guest_toolkit::args::choose("time style", style, &styles)?.map(Vec::from))
}

/// A time beyond the years -9999 to 9999 becomes the nearest within them.
fn zoned(time: Nanoseconds, zone: &TimeZone) -> ZonedDateTime {
    let time = time.clamp(Timestamp::MIN.as_nanosecond(), Timestamp::MAX.as_nanosecond());
    Timestamp::from_nanosecond(time).unwrap_or_default().to_zoned_datetime(zone.clone())
}

/// Reads a date as `date -d` does: `2024-03-01 12:00`, `@1700000000`, `last friday`, `3 days ago`.
pub fn parse(text: &[u8], now: Nanoseconds, zone: &TimeZone) -> Option<Nanoseconds> {
    let text = str::from_utf8(text).ok()?.trim();
    let (zone, text) = match text.strip_prefix("TZ=\"").and_then(|rest| rest.split_once('"')) {
        Some((name, rest)) => (guest_time::zone_named(name.as_bytes()), rest),
        None => (zone.clone(), text),
    };
    let tokens = words::tokens(text)?;
    let time = match &tokens[..] {
        [words::Token::Mark('@'), words::Token::Number(seconds)] => seconds.nanoseconds(),
        tokens => resolve(&Fields::read(tokens)?, &zoned(now, &zone))?,
    };
    (Timestamp::MIN.as_nanosecond()..=Timestamp::MAX.as_nanosecond()).contains(&time).then_some(time)
}

fn resolve(fields: &Fields, now: &ZonedDateTime) -> Option<Nanoseconds> {
    let keeps_clock = fields.relative.is_some() && fields.day.is_none() && fields.weekday.is_none();
    let time = fields.time.unwrap_or(if keeps_clock { now.time() } else { Time::midnight() });
    let (month, day) = fields.day.unwrap_or((now.month().into(), now.day().into()));
    let year = fields.year.unwrap_or(now.year().into());
    let mut date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    let zone = match fields.offset {
        Some(seconds) => TimeZone::fixed(Offset::from_seconds(seconds.try_into().ok()?).ok()?),
        None => now.time_zone().clone(),
    };
    let start = zone.to_zoned_datetime(date.to_datetime(time)).ok()?;
    if fields.time.is_some() && start.time() != time {
        // The clocks skipped this time.
        return None;
    }
    if let (Some((ordinal, weekday)), None) = (fields.weekday, fields.day) {
        let ahead = (weekday - i64::from(date.weekday().to_sunday_zero_offset())).rem_euclid(7);
        date = add_days(date, ahead + 7 * (ordinal - i64::from(ordinal > 0 && ahead > 0)))?;
    }
    let relative = fields.relative.unwrap_or_default();
    // A day that the new month lacks runs over into the next.
    let month_start = date.first_of_month().checked_add(Span::new().try_months(relative.months).ok()?).ok()?;
    let date = add_days(month_start, relative.days.checked_add(i64::from(date.day()) - 1)?)?;
    let is_now = keeps_clock && fields.time.is_none() && fields.offset.is_none() && date == now.date();
    let moment = if is_now { now.timestamp() } else { zone.to_timestamp(date.to_datetime(time)).ok()? };
    Some(moment.as_nanosecond() + relative.nanoseconds)
}

fn add_days(date: Date, days: i64) -> Option<Date> {
    date.checked_add(SignedDuration::from_secs(days.checked_mul(86400)?)).ok()
}
