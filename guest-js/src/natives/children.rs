//! Starting programs, and gathering what they print.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use guest_kernel::{CHUNK, Errno, Exit, File, Process, Signal};
use rquickjs::convert::List;
use rquickjs::{Ctx, IntoJs, Object, Value};

use super::Group;
use super::call::{Binary, Bytes, Call, Fault, Outcome, complete_with};
use crate::event_loop::Subject;

pub const FUNCTIONS: Group = &[
    ("pipe", |call| {
        let (reader, writer) = call.process()?.pipe();
        call.give(List((call.keep(reader)?, call.keep(writer)?)))
    }),
    ("inputFrom", |call| call.give(call.keep(call.process()?.file_from_bytes(&call.bytes(0)?))?)),
    ("spawn", spawn),
    ("gather", |call| {
        let gathering = Gathering::from_call(call)?;
        call.promise(Subject::Child(call.get(0)?), async { complete_with(gathering.run().await) })
    }),
    ("gatherSync", |call| call.give(call.process()?.block_on(Gathering::from_call(call)?.run())?)),
    ("killTree", |call| {
        let (process, signal) = (call.process()?, Signal::parse(&call.bytes(1)?).ok_or(Errno::Invalid)?);
        call.give(process.find_process(call.get(0)?).map(|child| signal_tree(&child, signal)).is_ok())
    }),
    ("refChild", |call| {
        let subject = Subject::Child(call.get(0)?);
        call.give(call.instance.queues.operations.borrow_mut().set_keeps_alive(subject, call.get(1)?))
    }),
];

/// `(args, [name, value][] or undefined, cwd or undefined, descriptors)`: gives the pid.
fn spawn<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let parent = call.process()?;
    let child = parent.fork()?;
    if let Some(env) = call.get::<Option<Vec<List<(Bytes, Bytes)>>>>(1)? {
        child.set_env(env.iter().map(|List((name, value))| (name.to_vec(), value.to_vec())).collect());
    }
    if let Some(directory) = call.get::<Option<Bytes>>(2)? {
        child.chdir(&directory)?;
    }
    (3..=call.instance.last_descriptor.get()).for_each(|descriptor| child.close(descriptor));
    for (target, source) in (0..).zip(call.get::<Vec<Option<u32>>>(3)?) {
        let null = || parent.open_with(b"/dev/null", guest_kernel::OpenFlags::READ | guest_kernel::OpenFlags::WRITE, 0);
        child.set_file(target, source.map_or_else(null, |source| parent.file(source))?)?;
    }
    child.start_program(call.get::<Vec<Bytes>>(0)?.iter().map(|arg| arg.to_vec()).collect())?;
    call.instance.children.borrow_mut().insert(child.pid(), child.clone());
    call.give(child.pid())
}

/// A real shell becomes its last command, so a signal for the child is meant for what it runs too.
fn signal_tree(root: &Process, signal: Signal) {
    let mut doomed = vec![root.clone()];
    for process in root.processes() {
        if doomed.iter().any(|parent| parent.pid() == process.parent_pid()) {
            doomed.push(process);
        }
    }
    doomed.iter().for_each(|process| process.signal(signal));
}

/// Reads a child's pipes to their ends, and waits for it.
struct Gathering {
    parent: Process,
    child: Process,
    pipes: [Option<File>; 2],
    timeout: Option<Duration>,
    max_bytes: usize,
    signal: Signal,
}

struct Gathered {
    exit: Exit,
    outputs: [Vec<u8>; 2],
    /// The code of the error, if the child had to be stopped.
    failure: Option<&'static str>,
}

impl Gathering {
    /// `(pid, stdout, stderr, milliseconds, maxBytes, signal)`, of which only the first is needed.
    fn from_call(call: &Call<'_, '_>) -> Result<Self, Fault> {
        let child = call.instance.children.borrow_mut().remove(&call.get(0)?).ok_or(Errno::NoSuchProcess)?;
        let max_bytes = call.get::<Option<f64>>(4)?.map_or(usize::MAX, |bytes| bytes as usize);
        Ok(Self {
            parent: call.process()?,
            child,
            pipes: [1, 2].map(|index| call.file(index).ok()),
            timeout: call.get::<Option<f64>>(3)?.map(|milliseconds| Duration::from_millis(milliseconds as u64)),
            max_bytes: max_bytes.min(call.instance.memory.limit() / 4),
            signal: call.bytes(5).ok().and_then(|name| Signal::parse(&name)).unwrap_or(Signal::TERM),
        })
    }

    async fn run(mut self) -> Gathered {
        let mut outputs = [Vec::new(), Vec::new()];
        let mut alarm = pin!(self.timeout.map(|timeout| self.parent.sleep(timeout)));
        let failure = poll_fn(|context| {
            for (pipe, output) in self.pipes.iter_mut().zip(&mut outputs) {
                while pipe.as_ref().is_some_and(|pipe| pin!(pipe.readable()).poll(context).is_ready()) {
                    pipe.take_if(|pipe| pipe.read_now(output, CHUNK).unwrap_or(0) == 0);
                    if output.len() > self.max_bytes {
                        return Poll::Ready(Some("ENOBUFS"));
                    }
                }
            }
            if self.child.poll_exit().is_ready() && self.pipes.iter().all(Option::is_none) {
                return Poll::Ready(None);
            }
            alarm.as_mut().as_pin_mut().map_or(Poll::Pending, |alarm| alarm.poll(context).map(|()| Some("ETIMEDOUT")))
        })
        .await;
        if failure.is_some() {
            signal_tree(&self.child, self.signal);
        }
        Gathered { exit: self.child.wait().await, outputs, failure }
    }
}

impl<'js> IntoJs<'js> for Gathered {
    fn into_js(self, ctx: &Ctx<'js>) -> rquickjs::Result<Value<'js>> {
        let result = Object::new(ctx.clone())?;
        match self.exit {
            Exit::Code(status) => result.set("status", status)?,
            Exit::Signal(signal) => result.set("signal", format!("SIG{}", signal.name()))?,
        }
        result.set("exitCode", self.exit.status())?;
        result.set("outputs", Vec::from(self.outputs.map(Binary)))?;
        result.set("failure", self.failure)?;
        Ok(result.into_value())
    }
}
