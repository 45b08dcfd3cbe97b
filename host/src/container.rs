//! Named parts in one compressed, checked string of bytes: the outside of a snapshot or a recording.

use std::collections::BTreeMap;

/// Each format only adds to the one before, so one reader serves all.
const VERSION: u32 = 2;
const CHECK_BYTES: usize = 32;
/// LZ4 cannot expand more than this, so a larger claim is a lie.
pub(crate) const MAX_RATIO: u64 = 256;

pub(crate) type Parts = BTreeMap<String, Vec<u8>>;

fn check(bytes: &[u8], key: Option<&[u8; 32]>) -> blake3::Hash {
    key.map_or_else(|| blake3::hash(bytes), |key| blake3::keyed_hash(key, bytes))
}

pub(crate) fn pack(magic: &[u8; 8], parts: &Parts, key: Option<&[u8; 32]>) -> Vec<u8> {
    let mut bytes = [&magic[..], &VERSION.to_le_bytes(), &[key.is_some().into()]].concat();
    for (name, data) in parts {
        let compressed = lz4_flex::block::compress(data);
        for length in [name.len(), data.len(), compressed.len()] {
            bytes.extend((length as u64).to_le_bytes());
        }
        bytes.extend(name.bytes());
        bytes.extend(compressed);
    }
    let check = check(&bytes, key);
    bytes.extend(check.as_bytes());
    bytes
}

/// Refuses, with the reason, anything but the whole of what [`pack`] made with the same key.
pub(crate) fn unpack(magic: &[u8; 8], bytes: &[u8], key: Option<&[u8; 32]>, mut room: u64) -> Result<Parts, String> {
    let damaged = "it is damaged or cut short";
    let (version, rest) = bytes.strip_prefix(magic).ok_or("it is not one")?.split_first_chunk().ok_or(damaged)?;
    match u32::from_le_bytes(*version) {
        1..=VERSION => {}
        newer => return Err(format!("it has format {newer}, and this release knows up to {VERSION}; upgrade Wardian")),
    }
    let (rest, found) = rest.split_last_chunk::<CHECK_BYTES>().ok_or(damaged)?;
    let (&is_keyed, mut rest) = rest.split_first().ok_or(damaged)?;
    match (is_keyed == 1, key.is_some(), check(&bytes[..bytes.len() - CHECK_BYTES], key) == *found) {
        (true, false, _) => return Err("it is authenticated with a key, and none was given".into()),
        (false, true, _) => return Err("it is not authenticated, and a key was given".into()),
        (true, true, false) => return Err("it was made with another key, or has been altered or cut short".into()),
        (false, false, false) => return Err(damaged.into()),
        _ => {}
    }
    let mut parts = Parts::new();
    while !rest.is_empty() {
        let (name, size, compressed) = next_part(&mut rest).ok_or(damaged)?;
        room = room.checked_sub(size).ok_or("it is larger than this sandbox's limits allow")?;
        let data = lz4_flex::block::decompress(compressed, size as usize).ok().filter(|data| data.len() as u64 == size);
        parts.insert(name.into(), data.ok_or(damaged)?);
    }
    Ok(parts)
}

fn next_part<'a>(rest: &mut &'a [u8]) -> Option<(&'a str, u64, &'a [u8])> {
    let mut number = || Some(u64::from_le_bytes(*rest.split_off(..8)?.first_chunk()?));
    let (name_length, size, length) = (number()?, number()?, number()?);
    let name = str::from_utf8(rest.split_off(..usize::try_from(name_length).ok()?)?).ok()?;
    let compressed = rest.split_off(..usize::try_from(length).ok()?)?;
    (size <= length * MAX_RATIO).then_some((name, size, compressed))
}
