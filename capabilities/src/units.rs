//! Durations and sizes as people write them.

use std::time::Duration;

/// Splits `1.5 GiB` into its number and its unit in lower case.
fn quantity(text: &str) -> Option<(f64, String)> {
    let (number, unit) = text.split_at(text.find(|c: char| c.is_alphabetic()).unwrap_or(text.len()));
    let number: f64 = number.trim().replace('_', "").parse().ok()?;
    (number >= 0.0).then(|| (number, unit.trim().to_lowercase()))
}

/// Reads `30s`, `1.5 min`, `250ms`, `1h30m`, or a bare number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let part = |part: &str| {
        let (number, unit) = quantity(part)?;
        let seconds = match unit.as_str() {
            "us" | "µs" => 1e-6,
            "ms" | "msec" | "millisecond" | "milliseconds" => 1e-3,
            "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
            "" if part.len() == text.trim().len() => 1.0,
            "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
            "h" | "hr" | "hrs" | "hour" | "hours" => 3600.0,
            "d" | "day" | "days" => 86_400.0,
            _ => return None,
        };
        Duration::try_from_secs_f64(number * seconds).ok()
    };
    let (mut rest, mut total) = (text.trim(), Some(Duration::ZERO));
    loop {
        let unit = rest.find(char::is_alphabetic).unwrap_or(rest.len());
        let end = rest[unit..].find(|c: char| c.is_ascii_digit()).map_or(rest.len(), |length| unit + length);
        total = total.zip(part(&rest[..end])).and_then(|(total, part)| total.checked_add(part));
        rest = &rest[end..];
        if rest.is_empty() || total.is_none() {
            return total.ok_or_else(|| format!("{text:?} is not a duration, such as \"30s\", \"500ms\" or \"2m\""));
        }
    }
}

/// Reads `512MiB`, `1.5 GB`, `64k`, or a bare number of bytes. `MB` is decimal; `M` and `MiB` are binary.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let size = quantity(text).and_then(|(number, unit)| {
        let power = unit.chars().next().and_then(|prefix| "kmgt".find(prefix)).map_or(0, |index| index + 1);
        let base: f64 = match (power, &unit[power.min(1)..]) {
            (0, "" | "b" | "byte" | "bytes") => 1.0,
            (1.., "" | "i" | "ib") => 1024.0,
            (1.., "b") => 1000.0,
            _ => return None,
        };
        Some((number * base.powi(power as i32)) as u64)
    });
    size.ok_or_else(|| format!("{text:?} is not a size, such as \"512MiB\", \"1GB\" or \"64k\""))
}

pub fn show_duration(duration: Duration) -> String {
    match duration.as_millis() {
        millis @ 1.. if millis % 3_600_000 == 0 => format!("{}h", millis / 3_600_000),
        millis @ 1.. if millis % 60_000 == 0 => format!("{}m", millis / 60_000),
        _ => format!("{duration:?}"),
    }
}

pub fn show_size(bytes: u64) -> String {
    let units = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB"), (1_000_000, "MB")];
    match units.into_iter().find(|&(unit, _)| bytes > 0 && bytes.is_multiple_of(unit)) {
        Some((unit, name)) => format!("{}{name}", bytes / unit),
        None => format!("{bytes} bytes"),
    }
}
