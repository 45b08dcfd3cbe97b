//! `ls`: options, and which files are listed in what order.

use guest_toolkit::prelude::*;

use crate::common::version;
use guest_text::glob;
use settings::{Layout, Order, Settings};

mod grid;
mod name;
mod settings;
mod table;

/// List each FILE, or what is in it if it is a directory.
#[derive(Args)]
#[command(failure = 2)]
pub struct Ls {
    /// Include names that begin with a dot.
    #[flag(short = 'a', long)]
    all: Mark,
    /// Like -a, without `.` and `..`.
    #[flag(short = 'A', long)]
    almost_all: Mark,
    /// List directories themselves, not what is in them.
    #[flag(short = 'd', long)]
    directory: bool,
    /// List subdirectories too.
    #[flag(short = 'R', long)]
    recursive: bool,
    /// Leave out names that match GLOB.
    #[flag(short = 'I', long, value = "GLOB")]
    ignore: Vec<BString>,
    /// Like -I, but undone by -a and -A.
    #[flag(long, value = "GLOB")]
    hide: Vec<BString>,
    /// Leave out names that end in `~`.
    #[flag(short = 'B', long)]
    ignore_backups: bool,
    /// Describe what links point to.
    #[flag(short = 'L', long)]
    dereference: bool,
    /// Like -L, for operands only.
    #[flag(short = 'H', long)]
    dereference_command_line: bool,
    /// Show mode, links, owner, group, size and time.
    #[flag(short = 'l')]
    long: Mark,
    /// Like -l, without the owner.
    #[flag(short = 'g')]
    long_without_owner: Mark,
    /// Like -l, without the group.
    #[flag(short = 'o')]
    long_without_group: Mark,
    /// Like -l, with numbers for owner and group.
    #[flag(short = 'n', long)]
    numeric_uid_gid: Mark,
    /// Like -l --time-style=full-iso.
    #[flag(long)]
    full_time: Mark,
    /// With -l, leave out the group.
    #[flag(short = 'G', long)]
    no_group: bool,
    /// One name on each line, which is the default.
    #[flag(short = '1')]
    single_column: Mark,
    /// Fill columns.
    #[flag(short = 'C')]
    columns: Mark,
    /// Fill rows.
    #[flag(short = 'x')]
    rows: Mark,
    /// Separate names with commas.
    #[flag(short = 'm')]
    commas: Mark,
    /// One of long, single-column, vertical, across and commas.
    #[flag(long, value = "WORD")]
    format: Option<Placed<BString>>,
    /// Fill lines of COLS columns.
    #[flag(short = 'w', long, value = "COLS")]
    width: Option<usize>,
    /// End lines with NUL.
    #[flag(long)]
    zero: bool,
    /// Show inode numbers.
    #[flag(short = 'i', long)]
    inode: bool,
    /// Show the space that each file takes.
    #[flag(short = 's', long)]
    size: bool,
    /// Show sizes like 1.5K and 20M.
    #[flag(short = 'h', long)]
    human_readable: bool,
    /// Like -h, in powers of 1000.
    #[flag(long)]
    si: bool,
    /// Show sizes in units of SIZE.
    #[flag(long, value = "SIZE")]
    block_size: Option<BString>,
    /// Count space in KiB, which is the default.
    #[flag(short = 'k', long)]
    _kibibytes: bool,
    /// Sort by time, newest first.
    #[flag(short = 't')]
    by_time: Mark,
    /// Sort by size, largest first.
    #[flag(short = 'S')]
    by_size: Mark,
    /// Sort by extension.
    #[flag(short = 'X')]
    by_extension: Mark,
    /// Sort by the version numbers in names.
    #[flag(short = 'v')]
    by_version: Mark,
    /// Do not sort.
    #[flag(short = 'U')]
    unsorted: Mark,
    /// The same as -aU.
    #[flag(short = 'f')]
    all_unsorted: Mark,
    /// One of name, time, size, extension, version, width and none.
    #[flag(long, value = "WORD")]
    sort: Option<Placed<BString>>,
    /// Reverse the order.
    #[flag(short = 'r', long)]
    reverse: bool,
    /// Put directories before files.
    #[flag(long)]
    group_directories_first: bool,
    /// Use the time of the last change of status.
    #[flag(short = 'c')]
    changed: Mark,
    /// Use the time of access.
    #[flag(short = 'u')]
    accessed: Mark,
    /// Use this time: mtime, atime or ctime.
    #[flag(long, value = "WORD")]
    time: Option<Placed<BString>>,
    /// One of full-iso, long-iso, iso, locale and +FORMAT.
    #[flag(long, value = "STYLE")]
    time_style: Option<BString>,
    /// Mark each kind of file with one of `/@*|`.
    #[flag(short = 'F', long)]
    classify: bool,
    /// Like -F, without `*`.
    #[flag(long)]
    file_type: bool,
    /// Mark directories with `/`.
    #[flag(short = 'p')]
    slash: bool,
    /// One of none, slash, file-type and classify.
    #[flag(long, value = "WORD")]
    indicator_style: Option<BString>,
    /// Colour names by kind: never, always or auto.
    #[flag(long, value = "WHEN", implicit = "always")]
    color: Option<BString>,
    /// Put names in double quotes.
    #[flag(short = 'Q', long)]
    quote_name: Mark,
    /// Show spaces and control characters as escapes.
    #[flag(short = 'b', long)]
    escape: Mark,
    /// Show control characters as `?`.
    #[flag(short = 'q', long)]
    hide_control_chars: Mark,
    /// Show names as they are, which is the default.
    #[flag(short = 'N', long, long = "show-control-chars")]
    literal: Mark,
    /// One of literal, c, escape, shell, shell-always, shell-escape and shell-escape-always.
    #[flag(long, value = "WORD")]
    quoting_style: Option<Placed<BString>>,
    #[operands(value = "FILE", default = ".")]
    files: Vec<BString>,
}

struct Item {
    name: Vec<u8>,
    metadata: Metadata,
    /// What a link holds, and what is there.
    link: Option<(Vec<u8>, Option<Metadata>)>,
}

impl Item {
    fn new(cx: &Context, name: Vec<u8>, path: &[u8], metadata: Metadata) -> Item {
        let link = metadata.is_symlink().then(|| (cx.read_link(path).unwrap_or_default(), cx.stat(path).ok()));
        Item { name, metadata, link }
    }

    fn leads_to_directory(&self) -> bool {
        self.metadata.is_dir() || matches!(self.link, Some((_, Some(target))) if target.is_dir())
    }
}

/// A directory that is yet to be listed.
struct Pending {
    path: Vec<u8>,
    /// The inodes of the directories above it, then its own.
    lineage: Vec<u64>,
}

impl Command for Ls {
    async fn run(self, cx: &Context) -> Result {
        let settings = Settings::new(cx, &self)?;
        let mut items: Vec<_> =
            self.files.iter().filter_map(|name| cx.or_report(self.operand(cx, &settings, name))).collect();
        self.sort(&settings, &mut items);
        let is_opened = |item: &Item| item.metadata.is_dir() && !self.directory;
        let (directories, files): (Vec<_>, Vec<_>) = items.into_iter().partition(is_opened);
        table::print(cx, &self, &settings, &files, &directories).await?;
        let mut pending: Vec<_> = directories
            .into_iter()
            .rev()
            .map(|item| Pending { path: item.name, lineage: vec![item.metadata.inode] })
            .collect();
        let mut has_printed = !files.is_empty();
        while let Some(Pending { path: directory, lineage }) = pending.pop() {
            let Some(items) = self.entries(cx, &settings, &directory, lineage.len() == 1) else { continue };
            if self.recursive || self.files.len() > 1 {
                cx.stdout.push(if std::mem::replace(&mut has_printed, true) { "\n" } else { "" });
                cx.stdout.push([&name::quoted(&directory, settings.quoting)[..], b":\n"].concat());
            }
            if settings.layout == Layout::Long || self.size {
                let total = items.iter().map(|item| item.metadata.blocks() * 512).sum();
                write!(cx.stdout, "total {}{}", settings.space_scale.show(total), settings.line_end);
            }
            table::print(cx, &self, &settings, &items, &[]).await?;
            for item in items
                .iter()
                .rev()
                .filter(|item| self.recursive && item.metadata.is_dir() && !matches!(&item.name[..], b"." | b".."))
            {
                let path = path::join(&directory, &item.name);
                match lineage.contains(&item.metadata.inode) {
                    true => cx.report(format_args!("{}: not listing already-listed directory", quote_if_needed(&path))),
                    false => pending.push(Pending { path, lineage: [&lineage[..], &[item.metadata.inode]].concat() }),
                }
            }
            cx.tick(1).await;
        }
        Ok(())
    }
}

impl Ls {
    fn operand(&self, cx: &Context, settings: &Settings, name: &[u8]) -> Result<Item> {
        let shows_links = self.directory || settings.layout == Layout::Long || self.classify;
        let found = match cx.stat(name) {
            followed if self.dereference || self.dereference_command_line => followed,
            Ok(target) if target.is_dir() && !shows_links => Ok(target),
            _ => cx.lstat(name),
        };
        Ok(Item::new(cx, name.to_vec(), name, found.context(format_args!("cannot access {}", quote(name)))?))
    }

    fn entries(&self, cx: &Context, settings: &Settings, directory: &[u8], is_operand: bool) -> Option<Vec<Item>> {
        let complain = |problem: &str, name: &[u8], errno: Errno, status: u8| {
            cx.warn(format_args!("{problem} {}: {errno}", quote(name)));
            cx.set_status(cx.status().max(status));
        };
        let entries = cx
            .read_dir(directory)
            .map_err(|errno| complain("cannot open directory", directory, errno, 1 + u8::from(is_operand)))
            .ok()?;
        let with_dots = Mark::last([(self.all.max(self.all_unsorted), true), (self.almost_all, false)]);
        let dots = [".", ".."].into_iter().filter(|_| with_dots == Some(true));
        let dots =
            dots.filter_map(|name| Some((Vec::from(name), cx.stat(&path::join(directory, name.as_bytes())).ok()?)));
        let patterns = self.ignore.iter().chain(self.hide.iter().filter(|_| with_dots.is_none()));
        let patterns: Vec<_> = patterns.map(|text| glob::Pattern::new(text, glob::Options::default())).collect();
        let mut items = Vec::new();
        for (name, mut metadata) in dots.chain(entries.into_iter().map(|entry| (entry.name, entry.metadata))) {
            let is_hidden = name.starts_with(b".");
            let is_ignored =
                patterns.iter().any(|pattern| (!is_hidden || pattern.names_leading_dot()) && pattern.matches(&name));
            if is_ignored || (is_hidden && with_dots.is_none()) || (self.ignore_backups && name.ends_with(b"~")) {
                continue;
            }
            let path = path::join(directory, &name);
            if self.dereference && metadata.is_symlink() {
                metadata =
                    cx.stat(&path).map_err(|errno| complain("cannot access", &path, errno, 1)).unwrap_or(metadata);
            }
            items.push(Item::new(cx, name, &path, metadata));
        }
        self.sort(settings, &mut items);
        Some(items)
    }

    fn sort(&self, settings: &Settings, items: &mut [Item]) {
        if settings.order == Order::None {
            return;
        }
        items.sort_by(|one, other| one.name.cmp(&other.name));
        match settings.order {
            Order::Name | Order::None => {}
            Order::Time => items.sort_by_cached_key(|item| -(settings.time_of)(&item.metadata)),
            Order::Size => items.sort_by_cached_key(|item| -i128::from(item.metadata.size)),
            Order::Width => items.sort_by_cached_key(|item| crate::common::lines::width(&item.name) as i128),
            Order::Extension => items
                .sort_by_cached_key(|item| item.name[item.name.rfind_byte(b'.').unwrap_or(item.name.len())..].to_vec()),
            Order::Version => items.sort_by_cached_key(|item| {
                let mut key = Vec::new();
                version::append_key(&item.name, &mut key);
                key
            }),
        }
        if self.reverse {
            items.reverse();
        }
        if self.group_directories_first {
            items.sort_by_cached_key(|item| i128::from(!item.leads_to_directory()));
        }
    }
}
