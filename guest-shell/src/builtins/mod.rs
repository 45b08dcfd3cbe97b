//! The commands that run inside the shell.
//!
//! Each is a function, and its line in the table below says what it is handed, before its arguments without its name:
//!
//! | In the table | It gets |
//! |---|---|
//! | `(io, run.jobs)` and the like | Those parts of the [`Context`], and nothing else |
//! | `(cx)` | The whole context, which it takes to assign a variable or expand a word |
//! | `(shell)` | The [`Interpreter`], to run commands |
//!
//! `now` and `expanding` functions return at once, and `later` ones are asynchronous.

mod alias;
mod control;
mod declare;
mod directory;
mod echo;
mod extended;
mod flags;
mod getopts;
mod help;
mod jobs;
pub mod listing;
mod lookup;
mod mapfile;
mod printf;
mod read;
mod resources;
pub mod set;
mod test;
mod trap;
mod unset;

pub use alias::define_alias;
pub use help::answer as answer_help;

use crate::context::Context;
use crate::exec::Interpreter;
use crate::flow::{Boxed, Flow};
use crate::state::PersistentState;

pub type Args<'a> = &'a [Vec<u8>];

pub struct Builtin {
    pub name: &'static str,
    pub usage: &'static str,
    pub summary: &'static str,
    pub code: Code,
}

#[derive(Clone, Copy)]
pub enum Code {
    Now(fn(&mut Context, Args) -> Flow),
    /// It expands subscripts or arrays in its arguments, so it runs as a step of expansion.
    Expanding(fn(&mut Context, Args) -> Flow),
    Later(for<'a> fn(&'a mut Interpreter, Args<'a>) -> Boxed<'a>),
}

macro_rules! builtins {
    (@code now (cx) $code:path) => { Code::Now($code) };
    (@code now ($($($part:ident).+),*) $code:path) => {
        Code::Now(|_cx, args| $code($(&mut _cx.$($part).+,)* args))
    };
    (@code expanding (cx) $code:path) => { Code::Expanding($code) };
    (@code later (shell) $code:path) => { Code::Later(|shell, args| Box::pin($code(shell, args))) };
    (@code later (cx) $code:path) => { Code::Later(|shell, args| Box::pin($code(&mut shell.cx, args))) };
    (@code later ($($($part:ident).+),*) $code:path) => {
        Code::Later(|shell, args| Box::pin($code($(&mut shell.cx.$($part).+,)* args)))
    };
    ($($name:literal $kind:ident $given:tt $code:path, $usage:literal, $summary:literal;)*) => {
        /// In order of name.
        pub static ALL: &[Builtin] =
            &[$(Builtin { name: $name, usage: $usage, summary: $summary, code: builtins!(@code $kind $given $code) },)*];
    };
}

builtins! {
    "." later(shell) control::source, "filename [arguments]", "Run a file in this shell";
    ":" now() control::succeed, "", "Do nothing";
    "[" expanding(cx) test::bracket, "arg... ]", "Evaluate a condition";
    "alias" now(io, state.aliases) alias::alias, "[-p] [name[=value] ... ]", "Define or show aliases";
    "bg" now(io) jobs::no_job_control, "[job_spec ...]", "Fail, as there is no job control";
    "break" now(cx) control::break_loop, "[n]", "Leave a loop";
    "builtin" later(shell) lookup::builtin, "[shell-builtin [arg ...]]", "Run a builtin, ignoring functions";
    "caller" now(cx) control::caller, "[expr]", "Show where a function was called from";
    "cd" now(cx) directory::cd, "[-L|[-P [-e]] [-@]] [dir]", "Change the working directory";
    "command" later(shell) lookup::command, "[-pVv] command [arg ...]", "Run or describe a command, ignoring functions";
    "compgen" later(cx) lookup::compgen, "[-abcdefkv] [-A action] [-W wordlist] [-G globpat] [-P prefix] [-S suffix] [word]", "List names that start with a word";
    "complete" now() control::succeed, "[name ...]", "Do nothing, as there is no terminal to complete for";
    "continue" now(cx) control::continue_loop, "[n]", "Start a loop's next round";
    "declare" expanding(cx) declare::declare, "[-aAfFgiIlnrtux] [name[=value] ...] or declare -p [-aAfFilnrtux] [name ...]", "Set or show variables and their attributes";
    "dirs" now(cx) directory::dirs, "[-clpv] [+N] [-N]", "Show the directory stack";
    "disown" now(io, run.jobs) jobs::disown, "[-h] [-ar] [jobspec ... | pid ...]", "Forget jobs";
    "echo" now(io, state.shopts) echo::echo, "[-neE] [arg ...]", "Print the arguments";
    "enable" now(cx) lookup::enable, "[-a] [-np] [name ...]", "Turn builtins on or off";
    "eval" later(shell) control::eval, "[arg ...]", "Run the arguments as shell code";
    "exec" later(cx) control::exec, "[-cl] [-a name] [command [argument ...]] [redirection ...]", "Replace the shell, or keep redirections";
    "exit" later(shell) control::exit, "[n]", "End the shell";
    "export" expanding(cx) declare::export, "[-fn] [name[=value] ...] or export -p", "Pass variables to programs";
    "false" now() control::fail, "", "Fail";
    "fg" now(io) jobs::no_job_control, "[job_spec]", "Fail, as there is no job control";
    "getopts" now(cx) getopts::getopts, "optstring name [arg ...]", "Read the next option";
    "hash" now(cx) lookup::hash, "[-lr] [-p pathname] [-dt] [name ...]", "Remember or show where programs are";
    "help" now(io, process) help::help, "[-ds] [name ...]", "List the commands, or describe one";
    "history" now() control::succeed, "[-c] [n]", "Show nothing, as scripts keep no history";
    "jobs" now(io, run.jobs) jobs::list, "[-lnprs] [jobspec ...]", "List background jobs";
    "kill" later(io, process, run.jobs) jobs::kill, "[-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]", "Send a signal";
    "let" expanding(cx) control::evaluate, "arg [arg ...]", "Evaluate arithmetic";
    "local" expanding(cx) declare::local, "[option] name[=value] ...", "Make variables that last until the function returns";
    "logout" now(io) control::logout, "[n]", "Fail, as this is no login shell";
    "mapfile" later(shell) mapfile::mapfile, "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] [array]", "Read lines into an array";
    "popd" now(cx) directory::popd, "[-n] [+N | -N]", "Go back to a saved directory";
    "printf" expanding(cx) printf::printf, "[-v var] format [arguments]", "Print formatted text";
    "pushd" now(cx) directory::pushd, "[-n] [+N | -N | dir]", "Save the directory and change it";
    "pwd" now(cx) directory::pwd, "[-LP]", "Print the working directory";
    "read" later(shell) read::read, "[-ers] [-a array] [-d delim] [-i text] [-n nchars] [-N nchars] [-p prompt] [-t timeout] [-u fd] [name ...]", "Read a line into variables";
    "readarray" later(shell) mapfile::mapfile, "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] [array]", "Read lines into an array";
    "readonly" expanding(cx) declare::readonly, "[-aAf] [name[=value] ...] or readonly -p", "Forbid changes to variables";
    "return" now(cx) control::return_from, "[n]", "Leave a function or a sourced file";
    "set" now(cx) set::set, "[-abefhkmnptuvxBCEHPT] [-o option-name] [--] [-] [arg ...]", "Set options and positional parameters";
    "shift" now(cx) control::shift, "[n]", "Drop the first positional parameters";
    "shopt" now(cx) set::shopt, "[-pqsu] [-o] [optname ...]", "Set or show bash's further options";
    "source" later(shell) control::source, "filename [arguments]", "Run a file in this shell";
    "suspend" now(io) jobs::no_job_control, "[-f]", "Fail, as there is no job control";
    "test" expanding(cx) test::test, "[expr]", "Evaluate a condition";
    "times" now(io) resources::times, "", "Show processor times, which are always zero";
    "trap" now(io, process, run.traps) trap::trap, "[-lp] [[arg] signal_spec ...]", "Run code on a signal or an event";
    "true" now() control::succeed, "", "Succeed";
    "type" now(cx) lookup::describe, "[-afptP] name [name ...]", "Say what a name would run";
    "typeset" expanding(cx) declare::declare, "[-aAfFgiIlnrtux] name[=value] ... or typeset -p [-aAfFilnrtux] [name ...]", "Set or show variables and their attributes";
    "ulimit" now(io, process) resources::ulimit, "[-SHacdfmnstuv] [limit]", "Show limits";
    "umask" now(io, process) resources::umask, "[-p] [-S] [mode]", "Set or show the mask for new files";
    "unalias" now(io, state.aliases) alias::unalias, "[-a] name [name ...]", "Remove aliases";
    "unset" expanding(cx) unset::unset, "[-f] [-v] [-n] [name ...]", "Remove variables or functions";
    "wait" later(cx) jobs::wait, "[-fn] [-p var] [id ...]", "Wait for background jobs";
}

pub fn find(name: &[u8]) -> Option<&'static Builtin> {
    let first = name.first()?;
    let start = ALL.partition_point(|builtin| builtin.name.as_bytes()[0] < *first);
    ALL[start..]
        .iter()
        .take_while(|builtin| builtin.name.as_bytes()[0] == *first)
        .find(|builtin| builtin.name.as_bytes() == name)
}

/// Whether the shell has a builtin of this name.
pub fn is_builtin(name: &[u8]) -> bool {
    find(name).is_some()
}

/// POSIX's special builtins, which `set -o posix` treats apart.
pub fn is_special(name: &[u8]) -> bool {
    matches!(
        name,
        b"." | b":"
            | b"break"
            | b"continue"
            | b"eval"
            | b"exec"
            | b"exit"
            | b"export"
            | b"readonly"
            | b"return"
            | b"set"
            | b"shift"
            | b"source"
            | b"times"
            | b"trap"
            | b"unset"
    )
}

/// As [`find`], unless `enable -n` has turned it off.
#[inline]
pub fn find_enabled(state: &PersistentState, name: &[u8]) -> Option<&'static Builtin> {
    find(name).filter(|_| !state.disabled_builtins.iter().any(|disabled| disabled == name))
}
