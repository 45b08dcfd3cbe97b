//! Commits and tags, as text and as values.

use crate::date::parse_zone;
use crate::prelude::*;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Signature {
    pub name: String,
    pub email: String,
    pub time: Time,
}

impl Signature {
    pub fn parse(line: &str) -> Self {
        let (name, rest) = line.split_once('<').unwrap_or((line, ""));
        let (email, rest) = rest.split_once('>').unwrap_or((rest, ""));
        let mut words = rest.split_ascii_whitespace();
        let seconds = words.next().and_then(|word| word.parse().ok()).unwrap_or_default();
        let offset = words.next().and_then(parse_zone).unwrap_or_default();
        Self { name: name.trim().into(), email: email.into(), time: Time { seconds, offset } }
    }

    pub fn person(&self) -> String {
        format!("{} <{}>", self.name, self.email)
    }
}

impl std::fmt::Display for Signature {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {} {}", self.person(), self.time.seconds, self.time.zone())
    }
}

#[derive(Clone, Default)]
pub struct Commit {
    pub id: Id,
    pub tree: Id,
    pub parents: Vec<Id>,
    pub author: Signature,
    pub committer: Signature,
    pub message: String,
}

fn split_headers(text: &str) -> (impl Iterator<Item = (&str, &str)>, &str) {
    let (headers, message) = text.split_once("\n\n").unwrap_or((text, ""));
    (headers.lines().filter_map(|line| line.split_once(' ')), message)
}

impl Commit {
    pub fn parse(id: Id, data: &[u8]) -> Option<Self> {
        let text = text::decode(data);
        let (headers, message) = split_headers(&text);
        let mut commit = Self { id, message: message.into(), ..Self::default() };
        for (name, value) in headers {
            match name {
                "tree" => commit.tree = Id::parse(value)?,
                "parent" => commit.parents.push(Id::parse(value)?),
                "author" => commit.author = Signature::parse(value),
                "committer" => commit.committer = Signature::parse(value),
                _ => {}
            }
        }
        (commit.tree != Id::ZERO).then_some(commit)
    }

    pub fn to_text(&self) -> String {
        let parents: String = self.parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        format!("tree {}\n{parents}author {}\ncommitter {}\n\n{}", self.tree, self.author, self.committer, self.message)
    }

    pub fn subject(&self) -> String {
        split_message(&self.message).0
    }

    pub fn date(&self) -> i64 {
        self.committer.time.seconds
    }
}

/// The first paragraph on one line, and the rest.
pub fn split_message(message: &str) -> (String, &str) {
    let (mut subject, mut start, mut has_ended) = (Vec::new(), 0, false);
    for line in message.split_inclusive('\n') {
        match line.trim_ascii_end() {
            "" => has_ended = !subject.is_empty(),
            _ if has_ended => break,
            line => subject.push(line),
        }
        start += line.len();
    }
    (subject.join(" "), &message[start..])
}

#[derive(Default)]
pub struct Tag {
    pub target: Id,
    pub name: String,
    pub tagger: Option<Signature>,
    pub message: String,
}

impl Tag {
    pub fn parse(data: &[u8]) -> Self {
        let text = text::decode(data);
        let (headers, message) = split_headers(&text);
        let mut tag = Self { message: message.into(), ..Self::default() };
        for (name, value) in headers {
            match name {
                "object" => tag.target = Id::parse(value).unwrap_or_default(),
                "tag" => tag.name = value.into(),
                "tagger" => tag.tagger = Some(Signature::parse(value)),
                _ => {}
            }
        }
        tag
    }
}
