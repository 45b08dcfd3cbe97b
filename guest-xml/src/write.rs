//! Writes nodes as libxml2 does.

use std::fmt::Write;

use crate::tree::{Document, Id, Kind};

pub struct Writer<'d> {
    pub document: &'d Document<'d>,
    /// One level of indentation, if elements are to be laid out.
    pub indent: Option<&'d str>,
    /// Characters above this are written as references.
    pub highest: char,
    pub keeps_cdata: bool,
    pub out: String,
}

impl Writer<'_> {
    pub fn whole(&mut self, encoding: Option<&str>) {
        let declaration = self.document.declaration;
        self.out.extend(["<?xml version=\"", declaration.map_or("1.0", |it| it.version), "\""]);
        self.out.extend(encoding.map(|name| format!(" encoding=\"{name}\"")));
        let standalone = declaration.and_then(|it| it.standalone);
        self.out.extend(standalone.map(|is| if is { " standalone=\"yes\"" } else { " standalone=\"no\"" }));
        self.out.push_str("?>\n");
        for child in self.document.children(0) {
            self.node(child, self.indent.map(|_| 0));
            self.out.push('\n');
        }
    }

    /// `level` is none inside mixed content, whose layout is part of its text.
    pub fn node(&mut self, id: Id, level: Option<usize>) {
        let node = &self.document.nodes[id];
        match node.kind {
            Kind::Root => self.whole(Some("UTF-8")),
            Kind::Element => self.element(id, level),
            Kind::Attribute | Kind::Namespace => {
                self.out.extend([" ", node.name, "=\""]);
                self.escaped(&node.value, true);
                self.out.push('"');
            }
            Kind::Cdata if self.keeps_cdata => self.out.extend(["<![CDATA[", &node.value, "]]>"]),
            Kind::Text | Kind::Cdata => self.escaped(&node.value, false),
            Kind::Comment => self.out.extend(["<!--", &node.value, "-->"]),
            Kind::Instruction => {
                self.out.extend(["<?", node.name, if node.value.is_empty() { "" } else { " " }, &node.value, "?>"]);
            }
            Kind::Doctype => self.out.push_str(&node.value),
        }
    }

    fn element(&mut self, id: Id, level: Option<usize>) {
        let (document, name) = (self.document, self.document.nodes[id].name);
        self.out.extend(["<", name]);
        for kind in [Kind::Namespace, Kind::Attribute] {
            document.in_tag(id).filter(|&it| document.nodes[it].kind == kind).for_each(|it| self.node(it, None));
        }
        if document.children(id).next().is_none() {
            return self.out.push_str("/>");
        }
        self.out.push('>');
        let level = level.filter(|_| !document.children(id).any(|child| document.nodes[child].is_text()));
        for child in document.children(id) {
            self.new_line(level.map(|level| level + 1));
            self.node(child, level.map(|level| level + 1));
        }
        self.new_line(level);
        self.out.extend(["</", name, ">"]);
    }

    fn new_line(&mut self, level: Option<usize>) {
        if let (Some(level), Some(indent)) = (level, self.indent) {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n(indent, level));
        }
    }

    fn escaped(&mut self, text: &str, is_attribute: bool) {
        for character in text.chars() {
            // Writing to a string cannot fail.
            _ = match character {
                '&' => self.out.write_str("&amp;"),
                '<' => self.out.write_str("&lt;"),
                '>' => self.out.write_str("&gt;"),
                '"' if is_attribute => self.out.write_str("&quot;"),
                '\n' | '\t' if is_attribute => write!(self.out, "&#{};", u32::from(character)),
                '\r' => self.out.write_str("&#13;"),
                _ if character > self.highest => write!(self.out, "&#x{:X};", u32::from(character)),
                _ => self.out.write_char(character),
            };
        }
    }
}

impl Document<'_> {
    /// Drops the white space that only lays elements out: that which follows no text among its siblings.
    pub fn drop_layout(&mut self) {
        let mut is_dropped = vec![false; self.nodes.len()];
        for parent in (0..self.nodes.len()).filter(|&id| self.nodes[id].kind == Kind::Element) {
            if self.children(parent).nth(1).is_none() || self.inherited(parent, "xml:space") == Some("preserve") {
                continue;
            }
            let is_words =
                |id: &Id| self.nodes[*id].kind == Kind::Text && !self.nodes[*id].value.trim_ascii().is_empty();
            let texts =
                self.children(parent).take_while(|id| !is_words(id)).filter(|&id| self.nodes[id].kind == Kind::Text);
            texts.for_each(|id| is_dropped[id] = true);
        }
        let mut kept_before = vec![0];
        kept_before.extend(is_dropped.iter().scan(0, |kept, is_dropped| {
            *kept += usize::from(!is_dropped);
            Some(*kept)
        }));
        let mut is_dropped = is_dropped.into_iter();
        self.nodes.retain_mut(|node| {
            (node.parent, node.end) = (kept_before[node.parent], kept_before[node.end]);
            is_dropped.next() == Some(false)
        });
    }
}
