//! The commands that run inside the shell.
//!
//! Each gets its arguments without its name. It prints into a buffer, which is written when it returns, so most
//! need not be asynchronous.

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

use crate::interpreter::{Boxed, Flow, Interpreter, Unwind, show};
use crate::state::{Element, Options};

type Args<'a> = &'a [Vec<u8>];

/// The `name=(...)` arguments of a declaration, each with its position on the command line.
pub type ArrayArguments = Vec<(usize, ArrayArgument)>;

#[derive(Clone)]
pub struct ArrayArgument {
    pub append: bool,
    pub elements: Vec<Element>,
}

pub struct Builtin {
    pub name: &'static str,
    pub usage: &'static str,
    pub summary: &'static str,
    code: Code,
}

#[derive(Clone, Copy)]
enum Code {
    Now(fn(&mut Interpreter, Args) -> Flow),
    /// It expands subscripts or arrays in its arguments, and changes nothing but the shell's state.
    Expanding(fn(&mut Interpreter, Args) -> Flow),
    Later(for<'a> fn(&'a mut Interpreter, Args<'a>) -> Boxed<'a>),
}

macro_rules! builtins {
    (@code now $code:expr) => { Code::Now($code) };
    (@code expanding $code:expr) => { Code::Expanding($code) };
    (@code later $code:expr) => { Code::Later(|shell, args| Box::pin($code(shell, args))) };
    ($($name:literal $kind:ident $code:expr, $usage:literal, $summary:literal;)*) => {
        /// In order of name.
        pub static ALL: &[Builtin] =
            &[$(Builtin { name: $name, usage: $usage, summary: $summary, code: builtins!(@code $kind $code) },)*];
    };
}

builtins! {
    "." later control::source, "filename [arguments]", "Run a file in this shell";
    ":" now |_, _| Ok(0), "", "Do nothing";
    "[" expanding test::bracket, "arg... ]", "Evaluate a condition";
    "alias" now alias::alias, "[-p] [name[=value] ... ]", "Define or show aliases";
    "bg" now jobs::no_job_control, "[job_spec ...]", "Fail, as there is no job control";
    "break" now control::break_loop, "[n]", "Leave a loop";
    "builtin" later lookup::builtin, "[shell-builtin [arg ...]]", "Run a builtin, ignoring functions";
    "caller" now control::caller, "[expr]", "Show where a function was called from";
    "cd" now directory::cd, "[-L|[-P [-e]] [-@]] [dir]", "Change the working directory";
    "command" later lookup::command, "[-pVv] command [arg ...]", "Run or describe a command, ignoring functions";
    "compgen" later lookup::compgen, "[-abcdefkv] [-A action] [-W wordlist] [-G globpat] [-P prefix] [-S suffix] [word]", "List names that start with a word";
    "complete" now |_, _| Ok(0), "[name ...]", "Do nothing, as there is no terminal to complete for";
    "continue" now control::continue_loop, "[n]", "Start a loop's next round";
    "declare" expanding declare::declare, "[-aAfFgiIlnrtux] [name[=value] ...] or declare -p [-aAfFilnrtux] [name ...]", "Set or show variables and their attributes";
    "dirs" now directory::dirs, "[-clpv] [+N] [-N]", "Show the directory stack";
    "disown" now jobs::disown, "[-h] [-ar] [jobspec ... | pid ...]", "Forget jobs";
    "echo" now echo::echo, "[-neE] [arg ...]", "Print the arguments";
    "enable" now lookup::enable, "[-a] [-np] [name ...]", "Turn builtins on or off";
    "eval" later control::eval, "[arg ...]", "Run the arguments as shell code";
    "exec" later control::exec, "[-cl] [-a name] [command [argument ...]] [redirection ...]", "Replace the shell, or keep redirections";
    "exit" later control::exit, "[n]", "End the shell";
    "export" expanding declare::export, "[-fn] [name[=value] ...] or export -p", "Pass variables to programs";
    "false" now |_, _| Ok(1), "", "Fail";
    "fg" now jobs::no_job_control, "[job_spec]", "Fail, as there is no job control";
    "getopts" now getopts::getopts, "optstring name [arg ...]", "Read the next option";
    "hash" now lookup::hash, "[-lr] [-p pathname] [-dt] [name ...]", "Remember or show where programs are";
    "help" now help::help, "[-ds] [name ...]", "List the commands, or describe one";
    "history" now |_, _| Ok(0), "[-c] [n]", "Show nothing, as scripts keep no history";
    "jobs" now jobs::jobs, "[-lnprs] [jobspec ...]", "List background jobs";
    "kill" later jobs::kill, "[-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]", "Send a signal";
    "let" expanding control::evaluate, "arg [arg ...]", "Evaluate arithmetic";
    "local" expanding declare::local, "[option] name[=value] ...", "Make variables that last until the function returns";
    "logout" now |shell, _| shell.fail("not login shell: use `exit'"), "[n]", "Fail, as this is no login shell";
    "mapfile" later mapfile::mapfile, "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] [array]", "Read lines into an array";
    "popd" now directory::popd, "[-n] [+N | -N]", "Go back to a saved directory";
    "printf" now printf::printf, "[-v var] format [arguments]", "Print formatted text";
    "pushd" now directory::pushd, "[-n] [+N | -N | dir]", "Save the directory and change it";
    "pwd" now directory::pwd, "[-LP]", "Print the working directory";
    "read" later read::read, "[-ers] [-a array] [-d delim] [-i text] [-n nchars] [-N nchars] [-p prompt] [-t timeout] [-u fd] [name ...]", "Read a line into variables";
    "readarray" later mapfile::mapfile, "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] [array]", "Read lines into an array";
    "readonly" expanding declare::readonly, "[-aAf] [name[=value] ...] or readonly -p", "Forbid changes to variables";
    "return" now control::return_from, "[n]", "Leave a function or a sourced file";
    "set" now set::set, "[-abefhkmnptuvxBCEHPT] [-o option-name] [--] [-] [arg ...]", "Set options and positional parameters";
    "shift" now control::shift, "[n]", "Drop the first positional parameters";
    "shopt" now set::shopt, "[-pqsu] [-o] [optname ...]", "Set or show bash's further options";
    "source" later control::source, "filename [arguments]", "Run a file in this shell";
    "suspend" now jobs::no_job_control, "[-f]", "Fail, as there is no job control";
    "test" expanding test::test, "[expr]", "Evaluate a condition";
    "times" now resources::times, "", "Show processor times, which are always zero";
    "trap" now trap::trap, "[-lp] [[arg] signal_spec ...]", "Run code on a signal or an event";
    "true" now |_, _| Ok(0), "", "Succeed";
    "type" now lookup::describe, "[-afptP] name [name ...]", "Say what a name would run";
    "typeset" expanding declare::declare, "[-aAfFgiIlnrtux] name[=value] ... or typeset -p [-aAfFilnrtux] [name ...]", "Set or show variables and their attributes";
    "ulimit" now resources::ulimit, "[-SHacdfmnstuv] [limit]", "Show limits";
    "umask" now resources::umask, "[-p] [-S] [mode]", "Set or show the mask for new files";
    "unalias" now alias::unalias, "[-a] name [name ...]", "Remove aliases";
    "unset" expanding unset::unset, "[-f] [-v] [-n] [name ...]", "Remove variables or functions";
    "wait" later jobs::wait, "[-fn] [-p var] [id ...]", "Wait for background jobs";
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

/// Whether an argument holds a command substitution, or an array, whose elements may lead to one.
fn may_run_commands(text: &[u8]) -> bool {
    memchr::memchr2_iter(b'`', b'(', text).any(|at| matches!(text[..=at], [.., b'`'] | [.., b'$' | b'=', b'(']))
}

impl Interpreter {
    #[inline]
    pub fn find_builtin(&self, name: &[u8]) -> Option<&'static Builtin> {
        find(name).filter(|_| !self.state.disabled_builtins.iter().any(|disabled| disabled == name))
    }

    /// The first argument is the builtin's name.
    pub async fn run_builtin(&mut self, builtin: &'static Builtin, args: Args<'_>) -> Flow {
        let outer = self.builtin.replace(builtin.name);
        let mut outcome = match builtin.code {
            _ if args.get(1).is_some_and(|first| first == b"--help") && help::answer(self, builtin) => Ok(2),
            _ if self.context.is_restricted && self.refuses_builtin(builtin.name, &args[1..]) => Ok(1),
            Code::Expanding(code)
                if self.option(Options::XTRACE) || args[1..].iter().any(|arg| may_run_commands(arg)) =>
            {
                self.with_substitutions(|shell| code(shell, &args[1..])).await
            }
            Code::Now(code) | Code::Expanding(code) => code(self, &args[1..]),
            Code::Later(code) => code(self, &args[1..]).await,
        };
        if !self.output.is_empty() && !self.flush_output().await {
            outcome = outcome.map(|_| 1);
        }
        self.builtin = outer;
        match outcome {
            Err(fault @ (Unwind::Abort | Unwind::Usage))
                if self.option(Options::POSIX) && is_special(&args[0]) && outer.is_none() && !self.context.tested =>
            {
                Err(Unwind::Exit(1 + u8::from(fault == Unwind::Usage)))
            }
            Err(Unwind::Abort) => Ok(1),
            Err(Unwind::Usage) => Ok(2),

            outcome => outcome,
        }
    }

    pub async fn run_named_builtin(&mut self, args: Args<'_>) -> Flow {
        let Some(name) = args.first() else { return Ok(0) };
        match self.find_builtin(name) {
            Some(builtin) => self.run_builtin(builtin, args).await,
            None => self.fail(format_args!("{}: not a shell builtin", show(name))),
        }
    }

    /// Writes what the builtin has printed, and says whether that worked.
    pub async fn flush_output(&mut self) -> bool {
        let written = match self.process.file(1) {
            Ok(file) if self.output.len() <= guest_kernel::CHUNK && file.is_writable() => {
                let written = file.write_now(&self.output);
                self.process.tick(0).await;
                written
            }
            Ok(file) => Box::pin(file.write_all(&self.output)).await,
            Err(errno) => Err(errno),
        };
        self.output.clear();
        self.output.shrink_to(guest_kernel::CHUNK);
        written.inspect_err(|errno| self.complain(format_args!("write error: {errno}"))).is_ok()
    }
}
