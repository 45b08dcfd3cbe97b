//! Copies files and trees, for `cp`, `install`, and `mv` between mounts.

use guest_toolkit::prelude::*;

use super::placement::{self, Backups, Clobber};
use crate::common::resolve::{self, Existing};
use crate::common::walk::{Entry, Step, Walk};
use guest_kernel::{Access, CHUNK};
use std::collections::BTreeMap;

/// Which symbolic links are copied as what they point to.
#[derive(Clone, Copy, PartialEq, Default)]
pub enum Follow {
    #[default]
    None,
    Operands,
    All,
}

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Method {
    #[default]
    Copy,
    HardLink,
    SymbolicLink,
}

#[derive(Clone, Copy, Default)]
pub struct Preserve {
    /// `Some(false)` gives new files the default mode, instead of the source's less the umask.
    pub mode: Option<bool>,
    pub times: bool,
    pub links: bool,
}

impl Preserve {
    pub const ALL: Preserve = Preserve { mode: Some(true), times: true, links: true };
}

#[derive(Default)]
pub struct Copier {
    pub recursive: bool,
    pub one_file_system: bool,
    pub follow: Follow,
    pub method: Method,
    pub preserve: Preserve,
    pub clobber: Clobber,
    pub backups: Option<Backups>,
    /// Remove a file that cannot be opened, and try again.
    pub force: bool,
    pub skips_data: bool,
    pub remove_first: bool,
    pub verbose: bool,
    /// The first copy of each inode that has several names.
    pub copies: BTreeMap<u64, Vec<u8>>,
}

impl Copier {
    /// Reports what fails, and goes on. Returns whether nothing did.
    pub async fn copy(&mut self, cx: &Context, source: &[u8], destination: &[u8]) -> bool {
        let Some(metadata) = cx.or_report(self.examine(cx, source, destination)) else { return false };
        let mut walk = Walk::new(source, metadata, self.follow == Follow::All).on_one_file_system(self.one_file_system);
        let mut is_complete = true;
        let target_of = |entry: &Entry| match entry.depth {
            0 => destination.to_vec(),
            _ => path::join(destination, entry.path[source.len()..].trim_start_with(|character| character == '/')),
        };
        let mut made_directories = Vec::new();
        while let Some(step) = walk.next(cx).await {
            let result = match step {
                Step::Enter(entry) if entry.metadata.is_dir() => self
                    .enter_directory(cx, &entry, &target_of(&entry))
                    .map(|is_new| made_directories.push(is_new))
                    .inspect_err(|_| walk.prune(&entry)),
                Step::Enter(entry) => self.copy_file(cx, &entry, &target_of(&entry)).await,
                Step::Leave(entry) => {
                    self.finish(cx, &entry.metadata, &target_of(&entry), made_directories.pop() == Some(true))
                }
                Step::Unreadable(name, errno) => Err(errno).context(format_args!("cannot access {}", quote(&name))),
                Step::BadLink(name, errno) => Err(errno).context(format_args!("cannot stat {}", quote(&name))),
            };
            is_complete &= cx.or_report(result.and(cx.stdout.drain().await)).is_some();
        }
        is_complete
    }

    fn examine(&self, cx: &Context, source: &[u8], destination: &[u8]) -> Result<Metadata> {
        let found = if self.follow == Follow::None { cx.lstat(source) } else { cx.stat(source) };
        let metadata = found.context(format_args!("cannot stat {}", quote(source)))?;
        if metadata.is_dir() {
            if !self.recursive {
                fail!("-r not specified; omitting directory {}", quote(source));
            }
            match (cx.canonicalize(source)?, resolve::canonical(cx, destination, Existing::None)?) {
                (from, to) if from == to => fail!("{} and {} are the same file", quote(source), quote(destination)),
                (from, to) if resolve::is_within(&to, &from) => {
                    fail!("cannot copy a directory, {}, into itself, {}", quote(source), quote(destination))
                }
                _ => {}
            }
        }
        Ok(metadata)
    }

    /// Returns whether the directory is new.
    fn enter_directory(&self, cx: &Context, source: &Entry, target: &[u8]) -> Result<bool> {
        if let Ok(existing) = cx.lstat(target) {
            return placement::check_kinds(&source.path, &source.metadata, target, &existing).and(Ok(false));
        }
        cx.mkdir(target, 0o700).context(format_args!("cannot create directory {}", quote(target)))?;
        if self.verbose {
            placement::announce(cx, "", &source.path, target, None);
        }
        Ok(true)
    }

    async fn copy_file(&mut self, cx: &Context, source: &Entry, target: &[u8]) -> Result {
        let Entry { path: name, metadata, .. } = source;
        let earlier_copy = self.copies.get(&metadata.inode);
        let is_special = metadata.is_symlink() || (self.recursive && metadata.kind == Kind::Fifo);
        let makes_name = is_special || self.method != Method::Copy || earlier_copy.is_some();
        let (mut backup, mut is_new, mut takes_name) = (None, true, false);
        if let Ok(existing) = cx.lstat(target) {
            let reached = if makes_name || self.remove_first { existing } else { cx.stat(target).unwrap_or(existing) };
            if !self.clobber.allows(cx, metadata, target, &reached).await? {
                return Ok(());
            }
            placement::check_kinds(name, metadata, target, &reached)?;
            if reached.inode == metadata.inode
                || (!reached.is_symlink() && cx.stat(name).is_ok_and(|real| real.inode == reached.inode))
            {
                return if self.method == Method::HardLink {
                    Ok(())
                } else {
                    fail!("{} and {} are the same file", quote(name), quote(target))
                };
            }
            if let Some(backups) = &self.backups {
                backup = Some(backups.make(cx, target)?);
            } else if self.remove_first
                || (self.force && !reached.allows(Access::WRITE))
                || (makes_name && (self.method == Method::Copy || self.force))
            {
                takes_name = !makes_name && !self.skips_data;
                if !takes_name {
                    cx.unlink(target).context(format_args!("cannot remove {}", quote(target)))?;
                }
            } else if reached.is_symlink() && !makes_name {
                fail!("not writing through dangling symlink {}", quote(target));
            } else {
                is_new = false;
            }
        }
        if self.verbose {
            placement::announce(cx, "", name, target, backup);
        }
        let link_failure = |kind| format!("cannot create {kind} link {} to {}", quote(target), quote(name));
        match (self.method, earlier_copy, metadata.kind) {
            (Method::SymbolicLink, ..)
                if !name.starts_with(b"/")
                    && cx.canonicalize(path::dirname(target)).is_ok_and(|place| *place != *cx.cwd()) =>
            {
                fail!("{}: can make relative symbolic links only in current directory", quote_if_needed(target))
            }
            (Method::SymbolicLink, ..) => return cx.symlink(name, target).context(link_failure("symbolic")),
            (Method::HardLink, ..) => return cx.hard_link(name, target).context(link_failure("hard")),
            (_, Some(earlier), _) => return cx.hard_link(earlier, target).context(link_failure("hard")),
            (.., Kind::Symlink) => cx
                .symlink(&cx.read_link(name)?, target)
                .context(format_args!("cannot create symbolic link {}", quote(target)))?,
            _ if is_special => {
                cx.mkfifo(target, metadata.mode).context(format_args!("cannot create fifo {}", quote(target)))?
            }
            _ if self.skips_data && is_new => {
                _ = cx.create(target).context(format_args!("cannot create regular file {}", quote(target)))?
            }
            _ if self.skips_data => {}
            _ => copy_contents(cx, name, target, takes_name).await?,
        }
        if self.preserve.links && metadata.links > 1 {
            self.copies.insert(metadata.inode, target.to_vec());
        }
        self.finish(cx, metadata, target, is_new)
    }

    /// Gives a finished copy its mode and times.
    pub fn finish(&self, cx: &Context, source: &Metadata, target: &[u8], is_new: bool) -> Result {
        let mode = match self.preserve.mode {
            _ if source.is_symlink() => None,
            Some(true) => Some(source.mode),
            Some(false) => is_new.then(|| if source.is_dir() { 0o777 } else { 0o666 } & !cx.umask()),
            None => is_new.then(|| source.mode & 0o1777 & !cx.umask()),
        };
        mode.map_or(Ok(()), |mode| cx.chmod(target, mode))
            .context(format_args!("preserving permissions for {}", quote(target)))?;
        if self.preserve.times {
            let result = cx.set_times(target, !source.is_symlink(), Some(source.accessed), Some(source.modified));
            result.context(format_args!("preserving times for {}", quote(target)))?;
        }
        Ok(())
    }
}

/// If it `takes_name`, the copy is a new file in place of whatever is at `target`.
async fn copy_contents(cx: &Context, source: &[u8], target: &[u8], takes_name: bool) -> Result {
    let input = cx.open(source).context(format_args!("cannot open {} for reading", quote(source)))?;
    let opened = match takes_name {
        true => Replacement::of_name(cx, target, 0o666 & !cx.umask()),
        false => Replacement::of_content(cx, target),
    };
    let output = match opened {
        Err(Errno::IsADirectory) if target.ends_with(b"/") => Err(Errno::NotADirectory),
        opened => opened,
    };
    let verb = if takes_name { "remove" } else { "create regular file" };
    let output = output.context(format_args!("cannot {verb} {}", quote(target)))?;
    let mut chunk = Vec::new();
    while input.read(&mut chunk, CHUNK).await.context(format_args!("error reading {}", quote(source)))? > 0 {
        output.file().write_all(&chunk).await.context(format_args!("error writing {}", quote(target)))?;
        chunk.clear();
    }
    output.commit().context(format_args!("error writing {}", quote(target)))
}
