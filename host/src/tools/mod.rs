//! Tools: the embedder's functions and programs that scripts may call.
//!
//! Having a tool allows nothing. Nothing here decides on a call: `run` asks the policy, and only then
//! calls the handler.

pub(crate) mod arguments;
mod attachments;
pub(crate) mod catalog;
pub(crate) mod command;
mod directory;
mod error;
mod json;
mod offered;
mod program;
mod python;
mod search;
mod source;
mod tool;
mod toolset;
mod typescript;
mod validator;

pub use attachments::Attachments;
pub use command::CommandOutput;
pub use error::ToolError;
pub use offered::{close_schema, offered_names};
pub(crate) use program::files as program_files;
pub use program::host_command;
pub use source::ToolSource;
pub(crate) use source::{Seen, Tools};
pub use tool::{Tool, ToolCall};
pub(crate) use toolset::Registered;
pub use toolset::Toolset;
