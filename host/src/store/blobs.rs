//! The blobs of sessions' files, which last for as long as a session or another blob links to them.
//!
//! Only direct links are counted, so a save or a fork touches the blobs that differ and no others.

use std::collections::HashMap;

use wardian_protocol::blob::Name;

use super::record::{get_json, put_json};
use super::{Store, Transaction, failed};
use crate::state::{Blob, BlobSource, Packed, lost_blob};
use crate::{Result, hex};

fn data_key(name: Name) -> String {
    format!("blob/{}", hex(&name.0))
}

fn count_key(name: Name) -> String {
    format!("links/{}", hex(&name.0))
}

impl BlobSource for Store {
    fn read(&self, names: &[Name]) -> Result<Vec<Vec<u8>>> {
        self.transact(|store| {
            names.iter().map(|&name| store.get(&data_key(name)).map_err(failed)?.ok_or_else(lost_blob)).collect()
        })
    }
}

#[derive(Default)]
struct Count {
    /// `None` until it has to be read.
    stored: Option<u64>,
    change: i64,
    is_new: bool,
}

impl Count {
    fn total(&mut self, store: &mut dyn Transaction, name: Name) -> Result<u64> {
        if self.stored.is_none() {
            self.stored = Some(get_json(store, &count_key(name))?.unwrap_or(0));
        }
        Ok(self.stored.unwrap_or(0).saturating_add_signed(self.change))
    }
}

/// Notes that a session whose root was `before` now has `after`. Adds those of `unsaved` that this leads to, deletes the
/// blobs that nothing leads to any more, and names those.
pub(super) fn replace_root(
    store: &mut dyn Transaction,
    before: Option<Name>,
    after: Option<Name>,
    unsaved: &Packed,
) -> Result<Vec<Name>> {
    if before == after {
        return Ok(Vec::new());
    }
    let mut counts = HashMap::new();
    add_link(store, &mut counts, after, unsaved)?;
    let freed = remove_link(store, &mut counts, before)?;
    // A new page links to nearly all that the old one did, and those counts stay as they are.
    for (&name, count) in counts.iter_mut().filter(|(_, count)| count.change != 0) {
        match count.total(store, name)? {
            0 => [count_key(name), data_key(name)].iter().try_for_each(|key| store.set(key, None)).map_err(failed)?,
            _ if count.stored == Some(0) && !count.is_new => return Err(lost_blob()),
            total => put_json(store, &count_key(name), &total)?,
        }
    }
    Ok(freed)
}

type Counts = HashMap<Name, Count>;

fn add_link(store: &mut dyn Transaction, counts: &mut Counts, root: Option<Name>, unsaved: &Packed) -> Result<()> {
    let mut pending = Vec::from_iter(root.map(|name| (name, false)));
    while let Some((name, is_leaf)) = pending.pop() {
        let count = counts.entry(name).or_default();
        if let Some(packed) = unsaved.get(&name)
            && count.total(store, name)? == 0
        {
            count.is_new = true;
            store.set(&data_key(name), Some(packed)).map_err(failed)?;
            if !is_leaf {
                pending.extend(Blob::unpack(name, packed)?.links.iter().map(|link| (link.name, link.is_leaf)));
            }
        }
        count.change += 1;
    }
    Ok(())
}

fn remove_link(store: &mut dyn Transaction, counts: &mut Counts, root: Option<Name>) -> Result<Vec<Name>> {
    let (mut pending, mut freed) = (Vec::from_iter(root.map(|name| (name, false))), Vec::new());
    while let Some((name, is_leaf)) = pending.pop() {
        let count = counts.entry(name).or_default();
        count.change -= 1;
        if count.change >= 0 || count.total(store, name)? > 0 {
            continue;
        }
        freed.push(name);
        let packed = if is_leaf { None } else { store.get(&data_key(name)).map_err(failed)? };
        // What a damaged blob links to is left behind, so that its session can still be removed.
        let links = packed.and_then(|packed| Blob::unpack(name, &packed).ok()).map(|blob| blob.links);
        pending.extend(links.iter().flatten().map(|link| (link.name, link.is_leaf)));
    }
    Ok(freed)
}
