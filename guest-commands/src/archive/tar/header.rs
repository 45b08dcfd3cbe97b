//! Member headers. They are in GNU's format, ustar or pax.
use guest_toolkit::prelude::*;

pub const BLOCK: usize = 512;
pub const FILE: u8 = b'0';
pub const HARD_LINK: u8 = b'1';
pub const SYMLINK: u8 = b'2';
pub const DIRECTORY: u8 = b'5';
pub const FIFO: u8 = b'6';
pub const LONG_NAME: u8 = b'L';
pub const LONG_LINK: u8 = b'K';
pub const PAX: u8 = b'x';
pub const GLOBAL_PAX: u8 = b'g';

const NAME_LENGTH: usize = 100;
const PREFIX_LENGTH: usize = 155;
const CHECKSUM: std::ops::Range<usize> = 148..156;

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Gnu,
    Ustar,
    Pax,
}

impl FromArg for Layout {
    fn from_arg(value: &[u8]) -> Result<Layout, String> {
        let choices = [("gnu", Layout::Gnu), ("ustar", Layout::Ustar), ("pax", Layout::Pax), ("posix", Layout::Pax)];
        guest_toolkit::args::choose("--format", value, &choices)
    }
}

#[derive(Clone, Default)]
pub struct Member {
    pub name: Vec<u8>,
    pub kind: u8,
    pub mode: u32,
    /// The user and the group: number and name.
    pub owners: [(u64, Vec<u8>); 2],
    pub size: u64,
    pub modified: i64,
    pub link: Vec<u8>,
}

fn text(field: &[u8]) -> Vec<u8> {
    field.iter().copied().take_while(|byte| *byte != 0).collect()
}

/// Octal, or binary if the first bit is set.
fn number(field: &[u8]) -> Option<u64> {
    match field {
        [0x80..=0xff, binary @ ..] => Some(binary.iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte))),
        _ if text(field).trim_ascii().is_empty() => Some(0),
        _ => u64::from_str_radix(text(field).trim_ascii().to_str().ok()?, 8).ok(),
    }
}

fn checksum(block: &[u8]) -> u64 {
    block.iter().enumerate().map(|(at, byte)| u64::from(if CHECKSUM.contains(&at) { b' ' } else { *byte })).sum()
}

pub fn padding(size: u64) -> usize {
    (size.wrapping_neg() % BLOCK as u64) as usize
}

impl Member {
    pub fn parse(block: &[u8]) -> Option<Member> {
        if block.len() < BLOCK || number(&block[CHECKSUM])? != checksum(block) {
            return None;
        }
        let prefix = if &block[257..263] == b"ustar\0" { text(&block[345..500]) } else { Vec::new() };
        let name = if prefix.is_empty() { text(&block[..100]) } else { path::join(&prefix, &text(&block[..100])) };
        let kind = match block[156] {
            0 | FILE if name.ends_with(b"/") && name.len() < NAME_LENGTH => DIRECTORY,
            0 | b'7' => FILE,
            kind => kind,
        };
        Some(Member {
            name,
            kind,
            mode: number(&block[100..108])? as u32 & 0o7777,
            owners: [
                (number(&block[108..116])?, text(&block[265..297])),
                (number(&block[116..124])?, text(&block[297..329])),
            ],
            size: if matches!(kind, HARD_LINK | DIRECTORY) { 0 } else { number(&block[124..136])? },
            modified: number(&block[136..148])? as i64,
            link: text(&block[157..257]),
        })
    }

    /// Applies the data of a header that came before this one, and describes it.
    pub fn extend(&mut self, kind: u8, mut data: &[u8]) {
        match kind {
            LONG_NAME => self.name = text(data),
            LONG_LINK => self.link = text(data),
            _ => {
                while let Some((digits, _)) = data.split_once_str(" ")
                    && let Some((record, rest)) =
                        digits.to_str_lossy().parse().ok().and_then(|length| data.split_at_checked(length))
                    && let Some((key, [value @ .., b'\n'])) =
                        record.get(digits.len() + 1..).and_then(|it| it.split_once_str("="))
                {
                    let number = value.to_str_lossy().parse::<f64>().unwrap_or_default();
                    match key {
                        b"path" => self.name = value.into(),
                        b"linkpath" => self.link = value.into(),
                        b"size" => self.size = number as u64,
                        b"mtime" => self.modified = number as i64,
                        _ => {}
                    }
                    data = rest;
                }
            }
        }
    }

    /// The name as ustar's two fields, if it fits them.
    fn split_name(&self) -> Option<(&[u8], &[u8])> {
        if self.name.len() <= NAME_LENGTH {
            return Some((b"", &self.name));
        }
        let slash = self.name[..(self.name.len() - 1).min(PREFIX_LENGTH + 1)].rfind_byte(b'/').filter(|at| *at > 0)?;
        Some((&self.name[..slash], &self.name[slash + 1..])).filter(|(_, rest)| rest.len() <= NAME_LENGTH)
    }

    pub fn fits(&self, layout: Layout) -> bool {
        layout != Layout::Ustar || (self.split_name().is_some() && self.link.len() <= NAME_LENGTH)
    }

    pub fn write(&self, layout: Layout, out: &mut Vec<u8>) {
        let mut extension = |name: &str, kind, data: &[u8]| {
            let owners = self.owners.each_ref().map(|(_, name)| (0, if name.is_empty() { "" } else { "root" }.into()));
            let size = data.len() as u64;
            Member { name: name.into(), kind, mode: 0o644, owners, size, ..Member::default() }.write(layout, out);
            out.extend(data.iter().chain(&[0; BLOCK][..padding(size)]));
        };
        let names = [(LONG_LINK, " linkpath=", &self.link), (LONG_NAME, " path=", &self.name)];
        let mut records = Vec::new();
        for (kind, key, name) in names.into_iter().filter(|(.., name)| name.len() > NAME_LENGTH) {
            match layout {
                Layout::Gnu => extension("././@LongLink", kind, &[name, &b"\0"[..]].concat()),
                Layout::Ustar => {}
                Layout::Pax => {
                    // A record's length counts its own digits.
                    let (rest, digits) = (key.len() + name.len() + 1, |number: usize| number.to_string().len());
                    let length = rest + digits(rest + digits(rest));
                    records.extend([length.to_string().as_bytes(), key.as_bytes(), name, b"\n"].concat());
                }
            }
        }
        if !records.is_empty() {
            extension("./PaxHeaders/member", PAX, &records);
        }
        let (prefix, name) = self.split_name().filter(|_| layout == Layout::Ustar).unwrap_or((b"", &self.name));
        let mut block = [0; BLOCK];
        let mut put = |start: usize, room: usize, field: &[u8]| {
            block[start..].iter_mut().zip(field).take(room).for_each(|(slot, byte)| *slot = *byte)
        };
        let [(user, user_name), (group, group_name)] = &self.owners;
        for (start, digits, number) in [
            (100, 7, self.mode.into()),
            (108, 7, *user),
            (116, 7, *group),
            (124, 11, self.size),
            (136, 11, self.modified.max(0) as u64),
        ] {
            put(start, digits, format!("{:0digits$o}", number.min((1 << (3 * digits)) - 1)).as_bytes());
        }
        put(0, NAME_LENGTH, name);
        put(345, PREFIX_LENGTH, prefix);
        put(156, 1, &[self.kind]);
        put(157, NAME_LENGTH, &self.link);
        put(257, 8, if layout == Layout::Gnu { b"ustar  \0" } else { b"ustar\x0000" });
        put(265, 31, user_name);
        put(297, 31, group_name);
        let sum = format!("{:06o}\0 ", checksum(&block));
        block[CHECKSUM].copy_from_slice(sum.as_bytes());
        out.extend(block);
    }
}
