//! The compiled form of a filter.
use crate::builtins::Native;
use crate::value::Value;
use crate::value::operators::Operator;

/// Identifies the place in the program that binds a variable, parameter or label.
pub type Binder = u32;

pub type Child = Box<Node>;

pub struct Node {
    pub kind: Kind,
    /// Yields at most one output, and neither loops, calls nor waits. Such a node needs no continuation, and can be
    /// handed its input outright.
    pub is_simple: bool,
}

/// Operands called "simple" here are made so by the compiler, which binds any other to a variable first.
pub enum Kind {
    Identity,
    Empty,
    Constant(Value),
    Variable(Binder),
    /// A simple target and key.
    Index {
        target: Child,
        key: Child,
        optional: bool,
    },
    /// Simple operands.
    Binary(Operator, Child, Child),
    /// Simple arguments.
    Native(Native, Vec<Node>),
    /// Simple keys and values.
    Object(Vec<(Node, Node)>),
    /// Simple pieces, each a string.
    Concatenate(Vec<Node>),
    Array(Child),
    Pipe(Child, Child),
    Comma(Vec<Node>),
    /// A simple condition.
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
    /// A simple initial state. `reduce` has no `extract`.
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
    /// A simple start, end and step.
    Range(Box<[Node; 3]>),
    Input,
    Inputs,
    /// The text of the file that the input names.
    File,
    /// The outputs of `source` from the simple position `start`, up to the simple position `end`.
    Window {
        start: Child,
        end: Child,
        source: Child,
    },
    First(Child),
    Last(Child),
    Path(Child),
    /// A simple path.
    GetPath(Child),
    /// `paths = value`, with a simple value.
    Assign {
        paths: Child,
        value: Child,
    },
    /// `paths |= update`, where only the first output of the update counts.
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
        let is_simple = match &kind {
            Kind::Pipe(left, right)
            | Kind::Alternative(left, right)
            | Kind::Try(left, right)
            | Kind::If(_, left, right) => left.is_simple && right.is_simple,
            Kind::Bind { source, body, .. } => source.is_simple && body.is_simple,
            Kind::Array(source) => source.operands_of_comma().iter().all(|item| item.is_simple),
            Kind::Assign { paths, .. } | Kind::Path(paths) => paths.is_simple,
            Kind::Update { paths, update } => paths.is_simple && update.is_simple,
            Kind::Comma(_) | Kind::FirstWorking { .. } | Kind::Label(..) | Kind::Fold { .. } => false,
            Kind::Call { .. } | Kind::Parameter(_) | Kind::Input | Kind::Inputs | Kind::File => false,
            Kind::Iterate { .. } | Kind::Descend | Kind::Range(_) => false,
            Kind::Window { .. } | Kind::First(_) | Kind::Last(_) => false,
            _ => true,
        };
        Node { kind, is_simple }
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

    /// The node itself, unless it is a comma.
    pub fn operands_of_comma(&self) -> &[Node] {
        if let Kind::Comma(items) = &self.kind { items } else { std::slice::from_ref(self) }
    }

    /// `path(a, b)` becomes `path(a), path(b)`, which can be simple: `del` then changes its input without a copy.
    pub fn path(self) -> Node {
        match self.kind {
            Kind::Comma(items) => {
                Kind::Comma(items.into_iter().map(|it| Kind::Path(it.into()).into()).collect()).into()
            }
            _ => Kind::Path(self.into()).into(),
        }
    }

    pub fn first(self) -> Node {
        if self.is_simple { self } else { Kind::First(self.into()).into() }
    }
}
