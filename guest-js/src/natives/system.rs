//! The process and its surroundings.

use guest_kernel::{Disposition, Errno, Signal};
use rquickjs::convert::List;

use super::Group;
use super::call::{Binary, Call, Outcome, Text};
use crate::{node, state};

pub const FUNCTIONS: Group = &[
    ("exit", |call| call.give(call.instance.status.set(Some(call.get(0)?)))),
    ("expectExitWork", |call| call.give(call.instance.has_exit_work.set(true))),
    ("identity", |call| {
        let process = call.process()?;
        call.give(List((process.pid(), process.parent_pid(), node::VERSION, process.quotas().memory as f64)))
    }),
    ("environment", |call| {
        let env = call.process()?.env();
        call.give(env.iter().map(|(name, value)| List((Text(name), Text(value)))).collect::<Vec<_>>())
    }),
    ("cwd", |call| call.give(Text(call.process()?.cwd()))),
    ("chdir", |call| call.give(call.process()?.chdir(&call.bytes(0)?)?)),
    ("umask", |call| {
        let process = call.process()?;
        let old = process.umask();
        process.set_umask(call.get::<Option<u32>>(0)?.unwrap_or(old));
        call.give(old)
    }),
    ("monotonic", |call| call.give(call.process()?.monotonic().as_secs_f64() * 1e3)),
    ("heapBytes", |call| call.give(crate::engine::raw::heap_bytes(call.ctx()))),
    ("randomBytes", random_bytes),
    ("kill", |call| {
        let (target, name) = (call.process()?.find_process(call.get(0)?)?, call.bytes(1)?);
        if *name != *b"0" {
            target.signal(Signal::parse(&name).ok_or(Errno::Invalid)?);
        }
        call.give(())
    }),
    ("catchSignal", |call| {
        let disposition = if call.get(1)? { Disposition::Catch } else { Disposition::Default };
        let process = call.process()?;
        call.give(Signal::parse(&call.bytes(0)?).map(|signal| process.set_disposition(signal, disposition)))
    }),
];

pub const STATE: Group = &[
    ("read", |call| call.give(Text(&*state::get()))),
    ("replace", replace_state),
    ("hold", |call| call.give(call.instance.holds_state.set(call.get(0)?))),
];

/// `(old, new)`: does nothing if another process has saved since `old` was read, and says whether it did it.
fn replace_state<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    if String::from_utf8_lossy(&state::get()).as_bytes() != &*call.bytes(0)? {
        return call.give(false);
    }
    let (new, mut json) = (call.bytes(1)?, Vec::new());
    json.try_reserve_exact(new.len()).map_err(|_| Errno::OutOfMemory)?;
    json.extend_from_slice(&new);
    state::set(json);
    call.give(true)
}

fn random_bytes<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let (length, mut bytes) = (call.get::<u32>(0)?, Vec::new());
    bytes.try_reserve_exact(length as usize).map_err(|_| Errno::OutOfMemory)?;
    bytes.resize(length as usize, 0);
    call.process()?.fill_random(&mut bytes);
    call.process()?.tick_blocking(length / 16)?;
    call.give(Binary(bytes))
}
