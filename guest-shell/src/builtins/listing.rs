//! Prints variables and functions in forms that can be read back.

use super::declare::{Place, Request};
use crate::interpreter::{Flow, Interpreter, show};
use crate::quote;
use crate::state::{Attributes, Function, Options, Value, Variable};
use crate::syntax::printer;
use crate::syntax::tokens::is_name;

/// One line of `declare -p`, without its end.
pub fn declaration(name: &[u8], variable: &Variable) -> Vec<u8> {
    let letters = if variable.attributes.is_empty() { b"-".to_vec() } else { variable.attributes.letters() };
    [b"declare -", &letters[..], b" ", &assignment(name, &variable.value, quote::double)].concat()
}

fn assignment(name: &[u8], value: &Value, quote_scalar: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    match value {
        Value::Unset => name.to_vec(),
        Value::Scalar(text) => [name, b"=", &quote_scalar(text)].concat(),
        array => {
            let entries = array
                .entries()
                .into_iter()
                .map(|(key, text)| [b"[", &quote::key(&key.text())[..], b"]=", &quote::double(text)].concat());
            let padded = matches!(array, Value::Associative(_)) && array.count() > 0;
            [name, b"=(", &entries.collect::<Vec<_>>().join(&b' '), if padded { b" )" } else { b")" }].concat()
        }
    }
}

pub(super) fn print_one(shell: &mut Interpreter, name: &[u8]) -> Flow<()> {
    let Some(variable) = shell.current(name) else { return shell.fail(format_args!("{}: not found", show(name))) };
    shell.print_line(&[&declaration(name, &variable)]);
    Ok(())
}

pub(super) fn print_all(shell: &mut Interpreter, request: &Request) {
    let locals = shell.builtin == Some("local") && request.place == Place::Local;
    if request.functions {
        return print_functions(shell, request.add, request.names_only);
    }
    if !request.print && request.add.is_empty() && !locals {
        return print_assignments(shell);
    }
    if locals && shell.context.frame.as_ref().is_some_and(|frame| frame.saved_options.get().is_some()) {
        shell.print("local -\n");
    }
    let (kinds, others) = (request.add & Attributes::ARRAY, request.add - Attributes::ARRAY);
    for (name, variable) in shell.state.variables.sorted() {
        let wanted = variable.attributes.contains(kinds) && (others.is_empty() || variable.has(others));
        if wanted && is_name(&name) && (!locals || variable.scope == shell.state.variables.function_depth()) {
            let variable =
                if variable.has(Attributes::READONLY) { shell.current(&name).unwrap_or(variable) } else { variable };
            match shell.builtin {
                Some(command @ ("export" | "readonly")) if shell.option(Options::POSIX) => {
                    let kind = (variable.attributes & Attributes::ARRAY).letters();
                    shell.print_line(&[
                        command.as_bytes(),
                        if kind.is_empty() { b"" } else { b" -" },
                        &kind,
                        b" ",
                        &assignment(&name, &variable.value, quote::double),
                    ]);
                }
                _ => shell.print_line(&[&declaration(&name, &variable)]),
            }
        }
    }
}

/// What a bare `set` prints.
pub(super) fn print_assignments(shell: &mut Interpreter) {
    for (name, variable) in shell.state.variables.sorted() {
        let variable = if variable.has(Attributes::READONLY | Attributes::ARRAY) {
            shell.current(&name).unwrap_or(variable)
        } else {
            variable
        };
        if is_name(&name) && !matches!(variable.value, Value::Unset) {
            shell.print_line(&[&assignment(&name, &variable.value, quote_for_set)]);
        }
    }
    print_functions(shell, Attributes::empty(), false);
}

fn quote_for_set(text: &[u8]) -> Vec<u8> {
    if text.is_empty() { Vec::new() } else { quote::ansi_c(text).unwrap_or_else(|| quote::if_needed(text)) }
}

fn print_functions(shell: &mut Interpreter, required: Attributes, names_only: bool) {
    let mut functions: Vec<_> =
        shell.state.functions.values().filter(|function| function.attributes.contains(required)).cloned().collect();
    functions.sort_unstable_by(|left, right| left.name.cmp(&right.name));
    functions.iter().for_each(|function| print_function(shell, function, names_only, true));
}

pub(super) fn print_function(shell: &mut Interpreter, function: &Function, name_only: bool, with_attributes: bool) {
    if !name_only {
        shell.print_line(&[&printer::function(&function.name, &function.body)]);
    }
    if name_only || with_attributes && !function.attributes.is_empty() {
        shell.print_line(&[b"declare -f", &function.attributes.letters(), b" ", &function.name]);
    }
}
