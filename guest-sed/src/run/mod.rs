//! The editing cycle: read a line, run the script on it, print it.

use guest_toolkit::prelude::*;

use crate::script::{Action, Address, Condition, RangeEnd, Script, Selector};
use guest_regex::{Captures, Regex};
use output::{Output, Rewrite};
use select::RangeState;
use std::borrow::Cow;

mod edit;
mod input;
mod output;
mod select;

pub struct Settings {
    pub quiet: bool,
    pub terminator: u8,
    pub separate: bool,
    /// The suffix for backups, which may be empty.
    pub in_place: Option<BString>,
    pub follow_symlinks: bool,
    pub line_length: usize,
    pub unbuffered: bool,
}

/// The pattern space or the hold space.
#[derive(Clone)]
struct Space {
    text: Vec<u8>,
    /// False for a last line that had no newline, which is printed without one.
    is_terminated: bool,
}

impl Space {
    fn new() -> Space {
        Space { text: Vec::new(), is_terminated: true }
    }

    fn take_in(&mut self, other: &Space, joiner: Option<u8>, cx: &Context) -> Result {
        if joiner.is_none() {
            self.text.clear();
        }
        reserve(&mut self.text, other.text.len() + 1)?;
        cx.spend(cost_of_copy(&other.text));
        self.text.extend(joiner);
        self.is_terminated = other.is_terminated;
        self.text.extend_from_slice(&other.text);
        Ok(())
    }

    fn print(&self, output: &mut Output, terminator: u8, only_first_line: bool) {
        match only_first_line.then(|| memchr::memchr(terminator, &self.text)).flatten() {
            Some(end) => output.line(&self.text[..end], terminator, true),
            None => output.line(&self.text, terminator, self.is_terminated),
        }
    }
}

const OUT_OF_MEMORY: &str =
    "memory exhausted (the sandbox's memory limit is reached); look for a loop that keeps adding text";

/// A script can make these grow for ever. That must end `sed`, and not the run.
#[inline]
fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result {
    if items.try_reserve(more).is_err() { fail!("{OUT_OF_MEMORY}") } else { Ok(()) }
}

fn cost_of_copy(text: &[u8]) -> u32 {
    (text.len() / 256) as u32
}

/// What is written when the cycle ends.
enum Appendix<'a> {
    Text(Cow<'a, [u8]>),
    File(&'a [u8]),
}

/// How a cycle ends.
enum End {
    Print,
    Delete,
    /// Run the script again without reading.
    Restart,
    Quit {
        print: bool,
        status: u8,
    },
}

/// What the script asks about its input, which is tracked only then.
struct Needs {
    last_line: bool,
    file_name: bool,
}

pub struct Editor<'a> {
    cx: &'a Context,
    script: &'a Script,
    settings: &'a Settings,
    needs: Needs,
    /// The files that are not yet opened.
    names: &'a [BString],
    input: Option<Reader>,
    rewrite: Option<Rewrite>,
    output: Output<'a>,
    written_files: Vec<Output<'a>>,
    read_files: Vec<Option<Reader>>,
    file_name: Vec<u8>,
    line_number: u64,
    is_last_line: bool,
    pattern: Space,
    hold: Space,
    spare: Vec<u8>,
    /// How long the pattern space was when there was last found to be room for a copy.
    printable_length: usize,
    captures: Captures,
    last_regex: Option<&'a Regex>,
    has_replaced: bool,
    /// One for each instruction.
    ranges: Vec<RangeState>,
    appendices: Vec<Appendix<'a>>,
}

impl<'a> Editor<'a> {
    pub fn new(cx: &'a Context, script: &'a Script, settings: &'a Settings, names: &'a [BString]) -> Result<Self> {
        let create = |name: &Vec<u8>| {
            let file = (name != b"/dev/stdout").then(|| cx.create(name)).transpose();
            Ok(Output::new(cx, file.context(format_args!("couldn't open file {}", name.as_bstr()))?))
        };
        let names_last_line = |selector: &Selector| {
            matches!(
                selector,
                Selector::One(Address::Last)
                    | Selector::Range(Address::Last, _)
                    | Selector::Range(_, RangeEnd::At(Address::Last))
            )
        };
        let needs = Needs {
            last_line: script.instructions.iter().any(|instruction| names_last_line(&instruction.selector)),
            file_name: script.instructions.iter().any(|instruction| matches!(instruction.action, Action::FileName)),
        };
        let mut editor = Editor {
            cx,
            script,
            settings,
            needs,
            names,
            input: None,
            rewrite: None,
            output: Output::new(cx, None),
            written_files: script.written_files.iter().map(create).collect::<Result<_>>()?,
            read_files: Vec::new(),
            file_name: Vec::new(),
            line_number: 0,
            is_last_line: false,
            pattern: Space::new(),
            hold: Space::new(),
            spare: Vec::new(),
            printable_length: 0,
            captures: Captures::default(),
            last_regex: None,
            has_replaced: false,
            ranges: Vec::new(),
            appendices: Vec::new(),
        };
        editor.rewind();
        Ok(editor)
    }

    /// Forgets what depends on the place in the input.
    fn rewind(&mut self) {
        self.line_number = 0;
        self.hold = Space::new();
        self.ranges =
            self.script.instructions.iter().map(|instruction| RangeState::initial(&instruction.selector)).collect();
        self.read_files = self.script.read_files.iter().map(|name| self.cx.reader(name).ok()).collect();
    }

    pub async fn run(&mut self) -> Result {
        let mut end = End::Delete;
        loop {
            if !matches!(end, End::Restart) {
                self.pattern.text.clear();
                self.has_replaced = false;
                if !self.read_buffered_line() && !self.read_line().await? {
                    return Ok(());
                }
            }
            end = self.cycle().await?;
            if matches!(end, End::Print | End::Quit { print: true, .. }) {
                self.print_unless_quiet();
            }
            if !self.appendices.is_empty() && !matches!(end, End::Restart | End::Quit { print: false, .. }) {
                self.write_appendices().await?;
            }
            if let End::Quit { print, status } = end {
                if print {
                    self.output.text(b"");
                }
                self.cx.set_status(if self.cx.status() == 0 { status } else { self.cx.status() });
                return self.close_input().await;
            }
        }
    }

    fn print_unless_quiet(&mut self) {
        if !self.settings.quiet {
            self.pattern.print(&mut self.output, self.settings.terminator, false);
        }
    }

    async fn cycle(&mut self) -> Result<End> {
        let (script, terminator, mut next) = (self.script, self.settings.terminator, 0);
        loop {
            if self.output.writer().is_full() {
                self.output.writer().flush().await?;
            }
            let Some(instruction) = script.instructions.get(next) else { return Ok(End::Print) };
            let may_read = if instruction.ignores_text() { 0 } else { self.pattern.text.len().min(1 << 16) };
            if self.cx.spend(1 + may_read as u32 / 64 + guest_regex::take_work()) {
                self.cx.yield_now().await;
            }
            let (index, is_selected) = (next, self.selects(&instruction.selector, next)? != instruction.negated);
            next += 1;
            match &instruction.action {
                Action::Block { end } if !is_selected => next = *end,
                _ if !is_selected => {}
                Action::Jump { condition, target } if self.holds(*condition) => {
                    next = *target;
                    self.require_room_to_loop()?;
                }
                Action::Get { append } => self.pattern.take_in(&self.hold, append.then_some(terminator), self.cx)?,
                Action::Hold { append } => self.hold.take_in(&self.pattern, append.then_some(terminator), self.cx)?,
                Action::Substitute(command) if self.substitute(command).await? => {
                    if command.execute {
                        self.execute_pattern().await?;
                    }
                    if command.print {
                        self.pattern.print(&mut self.output, terminator, false);
                    }
                    if let Some(file) = command.file {
                        self.write_to_file(file, false).await?;
                    }
                }
                Action::Next { append } if !self.next_line(*append).await? => return Ok(End::Print),
                Action::Execute(command) if command.is_empty() => self.execute_pattern().await?,
                Action::Execute(command) => {
                    let text = self.shell_output(command).await?;
                    self.output.text(&text);
                }
                Action::PrependFile(name) => self.copy_file(name).await?,
                Action::ReadLine { file } => self.append_line_of(*file).await,
                Action::Write { file, first_line } => self.write_to_file(*file, *first_line).await?,
                action if let Some(end) = self.perform(action, index) => return Ok(end),
                _ => {}
            }
        }
    }

    /// For what the next pass may append, and for printing the pattern space if that has grown by much.
    fn require_room_to_loop(&mut self) -> Result {
        let (length, last) = (self.pattern.text.len(), self.printable_length);
        if length > last + last / 4 {
            self.printable_length = length;
            if !self.cx.has_room_for(length + length / 4) {
                fail!("{OUT_OF_MEMORY}");
            }
        }
        if self.appendices.is_empty() { Ok(()) } else { reserve(&mut self.appendices, self.script.instructions.len()) }
    }

    fn holds(&mut self, condition: Condition) -> bool {
        match condition {
            Condition::Always => true,
            Condition::Replaced => std::mem::take(&mut self.has_replaced),
            Condition::NotReplaced => !std::mem::take(&mut self.has_replaced),
        }
    }

    /// Does an action that never waits, and says if that ends the cycle.
    #[inline]
    fn perform(&mut self, action: &'a Action, index: usize) -> Option<End> {
        let terminator = self.settings.terminator;
        match action {
            Action::Append(text) => self.appendices.push(Appendix::Text(text.into())),
            Action::ReadFile(name) => self.appendices.push(Appendix::File(name)),
            Action::Insert(text) => self.output.text(text),
            Action::Change(text) => {
                if self.script.instructions[index].negated || !matches!(self.ranges[index], RangeState::Open(_)) {
                    self.output.text(text);
                }
                return Some(End::Delete);
            }
            Action::Delete => return Some(End::Delete),
            Action::DeleteFirstLine => {
                let Some(end) = memchr::memchr(terminator, &self.pattern.text) else { return Some(End::Delete) };
                self.pattern.text.drain(..=end);
                return Some(End::Restart);
            }
            &Action::Quit { print, status } => return Some(End::Quit { print, status }),
            Action::FileName => self.output.line(&self.file_name, terminator, true),
            Action::LineNumber => self.output.line(self.line_number.to_string().as_bytes(), terminator, true),
            Action::List { width } => self.output.list(&self.pattern.text, width.unwrap_or(self.settings.line_length)),
            Action::Print { first_line } => self.pattern.print(&mut self.output, terminator, *first_line),
            Action::Exchange => std::mem::swap(&mut self.pattern, &mut self.hold),
            Action::Transliterate(mapping) => self.transliterate(mapping),
            Action::Clear => self.pattern.text.clear(),
            _ => {}
        }
        None
    }

    /// `n` and `N`. False if there is no next line.
    async fn next_line(&mut self, append: bool) -> Result<bool> {
        if !self.has_more(!self.settings.separate).await? {
            return Ok(false);
        }
        if append {
            self.pattern.text.push(self.settings.terminator);
        } else {
            self.print_unless_quiet();
            self.pattern.text.clear();
        }
        self.write_appendices().await?;
        self.has_replaced = false;
        Ok(self.read_buffered_line() || self.read_line().await?)
    }

    async fn append_line_of(&mut self, file: usize) {
        if let Some(input) = &mut self.read_files[file]
            && let Ok(Some(line)) = input.next_line(self.settings.terminator).await
        {
            self.appendices.push(Appendix::Text(line.to_vec().into()));
        }
    }

    async fn write_to_file(&mut self, file: usize, only_first_line: bool) -> Result {
        self.pattern.print(&mut self.written_files[file], self.settings.terminator, only_first_line);
        self.written_files[file].writer().flush().await
    }
}
