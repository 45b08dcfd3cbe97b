//! Writes a change as `git diff` would.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use sha1::{Digest, Sha1};
use similar::DiffTag;

use super::merge::{edits, lines};
use super::version::{Version, is_text};
use super::watcher::key;
use super::{Difference, Side};
use crate::mount::{EntryKind, FileSystem};

const CONTEXT_LINES: usize = 3;
const SYMLINK_MODE: u32 = 0o120_000;

/// What a patch may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// Text stays text, in whatever encoding it has.
    Bytes,
    /// Text that is not UTF-8 goes as binary data.
    Utf8,
}

/// A file or link, as git sees it.
#[derive(PartialEq, Eq)]
struct Blob<'a> {
    mode: u32,
    data: &'a [u8],
}

impl<'a> Blob<'a> {
    fn file(permissions: u32, data: &'a [u8]) -> Self {
        Self { mode: if permissions & 0o100 == 0 { 0o100_644 } else { 0o100_755 }, data }
    }

    fn of(side: &'a Side) -> Option<Self> {
        match &side.kind {
            EntryKind::File => Some(Self::file(side.mode, &side.data)),
            EntryKind::Symlink(target) => Some(Self { mode: SYMLINK_MODE, data: key(target) }),
            EntryKind::Directory => None,
        }
    }
}

/// The change from the base to the sandbox's version, with the name `shown`.
pub(crate) fn write_patch(
    out: &mut Vec<u8>,
    files: &dyn FileSystem,
    difference: &Difference,
    shown: &Path,
    encoding: Encoding,
) -> io::Result<()> {
    let new = difference.new.as_ref().and_then(Blob::of);
    let Some(base) = &difference.base else { return write(out, key(shown), None, new.as_ref(), encoding) };
    let keeps_content =
        difference.new_version.as_ref().and_then(Version::hash).is_some_and(|it| base.version.hash() == Some(it));
    let from_host;
    let old = match (&base.version, &base.text, &difference.on_host) {
        (Version::Directory { .. }, ..) => None,
        (Version::Symlink(target), ..) => Some(Blob { mode: SYMLINK_MODE, data: target }),
        (Version::File { mode, .. }, Some(text), _) => Some(Blob::file(*mode, text)),
        (Version::File { mode, .. }, ..) if keeps_content => new.as_ref().map(|new| Blob::file(*mode, new.data)),
        (version, _, Some(entry)) if difference.is_base_on_host => {
            from_host = files.read(&difference.path, 0, entry.size.try_into().unwrap_or(usize::MAX))?;
            Some(Blob::file(version.mode().unwrap_or(entry.mode), &from_host))
        }
        // The base is lost, and a patch against the host's file would undo the user's edit. So the whole file is
        // shown as new, or an empty one as removed, which git refuses to apply.
        _ => new.is_none().then(|| Blob::file(0, b"")),
    };
    write(out, key(shown), old.as_ref(), new.as_ref(), encoding)
}

fn write(out: &mut Vec<u8>, path: &[u8], old: Option<&Blob>, new: Option<&Blob>, encoding: Encoding) -> io::Result<()> {
    if old == new {
        return Ok(());
    }
    if old.zip(new).is_some_and(|(old, new)| (old.mode == SYMLINK_MODE) != (new.mode == SYMLINK_MODE)) {
        return write(out, path, old, None, encoding).and_then(|()| write(out, path, None, new, encoding));
    }
    writeln!(out, "diff --git {} {}", quoted("a/", path), quoted("b/", path))?;
    match (old, new) {
        (None, Some(new)) => writeln!(out, "new file mode {:o}", new.mode)?,
        (Some(old), None) => writeln!(out, "deleted file mode {:o}", old.mode)?,
        (Some(old), Some(new)) if old.mode != new.mode => {
            writeln!(out, "old mode {:o}\nnew mode {:o}", old.mode, new.mode)?
        }
        _ => {}
    }
    let [before, after] = [old, new].map(|blob| blob.map_or(&[][..], |blob| blob.data));
    let fits = |data| is_text(data) && (encoding == Encoding::Bytes || str::from_utf8(data).is_ok());
    let label = |prefix, blob: Option<&Blob>| blob.map_or("/dev/null".into(), |_| quoted(prefix, path));
    let (from, to) = (label("a/", old), label("b/", new));
    if before == after {
        Ok(())
    } else if !fits(before) || !fits(after) {
        writeln!(out, "index {}..{}\nGIT binary patch", object_id(old), object_id(new))
            .and_then(|()| write_literal(out, after))
    } else {
        writeln!(out, "--- {from}\n+++ {to}").and_then(|()| write_hunks(out, before, after))
    }
}

fn object_id(blob: Option<&Blob>) -> String {
    let hash =
        |blob: &Blob| Sha1::new_with_prefix(format!("blob {}\0", blob.data.len())).chain_update(blob.data).finalize();
    crate::hex(&blob.map(hash).unwrap_or_default())
}

/// The whole content, compressed, in lines of git's base 85 that each start with their length.
fn write_literal(out: &mut Vec<u8>, data: &[u8]) -> io::Result<()> {
    const DIGITS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
    let mut compressor = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    compressor.write_all(data)?;
    writeln!(out, "literal {}", data.len())?;
    for line in compressor.finish()?.chunks(52) {
        out.push(DIGITS[9 + line.len()]);
        for group in line.chunks(4) {
            let number = u32::from_be_bytes(std::array::from_fn(|index| group.get(index).copied().unwrap_or(0)));
            out.extend((0..5).rev().map(|place| DIGITS[(number / 85_u32.pow(place) % 85) as usize]));
        }
        out.push(b'\n');
    }
    writeln!(out)
}

fn write_hunks(out: &mut Vec<u8>, before: &[u8], after: &[u8]) -> io::Result<()> {
    let [before, after] = [before, after].map(lines);
    let span = |lines: Range<usize>| format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len());
    for hunk in similar::group_diff_ops(edits(&before, &after), CONTEXT_LINES) {
        let Some((first, last)) = hunk.first().zip(hunk.last()) else { continue };
        let (old, new) = (first.old_range().start..last.old_range().end, first.new_range().start..last.new_range().end);
        writeln!(out, "@@ -{} +{} @@", span(old), span(new))?;
        for edit in &hunk {
            let sides = match edit.tag() {
                DiffTag::Equal => [(b' ', &before[edit.old_range()]), (b' ', &[][..])],
                _ => [(b'-', &before[edit.old_range()]), (b'+', &after[edit.new_range()])],
            };
            for (marker, line) in
                sides.into_iter().flat_map(|(marker, lines)| lines.iter().map(move |line| (marker, line)))
            {
                out.push(marker);
                out.extend_from_slice(line);
                if !line.ends_with(b"\n") {
                    out.extend(b"\n\\ No newline at end of file\n");
                }
            }
        }
    }
    Ok(())
}

/// In C's quotes if need be, so that no name can pass for another line of the diff.
fn quoted(prefix: &str, path: &[u8]) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    let escape = |&byte: &u8| {
        if is_plain(byte) || byte == b' ' { char::from(byte).to_string() } else { format!("\\{byte:03o}") }
    };
    let text: String = path.iter().map(escape).collect();
    if path.iter().copied().all(is_plain) { format!("{prefix}{text}") } else { format!("\"{prefix}{text}\"") }
}
