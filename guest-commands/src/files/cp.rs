//! `cp`.

use guest_toolkit::prelude::*;

use super::copier::{Copier, Follow, Method, Preserve};
use super::placement::{Clobber, Destination, Placement};
use guest_toolkit::args::choose;

/// Copy SOURCE to DEST, or several SOURCEs into the directory DEST.
#[derive(Args)]
#[command(synopsis = "[OPTION]... SOURCE... DEST")]
pub struct Cp {
    /// Copy directories and all that is in them.
    #[flag(short = 'r', short = 'R', long)]
    recursive: bool,
    /// The same as -rP --preserve=all.
    #[flag(short = 'a', long)]
    archive: Mark,
    /// Keep modes and times.
    #[flag(short = 'p')]
    keep_attributes: bool,
    /// Keep these of mode, timestamps, ownership, links and all.
    #[flag(long, value = "LIST", implicit = "mode,timestamps")]
    preserve: Vec<BString>,
    /// Do not keep these.
    #[flag(long, value = "LIST")]
    no_preserve: Vec<BString>,
    /// Follow all symbolic links.
    #[flag(short = 'L', long)]
    dereference: Mark,
    /// Follow only the links that are operands.
    #[flag(short = 'H')]
    dereference_operands: Mark,
    /// Copy links as links.
    #[flag(short = 'P', long)]
    no_dereference: Mark,
    /// The same as -P --preserve=links.
    #[flag(short = 'd')]
    keep_links: Mark,
    /// Make hard links instead of copies.
    #[flag(short = 'l', long)]
    link: bool,
    /// Make symbolic links instead of copies.
    #[flag(short = 's', long)]
    symbolic_link: bool,
    /// Recreate the whole path of each SOURCE under DEST.
    #[flag(long)]
    parents: bool,
    /// Remove a file that cannot be written to, and try again.
    #[flag(short = 'f', long)]
    force: bool,
    /// Always remove a file before replacing it.
    #[flag(long)]
    remove_destination: bool,
    /// Accepted: they choose how a disk stores the copy.
    #[flag(long = "reflink", long = "sparse", value = "WHEN", implicit = "")]
    _storage: Option<BString>,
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
    /// Do not go into a directory on another file system, such as a mount.
    #[flag(short = 'x', long)]
    one_file_system: bool,
    /// Copy no data, only what is to be preserved.
    #[flag(long)]
    attributes_only: bool,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

impl Command for Cp {
    async fn run(self, cx: &Context) -> Result {
        cx.skim_files();
        let mut copier = self.copier(cx)?;
        let destination = Destination { keeps_parents: self.parents, ..self.placement.destination() };
        let mut created = std::collections::BTreeMap::new();
        for (source, target) in destination.pairs(cx, &self.files)? {
            let Ok(found) = cx.lstat(source) else {
                copier.copy(cx, source, &target).await;
                continue;
            };
            let parents = if self.parents { self.make_parents(cx, source, &target)? } else { Vec::new() };
            match created
                .insert(target.clone(), found.inode)
                .filter(|_| !found.is_dir() && copier.backups.is_none() && copier.clobber == Clobber::Always)
            {
                Some(inode) if inode == found.inode => {
                    cx.warn(format_args!("warning: source file {} specified more than once", quote(source)))
                }
                Some(_) => {
                    cx.report(format_args!("will not overwrite just-created {} with {}", quote(&target), quote(source)))
                }
                None => _ = copier.copy(cx, source, &target).await,
            }
            for (original, made) in parents.iter().rev() {
                cx.or_report(copier.finish(cx, original, made, true));
            }
        }
        Ok(())
    }
}

impl Cp {
    /// Makes the missing directories above `target`, which ends in `source`. Returns each after what it copies.
    fn make_parents(&self, cx: &Context, source: &[u8], target: &[u8]) -> Result<Vec<(Metadata, Vec<u8>)>> {
        let mut made = Vec::new();
        for slash in memchr::memchr_iter(b'/', path::trim_slashes(source)).filter(|slash| *slash > 0) {
            let copy = &target[..target.len().saturating_sub(source.len() - slash)];
            if cx.stat(copy).is_err() {
                cx.mkdir(copy, 0o700).context(format_args!("cannot make directory {}", quote(copy)))?;
                made.push((cx.stat(&source[..slash])?, copy.to_vec()));
                if self.verbose {
                    writeln!(cx.stdout, "{} -> {}", source[..slash].as_bstr(), copy.as_bstr());
                }
            }
        }
        Ok(made)
    }

    fn copier(&self, cx: &Context) -> Result<Copier> {
        let recursive = self.recursive || self.archive.is_set();
        let never = self.no_dereference.max(self.archive).max(self.keep_links);
        let follow = Mark::last([
            (self.dereference, Follow::All),
            (self.dereference_operands, Follow::Operands),
            (never, Follow::None),
        ]);
        let by_flag = Mark::last([(self.interactive, Clobber::Ask), (self.no_clobber, Clobber::Skip)]);
        Ok(Copier {
            recursive,
            follow: follow.unwrap_or(if recursive { Follow::None } else { Follow::All }),
            method: match (self.link, self.symbolic_link) {
                (true, true) => return Err(Error::usage("cannot make both hard and symbolic links")),
                (true, _) => Method::HardLink,
                (_, true) => Method::SymbolicLink,
                _ => Method::Copy,
            },
            preserve: self.preserved()?,
            clobber: Clobber::new(by_flag, self.only_older, &self.update)?,
            backups: self.placement.backups(cx)?,
            force: self.force,
            one_file_system: self.one_file_system,
            skips_data: self.attributes_only,
            remove_first: self.remove_destination,
            verbose: self.verbose,
            ..Copier::default()
        })
    }

    fn preserved(&self) -> Result<Preserve> {
        let by_flags = Preserve {
            mode: self.keep_attributes.then_some(true),
            times: self.keep_attributes,
            links: self.keep_links.is_set(),
        };
        let mut preserve = if self.archive.is_set() { Preserve::ALL } else { by_flags };
        let words = ["mode", "timestamps", "ownership", "links", "context", "xattr", "all"].map(|word| (word, word));
        for (lists, keep) in [(&self.preserve, true), (&self.no_preserve, false)] {
            for word in lists.iter().flat_map(|list| list.split_str(",")) {
                match choose("--preserve", word, &words)? {
                    "mode" => preserve.mode = Some(keep),
                    "timestamps" => preserve.times = keep,
                    "links" => preserve.links = keep,
                    "all" => preserve = Preserve { mode: Some(keep), times: keep, links: keep },
                    // There is one user, and files have no other attributes.
                    _ => {}
                }
            }
        }
        Ok(preserve)
    }
}
