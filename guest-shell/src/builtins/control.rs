//! Builtins that steer execution.

use guest_kernel::{Env, Errno, path};

use super::Args;
use super::flags::Flags;
use crate::interpreter::{Flow, Interpreter, Unwind, decimal, parse_integer, show};
use crate::state::{Options, Shopts, Trap};

fn operands(args: Args) -> Args {
    if args.first().is_some_and(|first| first == b"--") { &args[1..] } else { args }
}

/// The only operand, or `default`; `None` after reporting one that is not a number.
fn number(shell: &mut Interpreter, args: Args, default: i64) -> Flow<Option<i64>> {
    let [text, others @ ..] = operands(args) else { return Ok(Some(default)) };
    let number = parse_integer(text);
    if number.is_none() {
        shell.complain(format_args!("{}: numeric argument required", show(text)));
    } else if !others.is_empty() {
        shell.complain("too many arguments");
        return Err(if shell.context.input_letter == Some(b'c') { Unwind::Exit(1) } else { Unwind::Discard });
    }
    Ok(number)
}

fn leave_loops(shell: &mut Interpreter, args: Args, unwind: fn(u32) -> Unwind) -> Flow {
    let loops = shell.context.loop_depth;
    if loops == 0 {
        shell.complain("only meaningful in a `for', `while', or `until' loop");
        return Ok(0);
    }
    match number(shell, args, 1)? {
        Some(count @ 1..) => {
            shell.context.status = 0;
            Err(unwind(count.min(loops.into()) as u32))
        }
        Some(count) => {
            shell.complain(format_args!("{count}: loop count out of range"));
            Err(Unwind::BadBreak(loops))
        }
        None => Err(Unwind::Exit(128 | shell.context.status)),
    }
}

pub fn break_loop(shell: &mut Interpreter, args: Args) -> Flow {
    leave_loops(shell, args, Unwind::Break)
}

pub fn continue_loop(shell: &mut Interpreter, args: Args) -> Flow {
    leave_loops(shell, args, Unwind::Continue)
}

pub async fn exit(shell: &mut Interpreter, args: Args<'_>) -> Flow {
    let before_trap =
        shell.context.traps.running.iter().find(|(trap, _)| *trap == Trap::Exit).map(|(_, status)| *status);
    let status = number(shell, args, before_trap.unwrap_or(shell.context.status).into())?.unwrap_or(2) as u8;
    if shell.state.variables.function_depth() > 0 {
        shell.exit_in_place(status).await
    } else {
        Err(Unwind::Exit(status))
    }
}

pub fn return_from(shell: &mut Interpreter, args: Args) -> Flow {
    let status = number(shell, args, shell.context.status.into())?.unwrap_or(2) as u8;
    if shell.context.frame.is_none() {
        shell.complain("can only `return' from a function or sourced script");
        return Ok(2);
    }
    Err(Unwind::Return(status))
}

pub fn shift(shell: &mut Interpreter, args: Args) -> Flow {
    let Some(count) = number(shell, args, 1)? else { return Ok(1) };
    match usize::try_from(count) {
        Ok(count) if shell.context.positional.shift(count) => Ok(0),
        Ok(_) if !shell.shopt(Shopts::SHIFT_VERBOSE) && !shell.option(Options::POSIX) => Ok(1),
        _ => {
            shell.complain(format_args!("{count}: shift count out of range"));
            Ok(1)
        }
    }
}

/// `let`
pub fn evaluate(shell: &mut Interpreter, args: Args) -> Flow {
    if operands(args).is_empty() {
        return shell.fail("expression expected");
    }
    operands(args).iter().try_fold(0, |_, expression| Ok(u8::from(shell.evaluate(expression)? == 0)))
}

pub fn caller(shell: &mut Interpreter, args: Args) -> Flow {
    let level = operands(args).first().map(|text| parse_integer(text).and_then(|level| usize::try_from(level).ok()));
    if level == Some(None) {
        return shell.usage();
    }
    let mut element = |name: &[u8], offset| -> Flow<_> {
        let index = level.flatten().unwrap_or(0).saturating_add(offset);
        Ok(shell.lookup(name)?.and_then(|variable| variable.value.items().into_iter().nth(index)))
    };
    let fields = match (element(b"BASH_LINENO", 0)?, element(b"FUNCNAME", 1)?, element(b"BASH_SOURCE", 1)?) {
        (Some(line), _, source) if level.is_none() => vec![line, source.unwrap_or_else(|| b"NULL".to_vec())],
        (Some(line), Some(name), Some(source)) => vec![line, name, source],
        _ => return Ok(1),
    };
    shell.print_line(&[&fields.join(&b' ')]);
    Ok(0)
}

pub async fn eval(shell: &mut Interpreter, args: Args<'_>) -> Flow {
    let code = Flags::parse(shell, args, "")?.operands.join(&b' ');
    shell.builtin = None;
    shell.trace_depth += 1;
    let outcome = shell.run_text(&code, shell.context.line, crate::exec::Origin::Eval).await;
    shell.trace_depth -= 1;
    outcome
}

pub async fn source(shell: &mut Interpreter, args: Args<'_>) -> Flow {
    let [name, arguments @ ..] = Flags::parse(shell, args, "")?.operands else {
        return shell.misused("filename argument required");
    };
    let searched = !name.contains(&b'/') && shell.shopt(Shopts::SOURCEPATH);
    let mut candidates = shell
        .search_path()
        .split(|&byte| byte == b':')
        .filter(|_| searched)
        .map(|directory| path::join(directory, name));
    let path = candidates
        .find(|path| shell.process.stat(path).is_ok_and(|found| !found.is_dir()))
        .unwrap_or_else(|| name.clone());
    let file = match shell.process.open(&path) {
        Ok(file) if file.metadata().is_dir() => return shell.fail(format_args!("{}: is a directory", show(name))),
        Ok(file) => file,
        Err(errno) => {
            shell.builtin = None;
            return shell.fail(format_args!("{}: {errno}", show(name)));
        }
    };
    let text = shell.read_all(&file).await?;
    shell.builtin = None;
    shell.source(&path, &text, arguments).await
}

pub async fn exec(shell: &mut Interpreter, args: Args<'_>) -> Flow {
    let flags = Flags::parse(shell, args, "cla:")?;
    let [name, arguments @ ..] = flags.operands else { return Ok(0) };
    let first = [if flags.has(b'l') { &b"-"[..] } else { b"" }, flags.value(b'a').unwrap_or(name)].concat();
    let mut env = if flags.has(b'c') { Env::default() } else { shell.program_environment() };
    if let Some(level) = env.get("SHLVL").and_then(parse_integer).filter(|_| shell.context.subshell_depth == 0) {
        env.set("SHLVL", decimal(level.saturating_sub(1)));
    }
    let loaded = match shell.locate(name, 0) {
        Ok(path) => shell.load_program(&shell.process.clone(), &path, [&[first], arguments].concat(), env),
        Err(errno) => {
            shell.complain(format_args!(
                "{}: {}",
                show(name),
                if errno == Errno::NotFound { "not found" } else { errno.text() }
            ));
            shell.advise(flags.operands);
            Err(if errno == Errno::NotFound { 127 } else { 126 })
        }
    };
    match loaded {
        Ok(task) => {
            shell.context.traps = Default::default();
            Err(Unwind::Exit(task.await))
        }
        Err(status) if shell.shopt(Shopts::EXECFAIL) && !shell.option(Options::POSIX) => Ok(status),
        Err(status) => Err(Unwind::Exit(status)),
    }
}
