//! Stores data in compressed pieces, named by their hash and cut where their content says, so that
//! two saves that differ a little share nearly all.

use std::collections::BTreeSet;

use fastcdc::v2020::FastCDC;

use super::record::{get_json, put_json};
use super::{Transaction, failed};
use crate::{Error, Result};

const MIN_CHUNK: usize = 16 << 10;
const USUAL_CHUNK: usize = 64 << 10;
const MAX_CHUNK: usize = 256 << 10;

/// The pieces of `data`, each with its name.
pub(super) fn split(data: &[u8]) -> Vec<(String, &[u8])> {
    let pieces =
        FastCDC::new(data, MIN_CHUNK, USUAL_CHUNK, MAX_CHUNK).map(|chunk| &data[chunk.offset..][..chunk.length]);
    pieces.map(|piece| (blake3::hash(piece).to_string(), piece)).collect()
}

/// Adds a piece unless some session uses it already. [`recount`] must follow in the same transaction.
pub(super) fn put(store: &mut dyn Transaction, name: &str, piece: &[u8]) -> Result<()> {
    if store.get(&format!("users/{name}")).map_err(failed)?.is_none() {
        store.set(&format!("chunk/{name}"), Some(&lz4_flex::block::compress(piece))).map_err(failed)?;
    }
    Ok(())
}

/// Joins pieces, checking each against its name. `room` is how much more may be read.
pub(super) fn join(store: &mut dyn Transaction, names: &[String], room: &mut u64) -> Result<Vec<u8>> {
    let (mut data, mut piece) = (Vec::new(), vec![0; MAX_CHUNK]);
    for name in names {
        let compressed = store.get(&format!("chunk/{name}")).map_err(failed)?;
        let length = compressed.and_then(|compressed| lz4_flex::block::decompress_into(&compressed, &mut piece).ok());
        let piece = length.map(|length| &piece[..length]).filter(|piece| blake3::hash(piece).to_hex().as_str() == name);
        let piece =
            piece.ok_or_else(|| Error::Stored("the session is damaged: a piece of it is missing or altered".into()))?;
        *room = room
            .checked_sub(piece.len() as u64)
            .ok_or_else(|| Error::Stored("the session is larger than its limits allow".into()))?;
        data.extend_from_slice(piece);
    }
    Ok(data)
}

/// Notes that a session which used the pieces `before` now uses `after`, and deletes those that no one does.
pub(super) fn recount(
    store: &mut dyn Transaction,
    before: &BTreeSet<&String>,
    after: &BTreeSet<&String>,
) -> Result<()> {
    for name in before.symmetric_difference(after) {
        let key = format!("users/{name}");
        match get_json::<u64>(store, &key)?.unwrap_or(0).saturating_add_signed(if after.contains(name) {
            1
        } else {
            -1
        }) {
            0 => store.set(&key, None).and_then(|()| store.set(&format!("chunk/{name}"), None)).map_err(failed)?,
            users => put_json(store, &key, &users)?,
        }
    }
    Ok(())
}
