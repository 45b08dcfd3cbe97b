//! Resolves names, and lowers the syntax tree to the few node kinds that the evaluator knows.
mod calls;
mod modules;
pub(crate) mod node;
mod patterns;
mod scope;

pub(crate) use modules::describe_module;
use node::{Binder, Function, Kind, Node};
use scope::{Meaning, Namespace, Scope};

use crate::syntax::ast::{Expression, Infix, Module, Name, Tree};
use crate::syntax::{CompileError, Compiled, parse_module};
use crate::value::Value;

/// Inlining can multiply a program's size, and this bounds the damage.
const MAX_NODES: usize = 2_000_000;

/// Reads the file of this name from a library directory, trying those listed first.
pub type Loader<'l> = &'l dyn Fn(&str, &[&str]) -> Option<Vec<u8>>;

/// What a program can refer to, apart from the builtins.
#[derive(Default)]
pub struct Options<'o> {
    pub variables: Vec<(String, Value)>,
    /// More builtins, written in jq. They take precedence, and `_add`, `_add_to`, `_equal` and `_unequal`
    /// replace `+`, `+=`, `==` and `!=`.
    pub definitions: &'static str,
    pub loader: Option<Loader<'o>>,
}

/// A compiled filter.
pub struct Program {
    pub(crate) main: Node,
    pub(crate) functions: Vec<Function>,
}

impl Program {
    /// Fails with a message that quotes the offending line.
    pub fn compile(source: &str, options: &Options) -> Result<Program, String> {
        let program = parse_module(source).and_then(|module| Self::compile_module(&module, options));
        program.map_err(|error| error.render(source, "<top-level>"))
    }

    pub fn compile_module(module: &Module, options: &Options) -> Compiled<Program> {
        let mut compiler =
            Compiler { options, extra_definitions: options.definitions, functions: Vec::new(), binders: 0, nodes: 0 };
        let main = compiler.main(module)?;
        Ok(Program { main, functions: compiler.functions })
    }
}

struct Compiler<'o> {
    options: &'o Options<'o>,
    extra_definitions: &'static str,
    functions: Vec<Function>,
    binders: Binder,
    nodes: usize,
}

/// Operands that are not simple, outermost loop first, with the variables that stand for them.
#[derive(Default)]
struct Loops(Vec<(Node, Binder)>);

impl Loops {
    fn around(self, body: impl Into<Node>) -> Node {
        self.0.into_iter().rev().fold(body.into(), |body, (source, binder)| source.bind(binder, body))
    }
}

impl Compiler<'_> {
    fn main(&mut self, module: &Module) -> Compiled<Node> {
        let scope = self.module_scope(module, 0)?;
        match &module.body {
            Some(body) => self.compile(body, &scope),
            None if module.definitions.is_empty() => Ok(Kind::Identity.into()),
            None => Err(CompileError::new("Top-level program not given (try \".\")", &(0..0))),
        }
    }

    fn new_binder(&mut self) -> Binder {
        self.binders += 1;
        self.binders
    }

    /// Makes an operand simple, by looping over its outputs outside the operation.
    fn hoist(&mut self, operand: Node, loops: &mut Loops) -> Node {
        if operand.is_simple { operand } else { self.detach(operand, loops) }
    }

    /// Makes an operand independent of the input, by binding it outside the operation.
    fn detach(&mut self, operand: Node, loops: &mut Loops) -> Node {
        if matches!(operand.kind, Kind::Constant(_) | Kind::Variable(_)) {
            return operand;
        }
        let binder = self.new_binder();
        loops.0.push((operand, binder));
        Kind::Variable(binder).into()
    }

    fn operand(&mut self, tree: &Tree, scope: &Scope, loops: &mut Loops) -> Compiled<Node> {
        let node = self.compile(tree, scope)?;
        Ok(self.hoist(node, loops))
    }

    /// Operands of which the last varies slowest.
    fn operands(&mut self, trees: &[Tree], scope: &Scope, loops: &mut Loops) -> Compiled<Vec<Node>> {
        let mut nodes =
            trees.iter().rev().map(|tree| self.operand(tree, scope, loops)).collect::<Compiled<Vec<_>>>()?;
        nodes.reverse();
        Ok(nodes)
    }

    fn child(&mut self, tree: &Tree, scope: &Scope) -> Compiled<Box<Node>> {
        self.compile(tree, scope).map(Box::new)
    }

    fn compile(&mut self, tree: &Tree, scope: &Scope) -> Compiled<Node> {
        self.nodes += 1;
        if self.nodes > MAX_NODES || guest_kernel::stack::is_low() {
            return Err(CompileError::new("the program is too large or nested too deeply", &(0..0)));
        }
        let mut loops = Loops::default();
        let kind = match &**tree {
            Expression::Identity => Kind::Identity,
            Expression::Constant(value) => Kind::Constant(value.clone()),
            Expression::Interpolation(pieces) => Kind::Concatenate(self.operands(pieces, scope, &mut loops)?),
            Expression::Variable(name) => self.variable(name, scope)?,
            Expression::Call(name, arguments) => return self.call(name, arguments, scope),
            Expression::Index { target, key, optional } => return self.index(target, key, *optional, scope),
            Expression::Iterate { target, optional } => {
                return Ok(self.compile(target, scope)?.pipe(Kind::Iterate { optional: *optional }.into()));
            }
            Expression::Array(_) if let Some(value) = tree.constant() => Kind::Constant(value),
            Expression::Object(_) if let Some(value) = tree.constant() => Kind::Constant(value),
            Expression::Array(items) => Kind::Array(self.child(items, scope)?),
            Expression::Object(members) => {
                let mut operand = |tree| self.operand(tree, scope, &mut loops);
                Kind::Object(
                    members.iter().map(|(key, value)| Ok((operand(key)?, operand(value)?))).collect::<Compiled<_>>()?,
                )
            }
            Expression::Pipe(left, right) => return Ok(self.compile(left, scope)?.pipe(self.compile(right, scope)?)),
            Expression::Comma(items) => {
                Kind::Comma(items.iter().map(|item| self.compile(item, scope)).collect::<Compiled<_>>()?)
            }
            Expression::Binary(infix, left, right) if let Some(definition) = self.redefinition(*infix) => {
                return self.inline(&definition?, &[left.clone(), right.clone()], scope);
            }
            Expression::Binary(infix, left, right) => self.binary(*infix, left, right, scope, &mut loops)?,
            Expression::If(condition, consequence, alternative) => {
                let condition = self.operand(condition, scope, &mut loops)?.into();
                Kind::If(condition, self.child(consequence, scope)?, self.child(alternative, scope)?)
            }
            Expression::Try(body, None) => Kind::Try(self.child(body, scope)?, Kind::Empty.into()),
            Expression::Try(body, Some(handler)) => Kind::Try(self.child(body, scope)?, self.child(handler, scope)?),
            Expression::Bind { source, patterns, body } => return self.binding(source, patterns, body, scope),
            Expression::Fold { source, patterns, initial, update, extract } => {
                let initial = self.operand(initial, scope, &mut loops)?;
                self.fold(source, patterns, initial, (update, extract.as_ref()), scope)?
            }
            Expression::Define(definitions, body) => {
                let scope = self.define_all(definitions, scope.clone())?;
                return self.compile(body, &scope);
            }
            Expression::Label(name, body) => {
                let binder = self.new_binder();
                Kind::Label(
                    binder,
                    self.child(body, &scope.with(Namespace::Label, &name.text, Meaning::Bound(binder)))?,
                )
            }
            Expression::Break(name) => match scope.find(Namespace::Label, &name.text) {
                Some(Meaning::Bound(binder)) => Kind::Break(*binder),
                _ => return Err(CompileError::new(format!("$*label-{} is not defined", name.text), &name.span)),
            },
        };
        Ok(loops.around(kind))
    }

    fn variable(&self, name: &Name, scope: &Scope) -> Compiled<Kind> {
        let global = || self.options.variables.iter().find(|(known, _)| *known == *name.text);
        match scope.find(Namespace::Variable, &name.text) {
            Some(Meaning::Bound(binder)) => Ok(Kind::Variable(*binder)),
            Some(Meaning::Constant(value)) => Ok(Kind::Constant(value.clone())),
            _ if let Some((_, value)) = global() => Ok(Kind::Constant(value.clone())),
            _ => Err(CompileError::new(format!("${} is not defined", name.text), &name.span)),
        }
    }

    fn index(&mut self, target: &Tree, key: &Tree, optional: bool, scope: &Scope) -> Compiled<Node> {
        let mut loops = Loops::default();
        let (target, key) = (self.compile(target, scope)?, self.operand(key, scope, &mut loops)?);
        if target.is_simple {
            return Ok(loops.around(Kind::Index { target: target.into(), key: key.into(), optional }));
        }
        // The key is computed from the input, not from each target.
        let key = self.detach(key, &mut loops);
        Ok(loops.around(target.pipe(Kind::Index { target: Kind::Identity.into(), key: key.into(), optional }.into())))
    }

    fn binary(&mut self, infix: Infix, left: &Tree, right: &Tree, scope: &Scope, loops: &mut Loops) -> Compiled<Kind> {
        let (left, right) = (self.compile(left, scope)?, self.compile(right, scope)?);
        let truth = |truth: bool| Box::new(Node::constant(truth));
        Ok(match infix {
            Infix::Operator(operator) if left.is_simple => {
                Kind::Binary(operator, left.into(), self.hoist(right, loops).into())
            }
            // The left operand is the last user of the input.
            Infix::Operator(operator) => {
                let right = self.detach(right, loops);
                Kind::Pipe(left.into(), Kind::Binary(operator, Kind::Identity.into(), right.into()).into())
            }
            Infix::And | Infix::Or => {
                let right = right.pipe(Kind::If(Kind::Identity.into(), truth(true), truth(false)).into()).into();
                let (consequence, alternative) =
                    if infix == Infix::And { (right, truth(false)) } else { (truth(true), right) };
                Kind::If(self.hoist(left, loops).into(), consequence, alternative)
            }
            Infix::Alternative => Kind::Alternative(left.into(), right.into()),
            Infix::Assign => Kind::Assign { paths: left.into(), value: self.hoist(right, loops).into() },
            Infix::Update => Kind::Update { paths: left.into(), update: right.into() },
            Infix::UpdateWith(_) | Infix::UpdateAlternative => {
                let binder = self.new_binder();
                loops.0.push((right, binder));
                let (old, operand) = (Kind::Identity.into(), Kind::Variable(binder).into());
                let update = match infix {
                    Infix::UpdateWith(operator) => Kind::Binary(operator, old, operand),
                    _ => Kind::Alternative(old, operand),
                };
                Kind::Update { paths: left.into(), update: update.into() }
            }
        })
    }
}
