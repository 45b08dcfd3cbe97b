//! Tools: the embedder's functions and programs that scripts may call.

pub(crate) mod arguments;
pub(crate) mod catalog;
mod directory;
mod program;
mod tool;
mod toolset;
mod typescript;

pub(crate) use tool::Permit;
pub use tool::{Tool, ToolCall, ToolError};
pub(crate) use toolset::Registered;
pub use toolset::Toolset;
