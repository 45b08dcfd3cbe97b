//! Starting programs, and gathering what they print.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

use guest_kernel::protocol::ByteBuf;
use guest_kernel::{CHUNK, Errno, Exit, OpenFlags, Pid, Process, Result, Signal};
use serde_bytes::Bytes;

use super::{Node, Reply, reply};
use crate::messages::{ChildRequest, Gathered, Gathering, Spawn};

/// In pieces, so that the kernel never needs room for a second copy.
type Output = VecDeque<Vec<u8>>;

#[derive(Default)]
pub(super) struct Children {
    /// Those that nothing gathers yet.
    started: BTreeMap<Pid, Process>,
    /// What has been gathered, and not yet taken.
    outputs: Rc<RefCell<BTreeMap<(Pid, usize), Output>>>,
}

impl Node {
    pub(super) fn use_children(&mut self, process: &Process, request: ChildRequest) -> Result<Reply> {
        match request {
            ChildRequest::Pipe => {
                let (reader, writer) = process.pipe();
                reply((self.keep(process, reader)?, self.keep(process, writer)?))
            }
            ChildRequest::InputFrom(data) => reply(self.keep(process, process.file_from_bytes(data))?),
            ChildRequest::Spawn(spawn) => reply(self.spawn(process, spawn)?),
            ChildRequest::KillTree(pid, name) => {
                let signal = Signal::parse(name).ok_or(Errno::Invalid)?;
                reply(process.find_process(pid).map(|child| signal_tree(&child, signal)).is_ok())
            }
            ChildRequest::TakeOutput(pid, index) => {
                let mut outputs = self.children.outputs.borrow_mut();
                let mut output = outputs.remove(&(pid, index)).ok_or(Errno::Invalid)?;
                let piece = output.pop_front().unwrap_or_default();
                outputs.extend((!output.is_empty()).then_some(((pid, index), output)));
                reply(Bytes::new(&piece))
            }
        }
    }

    fn spawn(&mut self, parent: &Process, Spawn { args, env, directory, descriptors }: Spawn) -> Result<Pid> {
        let child = parent.fork()?;
        if let Some(env) = env {
            child.set_env(env.into_iter().map(|(name, value)| (name.into_vec(), value.into_vec())).collect());
        }
        if let Some(directory) = directory {
            child.chdir(&directory)?;
        }
        (3..=self.last_descriptor).for_each(|descriptor| child.close(descriptor));
        for (target, source) in (0..).zip(descriptors) {
            let null = || parent.open_with(b"/dev/null", OpenFlags::READ | OpenFlags::WRITE, 0);
            child.set_file(target, source.map_or_else(null, |source| parent.file(source))?)?;
        }
        child.start_program(args.into_iter().map(ByteBuf::into_vec).collect())?;
        self.children.started.insert(child.pid(), child.clone());
        Ok(child.pid())
    }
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

impl Children {
    /// The pipes are held from now on, so the script may close its own descriptors for them.
    pub fn gather(&mut self, parent: &Process, how: Gathering) -> Result<impl Future<Output = Gathered> + use<>> {
        let child = self.started.remove(&how.child).ok_or(Errno::NoSuchProcess)?;
        let mut pipes = how.pipes.map(|descriptor| parent.file(descriptor?).ok());
        let (parent, kept) = (parent.clone(), self.outputs.clone());
        Ok(async move {
            let (mut outputs, mut lengths) = ([Output::new(), Output::new()], [0; 2]);
            let mut alarm = pin!(how.timeout.map(|timeout| parent.sleep(timeout)));
            let failure = poll_fn(|context| {
                for ((pipe, output), length) in pipes.iter_mut().zip(&mut outputs).zip(&mut lengths) {
                    while let Some(open) = pipe.as_ref().filter(|pipe| pin!(pipe.readable()).poll(context).is_ready()) {
                        let mut piece = output.pop_back_if(|last| last.len() < CHUNK).unwrap_or_default();
                        let room = CHUNK - piece.len();
                        let count = open.read_now(&mut piece, room).unwrap_or(0);
                        output.extend(Some(piece).filter(|piece| !piece.is_empty()));
                        pipe.take_if(|_| count == 0);
                        *length += count;
                        if *length > how.max_bytes {
                            return Poll::Ready(Some("ENOBUFS"));
                        }
                    }
                }
                if child.poll_exit().is_ready() && pipes.iter().all(Option::is_none) {
                    return Poll::Ready(None);
                }
                let alarm = alarm.as_mut().as_pin_mut();
                alarm.map_or(Poll::Pending, |alarm| alarm.poll(context).map(|()| Some("ETIMEDOUT")))
            })
            .await;
            if failure.is_some() {
                signal_tree(&child, how.signal.and_then(|name| Signal::parse(name.as_bytes())).unwrap_or(Signal::TERM));
            }
            let exit = child.wait().await;
            let outputs = outputs.into_iter().enumerate().filter(|(_, output)| !output.is_empty());
            kept.borrow_mut().extend(outputs.map(|(index, output)| ((how.child, index), output)));
            let signal = if let Exit::Signal(signal) = exit { Some(format!("SIG{}", signal.name())) } else { None };
            Gathered { child: how.child, status: exit.status(), signal, lengths, failure: failure.map(String::from) }
        })
    }
}
