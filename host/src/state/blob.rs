//! One blob of a session's files, as it is kept. The guest chooses its data, and the host vouches for its links.

use serde::{Deserialize, Serialize};
use wardian_protocol::blob::Name;
use wardian_protocol::{ByteBuf, decode, encode};

use crate::container::MAX_RATIO;
use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct BlobLink {
    pub name: Name,
    /// Of the blob and all that it leads to, before compression and sharing.
    pub bytes: u64,
    /// It links to nothing, so a walk need not read it.
    pub is_leaf: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Blob {
    pub links: Vec<BlobLink>,
    pub data: ByteBuf,
}

pub(crate) fn lost_blob() -> Error {
    Error::Stored("the session is damaged: a piece of its files is missing or altered".into())
}

impl Blob {
    pub fn link(&self, name: Name) -> BlobLink {
        let own = self.data.len() + self.links.len() * size_of::<Name>();
        let bytes = self.links.iter().fold(own as u64, |sum, link| sum.saturating_add(link.bytes));
        BlobLink { name, bytes, is_leaf: self.links.is_empty() }
    }

    /// Its link, and its compressed form.
    pub fn pack(&self) -> (BlobLink, Vec<u8>) {
        let encoded = encode(self);
        (self.link(Name(blake3::hash(&encoded).into())), lz4_flex::compress_prepend_size(&encoded))
    }

    /// Checks it against its name.
    pub fn unpack(name: Name, packed: &[u8]) -> Result<Self> {
        let unpacked = || {
            let (size, compressed) = lz4_flex::block::uncompressed_size(packed).ok()?;
            (size as u64 <= compressed.len() as u64 * MAX_RATIO).then_some(())?;
            let encoded = lz4_flex::decompress(compressed, size).ok()?;
            (blake3::hash(&encoded) == name.0).then(|| decode(&encoded).ok())?
        };
        unpacked().ok_or_else(lost_blob)
    }
}
