//! Builtins about what a name means: `type`, `command`, `builtin`, `hash`, `enable` and `compgen`.

use std::rc::Rc;

use guest_kernel::{Access, path};

use super::flags::Flags;
use super::{ALL, Args};
use crate::interpreter::{Flow, Interpreter, Unwind, show};
use crate::quote;
use crate::state::{Attributes, Options, Shopts};
use crate::syntax::printer;
use crate::syntax::tokens::RESERVED_WORDS;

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
fn meanings(shell: &Interpreter, name: &[u8], search_path: &[u8]) -> Vec<Meaning> {
    let mut found = Vec::new();
    found.extend(
        shell.state.aliases.get(name).filter(|_| shell.shopt(Shopts::EXPAND_ALIASES)).cloned().map(Meaning::Alias),
    );
    found.extend(RESERVED_WORDS.iter().any(|word| word.as_bytes() == name).then_some(Meaning::Keyword));
    found.extend(
        shell.state.functions.get(name).map(|function| Meaning::Function(printer::function(name, &function.body))),
    );
    found.extend(shell.find_builtin(name).map(|_| Meaning::Builtin));
    let directories =
        search_path.split(|&byte| byte == b':').map(|directory| if directory.is_empty() { b"." } else { directory });
    let paths = if name.contains(&b'/') {
        vec![name.to_vec()]
    } else {
        directories.map(|directory| path::join(directory, name)).collect()
    };
    let allows =
        |path: &Vec<u8>, access| shell.process.stat(path).is_ok_and(|file| !file.is_dir() && file.allows(access));
    let mut runnable: Vec<_> = paths.iter().filter(|path| allows(path, Access::EXECUTE)).cloned().collect();
    // For want of anything better, bash names a file in `$PATH` that cannot be run.
    if runnable.is_empty() && found.is_empty() && !name.contains(&b'/') && !shell.option(Options::POSIX) {
        runnable.extend(paths.into_iter().find(|path| allows(path, Access::empty())));
    }
    found.extend(runnable.into_iter().map(|path| Meaning::File {
        hashed: shell.context.hashed.get(name).is_some_and(|(known, _)| *known == path),
        path,
    }));
    found
}

fn print_sentence(shell: &mut Interpreter, name: &[u8], meaning: &Meaning) {
    match meaning {
        Meaning::Alias(text) => shell.print_line(&[name, b" is aliased to `", text, b"'"]),
        Meaning::Keyword => shell.print_line(&[name, b" is a shell keyword"]),
        Meaning::Function(text) => shell.print_line(&[name, b" is a function\n", text]),
        Meaning::Builtin if shell.option(Options::POSIX) && super::is_special(name) => {
            shell.print_line(&[name, b" is a special shell builtin"])
        }
        Meaning::Builtin => shell.print_line(&[name, b" is a shell builtin"]),
        Meaning::File { path, hashed: true } => shell.print_line(&[name, b" is hashed (", path, b")"]),
        Meaning::File { path, .. } => shell.print_line(&[name, b" is ", path]),
    }
}

/// `type`
pub fn describe(shell: &mut Interpreter, args: Args) -> Flow {
    let flags = Flags::parse(shell, args, "afptP")?;
    let last_form = args[..args.len() - flags.operands.len()].iter().flatten().rfind(|letter| b"tpP".contains(letter));
    let (kinds, paths) = (last_form == Some(&b't'), matches!(last_form, Some(b'p' | b'P')));
    shell.for_each(flags.operands, |shell, name| {
        let mut found = meanings(shell, name, shell.search_path());
        found.retain_mut(|meaning| match meaning {
            Meaning::File { hashed, path } => {
                *hashed &= !flags.has(b'a');
                !flags.has(b'a') || shell.process.stat(path).is_ok_and(|file| file.allows(Access::EXECUTE))
            }
            Meaning::Function(_) if flags.has(b'f') => false,
            _ => !flags.has(b'P'),
        });
        if found.is_empty() {
            return if kinds || paths {
                Err(Unwind::Abort)
            } else {
                shell.fail(format_args!("{}: not found", show(name)))
            };
        }
        for meaning in found.iter().take(if flags.has(b'a') { usize::MAX } else { 1 }) {
            match meaning {
                Meaning::Alias(_) if kinds => shell.print("alias\n"),
                Meaning::Keyword if kinds => shell.print("keyword\n"),
                Meaning::Function(_) if kinds => shell.print("function\n"),
                Meaning::Builtin if kinds => shell.print("builtin\n"),
                Meaning::File { .. } if kinds => shell.print("file\n"),
                Meaning::File { path, .. } if paths => shell.print_line(&[path]),
                _ if paths => {}
                _ => print_sentence(shell, name, meaning),
            }
        }
        Ok(())
    })
}

pub async fn command(shell: &mut Interpreter, args: Args<'_>) -> Flow {
    let flags = Flags::parse(shell, args, "pvV")?;
    let search_path = flags.has(b'p').then_some(STANDARD_PATH);
    let Some(name) = flags.operands.first() else { return Ok(0) };
    if !flags.has(b'v') && !flags.has(b'V') {
        if shell.find_builtin(name).is_some() {
            return builtin(shell, flags.operands).await;
        }
        shell.builtin = None;
        return shell.run_program(flags.operands.to_vec(), search_path, false).await;
    }
    let mut status = 1;
    for name in flags.operands {
        let found = meanings(shell, name, search_path.unwrap_or(shell.search_path()));
        status &= u8::from(found.is_empty());
        match found.first() {
            None if flags.has(b'V') => shell.complain(format_args!("{}: not found", show(name))),
            None => {}
            Some(meaning) if flags.has(b'V') => print_sentence(shell, name, meaning),
            Some(Meaning::Alias(text)) => shell.print_line(&[b"alias ", name, b"=", &quote::single(text)]),
            Some(Meaning::File { path, .. }) => shell.print_line(&[path]),
            Some(_) => shell.print_line(&[name]),
        }
    }
    Ok(status)
}

pub async fn builtin(shell: &mut Interpreter, args: Args<'_>) -> Flow {
    let operands = Flags::parse(shell, args, "")?.operands;
    shell.enter_nested()?;
    let outcome = shell.run_named_builtin(operands).await;
    shell.depth -= 1;
    outcome
}

pub fn hash(shell: &mut Interpreter, args: Args) -> Flow {
    let flags = Flags::parse(shell, args, "dlp:rt")?;
    if !shell.option(Options::HASHALL) {
        return shell.fail("hashing disabled");
    }
    if let Some(letter) = [b'd', b't'].into_iter().find(|&letter| flags.has(letter) && flags.operands.is_empty()) {
        return shell.fail(format_args!("-{}: option requires an argument", char::from(letter)));
    }
    let hashed = shell.context.hashed.clone();
    if flags.has(b'r') {
        shell.context.hashed = Rc::default();
    } else if flags.operands.is_empty() && !flags.has(b'l') {
        shell.print(if hashed.is_empty() { "hash: hash table empty\n" } else { "hits\tcommand\n" });
        hashed.values().for_each(|(path, runs)| shell.print_line(&[format!("{runs:4}\t").as_bytes(), path]));
    } else if flags.operands.is_empty() {
        hashed.iter().for_each(|(name, (path, _))| shell.print_line(&[b"builtin hash -p ", path, b" ", name]));
    }
    shell.for_each(flags.operands, |shell, name| {
        let found = match flags.value(b'p') {
            Some(path) => {
                Rc::make_mut(&mut shell.context.hashed).insert(name.clone(), (path.to_vec(), 0));
                true
            }
            None if flags.has(b'd') => Rc::make_mut(&mut shell.context.hashed).remove(name).is_some(),
            None if flags.has(b't') => {
                let label = if flags.operands.len() > 1 { [name, &b"\t"[..]].concat() } else { Vec::new() };
                hashed.get(name).inspect(|(path, _)| shell.print_line(&[&label, path])).is_some()
            }
            None => {
                shell.find_builtin(name).is_some()
                    || shell.state.functions.contains_key(&name[..])
                    || shell.locate(name, 0).is_ok()
            }
        };
        if found { Ok(()) } else { shell.fail(format_args!("{}: not found", show(name))) }
    })
}

pub fn enable(shell: &mut Interpreter, args: Args) -> Flow {
    let flags = Flags::parse(shell, args, "anps")?;
    for name in ALL.iter().map(|builtin| builtin.name.as_bytes()).filter(|_| flags.operands.is_empty()) {
        let enabled = shell.find_builtin(name).is_some();
        if (flags.has(b'a') || enabled != flags.has(b'n')) && (!flags.has(b's') || super::is_special(name)) {
            shell.print_line(&[if enabled { b"enable " } else { b"enable -n " }, name]);
        }
    }
    shell.for_each(flags.operands, |shell, name| {
        if !super::is_builtin(name) {
            return shell.fail(format_args!("{}: not a shell builtin", show(name)));
        }
        let disabled = Rc::make_mut(&mut shell.state.disabled_builtins);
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

pub async fn compgen(shell: &mut Interpreter, args: Args<'_>) -> Flow {
    let flags = Flags::parse(shell, args, "abcdefkvA:G:W:P:S:X:")?;
    let prefix = flags.operands.first().map_or(&b""[..], Vec::as_slice);
    let mut names = Vec::new();
    for action in ACTIONS
        .iter()
        .filter(|(letter, _)| flags.has(*letter))
        .map(|(_, action)| action.as_bytes())
        .chain(flags.value(b'A'))
    {
        names.extend(candidates(shell, action, prefix)?);
    }
    if let Some(list) = flags.value(b'W') {
        let mut words = crate::expand::Buffer::new(crate::expand::Mode::Fields);
        let list = crate::syntax::Parser::new(list, shell.context.line)
            .whole_word()
            .or_else(|error| shell.fail(error.message))?;
        shell.parts(&list.parts, true, &mut words).await?;
        words.end_field();
        names.extend(words.fields);
    }
    names.retain(|name| name.starts_with(prefix));
    if let Some(pattern) = flags.value(b'G') {
        names.extend(shell.matching_paths(pattern).await?);
    }
    if let Some(filter) = flags.value(b'X') {
        let pattern = shell.compile_pattern(filter.strip_prefix(b"!").unwrap_or(filter), shell.match_options());
        names.retain(|name| pattern.matches(name) == filter.starts_with(b"!"));
    }
    names.iter().for_each(|name| {
        shell.print_line(&[flags.value(b'P').unwrap_or_default(), name, flags.value(b'S').unwrap_or_default()])
    });
    Ok(u8::from(names.is_empty()))
}

fn candidates(shell: &mut Interpreter, action: &[u8], prefix: &[u8]) -> Flow<Vec<Vec<u8>>> {
    let variables_with = |attributes| {
        let names = shell.names_starting_with(prefix).into_iter();
        names.filter(|name| shell.state.variables.get(name).is_some_and(|variable| variable.has(attributes))).collect()
    };
    let mut names: Vec<Vec<u8>> = match action {
        b"alias" => shell.state.aliases.keys().cloned().collect(),
        b"arrayvar" => variables_with(Attributes::ARRAY),
        b"builtin" => ALL.iter().map(|builtin| builtin.name.into()).collect(),
        b"export" => variables_with(Attributes::EXPORTED),
        b"function" => shell.state.functions.keys().map(|name| name.to_vec()).collect(),
        b"keyword" => return Ok(RESERVED_WORDS.map(Vec::from).into()),
        b"setopt" => Options::named().map(|(name, _)| name.into()).collect(),
        b"shopt" => Shopts::named().map(|(name, _)| name.into()).collect(),
        b"variable" => shell.names_starting_with(prefix),
        b"command" => {
            let mut names: Vec<_> = shell.process.programs().map(|program| program.name.into()).collect();
            for kind in ["alias", "builtin", "function", "keyword"] {
                names.extend(candidates(shell, kind.as_bytes(), prefix)?);
            }
            names
        }
        b"file" | b"directory" => {
            let directory = &prefix[..memchr::memrchr(b'/', prefix).map_or(0, |slash| slash + 1)];
            let entries =
                shell.process.read_dir(if directory.is_empty() { b"." } else { directory }).unwrap_or_default();
            let paths = entries.into_iter().map(|entry| [directory, &entry.name].concat());
            paths
                .filter(|path| action == b"file" || shell.process.stat(path).is_ok_and(|found| found.is_dir()))
                .collect()
        }
        _ => return shell.misused(format_args!("{}: invalid action name", show(action))),
    };
    names.sort_unstable();
    names.dedup();
    Ok(names)
}
