//! Run-time bindings: a persistent list, searched by the place in the program that made each.
use std::rc::Rc;

use crate::compile::node::{Binder, Node};
use crate::value::Value;

#[derive(Clone, Default)]
pub struct Environment<'p>(Option<Rc<Frame<'p>>>);

#[derive(Clone)]
pub enum Binding<'p> {
    Value(Value),
    Filter(&'p Node, Environment<'p>),
    Label(u32),
}

struct Frame<'p> {
    binder: Binder,
    binding: Binding<'p>,
    outer: Environment<'p>,
}

impl<'p> Environment<'p> {
    pub fn with(&self, binder: Binder, binding: Binding<'p>) -> Self {
        Environment(Some(Rc::new(Frame { binder, binding, outer: self.clone() })))
    }

    pub fn with_value(&self, binder: Binder, value: Value) -> Self {
        self.with(binder, Binding::Value(value))
    }

    #[inline]
    fn frame(&self, binder: Binder) -> Option<&Rc<Frame<'p>>> {
        std::iter::successors(self.0.as_ref(), |frame| frame.outer.0.as_ref()).find(|frame| frame.binder == binder)
    }

    pub fn get(&self, binder: Binder) -> Option<&Binding<'p>> {
        self.frame(binder).map(|frame| &frame.binding)
    }

    #[inline]
    pub fn value(&self, binder: Binder) -> &Value {
        match self.get(binder) {
            Some(Binding::Value(value)) => value,
            _ => const { &Value::Null },
        }
    }

    /// This environment without the bindings made after `binder`.
    pub fn back_to(&self, binder: Option<Binder>) -> Self {
        Environment(binder.and_then(|binder| self.frame(binder)).cloned())
    }
}

/// Filters passed down a long recursion form a chain, which must not be dropped recursively.
impl Drop for Frame<'_> {
    fn drop(&mut self) {
        let mut pending = Vec::new();
        let mut next = detach(self, &mut pending);
        while let Some(frame) = next.take().or_else(|| pending.pop()) {
            next = Rc::into_inner(frame).and_then(|mut frame| detach(&mut frame, &mut pending));
        }
    }
}

fn detach<'p>(frame: &mut Frame<'p>, pending: &mut Vec<Rc<Frame<'p>>>) -> Option<Rc<Frame<'p>>> {
    if let Binding::Filter(_, captured) = &mut frame.binding {
        pending.extend(captured.0.take());
    }
    frame.outer.0.take()
}
