//! Keeps a mount's nodes in step with the host.

use std::collections::BTreeMap;
use std::rc::Rc;

use wardian_protocol::mount::{Entry, Kind, Operation, SECRET_BIT, Value};

use super::Mounted;
use super::prefetch::{self, Prefetched};
use crate::node::{Body, Node};
use crate::{Errno, Result, USER_ID};

const READ_AHEAD: u32 = 256 * 1024;

/// The last piece read from the host, so that reading by lines does not ask for each.
#[derive(Default)]
pub(crate) struct ReadAhead {
    inode: u64,
    offset: u64,
    data: Vec<u8>,
    /// The host has not taken it as seen, so it serves only another skim.
    is_skimmed: bool,
    prefetched: Prefetched,
}

impl Node {
    /// Makes this directory's entry `name` agree with the host, if it may not.
    pub(crate) fn refresh_child(&self, mounted: &Mounted, name: &[u8]) -> Result<()> {
        let (path, generation) = (mounted.child_path(name), self.shared.generation.get());
        let known = self.entries()?.borrow().get(name).cloned();
        let is_settled = |node: &Rc<Self>| {
            !self.shares_mount_with(node) || node.mounted().is_some_and(|it| it.seen.get() == generation)
        };
        if known.as_ref().is_some_and(is_settled) || mounted.mount.has_taken_over(&path) {
            return Ok(());
        }
        match self.ask(&mounted.mount, &path, Operation::Stat) {
            Ok(Value::Entry(entry)) => self.adopt(mounted, name, Some(entry)),
            Err(Errno::NotFound | Errno::NotADirectory) => self.adopt(mounted, name, None),
            other => Err(other.err().unwrap_or(Errno::Io)),
        }
    }

    /// Makes all of this directory's entries agree with the host, if they may not.
    pub(crate) fn refresh_listing(&self) -> Result<()> {
        let generation = self.shared.generation.get();
        let Some(mounted) = self.mounted().filter(|mounted| self.is_dir() && mounted.listed.get() != generation) else {
            return Ok(());
        };
        let listing = match self.ask_about_self(&mounted, Operation::List) {
            Ok(Value::Listing(listing)) => listing,
            // An overlay's directory need not be one on the host.
            Err(Errno::NotFound | Errno::NotADirectory) => Vec::new(),
            Err(errno) if errno != Errno::AccessDenied && mounted.mount.has_taken_over(&mounted.path.borrow()) => {
                Vec::new()
            }
            other => return Err(other.err().unwrap_or(Errno::Io)),
        };
        let mut names: BTreeMap<_, _> = self.entries()?.borrow().keys().map(|name| (name.to_vec(), None)).collect();
        names.extend(listing.into_iter().map(|(name, entry)| (name.into_vec(), Some(entry))));
        for (name, entry) in names {
            if mounted.mount.changes.borrow().is_empty() || !mounted.mount.has_taken_over(&mounted.child_path(&name)) {
                self.adopt(&mounted, &name, entry)?;
            }
        }
        prefetch::chain(&self.entries()?.borrow());
        mounted.listed.set(generation);
        Ok(())
    }

    /// Makes the root of a mount agree with the host. A failure shows when it is used.
    pub(crate) fn refresh_root(&self) {
        let generation = self.shared.generation.get();
        if let Some(mounted) = self.mounted().filter(|it| it.path.borrow().is_empty() && it.seen.get() != generation)
            && !mounted.mount.has_taken_over(b"")
            && let Ok(Value::Entry(entry)) = self.ask_about_self(&mounted, Operation::Stat)
        {
            self.update(&entry);
        }
    }

    fn adopt(&self, mounted: &Mounted, name: &[u8], entry: Option<Entry>) -> Result<()> {
        let (path, mut entries) = (mounted.child_path(name), self.entries()?.borrow_mut());
        match (entries.get(name), entry) {
            (Some(known), _) if !self.shares_mount_with(known) => {}
            (Some(known), Some(entry)) if known.is_of_kind(&entry.kind) => known.update(&entry),
            (Some(_), _) if mounted.mount.has_changes_under(&path) => {}
            (_, None) => drop(entries.remove(name)),
            (_, Some(entry)) => {
                let body = match &entry.kind {
                    Kind::File => Body::file(),
                    Kind::Directory => Body::directory(),
                    Kind::Symlink(target) => Body::Symlink(target.to_vec().into()),
                };
                let node = Self::new(&self.shared, body, entry.mode, USER_ID);
                node.links.set(node.links.get() + 1);
                node.place_in_mount.replace(Some(Mounted::new(&mounted.mount, path)));
                node.update(&entry);
                entries.insert(name.into(), node);
            }
        }
        Ok(())
    }

    fn is_of_kind(&self, kind: &Kind) -> bool {
        match (&self.body, kind) {
            (Body::File(_), Kind::File) | (Body::Directory(_), Kind::Directory) => true,
            (Body::Symlink(known), Kind::Symlink(target)) => **known == ***target,
            _ => false,
        }
    }

    pub(super) fn update(&self, entry: &Entry) {
        self.mode.set(entry.mode & 0o7777);
        for time in [&self.accessed, &self.modified, &self.changed] {
            time.set(entry.modified.into());
        }
        if let Some(mounted) = self.mounted() {
            mounted.remote_size.set(matches!(self.body, Body::File(_)).then_some(entry.size));
            mounted.is_secret.set(entry.mode & SECRET_BIT != 0);
            mounted.seen.set(self.shared.generation.get());
        }
    }

    /// Appends at most `max` bytes of a file that is the host's.
    pub(crate) fn read_remote(
        &self,
        mounted: &Mounted,
        offset: u64,
        max: usize,
        buffer: &mut Vec<u8>,
    ) -> Result<usize> {
        let size = mounted.remote_size.get().unwrap_or_default();
        // Its name is gone, or is now another file's.
        if self.links.get() == 0 {
            return Err(Errno::Io);
        }
        let mut ahead = self.shared.read_ahead.take();
        let is_skimmed = mounted.is_skimmed.get();
        let covers = ahead.inode == self.inode
            && (is_skimmed || !ahead.is_skimmed)
            && (ahead.offset..ahead.offset + ahead.data.len() as u64).contains(&offset);
        if !covers && (offset < size || mounted.seen.get() != self.shared.generation.get() || size == 0) {
            let length = READ_AHEAD.max(max.try_into().unwrap_or(u32::MAX));
            let read = if is_skimmed { Operation::Skim { offset, length } } else { Operation::Read { offset, length } };
            let data = match (offset == 0).then(|| ahead.prefetched.take(self, mounted)).flatten() {
                Some(whole) => whole,
                None => match self.ask_about_self(mounted, read)? {
                    Value::Data(data) => data.into_vec(),
                    _ => return Err(Errno::Io),
                },
            };
            // A full piece may be followed by more than the size that was known.
            let end = offset
                + data.len() as u64
                + u64::from(data.len() == length as usize && offset + data.len() as u64 > size);
            mounted.remote_size.set(Some(if data.is_empty() { size.min(offset) } else { size.max(end) }));
            ahead = ReadAhead { inode: self.inode, offset, data, is_skimmed, prefetched: ahead.prefetched };
        } else if !covers {
            self.shared.read_ahead.set(ahead);
            return Ok(0);
        }
        let available = &ahead.data[(offset - ahead.offset) as usize..];
        let count = available.len().min(max);
        buffer.extend_from_slice(&available[..count]);
        self.shared.read_ahead.set(ahead);
        Ok(count)
    }
}
