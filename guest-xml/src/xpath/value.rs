//! XPath's four types, their conversions and their operators.

use super::Outcome;
use crate::tree::{Document, Id};

pub enum Value {
    /// In document order.
    Nodes(Vec<Id>),
    Number(f64),
    Text(String),
    Truth(bool),
}

pub fn parse_number(text: &str) -> f64 {
    let is_plain = text.trim_ascii().bytes().all(|byte| byte.is_ascii_digit() || b"-.eE".contains(&byte));
    text.trim_ascii().parse().ok().filter(|_| is_plain).unwrap_or(f64::NAN)
}

/// With at most fifteen digits, as libxml2 has it.
fn show_number(number: f64) -> String {
    match format!("{number:.14e}").parse().unwrap_or(number) {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        rounded => (rounded + 0.0).to_string(),
    }
}

impl Value {
    pub fn into_nodes(self) -> Outcome<Vec<Id>> {
        if let Self::Nodes(nodes) = self { Ok(nodes) } else { Err("Invalid type".into()) }
    }

    pub fn truth(&self) -> bool {
        match self {
            Self::Nodes(nodes) => !nodes.is_empty(),
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::Text(text) => !text.is_empty(),
            Self::Truth(truth) => *truth,
        }
    }

    pub fn text(&self, document: &Document) -> String {
        match self {
            Self::Nodes(nodes) => nodes.first().map(|&first| document.text(first).into()).unwrap_or_default(),
            Self::Number(number) => show_number(*number),
            Self::Text(text) => text.clone(),
            Self::Truth(truth) => truth.to_string(),
        }
    }

    pub fn number(&self, document: &Document) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Truth(truth) => f64::from(*truth),
            _ => parse_number(&self.text(document)),
        }
    }

    /// For `and` and `or`, the left operand has not decided.
    pub fn combine(self, operator: &str, right: Self, document: &Document) -> Outcome {
        let calculate =
            |operation: fn(f64, f64) -> f64| Self::Number(operation(self.number(document), right.number(document)));
        Ok(match operator {
            "and" | "or" => Self::Truth(right.truth()),
            "+" => calculate(|left, right| left + right),
            "-" => calculate(|left, right| left - right),
            "*" => calculate(|left, right| left * right),
            "div" => calculate(|left, right| left / right),
            "mod" => calculate(|left, right| left % right),
            "|" => {
                let mut nodes = [self.into_nodes()?, right.into_nodes()?].concat();
                nodes.sort();
                nodes.dedup();
                Self::Nodes(nodes)
            }
            _ => {
                let has_truth = matches!(self, Self::Truth(_)) || matches!(right, Self::Truth(_));
                let (lefts, rights) = (self.scalars(has_truth, document), right.scalars(has_truth, document));
                Self::Truth(lefts.iter().any(|left| rights.iter().any(|right| left.compare(operator, right, document))))
            }
        })
    }

    /// A comparison of nodes holds if it does for the text of any of them.
    fn scalars(self, as_truth: bool, document: &Document) -> Vec<Self> {
        match self {
            Self::Nodes(nodes) if as_truth => vec![Self::Truth(!nodes.is_empty())],
            Self::Nodes(nodes) => nodes.into_iter().map(|node| Self::Text(document.text(node).into())).collect(),
            scalar => vec![scalar],
        }
    }

    fn compare(&self, operator: &str, right: &Self, document: &Document) -> bool {
        let numbers = || self.number(document).partial_cmp(&right.number(document));
        if !matches!(operator, "=" | "!=") {
            return numbers().is_some_and(|ordering| operator.contains(['<', '=', '>'][(ordering as i8 + 1) as usize]));
        }
        let is_equal = match (self, right) {
            (Self::Truth(_), _) | (_, Self::Truth(_)) => self.truth() == right.truth(),
            (Self::Text(left), Self::Text(right)) => left == right,
            _ => numbers().is_some_and(|ordering| ordering.is_eq()),
        };
        is_equal == (operator == "=")
    }
}
