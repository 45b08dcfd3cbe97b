//! A guest under a host that grants nothing, and whose deadline is a count of polls.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use guest::Session;
use guest_kernel::{Errno, Host};
use wardian_protocol::{
    Call, Clock, Event, FileCommand, Language, Outcome, Quotas, Refusal, RefusalKind, Report, Request, Run, Settings,
    State, Step, Stream, encode, mount,
};

/// The polls that a command gets, each after about a millisecond of work.
pub const PATIENCE: u32 = 4;
/// The further polls after which the real host would trap a guest that was told to stop.
const GRACE: u32 = 30;
pub const QUOTAS: Quotas =
    Quotas { memory: 32 << 20, file_bytes: 1 << 20, files: 200, processes: 32, descriptors: 64, pending_calls: 4 };

#[derive(Default)]
struct Traffic {
    polls: Cell<u32>,
    patience: Cell<u32>,
    has_programs: Cell<bool>,
    now: Cell<u64>,
    stdin: RefCell<Vec<u8>>,
    stdout: RefCell<Vec<u8>>,
    stderr: RefCell<Vec<u8>>,
}

#[derive(Clone, Default)]
pub struct CountingHost(Rc<Traffic>);

impl Host for CountingHost {
    fn exchange(&self, report: Report) -> Step {
        let (traffic, mut events) = (&self.0, Vec::new());
        for request in report.requests {
            match request {
                Request::Write(Stream::Stdout, data) => traffic.stdout.borrow_mut().extend_from_slice(&data),
                Request::Write(Stream::Stderr, data) => traffic.stderr.borrow_mut().extend_from_slice(&data),
                Request::Call(id, call) => events.push(Event::Answer(id, self.answer(&call))),
                Request::Abandon(_) | Request::Trace(..) | Request::KilledJobs | Request::More(_) => {}
            }
        }
        match report.state {
            State::Done(_) => return Step::default(),
            State::Waiting { until: Some(until) } if events.is_empty() => {
                traffic.now.set(until.min(1 << 60).max(traffic.now.get()));
            }
            _ => {}
        }
        traffic.polls.set(traffic.polls.get() + 1);
        assert!(traffic.polls.get() < traffic.patience.get() + GRACE, "the guest does not stop when told");
        events.extend(self.is_late().then_some(Event::Stop));
        Step { clock: self.clock(), events }
    }

    fn clock(&self) -> Clock {
        Clock { monotonic: self.0.now.get(), wall: 1_700_000_000_000_000_000 + self.0.now.get() }
    }
}

impl CountingHost {
    pub fn with_patience(polls: u32) -> Self {
        let host = Self::default();
        host.0.patience.set(polls);
        host
    }

    /// For a target that brings the instance itself.
    pub fn with_programs(self) -> Self {
        self.0.has_programs.set(true);
        self
    }

    fn answer(&self, call: &Call) -> wardian_protocol::Answer {
        match call {
            Call::Stdin => Ok(self.0.stdin.take().into()),
            Call::Program(_) if self.0.has_programs.get() => Ok(Vec::new().into()),
            Call::Mount { .. } => Ok(encode(&mount::Reply::Err(Errno::NotFound.number())).into()),
            _ => Err(Refusal { kind: RefusalKind::Denied, message: "nothing is granted".into() }),
        }
    }

    fn is_late(&self) -> bool {
        self.0.polls.get() > self.0.patience.get()
    }
}

pub struct Output {
    pub outcome: Outcome,
    pub was_stopped: bool,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    /// Whether the command was stopped, or else succeeded.
    pub fn did_not_fail(&self) -> bool {
        self.was_stopped || self.outcome == Outcome::Exited(0)
    }
}

pub struct Sandbox {
    session: Session,
    host: CountingHost,
}

impl Sandbox {
    pub fn new() -> Self {
        Self::with_patience(PATIENCE)
    }

    /// Making a sandbox costs more than a short run, so one serves again for as long as no run leaves a file in it.
    pub fn run_with_files(files: &[(&str, &[u8])], script: &str, args: &[&[u8]]) {
        thread_local! {
            static SPARE: Cell<Option<Sandbox>> = const { Cell::new(None) };
        }
        let mut sandbox = SPARE.take().unwrap_or_else(Self::new);
        files.iter().for_each(|(path, data)| sandbox.write(path, data));
        sandbox.run(script.as_bytes(), args);
        let mut perform = |command| sandbox.command(Event::File(command), b"").outcome;
        for (path, _) in files {
            perform(FileCommand::Remove { path: path.as_bytes().to_vec().into() });
        }
        let nothing = Outcome::Value(encode(&Vec::<()>::new()).into());
        if [b".".to_vec(), b"/tmp".to_vec()]
            .into_iter()
            .all(|path| perform(FileCommand::List { path: path.into() }) == nothing)
        {
            SPARE.set(Some(sandbox));
        }
    }

    pub fn with_patience(polls: u32) -> Self {
        let host = CountingHost::with_patience(polls);
        let mut session = Session::new(Box::new(host.clone())).unwrap();
        let settings = Settings { quotas: QUOTAS, ..Settings::default() };
        session.step(Step { clock: host.clock(), events: vec![Event::Configure(settings)] });
        Self { session, host }
    }

    pub fn command(&mut self, command: Event, stdin: &[u8]) -> Output {
        let traffic = &self.host.0;
        traffic.polls.set(0);
        traffic.stdin.replace(stdin.to_vec());
        let mut step = Step { clock: self.host.clock(), events: vec![command] };
        loop {
            let report = self.session.step(step);
            let state = report.state.clone();
            step = self.host.exchange(report);
            if let State::Done(outcome) = state {
                let stderr = String::from_utf8_lossy(&traffic.stderr.take()).into_owned();
                return Output { outcome, was_stopped: self.host.is_late(), stdout: traffic.stdout.take(), stderr };
            }
        }
    }

    pub fn run(&mut self, script: &[u8], args: &[&[u8]]) -> Output {
        let (script, args) = (script.to_vec().into(), args.iter().map(|arg| arg.to_vec().into()).collect());
        let run = Run { language: Language::Shell, name: None, script, args, seed: [0; 32], has_tools: false };
        self.command(Event::Run(run), b"")
    }

    pub fn write(&mut self, path: &str, data: &[u8]) {
        let write =
            FileCommand::Write { path: path.as_bytes().to_vec().into(), data: data.to_vec().into(), append: false };
        assert!(matches!(self.command(Event::File(write), b"").outcome, Outcome::Value(_)), "{path} was not written");
    }

    /// The names, kinds, modes, sizes and times in a directory.
    pub fn list(&mut self, path: &str) -> Vec<(wardian_protocol::ByteBuf, mount::Entry)> {
        match self.command(Event::File(FileCommand::List { path: path.as_bytes().to_vec().into() }), b"").outcome {
            Outcome::Value(entries) => wardian_protocol::decode(&entries).unwrap(),
            failure => panic!("{path} cannot be listed: {failure:?}"),
        }
    }
}
