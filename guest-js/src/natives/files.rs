//! System calls on paths and descriptors. Each has the name that Node gives it in errors.

use std::io::SeekFrom;

use guest_kernel::{Access, CHUNK, Errno, File, Metadata, Nanoseconds, OpenFlags, Process};
use rquickjs::convert::List;

use super::Group;
use super::call::{Binary, Call, Fault, Outcome, Text, complete_with};
use crate::event_loop::Subject;

pub const FUNCTIONS: Group = &[
    ("open", |call| {
        let flags = OpenFlags::from_bits_truncate(call.get(1)?);
        call.give(call.keep(call.process()?.open_with(&call.bytes(0)?, flags, call.get(2)?)?)?)
    }),
    ("close", |call| {
        call.file(0)?;
        call.instance.queues.operations.borrow_mut().cancel(Subject::Descriptor(call.get(0)?));
        call.give(call.process()?.close(call.get(0)?))
    }),
    ("read", read),
    ("write", |call| {
        let (process, data) = (call.process()?, call.bytes(1)?);
        at_position(&call.file(0)?, call.get(2)?, |file| process.write_blocking(file, &data))?;
        call.give(data.len())
    }),
    ("whenReadable", |call| {
        let file = call.file(0)?;
        call.promise(Subject::Descriptor(call.get(0)?), async move { complete_with(file.readable().await.is_ok()) })
    }),
    ("writeLater", |call| {
        let (file, data) = (call.file(0)?, call.bytes(1)?.to_vec());
        call.promise(Subject::Descriptor(call.get(0)?), async move { complete_with(feed(&file, &data).await) })
    }),
    ("refDescriptor", |call| {
        let subject = Subject::Descriptor(call.get(0)?);
        call.give(call.instance.queues.operations.borrow_mut().set_keeps_alive(subject, call.get(1)?))
    }),
    ("ftruncate", |call| call.give(call.file(0)?.set_len(call.get(1)?)?)),
    ("fstat", |call| call.give(numbers(&call.file(0)?.metadata()))),
    ("stat", |call| call.give(numbers(&call.process()?.stat(&call.bytes(0)?)?))),
    ("lstat", |call| call.give(numbers(&call.process()?.lstat(&call.bytes(0)?)?))),
    // For probing, where making an error would be most of the cost: the mode, or 0.
    ("modeOf", |call| call.give(call.process()?.stat(&call.bytes(0)?).map_or(0, |found| found.full_mode()))),
    ("access", |call| {
        let is_allowed = call.process()?.stat(&call.bytes(0)?)?.allows(Access::from_bits_truncate(call.get(1)?));
        if is_allowed { call.give(()) } else { Err(Errno::AccessDenied.into()) }
    }),
    ("scandir", |call| {
        let entries = call.process()?.read_dir(&call.bytes(0)?)?.into_iter();
        call.give(entries.map(|entry| List((Text(entry.name), entry.metadata.full_mode()))).collect::<Vec<_>>())
    }),
    ("mkdir", |call| call.give(call.process()?.mkdir(&call.bytes(0)?, call.get(1)?)?)),
    ("rmdir", |call| call.give(call.process()?.rmdir(&call.bytes(0)?)?)),
    ("unlink", |call| call.give(call.process()?.unlink(&call.bytes(0)?)?)),
    ("rename", |call| call.give(call.process()?.rename(&call.bytes(0)?, &call.bytes(1)?)?)),
    ("link", |call| call.give(call.process()?.hard_link(&call.bytes(0)?, &call.bytes(1)?)?)),
    ("symlink", |call| call.give(call.process()?.symlink(&call.bytes(0)?, &call.bytes(1)?)?)),
    ("readlink", |call| call.give(Text(call.process()?.read_link(&call.bytes(0)?)?))),
    ("realpath", |call| call.give(Text(call.process()?.canonicalize(&call.bytes(0)?)?))),
    ("chmod", |call| call.give(call.process()?.chmod(&call.bytes(0)?, call.get(1)?)?)),
    ("utime", |call| {
        let time = |index| call.get(index).map(|milliseconds: f64| Some((milliseconds * 1e3) as Nanoseconds * 1000));
        call.give(call.process()?.set_times(&call.bytes(0)?, call.get(3)?, time(1)?, time(2)?)?)
    }),
];

/// In the order that `Stats` takes them.
fn numbers(found: &Metadata) -> Vec<f64> {
    let counts = [found.full_mode().into(), found.links.into(), found.owner.into(), found.inode, found.size];
    let times = [found.accessed, found.modified, found.changed].map(|time| (time / 1000) as f64 / 1e3);
    counts.into_iter().chain([found.device.into(), found.blocks()]).map(|count| count as f64).chain(times).collect()
}

/// `(descriptor, length, position, asText)`. With no length it reads to the end.
fn read<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let (process, length) = (call.process()?, call.get::<Option<u32>>(1)?);
    let limit = call.instance.memory.limit() / 2;
    let data = at_position(&call.file(0)?, call.get(2)?, |file| match length {
        Some(length) => {
            let mut data = Vec::new();
            read_piece(&process, file, &mut data, length as usize).map(|_| data)
        }
        None => read_rest(&process, file, limit),
    })?;
    if call.get::<Option<bool>>(3)? == Some(true) { call.give(Text(data)) } else { call.give(Binary(data)) }
}

fn read_piece(process: &Process, file: &File, data: &mut Vec<u8>, max: usize) -> Result<usize, Errno> {
    if !file.is_readable() {
        process.block_on(file.readable())??;
    }
    process.tick_blocking(0)?;
    file.read_now(data, max)
}

fn read_rest(process: &Process, file: &File, limit: usize) -> Result<Vec<u8>, Errno> {
    let mut data = Vec::new();
    let expected = usize::try_from(file.metadata().size).ok().filter(|&size| size <= limit);
    expected.and_then(|size| data.try_reserve_exact(size).ok()).ok_or(Errno::OutOfMemory)?;
    while read_piece(process, file, &mut data, 16 * CHUNK)? > 0 {
        if data.len() > limit {
            return Err(Errno::OutOfMemory);
        }
    }
    Ok(data)
}

/// Does `work` at `position`, if there is one, and leaves the file's own offset as it was.
fn at_position<T>(
    file: &File,
    position: Option<u64>,
    work: impl FnOnce(&File) -> Result<T, Errno>,
) -> Result<T, Fault> {
    let Some(position) = position else { return Ok(work(file)?) };
    let offset = file.seek(SeekFrom::Current(0))?;
    file.seek(SeekFrom::Start(position))?;
    let result = work(file);
    file.seek(SeekFrom::Start(offset))?;
    Ok(result?)
}

/// Writes to a child's pipe. If the child has gone, says so instead of raising `SIGPIPE`.
async fn feed(file: &File, data: &[u8]) -> bool {
    for piece in data.chunks(CHUNK) {
        file.writable().await;
        if !file.has_reader() || file.write_now(piece).is_err() {
            return false;
        }
    }
    true
}
