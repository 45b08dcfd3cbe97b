//! What one sandbox has seen of one overlay's host files, and what its changes are based on.
//!
//! Its size is bounded. What does not fit leads to a conflict, never to a silent overwrite.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

use super::Origin;
use super::version::{Capture, Version};
use super::watcher::key;
use crate::mount::Attached;

/// Of the files that were read last.
const MAX_SEEN_TEXT: usize = 16 << 20;
/// Of bases. Those that were never read, as in a tree that is removed, get only the smaller share.
const MAX_BASE_TEXT: usize = 64 << 20;
const MAX_UNREAD_BASE_TEXT: usize = 16 << 20;
/// Of names, each with [`ENTRY_SIZE`]. Scripts choose the names that they find absent, so those get a smaller share.
const MAX_SEEN_INDEX: usize = 32 << 20;
const MAX_ABSENT_INDEX: usize = 4 << 20;
const MAX_BASE_INDEX: usize = 128 << 20;
const ENTRY_SIZE: usize = 128;

/// Snapshots hold this, so its encoding never changes.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct History {
    origin: Option<Origin>,
    /// The guest may hold changes, which then belong to `origin` alone.
    has_changes: bool,
    seen: BTreeMap<ByteBuf, Seen>,
    /// Only for paths where the host had something.
    bases: BTreeMap<ByteBuf, Capture>,
    /// The paths whose base was only copied, and is newer than what the sandbox has seen there.
    unseen_copies: BTreeSet<ByteBuf>,
    /// From when on reads have gone unnoted.
    full_since: Option<SystemTime>,
    /// Paths that were found to have appeared or gone. Every write looks its path up first, so this
    /// counts as having seen it only from the next run on.
    outdated: BTreeSet<ByteBuf>,
    #[serde(skip)]
    sizes: Sizes,
}

#[derive(Clone, Serialize, Deserialize)]
struct Seen {
    /// `None` if nothing was there.
    capture: Option<Capture>,
    /// Orders the reads.
    number: u64,
}

#[derive(Clone, Default)]
struct Sizes {
    seen_index: usize,
    seen_text: usize,
    base_index: usize,
    base_text: usize,
    /// The paths whose text is kept, by the number of their read.
    texts: BTreeMap<u64, ByteBuf>,
}

impl History {
    /// After decoding.
    pub fn recounted(mut self) -> Self {
        let mut seen = Vec::from_iter(std::mem::take(&mut self.seen));
        seen.sort_by_key(|(_, seen)| seen.number);
        let (outdated, unseen_copies) = (std::mem::take(&mut self.outdated), std::mem::take(&mut self.unseen_copies));
        seen.into_iter().for_each(|(path, seen)| self.see(&path, seen.capture));
        for (path, base) in std::mem::take(&mut self.bases) {
            self.set_base(&path, Some(base), true);
        }
        Self { outdated, unseen_copies, ..self }
    }

    pub fn begin_run(&mut self) {
        std::mem::take(&mut self.outdated).iter().for_each(|path| self.unsee(path));
    }

    pub fn is_of_another_directory(&self, mount: &Attached) -> bool {
        self.other_origin(&mount.origin).is_some()
    }

    /// The other directory that the changes were made to, if there is one.
    pub(super) fn other_origin(&self, mounted: &Origin) -> Option<&Origin> {
        self.origin.as_ref().filter(|origin| self.has_changes && !origin.is_same(mounted))
    }

    /// Makes this the history of `mounted`, unless it holds changes to another directory.
    pub(super) fn belongs_to(&mut self, mounted: &Origin) -> bool {
        if self.other_origin(mounted).is_some() {
            return false;
        }
        if self.origin.as_ref().is_none_or(|origin| !origin.is_same(mounted)) {
            *self = Self::default();
        }
        if self.origin.as_ref() != Some(mounted) {
            self.origin = Some(mounted.clone());
        }
        true
    }

    /// `Some(None)` if the sandbox found nothing there.
    pub(super) fn last_seen(&self, path: &[u8]) -> Option<Option<&Capture>> {
        self.seen.get(Bytes::new(path)).map(|seen| seen.capture.as_ref())
    }

    /// Whether a read of a file that was modified at this time may have gone unnoted, and the file changed since.
    pub(super) fn may_have_missed(&self, modified: SystemTime) -> bool {
        self.full_since.is_some_and(|since| modified >= since)
    }

    pub(super) fn see(&mut self, path: &[u8], capture: Option<Capture>) {
        self.unsee(path);
        let sizes = &mut self.sizes;
        if sizes.seen_index >= if capture.is_some() { MAX_SEEN_INDEX } else { MAX_ABSENT_INDEX } {
            self.full_since = self.full_since.or(capture.map(|_| SystemTime::now()));
            return;
        }
        let number = sizes.texts.last_key_value().map_or(0, |(last, _)| last + 1);
        sizes.seen_index += path.len() + ENTRY_SIZE;
        if let Some(text) = capture.as_ref().and_then(|capture| capture.text.as_ref()) {
            sizes.seen_text += text.len();
            sizes.texts.insert(number, path.to_vec().into());
        }
        self.seen.insert(path.to_vec().into(), Seen { capture, number });
        while sizes.seen_text > MAX_SEEN_TEXT
            && let Some((_, oldest)) = sizes.texts.pop_first()
        {
            let text = self.seen.get_mut(&oldest).and_then(|seen| seen.capture.as_mut()?.text.take());
            sizes.seen_text -= text.map_or(0, |text| text.len());
        }
    }

    pub(super) fn unsee(&mut self, path: &[u8]) {
        self.outdated.remove(Bytes::new(path));
        let Some(seen) = self.seen.remove(Bytes::new(path)) else { return };
        self.sizes.seen_index -= path.len() + ENTRY_SIZE;
        if let Some(text) = seen.capture.and_then(|capture| capture.text) {
            self.sizes.seen_text -= text.len();
            self.sizes.texts.remove(&seen.number);
        }
    }

    pub(super) fn note_lookup(&mut self, path: &[u8], exists: bool) {
        match self.last_seen(path) {
            None if !exists => self.see(path, None),
            Some(seen) if seen.is_some() != exists => _ = self.outdated.insert(path.to_vec().into()),
            _ => _ = self.outdated.remove(Bytes::new(path)),
        }
    }

    /// The names directly in `directory` that the sandbox has seen, or has found absent.
    pub(super) fn seen_in(&self, directory: &[u8]) -> Vec<ByteBuf> {
        let prefix = if directory.is_empty() { Vec::new() } else { [directory, b"/"].concat() };
        let after = self.seen.range(ByteBuf::from(prefix.clone())..).map(|(path, _)| path);
        let below = after.take_while(|path| path.starts_with(&prefix));
        below.filter(|path| path.len() > prefix.len() && !path[prefix.len()..].contains(&b'/')).cloned().collect()
    }

    pub(super) fn base(&self, path: &[u8]) -> Option<&Capture> {
        self.bases.get(Bytes::new(path))
    }

    /// Holds until the path gets another base.
    pub(super) fn note_unseen_copy(&mut self, path: &[u8]) {
        self.unseen_copies.insert(path.to_vec().into());
    }

    pub(super) fn is_unseen_copy(&self, path: &[u8]) -> bool {
        self.unseen_copies.contains(Bytes::new(path))
    }

    /// The base of a file that holds `data` now. An unseen copy can only have been added to, or else replaced.
    pub(super) fn base_of(&self, path: &[u8], data: Option<&[u8]>) -> Option<Capture> {
        let base = self.base(path)?;
        let is_replaced = |data: &[u8]| match &base.text {
            Some(text) => !data.starts_with(text),
            None => base.version.hash() != Some(blake3::hash(data).as_bytes()),
        };
        if !self.is_unseen_copy(path) || !data.is_some_and(is_replaced) {
            return Some(base.clone());
        }
        Some(self.last_seen(path).flatten().cloned().unwrap_or(Version::Unread(0).into()))
    }

    pub(super) fn has_room_for_base(&self) -> bool {
        self.sizes.base_index < MAX_BASE_INDEX
    }

    pub(super) fn note_change(&mut self) {
        self.has_changes = true;
    }

    pub(super) fn set_base(&mut self, path: &[u8], base: Option<Capture>, was_read: bool) {
        self.take_base(path);
        let Some(mut base) = base else { return };
        if self.sizes.base_text + base.text_length() > if was_read { MAX_BASE_TEXT } else { MAX_UNREAD_BASE_TEXT } {
            base.text = None;
        }
        self.sizes.base_index += path.len() + ENTRY_SIZE;
        self.sizes.base_text += base.text_length();
        self.bases.insert(path.to_vec().into(), base);
    }

    fn take_base(&mut self, path: &[u8]) -> Option<Capture> {
        self.unseen_copies.remove(Bytes::new(path));
        let base = self.bases.remove(Bytes::new(path))?;
        self.sizes.base_index -= path.len() + ENTRY_SIZE;
        self.sizes.base_text -= base.text_length();
        Some(base)
    }

    /// What the sandbox last read there stays as it was, so a stale write is still told.
    pub fn forget_change(&mut self, path: &Path) {
        self.take_base(key(path));
    }

    /// The guest holds no change any more.
    pub fn forget_changes(&mut self) {
        (self.has_changes, self.bases, self.unseen_copies) = Default::default();
        (self.sizes.base_index, self.sizes.base_text) = (0, 0);
    }
}
