//! `diff3`.
use std::ops::Range;

use guest_toolkit::prelude::*;

use super::diff::edits::{self, Change};

const MINE: usize = 0;
const OLD: usize = 1;
const YOURS: usize = 2;
/// How far changes may slide into the files' common start and end.
const HORIZON: usize = 100;

/// Compare three files, or merge into MINE the changes from OLD to YOURS.
#[derive(Args)]
#[command(synopsis = "[OPTION]... MINE OLD YOURS", failure = 2)]
pub struct Diff3 {
    /// Print the merged file rather than an ed script; -A is then the default.
    #[flag(short = 'm', long)]
    merge: bool,
    /// Take all changes, and bracket conflicts along with the old lines.
    #[flag(short = 'A', long)]
    show_all: bool,
    /// Take all changes, and bracket those that overlap.
    #[flag(short = 'E', long)]
    show_overlap: bool,
    /// Take all changes; where they overlap, YOURS wins.
    #[flag(short = 'e', long)]
    ed: bool,
    /// Take only the changes that do not overlap.
    #[flag(short = '3', long)]
    easy_only: bool,
    /// Take only those that do.
    #[flag(short = 'x', long)]
    overlap_only: bool,
    /// End the ed script with `w` and `q`.
    #[flag(short = 'i')]
    saves: bool,
    /// Call MINE by NAME; further uses name OLD and YOURS.
    #[flag(short = 'L', long, value = "NAME")]
    label: Vec<BString>,
    /// Indent lines by a tab.
    #[flag(short = 'T', long)]
    initial_tab: bool,
    /// Compare binary files as text.
    #[flag(short = 'a', long)]
    text: bool,
    /// Read CRLF as LF.
    #[flag(long)]
    strip_trailing_cr: bool,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

/// A stretch in which the files are not all alike.
struct Block<'t> {
    ranges: [Range<usize>; 3],
    lines: [&'t [&'t [u8]]; 3],
}

impl Block<'_> {
    /// The file that differs from the others, if those agree.
    fn odd_one(&self) -> Option<usize> {
        (0..3).find(|file| self.lines[(file + 1) % 3] == self.lines[(file + 2) % 3])
    }

    /// `3,5c`, or `2a` where the file has no lines.
    fn address(&self, file: usize, letter: char) -> String {
        let Range { start, end } = self.ranges[file];
        match end - start {
            0 => format!("{start}a"),
            1 => format!("{end}{letter}"),
            _ => format!("{},{end}{letter}", start + 1),
        }
    }
}

/// What a merge does with a block.
enum Verdict {
    Replace,
    /// Text to put before and after my lines.
    Bracket(Vec<u8>, Vec<u8>),
}

/// Compares each of the other files with `common`, and joins the changes that touch there.
async fn blocks<'t>(cx: &Context, files: &'t [Vec<&'t [u8]>; 3], common: usize) -> Vec<Block<'t>> {
    let mut classes = hashbrown::HashMap::new();
    let numbered = files.each_ref().map(|lines| {
        let classify = |line| {
            let next = classes.len();
            *classes.entry(line).or_insert(next)
        };
        lines.iter().map(classify).collect::<Vec<_>>()
    });
    let mut changes: Vec<(usize, Change)> = Vec::new();
    for file in (0..3).filter(|file| *file != common) {
        let found = edits::changes(cx, &numbered[file], &numbered[common], classes.len(), HORIZON).await;
        changes.extend(found.into_iter().map(|change| (file, change)));
    }
    changes.sort_by_key(|(_, change)| change.new.start);
    // For each file, the end of its last change, and the same place in the common file.
    let (mut blocks, mut anchors, mut changes) = (Vec::new(), [(0, 0); 3], changes.into_iter().peekable());
    while let Some(start) = changes.peek().map(|(_, change)| change.new.start) {
        let (starts, mut end) = (anchors.map(|(own, shared)| own + (start - shared)), start);
        while let Some((file, change)) = changes.next_if(|(_, change)| change.new.start <= end) {
            (anchors[file], end) = ((change.old.end, change.new.end), end.max(change.new.end));
        }
        let ranges = [0, 1, 2].map(|file| starts[file]..anchors[file].0 + (end - anchors[file].1));
        blocks.push(Block { lines: [0, 1, 2].map(|file| &files[file][ranges[file].clone()]), ranges });
    }
    blocks
}

impl Command for Diff3 {
    async fn run(mut self, cx: &Context) -> Result {
        let styles = [self.show_all, self.show_overlap, self.ed, self.easy_only, self.overlap_only];
        let style_count = styles.iter().filter(|is_given| **is_given).count();
        self.show_all |= self.merge && style_count == 0;
        if self.files.len() != 3 {
            return Err(Error::usage(if self.files.len() < 3 { "missing operand" } else { "extra operand" }));
        }
        let has_stray_labels = self.label.len() > if self.show_all || self.show_overlap { 3 } else { 0 };
        if style_count > 1 || (self.saves && self.merge) || has_stray_labels {
            return Err(Error::usage("incompatible options"));
        }
        let mut texts = Vec::new();
        for name in &self.files {
            let text = cx.reader(name).context(name)?.read_to_end().await?;
            if !self.text && text.contains(&0) {
                fail!("{name} is a binary file; use -a to compare it as text");
            }
            texts.push(if self.strip_trailing_cr { text.replace("\r\n", "\n") } else { text });
        }
        let files = [0, 1, 2].map(|file| texts[file].lines_with_terminator().collect::<Vec<_>>());
        let is_listing = !self.merge && style_count == 0;
        let blocks = blocks(cx, &files, if is_listing { YOURS } else { OLD }).await;
        if is_listing {
            blocks.iter().for_each(|block| self.list(&cx.stdout, block));
            return Ok(());
        }
        let taken: Vec<_> = blocks.iter().filter_map(|block| Some((block, self.judge(block)?))).collect();
        cx.set_status(taken.iter().any(|(_, verdict)| matches!(verdict, Verdict::Bracket(..))).into());
        if self.merge {
            write_merged(&cx.stdout, &files[MINE], &taken);
        } else {
            taken.iter().rev().for_each(|(block, verdict)| write_ed(&cx.stdout, block, verdict));
            cx.stdout.push(if self.saves { "w\nq\n" } else { "" });
        }
        Ok(())
    }
}

impl Diff3 {
    fn list(&self, out: &Writer, block: &Block) {
        let odd_one = block.odd_one();
        writeln!(out, "===={}", odd_one.map(|file| (file + 1).to_string()).unwrap_or_default());
        // Of two files that agree, only the second shows its lines.
        let silent = odd_one.map(|file| usize::from(file == MINE));
        for file in if odd_one == Some(OLD) { [MINE, YOURS, OLD] } else { [MINE, OLD, YOURS] } {
            writeln!(out, "{}:{}", file + 1, block.address(file, 'c'));
            for line in block.lines[file].iter().filter(|_| silent != Some(file)) {
                out.push(if self.initial_tab { "\t" } else { "  " });
                out.push(line);
                out.push(if line.ends_with(b"\n") { "" } else { "\n\\ No newline at end of file\n" });
            }
        }
    }

    /// None if my lines stay as they are.
    fn judge(&self, block: &Block) -> Option<Verdict> {
        let name = |file: usize| self.label.get(file).unwrap_or(&self.files[file]).as_slice();
        let marker = |marks: &str, file| [marks.as_bytes(), name(file), b"\n"].concat();
        let ([_, old, yours], rule) = (block.lines.map(<[_]>::concat), b"=======\n".to_vec());
        match block.odd_one() {
            Some(YOURS) if !self.overlap_only => Some(Verdict::Replace),
            Some(OLD) if self.show_all => {
                Some(Verdict::Bracket([marker("<<<<<<< ", OLD), old, rule].concat(), marker(">>>>>>> ", YOURS)))
            }
            None if self.show_all || self.show_overlap => {
                let base = if self.show_all { [marker("||||||| ", OLD), old].concat() } else { Vec::new() };
                Some(Verdict::Bracket(
                    marker("<<<<<<< ", MINE),
                    [base, rule, yours, marker(">>>>>>> ", YOURS)].concat(),
                ))
            }
            None if !self.easy_only => Some(Verdict::Replace),
            _ => None,
        }
    }
}

fn write_merged(out: &Writer, mine: &[&[u8]], taken: &[(&Block, Verdict)]) {
    let mut done = 0;
    for (block, verdict) in taken {
        out.push(mine[done..block.ranges[MINE].start].concat());
        out.push(match verdict {
            Verdict::Replace => block.lines[YOURS].concat(),
            Verdict::Bracket(before, after) => [&before[..], &block.lines[MINE].concat(), after].concat(),
        });
        done = block.ranges[MINE].end;
    }
    out.push(mine[done..].concat());
}

fn write_ed(out: &Writer, block: &Block, verdict: &Verdict) {
    let insert = |command: String, text: &[u8]| {
        writeln!(out, "{command}");
        for line in text.lines_with_terminator().map(|line| line.strip_suffix(b"\n").unwrap_or(line)) {
            // A lone dot would end the text.
            out.push(if line == b"." { b"..\n.\ns/.//\na" } else { line });
            out.push("\n");
        }
        out.push(".\n");
    };
    match verdict {
        Verdict::Replace if block.lines[YOURS].is_empty() => writeln!(out, "{}", block.address(MINE, 'd')),
        Verdict::Replace => insert(block.address(MINE, 'c'), &block.lines[YOURS].concat()),
        Verdict::Bracket(before, after) => {
            insert(format!("{}a", block.ranges[MINE].end), after);
            insert(format!("{}a", block.ranges[MINE].start), before);
        }
    }
}
