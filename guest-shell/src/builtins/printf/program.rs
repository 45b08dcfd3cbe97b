//! coreutils' `printf`, which `xargs`, `env` and `find` run. It has no options, and other conversions than bash's.

use guest_text::cformat::Spec;
use guest_text::escape::{Dialect, unescape, unescape_one};
use guest_text::quote::quote_if_needed;

use super::Printer;
use crate::builtins::Args;
use crate::context::Context;
use crate::flow::Flow;
use crate::text::show;

pub fn printf(cx: &mut Context, args: Args) -> Flow {
    let args = if args.first().is_some_and(|first| first == b"--") { &args[1..] } else { args };
    let [format, arguments @ ..] = args else { return cx.io.fail("missing operand") };
    let out = std::mem::take(cx.io.output());
    let mut printer = Printer { cx, arguments, out, status: 0 };
    let outcome = print_all(&mut printer, format);
    let Printer { out, status, .. } = printer;
    *cx.io.output() = out;
    outcome.map(|()| status)
}

fn print_all(printer: &mut Printer, format: &[u8]) -> Flow<()> {
    loop {
        let given = printer.arguments;
        let Some(used) = print_once(printer, format)? else { return Ok(()) };
        printer.arguments = given.get(used..).unwrap_or_default();
        let Some(next) = printer.arguments.first() else { return Ok(()) };
        if used == 0 {
            printer.cx.io.complain(format_args!("warning: ignoring excess arguments, starting with ‘{}’", show(next)));
            return Ok(());
        }
    }
}

/// How many arguments the format reached, or nothing if a `\c` ended all output.
fn print_once(printer: &mut Printer, mut format: &[u8]) -> Flow<Option<usize>> {
    let (given, mut highest) = (printer.arguments, 0);
    while let Some(at) = format.iter().position(|byte| matches!(byte, b'%' | b'\\')) {
        printer.out.extend_from_slice(&format[..at]);
        let rest = &format[at + 1..];
        let next = match (format[at], rest) {
            (b'\\', _) => unescape_one(rest, Dialect::ProgramFormat, &mut printer.out).map(|used| &rest[used..]),
            (_, [b'%', rest @ ..]) => {
                printer.out.push(b'%');
                Some(rest)
            }
            _ if let Some((number, rest)) = argument_number(rest) => {
                let in_turn = std::mem::replace(&mut printer.arguments, given.get(number - 1..).unwrap_or_default());
                let next = convert(printer, rest, true)?;
                (printer.arguments, highest) = (in_turn, highest.max(number));
                next
            }
            _ => convert(printer, rest, false)?,
        };
        let Some(next) = next else { return Ok(None) };
        format = next;
        printer.cx.check_size(printer.out.len())?;
    }
    printer.out.extend_from_slice(format);
    Ok(Some(highest.max(given.len() - printer.arguments.len())))
}

/// The 2 of `%2$s`, and what follows the `$`.
fn argument_number(text: &[u8]) -> Option<(usize, &[u8])> {
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let number = str::from_utf8(digits).ok()?.parse().ok().filter(|&number| number > 0)?;
    Some((number, rest.strip_prefix(b"$")?))
}

fn convert<'f>(printer: &mut Printer, text: &'f [u8], is_numbered: bool) -> Flow<Option<&'f [u8]>> {
    match text {
        [b'q', rest @ ..] if printer.arguments.is_empty() => return Ok(Some(rest)),
        [b'q', rest @ ..] => {
            let quoted = quote_if_needed(printer.next()).to_string();
            printer.out.extend_from_slice(quoted.as_bytes());
            return Ok(Some(rest));
        }
        [b'b', rest @ ..] => {
            return Ok(unescape(printer.next(), Dialect::ProgramArgument, &mut printer.out).then_some(rest));
        }
        _ => {}
    }
    if let Ok((spec, used)) = Spec::parse(text) {
        let written = &text[..used];
        if is_numbered && written.contains(&b'*') {
            return printer.cx.io.fail("a numbered argument cannot take its width or precision from `*'");
        }
        if !is_valid(&spec, written.contains(&b'\'')) {
            return printer.cx.io.fail(format_args!("%{}: invalid conversion specification", show(written)));
        }
    }
    printer.convert(text)
}

/// What C leaves undefined is refused.
fn is_valid(spec: &Spec, groups_digits: bool) -> bool {
    match spec.conversion {
        b'f' | b'F' | b'g' | b'G' => true,
        b'a' | b'A' | b'e' | b'E' | b'o' | b'x' | b'X' => !groups_digits,
        b'd' | b'i' | b'u' => !spec.alternate,
        b's' | b'c' if groups_digits || spec.alternate || spec.zero => false,
        b's' => true,
        b'c' => spec.precision.is_none(),
        _ => false,
    }
}
