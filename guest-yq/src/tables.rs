//! yq's CSV, TSV and properties formats.
use guest_jq::{Object, Text, Value};
use hashbrown::HashMap;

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

/// Reads a list of objects, whose keys are in the first row.
///
/// A table takes several times its text's size, so the text is never held whole, and rows share keys and equal cells.
#[derive(Default)]
pub struct RowReader {
    separator: char,
    names: Vec<Text>,
    rows: Vec<Value>,
    /// The number of cells in the row so far, and those of them that have a name.
    column: usize,
    entries: Vec<(Text, Value)>,
    has_header: bool,
    cell: String,
    is_quoted: bool,
    recent: HashMap<Box<str>, Value>,
}

impl RowReader {
    const MOST_RECENT: usize = 100_000;

    pub fn new(separator: char) -> Self {
        RowReader { separator, ..RowReader::default() }
    }

    /// Takes whole lines. Only the last of all may lack its newline.
    pub fn read(&mut self, lines: &str) {
        let mut characters = lines.chars().chain((!lines.ends_with('\n')).then_some('\n')).peekable();
        while let Some(character) = characters.next() {
            match character {
                '"' if self.is_quoted && characters.next_if_eq(&'"').is_some() => self.cell.push('"'),
                '"' if self.is_quoted || self.cell.is_empty() => self.is_quoted = !self.is_quoted,
                _ if self.is_quoted => self.cell.push(character),
                '\r' => {}
                '\n' if self.column == 0 && self.cell.is_empty() => {}
                '\n' => self.end_row(),
                _ if character == self.separator => self.end_cell(),
                _ => self.cell.push(character),
            }
        }
    }

    pub fn finish(self) -> Value {
        self.rows.into()
    }

    fn end_cell(&mut self) {
        if !self.has_header {
            self.names.push(self.cell.as_str().into());
        } else if let Some(name) = self.names.get(self.column).cloned() {
            let value = self.cell_value();
            self.entries.push((name, value));
        }
        self.column += 1;
        self.cell.clear();
    }

    fn cell_value(&mut self) -> Value {
        if let Some(known) = self.recent.get(self.cell.as_str()) {
            return known.clone();
        }
        let value = resolve(&self.cell);
        if matches!(value, Value::String(_) | Value::Decimal(_)) && self.cell.len() <= 64 {
            if self.recent.len() == Self::MOST_RECENT {
                self.recent.clear();
            }
            self.recent.insert(self.cell.as_str().into(), value.clone());
        }
        value
    }

    fn end_row(&mut self) {
        self.end_cell();
        if self.has_header {
            let mut entries = Vec::with_capacity(self.entries.len());
            entries.append(&mut self.entries);
            self.rows.push(Object::from_entries(entries).into());
        }
        (self.column, self.has_header) = (0, true);
    }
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
