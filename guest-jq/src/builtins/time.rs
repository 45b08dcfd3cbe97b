//! Dates. A broken-down time is `[year, month from 0, day, hour, minute, second, weekday, day of year from 0]`.
use guest_time::{Fields, format, zone_of};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::Table;
use super::strings::text;
use crate::error::{Result, Stop};
use crate::value::Value;

pub const TABLE: Table = &[
    ("now", 0, |host, _, _| Ok(((host.process().now() / 1000) as f64 / 1e6).into())),
    ("gmtime", 0, |_, input, _| break_down(&input, TimeZone::UTC, "gmtime")),
    ("localtime", 0, |host, input, _| break_down(&input, zone_of(host.process()), "localtime")),
    ("mktime", 0, |_, input, _| {
        input.as_array().ok_or_else(|| Stop::message("mktime requires array inputs"))?;
        Ok((assemble(&input, TimeZone::UTC, "mktime")?.timestamp().as_second() as f64).into())
    }),
    ("strftime", 1, |_, input, [layout, ..]| {
        strftime(&input, layout, TimeZone::get("GMT").unwrap_or(TimeZone::UTC), "strftime/1")
    }),
    ("strflocaltime", 1, |host, input, [layout, ..]| {
        strftime(&input, layout, zone_of(host.process()), "strflocaltime/1")
    }),
    ("strptime", 1, |_, input, [layout, ..]| strptime(&input, layout)),
];

fn at_second(seconds: f64, zone: TimeZone) -> Result<ZonedDateTime> {
    let instant = Timestamp::from_second(seconds as i64).ok().filter(|_| !seconds.is_nan());
    Ok(instant
        .ok_or_else(|| Stop::message("error converting number of seconds since epoch to datetime"))?
        .to_zoned_datetime(zone))
}

fn to_array(fields: &Fields, fraction: f64) -> Vec<Value> {
    let Fields { year, month, day, hour, minute, second, weekday, year_day } = *fields;
    let mut numbers = [year, month - 1, day, hour, minute, second, weekday, year_day].map(|field| field as f64);
    numbers[5] += fraction;
    numbers.map(Value::from).into()
}

fn break_down(seconds: &Value, zone: TimeZone, name: &str) -> Result<Value> {
    let seconds = seconds.as_number().ok_or_else(|| Stop::message(format!("{name}() requires numeric inputs")))?;
    Ok(to_array(&Fields::of(&at_second(seconds, zone)?), seconds - seconds.floor()).into())
}

fn assemble(parts: &Value, zone: TimeZone, name: &str) -> Result<ZonedDateTime> {
    let complaint = || Stop::message(format!("{name} requires parsed datetime inputs"));
    let mut numbers = [1900, 0, 0, 0, 0, 0];
    for (number, part) in numbers.iter_mut().zip(parts.as_array().ok_or_else(complaint)?) {
        *number = i64::from(part.as_number().filter(|part| !part.is_nan()).ok_or_else(complaint)? as i32);
    }
    let [year, month, day, hour, minute, second] = numbers;
    let fields = Fields { year, month: month + 1, day, hour, minute, second, weekday: 0, year_day: 0 };
    fields.in_zone(zone).ok_or_else(|| Stop::message("invalid gmtime representation"))
}

fn strftime(time: &Value, layout: &Value, zone: TimeZone, name: &str) -> Result<Value> {
    let time = match time.as_number() {
        Some(seconds) => at_second(seconds, zone)?,
        None => assemble(time, zone, name)?,
    };
    let layout = text(layout, &format!("{name} requires a string format"))?;
    Ok(Value::from_bytes(&format(layout.as_bytes(), &time, guest_time::Dialect::C)))
}

fn strptime(date: &Value, layout: &Value) -> Result<Value> {
    const COMPLAINT: &str = "strptime/1 requires string inputs and arguments";
    let (date, layout) = (text(date, COMPLAINT)?, text(layout, COMPLAINT)?);
    let scanned = guest_time::scan(date.as_bytes(), layout.as_bytes());
    let Some((fields, rest)) = scanned.filter(|(_, rest)| rest.first().is_none_or(u8::is_ascii_whitespace)) else {
        return Err(Stop::message(format!("date \"{date}\" does not match format \"{layout}\"")));
    };
    Ok(to_array(&fields, 0.0).into_iter().chain((!rest.is_empty()).then(|| Value::from_bytes(rest))).collect())
}
