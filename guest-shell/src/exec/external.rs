//! Running a program, in a child or in the shell's place.

use guest_kernel::Errno;

use super::Interpreter;
use crate::flow::{Boxed, Flow, Unwind};
use crate::text::show;
use crate::{external, restricted};

impl Interpreter {
    /// Runs the program that the first argument names, looking in `search_path` if one is given.
    pub fn run_program(&mut self, args: Vec<Vec<u8>>, search_path: Option<&'static [u8]>, last: bool) -> Boxed<'_> {
        Box::pin(async move {
            let name = args[0].clone();
            if name.contains(&b'/')
                && restricted::unless_restricted(&mut self.cx, &name, "cannot specify `/' in command names").is_err()
            {
                return Ok(1);
            }
            let in_place = last && self.cx.run.traps.allow_replacement();
            let found = match search_path {
                Some(search_path) => self.cx.process.find_program(&name, search_path),
                None if in_place && self.cx.run.programs.path(&name).is_none() => {
                    self.cx.process.find_program(&name, self.cx.state.search_path())
                }
                None => external::locate(&mut self.cx, &name, 1),
            };
            let path = match found {
                Ok(path) => path,
                Err(Errno::NotFound) => return self.report_missing(args).await,
                Err(errno) => return Ok(external::report_unrunnable(&mut self.cx, &name, errno)),
            };
            let process = if in_place { self.cx.process.clone() } else { self.cx.fork_process()? };
            let env = external::environment(&self.cx);
            match external::load(&mut self.cx, &process, &path, args, env) {
                Err(status) => Ok(status),
                Ok(task) if in_place => Err(Unwind::Exit(task.await)),
                Ok(task) => {
                    process.start(task);
                    self.wait_for(&process).await
                }
            }
        })
    }

    async fn report_missing(&mut self, args: Vec<Vec<u8>>) -> Flow {
        if let Some(handler) = self.cx.state.functions().get(&b"command_not_found_handle"[..]).cloned() {
            return self.call_in_subshell(handler, args).await;
        }
        let name = &args[0];
        self.cx.io.complain(format_args!(
            "{}: command not found",
            show(&crate::quote::ansi_c(name).unwrap_or_else(|| name.clone()))
        ));
        external::advise(&mut self.cx, &args);
        Ok(127)
    }
}
