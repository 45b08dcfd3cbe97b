//! Builds the tree from `xmlparser`'s tokens. No external entity is ever read.

use std::borrow::Cow;

use hashbrown::{HashMap, HashSet};
use xmlparser::{ElementEnd, EntityDefinition, StrSpan, Token, Tokenizer};

use crate::tree::{Declaration, Document, Id, Kind, Node};

const MAX_DEPTH: usize = 500;
const MAX_ENTITY_DEPTH: usize = 20;
/// Bytes that declared entities may add, besides a few times the document's own size.
const ENTITY_ALLOWANCE: usize = 1 << 20;
const PREDEFINED: [(&str, char); 5] = [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\'')];

#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    WellFormed,
    /// There may be any number of top elements, and a reference that is not known stays as it is.
    Lenient,
}

pub struct Problem {
    pub line: usize,
    pub message: String,
}

struct Builder<'t> {
    text: &'t str,
    strictness: Strictness,
    document: Document<'t>,
    /// The root, and the elements that are open.
    open: Vec<Id>,
    attributes: HashSet<&'t str>,
    entities: HashMap<&'t str, &'t str>,
    entity_allowance: usize,
    doctype_start: usize,
}

impl<'t> Document<'t> {
    /// Lines must end in LF alone.
    pub fn read(text: &'t str, strictness: Strictness) -> Result<Self, Problem> {
        let root = Node { kind: Kind::Root, name: "", value: "".into(), parent: 0, end: 0 };
        let mut builder = Builder {
            text,
            strictness,
            document: Document { nodes: vec![root], declaration: None },
            open: vec![0],
            attributes: HashSet::new(),
            entities: HashMap::new(),
            entity_allowance: ENTITY_ALLOWANCE.saturating_add(text.len().saturating_mul(4)),
            doctype_start: 0,
        };
        let at = |offset: usize| move |message| Problem { line: text[..offset].matches('\n').count() + 1, message };
        let mut tokens = Tokenizer::from(text);
        while let Some(token) = next_token(&mut tokens) {
            let token =
                token.map_err(|error| Problem { line: error.pos().row as usize, message: error.to_string() })?;
            builder.take(token).map_err(at(token.span().start()))?;
            if strictness == Strictness::Lenient && builder.open.len() == 1 && matches!(token, Token::ElementEnd { .. })
            {
                tokens = Tokenizer::from_fragment(text, token.span().end()..text.len());
            }
        }
        builder.finish().map_err(at(text.len()))
    }
}

/// Inlined, the tokenizer's many cases share the caller's variables, and each branch copies them all.
#[inline(never)]
fn next_token<'t>(tokens: &mut Tokenizer<'t>) -> Option<Result<Token<'t>, xmlparser::Error>> {
    tokens.next()
}

impl<'t> Builder<'t> {
    fn add(&mut self, kind: Kind, name: &'t str, value: impl Into<Cow<'t, str>>) -> Id {
        let (id, parent) = (self.document.nodes.len(), self.open.last().copied().unwrap_or(0));
        self.document.nodes.push(Node { kind, name, value: value.into(), parent, end: id + 1 });
        id
    }

    fn name(&self, prefix: StrSpan<'t>, local: StrSpan<'t>) -> &'t str {
        if prefix.is_empty() { local.as_str() } else { &self.text[prefix.start()..local.end()] }
    }

    fn take(&mut self, token: Token<'t>) -> Result<(), String> {
        match token {
            Token::Declaration { version, encoding, standalone, span } => {
                let text = span.as_str().trim_start_matches("<?xml").trim_end_matches("?>").trim_start();
                let (version, encoding) = (version.as_str(), encoding.map(|name| name.as_str()));
                self.document.declaration = Some(Declaration { text, version, encoding, standalone });
            }
            Token::ProcessingInstruction { target, content, .. } => {
                self.add(Kind::Instruction, target.as_str(), content.map_or("", |content| content.as_str()));
            }
            Token::Comment { text, .. } => _ = self.add(Kind::Comment, "", text.as_str()),
            Token::Cdata { text, .. } => _ = self.add(Kind::Cdata, "", text.as_str()),
            Token::EmptyDtd { span, .. } => _ = self.add(Kind::Doctype, "", span.as_str()),
            Token::DtdStart { span, .. } => self.doctype_start = span.start(),
            Token::DtdEnd { span } => _ = self.add(Kind::Doctype, "", &self.text[self.doctype_start..span.end()]),
            Token::EntityDeclaration { name, definition: EntityDefinition::EntityValue(value), .. } => {
                self.entities.entry(name.as_str()).or_insert(value.as_str());
            }
            Token::EntityDeclaration { .. } => {}
            Token::Text { text } if self.open.len() == 1 && !text.trim().is_empty() => {
                return Err("text outside any element".into());
            }
            Token::Text { text } => _ = self.decode(text.as_str(), 0).map(|text| self.add(Kind::Text, "", text))?,
            Token::ElementStart { .. } if self.open.len() > MAX_DEPTH => {
                return Err(format!("Excessive depth in document: {MAX_DEPTH}"));
            }
            Token::ElementStart { prefix, local, .. } => {
                let element = self.add(Kind::Element, self.name(prefix, local), "");
                self.open.push(element);
                self.attributes.clear();
            }
            Token::Attribute { prefix, local, value, .. } => {
                self.attribute(self.name(prefix, local), value.as_str())?
            }
            Token::ElementEnd { end: ElementEnd::Open, .. } => {}
            Token::ElementEnd { end, .. } => {
                let element = self.open.pop_if(|id| *id > 0).ok_or("an end tag has no start tag")?;
                let opened = self.document.nodes[element].name;
                if let ElementEnd::Close(prefix, local) = end
                    && self.name(prefix, local) != opened
                {
                    return Err(format!("Opening and ending tag mismatch: {opened} and {}", self.name(prefix, local)));
                }
                self.document.nodes[element].end = self.document.nodes.len();
            }
        }
        Ok(())
    }

    fn attribute(&mut self, name: &'t str, written: &'t str) -> Result<(), String> {
        let is_strict = self.strictness == Strictness::WellFormed;
        if !self.attributes.insert(name) && is_strict {
            return Err(format!("Attribute {name} redefined"));
        }
        let value = match is_strict && written.contains(['\n', '\t']) {
            true => self.decode(&written.replace(['\n', '\t'], " "), 0)?.into_owned().into(),
            false => self.decode(written, 0)?,
        };
        let is_namespace = name == "xmlns" || name.starts_with("xmlns:");
        self.add(if is_namespace { Kind::Namespace } else { Kind::Attribute }, name, value);
        Ok(())
    }

    fn decode<'a>(&mut self, text: &'a str, depth: usize) -> Result<Cow<'a, str>, String> {
        let Some((first, others)) = text.split_once('&') else { return Ok(text.into()) };
        let mut out = first.to_owned();
        for piece in others.split('&') {
            match piece.split_once(';') {
                Some((name, rest)) if let Some(character) = character(name) => {
                    out.extend([&*character.to_string(), rest])
                }
                _ if self.strictness == Strictness::Lenient => out.extend(["&", piece]),
                Some((name, rest)) if let Some(&value) = self.entities.get(name) => {
                    let left = self.entity_allowance.checked_sub(value.len() + 1).filter(|_| depth < MAX_ENTITY_DEPTH);
                    self.entity_allowance = left.ok_or("Maximum entity amplification factor exceeded")?;
                    if value.contains('<') {
                        return Err(format!("the entity '{name}' holds markup, which is not supported"));
                    }
                    out.extend([&*self.decode(value, depth + 1)?, rest]);
                }
                Some((name, _)) if !name.contains(char::is_whitespace) => {
                    return Err(format!("Entity '{name}' not defined"));
                }
                _ => return Err("a & must start a reference; write &amp;".into()),
            }
        }
        Ok(out.into())
    }

    fn finish(mut self) -> Result<Document<'t>, String> {
        if let [_, .., innermost] = self.open[..] {
            return Err(format!("Premature end of data in tag {}", self.document.nodes[innermost].name));
        }
        if self.strictness == Strictness::WellFormed
            && self.document.nodes.iter().all(|node| node.kind != Kind::Element)
        {
            return Err("Document is empty".into());
        }
        self.document.nodes[0].end = self.document.nodes.len();
        Ok(self.document)
    }
}

fn character(name: &str) -> Option<char> {
    let Some(code) = name.strip_prefix('#') else {
        return PREDEFINED.iter().find(|(known, _)| *known == name).map(|(_, character)| *character);
    };
    let code = code.strip_prefix('x').map_or_else(|| code.parse(), |digits| u32::from_str_radix(digits, 16));
    char::from_u32(code.ok()?).filter(xmlparser::XmlCharExt::is_xml_char)
}
