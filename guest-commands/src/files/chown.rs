//! `chown` and `chgrp`.

use guest_toolkit::prelude::*;

use crate::common::walk::{Step, Walk};
use crate::common::{accounts, operands::curly};

/// Set the owner or group of each FILE. The user has no privileges, so only naming the present one succeeds.
#[derive(Args)]
#[command(synopsis = "[OPTION]... OWNER[:GROUP] FILE...")]
pub struct Chown {
    /// Also for all that is in directories.
    #[flag(short = 'R', long)]
    recursive: bool,
    /// For a symbolic link itself.
    #[flag(short = 'h', long)]
    no_dereference: bool,
    /// Report each file.
    #[flag(short = 'v', long)]
    verbose: bool,
    /// Report only changes, of which there are none.
    #[flag(short = 'c', long = "changes")]
    _changes: bool,
    /// Print no errors.
    #[flag(short = 'f', long, long = "quiet")]
    silent: bool,
    /// Take the owner from FILE, not from an operand.
    #[flag(long, value = "FILE")]
    reference: Option<BString>,
    #[operands(value = "FILE", required)]
    operands: Vec<BString>,
}

impl Command for Chown {
    async fn run(mut self, cx: &Context) -> Result {
        if let Some(name) = &self.reference {
            let found = cx.stat(name).context(format_args!("failed to get attributes of {}", quote(name)))?;
            self.operands.insert(0, accounts::name_of(found.owner).into());
        }
        let complain = |message: String| if self.silent { cx.set_status(1) } else { cx.report(message) };
        let (owner, files) = (&self.operands[0], &self.operands[1..]);
        if files.is_empty() {
            return Err(Error::Usage(format!("missing operand after {}", curly(owner))));
        }
        let (kind, attribute) = if cx.name() == "chgrp" { ("group", "group") } else { ("user", "ownership") };
        let id_of = |name: &[u8]| accounts::id_of(name).or_else(|| u32::from_arg(name).ok());
        let ids: Option<Vec<_>> = owner.split_str(":").filter(|name| !name.is_empty()).map(id_of).collect();
        let ids = ids.ok_or_else(|| format!("invalid {kind}: {}", curly(owner)))?;
        for name in files {
            let found = if self.no_dereference || self.recursive { cx.lstat(name) } else { cx.stat(name) };
            let Ok(metadata) = found.map_err(|errno| complain(format!("cannot access {}: {errno}", quote(name))))
            else {
                continue;
            };
            let mut walk = Walk::new(name, metadata, false);
            while let Some(step) = walk.next(cx).await {
                let Step::Enter(entry) = step else { continue };
                if ids.iter().any(|&id| id != entry.metadata.owner) {
                    complain(format!("changing {attribute} of {}: {}", quote(&entry.path), Errno::NotPermitted));
                } else if self.verbose {
                    writeln!(cx.stdout, "{attribute} of {} retained as {owner}", quote(&entry.path));
                }
                if !self.recursive {
                    break;
                }
            }
        }
        Ok(())
    }
}
