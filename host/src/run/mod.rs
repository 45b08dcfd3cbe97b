//! One run: what goes in, and the loop that serves the guest.
//!
//! It owns nothing that lasts. The sandbox lends it [`Parts`], for a script or for a command of the embedder's.

mod approval;
mod backlog;
mod blobs;
mod calls;
mod cancel;
mod command;
mod conditions;
mod downloads;
mod driver;
mod ending;
mod input;
mod labelling;
mod mounts;
mod partial_files;
mod programs;
mod recording;
mod requests;
mod script;
mod services;
mod start;
mod tool_calls;

pub(crate) use approval::{Paused, Progress};
use backlog::Backlog;
pub(crate) use calls::{Calls, Intents};
pub use cancel::Cancel;
pub(crate) use command::{Failure, command};
pub(crate) use conditions::Condition;
pub(crate) use driver::Parts;
pub(crate) use input::Input;
pub use recording::Replayed;
use script::Work;
pub use script::{Language, Script};
pub(crate) use start::run_script;
