//! `mv`.

use guest_toolkit::prelude::*;

use super::copier::{Copier, Preserve};
use super::placement::{self, Backups, Clobber, Placement};
use super::rm::Remover;

/// Rename SOURCE to DEST, or move several SOURCEs into the directory DEST.
#[derive(Args)]
#[command(synopsis = "[OPTION]... SOURCE... DEST")]
pub struct Mv {
    /// Undo an earlier -i or -n.
    #[flag(short = 'f', long)]
    force: Mark,
    /// Ask before replacing a file.
    #[flag(short = 'i', long)]
    interactive: Mark,
    /// Never replace a file.
    #[flag(short = 'n', long)]
    no_clobber: Mark,
    /// Replace only files that are older than their source.
    #[flag(short = 'u')]
    only_older: bool,
    /// Which files to replace: older, all, none or none-fail.
    #[flag(long, value = "WHICH", implicit = "older")]
    update: Option<BString>,
    #[flags]
    placement: Placement,
    /// Print what is done.
    #[flag(short = 'v', long)]
    verbose: bool,
    /// Swap SOURCE and DEST.
    #[flag(long)]
    exchange: bool,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

impl Command for Mv {
    async fn run(self, cx: &Context) -> Result {
        let by_flag = Mark::last([
            (self.force, Clobber::Always),
            (self.interactive, Clobber::Ask),
            (self.no_clobber, Clobber::Skip),
        ]);
        let clobber = Clobber::new(by_flag, self.only_older, &self.update)?;
        let backups = self.placement.backups(cx)?;
        if self.exchange && backups.is_some() {
            return Err(Error::usage("cannot combine --backup with --exchange, -n, or --update=none-fail"));
        }
        let mut created = std::collections::BTreeSet::new();
        for (source, target) in self.placement.destination().pairs(cx, &self.files)? {
            if self.exchange {
                if let (Ok(new), Ok(old)) = (cx.lstat(source), cx.lstat(&target))
                    && cx.or_report(clobber.allows(cx, &new, &target, &old).await) != Some(true)
                {
                    continue;
                }
                let swapped = exchange(cx, source, &target);
                let swapped = swapped.context(format_args!("cannot exchange {} and {}", quote(source), quote(&target)));
                if cx.or_report(swapped).is_some() && self.verbose {
                    writeln!(cx.stdout, "exchanged {} <-> {}", quote(source), quote(&target));
                }
            } else if created.contains(&target)
                && backups.is_none()
                && clobber == Clobber::Always
                && cx.lstat(source).is_ok()
            {
                cx.report(format_args!("will not overwrite just-created {} with {}", quote(&target), quote(source)));
            } else if cx.or_report(self.move_one(cx, source, &target, clobber, backups.as_ref()).await).is_some() {
                created.insert(target);
            }
        }
        Ok(())
    }
}

impl Mv {
    async fn move_one(
        &self,
        cx: &Context,
        source: &[u8],
        target: &[u8],
        clobber: Clobber,
        backups: Option<&Backups>,
    ) -> Result {
        let metadata = cx.lstat(source).context(format_args!("cannot stat {}", quote(source)))?;
        let mut backup = None;
        if let Ok(existing) = cx.lstat(target) {
            if !clobber.allows(cx, &metadata, target, &existing).await? {
                return Ok(());
            }
            if existing.inode == metadata.inode || cx.stat(source).is_ok_and(|real| real.inode == existing.inode) {
                fail!("{} and {} are the same file", quote(source), quote(target));
            }
            match backups {
                Some(backups) => backup = Some(backups.make(cx, target)?),
                None => placement::check_kinds(source, &metadata, target, &existing)?,
            }
        }
        match cx.rename(source, target) {
            Err(Errno::CrossDevice) => move_across(cx, source, target).await?,
            Err(Errno::Invalid) => {
                fail!("cannot move {} to a subdirectory of itself, {}", quote(source), quote(target))
            }
            Err(Errno::NotEmpty) => fail!("cannot overwrite {}: {}", quote(target), Errno::NotEmpty),
            result => result.context(format_args!("cannot move {} to {}", quote(source), quote(target)))?,
        }
        if self.verbose {
            placement::announce(cx, "renamed ", source, target, backup);
        }
        Ok(())
    }
}

/// Copies under a temporary name first, so that a failure leaves both ends as they were.
async fn move_across(cx: &Context, source: &[u8], target: &[u8]) -> Result {
    let mut partial = cx.partial_beside(target);
    let mut copier = Copier { recursive: true, preserve: Preserve::ALL, ..Copier::default() };
    let is_copied = copier.copy(cx, source, partial.path()).await;
    let moved = if is_copied { partial.rename_to(target) } else { Err(Errno::CrossDevice) };
    moved.context(format_args!("cannot move {} to {}", quote(source), quote(target)))?;
    Remover { recursive: true, force: true, ..Remover::default() }.remove(cx, source).await
}

/// Nothing else runs between the renames, and a failure undoes those before it.
fn exchange(cx: &Context, one: &[u8], other: &[u8]) -> Result<(), Errno> {
    let aside = path::join(path::dirname(other), format!(".mv{:016x}", cx.random()).as_bytes());
    let steps = [(other, &aside[..]), (one, other), (&aside[..], one)];
    for (done, (from, to)) in steps.into_iter().enumerate() {
        if let Err(errno) = cx.rename(from, to) {
            steps[..done].iter().rev().try_for_each(|(from, to)| cx.rename(to, from))?;
            return Err(errno);
        }
    }
    Ok(())
}
