//! Sets of characters. ASCII is a table; Unicode's tables are consulted only when other text turns up.
use regex_syntax::hir::{self, ClassUnicode, ClassUnicodeRange, HirKind};
use std::cell::OnceCell;

/// A class with a name, such as `[:alpha:]` or `\w`.
#[derive(Clone, Copy, Debug)]
pub struct Named {
    ascii: fn(&u8) -> bool,
    /// The rest of the class, in regex-syntax's notation.
    unicode: &'static str,
}

impl Named {
    pub fn lookup(name: &[u8]) -> Option<Named> {
        let (ascii, unicode): (fn(&u8) -> bool, _) = match name {
            b"alpha" => (u8::is_ascii_alphabetic, r"[\p{Alphabetic}\p{Nd}]"),
            b"alnum" => (u8::is_ascii_alphanumeric, r"[\p{Alphabetic}\p{Nd}]"),
            b"upper" => (u8::is_ascii_uppercase, r"\p{Uppercase}"),
            b"lower" => (u8::is_ascii_lowercase, r"\p{Lowercase}"),
            b"digit" => (u8::is_ascii_digit, ""),
            b"xdigit" => (u8::is_ascii_hexdigit, ""),
            b"space" => (|byte| matches!(byte, b' ' | 9..=13), r"[\s--[\x85\xA0\u2007\u202F]]"),
            b"blank" => (|byte| matches!(byte, b' ' | b'\t'), r"[\p{Zs}--[\xA0\u2007\u202F]]"),
            b"punct" => (u8::is_ascii_punctuation, r"[^\p{Alphabetic}\p{Nd}\p{Cc}\p{Cn}\s]"),
            b"cntrl" => (u8::is_ascii_control, r"[\p{Cc}\u2028\u2029]"),
            b"graph" => (u8::is_ascii_graphic, r"[^\p{Cc}\p{Cn}\s]"),
            b"print" => (|byte| matches!(byte, b' '..=b'~'), r"[^\p{Cc}\p{Cn}\u2028\u2029]"),
            _ => return None,
        };
        Some(Named { ascii, unicode })
    }

    /// The class of `\w`, `\s`, `\d`, `\h` or `\v`.
    pub fn of_escape(letter: u8) -> Option<Named> {
        match letter.to_ascii_lowercase() {
            b'w' => Some(Named { ascii: is_word_byte, unicode: r"\w" }),
            b's' => Named::lookup(b"space"),
            b'd' => Named::lookup(b"digit"),
            b'h' => Named::lookup(b"blank"),
            b'v' => Some(Named { ascii: |byte| matches!(byte, 10..=13), unicode: r"[\x85\u2028\u2029]" }),
            _ => None,
        }
    }
}

pub fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// Reads a class in regex-syntax's notation, which is how its Unicode tables are reached.
pub fn unicode_table(notation: &str) -> Option<ClassUnicode> {
    match regex_syntax::parse(notation).ok()?.into_kind() {
        HirKind::Class(hir::Class::Unicode(class)) => Some(class),
        HirKind::Literal(literal) => Some(range_table(bstr::decode_utf8(&literal.0).0.map(|only| (only, only))?)),
        _ => None,
    }
}

fn range_table((low, high): (char, char)) -> ClassUnicode {
    ClassUnicode::new([ClassUnicodeRange::new(low, high)])
}

/// One member of a bracket expression.
#[derive(Clone, Debug)]
pub enum Item {
    Range(char, char),
    Named { class: Named, negated: bool },
    Table(ClassUnicode),
}

impl Item {
    fn mark(&self, table: &mut [bool]) {
        let mut mark_range = |low: char, high: char| {
            table.iter_mut().take(high as usize + 1).skip(low as usize).for_each(|member| *member = true);
        };
        match self {
            Item::Range(low, high) => mark_range(*low, *high),
            Item::Table(class) => class.iter().for_each(|range| mark_range(range.start(), range.end())),
            Item::Named { class, negated } => {
                (0..=255).zip(table).for_each(|(byte, member)| *member |= (class.ascii)(&byte) != *negated);
            }
        }
    }

    fn unicode(&self) -> ClassUnicode {
        match self {
            Item::Range(low, high) => range_table((*low, *high)),
            Item::Table(class) => class.clone(),
            Item::Named { class, negated } => {
                let mut table = unicode_table(class.unicode).unwrap_or_else(ClassUnicode::empty);
                if *negated {
                    table.negate();
                }
                table
            }
        }
    }
}

/// A set of characters.
#[derive(Debug)]
pub struct Class {
    /// The members that are one byte long.
    pub table: [bool; 256],
    /// Whether any member may be longer than a byte.
    pub has_wide: bool,
    items: Vec<Item>,
    negated: bool,
    ignore_case: bool,
    wide: OnceCell<ClassUnicode>,
}

impl Class {
    pub fn new(items: Vec<Item>, negated: bool, flags: &crate::Flags) -> Class {
        let mut table = [false; 256];
        let narrow = &mut table[..if flags.bytes { 256 } else { 128 }];
        items.iter().for_each(|item| item.mark(narrow));
        if flags.ignore_case {
            for upper in usize::from(b'A')..=usize::from(b'Z') {
                let either = narrow[upper] || narrow[upper + 32];
                (narrow[upper], narrow[upper + 32]) = (either, either);
            }
        }
        narrow.iter_mut().for_each(|member| *member ^= negated);
        table[usize::from(b'\n')] &= !flags.per_line;
        let is_wide = |item: &Item| match item {
            Item::Range(_, high) => !high.is_ascii(),
            Item::Named { class, negated } => *negated || !class.unicode.is_empty(),
            Item::Table(_) => true,
        };
        let has_wide = !flags.bytes && (negated || items.iter().any(is_wide));
        Class { table, has_wide, items, negated, ignore_case: flags.ignore_case, wide: OnceCell::new() }
    }

    /// Whether turning this class into an automaton takes long.
    pub fn is_costly(&self) -> bool {
        self.has_wide && self.items.iter().any(|item| !matches!(item, Item::Range(..)))
    }

    /// The members beyond ASCII.
    pub fn wide(&self) -> &ClassUnicode {
        self.wide.get_or_init(|| {
            let beyond_ascii = range_table(('\u{80}', char::MAX));
            let mut class = ClassUnicode::new(self.items.iter().flat_map(|item| item.unicode().ranges().to_vec()));
            class.intersect(&beyond_ascii);
            if self.ignore_case {
                class.case_fold_simple();
            }
            if self.negated {
                class.negate();
            }
            class.intersect(&beyond_ascii);
            class
        })
    }

    /// The length of the member at `position`, if there is one.
    #[inline]
    pub fn width_at(&self, text: &[u8], position: usize) -> Option<usize> {
        let byte = *text.get(position)?;
        if self.table[usize::from(byte)] {
            return Some(1);
        }
        if byte < 0x80 || !self.has_wide { None } else { self.wide_width(&text[position..]) }
    }

    fn wide_width(&self, text: &[u8]) -> Option<usize> {
        let (character, width) = bstr::decode_utf8(text);
        let (character, ranges) = (character?, self.wide().ranges());
        let range = ranges.get(ranges.partition_point(|range| range.end() < character))?;
        (range.start() <= character).then_some(width)
    }
}
