//! Statements that wait for `system()` by returning to the scheduler, so that they hold up no other process.
//!
//! That is possible where the call is the first thing that a statement of a rule computes: it is made ahead, and the
//! expression then finds its result. Any other call, such as one in a function, runs the scheduler itself.
use std::pin::{Pin, pin};

use hashbrown::HashSet;

use super::statements::Flow;
use super::{Interpreter, Result};
use crate::io::exit_code;
use crate::syntax::tree::{Action, Builtin, Expression, Program, Special, Statement};
use crate::value::Value;
use crate::value::number::NOTATION;

/// The statements that have such a call in them.
#[derive(Default)]
pub(super) struct Waiting(HashSet<*const Statement>);

impl Waiting {
    pub fn in_program(program: &Program) -> Self {
        let mut waiting = Self::default();
        for rule in program.begin.iter().chain(&program.main).chain(&program.end) {
            waiting.note(rule);
        }
        waiting
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn note(&mut self, statement: &Statement) -> bool {
        let waits = match &statement.action {
            Action::Evaluate(expression) => first_command(expression).is_some(),
            Action::Block(statements) => statements.iter().filter(|it| self.note(it)).count() > 0,
            Action::If(condition, consequence, alternative) => {
                let in_branches = self.note(consequence) | alternative.as_ref().is_some_and(|it| self.note(it));
                in_branches || first_command(condition).is_some()
            }
            Action::Loop { condition, body, advance, .. } => {
                self.note(body) || advance.iter().chain([condition]).any(|it| first_command(it).is_some())
            }
            Action::ForIn { body, .. } => self.note(body),
            _ => false,
        };
        if waits {
            self.0.insert(std::ptr::from_ref(statement));
        }
        waits
    }
}

/// The argument of the `system()` that `expression` starts with.
fn first_command(mut expression: &Expression) -> Option<&Expression> {
    loop {
        expression = match expression {
            Expression::Builtin(Builtin::System, arguments) => return arguments.first(),
            Expression::Conditional(parts) => &parts[0],
            Expression::Group(first)
            | Expression::Not(first)
            | Expression::Assign(_, first)
            | Expression::Update { operand: first, .. }
            | Expression::Arithmetic(_, first, _)
            | Expression::Compare(_, first, _)
            | Expression::And(first, _)
            | Expression::Or(first, _) => first,
            _ => return None,
        };
    }
}

impl<'p> Interpreter<'p> {
    /// [`Interpreter::run_section`], for rules that may wait.
    pub(super) async fn run_waiting_section(&mut self, rules: &'p [Statement]) -> Result<()> {
        let (stack, scratch, notation) = (self.stack.len(), self.scratch.len(), self.settings.notation);
        let outcome = {
            let mut run = pin!(async {
                for rule in rules {
                    self.perform(rule).await?;
                }
                Ok(())
            });
            std::future::poll_fn(|context| {
                let outer = NOTATION.replace(notation);
                let progress: std::task::Poll<Result<()>> = run.as_mut().poll(context);
                NOTATION.set(outer);
                progress
            })
            .await
        };
        outcome.inspect_err(|_| {
            self.stack.truncate(stack);
            self.scratch.truncate(scratch);
        })
    }

    fn perform<'a>(&'a mut self, statement: &'p Statement) -> Pin<Box<dyn Future<Output = Result<Flow>> + 'a>> {
        Box::pin(async move {
            if !self.waiting.0.contains(&std::ptr::from_ref(statement)) {
                return self.execute(statement);
            }
            self.line = statement.line;
            match &statement.action {
                Action::Evaluate(expression) => self.prepared(expression).await?.evaluate(expression)?,
                Action::Block(statements) => {
                    for statement in statements {
                        match self.perform(statement).await? {
                            Flow::Normal => {}
                            flow => return Ok(flow),
                        }
                    }
                }
                Action::If(condition, consequence, alternative) => {
                    let is_true = self.prepared(condition).await?.truth(condition)?;
                    if let Some(branch) = if is_true { Some(consequence) } else { alternative.as_ref() } {
                        return self.perform(branch).await;
                    }
                }
                Action::Loop { condition, tests_first, body, advance } => {
                    let mut skips_test = !*tests_first;
                    while std::mem::take(&mut skips_test) || self.prepared(condition).await?.truth(condition)? {
                        if self.perform_round(body).await? == Flow::Break {
                            break;
                        }
                        if let Some(advance) = advance {
                            self.prepared(advance).await?.evaluate(advance)?;
                        }
                    }
                }
                Action::ForIn { variable, array, body } => {
                    let array = self.array(array)?;
                    let order = self.special_element(Special::PROCINFO, "sorted_in".into()).unwrap_or_default();
                    for key in self.ordered_keys(&array, &order)? {
                        self.assign(variable, Value::String(key.to_text()))?;
                        if self.perform_round(body).await? == Flow::Break {
                            break;
                        }
                    }
                }
                _ => return self.execute(statement),
            }
            Ok(Flow::Normal)
        })
    }

    async fn perform_round(&mut self, body: &'p Statement) -> Result<Flow> {
        self.cx.tick(1 + guest_regex::take_work()).await;
        self.perform(body).await
    }

    /// Makes the call that `expression` starts with, if any. It must be evaluated next.
    async fn prepared(&mut self, expression: &'p Expression) -> Result<&mut Self> {
        if let Some(command) = first_command(expression) {
            self.check_unconfined("`system' function")?;
            let command = self.text(command)?;
            let child = self.streams.spawn(&command, None, None)?;
            self.system_result = Some(exit_code(child.wait().await));
        }
        Ok(self)
    }
}
