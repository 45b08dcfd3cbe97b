//! `sdiff`, which is `diff -y` with other letters.
use guest_toolkit::prelude::*;

/// Show two files side by side, and mark the lines that differ.
#[derive(Args)]
#[command(synopsis = "[OPTION]... OLD NEW", failure = 2)]
pub struct Sdiff {
    /// Fit the columns in NUM characters.
    #[flag(short = 'w', long, value = "NUM", default = 130)]
    width: usize,
    /// Show common lines on the left only.
    #[flag(short = 'l', long)]
    left_column: bool,
    /// Do not show common lines.
    #[flag(short = 's', long)]
    suppress_common_lines: bool,
    /// Print tabs as spaces.
    #[flag(short = 't', long)]
    expand_tabs: bool,
    /// Put tab stops NUM columns apart.
    #[flag(long, value = "NUM", default = 8)]
    tabsize: usize,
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
    #[flag(short = 'W', long)]
    ignore_all_space: bool,
    /// Disregard changes that consist of blank lines.
    #[flag(short = 'B', long)]
    ignore_blank_lines: bool,
    /// Disregard changes whose lines all match REGEX.
    #[flag(short = 'I', long, value = "REGEX")]
    ignore_matching_lines: Vec<BString>,
    /// Read CRLF as LF.
    #[flag(long)]
    strip_trailing_cr: bool,
    /// Compare binary files as text.
    #[flag(short = 'a', long)]
    text: bool,
    /// These have no effect.
    #[flag(short = 'd', short = 'H', long = "minimal", long = "speed-large-files")]
    _tuning: bool,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

impl Command for Sdiff {
    async fn run(self, cx: &Context) -> Result {
        let switches = [
            (self.left_column, "--left-column"),
            (self.suppress_common_lines, "--suppress-common-lines"),
            (self.expand_tabs, "-t"),
            (self.ignore_case, "-i"),
            (self.ignore_tab_expansion, "-E"),
            (self.ignore_trailing_space, "-Z"),
            (self.ignore_space_change, "-b"),
            (self.ignore_all_space, "-w"),
            (self.ignore_blank_lines, "-B"),
            (self.strip_trailing_cr, "--strip-trailing-cr"),
            (self.text, "-a"),
        ];
        let mut words: Vec<Vec<u8>> =
            vec![b"diff".into(), format!("-yW{}", self.width).into(), format!("--tabsize={}", self.tabsize).into()];
        words.extend(switches.into_iter().filter(|(is_given, _)| *is_given).map(|(_, word)| word.into()));
        words.extend(self.ignore_matching_lines.into_iter().flat_map(|regex| [b"-I".into(), regex.into()]));
        words.push(b"--".into());
        words.extend(self.files.into_iter().map(Vec::from));
        cx.set_status(cx.exec_file(b"/usr/bin/diff", words)?.await);
        Ok(())
    }
}
