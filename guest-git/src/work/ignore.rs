//! `.gitignore` and its relatives.

use crate::prelude::*;

/// A pattern as ignore and attribute files write them.
pub struct Rule {
    pattern: String,
    pub is_negated: bool,
    is_for_directories: bool,
    /// Whether it is for a path from its file's directory, and not for a name at any depth.
    is_anchored: bool,
    /// `FILE:LINE:PATTERN`.
    pub origin: String,
}

impl Rule {
    pub fn new(text: &str, origin: String) -> Self {
        let pattern = text.strip_prefix('!').unwrap_or(text);
        let bare = pattern.strip_suffix('/').unwrap_or(pattern);
        Self {
            pattern: bare.strip_prefix('/').unwrap_or(bare).into(),
            is_negated: text.starts_with('!'),
            is_for_directories: pattern.ends_with('/'),
            is_anchored: bare.contains('/'),
            origin,
        }
    }

    /// `path` starts at the directory of the rule's file.
    pub fn matches(&self, path: &str, is_directory: bool) -> bool {
        (is_directory || !self.is_for_directories)
            && glob::matches_path(&self.pattern, if self.is_anchored { path } else { path::name(path) })
    }
}

fn read_rules(file: &str, shown: &str) -> Vec<Rule> {
    let text = disk::read_text(file).unwrap_or_default();
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    let rule = |(line, number): (&str, usize)| {
        let trimmed = line.trim_end_matches(' ');
        let line = if trimmed.ends_with('\\') { line.get(..=trimmed.len()).unwrap_or(line) } else { trimmed };
        (!line.is_empty() && !line.starts_with('#')).then(|| Rule::new(line, format!("{shown}:{number}:{line}")))
    };
    lines.filter_map(rule).collect()
}

/// By default it ignores nothing.
#[derive(Default)]
pub struct Ignores {
    /// From the command line. These come before all others.
    given: Vec<Rule>,
    /// By directory. `None` if `.gitignore` files do not count.
    directories: Option<HashMap<String, Vec<Rule>>>,
    general: Vec<Rule>,
}

impl Ignores {
    pub fn standard(repo: &Repo) -> Self {
        let user = repo.config.path("core.excludesfile").unwrap_or_else(|| env::user_file("ignore"));
        let files = [user, repo.shared_file("info/exclude")];
        let general = files.iter().flat_map(|file| read_rules(file, &repo.shown_file(file))).collect();
        Self { given: Vec::new(), directories: Some(HashMap::new()), general }
    }

    pub fn add(&mut self, pattern: &str) {
        self.given.push(Rule::new(pattern, String::new()));
    }

    pub fn add_file(&mut self, file: &str) {
        self.general.extend(read_rules(file, file));
    }

    /// The rule that decides, whatever holds for the directories above.
    fn own_rule(&mut self, path: &str, is_directory: bool) -> Option<&Rule> {
        let above = || path::ancestors(path).rev().chain([""]);
        if let Some(directories) = &mut self.directories {
            for directory in above() {
                if !directories.contains_key(directory) {
                    let file = path::join(directory, ".gitignore");
                    directories.insert(directory.into(), read_rules(&file, &file));
                }
            }
        }
        let nested = above().filter_map(|it| Some((self.directories.as_ref()?.get(it)?, path::below(path, it)?)));
        let mut lists = [(&self.given, path)].into_iter().chain(nested).chain([(&self.general, path)]);
        lists.find_map(|(rules, path)| rules.iter().rfind(|rule| rule.matches(path, is_directory)))
    }

    /// For a walk, which knows that the directories above are not ignored.
    pub fn ignores_itself(&mut self, path: &str, is_directory: bool) -> bool {
        self.own_rule(path, is_directory).is_some_and(|rule| !rule.is_negated)
    }

    pub fn rule(&mut self, path: &str, is_directory: bool) -> Option<&Rule> {
        match path::ancestors(path).find(|directory| self.ignores_itself(directory, true)) {
            Some(directory) => self.own_rule(directory, true),
            None => self.own_rule(path, is_directory),
        }
    }

    pub fn ignores(&mut self, path: &str, is_directory: bool) -> bool {
        self.rule(path, is_directory).is_some_and(|rule| !rule.is_negated)
    }
}
