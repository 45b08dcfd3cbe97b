//! Decides what a script may see and change in one mount, from its rules and from what the host holds.
//!
//! What it finds out about the host is found when first needed, and kept for one run.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use wardian_protocol::mount::{Mode, REFUSED, SECRET};

use super::database::Databases;
use super::file_system::Inode;
use super::git::{
    HIDDEN_LIST, HiddenTracked, Ignores, Obeyed, Repository, Withheld, mask_credentials, may_hold_credentials,
};
use super::overlay::is_reserved;
use super::private::{self, PrivateFiles};
use super::rules::{folded, link_destination};
use super::secrets::{self, Suspicion};
use super::{Attached, Entry, EntryKind, FileSystem, errno};
use crate::lock;

/// A larger file cannot be masked, so it is withheld.
const MAX_MASKED: usize = 16 << 20;
/// Names, from the top down. Package managers fill trees with hard links, and reading one must not walk them all.
const MAX_SEARCHED_FOR_SECRETS: usize = 10_000;

pub(crate) struct Guard {
    pub mount: Arc<Attached>,
    pub(super) databases: Databases,
    aliases: OnceLock<Aliases>,
    /// Where the links lead that stand at the mount's top under a secret's name.
    linked_secrets: OnceLock<Vec<PathBuf>>,
    private: Mutex<Option<Arc<PrivateFiles>>>,
    obeyed: Mutex<Option<Obeyed>>,
    tracked: HiddenTracked,
    pub(super) withheld: Withheld,
}

/// The files with several names, of which one is hidden or is a secret's.
#[derive(Default)]
struct Aliases {
    hidden: HashSet<Inode>,
    secret: HashSet<Inode>,
}

impl Guard {
    pub fn new(mount: Arc<Attached>) -> Self {
        let (aliases, linked_secrets, private, obeyed, tracked, withheld) = Default::default();
        Self { mount, databases: Databases::default(), aliases, linked_secrets, private, obeyed, tracked, withheld }
    }

    /// The host's path, and Wardian's own files. `None` for the embedder's file system, which has neither.
    fn on_host(&self) -> Option<(&Path, Arc<PrivateFiles>)> {
        let root = self.mount.host_path.as_deref()?;
        let mut private = lock(&self.private);
        private.take_if(|private| !private.is_current());
        Some((root, private.get_or_insert_with(|| PrivateFiles::find(&self.mount.private, root).into()).clone()))
    }

    fn ask_git(&self, question: fn(&mut Obeyed, &Path, &PrivateFiles) -> bool, path: &Path) -> bool {
        let Some((root, private)) = self.on_host().filter(|_| !self.mount.point.is_file) else { return false };
        question(lock(&self.obeyed).get_or_insert_with(|| Obeyed::new(root)), path, &private)
    }

    /// Whether `path` is hidden by its name.
    pub fn hides(&self, path: &Path) -> bool {
        let is_private = |(root, private): (&Path, Arc<PrivateFiles>)| {
            let is_beside_store = |step: &Path| {
                let store = step.to_str().and_then(private::store_of);
                store.is_some_and(|store| private::is_store(&root.join(store)))
            };
            // Each of a store's suffixes starts with a dash.
            let has_dash = path.as_os_str().as_encoded_bytes().contains(&b'-');
            private.has_path(path) || (has_dash && path.ancestors().any(is_beside_store))
        };
        self.denies(path) || is_reserved(path) || self.on_host().is_some_and(is_private)
    }

    /// Whether `deny` hides `path`, or something that it holds a copy of.
    fn denies(&self, path: &Path) -> bool {
        self.mount.rules.hides(path) || self.tracked.hides(&self.mount, path)
    }

    /// What is at `path`, or `REFUSED` if it is another name of a hidden file. It opens no file.
    pub fn entry(&self, path: &Path) -> Result<Entry, u8> {
        self.entry_in(&*self.mount.files, path)
    }

    /// A file that the host does not have, and that tells the sandbox's git what the mount keeps from it.
    fn made_up(&self, path: &Path) -> Option<Arc<[u8]>> {
        self.tracked.list_at(&self.mount, path).or_else(|| self.withheld.made_up(self, path))
    }

    /// `files` are the mount's, or a visit to them.
    pub(super) fn entry_in(&self, files: &dyn FileSystem, path: &Path) -> Result<Entry, u8> {
        match self.made_up(path) {
            Some(content) => Ok(Entry::new(EntryKind::File, content.len() as u64)),
            None => self.real_entry(files, path),
        }
    }

    pub(super) fn real_entry(&self, files: &dyn FileSystem, path: &Path) -> Result<Entry, u8> {
        let entry = files.stat(path).map_err(errno::of)?;
        if self.is_alias_of_hidden(&entry) { Err(REFUSED) } else { Ok(entry) }
    }

    /// What a script may know to be in a directory.
    pub fn list(&self, directory: &Path) -> Result<Vec<(OsString, Entry)>, u8> {
        let mut listing = self.mount.files.list(directory).map_err(errno::of)?;
        let named_stores = listing.iter().filter_map(|(name, _)| private::store_of(name.to_str()?));
        let is_store = |name: &&str| {
            self.mount.host_path.as_ref().is_some_and(|root| private::is_store(&root.join(directory).join(name)))
        };
        let stores: HashSet<_> = named_stores.filter(is_store).map(OsString::from).collect();
        listing.retain(|(name, entry)| {
            !stores.contains(name) && !self.hides(&directory.join(name)) && !self.is_alias_of_hidden(entry)
        });
        if let Some(list) = self.tracked.list_at(&self.mount, &directory.join(HIDDEN_LIST)) {
            listing.retain(|(name, _)| name != HIDDEN_LIST);
            listing.push((HIDDEN_LIST.into(), Entry::new(EntryKind::File, list.len() as u64)));
        }
        Ok(listing)
    }

    fn is_alias_of_hidden(&self, entry: &Entry) -> bool {
        let shared = entry.shared_inode().filter(|_| self.mount.rules.hides_anything());
        self.on_host().is_some_and(|(_, private)| private.has_inode(entry.inode, entry.has_other_names))
            || shared.is_some_and(|inode| self.aliases().hidden.contains(&inode))
    }

    fn aliases(&self) -> &Aliases {
        self.aliases.get_or_init(|| {
            let (mut aliases, mut directories) = (Aliases::default(), VecDeque::from([PathBuf::new()]));
            let mut room = if self.mount.rules.hides_anything() { usize::MAX } else { MAX_SEARCHED_FOR_SECRETS };
            while let Some(directory) = directories.pop_front().filter(|_| room > 0) {
                for (name, entry) in self.mount.files.list(&directory).unwrap_or_default() {
                    room = room.saturating_sub(1);
                    let (path, inode) = (directory.join(name), entry.shared_inode());
                    aliases.hidden.extend(inode.filter(|_| self.denies(&path)));
                    aliases.secret.extend(inode.filter(|_| self.suspicion(&path) == Suspicion::Secret));
                    directories.extend((entry.kind == EntryKind::Directory).then_some(path));
                }
            }
            aliases
        })
    }

    /// To mount a file by itself is to show it.
    fn shows(&self, path: &Path) -> bool {
        self.mount.point.is_file || self.mount.rules.shows(path)
    }

    /// The guest follows links by itself, so `.env -> config/local` can be kept only by keeping its target.
    fn is_linked_secret(&self, path: &Path) -> bool {
        let Some(root) = self.mount.host_path.as_deref().filter(|_| !self.mount.point.is_file) else { return false };
        let find = || {
            let names = secrets::NAMES.iter().filter(|name| !self.shows(name.as_ref()));
            let targets =
                names.map(|name| root.join(name)).filter(|it| it.is_symlink()).flat_map(|it| it.canonicalize());
            let inside = targets.filter_map(|target| Some(folded(target.strip_prefix(root).ok()?)));
            inside.filter(|it| !secrets::is_example(&it.file_name().unwrap_or_default().to_string_lossy())).collect()
        };
        let targets = self.linked_secrets.get_or_init(find);
        !targets.is_empty() && targets.contains(&folded(path))
    }

    pub(super) fn suspicion(&self, path: &Path) -> Suspicion {
        match secrets::suspicion(path) {
            _ if self.is_linked_secret(path) && !self.shows(path) => Suspicion::Secret,
            suspicion if suspicion == Suspicion::None || self.shows(path) => Suspicion::None,
            suspicion => suspicion,
        }
    }

    /// Part of a file, as a script may read it, and whether that is not what the host has.
    pub(super) fn read(&self, path: &Path, entry: &Entry, offset: u64, length: usize) -> Result<(Vec<u8>, bool), u8> {
        self.read_in(&*self.mount.files, path, entry, offset, length)
    }

    pub(super) fn read_in(
        &self,
        files: &dyn FileSystem,
        path: &Path,
        entry: &Entry,
        offset: u64,
        length: usize,
    ) -> Result<(Vec<u8>, bool), u8> {
        if let Some(content) = self.made_up(path) {
            let rest = content.get(offset.try_into().unwrap_or(usize::MAX)..).unwrap_or_default();
            return Ok((rest[..rest.len().min(length)].to_vec(), true));
        }
        let is_own = entry.kind != EntryKind::File || self.mount.has_written(path, entry);
        let blanks = if is_own { None } else { self.withheld.check_read(self, path, entry)? };
        let (mut data, is_masked) = self.read_file(files, path, entry, offset, length)?;
        blanks.iter().for_each(|blanks| blanks.apply(offset, &mut data));
        Ok((data, is_masked || blanks.is_some()))
    }

    /// Like [`Guard::read_in`], but with no regard to git's object stores.
    pub(super) fn read_file(
        &self,
        files: &dyn FileSystem,
        path: &Path,
        entry: &Entry,
        offset: u64,
        length: usize,
    ) -> Result<(Vec<u8>, bool), u8> {
        let read = |offset, length| files.read(path, offset, length).map_err(errno::of);
        if self.mount.has_written(path, entry) {
            return Ok((read(offset, length)?, false));
        }
        let is_secret = match self.suspicion(path) {
            Suspicion::Secret => true,
            Suspicion::UnlessCertificate => !secrets::is_certificate(&read(0, secrets::MAX_CERTIFICATES)?),
            Suspicion::None => false,
        };
        let is_alias = |inode| !self.shows(path) && self.aliases().secret.contains(&inode);
        if is_secret || entry.shared_inode().is_some_and(is_alias) {
            return Err(SECRET);
        }
        let mut start = read(0, if offset == 0 { length.max(secrets::HEAD) } else { secrets::HEAD })?;
        let host_path = || self.mount.host_path.as_ref().map(|root| root.join(path));
        if private::has_private_content(&start[..start.len().min(secrets::HEAD)], host_path) {
            return Err(REFUSED);
        }
        if secrets::starts_as_key(&start) && !self.shows(path) {
            return Err(SECRET);
        }
        if self.may_hold_credentials(path) {
            let mut whole = Some(read(0, MAX_MASKED)?).filter(|whole| whole.len() < MAX_MASKED).ok_or(SECRET)?;
            if mask_credentials(&mut whole) {
                let whole = self.mount.secrets.mask(whole);
                let rest = whole.get(offset.try_into().unwrap_or(usize::MAX)..).unwrap_or_default();
                return Ok((rest[..rest.len().min(length)].to_vec(), true));
            }
        }
        if !self.mount.secrets.is_empty() {
            return self.read_masked(path, offset, length);
        }
        start.truncate(length);
        Ok((if offset == 0 { start } else { read(offset, length)? }, false))
    }

    /// Reads beyond both ends, so that a secret is found although only a part of it was asked for.
    fn read_masked(&self, path: &Path, offset: u64, length: usize) -> Result<(Vec<u8>, bool), u8> {
        let (secrets, reach) = (&self.mount.secrets, self.mount.secrets.reach());
        let before = offset.min(reach as u64) as usize;
        let data = self.mount.files.read(path, offset - before as u64, before + length + reach).map_err(errno::of)?;
        let is_masked = secrets.are_in(&data);
        let mut data = if is_masked { secrets.mask(data) } else { data };
        data.truncate(before + length);
        data.drain(..before.min(data.len()));
        Ok((data, is_masked))
    }

    /// Whether any part of the file would be masked, so that a script's copy of it has stars for a secret.
    fn holds_known_secret(&self, path: &Path, entry: &Entry) -> bool {
        const PIECE: usize = 1 << 20;
        let is_masked = |offset| self.read_masked(path, offset, PIECE).is_ok_and(|(_, is_masked)| is_masked);
        !self.mount.secrets.is_empty()
            && !self.mount.has_written(path, entry)
            && (0..entry.size).step_by(PIECE).any(is_masked)
    }

    fn may_hold_credentials(&self, path: &Path) -> bool {
        let root = self.mount.host_path.as_deref().unwrap_or("".as_ref());
        (may_hold_credentials(root, path) || self.ask_git(Obeyed::is_configuration, path)) && !self.shows(path)
    }

    /// A script may not move, replace or remove what it cannot read whole: it would uncover it, or lose it.
    pub(super) fn require_no_secret(&self, path: &Path, entry: &Entry) -> Result<(), u8> {
        if entry.kind != EntryKind::File {
            return Ok(());
        }
        match self.read(path, entry, 0, 0) {
            Err(REFUSED) => Err(REFUSED),
            Err(SECRET) => Err(SECRET),
            // No `show` lifts this.
            _ if self.holds_known_secret(path, entry) => Err(REFUSED),
            Ok((_, true)) => Err(SECRET),
            _ if self.is_protected_object(path, entry) => Err(REFUSED),
            _ => Ok(()),
        }
    }

    /// An overlay needs no such care, since no change to an object that the host has is applied.
    fn is_protected_object(&self, path: &Path, entry: &Entry) -> bool {
        self.mount.point.mode == Mode::ReadWrite
            && !self.mount.has_written(path, entry)
            && self.withheld.is_protected(self, path)
    }

    /// Whether a secret at `old` would be served at `new`, which has the same last name.
    pub(super) fn would_uncover(&self, old: &Path, new: &Path) -> bool {
        let is_guarded = |path| self.suspicion(path) != Suspicion::None || self.may_hold_credentials(path);
        (self.shows(new) && !self.shows(old))
            || (is_guarded(old) && !is_guarded(new))
            || self.withheld.is_protected(self, old)
            || (self.suspicion(old) != Suspicion::None && self.withheld.has_versions(self, old))
    }

    /// Whether `path` may not be changed, whatever is there.
    pub fn forbids_change(&self, path: &Path) -> bool {
        let rules = &self.mount.rules;
        rules.forbids_change(path)
            || self.hides(path)
            || self.tracked.forbids_change(&self.mount, path)
            || self.withheld.forbids_change(self, path)
            || (!rules.is_writable(path) && self.ask_git(Obeyed::covers, path))
    }

    /// Whether `path` is in a `.git` that the host does not have. An overlay may hold one, since none of it is applied.
    pub(super) fn is_in_new_git_directory(&self, path: &Path) -> bool {
        let is_absent = |it: &Path| self.mount.files.stat(it).is_err_and(|error| errno::of(error) == errno::NOT_FOUND);
        let outermost = path.ancestors().filter(|it| it.ends_with(".git")).last();
        outermost.is_some_and(is_absent) && !self.hides(path)
    }

    /// Whether a link at `path` would send git to other hooks or settings.
    pub(super) fn forbids_link_at(&self, path: &Path) -> bool {
        !self.mount.rules.is_writable(path) && self.ask_git(Obeyed::passes_through, path)
    }

    /// Some host program will follow the link, so it may lead only where the script could write anyway.
    pub(super) fn may_link(&self, link: &Path, target: &Path) -> bool {
        !self.forbids_link_at(link) && link_destination(link, target).is_some_and(|to| !self.forbids_change(&to))
    }

    pub fn is_in_git_directory(&self, path: &Path) -> bool {
        folded(path).iter().any(|name| name == ".git") || self.ask_git(Obeyed::is_in_git_directory, path)
    }

    /// The top of the git work tree that the mount is in.
    pub fn work_tree(&self) -> Option<PathBuf> {
        let (root, private) = self.on_host()?;
        Some(Repository::around(root, &private)?.top)
    }

    /// `read` gives the content of a `.gitignore` in the mount.
    pub fn ignores<'a>(&self, read: &'a dyn Fn(&Path) -> Vec<u8>) -> Ignores<'a> {
        Ignores::new(self.on_host().as_ref().map(|(root, private)| (*root, &**private)), read)
    }
}
