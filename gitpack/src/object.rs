//! Objects, and the loose files that hold one each.

use std::io::Read;
use std::rc::Rc;

use flate2::bufread::ZlibDecoder;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Commit = 1,
    Tree,
    Blob,
    Tag,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Commit, Self::Tree, Self::Blob, Self::Tag];

    pub fn name(self) -> &'static str {
        ["commit", "tree", "blob", "tag"][self as usize - 1]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    pub fn header(self, size: usize) -> String {
        format!("{} {size}\0", self.name())
    }
}

#[derive(Clone)]
pub struct Object {
    pub kind: Kind,
    pub data: Rc<Vec<u8>>,
}

impl Object {
    /// The object in a loose file, if it has at most `limit` bytes.
    pub fn from_loose(compressed: &[u8], limit: usize) -> Option<Self> {
        let mut data = Vec::new();
        ZlibDecoder::new(compressed).take(limit as u64).read_to_end(&mut data).ok()?;
        let end = memchr::memchr(0, &data)?;
        let (kind, size) = str::from_utf8(&data[..end]).ok()?.split_once(' ')?;
        let kind = Kind::named(kind).filter(|_| size.parse() == Ok(data.len() - end - 1))?;
        data.drain(..=end);
        Some(Self { kind, data: data.into() })
    }

    /// The kind of the object in a loose file that starts so.
    pub fn kind_of_loose(start: &[u8]) -> Option<Kind> {
        let mut header = [0; 7];
        ZlibDecoder::new(start).read_exact(&mut header).ok()?;
        Kind::ALL.into_iter().find(|kind| header.starts_with(kind.name().as_bytes()))
    }
}
