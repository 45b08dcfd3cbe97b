//! Finding programs and starting them.

use std::rc::Rc;

use guest_kernel::{Env, Errno, Process, Task};

use crate::interpreter::{Boxed, Flow, Interpreter, Unwind, show};
use crate::state::{Attributes, Options, Shopts};

impl Interpreter {
    pub fn search_path(&self) -> &[u8] {
        self.state.variables.text(b"PATH").unwrap_or_default()
    }

    /// Looks `name` up in `$PATH`, and remembers it for `hash`.
    pub fn locate(&mut self, name: &[u8], runs: u32) -> Result<Vec<u8>, Errno> {
        let checks = self.shopt(Shopts::CHECKHASH) || self.option(Options::POSIX);
        let remembered = self
            .context
            .hashed
            .get(name)
            .map(|(path, _)| path)
            .filter(|path| !checks || self.process.stat(path).is_ok());
        let path = remembered.cloned().map_or_else(|| self.process.find_program(name, self.search_path()), Ok)?;
        if self.option(Options::HASHALL) && !name.contains(&b'/') {
            let entry = Rc::make_mut(&mut self.context.hashed).entry(name.to_vec()).or_default();
            *entry = (path.clone(), entry.1.saturating_add(runs));
        }
        Ok(path)
    }

    /// Runs the program that the first argument names, looking in `search_path` if one is given.
    pub fn run_program(&mut self, args: Vec<Vec<u8>>, search_path: Option<&'static [u8]>, last: bool) -> Boxed<'_> {
        Box::pin(async move {
            let name = args[0].clone();
            if name.contains(&b'/') && self.unless_restricted(&name, "cannot specify `/' in command names").is_err() {
                return Ok(1);
            }
            let in_place = last && self.context.traps.allow_replacement();
            let found = match search_path {
                Some(search_path) => self.process.find_program(&name, search_path),
                None if in_place && !self.context.hashed.contains_key(&name) => {
                    self.process.find_program(&name, self.search_path())
                }
                None => self.locate(&name, 1),
            };
            let path = match found {
                Ok(path) => path,
                Err(Errno::NotFound) => return self.report_missing(args).await,
                Err(errno) => return Ok(self.report_unrunnable(&name, errno)),
            };
            let process = if in_place { self.process.clone() } else { self.fork_process()? };
            match self.load_program(&process, &path, args, self.program_environment()) {
                Err(status) => Ok(status),
                Ok(task) if in_place => Err(Unwind::Exit(task.await)),
                Ok(task) => {
                    process.start(task);
                    self.wait_for(&process).await
                }
            }
        })
    }

    /// The exported variables, with `SHELLOPTS` and `BASHOPTS` worked out if they are among them.
    pub fn program_environment(&self) -> Env {
        let mut env = self.state.environment();
        for name in [&b"SHELLOPTS"[..], b"BASHOPTS"] {
            if self.state.variables.get(name).is_some_and(|variable| variable.has(Attributes::EXPORTED)) {
                env.set(name, self.option_list(name == b"SHELLOPTS"));
            }
        }
        env
    }

    /// The program's code, or the status for having failed to start it.
    pub fn load_program(&mut self, process: &Process, path: &[u8], args: Vec<Vec<u8>>, env: Env) -> Result<Task, u8> {
        process.set_env(env);
        process.exec_file(path, args).map_err(|errno| self.report_unrunnable(path, errno))
    }

    fn report_unrunnable(&mut self, path: &[u8], errno: Errno) -> u8 {
        let reason = match (self.process.stat(path), errno) {
            (Ok(found), _) if found.is_dir() => Errno::IsADirectory.text(),
            (Ok(_), Errno::NotFound) => "cannot execute: required file not found",
            (_, Errno::ExecFormat) => "cannot execute binary file: Exec format error",
            _ => errno.text(),
        };
        self.complain(format_args!("{}: {reason}", show(path)));
        if errno != Errno::NotFound {
            return 126;
        }
        self.advise(&[path.to_vec()]);
        127
    }

    /// Says what to do about a command that was not found, if anything is known.
    pub fn advise(&mut self, words: &[Vec<u8>]) {
        let builtins = crate::builtins::ALL.iter().map(|builtin| builtin.name);
        let spelling = || guest_toolkit::near_spelling(&show(words.first()?), &self.process, builtins);
        if let Some(advice) = guest_toolkit::advice_for(words, &self.process).or_else(spelling) {
            self.write_error(format!("  {advice}\n"));
        }
    }

    async fn report_missing(&mut self, args: Vec<Vec<u8>>) -> Flow {
        if let Some(handler) = self.state.functions.get(&b"command_not_found_handle"[..]).cloned() {
            return self.call_in_subshell(handler, args).await;
        }
        let name = &args[0];
        self.complain(format_args!(
            "{}: command not found",
            show(&crate::quote::ansi_c(name).unwrap_or_else(|| name.clone()))
        ));
        self.advise(&args);
        Ok(127)
    }
}
