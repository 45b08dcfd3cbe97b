//! Reads git's configuration, with all that it includes.

use std::iter::Peekable;
use std::path::{Path, PathBuf};
use std::str::Chars;

use crate::mount::private::PrivateFiles;

/// Bounds the work, and ends a cycle of includes.
const MAX_FILES: usize = 100;
const MAX_FILE_SIZE: u64 = 8 << 20;

/// One `name = value`. Its subsection is left out, and the names are in lower case.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Setting {
    pub section: String,
    pub name: String,
    pub value: String,
}

#[derive(Clone, Default)]
pub(super) struct Configuration {
    /// All that git may read it from, whether or not they exist.
    pub files: Vec<PathBuf>,
    pub settings: Vec<Setting>,
}

impl Configuration {
    /// The system's and the user's, which apply to every repository.
    pub fn global(private: &PrivateFiles) -> Self {
        let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let mut files = vec![variable("GIT_CONFIG_SYSTEM").unwrap_or("/etc/gitconfig".into())];
        files.extend(user_directory().map(|directory| directory.join("config")));
        files.extend(std::env::home_dir().map(|home| home.join(".gitconfig")));
        files.extend(variable("GIT_CONFIG_GLOBAL"));
        let mut configuration = Self::default();
        files.into_iter().for_each(|file| configuration.add(file, private));
        configuration
    }

    /// A conditional include counts whatever its condition, since that may come to hold.
    pub fn add(&mut self, file: PathBuf, private: &PrivateFiles) {
        if self.files.len() >= MAX_FILES || self.files.contains(&file) {
            return;
        }
        self.files.push(file.clone());
        for setting in parse(&read_text(&file, private).unwrap_or_default()) {
            match (setting.section.as_str(), setting.name.as_str()) {
                ("include" | "includeif", "path") => {
                    self.add(expand(&setting.value, file.parent().unwrap_or(&file)), private);
                }
                _ => self.settings.push(setting),
            }
        }
    }

    /// In order, so the last is the one that holds.
    pub fn values(&self, section: &str, name: &str) -> impl Iterator<Item = &str> {
        let settings = self.settings.iter().filter(move |it| it.section == section && it.name == name);
        settings.map(|setting| setting.value.as_str())
    }
}

/// Where the user's `config` and `ignore` are.
pub(super) fn user_directory() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("git"))
}

/// The path that a value names, if relative ones start at `base`.
pub(super) fn expand(value: &str, base: &Path) -> PathBuf {
    let value = value.strip_prefix(":(optional)").unwrap_or(value);
    let in_home = ["~/", "$HOME/"].iter().find_map(|home| value.strip_prefix(home));
    in_home.and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or_else(|| base.join(value))
}

/// A repository chooses these paths, so one may be a FIFO, a device or the store.
pub(super) fn read_text(path: &Path, private: &PrivateFiles) -> Option<String> {
    let metadata = path.metadata().ok()?;
    let is_readable = metadata.is_file() && metadata.len() <= MAX_FILE_SIZE && !private.has_file_at(path);
    let data = is_readable.then(|| std::fs::read(path))?.ok()?;
    Some(String::from_utf8_lossy(&data).trim_start_matches('\u{feff}').into())
}

fn parse(text: &str) -> Vec<Setting> {
    let text = text.replace("\r\n", "\n");
    let mut chars = text.chars().peekable();
    let (mut section, mut settings) = (String::new(), Vec::new());
    while let Some(&first) = chars.peek() {
        if first == '[' {
            chars.next();
            section = read_name(&mut chars);
            skip_subsection(&mut chars);
        } else if first.is_ascii_alphabetic() {
            let name = read_name(&mut chars);
            while chars.next_if(|&c| matches!(c, ' ' | '\t')).is_some() {}
            chars.next_if_eq(&'=');
            settings.push(Setting { section: section.clone(), name, value: read_value(&mut chars) });
        } else if first.is_whitespace() {
            chars.next();
        } else {
            chars.find(|&c| c == '\n');
        }
    }
    settings
}

fn read_name(chars: &mut Peekable<Chars>) -> String {
    let letters = std::iter::from_fn(|| chars.next_if(|&c| c.is_ascii_alphanumeric() || c == '-'));
    letters.map(|c| c.to_ascii_lowercase()).collect()
}

fn skip_subsection(chars: &mut Peekable<Chars>) {
    let mut is_quoted = false;
    while let Some(c) = chars.next() {
        match c {
            '\n' => return,
            ']' if !is_quoted => return,
            '"' => is_quoted = !is_quoted,
            '\\' => _ = chars.next(),
            _ => {}
        }
    }
}

fn read_value(chars: &mut Peekable<Chars>) -> String {
    let (mut value, mut is_quoted) = (String::new(), false);
    // Spaces count only once something follows them.
    let mut length = 0;
    while let Some(c) = chars.next() {
        match c {
            '\n' => break,
            '#' | ';' if !is_quoted => {
                chars.find(|&c| c == '\n');
                break;
            }
            ' ' | '\t' if !is_quoted => {
                value.extend((!value.is_empty()).then_some(c));
                continue;
            }
            '"' => is_quoted = !is_quoted,
            '\\' => match chars.next() {
                None | Some('\n') => continue,
                Some('n') => value.push('\n'),
                Some('t') => value.push('\t'),
                Some(other) => value.push(other),
            },
            _ => value.push(c),
        }
        length = value.len();
    }
    value.truncate(length);
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_comments_and_continued_lines_read_as_in_git() {
        let text = "; a = b\r\n[Core] HooksPath = \"my hooks\"/a\\\n b  # c\n\tbare\n[includeIf \"gitdir:]\\\"\"]\npath=\" ;x\"";
        let read: Vec<_> = parse(text).iter().map(|it| format!("{}.{}={}", it.section, it.name, it.value)).collect();
        assert_eq!(read, ["core.hookspath=my hooks/a b", "core.bare=", "includeif.path= ;x"]);
    }
}
