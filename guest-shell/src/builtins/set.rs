//! `set` and `shopt`.

use super::flags::{Flags, for_each, misused};
use super::{Args, listing};
use crate::context::Context;
use crate::flow::{Flow, Unwind};
use crate::io::Io;
use crate::state::{Attributes, Options, Positional, Shopts, Value};
use crate::text::show;
use crate::{restricted, variables};

pub fn set(cx: &mut Context, mut args: Args) -> Flow {
    if args.is_empty() {
        listing::print_assignments(cx);
    }
    check_letters(cx, args)?;
    while let [first, rest @ ..] = args
        && let [sign @ (b'-' | b'+'), letters @ ..] = &first[..]
    {
        args = rest;
        match &first[..] {
            b"--" => {
                cx.run.positional = Positional::default();
                break;
            }
            b"-" => {
                cx.run.options -= Options::XTRACE | Options::VERBOSE;
                break;
            }
            _ => letters.iter().try_for_each(|&letter| apply_letter(cx, letter, *sign == b'-', &mut args))?,
        }
    }
    if !args.is_empty() {
        cx.run.positional = Positional::new(args.to_vec());
    }
    Ok(0)
}

/// One unknown letter keeps all the others from taking effect.
fn check_letters(cx: &mut Context, args: Args) -> Flow<()> {
    for cluster in args.iter().take_while(|arg| matches!(&arg[..], [b'-' | b'+', _, ..]) && *arg != b"--") {
        if let Some(&letter) = cluster[1..]
            .iter()
            .find(|&&letter| letter != b'o' && letter != b'r' && Options::from_letter(letter).is_none())
        {
            return apply_letter(cx, letter, cluster[0] == b'-', &mut &[][..]);
        }
    }
    Ok(())
}

/// Applies one letter of `set` or of the `bash` command. An `o` takes its name from `args`.
pub fn apply_letter(cx: &mut Context, letter: u8, on: bool, args: &mut Args) -> Flow<()> {
    let option = match (letter, args.first()) {
        (b'o', Some(name)) if !matches!(&name[..], [] | [b'-' | b'+', ..]) => {
            args.split_off_first();
            Options::find(name).ok_or_else(|| {
                cx.io.complain(format_args!("{}: invalid option name", show(name)));
                Unwind::Usage
            })?
        }
        (b'r', _) if on || !cx.run.invocation.is_restricted => {
            if on {
                restricted::enter(cx);
            }
            return Ok(());
        }
        (b'r', _) => return cx.io.fail("+r: invalid option"),
        (b'o', _) => {
            Options::named()
                .for_each(|(name, option)| print_option(&mut cx.io, &name, cx.run.options.contains(option), true, !on));
            return Ok(());
        }
        _ => match Options::from_letter(letter) {
            Some(option) => option,
            None => {
                return misused(
                    &mut cx.io,
                    format_args!("{}{}: invalid option", if on { '-' } else { '+' }, char::from(letter)),
                );
            }
        },
    };
    set_option(cx, option, on)
}

pub fn set_option(cx: &mut Context, option: Options, on: bool) -> Flow<()> {
    // These two options are also variables.
    match (option, on) {
        (Options::POSIX, true) if cx.state.variables.text(b"POSIXLY_CORRECT").is_none() => {
            cx.state.variables.define(b"POSIXLY_CORRECT", Value::Scalar(b"y".to_vec()), Attributes::empty())
        }
        (Options::POSIX, false) => variables::unset(cx, b"POSIXLY_CORRECT")?,
        (Options::IGNOREEOF, true) => variables::set(cx, b"IGNOREEOF", b"10")?,
        (Options::IGNOREEOF, false) => variables::unset(cx, b"IGNOREEOF")?,
        _ => {}
    }
    if on && option.intersects(Options::VI | Options::EMACS) {
        cx.run.options -= Options::VI | Options::EMACS;
    }
    cx.run.options.set(option, on);
    Ok(())
}

/// With `as_command`, in the form that would restore it.
fn print_option(io: &mut Io, name: &str, on: bool, of_set: bool, as_command: bool) {
    io.print(match (as_command, of_set) {
        (false, _) => format!("{name:15}\t{}\n", if on { "on" } else { "off" }),
        (true, true) => format!("set {}o {name}\n", if on { '-' } else { '+' }),
        (true, false) => format!("shopt -{} {name}\n", if on { 's' } else { 'u' }),
    });
}

pub fn shopt(cx: &mut Context, args: Args) -> Flow {
    let flags = Flags::parse(&mut cx.io, args, "opqsu")?;
    if flags.has(b's') && flags.has(b'u') {
        return cx.io.fail("cannot set and unset shell options simultaneously");
    }
    let (of_set, wanted) = (flags.has(b'o'), (flags.has(b's') || flags.has(b'u')).then_some(flags.has(b's')));
    let settings: Vec<_> = match of_set {
        true => Options::named().map(|(name, option)| (name, cx.option(option))).collect(),
        false => Shopts::named().map(|(name, option)| (name, cx.shopt(option))).collect(),
    };
    if flags.operands.is_empty() && !flags.has(b'q') {
        let shown = settings.iter().filter(|(_, on)| wanted.is_none_or(|wanted| wanted == *on));
        shown.for_each(|(name, on)| print_option(&mut cx.io, name, *on, of_set, flags.has(b'p')));
    }
    for_each(flags.operands, |operand| match (settings.iter().find(|(name, _)| name.as_bytes() == operand), wanted) {
        (None, _) => {
            cx.io.fail(format_args!("{}: invalid {}option name", show(operand), if of_set { "" } else { "shell " }))
        }
        (Some(_), Some(on)) if of_set => set_option(cx, Options::find(operand).unwrap_or(Options::empty()), on),
        (Some(_), Some(true)) if operand.starts_with(b"compat") => {
            cx.io.fail(format_args!("{}: only bash 5.2's behaviour is supported", show(operand)))
        }
        (Some(_), Some(on)) => {
            cx.state.shopts.set(Shopts::find(operand).unwrap_or(Shopts::empty()), on);
            Ok(())
        }
        (Some((name, on)), None) => {
            if !flags.has(b'q') {
                print_option(&mut cx.io, name, *on, of_set, flags.has(b'p'));
            }
            if *on { Ok(()) } else { Err(Unwind::Abort) }
        }
    })
}
