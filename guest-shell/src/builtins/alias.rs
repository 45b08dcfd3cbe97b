//! `alias` and `unalias`.

use std::rc::Rc;

use super::Args;
use super::flags::Flags;
use crate::interpreter::{Flow, Interpreter, show};
use crate::quote;
use crate::syntax::tokens::is_metacharacter;

pub fn alias(shell: &mut Interpreter, args: Args) -> Flow {
    let flags = Flags::parse(shell, args, "p")?;
    if flags.has(b'p') || flags.operands.is_empty() {
        shell.state.aliases.clone().keys().try_for_each(|name| print(shell, name))?;
    }
    shell.for_each(flags.operands, |shell, operand| {
        let Some(equals @ 1..) = memchr::memchr(b'=', operand) else { return print(shell, operand) };
        shell.define_alias(&operand[..equals], &operand[equals + 1..])
    })
}

impl Interpreter {
    pub fn define_alias(&mut self, name: &[u8], text: &[u8]) -> Flow<()> {
        if name.is_empty() || name.iter().any(|&byte| is_metacharacter(byte) || b"/$`'\"\\".contains(&byte)) {
            return self.fail(format_args!("`{}': invalid alias name", show(name)));
        }
        Rc::make_mut(&mut self.state.aliases).insert(name.to_vec(), text.to_vec());
        Ok(())
    }
}

fn print(shell: &mut Interpreter, name: &[u8]) -> Flow<()> {
    let Some(text) = shell.state.aliases.get(name) else {
        return shell.fail(format_args!("{}: not found", show(name)));
    };
    shell.print_line(&[
        if name.starts_with(b"-") { b"alias -- " } else { b"alias " },
        name,
        b"=",
        &quote::single(text),
    ]);
    Ok(())
}

pub fn unalias(shell: &mut Interpreter, args: Args) -> Flow {
    let flags = Flags::parse(shell, args, "a")?;
    if flags.has(b'a') {
        shell.state.aliases = Rc::default();
        return Ok(0);
    }
    if flags.operands.is_empty() {
        return shell.usage();
    }
    shell.for_each(flags.operands, |shell, name| match Rc::make_mut(&mut shell.state.aliases).remove(name) {
        Some(_) => Ok(()),
        None => shell.fail(format_args!("{}: not found", show(name))),
    })
}
