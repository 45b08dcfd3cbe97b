//! `tar`: its options, and what creating and reading an archive share.
mod create;
mod extract;
mod header;
mod names;

use guest_toolkit::prelude::*;
use header::Member;
use names::{NamePattern, Transform};

use crate::common::{date, mode};

const SECOND: i128 = 1_000_000_000;

/// Create, list or unpack a tar archive.
///
/// The first argument may be letters without a dash, as in `tar czf out.tgz src`.
#[derive(Args)]
#[command(failure = 2)]
pub struct Tar {
    /// Make an archive of the FILEs.
    #[flag(short = 'c', long)]
    create: bool,
    /// Add the FILEs to an archive.
    #[flag(short = 'r', long)]
    append: bool,
    /// Add those that are newer than their copies in it.
    #[flag(short = 'u', long)]
    update: bool,
    /// List an archive, or the named members.
    #[flag(short = 't', long)]
    list: bool,
    /// Unpack an archive, or the named members.
    #[flag(short = 'x', long, long = "get")]
    extract: bool,
    /// Report how the members differ from the files of the same names.
    #[flag(short = 'd', long, long = "diff")]
    compare: bool,
    /// Remove the named members from an archive.
    #[flag(long)]
    delete: bool,
    /// Use ARCHIVE, not standard input or output.
    #[flag(short = 'f', long, value = "ARCHIVE", default = BString::from("-"))]
    file: BString,
    /// Work in DIR, for the FILEs that follow.
    #[flag(short = 'C', long, value = "DIR")]
    directory: Vec<Placed<BString>>,
    /// Compress with gzip. When reading, that is recognised anyway.
    #[flag(short = 'z', long, long = "gunzip")]
    gzip: bool,
    /// Compress if the archive's name ends in gz.
    #[flag(short = 'a', long)]
    auto_compress: bool,
    /// Not supported: gzip is the only compression.
    #[flag(short = 'j', short = 'J', long = "bzip2", long = "xz", long = "zstd")]
    other_compression: bool,
    /// Name each member; twice, or with -t, describe it.
    #[flag(short = 'v', long)]
    verbose: Vec<Mark>,
    /// Unpack to standard output.
    #[flag(short = 'O', long)]
    to_stdout: bool,
    /// Read more names from the lines of FILE.
    #[flag(short = 'T', long, value = "FILE")]
    files_from: Vec<Placed<BString>>,
    /// Those names end with NUL.
    #[flag(long)]
    null: bool,
    /// Skip names that match GLOB.
    #[flag(long, value = "GLOB")]
    exclude: Vec<Placed<BString>>,
    /// Skip names that match a line of FILE.
    #[flag(short = 'X', long, value = "FILE")]
    exclude_from: Vec<BString>,
    /// Skip the files of version control systems.
    #[flag(long)]
    exclude_vcs: bool,
    /// Take the names of members as globs.
    #[flag(long)]
    wildcards: bool,
    /// Let them match after any slash.
    #[flag(long)]
    no_anchored: bool,
    /// Drop NUM leading directories when unpacking.
    #[flag(long, value = "NUM")]
    strip_components: usize,
    /// Rename members with a sed substitution.
    #[flag(long, long = "xform", value = "EXPRESSION")]
    transform: Vec<BString>,
    /// Print names as they are after that.
    #[flag(long)]
    show_transformed_names: bool,
    /// Store what symbolic links point to.
    #[flag(short = 'h', long)]
    dereference: bool,
    /// Do not go into directories.
    #[flag(long)]
    no_recursion: bool,
    /// Store a leading slash. Members are still unpacked under the target.
    #[flag(short = 'P', long)]
    absolute_names: bool,
    /// Remove the files once they are stored.
    #[flag(long)]
    remove_files: bool,
    /// Only warn of files that cannot be read.
    #[flag(long)]
    ignore_failed_read: bool,
    /// Store only files changed after DATE.
    #[flag(short = 'N', long, long = "newer", long = "after-date", value = "DATE")]
    newer_mtime: Option<BString>,
    /// Store DATE as every member's time.
    #[flag(long, value = "DATE")]
    mtime: Option<BString>,
    /// Store NAME, NUMBER or NAME:NUMBER as the owner.
    #[flag(long, value = "OWNER")]
    owner: Option<String>,
    /// The same for the group.
    #[flag(long, value = "GROUP")]
    group: Option<String>,
    /// Change the stored modes, as chmod would.
    #[flag(long, value = "MODE")]
    mode: Option<BString>,
    /// Store and show owners as numbers.
    #[flag(long)]
    numeric_owner: bool,
    /// Show seconds in listings.
    #[flag(long)]
    full_time: bool,
    /// Members are always stored in order of name, which `name` and `none` allow.
    #[flag(long, value = "ORDER")]
    sort: Option<String>,
    /// Only `gnu` is written.
    #[flag(short = 'H', long, value = "FORMAT")]
    format: Option<String>,
    /// Treat an existing file as an error.
    #[flag(short = 'k', long)]
    keep_old_files: bool,
    /// Leave existing files alone.
    #[flag(long)]
    skip_old_files: bool,
    /// Replace them, as is the default.
    #[flag(long)]
    _overwrite: bool,
    /// Restore modes exactly, without the umask.
    #[flag(short = 'p', long, long = "same-permissions")]
    preserve_permissions: bool,
    /// Apply the umask and leave owners alone, as is the default.
    #[flag(short = 'o', long = "no-same-owner", long = "no-same-permissions")]
    _as_user: bool,
    /// Do not restore times.
    #[flag(short = 'm', long)]
    touch: bool,
    #[operands(value = "FILE")]
    operands: Vec<Placed<BString>>,
}

/// `czf a.tgz` as separate options, each followed by its value.
fn modernize(arguments: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let (mut words, mut rest) = (vec![arguments[0].clone()], arguments[2..].iter().cloned());
    for letter in &arguments[1] {
        words.push(vec![b'-', *letter]);
        words.extend(rest.by_ref().take(b"fCTXNH".contains(letter).into()));
    }
    words.into_iter().chain(rest).collect()
}

impl Command for Tar {
    async fn run(mut self, cx: &Context) -> Result {
        if cx.args().get(1).is_some_and(|first| first.first().is_some_and(|letter| *letter != b'-')) {
            cx.set_status(cx.exec_file(b"/usr/bin/tar", modernize(&cx.args()))?.await);
            return Ok(());
        }
        self.check()?;
        for list in &self.files_from {
            let text = cx.reader(&list.value).map_err(|errno| cannot_open(&list.value, errno))?.read_to_end().await?;
            let names = text.split_str(if self.null { "\0" } else { "\n" }).filter(|name| !name.is_empty());
            self.operands.extend(names.map(|name| Placed { mark: list.mark, value: name.into() }));
        }
        let mut job = Job::new(cx, &self).await?;
        if self.list || self.extract || self.compare || self.delete {
            job.read_archive().await?
        } else {
            job.write_archive().await?
        }
        if cx.status() < 2 { Ok(()) } else { fail!("Exiting with failure status due to previous errors") }
    }
}

fn cannot_open(name: &[u8], errno: Errno) -> Error {
    format!("{}: Cannot open: {errno}\ntar: Error is not recoverable: exiting now", name.as_bstr()).into()
}

impl Tar {
    fn check(&self) -> Result {
        let names_other_compression =
            self.auto_compress && [".bz2", ".xz", ".zst"].iter().any(|it| self.file.ends_with_str(it));
        Err(Error::usage(
            match [self.create, self.append, self.update, self.list, self.extract, self.compare, self.delete]
                .iter()
                .filter(|it| **it)
                .count()
            {
                0 => "You must specify one of the '-cdtrux' options",
                2.. => "You may not specify more than one '-cdtrux' option",
                _ if self.other_compression || names_other_compression => {
                    "bzip2, xz and zstd are not supported; use -z for gzip"
                }
                _ if self.sort.as_deref().is_some_and(|order| !matches!(order, "name" | "none")) => {
                    "only --sort=name is supported"
                }
                _ if self.format.as_deref().is_some_and(|format| format != "gnu") => "only --format=gnu is supported",
                _ if self.create && self.operands.is_empty() && self.files_from.is_empty() => {
                    "Cowardly refusing to create an empty archive"
                }
                _ if (self.append || self.update || self.delete) && (self.gzip || self.file == "-") => {
                    "Cannot update compressed archives or streams"
                }
                _ => return Ok(()),
            },
        ))
    }

    /// The directory that is current at a place on the command line.
    fn directory_at(&self, mark: Option<Mark>) -> Vec<u8> {
        let earlier = self.directory.iter().filter(|directory| mark.is_none_or(|mark| directory.mark < mark));
        earlier.fold(b".".into(), |base: Vec<u8>, next| resolve(&base, &next.value))
    }
}

fn resolve(directory: &[u8], name: &[u8]) -> Vec<u8> {
    if name.starts_with(b"/") || directory == b"." { name.into() } else { path::join(directory, name) }
}

struct Job<'j> {
    cx: &'j Context,
    options: &'j Tar,
    /// Each applies to the operands after its mark.
    exclusions: Vec<(Mark, NamePattern)>,
    transforms: Vec<Transform>,
    /// The width of owner and size in listings, which only grows.
    owner_width: usize,
    removed_prefixes: Vec<Vec<u8>>,
}

impl<'j> Job<'j> {
    async fn new(cx: &'j Context, options: &'j Tar) -> Result<Self> {
        let exclusion = |mark, glob: &[u8]| (mark, NamePattern::new(glob, true, false));
        let mut exclusions: Vec<_> = options.exclude.iter().map(|glob| exclusion(glob.mark, &glob.value)).collect();
        exclusions.extend(
            names::VERSION_CONTROL
                .iter()
                .filter(|_| options.exclude_vcs)
                .map(|it| exclusion(Mark::default(), it.as_bytes())),
        );
        for list in &options.exclude_from {
            exclusions
                .extend(cx.read_file(list).await.context(list)?.lines().map(|glob| exclusion(Mark::default(), glob)));
        }
        let mut transforms = Vec::new();
        for expression in &options.transform {
            Transform::parse_all(expression, &mut transforms)
                .ok_or_else(|| Error::usage("Invalid transform expression"))?;
        }
        Ok(Job { cx, options, exclusions, transforms, owner_width: 19, removed_prefixes: Vec::new() })
    }

    fn rename(&self, member: &mut Member) {
        for transform in &self.transforms {
            member.name = transform.apply(&member.name);
            if member.kind == header::HARD_LINK || (member.kind == header::SYMLINK && transform.applies_to_symlinks) {
                member.link = transform.apply(&member.link);
            }
        }
    }

    fn note_removed_prefix(&mut self, prefix: &[u8]) {
        if !prefix.is_empty() && !self.removed_prefixes.iter().any(|known| known == prefix) {
            self.cx.warn(format!("Removing leading `{}' from member names", prefix.as_bstr()));
            self.removed_prefixes.push(prefix.into());
        }
    }

    /// Prints a member's name or description, if that is wanted.
    fn announce(&mut self, member: &Member, name: &[u8]) {
        let options = self.options;
        let mut line = match options.verbose.len() + usize::from(options.list) {
            0 => return,
            1 => name.to_vec(),
            _ => self.describe(member, name),
        };
        line.push(b'\n');
        if options.to_stdout || (options.create && options.file == "-") {
            self.cx.write_stderr(line)
        } else {
            self.cx.stdout.push(line)
        }
    }

    fn describe(&mut self, member: &Member, name: &[u8]) -> Vec<u8> {
        let owner = |(id, name): &(u64, Vec<u8>)| {
            if name.is_empty() || self.options.numeric_owner { id.to_string() } else { name.as_bstr().to_string() }
        };
        let (owners, size) = (member.owners.each_ref().map(owner).join("/"), member.size.to_string());
        self.owner_width = self.owner_width.max(owners.len() + 1 + size.len());
        let letter = char::from(*b"-hlcbdp".get(usize::from(member.kind.wrapping_sub(b'0'))).unwrap_or(&b'?'));
        let layout: &[u8] = if self.options.full_time { b" %F %T " } else { b" %F %R " };
        let time = date::format(layout, i128::from(member.modified) * SECOND, &guest_time::zone_of(self.cx));
        let start =
            format!("{letter}{} {owners}{size:>1$}", mode::permissions(member.mode), self.owner_width - owners.len());
        let link: &[&[u8]] = match member.kind {
            header::SYMLINK => &[b" -> ", &member.link],
            header::HARD_LINK => &[b" link to ", &member.link],
            _ => &[],
        };
        [start.as_bytes(), &time, name, &link.concat()].concat()
    }
}
