//! Which tools, files and URLs bring which label.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use url::Url;
use wardian_capabilities::suggest::suggestion;
use wardian_capabilities::{HeldLabel, Pattern, ToolName, UrlScope};
use wardian_protocol::mount::Operation;

use super::Label;
use crate::mount::{Attached, folded, place_in_sandbox};
use crate::net::Network;
use crate::{Error, Result, Toolset};

/// A label's name, and its source in the embedder's own words. Nothing that a script chose is in it, since it is
/// shown to whoever approves a call.
pub(crate) type Brought<'a> = (&'a str, &'a str);

struct Source<T> {
    label: String,
    text: String,
    place: T,
}

impl<T> Source<T> {
    fn brought(&self) -> Brought<'_> {
        (&self.label, &self.text)
    }
}

/// A mount's point, and a folded path in it.
type Subtree = (Vec<u8>, PathBuf);

#[derive(Default)]
pub(crate) struct Sources {
    pub names: Vec<String>,
    tools: Vec<Source<Pattern>>,
    subtrees: Vec<Source<Subtree>>,
    urls: Vec<Source<UrlScope>>,
}

impl Sources {
    /// A source that nothing could come from is refused: it is most likely misspelt, and would leave data unlabelled.
    /// `may_come` says whether a pattern is for tools that are not known yet.
    pub fn new(
        labels: &[Label],
        tools: &Toolset,
        may_come: impl Fn(&str) -> bool,
        mounts: &[Arc<Attached>],
        network: &Network,
    ) -> Result<Self> {
        let mut sources = Self::default();
        for label in labels {
            let refuse = |why: String| Error::Config(format!("label {:?}: {why}", label.name));
            let is_plain = |c: char| c.is_alphanumeric() || "-_.:".contains(c);
            if label.name.is_empty() || label.name.len() > 64 || !label.name.chars().all(is_plain) {
                return Err(refuse("a name is up to 64 letters, digits and `-_.:`".into()));
            }
            if !sources.names.contains(&label.name) {
                sources.names.push(label.name.clone());
            }
            for text in &label.tools {
                let pattern = Pattern::new(text)?;
                if !may_come(text) && !tools.registered().any(|tool| pattern.matches(&tool.name)) {
                    let nearest = suggestion(&pattern.to_string(), tools.registered().map(|it| it.name.as_str()));
                    return Err(refuse(format!("no tool fits {text:?}{nearest}")));
                }
                sources.tools.push(source(label, text, pattern));
            }
            for text in &label.mounts {
                let path = place_in_sandbox(text).map_err(|why| refuse(format!("{text:?}: {why}")))?;
                let subtrees = subtrees_at(Path::new(&path), mounts);
                if subtrees.is_empty() {
                    return Err(refuse(format!("nothing is mounted at {text:?}")));
                }
                sources.subtrees.extend(subtrees.into_iter().map(|subtree| source(label, &path, subtree)));
            }
            for text in &label.urls {
                let scope = UrlScope::new(text)?;
                if !network.scopes().any(|rule| rule.may_contain(scope.base()) || scope.may_contain(rule.base())) {
                    return Err(refuse(format!("no network rule reaches {text:?}")));
                }
                sources.urls.push(source(label, text, scope));
            }
        }
        Ok(sources)
    }

    pub fn require_known<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<()> {
        names.into_iter().find(|name| !self.names.contains(name)).map_or(Ok(()), |name| Err(unknown(name, &self.names)))
    }

    /// A stored sandbox may be opened under other settings, whose ways out would not be closed by its labels.
    pub fn require_declared(&self, held: &[HeldLabel]) -> Result<()> {
        let Some(label) = held.iter().find(|label| !self.names.contains(&label.name)) else { return Ok(()) };
        let mend = "give the manifest that it ran under, or declare the label";
        Err(Error::Config(format!("the sandbox has {label}, which these settings do not declare; {mend}")))
    }

    pub fn of_tool(&self, tool: &ToolName) -> impl Iterator<Item = &str> {
        self.tools.iter().filter(|source| source.place.matches(tool)).map(|source| source.label.as_str())
    }

    pub fn of_url(&self, url: &Url) -> Vec<Brought<'_>> {
        self.urls.iter().filter(|source| source.place.may_contain(url)).map(Source::brought).collect()
    }

    /// Looking at a source's own name reveals nothing, and listing the directory above it does that.
    pub fn of_file(&self, point: &[u8], path: &[u8], operation: &Operation) -> Vec<Brought<'_>> {
        let is_touched = |subtree: &Path| {
            let path = fold(path);
            match operation {
                Operation::ReadEach(paths) => {
                    paths.split(|&byte| byte == 0).any(|path| fold(path).starts_with(subtree))
                }
                Operation::Stat => path.starts_with(subtree) && path != subtree,
                // It would go by another name from then on.
                Operation::Rename { to } => {
                    path.starts_with(subtree) || subtree.starts_with(&path) || fold(to).starts_with(subtree)
                }
                _ => path.starts_with(subtree),
            }
        };
        let here = self.subtrees.iter().filter(|source| source.place.0 == point);
        here.filter(|source| is_touched(&source.place.1)).map(Source::brought).collect()
    }

    /// For each label that has any, its sources.
    pub fn describe(&self) -> Vec<String> {
        let all = self.tools.iter().map(Source::brought).chain(self.subtrees.iter().map(Source::brought));
        let mut all = Vec::from_iter(all.chain(self.urls.iter().map(Source::brought)));
        all.dedup();
        let line = |name: &String| {
            let texts = Vec::from_iter(all.iter().filter(|(label, _)| label == name).map(|(_, text)| *text));
            (!texts.is_empty()).then(|| format!("Using {} gives the label {name:?}, for good.", texts.join(" or ")))
        };
        self.names.iter().filter_map(line).collect()
    }
}

pub(crate) fn unknown(name: &str, known: &[String]) -> Error {
    let nearest = suggestion(name, known.iter().map(String::as_str));
    Error::Config(format!("there is no label {name:?}; each must be declared, as in a [[label]] table{nearest}"))
}

fn source<T>(label: &Label, text: &str, place: T) -> Source<T> {
    Source { label: label.name.clone(), text: text.into(), place }
}

fn fold(path: &[u8]) -> PathBuf {
    folded(Path::new(&*String::from_utf8_lossy(path)))
}

/// What `path` stands for in each mount, and the same host files in any other mount that shows them.
fn subtrees_at(path: &Path, mounts: &[Arc<Attached>]) -> Vec<Subtree> {
    let part_of = |root: &Path, path: &Path| match path.strip_prefix(root) {
        Ok(rest) => Some(rest.to_owned()),
        Err(_) => root.starts_with(path).then(PathBuf::new),
    };
    let mut subtrees = Vec::new();
    for mount in mounts {
        let Some(rest) = part_of(Path::new(&*String::from_utf8_lossy(&mount.point.path)), path) else { continue };
        subtrees.push((mount.point.path.to_vec(), folded(&rest)));
        // The guest follows links by itself, so it asks for what they lead to.
        let Some(on_host) = mount.host_path.as_ref().map(|root| root.join(&rest)) else { continue };
        let on_host = on_host.canonicalize().unwrap_or(on_host);
        let alias = |other: &Arc<Attached>| {
            Some((other.point.path.to_vec(), folded(&part_of(other.host_path.as_ref()?, &on_host)?)))
        };
        subtrees.extend(mounts.iter().filter_map(alias));
    }
    subtrees.sort();
    subtrees.dedup();
    subtrees
}
