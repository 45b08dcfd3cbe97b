//! Background jobs.
//!
//! A job that has been reported as ended loses its number but stays in the table, so that a later `wait PID` still gets
//! its status. A subshell can list its parent's jobs, and cannot wait for them.

use std::rc::Rc;

use guest_kernel::{Pid, Process, Signal};

use crate::syntax::ast::AndOr;
use crate::syntax::printer;
use crate::text::parse_integer;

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

#[derive(Clone, Default)]
pub struct Jobs {
    table: Rc<Vec<Job>>,
    newest: Option<Newest>,
}

/// What `$!` names.
#[derive(Clone)]
enum Newest {
    Job(Process),
    ProcessSubstitution(Process),
}

impl Jobs {
    pub fn add(&mut self, process: Process, upstream: Vec<Process>, command: Option<Rc<AndOr>>) {
        let jobs = Rc::make_mut(&mut self.table);
        if jobs.len() >= 2 * MAX_REMEMBERED {
            jobs.extract_if(..MAX_REMEMBERED, |job| !job.process.is_alive()).for_each(drop);
        }
        let number = Some(jobs.iter().rev().find_map(|job| job.number).unwrap_or(0) + 1);
        self.newest = Some(Newest::Job(process.clone()));
        jobs.push(Job { number, process, upstream, command });
    }

    /// Takes a job off the list that `jobs` shows, keeping its status.
    pub fn retire(&mut self, pid: Pid) {
        let jobs = Rc::make_mut(&mut self.table);
        jobs.iter_mut().filter(|job| job.process.pid() == pid).for_each(|job| job.number = None);
    }

    pub fn listed(&self) -> impl DoubleEndedIterator<Item = &Job> {
        self.table.iter().filter(|job| job.number.is_some())
    }

    /// The job that a pid, or `%n`, `%%`, `%-`, `%name` or `%?text` means.
    pub fn find(&self, specification: &[u8]) -> Option<&Job> {
        let mut newest_first = self.listed().rev();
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
                self.table.iter().rev().find(|job| job.processes().any(|process| i64::from(process.pid()) == pid))
            }
        }
    }

    /// With those that have ended.
    pub fn count(&self) -> usize {
        self.table.len()
    }

    pub fn forget(&mut self, chosen: &[Job]) {
        Rc::make_mut(&mut self.table).retain(|job| chosen.iter().all(|chosen| chosen.process != job.process));
    }

    pub fn forget_all(&mut self) {
        self.table = Rc::default();
    }

    pub fn note_process_substitution(&mut self, process: Process) {
        self.newest = Some(Newest::ProcessSubstitution(process));
    }

    /// `$!`
    pub fn newest_pid(&self) -> Option<Pid> {
        self.newest.as_ref().map(|(Newest::Job(process) | Newest::ProcessSubstitution(process))| process.pid())
    }

    /// `$!` as a job to wait for, when it is a process substitution that `parent` started.
    pub fn newest_substitution(&self, parent: &Process) -> Option<Job> {
        let Some(Newest::ProcessSubstitution(process)) = &self.newest else { return None };
        let job = Job { number: None, process: process.clone(), upstream: Vec::new(), command: None };
        (process.parent_pid() == parent.pid()).then_some(job)
    }
}
