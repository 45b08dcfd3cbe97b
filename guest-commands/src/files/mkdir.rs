//! `mkdir`.

use guest_toolkit::prelude::*;

use crate::common::{mode, operands::curly};

/// Make each DIRECTORY.
#[derive(Args)]
pub struct Mkdir {
    /// Also make missing parents, and do not mind directories that exist.
    #[flag(short = 'p', long)]
    parents: bool,
    /// Give it MODE, as chmod reads that.
    #[flag(short = 'm', long, value = "MODE")]
    mode: Option<BString>,
    /// Print what is made.
    #[flag(short = 'v', long)]
    verbose: bool,
    #[operands(value = "DIRECTORY", required)]
    directories: Vec<BString>,
}

impl Command for Mkdir {
    async fn run(self, cx: &Context) -> Result {
        let parse = |text: &BString| {
            mode::apply(text, 0o777, true, cx.umask()).ok_or_else(|| format!("invalid mode {}", curly(text)))
        };
        let mode = self.mode.as_ref().map(parse).transpose()?;
        let announcement = self.verbose.then_some("created");
        for name in &self.directories {
            let made = if self.parents {
                make_with_parents(cx, name, announcement)
            } else {
                make(cx, name, announcement).and(Ok(true))
            };
            if let (Some(true), Some(mode)) = (cx.or_report(made), mode) {
                cx.chmod(name, mode)?;
            }
        }
        Ok(())
    }
}

fn make(cx: &Context, name: &[u8], announcement: Option<&str>) -> Result {
    cx.mkdir(name, 0o777).map_err(|errno| failure(name, errno))?;
    if let Some(verb) = announcement {
        writeln!(cx.stdout, "{}: {verb} directory {}", cx.name(), quote(name));
    }
    Ok(())
}

fn failure(name: &[u8], errno: Errno) -> Error {
    Error::Message(format!("cannot create directory {}: {errno}", curly(name)))
}

/// Returns whether `name` itself is new. `announcement` is the verb to print for each directory made.
pub fn make_with_parents(cx: &Context, name: &[u8], announcement: Option<&str>) -> Result<bool> {
    let parents = memchr::memchr_iter(b'/', path::trim_slashes(name)).filter(|&end| end > 0);
    let mut is_new = false;
    for end in parents.chain([name.len()]) {
        is_new = match cx.stat(&name[..end]) {
            Ok(found) if found.is_dir() => false,
            Ok(_) if end < name.len() => return Err(failure(&name[..end], Errno::NotADirectory)),
            _ => make(cx, &name[..end], announcement).and(Ok(true))?,
        };
    }
    Ok(is_new)
}
