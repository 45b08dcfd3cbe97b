//! `make`, with GNU's everyday language.
//!
//! `read` turns makefiles into `variables` and `rules`, expanding text through `expand` and `functions` as it goes.
//! `plan` finds the rule for each target, `update` decides what is out of date, and `recipe` and `job` remake it.

mod command;
mod expand;
mod functions;
mod job;
mod plan;
mod read;
mod recipe;
mod rules;
mod text;
mod update;
mod variables;

use std::fmt::Display;
use std::pin::Pin;
use std::rc::Rc;

use guest_toolkit::{Context, Declaration, Error, Result};

pub const COMMANDS: &[Declaration] =
    &[Declaration::of::<command::Options>("gmake"), Declaration::of::<command::Options>("make")];

const FAILURE: u8 = 2;

type Boxed<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + 'a>>;

/// A line of a makefile, as `Makefile:3`.
#[derive(Clone, Default)]
struct Place {
    file: Rc<str>,
    line: usize,
}

impl Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.file.is_empty() {
            write!(formatter, "<builtin>")
        } else {
            write!(formatter, "{}:{}", self.file, self.line)
        }
    }
}

/// One reading of the makefiles, and the work that follows.
struct Make<'c> {
    cx: &'c Context,
    options: command::Options,
    /// What messages start with, such as `make[1]`.
    name: &'c str,
    variables: variables::Variables,
    rules: rules::Rules,
    /// Every makefile that was asked for, and the `include` that needs it, if one does.
    makefiles: Vec<(String, Option<Place>)>,
    /// What is being read or expanded.
    place: Place,
    progress: update::Progress<'c>,
}

impl Make<'_> {
    fn warn(&self, message: impl Display) {
        let place = if self.place.file.is_empty() { self.name.into() } else { self.place.to_string() };
        self.cx.write_stderr(format!("{place}: {message}\n"));
    }

    fn stop(&self, message: impl Display) -> Error {
        self.warn(format_args!("*** {message}.  Stop."));
        Error::exit(FAILURE)
    }

    /// Counts work, and fails before recursion or `size` more bytes would end the run.
    async fn proceed(&self, size: usize) -> Result {
        self.cx.tick(4 + (size / 64) as u32).await;
        if guest_kernel::stack::is_low() {
            return Err(self.stop("nested too deeply for the stack limit"));
        }
        if self.cx.has_room_for(size.saturating_mul(4)) { Ok(()) } else { Err(self.stop("virtual memory exhausted")) }
    }
}
