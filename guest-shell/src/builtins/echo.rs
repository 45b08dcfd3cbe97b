//! `echo`.

use guest_text::escape::{Dialect, unescape};

use super::Args;
use crate::flow::Flow;
use crate::io::Io;
use crate::state::Shopts;

pub fn echo(io: &mut Io, shopts: &Shopts, mut args: Args) -> Flow {
    let (mut ends_line, mut escapes) = (true, shopts.contains(Shopts::XPG_ECHO));
    while let [first, rest @ ..] = args
        && let [b'-', letters @ ..] = &first[..]
        && !letters.is_empty()
        && letters.iter().all(|letter| b"neE".contains(letter))
    {
        ends_line &= !letters.contains(&b'n');
        escapes = letters.iter().rfind(|&&letter| letter != b'n').map_or(escapes, |&letter| letter == b'e');
        args = rest;
    }
    let dialect = if io.is_standalone() { Dialect::EchoProgram } else { Dialect::Echo };
    for (index, arg) in args.iter().enumerate() {
        io.output().extend((index > 0).then_some(b' '));
        if !escapes {
            io.print(arg);
        } else if !unescape(arg, dialect, io.output()) {
            return Ok(0);
        }
    }
    io.output().extend(ends_line.then_some(b'\n'));
    Ok(0)
}
