//! `trap`.

use guest_kernel::Process;

use super::Args;
use super::flags::{Flags, for_each, usage};
use crate::flow::Flow;
use crate::io::Io;
use crate::quote;
use crate::state::{Trap, Traps};
use crate::text::show;

pub fn trap(io: &mut Io, process: &Process, traps: &mut Traps, args: Args) -> Flow {
    let flags = Flags::parse(io, args, "lp")?;
    if flags.has(b'l') {
        return super::jobs::list_signals(io, &[]);
    }
    let (action, names) = match flags.operands {
        [] => {
            traps.listed().keys().for_each(|&trap| print(io, traps, trap));
            return Ok(0);
        }
        names if flags.has(b'p') => {
            return for_each(names, |name| parse(io, name).map(|trap| print(io, traps, trap)));
        }
        [first, rest @ ..]
            if Trap::parse(first).is_some() && (rest.is_empty() || first.iter().all(u8::is_ascii_digit)) =>
        {
            (None, flags.operands)
        }
        [_] => return usage(io),
        [action, names @ ..] => ((action != b"-").then(|| std::rc::Rc::from(&action[..])), names),
    };
    for_each(names, |name| parse(io, name).map(|trap| traps.install(process, trap, action.clone())))
}

fn parse(io: &mut Io, name: &[u8]) -> Flow<Trap> {
    Trap::parse(name).map_or_else(|| io.fail(format_args!("{}: invalid signal specification", show(name))), Ok)
}

fn print(io: &mut Io, traps: &Traps, trap: Trap) {
    if let Some(action) = traps.listed().get(&trap) {
        io.print_line(&[b"trap -- ", &quote::single(action), b" ", trap.name().as_bytes()]);
    }
}
