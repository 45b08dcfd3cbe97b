//! Evaluates nodes with any number of outputs, by passing each to a continuation.
use std::borrow::Cow;

use super::environment::{Binding, Environment};
use super::item::{Item, Located};
use super::{Emit, Machine};
use crate::compile::node::{Binder, Kind, Node};
use crate::error::{Result, Stop};
use crate::value::Value;

/// The output of a single node; without one, the enclosing generator is finished.
macro_rules! output {
    ($evaluation:expr) => {
        match $evaluation? {
            Some(output) => output,
            None => return Ok(()),
        }
    };
}

impl<'p> Machine<'p> {
    pub(super) fn each<T: Item>(
        &mut self,
        mut node: &'p Node,
        environment: &Environment<'p>,
        mut input: T,
        emit: Emit<'_, 'p, T>,
    ) -> Result<()> {
        let mut environment = Cow::Borrowed(environment);
        while !node.is_single {
            self.step()?;
            node = match &node.kind {
                Kind::Pipe(left, right) if left.is_single => {
                    input = output!(self.single(left, &environment, input));
                    right
                }
                Kind::Pipe(left, right) => {
                    let next = &mut |machine: &mut Self, item| machine.each(right, &environment, item, emit);
                    return self.each(left, &environment, input, next);
                }
                Kind::Comma(items) if let Some((last, others)) = items.split_last() => {
                    others.iter().try_for_each(|item| self.each(item, &environment, input.clone(), emit))?;
                    last
                }
                Kind::If(condition, consequence, alternative) => {
                    let truth = output!(self.operand(condition, &environment, input.value())).is_truthy();
                    if truth { consequence } else { alternative }
                }
                Kind::Alternative(preferred, fallback) => {
                    let mut found = false;
                    self.each(preferred, &environment, input.clone(), &mut |machine, item| {
                        found |= item.value().is_truthy();
                        if item.value().is_truthy() { emit(machine, item) } else { Ok(()) }
                    })?;
                    if found {
                        return Ok(());
                    }
                    fallback
                }
                Kind::Try(body, handler) => {
                    let origin = input.origin();
                    input = T::computed(&origin, output!(self.catch(body, &environment, input, emit)));
                    handler
                }
                Kind::Bind { source, binder, body } if source.is_single => {
                    let value = output!(self.operand(source, &environment, input.value()));
                    environment = Cow::Owned(environment.with_value(*binder, value));
                    body
                }
                Kind::Bind { source, binder, body } => {
                    return self.each(source, &environment, input.value().clone(), &mut |machine, value| {
                        machine.each(body, &environment.with_value(*binder, value), input.clone(), emit)
                    });
                }
                Kind::Call { function, arguments } => {
                    let (body, inner) = output!(self.enter(*function, arguments, &environment, input.value()));
                    environment = Cow::Owned(inner);
                    body
                }
                Kind::Parameter(binder) if let Some(Binding::Filter(body, captured)) = environment.get(*binder) => {
                    let body = *body;
                    environment = Cow::Owned(captured.clone());
                    body
                }
                _ => return self.generate(node, &environment, input, emit),
            };
        }
        let output = output!(self.single(node, &environment, input));
        emit(self, output)
    }

    /// The generators that end in no tail call.
    #[inline(never)]
    fn generate<T: Item>(
        &mut self,
        node: &'p Node,
        environment: &Environment<'p>,
        input: T,
        emit: Emit<'_, 'p, T>,
    ) -> Result<()> {
        let origin = input.origin();
        match &node.kind {
            Kind::Iterate { optional } => {
                if !optional {
                    input.value().children().map(drop)?;
                }
                (0..).map_while(|position| input.child(position).transpose()).try_for_each(|child| {
                    self.step()?;
                    emit(self, child?)
                })
            }
            Kind::Descend => self.descend(input, emit),
            Kind::Range(bounds) => self
                .range(bounds, environment, input.value(), &mut |machine, it| emit(machine, T::computed(&origin, it))),
            Kind::Inputs => loop {
                self.step()?;
                let value = output!(self.host.next_input());
                emit(self, T::computed(&origin, value))?;
            },
            Kind::Path(source) => {
                self.each(source, environment, Located::from(input.into_value()), &mut |machine, it| {
                    emit(machine, T::computed(&origin, it.path()?.into()))
                })
            }
            Kind::Window { start, end, source } => {
                let start = output!(self.operand(start, environment, input.value())).as_number().unwrap_or(0.0);
                let end = output!(self.operand(end, environment, input.value())).as_number().unwrap_or(f64::INFINITY);
                self.window(start..end, source, environment, input, emit)
            }
            Kind::Label(binder, body) => {
                self.labels = self.labels.wrapping_add(1);
                let label = self.labels;
                match self.each(body, &environment.with(*binder, Binding::Label(label)), input, emit) {
                    Err(Stop::Break(target)) if target == label => Ok(()),
                    other => other,
                }
            }
            Kind::Fold { .. } => self.fold(node, environment, input, emit).map(drop),
            Kind::FirstWorking { choices, binders, body } => {
                self.first_working(choices, binders, body, environment, input, emit)
            }
            _ => Err(Stop::message("internal error: a single value was compiled as a generator")),
        }
    }

    /// Returns the error that `body` raises, if any. The continuation's errors pass by.
    #[inline(never)]
    fn catch<T: Item>(
        &mut self,
        body: &'p Node,
        environment: &Environment<'p>,
        input: T,
        emit: Emit<'_, 'p, T>,
    ) -> Result<Option<Value>> {
        let mut passing = false;
        let result = self.each(body, environment, input, &mut |machine, item| {
            let result = emit(machine, item);
            passing = result.is_err();
            result
        });
        match result {
            Err(stop) if !passing => stop.into_caught().map(Some),
            other => other.map(|()| None),
        }
    }

    fn descend<T: Item>(&mut self, root: T, emit: Emit<'_, 'p, T>) -> Result<()> {
        emit(self, root.clone())?;
        let mut open = vec![(root, 0)];
        while let Some((container, position)) = open.last_mut() {
            self.step()?;
            let Some(child) = container.child(*position)? else {
                open.pop();
                continue;
            };
            *position += 1;
            open.extend(child.value().is_container().then(|| (child.clone(), 0)));
            emit(self, child)?;
        }
        Ok(())
    }

    fn range(
        &mut self,
        bounds: &'p [Node; 3],
        environment: &Environment<'p>,
        input: &Value,
        emit: Emit<'_, 'p, Value>,
    ) -> Result<()> {
        let mut numbers = [0.0; 3];
        for (number, bound) in numbers.iter_mut().zip(bounds) {
            let bound = output!(self.operand(bound, environment, input));
            *number = bound.as_number().ok_or_else(|| Stop::message("Range bounds must be numeric"))?;
        }
        let [mut current, end, step] = numbers;
        while (step > 0.0 && current < end) || (step < 0.0 && current > end) {
            self.step()?;
            emit(self, current.into())?;
            current += step;
        }
        Ok(())
    }

    fn window<T: Item>(
        &mut self,
        wanted: std::ops::Range<f64>,
        source: &'p Node,
        environment: &Environment<'p>,
        input: T,
        emit: Emit<'_, 'p, T>,
    ) -> Result<()> {
        let (mut seen, mut satisfied) = (0.0, false);
        let result = self.each(source, environment, input, &mut |machine, item| {
            seen += 1.0;
            if seen > wanted.start {
                emit(machine, item)?;
            }
            satisfied = seen >= wanted.end;
            if satisfied { Err(Stop::Unwind) } else { Ok(()) }
        });
        if satisfied { Ok(()) } else { result }
    }

    /// Runs `reduce` or `foreach`, and returns the final state.
    pub(super) fn fold<T: Item>(
        &mut self,
        node: &'p Node,
        environment: &Environment<'p>,
        input: T,
        emit: Emit<'_, 'p, T>,
    ) -> Result<Option<T>> {
        let Kind::Fold { source, binder, initial, update, extract } = &node.kind else { return Ok(None) };
        let origin = input.origin();
        let mut state = self.single(initial, environment, input.clone())?;
        if state.is_none() {
            return Ok(None);
        }
        let null = || T::computed(&origin, Value::Null);
        self.each(source, environment, input.into_value(), &mut |machine, value| {
            let environment = environment.with_value(*binder, value);
            machine.each(update, &environment, state.take().unwrap_or_else(null), &mut |machine, next| {
                let next = state.insert(next);
                extract.as_ref().map_or(Ok(()), |extract| machine.each(extract, &environment, next.clone(), emit))
            })
        })?;
        Ok(Some(state.unwrap_or_else(null)))
    }

    fn first_working<T: Item>(
        &mut self,
        choices: &'p [Node],
        binders: &[Binder],
        body: &'p Node,
        environment: &Environment<'p>,
        input: T,
        emit: Emit<'_, 'p, T>,
    ) -> Result<()> {
        let mut result = Ok(());
        for choice in choices {
            result = self.each(choice, environment, input.value().clone(), &mut |machine, values| {
                let pairs = binders.iter().zip(values.children()?);
                let inner =
                    pairs.fold(environment.clone(), |inner, (binder, value)| inner.with_value(*binder, value.clone()));
                machine.each(body, &inner, input.clone(), emit)
            });
            if !matches!(result, Err(Stop::Error(_))) {
                break;
            }
        }
        result
    }
}
