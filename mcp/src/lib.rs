//! Wardian over the Model Context Protocol.
//!
//! [`Servers`] makes the MCP servers of a manifest into tools for a sandbox. [`Server`] offers
//! sandboxes to any MCP client.
//!
//! ```no_run
//! use wardian::{Manifest, Sandbox};
//! use wardian_mcp::{Server, Servers};
//!
//! let manifest = Manifest::load("wardian.toml")?;
//! let builder = Servers::start(&manifest)?.add_to(Sandbox::builder().manifest(&manifest));
//!
//! println!("{}", builder.build()?.run("tools list")?.stdout_text());
//! Server::new(builder).serve_stdio()?;
//! # Ok::<(), wardian::Error>(())
//! ```

#![warn(missing_docs)]

mod client;
mod import;
mod lines;
mod server;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use client::{Login, Servers, log_out};
pub use import::{Imported, import};
pub use server::{Http, Options, Server};

/// Takes lines for a person to read.
type Log = Arc<dyn Fn(&str) + Send + Sync>;

fn identity() -> rmcp::model::Implementation {
    rmcp::model::Implementation::new("wardian", env!("CARGO_PKG_VERSION"))
}

/// Locks a mutex whose data stays sound when a holder panics.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn runtime() -> wardian::Result<tokio::runtime::Runtime> {
    let built = tokio::runtime::Builder::new_current_thread().enable_all().build();
    built.map_err(|error| wardian::Error::Io("cannot start MCP".into(), error))
}

/// As one word for a shell, in a command that the user is told to run.
pub fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', "'\\''")) }
}
