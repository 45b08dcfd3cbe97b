//! Subshells: parentheses, pipelines and background jobs.

use std::rc::Rc;

use guest_kernel::{Descriptor, Disposition, File, Process, Signal};

use super::{Interpreter, substitution};
use crate::context::Context;
use crate::flow::Flow;
use crate::state::{Function, Options, Shopts};
use crate::syntax::ast::{AndOr, Command, CommandKind, List};
use crate::text::decimal;
use crate::{redirect, variables};

/// Past this many jobs each gets a turn at once, so that short ones end instead of piling up to the process limit.
const UNSTARTED_JOBS: usize = 16;

/// What a subshell runs.
pub(super) enum Work {
    List(Rc<List>),
    /// Prints what `$(list)` gives.
    Print(Rc<List>),
    AndOr(Rc<AndOr>),
    Command(Rc<Command>),
    Call(Function, Vec<Vec<u8>>),
}

impl Interpreter {
    pub(super) fn subshell_of(parent: &mut Context) -> Flow<Box<Self>> {
        Ok(Box::new(Self::new(parent.fork()?)))
    }

    pub(super) fn start_child(mut self: Box<Self>, work: Work) -> Process {
        let process = self.cx.process.clone();
        process.start(async move {
            let outcome = match &work {
                Work::List(list) => Box::pin(self.run_list(list, true)).await,
                Work::Print(list) => Box::pin(substitution::print_capture(&mut self.cx, list)).await,
                Work::AndOr(and_or) => Box::pin(self.run_and_or(and_or, true)).await,
                Work::Command(command) => Box::pin(self.run_command(command, true)).await,
                Work::Call(function, args) => self.call_function(function.clone(), args.clone()).await,
            };
            self.finish(outcome).await
        });
        process
    }

    pub(super) fn connect(&mut self, descriptor: Descriptor, file: File) -> Flow<()> {
        self.cx.run.enclosing.feeds_input |= descriptor == 0;
        self.cx.process.set_file(descriptor, file).or_else(|errno| self.cx.io.fail(errno))
    }

    pub(super) async fn run_subshell(&mut self, list: &Rc<List>) -> Flow {
        let mut child = Interpreter::subshell_of(&mut self.cx)?;
        child.cx.run.enclosing.loops = 0;
        self.wait_for(&child.start_child(Work::List(list.clone()))).await
    }

    /// Calls `function` in a child that no longer has it, so that it cannot set itself off again.
    pub(super) async fn call_in_subshell(&mut self, function: Function, mut args: Vec<Vec<u8>>) -> Flow {
        let mut child = Interpreter::subshell_of(&mut self.cx)?;
        child.cx.state.functions_mut().remove(&function.name);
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
            let mut child = Interpreter::subshell_of(&mut self.cx)?;
            child.cx.run.traps.dedicate(matches!(command.kind, CommandKind::Simple(_)));
            if !matches!(command.kind, CommandKind::Simple(_)) {
                child.cx.run.enclosing.loops = 0;
            }
            input.take().map(|input| child.connect(0, input)).transpose()?;
            if open_end || index + 1 < commands.len() {
                let (reader, writer) = self.cx.process.pipe();
                child.connect(1, writer)?;
                input = Some(reader);
            }
            if matches!(command.kind, CommandKind::Simple(_) | CommandKind::Subshell(_)) {
                child.cx.run.level.undo_enter();
            }
            stages.push(child.start_child(Work::Command(command.clone())));
        }
        Ok((stages, input))
    }

    pub(super) async fn run_stages(&mut self, commands: &[Rc<Command>]) -> Flow {
        self.announce_stages(commands).await?;
        let own = commands.last().filter(|_| self.cx.shopt(Shopts::LASTPIPE));
        let (stages, output) =
            self.start_stages(&commands[..commands.len() - usize::from(own.is_some())], None, own.is_some())?;
        let mut own_status = None;
        if let Some(command) = own {
            let saved = self.cx.process.replace_file(0, output).unwrap_or_default();
            let outcome = Box::pin(self.run_command(command, false)).await;
            redirect::restore(&self.cx, vec![(0, saved)]);
            own_status = Some(outcome?);
        }
        let mut statuses = Vec::with_capacity(commands.len());
        for stage in &stages {
            statuses.push(self.wait_for(stage).await?);
        }
        statuses.extend(own_status);
        let status = self.cx.run.pipeline_status(&statuses);
        self.cx.run.last.pipe_status = statuses;
        Ok(status)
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
        let input = if self.cx.run.enclosing.feeds_input { None } else { self.cx.process.open(b"/dev/null").ok() };
        let pipeline = &and_or.first;
        // bash ignores the `!` of a pipeline that is a job by itself.
        let is_pipeline = and_or.rest.is_empty() && pipeline.timed.is_none();
        let mut stages = if is_pipeline && pipeline.commands.len() > 1 {
            self.start_stages(&pipeline.commands, input, false)?.0
        } else {
            let mut child = Interpreter::subshell_of(&mut self.cx)?;
            input.map(|input| child.connect(0, input)).transpose()?;
            if self.cx.option(Options::MONITOR) {
                child.cx.process.lead_group();
            }

            let work = match &pipeline.commands[..] {
                [command] if is_pipeline && (pipeline.negated || matches!(command.kind, CommandKind::Simple(_))) => {
                    child.cx.run.traps.dedicate(matches!(command.kind, CommandKind::Simple(_)));
                    Work::Command(command.clone())
                }
                _ => Work::AndOr(and_or.clone()),
            };
            vec![child.start_child(work)]
        };
        for stage in stages.iter().filter(|_| !self.cx.option(Options::MONITOR)) {
            [Signal::INT, Signal::QUIT]
                .into_iter()
                .for_each(|signal| stage.set_disposition(signal, Disposition::Ignore));
        }
        if let Some(process) = stages.pop() {
            self.cx.run.jobs.add(process, stages, Some(and_or.clone()));
        }
        self.cx.run.last.status = 0;
        if self.cx.run.jobs.count() > UNSTARTED_JOBS {
            self.cx.process.yield_now().await;
        }
        Ok(0)
    }

    pub(super) fn start_coprocess(&mut self, name: &[u8], body: &Rc<Command>) -> Flow {
        let ((from_child, child_output), (child_input, to_child)) = (self.cx.process.pipe(), self.cx.process.pipe());
        let mut child = Interpreter::subshell_of(&mut self.cx)?;
        child.connect(0, child_input)?;
        child.connect(1, child_output)?;
        let process = child.start_child(Work::Command(body.clone()));
        let descriptors = [
            substitution::high_descriptor(&mut self.cx, from_child)?,
            substitution::high_descriptor(&mut self.cx, to_child)?,
        ];
        variables::set_list(&mut self.cx, name, descriptors.map(decimal))?;
        variables::set(&mut self.cx, &[name, b"_PID"].concat(), &decimal(process.pid()))?;
        self.cx.run.jobs.add(process, Vec::new(), None);
        Ok(0)
    }
}
