//! What node's program asks of the kernel, in the call `wardian.request`.
//!
//! The call takes an encoded [`Request`], and room for the reply: four bytes of length, and then an encoded
//! `Result<T, Errno>`. Each request names its `T`, unless that is `()`. The two sides are always of one build.

use std::time::Duration;

use guest_kernel::protocol::{Answer, ByteBuf, Call, CatalogQuery, http};
use guest_kernel::{Descriptor, Pid};
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use crate::Script;

/// A result of the call: only the reply's length was written. An empty request fetches it.
pub const NO_ROOM: u16 = 68;
/// A result of the call: the kernel cannot hold the request or its reply.
pub const NO_MEMORY: u16 = 48;
/// A result of the call: the process has ended, and only `state` is still wanted of it.
pub const STOPPED: u16 = 11;

/// The most that one request reads or writes.
pub const PIECE: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub enum Request<'a> {
    /// [`Job`].
    Job,
    /// Only lets the kernel say [`STOPPED`].
    Pause,
    /// A line for standard error.
    Complain(&'a str),
    /// What the checker found, as JSON.
    Scanned(&'a str),
    Exit(u8),
    OutOfMemory,
    /// Whether there is a `state` to save if the process is killed.
    HoldState(bool),
    /// `ByteBuf`.
    ReadState,
    /// `bool`: false, with nothing saved, if another process has saved since this one read.
    SaveState(&'a Bytes),
    /// `Duration`.
    Monotonic,
    /// `ByteBuf`.
    Random(u32),
    #[serde(borrow)]
    System(SystemRequest<'a>),
    #[serde(borrow)]
    File(FileRequest<'a>),
    #[serde(borrow)]
    Child(ChildRequest<'a>),
    /// `ByteBuf`: fewer bytes than asked for may come, and none at the end.
    Read {
        descriptor: Descriptor,
        max: u32,
        position: Option<u64>,
    },
    Write {
        descriptor: Descriptor,
        data: &'a Bytes,
        position: Option<u64>,
    },
    /// [`Gathered`].
    Gather(Gathering),
    /// It moves only during a [`Request::Wait`].
    Start(Ticket, Operation),
    Cancel(Subject),
    /// [`Events`], once there are some or the time has come.
    Wait {
        until: Option<Duration>,
        /// Saves a request for each call that is awaited at once.
        start: Option<(Ticket, Operation)>,
    },
}

/// A signal is a name with no `SIG`, or a number.
#[derive(Serialize, Deserialize)]
pub enum SystemRequest<'a> {
    /// The pid, the parent's, and the sandbox's memory limit.
    Identity,
    /// `Vec<(ByteBuf, ByteBuf)>`.
    Environment,
    /// `ByteBuf`.
    Cwd,
    Chdir(&'a [u8]),
    /// `u32`: what it was.
    Umask(Option<u32>),
    Kill(Pid, &'a [u8]),
    Catch(&'a [u8], bool),
    /// `bool`.
    HasTools,
    /// `Answer`.
    Catalog(CatalogQuery),
}

#[derive(Serialize, Deserialize)]
pub enum FileRequest<'a> {
    /// `Descriptor`.
    Open {
        path: &'a [u8],
        flags: u8,
        mode: u32,
    },
    Close(Descriptor),
    Truncate(Descriptor, u64),
    /// [`Stats`], as are the next two.
    Fstat(Descriptor),
    Stat(&'a [u8]),
    Lstat(&'a [u8]),
    Access(&'a [u8], u32),
    /// `Vec<(ByteBuf, u32)>`: names and modes.
    List(&'a [u8]),
    Mkdir(&'a [u8], u32),
    Rmdir(&'a [u8]),
    Unlink(&'a [u8]),
    Rename(&'a [u8], &'a [u8]),
    Link(&'a [u8], &'a [u8]),
    Symlink(&'a [u8], &'a [u8]),
    /// `ByteBuf`, as is the next.
    ReadLink(&'a [u8]),
    RealPath(&'a [u8]),
    Chmod(&'a [u8], u32),
    /// In milliseconds.
    SetTimes {
        path: &'a [u8],
        accessed: f64,
        modified: f64,
        follows: bool,
    },
}

/// In the order that JavaScript's `Stats` takes them.
pub type Stats = [f64; 10];

#[derive(Serialize, Deserialize)]
pub enum ChildRequest<'a> {
    /// The reader's descriptor, and the writer's.
    Pipe,
    /// `Descriptor`.
    InputFrom(&'a Bytes),
    /// `Pid`.
    Spawn(Spawn),
    /// `bool`: whether there is such a process.
    KillTree(Pid, &'a [u8]),
    /// `ByteBuf`: the next piece of what has been gathered from a child's output 0 or 1.
    TakeOutput(Pid, usize),
}

#[derive(Serialize, Deserialize)]
pub struct Spawn {
    pub args: Vec<ByteBuf>,
    pub env: Option<Vec<(ByteBuf, ByteBuf)>>,
    pub directory: Option<ByteBuf>,
    /// Ours, for each of the child's. `None` is `/dev/null`.
    pub descriptors: Vec<Option<Descriptor>>,
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub script: Script,
    /// Whether the script is only to be read.
    pub is_scan: bool,
    pub time_zone: Option<String>,
    /// Bytes of the sandbox's memory that the kernel leaves.
    pub memory: u64,
    pub stack: usize,
}

/// Reading a child's pipes to their ends, and waiting for it.
#[derive(Serialize, Deserialize)]
pub struct Gathering {
    pub child: Pid,
    pub pipes: [Option<Descriptor>; 2],
    pub timeout: Option<Duration>,
    pub max_bytes: usize,
    pub signal: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Gathered {
    pub child: Pid,
    /// As a shell would show it.
    pub status: u8,
    pub signal: Option<String>,
    pub lengths: [usize; 2],
    /// The code of the error, if the child had to be stopped.
    pub failure: Option<String>,
}

/// What an operation waits for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Subject {
    /// With a number for abandoning it, or 0.
    Host(u32),
    Descriptor(Descriptor),
    Child(Pid),
}

/// Names an operation.
pub type Ticket = (Subject, u64);

/// What a promise waits for.
#[derive(Serialize, Deserialize)]
pub enum Operation {
    Readable(Descriptor),
    /// A write that fails, rather than raise `SIGPIPE`, if the reader has gone.
    Feed(Descriptor, ByteBuf),
    Gather(Gathering),
    Host(Call),
    /// A request, whose response's body stays open until its subject is cancelled.
    Download(http::Request, http::Manner),
    /// The next piece of the body that is open under this subject.
    Body,
}

#[derive(Serialize, Deserialize)]
pub enum Finished {
    Succeeded(bool),
    Gathered(Gathered),
    Answered(Answer),
    Piece(http::Piece),
}

#[derive(Serialize, Deserialize)]
pub struct Events {
    pub finished: Vec<(Ticket, Finished)>,
    /// Those that were caught, without `SIG`.
    pub signals: Vec<String>,
}
