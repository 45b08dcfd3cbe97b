//! Starting programs, and gathering what they print.

use std::time::Duration;

use guest_kernel::protocol::ByteBuf;
use guest_kernel::{Descriptor, Errno, Pid};
use guest_node::messages::{ChildRequest, Finished, Gathered, Gathering, Operation, Request, Spawn, Subject};
use rquickjs::convert::List;
use rquickjs::{Ctx, Error, Object, Value};

use super::Group;
use super::call::{Binary, Bytes, Call, Fault, Outcome};
use crate::engine::memory;
use crate::kernel;

pub const FUNCTIONS: Group = &[
    ("pipe", |call| call.give(List(ask::<(Descriptor, Descriptor)>(ChildRequest::Pipe)?))),
    ("inputFrom", |call| call.give(ask::<Descriptor>(ChildRequest::InputFrom((*call.bytes(0)?).into()))?)),
    ("spawn", spawn),
    ("gather", |call| {
        call.promise(Subject::Child(call.get(0)?), Operation::Gather(gathering(call)?), |ctx, _, finished| {
            let Finished::Gathered(gathered) = finished else { return Err(Error::Unknown) };
            take_outputs(ctx, gathered)
        })
    }),
    ("gatherSync", |call| Ok(take_outputs(call.ctx(), kernel::ask(Request::Gather(gathering(call)?))?)?)),
    ("killTree", |call| call.give(ask::<bool>(ChildRequest::KillTree(call.get(0)?, &call.bytes(1)?))?)),
    ("refChild", |call| {
        let subject = Subject::Child(call.get(0)?);
        call.give(call.instance.queues.operations.borrow_mut().set_keeps_alive(subject, call.get(1)?))
    }),
];

fn ask<T: serde::de::DeserializeOwned>(request: ChildRequest) -> Result<T, Errno> {
    kernel::ask(Request::Child(request))
}

/// `(args, [name, value][] or undefined, cwd or undefined, descriptors)`: gives the pid.
fn spawn<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let own = |bytes: Bytes| ByteBuf::from(&*bytes);
    let env: Option<Vec<List<(Bytes, Bytes)>>> = call.get(1)?;
    call.give(ask::<Pid>(ChildRequest::Spawn(Spawn {
        args: call.get::<Vec<Bytes>>(0)?.into_iter().map(own).collect(),
        env: env.map(|env| env.into_iter().map(|List((name, value))| (own(name), own(value))).collect()),
        directory: call.get::<Option<Bytes>>(2)?.map(own),
        descriptors: call.get(3)?,
    }))?)
}

/// `(pid, stdout, stderr, milliseconds, maxBytes, signal)`, of which only the first is needed.
fn gathering(call: &Call<'_, '_>) -> Result<Gathering, Fault> {
    Ok(Gathering {
        child: call.get(0)?,
        pipes: [1, 2].map(|index| call.descriptor(index).ok()),
        timeout: call.get::<Option<f64>>(3)?.map(|milliseconds| Duration::from_millis(milliseconds as u64)),
        max_bytes: call.get::<Option<f64>>(4)?.map_or(usize::MAX, |bytes| bytes as usize).min(memory::limit() / 4),
        signal: call.text(5).ok(),
    })
}

fn take_outputs<'js>(ctx: &Ctx<'js>, gathered: Gathered) -> rquickjs::Result<Value<'js>> {
    let mut outputs = gathered.lengths.map(Vec::with_capacity);
    for (index, (output, length)) in outputs.iter_mut().zip(gathered.lengths).enumerate() {
        while output.len() < length {
            let piece = ask::<ByteBuf>(ChildRequest::TakeOutput(gathered.child, index));
            output.extend_from_slice(&piece.map_err(|_| Error::Unknown)?);
        }
    }
    let result = Object::new(ctx.clone())?;
    match gathered.signal {
        None => result.set("status", gathered.status)?,
        Some(signal) => result.set("signal", signal)?,
    }
    result.set("exitCode", gathered.status)?;
    result.set("outputs", Vec::from(outputs.map(Binary)))?;
    result.set("failure", gathered.failure)?;
    Ok(result.into_value())
}
