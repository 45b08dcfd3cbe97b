//! What a shell remembers.

mod assign;
mod associative;
mod calls;
mod dynamic;
mod environment;
mod jobs;
mod lookup;
mod options;
mod traps;
mod value;
mod variables;

pub use assign::Element;
pub use associative::Associative;
pub use calls::{Frame, Function, Functions, Positional};
pub use dynamic::Dynamic;
pub use jobs::{Job, describe_signal};
pub use lookup::{MAX_REFERENCES, Selector, Text};
pub use options::{Options, Shopts};
pub use traps::{Trap, Traps};
pub use value::{Attributes, Excerpt, Key, Value, Variable};
pub use variables::Variables;
