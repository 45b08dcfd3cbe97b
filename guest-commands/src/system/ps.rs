//! `ps`.

use guest_toolkit::prelude::*;

use crate::common::{accounts, number};

/// List the sandbox's processes. `ps aux` and `ps -ef` work; memory and processor time are not tracked.
#[derive(Args)]
#[command(synopsis = "[OPTION]... [aux] [PID]...")]
pub struct Ps {
    /// List all, at full width, which is the default.
    #[flag(short = 'e', short = 'A', short = 'a', short = 'x', short = 'w')]
    _all: bool,
    /// Show the user, the parent and the arguments.
    #[flag(short = 'f')]
    full: bool,
    /// List only these.
    #[flag(short = 'p', long, value = "PIDS")]
    pid: Vec<BString>,
    /// List only the children of these.
    #[flag(long, value = "PIDS")]
    ppid: Vec<BString>,
    /// Show these of pid, ppid, pgid, user, stat, comm and args. `NAME=` has no heading.
    #[flag(short = 'o', long, value = "LIST")]
    format: Vec<String>,
    /// Order by this column, backwards after a `-`.
    #[flag(long, value = "COLUMN", default = "pid".into())]
    sort: String,
    /// Print no headings.
    #[flag(long)]
    no_headers: bool,
    #[operands(value = "PID")]
    operands: Vec<BString>,
}

struct Column<'a> {
    heading: &'a str,
    /// Negative to align left.
    width: isize,
    value: fn(&Process) -> String,
}

pub fn command_name(process: &Process) -> String {
    process.args().first().map_or("bash".into(), |name| path::basename(name).to_str_lossy().into())
}

pub fn command_line(process: &Process) -> String {
    bstr::join(" ", process.args().iter()).to_str_lossy().into()
}

fn column(item: &str) -> Result<Column<'_>> {
    let (name, own_heading) = item.split_once('=').map_or((item, None), |(name, heading)| (name, Some(heading)));
    let (heading, width, value): (_, _, fn(&Process) -> String) = match name {
        "pid" => ("PID", 7, |process| process.pid().to_string()),
        "ppid" => ("PPID", 7, |process| process.parent_pid().to_string()),
        "pgid" => ("PGID", 7, |process| process.group().to_string()),
        "user" => ("USER", -8, |_| accounts::name_of(guest_kernel::USER_ID).into()),
        "stat" | "state" => ("STAT", -4, |_| "S".into()),
        "tty" => ("TTY", -8, |_| "?".into()),
        "time" => ("TIME", 8, |_| "00:00:00".into()),
        "%cpu" | "%mem" | "vsz" | "rss" | "c" => ("", 4, |_| "0".into()),
        "start" => ("START", -5, |_| "?".into()),
        "comm" => ("COMMAND", -15, command_name),
        "args" | "command" => ("COMMAND", 0, command_line),
        "cmd" => ("CMD", 0, command_line),
        _ => return Err(Error::Usage(format!("unknown user-defined format specifier \"{name}\""))),
    };
    Ok(Column { heading: own_heading.unwrap_or(if heading.is_empty() { name } else { heading }), width, value })
}

impl Command for Ps {
    async fn run(self, cx: &Context) -> Result {
        let (pids, styles): (Vec<_>, Vec<_>) =
            self.operands.iter().cloned().partition(|word| number::whole(word).is_some());
        if styles.iter().any(|style| style.find_not_byteset("auxw").is_some()) {
            return Err(Error::usage("unsupported option"));
        }
        let format = match (self.format.join(","), styles.iter().any(|style| style.contains(&b'u'))) {
            (own, _) if !own.is_empty() => own,
            (_, true) => "user,pid,%cpu=%CPU,%mem=%MEM,vsz=VSZ,rss=RSS,tty,stat,start,time,args".into(),
            _ if self.full => "user=UID,pid,ppid,c=C,start=STIME,tty,time,cmd".into(),
            _ => "pid,tty,time,comm=CMD".into(),
        };
        let columns = format.split([',', ' ']).map(column).collect::<Result<Vec<_>>>()?;
        let (pids, parents) = (parse_pids(&[pids, self.pid].concat())?, parse_pids(&self.ppid)?);
        let mut processes = cx.processes();
        processes.retain(|process| {
            (pids.is_empty() && parents.is_empty())
                || pids.contains(&process.pid())
                || parents.contains(&process.parent_pid())
        });
        let key = column(self.sort.trim_start_matches(['+', '-']))?.value;
        processes.sort_by_cached_key(|process| (key(process).parse::<u32>().ok(), key(process)));
        if self.sort.starts_with('-') {
            processes.reverse();
        }
        if !self.no_headers && columns.iter().any(|column| !column.heading.is_empty()) {
            print_row(cx, &columns, |column| column.heading.into());
        }
        processes.iter().for_each(|process| print_row(cx, &columns, |column| (column.value)(process)));
        cx.set_status(u8::from(processes.is_empty()));
        Ok(())
    }
}

pub fn parse_pids(lists: &[BString]) -> Result<Vec<u32>> {
    let pids = lists.iter().flat_map(|list| list.split(|byte| b", ".contains(byte))).map(u32::from_arg);
    pids.collect::<Result<_, _>>().map_err(|_| Error::usage("process ID list syntax error"))
}

fn print_row(cx: &Context, columns: &[Column], text_of: impl Fn(&Column) -> String) {
    let cell = |column: &Column| match (text_of(column), column.width.unsigned_abs()) {
        (text, width) if column.width < 0 => format!("{text:width$}"),
        (text, width) => format!("{text:>width$}"),
    };
    writeln!(cx.stdout, "{}", columns.iter().map(cell).collect::<Vec<_>>().join(" ").trim_end());
}
