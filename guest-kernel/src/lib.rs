//! The guest's kernel: scheduler, processes, descriptors, pipes, timers, signals and host calls.
//!
//! A process is a future, polled on one thread. It reaches everything through its [`Process`]:
//! file-system calls return at once, while reading or writing a [`File`], sleeping, waiting and
//! calling the host are `async`. Killing a process drops its future.
//!
//! Wakers are not used. Whatever must wait notes the process being polled, and wakes that; so
//! combinators that poll all their parts, such as `futures_lite::future::or` and `zip`, work.

#[cfg(target_family = "wasm")]
mod allocator;
mod calls;
mod clock;
mod databases;
mod descriptor_files;
mod downloads;
mod env;
mod exec;
mod file;
mod files;
mod kernel;
mod lifecycle;
mod partial;
mod pipe;
mod positioned;
mod process;
mod range_locks;
mod scheduler;
mod signal;
pub mod stack;
mod work;

pub use clock::Sleep;
pub use downloads::Download;
pub use env::Env;
pub use exec::{Program, Task};
pub use file::{CHUNK, File};
pub use guest_vfs::{
    Access, Device, DirEntry, Errno, HOME, Kind, Location, Metadata, Nanoseconds, OpenFlags, ROOT_ID, Result, USER_ID,
    Usage, Vfs, path,
};
pub use kernel::{Host, Kernel};
pub use lifecycle::Exit;
pub use partial::Partial;
pub use process::{Descriptor, Pid, Process};
pub use range_locks::LockKind;
pub use signal::{Disposition, Signal};
pub use wardian_protocol as protocol;
