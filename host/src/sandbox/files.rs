//! The sandbox's files, from outside. Relative paths start where the first run does, by default at `/workspace`.

use std::io::ErrorKind;

use wardian_protocol::{ByteBuf, Event, FileCommand};

use super::Sandbox;
use crate::system::entropy;
use crate::threads::block_on;
use crate::{Error, Result, hex, mount};

/// Larger files cross in pieces, so that the guest never holds one twice.
const PIECE: usize = 4 << 20;

impl Sandbox {
    /// The whole of a file.
    pub fn read_file(&mut self, path: impl AsRef<[u8]>) -> Result<Vec<u8>> {
        let path = path.as_ref();
        let piece = |offset, length| FileCommand::Read { path: bytes(path), offset, length };
        self.looking(|sandbox| sandbox.read_pieces(path, piece))
    }

    /// `piece` gives the command for an offset and a length.
    pub(super) fn read_pieces(&mut self, path: &[u8], piece: impl Fn(u64, u32) -> FileCommand) -> Result<Vec<u8>> {
        let mut data = Vec::new();
        loop {
            let piece = self.file_command(path, piece(data.len() as u64, PIECE as u32))?;
            data.extend_from_slice(&piece);
            if piece.len() < PIECE {
                return Ok(data);
            }
            if data.len() as u64 > self.setup.limits.memory {
                return Err(file_error(path, ErrorKind::FileTooLarge, "it is larger than the memory limit"));
            }
        }
    }

    /// Makes or replaces a file, and the directories above it. On failure the old file is left whole.
    pub fn write_file(&mut self, path: impl AsRef<[u8]>, data: impl AsRef<[u8]>) -> Result<()> {
        let (path, data) = (path.as_ref(), data.as_ref());
        let write =
            |to: &[u8], piece: &[u8], append| FileCommand::Write { path: bytes(to), data: bytes(piece), append };
        if data.len() <= PIECE {
            return self.file_command(path, write(path, data, false)).map(drop);
        }
        let directory = &path[..path.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1)];
        let partial = [directory, b".partial-", hex(&entropy::<8>()?).as_bytes()].concat();
        let mut commands = data.chunks(PIECE).map(|piece| write(&partial, piece, true));
        let written = commands.try_for_each(|command| self.file_command(path, command).map(drop));
        let moved = written
            .and_then(|()| self.file_command(path, FileCommand::Rename { from: bytes(&partial), to: bytes(path) }));
        moved.map(drop).inspect_err(|_| _ = self.remove_file(&partial))
    }

    /// The names in a directory, in byte order.
    pub fn list_directory(&mut self, path: impl AsRef<[u8]>) -> Result<Vec<Vec<u8>>> {
        Ok(self
            .looking(|sandbox| sandbox.entries(path.as_ref()))?
            .into_iter()
            .map(|(name, _)| name.into_vec())
            .collect())
    }

    /// Removes a file, a link or an empty directory.
    pub fn remove_file(&mut self, path: impl AsRef<[u8]>) -> Result<()> {
        self.file_command(path.as_ref(), FileCommand::Remove { path: bytes(path.as_ref()) }).map(drop)
    }

    pub(super) fn file_command(&mut self, path: &[u8], command: FileCommand) -> Result<Vec<u8>> {
        block_on(self.command(Event::File(command), Vec::new()))?
            .map_err(|failure| file_error(path, failure.errno.map_or(ErrorKind::Other, mount::errno::kind), failure))
    }

    /// Lets `look` use the sandbox. If a run is suspended, it gets a copy in which that run has been stopped.
    pub(crate) fn looking<T>(&mut self, look: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.paused.is_none() {
            return look(self);
        }
        let mut copy = self.brief_fork()?;
        copy.monitor = crate::audit::Monitor::new(self.monitor.subject.clone(), None, &[], self.setup.secrets.clone());
        copy.abort()?;
        look(&mut copy)
    }
}

pub(super) fn bytes(data: &[u8]) -> ByteBuf {
    data.to_vec().into()
}

fn file_error(path: &[u8], kind: ErrorKind, message: impl ToString) -> Error {
    Error::File { path: String::from_utf8_lossy(path).into(), kind, message: message.to_string() }
}
