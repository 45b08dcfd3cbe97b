//! What names mean at a point in the program.
use std::rc::Rc;

use super::node::Binder;
use crate::syntax::ast::Tree;
use crate::value::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Namespace {
    Variable,
    Label,
    /// Functions and filter parameters, by number of arguments.
    Function(usize),
}

#[derive(Clone)]
pub enum Meaning {
    /// A variable, label or parameter that gets its value at run time.
    Bound(Binder),
    Constant(Value),
    Function(usize),
    /// The argument of an inlined builtin, to be compiled in the caller's scope, and with the caller's
    /// extra definitions, wherever it is used.
    Argument(Tree, Scope, &'static str),
}

/// A persistent list, innermost first.
#[derive(Clone, Default)]
pub struct Scope(Option<Rc<Entry>>);

struct Entry {
    namespace: Namespace,
    name: Rc<str>,
    meaning: Meaning,
    outer: Scope,
}

impl Scope {
    pub fn with(&self, namespace: Namespace, name: &Rc<str>, meaning: Meaning) -> Scope {
        Scope(Some(Rc::new(Entry { namespace, name: name.clone(), meaning, outer: self.clone() })))
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        std::iter::successors(self.0.as_deref(), |entry| entry.outer.0.as_deref())
    }

    pub fn find(&self, namespace: Namespace, name: &str) -> Option<&Meaning> {
        self.entries().find(|entry| entry.namespace == namespace && *entry.name == *name).map(|entry| &entry.meaning)
    }

    /// The newest binding that code in this scope can reach. Binders are numbered in order of nesting.
    pub fn innermost_binder(&self) -> Option<Binder> {
        let binder = |entry: &Entry| match &entry.meaning {
            Meaning::Bound(binder) => Some(*binder),
            Meaning::Argument(_, scope, _) => scope.innermost_binder(),
            _ => None,
        };
        self.entries().filter_map(binder).max()
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        while let Some(mut outer) = self.outer.0.take().and_then(Rc::into_inner) {
            self.outer = std::mem::take(&mut outer.outer);
        }
    }
}
