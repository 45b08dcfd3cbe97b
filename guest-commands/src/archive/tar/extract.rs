//! Reads an archive, to list or unpack it.
use guest_toolkit::prelude::*;

use super::filter::Filter;
use super::header::{self, BLOCK, Layout, Member};
use super::names::NamePattern;
use super::{Job, SECOND, Tar, cannot_open};
use crate::archive::deflate::{Unpacker, cost};
use crate::archive::destination::Destination;
use crate::common::operands::curly;

const MAX_EXTENDED_HEADER: u64 = 1 << 20;

pub struct Archive<'a> {
    cx: &'a Context,
    source: Unpacker,
    filter: Option<Filter>,
    ignores_zeros: bool,
    buffer: Vec<u8>,
    start: usize,
    /// What is left of the current member's data, and the padding after it.
    unread: u64,
    padding: usize,
    offset: u64,
    pub end_of_members: u64,
}

impl<'a> Archive<'a> {
    pub async fn open(cx: &'a Context, options: &Tar) -> Result<Self> {
        let (input, filter) = options.open_input(cx).await?;
        let (source, ignores_zeros) = (Unpacker::new(input).await?, options.ignore_zeros);
        Ok(Archive {
            cx,
            source,
            filter,
            ignores_zeros,
            buffer: Vec::new(),
            start: 0,
            unread: 0,
            padding: 0,
            offset: 0,
            end_of_members: 0,
        })
    }

    pub fn is_compressed(&self) -> bool {
        self.source.header.is_some() || self.filter.is_some()
    }

    /// At most `most` bytes, and fewer than `least` only at the end.
    async fn take(&mut self, least: usize, most: usize) -> Result<&[u8]> {
        while self.buffer.len() - self.start < least {
            self.buffer.drain(..std::mem::take(&mut self.start));
            if !self.source.read(&mut self.buffer).await? {
                if let Some(filter) = self.filter.take() {
                    filter.finish().await?;
                }
                break;
            }
            self.cx.tick(cost(self.buffer.len() / 16)).await;
        }
        let count = most.min(self.buffer.len() - self.start);
        (self.start, self.offset) = (self.start + count, self.offset + count as u64);
        Ok(&self.buffer[self.start - count..self.start])
    }

    async fn next_data(&mut self) -> Result<Option<&[u8]>> {
        if self.unread == 0 {
            return Ok(None);
        }
        let count = self.take(1, self.unread.min(u32::MAX.into()) as usize).await?.len();
        if count == 0 {
            fail!("Unexpected EOF in archive\ntar: Error is not recoverable: exiting now");
        }
        self.unread -= count as u64;
        Ok(Some(&self.buffer[self.start - count..self.start]))
    }

    async fn is_at_zeros(&mut self) -> Result<bool> {
        self.take(BLOCK, 0).await?;
        Ok(self.buffer[self.start..].starts_with(&[0; BLOCK]))
    }

    async fn next_header(&mut self) -> Result<Option<Member>> {
        while self.next_data().await?.is_some() {}
        self.take(self.padding, self.padding).await?;
        self.end_of_members = self.offset;
        let (is_first, ignores_zeros) = (self.offset == 0, self.ignores_zeros);
        while self.ignores_zeros && self.is_at_zeros().await? {
            self.take(BLOCK, BLOCK).await?;
        }
        let block = self.take(BLOCK, BLOCK).await?;
        let member = match Member::parse(block) {
            Some(member) => member,
            None if block.iter().all(|byte| *byte == 0) && (block.len() == BLOCK || !is_first || ignores_zeros) => {
                // Reading to the end checks the compression's checksum, and lets the writer of a pipe finish.
                while !self.take(1, usize::MAX).await?.is_empty() {}
                return Ok(None);
            }
            None if is_first => fail!("This does not look like a tar archive"),
            None => fail!("The archive is damaged or cut short"),
        };
        (self.unread, self.padding) = (member.size, header::padding(member.size));
        Ok(Some(member))
    }

    async fn copy_member(&mut self, member: &Member, out: &mut Vec<u8>) -> Result {
        member.write(Layout::Gnu, out);
        while let Some(data) = self.next_data().await? {
            out.extend_from_slice(data);
        }
        out.resize(out.len().next_multiple_of(BLOCK), 0);
        Ok(())
    }

    pub async fn next_member(&mut self) -> Result<Option<Member>> {
        let mut extensions = Vec::new();
        while let Some(mut member) = self.next_header().await? {
            match member.kind {
                header::GLOBAL_PAX => {}
                header::LONG_NAME | header::LONG_LINK | header::PAX
                    if member.size < MAX_EXTENDED_HEADER && extensions.len() < 8 =>
                {
                    let size = std::mem::take(&mut self.unread) as usize;
                    extensions.push((member.kind, self.take(size, size).await?.to_vec()));
                }
                _ => {
                    extensions.iter().for_each(|(kind, data)| member.extend(*kind, data));
                    (self.unread, self.padding) = (member.size, header::padding(member.size));
                    return Ok(Some(member));
                }
            }
        }
        Ok(None)
    }
}

fn strip_components(name: &[u8], count: usize) -> Option<Vec<u8>> {
    let rest =
        (0..count).try_fold(name, |rest, _| Some(rest.trim_start_with(|it| it == '/').split_once_str("/")?.1))?;
    (!rest.is_empty()).then(|| rest.into())
}

/// The name with `top` before it, unless it starts so already.
fn under(top: &[u8], name: &[u8]) -> Vec<u8> {
    let name = name.strip_prefix(b"./").unwrap_or(name);
    if matches!(name.strip_prefix(top), Some([] | [b'/', ..])) { name.into() } else { path::join(top, name) }
}

impl Job<'_> {
    pub(super) async fn read_archive(&mut self) -> Result {
        let (cx, options) = (self.cx, self.options);
        let mut archive = Archive::open(cx, options).await?;
        if options.gzip && archive.source.header.is_none() {
            fail!("{}: not in gzip format\ntar: Error is not recoverable: exiting now", options.file);
        }
        let directory = options.directory_at(None);
        let destination = Destination::new(cx, &directory).map_err(|errno| cannot_open(&directory, errno))?;
        let wanted: Vec<_> = options
            .operands
            .iter()
            .map(|it| NamePattern::new(path::trim_slashes(&it.value), options.matching_at(it.mark, false)))
            .collect();
        let (mut found, mut directories) = (vec![0; wanted.len()], Vec::new());
        if options.delete && archive.is_compressed() {
            fail!("Cannot update compressed archives");
        }
        let mut kept = Vec::new();
        while let Some(mut member) = archive.next_member().await? {
            let matching = (0..wanted.len())
                .filter(|at| wanted[*at].matches(&member.name))
                .filter(|at| {
                    found[*at] += 1;
                    options.occurrence.is_none_or(|chosen| chosen == found[*at])
                })
                .count();
            if options.delete {
                if matching == 0 {
                    archive.copy_member(&member, &mut kept).await?;
                }
                continue;
            }
            if (matching == 0 && !wanted.is_empty())
                || self.exclusions.iter().any(|(_, glob)| glob.matches(&member.name))
            {
                continue;
            }
            let stored = member.name.clone();
            self.note_removed_prefix(if stored.starts_with(b"/") && !options.absolute_names { b"/" } else { b"" });
            match strip_components(&stored, options.strip_components) {
                None if options.extract || options.show_transformed_names => continue,
                stripped => member.name = stripped.unwrap_or_default(),
            }
            if member.kind == header::HARD_LINK && options.extract {
                member.link = strip_components(&member.link, options.strip_components).unwrap_or_default();
            }
            self.rename(&mut member);
            if let Some(top) = options.top_level() {
                member.name = under(top, &member.name);
                if member.kind == header::HARD_LINK {
                    member.link = under(top, &member.link);
                }
            }
            if options.block_number {
                write!(cx.stdout, "block {}: ", archive.end_of_members / BLOCK as u64);
            }
            self.announce(&member, if options.show_transformed_names { &member.name } else { &stored });
            if options.compare {
                let compared = self.compare(&mut archive, &destination, &member).await;
                if let Err(error) = compared {
                    cx.warn(format!("{}: Warning: Cannot stat: {error}", stored.as_bstr()));
                    cx.set_status(cx.status().max(1));
                }
            } else if options.extract && options.to_stdout {
                while let Some(data) = archive.next_data().await? {
                    cx.stdout.write_all(data).await?;
                }
            } else if let Some(command) = options.to_command.as_ref().filter(|_| options.extract) {
                if member.kind == header::FILE {
                    cx.stdout.flush().await?;
                    let (filter, pipe) = Filter::receive(cx, command, &member)?;
                    while let Some(data) = archive.next_data().await? {
                        pipe.write_all(data).await?;
                    }
                    drop(pipe);
                    cx.or_report(filter.finish().await);
                }
            } else if options.extract {
                let exists = || destination.locate(cx, &member.name).is_ok_and(|target| cx.lstat(&target).is_ok());
                let restores = member.kind == header::DIRECTORY && !(options.no_overwrite_dir && exists());
                let unpacked = self.unpack(&mut archive, &destination, &member).await;
                if cx.or_report(unpacked.context(stored.as_bstr())).is_some() && restores {
                    directories.push(member);
                }
            }
            cx.stdout.drain().await?;
        }
        if options.block_number {
            writeln!(cx.stdout, "block {}: ** Block of NULs **", archive.end_of_members / BLOCK as u64);
        }
        self.report_total(false, archive.offset);
        if options.delete {
            kept.resize((kept.len() + 2 * BLOCK).next_multiple_of(options.record_size() as usize), 0);
            cx.replace_file(&options.file, &kept).await.context(&options.file)?;
        }
        // Last, because filling a directory changes its time and may need a mode that it will not have.
        for member in directories.iter().rev() {
            let target =
                destination.locate(cx, &member.name).ok().filter(|it| cx.lstat(it).is_ok_and(|it| it.is_dir()));
            target.map(|target| cx.or_report(self.restore(&target, member).context(member.name.as_bstr())));
        }
        for (operand, _) in
            options.operands.iter().zip(found).filter(|(_, count)| *count < options.occurrence.unwrap_or(1))
        {
            let hint = if options.wildcards.is_empty() && operand.value.contains(&b'*') {
                "; use --wildcards to match patterns"
            } else {
                ""
            };
            cx.report(format!("{}: Not found in archive{hint}", operand.value));
        }
        Ok(())
    }

    async fn compare(&self, archive: &mut Archive<'_>, destination: &Destination, member: &Member) -> Result {
        let (cx, target) = (self.cx, destination.locate(self.cx, &member.name)?);
        let (metadata, is_file) = (cx.lstat(&target)?, member.kind == header::FILE);
        let mut contents_differ = false;
        if is_file && metadata.is_file() && metadata.size == member.size {
            let mut file = cx.reader(&target)?;
            while let Some(data) = archive.next_data().await? {
                contents_differ |= file.next_bytes(data.len()).await? != data;
            }
        }
        let differences = [
            (is_file && !metadata.is_file(), "File type differs"),
            (member.kind != header::SYMLINK && metadata.mode != member.mode, "Mode differs"),
            (is_file && metadata.modified / SECOND != member.modified.into(), "Mod time differs"),
            (is_file && metadata.size != member.size, "Size differs"),
            (contents_differ, "Contents differ"),
            (member.kind == header::SYMLINK && cx.read_link(&target).as_ref() != Ok(&member.link), "Symlink differs"),
        ];
        for (_, difference) in differences.into_iter().filter(|(differs, _)| *differs) {
            writeln!(cx.stdout, "{}: {difference}", path::trim_slashes(&member.name).as_bstr());
            cx.set_status(cx.status().max(1));
        }
        Ok(())
    }

    async fn unpack(&self, archive: &mut Archive<'_>, destination: &Destination, member: &Member) -> Result {
        let (cx, options, is_directory) = (self.cx, self.options, member.kind == header::DIRECTORY);
        if (options.keep_old_files || options.skip_old_files)
            && !is_directory
            && cx.lstat(&destination.locate(cx, &member.name)?).is_ok()
        {
            return if options.skip_old_files { Ok(()) } else { Err(Errno::Exists).context("Cannot open") };
        }
        if options.keep_newer_files
            && !is_directory
            && cx
                .lstat(&destination.locate(cx, &member.name)?)
                .is_ok_and(|it| it.modified / SECOND >= member.modified.into())
        {
            if options.warns_of("ignore-newer") {
                cx.warn(format!("Current {} is newer or same age", curly(&member.name)));
            }
            return Ok(());
        }
        let original = (member.kind == header::HARD_LINK).then(|| destination.locate(cx, &member.link)).transpose()?;
        if original == Some(destination.locate(cx, &member.name)?) {
            return Ok(());
        }
        if member.kind == header::FILE {
            let fill = async |file: &File| {
                while let Some(data) = archive.next_data().await? {
                    file.write_all(data).await.context("Cannot write")?;
                }
                Ok(())
            };
            return Ok(self.restore(&destination.write_file(cx, &member.name, fill).await?, member)?);
        }
        let target = destination.prepare(cx, &member.name, is_directory)?;
        match member.kind {
            _ if let Some(original) = original => return cx.hard_link(&original, &target).context("Cannot hard link"),
            header::DIRECTORY => return cx.mkdir_all(&target).context("Cannot mkdir"),
            header::SYMLINK => cx.symlink(&member.link, &target).context("Cannot create symlink")?,
            header::FIFO => cx.mkfifo(&target, 0o600).context("Cannot mkfifo")?,
            kind => fail!("Members of type {} are not supported", quote(&[kind])),
        }
        Ok(self.restore(&target, member)?)
    }

    fn restore(&self, target: &[u8], member: &Member) -> Result<(), Errno> {
        // A directory such as /tmp may be written to, but is not ours to change.
        if self.cx.lstat(target)?.owner != guest_kernel::USER_ID {
            return Ok(());
        }
        if member.kind != header::SYMLINK {
            self.cx.chmod(
                target,
                member.mode & if self.options.preserve_permissions { 0o7777 } else { 0o777 & !self.cx.umask() },
            )?;
        }
        self.cx.set_times(target, false, None, (!self.options.touch).then_some(i128::from(member.modified) * SECOND))
    }
}
