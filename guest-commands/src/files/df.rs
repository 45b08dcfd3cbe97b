//! `df`.

use guest_toolkit::prelude::*;

use crate::common::size::Scale;
use guest_toolkit::args::choose;

/// Show how much of the sandbox's room for files is used.
#[derive(Args)]
pub struct Df {
    /// Show sizes like 1.5K and 20M.
    #[flag(short = 'h', long)]
    human_readable: bool,
    /// Like -h, in powers of 1000.
    #[flag(short = 'H', long)]
    si: bool,
    /// Show sizes in units of SIZE.
    #[flag(short = 'B', long, value = "SIZE")]
    block_size: Option<BString>,
    /// Show sizes in MiB.
    #[flag(short = 'm')]
    mebibytes: bool,
    /// Show sizes in KiB, which is the default.
    #[flag(short = 'k')]
    _kibibytes: bool,
    /// Count files instead of space.
    #[flag(short = 'i', long)]
    inodes: bool,
    /// Use the headings of POSIX.
    #[flag(short = 'P', long)]
    portability: bool,
    /// Show the type of file system.
    #[flag(short = 'T', long)]
    print_type: bool,
    /// Show these of source, fstype, size, used, avail, pcent, itotal, iused, iavail, ipcent and target.
    #[flag(long, value = "LIST")]
    output: Option<BString>,
    #[operands(value = "FILE", default = "/")]
    files: Vec<BString>,
}

impl Command for Df {
    async fn run(self, cx: &Context) -> Result {
        let unit = if self.mebibytes { "1M" } else { "1K" };
        let scale = Scale::from_options(self.human_readable, self.si, self.block_size.as_ref())?
            .unwrap_or(Scale::blocks(if self.mebibytes { 1 << 20 } else { 1 << 10 }));
        let (size, available) = match &scale {
            Scale::Human(_) => ("Size".into(), "Avail"),
            _ if self.portability => ("1024-blocks".into(), "Available"),
            _ => (
                format!("{}-blocks", self.block_size.as_ref().map_or(unit.into(), BString::to_string)),
                if self.output.is_some() { "Avail" } else { "Available" },
            ),
        };
        let usage = cx.disk_usage();
        let percent = |used: u64, most: u64| format!("{}%", (used * 100).div_ceil(most.max(1)));
        let cells = [
            ("source", "Filesystem", format!("{:14}", "wardian")),
            ("fstype", "Type", "tmpfs".into()),
            ("size", &size, scale.show(usage.max_bytes)),
            ("used", "Used", scale.show(usage.bytes)),
            ("avail", available, scale.show(usage.max_bytes.saturating_sub(usage.bytes))),
            (
                "pcent",
                if self.portability && size != "Size" { "Capacity" } else { "Use%" },
                percent(usage.bytes, usage.max_bytes),
            ),
            ("itotal", "Inodes", usage.max_files.to_string()),
            ("iused", "IUsed", usage.files.to_string()),
            ("iavail", "IFree", usage.max_files.saturating_sub(usage.files).to_string()),
            ("ipcent", "IUse%", percent(usage.files, usage.max_files)),
            ("target", "Mounted on", "/".into()),
        ];
        let usual = [
            "source,",
            if self.print_type { "fstype," } else { "" },
            if self.inodes { "itotal,iused,iavail,ipcent" } else { "size,used,avail,pcent" },
            ",target",
        ];
        let (names, mut rows) = (self.output.unwrap_or(usual.concat().into()), [Vec::new(), Vec::new()]);
        for name in names.split_str(",") {
            let (name, heading, value) = choose("--output", name, &cells.each_ref().map(|cell| (cell.0, cell)))?;
            let (width, is_text) = (heading.len().max(value.len()), matches!(*name, "source" | "fstype" | "target"));
            for (row, text) in rows.iter_mut().zip([*heading, value]) {
                row.push(if is_text { format!("{text:width$}") } else { format!("{text:>width$}") });
            }
        }
        let count =
            self.files.iter().filter_map(|name| cx.or_report(cx.stat(name).context(quote_if_needed(name)))).count();
        rows.iter()
            .zip([count.min(1), count])
            .for_each(|(row, count)| cx.stdout.push(format!("{}\n", row.join(" ").trim_end()).repeat(count)));
        Ok(())
    }
}
