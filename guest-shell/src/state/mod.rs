//! What a shell remembers, as plain data.
//!
//! Nothing here expands a word, runs a command or prints. Tables are shared with subshells until one side writes, so
//! starting a subshell takes the same time however much a script has stored.

mod associative;
mod calls;
mod directories;
mod dynamic;
mod environment;
mod jobs;
mod options;
mod persistent;
mod program_cache;
mod random;
mod run;
mod traps;
mod value;
mod variables;

pub use associative::Associative;
pub use calls::{CallStack, Function, Functions, Positional};
pub use directories::Directories;
pub use dynamic::Dynamic;
pub use jobs::{Job, Jobs, describe_signal};
pub use options::{Options, Shopts};
pub use persistent::PersistentState;
pub use program_cache::ProgramCache;
pub use random::Random;
pub use run::{Input, RunState};
pub use traps::{Trap, Traps};
pub use value::{Attributes, Excerpt, Key, Value, Variable};
pub use variables::Variables;
