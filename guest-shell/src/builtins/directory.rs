//! `cd`, `pwd` and the directory stack.

use guest_kernel::{Errno, path};

use super::Args;
use super::flags::{Flags, misused};
use crate::context::Context;
use crate::flow::Flow;
use crate::state::{Options, Shopts};
use crate::text::{parse_integer, show};
use crate::variables;

/// `..` removes the last name as written, provided that what it removes is a directory.
fn logical_path(cx: &Context, target: &[u8]) -> Option<Vec<u8>> {
    let whole = path::join(cx.state.directories.working(), target);
    // The working directory itself may have been removed, and `cd ..` must still lead out of it.
    let start = whole.len() - target.len();
    let mut parents = memchr::memmem::find_iter(&whole, b"/..").filter(|&at| at >= start);
    let sound =
        parents.all(|at| cx.process.stat(&path::normalize(b"/", &whole[..at])).is_ok_and(|found| found.is_dir()));
    let root: &[u8] = if whole.starts_with(b"//") && !whole.starts_with(b"///") { b"/" } else { b"" };
    sound.then(|| [root, &path::normalize(b"/", &whole)].concat())
}

fn try_directory(cx: &mut Context, target: &[u8], physical: bool) -> Result<(), Errno> {
    let logical = logical_path(cx, target).filter(|path| !physical && cx.process.chdir(path).is_ok());
    cx.state.directories.set_working(match logical {
        Some(path) => path.into(),
        None => cx.process.chdir(target).map(|()| cx.process.cwd())?,
    });
    Ok(())
}

/// Returns whether `$CDPATH` or `cdable_vars` led there.
fn change_directory(cx: &mut Context, target: &[u8], physical: bool) -> Flow<bool> {
    let searched =
        !target.starts_with(b"/") && !matches!(target.split(|&byte| byte == b'/').next(), Some(b"." | b".."));
    let bases = cx.state.variables.text(b"CDPATH").filter(|_| searched).map(<[u8]>::to_vec);
    let mut bases = bases.iter().flat_map(|bases| bases.split(|&byte| byte == b':'));
    let base = bases.find(|base| try_directory(cx, &path::join(base, target), physical).is_ok());
    let mut redirected = base.is_some_and(|base| !base.is_empty());
    if base.is_none()
        && let Err(errno) = try_directory(cx, target, physical)
    {
        let named = cx.state.variables.text(target).filter(|_| cx.shopt(Shopts::CDABLE_VARS)).map(<[u8]>::to_vec);
        if named.is_none_or(|named| try_directory(cx, &named, physical).is_err()) {
            return cx.io.fail(format_args!("{}: {errno}", show(target)));
        }
        redirected = true;
    }
    match cx.state.variables.text(b"PWD").map(<[u8]>::to_vec) {
        Some(previous) => variables::set(cx, b"OLDPWD", &previous)?,
        None => variables::unset(cx, b"OLDPWD")?,
    }
    variables::set(cx, b"PWD", &cx.state.directories.working().clone())?;
    Ok(redirected)
}

fn wants_physical(cx: &Context, flags: &Flags) -> bool {
    flags.has(b'P') || cx.option(Options::PHYSICAL) && !flags.has(b'L')
}

fn directory_in(cx: &mut Context, variable: &str) -> Flow<Vec<u8>> {
    let directory = cx.state.variables.text(variable.as_bytes()).map(<[u8]>::to_vec);
    directory.map_or_else(|| cx.io.fail(format_args!("{variable} not set")), Ok)
}

/// Makes `directories` the stack, and unless told to `stay` goes to the first.
fn adopt_stack(cx: &mut Context, mut directories: Vec<Vec<u8>>, stay: bool) -> Flow {
    let first = directories.remove(0);
    if !stay {
        change_directory(cx, &first, cx.option(Options::PHYSICAL))?;
    }
    cx.state.directories.set_saved(directories);
    dirs(cx, &[])
}

fn checked_position(cx: &mut Context, text: &[u8]) -> Flow<usize> {
    match cx.state.directories.position(text) {
        _ if !matches!(text, [b'+' | b'-', ..]) => {
            misused(&mut cx.io, format_args!("{}: invalid argument", show(text)))
        }
        Some(position) => Ok(position),
        None if parse_integer(text).is_none() => misused(&mut cx.io, format_args!("{}: invalid number", show(text))),
        None if cx.state.directories.saved().is_empty() => cx.io.fail("directory stack empty"),
        None => cx.io.fail(format_args!("{}: directory stack index out of range", show(text))),
    }
}

pub fn cd(cx: &mut Context, args: Args) -> Flow {
    let flags = Flags::parse(&mut cx.io, args, "LPe")?;
    let (target, announces) = match flags.operands {
        [] => (directory_in(cx, "HOME")?, false),
        [dash] if dash == b"-" => (directory_in(cx, "OLDPWD")?, true),
        [target] => (target.clone(), false),
        _ => return cx.io.fail("too many arguments"),
    };
    if change_directory(cx, &target, wants_physical(cx, &flags))? || announces {
        cx.io.print_line(&[&cx.state.directories.working().clone()]);
    }
    Ok(0)
}

pub fn pwd(cx: &mut Context, args: Args) -> Flow {
    let flags = Flags::parse(&mut cx.io, args, "LP")?;
    let physical = wants_physical(cx, &flags) || cx.io.is_standalone() && !flags.has(b'L');
    if physical && let Err(errno) = cx.process.stat(&cx.process.cwd()) {
        return cx.io.fail(format_args!("error retrieving current directory: {errno}"));
    }
    cx.io.print_line(&[&if physical { cx.process.cwd() } else { cx.state.directories.working().clone() }]);
    Ok(0)
}

/// Whether `-n` is given, and the other arguments.
fn stack_arguments(args: Args<'_>) -> (bool, Vec<&[u8]>) {
    let others = args.iter().map(Vec::as_slice).filter(|arg| !matches!(*arg, b"-n" | b"--"));
    (args.iter().any(|arg| arg == b"-n"), others.collect())
}

pub fn pushd(cx: &mut Context, args: Args) -> Flow {
    let (stay, operands) = stack_arguments(args);
    let mut directories = cx.state.directories.all();
    match operands[..] {
        [] if directories.len() < 2 => return cx.io.fail("no other directory"),
        [] => directories.swap(0, 1),
        [b"-"] => {
            let previous = directory_in(cx, "OLDPWD")?;
            if !stay {
                cx.io.print_line(&[&previous]);
            }
            directories.insert(0, previous);
        }
        [position @ [b'+' | b'-', ..]] if args[0] != b"--" => directories.rotate_left(checked_position(cx, position)?),
        [directory] => directories.insert(usize::from(stay), directory.to_vec()),
        _ => return cx.io.fail("too many arguments"),
    }
    adopt_stack(cx, directories, stay)
}

pub fn popd(cx: &mut Context, args: Args) -> Flow {
    let (stay, operands) = stack_arguments(args);
    let position = operands.first().map_or(Ok(0), |text| checked_position(cx, text))?.max(stay.into());
    let mut directories = cx.state.directories.all();
    if directories.len() < 2 {
        return cx.io.fail("directory stack empty");
    }
    directories.remove(position);
    adopt_stack(cx, directories, position > 0)
}

pub fn dirs(cx: &mut Context, args: Args) -> Flow {
    let has = |option: &str| args.iter().any(|arg| arg == option.as_bytes());
    let chosen = args.iter().rfind(|arg| !matches!(&arg[..], b"-c" | b"-l" | b"-p" | b"-v" | b"--"));
    let chosen = chosen.map(|text| checked_position(cx, text)).transpose()?;
    if has("-c") {
        cx.state.directories.set_saved(Vec::new());
        return Ok(0);
    }
    let shown = cx
        .state
        .directories
        .all()
        .into_iter()
        .enumerate()
        .filter(|(index, _)| chosen.is_none_or(|chosen| chosen == *index));
    let entries = shown.map(|(index, directory)| {
        let number = if has("-v") { format!("{index:2}  ") } else { String::new() };
        [number.into(), if has("-l") { directory } else { cx.state.with_tilde(&directory) }].concat()
    });
    let text = entries.collect::<Vec<_>>().join(if has("-v") || has("-p") { &b'\n' } else { &b' ' });
    cx.io.print_line(&[&text]);
    Ok(0)
}
