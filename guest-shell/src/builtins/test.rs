//! `test` and `[`.

use super::Args;
use crate::interpreter::{Flow, Interpreter, Unwind, parse_integer, show};
use crate::syntax::ast::Comparison;
use crate::syntax::tokens::unary_test;

pub fn bracket(shell: &mut Interpreter, args: Args) -> Flow {
    match args.split_last() {
        Some((last, args)) if last == b"]" => test(shell, args),
        _ => refuse(shell, "missing `]'"),
    }
}

pub fn test(shell: &mut Interpreter, args: Args) -> Flow {
    Ok(u8::from(!by_count(shell, args)?))
}

fn refuse<T>(shell: &mut Interpreter, message: impl std::fmt::Display) -> Flow<T> {
    shell.complain(message);
    Err(Unwind::Usage)
}

fn comparison(text: &[u8]) -> Option<Comparison> {
    Comparison::from_spelling(text).filter(|&comparison| comparison != Comparison::Regex)
}

/// Up to four arguments, POSIX settles the meaning by their number.
fn by_count(shell: &mut Interpreter, args: Args) -> Flow<bool> {
    match args {
        [] => Ok(false),
        [only] => Ok(!only.is_empty()),
        [left, operator, right] if let Some(comparison) = comparison(operator) => {
            compare(shell, left, comparison, right)
        }
        [left, operator, right] if operator == b"-a" => Ok(!left.is_empty() && !right.is_empty()),
        [left, operator, right] if operator == b"-o" => Ok(!left.is_empty() || !right.is_empty()),
        [not, rest @ ..] if not == b"!" && rest.len() <= 3 => Ok(!by_count(shell, rest)?),
        [operator, operand] => match unary_test(operator) {
            Some(letter) => shell.test_unary(letter, operand),
            None => refuse(shell, format_args!("{}: unary operator expected", show(operator))),
        },
        [open, inner @ .., close] if open == b"(" && close == b")" && inner.len() <= 2 => by_count(shell, inner),
        [_, operator, _] => refuse(shell, format_args!("{}: binary operator expected", show(operator))),
        mut rest => {
            let holds = any(shell, &mut rest)?;
            if rest.is_empty() { Ok(holds) } else { refuse(shell, "too many arguments") }
        }
    }
}

fn eat(args: &mut Args, text: &str) -> bool {
    args.first().is_some_and(|first| first == text.as_bytes()) && args.split_off_first().is_some()
}

fn any(shell: &mut Interpreter, args: &mut Args) -> Flow<bool> {
    let mut holds = false;
    loop {
        let mut all = term(shell, args)?;
        while eat(args, "-a") {
            all &= term(shell, args)?;
        }
        holds |= all;
        if !eat(args, "-o") {
            return Ok(holds);
        }
    }
}

fn term(shell: &mut Interpreter, args: &mut Args) -> Flow<bool> {
    if eat(args, "!") {
        return Ok(!shell.deeper(|shell| term(shell, args))?);
    }
    if eat(args, "(") {
        let holds = shell.deeper(|shell| any(shell, args))?;
        return if eat(args, ")") { Ok(holds) } else { refuse(shell, "`)' expected") };
    }
    let (holds, used) = match *args {
        [] => return refuse(shell, "argument expected"),
        [left, operator, right, ..] if let Some(comparison) = comparison(operator) => {
            (compare(shell, left, comparison, right)?, 3)
        }
        [operator, operand, ..] if let Some(letter) = unary_test(operator) => (shell.test_unary(letter, operand)?, 2),
        [only, ..] => (!only.is_empty(), 1),
    };
    *args = &args[used..];
    Ok(holds)
}

fn compare(shell: &mut Interpreter, left: &[u8], comparison: Comparison, right: &[u8]) -> Flow<bool> {
    if !comparison.is_numeric() {
        return Ok(shell.test_binary(left, comparison, right));
    }
    let mut integer = |text| {
        parse_integer(text)
            .map_or_else(|| refuse(shell, format_args!("{}: integer expression expected", show(text))), Ok)
    };
    Ok(comparison.accepts(integer(left)?.cmp(&integer(right)?)))
}
