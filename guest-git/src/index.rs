//! The index. It reads versions 2 to 4, and writes 2 or 3. Extensions are caches, so they are dropped.

use crate::prelude::*;
use crate::sys::Stat;
use wardian_gitpack::take_offset;

const ASSUME_UNCHANGED: u16 = 0x8000;
const EXTENDED: u16 = 0x4000;
const SKIP_WORKTREE: u16 = 0x4000;
const INTENT_TO_ADD: u16 = 0x2000;
const NAME_MASK: u16 = 0xfff;
const MAX_PATH: usize = 4096;
const BILLION: u64 = 1_000_000_000;

/// What `stat` said when the file was last known to match. All zeros means that it must be read.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Stamp {
    changed: [u32; 2],
    modified: [u32; 2],
    device: u32,
    inode: u32,
    owner: [u32; 2],
    pub size: u32,
}

impl Stamp {
    pub fn of(stat: &Stat) -> Self {
        let split = |time: u64| [(time / BILLION) as u32, (time % BILLION) as u32];
        Self {
            changed: split(stat.changed),
            modified: split(stat.modified),
            device: stat.device as u32,
            inode: stat.inode as u32,
            owner: [stat.owner; 2],
            size: stat.size as u32,
        }
    }

    /// A mount shows the host's sizes and times of modification, but has its own devices and inodes.
    pub fn fits(&self, stat: &Stat) -> bool {
        let now = Self::of(stat);
        let is_same_file = self.device != now.device || (self.inode, self.changed) == (now.inode, now.changed);
        self.modified != [0; 2] && (self.modified, self.size) == (now.modified, now.size) && is_same_file
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Entry {
    pub item: Item,
    pub stamp: Stamp,
    pub is_assumed_unchanged: bool,
    pub skips_work_tree: bool,
    /// From `add -N`: the path is known, but has no content yet.
    pub is_intended: bool,
}

impl From<Item> for Entry {
    fn from(item: Item) -> Self {
        Self { item, ..Self::default() }
    }
}

/// The base's version, ours and theirs.
pub type Stages = [Option<Item>; 3];

/// No path is in both maps.
#[derive(Clone, Default)]
pub struct Index {
    pub entries: BTreeMap<String, Entry>,
    pub conflicts: BTreeMap<String, Stages>,
    /// Of the file as it was read, to see that nobody else has written it since.
    checksum: Option<Id>,
}

pub fn file(repo: &Repo) -> String {
    env::get("GIT_INDEX_FILE").unwrap_or_else(|| repo.file("index"))
}

fn checksum_of(data: &[u8]) -> Id {
    // With `index.skipHash`, git leaves it zero.
    data.last_chunk().map(|last| Id(*last)).filter(|id| *id != Id::ZERO).unwrap_or_else(|| Id::checksum(data))
}

fn take<const N: usize>(data: &mut &[u8]) -> Option<[u8; N]> {
    data.split_off(..N)?.try_into().ok()
}

impl Index {
    pub fn read(repo: &Repo) -> Result<Self> {
        let path = file(repo);
        let Some(data) = disk::read_if_present(&path)? else { return Ok(Self::default()) };
        let Some(mut index) = Self::parse(&data) else {
            fatal!("index file corrupt, or split or sparse, which this git cannot read")
        };
        // A file that changed in the instant when the index was written could look unchanged.
        let written = Stamp::of(&sys::stat(&path, true).context("could not stat", &path)?).modified;
        for entry in index.entries.values_mut().filter(|entry| entry.stamp.modified >= written) {
            entry.stamp = Stamp::default();
        }
        Ok(index)
    }

    pub fn parse(whole: &[u8]) -> Option<Self> {
        let mut data = whole.get(..whole.len().checked_sub(20)?)?.strip_prefix(b"DIRC")?;
        let number = |data: &mut &[u8]| take(data).map(u32::from_be_bytes);
        let version = number(&mut data).filter(|version| (2..=4).contains(version))?;
        let (mut entries, mut conflicts, mut name) = (Vec::new(), BTreeMap::<String, Stages>::new(), Vec::new());
        for _ in 0..number(&mut data)? {
            let start = data.len();
            let mut next = || number(&mut data);
            let (changed, modified) = ([next()?, next()?], [next()?, next()?]);
            let (device, inode, mode) = (next()?, next()?, tree::canonical_mode(next()?));
            let stamp = Stamp { changed, modified, device, inode, owner: [next()?, next()?], size: next()? };
            let item = Item { mode, id: Id(take(&mut data)?) };
            let flags = u16::from_be_bytes(take(&mut data)?);
            let extended = if flags & EXTENDED == 0 { 0 } else { u16::from_be_bytes(take(&mut data)?) };
            let dropped = if version == 4 { take_offset(&mut data)?.try_into().ok()? } else { name.len() };
            name.truncate(name.len().checked_sub(dropped)?);
            name.extend_from_slice(data.split_off(..memchr::memchr(0, data)?)?);
            data.split_off(..if version == 4 { 1 } else { 8 - (start - data.len()) % 8 })?;
            let path = Some(text::decode(&name))
                .filter(|it| path::is_trackable(it) && name.len() <= MAX_PATH && !item.is_tree())?;
            let entry = Entry {
                item,
                stamp,
                is_assumed_unchanged: flags & ASSUME_UNCHANGED != 0,
                skips_work_tree: extended & SKIP_WORKTREE != 0,
                is_intended: extended & INTENT_TO_ADD != 0,
            };
            match usize::from(flags >> 12 & 3) {
                0 => entries.push((path, entry)),
                stage => conflicts.entry(path).or_default()[stage - 1] = Some(item),
            }
        }
        while !data.is_empty() {
            // An extension whose name is in lower case changes what the entries mean.
            take::<4>(&mut data).filter(|name| name[0].is_ascii_uppercase())?;
            let size = number(&mut data)?;
            data.split_off(..size as usize)?;
        }
        entries.retain(|(path, _)| !conflicts.contains_key(path));
        Some(Self { entries: entries.into_iter().collect(), conflicts, checksum: Some(checksum_of(whole)) })
    }

    /// Each path with each of its stages, in order.
    pub fn rows(&self) -> Vec<(&str, u16, Entry)> {
        let mut rows: Vec<_> = self.entries.iter().map(|(path, entry)| (path.as_str(), 0, *entry)).collect();
        for (path, stages) in &self.conflicts {
            rows.extend(
                stages.iter().zip(1..).filter_map(|(item, stage)| Some((path.as_str(), stage, (*item)?.into()))),
            );
        }
        rows.sort_by_cached_key(|(path, stage, _)| (text::encode(path), *stage));
        rows
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let rows = self.rows();
        let bit = |is_set: bool, bit: u16| if is_set { bit } else { 0 };
        let extended =
            |entry: &Entry| bit(entry.skips_work_tree, SKIP_WORKTREE) | bit(entry.is_intended, INTENT_TO_ADD);
        let version: u32 = if rows.iter().any(|(_, _, entry)| extended(entry) != 0) { 3 } else { 2 };
        let mut data = [*b"DIRC", version.to_be_bytes(), (rows.len() as u32).to_be_bytes()].concat();
        for (path, stage, entry) in rows {
            let (start, name, stamp) = (data.len(), text::encode(path), entry.stamp);
            let pairs = [stamp.changed, stamp.modified, [stamp.device, stamp.inode]];
            let rest = [entry.item.mode, stamp.owner[0], stamp.owner[1], stamp.size];
            data.extend(pairs.as_flattened().iter().chain(&rest).flat_map(|field| field.to_be_bytes()));
            data.extend(entry.item.id.0);
            let flags = bit(entry.is_assumed_unchanged, ASSUME_UNCHANGED) | bit(extended(&entry) != 0, EXTENDED);
            data.extend((flags | stage << 12 | name.len().min(NAME_MASK.into()) as u16).to_be_bytes());
            if extended(&entry) != 0 {
                data.extend(extended(&entry).to_be_bytes());
            }
            data.extend_from_slice(&name);
            data.resize(data.len() + 8 - (data.len() - start) % 8, 0);
        }
        data.extend(Id::checksum(&data).0);
        data
    }

    pub fn write(&mut self, repo: &Repo) -> Result {
        if let Some(bad) = self.paths().find(|path| !path::is_trackable(path)) {
            fatal!("invalid path '{bad}'");
        }
        let (path, data) = (file(repo), self.to_bytes());
        disk::replace(&path, &data, || {
            match disk::read_if_present(&path)?.map(|now| checksum_of(&now)) == self.checksum {
                true => Ok(()),
                false => fatal!("another git process changed the index meanwhile; run the command again"),
            }
        })?;
        self.checksum = Some(checksum_of(&data));
        Ok(())
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.entries.keys().chain(self.conflicts.keys())
    }

    pub fn has(&self, path: &str) -> bool {
        self.entries.contains_key(path) || self.conflicts.contains_key(path)
    }

    pub fn has_inside(&self, directory: &str) -> bool {
        tree::inside(&self.entries, directory).next().is_some()
            || tree::inside(&self.conflicts, directory).next().is_some()
    }

    pub fn item(&self, path: &str) -> Option<Item> {
        self.entries.get(path).filter(|entry| !entry.is_intended).map(|entry| entry.item)
    }

    /// Whatever would clash with it as a file or a directory is removed.
    pub fn add(&mut self, path: &str, entry: Entry) {
        if !self.entries.contains_key(path) {
            let inner: Vec<_> = tree::inside(&self.entries, path).map(|(path, _)| path.clone()).collect();
            inner.iter().map(String::as_str).chain(path::ancestors(path)).chain([path]).for_each(|it| self.remove(it));
        }
        self.entries.insert(path.into(), entry);
    }

    pub fn remove(&mut self, path: &str) {
        self.entries.remove(path);
        self.conflicts.remove(path);
    }

    /// An entry that stays the same keeps its stamp.
    pub fn set(&mut self, path: &str, item: Option<Item>) {
        match item {
            None => self.remove(path),
            Some(_) if self.item(path) == item => {}
            Some(item) => {
                let skips_work_tree = self.entries.get(path).is_some_and(|entry| entry.skips_work_tree);
                self.add(path, Entry { skips_work_tree, ..item.into() });
            }
        }
    }

    pub fn set_all(&mut self, files: &Files) {
        self.conflicts.clear();
        self.entries.retain(|path, _| files.contains_key(path));
        files.iter().for_each(|(path, item)| self.set(path, Some(*item)));
    }

    /// What a commit would hold.
    pub fn files(&self) -> Files {
        self.entries
            .iter()
            .filter(|(_, entry)| !entry.is_intended)
            .map(|(path, entry)| (path.clone(), entry.item))
            .collect()
    }

    pub fn write_tree(&self, repo: &Repo) -> Result<Id> {
        if let Some(path) = self.conflicts.keys().next() {
            fail!(128, "{path}: unmerged\nfatal: git-write-tree: error building trees");
        }
        tree::write(&repo.store, &self.files())
    }

    /// `doing` is such as `Committing`.
    pub fn require_merged(&self, doing: &str) -> Result {
        if !self.conflicts.is_empty() {
            fail!(
                128,
                "error: {doing} is not possible because you have unmerged files.\n\
                 hint: Fix them up in the work tree, and then use 'git add/rm <file>'\n\
                 hint: as appropriate to mark resolution and make a commit.\n\
                 fatal: Exiting because of an unresolved conflict."
            );
        }
        Ok(())
    }
}
