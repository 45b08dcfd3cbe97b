//! What the host tells the guest.
//!
//! Steps are stored in journals, where a variant is known by its position. So variants are only ever added, at the end.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::{Answer, CallId, http, mount};

/// Everything that happened since the guest's last report.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub clock: Clock,
    pub events: Vec<Event>,
}

/// One reading of both clocks, in nanoseconds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clock {
    /// Never goes back, and has no meaningful origin.
    pub monotonic: u64,
    /// Since 1970.
    pub wall: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// Comes before the first command, and again when the settings have changed.
    Configure(Settings),
    /// A command: run a script.
    Run(Run),
    /// A command: act on a file for the embedder.
    File(FileCommand),
    Answer(CallId, Answer),
    /// End every process now.
    Stop,
    /// A command: write the portable form of the sandbox to standard output.
    Export,
    /// A command: read a portable form from standard input, into a new sandbox.
    Import,
    /// A command: write an encoded `Vec<check::Use>` to standard output, without running the script.
    Check(Language, ByteBuf),
    /// Gives a run that has been forked a random stream of its own.
    Reseed([u8; 32]),
    /// Follows `Configure`, which sets these to their defaults.
    LimitDepths(Depths),
    /// A file to make before this call's answer, which follows, is delivered.
    Attach {
        call: CallId,
        path: ByteBuf,
        data: ByteBuf,
    },
    /// Follows `Configure`: the embedder's own commands, to put in `/usr/bin`.
    Install(Vec<Installed>),
    /// Comes before `Configure`: where the first run starts, and more directories of the user's, outer ones first.
    Arrange {
        cwd: ByteBuf,
        writable: Vec<ByteBuf>,
    },
    /// Of the response to this call. It may come unasked.
    Body(CallId, http::Piece),
}

/// A command that the embedder adds, by its name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Installed {
    /// A WebAssembly program.
    Program(String),
    /// A tool that acts as a command. `max_input` is `None` if it takes no input.
    Command { name: String, max_input: Option<u64> },
}

/// How deep the guest lets scripts go.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Depths {
    /// Bytes of the guest's stack that recursion may use.
    pub stack: u64,
    /// Levels of the shell's functions and compound commands.
    pub nesting: u32,
}

impl Depths {
    /// The rest of the stack is for the work between two checks.
    pub const DEFAULT: Self = Self { stack: 3 << 20, nesting: 4000 };
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Variables to set and export.
    pub env: Vec<(String, String)>,
    pub quotas: Quotas,
    /// No mount lies inside one that comes later.
    pub mounts: Vec<mount::Point>,
    /// Whether to send [`Request::Trace`](crate::Request::Trace).
    pub trace: bool,
}

/// Limits that the guest keeps by itself, to fail politely. The host's memory limit backs them up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quotas {
    pub memory: u64,
    pub file_bytes: u64,
    pub files: u32,
    pub processes: u32,
    pub descriptors: u32,
    pub pending_calls: u32,
}

impl Default for Quotas {
    fn default() -> Self {
        Self {
            memory: 512 << 20,
            file_bytes: 256 << 20,
            files: 400_000,
            processes: 4096,
            descriptors: 4096,
            pending_calls: 64,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub language: Language,
    /// The script's name in messages and `$0`, if it came from a file.
    pub name: Option<String>,
    pub script: ByteBuf,
    pub args: Vec<ByteBuf>,
    /// Seeds all of the run's randomness.
    pub seed: [u8; 32],
    /// False saves a script from asking for the catalogue.
    pub has_tools: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    Shell,
    JavaScript,
    Python,
    TypeScript,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum FileCommand {
    /// Answers with at most `length` bytes.
    Read {
        path: ByteBuf,
        offset: u64,
        length: u32,
    },
    /// Makes parent directories. Replaces the file unless `append` is set.
    Write {
        path: ByteBuf,
        data: ByteBuf,
        append: bool,
    },
    /// Answers with an encoded `Vec<(ByteBuf, mount::Entry)>`, in order of name. A FIFO is listed as a file with mode 0.
    List {
        path: ByteBuf,
    },
    Remove {
        path: ByteBuf,
    },
    Rename {
        from: ByteBuf,
        to: ByteBuf,
    },
    /// Answers with an encoded `Vec<mount::Change>`, in order of path.
    ListChanges {
        point: ByteBuf,
    },
    /// Makes an overlay show the host's files again.
    DropChanges {
        point: ByteBuf,
    },
    /// Like `DropChanges`, for exactly these paths.
    DropPaths {
        point: ByteBuf,
        paths: Vec<ByteBuf>,
    },
    /// Like `Read`, for an overlay's own file, whatever its mode and whether or not the overlay is mounted.
    ReadChanged {
        point: ByteBuf,
        path: ByteBuf,
        offset: u64,
        length: u32,
    },
    /// Answers with an encoded `Vec<ByteBuf>`: the point of each overlay that has taken a path over, mounted or not.
    ListOverlays,
}
