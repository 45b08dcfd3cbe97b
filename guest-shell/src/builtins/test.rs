//! `test` and `[`.

use super::Args;
use crate::context::Context;
use crate::flow::{Flow, Unwind};
use crate::io::Io;
use crate::syntax::ast::Comparison;
use crate::syntax::tokens::unary_test;
use crate::text::{parse_integer, show};
use crate::{conditional, expand};

pub fn bracket(cx: &mut Context, args: Args) -> Flow {
    match args.split_last() {
        Some((last, args)) if last == b"]" => test(cx, args),
        _ => refuse(&mut cx.io, "missing `]'"),
    }
}

pub fn test(cx: &mut Context, args: Args) -> Flow {
    Ok(u8::from(!by_count(cx, args)?))
}

fn refuse<T>(io: &mut Io, message: impl std::fmt::Display) -> Flow<T> {
    io.complain(message);
    Err(Unwind::Usage)
}

fn comparison(text: &[u8]) -> Option<Comparison> {
    Comparison::from_spelling(text).filter(|&comparison| comparison != Comparison::Regex)
}

/// Up to four arguments, POSIX settles the meaning by their number.
fn by_count(cx: &mut Context, args: Args) -> Flow<bool> {
    match args {
        [] => Ok(false),
        [only] => Ok(!only.is_empty()),
        [left, operator, right] if let Some(comparison) = comparison(operator) => compare(cx, left, comparison, right),
        [left, operator, right] if operator == b"-a" => Ok(!left.is_empty() && !right.is_empty()),
        [left, operator, right] if operator == b"-o" => Ok(!left.is_empty() || !right.is_empty()),
        [not, rest @ ..] if not == b"!" && rest.len() <= 3 => Ok(!by_count(cx, rest)?),
        [operator, operand] => match unary_test(operator) {
            Some(letter) => conditional::test_unary(cx, letter, operand),
            None => refuse(&mut cx.io, format_args!("{}: unary operator expected", show(operator))),
        },
        [open, inner @ .., close] if open == b"(" && close == b")" && inner.len() <= 2 => by_count(cx, inner),
        [_, operator, _] => refuse(&mut cx.io, format_args!("{}: binary operator expected", show(operator))),
        mut rest => {
            let holds = any(cx, &mut rest)?;
            if rest.is_empty() { Ok(holds) } else { refuse(&mut cx.io, "too many arguments") }
        }
    }
}

fn eat(args: &mut Args, text: &str) -> bool {
    args.first().is_some_and(|first| first == text.as_bytes()) && args.split_off_first().is_some()
}

fn any(cx: &mut Context, args: &mut Args) -> Flow<bool> {
    let mut holds = false;
    loop {
        let mut all = term(cx, args)?;
        while eat(args, "-a") {
            all &= term(cx, args)?;
        }
        holds |= all;
        if !eat(args, "-o") {
            return Ok(holds);
        }
    }
}

fn term(cx: &mut Context, args: &mut Args) -> Flow<bool> {
    if eat(args, "!") {
        return Ok(!expand::deeper(cx, |cx| term(cx, args))?);
    }
    if eat(args, "(") {
        let holds = expand::deeper(cx, |cx| any(cx, args))?;
        return if eat(args, ")") { Ok(holds) } else { refuse(&mut cx.io, "`)' expected") };
    }
    let (holds, used) = match *args {
        [] => return refuse(&mut cx.io, "argument expected"),
        [left, operator, right, ..] if let Some(comparison) = comparison(operator) => {
            (compare(cx, left, comparison, right)?, 3)
        }
        [operator, operand, ..] if let Some(letter) = unary_test(operator) => {
            (conditional::test_unary(cx, letter, operand)?, 2)
        }
        [only, ..] => (!only.is_empty(), 1),
    };
    *args = &args[used..];
    Ok(holds)
}

fn compare(cx: &mut Context, left: &[u8], comparison: Comparison, right: &[u8]) -> Flow<bool> {
    if !comparison.is_numeric() {
        return Ok(conditional::test_binary(cx, left, comparison, right));
    }
    let mut integer = |text| {
        parse_integer(text)
            .map_or_else(|| refuse(&mut cx.io, format_args!("{}: integer expression expected", show(text))), Ok)
    };
    Ok(comparison.accepts(integer(left)?.cmp(&integer(right)?)))
}
