//! Builtins that steer execution.

use guest_kernel::{Env, Errno, path};

use super::Args;
use super::flags::{Flags, misused, usage};
use crate::context::Context;
use crate::exec::{Interpreter, Origin};
use crate::flow::{Flow, Unwind};
use crate::io::Io;
use crate::state::{Input, Options, Shopts, Trap};
use crate::text::{decimal, parse_integer, show};
use crate::{expand, external, variables};

pub fn succeed(_: Args) -> Flow {
    Ok(0)
}

pub fn fail(_: Args) -> Flow {
    Ok(1)
}

pub fn logout(io: &mut Io, _: Args) -> Flow {
    io.fail("not login shell: use `exit'")
}

fn operands(args: Args) -> Args {
    if args.first().is_some_and(|first| first == b"--") { &args[1..] } else { args }
}

/// The only operand, or `default`; `None` after reporting one that is not a number.
fn number(cx: &mut Context, args: Args, default: i64) -> Flow<Option<i64>> {
    let [text, others @ ..] = operands(args) else { return Ok(Some(default)) };
    let number = parse_integer(text);
    if number.is_none() {
        cx.io.complain(format_args!("{}: numeric argument required", show(text)));
    } else if !others.is_empty() {
        cx.io.complain("too many arguments");
        return Err(if cx.run.invocation.input == Input::CommandString { Unwind::Exit(1) } else { Unwind::Discard });
    }
    Ok(number)
}

fn leave_loops(cx: &mut Context, args: Args, unwind: fn(u32) -> Unwind) -> Flow {
    let loops = cx.run.enclosing.loops;
    if loops == 0 {
        cx.io.complain("only meaningful in a `for', `while', or `until' loop");
        return Ok(0);
    }
    match number(cx, args, 1)? {
        Some(count @ 1..) => {
            cx.run.last.status = 0;
            Err(unwind(count.min(loops.into()) as u32))
        }
        Some(count) => {
            cx.io.complain(format_args!("{count}: loop count out of range"));
            Err(Unwind::BadBreak(loops))
        }
        None => Err(Unwind::Exit(128 | cx.run.last.status)),
    }
}

pub fn break_loop(cx: &mut Context, args: Args) -> Flow {
    leave_loops(cx, args, Unwind::Break)
}

pub fn continue_loop(cx: &mut Context, args: Args) -> Flow {
    leave_loops(cx, args, Unwind::Continue)
}

pub async fn exit(shell: &mut Interpreter, args: Args<'_>) -> Flow {
    let before_trap = shell.cx.run.traps.status_before(Trap::Exit);
    let default = before_trap.unwrap_or(shell.cx.run.last.status);
    let status = number(&mut shell.cx, args, default.into())?.unwrap_or(2) as u8;
    if shell.cx.state.variables.function_depth() > 0 {
        shell.exit_in_place(status).await
    } else {
        Err(Unwind::Exit(status))
    }
}

pub fn return_from(cx: &mut Context, args: Args) -> Flow {
    let status = number(cx, args, cx.run.last.status.into())?.unwrap_or(2) as u8;
    if cx.run.calls.is_empty() {
        cx.io.complain("can only `return' from a function or sourced script");
        return Ok(2);
    }
    Err(Unwind::Return(status))
}

pub fn shift(cx: &mut Context, args: Args) -> Flow {
    let Some(count) = number(cx, args, 1)? else { return Ok(1) };
    match usize::try_from(count) {
        Ok(count) if cx.run.positional.shift(count) => Ok(0),
        Ok(_) if !cx.shopt(Shopts::SHIFT_VERBOSE) && !cx.option(Options::POSIX) => Ok(1),
        _ => {
            cx.io.complain(format_args!("{count}: shift count out of range"));
            Ok(1)
        }
    }
}

/// `let`
pub fn evaluate(cx: &mut Context, args: Args) -> Flow {
    if operands(args).is_empty() {
        return cx.io.fail("expression expected");
    }
    operands(args).iter().try_fold(0, |_, expression| Ok(u8::from(expand::evaluate(cx, expression)? == 0)))
}

pub fn caller(cx: &mut Context, args: Args) -> Flow {
    let level = operands(args).first().map(|text| parse_integer(text).and_then(|level| usize::try_from(level).ok()));
    if level == Some(None) {
        return usage(&mut cx.io);
    }
    let mut element = |name: &[u8], offset| -> Flow<_> {
        let index = level.flatten().unwrap_or(0).saturating_add(offset);
        Ok(variables::get(cx, name)?.and_then(|variable| variable.value.items().into_iter().nth(index)))
    };
    let fields = match (element(b"BASH_LINENO", 0)?, element(b"FUNCNAME", 1)?, element(b"BASH_SOURCE", 1)?) {
        (Some(line), _, source) if level.is_none() => vec![line, source.unwrap_or_else(|| b"NULL".to_vec())],
        (Some(line), Some(name), Some(source)) => vec![line, name, source],
        _ => return Ok(1),
    };
    cx.io.print_line(&[&fields.join(&b' ')]);
    Ok(0)
}

pub async fn eval(shell: &mut Interpreter, args: Args<'_>) -> Flow {
    let code = Flags::parse(&mut shell.cx.io, args, "")?.operands.join(&b' ');
    shell.cx.io.set_builtin(None);
    shell.cx.run.enclosing.trace_depth += 1;
    let outcome = shell.run_text(&code, shell.cx.io.location.line, Origin::Eval).await;
    shell.cx.run.enclosing.trace_depth -= 1;
    outcome
}

pub async fn source(shell: &mut Interpreter, args: Args<'_>) -> Flow {
    let [name, arguments @ ..] = Flags::parse(&mut shell.cx.io, args, "")?.operands else {
        return misused(&mut shell.cx.io, "filename argument required");
    };
    let searched = !name.contains(&b'/') && shell.cx.shopt(Shopts::SOURCEPATH);
    let mut candidates = shell
        .cx
        .state
        .search_path()
        .split(|&byte| byte == b':')
        .filter(|_| searched)
        .map(|directory| path::join(directory, name));
    let path = candidates
        .find(|path| shell.cx.process.stat(path).is_ok_and(|found| !found.is_dir()))
        .unwrap_or_else(|| name.clone());
    let file = match shell.cx.process.open(&path) {
        Ok(file) if file.metadata().is_dir() => {
            return shell.cx.io.fail(format_args!("{}: is a directory", show(name)));
        }
        Ok(file) => file,
        Err(errno) => {
            shell.cx.io.set_builtin(None);
            return shell.cx.io.fail(format_args!("{}: {errno}", show(name)));
        }
    };
    let text = crate::exec::read_all(&mut shell.cx, &file).await?;
    shell.cx.io.set_builtin(None);
    shell.source(&path, &text, arguments).await
}

pub async fn exec(cx: &mut Context, args: Args<'_>) -> Flow {
    let flags = Flags::parse(&mut cx.io, args, "cla:")?;
    let [name, arguments @ ..] = flags.operands else { return Ok(0) };
    let first = [if flags.has(b'l') { &b"-"[..] } else { b"" }, flags.value(b'a').unwrap_or(name)].concat();
    let mut env = if flags.has(b'c') { Env::default() } else { external::environment(cx) };
    if let Some(level) = env.get("SHLVL").and_then(parse_integer).filter(|_| cx.run.level.is_main()) {
        env.set("SHLVL", decimal(level.saturating_sub(1)));
    }
    let loaded = match external::locate(cx, name, 0) {
        Ok(path) => external::load(cx, &cx.process.clone(), &path, [&[first], arguments].concat(), env),
        Err(errno) => {
            cx.io.complain(format_args!(
                "{}: {}",
                show(name),
                if errno == Errno::NotFound { "not found" } else { errno.text() }
            ));
            external::advise(cx, flags.operands);
            Err(if errno == Errno::NotFound { 127 } else { 126 })
        }
    };
    match loaded {
        Ok(task) => {
            cx.run.traps = Default::default();
            Err(Unwind::Exit(task.await))
        }
        Err(status) if cx.shopt(Shopts::EXECFAIL) && !cx.option(Options::POSIX) => Ok(status),
        Err(status) => Err(Unwind::Exit(status)),
    }
}
