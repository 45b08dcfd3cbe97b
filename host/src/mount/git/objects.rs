//! Reads a mounted repository's object store. `None` always means that it cannot be read, or not within the limits.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wardian_gitpack::{Id, Kind, Limits, Object, Pack};

use crate::mount::{Entry, EntryKind, FileSystem};

const MAX_OBJECT: usize = 32 << 20;
const MAX_OBJECTS: u64 = 4 << 20;
const MAX_PACKS: usize = 512;
/// Shared among the packs, by their sizes.
const CACHE: u64 = 32 << 20;
const WORK: u64 = 16 << 30;

/// A pack's name holds its checksum, so this stands for its content.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct PackName {
    pub file: OsString,
    pub size: u64,
}

pub(super) struct Objects {
    files: Arc<dyn FileSystem>,
    store: PathBuf,
    pub packs: Vec<(PackName, Pack)>,
    pub loose: HashSet<Id>,
    limits: Limits,
}

/// The id that a loose object has, from its path in the store.
pub(super) fn loose_id(inner: &Path) -> Option<Id> {
    let (directory, name) = (inner.parent()?.to_str()?, inner.file_name()?.to_str()?);
    Id::parse(&[directory, name].concat()).filter(|_| is_loose_directory(directory) && is_lower_hex(name))
}

pub(super) fn is_loose_directory(name: &str) -> bool {
    name.len() == 2 && is_lower_hex(name)
}

fn is_lower_hex(name: &str) -> bool {
    name.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

impl Objects {
    /// Loose objects are listed first, so one that is being packed meanwhile is not missed.
    pub fn open(files: &Arc<dyn FileSystem>, store: &Path) -> Option<Self> {
        let list = |inner: &Path| match files.list(&store.join(inner)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Some(Vec::new()),
            listing => listing.ok(),
        };
        let mut loose = HashSet::new();
        for (directory, _) in files.list(store).ok()? {
            if directory.to_str().is_some_and(is_loose_directory) {
                let directory = Path::new(&directory);
                loose.extend(list(directory)?.iter().filter_map(|(name, _)| loose_id(&directory.join(name))));
            }
        }
        let listing = list("pack".as_ref())?;
        let names: HashSet<_> = listing.iter().map(|(name, _)| Path::new(name)).collect();
        let is_pack = |(name, entry): &&(OsString, Entry)| {
            let name = Path::new(name);
            entry.kind == EntryKind::File
                && name.extension().is_some_and(|it| it == "pack")
                && names.contains(&*name.with_extension("idx"))
        };
        let mut packs: Vec<_> = listing.iter().filter(is_pack).collect();
        packs.sort_by_key(|(_, entry)| std::cmp::Reverse(entry.size));

        let limits = Limits::new(MAX_OBJECT, 0, WORK);
        let total = packs.iter().fold(1_u64, |total, (_, entry)| total.saturating_add(entry.size));
        let open = |(name, entry): &(OsString, Entry)| {
            let path = store.join("pack").join(name);
            let source = |path| Reader { files: files.clone(), path, offset: 0 };
            let mut limits = limits.clone();
            limits.cache = (CACHE.saturating_mul(entry.size) / total).max(256 << 10) as usize;
            let pack = Pack::new(source(path.with_extension("idx")), source(path), limits)?;
            Some((PackName { file: name.clone(), size: entry.size }, pack))
        };
        let packs =
            Some(packs).filter(|packs| packs.len() <= MAX_PACKS)?.into_iter().map(open).collect::<Option<_>>()?;
        let objects = Self { files: files.clone(), store: store.into(), packs, loose, limits };
        Some(objects).filter(|objects| objects.count() <= MAX_OBJECTS)
    }

    pub fn count(&self) -> u64 {
        self.packs.iter().map(|(_, pack)| u64::from(pack.count)).sum::<u64>() + self.loose.len() as u64
    }

    /// The inner `None` is for an object that the store lacks, as a shallow or partial clone does.
    pub fn read(&mut self, id: Id) -> Option<Option<Object>> {
        let packed = self.packs.iter_mut().find_map(|(_, pack)| pack.offset_of(id).map(|offset| pack.read(offset)));
        let object = match packed {
            Some(object) => object?,
            None if self.loose.contains(&id) => Object::from_loose(&self.read_loose(id, MAX_OBJECT)?, MAX_OBJECT)?,
            // A lookup also fails once the work is spent.
            None => return self.limits.spend(0).map(|()| None),
        };
        self.limits.spend(object.data.len()).map(|()| Some(object))
    }

    pub fn kind_of_loose(&self, id: Id) -> Option<Kind> {
        Object::kind_of_loose(&self.read_loose(id, 1024)?)
    }

    fn read_loose(&self, id: Id, length: usize) -> Option<Vec<u8>> {
        let hex = id.to_string();
        let data = self.files.read(&self.store.join(&hex[..2]).join(&hex[2..]), 0, length).ok()?;
        self.limits.spend(data.len()).map(|()| data)
    }
}

struct Reader {
    files: Arc<dyn FileSystem>,
    path: PathBuf,
    offset: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.files.read(&self.path, self.offset, buffer.len())?.as_slice().read(buffer)?;
        self.offset = self.offset.saturating_add(length as u64);
        Ok(length)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Start(offset) = to else { return Err(ErrorKind::Unsupported.into()) };
        self.offset = offset;
        Ok(offset)
    }
}
