//! Starts other processes for a program, waits for them and signals them.

use std::task::Poll;

use guest_kernel::{Descriptor, Disposition, Env, Exit, File, Process, Task};

use crate::Program;
use crate::errno::{Errno, Result};
use crate::memory::Span;
use crate::signals::signal_numbered;

/// As Linux's usual `ARG_MAX`.
const MAX_REQUEST: u32 = 2 << 20;
const MAX_VARIABLES: usize = 4096;

/// What a new process is to have. It arrives as fields that each start with a letter and end with NUL.
#[derive(Default)]
struct Request<'a> {
    path: &'a [u8],
    args: Vec<Vec<u8>>,
    env: Env,
    directory: Option<&'a [u8]>,
    /// Whether it starts with its parent's descriptors, or with none.
    inherits_files: bool,
    /// The descriptors to set, or to close, in order.
    files: Vec<(Descriptor, Option<File>)>,
    umask: Option<u32>,
    default_signals: Vec<guest_kernel::Signal>,
    leads_group: bool,
}

fn decimal(text: &[u8]) -> Result<u32> {
    str::from_utf8(text).ok().and_then(|text| text.parse().ok()).ok_or(Errno::INVALID)
}

fn halves(text: &[u8]) -> Result<(&[u8], &[u8])> {
    let equals = text.iter().position(|&byte| byte == b'=').ok_or(Errno::INVALID)?;
    Ok((&text[..equals], &text[equals + 1..]))
}

impl<'a> Request<'a> {
    fn read(fields: &'a [u8], parent: &Process) -> Result<Self> {
        let (mut request, mut variables) = (Self::default(), 0);
        for field in fields.strip_suffix(b"\0").ok_or(Errno::INVALID)?.split(|&byte| byte == 0) {
            match field.split_first().ok_or(Errno::INVALID)? {
                (b'p', path) => request.path = path,
                (b'a', argument) => request.args.push(argument.into()),
                (b'e', _) if variables == MAX_VARIABLES => return Err(Errno::TOO_BIG),
                (b'e', setting) => {
                    let (name, value) = halves(setting)?;
                    request.env.set(name, value);
                    variables += 1;
                }
                (b'd', directory) => request.directory = Some(directory),
                (b'f', pair) => {
                    let (theirs, ours) = halves(pair)?;
                    request.files.push((decimal(theirs)?, Some(parent.file(decimal(ours)?)?)));
                }
                (b'c', descriptor) => request.files.push((decimal(descriptor)?, None)),
                (b'i', []) => request.inherits_files = true,
                (b'u', umask) => request.umask = Some(decimal(umask)?),
                (b's', signal) => request.default_signals.push(signal_numbered(decimal(signal)?)?),
                (b'g', []) => request.leads_group = true,
                _ => return Err(Errno::INVALID),
            }
        }
        parent.spend((fields.len() / 16 + variables * variables / 64) as u32);
        Ok(request)
    }

    /// Finds the program, and makes `process` ready to run it.
    fn load_into(self, process: &Process) -> Result<Task> {
        self.directory.map_or(Ok(()), |directory| process.chdir(directory))?;
        let task = process.exec_file(self.path, self.args)?;
        process.set_env(self.env);
        if !self.inherits_files {
            process.close_all();
        }
        self.files.into_iter().try_for_each(|(descriptor, file)| process.replace_file(descriptor, file).map(drop))?;
        process.set_umask(self.umask.unwrap_or(process.umask()));
        self.default_signals.into_iter().for_each(|signal| process.set_disposition(signal, Disposition::Default));
        if self.leads_group {
            process.lead_group();
        }
        Ok(task)
    }
}

impl Program {
    fn read_request(&self, request: Span) -> Result<Vec<u8>> {
        if request.length > MAX_REQUEST { Err(Errno::TOO_BIG) } else { self.memory.read(request) }
    }

    pub(crate) fn spawn(&mut self, request: Span, out: u32) -> Result<()> {
        // Those that have ended count until they are waited for, as on Linux.
        if self.children.len() >= self.process.quotas().processes as usize {
            return Err(Errno::AGAIN);
        }
        let (fields, child) = (self.read_request(request)?, self.process.fork()?);
        let task = Request::read(&fields, &self.process)?.load_into(&child)?;
        self.memory.write_u32(out, child.pid())?;
        child.start(task);
        self.children.push(child);
        Ok(())
    }

    pub(crate) fn exec(&self, request: Span) -> Result<Task> {
        Request::read(&self.read_request(request)?, &self.process)?.load_into(&self.process)
    }

    /// Writes the pid of a child that has ended, and its status as Linux has it; or zeros, if it may not wait.
    pub(crate) async fn wait(&mut self, pid: i32, may_wait: bool, out: u32) -> Result<()> {
        let candidates = Vec::from_iter(self.children.iter().filter(|child| self.is_meant(child, pid)).cloned());
        if candidates.is_empty() {
            return Err(Errno::NO_CHILD);
        }
        let ended = || {
            let status = |child: &Process| match child.poll_exit() {
                Poll::Ready(Exit::Code(code)) => Some([child.pid(), u32::from(code) << 8]),
                Poll::Ready(Exit::Signal(signal)) => Some([child.pid(), signal.number().into()]),
                Poll::Pending => None,
            };
            candidates.iter().find_map(status)
        };
        let found = if may_wait {
            self.interruptible(std::future::poll_fn(|_| ended().map_or(Poll::Pending, Poll::Ready))).await?
        } else {
            self.process.yield_now().await;
            ended().unwrap_or_default()
        };
        self.children.retain(|child| child.pid() != found[0]);
        self.memory.write_u32s(out, &found)
    }

    /// `pid` is a process; 0 for this one's group; -1 for any; or another group, negated.
    fn is_meant(&self, process: &Process, pid: i32) -> bool {
        match pid {
            1.. => process.pid() == pid.unsigned_abs(),
            0 => process.group() == self.process.group(),
            -1 => *process != self.process,
            _ => process.group() == pid.unsigned_abs(),
        }
    }

    /// Signal 0 only asks whether there is such a process.
    pub(crate) fn kill(&self, pid: i32, number: u32) -> Result<()> {
        let signal = (number != 0).then(|| signal_numbered(number)).transpose()?;
        let mut targets = self.process.processes();
        self.process.spend(targets.len() as u32);
        targets.extend(self.children.iter().filter(|child| !child.is_alive()).cloned());
        targets.retain(|process| self.is_meant(process, pid));
        signal.into_iter().for_each(|signal| targets.iter().for_each(|target| target.signal(signal)));
        if targets.is_empty() { Err(Errno::NO_SUCH_PROCESS) } else { Ok(()) }
    }
}
