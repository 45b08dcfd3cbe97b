//! The formats that yq reads into plain values: TOML, XML and properties.
use guest_jq::{Object, Value, json};
use guest_xml::{Document, Id, Kind, Node, Strictness};
use toml::de::{DeTable, DeValue};

const MAX_DEPTH: usize = 500;
/// How many items of lists a file may skip in all, so that short keys cannot ask for much memory.
const MAX_SKIPPED: usize = 1 << 18;

pub fn toml(text: &str) -> Result<Value, String> {
    let table = DeTable::parse(text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        format!("toml: line {}: {}", before.filter(|byte| *byte == b'\n').count() + 1, error.message())
    })?;
    toml_table(table.get_ref(), 0)
}

fn toml_table(table: &DeTable, depth: usize) -> Result<Value, String> {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    let entries =
        entries.into_iter().map(|(key, value)| Ok(((**key.get_ref()).into(), toml_value(value.get_ref(), depth + 1)?)));
    Ok(Object::from_entries(entries.collect::<Result<_, String>>()?).into())
}

fn toml_value(value: &DeValue, depth: usize) -> Result<Value, String> {
    // JSON has no infinity, which stays text.
    let number = |text: &str| {
        let is_finite = text.ends_with(|last: char| last.is_ascii_digit());
        let parsed = json::parse_one(text.trim_start_matches('+').as_bytes());
        parsed.ok().filter(|_| is_finite).unwrap_or_else(|| text.into())
    };
    Ok(match value {
        _ if depth > MAX_DEPTH => return Err("toml: nested too deeply".into()),
        DeValue::String(text) => (**text).into(),
        DeValue::Integer(integer) => {
            let value = i64::from_str_radix(integer.as_str(), integer.radix());
            number(&value.map_err(|error| format!("toml: {error}"))?.to_string())
        }
        DeValue::Float(float) => number(float.as_str()),
        DeValue::Boolean(truth) => (*truth).into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(items) => {
            items.iter().map(|item| toml_value(item.get_ref(), depth + 1)).collect::<Result<_, _>>()?
        }
        DeValue::Table(table) => toml_table(table, depth)?,
    })
}

fn one_or_list(mut values: Vec<Value>) -> Value {
    if values.len() > 1 { values.into() } else { values.pop().unwrap_or_default() }
}

/// Attributes are `+@name`, and text beside them or beside children is `+content`. Every scalar is text.
pub fn xml(text: &str) -> Result<Value, String> {
    let text = text.replace("\r\n", "\n");
    let document = Document::read(&text, Strictness::Lenient);
    document.map(|it| xml_value(&it, 0)).map_err(|it| format!("XML syntax error on line {}: {}", it.line, it.message))
}

fn xml_value(document: &Document, element: Id) -> Value {
    let declaration = document.declaration.filter(|_| element == 0);
    let (mut texts, mut members) =
        (Vec::new(), Vec::from_iter(declaration.map(|it| ("+p_xml".into(), it.text.into()))));
    for id in document.members(element) {
        let Node { kind, name, value, .. } = &document.nodes[id];
        match kind {
            Kind::Text | Kind::Cdata if !value.trim().is_empty() => texts.push(Value::from(value.trim())),
            Kind::Element => members.push((name.to_string(), xml_value(document, id))),
            Kind::Attribute | Kind::Namespace => members.push((format!("+@{name}"), (**value).into())),
            Kind::Instruction => members.push((format!("+p_{name}"), (**value).into())),
            Kind::Doctype => members.push(("+directive".into(), value["<!".len()..value.len() - 1].into())),
            _ => {}
        }
    }
    if members.is_empty() {
        return one_or_list(texts);
    }
    // Members of one name become a list, at the place of the first.
    let (mut groups, mut places) = (Vec::new(), hashbrown::HashMap::new());
    for (name, value) in texts.into_iter().map(|text| ("+content".to_owned(), text)).chain(members) {
        let place = *places.entry(name.clone()).or_insert(groups.len());
        groups.extend((place == groups.len()).then(|| (name, Vec::new())));
        groups[place].1.push(value);
    }
    let entries = groups.into_iter().map(|(name, values)| (name.as_str().into(), one_or_list(values)));
    Object::from_entries(entries.collect()).into()
}

/// A scalar as XML text, which yq ends with no newline.
pub fn xml_text(text: &str) -> String {
    let escapes = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&#34;"), ("'", "&#39;"), ("\t", "&#x9;")];
    escapes.iter().fold(text.into(), |text, (plain, escaped)| text.replace(plain, escaped))
}

/// The dots in a key make nested mappings, or lists where a part is a number.
pub fn properties(text: &str) -> Result<Value, String> {
    let mut lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim_start);
    let (mut root, mut skipped) = (Value::from(Object::default()), 0);
    while let Some(first) = lines.next() {
        if first.is_empty() || first.starts_with(['#', '!']) {
            continue;
        }
        let (mut line, mut piece) = (first.to_owned(), first);
        while piece.bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1 {
            line.pop();
            piece = lines.next().unwrap_or_default();
            line.push_str(piece);
        }
        let mut rest = line.as_str();
        let key = property_text(&mut rest, &['=', ':', ' ', '\t'])?;
        rest = rest.trim_start();
        rest = rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start();
        *property_slot(&mut root, &key, &mut skipped).ok_or(format!("cannot set the property {key}"))? =
            property_text(&mut rest, &[])?.into();
    }
    Ok(root)
}

/// Decodes escapes up to one of `ends`.
fn property_text(rest: &mut &str, ends: &[char]) -> Result<String, &'static str> {
    let (mut out, mut characters) = (String::new(), rest.chars());
    while !characters.as_str().starts_with(ends)
        && let Some(character) = characters.next()
    {
        out.push(match (character == '\\').then(|| characters.next()).flatten() {
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some('f') => '\x0C',
            Some('u') => {
                let code = (0..4).try_fold(0, |code, _| Some(code * 16 + characters.next()?.to_digit(16)?));
                char::from_u32(code.ok_or("invalid unicode literal")?).unwrap_or(char::REPLACEMENT_CHARACTER)
            }
            other => other.unwrap_or(character),
        });
    }
    *rest = characters.as_str();
    Ok(out)
}

fn property_slot<'v>(mut value: &'v mut Value, key: &str, skipped: &mut usize) -> Option<&'v mut Value> {
    for (depth, part) in key.split('.').enumerate() {
        let index = part.parse::<u16>().ok().map(usize::from);
        if value.is_null() {
            *value = if index.is_some() { Vec::<Value>::new().into() } else { Object::default().into() };
        }
        value = match (value, index) {
            _ if depth > MAX_DEPTH => return None,
            (Value::Object(object), _) => std::rc::Rc::make_mut(object).slot(&part.into()),
            (Value::Array(items), Some(index)) => {
                *skipped = Some(*skipped + index.saturating_sub(items.len())).filter(|&total| total <= MAX_SKIPPED)?;
                let items = std::rc::Rc::make_mut(items);
                let length = items.len().max(index + 1);
                items.resize(length, Value::Null);
                items.get_mut(index)?
            }
            _ => return None,
        };
    }
    Some(value)
}
