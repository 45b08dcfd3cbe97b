//! `getopts`.

use super::Args;
use super::flags::usage;
use super::read::check_name;
use crate::context::Context;
use crate::flow::{Flow, Unwind};
use crate::text::{decimal, parse_integer, show};
use crate::variables;

/// What one call found.
enum Found {
    End,
    Option(u8, Option<Vec<u8>>),
    Unknown(u8),
    MissingValue(u8),
}

/// `$OPTIND`, and the offset within that argument.
type Position = (usize, usize);

pub fn getopts(cx: &mut Context, args: Args) -> Flow {
    let [letters, name, given @ ..] = args.strip_prefix(&[b"--".to_vec()]).unwrap_or(args) else {
        return usage(&mut cx.io);
    };
    let positional = cx.run.positional.clone();
    let index =
        cx.state.variables.text(b"OPTIND").and_then(parse_integer).and_then(|index| index.try_into().ok()).unwrap_or(1);
    let (found, (index, offset)) =
        scan(letters, if given.is_empty() { &positional } else { given }, (index.max(1), cx.run.option_offset));
    variables::set(cx, b"OPTIND", &decimal(index))?;
    cx.run.option_offset = offset;
    let (silent, status) = (letters.starts_with(b":"), u8::from(matches!(found, Found::End)));
    let (result, value) = match found {
        Found::End => (b'?', None),
        Found::Option(letter, value) => (letter, value),
        Found::Unknown(letter) if silent => (b'?', Some(vec![letter])),
        Found::MissingValue(letter) if silent => (b':', Some(vec![letter])),
        Found::Unknown(letter) => report(cx, "illegal option", letter),
        Found::MissingValue(letter) => report(cx, "option requires an argument", letter),
    };
    match value {
        Some(value) => variables::set(cx, b"OPTARG", &value)?,
        None => variables::unset(cx, b"OPTARG")?,
    }
    check_name(&mut cx.io, name)?;
    variables::set(cx, name, &[result])
        .map_err(|unwind| if unwind == Unwind::Abort { Unwind::Usage } else { unwind })?;
    Ok(status)
}

fn report(cx: &mut Context, problem: &str, letter: u8) -> (u8, Option<Vec<u8>>) {
    if cx.state.variables.text(b"OPTERR") != Some(b"0") {
        cx.io.write_error(format!("{}: {problem} -- {}\n", show(&cx.run.invocation.name), char::from(letter)));
    }
    (b'?', None)
}

fn scan(letters: &[u8], args: Args, (index, offset): Position) -> (Found, Position) {
    let cluster = match args.get(index - 1).map(Vec::as_slice) {
        None => return (Found::End, (args.len() + 1, 0)),
        Some(b"--") => return (Found::End, (index + 1, 0)),
        Some(cluster @ [b'-', _, ..]) => cluster,
        Some(_) => return (Found::End, (index, 0)),
    };
    let offset = if (1..cluster.len()).contains(&offset) { offset } else { 1 };
    let (letter, rest) = (cluster[offset], &cluster[offset + 1..]);
    let next = if rest.is_empty() { (index + 1, 0) } else { (index, offset + 1) };
    match letters.iter().position(|&known| known == letter && known != b':') {
        None => (Found::Unknown(letter), next),
        Some(at) if letters.get(at + 1) != Some(&b':') => (Found::Option(letter, None), next),
        Some(_) if !rest.is_empty() => (Found::Option(letter, Some(rest.to_vec())), (index + 1, 0)),
        Some(_) => match args.get(index) {
            Some(value) => (Found::Option(letter, Some(value.clone())), (index + 2, 0)),
            None => (Found::MissingValue(letter), next),
        },
    }
}
