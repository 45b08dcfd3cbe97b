//! Keeps the committed versions of hidden files and likely secrets from scripts, and lets git work with the rest.
//!
//! Such a blob's loose file is refused, and its bytes in a pack read as zeros. Whatever else in the store could hold a
//! copy is refused too. If the store cannot be searched, all of it is. Two kinds of file that no listing shows tell the
//! sandbox's git of this:
//!
//! - `objects/mount-withheld` has a line for each withheld id, or `*` for all.
//! - `objects/mount-blob-ID` has the content of a blob that is not withheld, since a pack may hold it as a delta on one
//!   that is, as it often does `.env.example`.
//!
//! While anything is withheld, scripts may only add loose objects to the store. One that could remove a commit would
//! hide a version from the next search, and one that could write a pack's index could have a secret copied out.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use wardian_gitpack::{Id, Kind};
use wardian_protocol::mount::SECRET;

use super::objects::{Objects, PackName, is_loose_directory, loose_id};
use super::present::Present;
use super::tracked::has_name;
use crate::lock;
use crate::mount::{Entry, Guard};

const LIST: &str = "mount-withheld";
const BLOB: &str = "mount-blob-";
/// The files beside packs that say only where objects are.
const PACK_NOTES: [&str; 7] = ["idx", "rev", "bitmap", "keep", "promisor", "mtimes", "midx"];

/// The survey of each store that this run has used.
#[derive(Default)]
pub(in crate::mount) struct Withheld {
    surveys: Mutex<HashMap<PathBuf, Arc<Survey>>>,
    /// A blob is asked about, and then read in pieces.
    last_blob: Mutex<Option<(PathBuf, Arc<[u8]>)>>,
}

enum Survey {
    /// The repository has no file that the mount keeps from scripts.
    Needless,
    Failed,
    Done(Findings),
}

#[derive(Default)]
struct Findings {
    /// Only those that the store has.
    blobs: HashSet<Id>,
    list: Arc<[u8]>,
    /// All that the store had. Anything else has not been searched.
    loose: HashSet<Id>,
    packs: HashMap<PackName, Arc<[Range<u64>]>>,
}

/// The parts of a pack that read as zeros, in order.
pub(in crate::mount) struct Blanks(Arc<[Range<u64>]>);

impl Blanks {
    pub fn apply(&self, offset: u64, data: &mut [u8]) {
        let end = offset.saturating_add(data.len() as u64);
        let later = &self.0[self.0.partition_point(|blank| blank.end <= offset)..];
        for blank in later.iter().take_while(|blank| blank.start < end) {
            data[(blank.start.max(offset) - offset) as usize..(blank.end.min(end) - offset) as usize].fill(0);
        }
    }
}

/// A path in or at an object store.
struct Place<'a> {
    store: PathBuf,
    /// `None` in the store of git-lfs beside it, which holds whole files.
    inner: Option<&'a Path>,
}

impl Withheld {
    /// Whether a look at `path` may have to search or unpack.
    pub fn may_be_slow(&self, guard: &Guard, path: &Path, is_read: bool) -> bool {
        let is_unsurveyed = |place: Place| !lock(&self.surveys).contains_key(&place.store);
        let is_made_up = made_up_name(path).is_some();
        (is_read || is_made_up) && self.locate(guard, path).is_some_and(|place| is_made_up || is_unsurveyed(place))
    }

    /// The content of `path`, if it is one of the files that tell git what is withheld.
    pub fn made_up(&self, guard: &Guard, path: &Path) -> Option<Arc<[u8]>> {
        let name = made_up_name(path)?;
        let store = self.locate(guard, path).filter(|place| place.inner == Some(name.as_ref()))?.store;
        let survey = self.survey(guard, &store);
        let findings = match &*survey {
            Survey::Failed if name == LIST => return Some(b"*\n".as_slice().into()),
            Survey::Done(findings) if !findings.blobs.is_empty() => findings,
            _ => return None,
        };
        let Some(hex) = name.strip_prefix(BLOB) else { return Some(findings.list.clone()) };
        let id = Id::parse(hex).filter(|id| !findings.blobs.contains(id))?;
        if let Some((_, data)) = lock(&self.last_blob).as_ref().filter(|(last, _)| last == path) {
            return Some(data.clone());
        }
        let mut objects = Objects::open(&guard.mount.files, &store)?;
        objects.loose.clear();
        objects.packs.retain(|(name, _)| findings.packs.contains_key(name));
        let blob = objects.read(id)?.filter(|blob| Id::of(Kind::Blob, &blob.data) == id)?;
        Some(lock(&self.last_blob).insert((path.into(), blob.data[..].into())).1.clone())
    }

    /// Whether the file at `path` may be read, and what of it may not.
    pub fn check_read(&self, guard: &Guard, path: &Path, entry: &Entry) -> Result<Option<Blanks>, u8> {
        let Some(Place { store, inner }) = self.locate(guard, path) else { return Ok(None) };
        let judge = |survey: &Survey| match survey {
            Survey::Needless => Some(Ok(None)),
            Survey::Failed => Some(Err(SECRET)),
            Survey::Done(findings) => findings.judge(inner, entry),
        };
        let judge_anew = || {
            lock(&self.surveys).remove(&store);
            judge(&self.survey(guard, &store))
        };
        judge(&self.survey(guard, &store)).or_else(judge_anew).unwrap_or(Err(SECRET))
    }

    /// Whether `path` is in a store that scripts may only add to.
    pub fn is_protected(&self, guard: &Guard, path: &Path) -> bool {
        self.locate(guard, path).is_some_and(|place| self.withholds_any(guard, &place.store))
    }

    /// Whether `path` is in such a store, and is no place for a loose object.
    pub fn forbids_change(&self, guard: &Guard, path: &Path) -> bool {
        let Some(Place { store, inner }) = self.locate(guard, path) else { return false };
        let first = inner.and_then(|inner| inner.iter().next()?.to_str());
        !first.is_some_and(is_loose_directory) && self.withholds_any(guard, &store)
    }

    /// Whether versions of the file at `path` are withheld. Moved, it might not lead the next search to them.
    pub fn has_versions(&self, guard: &Guard, path: &Path) -> bool {
        path.ancestors().skip(1).any(|top| {
            let (store, inner) = (top.join(".git/objects"), path.strip_prefix(top).unwrap_or(path));
            guard.mount.files.stat(&store).is_ok()
                && self.is_protected(guard, &store)
                && lock(&guard.mount.searched.of(&store)).paths.contains(inner)
        })
    }

    fn withholds_any(&self, guard: &Guard, store: &Path) -> bool {
        match &*self.survey(guard, store) {
            Survey::Needless => false,
            Survey::Failed => true,
            Survey::Done(findings) => !findings.blobs.is_empty(),
        }
    }

    /// The outermost store around `path`, unless `show` names it.
    fn locate<'a>(&self, guard: &Guard, path: &'a Path) -> Option<Place<'a>> {
        let may_be_named = |name: &[u8]| name.eq_ignore_ascii_case(b"objects") || name.eq_ignore_ascii_case(b"lfs");
        let spelling = path.as_os_str().as_encoded_bytes();
        if spelling.is_ascii() && !spelling.split(|byte| b"/\\".contains(byte)).any(may_be_named) {
            return None;
        }
        let place = |directory: &Path| {
            let store = directory.with_file_name("objects");
            let is_store = lock(&self.surveys).contains_key(&store) || is_git_directory(guard, store.parent()?);
            let inner = path.strip_prefix(directory).ok().filter(|_| has_name(directory, &["objects"]));
            is_store.then_some(Place { store, inner })
        };
        let outermost = path.ancestors().filter(|it| has_name(it, &["objects", "lfs"])).filter_map(place).last();
        outermost.filter(|place| !guard.mount.rules.shows(&place.store))
    }

    fn survey(&self, guard: &Guard, store: &Path) -> Arc<Survey> {
        let known = lock(&self.surveys).get(store).cloned();
        known.unwrap_or_else(|| {
            let survey = Arc::new(Survey::of(guard, store).unwrap_or(Survey::Failed));
            lock(&self.surveys).insert(store.into(), survey.clone());
            survey
        })
    }
}

fn made_up_name(path: &Path) -> Option<&str> {
    path.file_name()?.to_str().filter(|name| *name == LIST || name.starts_with(BLOB))
}

/// By what a script cannot remove: the name `.git`, a `HEAD` outside one, or a `config` inside one.
fn is_git_directory(guard: &Guard, directory: &Path) -> bool {
    let has = |name| guard.mount.files.stat(&directory.join(name)).is_ok();
    let whole = guard.mount.host_path.as_deref().unwrap_or("".as_ref()).join(directory);
    has_name(&whole, &[".git"]) || has("HEAD") || (whole.ancestors().any(|it| has_name(it, &[".git"])) && has("config"))
}

impl Survey {
    fn of(guard: &Guard, store: &Path) -> Option<Self> {
        if guard.mount.files.stat(store).is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound) {
            return Some(Self::Done(Findings::default()));
        }
        let (present, versions) = (Present::find(guard, store.parent()?), guard.mount.searched.of(store));
        let mut versions = lock(&versions);
        if present.scope.is_empty() && versions.blobs.is_empty() {
            return Some(Self::Needless);
        }
        let mut objects = Objects::open(&guard.mount.files, store)?;
        versions.update(guard, &present, &mut objects)?;

        let staged = present.staged.iter().filter(|(_, id)| versions.blobs.contains(id));
        let shown = staged.filter(|(path, id)| present.scope.shows(guard, path, *id)).map(|(_, id)| *id);
        let shown: HashSet<_> = shown.chain([Id::of(Kind::Blob, b"")]).collect();
        let mut findings = Findings::default();
        for (name, pack) in &mut objects.packs {
            let places = versions.places_in(name, pack)?.iter().filter(|(id, _)| !shown.contains(id));
            findings.blobs.extend(places.clone().map(|(id, _)| *id));
            findings.packs.insert(name.clone(), places.map(|(_, bytes)| bytes.clone()).collect());
        }
        findings.blobs.extend(versions.blobs.intersection(&objects.loose).filter(|id| !shown.contains(id)));
        findings.list = findings.blobs.iter().flat_map(|id| format!("{id}\n").into_bytes()).collect();
        Some(Self::Done(Findings { loose: objects.loose, ..findings }))
    }
}

impl Findings {
    /// `None` for what has appeared since.
    fn judge(&self, inner: Option<&Path>, entry: &Entry) -> Option<Result<Option<Blanks>, u8>> {
        let refuse_if = |is_refused| Some(if is_refused { Err(SECRET) } else { Ok(None) });
        let Some(inner) = inner else { return refuse_if(!self.blobs.is_empty()) };
        let (name, extension) = (inner.file_name()?, inner.extension().and_then(|it| it.to_str()).unwrap_or_default());
        let is_beside_packs = inner.starts_with("pack");
        if let Some(id) = loose_id(inner) {
            refuse_if(self.blobs.contains(&id)).filter(|_| self.loose.contains(&id))
        } else if inner.parent() == Some("pack".as_ref()) && extension == "pack" {
            let blanks = self.packs.get(&PackName { file: name.into(), size: entry.size })?;
            Some(Ok((!blanks.is_empty()).then(|| Blanks(blanks.clone()))))
        } else {
            let is_note = PACK_NOTES.contains(&extension) || name.as_encoded_bytes().starts_with(b"multi-pack-index");
            refuse_if(!(inner.starts_with("info") || (is_beside_packs && is_note)))
        }
    }
}
