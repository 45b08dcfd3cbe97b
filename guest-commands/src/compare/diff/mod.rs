//! `diff`: its options, and the comparison of two texts.
pub(super) mod edits;
mod formats;
mod midpoint;
mod operands;
mod pairs;
mod side_by_side;

use std::borrow::Cow;

use formats::Comparison;
use guest_regex::{Flags, Regex, Syntax};
use guest_toolkit::prelude::*;

/// Compare files, or directories, line by line.
#[derive(Args)]
#[command(synopsis = "[OPTION]... OLD NEW", failure = 2, number = "context-lines")]
pub struct Diff {
    /// Print the default format.
    #[flag(long)]
    _normal: bool,
    /// Only say whether the files differ.
    #[flag(short = 'q', long)]
    brief: bool,
    /// Say so when they are the same.
    #[flag(short = 's', long)]
    report_identical_files: bool,
    /// Print a unified diff, with 3 lines of context.
    #[flag(short = 'u')]
    unified_default: bool,
    /// The same, with NUM lines.
    #[flag(short = 'U', value = "NUM")]
    unified_lines: Option<usize>,
    /// Like -u or -U.
    #[flag(long, value = "NUM", implicit = "3")]
    unified: Option<usize>,
    /// Print a context diff, with 3 lines of context.
    #[flag(short = 'c')]
    context_default: bool,
    /// The same, with NUM lines.
    #[flag(short = 'C', value = "NUM")]
    context_lines: Option<usize>,
    /// Like -c or -C.
    #[flag(long, value = "NUM", implicit = "3")]
    context: Option<usize>,
    /// Give -u or -c NUM lines of context; also written -NUM.
    #[flag(long = "context-lines", value = "NUM")]
    lines: Option<usize>,
    /// Print an ed script.
    #[flag(short = 'e', long)]
    ed: bool,
    /// Print an RCS script.
    #[flag(short = 'n', long)]
    rcs: bool,
    /// Print two columns.
    #[flag(short = 'y', long)]
    side_by_side: bool,
    /// Fit them in NUM characters.
    #[flag(short = 'W', long, value = "NUM", default = 130)]
    width: usize,
    /// Show common lines on the left only.
    #[flag(long)]
    left_column: bool,
    /// Do not show common lines.
    #[flag(long)]
    suppress_common_lines: bool,
    /// Show the C function that each change is in.
    #[flag(short = 'p', long)]
    show_c_function: bool,
    /// Show the last line before each change that matches REGEX.
    #[flag(short = 'F', long, value = "REGEX")]
    show_function_line: Vec<BString>,
    /// Call the old file NAME; a second use names the new one.
    #[flag(short = 'L', long, value = "NAME")]
    label: Vec<BString>,
    /// Print tabs as spaces.
    #[flag(short = 't', long)]
    expand_tabs: bool,
    /// Put a tab before each line.
    #[flag(short = 'T', long)]
    initial_tab: bool,
    /// Put tab stops NUM columns apart.
    #[flag(long, value = "NUM", default = 8)]
    tabsize: usize,
    /// Put no space before an empty line.
    #[flag(long)]
    suppress_blank_empty: bool,
    /// Colour the output: never, always or auto.
    #[flag(long, value = "WHEN", implicit = "auto")]
    color: Option<String>,
    /// Compare subdirectories too.
    #[flag(short = 'r', long)]
    recursive: bool,
    /// Compare symbolic links, not what they point to.
    #[flag(long)]
    no_dereference: bool,
    /// Take a missing file as empty.
    #[flag(short = 'N', long)]
    new_file: bool,
    /// Take a missing old file as empty.
    #[flag(short = 'P', long)]
    unidirectional_new_file: bool,
    /// Skip names that match GLOB.
    #[flag(short = 'x', long, value = "GLOB")]
    exclude: Vec<BString>,
    /// Skip names that match a line of FILE.
    #[flag(short = 'X', long, value = "FILE")]
    exclude_from: Vec<BString>,
    /// Start a directory's comparison at the name FILE.
    #[flag(short = 'S', long, value = "FILE")]
    starting_file: Option<BString>,
    /// Pair files whose names differ only in case.
    #[flag(long)]
    ignore_file_name_case: Mark,
    /// Do not, as is the default.
    #[flag(long)]
    no_ignore_file_name_case: Mark,
    /// Compare FILE to each operand.
    #[flag(long, value = "FILE")]
    from_file: Option<BString>,
    /// Compare each operand to FILE.
    #[flag(long, value = "FILE")]
    to_file: Option<BString>,
    /// Disregard case.
    #[flag(short = 'i', long)]
    ignore_case: bool,
    /// Disregard whether tabs are expanded.
    #[flag(short = 'E', long)]
    ignore_tab_expansion: bool,
    /// Disregard white space at the ends of lines.
    #[flag(short = 'Z', long)]
    ignore_trailing_space: bool,
    /// Disregard the amount of white space.
    #[flag(short = 'b', long)]
    ignore_space_change: bool,
    /// Disregard all white space.
    #[flag(short = 'w', long)]
    ignore_all_space: bool,
    /// Disregard changes that consist of blank lines.
    #[flag(short = 'B', long)]
    ignore_blank_lines: bool,
    /// Disregard changes whose lines all match REGEX.
    #[flag(short = 'I', long, value = "REGEX")]
    ignore_matching_lines: Vec<BString>,
    /// Compare binary files as text.
    #[flag(short = 'a', long)]
    text: bool,
    /// Read CRLF as LF.
    #[flag(long)]
    strip_trailing_cr: bool,
    /// Look for the fewest changes, as is the default.
    #[flag(short = 'd', long = "minimal")]
    _minimal: bool,
    /// Has no effect.
    #[flag(short = 'H', long = "speed-large-files")]
    _speed: bool,
    /// Let changes slide NUM lines into the files' common start and end.
    #[flag(long, value = "NUM")]
    horizon_lines: usize,
    /// Print both files merged, with `#ifdef NAME` around the changes.
    #[flag(short = 'D', long, value = "NAME")]
    ifdef: Option<BString>,
    /// Print every line by FORMAT, in which %L is the line, %l the same without its end, and %dn its number.
    #[flag(long, value = "FORMAT")]
    line_format: Option<BString>,
    /// Print removed lines by FORMAT.
    #[flag(long, value = "FORMAT")]
    old_line_format: Option<BString>,
    /// Print added lines by FORMAT.
    #[flag(long, value = "FORMAT")]
    new_line_format: Option<BString>,
    /// Print common lines by FORMAT.
    #[flag(long, value = "FORMAT")]
    unchanged_line_format: Option<BString>,
    /// Print each removal by FORMAT, in which %< is the old lines, %> the new and %= the common ones.
    #[flag(long, value = "FORMAT")]
    old_group_format: Option<BString>,
    /// Print each addition by FORMAT.
    #[flag(long, value = "FORMAT")]
    new_group_format: Option<BString>,
    /// Print each replacement by FORMAT.
    #[flag(long, value = "FORMAT")]
    changed_group_format: Option<BString>,
    /// Print each run of common lines by FORMAT.
    #[flag(long, value = "FORMAT")]
    unchanged_group_format: Option<BString>,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Normal,
    /// With this many lines of context.
    Unified(usize),
    Context(usize),
    Ed,
    Rcs,
    SideBySide,
    Custom,
}

impl Command for Diff {
    async fn run(mut self, cx: &Context) -> Result {
        cx.skim_files();
        if !(1..=1000).contains(&self.tabsize) || !(1..=100_000).contains(&self.width) {
            return Err(Error::usage("invalid width or tab size"));
        }
        if let Some(name) = &self.ifdef {
            let format = |text: &str| Some(text.as_bytes().replace("@", name.replace("%", "%%")).into());
            self.old_group_format = format("#ifndef @\n%<#endif /* ! @ */\n");
            self.new_group_format = format("#ifdef @\n%>#endif /* @ */\n");
            self.changed_group_format = format("#ifndef @\n%<#else /* @ */\n%>#endif /* @ */\n");
        }
        for list in &self.exclude_from {
            self.exclude.extend(cx.read_file(list).await.context(list)?.lines().map(BString::from));
        }
        let pairs: Vec<(&BString, &BString)> = match (&self.from_file, &self.to_file, &self.files[..]) {
            (Some(old), None, files) => files.iter().map(|new| (old, new)).collect(),
            (None, Some(new), files) => files.iter().map(|old| (old, new)).collect(),
            (None, None, [old, new]) => vec![(old, new)],
            (_, _, [_, _, extra, ..]) => return Err(Error::usage(format!("extra operand {}", quote(extra)))),
            _ => return Err(Error::usage("missing operand")),
        };
        for (old, new) in pairs {
            self.compare_operands(cx, old, new).await?;
        }
        Ok(())
    }
}

fn any_of(patterns: &[&[u8]]) -> Result<Option<Regex>> {
    (!patterns.is_empty())
        .then(|| Regex::any_of(patterns, Syntax::Basic, Flags::default()))
        .transpose()
        .context("regex")
}

fn expand_tabs(line: &[u8], size: usize) -> Vec<u8> {
    let mut expanded = Vec::new();
    for byte in line {
        match byte {
            b'\t' => expanded.resize((expanded.len() + 1).next_multiple_of(size), b' '),
            _ => expanded.push(*byte),
        }
    }
    expanded
}

impl Diff {
    fn format(&self) -> Format {
        let line_formats =
            [&self.line_format, &self.old_line_format, &self.new_line_format, &self.unchanged_line_format];
        let group_formats =
            [&self.old_group_format, &self.new_group_format, &self.changed_group_format, &self.unchanged_group_format];
        let unified = self.unified_lines.or(self.unified).or(self.unified_default.then_some(3));
        match (
            unified,
            self.context_lines.or(self.context).or((self.context_default || self.show_c_function).then_some(3)),
        ) {
            (Some(lines), _) => Format::Unified(self.lines.unwrap_or(lines).min(usize::MAX / 4)),
            (_, Some(lines)) => Format::Context(self.lines.unwrap_or(lines).min(usize::MAX / 4)),
            _ if self.side_by_side => Format::SideBySide,
            _ if self.ed => Format::Ed,
            _ if self.rcs => Format::Rcs,
            _ if line_formats.iter().chain(&group_formats).any(|format| format.is_some()) => Format::Custom,
            _ => Format::Normal,
        }
    }

    /// The form of a line in which it is compared.
    fn normalize<'l>(&self, line: &'l [u8]) -> Cow<'l, [u8]> {
        let words = || line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let mut line = match () {
            () if self.ignore_all_space => Cow::Owned(bstr::concat(words())),
            () if self.ignore_space_change => {
                let is_indented = line.trim_ascii_end().first().is_some_and(u8::is_ascii_whitespace);
                Cow::Owned(bstr::join(" ", is_indented.then_some(&[][..]).into_iter().chain(words())))
            }
            () if self.ignore_trailing_space => Cow::Borrowed(line.trim_ascii_end()),
            () => Cow::Borrowed(line),
        };
        if self.ignore_tab_expansion {
            line = expand_tabs(&line, self.tabsize).into();
        }
        if self.ignore_case { line.to_ascii_lowercase().into() } else { line }
    }

    async fn compare_texts<'t>(&'t self, cx: &Context, texts: &'t [Vec<u8>; 2]) -> Result<Comparison<'t>> {
        let [old, new] = [0, 1].map(|side| texts[side].lines_with_terminator().collect::<Vec<_>>());
        // Growing a large table cannot pause. But the lines of a huge file may be mostly the same.
        let mut classes = hashbrown::HashMap::with_capacity(old.len().max(new.len()).min(900_000));
        let (mut old_classes, mut new_classes) = (Vec::with_capacity(old.len()), Vec::with_capacity(new.len()));
        for (lines, numbered) in [(&old, &mut old_classes), (&new, &mut new_classes)] {
            for line in lines {
                let next = classes.len();
                numbered.push(*classes.entry(self.normalize(line)).or_insert(next));
                cx.tick(2).await;
            }
        }
        let horizon = if let Format::Unified(lines) | Format::Context(lines) = self.format() { lines } else { 0 };
        let changes =
            edits::changes(cx, &old_classes, &new_classes, classes.len(), horizon.max(self.horizon_lines)).await;
        let ignored = any_of(&self.ignore_matching_lines.iter().map(|it| it.as_slice()).collect::<Vec<_>>())?;
        let is_trivial = |line: &&[u8]| {
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            (self.ignore_blank_lines && self.normalize(line).is_empty())
                || ignored.as_ref().is_some_and(|regex| regex.is_match(line) == Ok(true))
        };
        let matters =
            changes.iter().map(|it| !old[it.old.clone()].iter().chain(&new[it.new.clone()]).all(is_trivial)).collect();
        let c_function = self.show_c_function.then_some(&b"^[[:alpha:]$_]"[..]);
        let heading =
            any_of(&self.show_function_line.iter().map(|it| it.as_slice()).chain(c_function).collect::<Vec<_>>())?;
        Ok(Comparison { options: self, old, new, changes, matters, heading })
    }
}
