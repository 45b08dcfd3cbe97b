//! What must happen before a node in a mount is changed. Outside mounts, each of these does nothing.

use std::rc::Rc;

use wardian_protocol::mount::{Kind, Mode, Operation, Value};

use super::{Mount, Mounted};
use crate::content::Content;
use crate::node::{Body, Node};
use crate::{Errno, OpenFlags, Result};

const COPY_PIECE: usize = 1 << 20;

/// A node, its place in the mount, and the path that it is about to get.
type Moved = (Rc<Node>, Rc<Mounted>, Vec<u8>);

impl Node {
    /// Before `operation` changes this node's content or attributes. Says whether the host has done it.
    pub(crate) fn prepare_change(&self, operation: impl FnOnce() -> Operation) -> Result<bool> {
        let Some(mounted) =
            self.mounted().filter(|mounted| mounted.remote_size.get().is_some() || self.links.get() > 0)
        else {
            return Ok(false);
        };
        match mounted.mount.mode {
            Mode::ReadOnly => Err(Errno::ReadOnly),
            Mode::Overlay => self.take_over(&mounted, true).map(|()| false),
            Mode::ReadWrite if self.links.get() == 0 => Err(Errno::Io),
            Mode::ReadWrite => {
                self.shared.read_ahead.take();
                self.ask_about_self(&mounted, operation()).map(|_| true)
            }
        }
    }

    /// Before this file is opened for writing.
    pub(crate) fn prepare_open(&self, flags: OpenFlags) -> Result<()> {
        let keeps_content = !flags.contains(OpenFlags::TRUNCATE);
        match self.mounted() {
            Some(mounted) if mounted.mount.mode == Mode::ReadOnly => Err(Errno::ReadOnly),
            // It may only be read, as a database often is. A copy would hide the host's later changes.
            _ if keeps_content && flags.contains(OpenFlags::READ) => Ok(()),
            Some(mounted) if mounted.mount.mode == Mode::Overlay => self.take_over(&mounted, keeps_content),
            _ => Ok(()),
        }
    }

    /// Before `child`, which is new, gets a name in this directory.
    pub(crate) fn prepare_insert(&self, name: &[u8], child: &Self) -> Result<()> {
        let Some(parent) = self.mounted() else { return Ok(()) };
        let kind = match &child.body {
            Body::File(_) => Kind::File,
            Body::Directory(_) => Kind::Directory,
            Body::Symlink(target) => Kind::Symlink(target.to_vec().into()),
            _ => return Err(Errno::Unsupported),
        };
        let mounted = Mounted::new(&parent.mount, parent.child_path(name));
        match parent.mount.mode {
            Mode::ReadOnly => return Err(Errno::ReadOnly),
            Mode::Overlay => self.claim_path(&parent.mount, parent.child_path(name), || Ok(()))?,
            Mode::ReadWrite => {
                mounted.remote_size.set((kind == Kind::File).then_some(0));
                self.ask_about_self(&mounted, Operation::Create { kind, mode: child.mode.get() })?;
            }
        }
        child.place_in_mount.replace(Some(mounted));
        Ok(())
    }

    /// Before this node loses its name.
    pub(crate) fn prepare_remove(&self, is_open: bool) -> Result<()> {
        let Some(mounted) = self.mounted() else { return Ok(()) };
        match mounted.mount.mode {
            Mode::ReadOnly => Err(Errno::ReadOnly),
            Mode::Overlay if self.is_dir() || !is_open => {
                let path = mounted.path.borrow().clone();
                self.claim_path(&mounted.mount, path, || Ok(()))
            }
            Mode::Overlay => self.take_over(&mounted, true),
            Mode::ReadWrite => {
                // Whoever has it open can go on reading, if it fits; otherwise they get an error.
                let copy = is_open.then(|| self.fetch_content(&mounted).ok()).flatten();
                let removed = self.ask_about_self(&mounted, Operation::Remove).map(drop);
                self.settle_copy(&mounted, copy, removed.is_ok());
                removed
            }
        }
    }

    /// Before this node moves to `name` in the directory `to`, where `replaced` is about to be removed.
    pub(crate) fn prepare_rename(
        self: &Rc<Self>,
        to: &Self,
        name: &[u8],
        replaced: Option<(&Self, bool)>,
    ) -> Result<()> {
        let Some((mounted, parent)) = self.mounted().zip(to.mounted()) else { return Ok(()) };
        let (mount, new_path) = (&mounted.mount, parent.child_path(name));
        let moved = self.subtree(new_path.clone(), mount.mode == Mode::Overlay)?;
        match mount.mode {
            Mode::ReadOnly => return Err(Errno::ReadOnly),
            Mode::ReadWrite => {
                let open = replaced.filter(|(_, is_open)| *is_open).and_then(|(node, _)| Some((node, node.mounted()?)));
                let copy = open.as_ref().and_then(|(node, mounted)| node.fetch_content(mounted).ok());
                let renamed = self.ask_about_self(&mounted, Operation::Rename { to: new_path.into() });
                if let Some((node, mounted)) = open {
                    node.settle_copy(&mounted, copy, renamed.is_ok());
                }
                renamed?;
            }
            Mode::Overlay => {
                // The name that is replaced is claimed last, when nothing else can fail.
                for (node, mounted, new_path) in moved.iter().rev() {
                    node.take_over(mounted, true)?;
                    match replaced.filter(|_| Rc::ptr_eq(node, self)) {
                        Some((replaced, is_open)) => replaced.prepare_remove(is_open)?,
                        None => self.claim_path(mount, new_path.clone(), || Ok(()))?,
                    }
                }
            }
        }
        moved.into_iter().for_each(|(_, mounted, new_path)| drop(mounted.path.replace(new_path)));
        Ok(())
    }

    /// This node and all below it, as if this were moved to `path`.
    fn subtree(self: &Rc<Self>, path: Vec<u8>, asks_host: bool) -> Result<Vec<Moved>> {
        let (mut found, mut queue) = (Vec::new(), vec![(self.clone(), path)]);
        while let Some((node, path)) = queue.pop() {
            if asks_host {
                node.refresh_listing()?;
            }
            if let Ok(entries) = node.entries() {
                queue.extend(
                    entries.borrow().iter().map(|(name, child)| (child.clone(), crate::path::join(&path, name))),
                );
            }
            found.extend(node.mounted().map(|mounted| (node, mounted, path)));
        }
        Ok(found)
    }

    /// Makes this node the overlay's own.
    pub(super) fn take_over(&self, mounted: &Mounted, keeps_content: bool) -> Result<()> {
        let path = mounted.path.borrow().clone();
        self.claim_path(&mounted.mount, path, || {
            if !keeps_content || mounted.remote_size.get().is_none() {
                self.settle_copy(mounted, Some(Content::default()), true);
                return Ok(());
            }
            // The copy must be of the version that the host has now, not of one fetched ahead.
            self.shared.read_ahead.take();
            mounted.seen.set(0);
            mounted.is_skimmed.set(false);
            let copy = self.fetch_content(mounted)?;
            let based = self.ask_about_self(mounted, Operation::Copied);
            mounted.may_be_unseen.set(true);
            self.settle_copy(mounted, Some(copy), based.is_ok());
            based.map(drop)
        })
    }

    /// Takes `path` over, if the host allows that and `prepare` succeeds.
    fn claim_path(&self, mount: &Mount, path: Vec<u8>, prepare: impl FnOnce() -> Result<()>) -> Result<()> {
        if !mount.has_taken_over(&path) {
            let Value::Version(version) = self.ask(mount, &path, Operation::Shadow)? else { return Err(Errno::Io) };
            self.shared.quota.names.charge(1)?;
            prepare().inspect_err(|_| self.shared.quota.names.refund(1))?;
            mount.changes.borrow_mut().insert(path, version);
        }
        Ok(())
    }

    /// The host's content of this file, charged to the quota.
    fn fetch_content(&self, mounted: &Mounted) -> Result<Content> {
        let (mut content, mut piece) = (Content::default(), Vec::new());
        let bytes = &self.shared.quota.bytes;
        let Some(size) = mounted.remote_size.get() else { return Ok(content) };
        bytes.charge(size).map(|()| bytes.refund(size))?;
        loop {
            piece.clear();
            let read = self.read_remote(mounted, content.size(), COPY_PIECE, &mut piece);
            match read.and_then(|count| bytes.charge(count as u64)).inspect_err(|_| bytes.refund(content.size()))? {
                () if piece.is_empty() => return Ok(content),
                () => content.write(content.size(), &piece),
            }
        }
    }

    /// Makes `copy` this file's content, or gives it up.
    fn settle_copy(&self, mounted: &Mounted, copy: Option<Content>, is_kept: bool) {
        match (&self.body, copy) {
            (Body::File(content), Some(copy)) if is_kept && mounted.remote_size.take().is_some() => {
                drop(content.replace(copy))
            }
            (_, copy) => self.shared.quota.bytes.refund(copy.map_or(0, |copy| copy.size())),
        }
    }
}
