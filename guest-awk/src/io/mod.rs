//! Reading records, and the files and commands that a program opens by name.
mod reader;
mod streams;

pub use reader::{Next, RecordReader, Terminator};
pub use streams::{Streams, exit_code};
