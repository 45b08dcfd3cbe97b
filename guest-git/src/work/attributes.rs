//! `.gitattributes`.

use std::cell::RefCell;

use super::ignore::Rule;
use crate::prelude::*;

/// Names with `set`, `unset`, `unspecified` or a value.
pub type Values = Vec<(String, String)>;
type Lines = Rc<[(Rule, Values)]>;
/// The files that bear on a directory and have any lines, each with its own directory, the weakest first.
type Stack = Rc<[(String, Lines)]>;

#[derive(Default)]
pub struct Attributes {
    directories: RefCell<HashMap<String, Stack>>,
    /// `info/attributes`, which is the strongest.
    own: std::cell::OnceCell<Lines>,
}

fn parse(text: &str) -> Lines {
    let value = |word: &str| match (word.strip_prefix('-'), word.strip_prefix('!'), word.split_once('=')) {
        (Some(name), ..) => (name.into(), "unset".into()),
        (_, Some(name), _) => (name.into(), "unspecified".into()),
        (.., Some((name, value))) => (name.into(), value.into()),
        _ => (word.into(), "set".into()),
    };
    let line = |line: &str| {
        let plain = || line.split_once([' ', '\t']).map(|(pattern, rest)| (pattern.into(), rest.into()));
        let (pattern, rest) = text::unquote(line).or_else(plain).filter(|_| !line.starts_with('#'))?;
        let words = rest
            .split_whitespace()
            .flat_map(|it| if it == "binary" { vec![it, "-diff", "-merge", "-text"] } else { vec![it] });
        Some((Rule::new(&pattern, String::new()), words.map(value).collect()))
    };
    text.lines().map(str::trim).filter_map(line).collect()
}

fn read(file: &str) -> Lines {
    parse(&disk::read_text(file).unwrap_or_default())
}

impl Attributes {
    fn files_for(&self, repo: &Repo, directory: &str) -> Stack {
        if let Some(known) = self.directories.borrow().get(directory) {
            return known.clone();
        }
        let user = || repo.config.path("core.attributesfile").unwrap_or_else(|| env::user_file("attributes"));
        let mut files = match directory {
            "" => vec![(String::new(), read(&user()))],
            _ => self.files_for(repo, path::parent(directory)).to_vec(),
        };
        files.push((directory.into(), read(&path::join(directory, ".gitattributes"))));
        files.retain(|(_, lines)| !lines.is_empty());
        self.directories.borrow_mut().entry(directory.into()).or_insert(files.into()).clone()
    }

    /// For when the files have changed.
    pub fn forget(&self) {
        self.directories.take();
    }
}

pub fn all(repo: &Repo, path: &str) -> Values {
    let mut values = Values::new();
    if !repo.exists() {
        return values;
    }
    let own = repo.attributes.own.get_or_init(|| read(&repo.shared_file("info/attributes")));
    let (path, is_directory) = (path.trim_end_matches('/'), path.ends_with('/'));
    let files = repo.attributes.files_for(repo, path::parent(path));
    for (directory, lines) in files.iter().map(|(directory, lines)| (directory.as_str(), lines)).chain([("", own)]) {
        let inner = path::below(path, directory).unwrap_or(path);
        for (name, value) in lines.iter().filter(|(rule, _)| rule.matches(inner, is_directory)).flat_map(|(_, it)| it) {
            match values.iter_mut().find(|(known, _)| known == name) {
                Some((_, old)) => old.clone_from(value),
                None => values.push((name.clone(), value.clone())),
            }
        }
    }
    values.retain(|(_, value)| value != "unspecified");
    values
}

pub fn find<'a>(values: &'a Values, name: &str) -> Option<&'a str> {
    values.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
}

pub fn get(repo: &Repo, path: &str, name: &str) -> Option<String> {
    find(&all(repo, path), name).map(String::from)
}
