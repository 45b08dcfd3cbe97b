//! A document's nodes, in one list in document order, so that a subtree is a range.

use std::borrow::Cow;

pub type Id = usize;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Root,
    Element,
    /// It comes straight after its element, before the children.
    Attribute,
    /// An `xmlns` attribute.
    Namespace,
    Text,
    Cdata,
    Comment,
    Instruction,
    /// Its value is all of its text.
    Doctype,
}

pub struct Node<'t> {
    pub kind: Kind,
    /// With any prefix.
    pub name: &'t str,
    pub value: Cow<'t, str>,
    pub parent: Id,
    /// The first node after it and its descendants.
    pub end: Id,
}

/// What `<?xml ...?>` says.
#[derive(Clone, Copy)]
pub struct Declaration<'t> {
    /// Between the name and `?>`.
    pub text: &'t str,
    pub version: &'t str,
    pub encoding: Option<&'t str>,
    pub standalone: Option<bool>,
}

pub struct Document<'t> {
    /// The root is the first.
    pub nodes: Vec<Node<'t>>,
    pub declaration: Option<Declaration<'t>>,
}

impl Node<'_> {
    pub fn is_in_tag(&self) -> bool {
        matches!(self.kind, Kind::Attribute | Kind::Namespace)
    }

    pub fn is_text(&self) -> bool {
        matches!(self.kind, Kind::Text | Kind::Cdata)
    }

    /// The prefix, which may be empty, and the local name.
    pub fn split_name(&self) -> (&str, &str) {
        self.name.split_once(':').unwrap_or(("", self.name))
    }
}

impl Document<'_> {
    /// Attributes and namespaces, and then children.
    pub fn members(&self, parent: Id) -> impl Iterator<Item = Id> {
        let is_inside = move |id: &Id| *id < self.nodes[parent].end;
        std::iter::successors(Some(parent + 1).filter(is_inside), move |&id| Some(self.nodes[id].end).filter(is_inside))
    }

    pub fn children(&self, parent: Id) -> impl Iterator<Item = Id> {
        self.members(parent).filter(|&id| !self.nodes[id].is_in_tag())
    }

    /// Attributes and namespaces.
    pub fn in_tag(&self, element: Id) -> impl Iterator<Item = Id> {
        self.members(element).take_while(|&id| self.nodes[id].is_in_tag())
    }

    /// The node itself, and then each above it.
    pub fn lineage(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |&id| (id > 0).then(|| self.nodes[id].parent))
    }

    /// The value of the attribute `name` on a node or the nearest ancestor that has it.
    pub fn inherited(&self, id: Id, name: &str) -> Option<&str> {
        let mut attributes = self.lineage(id).flat_map(|above| self.in_tag(above)).map(|id| &self.nodes[id]);
        attributes.find(|attribute| attribute.name == name).map(|attribute| &*attribute.value)
    }

    /// Empty for a node in no namespace.
    pub fn namespace(&self, id: Id) -> &str {
        match (self.nodes[id].kind, self.nodes[id].split_name().0) {
            (Kind::Element, "") => self.inherited(id, "xmlns"),
            (_, "") => None,
            (_, "xml") => Some("http://www.w3.org/XML/1998/namespace"),
            (_, prefix) => self.inherited(id, &format!("xmlns:{prefix}")),
        }
        .unwrap_or_default()
    }

    /// XPath's string-value.
    pub fn text(&self, id: Id) -> Cow<'_, str> {
        let node = &self.nodes[id];
        if !matches!(node.kind, Kind::Root | Kind::Element) {
            return Cow::Borrowed(&node.value);
        }
        self.nodes[id..node.end].iter().filter(|node| node.is_text()).map(|node| &*node.value).collect()
    }
}
