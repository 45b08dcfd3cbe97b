//! `rm`.

use guest_toolkit::prelude::*;

use crate::common::operands::confirm;
use crate::common::walk::{Entry, Step, Walk};
use guest_toolkit::args::choose;

/// Remove each FILE.
#[derive(Args)]
pub struct Rm {
    /// Remove directories and all that is in them.
    #[flag(short = 'r', short = 'R', long)]
    recursive: bool,
    /// Do not mind missing files, and never ask.
    #[flag(short = 'f', long)]
    force: Mark,
    /// Remove empty directories.
    #[flag(short = 'd', long)]
    dir: bool,
    /// Ask about every file.
    #[flag(short = 'i')]
    ask_always: Mark,
    /// Ask once, before removing a tree or more than three files.
    #[flag(short = 'I')]
    ask_once: Mark,
    /// When to ask: never, once or always.
    #[flag(long, value = "WHEN", implicit = "always")]
    interactive: Option<Placed<BString>>,
    /// Allow `/` as an operand of -r.
    #[flag(long)]
    no_preserve_root: bool,
    /// Refuse `/`, which is the default. With `all`, also refuse an operand on another file system than its parent.
    #[flag(long, value = "all", implicit = "")]
    preserve_root: BString,
    /// With -r, skip a directory on another file system than its operand, such as a mount.
    #[flag(long)]
    one_file_system: bool,
    /// Print what is removed.
    #[flag(short = 'v', long)]
    verbose: bool,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

#[derive(Clone, Copy, PartialEq)]
enum Ask {
    Never,
    Once,
    Always,
}

impl Command for Rm {
    async fn run(self, cx: &Context) -> Result {
        let mut choices = vec![(self.force, Ask::Never), (self.ask_once, Ask::Once), (self.ask_always, Ask::Always)];
        if let Some(Placed { mark, value }) = &self.interactive {
            choices.push((
                *mark,
                choose("--interactive", value, &[("never", Ask::Never), ("once", Ask::Once), ("always", Ask::Always)])?,
            ));
        }
        let (ask, count) = (Mark::last(choices), self.files.len());
        if count == 0 && !self.force.is_set() {
            return Err(Error::usage("missing operand"));
        }
        if !matches!(&self.preserve_root[..], b"" | b"all") {
            fail!("unrecognized --preserve-root argument: {}", quote(&self.preserve_root));
        }
        let question = format!(
            "remove {count} argument{}{}",
            if count == 1 { "" } else { "s" },
            if self.recursive { " recursively" } else { "" }
        );
        if ask == Some(Ask::Once) && (self.recursive || count > 3) && !confirm(cx, question).await {
            return Ok(());
        }
        let remover = Remover {
            recursive: self.recursive,
            empty_directories: self.dir,
            force: self.force.is_set(),
            asks: ask == Some(Ask::Always),
            verbose: self.verbose,
            one_file_system: self.one_file_system,
        };
        for name in &self.files {
            if self.recursive && matches!(path::basename(name), b"." | b"..") {
                cx.report(format_args!("refusing to remove '.' or '..' directory: skipping {}", quote(name)));
            } else if self.recursive && !self.no_preserve_root && path::trim_slashes(name) == b"/" {
                cx.report("it is dangerous to operate recursively on '/'");
                cx.report("use --no-preserve-root to override this failsafe");
            } else if self.recursive && self.preserve_root == "all" && is_mount_point(cx, name) {
                report_other_device(cx, name);
                cx.report("and --preserve-root=all is in effect");
            } else {
                remover.remove(cx, name).await?;
            }
        }
        Ok(())
    }
}

fn is_mount_point(cx: &Context, name: &[u8]) -> bool {
    let pair = cx.lstat(name).ok().zip(cx.lstat(&path::join(name, b"..")).ok());
    pair.is_some_and(|(directory, parent)| directory.is_dir() && directory.device != parent.device)
}

fn report_other_device(cx: &Context, name: &[u8]) {
    cx.report(format_args!("skipping {}, since it's on a different device", quote(name)));
}

#[derive(Default)]
pub struct Remover {
    pub recursive: bool,
    pub empty_directories: bool,
    pub force: bool,
    pub asks: bool,
    pub verbose: bool,
    pub one_file_system: bool,
}

impl Remover {
    /// Reports what cannot be removed, and goes on.
    pub async fn remove(&self, cx: &Context, root: &[u8]) -> Result {
        let complain = |name: &[u8], errno| cx.report(format_args!("cannot remove {}: {errno}", quote(name)));
        let mut walk = match cx.lstat(root) {
            Ok(found) if found.is_dir() && !self.recursive && !self.empty_directories => Err(Errno::IsADirectory),
            Err(Errno::NotFound | Errno::NotADirectory) if self.force => return Ok(()),
            found => found.map(|found| Walk::new(root, found, false).on_one_file_system(self.one_file_system)),
        };
        let Ok(walk) = walk.as_mut().inspect_err(|errno| complain(root, **errno)) else { return Ok(()) };
        // The directories above something that stays cannot go either, which needs no further message.
        let mut kept_depth = 0;
        while let Some(step) = walk.next(cx).await {
            let entry = match step {
                Step::Enter(entry) if entry.metadata.is_dir() && walk.is_elsewhere(&entry) => {
                    report_other_device(cx, &entry.path);
                    walk.prune(&entry);
                    kept_depth = entry.depth;
                    continue;
                }
                Step::Enter(entry) if entry.metadata.is_dir() && self.recursive => {
                    kept_depth = kept_depth.min(entry.depth);
                    let must_ask = self.asks && cx.read_dir(&entry.path).is_ok_and(|entries| !entries.is_empty());
                    if must_ask && !confirm(cx, format!("descend into directory {}", quote(&entry.path))).await {
                        walk.prune(&entry);
                        kept_depth = entry.depth;
                    }
                    continue;
                }
                Step::Enter(entry) => {
                    walk.prune(&entry);
                    entry
                }
                Step::Leave(entry) if entry.depth >= kept_depth => entry,
                _ => continue,
            };
            if !self.remove_entry(cx, &entry).await.inspect_err(|errno| complain(&entry.path, *errno)).unwrap_or(false)
            {
                kept_depth = entry.depth;
            }
            cx.stdout.drain().await?;
        }
        Ok(())
    }

    /// False if the user declined.
    async fn remove_entry(&self, cx: &Context, Entry { path: name, metadata, .. }: &Entry) -> Result<bool, Errno> {
        if self.asks
            && !confirm(cx, format!("remove {} {}", crate::common::mode::kind_name(metadata), quote(name))).await
        {
            return Ok(false);
        }
        match if metadata.is_dir() { cx.rmdir(name) } else { cx.unlink(name) } {
            Err(Errno::NotEmpty) => cx.read_dir(name).and(Err(Errno::NotEmpty))?,
            result => result?,
        }
        if self.verbose {
            writeln!(cx.stdout, "removed {}{}", if metadata.is_dir() { "directory " } else { "" }, quote(name));
        }
        Ok(true)
    }
}
