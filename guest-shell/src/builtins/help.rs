//! `help`, which also lists the programs that exist.

use guest_kernel::Process;

use super::flags::{Flags, for_each};
use super::{ALL, Args, Builtin};
use crate::flow::Flow;
use crate::io::Io;
use crate::text::show;

const WIDTH: usize = 100;

pub fn help(io: &mut Io, process: &Process, args: Args) -> Flow {
    let flags = Flags::parse(io, args, "dsm")?;
    if flags.operands.is_empty() {
        let programs =
            wrapped(process.programs().map(|program| program.name).filter(|name| !super::is_builtin(name.as_bytes())));
        io.print(format!(
            "This is a bash 5.2 in a sandbox. /workspace and /tmp are writable.\n\nBuiltins (`help NAME`):{}\n",
            wrapped(ALL.iter().map(|builtin| builtin.name))
        ));
        io.print(format!("\nPrograms (`NAME --help`):{programs}\n"));
    }
    for_each(flags.operands, |name| {
        let program = process.programs().find(|program| program.name.as_bytes() == name).copied();
        match (super::find(name), program) {
            (Some(builtin), _) if flags.has(b'd') => io.print(format!("{} - {}.\n", builtin.name, builtin.summary)),
            (Some(builtin), _) => describe(io, builtin, !flags.has(b's')),
            (_, Some(program)) => {
                io.print(format!("{0} - {1}\n    See `{0} --help`.\n", program.name, program.summary))
            }
            _ => return io.fail(format_args!("no help topics match `{}'; `help` lists what exists", show(name))),
        }
        Ok(())
    })
}

/// Answers `--help`, unless it is an ordinary argument to this builtin.
pub fn answer(io: &mut Io, builtin: &Builtin) -> bool {
    let answers = !matches!(builtin.name, ":" | "[" | "echo" | "false" | "test" | "true");
    if answers {
        describe(io, builtin, true);
    }
    answers
}

fn describe(io: &mut Io, builtin: &Builtin, with_summary: bool) {
    io.print_line(&[format!("{0}: {0} {1}", builtin.name, builtin.usage).trim_end().as_bytes()]);
    if with_summary {
        io.print(format!("    {}.\n", builtin.summary));
    }
}

fn wrapped<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let (mut text, mut column) = (String::new(), WIDTH);
    for name in names {
        if column + name.len() >= WIDTH {
            text.push_str("\n ");
            column = 1;
        }
        text.extend([" ", name]);
        column += 1 + name.len();
    }
    text
}
