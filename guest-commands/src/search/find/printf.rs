//! find's `-printf` and `-ls`.
use guest_kernel::Nanoseconds;
use guest_text::cformat::Spec;
use guest_text::escape::{Dialect, unescape_one};
use guest_toolkit::prelude::*;

use crate::common::walk::Entry;
use crate::common::{accounts, date, mode};

const HALF_A_YEAR: Nanoseconds = 180 * 86_400 * 1_000_000_000;

pub fn type_letter(metadata: &Metadata) -> u8 {
    match metadata.kind {
        Kind::File => b'f',
        Kind::Directory => b'd',
        Kind::Symlink => b'l',
        Kind::Fifo => b'p',
        Kind::Device(_) => b'c',
    }
}

pub fn format(cx: &Context, mut layout: &[u8], root: &[u8], entry: &Entry) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    loop {
        layout = match layout {
            [] | [b'\\', b'c', ..] => return Ok(out),
            [b'\\', rest @ ..] => &rest[unescape_one(rest, Dialect::PrintfFormat, &mut out).unwrap_or(rest.len())..],
            [b'%', rest @ ..] => {
                let (modifiers, rest) =
                    rest.split_at(rest.iter().take_while(|byte| b"-+ #.0123456789".contains(byte)).count());
                let length = if let [b'A' | b'C' | b'T', _, ..] = rest { 2 } else { 1 };
                let Some(text) = rest.get(..length).and_then(|name| directive(cx, name, root, entry)) else {
                    fail!("unrecognized format directive `%{}'", rest[..length.min(rest.len())].as_bstr());
                };
                let (spec, _) = Spec::parse(&[modifiers, b"s"].concat()).context("-printf")?;
                match rest[0] {
                    b'm' => Spec { conversion: b'o', ..spec }.write_unsigned(entry.metadata.mode.into(), &mut out),
                    b'd' => Spec { conversion: b'd', ..spec }.write_signed(entry.depth as i64, &mut out),
                    _ => spec.write_bytes(&text, &mut out),
                }
                &rest[length..]
            }
            [byte, rest @ ..] => {
                out.push(*byte);
                rest
            }
        };
    }
}

fn directive(cx: &Context, name: &[u8], root: &[u8], Entry { path, metadata, depth }: &Entry) -> Option<Vec<u8>> {
    let number = |number: u64| number.to_string().into_bytes();
    let time = |layout: &[u8]| {
        let instant = match name[0] {
            b'a' | b'A' => metadata.accessed,
            b'c' | b'C' => metadata.changed,
            _ => metadata.modified,
        };
        date::format(layout, instant, &guest_time::zone_of(cx))
    };
    Some(match name {
        b"%" => name.into(),
        b"p" => path.clone(),
        b"P" => path[root.len()..].trim_start_with(|it| it == '/').into(),
        b"H" => root.into(),
        b"f" if path.ends_with(b"/") && path != b"/" => [path::basename(path), b"/"].concat(),
        b"f" => path::basename(path).into(),
        b"h" => path::dirname(path).into(),
        b"l" => cx.read_link(path).unwrap_or_default(),
        b"s" => number(metadata.size),
        b"b" => number(metadata.blocks()),
        b"k" => number(metadata.blocks().div_ceil(2)),
        b"d" => number(*depth as u64),
        b"D" => number(metadata.device.into()),
        b"i" => number(metadata.inode),
        b"n" => number(metadata.links.into()),
        b"m" => format!("{:o}", metadata.mode).into(),
        b"M" => mode::describe(metadata).into(),
        b"u" | b"g" => accounts::name_of(metadata.owner).into(),
        b"U" | b"G" => number(metadata.owner.into()),
        b"y" => vec![type_letter(metadata)],
        b"Y" => vec![
            cx.stat(path)
                .map_or_else(|errno| if errno == Errno::LinkLoop { b'L' } else { b'N' }, |it| type_letter(&it)),
        ],
        b"a" | b"c" | b"t" => time(b"%a %b %e %H:%M:%S.%N0 %Y"),
        [_, b'@'] => time(b"%s.%N0"),
        [_, b'+'] => time(b"%F+%T.%N0"),
        [_, letter @ (b'S' | b'T' | b'X')] => time(&[&[b'%', *letter], &b".%N0"[..]].concat()),
        [_, letter] => time(&[b'%', *letter]),
        _ => return None,
    })
}

pub fn long_listing(cx: &Context, entry: &Entry) -> Result<Vec<u8>> {
    let is_recent = (0..HALF_A_YEAR).contains(&(cx.now() - entry.metadata.modified));
    let time = if is_recent { "%TH:%TM" } else { " %TY" };
    let target = if entry.metadata.is_symlink() { " -> %l" } else { "" };
    format(cx, format!("%9i %6k %M %3n %-8u %-8g %8s %Tb %Te {time} %p{target}\n").as_bytes(), b"", entry)
}
