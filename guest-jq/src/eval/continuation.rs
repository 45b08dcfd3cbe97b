//! What is to be done with a node's output: a list of frames, innermost first, whose tails are shared.
//!
//! A `mark` is the height that the stack of choices had when the node began. A node that gathers outputs keeps
//! what it has so far in the choice at that position.
use std::rc::Rc;

use super::environment::Environment;
use super::item::{AnyItem, Located};
use crate::compile::node::{Binder, Node};

#[derive(Clone)]
pub enum Frame<'p> {
    /// The right side of a pipe.
    Pipe(&'p Node, Environment<'p>),
    Bind {
        binder: Binder,
        body: &'p Node,
        environment: Environment<'p>,
        input: AnyItem,
    },
    /// Binds the elements of an array, for `?//`.
    BindAll {
        binders: &'p [Binder],
        body: &'p Node,
        environment: Environment<'p>,
        input: AnyItem,
    },
    /// The left side of `//`.
    Preferred {
        mark: usize,
    },
    /// Passes outputs on. It is there to be found by errors.
    Try {
        handler: &'p Node,
        environment: Environment<'p>,
        origin: Option<Box<Located>>,
        mark: usize,
    },
    /// Passes outputs on. It is there to be found by `break`.
    Label {
        label: u32,
        mark: usize,
    },
    First {
        mark: usize,
    },
    Window {
        start: f64,
        end: f64,
        mark: usize,
    },
    PathOf {
        origin: Option<Box<Located>>,
    },
    /// Hands the output to the choice at `mark`, and asks for the next.
    Gather {
        mark: usize,
    },
    /// Takes an output of the source of `reduce` or `foreach`.
    FoldItem {
        fold: &'p Node,
        environment: Environment<'p>,
        mark: usize,
    },
    /// Takes the new state.
    FoldState {
        extract: Option<&'p Node>,
        environment: Environment<'p>,
        mark: usize,
    },
}

#[derive(Clone)]
struct Link<'p> {
    frame: Frame<'p>,
    depth: usize,
    rest: Continuation<'p>,
}

#[derive(Clone, Default)]
pub struct Continuation<'p>(Option<Rc<Link<'p>>>);

impl<'p> Continuation<'p> {
    pub fn depth(&self) -> usize {
        self.0.as_ref().map_or(0, |link| link.depth)
    }

    #[inline]
    pub fn push(&mut self, frame: Frame<'p>) {
        let (depth, rest) = (self.depth() + 1, std::mem::take(self));
        self.0 = Some(Rc::new(Link { frame, depth, rest }));
    }

    /// A frame that no choice can come back to is moved out, so the values in it stay unshared.
    #[inline]
    pub fn pop(&mut self) -> Option<Frame<'p>> {
        let Link { frame, rest, .. } = Rc::unwrap_or_clone(self.0.take()?);
        *self = rest;
        Some(frame)
    }
}

/// A long list must not be dropped recursively.
impl Drop for Continuation<'_> {
    #[inline]
    fn drop(&mut self) {
        while let Some(mut link) = self.0.take().and_then(Rc::into_inner) {
            self.0 = link.rest.0.take();
        }
    }
}
