//! The compiled form of a filter.
use crate::builtins::Native;
use crate::value::Value;
use crate::value::operators::Operator;

/// Identifies the place in the program that binds a variable, parameter or label.
pub type Binder = u32;

pub type Child = Box<Node>;

pub struct Node {
    pub kind: Kind,
    /// Yields at most one output, and does nothing after it. Such a node needs no continuation, can be
    /// handed its input outright, and loops without using stack.
    pub is_single: bool,
}

/// Operands called "single" here are made so by the compiler, which binds any other to a variable first.
pub enum Kind {
    Identity,
    Empty,
    Constant(Value),
    Variable(Binder),
    /// A single target and key.
    Index {
        target: Child,
        key: Child,
        optional: bool,
    },
    /// Single operands.
    Binary(Operator, Child, Child),
    /// Single arguments.
    Native(Native, Vec<Node>),
    /// Single keys and values.
    Object(Vec<(Node, Node)>),
    /// Single pieces, each a string.
    Concatenate(Vec<Node>),
    Array(Child),
    Pipe(Child, Child),
    Comma(Vec<Node>),
    /// A single condition.
    If(Child, Child, Child),
    Alternative(Child, Child),
    Try(Child, Child),
    Bind {
        source: Child,
        binder: Binder,
        body: Child,
    },
    /// `?//`: for each choice in turn, binds the elements of each array it yields, until the body does not fail.
    FirstWorking {
        choices: Vec<Node>,
        binders: Vec<Binder>,
        body: Child,
    },
    /// A single initial state. `reduce` has no `extract`.
    Fold {
        source: Child,
        binder: Binder,
        initial: Child,
        update: Child,
        extract: Option<Child>,
    },
    Label(Binder, Child),
    Break(Binder),
    Call {
        function: usize,
        arguments: Vec<Node>,
    },
    /// Runs the filter that was passed for a parameter.
    Parameter(Binder),
    Iterate {
        optional: bool,
    },
    /// `..`
    Descend,
    /// A single start, end and step.
    Range(Box<[Node; 3]>),
    Inputs,
    /// The outputs of `source` from the single position `start`, up to the single position `end`.
    Window {
        start: Child,
        end: Child,
        source: Child,
    },
    First(Child),
    Last(Child),
    Path(Child),
    /// A single path.
    GetPath(Child),
    /// `paths = value`, with a single value.
    Assign {
        paths: Child,
        value: Child,
    },
    /// `paths |= update`, with a single update.
    Update {
        paths: Child,
        update: Child,
    },
}

pub struct Function {
    /// The innermost binding that the body can see, apart from its parameters.
    pub encloser: Option<Binder>,
    /// Each parameter's binder, and whether it takes a value rather than a filter.
    pub parameters: Vec<(Binder, bool)>,
    pub body: Node,
}

impl From<Kind> for Node {
    fn from(kind: Kind) -> Node {
        let is_single = match &kind {
            Kind::Pipe(left, right)
            | Kind::Alternative(left, right)
            | Kind::Try(left, right)
            | Kind::If(_, left, right) => left.is_single && right.is_single,
            Kind::Bind { source, body, .. } => source.is_single && body.is_single,
            Kind::Fold { extract, .. } => extract.is_none(),
            Kind::Comma(_) | Kind::FirstWorking { .. } | Kind::Label(..) | Kind::Call { .. } | Kind::Parameter(_) => {
                false
            }
            Kind::Iterate { .. } | Kind::Descend | Kind::Range(_) | Kind::Inputs => false,
            Kind::Window { .. } | Kind::Path(_) => false,
            _ => true,
        };
        Node { kind, is_single }
    }
}

impl From<Kind> for Child {
    fn from(kind: Kind) -> Child {
        Box::new(kind.into())
    }
}

impl Node {
    pub fn constant(value: impl Into<Value>) -> Node {
        Kind::Constant(value.into()).into()
    }

    pub fn pipe(self, next: Node) -> Node {
        match (&self.kind, &next.kind) {
            (Kind::Identity, _) => next,
            (_, Kind::Identity) => self,
            _ => Kind::Pipe(self.into(), next.into()).into(),
        }
    }

    pub fn bind(self, binder: Binder, body: Node) -> Node {
        Kind::Bind { source: self.into(), binder, body: body.into() }.into()
    }

    pub fn first(self) -> Node {
        if self.is_single { self } else { Kind::First(self.into()).into() }
    }
}
