//! The object store. It reads loose and packed objects, and writes loose ones.

mod commit_graph;
pub mod object;
pub mod pack_writer;
pub mod tree;
mod withheld;

use std::cell::{OnceCell, RefCell};

use commit_graph::CommitGraph;
pub use commit_graph::Outline;
use flate2::{Compress, Compression, FlushCompress, Status};
pub use object::{Commit, Signature, Tag};
pub use wardian_gitpack::{Id, Kind, Object};
use wardian_gitpack::{Limits, Pack};
use withheld::Withheld;

use crate::prelude::*;
use crate::sys::Open;

#[derive(Default)]
pub struct Store {
    /// Its own, and then those that it borrows from.
    directories: Vec<String>,
    /// The commits whose parents a shallow clone lacks.
    pub shallow: HashSet<Id>,
    packs: OnceCell<RefCell<Vec<Pack>>>,
    graph: OnceCell<RefCell<CommitGraph>>,
    outlines: RefCell<HashMap<Id, Rc<Outline>>>,
    /// Files of the work tree and other things that are compared but never stored.
    unstored: RefCell<HashMap<Id, Object>>,
    commits: RefCell<HashMap<Id, Rc<Commit>>>,
    /// The loose objects, by their first byte.
    listings: RefCell<HashMap<u8, Rc<[Id]>>>,
    deflater: RefCell<Option<Compress>>,
    withheld: RefCell<Option<Rc<Withheld>>>,
}

impl Store {
    pub fn open(git_directory: &str) -> Self {
        let own = format!("{git_directory}/objects");
        let lines =
            |path: String| disk::read_text(&path).unwrap_or_default().lines().map(String::from).collect::<Vec<_>>();
        let borrowed = lines(format!("{own}/info/alternates")).into_iter().map(|line| path::join(&own, &line));
        let shallow = lines(format!("{git_directory}/shallow")).iter().filter_map(|line| Id::parse(line)).collect();
        Self { directories: [own.clone()].into_iter().chain(borrowed).collect(), shallow, ..Self::default() }
    }

    pub fn packs(&self) -> std::cell::RefMut<'_, Vec<Pack>> {
        let open = |index: String| {
            let data = format!("{}.pack", index.strip_suffix(".idx")?);
            Pack::new(sys::open(&index, Open::Read, 0).ok()?, sys::open(&data, Open::Read, 0).ok()?, Limits::default())
        };
        let files = |it: &String| {
            disk::names(&format!("{it}/pack")).iter().map(|name| format!("{it}/pack/{name}")).collect::<Vec<_>>()
        };
        let load = || {
            let mut packs: Vec<_> = self.directories.iter().flat_map(files).filter_map(open).collect();
            packs.sort_by_key(|pack| std::cmp::Reverse(pack.count));
            packs.into()
        };
        self.packs.get_or_init(load).borrow_mut()
    }

    pub fn loose_paths(&self, id: Id) -> impl Iterator<Item = String> {
        let hex = id.to_string();
        self.directories.iter().map(move |directory| format!("{directory}/{}/{}", &hex[..2], &hex[2..]))
    }

    pub fn has(&self, id: Id) -> bool {
        self.packs().iter_mut().any(|pack| pack.offset_of(id).is_some())
            || self.loose_paths(id).any(|it| disk::exists(&it))
    }

    pub fn find(&self, id: Id) -> Result<Option<Object>> {
        if let Some(object) = self.unstored.borrow().get(&id) {
            return Ok(Some(object.clone()));
        }
        match self.find_stored(id) {
            Ok(Some(object)) => Ok(Some(object)),
            failure => self.withheld().find(id).unwrap_or(failure),
        }
    }

    fn withheld(&self) -> Rc<Withheld> {
        self.withheld.borrow_mut().get_or_insert_with(|| Withheld::load(&self.directories).into()).clone()
    }

    pub fn withholds_any(&self) -> bool {
        !self.withheld().is_empty()
    }

    /// Whether a mount keeps this blob from the sandbox.
    pub fn withholds(&self, id: Id) -> bool {
        self.withheld().has(id) && self.find(id).is_err()
    }

    /// For commands that go on without the file at `path` if this version of it is withheld. It says so.
    pub fn passes_over(&self, id: Id, path: &str) -> bool {
        self.withholds(id) && {
            self.withheld().warn(path);
            true
        }
    }

    /// Has this store borrow from a mounted one, so that it lacks nothing although it cannot copy all.
    pub fn borrow_from(&self, lender: &Self) -> Result {
        let Some(own) = self.directories.first() else { fatal!("not a git repository") };
        if disk::is_mounted(own) {
            fatal!("the history has files that the mount withholds, so it can be copied only to outside mounts");
        }
        self.withheld.replace(Some(Withheld::load(&[&self.directories[..], &lender.directories].concat()).into()));
        let new = lender.directories.iter().filter(|directory| !self.directories.contains(directory));
        disk::append(&format!("{own}/info/alternates"), &new.map(|it| format!("{it}\n")).collect::<String>())
    }

    fn find_stored(&self, id: Id) -> Result<Option<Object>> {
        let corrupt = || Error::fatal(format!("object {id} is corrupt"));
        for pack in self.packs().iter_mut() {
            if let Some(offset) = pack.offset_of(id) {
                return pack.read(offset).map(Some).ok_or_else(corrupt);
            }
        }
        for path in self.loose_paths(id) {
            if let Some(compressed) = disk::read_if_present(&path)? {
                return Object::from_loose(&compressed, usize::MAX).map(Some).ok_or_else(corrupt);
            }
        }
        Ok((id == Id::EMPTY_TREE).then(|| Object { kind: Kind::Tree, data: Rc::default() }))
    }

    pub fn read(&self, id: Id) -> Result<Object> {
        self.find(id)?.ok_or_else(|| Error::fatal(format!("bad object {id}")))
    }

    pub fn read_as(&self, id: Id, kind: Kind) -> Result<Rc<Vec<u8>>> {
        let object = self.read(id)?;
        if object.kind != kind {
            fatal!("object {id} is a {}, not a {}", object.kind.name(), kind.name());
        }
        Ok(object.data)
    }

    pub fn blob(&self, id: Id) -> Result<Rc<Vec<u8>>> {
        self.read_as(id, Kind::Blob)
    }

    pub fn commit(&self, id: Id) -> Result<Rc<Commit>> {
        if let Some(commit) = self.commits.borrow().get(&id) {
            return Ok(commit.clone());
        }
        let Some(mut commit) = Commit::parse(id, &self.read_as(id, Kind::Commit)?) else { fatal!("bad commit {id}") };
        if self.shallow.contains(&id) {
            commit.parents.clear();
        }
        Ok(self.commits.borrow_mut().entry(id).or_insert(commit.into()).clone())
    }

    /// Quicker than [`Store::commit`], where git has written a graph.
    pub fn outline(&self, id: Id) -> Result<Rc<Outline>> {
        if let Some(outline) = self.outlines.borrow().get(&id) {
            return Ok(outline.clone());
        }
        let open = || self.directories.first().filter(|_| self.shallow.is_empty()).map(|it| CommitGraph::open(it));
        let listed = self.graph.get_or_init(|| open().unwrap_or_default().into()).borrow_mut().find(id);
        let read = || self.commit(id).map(|it| Outline { tree: it.tree, parents: it.parents.clone(), date: it.date() });
        let outline = Rc::new(listed.map_or_else(read, Ok)?);
        self.outlines.borrow_mut().insert(id, outline.clone());
        Ok(outline)
    }

    /// The empty tree for no commit.
    pub fn tree_of(&self, commit: Option<Id>) -> Result<Id> {
        commit.map_or(Ok(Id::EMPTY_TREE), |id| Ok(self.outline(id)?.tree))
    }

    pub fn files_of(&self, commit: Option<Id>) -> Result<Files> {
        tree::flatten(self, self.tree_of(commit)?)
    }

    /// Follows tags to what they name.
    pub fn peel(&self, mut id: Id) -> Result<(Id, Kind)> {
        let mut seen = HashSet::new();
        while !self.commits.borrow().contains_key(&id) {
            match self.read(id)? {
                Object { kind: Kind::Tag, data } if seen.insert(id) => id = Tag::parse(&data).target,
                object => return Ok((id, object.kind)),
            }
        }
        Ok((id, Kind::Commit))
    }

    pub fn peel_to_commit(&self, id: Id) -> Option<Id> {
        self.peel(id).ok().filter(|(_, kind)| *kind == Kind::Commit).map(|(id, _)| id)
    }

    /// Makes a blob readable by its id for the life of this process, without writing anything.
    pub fn hold(&self, data: Vec<u8>) -> Id {
        self.hold_as(Kind::Blob, data)
    }

    pub fn hold_as(&self, kind: Kind, data: Vec<u8>) -> Id {
        let id = Id::of(kind, &data);
        self.unstored.borrow_mut().insert(id, Object { kind, data: data.into() });
        id
    }

    /// Writes a blob that may only have been held.
    pub fn keep(&self, id: Id) -> Result {
        let held = self.unstored.borrow().get(&id).cloned();
        held.map_or(Ok(()), |object| self.write(object.kind, &object.data).map(drop))
    }

    /// An object gets its name only once it is whole.
    pub fn write(&self, kind: Kind, data: &[u8]) -> Result<Id> {
        let id = Id::of(kind, data);
        let Some(path) = self.loose_paths(id).next() else { fatal!("not a git repository") };
        if !self.has(id) {
            let temporary = format!("{}/tmp_obj_{}", path::parent(&path), sys::process_id());
            let compressed = self.deflate(&[kind.header(data.len()).as_bytes(), data].concat())?;
            let write = || disk::write_as(&temporary, &compressed, Open::New, 0o444);
            // A process with our number may have been stopped here.
            let written =
                write().or_else(|error| sys::remove_file(&temporary).map_err(|_| error).and_then(|()| write()));
            written.and_then(|()| sys::rename(&temporary, &path)).context("unable to write object", &path)?;
            self.listings.borrow_mut().remove(&id.0[0]);
        }
        Ok(id)
    }

    pub fn write_commit(&self, commit: &Commit) -> Result<Id> {
        if commit.message.contains('\0') {
            fatal!("a NUL byte in commit log message not allowed.");
        }
        self.write(Kind::Commit, &text::encode(&commit.to_text()))
    }

    /// One compressor serves for all, since making it costs more than most objects do.
    pub fn deflate(&self, data: &[u8]) -> Result<Vec<u8>> {
        let mut deflater = self.deflater.borrow_mut();
        let deflater = deflater.get_or_insert_with(|| Compress::new(Compression::fast(), true));
        deflater.reset();
        let mut compressed = Vec::with_capacity(data.len() / 2 + 64);
        loop {
            let rest = &data[deflater.total_in() as usize..];
            match deflater.compress_vec(rest, &mut compressed, FlushCompress::Finish).map_err(Error::fatal)? {
                Status::StreamEnd => return Ok(compressed),
                _ => compressed.reserve(compressed.len()),
            }
        }
    }

    pub fn loose(&self, first: u8) -> Rc<[Id]> {
        let list = || {
            let names = self.directories.iter().flat_map(|directory| disk::names(&format!("{directory}/{first:02x}")));
            names.filter_map(|name| Id::parse(&format!("{first:02x}{name}"))).collect()
        };
        self.listings.borrow_mut().entry(first).or_insert_with(list).clone()
    }

    pub fn all(&self) -> BTreeSet<Id> {
        let mut all: BTreeSet<_> = (0..=255).flat_map(|first| self.loose(first).to_vec()).collect();
        self.packs().iter_mut().for_each(|pack| all.extend((0..pack.count).map_while(|at| pack.id_at(at))));
        all
    }

    /// Includes the ids that sort next to `id`.
    fn neighbours(&self, id: Id) -> Vec<Id> {
        let mut near = self.loose(id.0[0]).to_vec();
        for pack in self.packs().iter_mut() {
            let position = pack.search(id).unwrap_or_default();
            near.extend((position.saturating_sub(1)..position.saturating_add(3)).filter_map(|at| pack.id_at(at)));
        }
        near
    }

    pub fn starting_with(&self, hex: &str) -> BTreeSet<Id> {
        let Some(start) = Id::parse_prefix(hex) else { return BTreeSet::new() };
        self.neighbours(start).into_iter().filter(|id| id.shared_digits(start) >= hex.len()).collect()
    }

    /// At least `length` digits, and as many as tell it from all others.
    pub fn abbreviate(&self, id: Id, length: usize) -> String {
        let others = self.neighbours(id).into_iter().filter(|other| *other != id);
        let needed = others.map(|other| other.shared_digits(id) + 1).max().unwrap_or_default();
        id.to_string()[..needed.max(length).clamp(4, 40)].into()
    }

    /// It grows with the number of packed objects.
    pub fn usual_abbreviation(&self) -> usize {
        let count: u64 = self.packs().iter().map(|pack| u64::from(pack.count)).sum();
        ((u64::BITS - count.leading_zeros()).div_ceil(2) as usize).max(7)
    }

    /// The objects that this one names.
    pub fn links(&self, id: Id, object: &Object) -> Result<Vec<Id>> {
        Ok(match object.kind {
            Kind::Blob => Vec::new(),
            Kind::Tag => vec![Tag::parse(&object.data).target],
            Kind::Commit => self.commit(id).map(|commit| [&[commit.tree], &commit.parents[..]].concat())?,
            Kind::Tree => {
                let items = tree::entries(self, id)?.into_iter().map(|(_, item)| item);
                items.filter(|item| item.mode != tree::SUBMODULE).map(|item| item.id).collect()
            }
        })
    }
}
