//! `chmod`.

use guest_toolkit::prelude::*;

use crate::common::walk::{Entry, Step, Walk};
use crate::common::{mode, operands::curly};

/// Change the mode of each FILE. MODE is octal, or like `u+x,go-w`.
#[derive(Args)]
#[command(synopsis = "[OPTION]... MODE FILE...")]
pub struct Chmod {
    /// Change directories and all that is in them, except links.
    #[flag(short = 'R', long)]
    recursive: bool,
    /// Use the mode of FILE instead of MODE.
    #[flag(long, value = "FILE")]
    reference: Option<BString>,
    /// Print a line for each file that changes.
    #[flag(short = 'c', long)]
    changes: bool,
    /// Print a line for each file.
    #[flag(short = 'v', long)]
    verbose: bool,
    /// Say nothing about files that cannot be changed.
    #[flag(short = 'f', long, long = "quiet")]
    silent: bool,
    /// A MODE that begins with a minus, such as -x.
    #[flag(
        short = 'r',
        short = 'w',
        short = 'x',
        short = 'X',
        short = 's',
        short = 't',
        value = "REST",
        implicit = ""
    )]
    removal: Vec<BString>,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

impl Command for Chmod {
    async fn run(mut self, cx: &Context) -> Result {
        let change = self.change(cx)?;
        for root in &self.files {
            let found = cx.stat(root).map_err(|errno| match cx.lstat(root) {
                Ok(_) => format!("cannot operate on dangling symlink {}", quote(root)),
                Err(_) => format!("cannot access {}: {errno}", quote(root)),
            });
            let Ok(found) = found.map_err(|message| self.complain(cx, message)) else { continue };
            let mut walk = Walk::new(root, found, false);
            while let Some(step) = walk.next(cx).await {
                match step {
                    Step::Enter(entry) if !entry.metadata.is_symlink() => self.apply(cx, &change, &entry),
                    Step::Unreadable(name, errno) => {
                        self.complain(cx, format!("cannot read directory {}: {errno}", quote(&name)))
                    }
                    _ => {}
                }
                cx.stdout.drain().await?;
                if !self.recursive {
                    break;
                }
            }
        }
        Ok(())
    }
}

impl Chmod {
    fn change(&mut self, cx: &Context) -> Result<Vec<u8>> {
        let change = match &self.reference {
            Some(name) => format!(
                "{:05o}",
                cx.stat(name).context(format_args!("failed to get attributes of {}", quote(name)))?.mode
            )
            .into(),
            // The option parser does not say which letter it saw, so these are read again.
            None if !self.removal.is_empty() => {
                let is_mode = |arg: &&Vec<u8>| matches!(arg[..], [b'-', b'r' | b'w' | b'x' | b'X' | b's' | b't', ..]);
                bstr::join(",", cx.args().iter().take_while(|arg| *arg != b"--").filter(is_mode))
            }
            None if self.files.is_empty() => return Err(Error::usage("missing operand")),
            None => self.files.remove(0).into(),
        };
        if self.files.is_empty() {
            return Err(Error::Usage(format!("missing operand after {}", curly(&change))));
        }
        mode::apply(&change, 0, false, 0).ok_or_else(|| Error::Usage(format!("invalid mode: {}", curly(&change))))?;
        Ok(change)
    }

    fn complain(&self, cx: &Context, message: String) {
        if self.silent { cx.set_status(1) } else { cx.report(message) }
    }

    fn apply(&self, cx: &Context, change: &[u8], Entry { path: name, metadata, .. }: &Entry) {
        let old = metadata.mode;
        let new = mode::apply(change, old, metadata.is_dir(), cx.umask()).unwrap_or(old);
        let show = |mode| format!("{mode:04o} ({})", mode::permissions(mode));
        match cx.chmod(name, new) {
            Err(errno) => self.complain(cx, format!("changing permissions of {}: {errno}", quote(name))),
            Ok(()) if new != old && (self.verbose || self.changes) => {
                writeln!(cx.stdout, "mode of {} changed from {} to {}", quote(name), show(old), show(new));
            }
            Ok(()) if self.verbose => writeln!(cx.stdout, "mode of {} retained as {}", quote(name), show(old)),
            Ok(()) => {}
        }
    }
}
