//! The work tree's files, one at a time.

pub mod attributes;
pub mod checkout;
pub mod convert;
pub mod ignore;
pub mod linked;
pub mod untracked;

use crate::index::{Entry, Stamp};
use crate::prelude::*;
use crate::sys::{Open, Stat};

/// What a mount gives as the target of an absolute link.
const MASKED_TARGET: &[u8] = b"/outside-the-sandbox";

/// Looks at tracked paths. It never follows a link, also not one that has taken the place of a directory.
pub struct Inspector<'a> {
    repo: &'a Repo,
    trusts_modes: bool,
    /// The last directory that was found to be a real one, as are all above it.
    checked: String,
}

impl<'a> Inspector<'a> {
    pub fn new(repo: &'a Repo) -> Self {
        Self { repo, trusts_modes: repo.config.is_on("core.filemode", true), checked: String::new() }
    }

    pub fn stat(&mut self, path: &str) -> Result<Option<Stat>> {
        let look = |path| match sys::stat(path, false) {
            Err(error) if disk::is_absent(&error) => Ok(None),
            other => other.map(Some).context("unable to stat", path),
        };
        for directory in path::ancestors(path) {
            if path::below(&self.checked, directory).is_none() {
                if !look(directory)?.is_some_and(|stat| stat.is_directory()) {
                    return Ok(None);
                }
                self.checked = directory.into();
            }
        }
        look(path)
    }

    /// What is at `path` now. Changed content is held in the store, so it can be read by its id.
    pub fn look(&mut self, path: &str, entry: Option<&Entry>) -> Result<Option<Item>> {
        Ok(self.examine(path, entry, false)?.map(|entry| entry.item))
    }

    pub fn is_unchanged(&mut self, path: &str, entry: &Entry) -> Result<bool> {
        Ok(!entry.is_intended && self.look(path, Some(entry))? == Some(entry.item))
    }

    /// Makes the index have what the work tree has at `path`.
    pub fn stage(&mut self, index: &mut Index, path: &str) -> Result {
        match self.examine(path, index.entries.get(path), true)? {
            Some(entry) => index.add(path, entry),
            None => index.remove(path),
        }
        Ok(())
    }

    fn examine(&mut self, path: &str, known: Option<&Entry>, stores: bool) -> Result<Option<Entry>> {
        let repo = self.repo;
        if known.is_some_and(|entry| entry.skips_work_tree || entry.is_assumed_unchanged) || repo.hidden.contains(path)
        {
            return Ok(known.copied());
        }
        let Some(stat) = self.stat(path)? else {
            // A withheld version cannot be checked out, so it must not look deleted. The index has no mark of this,
            // since the host's git can restore the file and must see that it is missing.
            return Ok(known.filter(|entry| repo.store.withholds(entry.item.id)).copied());
        };
        let (old, stamp) = (known.filter(|entry| !entry.is_intended).map(|entry| entry.item), Stamp::of(&stat));
        if stat.is_directory() {
            let inner = Repo::at(&disk::absolute(path)?).ok().flatten().and_then(|inner| inner.head().ok()?);
            let item = inner.map(|id| Item { mode: tree::SUBMODULE, id });
            return Ok(item.or(old.filter(|old| old.mode == tree::SUBMODULE)).map(Entry::from));
        }
        let mode = match old {
            _ if self.trusts_modes || stat.is_link() => tree::canonical_mode(stat.mode),
            Some(old) if old.is_regular() => old.mode,
            _ => tree::FILE,
        };
        let unchanged = old.map(|item| Entry { stamp, ..Item { mode, ..item }.into() });
        if known.is_some_and(|entry| entry.stamp.fits(&stat)) && old.is_some_and(|old| old.mode == mode) {
            return Ok(unchanged);
        }
        let data = match if stat.is_link() { sys::read_link(path) } else { disk::read(path) } {
            Ok(target) if stat.is_link() && target == MASKED_TARGET && old.is_some() => return Ok(known.copied()),
            Ok(target) if stat.is_link() => target,
            Ok(data) => convert::to_store(repo, path, data, old, stores)?,
            // A mount withholds secrets. A script cannot have changed one, nor can it commit a change to it.
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied && stat.mode & 0o400 != 0 => {
                if stores && known.is_none() {
                    errln!("warning: '{path}' is not added, since the mount withholds it as a likely secret");
                }
                return Ok(known.copied());
            }
            Err(error) => return Err(error).context("unable to index file", path),
        };
        let id = match old {
            _ if stores => repo.store.write(Kind::Blob, &data)?,
            Some(old) if Id::of(Kind::Blob, &data) == old.id => old.id,
            _ => repo.store.hold(data),
        };
        Ok(Some(Entry { stamp, ..Item { mode, id }.into() }))
    }
}

/// Lists the directories in which several tracked files are about to be looked at. A mount then answers for all of
/// them at once, where it would ask the host about each.
pub fn list_ahead(repo: &Repo, index: &Index, pathspec: &Pathspec) {
    const SEVERAL: usize = 3;
    if repo.top.as_deref().is_some_and(disk::is_mounted) {
        let mut counts = BTreeMap::<_, usize>::new();
        index
            .paths()
            .filter(|it| pathspec.matches(it))
            .for_each(|it| *counts.entry(path::parent(it)).or_default() += 1);
        counts.iter().filter(|(_, count)| **count >= SEVERAL).for_each(|(it, _)| _ = sys::list(&path::join(".", it)));
    }
}

/// Every tracked file as the work tree has it.
pub fn files(repo: &Repo, index: &Index, pathspec: &Pathspec) -> Result<Files> {
    list_ahead(repo, index, pathspec);
    let (mut inspector, mut files) = (Inspector::new(repo), Vec::new());
    for path in index.paths().filter(|path| pathspec.matches(path)) {
        files.extend(inspector.look(path, index.entries.get(path))?.map(|item| (path.clone(), item)));
    }
    Ok(files.into_iter().collect())
}

/// As `add -u`.
pub fn stage_tracked(repo: &Repo, index: &mut Index, pathspec: &Pathspec) -> Result {
    list_ahead(repo, index, pathspec);
    let paths: Vec<_> = index.paths().filter(|path| pathspec.matches(path)).cloned().collect();
    let mut inspector = Inspector::new(repo);
    paths.iter().try_for_each(|path| inspector.stage(index, path))
}

/// Puts a file in the place of whatever is there, and gives its entry for the index.
pub fn write(repo: &Repo, path: &str, item: Item) -> Result<Entry> {
    write_under(repo, "", path, item)
}

/// The same, with `prefix` put before the `tracked` path.
pub fn write_under(repo: &Repo, prefix: &str, tracked: &str, item: Item) -> Result<Entry> {
    let path = &format!("{prefix}{tracked}");
    if !path::is_trackable(tracked) {
        fatal!("invalid path '{tracked}'");
    } else if repo.hidden.contains(tracked) {
        return Ok(item.into());
    } else if repo.store.passes_over(item.id, tracked) {
        if !disk::exists(path) && repo.top.as_deref().is_some_and(disk::is_mounted) {
            let name = text::shell_quote(tracked);
            errln!("hint: While the index has it, the user gets the file with `git restore -- {name}` on the host.");
        }
        return Ok(item.into());
    }
    let is_directory = |path| sys::stat(path, false).map(|stat| stat.is_directory());
    if let Some(blocker) =
        path::ancestors(path).find(|it| it.len() >= prefix.len() && matches!(is_directory(it), Ok(false)))
    {
        sys::remove_file(blocker).context("unable to unlink", blocker)?;
    }
    if item.mode == tree::SUBMODULE {
        return disk::make_directories(path).context("cannot create directory", path).map(|()| item.into());
    }
    let blob = repo.store.blob(item.id)?;
    let data = if item.mode == tree::LINK { blob.to_vec() } else { convert::to_work_tree(repo, tracked, &blob)? };
    disk::remove_all(path).context("unable to unlink old", path)?;
    let written = match item.mode {
        tree::LINK => disk::make_directories(path::parent(path)).and_then(|()| sys::make_link(&data, path)),
        tree::EXECUTABLE => disk::write_as(path, &data, Open::New, 0o777),
        _ => disk::write_as(path, &data, Open::New, 0o666),
    };
    let stat = written.and_then(|()| sys::stat(path, false)).context("unable to create file", path)?;
    if path::name(path) == ".gitattributes" {
        repo.attributes.forget();
    }
    Ok(Entry { stamp: Stamp::of(&stat), ..item.into() })
}

/// Whether there is a file at `path` that a mount keeps from the sandbox.
pub fn is_withheld(path: &str) -> bool {
    let is_refused = |error: std::io::Error| error.kind() == std::io::ErrorKind::PermissionDenied;
    sys::stat(path, false).is_ok_and(|stat| !stat.is_link() && stat.mode & 0o400 != 0)
        && disk::read(path).is_err_and(is_refused)
}

/// Also removes the directories that this leaves empty, except the one that the user is in.
pub fn remove(repo: &Repo, path: &str) -> Result {
    match Inspector::new(repo).stat(path)? {
        Some(stat) if stat.is_directory() => _ = sys::remove_directory(path),
        Some(_) => sys::remove_file(path).context("unable to unlink", path)?,
        None => {}
    }
    _ = path::ancestors(path).rev().take_while(|it| *it != repo.prefix).try_for_each(sys::remove_directory);
    Ok(())
}
