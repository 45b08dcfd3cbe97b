//! Fetches many small files in one request, once a script seems to be reading through a directory.

use std::collections::VecDeque;
use std::rc::{Rc, Weak};

use wardian_protocol::mount::{MAX_BATCH, MAX_BATCHED_FILE, Operation, Value};

use super::Mounted;
use crate::node::{Entries, Node};

/// Fewer reads than this in a row are no pattern.
const MIN_STREAK: usize = 4;
const MAX_BYTES: u64 = 256 << 10;
const MAX_EXTENSIONS: usize = 32;

#[derive(Default)]
pub(super) struct Prefetched {
    /// Whole files, by inode, in the order that they are expected.
    files: VecDeque<(u64, Vec<u8>)>,
    /// Files read since one was fetched in vain. A batch is no longer, so waste never exceeds use.
    streak: usize,
    /// Of the files read since one was passed over. Searches often keep to some types of file.
    extensions: Vec<Vec<u8>>,
    /// The host serves no batches here.
    is_declined: bool,
}

/// Tells each of a directory's files which comes after it.
pub(super) fn chain(entries: &Entries) {
    let mut next = Weak::new();
    for node in entries.values().rev() {
        if let Some(mounted) = node.mounted().filter(|mounted| mounted.remote_size.get().is_some()) {
            mounted.next_file.replace(std::mem::replace(&mut next, Rc::downgrade(node)));
        }
    }
}

fn small_size(mounted: &Mounted) -> Option<u64> {
    mounted.remote_size.get().filter(|&size| size < MAX_BATCHED_FILE.into())
}

fn extension(path: &[u8]) -> &[u8] {
    &path[path.iter().rposition(|byte| b"./".contains(byte)).filter(|&at| path[at] == b'.').unwrap_or(path.len())..]
}

impl Prefetched {
    /// All of `node`, if it is part of a batch.
    pub fn take(&mut self, node: &Node, mounted: &Mounted) -> Option<Vec<u8>> {
        small_size(mounted).filter(|_| !self.is_declined)?;
        self.streak += 1;
        let is_new_type = self.note_extension(&mounted.path.borrow());
        let skipped = match self.files.iter().position(|(inode, _)| *inode == node.inode) {
            Some(skipped) => skipped,
            None if self.streak < MIN_STREAK => return None,
            None if self.files.is_empty() => self.fetch(node, mounted).map(|()| 0)?,
            // The batch could not have had it, and may well go on.
            None if is_new_type => return None,
            None => {
                (self.files, self.streak) = Default::default();
                return None;
            }
        };
        if skipped > 0 {
            self.streak = 0;
            self.extensions.clear();
        }
        self.files.drain(..=skipped).next_back().map(|(_, data)| data)
    }

    fn expects(&self, path: &[u8]) -> bool {
        let wanted = extension(path);
        self.extensions.iter().any(|known| known == wanted)
    }

    /// Says whether it is new.
    fn note_extension(&mut self, path: &[u8]) -> bool {
        let is_new = !self.expects(path);
        if is_new {
            self.extensions.drain(..self.extensions.len().saturating_sub(MAX_EXTENSIONS - 1));
            self.extensions.push(extension(path).into());
        }
        is_new
    }

    /// `None` unless `node` is now the first.
    fn fetch(&mut self, node: &Node, mounted: &Mounted) -> Option<()> {
        let (mut paths, mut inodes, mut bytes) = (mounted.path.borrow().clone(), vec![node.inode], 0);
        let next = |mounted: &Mounted| mounted.next_file.borrow().upgrade().and_then(|it| Some((it.mounted()?, it)));
        for (sibling, file) in std::iter::successors(next(mounted), |(it, _)| next(it)).take(4 * MAX_BATCH) {
            let path = sibling.path.borrow();
            let is_alike = Rc::ptr_eq(&sibling.mount, &mounted.mount) && self.expects(&path);
            let Some(size) = small_size(&sibling).filter(|_| is_alike && file.links.get() > 0) else { continue };
            bytes += size;
            if inodes.len() >= self.streak.min(MAX_BATCH) || bytes > MAX_BYTES {
                break;
            }
            paths.push(0);
            paths.extend_from_slice(&path);
            inodes.push(file.inode);
        }
        (inodes.len() > 1).then_some(())?;
        match node.ask(&mounted.mount, b"", Operation::ReadEach(paths.into())) {
            Ok(Value::Files(files)) if files.iter().any(Option::is_some) => {
                let served = inodes.into_iter().zip(files).filter_map(|(inode, data)| Some((inode, data?.into_vec())));
                self.files = served.collect();
            }
            _ => self.is_declined = true,
        }
        self.files.front().filter(|(inode, _)| *inode == node.inode).map(drop)
    }
}
