//! What lasts from run to run, and the answer to each step.

use std::rc::Rc;

use guest_commands::predict_tool_call;
use guest_kernel::{Errno, Host, Kernel, Process, Task};
use guest_shell::Shell;
use wardian_protocol::mount::{Mode, Point, TOOLS_POINT};
use wardian_protocol::{ByteBuf, Event, Installed, Language, Report, Run, Settings, State, Step};

use crate::python::Namespace;
use crate::{file_commands, host_commands, portable, programs, wrong_language};

const DEFAULT_ENV: [(&str, &str); 8] = [
    ("HOME", "/workspace"),
    ("LANG", "C.UTF-8"),
    ("LOGNAME", "user"),
    ("PATH", "/usr/local/bin:/usr/bin:/bin"),
    ("PWD", "/workspace"),
    ("SHELL", "/bin/bash"),
    ("TZ", "UTC"),
    ("USER", "user"),
];

pub struct Session {
    kernel: Rc<Kernel>,
    shell: Shell,
    /// The variables that the embedder last set.
    env: Vec<(String, String)>,
    mounts: Vec<Point>,
    /// The mounts are out of the tree while it is saved or loaded.
    is_unmounted: bool,
    notices: portable::Notices,
    python: Namespace,
}

impl Drop for Session {
    fn drop(&mut self) {
        self.kernel.shut_down();
    }
}

impl Session {
    pub fn new(host: Box<dyn Host>) -> Result<Self, Errno> {
        guest_node::state::set(Vec::new());
        let (kernel, shell) = (Kernel::new(host, programs::all())?, Shell::new(&DEFAULT_ENV.into_iter().collect()));
        let mounts = vec![Point { path: TOOLS_POINT.to_vec().into(), mode: Mode::ReadOnly, is_file: false }];
        kernel.vfs().set_mounts(&mounts);
        let (env, notices, python) = Default::default();
        Ok(Self { kernel, shell, env, mounts, is_unmounted: false, notices, python })
    }

    pub fn step(&mut self, step: Step) -> Report {
        let mut outcome = None;
        for event in self.kernel.accept(step) {
            // Each of these starts a command, and the host's files may have changed since the last.
            self.kernel.vfs().expire_mounts();
            match event {
                Event::Configure(settings) => self.configure(settings),
                Event::LimitDepths(depths) => guest_kernel::stack::limit(depths),
                Event::Install(commands) => commands.into_iter().for_each(|command| self.install(command)),
                Event::Arrange { cwd, writable } => self.arrange(&cwd, &writable),
                Event::Run(run) => self.start(run),
                Event::File(command) => outcome = Some(file_commands::perform(&self.kernel, &self.mounts, command)),
                Event::Check(language, script) => self.check(language, script.into_vec()),
                Event::Export => self.export(),
                Event::Import => self.import(),
                Event::Answer(..) | Event::Attach { .. } | Event::Body(..) | Event::Stop | Event::Reseed(_) => {}
            }
        }
        let state = outcome.map_or_else(|| self.kernel.run(), State::Done);
        if matches!(state, State::Done(_)) && std::mem::take(&mut self.is_unmounted) {
            self.kernel.vfs().set_mounts(&self.mounts);
        }
        self.kernel.report(state)
    }

    fn configure(&mut self, settings: Settings) {
        self.kernel.set_quotas(settings.quotas);
        guest_kernel::stack::limit(wardian_protocol::Depths::DEFAULT);
        self.kernel.set_tracing(settings.trace);
        for (name, value) in settings.env.iter().filter(|setting| !self.env.contains(setting)) {
            self.shell.set_exported(name.as_ref(), value.as_ref());
        }
        self.env = settings.env;
        if self.mounts.len() > 1 || !settings.mounts.is_empty() {
            self.mounts.splice(1.., settings.mounts);
            self.kernel.vfs().set_mounts(&self.mounts);
        }
    }

    fn arrange(&mut self, cwd: &[u8], writable: &[ByteBuf]) {
        let vfs = self.kernel.vfs();
        vfs.set_mounts(&[]);
        // The host has checked them.
        writable.iter().for_each(|directory| _ = vfs.add_writable(directory));
        vfs.set_mounts(&self.mounts);
        if self.kernel.set_start(cwd) {
            self.shell.set_exported(b"PWD", cwd);
        }
    }

    fn install(&self, command: Installed) {
        // The host has checked the name, and `/usr/bin` is always there.
        let _ = match command {
            Installed::Program(name) => self.kernel.install(name, programs::run_module),
            Installed::Command { name, max_input } => {
                self.kernel.install(name, move |process, name| host_commands::run(process, name, max_input))
            }
        };
    }

    /// The answer is the standard output of a process.
    fn check(&self, language: Language, script: Vec<u8>) {
        // It has the directory and variables that a run would, and may ask about tools.
        let process = self.kernel.new_root([0; 32], true);
        process.set_env(self.shell.exported_env());
        let (asker, shell) = (process.clone(), self.shell.clone());
        let check_shell =
            move |script: &[u8]| guest_shell::check(&asker, &shell, script, &|words| predict_tool_call(&asker, words));
        let (checker, python) = (process.clone(), self.python.clone());
        let check = async move {
            let uses = match language {
                Language::Shell => check_shell(&script),
                Language::JavaScript | Language::TypeScript => {
                    guest_node::check(&checker, programs::START, language, script, &check_shell).await
                }
                Language::Python => return python.check(checker, script, check_shell).await,
            };
            let written = async { checker.file(1)?.write_all(&wardian_protocol::encode(&uses)).await };
            written.await.err().map_or(0, Errno::number)
        };
        process.start(after_javascript(process.clone(), check));
    }

    /// The process that saves or loads.
    fn unmounted_root(&mut self) -> Process {
        self.kernel.vfs().set_mounts(&[]);
        self.is_unmounted = true;
        self.kernel.new_root([0; 32], false)
    }

    fn export(&mut self) {
        let process = self.unmounted_root();
        let settings = self.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let preset = DEFAULT_ENV.into_iter().chain(settings).collect();
        let (kernel, shell, env, python) =
            (self.kernel.clone(), self.shell.clone(), self.env.clone(), self.python.clone());
        process.clone().start(async move { portable::export(process, kernel.vfs(), shell, preset, env, python).await });
    }

    fn import(&mut self) {
        // A save leaves out what is as in a new shell with no settings.
        self.shell.set_exported(b"PWD", guest_kernel::HOME);
        let (process, kernel) = (self.unmounted_root(), self.kernel.clone());
        let (shell, env, notices) = (self.shell.clone(), self.env.clone(), self.notices.clone());
        let python = self.python.clone();
        process
            .clone()
            .start(async move { portable::import(process, kernel.vfs(), shell, env, python, notices).await });
    }

    fn start(&mut self, run: Run) {
        let process = self.kernel.new_root(run.seed, run.has_tools);
        self.notices.tell(&process);
        process.set_env(self.shell.exported_env());
        let opening = wrong_language::Opening::of(&run);
        let script: Task = match run.language {
            Language::Shell => {
                let name = run.name.as_deref().map(str::as_bytes);
                let args = run.args.into_iter().map(|arg| arg.into_vec()).collect();
                process.set_args(vec![b"bash".to_vec()]);
                Box::pin(self.shell.run(process.clone(), name, run.script.into_vec(), args))
            }
            Language::JavaScript | Language::TypeScript => {
                process.set_args(vec![b"node".to_vec()]);
                guest_node::run(process.clone(), programs::START, run)
            }
            Language::Python => Box::pin(self.python.clone().run(process.clone(), run)),
        };
        process.start(after_javascript(process.clone(), opening.hinting(process.clone(), script)));
    }
}

/// An instance that waits to have its `state` saved holds all its memory.
async fn after_javascript(process: Process, script: impl Future<Output = u8>) -> u8 {
    guest_node::settle(&process).await;
    script.await
}
