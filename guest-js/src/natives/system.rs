//! The process and its surroundings.

use guest_kernel::protocol::ByteBuf;
use guest_kernel::{Errno, Pid};
use guest_node::messages::{Request, SystemRequest};
use rquickjs::convert::List;

use super::Group;
use super::call::{Binary, Call, Outcome, Text};
use crate::engine::memory;
use crate::kernel;

pub const FUNCTIONS: Group = &[
    ("exit", |call| kernel::exit(call.get(0)?)),
    ("expectExitWork", |call| call.give(call.instance.has_exit_work.set(true))),
    ("identity", |call| {
        let (pid, parent, memory): (Pid, Pid, u64) = ask(SystemRequest::Identity)?;
        call.give(List((pid, parent, guest_node::VERSION, memory as f64)))
    }),
    ("environment", |call| {
        let env: Vec<(ByteBuf, ByteBuf)> = ask(SystemRequest::Environment)?;
        call.give(env.into_iter().map(|(name, value)| List((Text(name), Text(value)))).collect::<Vec<_>>())
    }),
    ("cwd", |call| call.give(Text(ask::<ByteBuf>(SystemRequest::Cwd)?))),
    ("chdir", |call| call.give(ask::<()>(SystemRequest::Chdir(&call.bytes(0)?))?)),
    ("umask", |call| call.give(ask::<u32>(SystemRequest::Umask(call.get(0)?))?)),
    ("monotonic", |call| call.give(kernel::monotonic().as_secs_f64() * 1e3)),
    ("heapBytes", |call| call.give(crate::engine::raw::heap_bytes(call.ctx()))),
    ("randomBytes", random_bytes),
    ("kill", |call| call.give(ask::<()>(SystemRequest::Kill(call.get(0)?, &call.bytes(1)?))?)),
    ("catchSignal", |call| call.give(ask::<()>(SystemRequest::Catch(&call.bytes(0)?, call.get(1)?))?)),
];

pub const STATE: Group = &[
    ("read", |call| call.give(Text(kernel::ask::<ByteBuf>(Request::ReadState)?))),
    // Does nothing if another process has saved since the last `read`, and says whether it did it.
    ("replace", |call| call.give(kernel::ask::<bool>(Request::SaveState((*call.bytes(0)?).into()))?)),
    ("hold", |call| {
        call.instance.holds_state.set(call.get(0)?);
        call.give(kernel::tell(Request::HoldState(call.get(0)?)))
    }),
];

pub fn ask<T: serde::de::DeserializeOwned>(request: SystemRequest) -> Result<T, Errno> {
    kernel::ask(Request::System(request))
}

fn random_bytes<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let length = call.get::<u32>(0)? as usize;
    if length > memory::limit() / 2 {
        return Err(Errno::OutOfMemory.into());
    }
    let mut bytes = Vec::with_capacity(length);
    while bytes.len() < length {
        bytes.extend_from_slice(&kernel::ask::<ByteBuf>(Request::Random((length - bytes.len()) as u32))?);
    }
    call.give(Binary(bytes))
}
