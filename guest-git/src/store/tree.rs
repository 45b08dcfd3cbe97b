//! Trees, and the flat lists of files that most commands work on.

use crate::prelude::*;

pub const FILE: u32 = 0o100_644;
pub const EXECUTABLE: u32 = 0o100_755;
pub const LINK: u32 = 0o120_000;
pub const DIRECTORY: u32 = 0o040_000;
pub const SUBMODULE: u32 = 0o160_000;

/// What a tree or the index has at a path.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Item {
    pub mode: u32,
    pub id: Id,
}

impl Item {
    pub fn is_tree(self) -> bool {
        self.mode == DIRECTORY
    }

    pub fn is_regular(self) -> bool {
        matches!(self.mode, FILE | EXECUTABLE)
    }

    pub fn has_type_of(self, other: Self) -> bool {
        self.mode >> 12 == other.mode >> 12
    }

    pub fn kind(self) -> Kind {
        match self.mode {
            DIRECTORY => Kind::Tree,
            SUBMODULE => Kind::Commit,
            _ => Kind::Blob,
        }
    }
}

/// By whole path.
pub type Files = BTreeMap<String, Item>;

/// The entries of a map that lie inside `directory`.
pub fn inside<'a, T>(
    map: &'a BTreeMap<String, T>,
    directory: &str,
) -> impl Iterator<Item = (&'a String, &'a T)> + use<'a, T> {
    // `0` follows `/`.
    map.range(format!("{directory}/")..format!("{directory}0"))
}

pub fn canonical_mode(mode: u32) -> u32 {
    match mode & 0o170_000 {
        kind @ (DIRECTORY | LINK | SUBMODULE) => kind,
        _ if mode & 0o100 != 0 => EXECUTABLE,
        _ => FILE,
    }
}

/// Takes the first entry off the data of a tree.
pub fn take_entry<'a>(data: &mut &'a [u8]) -> Result<Option<(&'a [u8], Item)>> {
    let parse = |data: &'a [u8]| {
        let space = data.iter().position(|byte| *byte == b' ')?;
        let mode = data[..space].iter().fold(0, |mode, digit| mode << 3 | u32::from(digit & 7));
        let end = space + memchr::memchr(0, &data[space..])?;
        let item = Item { mode: canonical_mode(mode), id: Id::from_bytes(&data[end + 1..])? };
        Some((&data[space + 1..end], item, &data[end + 21..]))
    };
    if data.is_empty() {
        return Ok(None);
    }
    let Some((name, item, rest)) = parse(data) else { fatal!("malformed tree object") };
    *data = rest;
    Ok(Some((name, item)))
}

/// The order of entries in a tree, where a directory's name counts as ending with a slash.
pub fn order(a: (&[u8], Item), b: (&[u8], Item)) -> std::cmp::Ordering {
    let end = |item: Item| item.is_tree().then_some(&b'/');
    a.0.iter().chain(end(a.1)).cmp(b.0.iter().chain(end(b.1)))
}

pub fn entries(store: &Store, tree: Id) -> Result<Vec<(String, Item)>> {
    let data = store.read_as(tree, Kind::Tree)?;
    let (mut rest, mut entries) = (data.as_slice(), Vec::new());
    while let Some((name, item)) = take_entry(&mut rest)? {
        entries.push((text::decode(name), item));
    }
    Ok(entries)
}

pub fn find(store: &Store, tree: Id, path: &str) -> Result<Option<Item>> {
    let mut found = Item { mode: DIRECTORY, id: tree };
    for wanted in path.split('/').filter(|name| !name.is_empty()).map(text::encode) {
        if !found.is_tree() {
            return Ok(None);
        }
        let data = store.read_as(found.id, Kind::Tree)?;
        let mut rest = data.as_slice();
        found = loop {
            match take_entry(&mut rest)? {
                Some((name, item)) if name == &*wanted => break item,
                Some(_) => {}
                None => return Ok(None),
            }
        };
    }
    Ok(Some(found))
}

pub fn flatten(store: &Store, tree: Id) -> Result<Files> {
    let (mut files, mut pending) = (Vec::new(), vec![(String::new(), Item { mode: DIRECTORY, id: tree })]);
    while let Some((path, item)) = pending.pop() {
        match item.is_tree() {
            true => {
                let inner = entries(store, item.id)?.into_iter().rev();
                pending.extend(inner.map(|(name, item)| (path::join(&path, &name), item)));
            }
            false => files.push((path, item)),
        }
    }
    Ok(files.into_iter().collect())
}

pub fn to_bytes(entries: &[(&str, Item)]) -> Vec<u8> {
    let mut entries: Vec<_> = entries.iter().map(|(name, item)| (text::encode(name), *item)).collect();
    entries.sort_by(|a, b| order((&a.0, a.1), (&b.0, b.1)));
    let mut data = Vec::new();
    for (name, item) in entries {
        data.extend(
            (0..if item.is_tree() { 5 } else { 6 }).rev().map(|place| b'0' + (item.mode >> (3 * place) & 7) as u8),
        );
        [b" ", &*name, b"\0", &item.id.0].iter().for_each(|part| data.extend_from_slice(part));
    }
    data
}

pub fn write(store: &Store, files: &Files) -> Result<Id> {
    let files: Vec<_> = files.iter().map(|(path, item)| (path.as_str(), *item)).collect();
    write_level(&|data| store.write(Kind::Tree, &data), &files, 0)
}

/// Makes the trees of these sorted files readable, without writing them.
pub fn hold(store: &Store, files: &[(&str, Item)]) -> Result<Id> {
    write_level(&|data| Ok(store.hold_as(Kind::Tree, data)), files, 0)
}

/// All these paths share their first `start` bytes.
fn write_level(save: &dyn Fn(Vec<u8>) -> Result<Id>, files: &[(&str, Item)], start: usize) -> Result<Id> {
    fn directory(path: &str, start: usize) -> Option<&str> {
        path[start..].split_once('/').map(|(name, _)| name)
    }
    let mut entries = Vec::new();
    for group in files.chunk_by(|a, b| directory(a.0, start).is_some_and(|it| Some(it) == directory(b.0, start))) {
        let (path, item) = group[0];
        entries.push(match directory(path, start) {
            None => (&path[start..], item),
            Some(name) if files.binary_search_by(|it| it.0.cmp(&path[..start + name.len()])).is_ok() => {
                fatal!("'{}' is both a file and a directory", &path[..start + name.len()])
            }
            Some(name) => (name, Item { mode: DIRECTORY, id: write_level(save, group, start + name.len() + 1)? }),
        });
    }
    save(to_bytes(&entries))
}
