//! A directory or file of the host's, through cap-std.
//!
//! No symbolic link is ever followed here, so a name that was checked is the name that is used,
//! whatever is swapped meanwhile.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::Path;

use cap_fs_ext::{DirExt, MetadataExt, SystemTimeSpec};
use cap_std::fs::{Dir, File, Metadata, OpenOptions};

use super::attributes::{self, Attributes};
use super::open_files::{OpenFile, Purpose};
use super::{Edit, Entry, EntryKind, FileSystem};
use crate::hex;
use crate::system::entropy;

/// Where an absolute link seems to lead.
pub(super) const OUTSIDE: &str = "/outside-the-sandbox";

pub(super) struct HostDirectory {
    pub root: Dir,
    /// For a mount of one file: its name in `root`, of which nothing else can be reached.
    only_file: Option<OsString>,
    attributes: Attributes,
}

impl HostDirectory {
    /// `path` must be canonical.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file_in_parent = path.parent().zip(path.file_name()).filter(|_| !path.is_dir());
        let root =
            Dir::open_ambient_dir(file_in_parent.map_or(path, |(parent, _)| parent), cap_std::ambient_authority())?;
        Ok(Self { root, only_file: file_in_parent.map(|(_, name)| name.into()), attributes: Attributes::default() })
    }

    /// Calls `act` with the directory that holds `path`, and the name in it.
    fn at<T>(&self, path: &Path, act: impl FnOnce(&Dir, &OsStr) -> io::Result<T>) -> io::Result<T> {
        let (parent, name) = self.split(path)?;
        act(self.open_directory(parent)?.as_ref().unwrap_or(&self.root), name)
    }

    pub fn split<'a>(&'a self, path: &'a Path) -> io::Result<(&'a Path, &'a OsStr)> {
        let mut names = path.iter();
        let name = match (&self.only_file, names.next_back()) {
            (Some(_), Some(_)) => return Err(ErrorKind::NotADirectory.into()),
            (file, name) => file.as_deref().or(name).unwrap_or(".".as_ref()),
        };
        Ok((names.as_path(), name))
    }

    /// `None` for the root, which is open.
    pub fn open_directory(&self, path: &Path) -> io::Result<Option<Dir>> {
        let mut opened = self.open_directly(path, true).map(|it| Dir::from_std_file(it.into_std()));
        if opened.is_none() {
            for step in path {
                opened = Some(opened.as_ref().unwrap_or(&self.root).open_dir_nofollow(step)?);
            }
        }
        Ok(opened)
    }

    /// Opens a file to read, or a directory to look into, in one system call, which itself refuses every link on the way. On any failure, an old
    /// kernel's included, the walk by names gives the answer.
    #[cfg(target_os = "linux")]
    fn open_directly(&self, path: &Path, is_directory: bool) -> Option<File> {
        use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
        let to_read = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY;
        let flags = OFlags::CLOEXEC | if is_directory { OFlags::PATH | OFlags::DIRECTORY } else { to_read };
        let root = (self.only_file.is_none() && !path.as_os_str().is_empty()).then_some(&self.root)?;
        let opened = openat2(root, path, flags, Mode::empty(), ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS);
        opened.ok().map(File::from)
    }

    #[cfg(not(target_os = "linux"))]
    fn open_directly(&self, _: &Path, _: bool) -> Option<File> {
        None
    }

    /// Opens a file to change it. One with other names is replaced by a copy first, since they may lie outside the mount.
    fn open_own(&self, directory: &Dir, name: &OsStr, purpose: Purpose) -> io::Result<OpenFile> {
        let file = OpenFile::open(directory, name, purpose)?;
        if file.metadata.nlink() <= 1 || self.only_file.is_some() {
            return Ok(file);
        }
        let original = OpenFile::open(directory, name, Purpose::Read)?;
        let mut original = original.file()?;
        original.rewind()?;
        let temporary = format!(".wardian-{}", hex(&entropy::<8>().map_err(io::Error::other)?));
        let mut copy = directory.open_with(&temporary, OpenOptions::new().write(true).create_new(true))?;
        attributes::take_owner(directory, temporary.as_ref(), &file.metadata);
        let copied =
            copy.set_permissions(file.metadata.permissions()).and_then(|()| io::copy(&mut original, &mut copy));
        let replaced = copied.and_then(|_| directory.rename(&temporary, directory, name));
        replaced.inspect_err(|_| _ = directory.remove_file(&temporary))?;
        OpenFile::new(copy, Purpose::Write)
    }

    pub fn open_file(&self, path: &Path, purpose: Purpose) -> io::Result<OpenFile> {
        let is_plain_read = purpose == Purpose::Read && !OpenFile::is_any_kept();
        match is_plain_read.then(|| self.open_directly(path, false)).flatten() {
            Some(file) => OpenFile::new(file, purpose),
            None => self.at(path, |directory, name| OpenFile::open(directory, name, purpose)),
        }
    }

    /// The names in a directory, and whether each is one itself. Unlike a listing, this looks at no file.
    pub fn names(&self, path: &Path) -> io::Result<Vec<(OsString, bool)>> {
        let directory = self.at(path, |parent, name| parent.open_dir_nofollow(name))?;
        let describe = |found: cap_std::fs::DirEntry| match found.file_type()? {
            kind if kind.is_dir() || kind.is_file() => Ok((found.file_name(), kind.is_dir())),
            // Some file systems do not say.
            _ => Ok((found.file_name(), found.metadata().is_ok_and(|it| it.is_dir()))),
        };
        directory.entries()?.map(|found| found.and_then(describe)).collect()
    }

    fn change(&self, directory: &Dir, name: &OsStr, edit: Edit<'_>) -> io::Result<()> {
        let open = |purpose| self.open_own(directory, name, purpose);
        match edit {
            Edit::Create(kind, mode) => self.attributes.create(directory, name, kind, mode),
            Edit::Write(offset, data) => {
                let opened = open(Purpose::Write)?;
                let mut file = opened.file()?;
                file.seek(SeekFrom::Start(offset)).and_then(|_| file.write_all(data))
            }
            Edit::Append(data) => open(Purpose::Append)?.file()?.write_all(data),
            Edit::SetLength(length) => open(Purpose::Write)?.file()?.set_len(length),
            Edit::SetMode(mode) if directory.symlink_metadata(name)?.is_dir() => {
                self.attributes.set_mode(&directory.open_dir_nofollow(name)?.open(".")?, mode)
            }
            Edit::SetMode(mode) => self.attributes.set_mode(open(Purpose::Read)?.file()?, mode),
            Edit::SetModified(time) if directory.symlink_metadata(name)?.is_file() => {
                open(Purpose::Read)?.set_modified(time)
            }
            Edit::SetModified(time) => directory.set_symlink_times(
                name,
                None,
                Some(SystemTimeSpec::Absolute(cap_std::time::SystemTime::from_std(time))),
            ),
            Edit::Remove => {
                let removed = directory.symlink_metadata(name)?;
                if removed.is_dir() { directory.remove_dir(name) } else { directory.remove_file_or_symlink(name) }?;
                self.attributes.note_removed(&removed);
                Ok(())
            }
            Edit::Rename(to) => self.at(to, |new_directory, new_name| {
                let (moved, replaced) = (directory.symlink_metadata(name)?, new_directory.symlink_metadata(new_name));
                directory.rename(name, new_directory, new_name)?;
                replaced.iter().for_each(|it| self.attributes.note_replaced(new_directory, new_name, &moved, it));
                Ok(())
            }),
        }
    }
}

impl FileSystem for HostDirectory {
    fn stat(&self, path: &Path) -> io::Result<Entry> {
        self.at(path, entry_in)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Entry)>> {
        let directory = self.at(path, |parent, name| parent.open_dir_nofollow(name))?;
        let mut listing = Vec::new();
        for found in directory.entries()? {
            let found = found?;
            let name = found.file_name();
            match found.metadata().and_then(|metadata| entry(&directory, &name, &metadata)) {
                Err(gone) if gone.kind() == ErrorKind::NotFound => {}
                entry => listing.push((name, entry?)),
            }
        }
        Ok(listing)
    }

    fn read(&self, path: &Path, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        self.open_file(path, Purpose::Read)?.read_up_to(offset, length)
    }

    fn edit(&self, path: &Path, edit: Edit<'_>) -> io::Result<()> {
        self.at(path, |directory, name| self.change(directory, name, edit))
    }
}

pub(super) fn entry_in(directory: &Dir, name: &OsStr) -> io::Result<Entry> {
    entry(directory, name, &directory.symlink_metadata(name)?)
}

/// Devices, sockets and FIFOs are not shown.
fn entry(directory: &Dir, name: &OsStr, metadata: &Metadata) -> io::Result<Entry> {
    let kind = match metadata.file_type() {
        kind if kind.is_file() => EntryKind::File,
        kind if kind.is_dir() => EntryKind::Directory,
        kind if kind.is_symlink() => EntryKind::Symlink(directory.read_link_contents(name)?),
        _ => return Err(ErrorKind::NotFound.into()),
    };
    let mut entry = Entry::new(kind, metadata.len());
    // An absolute target is a host path: it would mean nothing in the sandbox, and must not be shown there.
    if let EntryKind::Symlink(target) = &mut entry.kind
        && target.has_root()
    {
        entry.hidden_target = Some(std::mem::replace(target, OUTSIDE.into()));
    }
    entry.modified = metadata.modified()?.into_std();
    #[cfg(unix)]
    {
        use cap_std::fs::MetadataExt as Unix;
        entry.mode = Unix::mode(metadata) & 0o7777;
        entry.version = (Unix::ctime(metadata).wrapping_mul(1_000_000_000).wrapping_add(Unix::ctime_nsec(metadata)))
            .cast_unsigned();
        entry.has_other_names = metadata.is_file() && Unix::nlink(metadata) > 1;
        entry.inode = Some((Unix::dev(metadata), Unix::ino(metadata)));
    }
    Ok(entry)
}
