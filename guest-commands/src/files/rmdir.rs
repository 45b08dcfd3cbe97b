//! `rmdir`.

use guest_toolkit::prelude::*;

/// Remove each DIRECTORY, which must be empty.
#[derive(Args)]
pub struct Rmdir {
    /// Then remove each parent that its name spells out.
    #[flag(short = 'p', long)]
    parents: bool,
    /// Do not mind directories that are not empty.
    #[flag(long)]
    ignore_fail_on_non_empty: bool,
    /// Print what is tried.
    #[flag(short = 'v', long)]
    verbose: bool,
    #[operands(value = "DIRECTORY", required)]
    directories: Vec<BString>,
}

impl Command for Rmdir {
    async fn run(self, cx: &Context) -> Result {
        for operand in &self.directories {
            let (mut name, mut noun) = (operand.as_slice(), "");
            while self.remove(cx, name, noun) && self.parents && path::trim_slashes(name).contains(&b'/') {
                (name, noun) = (path::dirname(name), "directory ");
            }
        }
        Ok(())
    }
}

impl Rmdir {
    fn remove(&self, cx: &Context, name: &[u8], noun: &str) -> bool {
        if self.verbose {
            writeln!(cx.stdout, "rmdir: removing directory, {}", quote(name));
        }
        match cx.rmdir(name) {
            Err(Errno::NotEmpty) if self.ignore_fail_on_non_empty => false,
            result => cx.or_report(result.context(format_args!("failed to remove {noun}{}", quote(name)))).is_some(),
        }
    }
}
