//! XPath 1.0, without variables or the `namespace` axis.

mod functions;
mod parse;
mod value;

use std::pin::Pin;

use guest_kernel::Process;
use parse::{Axis, Expression, Step, Test};
pub use value::Value;

use crate::tree::{Document, Id, Kind};

type Outcome<T = Value> = Result<T, String>;

#[derive(Clone, Copy)]
struct Focus {
    node: Id,
    /// From 1.
    position: usize,
    size: usize,
}

struct Evaluator<'d> {
    process: &'d Process,
    document: &'d Document<'d>,
}

pub async fn evaluate(process: &Process, document: &Document<'_>, expression: &str) -> Outcome {
    let focus = Focus { node: 0, position: 1, size: 1 };
    Evaluator { process, document }.evaluate(&parse::parse(expression)?, focus).await
}

impl Evaluator<'_> {
    fn evaluate<'a>(&'a self, expression: &'a Expression, focus: Focus) -> Pin<Box<dyn Future<Output = Outcome> + 'a>> {
        Box::pin(async move {
            self.process.tick(2).await;
            if guest_kernel::stack::is_low() {
                return Err("the expression is nested too deeply".into());
            }
            Ok(match expression {
                Expression::Number(number) => Value::Number(*number),
                Expression::Text(text) => Value::Text((*text).into()),
                Expression::Root => Value::Nodes(vec![0]),
                Expression::Context => Value::Nodes(vec![focus.node]),
                Expression::Call(name, arguments) => {
                    let mut values = Vec::new();
                    for argument in arguments {
                        values.push(self.evaluate(argument, focus).await?);
                    }
                    functions::call(self.document, name, &values, focus)?
                }
                Expression::Binary(operator, operands) => {
                    match (*operator, self.evaluate(&operands[0], focus).await?) {
                        ("and" | "or", left) if left.truth() == (*operator == "or") => Value::Truth(left.truth()),
                        (_, left) => {
                            left.combine(operator, self.evaluate(&operands[1], focus).await?, self.document)?
                        }
                    }
                }
                Expression::Filter(parts) => {
                    let nodes = self.evaluate(&parts[0], focus).await?.into_nodes()?;
                    Value::Nodes(self.filter(nodes, &parts[1]).await?)
                }
                Expression::Step(start, step) => {
                    self.step(self.evaluate(start, focus).await?.into_nodes()?, step).await?
                }
            })
        })
    }

    async fn filter(&self, nodes: Vec<Id>, predicate: &Expression<'_>) -> Outcome<Vec<Id>> {
        let mut kept = Vec::new();
        for (position, &node) in (1..).zip(&nodes) {
            let is_kept = match self.evaluate(predicate, Focus { node, position, size: nodes.len() }).await? {
                Value::Number(wanted) => wanted == position as f64,
                other => other.truth(),
            };
            kept.extend(is_kept.then_some(node));
        }
        Ok(kept)
    }

    async fn step(&self, starts: Vec<Id>, step: &Step<'_>) -> Outcome {
        // `[3]` needs no more of the axis than that.
        let most =
            if let [Expression::Number(position), ..] = step.predicates[..] { position as usize } else { usize::MAX };
        let (mut reached, mut distinct) = (Vec::new(), 0);
        for start in starts {
            let mut visited = 0;
            let along = self.along(step.axis, start).inspect(|_| visited += 1);
            let mut nodes: Vec<_> = along.filter(|&node| self.passes(node, step)).take(most).collect();
            self.process.tick(1 + visited / 2).await;
            for predicate in &step.predicates {
                nodes = self.filter(nodes, predicate).await?;
            }
            reached.append(&mut nodes);
            // Axes overlap, so repeats are dropped before they can outgrow the document.
            if reached.len() > 2 * distinct {
                distinct = put_in_order(&mut reached);
            }
        }
        put_in_order(&mut reached);
        Ok(Value::Nodes(reached))
    }

    /// The nearest first.
    fn along(&self, axis: Axis, start: Id) -> Box<dyn Iterator<Item = Id> + '_> {
        let (document, node) = (self.document, &self.document.nodes[start]);
        let is_content = |id: &Id| !document.nodes[*id].is_in_tag();
        match axis {
            Axis::Own => Box::new([start].into_iter()),
            Axis::Parent => Box::new(document.lineage(start).skip(1).take(1)),
            Axis::Ancestor => Box::new(document.lineage(start).skip(1)),
            Axis::AncestorOrSelf => Box::new(document.lineage(start)),
            Axis::Attribute => Box::new(document.in_tag(start)),
            Axis::Child => Box::new(document.children(start)),
            Axis::Descendant => Box::new((start + 1..node.end).filter(is_content)),
            Axis::DescendantOrSelf => Box::new([start].into_iter().chain((start + 1..node.end).filter(is_content))),
            Axis::Following => Box::new((node.end..document.nodes.len()).filter(is_content)),
            Axis::Preceding => {
                Box::new((0..start).rev().filter(is_content).filter(move |&id| document.nodes[id].end <= start))
            }
            Axis::FollowingSibling | Axis::PrecedingSibling if node.is_in_tag() => Box::new(std::iter::empty()),
            Axis::FollowingSibling => {
                let next =
                    move |id: &Id| Some(document.nodes[*id].end).filter(|&it| it < document.nodes[node.parent].end);
                Box::new(std::iter::successors(next(&start), next))
            }
            Axis::PrecedingSibling => {
                let earlier = (node.parent + 1..start).rev().filter(is_content);
                Box::new(earlier.filter(move |&id| document.nodes[id].parent == node.parent))
            }
        }
    }

    fn passes(&self, id: Id, step: &Step) -> bool {
        let node = &self.document.nodes[id];
        let principal = if step.axis == Axis::Attribute { Kind::Attribute } else { Kind::Element };
        match step.test {
            Test::Node => !matches!(node.kind, Kind::Namespace | Kind::Doctype),
            Test::Text => node.is_text(),
            Test::Comment => node.kind == Kind::Comment,
            Test::Instruction(name) => node.kind == Kind::Instruction && name.is_none_or(|name| name == node.name),
            Test::AnyName => node.kind == principal,
            Test::Name(name) => {
                node.kind == principal
                    && node.name == name
                    && (name.contains(':') || self.document.namespace(id).is_empty())
            }
        }
    }
}

/// Leaves each node once, and gives their number.
fn put_in_order(nodes: &mut Vec<Id>) -> usize {
    nodes.sort();
    nodes.dedup();
    nodes.len()
}
