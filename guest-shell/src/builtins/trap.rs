//! `trap`.

use super::Args;
use super::flags::Flags;
use crate::interpreter::{Flow, Interpreter, show};
use crate::quote;
use crate::state::Trap;

pub fn trap(shell: &mut Interpreter, args: Args) -> Flow {
    let flags = Flags::parse(shell, args, "lp")?;
    if flags.has(b'l') {
        return super::jobs::list_signals(shell, &[]);
    }
    let (action, names) = match flags.operands {
        [] => {
            shell.context.traps.listed().keys().for_each(|&trap| print(shell, trap));
            return Ok(0);
        }
        names if flags.has(b'p') => {
            return shell.for_each(names, |shell, name| parse(shell, name).map(|trap| print(shell, trap)));
        }
        [first, rest @ ..]
            if Trap::parse(first).is_some() && (rest.is_empty() || first.iter().all(u8::is_ascii_digit)) =>
        {
            (None, flags.operands)
        }
        [_] => return shell.usage(),
        [action, names @ ..] => ((action != b"-").then(|| std::rc::Rc::from(&action[..])), names),
    };
    shell.for_each(names, |shell, name| parse(shell, name).map(|trap| shell.set_trap(trap, action.clone())))
}

fn parse(shell: &mut Interpreter, name: &[u8]) -> Flow<Trap> {
    Trap::parse(name).map_or_else(|| shell.fail(format_args!("{}: invalid signal specification", show(name))), Ok)
}

fn print(shell: &mut Interpreter, trap: Trap) {
    if let Some(action) = shell.context.traps.listed().get(&trap) {
        shell.print_line(&[b"trap -- ", &quote::single(action), b" ", trap.name().as_bytes()]);
    }
}
