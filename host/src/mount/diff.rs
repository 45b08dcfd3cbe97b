//! Writes a change as `git diff` would.

use std::io::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use sha1::{Digest, Sha1};
use similar::{Algorithm, DiffTag};

const CONTEXT_LINES: usize = 3;
/// After this the diff is still right, but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) const SYMLINK_MODE: u32 = 0o120_000;

/// A file or link, as git sees it.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Blob {
    pub mode: u32,
    pub data: Vec<u8>,
}

pub(crate) fn file_mode(permissions: u32) -> u32 {
    if permissions & 0o100 == 0 { 0o100_644 } else { 0o100_755 }
}

pub(crate) fn write(out: &mut Vec<u8>, path: &[u8], old: Option<&Blob>, new: Option<&Blob>) -> std::io::Result<()> {
    if old == new {
        return Ok(());
    }
    if old.zip(new).is_some_and(|(old, new)| (old.mode == SYMLINK_MODE) != (new.mode == SYMLINK_MODE)) {
        return write(out, path, old, None).and_then(|()| write(out, path, None, new));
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
    let [before, after] = [old, new].map(|blob| blob.map_or(&[][..], |blob| &blob.data));
    let label = |prefix, blob: Option<&Blob>| blob.map_or("/dev/null".into(), |_| quoted(prefix, path));
    let (from, to) = (label("a/", old), label("b/", new));
    if before == after {
        Ok(())
    } else if before.contains(&0) || after.contains(&0) {
        writeln!(out, "index {}..{}\nGIT binary patch", object_id(old), object_id(new))
            .and_then(|()| write_literal(out, after))
    } else {
        writeln!(out, "--- {from}\n+++ {to}").and_then(|()| write_hunks(out, before, after))
    }
}

fn object_id(blob: Option<&Blob>) -> String {
    let hash =
        |blob: &Blob| Sha1::new_with_prefix(format!("blob {}\0", blob.data.len())).chain_update(&blob.data).finalize();
    crate::hex(&blob.map(hash).unwrap_or_default())
}

/// The whole content, compressed, in lines of git's base 85 that each start with their length.
fn write_literal(out: &mut Vec<u8>, data: &[u8]) -> std::io::Result<()> {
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

fn write_hunks(out: &mut Vec<u8>, before: &[u8], after: &[u8]) -> std::io::Result<()> {
    let [before, after] = [before, after].map(|data| data.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
    let edits =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &before, &after, Some(Instant::now() + PATIENCE));
    let span = |lines: Range<usize>| format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len());
    // An insertion's own position on the old side is not reliable, so positions are counted here.
    let (mut old_lines, mut new_lines) = (0, 0);
    let placed = edits.iter().map(|edit| {
        let (old_len, new_len) = (edit.old_range().len(), edit.new_range().len());
        let (old_index, new_index) = (old_lines, new_lines);
        (old_lines, new_lines) = (old_lines + old_len, new_lines + new_len);
        match edit.tag() {
            DiffTag::Equal => similar::DiffOp::Equal { old_index, new_index, len: old_len },
            _ => similar::DiffOp::Replace { old_index, old_len, new_index, new_len },
        }
    });
    for hunk in similar::group_diff_ops(placed.collect(), CONTEXT_LINES) {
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
