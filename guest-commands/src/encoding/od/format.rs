//! The output types of `od`, such as `x1z`, and how each shows a value.
use crate::common::number;
use guest_text::cformat::Spec;

const NAMES: &str =
    "nulsohstxetxeotenqackbel bs ht nl vt ff cr so sidledc1dc2dc3dc4naksynetbcan emsubesc fs gs rs us sp";

pub struct Format {
    /// One of `a`, `c`, `d`, `f`, `o`, `u` and `x`.
    letter: u8,
    pub size: usize,
    /// The line ends with its printable characters.
    pub with_text: bool,
}

impl Format {
    pub fn parse_all(text: &[u8]) -> Result<Vec<Format>, String> {
        let (mut formats, mut rest) = (Vec::new(), text);
        let text = String::from_utf8_lossy(text);
        while let Some(&letter) = rest.split_off_first() {
            let (names, sizes, default): (&[u8], &[u64], _) = match letter {
                b'a' | b'c' => (b"", &[1], 1),
                b'd' | b'o' | b'u' | b'x' => (b"CSIL", &[1, 2, 4, 8], 4),
                b'f' => (b"FD", &[4, 8], 8),
                _ => return Err(format!("invalid character '{}' in type string ‘{text}’", char::from(letter))),
            };
            let named = names.iter().position(|name| rest.first() == Some(name)).inspect(|_| rest = &rest[1..]);
            let size = named.map(|index| sizes[index]).or_else(|| number::take_digits(&mut rest)).unwrap_or(default);
            if !sizes.contains(&size) {
                return Err(format!("invalid type string ‘{text}’;\nthis system doesn't provide a {size}-byte type"));
            }
            let with_text = rest.strip_prefix(b"z").map(|after| rest = after).is_some();
            formats.push(Format { letter, size: size as usize, with_text });
        }
        Ok(formats)
    }

    /// The columns that one value needs.
    pub fn width(&self) -> usize {
        let by_size = |widths: [usize; 4]| widths[self.size.ilog2() as usize];
        match self.letter {
            b'd' => by_size([4, 6, 11, 20]),
            b'u' => by_size([3, 5, 10, 20]),
            b'o' => by_size([3, 6, 11, 22]),
            b'f' => by_size([0, 0, 15, 24]),
            b'x' => 2 * self.size,
            _ => 3,
        }
    }

    pub fn show(&self, value: u64) -> String {
        let (width, unused_bits) = (self.width(), 64 - 8 * self.size);
        match self.letter {
            b'x' => format!("{value:0width$x}"),
            b'o' => format!("{value:0width$o}"),
            b'u' => value.to_string(),
            b'd' => ((value << unused_bits) as i64 >> unused_bits).to_string(),
            b'f' if self.size == 4 => {
                float(f32::from_bits(value as u32).into(), 6, |back| (back as f32).to_bits() == value as u32)
            }
            b'f' => float(f64::from_bits(value), 15, |back| back.to_bits() == value),
            b'a' => match value as usize & 0x7F {
                code @ ..=32 => NAMES[3 * code..][..3].into(),
                127 => "del".into(),
                code => char::from(code as u8).into(),
            },
            _ => character(value as u8),
        }
    }
}

/// A byte as C would write it, in at most three columns.
pub fn character(byte: u8) -> String {
    match byte {
        0 => "\\0".into(),
        7..=13 => format!("\\{}", char::from(b"abtnvfr"[usize::from(byte - 7)])),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("{byte:03o}"),
    }
}

/// `%g` with the fewest digits that read back as the same value.
fn float(value: f64, fewest: usize, is_same: impl Fn(f64) -> bool) -> String {
    let with = |precision| {
        let mut text = Vec::new();
        Spec { conversion: b'g', precision: Some(precision), ..Spec::default() }.write_float(value, &mut text);
        String::from_utf8_lossy(&text).into_owned()
    };
    let is_tiny = value.abs() < if fewest == 6 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    (if is_tiny { 1 } else { fewest }..17)
        .map(with)
        .find(|text| text.parse().is_ok_and(&is_same))
        .unwrap_or_else(|| with(17))
}
