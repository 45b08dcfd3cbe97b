//! Opens files, and reads and writes their content.

use std::cell::RefCell;
use std::rc::Rc;

use wardian_protocol::mount::Operation;

use crate::content::Content;
use crate::node::{Body, Node};
use crate::{Access, Errno, Location, Metadata, Result, USER_ID, Vfs};

bitflags::bitflags! {
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct OpenFlags: u8 {
        const READ = 1;
        const WRITE = 2;
        const CREATE = 4;
        const TRUNCATE = 8;
        const APPEND = 16;
        /// With `CREATE`, fail if the name is taken.
        const EXCLUSIVE = 32;
    }
}

impl OpenFlags {
    /// As the shell's `>` opens.
    pub const REPLACE: Self = Self::WRITE.union(Self::CREATE).union(Self::TRUNCATE);
    /// As the shell's `>>` opens.
    pub const EXTEND: Self = Self::WRITE.union(Self::CREATE).union(Self::APPEND);
}

/// An inode that stays usable after its last name is gone.
#[derive(Clone)]
pub struct Handle(pub(crate) Rc<Node>);

impl Vfs {
    /// An empty file that no directory holds.
    pub fn nameless_file(&self) -> Handle {
        Handle(Node::new(&self.shared, Body::file(), 0o600, USER_ID))
    }

    /// `mode` is for a file that this call creates.
    pub fn open(&self, at: Location, flags: OpenFlags, mode: u32) -> Result<Handle> {
        let exclusive = flags.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE);
        let place = self.resolve(at, !exclusive)?;
        if flags.contains(OpenFlags::CREATE) && (exclusive || place.node.is_none()) {
            if place.wants_directory {
                return Err(Errno::IsADirectory);
            }
            let node = Node::new(&self.shared, Body::file(), mode, USER_ID);
            self.insert(&place, node.clone())?;
            return Ok(Handle(node));
        }
        let node = place.existing()?;
        node.require_shown()?;
        if flags.contains(OpenFlags::WRITE) {
            if node.is_dir() {
                return Err(Errno::IsADirectory);
            }
            node.require(Access::WRITE)?;
            node.prepare_open(flags)?;
        }
        if flags.contains(OpenFlags::READ) {
            node.require(Access::READ)?;
            node.prepare_read();
        }
        let handle = Handle(node.clone());
        if flags.contains(OpenFlags::WRITE | OpenFlags::TRUNCATE) && matches!(node.body, Body::File(_)) {
            handle.set_len(0)?;
        }
        Ok(handle)
    }
}

impl Handle {
    pub fn metadata(&self) -> Metadata {
        self.0.metadata()
    }

    pub(crate) fn content(&self) -> Result<&RefCell<Content>> {
        match &self.0.body {
            Body::File(content) => Ok(content),
            _ if self.0.is_dir() => Err(Errno::IsADirectory),
            _ => Err(Errno::Invalid),
        }
    }

    /// Appends at most `max` bytes to `buffer`, and returns how many; none at the end of the file.
    pub fn read_at(&self, offset: u64, max: usize, buffer: &mut Vec<u8>) -> Result<usize> {
        match self.0.remote_size().and(self.0.mounted()) {
            Some(mounted) => self.0.read_remote(&mounted, offset, max, buffer),
            None => Ok(self.content()?.borrow_mut().read(offset, max, buffer)),
        }
    }

    /// Writes all of `data` or none of it.
    pub fn write_at(&self, offset: u64, data: &[u8]) -> Result<()> {
        self.write(offset, data, || Operation::Write { offset, data: data.to_vec().into() })
    }

    /// Writes at the end, and returns where that now is.
    pub fn append(&self, data: &[u8]) -> Result<u64> {
        self.write(self.metadata().size, data, || Operation::Append(data.to_vec().into()))?;
        Ok(self.metadata().size)
    }

    fn write(&self, offset: u64, data: &[u8], on_host: impl FnOnce() -> Operation) -> Result<()> {
        let (content, end) = (self.content()?, offset.saturating_add(data.len() as u64));
        if data.is_empty() {
            return Ok(());
        }
        if self.0.prepare_change(on_host)? {
            self.set_remote_size(end.max(self.metadata().size));
        } else {
            let mut content = content.borrow_mut();
            self.0.shared.quota.bytes.charge(end.saturating_sub(content.size()))?;
            content.write(offset, data);
        }
        self.0.mark_modified();
        Ok(())
    }

    pub fn set_len(&self, size: u64) -> Result<()> {
        let content = self.content()?;
        if self.0.prepare_change(|| Operation::SetLength(size))? {
            self.set_remote_size(size);
        } else {
            let (mut content, bytes) = (content.borrow_mut(), &self.0.shared.quota.bytes);
            bytes.charge(size.saturating_sub(content.size()))?;
            bytes.refund(content.size().saturating_sub(size));
            content.resize(size);
        }
        self.0.mark_modified();
        Ok(())
    }

    fn set_remote_size(&self, size: u64) {
        self.0.mounted().inspect(|mounted| mounted.remote_size.set(Some(size)));
    }
}
