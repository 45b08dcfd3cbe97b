//! `tree`.

use guest_toolkit::prelude::*;

use crate::common::ignore::IgnoreFiles;
use crate::common::{accounts, date, mode, size::UNIT_LETTERS, version};
use guest_kernel::DirEntry;
use guest_text::glob;
use serde_json::{Value, json};

/// JSON is written and dropped recursively.
const DEEPEST_JSON: usize = 100;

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
    /// Print names as they are and count everything as one file system, as is always so.
    #[flag(short = 'N', short = 'x')]
    _always_so: bool,
    #[operands(value = "DIRECTORY", default = ".")]
    roots: Vec<BString>,
}

struct Row {
    path: Vec<u8>,
    metadata: Metadata,
    depth: usize,
    is_unreadable: bool,
    /// How many entries it has, if that is too many to show.
    crowd: Option<usize>,
    /// No later row has the same parent.
    is_last: bool,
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
        let (mut directories, mut files, mut used, mut objects) = (0, 0, 0, Vec::new());
        for root in &self.roots {
            let Ok(metadata) = cx.stat(root) else {
                writeln!(cx.stdout, "{root}  [error opening dir]");
                cx.set_status(2);
                continue;
            };
            let rows = self.finish(
                self.gather(
                    cx,
                    Row {
                        path: root.to_vec(),
                        metadata,
                        depth: 0,
                        is_unreadable: !metadata.is_dir(),
                        crowd: None,
                        is_last: true,
                    },
                )
                .await,
            );
            used += rows.first().map_or(0, |root| root.metadata.size);
            objects.extend(self.json.then(|| as_json(&rows)).transpose()?);
            let mut open_levels = Vec::new();
            for row in &rows {
                open_levels.truncate(row.depth.saturating_sub(1));
                if !self.json {
                    self.print(cx, row, &open_levels);
                }
                open_levels.push(!row.is_last);
                match cx.stat(&row.path).is_ok_and(|found| found.is_dir()) {
                    true => directories += usize::from(rows.len() > 1),
                    false => files += 1,
                }
                cx.stdout.drain().await?;
            }
        }
        if self.json {
            objects.extend(
                (!self.noreport).then(|| json!({"type": "report", "directories": directories, "files": files})),
            );
            writeln!(cx.stdout, "{:#}", Value::from(objects));
        } else if !self.noreport {
            cx.stdout.push("\n");
            if self.du {
                write!(
                    cx.stdout,
                    "{} used in ",
                    if self.human_sizes { format!(" {}", human(used)) } else { format!(" {used:11} bytes") }
                );
            }
            write!(cx.stdout, "{directories} director{}", if directories == 1 { "y" } else { "ies" });
            writeln!(
                cx.stdout,
                "{}",
                if self.only_directories {
                    String::new()
                } else {
                    format!(", {files} file{}", if files == 1 { "" } else { "s" })
                }
            );
        }
        Ok(())
    }
}

impl Tree {
    /// Every row, in the order in which they are printed.
    async fn gather(&self, cx: &Context, root: Row) -> Vec<Row> {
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
        let (mut rows, mut pending) = (Vec::new(), vec![root]);
        // The depth of the directory above that -P matched.
        let mut matched_at = None;
        while let Some(mut row) = pending.pop() {
            let entries =
                if row.metadata.is_dir() && row.depth < self.levels { cx.read_dir(&row.path) } else { Ok(Vec::new()) };
            row.is_unreadable |= entries.is_err();
            let is_matched = self.matchdirs && wanted.iter().any(|pattern| pattern.matches(path::basename(&row.path)));
            matched_at = matched_at.filter(|depth| *depth < row.depth).or(is_matched.then_some(row.depth));
            let before = pending.len();
            for DirEntry { name, metadata } in self.sorted(cx, &row.path, entries.unwrap_or_default()).into_iter().rev()
            {
                let (path, matches) = (path::join(&row.path, &name), |patterns: &[glob::Pattern]| {
                    patterns.iter().any(|pattern| pattern.matches(&name))
                });
                let is_directory = cx.stat(&path).is_ok_and(|found| found.is_dir());
                let is_wanted = (self.all || !name.starts_with(b"."))
                    && (is_directory
                        || (!self.only_directories && (wanted.is_empty() || matched_at.is_some() || matches(&wanted))));
                if is_wanted
                    && !matches(&unwanted)
                    && ignore_files.verdict(cx, &path::normalize(&cx.cwd(), &path), is_directory).await != Some(true)
                {
                    pending.push(Row {
                        path,
                        metadata,
                        depth: row.depth + 1,
                        is_unreadable: false,
                        crowd: None,
                        is_last: false,
                    });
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
        let is_directory =
            |entry: &DirEntry| cx.stat(&path::join(parent, &entry.name)).is_ok_and(|found| found.is_dir());
        entries.sort_by_cached_key(|entry| if is_directory(entry) { self.filesfirst } else { self.dirsfirst });
        entries
    }

    /// Prunes, adds up sizes and marks last children; all are easy from the bottom up.
    fn finish(&self, rows: Vec<Row>) -> Vec<Row> {
        // For each depth, the total size of the later rows that have the same parent.
        let (mut kept, mut siblings) = (Vec::<Row>::new(), Vec::<Option<u64>>::new());
        for mut row in rows.into_iter().rev() {
            let is_empty = row.metadata.is_dir() && kept.last().is_none_or(|next| next.depth <= row.depth);
            if !(self.prune && is_empty && row.depth > 0) {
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

    fn print(&self, cx: &Context, row: &Row, open_levels: &[bool]) {
        let is_unicode = self.charset.to_lowercase().starts_with("utf");
        let [through, branch, corner] =
            if is_unicode { ["│\u{A0}\u{A0} ", "├── ", "└── "] } else { ["|   ", "|-- ", "`-- "] };
        if row.depth > 0 && !self.no_lines {
            open_levels.iter().for_each(|&is_open| cx.stdout.push(if is_open { through } else { "    " }));
            cx.stdout.push(if row.is_last { corner } else { branch });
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
            write!(cx.stdout, "[{}]  ", details.join(" "));
        }
        let name = if self.full_paths || row.depth == 0 { &row.path } else { path::basename(&row.path) };
        let name: &[u8] = if self.quotes { &[b"\"", name, b"\""].concat() } else { name };
        cx.stdout.push(if self.color && row.metadata.is_dir() {
            [b"\x1B[01;34m", name, b"\x1B[0m"].concat()
        } else {
            name.to_vec()
        });
        if let Some(target) = cx.read_link(&row.path).ok().filter(|_| row.depth > 0) {
            cx.stdout.push([b" -> ", &target[..]].concat());
        }
        cx.stdout.push(match self.classify.then(|| cx.stat(&row.path)) {
            Some(Ok(found)) if found.is_dir() => "/",
            Some(Ok(found)) if found.kind == Kind::Fifo => "|",
            Some(Ok(found)) if found.mode & 0o111 != 0 => "*",
            _ => "",
        });
        if let Some(count) = row.crowd {
            write!(cx.stdout, "  [{count} entries exceeds filelimit, not opening dir]");
        }
        cx.stdout.push(if row.is_unreadable { "  [error opening dir]\n" } else { "\n" });
    }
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

fn as_json(rows: &[Row]) -> Result<Value> {
    let [row, below @ ..] = rows else { return Ok(Value::Null) };
    if row.depth > DEEPEST_JSON {
        fail!("-J goes at most {DEEPEST_JSON} levels down; add -L");
    }
    let kind = match row.metadata.kind {
        Kind::Directory => "directory",
        Kind::Symlink => "link",
        _ => "file",
    };
    let mut object = json!({"type": kind, "name": if row.depth == 0 { &row.path } else { path::basename(&row.path) }.to_str_lossy()});
    if !below.is_empty() {
        object["contents"] =
            below.chunk_by(|_, next| next.depth > row.depth + 1).map(as_json).collect::<Result<_>>()?;
    }
    Ok(object)
}
