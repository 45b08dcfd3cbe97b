//! Background jobs.

use std::rc::Rc;

use guest_kernel::{Pid, Process, Signal};

use crate::interpreter::{Interpreter, parse_integer};
use crate::syntax::ast::AndOr;
use crate::syntax::printer;

/// How many ended jobs keep their status for a later `wait`.
const MAX_REMEMBERED: usize = 4096;

/// How the end of a process by `signal` is reported.
pub fn describe_signal(signal: Signal) -> &'static str {
    match signal.name() {
        "ABRT" => "Aborted",
        "ALRM" => "Alarm clock",
        "HUP" => "Hangup",
        "INT" => "Interrupt",
        "KILL" => "Killed",
        "PIPE" => "Broken pipe",
        "QUIT" => "Quit",
        "SEGV" => "Segmentation fault",
        "TERM" => "Terminated",
        "USR1" => "User defined signal 1",
        "USR2" => "User defined signal 2",
        other => other,
    }
}

#[derive(Clone)]
pub struct Job {
    /// The `n` of `%n`; `None` once the job has been reported as ended.
    pub number: Option<u32>,
    pub process: Process,
    /// The earlier stages, if it is a pipeline.
    pub upstream: Vec<Process>,
    pub command: Option<Rc<AndOr>>,
}

impl Job {
    pub fn text(&self) -> Vec<u8> {
        self.command.as_deref().map_or_else(|| b"coproc".to_vec(), printer::and_or)
    }

    pub fn processes(&self) -> impl Iterator<Item = &Process> {
        self.upstream.iter().chain([&self.process])
    }
}

impl Interpreter {
    pub fn add_job(&mut self, process: Process, upstream: Vec<Process>, command: Option<Rc<AndOr>>) {
        let jobs = Rc::make_mut(&mut self.context.jobs);
        if jobs.len() >= 2 * MAX_REMEMBERED {
            jobs.extract_if(..MAX_REMEMBERED, |job| !job.process.is_alive()).for_each(drop);
        }
        let number = Some(jobs.iter().rev().find_map(|job| job.number).unwrap_or(0) + 1);
        (self.context.last_background, self.context.last_is_substitution) = (Some(process.clone()), false);
        jobs.push(Job { number, process, upstream, command });
    }

    /// Takes a job off the list that `jobs` shows, keeping its status.
    pub fn retire_job(&mut self, pid: Pid) {
        let jobs = Rc::make_mut(&mut self.context.jobs);
        jobs.iter_mut().filter(|job| job.process.pid() == pid).for_each(|job| job.number = None);
    }

    pub fn listed_jobs(&self) -> impl DoubleEndedIterator<Item = &Job> {
        self.context.jobs.iter().filter(|job| job.number.is_some())
    }

    /// The job that a pid, or `%n`, `%%`, `%-`, `%name` or `%?text` means.
    pub fn find_job(&self, specification: &[u8]) -> Option<&Job> {
        let mut newest_first = self.listed_jobs().rev();
        match specification {
            b"%" | b"%%" | b"%+" => newest_first.next(),
            b"%-" => newest_first.take(2).last(),
            [b'%', b'?', text @ ..] => newest_first.find(|job| memchr::memmem::find(&job.text(), text).is_some()),
            [b'%', rest @ ..] => match parse_integer(rest) {
                Some(number) => newest_first.find(|job| job.number.map(i64::from) == Some(number)),
                None => newest_first.find(|job| job.text().starts_with(rest)),
            },
            _ => {
                let pid = parse_integer(specification)?;
                self.context
                    .jobs
                    .iter()
                    .rev()
                    .find(|job| job.processes().any(|process| i64::from(process.pid()) == pid))
            }
        }
    }
}
