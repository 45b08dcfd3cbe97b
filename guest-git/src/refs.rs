//! Branches, tags and other references, loose and packed.

use std::cell::RefCell;

use crate::prelude::*;

const MAX_SYMBOLIC_DEPTH: usize = 5;
/// What a short name may stand for, in order.
const SPELLINGS: [(&str, &str); 6] = [
    ("", ""),
    ("refs/", ""),
    ("refs/tags/", ""),
    ("refs/heads/", ""),
    ("refs/remotes/", ""),
    ("refs/remotes/", "/HEAD"),
];

#[derive(Default)]
pub struct Refs {
    own: String,
    shared: String,
    packed: RefCell<Option<Rc<BTreeMap<String, Id>>>>,
    /// The branch of a bundle's head.
    head: Option<String>,
}

pub fn is_valid_name(name: &str) -> bool {
    let is_valid_part = |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    name.split('/').all(is_valid_part)
        && !name.contains(|it: char| it.is_ascii_control() || " ~^:?*[\\".contains(it))
        && !(name.contains("..") || name.contains("@{") || name.ends_with('.') || name == "@")
}

/// Whether the file of this name is a reference, and not some other file in the git directory.
fn is_storable(name: &str) -> bool {
    is_valid_name(name) && (name.starts_with("refs/") || name.bytes().all(|it| it.is_ascii_uppercase() || it == b'_'))
}

/// Without `refs/heads/` and the like.
pub fn plain(name: &str) -> &str {
    ["refs/heads/", "refs/tags/", "refs/remotes/"].iter().find_map(|it| name.strip_prefix(it)).unwrap_or(name)
}

impl Refs {
    pub fn new(own: &str, shared: &str) -> Self {
        Self { own: own.into(), shared: shared.into(), ..Self::default() }
    }

    /// Those of the bundle at `file`. No loose one can lie below a file.
    pub fn fixed(file: &str, all: BTreeMap<String, Id>, head: Option<String>) -> Self {
        Self { packed: Some(all.into()).into(), head, ..Self::new(file, file) }
    }

    pub fn home(&self, name: &str) -> &str {
        let is_own =
            !name.starts_with("refs/") || name.starts_with("refs/bisect/") || name.starts_with("refs/worktree/");
        if is_own { &self.own } else { &self.shared }
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.home(name))
    }

    /// For when another process may have packed them.
    pub fn forget(&self) {
        self.packed.take();
    }

    fn packed(&self) -> Rc<BTreeMap<String, Id>> {
        let parse = |line: &str| line.split_once(' ').and_then(|(id, name)| Some((name.to_owned(), Id::parse(id)?)));
        let read = || Rc::new(self.packed_text().lines().filter_map(parse).collect());
        self.packed.borrow_mut().get_or_insert_with(read).clone()
    }

    fn packed_text(&self) -> String {
        disk::read_text(&format!("{}/packed-refs", self.shared)).unwrap_or_default()
    }

    fn replace_packed(&self, old: &str, new: &str) -> Result {
        let file = format!("{}/packed-refs", self.shared);
        self.forget();
        disk::replace(&file, &text::encode(new), || match self.packed_text() == old {
            true => Ok(()),
            false => fatal!("another process changed '{file}'; run the command again"),
        })
    }

    /// Adds the references under `prefix` to the packed ones, and removes their files if it `prunes`.
    pub fn pack(&self, prefix: &str, prunes: bool, peel: &dyn Fn(Id) -> Result<Id>) -> Result {
        self.forget();
        let (old, mut all, mut added) = (self.packed_text(), (*self.packed()).clone(), self.list(prefix)?);
        let is_own = |name: &str| name.starts_with("refs/bisect/") || name.starts_with("refs/worktree/");
        added.retain(|name, _| self.target(name).is_none() && !is_own(name));
        all.extend(added.clone());
        let mut new = "# pack-refs with: peeled fully-peeled sorted \n".to_owned();
        for (name, id) in all {
            new += &format!("{id} {name}\n");
            new.extend(Some(peel(id)?).filter(|peeled| *peeled != id).map(|peeled| format!("^{peeled}\n")));
        }
        self.replace_packed(&old, &new)?;
        for (name, id) in added.iter().filter(|_| prunes) {
            if self.get(name)? == Some(*id) {
                remove_with_directories(&self.shared, name)?;
            }
        }
        Ok(())
    }

    /// What a symbolic reference points to.
    pub fn target(&self, name: &str) -> Option<String> {
        if name == "HEAD" && self.head.is_some() {
            return self.head.clone();
        }
        Some(disk::read_line(&self.path(name)).filter(|_| is_storable(name))?.strip_prefix("ref:")?.trim().into())
    }

    /// Follows symbolic references, and gives the last name and its value.
    pub fn follow(&self, name: &str) -> Result<(String, Option<Id>)> {
        let mut name = name.to_owned();
        for _ in 0..MAX_SYMBOLIC_DEPTH {
            if !is_storable(&name) || self.own.is_empty() {
                return Ok((name, None));
            }
            let Some(line) = disk::read_if_present(&self.path(&name))?.map(|data| text::decode(&data)) else {
                let id = self.packed().get(&name).copied();
                return Ok((name, id));
            };
            match (line.strip_prefix("ref:"), line.get(..40).and_then(Id::parse)) {
                (Some(target), _) => name = target.trim().into(),
                (None, None) if name.starts_with("refs/") => fatal!("bad ref {name}"),
                (None, id) => return Ok((name, id)),
            }
        }
        fatal!("symbolic ref loop at {name}")
    }

    pub fn get(&self, name: &str) -> Result<Option<Id>> {
        Ok(self.follow(name)?.1)
    }

    pub fn has(&self, name: &str) -> bool {
        matches!(self.get(name), Ok(Some(_)))
    }

    /// The full name that `short` stands for.
    pub fn expand(&self, short: &str) -> Option<String> {
        SPELLINGS.iter().map(|(before, after)| format!("{before}{short}{after}")).find(|name| self.has(name))
    }

    /// The shortest name that stands for this reference and no other.
    pub fn shorten(&self, name: &str) -> String {
        let others = |short: &str| SPELLINGS.map(|(before, after)| format!("{before}{short}{after}"));
        let mut shorts =
            SPELLINGS.iter().rev().filter_map(|(before, after)| name.strip_prefix(before)?.strip_suffix(after));
        shorts.find(|short| !others(short).iter().any(|other| other != name && self.has(other))).unwrap_or(name).into()
    }

    /// `prefix` ends with a slash.
    pub fn list(&self, prefix: &str) -> Result<BTreeMap<String, Id>> {
        let packed = self.packed();
        let packed = packed.iter().filter(|(name, _)| name.starts_with(prefix) && is_valid_name(name));
        let mut all: BTreeMap<_, _> = packed.map(|(name, id)| (name.clone(), *id)).collect();
        for home in BTreeSet::from([&self.own, &self.shared]) {
            for name in disk::files_below(&format!("{home}/{prefix}")).iter().map(|name| format!("{prefix}{name}")) {
                all.extend(self.get(&name)?.map(|id| (name, id)));
            }
        }
        Ok(all)
    }

    fn require_room_for(&self, name: &str) -> Result {
        if !is_storable(name) {
            fatal!("refusing to update ref with bad name '{name}'");
        }
        let above = path::ancestors(name).find(|it| self.has(it)).map(String::from);
        if let Some(other) = above.or(self.list(&format!("{name}/"))?.into_keys().next()) {
            fatal!("cannot lock ref '{name}': '{other}' exists; cannot create '{name}'");
        }
        if disk::is_directory(&self.path(name)) {
            _ = disk::remove_all(&self.path(name));
        }
        Ok(())
    }

    /// Writes this very name, if it still has the value `old`. It keeps no log.
    pub fn write(&self, name: &str, new: Id, old: Option<Id>) -> Result {
        // An overlay tells from what was read whether the host has moved a reference by packing it.
        self.packed();
        if old.is_none() {
            self.require_room_for(name)?;
        }
        disk::replace(&self.path(name), format!("{new}\n").as_bytes(), || match self.get(name)? {
            now if now == old => Ok(()),
            now => fatal!(
                "cannot lock ref '{name}': is at {} but expected {}",
                now.unwrap_or_default(),
                old.unwrap_or_default()
            ),
        })
    }

    /// For `ORIG_HEAD` and the like.
    pub fn note(&self, name: &str, id: Id) -> Result {
        self.write(name, id, self.get(name)?)
    }

    pub fn write_symbolic(&self, name: &str, target: &str) -> Result {
        if !is_storable(name) || !is_storable(target) {
            fatal!("refusing to point '{name}' to '{target}'");
        }
        disk::replace(&self.path(name), &text::encode(&format!("ref: {target}\n")), || Ok(()))
    }

    /// Removes this very name, and its log.
    pub fn delete(&self, name: &str) -> Result {
        if !is_storable(name) {
            fatal!("refusing to update ref with bad name '{name}'");
        }
        self.forget();
        // The packed value goes first, or it would show through for a moment.
        if self.packed().contains_key(name) {
            let (old, mut is_dropped) = (self.packed_text(), false);
            let kept = old.split_inclusive('\n').filter(|line| {
                is_dropped = if line.starts_with('^') { is_dropped } else { line.trim_end().get(41..) == Some(name) };
                !is_dropped
            });
            self.replace_packed(&old, &kept.collect::<String>())?;
        }
        remove_with_directories(self.home(name), name)?;
        remove_with_directories(&format!("{}/logs", self.home(name)), name)
    }
}

/// Removes a reference's file or log, and the directories below `refs/heads` and its like that are then empty.
fn remove_with_directories(root: &str, name: &str) -> Result {
    match sys::remove_file(&format!("{root}/{name}")) {
        Err(error) if !disk::is_absent(&error) => return Err(error).context("cannot delete", name),
        _ => {}
    }
    let mut emptied = path::ancestors(name).rev().filter(|it| it.matches('/').count() > 1);
    _ = emptied.try_for_each(|directory| sys::remove_directory(&format!("{root}/{directory}")));
    Ok(())
}
