//! XPath's core functions, but for `id`.

use super::value::parse_number;
use super::{Focus, Outcome, Value};
use crate::tree::Document;

fn round(number: f64) -> f64 {
    (number + 0.5).floor()
}

pub(super) fn call(document: &Document, name: &str, arguments: &[Value], focus: Focus) -> Outcome {
    let (text, number) = (|value: &Value| value.text(document), |value: &Value| value.number(document));
    let count = |count: usize| Value::Number(count as f64);
    Ok(match (name, arguments) {
        ("last", []) => count(focus.size),
        ("position", []) => count(focus.position),
        ("true" | "false", []) => Value::Truth(name == "true"),
        ("string" | "string-length" | "normalize-space" | "number" | "name" | "local-name" | "namespace-uri", []) => {
            return call(document, name, &[Value::Nodes(vec![focus.node])], focus);
        }
        ("count", [Value::Nodes(nodes)]) => count(nodes.len()),
        ("sum", [Value::Nodes(nodes)]) => Value::Number(nodes.iter().map(|&it| parse_number(&document.text(it))).sum()),
        ("name" | "local-name" | "namespace-uri", [Value::Nodes(nodes)]) => {
            let part = nodes.first().map(|&first| match name {
                "name" => document.nodes[first].name,
                "local-name" => document.nodes[first].split_name().1,
                _ => document.namespace(first),
            });
            Value::Text(part.unwrap_or_default().into())
        }
        ("string", [value]) => Value::Text(text(value)),
        ("number", [value]) => Value::Number(number(value)),
        ("boolean", [value]) => Value::Truth(value.truth()),
        ("not", [value]) => Value::Truth(!value.truth()),
        ("floor", [value]) => Value::Number(number(value).floor()),
        ("ceiling", [value]) => Value::Number(number(value).ceil()),
        ("round", [value]) => Value::Number(round(number(value))),
        ("concat", [_, _, ..]) => Value::Text(arguments.iter().map(text).collect()),
        ("starts-with", [whole, part]) => Value::Truth(text(whole).starts_with(&text(part))),
        ("contains", [whole, part]) => Value::Truth(text(whole).contains(&text(part))),
        ("substring-before" | "substring-after", [whole, part]) => {
            let whole = text(whole);
            let (before, after) = whole.split_once(&text(part)).unwrap_or_default();
            Value::Text(if name == "substring-before" { before } else { after }.into())
        }
        ("substring", [whole, start, length @ ..]) if length.len() < 2 => {
            let start = round(number(start));
            let wanted = start..length.first().map_or(f64::INFINITY, |length| start + round(number(length)));
            let whole = text(whole);
            Value::Text(
                whole.chars().zip(1..).filter(|(_, at)| wanted.contains(&f64::from(*at))).map(|it| it.0).collect(),
            )
        }
        ("string-length", [value]) => count(text(value).chars().count()),
        ("normalize-space", [value]) => Value::Text(text(value).split_ascii_whitespace().collect::<Vec<_>>().join(" ")),
        ("translate", [whole, from, to]) => {
            let (from, to) = (text(from), text(to));
            let translated = |old| from.chars().position(|it| it == old).map_or(Some(old), |at| to.chars().nth(at));
            Value::Text(text(whole).chars().filter_map(translated).collect())
        }
        ("lang", [wanted]) => {
            let language = document.inherited(focus.node, "xml:lang").map(|it| format!("{it}-").to_lowercase());
            Value::Truth(language.is_some_and(|it| it.starts_with(&(text(wanted).to_lowercase() + "-"))))
        }
        _ => return Err(format!("XPath 1.0 has no function {name}() for these arguments")),
    })
}
