//! Time zones, `strftime` and `strptime`, in the C locale.

mod format;
mod scan;

pub use format::{Dialect, format};
use guest_kernel::Process;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, ZonedDateTime};
pub use scan::scan;

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// The zone that `$TZ` names.
pub fn zone_of(process: &Process) -> TimeZone {
    process.env().get("TZ").map_or(TimeZone::UTC, zone_named)
}

/// A zone by name or POSIX rule. As in C, anything else is UTC.
pub fn zone_named(name: &[u8]) -> TimeZone {
    let name = std::str::from_utf8(name).unwrap_or_default().trim_start_matches(':');
    TimeZone::get(name).or_else(|_| TimeZone::posix(name)).unwrap_or(TimeZone::UTC)
}

/// A broken-down time, whose fields may be out of range.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fields {
    pub year: i64,
    /// January is 1.
    pub month: i64,
    pub day: i64,
    pub hour: i64,
    pub minute: i64,
    pub second: i64,
    /// Sunday is 0.
    pub weekday: i64,
    /// The first of January is 0.
    pub year_day: i64,
}

impl Fields {
    pub fn of(time: &ZonedDateTime) -> Fields {
        Fields {
            year: time.year().into(),
            month: time.month().into(),
            day: time.day().into(),
            hour: time.hour().into(),
            minute: time.minute().into(),
            second: time.second().into(),
            weekday: time.weekday().to_sunday_zero_offset().into(),
            year_day: i64::from(time.day_of_year()) - 1,
        }
    }

    /// Like `mktime`: what overflows a field carries into the next.
    pub fn in_zone(&self, zone: TimeZone) -> Option<ZonedDateTime> {
        let months = self.year.checked_mul(12)?.checked_add(self.month)?.checked_sub(1)?;
        let first =
            DateTime::new(months.div_euclid(12).try_into().ok()?, months.rem_euclid(12) as i8 + 1, 1, 0, 0, 0, 0);
        let parts = [(self.day.checked_sub(1)?, 86_400), (self.hour, 3600), (self.minute, 60), (self.second, 1)];
        let seconds =
            parts.into_iter().try_fold(0i64, |sum, (count, unit)| sum.checked_add(count.checked_mul(unit)?))?;
        first.ok()?.checked_add(SignedDuration::from_secs(seconds)).ok()?.to_zoned_datetime(zone).ok()
    }
}

/// What a conversion such as `%T` is short for.
fn expansion(conversion: u8) -> Option<&'static [u8]> {
    Some(match conversion {
        b'c' => b"%a %b %e %H:%M:%S %Y",
        b'D' | b'x' => b"%m/%d/%y",
        b'F' => b"%Y-%m-%d",
        b'r' => b"%I:%M:%S %p",
        b'R' => b"%H:%M",
        b'T' | b'X' => b"%H:%M:%S",
        _ => return None,
    })
}
