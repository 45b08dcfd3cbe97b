//! The kernel's imports for running programs. They copy bytes between two memories, and hold no authority.

use futures_lite::future::yield_now;
use wardian_protocol::program::{RawCall, Turn};
use wasmtime::{Caller, Linker, Result, ensure};

use super::process::Process;
use crate::instance::Host;
use crate::instance::imports::{memory_and_host, span};
use crate::lock;

/// No deadline is checked during a copy.
const MAX_COPY: u32 = 16 << 20;
const MAX_NAME: u32 = 255;

fn start(mut caller: Caller<'_, Host>, name: u32, length: u32) -> Result<u32> {
    let (memory, host) = memory_and_host(&mut caller)?;
    lock(&host.programs).start(str::from_utf8(span(memory, name, length.min(MAX_NAME))?)?)
}

async fn resume(mut caller: Caller<'_, Host>, id: u32, result: u32, call: u32) -> Result<u32> {
    let (memory, host) = memory_and_host(&mut caller)?;
    let (call, _) = span(memory, call, size_of::<RawCall>() as u32)?.as_chunks_mut();
    let begun = lock(&host.programs).begin_turn(id);
    if let Some(turn) = begun {
        // The program takes its result now, and computes when a later turn needs its next call.
        if turn == Turn::Preempted {
            lock(&host.programs).advance(id, |process| process.answer(result))?;
        }
        return Ok(turn as u32);
    }
    loop {
        let (turn, is_replay) = {
            let mut programs = lock(&host.programs);
            (programs.advance(id, |process| process.resume(result, call))?, programs.is_replay())
        };
        if turn != Turn::Preempted || !is_replay {
            return Ok(turn as u32);
        }
        yield_now().await;
    }
}

fn copy(
    mut caller: Caller<'_, Host>,
    (id, pointer, length): (u32, u32, u32),
    act: impl FnOnce(&mut Process, &mut [u8]) -> Turn,
) -> Result<u32> {
    ensure!(length <= MAX_COPY, "it copied too much of a program's memory at once");
    let (memory, host) = memory_and_host(&mut caller)?;
    let (bytes, mut programs) = (span(memory, pointer, length)?, lock(&host.programs));
    let turn = programs.begin_turn(id).map_or_else(|| programs.advance(id, |process| act(process, bytes)), Ok)?;
    Ok(turn as u32)
}

pub(in crate::instance) fn add_to(linker: &mut Linker<Host>) -> Result<()> {
    linker.func_wrap("wardian", "program_start", start)?;
    linker.func_wrap_async("wardian", "program_resume", |caller, (id, result, call)| {
        Box::new(resume(caller, id, result, call))
    })?;
    linker.func_wrap("wardian", "program_read", |caller: Caller<'_, Host>, id, address, pointer, length| {
        copy(caller, (id, pointer, length), |process, bytes| process.read(address, bytes))
    })?;
    linker.func_wrap("wardian", "program_write", |caller: Caller<'_, Host>, id, address, pointer, length| {
        copy(caller, (id, pointer, length), |process, bytes| process.write(address, bytes))
    })?;
    linker.func_wrap("wardian", "program_end", |caller: Caller<'_, Host>, id| lock(&caller.data().programs).end(id))?;
    Ok(())
}
