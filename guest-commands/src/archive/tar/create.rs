//! Writes an archive, or adds to one.
use guest_kernel::{CHUNK, Nanoseconds};
use guest_toolkit::prelude::*;
use hashbrown::HashMap;

use super::extract::Archive;
use super::filter::Filter;
use super::header::{self, BLOCK, Layout, Member};
use super::names::NamePattern;
use super::{Job, SECOND, cannot_open, resolve};
use crate::archive::deflate::{Header, Packer, cost};
use crate::common::walk::{Entry, Step, Walk};
use crate::common::{accounts, date, mode};

struct Output {
    writer: Writer,
    packer: Option<Packer>,
    filter: Option<Filter>,
    /// Unless it goes to standard output.
    replacement: Option<Replacement>,
    /// The inodes of the archive, which is not stored in itself, and of the file that will replace it.
    inode: u64,
    new_inode: u64,
    size: u64,
    /// The first name of each file with several.
    linked: HashMap<u64, Vec<u8>>,
    /// With `--update`, the times of the members already there.
    stored: HashMap<Vec<u8>, i64>,
}

impl Output {
    async fn write(&mut self, cx: &Context, data: &[u8]) -> Result {
        self.size += data.len() as u64;
        match &mut self.packer {
            Some(packer) => packer.pack(data, &mut self.writer.buffer())?,
            None => self.writer.push(data),
        }
        cx.tick(cost(if self.packer.is_some() { data.len() } else { data.len() / 64 })).await;
        self.writer.drain().await
    }

    /// Returns the size before compression.
    async fn finish(self, cx: &Context, record_size: u64) -> Result<u64> {
        let end = (self.size + 2 * BLOCK as u64).next_multiple_of(record_size);
        self.close(cx, end).await.map(|()| end)
    }

    /// Pads the archive to `end`, and puts it in place.
    async fn close(mut self, cx: &Context, end: u64) -> Result {
        self.write(cx, &vec![0; (end - self.size) as usize]).await?;
        self.packer.map(|packer| packer.finish(&mut self.writer.buffer())).transpose()?;
        self.writer.flush().await?;
        drop(self.writer);
        if let Some(filter) = self.filter {
            filter.finish().await?;
        }
        self.replacement.map_or(Ok(()), Replacement::commit).context("write error")
    }
}

/// What the files in a directory say to leave out of it.
#[derive(Default)]
struct Omissions {
    /// If set, all else is left out.
    only: Option<Vec<u8>>,
    patterns: Vec<NamePattern>,
}

const CACHE_TAG: &[u8] = b"CACHEDIR.TAG";
const CACHE_SIGNATURE: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";

/// The start of a name that would lead out of the directory where it is unpacked.
fn unsafe_prefix_length(name: &[u8]) -> usize {
    let after_dots = name.rfind("/../").map(|at| at + 4).or(name.starts_with(b"../").then_some(3)).unwrap_or(0);
    after_dots + name[after_dots..].iter().take_while(|byte| **byte == b'/').count()
}

impl Job<'_> {
    async fn open_output(&self) -> Result<Output> {
        let (cx, options, name) = (self.cx, self.options, &self.options.file);
        let (mut size, mut stored) = (0, HashMap::new());
        let extends = !options.create && cx.stat(name).is_ok_and(|old| old.size > 0);
        if extends {
            cx.open_with(name, OpenFlags::WRITE, 0).map_err(|errno| cannot_open(name, errno))?;
            let mut archive = Archive::open(cx, options).await?;
            if archive.is_compressed() {
                fail!("Cannot update compressed archives");
            }
            while let Some(member) = archive.next_member().await? {
                stored.extend(options.update.then_some((member.name, member.modified)));
            }
            size = archive.end_of_members;
        }
        let replacement = match extends {
            true => Some(Replacement::of_tail(cx, name, size)),
            false => (name != "-").then(|| Replacement::of_content(cx, name)),
        };
        let replacement = replacement.transpose().map_err(|errno| cannot_open(name, errno))?;
        let file = replacement.as_ref().map_or_else(|| cx.file(1), |it| Ok(it.file().clone()));
        let mut file = file.map_err(|errno| cannot_open(name, errno))?;
        let (new_inode, mut filter) = (file.metadata().inode, None);
        let inode = if replacement.is_some() { cx.stat(name)?.inode } else { new_inode };
        if let Some(command) = options.compressor() {
            let (running, pipe) = Filter::compress(cx, &command, file)?;
            (filter, file) = (Some(running), pipe);
        }
        let writer = Writer::new(file);
        let is_packed = options.gzip || (options.auto_compress && name.ends_with(b"gz"));
        let packer = is_packed.then(|| Packer::new(6, &Header::default(), &mut writer.buffer()));
        Ok(Output { writer, packer, filter, replacement, inode, new_inode, size, linked: HashMap::new(), stored })
    }

    fn parse_date(&self, text: Option<&BString>) -> Result<Option<Nanoseconds>> {
        let parse = |text: &BString| match self.cx.stat(text) {
            Ok(reference) if text.starts_with(b"/") || text.starts_with(b".") => Ok(reference.modified),
            _ => date::parse(text, self.cx.now(), &guest_time::zone_of(self.cx))
                .ok_or(format!("unknown date format {}", quote(text))),
        };
        Ok(text.map(parse).transpose()?)
    }

    fn cannot_read(&self, name: &[u8], verb: &str, errno: Errno) {
        match self.options.ignore_failed_read {
            true => self.cx.warn(format!("{}: Warning: Cannot {verb}: {errno}", name.as_bstr())),
            false => self.cx.report(format!("{}: Cannot {verb}: {errno}", name.as_bstr())),
        }
    }

    /// None if the directory itself is left out.
    async fn omissions(&self, directory: &[u8]) -> Option<Omissions> {
        let (cx, options) = (self.cx, self.options);
        let read = async |name: &[u8]| cx.read_file(&path::join(directory, name)).await.unwrap_or_default();
        let minds_caches = options.exclude_caches || options.exclude_caches_under || options.exclude_caches_all;
        let is_cache = minds_caches && read(CACHE_TAG).await.starts_with(CACHE_SIGNATURE);
        let tag = |names: &[BString], or_cache: bool| {
            let found = names.iter().find(|name| cx.stat(&path::join(directory, name)).is_ok());
            found.map(|name| name.to_vec()).or((is_cache && or_cache).then(|| CACHE_TAG.into()))
        };
        if tag(&options.exclude_tag_all, options.exclude_caches_all).is_some() {
            return None;
        }
        let nothing = tag(&options.exclude_tag_under, options.exclude_caches_under).map(|_| Vec::new());
        let (only, mut patterns) = (nothing.or(tag(&options.exclude_tag, options.exclude_caches)), Vec::new());
        let lists = options.exclude_ignore.iter().map(|name| name.as_slice());
        for list in lists.chain(options.exclude_vcs_ignores.then_some(&b".gitignore"[..])) {
            let (text, matching) = (read(list).await, options.matching_at(Mark::default(), true));
            let globs = text.lines().map(<[u8]>::trim_ascii).filter(|line| !line.starts_with(b"#"));
            patterns.extend(globs.map(|glob| NamePattern::new(glob, matching)));
        }
        Some(Omissions { only, patterns })
    }

    pub(super) async fn write_archive(&mut self) -> Result {
        let (cx, options) = (self.cx, self.options);
        let (mut output, mut stored) = (self.open_output().await?, Vec::new());
        if options.concatenate {
            for Placed { value: name, .. } in &options.operands {
                // Read first, since it may be the archive itself.
                output.write(cx, &cx.read_file(name).await.map_err(|errno| cannot_open(name, errno))?).await?;
            }
            let end = output.size.next_multiple_of(options.record_size());
            return output.close(cx, end).await;
        }
        let (since, time) = (self.parse_date(options.newer_mtime.as_ref())?, self.parse_date(options.mtime.as_ref())?);
        for Placed { mark, value: operand } in &options.operands {
            let directory = options.directory_at(Some(*mark));
            cx.stat(&directory).map_err(|errno| cannot_open(&directory, errno))?;
            let (root, operand) = (resolve(&directory, path::trim_slashes(operand)), path::trim_slashes(operand));
            let found = if options.dereference { cx.stat(&root) } else { cx.lstat(&root) };
            let Ok(metadata) = found.map_err(|errno| self.cannot_read(operand, "stat", errno)) else { continue };
            let mut walk = Walk::new(&root, metadata, options.dereference).on_one_file_system(options.one_file_system);
            let (recurses, mut above) = (options.matching_at(*mark, false).recurses, Vec::<Omissions>::new());
            while let Some(step) = walk.next(cx).await {
                match step {
                    Step::Enter(entry) => {
                        let name = [operand, &entry.path[root.len()..]].concat();
                        above.truncate(entry.depth);
                        let (last, only) =
                            (path::basename(&name), above.last().and_then(|parent| parent.only.as_ref()));
                        let mut is_excluded = only.is_some_and(|only| only != last)
                            || above.iter().flat_map(|it| &it.patterns).any(|glob| glob.matches(last))
                            || self.exclusions.iter().any(|(start, glob)| start < mark && glob.matches(&name));
                        if entry.metadata.is_dir() && !is_excluded {
                            above.extend(self.omissions(&entry.path).await);
                            is_excluded = above.len() == entry.depth;
                        }
                        if is_excluded || !recurses {
                            walk.prune(&entry);
                        }
                        let is_cut_off = entry.metadata.is_dir() && walk.is_elsewhere(&entry) && !is_excluded;
                        if is_cut_off && !options.verbose.is_empty() && options.warns_of("xdev") {
                            cx.warn(format!("{}/: file is on a different filesystem; not dumped", name.as_bstr()));
                        }
                        let is_new =
                            entry.metadata.is_dir() || since.is_none_or(|since| entry.metadata.modified > since);
                        if !is_excluded
                            && is_new
                            && self.store(&mut output, &entry, name, time).await?
                            && options.remove_files
                        {
                            stored.push(entry);
                        }
                    }
                    Step::Leave(_) => {}
                    Step::Unreadable(path, errno) | Step::BadLink(path, errno) => {
                        self.cannot_read(&path, "open", errno)
                    }
                }
            }
        }
        let last = options.operands.iter().map(|operand| operand.mark).max();
        for glob in options.exclude.iter().filter(|glob| Some(glob.mark) > last) {
            cx.report(format!("--exclude {} has no effect: it applies only to the names after it", quote(&glob.value)));
        }
        self.report_total(true, output.finish(cx, options.record_size()).await?);
        for Entry { path, metadata, .. } in stored.iter().rev() {
            cx.or_report(if metadata.is_dir() { cx.rmdir(path) } else { cx.unlink(path) }.context(path.as_bstr()));
        }
        Ok(())
    }

    fn owner(&self, given: Option<&String>, id: u32) -> (u64, Vec<u8>) {
        let (id, name) = match given.map(|text| (text, text.split_once(':'))) {
            None => (id, accounts::name_of(id)),
            Some((_, Some((name, number)))) => (number.parse().unwrap_or(id), name),
            Some((text, None)) if let Ok(number) = text.parse() => (number, if number == 0 { "root" } else { "" }),
            Some((name, None)) => (accounts::id_of(name.as_bytes()).unwrap_or(id), name.as_str()),
        };
        (id.into(), if self.options.numeric_owner { Vec::new() } else { name.into() })
    }

    /// Says whether the file was stored.
    async fn store(
        &mut self,
        output: &mut Output,
        entry: &Entry,
        mut shown: Vec<u8>,
        time: Option<Nanoseconds>,
    ) -> Result<bool> {
        let (cx, options, metadata) = (self.cx, self.options, &entry.metadata);
        if metadata.is_file() && [output.inode, output.new_inode].contains(&metadata.inode) {
            if metadata.inode == output.inode && options.warns_of("ignore-archive") {
                cx.warn(format!("{}: archive cannot contain itself; not dumped", shown.as_bstr()));
            }
            return Ok(false);
        }
        shown.extend((metadata.is_dir() && !shown.ends_with(b"/")).then_some(b'/'));
        let (prefix, name) = shown.split_at(if options.absolute_names { 0 } else { unsafe_prefix_length(&shown) });
        self.note_removed_prefix(prefix);
        let change = |change: &BString| {
            mode::apply(change, metadata.mode, metadata.is_dir(), 0).ok_or(Error::usage("Invalid mode given on option"))
        };
        let mut member = Member {
            name: if name.is_empty() { b"./" } else { name }.into(),
            mode: options.mode.as_ref().map_or(Ok(metadata.mode), change)?,
            owners: [&options.owner, &options.group].map(|given| self.owner(given.as_ref(), metadata.owner)),
            modified: (time
                .filter(|time| !options.clamp_mtime || *time < metadata.modified)
                .unwrap_or(metadata.modified)
                / SECOND) as i64,
            ..Member::default()
        };
        let mut contents = None;
        match metadata.kind {
            _ if output.stored.get(&member.name).is_some_and(|stored| *stored >= member.modified) => return Ok(false),
            Kind::Directory => member.kind = header::DIRECTORY,
            Kind::Fifo => member.kind = header::FIFO,
            Kind::Symlink => (member.kind, member.link) = (header::SYMLINK, cx.read_link(&entry.path)?),
            Kind::File if let Some(first) = output.linked.get(&metadata.inode) => {
                (member.kind, member.link) = (header::HARD_LINK, first.clone())
            }
            Kind::File => {
                let Ok(file) = cx.open(&entry.path).map_err(|errno| self.cannot_read(&shown, "open", errno)) else {
                    return Ok(false);
                };
                output.linked.extend(
                    (metadata.links > 1 && !options.hard_dereference).then(|| (metadata.inode, member.name.clone())),
                );
                (member.kind, member.size, contents) = (header::FILE, metadata.size, Some(file));
            }
            Kind::Device(_) => {
                cx.warn(format!("{}: device ignored", shown.as_bstr()));
                return Ok(false);
            }
        }
        let has_slash = member.name.pop_if(|last| *last == b'/');
        self.rename(&mut member);
        member.name.extend(has_slash);
        let layout = options.format.unwrap_or(if options.posix { Layout::Pax } else { Layout::Gnu });
        if !member.fits(layout) {
            cx.report(format!("{}: file name is too long (cannot be split); not dumped", shown.as_bstr()));
            return Ok(false);
        }
        self.announce(&member, if options.show_transformed_names { &member.name } else { &shown });
        let (mut piece, mut left) = (Vec::new(), member.size);
        member.write(layout, &mut piece);
        while let Some(file) = contents.as_ref().filter(|_| left > 0) {
            output.write(cx, &piece).await?;
            piece.clear();
            match file.read(&mut piece, left.min(CHUNK as u64) as usize).await? {
                0 => fail!("{}: File shrank while it was being read", shown.as_bstr()),
                count => left -= count as u64,
            }
        }
        piece.resize(piece.len() + header::padding(member.size), 0);
        output.write(cx, &piece).await.map(|()| true)
    }
}
