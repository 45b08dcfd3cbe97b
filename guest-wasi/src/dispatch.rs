//! Finds what serves each call.

use std::io::SeekFrom;

use guest_kernel::protocol::program::{Function, IMPORTS, RawCall};

use crate::errno::{Errno, Result};
use crate::memory::Span;
use crate::metadata::{Detail, Times};
use crate::paths::{At, Opening};
use crate::{Next, Program};

/// A call's arguments, counted from 0.
#[derive(Clone, Copy)]
struct Arguments<'a>(&'a RawCall);

impl Arguments<'_> {
    fn long(self, index: usize) -> u64 {
        self.0.get(index + 1).copied().unwrap_or_default()
    }

    fn int(self, index: usize) -> u32 {
        self.long(index) as u32
    }

    /// An address, and the length that follows it.
    fn span(self, index: usize) -> Span {
        Span { address: self.int(index), length: self.int(index + 1) }
    }

    /// A directory's descriptor, and the path that follows it.
    fn at(self, index: usize) -> At {
        At { directory: self.int(index), path: self.span(index + 1) }
    }

    /// The first three: a directory's descriptor, whether to follow a link, and a path.
    fn lookup(self) -> (At, bool) {
        (At { directory: self.int(0), path: self.span(2) }, self.int(1) & 1 != 0)
    }

    fn times(self, index: usize) -> Times {
        Times { accessed: self.long(index), modified: self.long(index + 1), flags: self.int(index + 2) }
    }
}

fn function(call: &RawCall) -> Option<Function> {
    usize::try_from(call[0]).ok().and_then(|number| IMPORTS.get(number)).map(|it| it.function)
}

impl Program {
    /// For a program that has other means to wait. Gives the call's result.
    pub fn serve_without_waiting(&mut self, call: &RawCall) -> u16 {
        let served = function(call).ok_or(Errno::NO_SUCH_CALL).and_then(|it| self.serve_at_once(it, Arguments(call)));
        served.err().map_or(0, |errno| errno.0)
    }

    pub(crate) async fn dispatch(&mut self, call: &RawCall) -> Next {
        let a = Arguments(call);
        Next::Return(match function(call) {
            None => Err(Errno::NO_SUCH_CALL),
            Some(Function::ProcExit) => return Next::Exit(a.int(0) as u8),
            Some(Function::Exec) => return self.exec(a.span(0)).map_or_else(|it| Next::Return(Err(it)), Next::Become),
            Some(Function::FdRead) => self.read(a.int(0), a.span(1), None, a.int(3)).await,
            Some(Function::FdPread) => self.read(a.int(0), a.span(1), Some(a.long(3)), a.int(4)).await,
            Some(Function::FdWrite) => self.write(a.int(0), a.span(1), None, a.int(3)).await,
            Some(Function::FdPwrite) => self.write(a.int(0), a.span(1), Some(a.long(3)), a.int(4)).await,
            Some(Function::PollOneoff) => self.poll(a.int(0), a.int(1), a.int(2), a.int(3)).await,
            Some(Function::RandomGet) => self.fill_random(a.span(0)).await,
            Some(Function::Lock) => self.lock(a.int(0), a.int(1), a.long(2), a.long(3), a.int(4)).await,
            Some(Function::Flock) => self.flock(a.int(0), a.int(1), a.int(2)).await,
            Some(Function::Wait) => self.wait(a.int(0).cast_signed(), a.int(1) != 0, a.int(2)).await,
            Some(Function::SchedYield) => {
                self.process.yield_now().await;
                Ok(())
            }
            Some(function) => self.serve_at_once(function, a),
        })
    }

    /// The calls that never wait.
    fn serve_at_once(&mut self, function: Function, a: Arguments) -> Result<()> {
        let (process, memory, descriptor) = (&self.process, &self.memory, a.int(0));
        match function {
            Function::ArgsGet => self.write_strings(&process.args(), a.int(0), a.int(1)),
            Function::ArgsSizesGet => self.write_sizes(&process.args(), a.int(0), a.int(1)),
            Function::EnvironGet => self.write_strings(&self.environment(), a.int(0), a.int(1)),
            Function::EnvironSizesGet => self.write_sizes(&self.environment(), a.int(0), a.int(1)),
            Function::ClockResGet => self.clock(a.int(0)).and_then(|_| memory.write_u64(a.int(1), 1)),
            Function::ClockTimeGet => memory.write_u64(a.int(2), self.clock(a.int(0))?),

            Function::FdAdvise | Function::FdDatasync | Function::FdSync => Ok(process.file(descriptor).map(drop)?),
            Function::FdAllocate => self.allocate(descriptor, a.long(1), a.long(2)),
            Function::FdClose => self.close(descriptor),
            Function::FdFdstatGet => self.write_descriptor_status(descriptor, a.int(1)),
            Function::FdFdstatSetFlags => self.set_descriptor_flags(descriptor, a.int(1)),
            Function::FdFdstatSetRights => {
                Err(process.file(descriptor).map_or_else(Into::into, |_| Errno::UNSUPPORTED))
            }
            Function::FdFilestatGet => {
                self.write_metadata(process.file(descriptor)?.metadata(), Detail::Wasi, a.int(1))
            }
            Function::FdFilestatSetSize => Ok(process.file(descriptor)?.set_len(a.long(1))?),
            Function::FdFilestatSetTimes => self.set_file_times(descriptor, a.times(1)),
            Function::FdPrestatGet => self.write_preopen(descriptor, a.int(1)),
            Function::FdPrestatDirName => self.write_preopen_name(descriptor, a.span(1)),
            Function::FdReaddir => self.read_directory(descriptor, a.span(1), a.long(3), a.int(4)),
            Function::FdRenumber => self.renumber(descriptor, a.int(1)),
            Function::FdSeek => self.seek(descriptor, a.long(1).cast_signed(), a.int(2), a.int(3)),
            Function::FdTell => memory.write_u64(a.int(1), process.file(descriptor)?.seek(SeekFrom::Current(0))?),

            Function::PathCreateDirectory => Ok(process.mkdir(&self.path(a.at(0))?, 0o777)?),
            Function::PathFilestatGet => self.write_metadata(self.stat(a.lookup())?, Detail::Wasi, a.int(4)),
            Function::PathFilestatSetTimes => self.set_path_times(a.lookup(), a.times(4)),
            Function::PathLink => self.link(a.lookup(), a.at(4)),
            Function::PathOpen => {
                let opening = Opening { flags: a.int(4), rights: a.long(5), descriptor_flags: a.int(7), mode: 0o666 };
                self.open(a.lookup(), opening, a.int(8))
            }
            Function::PathReadlink => {
                memory.write_up_to(a.span(3), &process.read_link(&self.path(a.at(0))?)?, a.int(5))
            }
            Function::PathRemoveDirectory => Ok(process.rmdir(&self.path(a.at(0))?)?),
            Function::PathRename => Ok(process.rename(&self.path(a.at(0))?, &self.path(a.at(3))?)?),
            Function::PathSymlink => Ok(process.symlink(&memory.read_path(a.span(0))?, &self.path(a.at(2))?)?),
            Function::PathUnlinkFile => Ok(process.unlink(&self.path(a.at(0))?)?),
            Function::SockAccept | Function::SockRecv | Function::SockSend | Function::SockShutdown => {
                Err(process.file(descriptor).map_or_else(Into::into, |_| Errno::NOT_A_SOCKET))
            }

            Function::Open => {
                let opening =
                    Opening { flags: a.int(4), rights: a.long(5), descriptor_flags: a.int(6), mode: a.int(7) };
                self.open(a.lookup(), opening, a.int(8))
            }
            Function::Mkdir => Ok(process.mkdir(&self.path(a.at(0))?, a.int(3))?),
            Function::Mkfifo => Ok(process.mkfifo(&self.path(a.at(0))?, a.int(3))?),
            Function::Stat if a.int(3) == 0 => {
                self.write_metadata(process.file(descriptor)?.metadata(), Detail::Full, a.int(4))
            }
            Function::Stat => self.write_metadata(self.stat(a.lookup())?, Detail::Full, a.int(4)),
            Function::Chmod if a.int(2) == 0 => Ok(process.file(descriptor)?.set_mode(a.int(3))?),
            Function::Chmod => Ok(process.chmod(&self.path(a.at(0))?, a.int(3))?),
            Function::Umask => memory.write_u32(a.int(1), process.umask()).map(|()| process.set_umask(a.int(0))),
            Function::Chdir => Ok(process.chdir(&self.path(a.at(0))?)?),
            Function::Getcwd if process.cwd().len() > a.int(1) as usize => Err(Errno::RANGE),
            Function::Getcwd => memory.write_up_to(a.span(0), &process.cwd(), a.int(2)),
            Function::Pipe => self.pipe(a.int(0)),
            Function::Dup => self.duplicate(descriptor, a.int(1), a.int(2)),
            Function::DupTo => self.duplicate_to(descriptor, a.int(1)),
            Function::OpenCompanion => self.open_companion(descriptor, a.int(1)),
            Function::Spawn => self.spawn(a.span(0), a.int(2)),
            Function::Kill => self.kill(a.int(0).cast_signed(), a.int(1)),
            Function::Ids => memory.write_u32s(a.int(0), &[process.pid(), process.parent_pid(), process.group()]),
            Function::SetSignal => self.set_signal(a.int(0), a.int(1), a.int(2)),
            Function::TakeSignal => self.take_signal(a.int(0)),
            Function::SetAlarm => self.set_alarm(a.long(0), a.long(1), a.int(2)),
            Function::LocalTime => self.write_local_time(a.span(0), a.long(2).cast_signed(), a.int(3)),
            _ => Err(Errno::NO_SUCH_CALL),
        }
    }
}
