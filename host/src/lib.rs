//! A sandbox for the bash, Python and JavaScript that AI agents write.
//!
//! ```
//! use wardian::{Allow, Sandbox, Tool, ToolError, serde_json::{Value, json}};
//!
//! let refund = Tool::from_fn("billing/refund", |args: Value| Ok::<_, ToolError>(json!({ "refunded": args["amount"] })));
//! let mut sandbox = Sandbox::builder()
//!     .tool(refund)
//!     .allow(Allow::new("billing/refund").when("amount", "<=100").max_calls(5))
//!     .build()?;
//!
//! assert_eq!(sandbox.run("tool billing.refund --amount 40 | jq .refunded")?.stdout, b"40\n");
//! assert_eq!(sandbox.run("tool billing.refund --amount 4000")?.status, 126);
//! # Ok::<(), wardian::Error>(())
//! ```
//!
//! An [`Engine`] is costly and shared: it holds the compiled guest and a pool of memory. The
//! builder uses one for the whole process unless it is given another. A [`Sandbox`] costs
//! microseconds, so make one for each request. It starts with nothing granted: a script reaches
//! only its own files, and the [`Tool`]s that an [`Allow`] names.

#![warn(missing_docs)]

pub mod audit;
mod container;
mod engine;
mod error;
mod instance;
mod jail;
mod labels;
mod limits;
mod machine;
pub mod manifest;
pub mod mount;
mod net;
mod outcome;
mod packages;
mod private_file;
mod program;
mod run;
mod sandbox;
mod secrets;
mod setup;
mod state;
#[cfg(feature = "store")]
pub mod store;
mod system;
pub mod text;
mod threads;
mod tools;

pub use audit::{Alert, Audit};
pub use engine::{Engine, EngineBuilder};
pub use error::{Error, Result};
pub use jail::serve_jail;
pub use labels::Label;
pub use limits::Limits;
pub use manifest::Manifest;
pub use mount::Mount;
pub use net::Net;
pub use outcome::{Approval, Effect, EffectOutcome, Output, Stop, Usage, WaitingCall};
pub use private_file::{create_private_file, replace_private_file};
pub use program::Program;
pub use run::{Cancel, Language, Replayed, Script};
pub use sandbox::{Certainty, Finding, Report, Sandbox, SandboxBuilder};
pub use serde_json;
#[cfg(feature = "store")]
pub use store::{AnySandbox, Session, Store};
pub use system::{Clock, Random, System};
pub use tools::{
    Attachments, CommandOutput, Tool, ToolCall, ToolError, ToolSource, Toolset, close_schema, host_command,
    offered_names,
};
pub use wardian_capabilities::{self as capabilities, Allow, HeldLabel, Policy};

/// Locks a mutex whose data stays sound when a holder panics.
fn lock<T: ?Sized>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

fn hex(bytes: &[u8]) -> String {
    let digit = |value: u8| char::from(b"0123456789abcdef"[usize::from(value)]);
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

/// Bytes for a person to read, with none of them lost.
fn as_text(bytes: &[u8]) -> String {
    bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct Embedding;
