//! jq 1.8: the language, its builtins and its command line.
//!
//! `syntax` parses a program, `compile` resolves its names and works out which parts are simple,
//! and `eval` runs the result. It reaches `cli` through [`Host`] and [`Streams`].

mod builtins;
mod cli;
mod compile;
mod error;
mod eval;
pub mod json;
pub mod syntax;
mod value;

pub use cli::PROGRAM;
pub use compile::{Options, Program};
pub use error::{Result, Stop};
pub use eval::{Host, Streams};
pub use value::operators::{Operator, add};
pub use value::{Array, Decimal, Object, Text, Value, compare};
