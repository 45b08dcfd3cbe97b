//! The syntax tree.
use std::ops::Range;
use std::rc::Rc;

use crate::value::Value;
use crate::value::operators::Operator;

pub type Tree = Rc<Expression>;

#[derive(Clone)]
pub struct Name {
    pub text: Rc<str>,
    pub span: Range<usize>,
}

#[derive(Clone)]
pub enum Expression {
    Identity,
    Constant(Value),
    /// A string with `\(...)` in it: the pieces, each of which yields strings.
    Interpolation(Vec<Tree>),
    Variable(Name),
    Call(Name, Vec<Tree>),
    Index {
        target: Tree,
        key: Tree,
        optional: bool,
    },
    Iterate {
        target: Tree,
        optional: bool,
    },
    Array(Tree),
    Object(Vec<(Tree, Tree)>),
    Pipe(Tree, Tree),
    Comma(Vec<Tree>),
    Binary(Infix, Tree, Tree),
    If(Tree, Tree, Tree),
    Try(Tree, Option<Tree>),
    /// `source as patterns | body`, where patterns are separated by `?//`.
    Bind {
        source: Tree,
        patterns: Vec<Pattern>,
        body: Tree,
    },
    /// `foreach` if there is an `extract`, else `reduce`.
    Fold {
        source: Tree,
        patterns: Vec<Pattern>,
        initial: Tree,
        update: Tree,
        extract: Option<Tree>,
    },
    Define(Vec<Definition>, Tree),
    Label(Name, Tree),
    Break(Name),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Infix {
    Operator(Operator),
    And,
    Or,
    Alternative,
    /// `=`
    Assign,
    /// `|=`
    Update,
    /// `+=` and the like.
    UpdateWith(Operator),
    /// `//=`
    UpdateAlternative,
}

#[derive(Clone)]
pub enum Pattern {
    Variable(Name),
    /// An array or object pattern: each key with what its value is bound to.
    Parts(Vec<(Tree, Pattern)>),
}

#[derive(Clone)]
pub struct Definition {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub body: Tree,
}

#[derive(Clone)]
pub struct Parameter {
    pub name: Name,
    /// Written `$name`.
    pub is_value: bool,
}

pub struct Import {
    pub path: Name,
    pub alias: Option<Rc<str>>,
    pub is_data: bool,
    pub metadata: Value,
}

/// A program, or a library if it has no body.
pub struct Module {
    pub metadata: Value,
    pub imports: Vec<Import>,
    pub definitions: Vec<Definition>,
    pub body: Option<Tree>,
}

impl Expression {
    /// The expressions directly inside this one, but for the keys in patterns.
    pub fn children_mut(&mut self) -> Vec<&mut Tree> {
        use Expression::*;
        match self {
            Identity | Constant(_) | Variable(_) | Break(_) => Vec::new(),
            Interpolation(items) | Call(_, items) | Comma(items) => items.iter_mut().collect(),
            Iterate { target: only, .. } | Array(only) | Label(_, only) => vec![only],
            Index { target: left, key: right, .. } | Pipe(left, right) | Binary(_, left, right) => vec![left, right],
            Bind { source, body, .. } => vec![source, body],
            Object(members) => members.iter_mut().flat_map(|(key, value)| [key, value]).collect(),
            If(condition, consequence, alternative) => vec![condition, consequence, alternative],
            Try(body, handler) => [body].into_iter().chain(handler).collect(),
            Fold { source, initial, update, extract, .. } => {
                [source, initial, update].into_iter().chain(extract).collect()
            }
            Define(definitions, body) => definitions.iter_mut().map(|it| &mut it.body).chain([body]).collect(),
        }
    }

    /// The value of an expression that consists of literals alone.
    pub fn constant(&self) -> Option<Value> {
        match self {
            Expression::Constant(value) => Some(value.clone()),
            Expression::Array(inner) => match &**inner {
                Expression::Comma(items) => items.iter().map(|item| item.constant()).collect(),
                item => Some(vec![item.constant()?].into()),
            },
            Expression::Object(members) => {
                let member = |(key, value): &(Tree, Tree)| Some((key.constant()?.as_str()?.into(), value.constant()?));
                Some(crate::value::Object::from_entries(members.iter().map(member).collect::<Option<_>>()?).into())
            }
            _ => None,
        }
    }
}
