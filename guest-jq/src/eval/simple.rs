//! Evaluates simple nodes: those that have at most one output, and neither loop nor wait.
use std::borrow::Cow;

use super::Host;
use super::edit::Edit;
use super::environment::{Binding, Environment};
use super::item::{AnyItem, Item, Located};
use crate::builtins::Native;
use crate::compile::node::{Kind, Node};
use crate::error::{Result, Stop, check_stack};
use crate::value::{Object, Value, path};

/// The output of a node; without one, the enclosing function has none either.
macro_rules! output {
    ($evaluation:expr) => {
        match $evaluation? {
            Some(output) => output,
            None => return Ok(None),
        }
    };
}

/// Evaluates a node while the caller keeps the input.
pub fn operand(host: &mut dyn Host, node: &Node, environment: &Environment, input: &Value) -> Result<Option<Value>> {
    match &node.kind {
        Kind::Constant(value) => Ok(Some(value.clone())),
        Kind::Variable(binder) => Ok(Some(environment.value(*binder).clone())),
        Kind::Index { target, key, optional: false }
            if let (Kind::Identity, Kind::Constant(key)) = (&target.kind, &key.kind) =>
        {
            path::index(input, key).map(Some)
        }
        _ => evaluate(host, node, environment, input.clone()),
    }
}

#[inline]
pub fn flowing(host: &mut dyn Host, node: &Node, environment: &Environment, input: AnyItem) -> Result<Option<AnyItem>> {
    Ok(match input {
        AnyItem::Plain(value) => evaluate(host, node, environment, value)?.map(AnyItem::Plain),
        AnyItem::Located(located) => evaluate(host, node, environment, *located)?.map(AnyItem::from),
    })
}

fn evaluate<T: Item>(
    host: &mut dyn Host,
    mut node: &Node,
    environment: &Environment,
    mut input: T,
) -> Result<Option<T>> {
    check_stack()?;
    let mut environment = Cow::Borrowed(environment);
    loop {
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
                    _ => Cow::Owned(output!(operand(host, key, &environment, input.value()))),
                };
                if !matches!(target.kind, Kind::Identity) {
                    input = output!(evaluate(host, target, &environment, input));
                }
                return if *optional { Ok(input.index(&key).ok()) } else { input.index(&key).map(Some) };
            }
            Kind::Pipe(left, right) => {
                input = output!(evaluate(host, left, &environment, input));
                right
            }
            Kind::If(condition, consequence, alternative) => {
                let truth = output!(operand(host, condition, &environment, input.value())).is_truthy();
                if truth { consequence } else { alternative }
            }
            Kind::Alternative(preferred, fallback) => match evaluate(host, preferred, &environment, input.clone())? {
                Some(output) if output.value().is_truthy() => return Ok(Some(output)),
                _ => fallback,
            },
            Kind::Try(body, handler) => {
                let origin = input.origin();
                match evaluate(host, body, &environment, input) {
                    Err(stop) => input = T::computed(&origin, stop.into_caught()?),
                    other => return other,
                }
                handler
            }
            Kind::Bind { source, binder, body } => {
                let value = output!(operand(host, source, &environment, input.value()));
                environment = Cow::Owned(environment.with_value(*binder, value));
                body
            }
            Kind::GetPath(keys) => {
                let keys = output!(operand(host, keys, &environment, input.value()));
                return path::as_path(&keys)?.iter().try_fold(input, |item, key| item.index(key)).map(Some);
            }
            Kind::Break(binder) if let Some(Binding::Label(label)) = environment.get(*binder) => {
                return Err(Stop::Break(*label));
            }
            _ => {
                let origin = input.origin();
                let output = compute(host, node, &environment, input.into_value())?;
                return Ok(output.map(|value| T::computed(&origin, value)));
            }
        };
    }
}

/// The nodes that make a new value.
#[inline]
fn compute(host: &mut dyn Host, node: &Node, environment: &Environment, mut input: Value) -> Result<Option<Value>> {
    Ok(Some(match &node.kind {
        Kind::Binary(operator, left, right) => {
            let right = output!(operand(host, right, environment, &input));
            operator.apply(output!(evaluate(host, left, environment, input)), right)?
        }
        Kind::Native(native, arguments) => return call_native(host, *native, arguments, environment, input),
        Kind::Object(members) => return object(host, members, environment, input),
        Kind::Concatenate(pieces) => {
            let mut text = String::new();
            for piece in pieces {
                text.push_str(&output!(operand(host, piece, environment, &input)).to_text());
            }
            text.into()
        }
        Kind::Array(source) => array(host, source.operands_of_comma(), environment, input)?,
        Kind::Path(source) => output!(path_of(host, source, environment, &input)).into(),
        Kind::Assign { paths, value } => {
            let value = output!(operand(host, value, environment, &input));
            if let Some(keys) = path_of(host, paths, environment, &input)? {
                path::set(&mut input, &keys, value)?;
            }
            input
        }
        Kind::Update { paths, update } => {
            let paths = path_of(host, paths, environment, &input)?;
            let mut edit = Edit::new(input, paths.into_iter().collect());
            while let Some(old) = edit.next_value()? {
                evaluate(host, update, environment, old)?.map_or(Ok(()), |new| edit.put(new))?;
            }
            edit.finish()?
        }
        _ => return Err(Stop::message("internal error: a generator was compiled as a simple node")),
    }))
}

#[inline(never)]
fn call_native(
    host: &mut dyn Host,
    native: Native,
    arguments: &[Node],
    environment: &Environment,
    input: Value,
) -> Result<Option<Value>> {
    let mut values = [const { Value::Null }; 3];
    for (value, argument) in values.iter_mut().zip(arguments).rev() {
        *value = output!(operand(host, argument, environment, &input));
    }
    native(host, input, &values).map(Some)
}

#[inline(never)]
fn array(host: &mut dyn Host, nodes: &[Node], environment: &Environment, mut input: Value) -> Result<Value> {
    let mut items = Vec::with_capacity(nodes.len());
    for (position, node) in nodes.iter().enumerate() {
        let input = if position + 1 == nodes.len() { std::mem::take(&mut input) } else { input.clone() };
        items.extend(evaluate(host, node, environment, input)?);
    }
    Ok(items.into())
}

#[inline(never)]
fn object(
    host: &mut dyn Host,
    members: &[(Node, Node)],
    environment: &Environment,
    mut input: Value,
) -> Result<Option<Value>> {
    let mut entries = Vec::with_capacity(members.len());
    for (key, value) in members {
        let key = output!(operand(host, key, environment, &input));
        let input = if entries.len() + 1 == members.len() { std::mem::take(&mut input) } else { input.clone() };
        match (key, output!(evaluate(host, value, environment, input))) {
            (Value::String(key), value) => entries.push((key, value)),
            (key, _) => return Err(Stop::message(format!("Cannot use {} as object key", key.describe()))),
        }
    }
    Ok(Some(Object::from_entries(entries).into()))
}

#[inline(never)]
fn path_of(host: &mut dyn Host, node: &Node, environment: &Environment, input: &Value) -> Result<Option<Vec<Value>>> {
    evaluate(host, node, environment, Located::from(input.clone()))?.map(|located| located.path()).transpose()
}
