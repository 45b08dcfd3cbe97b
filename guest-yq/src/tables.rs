//! yq's CSV, TSV and properties formats.
use guest_jq::{Object, Value};

use super::read::resolve;

fn line<'v>(cells: impl Iterator<Item = &'v Value>, separator: char) -> Result<String, String> {
    let cell = |value: &Value| match value.to_text() {
        _ if value.is_container() => Err("csv encoding only works for rows of scalars".to_owned()),
        text if text.contains([separator, '"', '\n', '\r']) || text.starts_with(' ') => {
            Ok(format!("\"{}\"", text.replace('"', "\"\"")))
        }
        text => Ok(text.to_string()),
    };
    Ok(cells.map(cell).collect::<Result<Vec<_>, _>>()?.join(&separator.to_string()) + "\n")
}

/// One row, a list of rows, or a list of objects under a header.
pub fn write_rows(value: &Value, separator: char) -> Result<String, String> {
    let rows = value.as_array().unwrap_or(std::slice::from_ref(value));
    match rows.first() {
        Some(Value::Array(_)) => {
            rows.iter().map(|row| line(row.as_array().unwrap_or_default().iter(), separator)).collect()
        }
        Some(Value::Object(first)) if value.as_array().is_some() => {
            let (names, missing): (Vec<Value>, _) =
                (first.entries().iter().map(|(name, _)| name.clone().into()).collect(), "".into());
            let lines = rows.iter().map(|row| {
                let cell = |name: &Value| if let Value::Object(row) = row { row.get(&name.to_text()) } else { None };
                line(names.iter().map(|name| cell(name).unwrap_or(&missing)), separator)
            });
            [line(names.iter(), separator)].into_iter().chain(lines).collect()
        }
        _ => line(rows.iter(), separator),
    }
}

/// A list of objects, whose keys are in the first row.
pub fn read_rows(text: &str, separator: char) -> Value {
    let (mut rows, mut row, mut cell, mut is_quoted) = (Vec::new(), Vec::new(), String::new(), false);
    let mut characters = text.chars().chain((!text.ends_with('\n')).then_some('\n')).peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' if is_quoted && characters.next_if_eq(&'"').is_some() => cell.push('"'),
            '"' if is_quoted || cell.is_empty() => is_quoted = !is_quoted,
            _ if is_quoted => cell.push(character),
            '\r' => {}
            '\n' if row.is_empty() && cell.is_empty() => {}
            _ if character == '\n' || character == separator => {
                row.push(std::mem::take(&mut cell));
                rows.extend((character == '\n').then(|| std::mem::take(&mut row)));
            }
            _ => cell.push(character),
        }
    }
    let object = |row: &Vec<String>| {
        Object::from_entries(
            rows[0].iter().zip(row).map(|(name, cell)| (name.as_str().into(), resolve(cell))).collect(),
        )
    };
    rows.iter().skip(1).map(|row| object(row).into()).collect()
}

/// Each scalar's path, with a dot before every key, and its text.
fn leaves(value: &Value) -> Vec<(String, String)> {
    let (mut leaves, mut pending) = (Vec::new(), vec![(String::new(), value)]);
    while let Some((path, value)) = pending.pop() {
        let children: Vec<_> = (0..)
            .map_while(|at| Some((format!("{path}.{}", &*value.child_key(at).to_text()), value.child(at)?)))
            .collect();
        pending.extend(children.into_iter().rev());
        leaves.extend((!value.is_container()).then(|| (path, value.to_text().to_string())));
    }
    leaves
}

/// A line `path.to.leaf = value` for each scalar.
pub fn write_properties(value: &Value) -> String {
    let line = |(path, text): (String, String)| {
        path.get(1..).map(|path| format!("{path} = ")).unwrap_or_default() + &text.replace('\n', "\\n") + "\n"
    };
    leaves(value).into_iter().map(line).collect()
}

/// A line `path_to_leaf='value'` for each scalar.
pub fn write_variables(value: &Value) -> String {
    let is_special = |character: char| !character.is_ascii_alphanumeric() && character != '_';
    let line = |(path, text): (String, String)| {
        let name = path.get(1..).unwrap_or("value").replace(is_special, "_");
        let guard = if name.starts_with(|first: char| first.is_ascii_digit()) { "_" } else { "" };
        let text = if text.contains(is_special) { format!("'{}'", text.replace('\'', "'\"'\"'")) } else { text };
        format!("{guard}{name}={text}\n")
    };
    leaves(value).into_iter().map(line).collect()
}
