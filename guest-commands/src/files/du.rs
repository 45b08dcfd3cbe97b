//! `du`.

use guest_toolkit::prelude::*;

use crate::common::size::{self, Scale};
use crate::common::walk::{Entry, Step, Walk};
use crate::common::{date, lines, operands};
use guest_text::glob;
use std::collections::BTreeSet;

/// Print the space that each FILE and each directory in it takes, in KiB.
#[derive(Args)]
pub struct Du {
    /// Print only a total for each FILE.
    #[flag(short = 's', long)]
    summarize: bool,
    /// Print only what is at most N levels down.
    #[flag(short = 'd', long, value = "N")]
    max_depth: Option<usize>,
    /// Print files too.
    #[flag(short = 'a', long)]
    all: bool,
    /// End with a grand total.
    #[flag(short = 'c', long)]
    total: bool,
    /// Show sizes like 1.5K and 20M.
    #[flag(short = 'h', long)]
    human_readable: Mark,
    /// Like -h, in powers of 1000.
    #[flag(long)]
    si: Mark,
    /// Show sizes in units of SIZE.
    #[flag(short = 'B', long, value = "SIZE")]
    block_size: Option<BString>,
    /// Show sizes in KiB.
    #[flag(short = 'k')]
    kibibytes: Mark,
    /// Show sizes in MiB.
    #[flag(short = 'm')]
    mebibytes: Mark,
    /// Count the lengths of files, not whole blocks.
    #[flag(short = 'A', long)]
    apparent_size: bool,
    /// Like -A, in bytes.
    #[flag(short = 'b', long)]
    bytes: Mark,
    /// Count files instead of space.
    #[flag(long)]
    inodes: bool,
    /// Do not add subdirectories to their parents.
    #[flag(short = 'S', long)]
    separate_dirs: bool,
    /// Count a file once for each of its hard links.
    #[flag(short = 'l', long)]
    count_links: bool,
    /// Follow all symbolic links.
    #[flag(short = 'L', long)]
    dereference: bool,
    /// Follow the links that are operands.
    #[flag(short = 'D', short = 'H', long)]
    dereference_args: bool,
    /// Skip what matches GLOB.
    #[flag(long, value = "GLOB")]
    exclude: Vec<BString>,
    /// Print only what takes at least SIZE, or at most if that is negative.
    #[flag(short = 't', long, value = "SIZE", default = "0".into())]
    threshold: BString,
    /// Take NUL-terminated file names from LIST.
    #[flag(long, value = "LIST")]
    files0_from: Option<BString>,
    /// Also print when anything inside was last modified.
    #[flag(long)]
    time: bool,
    /// End lines with NUL.
    #[flag(short = '0', long)]
    null: bool,
    /// Skip what is on another file system, such as a mount.
    #[flag(short = 'x', long)]
    one_file_system: bool,
    /// Skip what matches a line of FILE.
    #[flag(short = 'X', long, value = "FILE")]
    exclude_from: Vec<BString>,
    /// Show times as full-iso, long-iso, iso or +FORMAT.
    #[flag(long, value = "STYLE")]
    time_style: BString,
    #[operands(value = "FILE", default = ".")]
    files: Vec<BString>,
}

struct Survey<'a> {
    cx: &'a Context,
    options: &'a Du,
    scale: Scale,
    shown_sizes: std::ops::RangeInclusive<u64>,
    excluded: Vec<glob::Pattern>,
    seen: BTreeSet<u64>,
    total: Usage,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    size: u64,
    modified: Option<guest_kernel::Nanoseconds>,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Usage) {
        *self = Usage { size: self.size + other.size, modified: self.modified.max(other.modified) };
    }
}

impl Command for Du {
    async fn run(mut self, cx: &Context) -> Result {
        if self.summarize && (self.all || self.max_depth > Some(0)) {
            return Err(Error::usage("cannot both summarize and show all entries"));
        }
        for list in &self.exclude_from {
            self.exclude.extend(cx.read_file(list).await.context(list)?.lines().map(BString::from));
        }
        if self.time_style.is_empty() {
            // The variable is shared with `ls`, which knows more styles.
            let env = cx.env();
            let style = env.get("TIME_STYLE").filter(|style| self.time && *style != b"locale");
            let style = style.and_then(|style| style.lines().next()).unwrap_or(b"long-iso");
            self.time_style = style.strip_prefix(b"posix-").unwrap_or(style).into();
        }
        if !self.time_style.starts_with(b"+") {
            let styles = [("full-iso", "+%F %T.%N %z"), ("long-iso", "+%F %R"), ("iso", "+%F")];
            self.time_style = guest_toolkit::args::choose("time style", &self.time_style, &styles)?.into();
        }
        if let Some(list) = &self.files0_from {
            self.files = operands::names_from(cx, list).await?;
        }
        let scales = [
            (self.human_readable, Scale::Human(1024)),
            (self.si, Scale::Human(1000)),
            (self.kibibytes, Scale::blocks(1 << 10)),
            (self.mebibytes, Scale::blocks(1 << 20)),
            (self.bytes, Scale::blocks(1)),
        ];
        let scale = Scale::from_options(false, false, self.block_size.as_ref())?
            .or(Mark::last(scales))
            .unwrap_or(Scale::blocks(if self.inodes { 1 } else { 1024 }));
        let threshold = size::parse(self.threshold.strip_prefix(b"-").unwrap_or(&self.threshold))
            .ok_or_else(|| format!("invalid --threshold argument '{}'", self.threshold))?;
        let shown_sizes = if self.threshold.starts_with(b"-") { 0..=threshold } else { threshold..=u64::MAX };
        let excluded = self.exclude.iter().map(|text| glob::Pattern::new(text, glob::Options::default())).collect();
        let mut survey =
            Survey { cx, options: &self, scale, shown_sizes, excluded, seen: BTreeSet::new(), total: Usage::default() };
        for name in &self.files {
            let found = if self.dereference || self.dereference_args { cx.stat(name) } else { cx.lstat(name) };
            if let Some(metadata) = cx.or_report(found.context(format_args!("cannot access {}", quote(name)))) {
                let walk = Walk::new(name, metadata, self.dereference);
                survey.measure(walk.on_one_file_system(self.one_file_system)).await?;
            }
        }
        if self.total {
            survey.print(survey.total, b"total");
        }
        Ok(())
    }
}

impl Survey<'_> {
    async fn measure(&mut self, mut walk: Walk) -> Result {
        let options = self.options;
        // The sum so far for each directory that is open.
        let mut sums = Vec::new();
        while let Some(step) = walk.next(self.cx).await {
            let (entry, usage) = match step {
                Step::Enter(entry) if walk.is_elsewhere(&entry) || !self.counts(&entry) => {
                    walk.prune(&entry);
                    continue;
                }
                Step::Enter(entry) => {
                    let usage = Usage { size: self.size_of(&entry.metadata), modified: Some(entry.metadata.modified) };
                    self.total += usage;
                    if entry.metadata.is_dir() {
                        sums.push(usage);
                        continue;
                    }
                    (entry, usage)
                }
                Step::Leave(entry) => (entry, sums.pop().unwrap_or_default()),
                Step::Unreadable(name, errno) | Step::BadLink(name, errno) => {
                    self.cx.report(format_args!("cannot read directory {}: {errno}", quote(&name)));
                    continue;
                }
            };
            if let Some(sum) = sums.last_mut().filter(|_| !(options.separate_dirs && entry.metadata.is_dir())) {
                *sum += usage;
            }
            let deepest = options.max_depth.unwrap_or(if options.summarize { 0 } else { usize::MAX });
            if (entry.metadata.is_dir() || options.all || entry.depth == 0)
                && entry.depth <= deepest
                && self.shown_sizes.contains(&usage.size)
            {
                self.print(usage, &entry.path);
                self.cx.stdout.drain().await?;
            }
        }
        Ok(())
    }

    fn counts(&mut self, Entry { path, metadata, .. }: &Entry) -> bool {
        let suffixes = || memchr::memchr_iter(b'/', path).map(|slash| &path[slash + 1..]).chain([&path[..]]);
        let is_excluded = self.excluded.iter().any(|pattern| suffixes().any(|suffix| pattern.matches(suffix)));
        !is_excluded && (self.options.count_links || self.seen.insert(metadata.inode))
    }

    fn size_of(&self, metadata: &Metadata) -> u64 {
        match (self.options.inodes, self.options.apparent_size || self.options.bytes.is_set()) {
            (true, _) => 1,
            (_, true) if metadata.is_dir() => 0,
            (_, true) => metadata.size,
            _ => metadata.blocks() * 512,
        }
    }

    fn print(&self, usage: Usage, name: &[u8]) {
        let out = &self.cx.stdout;
        write!(out, "{}\t", self.scale.show(usage.size));
        if let Some(time) = usage.modified.filter(|_| self.options.time) {
            out.push(date::format(&self.options.time_style[1..], time, &guest_time::zone_of(self.cx)));
            out.push("\t");
        }
        out.push(name);
        out.push_byte(lines::terminator(self.options.null));
    }
}
