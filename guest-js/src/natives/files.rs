//! System calls on paths and descriptors. Each has the name that Node gives it in errors.

use guest_kernel::protocol::ByteBuf;
use guest_kernel::{Descriptor, Errno};
use guest_node::messages::{FileRequest, Finished, Operation, PIECE, Request, Stats, Subject};
use rquickjs::IntoJs;
use rquickjs::convert::List;

use super::Group;
use super::call::{Binary, Call, Outcome, Text};
use crate::engine::memory;
use crate::kernel;

/// Places in [`Stats`].
const MODE: usize = 0;
const SIZE: usize = 4;

pub const FUNCTIONS: Group = &[
    ("open", |call| {
        let (flags, mode) = (call.get(1)?, call.get(2)?);
        call.give(ask::<Descriptor>(FileRequest::Open { path: &call.bytes(0)?, flags, mode })?)
    }),
    ("close", |call| {
        ask::<()>(FileRequest::Close(call.descriptor(0)?))?;
        call.give(call.instance.queues.operations.borrow_mut().forget(Subject::Descriptor(call.get(0)?)))
    }),
    ("read", read),
    ("write", |call| {
        let (position, data) = (call.get(2)?, call.bytes(1)?);
        kernel::write(call.descriptor(0)?, &data, position)?;
        call.give(data.len())
    }),
    ("whenReadable", |call| promise(call, Operation::Readable(call.descriptor(0)?))),
    ("writeLater", |call| promise(call, Operation::Feed(call.descriptor(0)?, call.bytes(1)?.to_vec().into()))),
    ("refDescriptor", |call| {
        let subject = Subject::Descriptor(call.get(0)?);
        call.give(call.instance.queues.operations.borrow_mut().set_keeps_alive(subject, call.get(1)?))
    }),
    ("ftruncate", |call| act(call, FileRequest::Truncate(call.descriptor(0)?, call.get(1)?))),
    ("fstat", |call| stat(call, FileRequest::Fstat(call.descriptor(0)?))),
    ("stat", |call| stat(call, FileRequest::Stat(&call.bytes(0)?))),
    ("lstat", |call| stat(call, FileRequest::Lstat(&call.bytes(0)?))),
    // For probing, where making an error would be most of the cost: the mode, or 0.
    ("modeOf", |call| call.give(ask::<Stats>(FileRequest::Stat(&call.bytes(0)?)).map_or(0, |it| it[MODE] as u32))),
    ("access", |call| act(call, FileRequest::Access(&call.bytes(0)?, call.get(1)?))),
    ("scandir", |call| {
        let entries: Vec<(ByteBuf, u32)> = ask(FileRequest::List(&call.bytes(0)?))?;
        call.give(entries.into_iter().map(|(name, mode)| List((Text(name), mode))).collect::<Vec<_>>())
    }),
    ("mkdir", |call| act(call, FileRequest::Mkdir(&call.bytes(0)?, call.get(1)?))),
    ("rmdir", |call| act(call, FileRequest::Rmdir(&call.bytes(0)?))),
    ("unlink", |call| act(call, FileRequest::Unlink(&call.bytes(0)?))),
    ("rename", |call| act(call, FileRequest::Rename(&call.bytes(0)?, &call.bytes(1)?))),
    ("link", |call| act(call, FileRequest::Link(&call.bytes(0)?, &call.bytes(1)?))),
    ("symlink", |call| act(call, FileRequest::Symlink(&call.bytes(0)?, &call.bytes(1)?))),
    ("readlink", |call| call.give(Text(ask::<ByteBuf>(FileRequest::ReadLink(&call.bytes(0)?))?))),
    ("realpath", |call| call.give(Text(ask::<ByteBuf>(FileRequest::RealPath(&call.bytes(0)?))?))),
    ("chmod", |call| act(call, FileRequest::Chmod(&call.bytes(0)?, call.get(1)?))),
    ("utime", |call| {
        let (accessed, modified, follows) = (call.get(1)?, call.get(2)?, call.get(3)?);
        act(call, FileRequest::SetTimes { path: &call.bytes(0)?, accessed, modified, follows })
    }),
];

fn ask<T: serde::de::DeserializeOwned>(request: FileRequest) -> Result<T, Errno> {
    kernel::ask(Request::File(request))
}

fn act<'js>(call: &Call<'_, 'js>, request: FileRequest) -> Outcome<'js> {
    call.give(ask::<()>(request)?)
}

fn stat<'js>(call: &Call<'_, 'js>, request: FileRequest) -> Outcome<'js> {
    call.give(ask::<Stats>(request)?.to_vec())
}

/// Promises whether `operation`, on the first argument, succeeds.
fn promise<'js>(call: &Call<'_, 'js>, operation: Operation) -> Outcome<'js> {
    call.promise(Subject::Descriptor(call.descriptor(0)?), operation, |ctx, _, finished| {
        matches!(finished, Finished::Succeeded(true)).into_js(ctx)
    })
}

/// `(descriptor, length, position, asText)`. With no length it reads to the end.
fn read<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let (descriptor, length, position) =
        (call.descriptor(0)?, call.get::<Option<u32>>(1)?, call.get::<Option<u64>>(2)?);
    let (wanted, limit) = (length.map_or(usize::MAX, |length| length as usize), memory::limit() / 2);
    let mut data = Vec::new();
    loop {
        let position = position.map(|start| start.saturating_add(data.len() as u64));
        let piece: ByteBuf =
            kernel::ask(Request::Read { descriptor, max: PIECE.min(wanted - data.len()) as u32, position })?;
        let count = piece.len();
        if data.is_empty() {
            data = piece.into_vec();
            // Only a file gives so much at once.
            if count == PIECE {
                let size = (ask::<Stats>(FileRequest::Fstat(descriptor))?[SIZE] as usize).min(wanted);
                if size > limit {
                    return Err(Errno::OutOfMemory.into());
                }
                memory::fallibly(|| data.try_reserve_exact(size.saturating_sub(count))).or(Err(Errno::OutOfMemory))?;
            }
        } else if data.len() + count > limit || memory::fallibly(|| data.try_reserve(count)).is_err() {
            return Err(Errno::OutOfMemory.into());
        } else {
            data.extend_from_slice(&piece);
        }
        if count == 0 || data.len() >= wanted || (length.is_some() && count < PIECE) {
            break;
        }
    }
    if call.get::<Option<bool>>(3)? == Some(true) { call.give(Text(data)) } else { call.give(Binary(data)) }
}
