//! `date`.

use guest_toolkit::prelude::*;

use crate::common::{date, lines, operands};
use guest_toolkit::args::choose;
use jiff::tz::TimeZone;

/// Print the date and time, in a strftime FORMAT if one is given. $TZ names the time zone.
#[derive(Args)]
#[command(synopsis = "[OPTION]... [+FORMAT]")]
pub struct Date {
    /// Print DATE instead of now: `2024-03-01 12:00`, `@1700000000`, `last friday`, `3 days ago`.
    #[flag(short = 'd', long, value = "DATE")]
    date: Option<BString>,
    /// Like -d, for each line of FILE.
    #[flag(short = 'f', long, value = "FILE")]
    file: Option<BString>,
    /// Print when FILE was modified.
    #[flag(short = 'r', long, value = "FILE")]
    reference: Option<BString>,
    /// Use UTC.
    #[flag(short = 'u', long, long = "universal")]
    utc: bool,
    /// Use ISO 8601, down to the date, hours, minutes, seconds or ns.
    #[flag(short = 'I', long, value = "UNIT", implicit = "date")]
    iso_8601: Option<BString>,
    /// Use RFC 3339, down to the date, seconds or ns.
    #[flag(long, value = "UNIT")]
    rfc_3339: Option<BString>,
    /// Use the format of email.
    #[flag(short = 'R', long, long = "rfc-2822")]
    rfc_email: bool,
    /// Print the smallest step of the clock.
    #[flag(long)]
    resolution: bool,
    #[operands(value = "+FORMAT")]
    formats: Vec<BString>,
}

impl Command for Date {
    async fn run(self, cx: &Context) -> Result {
        let (layout, zone, now) =
            (self.layout()?, if self.utc { TimeZone::UTC } else { guest_time::zone_of(cx) }, cx.now());
        let print = |time| cx.stdout.push([date::format(layout, time, &zone), b"\n".to_vec()].concat());
        let parse = |text: &[u8]| {
            date::parse(text, now, &zone).ok_or_else(|| format!("invalid date {}", operands::curly(text)))
        };
        match (&self.date, &self.reference, &self.file) {
            (None, None, None) => print(if self.resolution { 1 } else { now }),
            (Some(text), None, None) => print(parse(text)?),
            (None, Some(name), None) => print(cx.stat(name).context(quote_if_needed(name))?.modified),
            (None, None, Some(name)) => {
                let mut input = operands::open(cx, name)?;
                while let Some(line) = input.next_line(b'\n').await? {
                    cx.or_report(parse(lines::chomp(line, b'\n')).map(print));
                    cx.stdout.drain().await?;
                }
            }
            _ => return Err(Error::usage("the options to specify dates for printing are mutually exclusive")),
        }
        Ok(())
    }
}

impl Date {
    fn layout(&self) -> Result<&[u8]> {
        operands::at_most(&self.formats, 1)?;
        let iso = [
            ("date", "%F"),
            ("hours", "%FT%H%:z"),
            ("minutes", "%FT%R%:z"),
            ("seconds", "%FT%T%:z"),
            ("ns", "%FT%T,%N%:z"),
        ];
        let rfc = [("date", "%F"), ("seconds", "%F %T%:z"), ("ns", "%F %T.%N%:z")];
        let named = [
            self.iso_8601.as_ref().map(|unit| choose("--iso-8601", unit, &iso)).transpose()?,
            self.rfc_3339.as_ref().map(|unit| choose("--rfc-3339", unit, &rfc)).transpose()?,
            self.rfc_email.then_some("%a, %d %b %Y %T %z"),
        ];
        let own = self
            .formats
            .first()
            .map(|text| text.strip_prefix(b"+").ok_or_else(|| format!("invalid date {}", operands::curly(text))));
        match named.into_iter().flatten().map(str::as_bytes).chain(own.transpose()?).collect::<Vec<_>>()[..] {
            [] if self.resolution => Ok(b"%s.%N"),
            [] => Ok(b"%a %b %e %T %Z %Y"),
            [layout] => Ok(layout),
            _ => fail!("multiple output formats specified"),
        }
    }
}
