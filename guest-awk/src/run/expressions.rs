//! Evaluates expressions. Each kind is computed by the method for its natural type, and converted by the others.
use std::cmp::Ordering;
use std::rc::Rc;

use guest_regex::Regex;

use super::places::Target;
use super::{Interpreter, Result, fatal};
use crate::syntax::tree::{Arithmetic, Comparison, Expression, Place, Special};
use crate::value::{Text, Value};

#[inline]
fn calculate(operator: Arithmetic, left: f64, right: f64) -> Result<f64> {
    Ok(match operator {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide if right == 0.0 => return Err(fatal("division by zero attempted")),
        Arithmetic::Divide => left / right,
        Arithmetic::Remainder if right == 0.0 => return Err(fatal("division by zero attempted in `%'")),
        // Integer division is far quicker than `fmod`.
        Arithmetic::Remainder if left < 9e18 && left as u64 as f64 == left && f64::from(right as u32) == right => {
            (left as u64 % right as u64) as f64
        }
        Arithmetic::Remainder => left % right,
        Arithmetic::Power if f64::from(right as i32) == right => left.powi(right as i32),
        Arithmetic::Power => left.powf(right),
    })
}

impl<'p> Interpreter<'p> {
    #[inline]
    pub(super) fn to_text(&self, value: Value) -> Text {
        value.into_text(&self.formats.conversion)
    }

    #[inline]
    pub(super) fn text(&mut self, expression: &'p Expression) -> Result<Text> {
        self.value(expression).map(|value| self.to_text(value))
    }

    /// Like `value`, but a variable or element may hold an array.
    pub(super) fn value_or_array(&mut self, expression: &'p Expression) -> Result<Value> {
        match expression {
            Expression::Read(place) if !matches!(place, Place::Field(_)) => self.read(place),
            _ => self.value(expression),
        }
    }

    pub(super) fn value(&mut self, expression: &'p Expression) -> Result<Value> {
        match expression {
            Expression::Constant(value) => Ok(value.clone()),
            Expression::Read(Place::Field(index)) if let Some(index @ 1.0..) = self.ready_number(index) => {
                Ok(self.record.field(index as usize)?)
            }
            Expression::Read(place) => match self.read(place)? {
                Value::Array(_) => Err(self.locate(place).map(|target| self.not_a_scalar(&target))?),
                scalar => Ok(scalar),
            },
            Expression::Group(inner) => self.value(inner),
            Expression::Assign(place, source) => {
                let value = self.value(source)?;
                self.assign(place, value.clone()).map(|()| value)
            }
            Expression::Append(place, suffix) => self.append(place, suffix).and_then(|target| self.load(&target)),
            Expression::Conditional(parts) => {
                let chosen = if self.truth(&parts[0])? { &parts[1] } else { &parts[2] };
                self.value(chosen)
            }
            Expression::Concatenate(_) => {
                let start = self.push_text(expression)?;
                Ok(self.pop_text(start))
            }
            Expression::Call(..) | Expression::IndirectCall(..) | Expression::Getline { .. } => {
                Err(fatal("a call cannot be used here"))
            }
            Expression::Builtin(builtin, arguments) => self.builtin(*builtin, arguments),
            Expression::Arithmetic(..) | Expression::Update { .. } => self.number(expression).map(Value::Number),
            _ => self.truth(expression).map(Value::from),
        }
    }

    #[inline]
    pub(super) fn number(&mut self, expression: &'p Expression) -> Result<f64> {
        self.ready_number(expression).map_or_else(|| self.compute(expression), Ok)
    }

    /// The value of a constant or variable that holds a number.
    #[inline(always)]
    pub(super) fn ready_number(&self, expression: &Expression) -> Option<f64> {
        let value = match expression {
            Expression::Constant(value) => value,
            Expression::Read(Place::Global(slot)) => &self.globals[*slot],
            Expression::Read(Place::Local(position)) => &self.stack[self.frame + position],
            _ => return None,
        };
        if let Value::Number(number) = value { Some(*number) } else { None }
    }

    /// A variable that holds a number, and can be changed with no further effect.
    #[inline(always)]
    pub(super) fn number_slot(&mut self, place: &Place) -> Option<&mut f64> {
        let value = match place {
            Place::Global(slot) if Special::is_plain(*slot) => &mut self.globals[*slot],
            Place::Local(position) => &mut self.stack[self.frame + position],
            _ => return None,
        };
        if let Value::Number(number) = value { Some(number) } else { None }
    }

    fn compute(&mut self, expression: &'p Expression) -> Result<f64> {
        match expression {
            Expression::Arithmetic(operator, left, right) => {
                calculate(*operator, self.number(left)?, self.number(right)?)
            }
            Expression::Update { place, operator, operand, yields_old } => {
                let operand = self.number(operand)?;
                let update = |number: &mut f64| {
                    let old = std::mem::replace(number, calculate(*operator, *number, operand)?);
                    Ok(if *yields_old { old } else { *number })
                };
                if let Some(number) = self.number_slot(place) {
                    return update(number);
                }
                let target = self.locate(place)?;
                if let Target::Element(array, key) = &target
                    && let Value::Number(number) = array.borrow_mut().slot(key)
                {
                    return update(number);
                }
                self.modify(&target, |value| {
                    let mut number = value.to_number();
                    update(&mut number).inspect(|_| *value = Value::Number(number))
                })?
            }
            Expression::Read(Place::Field(index)) if let Some(index @ 1.0..) = self.ready_number(index) => {
                Ok(self.record.field(index as usize)?.to_number())
            }
            _ => Ok(self.value(expression)?.to_number()),
        }
    }

    pub(super) fn truth(&mut self, expression: &'p Expression) -> Result<bool> {
        Ok(match expression {
            Expression::Compare(Comparison(accepted), left, right) => {
                let ordering = match (self.ready_number(left), self.ready_number(right)) {
                    (Some(left), Some(right)) => left.partial_cmp(&right),
                    _ => {
                        let (left, right) = (self.value(left)?, self.value(right)?);
                        self.compare(left, right)
                    }
                };
                let is_inequality = accepted[0] && accepted[2];
                ordering.map_or(is_inequality, |ordering| accepted[(ordering as i8 + 1) as usize])
            }
            Expression::Regex(_) => self.regex(expression)?.is_match(self.record_text())?,
            Expression::Matches(subject, pattern) => {
                let subject = self.text(subject)?;
                self.regex(pattern)?.is_match(&subject)?
            }
            Expression::Not(inner) => !self.truth(inner)?,
            Expression::And(left, right) => self.truth(left)? && self.truth(right)?,
            Expression::Or(left, right) => self.truth(left)? || self.truth(right)?,
            Expression::In(subscript, array) => {
                let key = self.key(subscript)?;
                self.array(array)?.borrow().get(&key).is_some()
            }
            Expression::InRange(index) => self.ranges[*index],
            Expression::InRangeUntil(index, last) => {
                self.ranges[*index] = !self.truth(last)?;
                true
            }
            _ => self.value(expression)?.is_true(),
        })
    }

    /// None if a number is NaN.
    #[inline]
    pub(super) fn compare(&self, left: Value, right: Value) -> Option<Ordering> {
        if let Some(right) = right.numeric()
            && let Some(left) = left.numeric()
        {
            return left.partial_cmp(&right);
        }
        Some(self.compare_texts(&self.to_text(left), &self.to_text(right)))
    }

    pub(super) fn compare_texts(&self, left: &[u8], right: &[u8]) -> Ordering {
        if self.formats.ignores_case {
            self.change_case(left, false).cmp(&self.change_case(right, false))
        } else {
            left.cmp(right)
        }
    }

    pub(super) fn regex(&mut self, expression: &'p Expression) -> Result<Rc<Regex>> {
        let Expression::Regex(literal) = expression else {
            return self.text(expression).and_then(|pattern| self.compile_regex(&pattern));
        };
        match &mut *literal.compiled.borrow_mut() {
            Some((ignores_case, regex)) if *ignores_case == self.formats.ignores_case => Ok(regex.clone()),
            stale => Ok(stale.insert((self.formats.ignores_case, self.compile_regex(&literal.source)?)).1.clone()),
        }
    }

    /// Adds the expression's text to `scratch`, and returns where it starts.
    fn push_text(&mut self, expression: &'p Expression) -> Result<usize> {
        let start = self.scratch.len();
        match expression {
            Expression::Concatenate(parts) => parts.iter().try_for_each(|part| self.push_text(part).map(drop))?,
            // Text that is at hand is copied from where it lies.
            Expression::Constant(value) => value.write(&self.formats.conversion, &mut self.scratch),
            Expression::Read(Place::Global(slot)) if let Some(text) = self.globals[*slot].as_text() => {
                self.scratch.extend_from_slice(text)
            }
            Expression::Read(Place::Field(index)) if self.ready_number(index) == Some(0.0) => {
                let record = self.record.text(&self.formats.field_separator, &self.formats.conversion);
                self.scratch.extend_from_slice(record)
            }
            _ => self.value(expression)?.write(&self.formats.conversion, &mut self.scratch),
        }
        Ok(start)
    }

    pub(super) fn pop_text(&mut self, start: usize) -> Value {
        Value::string(self.scratch.drain(start..).as_slice())
    }

    #[inline(always)]
    pub(super) fn append(&mut self, place: &'p Place, suffix: &'p Expression) -> Result<Target> {
        let target = self.locate(place)?;
        // An element exists by the time that the suffix is computed.
        if let Target::Element(..) = target {
            self.load(&target)?;
        }
        let start = self.push_text(suffix)?;
        self.append_scratch(&target, start).map(|()| target)
    }

    #[inline(never)]
    fn append_scratch(&mut self, target: &Target, start: usize) -> Result<()> {
        let variable = match *target {
            Target::Global(slot) if Special::is_plain(slot) => Some(&mut self.globals[slot]),
            Target::Local(position) => Some(&mut self.stack[position]),
            _ => None,
        };
        if let Some(Value::String(text)) = variable {
            text.append(self.scratch.drain(start..).as_slice());
            return Ok(());
        }
        let (mut scratch, conversion) = (std::mem::take(&mut self.scratch), self.formats.conversion.clone());
        let result = self.modify(target, |value| {
            let mut text = std::mem::take(value).into_text(&conversion);
            text.append(scratch.drain(start..).as_slice());
            *value = Value::String(text);
        });
        self.scratch = scratch;
        result
    }
}
