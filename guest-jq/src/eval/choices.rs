//! The points that the machine comes back to, newest first, once an output has been dealt with.
//!
//! A generator leaves one for its further outputs. A node that gathers leaves one under its source, which is
//! therefore reached when the source has no more.
use super::continuation::{Continuation, Frame};
use super::edit::Edit;
use super::environment::Environment;
use super::item::{AnyItem, Item, Located};
use super::machine::{Machine, Pause, Reading, STEPS_PER_TURN, State};
use super::{Host, simple};
use crate::compile::node::{Kind, Node};
use crate::error::Result;
use crate::value::{Value, path};

pub struct Choice<'p> {
    pub rest: Rest<'p>,
    /// What the input was, for a node that computes its outputs inside a path expression.
    pub origin: Option<Box<Located>>,
    pub continuation: Continuation<'p>,
}

pub enum Rest<'p> {
    Nothing,
    /// The later operands of a comma, or the right side of `//`.
    Nodes(&'p [Node], Environment<'p>, AnyItem),
    Children(AnyItem, usize),
    /// The containers that `..` is inside, each with the position of its next child.
    Descendants(Vec<(AnyItem, usize)>),
    Range {
        current: f64,
        end: f64,
        step: f64,
    },
    Inputs,
    /// The later patterns of `?//`, which only an error leads to.
    Patterns {
        node: &'p Node,
        next: usize,
        environment: Environment<'p>,
        input: AnyItem,
    },
    /// How many outputs have reached a window.
    Count(f64),
    Array(Vec<Value>),
    /// `[.[] | simple]`, which is so common that it goes without frames.
    Mapping {
        source: Value,
        position: usize,
        filter: &'p Node,
        environment: Environment<'p>,
        items: Vec<Value>,
    },
    /// The latest output for `last`, or the state of `foreach`, which does not yield it at the end.
    Latest {
        item: Option<AnyItem>,
        is_yielded: bool,
    },
    Reduction(Option<AnyItem>),
    /// The left side of an assignment.
    Paths {
        paths: Vec<Vec<Value>>,
        assignment: &'p Node,
        environment: Environment<'p>,
        root: Value,
    },
    Updates(Box<Edit>, &'p Node, Environment<'p>),
}

impl<'p> Machine<'p> {
    /// Leaves a choice, and returns its position.
    #[inline]
    pub(super) fn choose(&mut self, rest: Rest<'p>, origin: Option<Box<Located>>) -> usize {
        self.choices.push(Choice { rest, origin, continuation: self.continuation.clone() });
        self.choices.len() - 1
    }

    /// Gives an output to the choice that gathers them.
    #[inline]
    pub(super) fn gather(&mut self, mark: usize, output: AnyItem) -> Result<()> {
        match &mut self.choices[mark].rest {
            Rest::Array(items) => items.push(output.into_value()),
            Rest::Latest { item, .. } | Rest::Reduction(item) => *item = Some(output),
            Rest::Paths { paths, .. } => paths.push(output.path()?),
            Rest::Updates(edit, ..) => {
                edit.put(output.into_value())?;
                self.choices.truncate(mark + 1);
            }
            _ => {}
        }
        Ok(())
    }

    /// Goes on from the newest choice. Its last alternative removes it first, so that tail calls need no room.
    #[inline]
    pub(super) fn backtrack(&mut self, host: &mut dyn Host) -> Result<State<'p>> {
        let mark = self.choices.len().saturating_sub(1);
        let Some(Choice { rest, origin, continuation }) = self.choices.last_mut() else {
            return Ok(State::Backtrack);
        };
        self.continuation = continuation.clone();
        match rest {
            Rest::Nodes(nodes, environment, input)
                if let [node, later @ ..] = *nodes
                    && !later.is_empty() =>
            {
                *nodes = later;
                return Ok(State::Evaluate(node, environment.clone(), input.clone()));
            }
            Rest::Children(container, position) if container.value().child(*position + 1).is_some() => {
                *position += 1;
                return Ok(container.child(*position - 1)?.into());
            }
            Rest::Range { current, end, step }
                if (*step > 0.0 && *current < *end) || (*step < 0.0 && *current > *end) =>
            {
                let value = Value::from(*current);
                *current += *step;
                return Ok(State::Yield(AnyItem::computed(origin, value)));
            }
            Rest::Descendants(open) if !open.is_empty() => {
                let innermost = open.len() - 1;
                let (container, position) = &mut open[innermost];
                let child = container.child(*position)?;
                *position += 1;
                match &child {
                    Some(child) => open.extend(child.value().is_container().then(|| (child.clone(), 0))),
                    None => _ = open.pop(),
                }
                return Ok(child.into());
            }
            Rest::Mapping { source, position, filter, environment, items } => {
                while let Some(child) = source.child(*position) {
                    *position += 1;
                    items.extend(simple::operand(host, filter, environment, child)?);
                    self.steps += 1;
                    if self.steps >= STEPS_PER_TURN {
                        return Ok(State::Backtrack);
                    }
                }
            }
            Rest::Inputs => {
                let reading = Reading { origin: origin.clone(), is_repeated: true };
                return Ok(State::Paused(Box::new(Pause::Input(reading))));
            }
            Rest::Updates(edit, update, environment) => {
                if let Some(old) = edit.next_value()? {
                    self.continuation.push(Frame::Gather { mark });
                    return Ok(State::Evaluate(update, environment.clone(), old.into()));
                }
            }
            _ => {}
        }
        self.choices.pop().map_or(Ok(State::Backtrack), |choice| self.finish(choice, host))
    }

    fn finish(&mut self, Choice { rest, origin, .. }: Choice<'p>, host: &mut dyn Host) -> Result<State<'p>> {
        let value = match rest {
            Rest::Nodes([node], environment, input) => return Ok(State::Evaluate(node, environment, input)),
            Rest::Children(container, position) => return Ok(container.child(position)?.into()),
            Rest::Latest { item: item @ Some(_), is_yielded: true } | Rest::Reduction(item @ Some(_)) => {
                return Ok(item.into());
            }
            Rest::Reduction(None) => Value::Null,
            Rest::Array(items) | Rest::Mapping { items, .. } => items.into(),
            Rest::Updates(edit, ..) => edit.finish()?,
            Rest::Paths { paths, assignment, environment, mut root } => match &assignment.kind {
                Kind::Assign { value, .. } => {
                    let Some(value) = simple::operand(host, value, &environment, &root)? else {
                        return Ok(State::Backtrack);
                    };
                    paths.iter().try_for_each(|keys| path::set(&mut root, keys, value.clone()))?;
                    root
                }
                Kind::Update { update, .. } => {
                    self.choose(Rest::Updates(Box::new(Edit::new(root, paths)), update, environment), origin);
                    return Ok(State::Backtrack);
                }
                _ => root,
            },
            _ => return Ok(State::Backtrack),
        };
        Ok(State::Yield(AnyItem::computed(&origin, value)))
    }
}
