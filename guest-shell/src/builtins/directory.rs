//! `cd`, `pwd` and the directory stack.

use std::rc::Rc;

use guest_kernel::{Errno, path};

use super::Args;
use super::flags::Flags;
use crate::interpreter::{Flow, Interpreter, parse_integer, show};
use crate::state::{Options, Shopts};

impl Interpreter {
    /// The directory stack, with the working directory first.
    pub fn directories(&self) -> Vec<Vec<u8>> {
        [self.state.directory.to_vec()].into_iter().chain(self.state.directory_stack.iter().cloned()).collect()
    }

    /// The index in [`Interpreter::directories`] that `+N` or `-N` means.
    pub fn stack_position(&self, text: &[u8]) -> Option<usize> {
        let count = usize::try_from(parse_integer(text)?.unsigned_abs()).ok()?;
        let from_end = self.state.directory_stack.len().checked_sub(count)?;
        Some(if text.starts_with(b"-") { from_end } else { count })
    }

    pub fn with_tilde(&self, directory: &[u8]) -> Vec<u8> {
        match self
            .state
            .variables
            .text(b"HOME")
            .filter(|home| home.len() > 1)
            .and_then(|home| directory.strip_prefix(home))
        {
            Some(rest @ ([] | [b'/', ..])) => [b"~", rest].concat(),
            _ => directory.to_vec(),
        }
    }

    /// `..` removes the last name as written, provided that what it removes is a directory.
    fn logical_path(&self, target: &[u8]) -> Option<Vec<u8>> {
        let whole = path::join(&self.state.directory, target);
        // The working directory itself may have been removed, and `cd ..` must still lead out of it.
        let start = whole.len() - target.len();
        let mut parents = memchr::memmem::find_iter(&whole, b"/..").filter(|&at| at >= start);
        let sound =
            parents.all(|at| self.process.stat(&path::normalize(b"/", &whole[..at])).is_ok_and(|found| found.is_dir()));
        let root: &[u8] = if whole.starts_with(b"//") && !whole.starts_with(b"///") { b"/" } else { b"" };
        sound.then(|| [root, &path::normalize(b"/", &whole)].concat())
    }

    fn try_directory(&mut self, target: &[u8], physical: bool) -> Result<(), Errno> {
        let logical = self.logical_path(target).filter(|path| !physical && self.process.chdir(path).is_ok());
        self.state.directory = match logical {
            Some(path) => path.into(),
            None => self.process.chdir(target).map(|()| self.process.cwd())?,
        };
        Ok(())
    }

    /// Returns whether `$CDPATH` or `cdable_vars` led there.
    fn change_directory(&mut self, target: &[u8], physical: bool) -> Flow<bool> {
        let searched =
            !target.starts_with(b"/") && !matches!(target.split(|&byte| byte == b'/').next(), Some(b"." | b".."));
        let bases = self.state.variables.text(b"CDPATH").filter(|_| searched).map(<[u8]>::to_vec);
        let mut bases = bases.iter().flat_map(|bases| bases.split(|&byte| byte == b':'));
        let base = bases.find(|base| self.try_directory(&path::join(base, target), physical).is_ok());
        let mut redirected = base.is_some_and(|base| !base.is_empty());
        if base.is_none()
            && let Err(errno) = self.try_directory(target, physical)
        {
            let named =
                self.state.variables.text(target).filter(|_| self.shopt(Shopts::CDABLE_VARS)).map(<[u8]>::to_vec);
            if named.is_none_or(|named| self.try_directory(&named, physical).is_err()) {
                return self.fail(format_args!("{}: {errno}", show(target)));
            }
            redirected = true;
        }
        match self.state.variables.text(b"PWD").map(<[u8]>::to_vec) {
            Some(previous) => self.set(b"OLDPWD", &previous)?,
            None => self.unset(b"OLDPWD")?,
        }
        self.set(b"PWD", &self.state.directory.clone())?;
        Ok(redirected)
    }

    fn wants_physical(&self, flags: &Flags) -> bool {
        flags.has(b'P') || self.option(Options::PHYSICAL) && !flags.has(b'L')
    }

    fn directory_in(&mut self, variable: &str) -> Flow<Vec<u8>> {
        let directory = self.state.variables.text(variable.as_bytes()).map(<[u8]>::to_vec);
        directory.map_or_else(|| self.fail(format_args!("{variable} not set")), Ok)
    }

    /// Makes `directories` the stack, and unless told to `stay` goes to the first.
    fn adopt_stack(&mut self, mut directories: Vec<Vec<u8>>, stay: bool) -> Flow {
        let first = directories.remove(0);
        if !stay {
            self.change_directory(&first, self.option(Options::PHYSICAL))?;
        }
        self.state.directory_stack = Rc::new(directories);
        dirs(self, &[])
    }

    fn checked_position(&mut self, text: &[u8]) -> Flow<usize> {
        match self.stack_position(text) {
            _ if !matches!(text, [b'+' | b'-', ..]) => self.misused(format_args!("{}: invalid argument", show(text))),
            Some(position) => Ok(position),
            None if parse_integer(text).is_none() => self.misused(format_args!("{}: invalid number", show(text))),
            None if self.state.directory_stack.is_empty() => self.fail("directory stack empty"),
            None => self.fail(format_args!("{}: directory stack index out of range", show(text))),
        }
    }
}

pub fn cd(shell: &mut Interpreter, args: Args) -> Flow {
    let flags = Flags::parse(shell, args, "LPe")?;
    let (target, announces) = match flags.operands {
        [] => (shell.directory_in("HOME")?, false),
        [dash] if dash == b"-" => (shell.directory_in("OLDPWD")?, true),
        [target] => (target.clone(), false),
        _ => return shell.fail("too many arguments"),
    };
    if shell.change_directory(&target, shell.wants_physical(&flags))? || announces {
        shell.print_line(&[&shell.state.directory.clone()]);
    }
    Ok(0)
}

pub fn pwd(shell: &mut Interpreter, args: Args) -> Flow {
    let flags = Flags::parse(shell, args, "LP")?;
    let physical = shell.wants_physical(&flags) || shell.standalone && !flags.has(b'L');
    if physical && let Err(errno) = shell.process.stat(&shell.process.cwd()) {
        return shell.fail(format_args!("error retrieving current directory: {errno}"));
    }
    shell.print_line(&[&if physical { shell.process.cwd() } else { shell.state.directory.clone() }]);
    Ok(0)
}

/// Whether `-n` is given, and the other arguments.
fn stack_arguments(args: Args<'_>) -> (bool, Vec<&[u8]>) {
    let others = args.iter().map(Vec::as_slice).filter(|arg| !matches!(*arg, b"-n" | b"--"));
    (args.iter().any(|arg| arg == b"-n"), others.collect())
}

pub fn pushd(shell: &mut Interpreter, args: Args) -> Flow {
    let (stay, operands) = stack_arguments(args);
    let mut directories = shell.directories();
    match operands[..] {
        [] if directories.len() < 2 => return shell.fail("no other directory"),
        [] => directories.swap(0, 1),
        [b"-"] => {
            let previous = shell.directory_in("OLDPWD")?;
            if !stay {
                shell.print_line(&[&previous]);
            }
            directories.insert(0, previous);
        }
        [position @ [b'+' | b'-', ..]] if args[0] != b"--" => {
            directories.rotate_left(shell.checked_position(position)?)
        }
        [directory] => directories.insert(usize::from(stay), directory.to_vec()),
        _ => return shell.fail("too many arguments"),
    }
    shell.adopt_stack(directories, stay)
}

pub fn popd(shell: &mut Interpreter, args: Args) -> Flow {
    let (stay, operands) = stack_arguments(args);
    let position = operands.first().map_or(Ok(0), |text| shell.checked_position(text))?.max(stay.into());
    let mut directories = shell.directories();
    if directories.len() < 2 {
        return shell.fail("directory stack empty");
    }
    directories.remove(position);
    shell.adopt_stack(directories, position > 0)
}

pub fn dirs(shell: &mut Interpreter, args: Args) -> Flow {
    let has = |option: &str| args.iter().any(|arg| arg == option.as_bytes());
    let chosen = args.iter().rfind(|arg| !matches!(&arg[..], b"-c" | b"-l" | b"-p" | b"-v" | b"--"));
    let chosen = chosen.map(|text| shell.checked_position(text)).transpose()?;
    if has("-c") {
        shell.state.directory_stack = Rc::default();
        return Ok(0);
    }
    let shown =
        shell.directories().into_iter().enumerate().filter(|(index, _)| chosen.is_none_or(|chosen| chosen == *index));
    let entries = shown.map(|(index, directory)| {
        let number = if has("-v") { format!("{index:2}  ") } else { String::new() };
        [number.into(), if has("-l") { directory } else { shell.with_tilde(&directory) }].concat()
    });
    let text = entries.collect::<Vec<_>>().join(if has("-v") || has("-p") { &b'\n' } else { &b' ' });
    shell.print_line(&[&text]);
    Ok(0)
}
