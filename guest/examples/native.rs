//! Runs the guest natively, to try a change without building WebAssembly. It isolates nothing.
//!
//! `native run [--timeout SECONDSs] [--lang js] (FILE | -c CODE) [-- ARG...]`

use std::cell::RefCell;
use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::io::{Read, Write};
use std::process::{ExitCode, exit};
use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime};

use guest::Session;
use guest_kernel::{CHUNK, Errno, Host, stack};
use wardian_protocol::mount::Reply;
use wardian_protocol::{
    Answer, Call, Clock, Event, Language, Outcome, Refusal, RefusalKind, Report, Request, Run, State, Step, Stream,
};

#[derive(Clone)]
struct NativeHost {
    started: Instant,
    timeout: Duration,
    timed_out: Rc<RefCell<bool>>,
}

impl Host for NativeHost {
    fn exchange(&self, report: Report) -> Step {
        let mut events = Vec::new();
        for request in report.requests {
            match request {
                Request::Write(Stream::Stdout, data) => {
                    std::io::stdout()
                        .write_all(&data)
                        .and_then(|()| std::io::stdout().flush())
                        .unwrap_or_else(|_| exit(141));
                }
                Request::Write(Stream::Stderr, data) => drop(std::io::stderr().write_all(&data)),
                Request::Call(id, call) => events.push(Event::Answer(id, answer(&call))),
                Request::Abandon(_) | Request::Trace(..) | Request::KilledJobs | Request::More(_) => {}
            }
        }
        if let (State::Waiting { until }, []) = (&report.state, events.as_slice()) {
            let until = until.map_or(self.timeout, Duration::from_nanos).min(self.timeout);
            std::thread::sleep(until.saturating_sub(self.started.elapsed()));
        }
        if self.started.elapsed() >= self.timeout {
            self.timed_out.replace(true);
            events.push(Event::Stop);
        }
        Step { clock: self.clock(), events }
    }

    fn clock(&self) -> Clock {
        let wall = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Clock { monotonic: self.started.elapsed().as_nanos() as u64, wall: wall.as_nanos() as u64 }
    }
}

fn answer(call: &Call) -> Answer {
    if let Call::Mount { .. } = call {
        return Ok(wardian_protocol::encode(&Reply::Err(Errno::NotFound.number())).into());
    }
    let Call::Stdin = call else {
        return Err(Refusal { kind: RefusalKind::Unknown, message: "the native runner has no host services".into() });
    };
    let mut data = vec![0; CHUNK];
    let length = std::io::stdin().read(&mut data).unwrap_or_default();
    data.truncate(length);
    Ok(data.into())
}

fn run() -> Result<u8, Box<dyn Error + Send + Sync>> {
    let seed = std::array::from_fn(|index| RandomState::new().hash_one(index) as u8);
    let (script, args) = Default::default();
    let mut run = Run { language: Language::Shell, name: None, script, args, seed, has_tools: false };
    let mut timeout = Duration::from_secs(30);
    let mut args = std::env::args().skip(2);
    while let Some(arg) = args.next() {
        let mut value = || args.next().ok_or("an option lacks its value");
        match arg.as_str() {
            "--timeout" => timeout = Duration::from_secs_f64(value()?.trim_end_matches('s').parse()?),
            "--lang" => run.language = if value()? == "js" { Language::JavaScript } else { Language::Shell },
            "-c" => run.script = value()?.into_bytes().into(),
            "--" => run.args = args.by_ref().map(|arg| arg.into_bytes().into()).collect(),
            file => {
                run.script = std::fs::read(file)?.into();
                run.name = file.rsplit('/').next().map(String::from);
                if file.ends_with("js") {
                    run.language = Language::JavaScript;
                }
            }
        }
    }
    // Stands in for the epoch trap, which ends code that never ticks.
    std::thread::spawn(move || {
        std::thread::sleep(timeout + Duration::from_secs(1));
        eprintln!("native: the guest did not poll the host in time");
        exit(124);
    });
    let host = NativeHost { started: Instant::now(), timeout, timed_out: Rc::default() };
    let mut session = Session::new(Box::new(host.clone()))?;
    let mut step = Step { clock: host.clock(), events: vec![Event::Run(run)] };
    loop {
        let report = session.step(step);
        let (state, timed_out) = (report.state.clone(), *host.timed_out.borrow());
        step = host.exchange(report);
        if let State::Done(Outcome::Exited(status)) = state {
            return Ok(if timed_out { 124 } else { status });
        }
    }
}

fn main() -> Result<ExitCode, Box<dyn Error + Send + Sync>> {
    let thread = std::thread::Builder::new().stack_size(stack::NATIVE_THREAD_STACK).spawn(run)?;
    Ok(thread.join().map_err(|_| "the guest panicked")??.into())
}
