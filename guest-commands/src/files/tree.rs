//! `tree`.

use guest_toolkit::prelude::*;

use crate::common::ignore::IgnoreFiles;
use crate::common::{accounts, date, mode, operands, size::UNIT_LETTERS, version};
use guest_kernel::DirEntry;
use guest_text::glob;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

const LONGEST_PATH: usize = 4096;

/// Draw what is in each DIRECTORY as a tree.
#[derive(Args)]
#[command(failure = 2, usage = 1)]
pub struct Tree {
    /// Include names that begin with a dot.
    #[flag(short = 'a')]
    all: bool,
    /// Show only directories.
    #[flag(short = 'd')]
    only_directories: bool,
    /// Go at most N levels down.
    #[flag(short = 'L', value = "N", default = usize::MAX)]
    levels: usize,
    /// Show only files that match GLOB; `|` separates alternatives.
    #[flag(short = 'P', value = "GLOB")]
    pattern: Vec<BString>,
    /// Leave out what matches GLOB.
    #[flag(short = 'I', value = "GLOB")]
    ignore: Vec<BString>,
    /// Ignore case in GLOBs.
    #[flag(long)]
    ignore_case: bool,
    /// Leave out what `.gitignore` files name.
    #[flag(long)]
    gitignore: bool,
    /// Leave out directories in which nothing is shown.
    #[flag(long)]
    prune: bool,
    /// Put directories first.
    #[flag(long)]
    dirsfirst: bool,
    /// Put files first.
    #[flag(long)]
    filesfirst: bool,
    /// Sort by the version numbers in names.
    #[flag(short = 'v')]
    by_version: bool,
    /// Sort by time, oldest first.
    #[flag(short = 't')]
    by_time: bool,
    /// Reverse the order.
    #[flag(short = 'r')]
    reverse: bool,
    /// Show whole paths.
    #[flag(short = 'f')]
    full_paths: bool,
    /// Draw no lines.
    #[flag(short = 'i')]
    no_lines: bool,
    /// Mark each kind of file with one of `/*|`.
    #[flag(short = 'F')]
    classify: bool,
    /// Show modes.
    #[flag(short = 'p')]
    permissions: bool,
    /// Show sizes.
    #[flag(short = 's')]
    sizes: bool,
    /// Show sizes like 1.5K.
    #[flag(short = 'h')]
    human_sizes: bool,
    /// Show sizes, where a directory's includes what is shown under it.
    #[flag(long)]
    du: bool,
    /// Show when each was modified.
    #[flag(short = 'D')]
    dates: bool,
    /// Print JSON.
    #[flag(short = 'J')]
    json: bool,
    /// Colour the names of directories.
    #[flag(short = 'C')]
    color: bool,
    /// Draw with `ascii` or `utf-8`.
    #[flag(long, value = "NAME", default = "utf-8".into())]
    charset: String,
    /// Use no colours, which is the default.
    #[flag(short = 'n')]
    _no_color: bool,
    /// Do not end with the counts.
    #[flag(long)]
    noreport: bool,
    /// Let -P match directories too, and show all that is in those.
    #[flag(long)]
    matchdirs: bool,
    /// Do not open directories of more than N entries.
    #[flag(long, value = "N", default = usize::MAX)]
    filelimit: usize,
    /// Sort by name, version, size or mtime.
    #[flag(long, value = "KEY", default = "name".into())]
    sort: BString,
    /// Show times in this format of `date`; implies -D.
    #[flag(long, value = "FORMAT")]
    timefmt: Option<BString>,
    /// Put names in double quotes.
    #[flag(short = 'Q')]
    quotes: bool,
    /// Show owners.
    #[flag(short = 'u')]
    owners: bool,
    /// Show groups.
    #[flag(short = 'g')]
    groups: bool,
    /// Do not go into a directory on another file system, such as a mount.
    #[flag(short = 'x')]
    one_file_system: bool,
    /// Print names as they are, as is always so.
    #[flag(short = 'N')]
    _always_so: bool,
    /// Go into the directories that links point to, unless they were shown already.
    #[flag(short = 'l')]
    follows_links: bool,
    /// Do not sort, which here is the order of name.
    #[flag(short = 'U')]
    _unsorted: bool,
    /// Write to FILE.
    #[flag(short = 'o', value = "FILE")]
    output: Option<BString>,
    /// Draw the paths that each operand lists, one on a line; `.` is standard input.
    #[flag(long)]
    fromfile: bool,
    #[operands(value = "DIRECTORY", default = ".")]
    roots: Vec<BString>,
}

struct Row {
    path: Vec<u8>,
    metadata: Metadata,
    /// The same, after following links.
    resolved: Metadata,
    is_repeated: bool,
    depth: usize,
    is_unreadable: bool,
    /// How many entries it has, if that is too many to show.
    crowd: Option<usize>,
    /// No later row has the same parent.
    is_last: bool,
}

/// For `--fromfile`: by the number of a directory and a name in it, that entry's number and whether it is a directory.
/// The root is 0, and the numbers serve as inodes.
type Listing = BTreeMap<(u64, Vec<u8>), (u64, bool)>;

impl Row {
    fn new(path: Vec<u8>, metadata: Metadata, resolved: Metadata, depth: usize) -> Row {
        Row { path, metadata, resolved, depth, is_repeated: false, is_unreadable: false, crowd: None, is_last: false }
    }
}

async fn read_listing(cx: &Context, root: &[u8]) -> Result<Listing> {
    let (mut input, mut listing) = (operands::open(cx, if root == b"." { b"-" } else { root })?, Listing::new());
    while let Some(line) = input.next_line(b'\n').await? {
        let (line, mut parent) = (line.trim_end_with(|it| matches!(it, '\r' | '\n')), 0);
        if line.len() > LONGEST_PATH {
            fail!("{}: a line is too long to be a path", root.as_bstr());
        }
        let mut names = line.split_str("/").filter(|name| !matches!(*name, b"" | b".")).peekable();
        while let Some(name) = names.next() {
            let is_directory = names.peek().is_some() || line.ends_with(b"/");
            let unused = listing.len() as u64 + 1;
            let entry = listing.entry((parent, name.into())).or_insert((unused, false));
            entry.1 |= is_directory;
            parent = entry.0;
            cx.tick(4).await;
        }
    }
    Ok(listing)
}

fn listed_entries(listing: &Listing, parent: &Row) -> Vec<DirEntry> {
    let entry = |((_, name), &(inode, is_directory)): (&(u64, Vec<u8>), &(u64, bool))| DirEntry {
        name: name.clone(),
        metadata: Metadata { kind: if is_directory { Kind::Directory } else { Kind::File }, inode, ..parent.metadata },
    };
    let number = parent.metadata.inode;
    listing.range((number, Vec::new())..(number + 1, Vec::new())).map(entry).collect()
}

impl Command for Tree {
    async fn run(mut self, cx: &Context) -> Result {
        let keys = ["name", "version", "size", "mtime"].map(|key| (key, key));
        let key = guest_toolkit::args::choose("--sort", &self.sort, &keys)?;
        (self.by_version, self.by_time) = (self.by_version || key == "version", self.by_time || key == "mtime");
        self.sort = key.into();
        if self.levels == 0 {
            return Err(Error::Status(1, "Invalid level, must be greater than 0.".into()));
        }
        let output = operands::output(cx, self.output.as_ref())?;
        let out: &Writer = &output;
        let (mut directories, mut files, mut used) = (0, 0, 0);
        if self.json {
            write!(out, "[{}", self.json_line_end());
        }
        for (index, root) in self.roots.iter().enumerate() {
            let is_last = index + 1 == self.roots.len();
            let Ok(metadata) = cx.stat(root) else {
                if self.json {
                    write!(out, r#"{}{{"type":"unknown","name":{}"#, self.json_indent(0), json_text(root));
                    self.print_json_error(out, "error opening dir", 0, is_last);
                } else {
                    writeln!(out, "{root}  [error opening dir]");
                }
                cx.set_status(2);
                continue;
            };
            let listing = if self.fromfile { Some(read_listing(cx, root).await?) } else { None };
            let metadata = if self.fromfile {
                Metadata { kind: Kind::Directory, mode: 0, size: 0, inode: 0, ..metadata }
            } else {
                metadata
            };
            let root = Row { is_unreadable: !metadata.is_dir(), ..Row::new(root.to_vec(), metadata, metadata, 0) };
            let mut rows = self.finish(self.gather(cx, root, listing.as_ref()).await);
            used += rows.first().map_or(0, |root| root.metadata.size);
            if let Some(root) = rows.first_mut() {
                root.is_last = is_last;
            }
            let mut open_levels = Vec::new();
            for (index, row) in rows.iter().enumerate() {
                // The root has no line to continue, but has a level.
                open_levels.truncate(row.depth);
                if self.json {
                    self.print_json(cx, out, row, &open_levels, rows.get(index + 1).map_or(0, |next| next.depth));
                } else {
                    self.print(cx, out, row, open_levels.get(1..).unwrap_or_default());
                }
                open_levels.push(!row.is_last);
                match row.resolved.is_dir() {
                    true => directories += usize::from(rows.len() > 1 || row.crowd.is_some()),
                    false => files += 1,
                }
                out.drain().await?;
            }
        }
        if self.json {
            if !self.noreport {
                let size = if self.du { format!(r#","size":{used}"#) } else { String::new() };
                let files = if self.only_directories { String::new() } else { format!(r#","files":{files}"#) };
                let indent = self.json_indent(0);
                write!(out, r#",{indent}{{"type":"report"{size},"directories":{directories}{files}}}"#);
            }
            writeln!(out, "{}]", self.json_line_end());
        } else if !self.noreport {
            out.push("\n");
            if self.du {
                write!(
                    out,
                    "{} used in ",
                    if self.human_sizes { format!(" {}", human(used)) } else { format!(" {used:11} bytes") }
                );
            }
            write!(out, "{directories} director{}", if directories == 1 { "y" } else { "ies" });
            writeln!(
                out,
                "{}",
                if self.only_directories {
                    String::new()
                } else {
                    format!(", {files} file{}", if files == 1 { "" } else { "s" })
                }
            );
        }
        output.finish().await
    }
}

impl Tree {
    /// Every row, in the order in which they are printed.
    async fn gather(&self, cx: &Context, root: Row, listing: Option<&Listing>) -> Vec<Row> {
        let compile = |lists: &[BString]| -> Vec<_> {
            let options = glob::Options { ignore_case: self.ignore_case, ..glob::Options::default() };
            lists
                .iter()
                .flat_map(|list| list.split_str("|"))
                .map(|text| glob::Pattern::new(path::trim_slashes(text), options))
                .collect()
        };
        let (wanted, unwanted) = (compile(&self.pattern), compile(&self.ignore));
        let mut ignore_files = IgnoreFiles::new(if self.gitignore { &[".gitignore"] } else { &[] });
        let device = root.resolved.device;
        let (mut rows, mut pending) = (Vec::new(), vec![root]);
        // The depth of the directory above that -P matched.
        let mut matched_at = None;
        let mut opened = BTreeSet::new();
        while let Some(mut row) = pending.pop() {
            let opens = row.metadata.is_dir() || (self.follows_links && row.resolved.is_dir());
            row.is_repeated =
                opens && self.follows_links && !opened.insert(row.resolved.inode) && row.metadata.is_symlink();
            let entries = match listing {
                _ if !opens || row.is_repeated || row.depth >= self.levels => Ok(Vec::new()),
                _ if self.one_file_system && row.resolved.device != device => Ok(Vec::new()),
                Some(listing) => Ok(listed_entries(listing, &row)),
                None => cx.read_dir(&row.path),
            };
            row.is_unreadable |= entries.is_err();
            let is_matched = self.matchdirs && wanted.iter().any(|pattern| pattern.matches(path::basename(&row.path)));
            matched_at = matched_at.filter(|depth| *depth < row.depth).or(is_matched.then_some(row.depth));
            let before = pending.len();
            for DirEntry { name, metadata } in self.sorted(cx, &row.path, entries.unwrap_or_default()).into_iter().rev()
            {
                let (path, matches) = (path::join(&row.path, &name), |patterns: &[glob::Pattern]| {
                    patterns.iter().any(|pattern| pattern.matches(&name))
                });
                let resolved = resolve(cx, &path, metadata);
                let is_directory = resolved.is_dir();
                let is_opened = metadata.is_dir() || (is_directory && self.follows_links);
                let is_wanted = (self.all || !name.starts_with(b"."))
                    && (is_directory || !self.only_directories)
                    && (is_opened || wanted.is_empty() || matched_at.is_some() || matches(&wanted));
                if is_wanted
                    && !matches(&unwanted)
                    && ignore_files.verdict(cx, &path::normalize(&cx.cwd(), &path), is_directory).await != Some(true)
                {
                    pending.push(Row::new(path, metadata, resolved, row.depth + 1));
                }
            }
            if pending.len() - before > self.filelimit {
                row.crowd = Some(pending.drain(before..).count());
            }
            rows.push(row);
            cx.tick(1).await;
        }
        rows
    }

    fn sorted(&self, cx: &Context, parent: &[u8], mut entries: Vec<DirEntry>) -> Vec<DirEntry> {
        entries.sort_by_cached_key(|entry| {
            let mut key = Vec::new();
            self.by_version.then(|| version::append_key(&entry.name, &mut key));
            (
                key,
                self.by_time.then_some(entry.metadata.modified),
                (self.sort == "size").then_some(!entry.metadata.size),
            )
        });
        if self.reverse {
            entries.reverse();
        }
        let is_directory = |entry: &DirEntry| resolve(cx, &path::join(parent, &entry.name), entry.metadata).is_dir();
        entries.sort_by_cached_key(|entry| if is_directory(entry) { self.filesfirst } else { self.dirsfirst });
        entries
    }

    /// Prunes, adds up sizes and marks last children; all are easy from the bottom up.
    fn finish(&self, rows: Vec<Row>) -> Vec<Row> {
        // For each depth, the total size of the later rows that have the same parent.
        let (mut kept, mut siblings) = (Vec::<Row>::new(), Vec::<Option<u64>>::new());
        for mut row in rows.into_iter().rev() {
            let is_pruned = self.prune
                && !self.only_directories
                && row.depth > 0
                && kept.last().is_none_or(|next| next.depth <= row.depth)
                && row.resolved.is_dir();
            if !is_pruned {
                row.metadata.size += siblings.get(row.depth + 1).copied().flatten().filter(|_| self.du).unwrap_or(0);
                siblings.resize(row.depth + 1, None);
                row.is_last = siblings[row.depth].is_none();
                *siblings[row.depth].get_or_insert(0) += row.metadata.size;
                kept.push(row);
            }
        }
        kept.reverse();
        kept
    }

    fn print(&self, cx: &Context, out: &Writer, row: &Row, open_levels: &[bool]) {
        let is_unicode = self.charset.to_lowercase().starts_with("utf");
        let [through, branch, corner] =
            if is_unicode { ["│\u{A0}\u{A0} ", "├── ", "└── "] } else { ["|   ", "|-- ", "`-- "] };
        if row.depth > 0 && !self.no_lines {
            open_levels.iter().for_each(|&is_open| out.push(if is_open { through } else { "    " }));
            out.push(if row.is_last { corner } else { branch });
        }
        let size = if self.human_sizes {
            Some(human(row.metadata.size))
        } else {
            (self.sizes || self.du).then(|| format!("{:11}", row.metadata.size))
        };
        let details: Vec<_> = self
            .permissions
            .then(|| mode::describe(&row.metadata))
            .into_iter()
            .chain(
                [self.owners, self.groups]
                    .into_iter()
                    .filter(|is_shown| *is_shown)
                    .map(|_| format!("{:8}", accounts::name_of(row.metadata.owner))),
            )
            .chain(size)
            .chain(
                (self.dates || self.timefmt.is_some())
                    .then(|| date_of(cx, self.timefmt.as_ref(), row.metadata.modified)),
            )
            .collect();
        if !details.is_empty() {
            write!(out, "[{}]  ", details.join(" "));
        }
        let name = if self.full_paths || row.depth == 0 { &row.path } else { path::basename(&row.path) };
        let name: &[u8] = if self.quotes { &[b"\"", name, b"\""].concat() } else { name };
        out.push(if self.color && row.metadata.is_dir() {
            [b"\x1B[01;34m", name, b"\x1B[0m"].concat()
        } else {
            name.to_vec()
        });
        if let Some(target) = cx.read_link(&row.path).ok().filter(|_| row.metadata.is_symlink()) {
            out.push([b" -> ", &target[..]].concat());
        }
        out.push(match row.resolved.kind {
            _ if !self.classify || (self.fromfile && row.depth == 0) => "",
            Kind::Directory => "/",
            Kind::Fifo => "|",
            Kind::File if row.resolved.mode & 0o111 != 0 => "*",
            _ => "",
        });
        out.push(if row.is_repeated { "  [recursive, not followed]" } else { "" });
        if let Some(count) = row.crowd {
            write!(out, "  [{count} entries exceeds filelimit, not opening dir]");
        }
        out.push(if row.is_unreadable { "  [error opening dir]\n" } else { "\n" });
    }

    /// Prints a row, and closes the directories that end before the next one.
    fn print_json(&self, cx: &Context, out: &Writer, row: &Row, open_levels: &[bool], next_depth: usize) {
        let kind = match row.metadata.kind {
            Kind::Directory => "directory",
            Kind::Symlink => "link",
            Kind::Fifo => "fifo",
            _ => "file",
        };
        let name = if self.full_paths || row.depth == 0 { &row.path } else { path::basename(&row.path) };
        write!(out, r#"{}{{"type":"{kind}","name":{}"#, self.json_indent(row.depth), json_text(name));
        let (metadata, owner) = (&row.metadata, accounts::name_of(row.metadata.owner).to_string());
        let fields: [(&str, Option<Value>); 7] = [
            (
                "target",
                cx.read_link(&row.path).ok().filter(|_| row.metadata.is_symlink()).map(|target| json_text(&target)),
            ),
            ("mode", self.permissions.then(|| format!("{:04o}", metadata.mode & 0o7777).into())),
            ("prot", self.permissions.then(|| mode::describe(metadata).into())),
            ("user", self.owners.then(|| owner.clone().into())),
            ("group", self.groups.then(|| owner.into())),
            (
                "size",
                match self.human_sizes {
                    true => Some(human(metadata.size).trim_start().into()),
                    false => (self.sizes || self.du).then(|| metadata.size.into()),
                },
            ),
            (
                "time",
                (self.dates || self.timefmt.is_some())
                    .then(|| date_of(cx, self.timefmt.as_ref(), metadata.modified).into()),
            ),
        ];
        for (key, value) in fields {
            if let Some(value) = value {
                write!(out, r#","{key}":{value}"#);
            }
        }
        let end = self.json_line_end();
        if next_depth > row.depth {
            return write!(out, r#","contents":[{end}"#);
        } else if let Some(count) = row.crowd {
            let message = format!("{count} entries exceeds filelimit, not opening dir");
            self.print_json_error(out, &message, row.depth, row.is_last);
        } else if row.is_unreadable {
            self.print_json_error(out, "error opening dir", row.depth, row.is_last);
        } else {
            write!(out, "}}{}{end}", if row.is_last { "" } else { "," });
        }
        for (depth, &is_open) in open_levels.iter().enumerate().skip(next_depth).rev() {
            self.close_json(out, depth, !is_open);
        }
    }

    fn print_json_error(&self, out: &Writer, message: &str, depth: usize, is_last: bool) {
        write!(out, r#","contents":[{{"error": "{message}"}}{}"#, self.json_line_end());
        self.close_json(out, depth, is_last);
    }

    fn close_json(&self, out: &Writer, depth: usize, is_last: bool) {
        write!(out, "{}]}}{}{}", self.json_indent(depth), if is_last { "" } else { "," }, self.json_line_end());
    }

    fn json_indent(&self, depth: usize) -> String {
        "    ".repeat(if self.no_lines { 0 } else { depth + 1 })
    }

    fn json_line_end(&self) -> &'static str {
        if self.no_lines { "" } else { "\n" }
    }
}

/// What a link points to, if it is one and that exists.
fn resolve(cx: &Context, path: &[u8], metadata: Metadata) -> Metadata {
    if metadata.is_symlink() { cx.stat(path).unwrap_or(metadata) } else { metadata }
}

fn json_text(text: &[u8]) -> Value {
    text.to_str_lossy().into()
}

/// Unlike `ls`, this rounds to the nearest.
fn human(size: u64) -> String {
    let power = size.max(1).ilog(1024);
    let Some(&letter) = UNIT_LETTERS.get((power as usize).wrapping_sub(1)) else { return format!("{size:4}") };
    let value = size as f64 / 1024_f64.powi(power as i32);
    format!("{value:3.0$}{1}", usize::from(value < 9.95), char::from(letter))
}

fn date_of(cx: &Context, given: Option<&BString>, time: guest_kernel::Nanoseconds) -> String {
    let layout = if date::is_recent(time, cx.file_time()) { "%b %e %R" } else { "%b %e  %Y" };
    date::format(given.map_or(layout.as_bytes(), |given| given), time, &guest_time::zone_of(cx)).into_string_lossy()
}
