//! The formats that yq reads into plain values: TOML, XML and properties.
use guest_jq::{Object, Value, json};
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

/// An element that is still open.
#[derive(Default)]
struct Element<'t> {
    name: &'t str,
    texts: Vec<Value>,
    members: Vec<(String, Value)>,
}

fn one_or_list(mut values: Vec<Value>) -> Value {
    if values.len() > 1 { values.into() } else { values.pop().unwrap_or_default() }
}

impl Element<'_> {
    fn add_text(&mut self, text: &str) {
        self.texts.extend(Some(text.trim()).filter(|text| !text.is_empty()).map(Value::from));
    }

    /// Members of one name become a list, at the place of the first.
    fn finish(self) -> Value {
        if self.members.is_empty() {
            return one_or_list(self.texts);
        }
        let (mut groups, mut places) = (Vec::new(), hashbrown::HashMap::new());
        for (name, value) in self.texts.into_iter().map(|text| ("+content".to_owned(), text)).chain(self.members) {
            let place = *places.entry(name.clone()).or_insert(groups.len());
            groups.extend((place == groups.len()).then(|| (name, Vec::new())));
            groups[place].1.push(value);
        }
        let entries = groups.into_iter().map(|(name, values)| (name.as_str().into(), one_or_list(values)));
        Object::from_entries(entries.collect()).into()
    }
}

/// Attributes are `+@name`, and text beside them or beside children is `+content`. Every scalar is text.
pub fn xml(text: &str) -> Result<Value, String> {
    let mut rest = text.trim_start_matches('\u{FEFF}');
    xml_document(&mut rest).map_err(|problem| {
        format!("XML syntax error on line {}: {problem}", text[..text.len() - rest.len()].matches('\n').count() + 1)
    })
}

fn until<'t>(rest: &mut &'t str, end: &str) -> Result<&'t str, &'static str> {
    let (before, after) = rest.split_once(end).ok_or("unexpected EOF")?;
    *rest = after;
    Ok(before)
}

fn eat(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

fn xml_name<'t>(rest: &mut &'t str) -> Result<&'t str, &'static str> {
    let (name, after) = rest.split_at(rest.find(|it: char| it.is_whitespace() || "/<>=?".contains(it)).unwrap_or(0));
    *rest = after.trim_start();
    if name.is_empty() { Err("expected a name") } else { Ok(name) }
}

fn xml_document<'t>(rest: &mut &'t str) -> Result<Value, &'static str> {
    let (mut current, mut above) = (Element::default(), Vec::<Element<'t>>::new());
    while let Ok(text) = until(rest, "<") {
        if above.is_empty() && !text.trim().is_empty() {
            return Err("text outside any element");
        }
        current.add_text(&decode_entities(text));
        let is_closed = if eat(rest, "!--") {
            until(rest, "-->")?;
            false
        } else if eat(rest, "![CDATA[") {
            current.add_text(until(rest, "]]>")?);
            false
        } else if eat(rest, "!") {
            let has_subset = rest.find(['[', '>']).is_some_and(|at| rest[at..].starts_with('['));
            let directive = if has_subset { format!("{}]", until(rest, "]>")?) } else { until(rest, ">")?.into() };
            current.members.push(("+directive".into(), directive.into()));
            false
        } else if eat(rest, "?") {
            current.members.push((format!("+p_{}", xml_name(rest)?), until(rest, "?>")?.into()));
            false
        } else if eat(rest, "/") {
            if until(rest, ">")?.trim_end() != current.name {
                return Err("an end tag does not match its start tag");
            }
            true
        } else if above.len() == MAX_DEPTH {
            return Err("nested too deeply");
        } else {
            above.push(std::mem::replace(&mut current, Element { name: xml_name(rest)?, ..Element::default() }));
            xml_attributes(rest, &mut current)?
        };
        if is_closed {
            let child = std::mem::replace(&mut current, above.pop().ok_or("unexpected end tag")?);
            current.members.push((child.name.into(), child.finish()));
        }
    }
    match (above.is_empty(), rest.trim().is_empty()) {
        (false, _) => Err("unexpected EOF"),
        (_, false) => Err("text outside any element"),
        _ => Ok(current.finish()),
    }
}

/// Reads to the end of a start tag, and says whether that closed the element too.
fn xml_attributes(rest: &mut &str, element: &mut Element) -> Result<bool, &'static str> {
    loop {
        if eat(rest, ">") {
            return Ok(false);
        } else if eat(rest, "/>") {
            return Ok(true);
        }
        let name = xml_name(rest)?;
        *rest = rest.strip_prefix('=').ok_or("an attribute has no value")?.trim_start();
        let quote = ["\"", "'"].into_iter().find(|quote| eat(rest, quote)).ok_or("an attribute is not quoted")?;
        element.members.push((format!("+@{name}"), decode_entities(until(rest, quote)?).into()));
        *rest = rest.trim_start();
    }
}

const ENTITIES: [(&str, char); 5] = [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\'')];

/// An unknown entity stays as it is.
fn decode_entities(text: &str) -> String {
    let character = |name: &str| match name.strip_prefix('#') {
        Some(code) => {
            let code = code.strip_prefix('x').map_or_else(|| code.parse(), |digits| u32::from_str_radix(digits, 16));
            char::from_u32(code.ok()?)
        }
        None => ENTITIES.iter().find(|(known, _)| *known == name).map(|(_, character)| *character),
    };
    let mut pieces = text.split('&');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let decoded = piece.split_once(';').and_then(|(name, rest)| Some((character(name)?, rest)));
        let (first, rest) = decoded.unwrap_or(('&', piece));
        out.push(first);
        out.push_str(rest);
    }
    out.replace("\r\n", "\n")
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
