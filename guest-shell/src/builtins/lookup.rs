//! Builtins about what a name means: `type`, `command`, `builtin`, `hash`, `enable` and `compgen`.

use std::rc::Rc;

use guest_kernel::{Access, path};

use super::flags::{Flags, for_each, misused};
use super::{ALL, Args};
use crate::context::Context;
use crate::exec::Interpreter;
use crate::expand::{Buffer, Mode};
use crate::flow::{Flow, Unwind};
use crate::state::{Attributes, Options, Shopts};
use crate::syntax::printer;
use crate::syntax::tokens::RESERVED_WORDS;
use crate::text::show;
use crate::{expand, external, quote};

const STANDARD_PATH: &[u8] = b"/bin:/usr/bin";

enum Meaning {
    Alias(Vec<u8>),
    Keyword,
    /// With its definition.
    Function(Vec<u8>),
    Builtin,
    File {
        path: Vec<u8>,
        hashed: bool,
    },
}

/// All that `name` could mean, in order of precedence.
fn meanings(cx: &Context, name: &[u8], search_path: &[u8]) -> Vec<Meaning> {
    let mut found = Vec::new();
    found.extend(cx.state.aliases.get(name).filter(|_| cx.shopt(Shopts::EXPAND_ALIASES)).cloned().map(Meaning::Alias));
    found.extend(RESERVED_WORDS.iter().any(|word| word.as_bytes() == name).then_some(Meaning::Keyword));
    found.extend(
        cx.state.functions().get(name).map(|function| Meaning::Function(printer::function(name, &function.body))),
    );
    found.extend(super::find_enabled(&cx.state, name).map(|_| Meaning::Builtin));
    let directories =
        search_path.split(|&byte| byte == b':').map(|directory| if directory.is_empty() { b"." } else { directory });
    let paths = if name.contains(&b'/') {
        vec![name.to_vec()]
    } else {
        directories.map(|directory| path::join(directory, name)).collect()
    };
    let allows = |path: &Vec<u8>, access| cx.process.stat(path).is_ok_and(|file| !file.is_dir() && file.allows(access));
    let mut runnable: Vec<_> = paths.iter().filter(|path| allows(path, Access::EXECUTE)).cloned().collect();
    // For want of anything better, bash names a file in `$PATH` that cannot be run.
    if runnable.is_empty() && found.is_empty() && !name.contains(&b'/') && !cx.option(Options::POSIX) {
        runnable.extend(paths.into_iter().find(|path| allows(path, Access::empty())));
    }
    found.extend(
        runnable.into_iter().map(|path| Meaning::File { hashed: cx.run.programs.path(name) == Some(&path[..]), path }),
    );
    found
}

fn print_sentence(cx: &mut Context, name: &[u8], meaning: &Meaning) {
    match meaning {
        Meaning::Alias(text) => cx.io.print_line(&[name, b" is aliased to `", text, b"'"]),
        Meaning::Keyword => cx.io.print_line(&[name, b" is a shell keyword"]),
        Meaning::Function(text) => cx.io.print_line(&[name, b" is a function\n", text]),
        Meaning::Builtin if cx.option(Options::POSIX) && super::is_special(name) => {
            cx.io.print_line(&[name, b" is a special shell builtin"])
        }
        Meaning::Builtin => cx.io.print_line(&[name, b" is a shell builtin"]),
        Meaning::File { path, hashed: true } => cx.io.print_line(&[name, b" is hashed (", path, b")"]),
        Meaning::File { path, .. } => cx.io.print_line(&[name, b" is ", path]),
    }
}

/// `type`
pub fn describe(cx: &mut Context, args: Args) -> Flow {
    let flags = Flags::parse(&mut cx.io, args, "afptP")?;
    let last_form = args[..args.len() - flags.operands.len()].iter().flatten().rfind(|letter| b"tpP".contains(letter));
    let (kinds, paths) = (last_form == Some(&b't'), matches!(last_form, Some(b'p' | b'P')));
    for_each(flags.operands, |name| {
        let mut found = meanings(cx, name, cx.state.search_path());
        found.retain_mut(|meaning| match meaning {
            Meaning::File { hashed, path } => {
                *hashed &= !flags.has(b'a');
                !flags.has(b'a') || cx.process.stat(path).is_ok_and(|file| file.allows(Access::EXECUTE))
            }
            Meaning::Function(_) if flags.has(b'f') => false,
            _ => !flags.has(b'P'),
        });
        if found.is_empty() {
            return if kinds || paths {
                Err(Unwind::Abort)
            } else {
                cx.io.fail(format_args!("{}: not found", show(name)))
            };
        }
        for meaning in found.iter().take(if flags.has(b'a') { usize::MAX } else { 1 }) {
            match meaning {
                Meaning::Alias(_) if kinds => cx.io.print("alias\n"),
                Meaning::Keyword if kinds => cx.io.print("keyword\n"),
                Meaning::Function(_) if kinds => cx.io.print("function\n"),
                Meaning::Builtin if kinds => cx.io.print("builtin\n"),
                Meaning::File { .. } if kinds => cx.io.print("file\n"),
                Meaning::File { path, .. } if paths => cx.io.print_line(&[path]),
                _ if paths => {}
                _ => print_sentence(cx, name, meaning),
            }
        }
        Ok(())
    })
}

pub async fn command(shell: &mut Interpreter, args: Args<'_>) -> Flow {
    let flags = Flags::parse(&mut shell.cx.io, args, "pvV")?;
    let search_path = flags.has(b'p').then_some(STANDARD_PATH);
    let Some(name) = flags.operands.first() else { return Ok(0) };
    if !flags.has(b'v') && !flags.has(b'V') {
        if super::find_enabled(&shell.cx.state, name).is_some() {
            return builtin(shell, flags.operands).await;
        }
        shell.cx.io.set_builtin(None);
        return shell.run_program(flags.operands.to_vec(), search_path, false).await;
    }
    let mut status = 1;
    for name in flags.operands {
        let found = meanings(&shell.cx, name, search_path.unwrap_or(shell.cx.state.search_path()));
        status &= u8::from(found.is_empty());
        match found.first() {
            None if flags.has(b'V') => shell.cx.io.complain(format_args!("{}: not found", show(name))),
            None => {}
            Some(meaning) if flags.has(b'V') => print_sentence(&mut shell.cx, name, meaning),
            Some(Meaning::Alias(text)) => shell.cx.io.print_line(&[b"alias ", name, b"=", &quote::single(text)]),
            Some(Meaning::File { path, .. }) => shell.cx.io.print_line(&[path]),
            Some(_) => shell.cx.io.print_line(&[name]),
        }
    }
    Ok(status)
}

pub async fn builtin(shell: &mut Interpreter, args: Args<'_>) -> Flow {
    let operands = Flags::parse(&mut shell.cx.io, args, "")?.operands;
    shell.run_named_builtin(operands).await
}

pub fn hash(cx: &mut Context, args: Args) -> Flow {
    let flags = Flags::parse(&mut cx.io, args, "dlp:rt")?;
    if !cx.option(Options::HASHALL) {
        return cx.io.fail("hashing disabled");
    }
    if let Some(letter) = [b'd', b't'].into_iter().find(|&letter| flags.has(letter) && flags.operands.is_empty()) {
        return cx.io.fail(format_args!("-{}: option requires an argument", char::from(letter)));
    }
    let hashed = cx.run.programs.clone();
    if flags.has(b'r') {
        cx.run.programs.clear();
    } else if flags.operands.is_empty() && !flags.has(b'l') {
        cx.io.print(if hashed.is_empty() { "hash: hash table empty\n" } else { "hits\tcommand\n" });
        hashed.iter().for_each(|(_, path, runs)| cx.io.print_line(&[format!("{runs:4}\t").as_bytes(), path]));
    } else if flags.operands.is_empty() {
        hashed.iter().for_each(|(name, path, _)| cx.io.print_line(&[b"builtin hash -p ", path, b" ", name]));
    }
    for_each(flags.operands, |name| {
        let found = match flags.value(b'p') {
            Some(path) => {
                cx.run.programs.set(name, path.to_vec());
                true
            }
            None if flags.has(b'd') => cx.run.programs.forget(name),
            None if flags.has(b't') => {
                let label = if flags.operands.len() > 1 { [name, &b"\t"[..]].concat() } else { Vec::new() };
                hashed.path(name).inspect(|path| cx.io.print_line(&[&label, path])).is_some()
            }
            None => {
                super::find_enabled(&cx.state, name).is_some()
                    || cx.state.functions().contains_key(&name[..])
                    || external::locate(cx, name, 0).is_ok()
            }
        };
        if found { Ok(()) } else { cx.io.fail(format_args!("{}: not found", show(name))) }
    })
}

pub fn enable(cx: &mut Context, args: Args) -> Flow {
    let flags = Flags::parse(&mut cx.io, args, "anps")?;
    for name in ALL.iter().map(|builtin| builtin.name.as_bytes()).filter(|_| flags.operands.is_empty()) {
        let enabled = super::find_enabled(&cx.state, name).is_some();
        if (flags.has(b'a') || enabled != flags.has(b'n')) && (!flags.has(b's') || super::is_special(name)) {
            cx.io.print_line(&[if enabled { b"enable " } else { b"enable -n " }, name]);
        }
    }
    for_each(flags.operands, |name| {
        if !super::is_builtin(name) {
            return cx.io.fail(format_args!("{}: not a shell builtin", show(name)));
        }
        let disabled = Rc::make_mut(&mut cx.state.disabled_builtins);
        disabled.retain(|other| other != name);
        disabled.extend(flags.has(b'n').then(|| name.clone()));
        Ok(())
    })
}

const ACTIONS: [(u8, &str); 8] = [
    (b'a', "alias"),
    (b'b', "builtin"),
    (b'c', "command"),
    (b'e', "export"),
    (b'k', "keyword"),
    (b'v', "variable"),
    (b'f', "file"),
    (b'd', "directory"),
];

pub async fn compgen(cx: &mut Context, args: Args<'_>) -> Flow {
    let flags = Flags::parse(&mut cx.io, args, "abcdefkvA:G:W:P:S:X:")?;
    let prefix = flags.operands.first().map_or(&b""[..], Vec::as_slice);
    let mut names = Vec::new();
    for action in ACTIONS
        .iter()
        .filter(|(letter, _)| flags.has(*letter))
        .map(|(_, action)| action.as_bytes())
        .chain(flags.value(b'A'))
    {
        names.extend(candidates(cx, action, prefix)?);
    }
    if let Some(list) = flags.value(b'W') {
        let mut words = Buffer::new(Mode::Fields);
        let list = crate::syntax::Parser::new(list, cx.io.location.line)
            .whole_word()
            .or_else(|error| cx.io.fail(error.message))?;
        expand::push_parts(cx, &list.parts, true, &mut words).await?;
        words.end_field();
        names.extend(words.fields);
    }
    names.retain(|name| name.starts_with(prefix));
    if let Some(pattern) = flags.value(b'G') {
        names.extend(expand::matching_paths(cx, pattern).await?);
    }
    if let Some(filter) = flags.value(b'X') {
        let pattern =
            expand::compile_pattern(cx, filter.strip_prefix(b"!").unwrap_or(filter), expand::match_options(cx));
        names.retain(|name| pattern.matches(name) == filter.starts_with(b"!"));
    }
    names.iter().for_each(|name| {
        cx.io.print_line(&[flags.value(b'P').unwrap_or_default(), name, flags.value(b'S').unwrap_or_default()])
    });
    Ok(u8::from(names.is_empty()))
}

fn candidates(cx: &mut Context, action: &[u8], prefix: &[u8]) -> Flow<Vec<Vec<u8>>> {
    let variables_with = |attributes| {
        let names = expand::names_starting_with(cx, prefix).into_iter();
        names.filter(|name| cx.state.variables.get(name).is_some_and(|variable| variable.has(attributes))).collect()
    };
    let mut names: Vec<Vec<u8>> = match action {
        b"alias" => cx.state.aliases.keys().cloned().collect(),
        b"arrayvar" => variables_with(Attributes::ARRAY),
        b"builtin" => ALL.iter().map(|builtin| builtin.name.into()).collect(),
        b"export" => variables_with(Attributes::EXPORTED),
        b"function" => cx.state.functions().keys().map(|name| name.to_vec()).collect(),
        b"keyword" => return Ok(RESERVED_WORDS.map(Vec::from).into()),
        b"setopt" => Options::named().map(|(name, _)| name.into()).collect(),
        b"shopt" => Shopts::named().map(|(name, _)| name.into()).collect(),
        b"variable" => expand::names_starting_with(cx, prefix),
        b"command" => {
            let mut names: Vec<_> = cx.process.programs().map(|program| program.name.into()).collect();
            for kind in ["alias", "builtin", "function", "keyword"] {
                names.extend(candidates(cx, kind.as_bytes(), prefix)?);
            }
            names
        }
        b"file" | b"directory" => {
            let directory = &prefix[..memchr::memrchr(b'/', prefix).map_or(0, |slash| slash + 1)];
            let entries = cx.process.read_dir(if directory.is_empty() { b"." } else { directory }).unwrap_or_default();
            let paths = entries.into_iter().map(|entry| [directory, &entry.name].concat());
            paths.filter(|path| action == b"file" || cx.process.stat(path).is_ok_and(|found| found.is_dir())).collect()
        }
        _ => return misused(&mut cx.io, format_args!("{}: invalid action name", show(action))),
    };
    names.sort_unstable();
    names.dedup();
    Ok(names)
}
