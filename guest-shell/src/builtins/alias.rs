//! `alias` and `unalias`.

use std::rc::Rc;

use super::Args;
use super::flags::{Flags, for_each, usage};
use crate::flow::Flow;
use crate::io::Io;
use crate::quote;
use crate::syntax::Aliases;
use crate::syntax::tokens::is_metacharacter;
use crate::text::show;

pub fn alias(io: &mut Io, aliases: &mut Rc<Aliases>, args: Args) -> Flow {
    let flags = Flags::parse(io, args, "p")?;
    if flags.has(b'p') || flags.operands.is_empty() {
        aliases.clone().keys().try_for_each(|name| print(io, aliases, name))?;
    }
    for_each(flags.operands, |operand| {
        let Some(equals @ 1..) = memchr::memchr(b'=', operand) else { return print(io, aliases, operand) };
        define_alias(io, aliases, &operand[..equals], &operand[equals + 1..])
    })
}

pub fn define_alias(io: &mut Io, aliases: &mut Rc<Aliases>, name: &[u8], text: &[u8]) -> Flow<()> {
    if name.is_empty() || name.iter().any(|&byte| is_metacharacter(byte) || b"/$`'\"\\".contains(&byte)) {
        return io.fail(format_args!("`{}': invalid alias name", show(name)));
    }
    Rc::make_mut(aliases).insert(name.to_vec(), text.to_vec());
    Ok(())
}

fn print(io: &mut Io, aliases: &Aliases, name: &[u8]) -> Flow<()> {
    let Some(text) = aliases.get(name) else {
        return io.fail(format_args!("{}: not found", show(name)));
    };
    io.print_line(&[if name.starts_with(b"-") { b"alias -- " } else { b"alias " }, name, b"=", &quote::single(text)]);
    Ok(())
}

pub fn unalias(io: &mut Io, aliases: &mut Rc<Aliases>, args: Args) -> Flow {
    let flags = Flags::parse(io, args, "a")?;
    if flags.has(b'a') {
        *aliases = Rc::default();
        return Ok(0);
    }
    if flags.operands.is_empty() {
        return usage(io);
    }
    for_each(flags.operands, |name| match Rc::make_mut(aliases).remove(name) {
        Some(_) => Ok(()),
        None => io.fail(format_args!("{}: not found", show(name))),
    })
}
