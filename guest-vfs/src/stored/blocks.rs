//! Which blocks of a file the host has, and which of those are yet to be read.

use std::ops::Range;
use std::rc::Rc;

use wardian_protocol::blob::{self, List, MAX_BATCH, Name};

use crate::Shared;
use crate::content::Content;

/// A smaller file is stored in its directory's page.
const MAX_INLINE_BYTES: u64 = 512;

#[derive(Clone, Copy)]
enum Slot {
    /// Only the file has it, or it is all zeros.
    Own,
    Unread(Name),
    Read(Name),
}

pub(crate) struct Blocks {
    shared: Rc<Shared>,
    /// `None` once the file has changed.
    saved: Option<List<Option<Name>>>,
    /// `None` until the file is first used.
    slots: Option<Vec<Slot>>,
}

impl Blocks {
    fn slots(&mut self) -> &mut Vec<Slot> {
        self.slots.get_or_insert_with(|| {
            let names = self.saved.iter().flat_map(|list| self.shared.load_list(list));
            names.map(|name| name.map_or(Slot::Own, Slot::Unread)).collect()
        })
    }

    /// Makes `blocks` have the one at `index`. If the one before has been read, some that follow come with it.
    pub fn load(&mut self, index: usize, blocks: &mut Vec<Vec<u8>>) {
        let slots = self.slots();
        if !matches!(slots.get(index), Some(Slot::Unread(_))) {
            return;
        }
        let is_sequential = index > 0 && matches!(slots[index - 1], Slot::Read(_));
        let ahead = slots[index..].iter().take(if is_sequential { MAX_BATCH } else { 1 });
        let names: Vec<_> =
            ahead.map_while(|slot| if let Slot::Unread(name) = slot { Some(*name) } else { None }).collect();
        slots[index..].iter_mut().zip(&names).for_each(|(slot, name)| *slot = Slot::Read(*name));
        blocks.resize_with(blocks.len().max(index + names.len()), Vec::new);
        for (block, data) in blocks[index..].iter_mut().zip(self.shared.load_each(names)) {
            *block = data.into_vec();
        }
    }

    /// The host's copies of these are out of date.
    pub fn forget(&mut self, indices: Range<usize>) {
        let slots = self.slots();
        let end = indices.end.min(slots.len());
        slots[indices.start.min(end)..end].fill(Slot::Own);
        self.saved = None;
    }
}

impl Content {
    pub fn from_stored(shared: &Rc<Shared>, size: u64, stored: blob::Content) -> Self {
        match stored {
            blob::Content::Inline(data) => Self { blocks: vec![data.into_vec()], size, stored: None },
            blob::Content::Blocks(list) => {
                let stored = Blocks { shared: shared.clone(), saved: Some(list), slots: None };
                Self { blocks: Vec::new(), size, stored: Some(stored.into()) }
            }
        }
    }

    /// Gives the host the blocks that it lacks.
    pub fn store(&mut self, shared: &Rc<Shared>) -> blob::Content {
        if let Some(saved) = self.stored.as_ref().and_then(|stored| stored.saved.clone()) {
            return blob::Content::Blocks(saved);
        }
        if self.size <= MAX_INLINE_BYTES {
            let mut data = Vec::new();
            self.read(0, self.size as usize, &mut data);
            self.stored = None;
            return blob::Content::Inline(data.into());
        }
        let mut slots = self.stored.take().and_then(|stored| stored.slots).unwrap_or_default();
        slots.resize(slots.len().max(self.blocks.len()), Slot::Own);
        for (slot, block) in slots.iter_mut().zip(&self.blocks) {
            if matches!(slot, Slot::Own) && block.iter().any(|&byte| byte != 0) {
                *slot = Slot::Read(shared.store_data(Vec::new(), block.clone()));
            }
        }
        while matches!(slots.last(), Some(Slot::Own)) {
            slots.pop();
        }
        let name = |slot: &Slot| match *slot {
            Slot::Own => None,
            Slot::Unread(name) | Slot::Read(name) => Some(name),
        };
        let list = shared.store_list(slots.iter().map(name).collect());
        self.stored = Some(Blocks { shared: shared.clone(), saved: Some(list.clone()), slots: Some(slots) }.into());
        blob::Content::Blocks(list)
    }
}
