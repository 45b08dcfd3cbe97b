//! `grep`, `egrep` and `fgrep`: options, and the choice of files.

use guest_toolkit::prelude::*;

mod print;
mod search;

use crate::common::scan::{Criteria, regex_error};
use crate::common::walk::{Step, Walk};
use crate::common::{color, lines, number, operands};
use guest_regex::{Flags, Regex, Syntax};
use guest_text::glob;
use guest_toolkit::args::choose;
use search::{Binary, Report, Settings};

/// Print the lines of each FILE that match PATTERN.
///
/// The status is 0 if a line was selected, 1 if none was, and 2 after an error.
#[derive(Args)]
#[command(synopsis = "[OPTION]... PATTERN [FILE]...", failure = 2, number = "context")]
pub struct Grep {
    /// Patterns are extended regular expressions.
    #[flag(short = 'E', long)]
    extended_regexp: bool,
    /// Patterns are plain strings.
    #[flag(short = 'F', long)]
    fixed_strings: bool,
    /// Patterns are basic regular expressions, which is the default.
    #[flag(short = 'G', long)]
    basic_regexp: bool,
    /// Patterns are Perl regular expressions.
    #[flag(short = 'P', long)]
    perl_regexp: bool,
    /// Add a pattern.
    #[flag(short = 'e', long, value = "PATTERN")]
    regexp: Vec<BString>,
    /// Add each line of FILE as a pattern.
    #[flag(short = 'f', long, value = "FILE")]
    file: Vec<BString>,
    /// Ignore case.
    #[flag(short = 'i', short = 'y', long)]
    ignore_case: Mark,
    /// Undo -i.
    #[flag(long)]
    no_ignore_case: Mark,
    /// Match whole words only.
    #[flag(short = 'w', long)]
    word_regexp: bool,
    /// Match whole lines only.
    #[flag(short = 'x', long)]
    line_regexp: bool,
    /// Select the lines that do not match.
    #[flag(short = 'v', long)]
    invert_match: bool,
    /// Leave a file after NUM selected lines.
    #[flag(short = 'm', long, value = "NUM")]
    max_count: Option<BString>,
    /// Print only how many lines were selected.
    #[flag(short = 'c', long)]
    count: bool,
    /// Print only the names of files with a selected line.
    #[flag(short = 'l', long)]
    files_with_matches: Mark,
    /// Print only the names of files with none.
    #[flag(short = 'L', long)]
    files_without_match: Mark,
    /// Print each match on a line of its own.
    #[flag(short = 'o', long)]
    only_matching: bool,
    /// Print nothing, and stop at the first selected line.
    #[flag(short = 'q', long, long = "silent")]
    quiet: bool,
    /// Say nothing about files that cannot be read.
    #[flag(short = 's', long)]
    no_messages: bool,
    /// Print line numbers.
    #[flag(short = 'n', long)]
    line_number: bool,
    /// Print byte offsets.
    #[flag(short = 'b', long)]
    byte_offset: bool,
    /// Always print file names.
    #[flag(short = 'H', long)]
    with_filename: Mark,
    /// Never print file names.
    #[flag(short = 'h', long)]
    no_filename: Mark,
    /// Call standard input NAME.
    #[flag(long, value = "NAME", default = "(standard input)".into())]
    label: BString,
    /// Line up the text with a tab.
    #[flag(short = 'T', long)]
    initial_tab: bool,
    /// End file names with NUL.
    #[flag(short = 'Z', long)]
    null: bool,
    /// Lines end with NUL.
    #[flag(short = 'z', long)]
    null_data: bool,
    /// Also print NUM lines after each selected one.
    #[flag(short = 'A', long, value = "NUM")]
    after_context: Option<BString>,
    /// Also print NUM lines before.
    #[flag(short = 'B', long, value = "NUM")]
    before_context: Option<BString>,
    /// Both; `-NUM` does the same.
    #[flag(short = 'C', long, value = "NUM")]
    context: Option<BString>,
    /// Print SEP between groups of context.
    #[flag(long, value = "SEP", default = "--".into())]
    group_separator: BString,
    /// Print nothing between groups of context.
    #[flag(long)]
    no_group_separator: bool,
    /// Highlight matches: never, always or auto.
    #[flag(long, long = "colour", value = "WHEN", implicit = "auto")]
    color: Option<BString>,
    /// Search directories, or the current one, without following the links in them.
    #[flag(short = 'r', long)]
    recursive: bool,
    /// Like -r, following all links.
    #[flag(short = 'R', long)]
    dereference_recursive: bool,
    /// What to do with a directory: read, skip or recurse.
    #[flag(short = 'd', long, value = "ACTION", default = "read".into())]
    directories: BString,
    /// What to do with a device or FIFO: read or skip.
    #[flag(short = 'D', long, value = "ACTION", default = "read".into())]
    devices: BString,
    /// Search only files whose name matches GLOB.
    #[flag(long, value = "GLOB")]
    include: Vec<Placed<BString>>,
    /// Skip files whose name matches GLOB.
    #[flag(long, value = "GLOB")]
    exclude: Vec<Placed<BString>>,
    /// Skip files whose name matches a line of FILE.
    #[flag(long, value = "FILE")]
    exclude_from: Vec<Placed<BString>>,
    /// Skip directories whose name matches GLOB.
    #[flag(long, value = "GLOB")]
    exclude_dir: Vec<BString>,
    /// Treat binary files as text.
    #[flag(short = 'a', long)]
    text: bool,
    /// Skip binary files.
    #[flag(short = 'I')]
    skip_binary: bool,
    /// How to treat binary files: binary, text or without-match.
    #[flag(long, value = "TYPE", default = "binary".into())]
    binary_files: BString,
    /// Accepted: output is never held back, and carriage returns are always kept.
    #[flag(short = 'U', long = "binary", long = "line-buffered")]
    _always_so: bool,
    #[operands(value = "FILE")]
    operands: Vec<BString>,
}

/// Which names are searched.
struct Filter {
    /// Each with whether it includes. The last that matches decides.
    files: Vec<(Mark, glob::Pattern, bool)>,
    directories: Vec<glob::Pattern>,
    /// Whether directories are entered, if they are not to be read.
    recurses: Option<bool>,
    skips_devices: bool,
}

impl Filter {
    fn admits(&self, name: &[u8], metadata: &Metadata, is_operand: bool) -> bool {
        let suffixes = || memchr::memchr_iter(b'/', name).map(|slash| &name[slash + 1..]).chain([name]);
        let matches = |pattern: &glob::Pattern| {
            if is_operand {
                suffixes().any(|suffix| pattern.matches(suffix))
            } else {
                pattern.matches(path::basename(name))
            }
        };
        match metadata.kind {
            Kind::Directory => self.recurses != Some(false) && !self.directories.iter().any(matches),
            Kind::Symlink => false,
            Kind::Fifo | Kind::Device(_) if self.skips_devices || !is_operand => false,
            _ => match self.files.iter().rfind(|(_, pattern, _)| matches(pattern)) {
                Some(&(.., includes)) => includes,
                None => !matches!(self.files.first(), Some((.., true))),
            },
        }
    }
}

impl Command for Grep {
    async fn run(mut self, cx: &Context) -> Result {
        if !self.invert_match {
            cx.skim_files();
        }
        let patterns = self.patterns(cx).await?;
        let filter = self.filter(cx).await?;
        let mut settings = self.settings(cx, &patterns)?;
        if self.operands.is_empty() {
            self.operands.push(if filter.recurses == Some(true) { "" } else { "-" }.into());
            settings.is_in_current_directory = self.operands[0].is_empty();
        }
        let mut search = search::Search::new(cx, &self, &settings);
        for name in &self.operands {
            if name == "-" {
                search.file(&self.label, cx.reader(name), self.operands.len() > 1).await?;
            } else {
                self.search_tree(cx, &mut search, &filter, if settings.is_in_current_directory { b"." } else { name })
                    .await?;
            }
        }
        if cx.status() == 0 && !search.has_selected {
            cx.set_status(1);
        }
        Ok(())
    }
}

impl Grep {
    async fn search_tree(&self, cx: &Context, search: &mut search::Search<'_>, filter: &Filter, root: &[u8]) -> Result {
        let mut walk = match cx.stat(root) {
            Ok(metadata) => Walk::new(root, metadata, self.dereference_recursive),
            Err(errno) => return search.file(root, Err(errno), false).await,
        };
        let is_implied = search.settings.is_in_current_directory;
        while let Some(step) = walk.next(cx).await {
            match step {
                Step::Enter(entry) if is_implied && entry.depth == 0 => {}
                Step::Enter(entry) if !filter.admits(&entry.path, &entry.metadata, entry.depth == 0) => {
                    walk.prune(&entry)
                }
                Step::Enter(entry) if !entry.metadata.is_dir() || filter.recurses.is_none() => {
                    walk.prune(&entry);
                    let name = &entry.path[if is_implied { 2 } else { 0 }..];
                    search.file(name, cx.reader(&entry.path), self.operands.len() > 1 || entry.depth > 0).await?;
                }
                Step::BadLink(name, Errno::LinkLoop) => {
                    cx.warn(format_args!("{}: warning: recursive directory loop", name.as_bstr()))
                }
                Step::Unreadable(name, errno) | Step::BadLink(name, errno) => {
                    search.file(&name, Err(errno), false).await?
                }
                Step::Enter(_) | Step::Leave(_) => {}
            }
        }
        Ok(())
    }

    async fn patterns(&mut self, cx: &Context) -> Result<Vec<Vec<u8>>> {
        if self.regexp.is_empty() && self.file.is_empty() {
            if self.operands.is_empty() {
                cx.write_stderr(
                    "Usage: grep [OPTION]... PATTERNS [FILE]...\nTry 'grep --help' for more information.\n",
                );
                return Err(Error::exit(2));
            }
            self.regexp.push(self.operands.remove(0));
        }
        let mut patterns: Vec<_> =
            self.regexp.iter().flat_map(|text| text.split(|&byte| byte == b'\n')).map(Vec::from).collect();
        for name in &self.file {
            patterns.extend(lines::split(&operands::open(cx, name)?.read_to_end().await?, b'\n').map(Vec::from));
        }
        Ok(patterns)
    }

    async fn filter(&self, cx: &Context) -> Result<Filter> {
        let compile = |text: &[u8]| glob::Pattern::new(text, glob::Options::default());
        let rules = self.include.iter().map(|rule| (rule, true)).chain(self.exclude.iter().map(|rule| (rule, false)));
        let mut files: Vec<_> = rules.map(|(rule, includes)| (rule.mark, compile(&rule.value), includes)).collect();
        for list in &self.exclude_from {
            let text = operands::open(cx, &list.value)?.read_to_end().await?;
            files.extend(text.lines().map(|line| (list.mark, compile(line), false)));
        }
        files.sort_by_key(|(mark, ..)| *mark);
        let action = choose(
            "--directories",
            &self.directories,
            &[("read", None), ("skip", Some(false)), ("recurse", Some(true))],
        )?;
        Ok(Filter {
            files,
            directories: self.exclude_dir.iter().map(|text| compile(path::trim_slashes(text))).collect(),
            recurses: if self.recursive || self.dereference_recursive { Some(true) } else { action },
            skips_devices: choose("--devices", &self.devices, &[("read", false), ("skip", true)])?,
        })
    }

    fn compile(&self, cx: &Context, patterns: &[Vec<u8>]) -> Result<std::rc::Rc<Regex>> {
        let given = [
            (self.basic_regexp, Syntax::Basic),
            (self.extended_regexp || cx.name() == "egrep", Syntax::Egrep),
            (self.fixed_strings || cx.name() == "fgrep", Syntax::Fixed),
            (self.perl_regexp, Syntax::Perl),
        ];
        let mut given = given.into_iter().filter_map(|(is_given, syntax)| is_given.then_some(syntax));
        let syntax = given.next().unwrap_or(Syntax::Basic);
        if given.next().is_some() {
            fail!("conflicting matchers specified");
        }
        let flags = Flags {
            ignore_case: self.ignore_case > self.no_ignore_case,
            longest: syntax != Syntax::Perl,
            per_line: !self.null_data,
            whole_word: self.word_regexp,
            whole_line: self.line_regexp,
            bytes: cx.is_c_locale(),
            ..Flags::default()
        };
        let regex = match patterns {
            [only] => Regex::cached(only, syntax, flags),
            _ => Regex::any_of(&patterns.iter().map(Vec::as_slice).collect::<Vec<_>>(), syntax, flags).map(Into::into),
        };
        regex.map_err(regex_error)
    }

    fn settings(&self, cx: &Context, patterns: &[Vec<u8>]) -> Result<Settings> {
        let context = |own: &Option<BString>| {
            let parse = |text: &BString| {
                number::whole(text).map(number::clamp).ok_or(format!("{text}: invalid context length argument"))
            };
            own.as_ref().or(self.context.as_ref()).map(parse).transpose()
        };
        let limit = |text: &BString| if text.starts_with(b"-") { Some(u64::MAX) } else { number::whole(text) };
        let types = [("binary", Binary::Mention), ("text", Binary::Print), ("without-match", Binary::Skip)];
        let listing = Mark::last([
            (self.files_with_matches, Report::Name { if_selected: true }),
            (self.files_without_match, Report::Name { if_selected: false }),
        ]);
        let (before, after) = (context(&self.before_context)?, context(&self.after_context)?);
        let criteria = Criteria {
            regex: self.compile(cx, patterns)?,
            terminator: lines::terminator(self.null_data),
            invert: self.invert_match,
            spans_lines: false,
            counts_lines: self.line_number,
            before: before.unwrap_or(0),
            after: after.unwrap_or(0),
        };
        let color = color::is_wanted(self.color.as_ref())?;
        Ok(Settings {
            criteria,
            report: if self.quiet {
                Report::Nothing
            } else {
                listing.unwrap_or(if self.count { Report::Count } else { Report::Lines })
            },
            binary: match (self.text, self.skip_binary) {
                (true, _) => Binary::Print,
                (_, true) => Binary::Skip,
                _ => choose("--binary-files", &self.binary_files, &types)?,
            },
            checks_encoding: !cx.is_c_locale(),
            limit: self
                .max_count
                .as_ref()
                .map_or(Some(u64::MAX), limit)
                .ok_or_else(|| "invalid max count".to_owned())?,
            separates_groups: before.or(after).is_some() && !self.no_group_separator,
            color,
            palette: if color { print::Palette::of(cx)? } else { print::Palette::default() },
            is_in_current_directory: false,
        })
    }
}
