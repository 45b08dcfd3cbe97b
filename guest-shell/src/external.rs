//! Finding a program and loading it, and what to say when that fails.

use guest_kernel::{Env, Errno, Process, Task};

use crate::context::Context;
use crate::state::{Attributes, Options, Shopts};
use crate::text::show;
use crate::variables;

/// Looks `name` up in `$PATH`, and remembers it for `hash`.
pub fn locate(cx: &mut Context, name: &[u8], runs: u32) -> Result<Vec<u8>, Errno> {
    let checks = cx.shopt(Shopts::CHECKHASH) || cx.option(Options::POSIX);
    let remembered = cx.run.programs.path(name).filter(|path| !checks || cx.process.stat(path).is_ok());
    let path =
        remembered.map(<[u8]>::to_vec).map_or_else(|| cx.process.find_program(name, cx.state.search_path()), Ok)?;
    if cx.option(Options::HASHALL) && !name.contains(&b'/') {
        cx.run.programs.record(name, path.clone(), runs);
    }
    Ok(path)
}

/// The exported variables, with `SHELLOPTS` and `BASHOPTS` worked out if they are among them.
pub fn environment(cx: &Context) -> Env {
    let mut env = cx.state.environment();
    for name in [&b"SHELLOPTS"[..], b"BASHOPTS"] {
        if cx.state.variables.get(name).is_some_and(|variable| variable.has(Attributes::EXPORTED)) {
            env.set(name, variables::option_list(cx, name == b"SHELLOPTS"));
        }
    }
    env
}

/// The program's code, or the status for having failed to start it.
pub fn load(cx: &mut Context, process: &Process, path: &[u8], args: Vec<Vec<u8>>, env: Env) -> Result<Task, u8> {
    process.set_env(env);
    process.exec_file(path, args).map_err(|errno| report_unrunnable(cx, path, errno))
}

pub fn report_unrunnable(cx: &mut Context, path: &[u8], errno: Errno) -> u8 {
    let reason = match (cx.process.stat(path), errno) {
        (Ok(found), _) if found.is_dir() => Errno::IsADirectory.text(),
        (Ok(_), Errno::NotFound) => "cannot execute: required file not found",
        (_, Errno::ExecFormat) => "cannot execute binary file: Exec format error",
        _ => errno.text(),
    };
    cx.io.complain(format_args!("{}: {reason}", show(path)));
    if errno != Errno::NotFound {
        return 126;
    }
    advise(cx, &[path.to_vec()]);
    127
}

/// Says what to do about a command that was not found, if anything is known.
pub fn advise(cx: &mut Context, words: &[Vec<u8>]) {
    let builtins = crate::builtins::ALL.iter().map(|builtin| builtin.name);
    let spelling = || guest_toolkit::near_spelling(&show(words.first()?), &cx.process, builtins);
    if let Some(advice) = guest_toolkit::advice_for(words, &cx.process).or_else(spelling) {
        cx.io.write_error(format!("  {advice}\n"));
    }
}
