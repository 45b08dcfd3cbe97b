//! Loads a directory one page at a time, so that finding a name in a large one reads little of it.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use wardian_protocol::ByteBuf;
use wardian_protocol::blob::{self, Entry, Listing};

use super::{Mark, give_up};
use crate::content::Content;
use crate::node::{Body, Directory, Node, is_fixed_inode};
use crate::{Shared, USER_ID};

/// How a directory was last saved.
pub(crate) struct Pages {
    pub(super) mark: Rc<Mark>,
    pub(super) listing: RefCell<Listing>,
    /// `None` until the directory is first used. The first page also covers the names before its own.
    pub(super) list: RefCell<Option<Vec<Page>>>,
}

pub(super) struct Page {
    pub stored: blob::Page,
    /// `None` until its entries have been loaded.
    pub mark: Option<Rc<Mark>>,
}

impl Pages {
    pub(super) fn new(listing: Listing) -> Box<Self> {
        Box::new(Self { mark: Mark::saved(None), listing: listing.into(), list: RefCell::default() })
    }

    pub(super) fn list(&self, shared: &Shared) -> RefMut<'_, Vec<Page>> {
        let load = || {
            let pages = shared.load_list(&self.listing.borrow().pages);
            pages.into_iter().map(|stored| Page { stored, mark: None }).collect()
        };
        RefMut::map(self.list.borrow_mut(), |list| list.get_or_insert_with(load))
    }

    fn load(&self, page: &mut Page, directory: &Directory, shared: &Rc<Shared>) -> Rc<Mark> {
        let load = || {
            let mark = Mark::saved(Some(self.mark.clone()));
            let entries = shared.load::<(ByteBuf, Entry)>(page.stored.blob).into_iter();
            let nodes = entries.map(|(name, entry)| (name.into_vec().into(), Node::from_entry(shared, entry, &mark)));
            directory.entries.borrow_mut().extend(nodes);
            mark
        };
        page.mark.get_or_insert_with(load).clone()
    }
}

impl Directory {
    pub fn from_stored(listing: Listing) -> Self {
        Self { entries: RefCell::default(), pages: Pages::new(listing).into() }
    }

    pub fn load_all(&self, shared: &Rc<Shared>) {
        if let Some(pages) = self.pages.get() {
            pages.list(shared).iter_mut().for_each(|page| drop(pages.load(page, self, shared)));
        }
    }

    /// Loads the page where `name` is or would be. Gives what to mark if that entry changes.
    pub fn load_near(&self, name: &[u8], shared: &Rc<Shared>) -> Option<Rc<Mark>> {
        let pages = self.pages.get()?;
        let mut list = pages.list(shared);
        let index = list.partition_point(|page| page.stored.first.as_slice() <= name).saturating_sub(1);
        Some(list.get_mut(index).map_or_else(|| pages.mark.clone(), |page| pages.load(page, self, shared)))
    }

    /// Gives one that was never saved these entries in place of its own, which are returned.
    pub fn replace_with_stored(&self, listing: Listing) -> Option<crate::node::Entries> {
        self.pages.set(Pages::new(listing)).ok().map(|()| self.entries.take())
    }
}

impl Node {
    /// The quotas were charged for it when the sandbox was opened.
    fn from_entry(shared: &Rc<Shared>, entry: Entry, page: &Rc<Mark>) -> Rc<Self> {
        let stored = match entry {
            Entry::Node(stored) => stored,
            Entry::Linked(inode) => {
                let linked = shared.linked.borrow().upgrade();
                let node = linked.and_then(|linked| linked.known_child(&inode.to_be_bytes()));
                return node.inspect(|node| node.is_linked.set(true)).unwrap_or_else(|| give_up());
            }
        };
        let body = match stored.body {
            blob::Body::File { size, content } => Body::File(Content::from_stored(shared, size, content).into()),
            blob::Body::Directory(listing) => Body::Directory(Directory::from_stored(listing)),
            blob::Body::Symlink(target) => Body::Symlink(target.into_vec().into()),
            blob::Body::Fifo => Body::Fifo,
        };
        let node = Rc::new(Self {
            shared: shared.clone(),
            body,
            inode: if is_fixed_inode(stored.inode) { shared.next_inode() } else { stored.inode },
            owner: USER_ID,
            mode: Cell::new(stored.mode & 0o7777),
            links: Cell::new(stored.links),
            accessed: Cell::new(stored.accessed),
            modified: Cell::new(stored.modified),
            changed: Cell::new(stored.changed),
            place_in_mount: RefCell::default(),
            page: Cell::default(),
            is_linked: Cell::default(),
        });
        node.set_page(page);
        node
    }

    /// Notes that `page` describes this node as it now is.
    pub(super) fn set_page(&self, page: &Rc<Mark>) {
        self.page.set(Some(page.clone()));
        if let Body::Directory(directory) = &self.body {
            directory.pages.get().inspect(|pages| pages.mark.put_under(page.clone()));
        }
    }
}
