//! How `ls` shows one name: quoted, coloured and marked.

use guest_toolkit::prelude::*;

use super::Item;
use super::settings::{Layout, Settings};
use crate::common::lines;

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    Literal,
    Hidden,
    C,
    Escape,
    Shell,
    ShellAlways,
}

pub fn quoted(name: &[u8], quoting: Quoting) -> Vec<u8> {
    match quoting {
        Quoting::Literal => name.to_vec(),
        Quoting::Hidden => name
            .chars()
            .map(|shown| if shown.is_control() || shown == '\u{FFFD}' { '?' } else { shown })
            .collect::<String>()
            .into(),
        Quoting::C => format!("\"{}\"", escaped(name, '"')).into(),
        Quoting::Escape => escaped(name, ' ').into(),
        Quoting::Shell => quote_if_needed(name).to_string().into(),
        Quoting::ShellAlways => quote(name).to_string().into(),
    }
}

fn escaped(name: &[u8], special: char) -> String {
    let escape = |(start, end, character): (usize, usize, char)| match character {
        _ if character == special || character == '\\' => format!("\\{character}"),
        '\x07'..='\r' => format!("\\{}", char::from(b"abtnvfr"[character as usize - 7])),
        _ if character.is_control() || character == '\u{FFFD}' => {
            name[start..end].iter().map(|byte| format!("\\{byte:03o}")).collect()
        }
        _ => character.into(),
    };
    name.char_indices().map(escape).collect()
}

/// The mark and the colour of a kind of file.
fn appearance(metadata: &Metadata) -> (&'static str, &'static str) {
    match metadata.kind {
        Kind::Directory => ("/", "01;34"),
        Kind::Symlink => ("@", "01;36"),
        Kind::Fifo => ("|", "33"),
        Kind::Device(_) => ("", "01;33"),
        Kind::File if metadata.mode & 0o111 != 0 => ("*", "01;32"),
        Kind::File => ("", ""),
    }
}

/// Appends an item's name, and returns the columns that it takes.
pub fn append(item: &Item, settings: &Settings, out: &mut Vec<u8>) -> usize {
    let mark_of = |metadata: &Metadata| {
        Some(appearance(metadata).0).filter(|mark| settings.indicators.contains(mark)).unwrap_or("")
    };
    let name = quoted(&item.name, settings.quoting);
    match appearance(&item.metadata).1 {
        color if settings.color && !color.is_empty() => {
            let reset = if settings.has_colored.replace(true) { "" } else { "\x1B[0m" };
            out.extend([format!("{reset}\x1B[{color}m").as_bytes(), &name, b"\x1B[0m"].concat());
        }
        _ => out.extend(&name),
    }
    let mut mark = mark_of(&item.metadata);
    if let Some((text, target)) = item.link.as_ref().filter(|_| settings.layout == Layout::Long) {
        out.extend([b" -> ", &quoted(text, settings.quoting)[..]].concat());
        mark = target.as_ref().filter(|_| settings.indicators != "/").map_or("", mark_of);
    }
    out.extend(mark.bytes());
    lines::width(&name) + mark.len()
}
