//! Splits a free-form date into numbers and words, and says what each word means.

use guest_time::{MONTHS, WEEKDAYS};

pub const SECOND: i128 = 1_000_000_000;
const ORDINALS: [&str; 13] = [
    "this", "first", "", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth", "eleventh",
    "twelfth",
];
/// Minutes east of Greenwich.
const ZONES: &[(&str, i64)] = &[
    ("z", 0),
    ("ut", 0),
    ("utc", 0),
    ("gmt", 0),
    ("wet", 0),
    ("west", 60),
    ("bst", 60),
    ("cet", 60),
    ("cest", 120),
    ("met", 60),
    ("mest", 120),
    ("eet", 120),
    ("eest", 180),
    ("sast", 120),
    ("msk", 180),
    ("ist", 330),
    ("sgt", 480),
    ("kst", 540),
    ("jst", 540),
    ("nzst", 720),
    ("nzdt", 780),
    ("brt", -180),
    ("nst", -210),
    ("ndt", -150),
    ("ast", -240),
    ("adt", -180),
    ("est", -300),
    ("edt", -240),
    ("cst", -360),
    ("cdt", -300),
    ("mst", -420),
    ("mdt", -360),
    ("pst", -480),
    ("pdt", -420),
    ("akst", -540),
    ("akdt", -480),
    ("hst", -600),
];

#[derive(Clone, Copy)]
pub struct Number {
    /// 1 or -1 if one was written.
    pub sign: Option<i64>,
    pub magnitude: i64,
    pub digits: usize,
    /// In nanoseconds.
    pub fraction: Option<i32>,
}

impl Number {
    pub fn value(&self) -> i64 {
        self.sign.unwrap_or(1) * self.magnitude
    }

    pub fn nanoseconds(&self) -> i128 {
        i128::from(self.sign.unwrap_or(1))
            * (i128::from(self.magnitude) * SECOND + i128::from(self.fraction.unwrap_or(0)))
    }
}

#[derive(Clone, Copy)]
pub enum Unit {
    Months(i64),
    Days(i64),
    Seconds(i64),
}

#[derive(Clone, Copy)]
pub enum Token {
    Number(Number),
    Mark(char),
    Month(i64),
    Weekday(i64),
    Ordinal(i64),
    Unit(Unit),
    /// `yesterday`, `today` or `tomorrow`.
    Shift(i64),
    /// `ago` or `hence`.
    Direction(i64),
    /// `am` or `pm`, as the hours it adds.
    Meridian(i64),
    Zone(i64),
}

pub fn tokens(text: &str) -> Option<Vec<Token>> {
    let text = text.to_ascii_lowercase();
    let (mut rest, mut tokens) = (text.as_str(), Vec::new());
    loop {
        rest = rest.trim_start();
        let Some(first) = rest.chars().next() else { return Some(tokens) };
        let after = &rest[first.len_utf8()..];
        match first {
            '(' => rest = after.split_once(')').map_or("", |(_, rest)| rest),
            '0'..='9' => tokens.push(number(&mut rest, None)?),
            '+' | '-' => {
                rest = after.trim_start();
                if rest.starts_with(|next: char| next.is_ascii_digit()) {
                    tokens.push(number(&mut rest, Some(if first == '-' { -1 } else { 1 }))?);
                }
            }
            'a'..='z' => {
                tokens.push(word(&take(&mut rest, |next| next.is_ascii_lowercase() || next == '.').replace('.', ""))?)
            }
            _ => {
                tokens.push(Token::Mark(first));
                rest = after;
            }
        }
    }
}

fn take<'t>(rest: &mut &'t str, wanted: fn(char) -> bool) -> &'t str {
    let (taken, after) = rest.split_at(rest.find(|next| !wanted(next)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

fn number(rest: &mut &str, sign: Option<i64>) -> Option<Token> {
    let digits = take(rest, |next| next.is_ascii_digit());
    let mut fraction = None;
    if let [b'.' | b',', b'0'..=b'9', ..] = rest.as_bytes() {
        *rest = &rest[1..];
        fraction = format!("{:0<9.9}", take(rest, |next| next.is_ascii_digit())).parse().ok();
    }
    let magnitude = digits.parse().ok().filter(|&magnitude| magnitude < 1 << 42)?;
    Some(Token::Number(Number { sign, magnitude, digits: digits.len(), fraction }))
}

fn word(word: &str) -> Option<Token> {
    let index_in = |names: &[&str]| {
        let is_short_form = word.len() == 3 || ["sept", "tues", "wednes", "thur", "thurs"].contains(&word);
        let is_meant = |name: &&str| {
            if is_short_form { name.get(..word.len()) } else { Some(*name) }
                .is_some_and(|name| name.eq_ignore_ascii_case(word))
        };
        names.iter().position(is_meant).map(|index| index as i64)
    };
    Some(match word {
        "t" => Token::Mark('t'),
        "am" => Token::Meridian(0),
        "pm" => Token::Meridian(12),
        "ago" => Token::Direction(-1),
        "hence" => Token::Direction(1),
        "yesterday" => Token::Shift(-1),
        "today" | "now" => Token::Shift(0),
        "tomorrow" => Token::Shift(1),
        "last" => Token::Ordinal(-1),
        "next" => Token::Ordinal(1),
        _ if let Some(unit) = unit(word) => Token::Unit(unit),
        _ if let Some(month) = index_in(&MONTHS) => Token::Month(month + 1),
        _ if let Some(weekday) = index_in(&WEEKDAYS) => Token::Weekday(weekday),
        _ if let Some(ordinal) = ORDINALS.iter().position(|name| *name == word) => Token::Ordinal(ordinal as i64),
        _ if let [letter] = word.as_bytes()
            && let Some(hours) = military_zone(*letter) =>
        {
            Token::Zone(3600 * hours)
        }
        _ => Token::Zone(60 * ZONES.iter().find(|(name, _)| *name == word)?.1),
    })
}

/// Hours east of UTC.
fn military_zone(letter: u8) -> Option<i64> {
    let hours = |letters: &[u8]| letters.iter().position(|it| *it == letter).map(|at| at as i64);
    hours(b"zabcdefghiklm").or(hours(b"znopqrstuvwxy").map(|west| -west))
}

fn unit(word: &str) -> Option<Unit> {
    Some(match word.strip_suffix('s').unwrap_or(word) {
        "year" => Unit::Months(12),
        "month" => Unit::Months(1),
        "fortnight" => Unit::Days(14),
        "week" => Unit::Days(7),
        "day" => Unit::Days(1),
        "hour" => Unit::Seconds(3600),
        "minute" | "min" => Unit::Seconds(60),
        "second" | "sec" => Unit::Seconds(1),
        _ => return None,
    })
}
