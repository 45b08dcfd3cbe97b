//! Choosing and renaming members: `--exclude` and `--transform`.
use guest_regex::{Captures, Cursor, Flags, Regex, Syntax};
use guest_text::glob::{Options, Pattern};
use guest_toolkit::prelude::*;

pub const VERSION_CONTROL: [&str; 12] = [
    ".git",
    ".gitignore",
    ".gitattributes",
    ".gitmodules",
    ".svn",
    ".hg",
    ".hgignore",
    ".hgtags",
    ".bzr",
    ".bzrignore",
    "CVS",
    ".cvsignore",
];

pub const BACKUPS: [&str; 3] = [".#*", "*~", "#*#"];

#[derive(Clone, Copy)]
pub struct Matching {
    pub has_wildcards: bool,
    pub is_anchored: bool,
    pub ignores_case: bool,
    pub spans_slashes: bool,
    /// A directory's name stands for all that is under it.
    pub recurses: bool,
}

pub struct NamePattern {
    pattern: Pattern,
    matching: Matching,
}

impl NamePattern {
    pub fn new(text: &[u8], matching: Matching) -> NamePattern {
        let mut glob = Vec::new();
        if matching.has_wildcards {
            glob.push_str(text)
        } else {
            guest_text::glob::escape(text, &mut glob)
        }
        let options = Options { ignore_case: matching.ignores_case, pathname: !matching.spans_slashes, extglob: false };
        NamePattern { pattern: Pattern::new(&glob, options), matching }
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        let name = path::trim_slashes(name);
        let slashes = || memchr::memchr_iter(b'/', name);
        let mut starts = [0].into_iter().chain(slashes().map(|at| at + 1).filter(|_| !self.matching.is_anchored));
        starts.any(|start| {
            slashes()
                .filter(|_| self.matching.recurses)
                .chain([name.len()])
                .any(|end| end > start && self.pattern.matches(&name[start..end]))
        })
    }
}

/// One `s/regex/replacement/flags`.
pub struct Transform {
    regex: Regex,
    replacement: Vec<u8>,
    is_global: bool,
    pub applies_to_symlinks: bool,
}

impl Transform {
    /// Reads expressions separated by `;`.
    pub fn parse_all(mut text: &[u8], transforms: &mut Vec<Transform>) -> Option<()> {
        while !text.is_empty() {
            let [b's', delimiter, rest @ ..] = text else { return None };
            let (pattern, rest) = take_part(rest, *delimiter)?;
            let (replacement, rest) = take_part(rest, *delimiter)?;
            let flags;
            (flags, text) = rest.split_once_str(";").unwrap_or((rest, b""));
            if flags.find_not_byteset("gixrshS").is_some() {
                return None;
            }
            let syntax = if flags.contains(&b'x') { Syntax::Extended } else { Syntax::Basic };
            let regex =
                Regex::new(&pattern, syntax, Flags { ignore_case: flags.contains(&b'i'), ..Flags::default() }).ok()?;
            transforms.push(Transform {
                regex,
                replacement,
                is_global: flags.contains(&b'g'),
                applies_to_symlinks: !flags.contains(&b'S'),
            });
        }
        Some(())
    }

    pub fn apply(&self, name: &[u8]) -> Vec<u8> {
        let (mut out, mut done, mut cursor, mut captures) = (Vec::new(), 0, Cursor::default(), Captures::default());
        while let Ok(Some(found)) = cursor.captures(&self.regex, name, &mut captures) {
            out.push_str(&name[std::mem::replace(&mut done, found.end)..found.start]);
            let mut bytes = self.replacement.iter();
            while let Some(byte) = bytes.next() {
                match (byte, if *byte == b'\\' { bytes.next() } else { None }) {
                    (b'&', _) => out.push_str(captures.text(name, 0)),
                    (_, Some(digit @ b'0'..=b'9')) => out.push_str(captures.text(name, usize::from(digit - b'0'))),
                    (plain, None) | (_, Some(plain)) => out.push(*plain),
                }
            }
            if !self.is_global {
                break;
            }
        }
        [&out, &name[done..]].concat()
    }
}

fn take_part(mut text: &[u8], delimiter: u8) -> Option<(Vec<u8>, &[u8])> {
    let mut part = Vec::new();
    loop {
        match *text.split_off_first()? {
            byte if byte == delimiter => return Some((part, text)),
            b'\\' if text.first() == Some(&delimiter) => part.extend(text.split_off_first()),
            b'\\' => part.extend([b'\\', *text.split_off_first()?]),
            byte => part.push(byte),
        }
    }
}
