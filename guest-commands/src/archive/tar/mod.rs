//! `tar`: its options, and what creating and reading an archive share.
mod create;
mod extract;
mod filter;
mod header;
mod names;

use guest_toolkit::prelude::*;
use header::{Layout, Member};
use names::{Matching, NamePattern, Transform};

use crate::common::size::Scale;
use crate::common::{date, mode};

const SECOND: i128 = 1_000_000_000;
/// A record is padded in memory.
const MOST_BLOCKS: u64 = 1 << 14;
const WARNINGS: &str = "all none alone-zero-block bad-dumpdir cachedir contiguous-cast decompress-program \
    existing-file failed-read file-changed file-ignored file-removed file-shrank file-unchanged filename-with-nuls \
    ignore-archive ignore-newer missing-zero-blocks new-directory record-size rename-directory symlink-cast timestamp \
    unknown-cast unknown-keyword verbose xattr-write xdev";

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
    /// Add the members of the archives FILE to an archive.
    #[flag(short = 'A', long, long = "catenate")]
    concatenate: bool,
    /// Use ARCHIVE, not standard input or output.
    #[flag(short = 'f', long, value = "ARCHIVE", default = BString::from("-"))]
    file: BString,
    /// Work in DIR, for the FILEs that follow.
    #[flag(short = 'C', long, value = "DIR")]
    directory: Vec<Placed<BString>>,
    /// Compress with gzip. When reading, that is recognised anyway.
    #[flag(short = 'z', long, long = "gunzip", long = "ungzip")]
    gzip: bool,
    /// Compress as the archive's name says.
    #[flag(short = 'a', long)]
    auto_compress: bool,
    /// Compress with bzip2.
    #[flag(short = 'j', long)]
    bzip2: bool,
    /// Compress with xz.
    #[flag(short = 'J', long)]
    xz: bool,
    /// Compress with zstd.
    #[flag(long)]
    zstd: bool,
    /// Compress with COMMAND, and decompress with `COMMAND -d`.
    #[flag(short = 'I', long, value = "COMMAND")]
    use_compress_program: Option<BString>,
    /// Read on past the end of an archive, into any that follow it.
    #[flag(short = 'i', long)]
    ignore_zeros: bool,
    /// Report how many bytes were written or read.
    #[flag(long)]
    totals: bool,
    /// `none` or `no-KIND` turns warnings off.
    #[flag(long, value = "KIND")]
    warning: Vec<String>,
    /// Pipe each file to COMMAND, with TAR_FILENAME, TAR_SIZE and the like set.
    #[flag(long, value = "COMMAND")]
    to_command: Option<BString>,
    /// Unpack under DIR, or a directory named after the archive.
    #[flag(long, value = "DIR", implicit = "")]
    one_top_level: Option<BString>,
    /// Add FILE, even if it starts with a dash.
    #[flag(long, value = "FILE")]
    add_file: Vec<Placed<BString>>,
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
    exclude_from: Vec<Placed<BString>>,
    /// Skip the files of version control systems.
    #[flag(long)]
    exclude_vcs: bool,
    /// Skip what `.gitignore` files list. As in GNU tar, a line that starts or ends with a slash matches nothing.
    #[flag(long)]
    exclude_vcs_ignores: bool,
    /// In and below a directory that holds FILE, skip what it lists.
    #[flag(long, long = "exclude-ignore-recursive", value = "FILE")]
    exclude_ignore: Vec<BString>,
    /// Skip the backups and locks of editors.
    #[flag(long)]
    exclude_backups: bool,
    /// Of a directory that holds FILE, store only itself and FILE.
    #[flag(long, value = "FILE")]
    exclude_tag: Vec<BString>,
    /// Store only the directory.
    #[flag(long, value = "FILE")]
    exclude_tag_under: Vec<BString>,
    /// Store nothing of it.
    #[flag(long, value = "FILE")]
    exclude_tag_all: Vec<BString>,
    /// Like --exclude-tag, for a CACHEDIR.TAG.
    #[flag(long)]
    exclude_caches: bool,
    /// Like --exclude-tag-under.
    #[flag(long)]
    exclude_caches_under: bool,
    /// Like --exclude-tag-all.
    #[flag(long)]
    exclude_caches_all: bool,
    /// Take the names that follow as globs, as is the default for exclusions.
    #[flag(long)]
    wildcards: Vec<Mark>,
    /// Take them literally.
    #[flag(long)]
    no_wildcards: Vec<Mark>,
    /// Let them match only from the start, as is the default for members.
    #[flag(long)]
    anchored: Vec<Mark>,
    /// Let them match after any slash.
    #[flag(long)]
    no_anchored: Vec<Mark>,
    /// Let them match in either case.
    #[flag(long)]
    ignore_case: Vec<Mark>,
    /// Do not, as is the default.
    #[flag(long)]
    no_ignore_case: Vec<Mark>,
    /// Let `*` match a slash, as is the default.
    #[flag(long)]
    wildcards_match_slash: Vec<Mark>,
    /// Do not.
    #[flag(long)]
    no_wildcards_match_slash: Vec<Mark>,
    /// Drop NUM leading directories when unpacking.
    #[flag(long, value = "NUM")]
    strip_components: usize,
    /// Rename members with a sed substitution.
    #[flag(long, long = "xform", value = "EXPRESSION")]
    transform: Vec<BString>,
    /// Print names as they are after that.
    #[flag(long, long = "show-stored-names")]
    show_transformed_names: bool,
    /// Store what symbolic links point to.
    #[flag(short = 'h', long)]
    dereference: bool,
    /// Store each hard link as a file of its own.
    #[flag(long)]
    hard_dereference: bool,
    /// Do not go into the directories that follow.
    #[flag(long)]
    no_recursion: Vec<Mark>,
    /// Do, as is the default.
    #[flag(long)]
    recursion: Vec<Mark>,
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
    /// Only for members that are newer.
    #[flag(long)]
    clamp_mtime: bool,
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
    /// Describe members, with their times in UTC.
    #[flag(long)]
    utc: bool,
    /// Members are always stored in order of name, which `name` and `none` allow.
    #[flag(long, value = "ORDER")]
    sort: Option<String>,
    /// Write gnu, ustar, or pax, also called posix.
    #[flag(short = 'H', long, value = "FORMAT")]
    format: Option<Layout>,
    /// The same as --format=pax.
    #[flag(long)]
    posix: bool,
    /// Treat an existing file as an error.
    #[flag(short = 'k', long)]
    keep_old_files: bool,
    /// Leave existing files alone.
    #[flag(long)]
    skip_old_files: bool,
    /// Leave those alone that are not older than the member.
    #[flag(long)]
    keep_newer_files: bool,
    /// Replace them, as is the default.
    #[flag(short = 'U', long = "overwrite", long = "overwrite-dir", long = "unlink-first")]
    _overwrite: bool,
    /// Keep the modes and times of existing directories.
    #[flag(long)]
    no_overwrite_dir: bool,
    /// Restore modes exactly, without the umask.
    #[flag(short = 'p', long, long = "same-permissions")]
    preserve_permissions: bool,
    /// Apply the umask and leave owners alone, as is the default.
    #[flag(short = 'o', long = "no-same-owner", long = "no-same-permissions")]
    _as_user: bool,
    /// Do not restore times.
    #[flag(short = 'm', long)]
    touch: bool,
    /// These have no effect: files have no holes or extended attributes, and all count as on one local file system.
    #[flag(
        short = 'S',
        long = "sparse",
        long = "xattrs",
        long = "no-xattrs",
        long = "acls",
        long = "no-acls",
        long = "no-selinux",
        long = "force-local"
    )]
    _inapplicable: bool,
    /// Do not go into a directory on another file system, such as a mount.
    #[flag(long)]
    one_file_system: bool,
    /// Take the lines of -T as names, never as options, as is the default.
    #[flag(long = "verbatim-files-from")]
    _verbatim: bool,
    /// Take only the NUMth member of each name given.
    #[flag(long, value = "NUM", implicit = "1")]
    occurrence: Option<usize>,
    /// At the end, print a line for every NUM records of 10 KiB.
    #[flag(long, value = "NUM", implicit = "10")]
    checkpoint: Option<u64>,
    /// Pad the archive to a multiple of NUM blocks of 512 bytes, instead of 20.
    #[flag(short = 'b', long, value = "NUM", default = 20)]
    blocking_factor: u64,
    /// Say at which block each member begins; needs -t.
    #[flag(short = 'R', long)]
    block_number: bool,
    /// Read the new archive back, and compare it with the files.
    #[flag(short = 'W', long)]
    verify: bool,
    /// Only `delete=atime`, `delete=ctime` and `exthdr.name=NAME`: no pax header holds a time or a process's number.
    #[flag(long, value = "LIST")]
    pax_option: Vec<String>,
    /// These have no effect: they tune how a device is read, or ask for what is always done.
    #[flag(
        short = 'B',
        short = 'n',
        long = "read-full-records",
        long = "seek",
        long = "no-seek",
        long = "delay-directory-restore"
    )]
    _tuning: bool,
    #[operands(value = "FILE")]
    operands: Vec<Placed<BString>>,
}

impl Command for Tar {
    /// `czf a.tgz` as separate options, each followed by its value.
    fn modernize(args: &[Vec<u8>]) -> Result<Option<Vec<Vec<u8>>>> {
        let Some((letters, rest)) = args.split_first().filter(|(first, _)| !first.starts_with(b"-")) else {
            return Ok(None);
        };
        let (mut words, mut rest) = (Vec::new(), rest.iter().cloned());
        for letter in letters {
            words.push(vec![b'-', *letter]);
            words.extend(rest.by_ref().take(b"bfCTXNHI".contains(letter).into()));
        }
        Ok(Some(words.into_iter().chain(rest).collect()))
    }

    async fn run(mut self, cx: &Context) -> Result {
        if !self.remove_files {
            cx.skim_files();
        }
        self.operands.append(&mut self.add_file);
        self.operands.sort_by_key(|operand| operand.mark);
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
        if self.verify {
            (self.create, self.compare) = (false, true);
            self.operands.clear();
            self.verbose.clear();
            Job::new(cx, &self).await?.read_archive().await?;
        }
        if cx.status() < 2 { Ok(()) } else { fail!("Exiting with failure status due to previous errors") }
    }
}

fn is_idle_pax_option(option: &str) -> bool {
    matches!(option, "delete=atime" | "delete=ctime") || option.starts_with("exthdr.name=")
}

fn cannot_open(name: &[u8], errno: Errno) -> Error {
    format!("{}: Cannot open: {errno}\ntar: Error is not recoverable: exiting now", name.as_bstr()).into()
}

impl Tar {
    fn check(&self) -> Result {
        let changes_archive = self.append || self.update || self.delete || self.concatenate;
        Err(Error::usage(
            match [
                self.create,
                self.append,
                self.update,
                self.list,
                self.extract,
                self.compare,
                self.delete,
                self.concatenate,
            ]
            .iter()
            .filter(|it| **it)
            .count()
            {
                0 => "You must specify one of the '-Acdtrux' options",
                2.. => "You may not specify more than one '-Acdtrux' option",
                _ if self.gzip && self.compressor().is_some() => "Conflicting compression options",
                _ if self.occurrence.is_some() && (self.operands.is_empty() || self.create) => {
                    "--occurrence needs members to look for"
                }
                _ if !(1..=MOST_BLOCKS).contains(&self.blocking_factor) => "Invalid blocking factor",
                _ if self.block_number && !self.list => "-R is supported only with -t",
                _ if self.verify && (self.gzip || self.compressor().is_some()) => "Cannot verify compressed archives",
                _ if self.verify
                    && (!self.create || self.file == "-" || self.remove_files || self.directory.len() > 1) =>
                {
                    "--verify needs -c, -f and at most one -C, and the files must stay"
                }
                _ if !self.pax_option.iter().flat_map(|list| list.split(',')).all(is_idle_pax_option) => {
                    "--pax-option supports only delete=atime, delete=ctime and exthdr.name"
                }
                _ if self.clamp_mtime && self.mtime.is_none() => "--clamp-mtime needs a date specified using --mtime",
                _ if self
                    .warning
                    .iter()
                    .any(|kind| !WARNINGS.split(' ').any(|it| it == kind.trim_start_matches("no-"))) =>
                {
                    "invalid argument for --warning"
                }
                _ if self.top_level().is_some_and(|top| top.starts_with(b"/")) => {
                    "--one-top-level must be a relative name"
                }
                _ if self.top_level().is_some_and(<[u8]>::is_empty) => {
                    "Cannot deduce top-level directory name; please set it explicitly with --one-top-level=DIR"
                }
                _ if self.sort.as_deref().is_some_and(|order| !matches!(order, "name" | "none")) => {
                    "only --sort=name is supported"
                }
                _ if self.create && self.operands.is_empty() && self.files_from.is_empty() => {
                    "Cowardly refusing to create an empty archive"
                }
                _ if changes_archive && (self.gzip || self.compressor().is_some() || self.file == "-") => {
                    "Cannot update compressed archives or streams"
                }
                _ => return Ok(()),
            },
        ))
    }

    /// An archive's size is a multiple of this.
    fn record_size(&self) -> u64 {
        self.blocking_factor * header::BLOCK as u64
    }

    fn top_level(&self) -> Option<&[u8]> {
        let (given, name) = (self.one_top_level.as_ref()?, path::basename(&self.file));
        let stem = name.rfind(".tar").or(name.rfind(".t")).map_or(&[][..], |end| &name[..end]);
        Some(if given.is_empty() { stem } else { path::trim_slashes(given) })
    }

    fn warns_of(&self, kind: &str) -> bool {
        let mut relevant =
            self.warning.iter().filter(|it| [kind, "all", "none"].contains(&it.trim_start_matches("no-")));
        relevant.next_back().is_none_or(|last| last == kind || last == "all")
    }

    /// How a name at a place on the command line is matched.
    fn matching_at(&self, mark: Mark, is_exclusion: bool) -> Matching {
        let setting = |on: &[Mark], off: &[Mark]| {
            let choices = on.iter().map(|it| (*it, true)).chain(off.iter().map(|it| (*it, false)));
            Mark::last(choices.filter(|(given, _)| *given < mark))
        };
        Matching {
            has_wildcards: setting(&self.wildcards, &self.no_wildcards).unwrap_or(is_exclusion),
            is_anchored: setting(&self.anchored, &self.no_anchored).unwrap_or(!is_exclusion),
            ignores_case: setting(&self.ignore_case, &self.no_ignore_case).unwrap_or(false),
            spans_slashes: setting(&self.wildcards_match_slash, &self.no_wildcards_match_slash).unwrap_or(true),
            recurses: setting(&self.recursion, &self.no_recursion).unwrap_or(true),
        }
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
        let exclusion = |mark, glob: &[u8]| (mark, NamePattern::new(glob, options.matching_at(mark, true)));
        let mut exclusions: Vec<_> = options.exclude.iter().map(|glob| exclusion(glob.mark, &glob.value)).collect();
        exclusions.extend(
            names::VERSION_CONTROL
                .iter()
                .filter(|_| options.exclude_vcs)
                .chain(names::BACKUPS.iter().filter(|_| options.exclude_backups))
                .map(|it| exclusion(Mark::default(), it.as_bytes())),
        );
        for Placed { mark, value: list } in &options.exclude_from {
            let text = cx.reader(list).context(list)?.read_to_end().await?;
            exclusions.extend(text.lines().map(|glob| exclusion(*mark, glob.trim_ascii_end())));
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

    /// Checkpoints are reported here too, at the end.
    fn report_total(&self, is_written: bool, bytes: u64) {
        let (noun, verb) = if is_written { ("Write", "written") } else { ("Read", "read") };
        if let Some(step @ 1..) = self.options.checkpoint {
            (1..=bytes / self.options.record_size() / step)
                .for_each(|count| self.cx.warn(format!("{noun} checkpoint {}", count * step)));
        }
        if self.options.totals {
            let rounded = Scale::from_options(true, false, None).ok().flatten().map(|scale| scale.show(bytes));
            self.cx.write_stderr(format!("Total bytes {verb}: {bytes} ({}iB, ?/s)\n", rounded.unwrap_or_default()));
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
            1 if !options.utc => name.to_vec(),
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
        let zone = if self.options.utc { jiff::tz::TimeZone::UTC } else { guest_time::zone_of(self.cx) };
        let time = date::format(layout, i128::from(member.modified) * SECOND, &zone);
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
