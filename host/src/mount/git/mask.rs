//! Hides the credentials in git's configuration, and in the other files where git writes URLs.
//!
//! Each byte of a secret becomes `*`, so the file keeps its size and every offset its meaning:
//! `url = https://me:token@host/r.git` reads as `url = https://********@host/r.git`.

use std::ops::Range;
use std::path::Path;

use memchr::memmem::find_iter;

use crate::mount::rules::{folded_name, is_spelling_of};

/// How the names of settings and variables with secret values end.
const SECRET_ENDINGS: [&str; 9] =
    ["extraheader", "password", "passwd", "pass", "token", "secret", "apikey", "api-key", "api_key"];

/// As far as the names of `path`, and of the `root` that it starts from, can tell.
pub(in crate::mount) fn may_hold_credentials(root: &Path, path: &Path) -> bool {
    let name = folded_name(if path.as_os_str().is_empty() { root } else { path });
    let mut directories = root.iter().chain(path);
    directories.next_back();
    let is_in_git = directories.any(|name| is_spelling_of(name, ".git"));
    matches!(&*name, ".gitconfig" | ".gitmodules" | "fetch_head")
        || (is_in_git && (name.starts_with("config") || directories.any(|name| is_spelling_of(name, "logs"))))
}

/// Says whether there were any.
pub(in crate::mount) fn mask_credentials(text: &mut [u8]) -> bool {
    let (mut has_masked, mut is_continued) = (false, false);
    for line in text.split_mut(|&byte| byte == b'\n') {
        let end = line.trim_ascii_end().len();
        let value = if is_continued { Some(0..end) } else { secret_value(&line[..end]) };
        is_continued = value.is_some() && line[..end].ends_with(b"\\");
        for range in value.into_iter().chain(url_credentials(line)).filter(|range| !range.is_empty()) {
            line[range].fill(b'*');
            has_masked = true;
        }
    }
    has_masked
}

/// All that follows `password =`, in a setting or in a helper's command line, or `Authorization:`.
fn secret_value(line: &[u8]) -> Option<Range<usize>> {
    let ends_with = |name: &[u8], ending: &str| {
        name.len().checked_sub(ending.len()).is_some_and(|start| name[start..].eq_ignore_ascii_case(ending.as_bytes()))
    };
    let separator = memchr::memchr2_iter(b'=', b':', line).find(|&at| match line[at] {
        b'=' => SECRET_ENDINGS.iter().any(|ending| ends_with(line[..at].trim_ascii_end(), ending)),
        _ => ends_with(&line[..at], "authorization"),
    })?;
    Some(line.len() - line[separator + 1..].trim_ascii_start().len()..line.len())
}

/// What stands between `://` and `@`. Over HTTP a lone user name may be a token; over SSH it is only a name.
fn url_credentials(line: &[u8]) -> Vec<Range<usize>> {
    let credentials = |scheme_end: usize| {
        let start = scheme_end + 3;
        let authority = line[start..].split(|byte| b"/ \t\"".contains(byte)).next()?;
        let user = &authority[..authority.iter().rposition(|&byte| byte == b'@')?];
        (user.contains(&b':') || !line[..scheme_end].ends_with(b"ssh")).then_some(start..start + user.len())
    };
    find_iter(line, b"://").filter_map(credentials).collect()
}
