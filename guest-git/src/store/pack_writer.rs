//! Writes packs, with each object whole.

use crate::prelude::*;

/// Gives the pack, and its index.
pub fn write(store: &Store, ids: &BTreeSet<Id>) -> Result<(Vec<u8>, Vec<u8>)> {
    let mut pack = [*b"PACK", 2_u32.to_be_bytes(), (ids.len() as u32).to_be_bytes()].concat();
    let (mut checksums, mut offsets) = (Vec::new(), Vec::new());
    for id in ids {
        let (object, start) = (store.read(*id)?, pack.len());
        let (mut byte, mut rest) = ((object.kind as u8) << 4 | object.data.len() as u8 & 15, object.data.len() >> 4);
        while rest > 0 {
            pack.push(byte | 0x80);
            (byte, rest) = (rest as u8 & 0x7f, rest >> 7);
        }
        pack.push(byte);
        pack.extend(store.deflate(&object.data)?);
        let mut checksum = flate2::Crc::new();
        checksum.update(&pack[start..]);
        checksums.extend(checksum.sum().to_be_bytes());
        offsets.extend(i32::try_from(start).map_err(|_| Error::fatal("the pack would be too large"))?.to_be_bytes());
    }
    let (name, sorted) = (Id::checksum(&pack), Vec::from_iter(ids));
    pack.extend(name.0);
    let mut index = b"\xfftOc\0\0\0\x02".to_vec();
    index.extend((0..=255).flat_map(|first| (sorted.partition_point(|id| id.0[0] <= first) as u32).to_be_bytes()));
    index.extend(ids.iter().flat_map(|id| id.0).chain(checksums).chain(offsets).chain(name.0));
    index.extend(Id::checksum(&index).0);
    Ok((pack, index))
}
