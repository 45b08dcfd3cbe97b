//! Commands that find and call the tools that the host has granted.

mod arguments;
pub mod catalog;
mod indent;
pub mod tool;

use guest_kernel::Process;
use guest_kernel::protocol::{Call, CatalogQuery};
use serde_json::Value;

/// The error is the host's message.
fn query(process: &Process, query: CatalogQuery) -> Result<Value, String> {
    let answer = process.call_host_now(Call::Catalog(query)).map_err(|refusal| refusal.message)?;
    serde_json::from_slice(&answer).map_err(|error| error.to_string())
}
