//! `rg`: options, and the search of each file.

use guest_toolkit::marked_text::{self, UTF_8};
use guest_toolkit::prelude::*;

use crate::common::operands;
use crate::common::scan::{Criteria, Scan};
use guest_regex::{Flags, Regex, Syntax};
use print::Printer;
use select::Candidate;

mod print;
mod select;
mod types;

/// Search each PATH, or the current directory, for PATTERN, as ripgrep does.
///
/// Hidden files, binary files and what `.gitignore` and `.ignore` name are skipped. Files come in order of name.
#[derive(Args)]
#[command(synopsis = "[OPTION]... PATTERN [PATH]...", failure = 2)]
pub struct Rg {
    /// Add a pattern.
    #[flag(short = 'e', long, value = "PATTERN")]
    regexp: Vec<BString>,
    /// Add each line of FILE as a pattern.
    #[flag(short = 'f', long, value = "FILE")]
    file: Vec<BString>,
    /// Patterns are plain strings.
    #[flag(short = 'F', long)]
    fixed_strings: bool,
    /// Allow look-around and back-references, which is the default.
    #[flag(short = 'P', long)]
    pcre2: bool,
    /// Ignore case.
    #[flag(short = 'i', long)]
    ignore_case: Mark,
    /// Ignore case if the pattern has no capital.
    #[flag(short = 'S', long)]
    smart_case: Mark,
    /// Undo -i and -S.
    #[flag(short = 's', long)]
    case_sensitive: Mark,
    /// Match whole words only.
    #[flag(short = 'w', long)]
    word_regexp: bool,
    /// Match whole lines only.
    #[flag(short = 'x', long)]
    line_regexp: bool,
    /// Let matches cross lines.
    #[flag(short = 'U', long)]
    multiline: bool,
    /// With -U, `.` matches a newline.
    #[flag(long)]
    multiline_dotall: bool,
    /// Select the lines that do not match.
    #[flag(short = 'v', long)]
    invert_match: bool,
    /// Leave a file after NUM selected lines.
    #[flag(short = 'm', long, value = "NUM", default = u64::MAX)]
    max_count: u64,
    /// Search only files that match GLOB, or with `!GLOB` that do not.
    #[flag(short = 'g', long, value = "GLOB")]
    glob: Vec<BString>,
    /// Like -g, ignoring case.
    #[flag(long, value = "GLOB")]
    iglob: Vec<BString>,
    /// Search only files of TYPE, such as py or js.
    #[flag(short = 't', long, value = "TYPE")]
    r#type: Vec<BString>,
    /// Skip files of TYPE.
    #[flag(short = 'T', long, value = "TYPE")]
    type_not: Vec<BString>,
    /// Add to a type, as in `web:*.html`.
    #[flag(long, value = "TYPE:GLOB")]
    type_add: Vec<BString>,
    /// List the types.
    #[flag(long)]
    type_list: bool,
    /// Search hidden files too.
    #[flag(short = '.', long)]
    hidden: bool,
    /// Do not read ignore files.
    #[flag(long)]
    no_ignore: bool,
    /// Do not read `.gitignore`.
    #[flag(long)]
    no_ignore_vcs: bool,
    /// Read `.gitignore` also outside a repository.
    #[flag(long)]
    no_require_git: bool,
    /// Once is --no-ignore; twice adds --hidden; three times adds binary files.
    #[flag(short = 'u', long)]
    unrestricted: Vec<Mark>,
    /// Treat binary files as text.
    #[flag(short = 'a', long)]
    text: bool,
    /// Follow symbolic links.
    #[flag(short = 'L', long)]
    follow: bool,
    /// Go at most N levels down.
    #[flag(short = 'd', long, long = "maxdepth", value = "N", default = usize::MAX)]
    max_depth: usize,
    /// Skip files larger than SIZE.
    #[flag(long, value = "SIZE")]
    max_filesize: Option<BString>,
    /// Order files by path or by when they were modified.
    #[flag(long, value = "KEY")]
    sort: Option<BString>,
    /// Like --sort, backwards.
    #[flag(long, value = "KEY")]
    sortr: Option<BString>,
    /// Only list the files that would be searched.
    #[flag(long)]
    files: bool,
    /// Print only the names of files with a selected line.
    #[flag(short = 'l', long)]
    files_with_matches: Mark,
    /// Print only the names of files with none.
    #[flag(long)]
    files_without_match: Mark,
    /// Print only how many lines were selected.
    #[flag(short = 'c', long)]
    count: Mark,
    /// Print only how many matches there were.
    #[flag(long)]
    count_matches: Mark,
    /// Print counts of 0 too.
    #[flag(long)]
    include_zero: bool,
    /// Print nothing, and stop at the first selected line.
    #[flag(short = 'q', long)]
    quiet: bool,
    /// Print each match on a line of its own.
    #[flag(short = 'o', long)]
    only_matching: bool,
    /// Print TEXT for each match; `$1` and `$name` are its groups.
    #[flag(short = 'r', long, value = "TEXT")]
    replace: Option<BString>,
    /// Print the lines that are not selected too.
    #[flag(long)]
    passthru: bool,
    /// Also print NUM lines after each selected one.
    #[flag(short = 'A', long, value = "NUM")]
    after_context: Option<usize>,
    /// Also print NUM lines before.
    #[flag(short = 'B', long, value = "NUM")]
    before_context: Option<usize>,
    /// Both.
    #[flag(short = 'C', long, value = "NUM")]
    context: usize,
    /// Print SEP between groups of context.
    #[flag(long, value = "SEP", default = "--".into())]
    context_separator: BString,
    /// Print nothing between groups of context.
    #[flag(long)]
    no_context_separator: bool,
    /// Print line numbers.
    #[flag(short = 'n', long)]
    line_number: Mark,
    /// Print no line numbers.
    #[flag(short = 'N', long)]
    no_line_number: Mark,
    /// Print the column of the first match.
    #[flag(long)]
    column: bool,
    /// Print byte offsets.
    #[flag(short = 'b', long)]
    byte_offset: bool,
    /// Print name, line and column for every match.
    #[flag(long)]
    vimgrep: bool,
    /// Always print file names.
    #[flag(short = 'H', long)]
    with_filename: Mark,
    /// Never print file names.
    #[flag(short = 'I', long)]
    no_filename: Mark,
    /// Print each name once, above its lines.
    #[flag(long)]
    heading: Mark,
    /// Undo --heading.
    #[flag(long)]
    no_heading: Mark,
    /// End file names with NUL.
    #[flag(short = '0', long)]
    null: bool,
    /// Drop the blanks that begin lines.
    #[flag(long)]
    trim: bool,
    /// Leave out the text of lines longer than NUM bytes.
    #[flag(short = 'M', long, value = "NUM")]
    max_columns: usize,
    /// Print JSON Lines, without statistics.
    #[flag(long)]
    json: bool,
    /// Highlight matches: never, always or auto.
    #[flag(long, value = "WHEN")]
    color: Option<BString>,
    /// The same as --color=always --heading -n.
    #[flag(short = 'p', long)]
    pretty: Mark,
    /// End with counts of matches, lines and files.
    #[flag(long)]
    stats: bool,
    /// Say nothing about files that cannot be read.
    #[flag(long)]
    no_messages: bool,
    /// Do not go into a directory on another file system, such as a mount.
    #[flag(long)]
    one_file_system: bool,
    /// Accepted: output is never held back, files are always in order, and no configuration is read.
    #[flag(
        long = "line-buffered",
        long = "sort-files",
        long = "no-config",
        long = "no-ignore-global",
        long = "no-ignore-exclude",
        long = "block-buffered",
        long = "auto-hybrid-regex",
        long = "no-ignore-messages",
        long = "mmap",
        long = "no-mmap"
    )]
    _always_so: bool,
    /// Accepted: there is one thread.
    #[flag(short = 'j', long, value = "NUM")]
    _threads: usize,
    /// Make every -g ignore case.
    #[flag(long)]
    glob_case_insensitive: bool,
    /// Also skip what FILE lists, unless an ignore file says otherwise.
    #[flag(long, value = "FILE")]
    ignore_file: Vec<BString>,
    /// Do not read `.ignore` and `.rgignore`.
    #[flag(long)]
    no_ignore_dot: bool,
    /// Search binary files too.
    #[flag(long)]
    binary: bool,
    /// Search inside files that gzip, bzip2 or xz made.
    #[flag(short = 'z', long)]
    search_zip: bool,
    /// With -M, show the start of long lines.
    #[flag(long)]
    max_columns_preview: bool,
    /// Put SEP after the name and numbers of a selected line.
    #[flag(long, value = "SEP", default = ":".into())]
    field_match_separator: BString,
    /// The same for context.
    #[flag(long, value = "SEP", default = "-".into())]
    field_context_separator: BString,
    /// Let `$` match before a carriage return that ends a line.
    #[flag(long)]
    crlf: bool,
    /// Read files as ENCODING. `auto` takes UTF-16 by its byte order mark, and `none` does not.
    #[flag(short = 'E', long, value = "ENCODING", default = "auto".into())]
    encoding: BString,
    /// Search what COMMAND prints when given each file's name.
    #[flag(long, value = "COMMAND")]
    pre: Option<BString>,
    /// Use the `default`, `auto` or `pcre2` syntax.
    #[flag(long, value = "NAME", default = "default".into())]
    engine: BString,
    #[operands(value = "PATH")]
    operands: Vec<BString>,
}

#[derive(Clone, Copy, PartialEq)]
enum Report {
    Lines,
    Count,
    CountMatches,
    Name { if_selected: bool },
}

impl Command for Rg {
    async fn run(mut self, cx: &Context) -> Result {
        if !self.invert_match && !self.passthru {
            cx.skim_files();
        }
        let choices = [("never", false), ("auto", false), ("always", true), ("ansi", true)];
        let color = self
            .color
            .as_ref()
            .map_or(Ok(self.pretty.is_set()), |when| guest_toolkit::args::choose("--color", when, &choices))?;
        (self.heading, self.line_number) = (self.heading.max(self.pretty), self.line_number.max(self.pretty));
        let engines = [("default", false), ("auto", false), ("pcre2", true)];
        self.pcre2 |= guest_toolkit::args::choose("--engine", &self.engine, &engines)?;
        if self.type_list {
            types::ALL.iter().for_each(|(names, globs)| {
                names.split(' ').for_each(|name| writeln!(cx.stdout, "{name}: {}", globs.replace(' ', ", ")))
            });
            return Ok(());
        }
        let criteria = if self.files { None } else { Some(self.criteria(cx).await?) };
        let candidates = select::candidates(cx, &self).await?;
        let is_one_file = self.operands.len() < 2 && candidates.iter().all(|candidate| candidate.is_named);
        let mut printer =
            Printer::new(&cx.stdout, &self, criteria.as_ref().map(|criteria| &*criteria.regex), is_one_file, color);
        let mut has_found = false;
        for candidate in &candidates {
            printer.begin_file(if candidate.name == b"-" { b"<stdin>" } else { &candidate.name });
            has_found |= match &criteria {
                Some(criteria) => self.search(cx, criteria, candidate, &mut printer).await?,
                None => printer.name_alone(),
            };
            if has_found && self.quiet && !self.stats {
                return Err(Error::exit(0));
            }
            cx.stdout.drain().await?;
        }
        self.stats.then(|| printer.stats());
        if self.operands.is_empty() && candidates.is_empty() && !self.files {
            fail!("No files were searched, which means ripgrep probably applied a filter you didn't expect.");
        }
        cx.set_status(cx.status().max(u8::from(!has_found)));
        Ok(())
    }
}

impl Rg {
    async fn criteria(&mut self, cx: &Context) -> Result<Criteria> {
        if self.regexp.is_empty() && self.file.is_empty() {
            if self.operands.is_empty() {
                fail!("ripgrep requires at least one pattern to execute a search");
            }
            self.regexp.push(self.operands.remove(0));
        }
        for name in &self.file {
            self.regexp.extend(operands::open(cx, name)?.read_to_end().await?.lines().map(BString::from));
        }
        let patterns = self.regexp.iter().map(|pattern| self.in_perl_syntax(pattern)).collect::<Result<Vec<_>>>()?;
        let has_capital = |pattern: &BString| {
            pattern
                .chars()
                .zip(" ".chars().chain(pattern.chars()))
                .any(|(own, before)| own.is_uppercase() && before != '\\')
        };
        let cases = [
            (self.ignore_case, true),
            (self.case_sensitive, false),
            (self.smart_case, !self.regexp.iter().any(has_capital)),
        ];
        let flags = Flags {
            ignore_case: Mark::last(cases).unwrap_or(false),
            per_line: !self.multiline,
            multi_line: true,
            dot_all: self.multiline_dotall,
            whole_word: self.word_regexp,
            whole_line: self.line_regexp,
            class_operations: !self.pcre2,
            crlf: self.crlf,
            ..Flags::default()
        };
        let regex = Regex::any_of(
            &patterns.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            if self.fixed_strings { Syntax::Fixed } else { Syntax::Perl },
            flags,
        );
        let context = |own: Option<usize>| if self.passthru { usize::MAX } else { own.unwrap_or(self.context) };
        Ok(Criteria {
            regex: regex.context("regex parse error")?.into(),
            terminator: b'\n',
            invert: self.invert_match,
            spans_lines: self.multiline,
            counts_lines: true,
            before: if self.passthru { 0 } else { context(self.before_context) },
            after: context(self.after_context),
        })
    }

    /// ripgrep's own syntax differs from Perl's in little that matters here.
    fn in_perl_syntax(&self, pattern: &[u8]) -> Result<Vec<u8>> {
        if self.fixed_strings || self.pcre2 {
            return Ok(pattern.to_vec());
        }
        let parts = pattern.split_str("\\\\");
        if !self.multiline && parts.clone().any(|part| part.contains_str("\\n") && !part.contains_str("[^")) {
            fail!("the literal \"\\n\" is not allowed in a regex; --multiline (or -U) lets matches cross lines");
        }
        let edges = [
            (r"\<", r"\b(?=\w)"),
            (r"\>", r"\b(?<=\w)"),
            (r"\b{start}", r"\b(?=\w)"),
            (r"\b{end}", r"\b(?<=\w)"),
            (r"\b{start-half}", r"(?<!\w)"),
            (r"\b{end-half}", r"(?!\w)"),
        ];
        let translate = |part: &[u8]| edges.iter().fold(part.to_vec(), |part, (own, perl)| part.replace(own, perl));
        Ok(bstr::join("\\\\", parts.map(translate)))
    }

    fn complain(&self, cx: &Context, name: &[u8], errno: Errno) {
        if self.no_messages {
            cx.set_status(2)
        } else {
            cx.report(format_args!("{}: {errno} (os error {})", name.as_bstr(), errno.number()))
        }
    }

    fn report(&self) -> Report {
        let names = [
            (self.files_with_matches, Report::Name { if_selected: true }),
            (self.files_without_match, Report::Name { if_selected: false }),
        ];
        let counts = [
            (self.count, if self.only_matching || self.multiline { Report::CountMatches } else { Report::Count }),
            (self.count_matches, Report::CountMatches),
        ];
        Mark::last(names.into_iter().chain(counts)).unwrap_or(if self.quiet { names[0].1 } else { Report::Lines })
    }

    /// Returns whether the file is one that was looked for.
    async fn search(
        &self,
        cx: &Context,
        criteria: &Criteria,
        candidate: &Candidate,
        printer: &mut Printer<'_>,
    ) -> Result<bool> {
        let Ok(mut input) = cx.reader(&candidate.name).map_err(|errno| self.complain(cx, &candidate.name, errno))
        else {
            return Ok(false);
        };
        let unpackers =
            [(".gz", "gzip"), (".tgz", "gzip"), (".bz2", "bzip2"), (".tbz2", "bzip2"), (".xz", "xz"), (".txz", "xz")];
        let unpacker = unpackers.iter().find(|it| self.search_zip && candidate.name.ends_with_str(it.0));
        let mut filters = Vec::new();
        if let Some(command) = self.pre.as_ref().filter(|command| !command.is_empty() && candidate.name != b"-") {
            filters.push(pass_through(cx, &mut input, &[command, &candidate.name])?);
        } else if let Some((_, command)) = unpacker {
            pass_through(cx, &mut input, &[command.as_bytes(), b"-d"])?;
        }
        input.fill().await?;
        let encoding: Option<&[u8]> = match (&self.encoding[..], marked_text::mark(input.buffered())) {
            (b"none", _) => None,
            (_, Some((marked, _))) if marked != UTF_8 => Some(b"UTF-16"),
            (b"auto" | b"utf-8" | b"utf8" | b"UTF-8", _) => None,
            // As in browsers, these names mean the encoding that extends them.
            (name, _)
                if ["latin1", "iso-8859-1", "ascii", "us-ascii"]
                    .iter()
                    .any(|it| name.eq_ignore_ascii_case(it.as_bytes())) =>
            {
                Some(b"CP1252")
            }
            (name, _) => Some(name),
        };
        if let Some(encoding) = encoding {
            let converter = pass_through(cx, &mut input, &[b"iconv", b"-c", b"-f", encoding, b"-t", b"UTF-8"])?;
            if !input.fill().await? {
                filters.push(converter);
            }
        }
        while self.multiline && input.fill().await? {}
        let mark = marked_text::mark(input.buffered()).filter(|(marked, _)| *marked == UTF_8);
        input.consume(mark.map_or(0, |(_, length)| length));
        let first_nul = memchr::memchr(0, input.buffered()).filter(|_| !self.text);
        if first_nul.is_some() && !candidate.is_named && self.unrestricted.len() < 3 && !self.binary {
            return Ok(false);
        }
        let report = self.report();
        let limit =
            if matches!(report, Report::Name { .. }) && !self.stats { self.max_count.min(1) } else { self.max_count };
        let wants_lines =
            report == Report::CountMatches || self.stats || (report == Report::Lines && first_nul.is_none());
        let mut scan = Scan::new(criteria, limit, wants_lines.then_some(printer));
        scan.after_left = if self.passthru { usize::MAX } else { 0 };
        while !scan.is_done()
            && let Some(block) =
                if self.multiline { input.next_chunk().await? } else { input.next_lines(b'\n').await? }
        {
            scan.block(block)?;
            cx.tick(guest_regex::take_work()).await;
            cx.stdout.drain().await?;
        }
        let selected = scan.selected;
        // One that was not read to its end is killed by the closed pipe, which is no failure.
        drop(input);
        for filter in filters {
            if matches!(filter.wait().await.status(), 1..128) {
                cx.report(format_args!("{}: could not be converted", candidate.name.as_bstr()));
            }
        }
        printer.tally(selected);
        match (report, first_nul) {
            (Report::Name { if_selected }, _) => return Ok(if_selected == (selected > 0) && printer.name_alone()),
            (Report::Count, _) => printer.count(selected),
            (Report::CountMatches, _) => printer.count(printer.match_count),
            (Report::Lines, Some(offset)) if selected > 0 => printer.binary_note(offset),
            (Report::Lines, _) => printer.end_file(),
        }
        Ok(selected > 0)
    }
}

/// Makes `input` read what a command makes of it.
fn pass_through(cx: &Context, input: &mut Reader, words: &[&[u8]]) -> Result<Process> {
    let (child, (from_pipe, to_pipe)) = (cx.fork()?, cx.pipe());
    input.give_back();
    child.set_file(0, input.file().clone())?;
    child.set_file(1, to_pipe)?;
    let name = words.first().copied().unwrap_or_default();
    child.start_program(words.iter().map(|word| word.to_vec()).collect()).context(name.as_bstr())?;
    *input = Reader::new(from_pipe, input.name());
    Ok(child)
}
