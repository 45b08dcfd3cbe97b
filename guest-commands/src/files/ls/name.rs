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

/// The mark of a kind of file.
fn mark(metadata: &Metadata) -> &'static str {
    match metadata.kind {
        Kind::Directory => "/",
        Kind::Symlink => "@",
        Kind::Fifo => "|",
        Kind::File if metadata.mode & 0o111 != 0 => "*",
        Kind::File | Kind::Device(_) => "",
    }
}

/// The colour of the most special class that the file is in and that has one. A plain file's goes by its suffix.
fn color<'p>(name: &[u8], metadata: &Metadata, palette: &'p [u8]) -> Option<&'p [u8]> {
    let entries = || palette.rsplit_str(":").filter_map(|entry| entry.split_once_str("="));
    let classes: &[(&str, u32, &str)] = match metadata.kind {
        Kind::Directory => {
            &[("tw", 0o1002, "30;42"), ("ow", 0o2, "34;42"), ("st", 0o1000, "37;44"), ("di", 0, "01;34")]
        }
        Kind::Symlink => &[("ln", 0, "01;36")],
        Kind::Fifo => &[("pi", 0, "33")],
        Kind::Device(_) => &[("cd", 0, "01;33")],
        Kind::File if metadata.mode & 0o111 == 0 => &[("su", 0o4000, "37;41"), ("sg", 0o2000, "30;43")],
        Kind::File => &[("su", 0o4000, "37;41"), ("sg", 0o2000, "30;43"), ("ex", 0, "01;32")],
    };
    let given = |class: &str| entries().find(|(key, _)| *key == class.as_bytes()).map(|(_, color)| color);
    let by_class = classes
        .iter()
        .filter(|(_, bits, _)| metadata.mode & bits == *bits)
        .map(|&(class, _, usual)| (class, given(class).unwrap_or(usual.as_bytes())))
        // Only a special class falls back on a more general one.
        .find(|(class, color)| !matches!(*color, b"" | b"0" | b"00") || ["di", "ln", "pi", "cd"].contains(class))
        .map(|(_, color)| color);
    if by_class.is_some() || !metadata.is_file() {
        return by_class;
    }
    let name = name.to_ascii_lowercase();
    let fits = |key: &[u8]| key.strip_prefix(b"*").is_some_and(|suffix| name.ends_with(&suffix.to_ascii_lowercase()));
    entries().find(|(key, _)| fits(key)).map(|(_, color)| color).or_else(|| given("fi"))
}

/// Appends an item's name, and returns the columns that it takes.
pub fn append(item: &Item, settings: &Settings, out: &mut Vec<u8>) -> usize {
    let mark_of =
        |metadata: &Metadata| Some(mark(metadata)).filter(|mark| settings.indicators.contains(mark)).unwrap_or("");
    let name = quoted(&item.name, settings.quoting);
    match settings.color.then(|| color(&item.name, &item.metadata, &settings.palette)).flatten() {
        Some(color) => {
            let reset: &[u8] = if settings.has_colored.replace(true) { b"" } else { b"\x1B[0m" };
            out.extend([reset, b"\x1B[", color, b"m", &name, b"\x1B[0m"].concat());
        }
        None => out.extend(&name),
    }
    let mut mark = mark_of(&item.metadata);
    if let Some((text, target)) = item.link.as_ref().filter(|_| settings.layout == Layout::Long) {
        out.extend([b" -> ", &quoted(text, settings.quoting)[..]].concat());
        mark = target.as_ref().filter(|_| settings.indicators != "/").map_or("", mark_of);
    }
    out.extend(mark.bytes());
    lines::width(&name) + mark.len()
}
