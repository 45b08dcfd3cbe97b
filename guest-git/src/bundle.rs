//! Bundles: a list of references and a pack, in one file.

use std::io::Read;

use wardian_gitpack::{apply_delta, take_offset};

use crate::prelude::*;
use crate::refs::Refs;
use crate::store::pack_writer;

const SIGNATURES: [&str; 2] = ["# v2 git bundle\n", "# v3 git bundle\n"];
const OFFSET_DELTA: u8 = 6;
const ID_DELTA: u8 = 7;
const PACK_HEADER: usize = 12;

pub struct Bundle {
    path: String,
    /// The commits that it builds on and does not hold.
    pub prerequisites: Vec<Id>,
    pub references: Vec<(String, Id)>,
    pack: Vec<u8>,
}

enum Base {
    None(Kind),
    Offset(usize),
    Id(Id),
}

/// Takes one object, or one delta, off the front of a pack's `rest`, which starts at `offset`.
fn take_entry(rest: &mut &[u8], offset: usize) -> Option<(Base, Vec<u8>)> {
    let form = rest.first()? >> 4 & 7;
    while rest.split_off_first()? & 0x80 != 0 {}
    let base = match form {
        OFFSET_DELTA => Base::Offset(offset.checked_sub(take_offset(rest)?.try_into().ok()?)?),
        ID_DELTA => Base::Id(Id::from_bytes(rest.split_off(..20)?)?),
        _ => Base::None(*Kind::ALL.get(usize::from(form).checked_sub(1)?)?),
    };
    let mut data = Vec::new();
    flate2::bufread::ZlibDecoder::new(rest).read_to_end(&mut data).ok()?;
    Some((base, data))
}

/// Makes `store` hold each object of a pack that has no index. Git writes a base before its deltas.
fn unpack(pack: &[u8], store: &Store) -> Option<()> {
    let (body, checksum) = pack.split_last_chunk().filter(|_| pack.starts_with(b"PACK"))?;
    let mut rest = body.get(PACK_HEADER..).filter(|_| Id::checksum(body).0 == *checksum)?;
    let mut ids = BTreeMap::new();
    while !rest.is_empty() {
        let offset = body.len() - rest.len();
        let (base, data) = take_entry(&mut rest, offset)?;
        let patched = |base| {
            let base = store.read(base).ok()?;
            Some(store.hold_as(base.kind, apply_delta(&base.data, &data, usize::MAX)?))
        };
        let id = match base {
            Base::None(kind) => store.hold_as(kind, data),
            Base::Offset(offset) => patched(*ids.get(&offset)?)?,
            Base::Id(id) => patched(id)?,
        };
        ids.insert(offset, id);
    }
    Some(())
}

impl Bundle {
    /// `None` if there is no bundle at `path`.
    pub fn read(path: &str) -> Option<Self> {
        let mut data = disk::read(path).ok()?;
        let pack = data.split_off(memchr::memmem::find(&data, b"\n\n")? + 2);
        let (header, mut prerequisites, mut references) = (text::decode(&data), Vec::new(), Vec::new());
        let lines = SIGNATURES.iter().find_map(|signature| header.strip_prefix(signature))?.lines();
        for line in lines.filter(|line| !line.is_empty() && *line != "@object-format=sha1") {
            let (id, name) = line.split_once(' ').unwrap_or((line, ""));
            match id.strip_prefix('-') {
                Some(id) => prerequisites.push(Id::parse(id)?),
                None => references.push((name.into(), Id::parse(id)?)),
            }
        }
        Some(Self { path: path.into(), prerequisites, references, pack })
    }

    pub fn require_prerequisites(&self, store: &Store) -> Result {
        let missing: String =
            self.prerequisites.iter().filter(|id| !store.has(**id)).map(|id| format!("\nerror: {id} ")).collect();
        if missing.is_empty() {
            Ok(())
        } else {
            fail!(1, "error: Repository lacks these prerequisite commits:{missing}")
        }
    }

    /// Makes `store` hold its objects, without writing them.
    pub fn unpack(&self, store: &Store) -> Result {
        self.require_prerequisites(store)?;
        unpack(&self.pack, store).ok_or_else(|| Error::fatal(format!("the pack in '{}' is corrupt", self.path)))
    }

    /// As a repository to read from, with no git directory. It borrows the objects of `receiver`.
    pub fn into_repo(self, receiver: &Repo) -> Result<Repo> {
        let mut repo = Repo::default();
        if receiver.exists() {
            repo.store = Store::open(&receiver.shared);
        }
        self.unpack(&repo.store)?;
        let references = BTreeMap::from_iter(self.references);
        // A bundle has only the head's value, so the branch is a guess.
        let usual = format!("refs/heads/{}", receiver.config.get("init.defaultbranch").unwrap_or("master".into()));
        let is_head =
            |name: &&String| name.starts_with("refs/heads/") && references.get(*name) == references.get("HEAD");
        let head = references.keys().filter(is_head).rev().min_by_key(|name| **name != usual).cloned();
        repo.refs = Refs::fixed(&self.path, references, head);
        Ok(repo)
    }
}

/// A bundle of `commits`, with what their parents outside it lack.
pub fn write(store: &Store, references: &[(String, Id)], commits: &[Rc<Commit>]) -> Result<Vec<u8>> {
    let (mut header, mut pending) = (SIGNATURES[0].to_owned(), Vec::new());
    let own: HashSet<_> = commits.iter().map(|commit| commit.id).collect();
    let mut seen = HashSet::new();
    for parent in commits.iter().flat_map(|commit| &commit.parents).filter(|id| !own.contains(*id)) {
        if seen.insert(*parent) {
            let parent = store.commit(*parent)?;
            header += &format!("-{} {}\n", parent.id, parent.subject());
            seen.extend(tree::flatten(store, parent.tree)?.values().map(|item| item.id));
        }
    }
    for (name, id) in references {
        header += &format!("{id} {name}\n");
        pending.push(*id);
    }
    let mut objects = BTreeSet::new();
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            objects.insert(id);
            pending.extend(store.links(id, &store.read(id)?)?);
        }
    }
    Ok([&*text::encode(&header), b"\n", &pack_writer::write(store, &objects)?.0].concat())
}
