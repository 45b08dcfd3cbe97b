//! What lasts from run to run, and the answer to each step.

use std::rc::Rc;

use guest_kernel::{Errno, Host, Kernel};
use guest_shell::Shell;
use wardian_protocol::{Event, Language, Report, Run, Settings, State, Step};

use crate::{file_commands, programs};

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
}

impl Session {
    pub fn new(host: Box<dyn Host>) -> Result<Self, Errno> {
        guest_js::initialize();
        Ok(Self { kernel: Kernel::new(host, programs::all())?, shell: Shell::new(&DEFAULT_ENV.into_iter().collect()) })
    }

    pub fn step(&mut self, step: Step) -> Report {
        let mut outcome = None;
        for event in self.kernel.accept(step) {
            match event {
                Event::Configure(settings) => self.configure(settings),
                Event::Run(run) => self.start(run),
                Event::File(command) => outcome = Some(file_commands::perform(&self.kernel.service_process(), command)),
                Event::Answer(..)
                | Event::Stop
                | Event::Reseed(_)
                | Event::Export
                | Event::Import
                | Event::Check(..) => {}
            }
        }
        let state = outcome.map_or_else(|| self.kernel.run(), State::Done);
        self.kernel.report(state)
    }

    fn configure(&mut self, settings: Settings) {
        self.kernel.set_quotas(settings.quotas);
        for (name, value) in settings.env {
            self.shell.set_exported(name.as_ref(), value.as_ref());
        }
    }

    fn start(&mut self, run: Run) {
        let process = self.kernel.new_root(run.seed, run.has_tools);
        process.set_env(self.shell.exported_env());
        match run.language {
            Language::Shell => {
                let name = run.name.as_deref().map(str::as_bytes);
                let args = run.args.into_iter().map(|arg| arg.into_vec()).collect();
                process.set_args(vec![b"bash".to_vec()]);
                process.start(self.shell.run(process.clone(), name, run.script.into_vec(), args));
            }
            Language::JavaScript => {
                let args = run.args.into_iter().map(|arg| arg.into_vec()).collect();
                process.set_args(vec![b"node".to_vec()]);
                process.start(guest_js::run(process.clone(), run.name.as_deref(), run.script.into_vec(), args));
            }
        }
    }
}
