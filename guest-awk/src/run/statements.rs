//! Executes statements.
use guest_kernel::CHUNK;

use super::{Interpreter, Result, Stop, fatal};
use crate::syntax::tree::{Action, Expression, Place, Redirection, Special, Statement};
use crate::value::{Value, printf};

#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Normal,
    Break,
    Continue,
    Return,
}

impl<'p> Interpreter<'p> {
    pub(super) fn execute(&mut self, statement: &'p Statement) -> Result<Flow> {
        self.line = statement.line;
        match &statement.action {
            Action::Evaluate(expression) => self.evaluate(expression)?,
            Action::Print { is_formatted, arguments, redirection } => {
                self.print(*is_formatted, arguments, redirection.as_ref())?
            }
            Action::Block(statements) => return self.execute_all(statements.iter()),
            Action::If(condition, consequence, _) if self.truth(condition)? => return self.execute(consequence),
            Action::If(_, _, Some(alternative)) => return self.execute(alternative),
            Action::If(..) => {}
            Action::Loop { condition, tests_first, body, advance } => {
                let mut goes_on = !tests_first || self.truth(condition)?;
                while goes_on {
                    if let Some(flow) = self.iterate(body)? {
                        return Ok(flow);
                    }
                    advance.iter().try_for_each(|advance| self.evaluate(advance))?;
                    goes_on = self.truth(condition)?;
                }
            }
            Action::ForIn { variable, array, body } => return self.for_in(variable, array, body),
            Action::Switch(subject, cases) => return self.switch(subject, cases),
            Action::Delete(Place::Element(array, subscript)) => {
                let key = self.key(subscript)?;
                self.array(array)?.borrow_mut().remove(&key);
            }
            Action::Delete(array) => self.array(array)?.borrow_mut().clear(),
            Action::Break => return Ok(Flow::Break),
            Action::Continue => return Ok(Flow::Continue),
            Action::Next => return Err(Stop::Next),
            Action::NextFile => return Err(Stop::NextFile),
            Action::Exit(status) => {
                if let Some(status) = status {
                    self.cx.set_status(self.number(status)? as i64 as u8);
                }
                return Err(Stop::Exit);
            }
            Action::Return(value) => {
                self.returned = value.as_ref().map_or(Ok(Value::Unset), |value| self.value(value))?;
                return Ok(Flow::Return);
            }
        }
        Ok(Flow::Normal)
    }

    #[inline]
    pub(super) fn evaluate(&mut self, expression: &'p Expression) -> Result<()> {
        match expression {
            Expression::Update { .. } => self.number(expression).map(drop),
            Expression::Assign(place, source) => {
                let value = self.value(source)?;
                match (&value, self.number_slot(place)) {
                    (Value::Number(number), Some(slot)) => *slot = *number,
                    _ => self.assign(place, value)?,
                }
                Ok(())
            }
            _ => self.value(expression).map(drop),
        }
    }

    #[inline]
    fn execute_all(&mut self, statements: impl Iterator<Item = &'p Statement>) -> Result<Flow> {
        for statement in statements {
            match self.execute(statement)? {
                Flow::Normal => {}
                flow => return Ok(flow),
            }
        }
        Ok(Flow::Normal)
    }

    /// Runs a loop's body once, and returns how the loop ends if it does.
    #[inline]
    fn iterate(&mut self, body: &'p Statement) -> Result<Option<Flow>> {
        self.cx.tick_blocking(1 + guest_regex::take_work())?;
        Ok(match self.execute(body)? {
            Flow::Normal | Flow::Continue => None,
            Flow::Break => Some(Flow::Normal),
            Flow::Return => Some(Flow::Return),
        })
    }

    #[inline(never)]
    fn for_in(&mut self, variable: &'p Place, array: &'p Place, body: &'p Statement) -> Result<Flow> {
        let array = self.array(array)?;
        let order = self.special_element(Special::PROCINFO, "sorted_in".into()).unwrap_or_default();
        for key in self.ordered_keys(&array, &order)? {
            self.assign(variable, Value::String(key.to_text()))?;
            if let Some(flow) = self.iterate(body)? {
                return Ok(flow);
            }
        }
        Ok(Flow::Normal)
    }

    #[inline(never)]
    fn switch(&mut self, subject: &'p Expression, cases: &'p [(Option<Expression>, Statement)]) -> Result<Flow> {
        let subject = self.value(subject)?;
        let mut start = cases.iter().position(|(label, _)| label.is_none());
        for (position, (label, _)) in cases.iter().enumerate() {
            let is_match = match label {
                None => false,
                Some(pattern @ Expression::Regex(_)) => {
                    self.regex(pattern)?.is_match(&self.to_text(subject.clone()))?
                }
                Some(label) => {
                    self.value(label).map(|it| self.compare(subject.clone(), it))?.is_some_and(|it| it.is_eq())
                }
            };
            if is_match {
                start = Some(position);
                break;
            }
        }
        let flow = self.execute_all(cases[start.unwrap_or(cases.len())..].iter().map(|(_, body)| body))?;
        Ok(if flow == Flow::Break { Flow::Normal } else { flow })
    }

    /// Evaluates arguments onto the stack, and returns where they start.
    pub(super) fn push_arguments(&mut self, arguments: &'p [Expression]) -> Result<usize> {
        let base = self.stack.len();
        for argument in arguments {
            let value = self.value(argument)?;
            self.stack.push(value);
        }
        Ok(base)
    }

    /// Adds to `scratch` what `sprintf` gives, and returns where it starts.
    pub(super) fn push_formatted(&mut self, arguments: &'p [Expression]) -> Result<usize> {
        let base = self.push_arguments(arguments)?;
        let (layout, start) = (self.to_text(self.stack[base].clone()), self.scratch.len());
        printf::format(
            &layout,
            &self.stack[base + 1..],
            &self.formats.conversion,
            self.settings.bytes,
            &mut self.scratch,
        )
        .map_err(fatal)?;
        self.stack.truncate(base);
        Ok(start)
    }

    fn push_line(&mut self, arguments: &'p [Expression]) -> Result<usize> {
        let (base, start) = (self.push_arguments(arguments)?, self.scratch.len());
        for (position, value) in self.stack.drain(base..).enumerate() {
            if position > 0 {
                self.scratch.extend_from_slice(&self.formats.field_separator);
            }
            value.write(&self.formats.output_number, &mut self.scratch);
        }
        self.scratch.extend_from_slice(&self.formats.record_separator);
        Ok(start)
    }

    #[inline(never)]
    fn print(
        &mut self,
        is_formatted: bool,
        arguments: &'p [Expression],
        redirection: Option<&'p (Redirection, Expression)>,
    ) -> Result<()> {
        let destination = redirection.map(|(kind, name)| self.text(name).map(|name| (*kind, name))).transpose()?;
        let start = if is_formatted { self.push_formatted(arguments) } else { self.push_line(arguments) }?;
        let writer = match &destination {
            None => self.streams.stdout(),
            Some((_, name)) if name.is_empty() => {
                return Err(fatal("expression for redirection has null string value"));
            }
            Some((kind, name)) => {
                self.check_unconfined("redirection")?;
                (self.streams.writer(*kind, name)).map_err(|error| {
                    fatal(format!("cannot redirect to `{}': {error}", String::from_utf8_lossy(name)))
                })?
            }
        };
        writer.push(self.scratch.drain(start..));
        // Standard output is mostly flushed between records, where waiting buries nobody.
        let is_due = match &destination {
            None => writer.buffer().len() >= 2 * CHUNK,
            Some((_, name)) => writer.is_full() || **name == *b"/dev/stderr",
        };
        if is_due {
            writer.flush_blocking(self.cx)?;
        }
        Ok(())
    }
}
