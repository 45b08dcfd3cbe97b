//! `echo`.

use guest_text::escape::{Dialect, unescape};

use super::Args;
use crate::interpreter::{Flow, Interpreter};
use crate::state::Shopts;

pub fn echo(shell: &mut Interpreter, mut args: Args) -> Flow {
    let (mut ends_line, mut escapes) = (true, shell.shopt(Shopts::XPG_ECHO));
    while let [first, rest @ ..] = args
        && let [b'-', letters @ ..] = &first[..]
        && !letters.is_empty()
        && letters.iter().all(|letter| b"neE".contains(letter))
    {
        ends_line &= !letters.contains(&b'n');
        escapes = letters.iter().rfind(|&&letter| letter != b'n').map_or(escapes, |&letter| letter == b'e');
        args = rest;
    }
    let dialect = if shell.standalone { Dialect::EchoProgram } else { Dialect::Echo };
    for (index, arg) in args.iter().enumerate() {
        shell.output.extend((index > 0).then_some(b' '));
        if !escapes {
            shell.print(arg);
        } else if !unescape(arg, dialect, &mut shell.output) {
            return Ok(0);
        }
    }
    shell.output.extend(ends_line.then_some(b'\n'));
    Ok(0)
}
