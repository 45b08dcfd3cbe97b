//! Definitions and calls. Builtins written in jq are inlined, so their arguments' shapes are known.
use super::node::{Function, Kind, Node};
use super::scope::{Meaning, Namespace, Scope};
use super::{Compiler, Loops};
use crate::builtins;
use crate::syntax::ast::{Definition, Infix, Name, Tree};
use crate::syntax::{CompileError, Compiled};
use crate::value::operators::Operator;

impl Compiler<'_> {
    pub(super) fn define_all(&mut self, definitions: &[Definition], scope: Scope) -> Compiled<Scope> {
        definitions.iter().try_fold(scope, |scope, definition| self.define(definition, &scope))
    }

    fn define(&mut self, definition: &Definition, outer: &Scope) -> Compiled<Scope> {
        let index = self.functions.len();
        let namespace = Namespace::Function(definition.parameters.len());
        let scope = outer.with(namespace, &definition.name.text, Meaning::Function(index));
        let (mut inner, mut parameters) = (scope.clone(), Vec::new());
        for parameter in &definition.parameters {
            let binder = self.new_binder();
            let namespace = if parameter.is_value { Namespace::Variable } else { Namespace::Function(0) };
            inner = inner.with(namespace, &parameter.name.text, Meaning::Bound(binder));
            parameters.push((binder, parameter.is_value));
        }
        self.functions.push(Function { encloser: outer.innermost_binder(), parameters, body: Kind::Identity.into() });
        self.functions[index].body = self.compile(&definition.body, &inner)?;
        Ok(scope)
    }

    pub(super) fn call(&mut self, name: &Name, arguments: &[Tree], scope: &Scope) -> Compiled<Node> {
        match scope.find(Namespace::Function(arguments.len()), &name.text) {
            Some(Meaning::Bound(binder)) => Ok(Kind::Parameter(*binder).into()),
            Some(Meaning::Argument(tree, scope, extra_definitions)) => {
                let current = std::mem::replace(&mut self.extra_definitions, extra_definitions);
                self.compile(tree, scope).inspect(|_| self.extra_definitions = current)
            }
            Some(Meaning::Function(function)) => self.call_function(*function, arguments, scope),
            None if let Some(found) =
                builtins::find_definition(self.extra_definitions, &name.text, arguments.len()) =>
            {
                self.inline(&found?, arguments, scope)
            }
            _ => self.call_builtin(name.text.trim_start_matches('@'), arguments, scope)?.ok_or_else(|| {
                CompileError::new(format!("{}/{} is not defined", name.text, arguments.len()), &name.span)
            }),
        }
    }

    fn call_function(&mut self, function: usize, trees: &[Tree], scope: &Scope) -> Compiled<Node> {
        let (mut loops, mut arguments) = (Loops::default(), Vec::new());
        for (position, tree) in trees.iter().enumerate() {
            let (argument, (_, is_value)) = (self.compile(tree, scope)?, self.functions[function].parameters[position]);
            arguments.push(if is_value { self.hoist(argument, &mut loops) } else { argument });
        }
        Ok(loops.around(Kind::Call { function, arguments }))
    }

    fn call_builtin(&mut self, name: &str, arguments: &[Tree], scope: &Scope) -> Compiled<Option<Node>> {
        let mut loops = Loops::default();
        let mut operand = |tree| self.operand(tree, scope, &mut loops);
        let kind = match (name, arguments) {
            ("empty", []) => Kind::Empty,
            ("recurse", []) => Kind::Descend,
            ("input", []) => Kind::Input,
            ("_file", []) => Kind::File,
            ("inputs", []) => Kind::Inputs,
            ("getpath", [path]) => Kind::GetPath(operand(path)?.into()),
            ("range", [start, end, step]) => Kind::Range([operand(start)?, operand(end)?, operand(step)?].into()),
            ("_window", [start, end, source]) => Kind::Window {
                start: operand(start)?.into(),
                end: operand(end)?.into(),
                source: self.child(source, scope)?,
            },
            ("path", [source]) => return Ok(Some(self.compile(source, scope)?.path())),
            ("first", [source]) => return Ok(Some(self.compile(source, scope)?.first())),
            ("last", [source]) => Kind::Last(self.child(source, scope)?),
            _ if let Some(native) = builtins::find_native(name, arguments.len()) => {
                Kind::Native(native, self.operands(arguments, scope, &mut loops)?)
            }
            _ => {
                return builtins::find_definition(builtins::PRELUDE, name, arguments.len())
                    .map(|found| self.inline(&found?, arguments, scope))
                    .transpose();
            }
        };
        Ok(Some(loops.around(kind)))
    }

    pub(super) fn redefinition(&self, infix: Infix) -> Option<Compiled<Definition>> {
        let name = match infix {
            _ if self.extra_definitions.is_empty() => return None,
            Infix::Operator(Operator::Add) => "_add",
            Infix::UpdateWith(Operator::Add) => "_add_to",
            Infix::Operator(Operator::Equal) => "_equal",
            Infix::Operator(Operator::NotEqual) => "_unequal",
            _ => return None,
        };
        builtins::find_definition(self.extra_definitions, name, 2)
    }

    pub(super) fn inline(&mut self, definition: &Definition, arguments: &[Tree], caller: &Scope) -> Compiled<Node> {
        let (mut scope, mut loops) = (Scope::default(), Loops::default());
        for (parameter, tree) in definition.parameters.iter().zip(arguments) {
            let name = &parameter.name.text;
            if !parameter.is_value {
                scope = scope.with(
                    Namespace::Function(0),
                    name,
                    Meaning::Argument(tree.clone(), caller.clone(), self.extra_definitions),
                );
                continue;
            }
            let argument = self.compile(tree, caller)?;
            let meaning = match argument.kind {
                Kind::Constant(value) => Meaning::Constant(value),
                Kind::Variable(binder) => Meaning::Bound(binder),
                _ => {
                    let binder = self.new_binder();
                    loops.0.push((argument, binder));
                    Meaning::Bound(binder)
                }
            };
            scope = scope.with(Namespace::Variable, name, meaning);
        }
        // A builtin's own text means the standard builtins, whatever has replaced them.
        let extra_definitions = std::mem::take(&mut self.extra_definitions);
        let body = self.compile(&definition.body, &scope);
        self.extra_definitions = extra_definitions;
        Ok(loops.around(body?))
    }
}
