//! Which paths of a mount are hidden, and which may not be changed.
//!
//! Paths are folded before they are compared, so another spelling of a name on the host's disk escapes no rule.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use unicode_normalization::UnicodeNormalization;

use super::Mount;

const MAX_PATH: usize = 4096;

pub(super) struct Rules {
    hidden: GlobSet,
    writable: GlobSet,
    shown: GlobSet,
    /// The mount's own path from `.git/` on, if it lies in a git directory.
    git_prefix: String,
}

impl Rules {
    pub fn new(mount: &Mount, host_path: Option<&Path>) -> Result<Self, globset::Error> {
        let root = fold(&host_path.unwrap_or("".as_ref()).to_string_lossy()).replace('\\', "/") + "/";
        // To mount the hooks or the configuration themselves is to name them.
        let is_named = |prefix: &&str| *prefix != ".git/" && git_would_obey(prefix.trim_end_matches('/'));
        let git_prefix = root.rfind("/.git/").map(|start| &root[start + 1..]).filter(|prefix| !is_named(prefix));
        Ok(Self {
            hidden: compile(&mount.deny)?,
            writable: compile(&mount.writable)?,
            shown: compile(&mount.show)?,
            git_prefix: git_prefix.unwrap_or_default().into(),
        })
    }

    pub fn hides_anything(&self) -> bool {
        !self.hidden.is_empty()
    }

    pub fn hides(&self, path: &Path) -> bool {
        self.hides_anything() && self.hidden.is_match(fold(&path.to_string_lossy()))
    }

    pub fn shows(&self, path: &Path) -> bool {
        !self.shown.is_empty() && self.shown.is_match(folded(path))
    }

    pub fn is_writable(&self, path: &Path) -> bool {
        !self.writable.is_empty() && self.writable.is_match(folded(path))
    }

    pub fn forbids_change(&self, path: &Path) -> bool {
        let folded = fold(&path.to_string_lossy());
        let whole = format!("{}{folded}", self.git_prefix);
        // With a `HEAD` in it, any directory can pass for a repository, with a configuration of the script's making.
        let is_head =
            if cfg!(target_os = "linux") { path.ends_with("HEAD") } else { Path::new(&folded).ends_with("head") };
        let is_risky = git_would_obey(&whole) || (is_head && !whole.split('/').any(|name| name == ".git"));
        self.hidden.is_match(&folded) || (is_risky && !self.writable.is_match(&folded))
    }
}

/// Each glob covers what it fits, and all below that.
fn compile(globs: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSet::builder();
    for glob in globs {
        let glob = fold(glob.trim_end_matches('/'));
        let anchored = glob.strip_prefix("./").or(glob.strip_prefix('/')).or(glob.contains('/').then_some(&glob));
        let glob = anchored.map_or_else(|| format!("**/{glob}"), String::from);
        for glob in [format!("{glob}/**"), glob] {
            set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
        }
    }
    set.build()
}

pub(crate) fn folded(path: &Path) -> PathBuf {
    fold(&path.to_string_lossy()).into()
}

/// The last name of `path`, folded. Most are so already, and are not copied.
pub(super) fn folded_name(path: &Path) -> Cow<'_, str> {
    let name = path.file_name().unwrap_or_default();
    match name.to_str() {
        Some(name) if name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) => name.into(),
        _ => fold(&name.to_string_lossy()).into(),
    }
}

/// Whether `name` folds to `plain`.
pub(super) fn is_spelling_of(name: &OsStr, plain: &str) -> bool {
    if name.is_ascii() { name.eq_ignore_ascii_case(plain) } else { fold(&name.to_string_lossy()) == plain }
}

/// One spelling for all that some host file system takes for the same name.
fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    let is_invisible = |c: &char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    name.chars().filter(|c| !is_invisible(c)).flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
}

/// Hooks, configuration, and the entries that tell git where to find those.
pub(super) fn git_would_obey(path: &str) -> bool {
    let mut names = path.split('/');
    if !names.any(|name| name == ".git") {
        return false;
    }
    match names.collect::<Vec<_>>().as_slice() {
        [] | ["hooks" | "config" | "config.worktree" | "commondir" | "rebase-merge", ..] => true,
        ["modules" | "worktrees", rest @ ..] => {
            rest.iter().any(|name| ["hooks", "config", "config.worktree", "commondir", "rebase-merge"].contains(name))
        }
        _ => false,
    }
}

/// The guest's path as the host's, if it is only plain names.
pub(crate) fn checked_path(path: &[u8]) -> Option<PathBuf> {
    let is_plain = |name: &[u8]| {
        !(matches!(name, b"" | b"." | b"..") || name.contains(&0) || (cfg!(windows) && is_special_on_windows(name)))
    };
    let fits = path.is_empty() || (path.len() <= MAX_PATH && path.split(|&byte| byte == b'/').all(is_plain));
    fits.then(|| host_spelling(path)).flatten()
}

/// Drives, streams, separators, short names, devices, and endings that Windows drops.
fn is_special_on_windows(name: &[u8]) -> bool {
    let stem = name.split(|&byte| byte == b'.').next().unwrap_or_default().trim_ascii_end().to_ascii_uppercase();
    let is_device = matches!(stem.as_slice(), b"CON" | b"PRN" | b"AUX" | b"NUL" | b"CONIN$" | b"CONOUT$")
        || matches!(stem.as_slice(), [b'C', b'O', b'M', b'0'..=b'9'] | [b'L', b'P', b'T', b'0'..=b'9']);
    let is_short_name = name.windows(2).any(|pair| pair[0] == b'~' && pair[1].is_ascii_digit());
    is_device
        || is_short_name
        || name.ends_with(b".")
        || name.ends_with(b" ")
        || name.iter().any(|byte| b"\\:".contains(byte))
}

#[cfg(unix)]
pub(crate) fn host_spelling(path: &[u8]) -> Option<PathBuf> {
    Some(<OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path).into())
}

#[cfg(not(unix))]
pub(crate) fn host_spelling(path: &[u8]) -> Option<PathBuf> {
    str::from_utf8(path).ok().map(PathBuf::from)
}

/// Where a link at `link` leads, if that is sure to be inside the mount. `..` after a name is
/// refused, since the name may be a link itself.
pub(super) fn link_destination(link: &Path, target: &Path) -> Option<PathBuf> {
    let (mut destination, mut has_descended) = (link.parent()?.to_owned(), false);
    for component in target.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if !has_descended && destination.pop() => {}
            Component::Normal(name) => {
                destination.push(name);
                has_descended = true;
            }
            _ => return None,
        }
    }
    Some(destination)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_drives_shares_devices_and_aliases_are_not_plain_names() {
        for name in ["C:", "\\\\server\\share", "a:stream", "NUL", "con.txt", "com1", "SECRET~1", ".env.", ".env "] {
            assert!(is_special_on_windows(name.as_bytes()), "{name}");
        }
        for name in ["console.txt", ".env", "notes~", "com10"] {
            assert!(!is_special_on_windows(name.as_bytes()), "{name}");
        }
    }

    #[test]
    fn case_and_unicode_spellings_do_not_get_past_a_rule() {
        let rules = Rules::new(&Mount::host("", "/m").deny("caf\u{e9}.key").deny("secrets"), None).unwrap();
        for path in ["CAF\u{c9}.KEY", "a/cafe\u{301}.key", "caf\u{e9}.\u{212a}ey", "\u{17f}ecrets/x", "sec\u{200c}rets"]
        {
            assert!(rules.hides(path.as_ref()), "{path}");
        }
        assert!(!rules.hides("secrets2/x".as_ref()));
        assert!(rules.forbids_change("sub/.GIT/Hooks/pre-commit".as_ref()));
    }
}
