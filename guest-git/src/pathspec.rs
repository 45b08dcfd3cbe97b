//! The patterns with which commands are limited to some paths.

use crate::prelude::*;

#[derive(Clone, Default)]
pub struct Pattern {
    pub original: String,
    /// From the top of the work tree.
    pub text: String,
    /// How much of the text has no wildcard.
    literal_length: usize,
    is_exclusion: bool,
    is_glob: bool,
    ignores_case: bool,
}

/// With no patterns, it matches everything.
#[derive(Clone, Default)]
pub struct Pathspec {
    pub included: Vec<Pattern>,
    excluded: Vec<Pattern>,
}

impl Pattern {
    fn parse(repo: &Repo, original: &str) -> Result<Self> {
        if original.is_empty() {
            fatal!("empty string is not a valid pathspec. please use . instead if you meant to match all paths");
        }
        let mut is_literal = env::get("GIT_LITERAL_PATHSPECS").is_some();
        let (magic, rest): (Vec<_>, _) = match original.strip_prefix(':').filter(|_| !is_literal) {
            None => (Vec::new(), original),
            Some(rest) => match rest.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
                Some((words, rest)) => (words.split(',').collect(), rest),
                None => {
                    let after = rest.trim_start_matches(['/', '!', '^']);
                    let words =
                        rest[..rest.len() - after.len()].chars().map(|it| if it == '/' { "top" } else { "exclude" });
                    (words.collect(), after.strip_prefix(':').unwrap_or(after))
                }
            },
        };
        if let Some(unknown) = magic.iter().find(|it| !["top", "exclude", "glob", "icase", "literal"].contains(it)) {
            fatal!("Invalid pathspec magic '{unknown}' in '{original}'");
        }
        is_literal |= magic.contains(&"literal");
        let mut text = if magic.contains(&"top") { path::normalize(rest) } else { repo.tracked_path(rest)? };
        if rest.ends_with('/') && !text.is_empty() {
            text.push('/');
        }
        let ignores_case = magic.contains(&"icase");
        if ignores_case {
            text.make_ascii_lowercase();
        }
        let fixed = if text.starts_with(&repo.prefix) { repo.prefix.len() } else { 0 };
        let literal_length = if is_literal { text.len() } else { fixed + glob::literal_length(&text[fixed..]) };
        let (is_exclusion, is_glob) = (magic.contains(&"exclude"), magic.contains(&"glob"));
        Ok(Self { original: original.into(), text, literal_length, is_exclusion, is_glob, ignores_case })
    }

    pub fn has_wildcard(&self) -> bool {
        self.literal_length < self.text.len()
    }

    pub fn matches(&self, path: &str) -> bool {
        let path = if self.ignores_case { &path.to_ascii_lowercase() } else { path };
        let (literal, wild) = self.text.split_at(self.literal_length);
        let start = literal.rfind('/').map_or(0, |slash| slash + 1);
        let fits = |rest| {
            if self.is_glob {
                glob::matches_path(&self.text[start..], &path[start..])
            } else {
                glob::matches(wild, rest)
            }
        };
        path::below(path, &self.text).is_some() || (self.has_wildcard() && path.strip_prefix(literal).is_some_and(fits))
    }

    fn may_match_inside(&self, directory: &str) -> bool {
        let literal = &self.text[..self.literal_length];
        self.ignores_case
            || path::below(literal, directory).is_some()
            || if self.has_wildcard() {
                directory.starts_with(literal)
            } else {
                path::below(directory, literal).is_some()
            }
    }
}

impl Pathspec {
    pub fn new(repo: &Repo, words: &[impl AsRef<str>]) -> Result<Self> {
        let patterns = words.iter().map(|word| Pattern::parse(repo, word.as_ref())).collect::<Result<Vec<_>>>()?;
        let (excluded, included) = patterns.into_iter().partition(|pattern| pattern.is_exclusion);
        Ok(Self { included, excluded })
    }

    /// From all the operands, and `--pathspec-from-file`.
    pub fn of_operands(repo: &Repo, args: &Args) -> Result<Self> {
        let Some(file) = args.value("pathspec-from-file") else { return Self::new(repo, &args.all_operands()) };
        let text = text::decode(&repo.read_user_file(file)?);
        Self::new(
            repo,
            &text.split_terminator(if args.has("pathspec-file-nul") { '\0' } else { '\n' }).collect::<Vec<_>>(),
        )
    }

    /// This path from the top, and all below it.
    pub fn literal(path: &str) -> Self {
        let pattern =
            Pattern { original: path.into(), text: path.into(), literal_length: path.len(), ..Pattern::default() };
        Self { included: vec![pattern], excluded: Vec::new() }
    }

    /// For commands that by default keep to the user's directory.
    pub fn or_here(self, repo: &Repo) -> Self {
        if self.included.is_empty() { Self { excluded: self.excluded, ..Self::literal(&repo.prefix) } } else { self }
    }

    pub fn is_empty(&self) -> bool {
        self.included.is_empty() && self.excluded.is_empty()
    }

    pub fn matches(&self, path: &str) -> bool {
        (self.included.is_empty() || self.included.iter().any(|pattern| pattern.matches(path)))
            && !self.excluded.iter().any(|pattern| pattern.matches(path))
    }

    pub fn may_match_inside(&self, directory: &str) -> bool {
        self.included.is_empty() || self.included.iter().any(|pattern| pattern.may_match_inside(directory))
    }

    /// The patterns that match none of these paths.
    pub fn unmatched<'a>(&self, paths: impl IntoIterator<Item = &'a String>) -> Vec<&Pattern> {
        let mut left: Vec<_> = self.included.iter().collect();
        for path in paths {
            left.retain(|pattern| !pattern.matches(path) && pattern.text.strip_suffix('/') != Some(path));
        }
        left
    }

    pub fn require_known<'a>(&self, paths: impl IntoIterator<Item = &'a String>) -> Result {
        let complaint =
            |it: &Pattern| format!("error: pathspec '{}' did not match any file(s) known to git", it.original);
        match self.unmatched(paths).into_iter().map(complaint).collect::<Vec<_>>() {
            complaints if complaints.is_empty() => Ok(()),
            complaints => fail!(1, "{}", complaints.join("\n")),
        }
    }
}
