//! Writes the user's files as portable records, and reads them back. Both need the mounts taken out.

use std::collections::BTreeMap;
use std::rc::Rc;

use wardian_protocol::blob::Listing;
use wardian_protocol::mount::{Mode, Point};
use wardian_protocol::portable::{NodeKind, Record};

use crate::mount::Mounted;
use crate::node::{Body, Entries, Node};
use crate::{Errno, Handle, Result, USER_ID, Vfs, path};

const PIECE: usize = 256 * 1024;

enum Pending {
    Record(Record),
    Tree(Vec<u8>, Rc<Node>),
    /// One node of an overlay, without what is in it.
    Single(Vec<u8>, Rc<Node>),
    Data(Handle, u64),
}

/// The records of a file system, made as they are asked for.
pub struct Export {
    /// What comes next is last.
    pending: Vec<Pending>,
    first_names: BTreeMap<u64, Vec<u8>>,
    uses_blobs: bool,
}

impl Vfs {
    /// With `uses_blobs`, the records only name the content of files and directories, which the host is given if it lacks it.
    pub fn export(&self, uses_blobs: bool) -> Export {
        let writable = self.writable.borrow();
        let homes =
            writable.iter().filter_map(|home| Some(Pending::Tree(home.clone(), self.root.known_descendant(home)?)));
        let linked = uses_blobs.then(|| self.store_linked()).flatten();
        let inodes = linked.map(|linked| Record::Inodes { last: self.shared.last_inode.get(), linked });
        let mut pending: Vec<_> = inodes.map(Pending::Record).into_iter().chain(homes).collect();
        for (point, root) in &*self.mounts.roots.borrow() {
            let changes = root.mounted().map(|mounted| mounted.mount.changes.borrow().clone()).unwrap_or_default();
            let listed = changes.iter().map(|(path, version)| (path.clone().into(), *version)).collect();
            pending.push(Pending::Record(Record::Overlay {
                point: point.clone().into(),
                is_file: !root.is_dir(),
                changes: listed,
            }));
            pending.extend(
                changes
                    .into_keys()
                    .filter_map(|path| root.known_descendant(&path).map(|node| Pending::Single(path, node))),
            );
        }
        pending.reverse();
        Export { pending, first_names: BTreeMap::new(), uses_blobs }
    }

    pub fn import(&self) -> Import<'_> {
        Import { vfs: self, base: self.root.clone(), file: None }
    }
}

impl Iterator for Export {
    type Item = Record;

    fn next(&mut self) -> Option<Record> {
        loop {
            match self.pending.pop()? {
                Pending::Record(record) => return Some(record),
                Pending::Single(path, node) => return Some(self.describe(path, node)),
                Pending::Tree(path, node) if self.uses_blobs => {
                    let listing = node.store_tree().map(|listing| Record::Listing { listing, links: node.links.get() });
                    self.pending.extend(listing.map(Pending::Record));
                    return Some(self.describe(path, node));
                }
                Pending::Tree(path, node) => {
                    if let Ok(entries) = node.entries() {
                        let entries = entries.borrow();
                        self.pending.extend(
                            entries
                                .iter()
                                .rev()
                                .map(|(name, child)| Pending::Tree(path::join(&path, name), child.clone())),
                        );
                    }
                    return Some(self.describe(path, node));
                }
                Pending::Data(file, _) if self.uses_blobs && file.0.remote_size().is_none() => {
                    self.pending.extend(file.store_content().map(Record::Content).map(Pending::Record));
                }
                Pending::Data(file, offset) => {
                    let mut bytes = Vec::new();
                    if file.read_at(offset, PIECE, &mut bytes).is_ok_and(|count| count > 0) {
                        self.pending.push(Pending::Data(file, offset + bytes.len() as u64));
                    }
                    if bytes.iter().any(|&byte| byte != 0) {
                        return Some(Record::Data { offset, bytes: bytes.into() });
                    }
                }
            }
        }
    }
}

impl Export {
    fn describe(&mut self, path: Vec<u8>, node: Rc<Node>) -> Record {
        let metadata = node.metadata();
        let has_other_names = metadata.links > 1 && !node.is_dir();
        let first_name =
            has_other_names.then(|| self.first_names.entry(metadata.inode).or_insert_with(|| path.clone()));
        let kind = match (first_name.filter(|first| **first != path), &node.body) {
            (Some(first), _) => NodeKind::Link(first.clone().into()),
            (None, Body::File(_)) => {
                self.pending.push(Pending::Data(Handle(node.clone()), 0));
                NodeKind::File { size: metadata.size }
            }
            (None, Body::Symlink(target)) => NodeKind::Symlink(target.to_vec().into()),
            (None, Body::Directory(_) | Body::Descriptors) => NodeKind::Directory,
            (None, Body::Fifo | Body::Device(_)) => NodeKind::Fifo,
        };
        Record::Node {
            path: path.into(),
            kind,
            mode: metadata.mode,
            accessed: metadata.accessed,
            modified: metadata.modified,
        }
    }
}

/// Takes records in order, charging the quotas as a script would be charged.
pub struct Import<'a> {
    vfs: &'a Vfs,
    /// What paths are relative to: the root, or an overlay's.
    base: Rc<Node>,
    file: Option<Rc<Node>>,
}

impl Import<'_> {
    pub fn add(&mut self, record: Record) -> Result<()> {
        match record {
            Record::Node { path, kind, mode, accessed, modified } => {
                let node = self.place(&path, kind)?;
                node.mode.set(mode & 0o7777);
                node.accessed.set(accessed);
                node.modified.set(modified);
                node.changed.set(modified);
                node.mark_unsaved();
                self.file = Some(node);
            }
            Record::Data { offset, bytes } => match self.file.as_ref().map(|node| &node.body) {
                Some(Body::File(content)) if offset.saturating_add(bytes.len() as u64) <= content.borrow().size() => {
                    content.borrow_mut().write(offset, &bytes);
                }
                _ => return Err(Errno::Invalid),
            },
            Record::Overlay { point, is_file, changes } => {
                self.vfs.shared.quota.names.charge(changes.len() as u64)?;
                self.base = self.vfs.new_mount_root(&Point { path: point.clone(), mode: Mode::Overlay, is_file });
                let changes = changes.into_iter().map(|(path, version)| (path.into_vec(), version)).collect();
                self.base.mounted().ok_or(Errno::Invalid)?.mount.changes.replace(changes);
                self.vfs.mounts.roots.borrow_mut().insert(point.into_vec(), self.base.clone());
            }
            Record::Inodes { last, linked } => {
                let last_inode = &self.vfs.shared.last_inode;
                last_inode.set(last_inode.get().max(last));
                self.fill(&self.vfs.linked, linked)?;
            }
            Record::Listing { listing, links } => {
                let home = self.file.as_ref().ok_or(Errno::Invalid)?;
                let arranged = self.fill(home, listing)?;
                home.links.set(links);
                self.put_back(home, arranged)?;
            }
            Record::Content(stored) => self.file.as_ref().ok_or(Errno::Invalid)?.set_stored_content(stored)?,
            Record::Session { .. }
            | Record::Shell(_)
            | Record::State { .. }
            | Record::PythonVariables(_)
            | Record::PythonContent { .. } => return Err(Errno::Invalid),
        }
        Ok(())
    }

    /// Charges for all that `listing` has, though none of it is loaded. Gives what was in the directory before.
    fn fill(&self, directory: &Node, listing: Listing) -> Result<Entries> {
        let quota = &self.vfs.shared.quota;
        quota.bytes.charge(listing.totals.bytes)?;
        quota.names.charge(listing.totals.names)?;
        directory.directory().and_then(|it| it.replace_with_stored(listing)).ok_or(Errno::Invalid)
    }

    /// Adds the directories that the settings have made, where the stored tree lacks them.
    fn put_back(&self, directory: &Node, arranged: Entries) -> Result<()> {
        for (name, node) in arranged {
            let Some(stored) = directory.known_child(&name) else {
                directory.links.set(directory.links.get().saturating_add(1));
                directory.mark_unsaved();
                directory.put(&name, Some(node));
                continue;
            };
            self.vfs.shared.quota.names.refund(1);
            if stored.is_dir() {
                self.put_back(&stored, node.entries()?.take())?;
            }
        }
        Ok(())
    }

    fn place(&self, path: &[u8], kind: NodeKind) -> Result<Rc<Node>> {
        let (shared, overlay) = (&self.vfs.shared, self.base.mounted());
        // A directory that was writable when it was saved still is, so that its files are not lost.
        match kind {
            _ if overlay.is_some() || self.vfs.is_users(path) => {}
            NodeKind::Directory => self.vfs.add_writable(path)?,
            _ => return Err(Errno::Invalid),
        }
        let new = |body, path: &[u8]| {
            let node = Node::new(shared, body, 0o755, USER_ID);
            node.place_in_mount.replace(overlay.as_ref().map(|root| Mounted::new(&root.mount, path.into())));
            node
        };
        let known = self.base.known_descendant(path);
        let node = match (&kind, known.clone()) {
            (NodeKind::Directory | NodeKind::File { .. }, Some(known))
                if known.is_dir() == (kind == NodeKind::Directory) =>
            {
                known
            }
            (NodeKind::File { .. }, _) => new(Body::file(), path),
            (NodeKind::Directory, _) => new(Body::directory(), path),
            (NodeKind::Fifo, _) => new(Body::Fifo, path),
            (NodeKind::Symlink(target), _) => new(Body::Symlink(target.to_vec().into()), path),
            (NodeKind::Link(first), _) => {
                self.base.known_descendant(first).filter(|first| !first.is_dir()).ok_or(Errno::Invalid)?
            }
        };
        if let (NodeKind::File { size }, Body::File(content)) = (kind, &node.body) {
            shared.quota.bytes.charge(size)?;
            content.borrow_mut().resize(size);
            if let Some(mounted) = node.mounted() {
                mounted.remote_size.set(None);
                mounted.may_be_unseen.set(true);
            }
        }
        if known.is_none() {
            let mut parent = self.base.clone();
            for end in (1..path.len()).filter(|&index| path[index] == b'/') {
                parent = parent.known_directory(path::basename(&path[..end]), |_| new(Body::directory(), &path[..end]));
            }
            shared.quota.names.charge(u64::from(overlay.is_none()))?;
            let modified = parent.modified.get();
            parent.attach(path::basename(path), node.clone())?;
            parent.modified.set(modified);
        }
        Ok(node)
    }
}
