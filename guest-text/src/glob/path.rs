//! Patterns for whole paths, as in `.gitignore`: `**` stands for any directories, and `{a,b}` for either.

use super::{Options, Pattern};

type Texts = Vec<Vec<u8>>;

/// Braces multiply, so their number is bounded.
const MAX_ALTERNATIVES: usize = 1024;

#[derive(Clone, Debug)]
enum Component {
    Name(Pattern),
    /// `**`
    Any,
}

#[derive(Clone, Debug)]
pub struct PathPattern {
    alternatives: Vec<Vec<Component>>,
}

impl PathPattern {
    /// `None` if a brace or bracket is not closed, or there are too many alternatives.
    pub fn new(pattern: &[u8], ignore_case: bool) -> Option<Self> {
        let options = Options { ignore_case, ..Options::default() };
        let component = |name: &[u8]| match name {
            b"**" => Component::Any,
            _ => Component::Name(Pattern::new(name, options)),
        };
        let components = |text: &Vec<u8>| text.split(|&byte| byte == b'/').map(component).collect();
        Some(Self { alternatives: without_braces(pattern)?.iter().map(components).collect() })
    }

    pub fn matches(&self, path: &[u8]) -> bool {
        self.alternatives.iter().any(|components| matches(components, path))
    }
}

/// The first name of a path, and the rest if there is any.
fn split_first(path: &[u8]) -> (&[u8], Option<&[u8]>) {
    memchr::memchr(b'/', path).map_or((path, None), |slash| (&path[..slash], Some(&path[slash + 1..])))
}

/// On a mismatch only the latest `**` takes one more name, which is enough.
fn matches(mut components: &[Component], path: &[u8]) -> bool {
    let (mut rest, mut retry) = (Some(path), None);
    loop {
        match (components, rest.map(split_first)) {
            ([], None) | ([Component::Any], Some(_)) => return true,
            ([Component::Any, later @ ..], Some((_, after))) => {
                retry = after.map(|after| (components, after));
                components = later;
            }
            ([Component::Name(pattern), later @ ..], Some((name, after))) if pattern.matches(name) => {
                (components, rest) = (later, after);
            }
            _ => match retry.take() {
                Some((from, after)) => (components, rest) = (from, Some(after)),
                None => return false,
            },
        }
    }
}

fn without_braces(mut pattern: &[u8]) -> Option<Texts> {
    // For each open brace, the texts from before it, and those of its finished alternatives.
    let mut open: Vec<(Texts, Texts)> = Vec::new();
    let mut texts = vec![Vec::new()];
    while !pattern.is_empty() {
        let length = match pattern {
            [b'\\', _, ..] => 2,
            [b'[', _, inside @ ..] => memchr::memchr(b']', inside)? + 3,
            _ => 1,
        };
        match (pattern.split_off(..length)?, open.last_mut()) {
            (b"{", _) => open.push((texts.clone(), Vec::new())),
            (b",", Some((before, finished))) => finished.extend(std::mem::replace(&mut texts, before.clone())),
            (b"}", Some(_)) => texts.extend(open.pop()?.1),
            (piece, _) => texts.iter_mut().for_each(|text| text.extend_from_slice(piece)),
        }
        let waiting = open.last().map_or(0, |(_, finished)| finished.len());
        (texts.len() + waiting + open.len() <= MAX_ALTERNATIVES).then_some(())?;
    }
    open.is_empty().then_some(texts)
}
