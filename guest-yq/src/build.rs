//! Short ways to make jq's syntax trees.
use std::rc::Rc;

use guest_jq::syntax::ast::{Expression, Name, Pattern, Tree};

pub fn name(text: &str) -> Name {
    Name { text: text.into(), span: 0..0 }
}

pub fn identity() -> Tree {
    Rc::new(Expression::Identity)
}

pub fn variable(text: &str) -> Tree {
    Rc::new(Expression::Variable(name(text)))
}

pub fn call<const N: usize>(text: &str, arguments: [Tree; N]) -> Tree {
    Rc::new(Expression::Call(name(text), arguments.into()))
}

pub fn pipe(left: Tree, right: Tree) -> Tree {
    Rc::new(Expression::Pipe(left, right))
}

pub fn array(items: Tree) -> Tree {
    Rc::new(Expression::Array(items))
}

/// `.[]`
pub fn children() -> Tree {
    Rc::new(Expression::Iterate { target: identity(), optional: true })
}

/// `source as $variable | body`
pub fn bind(source: Tree, variable: &str, body: Tree) -> Tree {
    Rc::new(Expression::Bind { source, patterns: vec![Pattern::Variable(name(variable))], body })
}

/// `a.b` and `a[]` as `a | .b` and `a | .[]`.
pub fn split_suffix(tree: &Tree) -> Option<(Tree, Tree)> {
    let mut suffix = (**tree).clone();
    let target = match &mut suffix {
        Expression::Index { target, key, .. } if key.constant().is_some() => target,
        Expression::Iterate { target, .. } => target,
        _ => return None,
    };
    let target = std::mem::replace(target, identity());
    (!matches!(*target, Expression::Identity)).then(|| (target, suffix.into()))
}
