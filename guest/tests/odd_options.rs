//! Runs every command on odd mixes of its own options. Whatever it answers, it must not panic or hang.
#![cfg(test)]

use std::cell::Cell;
use std::rc::Rc;

use guest::{Session, programs};
use guest_kernel::{Host, stack};
use guest_toolkit::Declaration;
use wardian_protocol::{Clock, Event, Language, Refusal, RefusalKind, Report, Request, Run, State, Step};

/// How many command lines each command gets, unless `ROUNDS` says otherwise.
const ROUNDS: u64 = 12;
/// Endless commands are stopped after this many exchanges with the host.
const PATIENCE: u64 = 20;
const SETUP: &str = r"mkdir -p d/e; printf 'b 2\ta,\n\na,,1 \né\xff\0x\r\n  -1.5K\t\nlast' > f; seq 30 > d/n; : > e; ln -s d l; ln -s o o";
const VALUES: &[&str] = &[
    "",
    "0",
    "1",
    "2",
    "3",
    "-1",
    "+2",
    "70",
    "4294967296",
    "18446744073709551615",
    "99999999999999999999",
    "1.5",
    "1K",
    "1,2",
    "2-",
    "1.2,1.1",
    "0-0",
    "1/2",
    "l/3",
    "a",
    "x1",
    "é",
    ",",
    " ",
    "\\",
    "%",
    "%s",
    "%5.2f",
    ".",
    "*",
    "a*",
    "[",
    "/a/",
    "{*}",
    "^",
    "$",
    "f",
    "f",
    "e",
    "d",
    "d/n",
    "d/",
    "l",
    "o",
    "-",
    "nope",
    "auto",
    "si",
    "a-z",
    "u+x",
    "XXX",
];

/// A host that grants nothing, and whose clock jumps.
#[derive(Clone, Default)]
struct Impatient(Rc<Cell<u64>>);

impl Host for Impatient {
    fn exchange(&self, report: Report) -> Step {
        self.0.set(self.0.get() + 1);
        let refuse = |request| match request {
            Request::Call(id, _) => {
                Some(Event::Answer(id, Err(Refusal { kind: RefusalKind::Denied, message: "no".into() })))
            }
            _ => None,
        };
        let events =
            report.requests.into_iter().filter_map(refuse).chain((self.0.get() > PATIENCE).then_some(Event::Stop));
        Step { clock: self.clock(), events: events.collect() }
    }

    fn clock(&self) -> Clock {
        Clock { monotonic: self.0.get() * 1_000_000_000, wall: 0 }
    }
}

fn run(script: &str) {
    let host = Impatient::default();
    let mut session = Session::new(Box::new(host.clone())).unwrap();
    let run = Run {
        language: Language::Shell,
        name: None,
        script: script.as_bytes().to_vec().into(),
        args: Vec::new(),
        seed: [0; 32],
        has_tools: false,
    };
    let mut report = session.step(Step { clock: host.clock(), events: vec![Event::Run(run)] });
    while !matches!(report.state, State::Done(_)) {
        assert!(host.0.get() < 2 * PATIENCE, "it does not stop");
        report = session.step(host.exchange(report));
    }
}

fn command_line(command: &Declaration, mut seed: u64) -> String {
    let mut below = |bound: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % bound
    };
    let (mut line, flags) = (command.name.to_owned(), command.spec.flags);
    for _ in 0..below(4).min(flags.len()) {
        let flag = &flags[below(flags.len())];
        line += &flag.longs.first().map_or_else(
            || format!(" -{}", &flag.shorts[..1]),
            |long| format!(" --{long}{}", if flag.count > 0 { "=" } else { "" }),
        );
        line.extend((0..flag.count).map(|_| format!("'{}' ", VALUES[below(VALUES.len())])));
    }
    line.extend((0..below(4)).map(|_| {
        format!(" '{}'", if below(2) == 0 { ["f", "d/n", "d"][below(3)] } else { VALUES[below(VALUES.len())] })
    }));
    line
}

fn failures() -> Vec<String> {
    let rounds = std::env::var("ROUNDS").map_or(ROUNDS, |rounds| rounds.parse().unwrap());
    let lines = programs::declarations().zip(1..).flat_map(|(command, index): (_, u64)| {
        (0..rounds).map(move |round| command_line(&command, index << 32 | round))
    });
    // With --nocapture, the last line printed is the one that hangs.
    lines
        .inspect(|line| println!("{line}"))
        .filter(|line| std::panic::catch_unwind(|| run(&format!("{SETUP}; {line} < f"))).is_err())
        .collect()
}

#[test]
fn no_command_panics() {
    let thread = std::thread::Builder::new().stack_size(stack::NATIVE_THREAD_STACK).spawn(failures).unwrap();
    assert_eq!(thread.join().unwrap(), Vec::<String>::new());
}
