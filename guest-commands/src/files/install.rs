//! `install`.

use guest_toolkit::prelude::*;

use super::copier::{Copier, Follow, Preserve};
use super::mkdir::make_with_parents;
use super::placement::Placement;
use crate::common::{accounts, mode, operands::curly};

/// Copy SOURCE to DEST, or several SOURCEs into the directory DEST, and set their mode.
#[derive(Args)]
#[command(synopsis = "[OPTION]... SOURCE... DEST")]
pub struct Install {
    /// Set this mode instead of 755.
    #[flag(short = 'm', long, value = "MODE", default = "755".into())]
    mode: BString,
    /// Make each operand a directory instead.
    #[flag(short = 'd', long)]
    directory: bool,
    /// First make the directories that lead to DEST.
    #[flag(short = 'D')]
    make_parents: bool,
    /// Leave a file alone if its contents and mode are right already.
    #[flag(short = 'C', long)]
    compare: bool,
    /// Keep the times of each SOURCE.
    #[flag(short = 'p', long)]
    preserve_timestamps: bool,
    /// Set the owner or group, which can only be the user's own.
    #[flag(short = 'o', short = 'g', long, long = "group", value = "NAME")]
    owner: Vec<BString>,
    /// Copy, which is the default.
    #[flag(short = 'c')]
    _copy: bool,
    #[flags]
    placement: Placement,
    /// Print what is done.
    #[flag(short = 'v', long)]
    verbose: bool,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

impl Command for Install {
    async fn run(self, cx: &Context) -> Result {
        cx.skim_files();
        let mode = mode::apply(&self.mode, 0, self.directory, 0)
            .ok_or_else(|| format!("invalid mode {}", curly(&self.mode)))?;
        if let Some(other) = self.owner.iter().find(|name| accounts::id_of(name) != Some(guest_kernel::USER_ID)) {
            fail!("cannot change ownership to {}: {}", curly(other), Errno::NotPermitted);
        }
        let announcement = self.verbose.then_some("creating");
        if self.directory {
            for name in &self.files {
                cx.or_report(make_with_parents(cx, name, announcement).and_then(|_| set_mode(cx, name, mode)));
            }
            return Ok(());
        }
        let parent = self
            .placement
            .target_directory
            .as_ref()
            .map(|name| &name[..])
            .or(self.files.get(1).map(|name| path::dirname(name)));
        if let Some(parent) = parent.filter(|_| self.make_parents) {
            make_with_parents(cx, parent, announcement)?;
        }
        let mut copier = Copier {
            follow: Follow::All,
            preserve: Preserve { times: self.preserve_timestamps, ..Preserve::default() },
            backups: self.placement.backups(cx)?,
            remove_first: true,
            verbose: self.verbose,
            ..Copier::default()
        };
        for (source, target) in self.placement.destination().pairs(cx, &self.files)? {
            let has_mode = self.compare && cx.lstat(&target).is_ok_and(|found| found.is_file() && found.mode == mode);
            if cx.stat(source).is_ok_and(|found| found.is_dir()) {
                cx.report(format_args!("omitting directory {}", quote(source)));
            } else if !(has_mode && cx.read_file(source).await == cx.read_file(&target).await)
                && copier.copy(cx, source, &target).await
            {
                cx.or_report(set_mode(cx, &target, mode));
            }
        }
        Ok(())
    }
}

fn set_mode(cx: &Context, name: &[u8], mode: u32) -> Result {
    cx.chmod(name, mode).context(format_args!("cannot change permissions of {}", quote(name)))
}
