//! Finds programs and runs them.

use std::pin::Pin;

use guest_vfs::{Access, Errno, Result, Vfs, path};

use wardian_protocol::Traced;

use crate::{Kernel, Process};

/// The code of a process. It ends with the exit status.
pub type Task = Pin<Box<dyn Future<Output = u8>>>;

/// Starts the file of a built-in program, followed by the program's name.
const MAGIC: &[u8] = b"\x7fWARDIAN\0";
const DEFAULT_PATH: &[u8] = b"/usr/bin:/bin";
/// Linux's limits on the `#!` line, and on scripts that interpret scripts.
const MAX_FIRST_LINE: usize = 256;
const MAX_INTERPRETERS: usize = 5;

/// A program built into the guest.
#[derive(Clone, Copy)]
pub struct Program {
    pub name: &'static str,
    /// One line, for `help`.
    pub summary: &'static str,
    /// Gets the process to run in, with its arguments set.
    pub main: fn(Process) -> Task,
}

/// The code of a command that the embedder has added. It gets the command's name too.
pub(crate) type InstalledMain = std::rc::Rc<dyn Fn(Process, String) -> Task>;

pub(crate) fn install_file(vfs: &Vfs, name: &str) -> Result<()> {
    vfs.install_file(&path::join(b"/usr/bin", name.as_bytes()), &[MAGIC, name.as_bytes()].concat(), 0o755)
}

impl Kernel {
    /// Puts one of the embedder's commands in `/usr/bin`.
    pub fn install(&self, name: String, main: impl Fn(Process, String) -> Task + 'static) -> Result<()> {
        install_file(&self.vfs, &name)?;
        self.installed.borrow_mut().insert(name, std::rc::Rc::new(main));
        Ok(())
    }
}

impl Process {
    /// The built-in programs, in order of name.
    pub fn programs(&self) -> impl Iterator<Item = &Program> {
        self.0.kernel.programs.values()
    }

    /// The file that the command `name` means, searching the directories of `search_path`.
    pub fn find_program(&self, name: &[u8], search_path: &[u8]) -> Result<Vec<u8>> {
        if name.contains(&b'/') {
            return Ok(name.to_vec());
        }
        let mut failure = Errno::NotFound;
        for directory in search_path.split(|&byte| byte == b':') {
            let candidate = path::join(if directory.is_empty() { b"." } else { directory }, name);
            match self.stat(&candidate) {
                Ok(found) if found.is_file() && found.allows(Access::EXECUTE) => return Ok(candidate),
                Ok(found) if found.is_file() => failure = Errno::AccessDenied,
                _ => {}
            }
        }
        Err(failure)
    }

    /// Like `execve`: turns this process into the program in the file `path`. Await the result,
    /// and end with its status. A text file with no `#!` line runs in the shell.
    pub fn exec_file(&self, path: &[u8], mut args: Vec<Vec<u8>>) -> Result<Task> {
        let mut path = path.to_vec();
        for _ in 0..MAX_INTERPRETERS {
            let start = self.read_start_of_program(&path)?;
            if let Some(name) = start.strip_prefix(MAGIC) {
                return self.become_program(str::from_utf8(name).map_err(|_| Errno::ExecFormat)?, args);
            }
            let (interpreter, option) = interpreter_of(&start)?;
            let head = [Some(interpreter.to_vec()), option.map(<[u8]>::to_vec), Some(path)];
            args.splice(..args.len().min(1), head.into_iter().flatten());
            path = interpreter.to_vec();
        }
        Err(Errno::LinkLoop)
    }

    fn become_program(&self, name: &str, args: Vec<Vec<u8>>) -> Result<Task> {
        let kernel = &self.0.kernel;
        let prepared = || {
            kernel.trace(Traced::Command, || args.join(&b' '));
            self.set_args(args);
            self.0.signals.stop_catching();
            self.clone()
        };
        let installed = kernel.installed.borrow().get(name).cloned();
        match (installed, kernel.programs.get(name)) {
            (Some(main), _) => Ok(main(prepared(), name.into())),
            (None, Some(program)) => Ok((program.main)(prepared())),
            (None, None) => Err(Errno::ExecFormat),
        }
    }

    /// Like `execvp`: [`Process::exec_file`] on the first argument, looked up in `$PATH`.
    pub fn exec(&self, args: Vec<Vec<u8>>) -> Result<Task> {
        let name = args.first().ok_or(Errno::NotFound)?;
        let path = self.find_program(name, self.env().get("PATH").unwrap_or(DEFAULT_PATH))?;
        self.exec_file(&path, args)
    }

    /// Starts a forked process on a command line, as [`Process::exec`] reads it.
    pub fn start_program(&self, args: Vec<Vec<u8>>) -> Result<()> {
        self.start_boxed(self.exec(args)?);
        Ok(())
    }

    fn read_start_of_program(&self, path: &[u8]) -> Result<Vec<u8>> {
        let handle = self.at(path, |vfs, at| vfs.open(at, guest_vfs::OpenFlags::READ, 0))?;
        let metadata = handle.metadata();
        if !metadata.is_file() || !metadata.allows(Access::EXECUTE) {
            return Err(Errno::AccessDenied);
        }
        let mut start = Vec::new();
        handle.read_at(0, MAX_FIRST_LINE, &mut start)?;
        Ok(start)
    }
}

/// The program that runs a script beginning with `start`, and the one option that it gets.
fn interpreter_of(start: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    let start = start.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(start);
    let first_line = start.split(|&byte| byte == b'\n' || byte == b'\r').next().unwrap_or_default();
    let line = first_line.strip_prefix(b"#!").unwrap_or_default().trim_ascii();
    if line.is_empty() {
        return if first_line.contains(&0) { Err(Errno::ExecFormat) } else { Ok((b"/bin/bash", None)) };
    }
    Ok(match line.iter().position(u8::is_ascii_whitespace) {
        Some(space) => (&line[..space], Some(line[space..].trim_ascii())),
        None => (line, None),
    })
}
