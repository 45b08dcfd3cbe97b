//! `bash -r` and `set -r`. Scripts use it to hold back other scripts; the sandbox's safety does not rest on it.

use crate::context::Context;
use crate::flow::Flow;
use crate::state::Attributes;
use crate::text::show;

pub fn enter(cx: &mut Context) {
    cx.run.invocation.is_restricted = true;
    for name in ["SHELL", "PATH", "HISTFILE", "ENV", "BASH_ENV"] {
        cx.state.variables.add_attributes(name.as_bytes(), Attributes::READONLY);
    }
}

/// Complains, and says so, if a restricted shell may not run the builtin `name` with these arguments.
#[cold]
pub fn refuses_builtin(cx: &mut Context, name: &str, args: &[Vec<u8>]) -> bool {
    let options = || args.iter().take_while(|arg| arg.starts_with(b"-"));
    let has_option = |letter| options().any(|option| option.contains(&letter));
    let is_refused = match name {
        "cd" | "pushd" | "popd" => true,
        "." | "source" => args.get(options().count()).is_some_and(|file| file.contains(&b'/')),
        "exec" => args.len() > options().count(),
        "enable" => args.len() > options().count() && !has_option(b'n'),
        "command" | "hash" => has_option(b'p'),
        _ => false,
    };
    if is_refused {
        cx.io.complain("restricted");
    }
    is_refused
}

/// Fails in a restricted shell, where `subject` would do what `problem` says.
pub fn unless_restricted(cx: &mut Context, subject: &[u8], problem: &str) -> Flow<()> {
    if cx.run.invocation.is_restricted {
        cx.io.fail(format_args!("{}: restricted: {problem}", show(subject)))
    } else {
        Ok(())
    }
}
