//! Reads as much of git's index as mounts need.

use std::ops::Range;

use wardian_gitpack::Id;

pub(super) const MAX_INDEX: usize = 256 << 20;
/// An entry's fields before its flags.
const FIXED_FIELDS: usize = 60;
const MODE: Range<usize> = 24..28;
const ID_START: usize = 40;

struct Index<'a> {
    names: Vec<Vec<u8>>,
    /// Each entry's mode, and then its object and flags. The other fields only say what the file looked like.
    meaning: Vec<&'a [u8]>,
}

pub(super) fn names_in(index: &[u8]) -> Option<Vec<Vec<u8>>> {
    Some(parse(index)?.names)
}

/// The regular files that are staged.
pub(super) fn files_in(index: &[u8]) -> Option<Vec<(Vec<u8>, Id)>> {
    let Index { names, meaning } = parse(index)?;
    let file = |(name, [mode, object]): (_, &[&[u8]; 2])| {
        Some((name, Id::from_bytes(object)?)).filter(|_| mode.get(2).is_some_and(|byte| byte >> 4 == 0o10))
    };
    Some(names.into_iter().zip(meaning.as_chunks().0).filter_map(file).collect())
}

/// A hash of what is staged. It stays the same when `git status` refreshes the times and sizes in the index.
pub(in crate::mount) fn hash_of_staged(index: &[u8]) -> Option<[u8; 32]> {
    let (Index { names, meaning }, mut hasher) = (parse(index)?, blake3::Hasher::new_derive_key("git index"));
    hasher.update(&(names.len() as u64).to_be_bytes());
    for name in names {
        hasher.update(&name).update(&[0]);
    }
    Some(hasher.update(&meaning.concat()).finalize().into())
}

/// `None` for an index that is damaged, or that does not name every file, as a split or a sparse one.
fn parse(index: &[u8]) -> Option<Index<'_>> {
    let mut rest = index.get(..index.len().checked_sub(20)?)?.strip_prefix(b"DIRC")?;
    let number = |rest: &mut &[u8]| Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?));
    let (version, mut names, mut name) = (number(&mut rest)?, Vec::new(), Vec::new());
    let mut meaning = Vec::new();
    for _ in 0..number(&mut rest)? {
        let (start, is_extended) = (rest.len(), rest.get(FIXED_FIELDS)? & 0x40 != 0);
        let fields = rest.split_off(..FIXED_FIELDS + if is_extended { 4 } else { 2 })?;
        meaning.extend([&fields[MODE], &fields[ID_START..]]);
        // Version 4 says how much of the last name to drop, in at most two bytes for a name of sane length.
        let dropped = match (version, rest) {
            (4, &[high @ 128..=255, low, ..]) => {
                rest.split_off(..2).map(|_| (usize::from(high) - 127) * 128 + usize::from(low))?
            }
            (4, _) => usize::from(*rest.split_off_first()?),
            _ => name.len(),
        };
        name.truncate(name.len().checked_sub(dropped)?);
        name.extend_from_slice(rest.split_off(..memchr::memchr(0, rest)?)?);
        rest.split_off(..if version == 4 { 1 } else { 8 - (start - rest.len()) % 8 })?;
        names.push(Some(name.clone()).filter(|name| name.len() <= 4096)?);
    }
    while !rest.is_empty() {
        rest.split_off(..4).filter(|extension| extension[0].is_ascii_uppercase())?;
        let size = number(&mut rest)?;
        rest.split_off(..size as usize)?;
    }
    Some(Index { names, meaning })
}
