//! The few WASI calls that the guest's C and Rust libraries import.
//!
//! They reach a context with the journalled clock and randomness, and no descriptors, directories,
//! arguments or environment.

use std::convert::Infallible;
use std::time::Duration;

use cap_std::time::{Instant, SystemClock, SystemTime};
use futures_lite::future::{block_on, poll_once};
use wasi_common::clocks::WasiMonotonicOffsetClock;
use wasi_common::snapshots::preview_1::wasi_snapshot_preview1 as calls;
use wasi_common::{Error, ErrorExt, Table, WasiClocks, WasiCtx, WasiMonotonicClock, WasiSched, WasiSystemClock};
use wasmtime::{Caller, Linker, Result, format_err};
use wiggle::GuestMemory;

use super::imports::memory_and_host;
use super::{Host, SharedInputs};
use crate::lock;

const MODULE: &str = "wasi_snapshot_preview1";
/// Enough for any seed. The host's time in one call is not under the deadline.
const MAX_RANDOM_BYTES: u32 = 256;

#[derive(Clone)]
struct Journalled {
    inputs: SharedInputs,
    origin: Instant,
}

impl WasiSystemClock for Journalled {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self, _: Duration) -> SystemTime {
        SystemClock::UNIX_EPOCH + lock(&self.inputs).read_clock(false)
    }
}

impl WasiMonotonicClock for Journalled {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self, _: Duration) -> Instant {
        self.origin + lock(&self.inputs).read_clock(true)
    }
}

impl rand::TryRng for Journalled {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.try_next_u64().map(|value| value as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        let mut bytes = [0; 8];
        self.try_fill_bytes(&mut bytes).map(|()| u64::from_le_bytes(bytes))
    }

    fn try_fill_bytes(&mut self, buffer: &mut [u8]) -> Result<(), Infallible> {
        for piece in buffer.chunks_mut(32) {
            piece.copy_from_slice(&lock(&self.inputs).random_bytes()[..piece.len()]);
        }
        Ok(())
    }
}

/// The guest waits through its own protocol.
struct NoWaiting;

#[async_trait::async_trait]
impl WasiSched for NoWaiting {
    async fn poll_oneoff<'a>(&self, _: &mut wasi_common::Poll<'a>) -> Result<(), Error> {
        Err(Error::not_supported())
    }

    async fn sched_yield(&self) -> Result<(), Error> {
        Ok(())
    }

    async fn sleep(&self, _: Duration) -> Result<(), Error> {
        Err(Error::not_supported())
    }
}

fn context(inputs: &SharedInputs) -> WasiCtx {
    let source = Journalled { inputs: inputs.clone(), origin: Instant::from_std(std::time::Instant::now()) };
    let monotonic = WasiMonotonicOffsetClock { creation_time: source.origin, abs_clock: Box::new(source.clone()) };
    let clocks = WasiClocks { system: Some(Box::new(source.clone())), monotonic: Some(monotonic) };
    WasiCtx::new(Box::new(source), clocks, Box::new(NoWaiting), Table::new())
}

pub(super) fn add_to(linker: &mut Linker<Host>) -> Result<()> {
    macro_rules! forward {
        ($($name:ident($($parameter:ident: $type:ty),*) $(if $bound:expr)?;)*) => {$(
            linker.func_wrap(MODULE, stringify!($name), |mut caller: Caller<'_, Host>, $($parameter: $type),*| {
                $(wasmtime::ensure!($bound, "it asked too much of `{}`", stringify!($name));)?
                let (memory, host) = memory_and_host(&mut caller)?;
                let context = host.wasi.get_or_insert_with(|| context(&host.inputs));
                // With nothing to wait for, each call is ready at its first poll.
                let errno = block_on(poll_once(calls::$name(context, &mut GuestMemory::Unshared(memory), $($parameter),*)));
                errno.and_then(|errno| errno.ok()).ok_or_else(|| format_err!("it misused `{}`", stringify!($name)))
            })?;
        )*};
    }
    forward! {
        clock_time_get(clock: i32, precision: i64, time: i32);
        random_get(buffer: i32, length: i32) if length.cast_unsigned() <= MAX_RANDOM_BYTES;
        environ_get(pointers: i32, buffer: i32);
        environ_sizes_get(count: i32, size: i32);
        fd_close(descriptor: i32);
        fd_fdstat_get(descriptor: i32, status: i32);
        fd_prestat_get(descriptor: i32, status: i32);
        fd_prestat_dir_name(descriptor: i32, path: i32, length: i32);
        fd_seek(descriptor: i32, offset: i64, whence: i32, position: i32);
        fd_write(descriptor: i32, vectors: i32, count: i32, written: i32);
        sched_yield();
    }
    linker
        .func_wrap(MODULE, "proc_exit", |status: i32| -> Result<()> { Err(format_err!("it exited with {status}")) })?;
    Ok(())
}
