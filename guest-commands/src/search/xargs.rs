//! `xargs`.
use std::task::Poll;

use guest_kernel::Exit;
use guest_text::escape::{Dialect, unescape};
use guest_toolkit::prelude::*;

/// The bytes in one command line, as on Linux.
pub const MAX_COMMAND_SIZE: usize = 128 * 1024;
/// What `-P 0` means, and the most that `-P` gives.
const MAX_PARALLEL: usize = 64;

/// Run COMMAND with more arguments, read from standard input.
#[derive(Args)]
#[command(synopsis = "[OPTION]... [COMMAND [ARGUMENT]...]", options_first = true)]
pub struct Xargs {
    /// Items end with NUL, and quotes are not special.
    #[flag(short = '0', long)]
    null: bool,
    /// Items end with CHARACTER, and quotes are not special.
    #[flag(short = 'd', long, value = "CHARACTER")]
    delimiter: Option<BString>,
    /// Read the items from FILE.
    #[flag(short = 'a', long, value = "FILE")]
    arg_file: Option<BString>,
    /// Stop at the item WORD.
    #[flag(short = 'E', value = "WORD")]
    end: Option<BString>,
    /// Like -E; without WORD, no item is special.
    #[flag(short = 'e', long, value = "WORD", implicit = "")]
    eof: Option<BString>,
    /// Run once for each line, putting it in place of MARK.
    #[flag(short = 'I', value = "MARK")]
    mark: Option<Placed<BString>>,
    /// Like -I, with {} as the default.
    #[flag(short = 'i', long, value = "MARK", implicit = "{}")]
    replace: Option<Placed<BString>>,
    /// Give each command at most NUM lines.
    #[flag(short = 'L', value = "NUM")]
    lines: Option<Placed<usize>>,
    /// Like -L, with 1 as the default.
    #[flag(short = 'l', long, value = "NUM", implicit = "1")]
    max_lines: Option<Placed<usize>>,
    /// Give each command at most NUM items.
    #[flag(short = 'n', long, value = "NUM")]
    max_args: Option<Placed<usize>>,
    /// Keep each command line within NUM bytes.
    #[flag(short = 's', long, value = "NUM", default = MAX_COMMAND_SIZE)]
    max_chars: usize,
    /// Fail if the items of -n or -L do not fit in that size.
    #[flag(short = 'x', long)]
    exit: bool,
    /// Run up to NUM commands at once; 0 means many.
    #[flag(short = 'P', long, value = "NUM", default = 1)]
    max_procs: usize,
    /// Give each running command a different number in the variable NAME.
    #[flag(long, value = "NAME")]
    process_slot_var: Option<BString>,
    /// Do not run COMMAND if there are no items.
    #[flag(short = 'r', long)]
    no_run_if_empty: bool,
    /// Print each command line to standard error.
    #[flag(short = 't', long)]
    verbose: bool,
    #[operands(value = "COMMAND", default = "echo")]
    command: Vec<BString>,
}

enum Grouping {
    Items(usize),
    Lines(usize),
    Replace(BString),
}

impl Xargs {
    fn grouping(&mut self, cx: &Context) -> Result<Grouping> {
        let replace = self.mark.take().or(self.replace.take()).map(|it| (it.mark, Grouping::Replace(it.value)));
        let lines = self.lines.take().or(self.max_lines.take()).map(|it| (it.mark, Grouping::Lines(it.value)));
        let items =
            self.max_args.take().filter(|it| it.value != 1 || replace.as_ref().is_none_or(|(mark, _)| *mark > it.mark));
        let choices: Vec<_> =
            [replace, lines, items.map(|it| (it.mark, Grouping::Items(it.value)))].into_iter().flatten().collect();
        if choices.len() > 1 {
            cx.warn("warning: options -I, -L and -n are mutually exclusive; the last one counts");
        }
        match Mark::last(choices).unwrap_or(Grouping::Items(usize::MAX)) {
            Grouping::Items(0) | Grouping::Lines(0) => Err(Error::usage("value 0 for -n or -L option should be >= 1")),
            Grouping::Replace(mark) if mark.is_empty() => Err(Error::usage("the mark of -I cannot be empty")),
            grouping => Ok(grouping),
        }
    }

    fn delimiter(&self) -> Result<Option<u8>> {
        let Some(text) = &self.delimiter else { return Ok(self.null.then_some(0)) };
        let mut decoded = Vec::new();
        unescape(text, Dialect::PrintfFormat, &mut decoded);
        let [byte] = decoded[..] else {
            fail!("Invalid input delimiter specification {text}: it must be a single character")
        };
        Ok(Some(byte))
    }

    async fn feed(&self, grouping: &Grouping, runner: &mut Runner<'_>) -> Result {
        let name = self.arg_file.clone().unwrap_or("-".into());
        let mut input = runner.cx.reader(&name).context(format!("Cannot open input file {}", quote(&name)))?;
        let (delimiter, base_size) = (self.delimiter()?, self.command.iter().map(|word| word.len() + 1).sum::<usize>());
        let (mut batch, mut size, mut lines) = (Vec::new(), base_size, 0);
        'input: while let Some(line) = input.next_line(delimiter.unwrap_or(b'\n')).await? {
            let (items, problem) = match delimiter {
                Some(delimiter) => (vec![line.strip_suffix(&[delimiter]).unwrap_or(line).to_vec()], None),
                None => split_words(line, !matches!(grouping, Grouping::Replace(_))),
            };
            // A blank at the end of a line joins it to the next.
            lines +=
                usize::from(!items.is_empty() && (delimiter.is_some() || !matches!(line, [.., b' ' | b'\t', b'\n'])));
            for item in items {
                if delimiter.is_none() && self.end.iter().chain(&self.eof).any(|word| !word.is_empty() && *word == item)
                {
                    break 'input;
                }
                if let Grouping::Replace(mark) = grouping {
                    let arguments = self.command[1..].iter().map(|word| word.replace(mark, &item));
                    runner.start([self.command[0].to_vec()].into_iter().chain(arguments).collect()).await?;
                    continue;
                }
                if size + item.len() >= self.max_chars {
                    if batch.is_empty() || (self.exit && !matches!(grouping, Grouping::Items(usize::MAX))) {
                        fail!("argument line too long");
                    }
                    size = runner.start_with(&mut batch).await.map(|()| base_size)?;
                }
                size += item.len() + 1;
                batch.push(item);
                if matches!(grouping, Grouping::Items(most) if *most == batch.len()) {
                    size = runner.start_with(&mut batch).await.map(|()| base_size)?;
                }
            }
            if problem.is_some() || matches!(grouping, Grouping::Lines(most) if *most == lines) {
                if !batch.is_empty() {
                    runner.start_with(&mut batch).await?;
                }
                (size, lines) = problem.map_or(Ok((base_size, 0)), Err)?;
            }
        }
        let runs_anyway = !runner.has_started && !self.no_run_if_empty && !matches!(grouping, Grouping::Replace(_));
        if runs_anyway || !batch.is_empty() { runner.start_with(&mut batch).await } else { Ok(()) }
    }
}

impl Command for Xargs {
    async fn run(mut self, cx: &Context) -> Result {
        let grouping = self.grouping(cx)?;
        let slots = vec![None; if self.max_procs == 0 { MAX_PARALLEL } else { self.max_procs.min(MAX_PARALLEL) }];
        let mut runner = Runner { cx, options: &self, slots, has_started: false };
        let mut result = self.feed(&grouping, &mut runner).await;
        while runner.slots.iter().any(Option::is_some) {
            result = result.and(runner.reap().await.map(drop));
        }
        result
    }
}

/// The items of a line, with quotes removed, and a complaint if one is left open.
fn split_words(line: &[u8], at_blanks: bool) -> (Vec<Vec<u8>>, Option<String>) {
    let (mut words, mut word) = (Vec::new(), None::<Vec<u8>>);
    let mut rest = line.trim_ascii_start();
    while let [byte, tail @ ..] = rest {
        rest = tail;
        match byte {
            b'\n' => words.extend(word.take()),
            b' ' | b'\t' if at_blanks => words.extend(word.take()),
            b'\\' => word.get_or_insert_default().extend(rest.split_off_first()),
            b'"' | b'\'' => {
                let Some((quoted, tail)) = rest.split_once_str(&[*byte]) else {
                    let kind = if *byte == b'"' { "double" } else { "single" };
                    return (
                        words,
                        Some(format!(
                            "unmatched {kind} quote; by default quotes are special to xargs unless you use the -0 option"
                        )),
                    );
                };
                word.get_or_insert_default().extend_from_slice(quoted);
                rest = tail;
            }
            _ => word.get_or_insert_default().push(*byte),
        }
    }
    words.extend(word);
    (words, None)
}

struct Runner<'a> {
    cx: &'a Context,
    options: &'a Xargs,
    slots: Vec<Option<Process>>,
    has_started: bool,
}

impl Runner<'_> {
    async fn start_with(&mut self, batch: &mut Vec<Vec<u8>>) -> Result {
        self.start(self.options.command.iter().map(|word| word.to_vec()).chain(batch.drain(..)).collect()).await
    }

    async fn start(&mut self, words: Vec<Vec<u8>>) -> Result {
        self.has_started = true;
        let slot = match self.slots.iter().position(Option::is_none) {
            Some(free) => free,
            None => self.reap().await?,
        };
        if self.options.verbose {
            self.cx.write_stderr(
                words.iter().map(|word| quote_if_needed(word).to_string()).collect::<Vec<_>>().join(" ") + "\n",
            );
        }
        let child = self.cx.fork()?;
        if self.options.arg_file.is_none() {
            child.set_file(0, self.cx.open(b"/dev/null")?)?;
        }
        if let Some(name) = &self.options.process_slot_var {
            let mut environment = child.env();
            environment.set(name.to_vec(), slot.to_string());
            child.set_env(environment);
        }
        let status = |errno| if errno == Errno::NotFound { 127 } else { 126 };
        let start = crate::common::launch::start_of(&words);
        let reason = |errno| crate::common::launch::reason(self.cx, &start, errno);
        child
            .start_program(words)
            .map_err(|errno| Error::Status(status(errno), format!("{}: {}", self.options.command[0], reason(errno))))?;
        self.slots[slot] = Some(child);
        Ok(())
    }

    /// Waits for any command to end, and returns its slot.
    async fn reap(&mut self) -> Result<usize> {
        let ended = |(slot, child): (usize, &Option<Process>)| match child.as_ref()?.poll_exit() {
            Poll::Ready(exit) => Some((slot, exit)),
            Poll::Pending => None,
        };
        let (slot, exit) =
            std::future::poll_fn(|_| self.slots.iter().enumerate().find_map(ended).map_or(Poll::Pending, Poll::Ready))
                .await;
        self.slots[slot] = None;
        let name = &self.options.command[0];
        match exit {
            Exit::Code(0) => {}
            Exit::Code(255) => return Err(Error::Status(124, format!("{name}: exited with status 255; aborting"))),
            Exit::Code(_) => self.cx.set_status(123),
            killed => {
                return Err(Error::Status(125, format!("{name}: terminated by signal {}", killed.status() - 128)));
            }
        }
        Ok(slot)
    }
}
