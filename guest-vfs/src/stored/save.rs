//! Gives the host the pages that have changed.

use std::ops::{Bound, Range};
use std::rc::Rc;

use wardian_protocol::blob::{self, Entry, List, Listing, Totals};
use wardian_protocol::{ByteBuf, encode};

use super::Mark;
use super::pages::{Page, Pages};
use crate::node::{Body, Directory, Node};
use crate::{Handle, Result, Shared, Vfs};

/// Entries that take more are spread evenly over pages of about half of it, which leaves each room to grow.
const MAX_PAGE_BYTES: usize = 16 << 10;

type Named = (ByteBuf, Rc<Node>);

/// Whether the entries that are being saved are names, or the nodes that several names stand for.
#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Names,
    LinkedNodes,
}

impl Vfs {
    pub(crate) fn store_linked(&self) -> Option<Listing> {
        Some(self.linked.directory()?.store(&self.shared, Holds::LinkedNodes))
    }

    /// A file with no name that has this content, and is charged for it.
    pub fn unnamed_stored_file(&self, size: u64, stored: blob::Content) -> Result<Handle> {
        let file = self.unnamed_file();
        file.set_len(size)?;
        file.0.set_stored_content(stored).map(|()| file)
    }
}

impl Handle {
    /// Gives the host the blocks of a file that it lacks.
    pub fn store_content(&self) -> Result<blob::Content> {
        Ok(self.content()?.borrow_mut().store(&self.0.shared))
    }
}

impl Node {
    /// Stores all that has changed below this directory. Renames can make a tree of any depth, so it does not recurse.
    pub(crate) fn store_tree(self: &Rc<Self>) -> Option<Listing> {
        let (mut outer_first, mut visited) = (vec![self.clone()], 0);
        while let Some(node) = outer_first.get(visited).cloned() {
            visited += 1;
            let changed = node.directory()?.changed_entries(&self.shared).into_iter().flat_map(|(_, entries)| entries);
            let is_changed = |node: &Rc<Self>| node.directory().is_some_and(|it| !it.pages().mark.is_saved());
            outer_first.extend(changed.map(|(_, node)| node).filter(is_changed));
        }
        let directories = outer_first.iter().rev().filter_map(|node| node.directory());
        directories.fold(None, |_, directory| Some(directory.store(&self.shared, Holds::Names)))
    }

    /// Whatever is in a directory must have been stored.
    fn describe(&self, holds: Holds) -> (Entry, Totals) {
        let name = Totals { bytes: 0, names: u64::from(holds == Holds::Names) };
        if self.is_linked.get() && holds == Holds::Names {
            return (Entry::Linked(self.inode), name);
        }
        let (body, within) = match &self.body {
            Body::File(content) => {
                let mut content = content.borrow_mut();
                let size = content.size();
                (blob::Body::File { size, content: content.store(&self.shared) }, Totals { bytes: size, names: 0 })
            }
            Body::Directory(directory) => {
                let listing = directory.pages().listing.borrow().clone();
                let totals = listing.totals;
                (blob::Body::Directory(listing), totals)
            }
            Body::Symlink(target) => (blob::Body::Symlink(target.to_vec().into()), Totals::default()),
            Body::Fifo | Body::Descriptors | Body::Device(_) => (blob::Body::Fifo, Totals::default()),
        };
        let node = blob::Node {
            inode: self.inode,
            mode: self.mode.get(),
            links: self.links.get(),
            accessed: self.accessed.get(),
            modified: self.modified.get(),
            changed: self.changed.get(),
            body,
        };
        (Entry::Node(node), [name, within].into_iter().sum())
    }
}

impl Directory {
    /// One that was never saved has changed, and has no page.
    fn pages(&self) -> &Pages {
        self.pages.get_or_init(|| {
            let pages = Pages::new(Listing { pages: List::Here(Vec::new()), totals: Totals::default() });
            pages.mark.set_changed();
            pages
        })
    }

    /// Each run of pages that have changed, with the entries that it now covers.
    fn changed_entries(&self, shared: &Shared) -> Vec<(Range<usize>, Vec<Named>)> {
        if self.pages().mark.is_saved() {
            return Vec::new();
        }
        let (list, entries) = (self.pages().list(shared), self.entries.borrow());
        let is_changed = |page: &Page| page.mark.as_ref().is_some_and(|mark| !mark.is_saved());
        let mut runs = Vec::from_iter(list.is_empty().then_some(0..0));
        for (index, _) in list.iter().enumerate().filter(|(_, page)| is_changed(page)) {
            match runs.last_mut() {
                Some(run) if run.end == index => run.end += 1,
                _ => runs.push(index..index + 1),
            }
        }
        let first = |index: usize| list.get(index).filter(|_| index > 0).map(|page| page.stored.first.as_slice());
        let covered = |run: Range<usize>| {
            let start = first(run.start).map_or(Bound::Unbounded, Bound::Included);
            let end = first(run.end).map_or(Bound::Unbounded, Bound::Excluded);
            let entries = entries.range::<[u8], _>((start, end));
            (run, entries.map(|(name, node)| (name.to_vec().into(), node.clone())).collect())
        };
        runs.into_iter().map(covered).collect()
    }

    fn store(&self, shared: &Rc<Shared>, holds: Holds) -> Listing {
        let pages = self.pages();
        if !pages.mark.is_saved() {
            for (run, entries) in self.changed_entries(shared).into_iter().rev() {
                let stored = pages.store_entries(&entries, shared, holds);
                pages.list(shared).splice(run, stored);
            }
            let list: Vec<_> = pages.list(shared).iter().map(|page| page.stored.clone()).collect();
            let totals = list.iter().map(|page| page.totals).sum();
            pages.listing.replace(Listing { pages: shared.store_list(list), totals });
            pages.mark.set_saved();
        }
        pages.listing.borrow().clone()
    }
}

impl Pages {
    fn store_entries(&self, nodes: &[Named], shared: &Shared, holds: Holds) -> Vec<Page> {
        let describe = |(name, node): &Named| {
            let (entry, totals) = node.describe(holds);
            ((name.clone(), entry), totals)
        };
        let (entries, totals): (Vec<_>, Vec<_>) = nodes.iter().map(describe).unzip();
        let sizes: Vec<_> = entries.iter().map(|entry| encode(entry).len()).collect();
        let store = |range: Range<usize>| {
            let mark = Mark::saved(Some(self.mark.clone()));
            for (_, node) in &nodes[range.clone()] {
                if holds == Holds::LinkedNodes || !node.is_linked.get() {
                    node.set_page(&mark);
                }
            }
            let (first, blob) = (entries[range.start].0.clone(), shared.store(&entries[range.clone()]));
            Page { stored: blob::Page { first, blob, totals: totals[range].iter().copied().sum() }, mark: Some(mark) }
        };
        split(&sizes).into_iter().map(store).collect()
    }
}

/// Which entries, of these sizes, go in each page.
fn split(sizes: &[usize]) -> Vec<Range<usize>> {
    let total: usize = sizes.iter().sum();
    let count = if total <= MAX_PAGE_BYTES { 1 } else { total / (MAX_PAGE_BYTES / 2) };
    let (mut pages, mut start, mut filled) = (Vec::new(), 0, 0);
    for (index, size) in sizes.iter().enumerate() {
        filled += size;
        if filled >= total.div_ceil(count) || index + 1 == sizes.len() {
            pages.push(start..index + 1);
            (start, filled) = (index + 1, 0);
        }
    }
    pages
}
