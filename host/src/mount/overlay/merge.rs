//! Merges two edits of one text, line by line.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

/// After this a comparison is still right, but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(1);

/// These lines of the base become those.
#[derive(PartialEq, Eq)]
struct Hunk<'a> {
    replaced: Range<usize>,
    lines: &'a [&'a [u8]],
}

pub(super) fn lines(data: &[u8]) -> Vec<&[u8]> {
    data.split_inclusive(|&byte| byte == b'\n').collect()
}

/// Runs of equal lines and of replaced ones, which alternate.
pub(super) fn edits(before: &[&[u8]], after: &[&[u8]]) -> Vec<DiffOp> {
    let found = similar::capture_diff_slices_deadline(Algorithm::Myers, before, after, Some(Instant::now() + PATIENCE));
    // An insertion's own position on the old side is not reliable, so positions are counted here.
    let (mut old_index, mut new_index, mut placed) = (0, 0, Vec::new());
    for edit in found {
        let (old_len, new_len) = (edit.old_range().len(), edit.new_range().len());
        match (edit.tag(), placed.last_mut()) {
            _ if old_len + new_len == 0 => {}
            (DiffTag::Equal, Some(DiffOp::Equal { len, .. })) => *len += old_len,
            (DiffTag::Equal, _) => placed.push(DiffOp::Equal { old_index, new_index, len: old_len }),
            (_, Some(DiffOp::Replace { old_len: old, new_len: new, .. })) => {
                (*old, *new) = (*old + old_len, *new + new_len);
            }
            _ => placed.push(DiffOp::Replace { old_index, old_len, new_index, new_len }),
        }
        (old_index, new_index) = (old_index + old_len, new_index + new_len);
    }
    placed
}

fn hunks<'a>(base: &[&[u8]], edited: &'a [&'a [u8]]) -> Vec<Hunk<'a>> {
    let replacements = edits(base, edited).into_iter().filter(|edit| edit.tag() != DiffTag::Equal);
    replacements.map(|edit| Hunk { replaced: edit.old_range(), lines: &edited[edit.new_range()] }).collect()
}

/// `None` if two different edits touch: as in git, a line that neither changed must lie between them.
pub(super) fn merge(base: &[u8], left: &[u8], right: &[u8]) -> Option<Vec<u8>> {
    let [base, left, right] = [base, left, right].map(lines);
    let mut all = hunks(&base, &left);
    all.extend(hunks(&base, &right));
    all.sort_by_key(|hunk| (hunk.replaced.start, hunk.replaced.end));
    all.dedup();
    if all.windows(2).any(|pair| pair[0].replaced.end >= pair[1].replaced.start) {
        return None;
    }
    let (mut merged, mut done) = (Vec::<&[u8]>::new(), 0);
    for hunk in all {
        merged.extend(&base[done..hunk.replaced.start]);
        merged.extend(hunk.lines);
        done = hunk.replaced.end;
    }
    merged.extend(&base[done..]);
    Some(merged.concat())
}

/// Each bit is `right`'s if that changed it, and otherwise `left`'s.
pub(super) fn merge_modes(base: u32, left: u32, right: u32) -> u32 {
    let changed = base ^ right;
    (left & !changed) | (right & changed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_merge_unless_they_touch() {
        let merged = |texts: [&str; 3]| {
            let [base, left, right] = texts.map(|text| text.replace(' ', "\n").into_bytes());
            merge(&base, &left, &right).map(|text| String::from_utf8(text).unwrap().replace('\n', " "))
        };
        assert_eq!(merged(["a b c ", "A b c ", "a b C"]).as_deref(), Some("A b C"));
        assert_eq!(merged(["a b c ", "b c d ", "a b c d "]).as_deref(), Some("b c d "));
        assert_eq!(merged(["a ", "z a ", "a b "]).as_deref(), Some("z a b "));
        for touching in [["a b ", "A b ", "a B "], ["a ", "a b ", "a c "], ["a b ", "a ", "a b c "], ["", "a ", "b "]] {
            assert_eq!(merged(touching), None, "{touching:?}");
        }
    }
}
