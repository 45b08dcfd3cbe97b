//! `pgrep` and `pkill`.

use guest_toolkit::prelude::*;

use super::ps::{command_line, command_name, parse_pids};
use guest_kernel::Signal;
use guest_regex::{Flags, Regex, Syntax};

/// Find the processes whose name matches PATTERN: `pgrep` lists them, and `pkill` signals them.
#[derive(Args)]
#[command(synopsis = "[OPTION]... PATTERN", failure = 2, number = "signal")]
pub struct Pgrep {
    /// Match the whole command line.
    #[flag(short = 'f', long)]
    full: bool,
    /// PATTERN must match all of it.
    #[flag(short = 'x', long)]
    exact: bool,
    /// Ignore case.
    #[flag(short = 'i', long)]
    ignore_case: bool,
    /// Only the children of these.
    #[flag(short = 'P', long, value = "PIDS")]
    parent: Vec<BString>,
    /// Print how many there are.
    #[flag(short = 'c', long)]
    count: bool,
    /// Print names too.
    #[flag(short = 'l', long)]
    list_name: bool,
    /// Print command lines too.
    #[flag(short = 'a', long)]
    list_full: bool,
    /// Send SIGNAL instead of TERM; `-9` does the same.
    #[flag(long, value = "SIGNAL", default = "TERM".into())]
    signal: BString,
    /// A signal by name, such as -TERM or -SIGHUP.
    #[flag(
        short = 'H',
        short = 'I',
        short = 'K',
        short = 'Q',
        short = 'S',
        short = 'T',
        short = 'U',
        value = "REST",
        implicit = ""
    )]
    named_signal: Option<BString>,
    #[operands(value = "PATTERN")]
    patterns: Vec<BString>,
}

impl Command for Pgrep {
    async fn run(self, cx: &Context) -> Result {
        let pattern: &[u8] = match &self.patterns[..] {
            [] if !self.parent.is_empty() => b".*",
            [pattern] => pattern,
            _ => return Err(Error::usage("exactly one pattern is needed")),
        };
        let flags = Flags { ignore_case: self.ignore_case, whole_line: self.exact, ..Flags::default() };
        let regex = Regex::new(pattern, Syntax::Extended, flags).context("regex error")?;
        let args = cx.args();
        let by_name = self
            .named_signal
            .as_ref()
            .and_then(|rest| args.iter().find(|arg| arg.starts_with(b"-") && arg.get(2..) == Some(rest)));
        let name = by_name.map_or(&self.signal[..], |option| &option[1..]);
        let signal = Signal::parse(name).ok_or_else(|| format!("Unknown signal \"{}\".", name.as_bstr()))?;
        let (parents, mut processes) = (parse_pids(&self.parent)?, cx.processes());
        processes.retain(|process| {
            let text = if self.full { command_line(process) } else { command_name(process) };
            process.pid() != cx.pid()
                && (parents.is_empty() || parents.contains(&process.parent_pid()))
                && regex.is_match(text.as_bytes()) == Ok(true)
        });
        for process in &processes {
            match (cx.name(), self.list_full, self.list_name) {
                ("pkill", ..) => process.signal(signal),
                _ if self.count => {}
                (_, true, _) => writeln!(cx.stdout, "{} {}", process.pid(), command_line(process)),
                (.., true) => writeln!(cx.stdout, "{} {}", process.pid(), command_name(process)),
                _ => writeln!(cx.stdout, "{}", process.pid()),
            }
        }
        if self.count {
            writeln!(cx.stdout, "{}", processes.len());
        }
        cx.set_status(u8::from(processes.is_empty()));
        Ok(())
    }
}
