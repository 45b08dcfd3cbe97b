//! How a command is declared, and the buffered input and output that it works with.
//!
//! A command is a struct that derives [`Args`](args) and implements [`Command`].

mod advice;
pub mod args;
mod command;
mod context;
mod error;
pub mod marked_text;
mod reader;
mod replacement;
mod writer;

pub use advice::{advice_for, near_spelling};
pub use command::{Command, Declaration};
pub use context::Context;
pub use error::{Error, Result, WithContext};
pub use guest_text::quote::{quote, quote_if_needed};
pub use reader::Reader;
pub use replacement::Replacement;
pub use writer::Writer;

/// What nearly every command uses.
pub mod prelude {
    pub use bstr::{BStr, BString, ByteSlice, ByteVec};
    pub use guest_derive::Args;
    pub use guest_kernel::{Errno, File, Kind, Metadata, OpenFlags, Process, path};

    pub use crate::args::{FromArg, Mark, Placed};
    pub use crate::{
        Command, Context, Error, Reader, Replacement, Result, WithContext, Writer, fail, quote, quote_if_needed,
    };
}
