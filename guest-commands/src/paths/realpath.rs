//! `realpath`.

use guest_toolkit::prelude::*;

use crate::common::lines;
use crate::common::resolve::{self, Existing};

/// Print the absolute path of each FILE, with all links followed. Its last component need not exist.
#[derive(Args)]
pub struct Realpath {
    /// Every component must exist.
    #[flag(short = 'e', long)]
    canonicalize_existing: Mark,
    /// No component need exist.
    #[flag(short = 'm', long)]
    canonicalize_missing: Mark,
    /// Do not follow links.
    #[flag(short = 's', long, long = "no-symlinks")]
    strip: Mark,
    /// Resolve `..` before links.
    #[flag(short = 'L', long)]
    logical: Mark,
    /// Resolve links as they come, which is the default.
    #[flag(short = 'P', long)]
    physical: Mark,
    /// Print the way from DIR.
    #[flag(long, value = "DIR")]
    relative_to: Option<BString>,
    /// Print paths under DIR relative to it, and others absolute.
    #[flag(long, value = "DIR")]
    relative_base: Option<BString>,
    /// Print no errors.
    #[flag(short = 'q', long)]
    quiet: bool,
    /// End each result with NUL.
    #[flag(short = 'z', long)]
    zero: bool,
    #[operands(value = "FILE", required)]
    files: Vec<BString>,
}

impl Command for Realpath {
    async fn run(self, cx: &Context) -> Result {
        let directory = |name: Option<&BString>| name.map(|name| self.resolve(cx, name)).transpose();
        let base = directory(self.relative_base.as_ref())?;
        let origin = directory(self.relative_to.as_ref().or(self.relative_base.as_ref()))?;
        let is_under_base = |path: &[u8]| base.as_ref().is_none_or(|base| resolve::is_within(path, base));
        for name in &self.files {
            match self.resolve(cx, name) {
                Ok(path) => {
                    let origin = origin.as_ref().filter(|origin| is_under_base(origin) && is_under_base(&path));
                    cx.stdout.push(origin.map(|origin| resolve::relative(&path, origin)).unwrap_or(path));
                    cx.stdout.push_byte(lines::terminator(self.zero));
                }
                Err(_) if self.quiet => cx.set_status(1),
                Err(error) => cx.report(error),
            }
        }
        Ok(())
    }
}

impl Realpath {
    fn resolve(&self, cx: &Context, name: &[u8]) -> Result<Vec<u8>> {
        let existing =
            Mark::last([(self.canonicalize_existing, Existing::All), (self.canonicalize_missing, Existing::None)])
                .unwrap_or(Existing::AllButLast);
        let lexical = path::normalize(&cx.cwd(), name);
        let resolved = match Mark::last([(self.strip, 's'), (self.logical, 'L'), (self.physical, 'P')])
            .filter(|_| !name.is_empty())
        {
            Some('s') if existing == Existing::All => cx.stat(&lexical).and(Ok(lexical)),
            Some('s') => Ok(lexical),
            Some('L') => resolve::canonical(cx, &lexical, existing),
            _ => resolve::canonical(cx, name, existing),
        };
        resolved.context(quote_if_needed(name))
    }
}
