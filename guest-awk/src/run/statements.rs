//! Executes instructions, up to the next one that must wait.
use guest_kernel::CHUNK;

use super::waiting::Pause;
use super::{Interpreter, Result, Stop, fatal};
use crate::compile::Operation;
use crate::syntax::tree::{Expression, Place, Redirection};
use crate::value::{Value, printf};

impl<'p> Interpreter<'p> {
    /// Gives nothing once the code that was entered last from outside has returned.
    pub(super) fn execute(&mut self) -> Result<Option<Pause<'p>>> {
        loop {
            let instruction = &self.instructions[self.position];
            self.position += 1;
            self.line = instruction.line;
            match &instruction.operation {
                Operation::Evaluate(expression) => self.evaluate(expression)?,
                Operation::Save(expression, temporary) => {
                    let value = self.value_or_array(expression)?;
                    self.stack[self.frame + temporary] = value;
                }
                Operation::Print { is_formatted, arguments, redirection } => {
                    if let pause @ Some(_) = self.print(*is_formatted, arguments, redirection.as_ref())? {
                        return Ok(pause);
                    }
                }
                Operation::Delete(Place::Element(array, subscript)) => {
                    let key = self.key(subscript)?;
                    self.array(array)?.borrow_mut().remove(&key);
                }
                Operation::Delete(array) => self.array(array)?.borrow_mut().clear(),
                Operation::Label(_) => {}
                Operation::Jump(target) => self.position = *target,
                Operation::JumpUnless(condition, target) => {
                    if !self.truth(condition)? {
                        self.position = *target;
                    }
                }
                Operation::Repeat(condition, target) => {
                    if self.truth(condition)? {
                        self.position = *target;
                        if self.is_turn_over() {
                            return Ok(Some(Pause::Turn));
                        }
                    }
                }
                Operation::Case(subject, label, target) => {
                    if self.matches_case(self.stack[self.frame + subject].clone(), label)? {
                        self.position = *target;
                    }
                }
                Operation::BeginKeys(array) => return Ok(Some(Pause::Keys(array))),
                Operation::NextKey(variable, target) => {
                    if let Some(key) = self.keys.last_mut().and_then(Iterator::next) {
                        self.assign(variable, Value::String(key.to_text()))?;
                        self.position = *target;
                        if self.is_turn_over() {
                            return Ok(Some(Pause::Turn));
                        }
                    }
                }
                Operation::EndKeys => _ = self.keys.pop(),
                Operation::Call(function, arguments, result) => {
                    self.call(*function, arguments, *result)?;
                    if self.is_turn_over() {
                        return Ok(Some(Pause::Turn));
                    }
                }
                Operation::Await(expression, result) => return Ok(Some(Pause::Await(expression, *result))),
                Operation::Return(value) => {
                    let value = value.as_ref().map_or(Ok(Value::Unset), |value| self.value(value))?;
                    match self.leave() {
                        Some(result) => self.stack[self.frame + result] = value,
                        None => {
                            self.returned = value;
                            return Ok(None);
                        }
                    }
                }
                Operation::Next => return Err(Stop::Next),
                Operation::NextFile => return Err(Stop::NextFile),
                Operation::Exit(status) => {
                    if let Some(status) = status {
                        self.cx.set_status(self.number(status)? as i64 as u8);
                    }
                    return Err(Stop::Exit);
                }
            }
        }
    }

    #[inline]
    fn is_turn_over(&self) -> bool {
        self.cx.spend(1 + guest_regex::take_work())
    }

    #[inline]
    pub(super) fn evaluate(&mut self, expression: &'p Expression) -> Result<()> {
        match expression {
            Expression::Update { .. } => self.number(expression).map(drop),
            Expression::Append(place, suffix) => self.append(place, suffix).map(drop),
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

    #[inline(never)]
    fn matches_case(&mut self, subject: Value, label: &'p Expression) -> Result<bool> {
        if let Expression::Regex(_) = label {
            return Ok(self.regex(label)?.is_match(&self.to_text(subject))?);
        }
        let label = self.value(label)?;
        Ok(self.compare(subject, label).is_some_and(|ordering| ordering.is_eq()))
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
    ) -> Result<Option<Pause<'p>>> {
        let destination = redirection.map(|(kind, name)| self.text(name).map(|name| (*kind, name))).transpose()?;
        let start = if is_formatted { self.push_formatted(arguments) } else { self.push_line(arguments) }?;
        let Some((kind, name)) = destination else {
            let writer = self.streams.stdout();
            writer.push(self.scratch.drain(start..));
            return Ok((writer.buffer().len() >= CHUNK).then_some(Pause::Flush));
        };
        match self.streams.open_writer(kind, &name) {
            Some(writer) if !writer.is_full() && *name != *b"/dev/stderr" && self.settings.confined_to.is_none() => {
                writer.push(self.scratch.drain(start..));
                Ok(None)
            }
            _ => Ok(Some(Pause::Print(kind, name, start))),
        }
    }
}
