//! `ln`.

use guest_toolkit::prelude::*;

use super::placement::{Backups, Destination, Placement};
use crate::common::operands::confirm;
use crate::common::resolve::{self, Existing};

/// Make DEST a link to TARGET, or put links to several TARGETs into the directory DEST.
#[derive(Args)]
#[command(synopsis = "[OPTION]... TARGET... [DEST]")]
pub struct Ln {
    /// Make symbolic links instead of hard ones.
    #[flag(short = 's', long)]
    symbolic: bool,
    /// With -s, store the way from the link to TARGET.
    #[flag(short = 'r', long)]
    relative: bool,
    /// Replace existing files.
    #[flag(short = 'f', long)]
    force: Mark,
    /// Ask before replacing a file.
    #[flag(short = 'i', long)]
    interactive: Mark,
    /// If DEST is a link to a directory, replace the link.
    #[flag(short = 'n', long)]
    no_dereference: bool,
    /// Make a hard link to what a symbolic TARGET points to.
    #[flag(short = 'L', long)]
    logical: Mark,
    /// Make a hard link to a symbolic TARGET itself, which is the default.
    #[flag(short = 'P', long)]
    physical: Mark,
    #[flags]
    placement: Placement,
    /// Print what is done.
    #[flag(short = 'v', long)]
    verbose: bool,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

impl Command for Ln {
    async fn run(mut self, cx: &Context) -> Result {
        if self.relative && !self.symbolic {
            fail!("cannot do --relative without --symbolic");
        }
        if self.files.len() == 1 && !self.placement.no_target_directory {
            self.placement.target_directory.get_or_insert_with(|| ".".into());
        }
        let backups = self.placement.backups(cx)?;
        let destination = Destination { follows_link: !self.no_dereference, ..self.placement.destination() };
        for (target, link) in destination.pairs(cx, &self.files)? {
            cx.or_report(self.link(cx, target, &link, backups.as_ref()).await);
        }
        Ok(())
    }
}

impl Ln {
    /// What the link is to hold, or be another name for.
    fn resolve(&self, cx: &Context, target: &[u8], link: &[u8]) -> Result<Vec<u8>> {
        if self.relative {
            let place = resolve::canonical(cx, path::dirname(link), Existing::None)?;
            return Ok(resolve::relative(&resolve::canonical(cx, target, Existing::None)?, &place));
        }
        if !self.symbolic && cx.lstat(target).context(format_args!("failed to access {}", quote(target)))?.is_dir() {
            fail!("{}: hard link not allowed for directory", quote_if_needed(target));
        }
        Ok(if !self.symbolic && self.logical > self.physical { cx.canonicalize(target)? } else { target.to_vec() })
    }

    async fn link(&self, cx: &Context, target: &[u8], link: &[u8], backups: Option<&Backups>) -> Result {
        let (target, mut backup) = (self.resolve(cx, target, link)?, String::new());
        if let Ok(existing) = cx.lstat(link)
            && (self.force.is_set() || self.interactive.is_set() || backups.is_some())
        {
            let entry_of =
                |name| cx.canonicalize(path::dirname(name)).map(|place| path::join(&place, path::basename(name)));
            if existing.is_dir() {
                fail!("{}: cannot overwrite directory", quote_if_needed(link));
            } else if !existing.is_symlink() && entry_of(&target) == entry_of(link) {
                fail!("{} and {} are the same file", quote(&target), quote(link));
            } else if self.interactive > self.force && !confirm(cx, format!("replace {}", quote(link))).await {
                cx.set_status(1);
                return Ok(());
            }
            match backups {
                Some(backups) => backup = format!("{} ~ ", quote(&backups.make(cx, link)?)),
                None => cx.unlink(link).context(format_args!("cannot remove {}", quote(link)))?,
            }
        }
        match if self.symbolic { cx.symlink(&target, link) } else { cx.hard_link(&target, link) } {
            Err(errno) if self.symbolic => fail!("failed to create symbolic link {}: {errno}", quote(link)),
            Err(Errno::Exists) => fail!("failed to create hard link {}: {}", quote(link), Errno::Exists),
            result => {
                result.context(format_args!("failed to create hard link {} => {}", quote(link), quote(&target)))?
            }
        }
        if self.verbose {
            writeln!(
                cx.stdout,
                "{backup}{} {} {}",
                quote(link),
                if self.symbolic { "->" } else { "=>" },
                quote(&target)
            );
        }
        Ok(())
    }
}
