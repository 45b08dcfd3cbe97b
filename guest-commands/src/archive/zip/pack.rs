//! `zip`.
use flate2::{Compress, Compression, Crc};
use guest_kernel::CHUNK;
use guest_toolkit::prelude::*;
use hashbrown::HashMap;

use super::{DEFLATED, Member, NAMES_ARE_UTF8, STORED, matches_any, pack_time, read_members, write_members};
use crate::archive::deflate::{cost, deflate};
use crate::common::walk::{Entry, Step, Walk};

const NOTHING_TO_DO: u8 = 12;
const SKIPPED_FILES: u8 = 18;

/// Add each FILE to a zip ARCHIVE, which is made if need be.
#[derive(Args)]
#[command(
    synopsis = "[OPTION]... ARCHIVE FILE... [-x GLOB...] [-i GLOB...]",
    number = "level",
    failure = 15,
    usage = 16
)]
pub struct Zip {
    /// Go through directories.
    #[flag(short = 'r', long)]
    recurse_paths: bool,
    /// Store names without their directories.
    #[flag(short = 'j', long)]
    junk_paths: bool,
    /// Store no entries for directories.
    #[flag(short = 'D', long)]
    no_dir_entries: bool,
    /// Store symbolic links as links.
    #[flag(short = 'y', long)]
    symlinks: bool,
    /// Replace a member only by a newer file.
    #[flag(short = 'u', long)]
    update: bool,
    /// Remove the named members instead.
    #[flag(short = 'd', long)]
    delete: bool,
    /// Remove the files once they are stored.
    #[flag(short = 'm', long = "move")]
    remove: bool,
    /// Read more names from standard input.
    #[flag(short = '@', long)]
    names_stdin: bool,
    /// Skip names that match the globs that follow.
    #[flag(short = 'x', long)]
    exclude: Vec<Mark>,
    /// Take only names that match the globs that follow.
    #[flag(short = 'i', long)]
    include: Vec<Mark>,
    /// Compress with this effort, from 0 to 9; also written -0 to -9.
    #[flag(long, value = "NUM", default = 6)]
    level: u32,
    /// Store no extra attributes, as is always so.
    #[flag(short = 'X', long = "no-extra")]
    _no_extra: bool,
    /// Print nothing.
    #[flag(short = 'q', long)]
    quiet: bool,
    /// Only list what the archive holds; also written -sf.
    #[flag(short = 's', long, value = "f", implicit = "f")]
    show_files: Option<String>,
    #[operands(value = "FILE", required)]
    operands: Vec<Placed<BString>>,
}

impl Command for Zip {
    async fn run(self, cx: &Context) -> Result {
        if !self.remove {
            cx.skim_files();
        }
        let (mut names, mut excluded, mut included) = (Vec::new(), Vec::new(), Vec::new());
        for Placed { mark, value } in &self.operands[1..] {
            let latest = |marks: &[Mark]| marks.iter().copied().filter(|it| it < mark).max();
            match latest(&self.exclude).cmp(&latest(&self.include)) {
                std::cmp::Ordering::Equal => names.push(value.clone()),
                std::cmp::Ordering::Greater => excluded.push(stored_name(value).into()),
                std::cmp::Ordering::Less => included.push(stored_name(value).into()),
            }
        }
        if self.names_stdin {
            names.extend(cx.stdin()?.read_to_end().await?.lines().map(BString::from));
        }
        let mut target = self.operands[0].value.clone();
        if target != "-" && !path::basename(&target).contains(&b'.') {
            target.push_str(".zip");
        }
        let (is_stream, old) = (target == "-", cx.read_file(&target).await.ok());
        let invalid = || Error::Status(3, format!("Zip file structure invalid ({target})"));
        let mut members = old.as_ref().map_or(Some(Vec::new()), |old| read_members(old)).ok_or_else(invalid)?;
        if let Some(letter) = &self.show_files {
            if letter != "f" || !names.is_empty() || old.is_none() {
                return Err(Error::usage(
                    "-sf lists an existing archive, and takes no files; archives cannot be split",
                ));
            }
            cx.stdout.push("Archive contains:\n");
            members.iter().for_each(|member| writeln!(cx.stdout, "  {}", member.name.as_bstr()));
            let bytes: u64 = members.iter().map(|member| member.size as u64).sum();
            writeln!(cx.stdout, "Total {} entries ({bytes} bytes)", members.len());
            return Ok(());
        }
        let say = |line: String| if is_stream { cx.write_stderr(line) } else { cx.stdout.push(line) };
        let say = |line| (!self.quiet).then(|| say(line));
        let mut changes = 0;
        if self.delete {
            changes = members
                .extract_if(.., |it| matches_any(&names, &it.name))
                .map(|it| say(format!("deleting: {}\n", it.name.as_bstr())))
                .count();
            names.clear();
        }
        let mut positions: HashMap<Vec<u8>, usize> =
            members.iter().map(|member| member.name.clone()).zip(0..).collect();
        let (own_inode, mut stored) = (cx.stat(&target).map(|it| it.inode), Vec::new());
        for entry in self.gather(cx, &names, &say).await {
            let name = self.member_name(&entry);
            let is_wanted = !name.is_empty()
                && !matches_any(&excluded, &name)
                && (included.is_empty() || matches_any(&included, &name));
            let (known, time) =
                (positions.get(&name).copied(), pack_time(entry.metadata.modified, guest_time::zone_of(cx)));
            if !is_wanted
                || own_inode == Ok(entry.metadata.inode)
                || known.is_some_and(|at| self.update && members[at].time >= time)
            {
                continue;
            }
            if entry.metadata.is_file()
                && let Err(errno) = cx.open(&entry.path)
            {
                cx.warn(format_args!("warning: could not open for reading: {}: {errno}", entry.path.as_bstr()));
                cx.set_status(SKIPPED_FILES);
                continue;
            }
            let member = self.compress(cx, &entry, name.clone(), time).await.context(entry.path.as_bstr())?;
            let (verb, method) = (
                if known.is_some() { "updating" } else { "  adding" },
                if member.method == STORED { "stored" } else { "deflated" },
            );
            say(format!("{verb}: {} ({method} {}%)\n", name.as_bstr(), member.saving()));
            match known {
                Some(position) => members[position] = member,
                None => {
                    positions.insert(name, members.len());
                    members.push(member);
                }
            }
            stored.push(entry);
        }
        if changes + stored.len() == 0 {
            cx.stdout.push(if self.update {
                String::new()
            } else {
                format!("\nzip error: Nothing to do! ({target})\n")
            });
            return Err(Error::exit(NOTHING_TO_DO));
        }
        let archive = write_members(&members)?;
        if is_stream {
            cx.stdout.write_all(&archive).await?
        } else {
            cx.replace_file(&target, &archive).await.context(&target)?
        }
        for Entry { path, metadata, .. } in stored.iter().rev().filter(|_| self.remove) {
            cx.or_report(if metadata.is_dir() { cx.rmdir(path) } else { cx.unlink(path) }.context(path.as_bstr()));
        }
        Ok(())
    }
}

fn stored_name(mut name: &[u8]) -> &[u8] {
    while let Some(rest) = name.strip_prefix(b"./").or(name.strip_prefix(b"/")) {
        name = rest;
    }
    name
}

impl Zip {
    async fn gather(&self, cx: &Context, names: &[BString], say: &impl Fn(String) -> Option<()>) -> Vec<Entry> {
        let mut entries = Vec::new();
        for name in names {
            let Ok(metadata) = (if self.symlinks { cx.lstat(name) } else { cx.stat(name) }) else {
                say(format!("\tzip warning: name not matched: {name}\n"));
                continue;
            };
            let mut walk = Walk::new(name, metadata, !self.symlinks);
            while let Some(step) = walk.next(cx).await {
                match step {
                    Step::Enter(entry) => {
                        if !self.recurse_paths {
                            walk.prune(&entry);
                        }
                        entries.extend(
                            matches!(entry.metadata.kind, Kind::File | Kind::Directory | Kind::Symlink)
                                .then_some(entry),
                        );
                    }
                    Step::Leave(_) => {}
                    Step::Unreadable(path, errno) | Step::BadLink(path, errno) => {
                        cx.warn(format!("warning: {}: {errno}", path.as_bstr()))
                    }
                }
            }
        }
        entries
    }

    /// Empty for something that is not stored.
    fn member_name(&self, entry: &Entry) -> Vec<u8> {
        match (entry.metadata.is_dir(), self.junk_paths) {
            (true, _) if self.junk_paths || self.no_dir_entries => Vec::new(),
            (true, _) => stored_name(&[path::trim_slashes(&entry.path), b"/"].concat()).into(),
            (false, true) => path::basename(&entry.path).into(),
            (false, false) => stored_name(&entry.path).into(),
        }
    }

    async fn compress(&self, cx: &Context, entry: &Entry, name: Vec<u8>, time: u32) -> Result<Member<'static>> {
        let plain = match entry.metadata.kind {
            Kind::File => cx.read_file(&entry.path).await?,
            Kind::Symlink => cx.read_link(&entry.path)?,
            _ => Vec::new(),
        };
        let (mut checksum, mut packed) = (Crc::new(), Vec::new());
        checksum.update(&plain);
        if self.level > 0 && !plain.is_empty() {
            let mut state = Compress::new(Compression::new(self.level.min(9)), false);
            for piece in plain.chunks(CHUNK) {
                deflate(&mut state, piece, false, &mut packed)?;
                cx.tick(cost(piece.len())).await;
            }
            deflate(&mut state, b"", true, &mut packed)?;
            packed.shrink_to_fit();
        }
        let (size, flags) = (plain.len() as u32, if name.is_ascii() { 0 } else { NAMES_ARE_UTF8 });
        let (method, data) =
            if (1..plain.len()).contains(&packed.len()) { (DEFLATED, packed) } else { (STORED, plain) };
        Ok(Member {
            name,
            flags,
            method,
            time,
            checksum: checksum.sum(),
            size,
            mode: entry.metadata.full_mode(),
            data: data.into(),
        })
    }
}
