//! `bash` and `sh`, and the builtins that also exist as programs, for `xargs`, `env` and `find -exec`.

use guest_kernel::{Errno, Process, Program};

use crate::builtins::{self, set};
use crate::exec::Origin;
use crate::interpreter::{Flow, Interpreter, Lasting, Unwind, show};
use crate::shell::clean_script;
use crate::state::{Attributes, Options, Positional, Shopts, Value};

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
    let mut state = Lasting { directory: env.get("PWD").unwrap_or_default().into(), ..Lasting::default() };
    if let Some(zone) = env.get("TZ").filter(|_| name == "printf") {
        state.variables.define(b"TZ", Value::Scalar(zone.to_vec()), Attributes::EXPORTED);
    }
    let mut shell = Interpreter::start(process, state, name.as_bytes(), Vec::new());
    shell.standalone = true;
    let Some(builtin) = builtins::find(name.as_bytes()).filter(|_| !args.is_empty()) else { return 127 };
    let outcome = shell.run_builtin(builtin, &args).await;
    shell.finish(outcome).await
}

/// Where a shell's commands come from.
enum Input<'a> {
    Text(&'a [u8]),
    File(&'a [u8]),
    Stdin,
    /// An option such as `--version` has done all there was to do.
    Nothing,
}

async fn run_shell(process: Process) -> u8 {
    let (args, env) = (process.args(), process.env());
    let Some((name, args)) = args.split_first() else { return 2 };
    let mut shell = Box::new(Interpreter::start(process, Lasting::from_environment(&env), name, Vec::new()));
    let listed =
        |variable| env.get(variable).unwrap_or_default().split(|&byte| byte == b':').filter(|name| !name.is_empty());
    shell.context.options.extend(listed("SHELLOPTS").filter_map(Options::find));
    shell.state.shopts.extend(listed("BASHOPTS").filter_map(Shopts::find));
    if env.get("POSIXLY_CORRECT").is_some() {
        shell.context.options |= Options::POSIX;
    }
    shell.keep_ignored_signals();
    shell.standalone = true;
    shell.builtin = Some("bash");
    let script = match parse_command_line(&mut shell, args) {
        Ok(input) => load(&mut shell, input).await,
        Err(_) => Err(2),
    };
    shell.flush_output().await;
    (shell.standalone, shell.builtin) = (false, None);
    let outcome = match script {
        Ok(script) => run_script(&mut shell, script).await,
        Err(status) => Ok(status),
    };
    shell.finish(outcome).await
}

/// Without a script, commands come from standard input.
async fn run_script(shell: &mut Interpreter, script: Option<Vec<u8>>) -> Flow {
    if let Some(written) = shell.state.variables.text(b"BASH_ENV").map(<[u8]>::to_vec)
        && let Ok(path) = shell.with_substitutions(|shell| shell.expand_text(&written, true)).await
        && shell.process.stat(&path).is_ok()
    {
        shell.run_named_builtin(&[b".".to_vec(), path]).await?;
    }
    match script {
        Some(script) => shell.run_text(&clean_script(&script), 1, Origin::Script).await,
        None => shell.run_input().await,
    }
}

fn parse_command_line<'a>(shell: &mut Interpreter, mut args: &'a [Vec<u8>]) -> Flow<Input<'a>> {
    while let [first, rest @ ..] = args
        && let [sign @ (b'-' | b'+'), letters @ ..] = &first[..]
    {
        args = rest;
        // The long options may be written with one dash.
        let long = LONG_OPTIONS.iter().find(|long| long.as_bytes()[1..] == first[..]);
        match long.map_or(&first[..], |long| long.as_bytes()) {
            b"-" | b"--" => break,
            b"--restricted" => shell.restrict(),
            b"--version" | b"--help" => {
                shell.print(if first.ends_with(b"help") { USAGE } else { VERSION });
                return Ok(Input::Nothing);
            }
            b"--posix" => set::set_option(shell, Options::POSIX, true)?,
            b"--verbose" => shell.context.options |= Options::VERBOSE,
            // There are no start-up files to read or to skip.
            b"--login" | b"--noediting" | b"--noprofile" | b"--norc" => {}
            b"--rcfile" | b"--init-file" => drop(args.split_off_first()),
            [b'-', b'-', ..] => return shell.fail(format_args!("{}: invalid option", show(first))),
            _ => letters.iter().try_for_each(|&letter| apply_letter(shell, letter, *sign == b'-', &mut args))?,
        }
    }
    let input = match (shell.context.input_letter, args) {
        (Some(b'c'), []) => return shell.fail("-c: option requires an argument"),
        (Some(b'c'), [text, rest @ ..]) => {
            args = rest;
            shell.state.variables.define(b"BASH_EXECUTION_STRING", Value::Scalar(text.clone()), Attributes::empty());
            Input::Text(text)
        }
        (None, [path, ..]) => Input::File(path),
        _ => Input::Stdin,
    };
    if matches!(input, Input::Stdin) {
        shell.context.input_letter = Some(b's');
    } else if let Some(name) = args.split_off_first() {
        (shell.context.script_name, shell.context.source_name) = (name[..].into(), name[..].into());
    }
    shell.context.positional = Positional::new(args.to_vec());
    shell.context.script_arguments = shell.context.positional.clone();
    Ok(input)
}

fn apply_letter(shell: &mut Interpreter, letter: u8, on: bool, args: &mut &[Vec<u8>]) -> Flow<()> {
    match letter {
        b'c' => shell.context.input_letter = Some(b'c'),
        b's' => drop(shell.context.input_letter.get_or_insert(b's')),
        b'l' => shell.state.shopts |= Shopts::LOGIN_SHELL,
        b'i' => shell.state.shopts |= Shopts::EXPAND_ALIASES,
        b'O' => {
            let name = args.split_off_first().ok_or(Unwind::Usage)?;
            let Some(option) = Shopts::find(name) else {
                return shell.fail(format_args!("{}: invalid shell option name", show(name)));
            };
            shell.state.shopts.set(option, on);
        }
        _ => return set::apply_letter(shell, letter, on, args),
    }
    Ok(())
}

/// The script's text, or the status to end with.
async fn load(shell: &mut Interpreter, input: Input<'_>) -> Result<Option<Vec<u8>>, u8> {
    let (name, text) = match input {
        Input::Nothing => return Err(0),
        Input::Text(text) => return Ok(Some(text.to_vec())),
        Input::Stdin => return Ok(None),
        Input::File(path) => {
            let elsewhere =
                shell.process.stat(path).is_err().then(|| shell.process.find_program(path, shell.search_path()).ok());
            (path, shell.process.read_file(elsewhere.flatten().as_deref().unwrap_or(path)).await)
        }
    };
    let is_binary = |text: &Vec<u8>| text.iter().take(80).take_while(|&&byte| byte != b'\n').any(|&byte| byte == 0);
    text.and_then(|text| if is_binary(&text) { Err(Errno::ExecFormat) } else { Ok(Some(text)) }).map_err(|errno| {
        shell.complain(format_args!(
            "{}: {}",
            show(name),
            if errno == Errno::ExecFormat { "cannot execute binary file" } else { errno.text() }
        ));
        if errno == Errno::NotFound { 127 } else { 126 }
    })
}
