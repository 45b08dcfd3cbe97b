//! Gives a parsed expression yq's meaning in jq's terms.
//!
//! In yq a value knows where it is. Here that is `$_path`: the number of the file and of the document, and then
//! keys, which lead through `$_files` to the input. A stage of a pipe keeps it up to date only if a later one asks,
//! so `.a[] | key` becomes `path(.a[]) as $_step | getpath($_step) | ($_path + $_step) as $_path | $_path[-1]`.
use std::rc::Rc;

use guest_jq::Operator;
use guest_jq::syntax::ast::{Expression, Infix, Pattern, Tree};
use guest_jq::syntax::{CompileError, Compiled, constant};

use crate::build::{array, bind, call, children, identity, name, pipe, split_suffix, variable};

/// The functions that give their arguments other inputs than their own, in ways that are not followed.
const REARRANGING: &str =
    "all all_c any any_c group_by max_by min_by paths recurse sort_by unique_by walk with_entries";

#[derive(Default)]
pub struct Lowering {
    /// How often so far the place of a value has been asked for, and how often its parent.
    places: usize,
    parents: usize,
    /// Whether the expression may assign or delete, so that a new value can be an old one changed.
    pub edits: bool,
}

/// Whether `tree` only selects parts of its input.
pub fn is_path(tree: &Expression) -> bool {
    match tree {
        Expression::Identity => true,
        Expression::Index { target: inner, .. }
        | Expression::Iterate { target: inner, .. }
        | Expression::Try(inner, None) => is_path(inner),
        Expression::Pipe(left, right) => is_path(left) && is_path(right),
        Expression::Comma(items) => items.iter().all(|item| is_path(item)),
        Expression::Call(function, _) => matches!(&*function.text, "select" | "@recurse" | "getpath"),
        _ => false,
    }
}

/// `$_path` with `$_step` added, for `body`.
fn after_step(body: Tree) -> Tree {
    let longer = Expression::Binary(Infix::Operator(Operator::Add), variable("_path"), variable("_step"));
    bind(longer.into(), "_path", body)
}

fn at_step() -> Tree {
    call("getpath", [variable("_step")])
}

/// `body` on the parent, if there is one.
fn at_parent(body: Tree) -> Tree {
    let value = pipe(variable("_files"), call("getpath", [variable("_path")]));
    bind(call("_parent", [variable("_path")]), "_path", pipe(value, body))
}

impl Lowering {
    pub fn lower(&mut self, tree: &Tree) -> Compiled<Tree> {
        if guest_kernel::stack::is_low() {
            return Err(CompileError::new("the expression is nested too deeply", &(0..0)));
        }
        let (places, parents) = (self.places, self.parents);
        match &**tree {
            Expression::Pipe(left, right) => {
                let right = self.lower(right)?;
                if self.places == places {
                    return Ok(pipe(self.lower(left)?, right));
                }
                self.follow(left, right, self.parents > parents)
            }
            Expression::Call(function, arguments) => match self.function(&function.text, arguments)? {
                Some(lowered) => Ok(lowered),
                None => {
                    let lowered = self.lower_children(tree)?;
                    if self.places > places && REARRANGING.split(' ').any(|known| *known == *function.text) {
                        let problem =
                            "key, path and parent are not supported in this function; use .key after to_entries";
                        return Err(CompileError::new(problem, &function.span));
                    }
                    Ok(lowered.into())
                }
            },
            Expression::Binary(Infix::Update, targets, update) => self.update(targets, update),
            _ => self.lower_children(tree).map(|lowered| self.adjust(lowered)),
        }
    }

    fn lower_children(&mut self, tree: &Tree) -> Compiled<Expression> {
        let mut copy = (**tree).clone();
        for child in copy.children_mut() {
            *child = self.lower(child)?;
        }
        Ok(copy)
    }

    fn adjust(&mut self, expression: Expression) -> Tree {
        // Looking into a scalar gives nothing, rather than an error.
        Rc::new(match expression {
            Expression::Index { target, key, .. } if let Some(guest_jq::Value::String(text)) = key.constant() => {
                match text.parse::<usize>() {
                    _ if &*text == "*" => Expression::Iterate { target, optional: true },
                    Ok(position) => Expression::Pipe(target, call("_member", [key, constant(position)])),
                    Err(_) => Expression::Index { target, key, optional: true },
                }
            }
            Expression::Iterate { target, .. } => Expression::Iterate { target, optional: true },
            // The left operand varies slowest.
            Expression::Binary(operator @ Infix::Operator(_), left, right) if right.constant().is_none() => {
                return bind(left, "_left", Expression::Binary(operator, variable("_left"), right).into());
            }
            Expression::Binary(Infix::Assign | Infix::UpdateWith(_) | Infix::UpdateAlternative, ..) => {
                self.edits = true;
                expression
            }
            other => other,
        })
    }

    /// The functions that are not simply called.
    fn function(&mut self, function: &str, arguments: &[Tree]) -> Compiled<Option<Tree>> {
        self.edits |= matches!(function, "del" | "delpaths" | "setpath");
        self.places += usize::from(arguments.is_empty() && matches!(function, "key" | "path" | "parent"));
        let path = || [variable("_path")];
        Ok(Some(match (function, arguments) {
            ("key", []) => call("_key", path()),
            ("path", []) => call("_path_in_document", path()),
            ("parent", []) => {
                self.parents += 1;
                at_parent(identity())
            }
            ("fi" | "fileIndex" | "file_index", []) => call("_file_index", path()),
            ("di" | "documentIndex" | "document_index", []) => call("_document_index", path()),
            ("filename" | "input_filename", []) => {
                pipe(call("_file_index", path()), call("_host", [constant("filename")]))
            }
            ("map", [each]) => array(self.lower(&pipe(children(), each.clone()))?),
            ("filter", [test]) => array(self.lower(&pipe(children(), call("select", [test.clone()])))?),
            ("map_values", [update]) => self.update(&children(), update)?,
            ("with", [targets, update]) => self.update(targets, update)?,
            ("sub", [both]) if let Expression::Comma(both) = &**both => {
                self.lower_children(&Expression::Call(name("sub"), both.clone()).into())?.into()
            }
            _ => return Ok(None),
        }))
    }

    fn update(&mut self, targets: &Tree, update: &Tree) -> Compiled<Tree> {
        self.edits = true;
        let (targets, places) = (self.lower(targets)?, self.places);
        let update = self.lower(update)?;
        if self.places == places {
            return Ok(Expression::Binary(Infix::Update, targets, update).into());
        }
        Ok(Rc::new(Expression::Fold {
            source: call("path", [targets]),
            patterns: vec![Pattern::Variable(name("_step"))],
            initial: identity(),
            update: after_step(Expression::Binary(Infix::Update, at_step(), update).into()),
            extract: None,
        }))
    }

    /// `stage | body`, where `body` is lowered already and asks where it is.
    fn follow(&mut self, stage: &Tree, body: Tree, needs_parent: bool) -> Compiled<Tree> {
        let (first, second) = match &**stage {
            Expression::Call(function, arguments) if &*function.text == "parent" && arguments.is_empty() => {
                self.parents += 1;
                return Ok(at_parent(body));
            }
            _ if is_path(stage) => {
                return Ok(bind(call("path", [self.lower(stage)?]), "_step", pipe(at_step(), after_step(body))));
            }
            Expression::Pipe(first, second) => (first.clone(), second.clone()),
            _ if let Some(parts) = split_suffix(stage) => parts,
            // A computed value takes the place of the one that it came from.
            _ if needs_parent => {
                let files = call("_with_value", [variable("_files"), variable("_path")]);
                return Ok(pipe(self.lower(stage)?, bind(files, "_files", body)));
            }
            _ => return Ok(pipe(self.lower(stage)?, body)),
        };
        let parents = self.parents;
        let body = self.follow(&second, body, needs_parent)?;
        self.follow(&first, body, needs_parent || self.parents > parents)
    }
}
