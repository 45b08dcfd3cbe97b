//! Rules in the style of `.gitignore`, for `rg` and `tree`.

use guest_toolkit::prelude::*;

use guest_text::glob::PathPattern;

pub struct Rule {
    pattern: PathPattern,
    /// Otherwise only the last name is matched.
    is_anchored: bool,
    pub is_negated: bool,
    only_directories: bool,
}

impl Rule {
    /// `None` for a pattern that is malformed.
    pub fn new(line: &[u8], ignore_case: bool) -> Option<Rule> {
        let glob = line.strip_prefix(b"!").unwrap_or(line);
        let trimmed = glob.strip_suffix(b"/").unwrap_or(glob);
        Some(Rule {
            pattern: PathPattern::new(trimmed.strip_prefix(b"/").unwrap_or(trimmed), ignore_case)?,
            is_anchored: trimmed.contains(&b'/'),
            is_negated: glob.len() < line.len(),
            only_directories: trimmed.len() < glob.len(),
        })
    }

    pub fn matches(&self, relative_path: &[u8], is_directory: bool) -> bool {
        let subject = if self.is_anchored { relative_path } else { path::basename(relative_path) };
        (is_directory || !self.only_directories) && self.pattern.matches(subject)
    }
}

/// The rules of the directories from the root down to the one being listed.
pub struct IgnoreFiles {
    /// In rising order of precedence.
    names: &'static [&'static str],
    /// Each directory's absolute path, ending in a slash, and its rules.
    levels: Vec<(Vec<u8>, Vec<Rule>)>,
}

impl IgnoreFiles {
    pub fn new(names: &'static [&'static str]) -> Self {
        IgnoreFiles { names, levels: Vec::new() }
    }

    /// Whether the last rule that matches an absolute path ignores it, if any matches.
    pub async fn verdict(&mut self, cx: &Context, path: &[u8], is_directory: bool) -> Option<bool> {
        self.levels.retain(|(directory, _)| path.starts_with(directory));
        for slash in memchr::memchr_iter(b'/', path).skip(self.levels.len()) {
            let mut rules = Vec::new();
            for file in self
                .names
                .iter()
                .map(|name| [&path[..=slash], name.as_bytes()].concat())
                .filter(|file| cx.stat(file).is_ok_and(|found| found.is_file()))
            {
                let text = cx.read_file(&file).await.unwrap_or_default();
                let lines =
                    text.lines().map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty() && !line.starts_with(b"#"));
                rules.extend(lines.filter_map(|line| Rule::new(line, false)));
            }
            self.levels.push((path[..=slash].to_vec(), rules));
        }
        let last_match = self.levels.iter().rev().find_map(|(directory, rules)| {
            rules.iter().rfind(|rule| rule.matches(&path[directory.len()..], is_directory))
        });
        last_match.map(|rule| !rule.is_negated)
    }
}
