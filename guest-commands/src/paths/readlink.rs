//! `readlink`.

use guest_toolkit::prelude::*;

use crate::common::lines;
use crate::common::resolve::{self, Existing};

/// Print what each symbolic link holds.
#[derive(Args)]
pub struct Readlink {
    /// Print the absolute path with all links followed. Its last component need not exist.
    #[flag(short = 'f', long)]
    canonicalize: Mark,
    /// Like -f, where every component must exist.
    #[flag(short = 'e', long)]
    canonicalize_existing: Mark,
    /// Like -f, where no component need exist.
    #[flag(short = 'm', long)]
    canonicalize_missing: Mark,
    /// Print no newline.
    #[flag(short = 'n', long)]
    no_newline: bool,
    /// Print errors.
    #[flag(short = 'v', long)]
    verbose: Mark,
    /// Print no errors, which is the default.
    #[flag(short = 'q', short = 's', long, long = "silent")]
    quiet: Mark,
    /// End each result with NUL.
    #[flag(short = 'z', long)]
    zero: bool,
    #[operands(value = "FILE", required)]
    files: Vec<BString>,
}

impl Command for Readlink {
    async fn run(self, cx: &Context) -> Result {
        let existing = Mark::last([
            (self.canonicalize, Existing::AllButLast),
            (self.canonicalize_existing, Existing::All),
            (self.canonicalize_missing, Existing::None),
        ]);
        let ending = (!self.no_newline || self.files.len() > 1).then_some(lines::terminator(self.zero));
        for name in &self.files {
            match existing.map_or_else(|| cx.read_link(name), |existing| resolve::canonical(cx, name, existing)) {
                Ok(path) => cx.stdout.buffer().extend(path.into_iter().chain(ending)),
                Err(errno) if self.verbose > self.quiet => {
                    cx.report(format_args!("{}: {errno}", quote_if_needed(name)))
                }
                Err(_) => cx.set_status(1),
            }
        }
        Ok(())
    }
}
