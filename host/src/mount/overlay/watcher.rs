//! Keeps an overlay's history as the guest uses it. The lock is never held while a file system is asked.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use wardian_protocol::ByteBuf;
use wardian_protocol::mount::{OTHER_DIRECTORY, OVER_QUOTA, REFUSED};

use super::History;
use super::version::{Capture, MAX_TEXT, Version};
use crate::lock;
use crate::mount::{Entry, EntryKind, Guard, errno};

pub(in crate::mount) struct Watcher<'a> {
    pub guard: &'a Guard,
    pub history: &'a Mutex<History>,
}

pub(super) fn key(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

impl Watcher<'_> {
    /// `None` while it belongs to another directory than the one that is mounted.
    fn history(&self) -> Option<MutexGuard<'_, History>> {
        let mut history = lock(self.history);
        history.belongs_to(&self.guard.mount.origin).then_some(history)
    }

    pub fn note_lookup(&self, path: &Path, exists: bool) {
        if let Some(mut history) = self.history() {
            history.note_lookup(key(path), exists);
        }
    }

    pub fn note_listing(&self, directory: &Path, listing: &[(OsString, Entry)]) {
        let Some(mut history) = self.history() else { return };
        let names: HashSet<_> = listing.iter().map(|(name, _)| name.as_encoded_bytes()).collect();
        for path in history.seen_in(key(directory)) {
            let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
            history.note_lookup(&path, names.contains(name));
        }
    }

    /// Whether the sandbox has read what was at `path`, or has found nothing there.
    pub fn has_seen(&self, path: &Path) -> bool {
        self.history().is_some_and(|history| history.last_seen(key(path)).is_some())
    }

    /// `data` was read from `offset`, and may reach the end of the file.
    pub fn note_read(&self, path: &Path, entry: &Entry, offset: u64, data: &[u8], reaches_end: bool) {
        // A later piece belongs to the read that began at the start, even if the file has changed since.
        if self.history().is_none_or(|history| offset > 0 && history.last_seen(key(path)).flatten().is_some()) {
            return;
        }
        let capture = match offset == 0 && reaches_end {
            true => Some(Capture::of_data(path, entry.mode & 0o7777, data)),
            false if entry.size <= MAX_TEXT => Capture::take(&*self.guard.mount.files, path, entry).ok(),
            false => None,
        };
        let mut capture = capture.unwrap_or_else(|| Version::Unread(entry.fingerprint()).into());
        // The text is stored with the sandbox, and may reach beyond the piece that was checked.
        capture.text.take_if(|text| text.len() != data.len() && self.guard.mount.secrets.are_in(text));
        if let Some(mut history) = self.history() {
            history.see(key(path), Some(capture));
        }
    }

    /// Says whether the file may be handed over unasked. That must not pass for having seen a newer version.
    pub fn note_read_ahead(&self, path: &Path, entry: &Entry, data: &[u8]) -> bool {
        let Some(mut history) = self.history() else { return true };
        let capture = Capture::of_data(path, entry.mode & 0o7777, data);
        let is_known = |seen: Option<&Capture>| seen.is_some_and(|it| it.version.hash() == capture.version.hash());
        let is_served = history.last_seen(key(path)).is_none_or(is_known);
        if is_served {
            history.see(key(path), Some(capture));
        }
        is_served
    }

    /// Fixes the base of a change to `path`, and gives the fingerprint of what the host has there.
    pub fn take_over(&self, path: &Path) -> Result<Option<u64>, u8> {
        let entry = match self.guard.entry(path) {
            Err(REFUSED) => return Err(REFUSED),
            entry => entry.ok(),
        };
        entry.iter().try_for_each(|entry| self.guard.require_no_secret(path, entry))?;
        let now = entry.as_ref().map(|entry| Capture::take(&*self.guard.mount.files, path, entry));
        let now = now.transpose().map_err(errno::of)?;

        let mut history = self.history().ok_or(OTHER_DIRECTORY)?;
        if !history.has_room_for_base() {
            return Err(OVER_QUOTA);
        }
        let seen = history.last_seen(key(path)).map(Option::<&Capture>::cloned);
        let was_read = matches!(seen, Some(Some(_)));
        let base = match (seen, entry.as_ref().zip(now)) {
            (Some(Some(seen)), Some((entry, now))) => Some(base_from_read(seen, entry, now)),
            (Some(seen), None) => seen,
            (None, None) => None,
            (_, Some((entry, now))) if entry.kind == EntryKind::Directory => Some(now),
            // It has appeared since the sandbox looked, so none of what it holds was seen.
            (Some(None), Some((entry, _))) => Some(Capture::of_data(path, entry.mode & 0o7777, b"")),
            (None, Some((entry, _))) if history.may_have_missed(entry.modified) => Some(Version::Unread(0).into()),
            (None, Some((_, now))) => Some(now),
        };
        history.note_change();
        history.set_base(key(path), base, was_read);
        Ok(entry.as_ref().map(Entry::fingerprint))
    }

    /// Bases the change on what has just been read to make the copy. That is not the same as having seen it: after
    /// `x=$(cat f)` and the user's edit, `chmod +x f; echo "$x" > f` must not erase that edit.
    pub fn note_copy(&self, path: &Path) -> Result<(), u8> {
        let before = self.history().and_then(|history| history.base(key(path)).cloned());
        self.take_over(path)?;
        let mut history = self.history().ok_or(OTHER_DIRECTORY)?;
        let copied = history.base(key(path)).map(|copied| &copied.version);
        if let Some(before) = before.filter(|before| Some(&before.version) != copied) {
            history.see(key(path), Some(before));
            history.note_unseen_copy(key(path));
        }
        Ok(())
    }

    pub fn unseen_copy(&self, path: &Path) -> Option<ByteBuf> {
        let history = self.history().filter(|history| history.is_unseen_copy(key(path)))?;
        history.base(key(path))?.text.as_deref().cloned()
    }

    pub fn note_copy_seen(&self, path: &Path) {
        if let Some(mut history) = self.history().filter(|history| history.is_unseen_copy(key(path))) {
            let copied = history.base(key(path)).cloned();
            history.set_base(key(path), copied.clone(), true);
            history.see(key(path), copied);
        }
    }
}

/// The content that was read, with the mode that the guest has just looked up.
fn base_from_read(seen: Capture, entry: &Entry, now: Capture) -> Capture {
    match (&seen.version, &now.version) {
        (Version::Unread(fingerprint), _) if *fingerprint == entry.fingerprint() => now,
        (Version::File { hash, .. }, Version::File { hash: same, .. }) if hash == same => now,
        (&Version::File { hash, .. }, &Version::File { mode, .. }) => {
            Capture { version: Version::File { mode, hash }, ..seen }
        }
        _ => seen,
    }
}
