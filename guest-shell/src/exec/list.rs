//! Lists, `&&` and `||`, pipelines, and what a failure sets off.

use std::rc::Rc;

use super::Interpreter;
use crate::flow::Flow;
use crate::state::Options;
use crate::syntax::ast::{AndOr, Command, CommandKind, Connector, List, Pipeline, TimeFormat};

impl Interpreter {
    pub async fn run_list(&mut self, list: &List, last: bool) -> Flow {
        let mut status = 0;
        for (index, item) in list.0.iter().enumerate() {
            status = match item.background {
                _ if self.cx.option(Options::NOEXEC) => 0,
                true => Box::pin(self.start_job(item)).await?,
                false => self.run_and_or(item, last && index + 1 == list.0.len()).await?,
            };
        }
        Ok(status)
    }

    /// Runs the condition of an `if` or a loop.
    pub(super) async fn succeeds(&mut self, list: &List) -> Flow<bool> {
        let tested = std::mem::replace(&mut self.cx.run.enclosing.tests_status, true);
        let outcome = self.run_list(list, false).await;
        self.cx.run.enclosing.tests_status = tested;
        Ok(outcome? == 0)
    }

    pub(super) async fn run_and_or(&mut self, and_or: &AndOr, last: bool) -> Flow {
        let (mut pipeline, mut rest) = (&and_or.first, &and_or.rest[..]);
        loop {
            let (tested, ends) = (self.cx.run.enclosing.tests_status, rest.is_empty());
            // `!` shields what is inside it only if `set -e` is already on.
            self.cx.run.enclosing.tests_status |= !ends || pipeline.negated && self.cx.option(Options::ERREXIT);
            let watched = !self.cx.run.enclosing.tests_status && !self.cx.run.traps.is_empty() && self.has_error_trap();
            let outcome = match &pipeline.commands[..] {
                [command] if pipeline.timed.is_none() => {
                    self.run_command(command, last && ends && !pipeline.negated).await
                }
                _ => Box::pin(self.run_long_pipeline(pipeline)).await,
            };
            let answers = match &pipeline.commands[..] {
                [command] => self.record_status(command, outcome),
                _ => true,
            };
            self.cx.run.enclosing.tests_status = tested;
            let status = if pipeline.negated { u8::from(outcome? == 0) } else { outcome? };
            self.cx.run.last.status = status;
            if self.killed_child.is_some() {
                self.report_killed_child();
            }
            if self.cx.process.spend(4) {
                self.cx.process.yield_now().await;
            }
            if self.cx.run.traps.has_signals(&self.cx.process) {
                self.run_signal_traps().await?;
            }
            if status != 0
                && answers
                && ends
                && !tested
                && !pipeline.negated
                && (watched || self.cx.option(Options::ERREXIT))
            {
                self.on_failure(pipeline.commands.last().map(|command| command.line), watched).await?;
            }
            let wanted = if status == 0 { Connector::And } else { Connector::Or };
            let Some(next) = rest.iter().position(|(connector, _)| *connector == wanted) else { return Ok(status) };
            (pipeline, rest) = (&rest[next].1, &rest[next + 1..]);
        }
    }

    /// Sets `PIPESTATUS`, and says whether the command answers for its own failure. Other compound commands leave
    /// both to the commands inside them.
    #[inline]
    fn record_status(&mut self, command: &Command, outcome: Flow) -> bool {
        let answers = std::mem::take(&mut self.redirection_failed)
            || matches!(
                command.kind,
                CommandKind::Simple(_)
                    | CommandKind::Subshell(_)
                    | CommandKind::Arithmetic(_)
                    | CommandKind::Conditional(_)
                    | CommandKind::Function { .. }
            );
        if answers && let Ok(status) = outcome {
            self.cx.run.last.pipe_status.clear();
            self.cx.run.last.pipe_status.push(status);
        }
        answers
    }

    async fn run_long_pipeline(&mut self, pipeline: &Pipeline) -> Flow {
        let start = pipeline.timed.map(|format| (format, self.cx.process.monotonic()));
        let status = match &pipeline.commands[..] {
            [] => 0,
            [command] => self.run_command(command, false).await?,
            commands => self.run_stages(commands).await?,
        };
        if let Some((format, start)) = start {
            self.report_time(format, (self.cx.process.monotonic().saturating_sub(start)).as_secs_f64());
        }
        Ok(status)
    }

    pub async fn run_command(&mut self, command: &Rc<Command>, last: bool) -> Flow {
        let substitutions = self.cx.command.substitution_descriptors.len();
        self.cx.io.location.line = command.line;
        let outcome = match &command.kind {
            CommandKind::Simple(simple) => self.run_simple(command, simple, last).await,
            _ => self.run_compound(command, last).await,
        };
        if self.cx.command.substitution_descriptors.len() > substitutions {
            self.cx
                .command
                .substitution_descriptors
                .drain(substitutions..)
                .for_each(|descriptor| self.cx.process.close(descriptor));
        }
        outcome
    }

    /// Processor time is not measured, so it shows as zero.
    fn report_time(&mut self, format: TimeFormat, seconds: f64) {
        let mut layout = match format {
            TimeFormat::Posix => b"real %2R\nuser %2U\nsys %2S",
            TimeFormat::Default => {
                self.cx.state.variables.text(b"TIMEFORMAT").unwrap_or(b"\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS")
            }
        };
        let mut report = Vec::new();
        while let [byte, rest @ ..] = layout {
            layout = match (byte, rest) {
                (b'%', [b'%', rest @ ..]) | (_, rest) if *byte != b'%' || layout.starts_with(b"%%") => {
                    report.push(*byte);
                    rest
                }
                _ => write_time(rest, seconds, &mut report),
            };
        }
        report.extend((!report.is_empty()).then_some(b'\n'));
        self.cx.io.write_error(report);
    }
}

/// Renders what follows a `%` in `$TIMEFORMAT`, and returns the rest.
fn write_time<'a>(layout: &'a [u8], elapsed: f64, report: &mut Vec<u8>) -> &'a [u8] {
    let (digits, layout) = match layout {
        [digit @ b'0'..=b'9', rest @ ..] => (usize::from(digit - b'0').min(3), rest),
        [b'P', ..] => (2, layout),
        _ => (3, layout),
    };
    let (long, layout) = layout.strip_prefix(b"l").map_or((false, layout), |rest| (true, rest));
    let unit = 10_f64.powi(digits as i32);
    let seconds = if layout.starts_with(b"R") { (elapsed * unit).floor() / unit } else { 0.0 };
    let text = if long {
        format!("{}m{:.digits$}s", (seconds / 60.0).floor(), seconds % 60.0)
    } else {
        format!("{seconds:.digits$}")
    };
    report.extend(text.bytes());
    layout.get(1..).unwrap_or_default()
}
