//! The way to the kernel. [`guest_node::messages`] describes it.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use guest_kernel::protocol::{ByteBuf, decode, encode};
use guest_kernel::{Descriptor, Errno, Result};
use guest_node::messages::{NO_MEMORY, NO_ROOM, PIECE, Request, STOPPED};
use serde::de::DeserializeOwned;

use crate::engine::{self, memory};

/// Enough for what a pipe holds.
const USUAL_ROOM: usize = guest_kernel::CHUNK + 64;
const HEADER: usize = 4;
const RANDOM_BATCH: u32 = 1024;

thread_local! {
    static ROOM: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
    /// Thrown away at any other request, during which the sandbox may have been forked and given a new seed.
    static RANDOM: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Leaves the reply in `room`, after its length.
#[cfg(target_family = "wasm")]
#[allow(unsafe_code, reason = "imports are unsafe by nature")]
fn call(bytes: &[u8], room: &mut Vec<u8>) -> u16 {
    #[link(wasm_import_module = "wardian")]
    unsafe extern "C" {
        fn request(request: *const u8, length: usize, room: *mut u8, capacity: usize) -> u32;
    }
    // SAFETY: the kernel writes only within the capacity, and the result says how much it has written.
    unsafe {
        let result = request(bytes.as_ptr(), bytes.len(), room.as_mut_ptr(), room.capacity()) as u16;
        room.set_len(match result {
            0 => HEADER + room.as_ptr().cast::<u32>().read_unaligned() as usize,
            NO_ROOM => HEADER,
            _ => 0,
        });
        result
    }
}

/// Natively there is no kernel.
#[cfg(not(target_family = "wasm"))]
fn call(_: &[u8], _: &mut Vec<u8>) -> u16 {
    u16::MAX
}

/// Does not return if the process has ended. So it may be called only where JavaScript could be.
pub fn ask<T: DeserializeOwned>(request: Request) -> Result<T> {
    // Nothing that a script does after it has run out of memory may have an effect.
    let request = encode(&if memory::has_run_out() { Request::OutOfMemory } else { request });
    RANDOM.with_borrow_mut(Vec::clear);
    let mut room = ROOM.take();
    room.clear();
    room.reserve_exact(USUAL_ROOM);
    let mut result = call(&request, &mut room);
    drop(request);
    if let (NO_ROOM, Some(&length)) = (result, room.first_chunk()) {
        room = Vec::with_capacity(HEADER + u32::from_le_bytes(length) as usize);
        result = call(&[], &mut room);
    }
    let reply = match result {
        0 => room.get(HEADER..).and_then(|reply| decode(reply).ok()).unwrap_or(Err(Errno::Io)),
        STOPPED => engine::save_and_exit(),
        NO_MEMORY => Err(Errno::OutOfMemory),
        _ => Err(Errno::Io),
    };
    if room.capacity() == USUAL_ROOM {
        ROOM.set(room);
    }
    reply
}

/// For a request that cannot fail.
pub fn tell(request: Request) {
    let _ = ask::<()>(request);
}

pub fn exit(status: u8) -> ! {
    tell(Request::Exit(status));
    std::process::abort()
}

pub fn out_of_memory() -> ! {
    tell(Request::OutOfMemory);
    std::process::abort()
}

pub fn monotonic() -> Duration {
    ask(Request::Monotonic).unwrap_or_default()
}

pub fn random() -> Result<u64> {
    if RANDOM.with_borrow(Vec::is_empty) {
        RANDOM.set(ask::<ByteBuf>(Request::Random(RANDOM_BATCH))?.into_vec());
    }
    RANDOM.with_borrow_mut(|bytes| {
        let number = u64::from_le_bytes(*bytes.last_chunk().ok_or(Errno::Io)?);
        bytes.truncate(bytes.len() - size_of::<u64>());
        Ok(number)
    })
}

pub fn write(descriptor: Descriptor, data: &[u8], mut position: Option<u64>) -> Result<()> {
    // Even an empty write finds out whether the descriptor is open.
    for piece in data.chunks(PIECE).chain(data.is_empty().then_some(data)) {
        ask::<()>(Request::Write { descriptor, data: piece.into(), position })?;
        position = position.map(|position| position.saturating_add(piece.len() as u64));
    }
    Ok(())
}
