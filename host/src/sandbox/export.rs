//! Copies a directory out of the sandbox.

use std::io::ErrorKind;
use std::path::Path;

use wardian_protocol::mount::{Entry, Kind, Operation, REFUSED, Reply, Value};
use wardian_protocol::{ByteBuf, FileCommand, decode};

use super::Sandbox;
use super::files::bytes;
use crate::mount::{Mode, Mounts, errno};
use crate::{Error, Mount, Result};

const POINT: &str = "/export";

/// The host directory, which is written as a read-write mount.
struct Target<'a> {
    mounts: Mounts,
    directory: &'a Path,
    /// The sandbox's directory, with a slash at its end.
    source: Vec<u8>,
    left_out: Vec<String>,
}

impl Sandbox {
    /// Copies the directory `path` into the host directory `to`, which must be new or empty. Of an overlay that
    /// is not mounted, the files that scripts have changed are copied.
    ///
    /// It is written under the rules of a read-write mount. Returns the paths that are left out:
    /// links that would lead outside it, git's hooks and configuration, and what scripts cannot read.
    pub fn export_directory(&mut self, path: &str, to: impl AsRef<Path>) -> Result<Vec<String>> {
        let to = to.as_ref();
        std::fs::create_dir_all(to).map_err(Error::io(to))?;
        if to.read_dir().map_err(Error::io(to))?.next().is_some() {
            return Err(Error::io(to)(ErrorKind::DirectoryNotEmpty.into()));
        }
        let quota = self.setup.limits.memory.saturating_add(u64::from(self.setup.limits.files) * 4096);
        let mount = Mount::host(to, POINT).mode(Mode::ReadWrite).quota(quota).attach(&[], &[], &Default::default())?;
        let absolute =
            if path.starts_with('/') { path.into() } else { format!("{}/{path}", self.setup.directories.cwd()) };
        let names = absolute.split('/').filter(|name| !matches!(*name, "" | "."));
        let source = names.fold("/".to_owned(), |all, name| all + name + "/").into_bytes();
        let mut target = Target { mounts: Mounts::new(&[mount]), directory: to, source, left_out: Vec::new() };
        self.looking(|sandbox| {
            let mut has_changes = false;
            for point in sandbox.unmounted_overlays()? {
                has_changes |= sandbox.export_changes(point.as_bytes(), &mut target)?;
            }
            match sandbox.export_tree(&mut target) {
                // It is only there while the overlay is mounted.
                Err(Error::File { kind: ErrorKind::NotFound, .. }) if has_changes => Ok(()),
                exported => exported,
            }
        })?;
        Ok(target.left_out)
    }

    fn export_tree(&mut self, target: &mut Target) -> Result<()> {
        let mut directories = vec![Vec::new()];
        while let Some(prefix) = directories.pop() {
            for (name, entry) in self.entries(&[target.source.as_slice(), &prefix].concat())? {
                let relative = [&prefix, name.as_slice()].concat();
                let data = match entry.kind {
                    _ if entry.mode & 0o400 == 0 => None,
                    Kind::File => match self.read_file([target.source.as_slice(), &relative].concat()) {
                        Err(Error::File { kind: ErrorKind::PermissionDenied, .. }) => None,
                        data => Some(data?),
                    },
                    _ => Some(Vec::new()),
                };
                let is_copied = data.map_or(Ok(false), |data| target.put(&relative, &entry, data))?;
                if !is_copied {
                    target.leave_out(&relative);
                } else if entry.kind == Kind::Directory {
                    directories.push([&relative, b"/".as_slice()].concat());
                }
            }
        }
        Ok(())
    }

    /// Says whether any of the overlay's changes lie in the directory.
    fn export_changes(&mut self, point: &[u8], target: &mut Target) -> Result<bool> {
        let mut has_changes = false;
        for (_, change) in self.list_changes(point)? {
            let inside = if change.path.is_empty() { point.to_vec() } else { [point, b"/", &change.path].concat() };
            let Some((relative, entry)) = inside.strip_prefix(target.source.as_slice()).zip(change.now) else {
                continue;
            };
            has_changes = true;
            let data = if entry.kind == Kind::File { self.read_changed(point, &change.path)? } else { Vec::new() };
            if !(target.make_parents(relative)? && target.put(relative, &entry, data)?) {
                target.leave_out(relative);
            }
        }
        Ok(has_changes)
    }

    pub(super) fn entries(&mut self, path: &[u8]) -> Result<Vec<(ByteBuf, Entry)>> {
        decode(&self.file_command(path, FileCommand::List { path: bytes(path) })?).map_err(Error::engine)
    }
}

impl Target<'_> {
    fn attempt(&self, relative: &[u8], operation: Operation) -> Reply {
        self.mounts.access(POINT.as_bytes(), relative, operation)?.perform()
    }

    /// False if the rules refuse it.
    fn perform(&self, relative: &[u8], operation: Operation) -> Result<bool> {
        let failed = Error::io(self.directory);
        match self.attempt(relative, operation) {
            Ok(_) => Ok(true),
            Err(REFUSED) => Ok(false),
            Err(number) => {
                let kind = errno::kind(number);
                Err(failed(std::io::Error::new(kind, format!("{}: {kind}", String::from_utf8_lossy(relative)))))
            }
        }
    }

    fn stat(&self, relative: &[u8]) -> Option<Entry> {
        if let Ok(Value::Entry(entry)) = self.attempt(relative, Operation::Stat) { Some(entry) } else { None }
    }

    /// False if the name is refused, or is taken by anything but a directory that is wanted there.
    fn create(&self, relative: &[u8], kind: &Kind, mode: u32) -> Result<bool> {
        match self.stat(relative) {
            Some(taken) => Ok(taken.kind == Kind::Directory && *kind == Kind::Directory),
            None => self.perform(relative, Operation::Create { kind: kind.clone(), mode: mode | 0o700 }),
        }
    }

    fn make_parents(&self, relative: &[u8]) -> Result<bool> {
        for end in memchr::memchr_iter(b'/', relative) {
            if !self.create(&relative[..end], &Kind::Directory, 0o755)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn put(&self, relative: &[u8], entry: &Entry, data: Vec<u8>) -> Result<bool> {
        let is_made = self.create(relative, &entry.kind, entry.mode)?;
        if is_made && entry.kind == Kind::File {
            let write = Operation::Write { offset: 0, data: data.into() };
            for operation in [write, Operation::SetModified(entry.modified), Operation::SetMode(entry.mode)] {
                self.perform(relative, operation)?;
            }
        }
        Ok(is_made)
    }

    fn leave_out(&mut self, relative: &[u8]) {
        self.left_out.push(String::from_utf8_lossy(&[self.source.as_slice(), relative].concat()).into());
    }
}
