//! `strftime`, with glibc's flags and widths.
use jiff::ZonedDateTime;

use crate::{Fields, MONTHS, WEEKDAYS, expansion};

const MAX_WIDTH: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    C,
    /// Adds `%N`, `%q` and `%:z`, as in `date`.
    Gnu,
}

#[derive(Default)]
struct Directive {
    /// The last of the flags `-`, `_`, `0` and `+`.
    padding: Option<u8>,
    upper_case: bool,
    swap_case: bool,
    width: Option<usize>,
    colons: usize,
}

enum Piece {
    /// With its usual width and padding flag.
    Number(i64, usize, u8),
    Text(Vec<u8>),
}

/// An unknown conversion stands for itself.
pub fn format(mut layout: &[u8], time: &ZonedDateTime, dialect: Dialect) -> Vec<u8> {
    let mut out = Vec::new();
    while let Some(at) = layout.iter().position(|byte| *byte == b'%') {
        out.extend_from_slice(&layout[..at]);
        let (directive, rest) = Directive::parse(&layout[at + 1..]);
        let end = layout.len() - rest.len().saturating_sub(1);
        match rest.first().and_then(|conversion| directive.convert(*conversion, time, dialect)) {
            Some(piece) => directive.write(piece, &mut out),
            None => out.extend_from_slice(&layout[at..end]),
        }
        layout = &layout[end..];
    }
    out.extend_from_slice(layout);
    out
}

impl Directive {
    fn parse(mut text: &[u8]) -> (Directive, &[u8]) {
        let mut directive = Directive::default();
        while let [byte, rest @ ..] = text {
            match byte {
                b'-' | b'_' | b'0' | b'+' if directive.width.is_none() => directive.padding = Some(*byte),
                b'^' => directive.upper_case = true,
                b'#' => directive.swap_case = true,
                b'0'..=b'9' => {
                    directive.width =
                        Some((directive.width.unwrap_or(0) * 10 + usize::from(byte - b'0')).min(MAX_WIDTH));
                }
                b':' => directive.colons += 1,
                b'E' | b'O' => {}
                _ => break,
            }
            text = rest;
        }
        (directive, text)
    }

    fn convert(&self, conversion: u8, time: &ZonedDateTime, dialect: Dialect) -> Option<Piece> {
        let Fields { year, month, day, hour, minute, second, weekday, year_day } = Fields::of(time);
        let is_gnu = dialect == Dialect::Gnu;
        let two_digits = |number| Piece::Number(number, 2, b'0');
        let text = |text: &str| Piece::Text(text.into());
        let name = |name: &str| text(&if self.swap_case { name.to_ascii_uppercase() } else { name.into() });
        let capitals = |name: &str| text(&if self.swap_case { name.to_ascii_lowercase() } else { name.into() });
        let week_date = || time.date().iso_week_date();
        let (weekday_name, month_name) = (WEEKDAYS[weekday as usize], MONTHS[month as usize - 1]);
        Some(match conversion {
            b'z' if self.colons == 0 || is_gnu => text(&self.offset(time.offset().seconds())?),
            _ if self.colons > 0 => return None,
            b'Y' if is_gnu
                && self.padding == Some(b'+')
                && let Some(width @ 5..) = self.width =>
            {
                text(&format!("{year:+0width$}"))
            }
            b'a' => name(&weekday_name[..3]),
            b'A' => name(weekday_name),
            b'b' | b'h' => name(&month_name[..3]),
            b'B' => name(month_name),
            b'C' => two_digits(year.div_euclid(100)),
            b'd' => two_digits(day),
            b'e' => Piece::Number(day, 2, b'_'),
            b'g' => two_digits(week_date().year().rem_euclid(100).into()),
            b'G' => Piece::Number(week_date().year().into(), 1, b'0'),
            b'H' => two_digits(hour),
            b'I' => two_digits((hour + 11) % 12 + 1),
            b'j' => Piece::Number(year_day + 1, 3, b'0'),
            b'k' => Piece::Number(hour, 2, b'_'),
            b'l' => Piece::Number((hour + 11) % 12 + 1, 2, b'_'),
            b'm' => two_digits(month),
            b'M' => two_digits(minute),
            b'n' => text("\n"),
            b'N' if is_gnu => {
                let digits = self.width.unwrap_or(9);
                text(&format!("{:0<digits$.digits$}", format!("{:09}", time.subsec_nanosecond())))
            }
            b'p' => capitals(if hour < 12 { "AM" } else { "PM" }),
            b'P' => text(if hour < 12 { "am" } else { "pm" }),
            b'q' if is_gnu => Piece::Number((month + 2) / 3, 1, b'0'),
            b's' => Piece::Number(time.timestamp().as_nanosecond().div_euclid(1_000_000_000) as i64, 1, b'0'),
            b'S' => two_digits(second),
            b't' => text("\t"),
            b'u' => Piece::Number((weekday + 6) % 7 + 1, 1, b'0'),
            b'U' => two_digits((year_day + 7 - weekday) / 7),
            b'V' => two_digits(week_date().week().into()),
            b'w' => Piece::Number(weekday, 1, b'0'),
            b'W' => two_digits((year_day + 7 - (weekday + 6) % 7) / 7),
            b'y' => two_digits(year.rem_euclid(100)),
            b'Y' => Piece::Number(year, if is_gnu { 4 } else { 1 }, b'0'),
            b'Z' => capitals(time.time_zone().to_offset_info(time.timestamp()).abbreviation()),
            b'%' => text("%"),
            _ => Piece::Text(format(expansion(conversion)?, time, dialect)),
        })
    }

    fn offset(&self, seconds: i32) -> Option<String> {
        let sign = if seconds < 0 { '-' } else { '+' };
        let (hours, minutes, seconds) = (seconds.abs() / 3600, seconds.abs() / 60 % 60, seconds.abs() % 60);
        let digits = if self.padding == Some(b'-') { 1 } else { 2 };
        Some(match self.colons {
            0 if digits == 1 => format!("{sign}{}", hours * 100 + minutes),
            0 => format!("{sign}{hours:02}{minutes:02}"),
            3 if minutes == 0 && seconds == 0 => format!("{sign}{hours:0digits$}"),
            1 | 3 => format!("{sign}{hours:0digits$}:{minutes:02}"),
            2 => format!("{sign}{hours:0digits$}:{minutes:02}:{seconds:02}"),
            _ => return None,
        })
    }

    fn write(&self, piece: Piece, out: &mut Vec<u8>) {
        match piece {
            Piece::Number(number, width, padding) => {
                let width = self.width.unwrap_or(width);
                out.extend(match self.padding.unwrap_or(padding) {
                    b'-' => number.to_string().into_bytes(),
                    b'_' => format!("{number:width$}").into_bytes(),
                    _ => format!("{number:0width$}").into_bytes(),
                });
            }
            Piece::Text(text) => {
                let width = self.width.filter(|_| self.padding != Some(b'-')).unwrap_or(0);
                let filler = if self.padding == Some(b'0') { b'0' } else { b' ' };
                out.resize(out.len() + width.saturating_sub(text.len()), filler);
                out.extend(if self.upper_case { text.to_ascii_uppercase() } else { text });
            }
        }
    }
}
