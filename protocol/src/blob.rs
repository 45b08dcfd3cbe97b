//! A session's files as a tree of blobs, which the host keeps until the guest needs them.
//!
//! A blob never changes, and is named by its hash. So a save stores only the blobs on the way to what has changed.
//! The host sees a blob as some data and the names that it links to. The types after [`Request`] are that data.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// A file's content is cut into blocks of this size.
pub const BLOCK: usize = 64 * 1024;
/// How many blocks one request may load. Other blobs are loaded singly.
pub const MAX_BATCH: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Name(#[serde(with = "serde_bytes")] pub [u8; 32]);

/// The host answers each at once. If it refuses any but `AreWanted`, the guest must trap, so that it is rolled back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// Answered with an encoded `Vec<ByteBuf>`: the data of each.
    Load(Vec<Name>),
    /// Answered with nothing if this export is to put the files in blobs, and otherwise refused.
    AreWanted,
    /// Answered with an encoded [`Name`]. `links` has every name that is in `data`.
    Store { links: Vec<Name>, data: ByteBuf },
    /// The names in this export's records. What they do not lead to can never be loaded again.
    Finish(Vec<Name>),
}

/// A short list, or the blob that has a long one as an encoded `Vec<T>`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum List<T> {
    Here(Vec<T>),
    In(Name),
}

/// The bytes of a file. What is left out of a block, or at the end, is zeros.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Content {
    Inline(ByteBuf),
    Blocks(List<Option<Name>>),
}

/// What some files take of the quotas.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub bytes: u64,
    pub names: u64,
}

/// The entries of a directory.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub pages: List<Page>,
    /// Of all that is below it, at any depth.
    pub totals: Totals,
}

/// The entries from the name `first` up to the next page's. The blob has an encoded `Vec<(ByteBuf, Entry)>`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub first: ByteBuf,
    pub blob: Name,
    pub totals: Totals,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Entry {
    Node(Node),
    /// A node that has had several names. It is in a listing of all such, under this inode number in big-endian bytes.
    Linked(u64),
}

/// Times are nanoseconds since 1970.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub inode: u64,
    pub mode: u32,
    pub links: u32,
    pub accessed: i128,
    pub modified: i128,
    pub changed: i128,
    pub body: Body,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Body {
    File { size: u64, content: Content },
    Directory(Listing),
    Symlink(ByteBuf),
    Fifo,
}

/// What may name blobs.
pub trait Links {
    fn add_links(&self, links: &mut Vec<Name>);

    fn links(&self) -> Vec<Name> {
        let mut links = Vec::new();
        self.add_links(&mut links);
        links
    }
}

impl<T: Links> Links for [T] {
    fn add_links(&self, links: &mut Vec<Name>) {
        self.iter().for_each(|item| item.add_links(links));
    }
}

impl<T: Links> Links for List<T> {
    fn add_links(&self, links: &mut Vec<Name>) {
        match self {
            Self::Here(items) => items.add_links(links),
            Self::In(name) => links.push(*name),
        }
    }
}

impl Links for Option<Name> {
    fn add_links(&self, links: &mut Vec<Name>) {
        links.extend(self);
    }
}

impl Links for Content {
    fn add_links(&self, links: &mut Vec<Name>) {
        if let Self::Blocks(blocks) = self {
            blocks.add_links(links);
        }
    }
}

impl Links for Page {
    fn add_links(&self, links: &mut Vec<Name>) {
        links.push(self.blob);
    }
}

impl Links for (ByteBuf, Entry) {
    fn add_links(&self, links: &mut Vec<Name>) {
        match &self.1 {
            Entry::Node(Node { body: Body::File { content, .. }, .. }) => content.add_links(links),
            Entry::Node(Node { body: Body::Directory(listing), .. }) => listing.pages.add_links(links),
            Entry::Node(_) | Entry::Linked(_) => {}
        }
    }
}

impl std::iter::Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            bytes: sum.bytes.saturating_add(part.bytes),
            names: sum.names.saturating_add(part.names),
        })
    }
}
