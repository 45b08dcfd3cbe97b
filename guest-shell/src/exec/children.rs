//! Subshells: parentheses, pipelines, substitutions and background jobs.

use std::rc::Rc;

use guest_kernel::{CHUNK, Descriptor, Disposition, Errno, File, Process, Signal};

use crate::interpreter::{Flow, Interpreter, Unwind, decimal, show};
use crate::state::{Function, Options, Shopts, Trap};
use crate::syntax::ast::{
    AndOr, Command, CommandKind, Descriptor as Written, List, RedirectAction, RedirectOperator, Redirection, Word,
};

/// Process substitutions take descriptors from here down, as in bash.
const HIGHEST_SUBSTITUTION: Descriptor = 63;

/// Past this many jobs each gets a turn at once, so that short ones end instead of piling up to the process limit.
const UNSTARTED_JOBS: usize = 16;

/// What a subshell runs.
enum Work {
    List(Rc<List>),
    /// Prints what `$(list)` gives.
    Print(Rc<List>),
    AndOr(Rc<AndOr>),
    Command(Rc<Command>),
    Call(Function, Vec<Vec<u8>>),
}

/// A command substitution that is running.
pub struct Substitution {
    process: Process,
    reader: File,
}

impl Interpreter {
    /// Reaching the limit on processes ends the whole group: a fork bomb would otherwise refill each free place.
    pub(super) fn fork_process(&mut self) -> Flow<Process> {
        self.process.fork().map_err(|errno| {
            self.complain(format_args!("fork: {errno}"));
            if errno == Errno::ProcessLimit {
                self.process.signal_group(Signal::KILL);
            }
            Unwind::Exit(254)
        })
    }

    fn fork(&mut self) -> Flow<Box<Self>> {
        let mut child = Box::new(Self::new(self.fork_process()?, self.state.clone(), self.context.clone()));
        let options = self.context.options;
        child.context.traps.enter_subshell(|trap| match trap {
            Trap::Error => options.contains(Options::ERRTRACE),
            Trap::Debug | Trap::Return => options.contains(Options::FUNCTRACE),
            _ => false,
        });
        child.context.subshell_depth += 1;
        child.context.random = None;
        child.trace_depth = self.trace_depth;
        Ok(child)
    }

    fn start_child(mut self: Box<Self>, work: Work) -> Process {
        let process = self.process.clone();
        process.start(async move {
            let outcome = match &work {
                Work::List(list) => Box::pin(self.run_list(list, true)).await,
                Work::Print(list) => Box::pin(self.print_capture(list)).await,
                Work::AndOr(and_or) => Box::pin(self.run_and_or(and_or, true)).await,
                Work::Command(command) => Box::pin(self.run_command(command, true)).await,
                Work::Call(function, args) => self.call_function(function.clone(), args.clone()).await,
            };
            self.finish(outcome).await
        });
        process
    }

    /// Notes that this subshell runs only `command`. If that is simple, its parent has announced it.
    fn dedicate_to(&mut self, command: &Command) {
        let is_simple = matches!(command.kind, CommandKind::Simple(_));
        self.context.traps.announced = is_simple;
        self.context.traps.is_lone_command = is_simple;
    }

    fn connect(&mut self, descriptor: Descriptor, file: File) -> Flow<()> {
        self.context.input_redirected |= descriptor == 0;
        self.process.set_file(descriptor, file).or_else(|errno| self.fail(errno))
    }

    pub(super) async fn run_subshell(&mut self, list: &Rc<List>) -> Flow {
        let mut child = self.fork()?;
        child.context.loop_depth = 0;
        self.wait_for(&child.start_child(Work::List(list.clone()))).await
    }

    /// Calls `function` in a child that no longer has it, so that it cannot set itself off again.
    pub(super) async fn call_in_subshell(&mut self, function: Function, mut args: Vec<Vec<u8>>) -> Flow {
        let mut child = self.fork()?;
        child.state.functions_mut().remove(&function.name);
        args.insert(0, function.name.to_vec());
        self.wait_for(&child.start_child(Work::Call(function, args))).await
    }

    /// Starts each command with its output piped to the next. With `open_end`, also returns the last one's output.
    fn start_stages(
        &mut self,
        commands: &[Rc<Command>],
        mut input: Option<File>,
        open_end: bool,
    ) -> Flow<(Vec<Process>, Option<File>)> {
        let mut stages = Vec::with_capacity(commands.len());
        for (index, command) in commands.iter().enumerate() {
            let mut child = self.fork()?;
            child.dedicate_to(command);
            if !matches!(command.kind, CommandKind::Simple(_)) {
                child.context.loop_depth = 0;
            }
            input.take().map(|input| child.connect(0, input)).transpose()?;
            if open_end || index + 1 < commands.len() {
                let (reader, writer) = self.process.pipe();
                child.connect(1, writer)?;
                input = Some(reader);
            }
            if matches!(command.kind, CommandKind::Simple(_) | CommandKind::Subshell(_)) {
                child.context.subshell_depth -= 1;
            }
            stages.push(child.start_child(Work::Command(command.clone())));
        }
        Ok((stages, input))
    }

    pub(super) async fn run_stages(&mut self, commands: &[Rc<Command>]) -> Flow {
        self.announce_stages(commands).await?;
        let own = commands.last().filter(|_| self.shopt(Shopts::LASTPIPE));
        let (stages, output) =
            self.start_stages(&commands[..commands.len() - usize::from(own.is_some())], None, own.is_some())?;
        let mut own_status = None;
        if let Some(command) = own {
            let saved = self.process.replace_file(0, output).unwrap_or_default();
            let outcome = Box::pin(self.run_command(command, false)).await;
            self.restore_descriptors(vec![(0, saved)]);
            own_status = Some(outcome?);
        }
        let mut statuses = Vec::with_capacity(commands.len());
        for stage in &stages {
            statuses.push(self.wait_for(stage).await?);
        }
        statuses.extend(own_status);
        let status = self.pipeline_status(&statuses);
        self.context.pipe_status = statuses;
        Ok(status)
    }

    pub fn pipeline_status(&self, statuses: &[u8]) -> u8 {
        statuses.iter().copied().rfind(|&status| status != 0 || !self.option(Options::PIPEFAIL)).unwrap_or(0)
    }

    async fn announce_stages(&mut self, commands: &[Rc<Command>]) -> Flow<()> {
        for command in commands.iter().filter(|command| matches!(command.kind, CommandKind::Simple(_))) {
            self.announce(command).await?;
        }
        Ok(())
    }

    pub(super) async fn start_job(&mut self, and_or: &Rc<AndOr>) -> Flow {
        if and_or.rest.is_empty() {
            self.announce_stages(&and_or.first.commands).await?;
        }
        let input = if self.context.input_redirected { None } else { self.process.open(b"/dev/null").ok() };
        let pipeline = &and_or.first;
        // bash ignores the `!` of a pipeline that is a job by itself.
        let is_pipeline = and_or.rest.is_empty() && pipeline.timed.is_none();
        let mut stages = if is_pipeline && pipeline.commands.len() > 1 {
            self.start_stages(&pipeline.commands, input, false)?.0
        } else {
            let mut child = self.fork()?;
            input.map(|input| child.connect(0, input)).transpose()?;
            if self.option(Options::MONITOR) {
                child.process.lead_group();
            }

            let work = match &pipeline.commands[..] {
                [command] if is_pipeline && (pipeline.negated || matches!(command.kind, CommandKind::Simple(_))) => {
                    child.dedicate_to(command);
                    Work::Command(command.clone())
                }
                _ => Work::AndOr(and_or.clone()),
            };
            vec![child.start_child(work)]
        };
        for stage in stages.iter().filter(|_| !self.option(Options::MONITOR)) {
            [Signal::INT, Signal::QUIT]
                .into_iter()
                .for_each(|signal| stage.set_disposition(signal, Disposition::Ignore));
        }
        if let Some(process) = stages.pop() {
            self.add_job(process, stages, Some(and_or.clone()));
        }
        self.context.status = 0;
        if self.context.jobs.len() > UNSTARTED_JOBS {
            self.process.yield_now().await;
        }
        Ok(0)
    }

    pub(super) fn start_coprocess(&mut self, name: &[u8], body: &Rc<Command>) -> Flow {
        let ((from_child, child_output), (child_input, to_child)) = (self.process.pipe(), self.process.pipe());
        let mut child = self.fork()?;
        child.connect(0, child_input)?;
        child.connect(1, child_output)?;
        let process = child.start_child(Work::Command(body.clone()));
        let descriptors = [self.high_descriptor(from_child)?, self.high_descriptor(to_child)?];
        self.set_list(name, descriptors.map(decimal))?;
        self.set(&[name, b"_PID"].concat(), &decimal(process.pid()))?;
        self.add_job(process, Vec::new(), None);
        Ok(0)
    }

    fn high_descriptor(&mut self, file: File) -> Flow<Descriptor> {
        let free = (10..=HIGHEST_SUBSTITUTION).rfind(|&descriptor| self.process.file(descriptor).is_err());
        self.process.add_file(free.unwrap_or(HIGHEST_SUBSTITUTION), file).or_else(|errno| self.fail(errno))
    }

    /// Starts `<(body)` or `>(body)`, and returns the path that stands for it.
    pub fn substitute_process(&mut self, body: &Rc<List>, writable: bool) -> Flow<Vec<u8>> {
        let (reader, writer) = self.process.pipe();
        let (ours, theirs) = if writable { (writer, reader) } else { (reader, writer) };
        let mut child = self.fork()?;
        self.substitution_descriptors.iter().for_each(|&earlier| child.process.close(earlier));
        child.trace_depth += 1;
        child.connect(Descriptor::from(!writable), theirs)?;
        self.context.last_background = Some(child.start_child(Work::List(body.clone())));
        self.context.last_is_substitution = true;
        let descriptor = self.high_descriptor(ours)?;
        self.substitution_descriptors.push(descriptor);
        Ok(format!("/dev/fd/{descriptor}").into())
    }

    /// `$(list)`
    pub async fn capture(&mut self, list: &Rc<List>) -> Flow<Vec<u8>> {
        if self.rerun.is_some() {
            return self.capture_now(list);
        }
        let (output, status) = match lone_input_file(list) {
            Some(word) => Box::pin(self.capture_file(word)).await?,
            None => {
                let substitution = self.start_substitution(list, false)?;
                self.finish_substitution(substitution).await?
            }
        };
        Ok(self.substituted(output, status))
    }

    /// With `may_read_file`, the child also serves `$(<file)`.
    pub fn start_substitution(&mut self, list: &Rc<List>, may_read_file: bool) -> Flow<Substitution> {
        let (reader, writer) = self.process.pipe();
        let mut child = self.fork()?;
        if !self.shopt(Shopts::INHERIT_ERREXIT) && !self.option(Options::POSIX) {
            child.context.options -= Options::ERREXIT;
        }
        child.trace_depth += 1;
        child.connect(1, writer)?;
        let work = if may_read_file && lone_input_file(list).is_some() { Work::Print } else { Work::List };
        Ok(Substitution { process: child.start_child(work(list.clone())), reader })
    }

    pub async fn finish_substitution(&mut self, substitution: Substitution) -> Flow<(Vec<u8>, u8)> {
        Ok((self.read_all(&substitution.reader).await?, self.wait_for(&substitution.process).await?))
    }

    /// Takes note of a substitution's status, and gives the text that it stands for.
    pub fn substituted(&mut self, mut output: Vec<u8>, status: u8) -> Vec<u8> {
        self.killed_child = None;
        if memchr::memchr(0, &output).is_some() {
            output.retain(|&byte| byte != 0);
            self.complain("warning: command substitution: ignored null byte in input");
        }
        output.truncate(output.iter().rposition(|&byte| byte != b'\n').map_or(0, |last| last + 1));
        (self.context.status, self.substitution_status) = (status, Some(status));
        output
    }

    async fn print_capture(&mut self, list: &Rc<List>) -> Flow {
        self.output = self.capture(list).await?;
        self.flush_output().await;
        Ok(self.context.status)
    }

    async fn capture_file(&mut self, word: &Word) -> Flow<(Vec<u8>, u8)> {
        let opened = async {
            let path = self.redirection_target(word).await?;
            let file = self.process.open(&path).or_else(|errno| self.fail(format_args!("{}: {errno}", show(&path))))?;
            self.read_all(&file).await
        };
        match opened.await {
            Err(Unwind::Abort) => Ok((Vec::new(), 1)),
            outcome => Ok((outcome?, 0)),
        }
    }

    pub async fn read_all(&mut self, file: &File) -> Flow<Vec<u8>> {
        let mut text = Vec::new();
        while file.read(&mut text, CHUNK).await.or_else(|errno| self.fail(errno))? > 0 {
            self.check_size(text.len())?;
        }
        Ok(text)
    }
}

/// The file in `$(<file)`.
fn lone_input_file(list: &List) -> Option<&Word> {
    let [item] = &list.0[..] else { return None };
    let ([command], []) = (&item.first.commands[..], &item.rest[..]) else { return None };
    match (&command.kind, &command.redirections[..]) {
        (
            CommandKind::Simple(simple),
            [
                Redirection {
                    descriptor: Written::Default | Written::Number(0),
                    action: RedirectAction::Word(RedirectOperator::Read, word),
                },
            ],
        ) if simple.arguments.is_empty() && simple.assignments.is_empty() => Some(word),
        _ => None,
    }
}
