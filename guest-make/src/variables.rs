//! Variables, their scopes, and assignments.

use std::rc::Rc;

use guest_kernel::Env;
use guest_toolkit::Result;
use hashbrown::HashMap;

use crate::text::{find_bare, words};
use crate::{Boxed, Make};

/// In rising order of precedence.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Origin {
    Default,
    Environment,
    File,
    EnvironmentOverride,
    CommandLine,
    Override,
    Automatic,
}

impl Origin {
    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Environment => "environment",
            Self::File => "file",
            Self::EnvironmentOverride => "environment override",
            Self::CommandLine => "command line",
            Self::Override => "override",
            Self::Automatic => "automatic",
        }
    }

    fn is_environment(self) -> bool {
        matches!(self, Self::Environment | Self::EnvironmentOverride)
    }
}

#[derive(Clone)]
pub struct Variable {
    pub value: Rc<str>,
    /// Expanded at each use.
    pub is_recursive: bool,
    pub origin: Origin,
    /// It was set for one target with `export`.
    pub is_exported: bool,
}

impl Variable {
    pub fn simple(value: &str, origin: Origin) -> Self {
        Self { value: value.into(), is_recursive: false, origin, is_exported: false }
    }
}

pub type Scope = HashMap<String, Variable>;

#[derive(Default)]
pub struct Variables {
    pub globals: Scope,
    /// Those of the targets being made, of a recipe, and of `call` and `foreach`; the innermost last.
    pub scopes: Vec<Scope>,
    /// What `export` and `unexport` have said, or the environment implies.
    pub exported: HashMap<String, bool>,
    pub exports_all: bool,
    /// The recursive variables that are being expanded.
    pub expanding: Vec<String>,
    /// Whether the environment for a command is being worked out.
    is_exporting: bool,
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.scopes.iter().rev().chain([&self.globals]).find_map(|scope| scope.get(name))
    }

    pub fn set(&mut self, name: &str, value: &str, origin: Origin) {
        self.globals.insert(name.into(), Variable::simple(value, origin));
    }

    /// Sets a variable of `call`, `foreach` or a recipe.
    pub fn bind(&mut self, name: &str, value: &str) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(name.into(), Variable::simple(value, Origin::Automatic));
        }
    }

    fn is_exported(&self, name: &str, variable: &Variable) -> bool {
        let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let by_default = match variable.origin {
            Origin::Default | Origin::Automatic => false,
            origin => is_name && (origin == Origin::CommandLine || self.exports_all) && name != "SHELL",
        };
        variable.is_exported || self.exported.get(name).copied().unwrap_or(by_default)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Recursive,
    Simple,
    Append,
    IfUndefined,
    Shell,
}

#[derive(Clone)]
pub struct Assignment {
    pub name: String,
    pub operator: Operator,
    pub value: String,
    pub origin: Origin,
    pub is_exported: bool,
}

impl Assignment {
    /// `None` if `line` is something else, such as a rule.
    pub fn parse(line: &str, origin: Origin) -> Option<Self> {
        let (before, after) = line.split_at(find_bare(line, b"=:")?);
        let value = after.trim_start_matches(':').strip_prefix('=')?;
        let (name, operator) = match before.as_bytes().last() {
            _ if after.starts_with(':') => (before, Operator::Simple),
            Some(b'+') => (&before[..before.len() - 1], Operator::Append),
            Some(b'?') => (&before[..before.len() - 1], Operator::IfUndefined),
            Some(b'!') => (&before[..before.len() - 1], Operator::Shell),
            _ => (before, Operator::Recursive),
        };
        let (name, value) = (name.trim_ascii().to_owned(), value.trim_ascii_start().into());
        find_bare(&name, b" \t").is_none().then_some(Self { name, operator, value, origin, is_exported: false })
    }
}

impl Make<'_> {
    /// Does the part of an assignment that happens when it is read, whatever it is later applied to.
    pub async fn prepare(&mut self, mut assignment: Assignment) -> Result<Assignment> {
        assignment.name = self.expand(&assignment.name).await?.trim_ascii().into();
        if assignment.name.is_empty() {
            return Err(self.stop("empty variable name"));
        }
        if matches!(assignment.operator, Operator::Simple | Operator::Shell) {
            assignment.value = self.expand(&assignment.value).await?;
        }
        if assignment.operator == Operator::Shell {
            assignment.value = self.shell(&assignment.value).await?;
        }
        Ok(assignment)
    }

    /// The variable after a prepared assignment, or `None` if that changes nothing.
    pub async fn assigned(&mut self, assignment: &Assignment, old: Option<Variable>) -> Result<Option<Variable>> {
        let Assignment { operator, origin, is_exported, value, .. } = assignment;
        let (value, is_recursive) = match (operator, &old) {
            (Operator::IfUndefined, Some(_)) => return Ok(None),
            (_, Some(old)) if old.origin > *origin && old.origin != Origin::Automatic => return Ok(None),
            (Operator::Append, Some(old)) => {
                let more = if old.is_recursive { value.clone() } else { self.expand(value).await? };
                let blank = if old.value.is_empty() || more.is_empty() { "" } else { " " };
                ([&old.value, blank, &more].concat().into(), old.is_recursive)
            }
            _ => (value.as_str().into(), *operator != Operator::Simple),
        };
        let is_exported = *is_exported || old.is_some_and(|old| old.is_exported);
        Ok(Some(Variable { value, is_recursive, origin: *origin, is_exported }))
    }

    pub async fn assign(&mut self, assignment: Assignment) -> Result {
        let mut assignment = self.prepare(assignment).await?;
        if std::mem::take(&mut assignment.is_exported) {
            self.variables.exported.insert(assignment.name.clone(), true);
        }
        let old = self.variables.globals.get(&assignment.name).cloned();
        if let Some(variable) = self.assigned(&assignment, old).await? {
            self.variables.globals.insert(assignment.name, variable);
        }
        Ok(())
    }

    /// `export NAMES` or `unexport NAMES`.
    pub async fn export(&mut self, names: &str, is_exported: bool) -> Result {
        if names.is_empty() {
            self.variables.exports_all = is_exported;
        }
        let names = self.expand(names).await?;
        self.variables.exported.extend(words(&names).map(|name| (name.into(), is_exported)));
        Ok(())
    }

    /// What commands get. A `$(shell)` inside an exported variable does not expand the others again.
    pub fn environment(&mut self) -> Boxed<'_, Env> {
        Box::pin(async move {
            let (mut env, variables) = (self.cx.env(), &self.variables);
            variables.exported.iter().filter(|(_, is_exported)| !**is_exported).for_each(|(name, _)| env.remove(name));
            let is_nested = variables.is_exporting;
            let is_wanted = |name: &&String| {
                variables.get(name).is_some_and(|variable| {
                    let may_loop = is_nested || variables.expanding.contains(name);
                    let is_circular = may_loop && variable.is_recursive && variable.value.contains('$');
                    variables.is_exported(name, variable) && !variable.origin.is_environment() && !is_circular
                })
            };
            let all = variables.scopes.iter().chain([&variables.globals]).flat_map(|scope| scope.keys());
            let mut names: Vec<_> = all.filter(is_wanted).cloned().collect();
            names.sort_unstable();
            names.dedup();
            self.variables.is_exporting = true;
            for name in names {
                let value = self.value_of(&name).await?;
                env.set(name, value);
            }
            self.variables.is_exporting = is_nested;
            env.set("MAKELEVEL", (crate::command::level(self.cx) + 1).to_string());
            Ok(env)
        })
    }
}
