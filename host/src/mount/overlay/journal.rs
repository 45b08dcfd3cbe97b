//! Takes an overlay's steps on the host so that, if the process dies, the next one finishes or clears them.
//!
//! The journal is a file in the mounted directory, which is locked while its process lives. It holds the
//! steps; then, once all new content is written, a mark; then a byte for each step that has been taken.
//! Without the mark nothing has been replaced, and the temporary files are removed. With it, the
//! remaining steps are taken, except where the host's file has changed again.
//!
//! The embedder's own file system has no locks, so its steps are taken without a journal.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use wardian_protocol::{decode, encode};

use super::checked_path;
use super::version::find;
use super::watcher::key;
use crate::mount::file_system::Inode;
use crate::mount::private::inode_of;
use crate::mount::rules::folded;
use crate::mount::{Edit, Entry, EntryKind, Guard};
use crate::system::entropy;
use crate::{Error, Result, hex, private_file};

/// The journal's name, which also starts those of the temporary files.
const NAME: &str = ".wardian-apply";
const MAX_SIZE: u64 = 1 << 30;
const TAKEN: u8 = 1;
const FAILED: u8 = 0;

/// A later release may find this on disk, so its encoding never changes.
#[derive(Serialize, Deserialize)]
pub(super) struct Step {
    path: ByteBuf,
    /// The stamp of what must be there.
    expected: Option<[u8; 32]>,
    action: Action,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Action {
    /// Unless it is required, a directory stays if it holds files that the script never saw.
    Remove {
        is_required: bool,
    },
    MakeDirectory(u32),
    ReplaceWith(ByteBuf),
    SetMode(u32),
    /// Takes the bits that this mode lacks from a directory that an earlier step has made.
    Restrict(u32),
}

pub(super) struct Journal<'a> {
    guard: &'a Guard,
    file: Option<(File, PathBuf)>,
    steps: Vec<Step>,
    /// Starts the temporary names.
    prefix: String,
    temporaries: usize,
}

/// Whether this is the journal's name or a temporary one, which scripts can neither see nor make.
pub(in crate::mount) fn is_reserved(path: &Path) -> bool {
    path.iter().any(|name| {
        let may_be = name.len() >= NAME.len() && (key(name.as_ref()).starts_with(b".") || !name.is_ascii());
        may_be && key(&folded(name.as_ref())).starts_with(NAME.as_bytes())
    })
}

/// Does nothing while the journal's process lives. A failure leaves the journal for the next try.
pub(in crate::mount) fn recover(guard: &Guard) {
    if let Some(path) = location(guard) {
        let _ = recover_at(guard, &path, false);
    }
}

fn location(guard: &Guard) -> Option<PathBuf> {
    guard.mount.host_path.as_ref().filter(|_| !guard.mount.point.is_file).map(|root| root.join(NAME))
}

fn recover_at(guard: &Guard, path: &Path, waits: bool) -> io::Result<()> {
    if !path.symlink_metadata()?.is_file() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    let mut file = File::options().read(true).append(true).open(path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) if waits => file.lock()?,
        locked => locked?,
    }
    if !is_at(&file, path) {
        return Ok(());
    }
    let mut bytes = Vec::new();
    (&mut file).take(MAX_SIZE).read_to_end(&mut bytes)?;
    let (steps, progress) = parse(&bytes, &file).unwrap_or_default();
    let mut journal = Journal { guard, file: Some((file, path.into())), steps, prefix: String::new(), temporaries: 0 };
    if let Some((_mark, progress)) = progress.split_first() {
        // What could not be finished is still among the session's changes.
        let _ = journal.take_steps(progress);
    }
    Ok(())
}

/// `None` for a journal that is cut short, or that was copied or checked out: it names its own inode.
fn parse<'a>(bytes: &'a [u8], file: &File) -> Option<(Vec<Step>, &'a [u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (steps, progress) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
    let (inode, steps): (Option<Inode>, Vec<Step>) = decode(steps).ok()?;
    (inode == inode_of(&file.metadata().ok()?)).then_some((steps, progress))
}

/// False if another process removed the file before its lock was had.
fn is_at(file: &File, path: &Path) -> bool {
    let both = file.metadata().ok().zip(path.symlink_metadata().ok());
    both.is_some_and(|(open, named)| inode_of(&open) == inode_of(&named))
}

/// Waits for any other process that is applying changes here. `None` if the directory cannot be written.
fn create(guard: &Guard, path: &Path) -> io::Result<Option<File>> {
    const MAX_TRIES: usize = 1000;
    for _ in 0..MAX_TRIES {
        match private_file::options().append(true).create_new(true).open(path) {
            Ok(file) => {
                // Where there are no locks, no other process can take one and recover either.
                let _ = file.lock();
                if is_at(&file, path) {
                    return Ok(Some(file));
                }
            }
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(None),
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            Err(_) => match recover_at(guard, path, true) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            },
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}

/// Differs once the file has been written. A change time would also differ when another of its names is replaced.
fn stamp(entry: &Entry) -> [u8; 32] {
    let described = match entry.kind {
        EntryKind::Directory => Vec::new(),
        _ => encode(&(entry.on_the_wire(), entry.inode, entry.inode.is_none().then_some(entry.version))),
    };
    blake3::hash(&described).into()
}

impl Action {
    pub fn replace_with(temporary: &Path) -> Self {
        Self::ReplaceWith(key(temporary).to_vec().into())
    }
}

impl Step {
    pub fn new(path: &Path, expected: Option<&Entry>, action: Action) -> Self {
        Self { path: key(path).to_vec().into(), expected: expected.map(stamp), action }
    }

    fn temporary(&self) -> Option<PathBuf> {
        let Action::ReplaceWith(temporary) = &self.action else { return None };
        checked_path(temporary).filter(|path| is_reserved(path))
    }

    fn shown_path(&self) -> PathBuf {
        String::from_utf8_lossy(&self.path).into_owned().into()
    }

    /// It may have been taken already, just before its process died.
    fn take(&self, guard: &Guard) -> io::Result<()> {
        let files = &*guard.mount.files;
        let path = checked_path(&self.path).filter(|path| !guard.forbids_change(path));
        let path = &path.ok_or(ErrorKind::PermissionDenied)?;
        let found = find(files, path)?;
        let directory = found.as_ref().filter(|entry| entry.kind == EntryKind::Directory);
        let temporary = self.temporary();
        let is_taken = match (&self.action, &temporary) {
            (Action::Remove { .. }, _) => found.is_none(),
            (Action::MakeDirectory(_), _) => directory.is_some(),
            (_, Some(temporary)) => find(files, temporary)?.is_none() && found.as_ref().map(stamp) != self.expected,
            _ => false,
        };
        match (&self.action, temporary, directory) {
            _ if is_taken => Ok(()),
            (Action::Restrict(mode), _, Some(directory)) => files.edit(path, Edit::SetMode(directory.mode & mode)),
            _ if found.as_ref().map(stamp) != self.expected => Err(io::Error::other("it has just changed on the host")),
            (Action::Remove { is_required }, ..) => match files.edit(path, Edit::Remove) {
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty && !is_required => Ok(()),
                removed => removed,
            },
            (Action::MakeDirectory(mode), ..) => files.edit(path, Edit::Create(&EntryKind::Directory, *mode)),
            (Action::SetMode(mode), ..) => files.edit(path, Edit::SetMode(*mode)),
            (_, Some(temporary), _) => files.edit(&temporary, Edit::Rename(path)),
            _ => Err(ErrorKind::InvalidData.into()),
        }
    }
}

impl<'a> Journal<'a> {
    pub fn begin(guard: &'a Guard) -> Result<Self> {
        let file = match location(guard) {
            Some(path) => create(guard, &path).map_err(Error::io(&path))?.map(|file| (file, path)),
            None => None,
        };
        let prefix = format!("{NAME}-{}", hex(&entropy::<6>()?));
        Ok(Self { guard, file, steps: Vec::new(), prefix, temporaries: 0 })
    }

    pub fn temporary_in(&mut self, directory: &Path) -> PathBuf {
        self.temporaries += 1;
        directory.join(format!("{}-{}", self.prefix, self.temporaries))
    }

    /// Comes before any temporary file is made.
    pub fn record(&mut self, steps: Vec<Step>) -> Result<()> {
        let inode = self.file.as_ref().and_then(|(file, _)| inode_of(&file.metadata().ok()?));
        let encoded = encode(&(inode, &steps));
        self.steps = steps;
        self.append(&[&(encoded.len() as u64).to_le_bytes(), encoded.as_slice()].concat())
    }

    /// Takes the steps, once all temporary files are whole.
    pub fn commit(mut self) -> Result<()> {
        // Writing them has taken a while. Up to here, giving up leaves the host as it was.
        let mut changed = Vec::new();
        for step in self.steps.iter().filter(|step| step.expected.is_some()) {
            let path = checked_path(&step.path).unwrap_or_default();
            let found = find(&*self.guard.mount.files, &path).map_err(Error::io(&path))?;
            if found.as_ref().map(stamp) != step.expected {
                changed.push((path, "has just changed on the host; try again".into()));
            }
        }
        if !changed.is_empty() {
            return Err(Error::Conflict(changed));
        }
        self.append(&[TAKEN])?;
        self.take_steps(&[])
    }

    /// Goes on after a failure, but then removes nothing that may be the only copy of a file that was to move.
    fn take_steps(&mut self, progress: &[u8]) -> Result<()> {
        let (mut has_failed, mut result) = (progress.contains(&FAILED), Ok(()));
        for step in self.steps.iter().skip(progress.len()) {
            let is_skipped = has_failed && matches!(step.action, Action::Remove { is_required: false });
            let taken = if is_skipped { Ok(()) } else { step.take(self.guard) };
            has_failed |= taken.is_err();
            let _ = self.append(&[if taken.is_ok() { TAKEN } else { FAILED }]);
            let failed =
                |error| Error::Io(format!("only some changes were applied: {}", step.shown_path().display()), error);
            result = result.and(taken.map_err(failed));
        }
        if !has_failed {
            self.steps.clear();
        }
        result
    }

    fn append(&self, bytes: &[u8]) -> Result<()> {
        self.file.iter().try_for_each(|(file, path)| (&*file).write_all(bytes).map_err(Error::io(path)))
    }
}

impl Drop for Journal<'_> {
    fn drop(&mut self) {
        for temporary in self.steps.iter().filter_map(Step::temporary) {
            let _ = self.guard.mount.files.edit(&temporary, Edit::Remove);
        }
        self.file.iter().for_each(|(_, path)| _ = std::fs::remove_file(path));
    }
}
