//! Applies an expression to a list of documents, each given as `[path, value]`. Its outputs have that form too.
//!
//! Most expressions take one document at a time. But with `eval-all`, as long as the input is still whole documents,
//! `[...]` collects from all of them, and each side of an operator, and the source of a variable, sees them all.
//! So `select(fi == 0) * select(fi == 1)` merges two files.
use std::rc::Rc;

use guest_jq::syntax::ast::{Expression, Infix, Tree};
use guest_jq::syntax::{Compiled, constant};

use crate::build::{array, bind, call, children, identity, pipe, split_suffix, variable};
use crate::lower::{Lowering, is_path};

fn part(position: usize) -> Tree {
    Rc::new(Expression::Index { target: identity(), key: constant(position), optional: false })
}

fn with_path(values: Tree) -> Tree {
    pipe(values, array(Expression::Comma(vec![variable("_path"), identity()]).into()))
}

/// Runs `lowered` on the value of each pair from `pairs`.
fn on_each(pairs: Tree, lowered: Tree) -> Tree {
    pipe(pairs, bind(part(0), "_path", with_path(pipe(part(1), lowered))))
}

/// The values of `lowered`, which is given the whole list, each with the first document's path.
fn at_first(lowered: Tree) -> Tree {
    bind(pipe(part(0), part(0)), "_path", with_path(lowered))
}

/// Whether the outputs are documents that came in.
fn keeps_documents(tree: &Expression) -> bool {
    match tree {
        Expression::Identity => true,
        Expression::Binary(infix, ..) => {
            !matches!(infix, Infix::Operator(_) | Infix::And | Infix::Or | Infix::Alternative)
        }
        Expression::Call(function, _) => matches!(&*function.text, "select" | "del" | "with" | "explode" | "sort_keys"),
        Expression::Pipe(left, right) => keeps_documents(left) && keeps_documents(right),
        Expression::Comma(items) => items.iter().all(|item| keeps_documents(item)),
        _ => false,
    }
}

impl Lowering {
    pub fn separately(&mut self, tree: &Tree) -> Compiled<Tree> {
        Ok(on_each(children(), self.lower(tree)?))
    }

    fn values(&mut self, tree: &Tree) -> Compiled<Tree> {
        Ok(pipe(self.together(tree)?, part(1)))
    }

    /// `combine` gets trees for one value of each side.
    fn crosswise(&mut self, left: &Tree, right: &Tree, combine: impl FnOnce(Tree, Tree) -> Tree) -> Compiled<Tree> {
        let combined = combine(variable("_first"), variable("_second"));
        Ok(at_first(bind(self.values(left)?, "_first", bind(self.values(right)?, "_second", combined))))
    }

    pub fn together(&mut self, tree: &Tree) -> Compiled<Tree> {
        if is_path(tree) || guest_kernel::stack::is_low() {
            return self.separately(tree);
        }
        let mut copy = (**tree).clone();
        Ok(match &mut copy {
            Expression::Pipe(left, right) if keeps_documents(left) => {
                pipe(array(self.together(left)?), self.together(right)?)
            }
            Expression::Pipe(left, right) if !is_path(left) => on_each(self.together(left)?, self.lower(right)?),
            _ if let Some((target, suffix)) = split_suffix(tree) => {
                on_each(self.together(&target)?, self.lower(&suffix)?)
            }
            Expression::Variable(_) => at_first(tree.clone()),
            Expression::Array(items) => at_first(array(pipe(self.separately(items)?, part(1)))),
            Expression::Comma(items) => {
                Expression::Comma(items.iter().map(|item| self.together(item)).collect::<Compiled<_>>()?).into()
            }
            Expression::Binary(operator @ Infix::Operator(_), left, right) => {
                self.crosswise(left, right, |left, right| Expression::Binary(*operator, left, right).into())?
            }
            Expression::Call(function, arguments)
                if let ("_merge", [left, right, flags]) = (&*function.text, &arguments[..]) =>
            {
                self.crosswise(left, right, |left, right| call("_merge", [left, right, flags.clone()]))?
            }
            Expression::Binary(Infix::Assign, _, value) => {
                // Every target gets the last value. Without one, nothing changes.
                let values = array(self.values(&std::mem::replace(value, call("_last", [variable("_values")])))?);
                let assignment = Expression::If(call("_has_any", [variable("_values")]), copy.into(), identity());
                bind(values, "_values", self.separately(&assignment.into())?)
            }
            Expression::Bind { source, body, .. } => {
                (*source, *body) = (self.values(source)?, self.together(body)?);
                copy.into()
            }
            Expression::Fold { source, initial, update, extract: None, .. } => {
                *source = self.values(source)?;
                *initial = pipe(pipe(part(0), part(1)), self.lower(initial)?);
                *update = self.lower(update)?;
                at_first(copy.into())
            }
            _ => self.separately(tree)?,
        })
    }
}
