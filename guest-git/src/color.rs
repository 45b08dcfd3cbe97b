//! Colours. Nothing here is a terminal, so they are written only when asked for with `always`.

use crate::prelude::*;

pub const RESET: &str = "\x1b[m";
pub const PLAIN: &str = "";
pub const BOLD: &str = "\x1b[1m";
pub const RED: &str = "\x1b[31m";
pub const GREEN: &str = "\x1b[32m";
pub const YELLOW: &str = "\x1b[33m";
pub const BLUE: &str = "\x1b[34m";
pub const MAGENTA: &str = "\x1b[35m";
pub const CYAN: &str = "\x1b[36m";
pub const BOLD_RED: &str = "\x1b[1;31m";
pub const BOLD_GREEN: &str = "\x1b[1;32m";
pub const BOLD_YELLOW: &str = "\x1b[1;33m";
pub const BOLD_BLUE: &str = "\x1b[1;34m";
pub const BOLD_MAGENTA: &str = "\x1b[1;35m";
pub const BOLD_CYAN: &str = "\x1b[1;36m";
pub const ON_RED: &str = "\x1b[41m";

const NAMES: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
const ATTRIBUTES: [(&str, u8); 7] =
    [("bold", 1), ("dim", 2), ("italic", 3), ("ul", 4), ("blink", 5), ("reverse", 7), ("strike", 9)];

/// Colours text, or leaves it as it is.
#[derive(Clone, Copy, Default)]
pub struct Painter {
    pub is_on: bool,
}

impl Painter {
    /// From `--color`, or else the setting `color.AREA`, or else `color.ui`.
    pub fn of(repo: &Repo, args: &Args, area: &str) -> Self {
        let setting = || repo.config.get(&format!("color.{area}")).or_else(|| repo.config.get("color.ui"));
        let is_on = match args.switch("color") {
            Some(is_given) => is_given && matches!(args.value("color"), None | Some("always")),
            None => setting().is_some_and(|when| when == "always"),
        };
        Self { is_on }
    }

    pub fn paint(self, color: &str, text: impl std::fmt::Display) -> String {
        if self.is_on { format!("{color}{text}{RESET}") } else { text.to_string() }
    }

    /// As [`Self::paint`], but empty text stays empty.
    pub fn paint_any(self, color: &str, text: &str) -> String {
        if text.is_empty() { String::new() } else { self.paint(color, text) }
    }
}

/// The columns that text takes, without its colours.
pub fn width(painted: &str) -> usize {
    let mut pieces = painted.split('\x1b');
    let first = text::width(pieces.next().unwrap_or_default());
    first + pieces.map(|piece| text::width(piece.split_once('m').map_or(piece, |(_, rest)| rest))).sum::<usize>()
}

/// `base` is 30 for the text, and 40 for its background.
fn code(word: &str, base: usize) -> Option<String> {
    let named = |name: &str| NAMES.iter().position(|known| *known == name);
    if let Some(hex) = word.strip_prefix('#').filter(|hex| hex.len() == 6) {
        let [_, red, green, blue] = u32::from_str_radix(hex, 16).ok()?.to_be_bytes();
        return Some(format!("{};2;{red};{green};{blue}", base + 8));
    }
    let number = match word.strip_prefix("bright") {
        _ if word == "default" => return Some((base + 9).to_string()),
        Some(name) => named(name)? + 8,
        None => named(word).or(word.parse::<u8>().ok().map(usize::from))?,
    };
    Some(match number {
        0..8 => (base + number).to_string(),
        8..16 => (base + 60 + number - 8).to_string(),
        _ => format!("{};5;{number}", base + 8),
    })
}

/// The escape sequence for a description such as `bold red white`.
pub fn parse(description: &str) -> Result<String> {
    let (mut attributes, mut colors, mut bases) = (BTreeSet::new(), Vec::new(), [30, 40].into_iter());
    let invalid = || Error::fatal(format!("invalid color value: {description}"));
    let attribute = |name: &str| ATTRIBUTES.iter().find(|(known, _)| *known == name).map(|(_, code)| *code);
    let mut codes = Vec::new();
    for word in description.to_lowercase().split_whitespace() {
        let negated = word.strip_prefix("no").and_then(|name| attribute(name.trim_start_matches('-')));
        if word == "reset" {
            codes.push(String::new());
        } else if let Some(code) = attribute(word).or(negated.map(|code| 20 + code.max(2))) {
            attributes.insert(code);
        } else {
            let base = bases.next().ok_or_else(invalid)?;
            if word != "normal" {
                colors.push(code(word, base).ok_or_else(invalid)?);
            }
        }
    }
    codes.extend(attributes.iter().map(u8::to_string).chain(colors));
    Ok(if codes.is_empty() { String::new() } else { format!("\x1b[{}m", codes.join(";")) })
}
