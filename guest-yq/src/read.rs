//! Reads YAML into values, and remembers how each was written so that it can be written the same way.
use guest_jq::{Object, Text, Value, json};
use hashbrown::HashMap;
use saphyr_parser::{Event, Parser, ScalarStyle, Span, StrInput, Tag};

const MAX_DEPTH: usize = 500;
/// Aliases can make a few lines stand for terabytes. A file may expand to this many bytes, plus this multiple of its own.
const EXPANSION_ALLOWANCE: u64 = 8 << 20;
const EXPANSION_FACTOR: u64 = 64;
const BYTES_PER_VALUE: u64 = 16;

/// About what writing something out takes, with its aliases expanded.
#[derive(Clone, Copy, Default)]
struct Extent {
    values: u64,
    bytes: u64,
}

#[derive(Clone, Default, PartialEq)]
pub enum Style {
    #[default]
    Block,
    Flow,
    /// With the text as it stood.
    Plain(String),
    SingleQuoted,
    DoubleQuoted,
    Literal,
    Folded,
    Alias(String),
}

#[derive(Default)]
pub struct Node {
    pub value: Value,
    pub style: Style,
    pub anchor: Option<String>,
    pub tag: Option<String>,
    /// The comment lines above, and the comment at the end of the first line.
    pub head: Vec<String>,
    pub remark: Option<String>,
    /// In brackets or braces, the comment lines after the last entry.
    pub foot: Vec<String>,
    /// In a mapping, the key that leads here.
    pub key: Option<Box<Node>>,
    pub children: Vec<Node>,
}

#[derive(Default)]
pub struct Document {
    pub root: Node,
    pub has_marker: bool,
    /// The comment lines before `---`, and those after everything.
    pub head: Vec<String>,
    pub foot: Vec<String>,
}

/// What a plain scalar means, by YAML 1.2. Digits that a number would not print back, such as `0755`, stay text.
pub fn resolve(text: &str) -> Value {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    let in_radix =
        |prefix, radix| u64::from_str_radix(text.strip_prefix(prefix)?, radix).ok().map(|it| Value::from(it as f64));
    let number = match digits.as_bytes() {
        [b'0', b'x' | b'o', ..] => in_radix("0x", 16).or(in_radix("0o", 8)),
        [b'0', b'0'..=b'9', ..] => None,
        _ if digits.contains(['e', 'E']) && !digits.contains(['.', '-', '+']) => None,
        [b'0'..=b'9' | b'.', ..] => json::parse_one(text.as_bytes()).ok(),
        _ => None,
    };
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => number.unwrap_or_else(|| text.into()),
    }
}

struct Reader<'s> {
    parser: Parser<'s, StrInput<'s>>,
    lines: Vec<&'s str>,
    /// How many lines have had their comments taken.
    lines_done: usize,
    /// The line and column at which the last scalar ended.
    last_end: (usize, usize),
    /// Inside brackets or braces, the line and column up to which comments have been taken.
    flow_done: (usize, usize),
    anchors: HashMap<usize, (Value, Extent)>,
    /// Of all that has been read.
    extent: Extent,
    max_bytes: u64,
}

pub fn read(source: &str) -> Result<Vec<Document>, String> {
    read_strictly(source).or_else(|error| with_closers_indented(source).map_or(Err(error), |text| read_strictly(&text)))
}

/// People and yq put a `]` or `}` right under its key, where the standard and our parser want it further in.
fn with_closers_indented(source: &str) -> Option<String> {
    let mut text = source.to_owned();
    while let Some(error) = Parser::new_from_str(&text).find_map(Result::err) {
        let start: usize = text.split_inclusive('\n').take(error.marker().line().checked_sub(1)?).map(str::len).sum();
        if error.info() != "invalid indentation" || !text[start..].trim_start_matches(' ').starts_with([']', '}']) {
            break;
        }
        text.insert(start, ' ');
    }
    (text.len() > source.len()).then_some(text)
}

fn read_strictly(source: &str) -> Result<Vec<Document>, String> {
    let parser = Parser::new_from_str(source);
    let mut reader = Reader {
        parser,
        lines: source.lines().collect(),
        lines_done: 0,
        last_end: (1, 0),
        flow_done: (1, 0),
        anchors: HashMap::new(),
        extent: Extent::default(),
        max_bytes: EXPANSION_ALLOWANCE + EXPANSION_FACTOR * source.len() as u64,
    };
    let mut documents: Vec<Document> = Vec::new();
    loop {
        match reader.next()? {
            (Event::DocumentStart(has_marker), span) => {
                let comments = if has_marker { reader.comments_before(span.start.line()) } else { Vec::new() };
                let mut document = Document { has_marker, ..Document::default() };
                *documents.last_mut().map_or(&mut document.head, |previous| &mut previous.foot) = comments;
                let (event, span) = reader.next()?;
                document.root = reader.node(event, span, 0, false)?;
                documents.push(document);
            }
            (Event::StreamEnd, _) => {
                let foot = reader.comments_before(usize::MAX);
                documents.last_mut().into_iter().for_each(|last| last.foot.clone_from(&foot));
                return Ok(documents);
            }
            _ => {}
        }
    }
}

fn spell_tag(tag: &Tag) -> String {
    if tag.is_yaml_core_schema() { format!("!!{}", tag.suffix) } else { tag.to_string() }
}

impl<'s> Reader<'s> {
    fn next(&mut self) -> Result<(Event<'s>, Span), String> {
        let event = self.parser.next_event().ok_or("yaml: unexpected end")?;
        event.map_err(|error| format!("yaml: line {}: {}", error.marker().line(), error.info()))
    }

    /// The rest of a line, counted from 1.
    fn text_at(&self, line: usize, column: usize) -> &'s str {
        let text = self.lines.get(line.wrapping_sub(1)).copied().unwrap_or_default();
        &text[guest_text::utf8::offset_of(text.as_bytes(), column)..]
    }

    fn comments_before(&mut self, line: usize) -> Vec<String> {
        let end = line.saturating_sub(1).clamp(self.lines_done, self.lines.len());
        let lines = self.lines[std::mem::replace(&mut self.lines_done, end)..end].iter().map(|line| line.trim());
        lines.filter(|line| line.starts_with('#')).map(String::from).collect()
    }

    /// The comment after a place, if only punctuation, an anchor or a tag lies between.
    fn remark_after(&self, line: usize, column: usize) -> Option<String> {
        let (between, comment) = self.text_at(line, column).split_once('#')?;
        let is_filler =
            |word: &str| word.starts_with([':', '&', '!', '|', '>']) || word.chars().all(|it| "]}\"'".contains(it));
        between.split_whitespace().all(is_filler).then(|| format!("#{}", comment.trim_end()))
    }

    /// The comments in a flow collection up to `span`: one on the line of what came last, and the others.
    fn flow_comments_before(&mut self, span: Span) -> (Option<String>, Vec<String>) {
        let (start, end) = (self.flow_done, self.flow_done.max((span.start.line(), span.start.col())));
        self.flow_done = end;
        // No scalar is in between, and a comment runs to the end of a line, so the last line has none.
        let mut comments = (start.0..end.0).map(|line| {
            let text = self.text_at(line, if line == start.0 { start.1 } else { 0 });
            text.find('#').map(|at| text[at..].trim_end().to_owned())
        });
        (comments.next().flatten(), comments.flatten().collect())
    }

    /// Where a quoted scalar ends. Its span runs on over any comment.
    fn closing_quote(&self, span: Span) -> Option<(usize, usize)> {
        let places = |line| {
            let column = if line == span.start.line() { span.start.col() } else { 0 };
            self.text_at(line, column).chars().chain(['\n']).zip((column..).map(move |column| (line, column)))
        };
        let mut characters = (span.start.line()..=span.end.line()).flat_map(places).peekable();
        let (quote, _) = characters.next()?;
        loop {
            match characters.next()? {
                ('\\', _) if quote == '"' => _ = characters.next(),
                ('\'', _) if quote == '\'' && characters.next_if(|(next, _)| *next == quote).is_some() => {}
                (character, (line, column)) if character == quote => return Some((line, column + 1)),
                _ => {}
            }
        }
    }

    /// The parser numbers anchors, so the name is taken from the text since the last scalar.
    fn anchor_name(&self, span: Span) -> Option<String> {
        let (first_line, column) = self.last_end;
        let mut texts = (first_line..=span.start.line())
            .map(|line| self.text_at(line, if line == first_line { column } else { 0 }));
        let name = texts.find_map(|text| Some(text.split('#').next()?.split_once('&')?.1))?;
        name.split([' ', ',', ']', '}']).next().map(String::from)
    }

    fn node(&mut self, event: Event<'s>, span: Span, depth: usize, in_flow: bool) -> Result<Node, String> {
        if depth > MAX_DEPTH {
            return Err("yaml: nested too deeply".into());
        }
        let (anchor, tag) = match &event {
            Event::Scalar(_, _, anchor, tag) | Event::SequenceStart(anchor, tag) | Event::MappingStart(anchor, tag) => {
                (*anchor, tag.as_deref())
            }
            _ => (0, None),
        };
        let mut node = Node {
            anchor: (anchor > 0).then(|| self.anchor_name(span)).flatten(),
            tag: tag.map(spell_tag),
            ..Node::default()
        };
        let before = self.extent;
        self.extent.values += 1;
        self.extent.bytes += BYTES_PER_VALUE + if let Event::Scalar(text, ..) = &event { text.len() as u64 } else { 0 };
        let mut end = (span.end.line(), span.end.col());
        match event {
            Event::Scalar(text, style, ..) => {
                let is_text = style != ScalarStyle::Plain || node.tag.as_deref() == Some("!!str");
                node.value = if is_text { (*text).into() } else { resolve(&text) };
                node.style = match style {
                    ScalarStyle::Plain if span.start == span.end || text.is_empty() => {
                        return Ok(Node { style: Style::Plain(String::new()), ..node });
                    }
                    ScalarStyle::Plain => Style::Plain(text.into()),
                    ScalarStyle::SingleQuoted => Style::SingleQuoted,
                    ScalarStyle::DoubleQuoted => Style::DoubleQuoted,
                    ScalarStyle::Literal => Style::Literal,
                    ScalarStyle::Folded => Style::Folded,
                };
            }
            Event::Alias(anchor) => {
                let name = self.text_at(span.start.line(), span.start.col() + 1).split([' ', ',', ']', '}']).next();
                node.style = Style::Alias(name.unwrap_or_default().into());
                let (value, extent) =
                    self.anchors.get(&anchor).ok_or("yaml: an alias refers to a value that contains it")?;
                node.value = value.clone();
                self.extent.values += extent.values;
                // Each of its lines is indented further here.
                self.extent.bytes += extent.bytes + extent.values * depth as u64;
                if self.extent.bytes > self.max_bytes {
                    return Err(format!("yaml: line {}: document contains excessive aliasing", span.start.line()));
                }
            }
            _ => {
                let is_flow = in_flow || self.text_at(span.start.line(), span.start.col()).starts_with(['[', '{']);
                node.style = if is_flow { Style::Flow } else { Style::Block };
                self.flow_done = self.flow_done.max((span.start.line(), span.start.col()));
                let closer = self.children(&mut node, matches!(event, Event::MappingStart(..)), depth)?.start;
                end = (closer.line(), closer.col());
            }
        }
        if matches!(node.style, Style::SingleQuoted | Style::DoubleQuoted) {
            end = self.closing_quote(span).unwrap_or(end);
        }
        match node.style {
            Style::Literal | Style::Folded => {
                let is_past = self.text_at(end.0, 0).chars().take(end.1).all(|it| it == ' ');
                self.comments_before(end.0 + usize::from(!is_past));
            }
            Style::Block => {}
            _ if in_flow => (self.flow_done, self.last_end) = (self.flow_done.max(end), end),
            _ => {
                node.remark = self.remark_after(end.0, end.1);
                self.comments_before(end.0 + 1);
                self.last_end = (end.0, end.1);
            }
        }
        let extent = Extent { values: self.extent.values - before.values, bytes: self.extent.bytes - before.bytes };
        self.anchors.extend((anchor > 0).then(|| (anchor, (node.value.clone(), extent))));
        Ok(node)
    }

    /// Reads up to the end of a collection, and returns where that is.
    fn children(&mut self, parent: &mut Node, is_mapping: bool, depth: usize) -> Result<Span, String> {
        let in_flow = parent.style == Style::Flow;
        let end = loop {
            let (event, span) = self.next()?;
            let (remark, mut head) = if in_flow { self.flow_comments_before(span) } else { Default::default() };
            match parent.children.last_mut() {
                Some(previous) if in_flow => previous.remark = remark,
                _ => drop(head.splice(..0, remark)),
            }
            if matches!(event, Event::SequenceEnd | Event::MappingEnd) {
                parent.foot = head;
                break span;
            }
            if !in_flow {
                head = self.comments_before(span.start.line());
            }
            let mut child = self.node(event, span, depth + 1, in_flow)?;
            if is_mapping {
                let (event, span) = self.next()?;
                if in_flow {
                    let (remark, others) = self.flow_comments_before(span);
                    head.extend(remark.into_iter().chain(others));
                }
                let mut key = std::mem::replace(&mut child, self.node(event, span, depth + 1, in_flow)?);
                (child.remark, child.key) = (child.remark.or(key.remark.take()), Some(key.into()));
            }
            parent.children.push(Node { head, ..child });
        };
        parent.value = if is_mapping {
            mapping(&parent.children)
        } else {
            parent.children.iter().map(|it| it.value.clone()).collect()
        };
        Ok(end)
    }
}

impl Node {
    pub fn name(&self) -> Option<Text> {
        self.key
            .as_ref()
            .map(|key| if let Style::Plain(text) = &key.style { text.as_str().into() } else { key.value.to_text() })
    }

    /// For the value of `<<`, the members that it brings in.
    pub fn merged_members(&self) -> Option<impl Iterator<Item = &(Text, Value)>> {
        self.key.as_ref().filter(|key| matches!(&key.style, Style::Plain(text) if text == "<<"))?;
        let sources = self.value.as_array().unwrap_or(std::slice::from_ref(&self.value));
        Some(sources.iter().flat_map(|source| if let Value::Object(object) = source { object.entries() } else { &[] }))
    }
}

fn mapping(members: &[Node]) -> Value {
    let mut object = Object::default();
    for member in members {
        let Some(merged) = member.merged_members() else {
            object.insert(member.name().unwrap_or("".into()), member.value.clone());
            continue;
        };
        for (key, value) in merged {
            if object.get(key).is_none() {
                object.insert(key.clone(), value.clone());
            }
        }
    }
    object.into()
}
