//! `help`, which also lists the programs that exist.

use super::flags::Flags;
use super::{ALL, Args, Builtin};
use crate::interpreter::{Flow, Interpreter, show};

const WIDTH: usize = 100;

pub fn help(shell: &mut Interpreter, args: Args) -> Flow {
    let flags = Flags::parse(shell, args, "dsm")?;
    if flags.operands.is_empty() {
        let programs = wrapped(
            shell.process.programs().map(|program| program.name).filter(|name| !super::is_builtin(name.as_bytes())),
        );
        shell.print(format!(
            "This is a bash 5.2 in a sandbox. /workspace and /tmp are writable.\n\nBuiltins (`help NAME`):{}\n",
            wrapped(ALL.iter().map(|builtin| builtin.name))
        ));
        shell.print(format!("\nPrograms (`NAME --help`):{programs}\n"));
    }
    shell.for_each(flags.operands, |shell, name| {
        let program = shell.process.programs().find(|program| program.name.as_bytes() == name).copied();
        match (super::find(name), program) {
            (Some(builtin), _) if flags.has(b'd') => shell.print(format!("{} - {}.\n", builtin.name, builtin.summary)),
            (Some(builtin), _) => describe(shell, builtin, !flags.has(b's')),
            (_, Some(program)) => {
                shell.print(format!("{0} - {1}\n    See `{0} --help`.\n", program.name, program.summary))
            }
            _ => return shell.fail(format_args!("no help topics match `{}'; `help` lists what exists", show(name))),
        }
        Ok(())
    })
}

/// Answers `--help`, unless it is an ordinary argument to this builtin.
pub(super) fn answer(shell: &mut Interpreter, builtin: &Builtin) -> bool {
    let answers = !matches!(builtin.name, ":" | "[" | "echo" | "false" | "test" | "true");
    if answers {
        describe(shell, builtin, true);
    }
    answers
}

fn describe(shell: &mut Interpreter, builtin: &Builtin, with_summary: bool) {
    shell.print_line(&[format!("{0}: {0} {1}", builtin.name, builtin.usage).trim_end().as_bytes()]);
    if with_summary {
        shell.print(format!("    {}.\n", builtin.summary));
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
