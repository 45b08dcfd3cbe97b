//! Copies a directory out of the sandbox.

use std::io::ErrorKind;
use std::path::Path;

use wardian_protocol::mount::{Entry, Kind, Operation};
use wardian_protocol::{ByteBuf, FileCommand, decode};

use super::Sandbox;
use super::files::bytes;
use crate::mount::{Mode, Mounts};
use crate::{Error, Mount, Result};

impl Sandbox {
    /// Copies the directory `path` into the host directory `to`, which must be new or empty.
    ///
    /// It is written under the rules of a read-write mount. Returns the paths that those leave out:
    /// links that would lead outside it, and git's hooks and configuration.
    pub fn export_directory(&mut self, path: &str, to: impl AsRef<Path>) -> Result<Vec<String>> {
        const POINT: &str = "/export";
        let to = to.as_ref();
        std::fs::create_dir_all(to).map_err(Error::io(to))?;
        if to.read_dir().map_err(Error::io(to))?.next().is_some() {
            return Err(Error::io(to)(ErrorKind::DirectoryNotEmpty.into()));
        }
        let quota = self.setup.limits.memory.saturating_add(u64::from(self.setup.limits.files) * 4096);
        let target = Mounts::new(&[Mount::host(to, POINT).mode(Mode::ReadWrite).quota(quota).attach(&[])?.into()]);
        let perform = |relative: &[u8], operation| match target
            .access(POINT.as_bytes(), relative, operation)
            .and_then(|it| it.perform())
        {
            Err(wardian_protocol::mount::REFUSED) => Ok(false),
            Err(errno) => {
                Err(Error::io(&to.join(&*String::from_utf8_lossy(relative)))(crate::mount::errno::kind(errno).into()))
            }
            Ok(_) => Ok(true),
        };
        self.looking(|sandbox| {
            let (mut directories, mut left_out) = (vec![Vec::new()], Vec::new());
            while let Some(prefix) = directories.pop() {
                for (name, Entry { kind, mode, modified, .. }) in
                    sandbox.entries(&[path.as_bytes(), b"/", &prefix].concat())?
                {
                    let relative = [&prefix, name.as_slice()].concat();
                    let inside = [path.as_bytes(), b"/", &relative].concat();
                    let is_readable = mode & 0o400 != 0;
                    if !is_readable
                        || !perform(&relative, Operation::Create { kind: kind.clone(), mode: mode | 0o700 })?
                    {
                        left_out.push(String::from_utf8_lossy(&inside).into());
                    } else if kind == Kind::Directory {
                        directories.push([&relative, b"/".as_slice()].concat());
                    } else if kind == Kind::File {
                        let write = Operation::Write { offset: 0, data: sandbox.read_file(inside)?.into() };
                        for operation in [write, Operation::SetModified(modified), Operation::SetMode(mode)] {
                            perform(&relative, operation)?;
                        }
                    }
                }
            }
            Ok(left_out)
        })
    }

    pub(super) fn entries(&mut self, path: &[u8]) -> Result<Vec<(ByteBuf, Entry)>> {
        decode(&self.file_command(path, FileCommand::List { path: bytes(path) })?).map_err(Error::engine)
    }
}
