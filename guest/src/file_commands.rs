//! Acts on files for the embedder, with the same rights as a script.

use std::io::SeekFrom;
use std::rc::Rc;

use guest_kernel::{Errno, File, Kernel, Location, OpenFlags, Process, Result, path};
use wardian_protocol::mount::Point;
use wardian_protocol::{FileCommand, Outcome, encode};

pub fn perform(kernel: &Rc<Kernel>, mounts: &[Point], command: FileCommand) -> Outcome {
    let (process, vfs) = (&kernel.service_process(), kernel.vfs());
    let result = match command {
        FileCommand::Read { path, offset, length } => read(process, &path, offset, length),
        FileCommand::Write { path, data, append } => write(process, &path, &data, append).map(|()| Vec::new()),
        FileCommand::List { path } => {
            vfs.list_for_host(Location { cwd: &process.cwd(), path: &path }).map(|entries| encode(&entries))
        }
        FileCommand::Remove { path } => match process.unlink(&path) {
            Err(Errno::IsADirectory) => process.rmdir(&path),
            other => other,
        }
        .map(|()| Vec::new()),
        FileCommand::ListChanges { point } => vfs.list_changes(&point).map(|changes| encode(&changes)),
        FileCommand::DropChanges { point } => {
            vfs.drop_changes(&point);
            vfs.set_mounts(mounts);
            Ok(Vec::new())
        }
        FileCommand::DropPaths { point, paths } => {
            let dropped = vfs.drop_paths(&point, &paths);
            vfs.set_mounts(mounts);
            dropped.map(|()| Vec::new())
        }
        FileCommand::ReadChanged { point, path, offset, length } => {
            vfs.read_changed(&point, &path, offset, length as usize)
        }
        FileCommand::ListOverlays => Ok(encode(&vfs.list_overlays())),
        FileCommand::Rename { from, to } => process.rename(&from, &to).map(|()| Vec::new()),
    };
    match result {
        Ok(value) => Outcome::Value(value.into()),
        Err(errno) => Outcome::Failed { errno: errno.number(), message: errno.text().into() },
    }
}

/// Nothing runs that could feed a FIFO, and a device would never end.
fn require_regular(file: File) -> Result<File> {
    match file.metadata() {
        metadata if metadata.is_file() => Ok(file),
        metadata if metadata.is_dir() => Err(Errno::IsADirectory),
        _ => Err(Errno::Invalid),
    }
}

fn read(process: &Process, path: &[u8], offset: u64, length: u32) -> Result<Vec<u8>> {
    let file = require_regular(process.open(path)?)?;
    file.seek(SeekFrom::Start(offset))?;
    let mut data = Vec::new();
    while let missing @ 1.. = length as usize - data.len()
        && file.read_now(&mut data, missing)? > 0
    {}
    Ok(data)
}

fn write(process: &Process, path: &[u8], data: &[u8], append: bool) -> Result<()> {
    let open = || process.open_with(path, OpenFlags::WRITE | OpenFlags::CREATE, 0o666);
    let file = require_regular(match open() {
        Err(Errno::NotFound) => process.mkdir_all(path::dirname(path)).and_then(|()| open()),
        opened => opened,
    }?)?;
    // Cutting the old content off last leaves it whole if the new does not fit the quota.
    let start = file.seek(if append { SeekFrom::End(0) } else { SeekFrom::Start(0) })?;
    file.write_now(data)?;
    file.set_len(start + data.len() as u64)
}
