//! A kernel with only the shell in it.

use std::rc::Rc;

use guest_kernel::protocol::{Clock, Event, Outcome, Report, Request, State, Step, Stream};
use guest_kernel::{Host, Kernel};
use guest_shell::{PROGRAMS, Shell};

struct StoppedClock;

impl Host for StoppedClock {
    fn exchange(&self, _: Report) -> Step {
        Step { clock: self.clock(), events: Vec::new() }
    }

    fn clock(&self) -> Clock {
        Clock::default()
    }
}

pub struct Sandbox {
    pub kernel: Rc<Kernel>,
    pub shell: Shell,
}

#[derive(Default)]
pub struct Output {
    pub stdout: String,
    pub stderr: String,
    pub status: u8,
}

impl Sandbox {
    #[expect(clippy::unwrap_used, reason = "a test cannot go on without its kernel")]
    pub fn new() -> Self {
        Self { kernel: Kernel::new(Box::new(StoppedClock), PROGRAMS).unwrap(), shell: Shell::new(&Default::default()) }
    }

    /// Stops the script, as a deadline would, once it has printed `stop me`.
    pub fn run(&self, script: impl AsRef<[u8]>) -> Output {
        let process = self.kernel.new_root([0; 32], false);
        process.start(self.shell.run(process.clone(), None, script.as_ref().to_vec(), Vec::new()));
        let mut output = Output::default();
        loop {
            let events = if output.stdout.contains("stop me") { vec![Event::Stop] } else { Vec::new() };
            self.kernel.accept(Step { clock: Clock::default(), events });
            let report = self.kernel.report(self.kernel.run());
            for request in report.requests {
                if let Request::Write(stream, data) = request {
                    let text = if stream == Stream::Stdout { &mut output.stdout } else { &mut output.stderr };
                    text.push_str(&String::from_utf8_lossy(&data));
                }
            }
            if let State::Done(Outcome::Exited(status)) = report.state {
                return Output { status, ..output };
            }
        }
    }
}
