//! Evaluates nodes that have at most one output.
use std::borrow::Cow;

use super::Machine;
use super::environment::{Binding, Environment};
use super::item::{Item, Located};
use crate::builtins::Native;
use crate::compile::node::{Kind, Node};
use crate::error::{Result, Stop};
use crate::value::{Object, Value, path};

/// The output of a single node; without one, the enclosing function has none either.
macro_rules! output {
    ($evaluation:expr) => {
        match $evaluation? {
            Some(output) => output,
            None => return Ok(None),
        }
    };
}

impl<'p> Machine<'p> {
    /// Evaluates a single node while the caller keeps the input.
    pub(super) fn operand(
        &mut self,
        node: &'p Node,
        environment: &Environment<'p>,
        input: &Value,
    ) -> Result<Option<Value>> {
        match &node.kind {
            Kind::Constant(value) => Ok(Some(value.clone())),
            Kind::Variable(binder) => Ok(Some(environment.value(*binder).clone())),
            Kind::Index { target, key, optional: false }
                if let (Kind::Identity, Kind::Constant(key)) = (&target.kind, &key.kind) =>
            {
                path::index(input, key).map(Some)
            }
            _ => self.single(node, environment, input.clone()),
        }
    }

    pub(super) fn single<T: Item>(
        &mut self,
        mut node: &'p Node,
        environment: &Environment<'p>,
        mut input: T,
    ) -> Result<Option<T>> {
        let mut environment = Cow::Borrowed(environment);
        loop {
            self.step()?;
            node = match &node.kind {
                Kind::Identity => return Ok(Some(input)),
                Kind::Empty => return Ok(None),
                Kind::Constant(value) => return Ok(Some(T::computed(&input.origin(), value.clone()))),
                Kind::Variable(binder) => {
                    return Ok(Some(T::computed(&input.origin(), environment.value(*binder).clone())));
                }
                Kind::Index { target, key, optional } => {
                    let key = match &key.kind {
                        Kind::Constant(key) => Cow::Borrowed(key),
                        _ => Cow::Owned(output!(self.operand(key, &environment, input.value()))),
                    };
                    if !matches!(target.kind, Kind::Identity) {
                        input = output!(self.single(target, &environment, input));
                    }
                    return if *optional { Ok(input.index(&key).ok()) } else { input.index(&key).map(Some) };
                }
                Kind::Pipe(left, right) => {
                    input = output!(self.single(left, &environment, input));
                    right
                }
                Kind::If(condition, consequence, alternative) => {
                    let truth = output!(self.operand(condition, &environment, input.value())).is_truthy();
                    if truth { consequence } else { alternative }
                }
                Kind::Alternative(preferred, fallback) => match self.single(preferred, &environment, input.clone())? {
                    Some(output) if output.value().is_truthy() => return Ok(Some(output)),
                    _ => fallback,
                },
                Kind::Try(body, handler) => {
                    let origin = input.origin();
                    match self.single(body, &environment, input) {
                        Err(stop) => input = T::computed(&origin, stop.into_caught()?),
                        other => return other,
                    }
                    handler
                }
                Kind::Bind { source, binder, body } => {
                    let value = output!(self.operand(source, &environment, input.value()));
                    environment = Cow::Owned(environment.with_value(*binder, value));
                    body
                }
                Kind::Call { function, arguments } => {
                    let (body, inner) = output!(self.enter(*function, arguments, &environment, input.value()));
                    environment = Cow::Owned(inner);
                    body
                }
                Kind::First(_) | Kind::Last(_) | Kind::Fold { .. } | Kind::GetPath(_) | Kind::Break(_) => {
                    return self.select(node, &environment, input);
                }
                _ => {
                    let origin = input.origin();
                    let output = self.compute(node, &environment, input.into_value())?;
                    return Ok(output.map(|value| T::computed(&origin, value)));
                }
            };
        }
    }

    /// The rarer nodes that can yield a path.
    #[inline(never)]
    fn select<T: Item>(&mut self, node: &'p Node, environment: &Environment<'p>, input: T) -> Result<Option<T>> {
        let mut chosen = None;
        match &node.kind {
            Kind::First(source) => {
                let result = self.each(source, environment, input, &mut |_, output| {
                    chosen = Some(output);
                    Err(Stop::Unwind)
                });
                result.or_else(|stop| if chosen.is_some() { Ok(()) } else { Err(stop) })?;
            }
            Kind::Last(source) => self.each(source, environment, input, &mut |_, output| {
                chosen = Some(output);
                Ok(())
            })?,
            Kind::Fold { .. } => chosen = self.fold(node, environment, input, &mut |_, _| Ok(()))?,
            Kind::GetPath(keys) => {
                let keys = output!(self.operand(keys, environment, input.value()));
                chosen = Some(path::as_path(&keys)?.iter().try_fold(input, |item, key| item.index(key))?);
            }
            Kind::Break(binder) if let Some(Binding::Label(label)) = environment.get(*binder) => {
                return Err(Stop::Break(*label));
            }
            _ => {}
        }
        Ok(chosen)
    }

    /// The nodes that make a new value.
    #[inline]
    fn compute(&mut self, node: &'p Node, environment: &Environment<'p>, mut input: Value) -> Result<Option<Value>> {
        Ok(Some(match &node.kind {
            Kind::Binary(operator, left, right) => {
                let right = output!(self.operand(right, environment, &input));
                operator.apply(output!(self.single(left, environment, input)), right)?
            }
            Kind::Native(native, arguments) => return self.call_native(*native, arguments, environment, input),
            Kind::Object(members) => return self.object(members, environment, input),
            Kind::Concatenate(pieces) => {
                let mut text = String::new();
                for piece in pieces {
                    text.push_str(&output!(self.operand(piece, environment, &input)).to_text());
                }
                text.into()
            }
            Kind::Array(source) => {
                let mut items = Vec::with_capacity(usize::from(source.is_single));
                self.each(source, environment, input, &mut |_, item| {
                    items.push(item);
                    Ok(())
                })?;
                items.into()
            }
            Kind::Assign { paths, value } => {
                let value = output!(self.operand(value, environment, &input));
                for keys in self.paths(paths, environment, &input)? {
                    path::set(&mut input, &keys, value.clone())?;
                }
                input
            }
            Kind::Update { paths, update } => self.update(paths, update, environment, input)?,
            _ => return Err(Stop::message("internal error: a generator was compiled as a single value")),
        }))
    }

    #[inline(never)]
    fn call_native(
        &mut self,
        native: Native,
        arguments: &'p [Node],
        environment: &Environment<'p>,
        input: Value,
    ) -> Result<Option<Value>> {
        let mut values = [const { Value::Null }; 3];
        for (value, argument) in values.iter_mut().zip(arguments).rev() {
            *value = output!(self.operand(argument, environment, &input));
        }
        native(self.host, input, &values).map(Some)
    }

    #[inline(never)]
    fn object(
        &mut self,
        members: &'p [(Node, Node)],
        environment: &Environment<'p>,
        mut input: Value,
    ) -> Result<Option<Value>> {
        let mut entries = Vec::with_capacity(members.len());
        for (key, value) in members {
            let key = output!(self.operand(key, environment, &input));
            let input = if entries.len() + 1 == members.len() { std::mem::take(&mut input) } else { input.clone() };
            match (key, output!(self.single(value, environment, input))) {
                (Value::String(key), value) => entries.push((key, value)),
                (key, _) => return Err(Stop::message(format!("Cannot use {} as object key", key.describe()))),
            }
        }
        Ok(Some(Object::from_entries(entries).into()))
    }

    /// Collects all the paths before any is used, so that nothing else holds the input by then.
    fn paths(&mut self, node: &'p Node, environment: &Environment<'p>, input: &Value) -> Result<Vec<Vec<Value>>> {
        let mut paths = Vec::new();
        self.each(node, environment, Located::from(input.clone()), &mut |_, located| {
            paths.push(located.path()?);
            Ok(())
        })?;
        Ok(paths)
    }

    #[inline(never)]
    fn update(
        &mut self,
        paths: &'p Node,
        update: &'p Node,
        environment: &Environment<'p>,
        mut root: Value,
    ) -> Result<Value> {
        let paths = self.paths(paths, environment, &root)?;
        // With several paths, a later one may lead through a value that is deleted only at the end.
        let may_take = paths.len() == 1;
        let mut doomed = Vec::new();
        for keys in paths {
            let old = if may_take { path::take(&mut root, &keys)? } else { path::get(&root, &keys)? };
            match self.single(update, environment, old)? {
                Some(new) => path::set(&mut root, &keys, new)?,
                None => doomed.push(keys.into()),
            }
        }
        path::delete(&mut root, &doomed)?;
        Ok(root)
    }
}
