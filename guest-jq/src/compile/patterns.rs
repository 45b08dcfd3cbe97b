//! Destructuring, which is lowered to plain bindings, and the forms that use it.
use std::rc::Rc;

use super::node::{Binder, Kind, Node};
use super::scope::{Meaning, Namespace, Scope};
use super::{Compiler, Loops};
use crate::syntax::Compiled;
use crate::syntax::ast::{Pattern, Tree};
use crate::value::Value;

/// The bindings that take one value apart.
struct Destructuring {
    /// Holds the whole value.
    whole: Binder,
    parts: Loops,
    scope: Scope,
}

fn collect_names<'p>(pattern: &'p Pattern, names: &mut Vec<&'p Rc<str>>) {
    match pattern {
        Pattern::Variable(name) => names.push(&name.text),
        Pattern::Parts(parts) => parts.iter().for_each(|(_, part)| collect_names(part, names)),
    }
}

impl Compiler<'_> {
    fn destructure(&mut self, pattern: &Pattern, scope: &Scope) -> Compiled<Destructuring> {
        let mut result = Destructuring { whole: self.new_binder(), parts: Loops::default(), scope: scope.clone() };
        self.take_apart(pattern, result.whole, &mut result)?;
        Ok(result)
    }

    fn take_apart(&mut self, pattern: &Pattern, holder: Binder, result: &mut Destructuring) -> Compiled<()> {
        match pattern {
            Pattern::Variable(name) => {
                result.scope = result.scope.with(Namespace::Variable, &name.text, Meaning::Bound(holder));
            }
            Pattern::Parts(parts) => {
                for (key, part) in parts {
                    let key = Node::from(Kind::Variable(holder)).pipe(self.compile(key, &result.scope)?);
                    let key = match key.kind {
                        Kind::Pipe(_, constant) if matches!(constant.kind, Kind::Constant(_)) => *constant,
                        _ => self.hoist(key, &mut result.parts),
                    };
                    let binder = self.new_binder();
                    let member =
                        Kind::Index { target: Kind::Variable(holder).into(), key: key.into(), optional: false };
                    result.parts.0.push((member.into(), binder));
                    self.take_apart(part, binder, result)?;
                }
            }
        }
        Ok(())
    }

    /// Compiles `body` under the patterns, and returns it with the binder that must hold the whole value.
    fn under_patterns(&mut self, patterns: &[Pattern], body: &Tree, scope: &Scope) -> Compiled<(Binder, Node)> {
        if let [pattern] = patterns {
            let Destructuring { whole, parts, scope } = self.destructure(pattern, scope)?;
            return Ok((whole, parts.around(self.compile(body, &scope)?)));
        }
        let whole = self.new_binder();
        let mut names = Vec::new();
        patterns.iter().for_each(|pattern| collect_names(pattern, &mut names));
        let mut choices = Vec::new();
        for pattern in patterns {
            let choice = self.destructure(pattern, scope)?;
            let value_of = |name: &&Rc<str>| match choice.scope.find(Namespace::Variable, name) {
                Some(Meaning::Bound(binder)) if *binder >= choice.whole => Kind::Variable(*binder).into(),
                _ => Node::constant(Value::Null),
            };
            let values = Kind::Array(Kind::Comma(names.iter().map(value_of).collect()).into());
            choices.push(Node::from(Kind::Variable(whole)).bind(choice.whole, choice.parts.around(values)));
        }
        let binders: Vec<Binder> = names.iter().map(|_| self.new_binder()).collect();
        let declare = |scope: Scope, (name, binder): (&&Rc<str>, &Binder)| {
            scope.with(Namespace::Variable, name, Meaning::Bound(*binder))
        };
        let body = self.child(body, &names.iter().zip(&binders).fold(scope.clone(), declare))?;
        Ok((whole, Kind::FirstWorking { choices, binders, body }.into()))
    }

    pub(super) fn binding(
        &mut self,
        source: &Tree,
        patterns: &[Pattern],
        body: &Tree,
        scope: &Scope,
    ) -> Compiled<Node> {
        let source = self.compile(source, scope)?;
        let (binder, body) = self.under_patterns(patterns, body, scope)?;
        Ok(source.bind(binder, body))
    }

    pub(super) fn fold(
        &mut self,
        source: &Tree,
        patterns: &[Pattern],
        initial: Node,
        (update, extract): (&Tree, Option<&Tree>),
        scope: &Scope,
    ) -> Compiled<Kind> {
        let source = self.child(source, scope)?;
        // The update and the extraction each take the item apart for themselves.
        let (binder, update) = self.under_patterns(patterns, update, scope)?;
        let extract = extract.map(|extract| self.under_patterns(patterns, extract, scope)).transpose()?;
        let extract = extract.map(|(alias, extract)| Node::from(Kind::Variable(binder)).bind(alias, extract).into());
        Ok(Kind::Fold { source, binder, initial: initial.into(), update: update.into(), extract })
    }
}
