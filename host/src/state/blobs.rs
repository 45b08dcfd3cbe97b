//! The files that a guest has left with the host, as a tree of blobs.
//!
//! Every name that the guest holds can be reached from the root, which changes only when an export is committed. So a
//! rollback needs nothing of this, and a suspended run needs only the root. Loads are journalled like any answer.
//!
//! A store shares blobs between sessions, so a guest may load or link only those of its own tree.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use wardian_protocol::blob::{BLOCK, MAX_BATCH, Name, Request};
use wardian_protocol::{ByteBuf, decode, encode};

use super::blob::{Blob, BlobLink, lost_blob};
use super::damaged;
use crate::{Error, Limits, Result};

/// What keeping one costs, besides its data.
const OVERHEAD: u64 = 128;

/// Compressed blobs, by name.
pub(crate) type Packed = HashMap<Name, Arc<[u8]>>;

/// Where the blobs are that are not in memory.
pub(crate) trait BlobSource: Send + Sync {
    /// The compressed form of each.
    fn read(&self, names: &[Name]) -> Result<Vec<Vec<u8>>>;
}

#[derive(Clone, Default)]
pub(crate) struct Blobs {
    pub root: Option<BlobLink>,
    /// Those that the source may lack.
    pub in_memory: Packed,
    pub source: Option<Arc<dyn BlobSource>>,
    /// Those that have been seen to be in the tree.
    known: HashMap<Name, BlobLink>,
    knows_all: bool,
    export: Option<Export>,
}

/// An export that puts the files in blobs.
#[derive(Clone, Default)]
struct Export {
    bytes: u64,
    root: Option<BlobLink>,
}

fn refused(why: &str) -> Error {
    Error::Stored(why.into())
}

impl Blobs {
    /// The tree under `root`, of which only that is read.
    #[cfg(feature = "store")]
    pub fn open(source: Arc<dyn BlobSource>, root: Option<Name>) -> Result<Self> {
        let mut blobs = Self { source: Some(source), ..Self::default() };
        blobs.set_root(root).map(|()| blobs)
    }

    fn set_root(&mut self, root: Option<Name>) -> Result<()> {
        self.root = self.load(root.as_slice())?.pop().zip(root).map(|(blob, name)| blob.link(name));
        Ok(())
    }

    /// No files, and the same source.
    pub fn emptied(&self) -> Self {
        Self { source: self.source.clone(), ..Self::default() }
    }

    /// Answers the guest.
    pub fn serve(&mut self, request: Request, limits: &Limits) -> Result<Vec<u8>> {
        match request {
            Request::Load(names) => {
                let links = self.require_known(&names)?;
                let is_block = |link: &BlobLink| link.bytes <= BLOCK as u64;
                if links.len() > MAX_BATCH || (links.len() > 1 && !links.iter().all(is_block)) {
                    return Err(refused("the guest asked for too much of its files at once"));
                }
                Ok(encode(&Vec::from_iter(self.load(&names)?.into_iter().map(|blob| blob.data))))
            }
            Request::AreWanted => self.export().map(|_| Vec::new()),
            Request::Store { links, data } => Ok(encode(&self.add(&links, data, limits)?.name)),
            Request::Finish(links) => {
                let root = (!links.is_empty()).then(|| self.add(&links, ByteBuf::new(), limits)).transpose()?;
                self.export()?.root = root;
                Ok(Vec::new())
            }
        }
    }

    fn export(&mut self) -> Result<&mut Export> {
        self.export.as_mut().ok_or_else(|| refused("files are stored only while a session is saved"))
    }

    fn add(&mut self, links: &[Name], data: ByteBuf, limits: &Limits) -> Result<BlobLink> {
        // What is new in one save was all in the guest's memory.
        let (max_new, export) = (limits.memory.saturating_mul(2), self.export()?);
        export.bytes += OVERHEAD + (data.len() + size_of_val(links)) as u64;
        let has_room = export.bytes <= max_new;
        let (link, packed) = Blob { links: self.require_known(links)?, data }.pack();
        if !has_room || link.bytes > limits.file_bytes.saturating_add(max_new) {
            return Err(refused("the session is larger than its limits allow"));
        }
        self.known.insert(link.name, link);
        self.in_memory.insert(link.name, packed.into());
        Ok(link)
    }

    /// A run that was suspended in another process has names that this one has not seen yet.
    fn require_known(&mut self, names: &[Name]) -> Result<Vec<BlobLink>> {
        if !self.knows_all && !names.iter().all(|name| self.known.contains_key(name)) {
            let tree = self.walk(|_| true)?;
            self.known.extend(tree);
            self.knows_all = true;
        }
        let links = names.iter().map(|name| self.known.get(name).copied()).collect::<Option<_>>();
        links.ok_or_else(|| refused("the guest asked for files that are not its own"))
    }

    fn load(&mut self, names: &[Name]) -> Result<Vec<Blob>> {
        let blobs = names.iter().zip(self.read(names)?).map(|(&name, packed)| Blob::unpack(name, &packed));
        let blobs = blobs.collect::<Result<Vec<_>>>()?;
        self.known.extend(blobs.iter().flat_map(|blob| &blob.links).map(|link| (link.name, *link)));
        Ok(blobs)
    }

    fn read(&self, names: &[Name]) -> Result<Vec<Arc<[u8]>>> {
        let absent = Vec::from_iter(names.iter().copied().filter(|name| !self.in_memory.contains_key(name)));
        let source = self.source.as_ref().filter(|_| !absent.is_empty());
        let mut fetched = source.map(|source| source.read(&absent)).transpose()?.into_iter().flatten();
        let take = |name| self.in_memory.get(name).cloned().or_else(|| fetched.next().map(Arc::from));
        names.iter().map(take).collect::<Option<_>>().ok_or_else(lost_blob)
    }

    /// What the root leads to, by way of the blobs that `enters` allows.
    fn walk(&self, enters: impl Fn(&Name) -> bool) -> Result<HashMap<Name, BlobLink>> {
        let (mut found, mut pending) = (HashMap::new(), Vec::from_iter(self.root));
        while let Some(link) = pending.pop() {
            if found.insert(link.name, link).is_none() && !link.is_leaf && enters(&link.name) {
                for packed in self.read(&[link.name])? {
                    pending.extend(Blob::unpack(link.name, &packed)?.links);
                }
            }
        }
        Ok(found)
    }

    /// Says how the next export is to give the files.
    pub fn begin_export(&mut self, uses_blobs: bool) {
        self.export = uses_blobs.then(Export::default);
    }

    /// Takes on the export's tree if it was committed, and lets go of what only another tree has.
    pub fn end_export(&mut self, is_committed: bool) -> Result<()> {
        let Some(export) = self.export.take() else { return Ok(()) };
        if is_committed {
            self.root = export.root;
        }
        let tree = self.walk(|name| self.in_memory.contains_key(name))?;
        self.in_memory.retain(|name, _| tree.contains_key(name));
        Ok(())
    }

    /// The source now has the whole tree, and no longer has `freed`.
    #[cfg(feature = "store")]
    pub fn set_saved(&mut self, freed: &[Name]) {
        self.in_memory = Packed::new();
        freed.iter().for_each(|name| _ = self.known.remove(name));
    }

    /// A copy that has every blob in memory, so that it outlives the session. Copies share them.
    pub fn detached(&mut self) -> Result<Self> {
        let absent = Vec::from_iter(self.walk(|_| true)?.into_keys().filter(|name| !self.in_memory.contains_key(name)));
        for names in absent.chunks(MAX_BATCH) {
            let packed = self.read(names)?;
            self.in_memory.extend(names.iter().copied().zip(packed));
        }
        Ok(Self { source: None, export: None, ..self.clone() })
    }

    /// The whole tree, for a snapshot. `None` if it is empty.
    pub fn to_bytes(&self) -> Result<Option<Vec<u8>>> {
        let Some(root) = self.root else { return Ok(None) };
        let whole = self.clone().detached()?.in_memory;
        let mut blobs = Vec::from_iter(whole.iter().map(|(name, packed)| (name, serde_bytes::Bytes::new(packed))));
        blobs.sort_by_key(|(name, _)| name.0);
        Ok(Some(encode(&(root.name, blobs))))
    }

    /// Refuses a tree that links to anything outside it, which a store might have of another session's.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (root, blobs): (Name, Vec<(Name, &[u8])>) = decode(bytes).map_err(|_| damaged("blobs"))?;
        let names = HashSet::<_>::from_iter(blobs.iter().map(|(name, _)| *name));
        for &(name, packed) in &blobs {
            let links = Blob::unpack(name, packed)?.links;
            links.iter().all(|link| names.contains(&link.name)).then_some(()).ok_or_else(|| damaged("blobs"))?;
        }
        let in_memory = blobs.into_iter().map(|(name, packed)| (name, packed.into())).collect();
        let mut blobs = Self { in_memory, ..Self::default() };
        blobs.set_root(Some(root)).map(|()| blobs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl BlobSource for Packed {
        fn read(&self, names: &[Name]) -> Result<Vec<Vec<u8>>> {
            Ok(names.iter().map(|name| self[name].to_vec()).collect())
        }
    }

    fn store(blobs: &mut Blobs, links: &[Name], data: &[u8]) -> Result<Name> {
        let limits = Limits { memory: 1000, file_bytes: 1000, ..Limits::default() };
        Ok(blobs.add(links, data.to_vec().into(), &limits)?.name)
    }

    /// A leaf with `data`, under a page, under the root.
    fn tree(data: &[u8]) -> (Blobs, Name) {
        let mut blobs = Blobs::default();
        blobs.begin_export(true);
        let leaf = store(&mut blobs, &[], data).unwrap();
        let page = store(&mut blobs, &[leaf], b"page").unwrap();
        blobs.serve(Request::Finish(vec![page]), &Limits::default()).unwrap();
        blobs.end_export(true).unwrap();
        (blobs, leaf)
    }

    #[test]
    fn a_guest_can_neither_load_nor_link_another_sessions_blob() {
        let ((ours, our_leaf), (theirs, their_leaf)) = (tree(b"ours"), tree(b"theirs"));
        let shared: Packed = ours.in_memory.into_iter().chain(theirs.in_memory).collect();
        let mut blobs = Blobs { source: Some(Arc::new(shared)), root: ours.root, ..Blobs::default() };
        let mut load = |name| blobs.serve(Request::Load(vec![name]), &Limits::default());
        assert_eq!(load(our_leaf).unwrap(), encode(&vec![ByteBuf::from(*b"ours")]));
        assert!(load(their_leaf).is_err());
        blobs.begin_export(true);
        assert!(store(&mut blobs, &[their_leaf], b"").is_err());
        assert!(store(&mut blobs, &[our_leaf], b"").is_ok());
    }

    #[test]
    fn a_guest_stores_only_in_a_save_and_cannot_outgrow_its_limits_over_many() {
        let (mut blobs, mut last) = tree(b"");
        assert!(store(&mut blobs, &[], b"x").is_err());
        let saves = (0..10).map_while(|_| {
            blobs.begin_export(true);
            store(&mut blobs, &[last], &[1; 900]).ok().map(|name| last = name)
        });
        assert_eq!(saves.count(), 3);
    }

    #[test]
    fn a_snapshots_tree_must_be_whole() {
        let (blobs, leaf) = tree(b"data");
        let bytes = blobs.to_bytes().unwrap().unwrap();
        assert_eq!(Blobs::from_bytes(&bytes).unwrap().root, blobs.root);
        let (root, mut parts): (Name, Vec<(Name, ByteBuf)>) = decode(&bytes).unwrap();
        parts.retain(|(name, _)| *name != leaf);
        assert!(Blobs::from_bytes(&encode(&(root, parts))).is_err());
    }
}
