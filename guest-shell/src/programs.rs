//! `bash` and `sh`, and the builtins that also exist as programs, for `xargs`, `env` and `find -exec`.

use guest_kernel::{Errno, Process, Program};

use crate::builtins::set;
use crate::context::Context;
use crate::exec::{Interpreter, Origin};
use crate::flow::{Flow, Unwind};
use crate::shell::clean_script;
use crate::state::{Attributes, Input, Options, PersistentState, Positional, Shopts, Value};
use crate::text::show;
use crate::{builtins, expand, restricted};

const VERSION: &str =
    "GNU bash, version 5.2.37(1)-release (x86_64-pc-linux-gnu)\nThis is Wardian's own implementation of that shell.\n";
const USAGE: &str = "Usage: bash [OPTION]... [FILE | -c COMMAND [NAME]] [ARGUMENT]...\n\
    The options are those of `set`, and -O for `shopt`. `help` lists the commands that exist.\n";

const LONG_OPTIONS: [&str; 11] = [
    "--help",
    "--init-file",
    "--login",
    "--noediting",
    "--noprofile",
    "--norc",
    "--posix",
    "--rcfile",
    "--restricted",
    "--verbose",
    "--version",
];

macro_rules! standalone {
    ($name:literal, $summary:literal) => {
        Program { name: $name, summary: $summary, main: |process| Box::pin(run_standalone(process, $name)) }
    };
}

/// What this crate installs in `/usr/bin`.
pub const PROGRAMS: [Program; 10] = [
    Program { name: "bash", summary: "Run a shell script", main: |process| Box::pin(run_shell(process)) },
    Program { name: "sh", summary: "Run a shell script, as bash does", main: |process| Box::pin(run_shell(process)) },
    standalone!("[", "Evaluate a condition"),
    standalone!("echo", "Print the arguments"),
    Program { name: "false", summary: "Fail", main: |_| Box::pin(async { 1 }) },
    standalone!("kill", "Send a signal"),
    standalone!("printf", "Print formatted text"),
    standalone!("pwd", "Print the working directory"),
    standalone!("test", "Evaluate a condition"),
    Program { name: "true", summary: "Succeed", main: |_| Box::pin(async { 0 }) },
];

async fn run_standalone(process: Process, name: &'static str) -> u8 {
    let (args, env) = (process.args(), process.env());
    let mut state = PersistentState::default();
    state.directories.set_working(env.get("PWD").unwrap_or_default().into());
    if let Some(zone) = env.get("TZ").filter(|_| name == "printf") {
        state.variables.define(b"TZ", Value::Scalar(zone.to_vec()), Attributes::EXPORTED);
    }
    let mut shell = Interpreter::new(Context::new(process, state, name.as_bytes(), Vec::new()));
    shell.cx.io.set_standalone(true);
    let Some(builtin) = builtins::find(name.as_bytes()).filter(|_| !args.is_empty()) else { return 127 };
    let outcome = shell.run_builtin(builtin, &args).await;
    shell.finish(outcome).await
}

/// Where a shell's commands come from.
enum Source<'a> {
    Text(&'a [u8]),
    File(&'a [u8]),
    Stdin,
    /// An option such as `--version` has done all there was to do.
    Nothing,
}

async fn run_shell(process: Process) -> u8 {
    let (args, env) = (process.args(), process.env());
    let Some((name, args)) = args.split_first() else { return 2 };
    let mut shell =
        Box::new(Interpreter::new(Context::new(process, PersistentState::from_environment(&env), name, Vec::new())));
    let listed =
        |variable| env.get(variable).unwrap_or_default().split(|&byte| byte == b':').filter(|name| !name.is_empty());
    shell.cx.run.options.extend(listed("SHELLOPTS").filter_map(Options::find));
    shell.cx.state.shopts.extend(listed("BASHOPTS").filter_map(Shopts::find));
    if env.get("POSIXLY_CORRECT").is_some() {
        shell.cx.run.options |= Options::POSIX;
    }
    shell.cx.run.traps.keep_ignored_signals(&shell.cx.process);
    shell.cx.io.set_standalone(true);
    shell.cx.io.set_builtin(Some("bash"));
    let script = match parse_command_line(&mut shell.cx, args) {
        Ok(input) => load(&mut shell.cx, input).await,
        Err(_) => Err(2),
    };
    shell.cx.io.flush().await;
    shell.cx.io.set_standalone(false);
    shell.cx.io.set_builtin(None);
    let outcome = match script {
        Ok(script) => run_script(&mut shell, script).await,
        Err(status) => Ok(status),
    };
    shell.finish(outcome).await
}

/// Without a script, commands come from standard input.
async fn run_script(shell: &mut Interpreter, script: Option<Vec<u8>>) -> Flow {
    if let Some(written) = shell.cx.state.variables.text(b"BASH_ENV").map(<[u8]>::to_vec)
        && let Ok(path) = expand::with_substitutions(&mut shell.cx, |cx| expand::unparsed(cx, &written, true)).await
        && shell.cx.process.stat(&path).is_ok()
    {
        shell.run_named_builtin(&[b".".to_vec(), path]).await?;
    }
    match script {
        Some(script) => shell.run_text(&clean_script(&script), 1, Origin::Script).await,
        None => shell.run_input().await,
    }
}

fn parse_command_line<'a>(cx: &mut Context, mut args: &'a [Vec<u8>]) -> Flow<Source<'a>> {
    while let [first, rest @ ..] = args
        && let [sign @ (b'-' | b'+'), letters @ ..] = &first[..]
    {
        args = rest;
        // The long options may be written with one dash.
        let long = LONG_OPTIONS.iter().find(|long| long.as_bytes()[1..] == first[..]);
        match long.map_or(&first[..], |long| long.as_bytes()) {
            b"-" | b"--" => break,
            b"--restricted" => restricted::enter(cx),
            b"--version" | b"--help" => {
                cx.io.print(if first.ends_with(b"help") { USAGE } else { VERSION });
                return Ok(Source::Nothing);
            }
            b"--posix" => set::set_option(cx, Options::POSIX, true)?,
            b"--verbose" => cx.run.options |= Options::VERBOSE,
            // There are no start-up files to read or to skip.
            b"--login" | b"--noediting" | b"--noprofile" | b"--norc" => {}
            b"--rcfile" | b"--init-file" => drop(args.split_off_first()),
            [b'-', b'-', ..] => return cx.io.fail(format_args!("{}: invalid option", show(first))),
            _ => letters.iter().try_for_each(|&letter| apply_letter(cx, letter, *sign == b'-', &mut args))?,
        }
    }
    let input = match (cx.run.invocation.input, args) {
        (Input::CommandString, []) => return cx.io.fail("-c: option requires an argument"),
        (Input::CommandString, [text, rest @ ..]) => {
            args = rest;
            cx.state.variables.define(b"BASH_EXECUTION_STRING", Value::Scalar(text.clone()), Attributes::empty());
            Source::Text(text)
        }
        (Input::File, [path, ..]) => Source::File(path),
        _ => Source::Stdin,
    };
    if matches!(input, Source::Stdin) {
        cx.run.invocation.input = Input::Stdin;
    } else if let Some(name) = args.split_off_first() {
        (cx.run.invocation.name, cx.io.location.source) = (name[..].into(), name[..].into());
    }
    cx.run.positional = Positional::new(args.to_vec());
    cx.run.invocation.arguments = cx.run.positional.clone();
    Ok(input)
}

fn apply_letter(cx: &mut Context, letter: u8, on: bool, args: &mut &[Vec<u8>]) -> Flow<()> {
    match letter {
        b'c' => cx.run.invocation.input = Input::CommandString,
        b's' if cx.run.invocation.input == Input::CommandString => {}
        b's' => cx.run.invocation.input = Input::Stdin,
        b'l' => cx.state.shopts |= Shopts::LOGIN_SHELL,
        b'i' => cx.state.shopts |= Shopts::EXPAND_ALIASES,
        b'O' => {
            let name = args.split_off_first().ok_or(Unwind::Usage)?;
            let Some(option) = Shopts::find(name) else {
                return cx.io.fail(format_args!("{}: invalid shell option name", show(name)));
            };
            cx.state.shopts.set(option, on);
        }
        _ => return set::apply_letter(cx, letter, on, args),
    }
    Ok(())
}

/// The script's text, or the status to end with.
async fn load(cx: &mut Context, input: Source<'_>) -> Result<Option<Vec<u8>>, u8> {
    let (name, text) = match input {
        Source::Nothing => return Err(0),
        Source::Text(text) => return Ok(Some(text.to_vec())),
        Source::Stdin => return Ok(None),
        Source::File(path) => {
            let elsewhere =
                cx.process.stat(path).is_err().then(|| cx.process.find_program(path, cx.state.search_path()).ok());
            (path, cx.process.read_file(elsewhere.flatten().as_deref().unwrap_or(path)).await)
        }
    };
    let is_binary = |text: &Vec<u8>| text.iter().take(80).take_while(|&&byte| byte != b'\n').any(|&byte| byte == 0);
    text.and_then(|text| if is_binary(&text) { Err(Errno::ExecFormat) } else { Ok(Some(text)) }).map_err(|errno| {
        cx.io.complain(format_args!(
            "{}: {}",
            show(name),
            if errno == Errno::ExecFormat { "cannot execute binary file" } else { errno.text() }
        ));
        if errno == Errno::NotFound { 127 } else { 126 }
    })
}
