//! Finds the committed versions of the files that a mount keeps from scripts.
//!
//! Every commit in the store counts, whether or not anything leads to it. Objects never change, so what has been
//! searched is kept for as long as the mount is, and only what is new is searched later. Nothing that was found is
//! forgotten, whatever becomes of the files and the index.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use wardian_gitpack::{Id, Kind, Pack};

use super::objects::{Objects, PackName};
use super::present::{Present, Scope};
use crate::lock;
use crate::mount::Guard;
use crate::mount::rules::checked_path;
use crate::mount::secrets::{self, Suspicion};

/// In a store with more objects, only the directories that hold a withheld file are searched.
const MAX_SEARCHED_WHOLE: u64 = 20_000;
/// For the names, trees and blobs that one search remembers.
const MAX_MEMORY: usize = 192 << 20;
const COST_OF_AN_ID: usize = 64;

/// What has been found in each store of one mount.
#[derive(Default)]
pub(in crate::mount) struct SearchedStores(Mutex<HashMap<PathBuf, Arc<Mutex<Versions>>>>);

impl SearchedStores {
    pub(super) fn of(&self, store: &Path) -> Arc<Mutex<Versions>> {
        lock(&self.0).entry(store.into()).or_default().clone()
    }
}

#[derive(Default)]
pub(super) struct Versions {
    pub blobs: HashSet<Id>,
    /// The files that they are versions of.
    pub paths: HashSet<PathBuf>,
    /// For which these have been searched.
    scope: Scope,
    searched_loose: HashSet<Id>,
    searched_packs: HashSet<PackName>,
    /// Where in each pack the blobs are.
    places: HashMap<PackName, Vec<(Id, Range<u64>)>>,
}

impl Versions {
    /// `None` if the store could not be searched to the end.
    pub fn update(&mut self, guard: &Guard, present: &Present, objects: &mut Objects) -> Option<()> {
        if self.scope != present.scope {
            (self.scope, self.searched_loose, self.searched_packs) =
                (present.scope.clone(), HashSet::new(), HashSet::new());
        }
        let mut commits = Vec::new();
        for (_, pack) in objects.packs.iter_mut().filter(|(name, _)| !self.searched_packs.contains(name)) {
            let entries = pack.entries()?;
            let kinds = pack.kinds(&entries)?.into_iter().zip(entries);
            commits.extend(kinds.filter(|(kind, _)| *kind == Kind::Commit).map(|(_, (_, id))| id));
        }
        for &id in objects.loose.difference(&self.searched_loose) {
            commits.extend((objects.kind_of_loose(id)? == Kind::Commit).then_some(id));
        }

        self.blobs.extend(&present.contents);
        let mut search = Search {
            guard,
            scope: &present.scope,
            is_whole: present.scope.is_whole || objects.count() <= MAX_SEARCHED_WHOLE,
            objects,
            found: self,
            paths: vec![PathBuf::new()],
            names: vec![FxHashMap::default()],
            visited: HashSet::new(),
            room: MAX_MEMORY,
        };
        for (path, id) in &present.staged {
            search.note(path, present.scope.suspicion(guard, path), *id);
        }
        commits.into_iter().try_for_each(|commit| search.walk(commit))?;

        self.searched_loose.clone_from(&objects.loose);
        self.searched_packs = objects.packs.iter().map(|(name, _)| name.clone()).collect();
        self.places.retain(|name, _| self.searched_packs.contains(name));
        Some(())
    }

    /// The bytes of a pack that hold those blobs, in order.
    pub fn places_in(&mut self, name: &PackName, pack: &mut Pack) -> Option<&[(Id, Range<u64>)]> {
        let places = self.places.entry(name.clone()).or_default();
        let placed: HashSet<_> = places.iter().map(|(id, _)| *id).collect();
        let may_have = |id: &Id| pack.search(*id).is_none_or(|position| pack.id_at(position) == Some(*id));
        if self.blobs.difference(&placed).any(may_have) {
            let entries = pack.entries()?;
            let ends = entries.iter().skip(1).map(|(offset, _)| *offset).chain([name.size]);
            let all = entries.iter().zip(ends).map(|((start, id), end)| (*id, *start..end));
            *places = all.filter(|(id, _)| self.blobs.contains(id)).collect();
        }
        Some(places)
    }
}

/// What a name in a directory means to the search. The numbers are places in [`Search::paths`].
#[derive(Clone, Copy)]
struct Meaning {
    path: usize,
    as_file: Suspicion,
    is_entered: bool,
}

struct Search<'a> {
    guard: &'a Guard,
    scope: &'a Scope,
    is_whole: bool,
    objects: &'a mut Objects,
    found: &'a mut Versions,
    /// Every path that has been met. The first is the top.
    paths: Vec<PathBuf>,
    /// For each of those, the names that have been met in it. Most trees differ little, so each is judged once.
    names: Vec<FxHashMap<Box<[u8]>, Meaning>>,
    /// The objects that have been met at each path.
    visited: HashSet<(usize, Id)>,
    room: usize,
}

impl Search<'_> {
    fn walk(&mut self, commit: Id) -> Option<()> {
        let commit = self.objects.read(commit)??;
        let top = Id::parse(str::from_utf8(commit.data.strip_prefix(b"tree ")?.get(..40)?).ok()?)?;
        let mut pending = Vec::from_iter(self.is_new(0, top)?.then_some((0, top)));
        while let Some((directory, tree)) = pending.pop() {
            let Some(tree) = self.objects.read(tree)? else { continue };
            let mut rest = &tree.data[..];
            while !rest.is_empty() {
                let (mode, name, id) = take_entry(&mut rest)?;
                let meaning = self.meaning(directory, name)?;
                match mode {
                    b"40000" | b"040000" if meaning.is_entered && self.is_new(meaning.path, id)? => {
                        pending.push((meaning.path, id));
                    }
                    [b'1', b'0', ..] if meaning.as_file != Suspicion::None && self.is_new(meaning.path, id)? => {
                        self.note(&self.paths[meaning.path].clone(), meaning.as_file, id);
                    }
                    _ => {}
                }
            }
        }
        Some(())
    }

    fn is_new(&mut self, path: usize, id: Id) -> Option<bool> {
        let is_new = self.visited.insert((path, id));
        self.room = self.room.checked_sub(usize::from(is_new) * COST_OF_AN_ID)?;
        Some(is_new)
    }

    fn meaning(&mut self, directory: usize, name: &[u8]) -> Option<Meaning> {
        if let Some(known) = self.names[directory].get(name) {
            return Some(*known);
        }
        // A name that no work tree here could have fits no rule, but what is below it may.
        let path = self.paths[directory].join(checked_path(name).unwrap_or("_".into()));
        self.room = self.room.checked_sub(path.as_os_str().len() + name.len() + 2 * COST_OF_AN_ID)?;
        let meaning = Meaning {
            path: self.paths.len(),
            as_file: self.scope.suspicion(self.guard, &path),
            is_entered: self.is_whole || self.scope.directories.contains(&path),
        };
        self.paths.push(path);
        self.names.push(FxHashMap::default());
        self.names[directory].insert(name.into(), meaning);
        Some(meaning)
    }

    fn note(&mut self, path: &Path, suspicion: Suspicion, id: Id) {
        let is_secret = match suspicion {
            Suspicion::None => false,
            Suspicion::UnlessCertificate => {
                !self.objects.read(id).flatten().is_some_and(|blob| secrets::is_certificate(&blob.data))
            }
            Suspicion::Secret => true,
        };
        if is_secret {
            self.found.blobs.insert(id);
            self.found.paths.insert(path.into());
        }
    }
}

/// A tree's next mode, name and id.
fn take_entry<'a>(rest: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8], Id)> {
    let (line, after) = rest.split_at(memchr::memchr(0, rest)?);
    let (mode, name) = line.split_at(line.iter().position(|byte| *byte == b' ')?);
    let id = Id::from_bytes(after.get(1..)?)?;
    *rest = after.get(21..)?;
    Some((mode, name.get(1..)?, id))
}
