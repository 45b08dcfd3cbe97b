//! Reads, writes and judges the case files in `tests/cases`. `docs/testing.md` gives the format.

mod docs;
mod format;

use std::path::{Path, PathBuf};

pub use docs::console_examples;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CaseFile {
    /// The lines before the first case.
    pub header: Vec<String>,
    pub cases: Vec<Case>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Case {
    pub name: String,
    /// Its own `key: value` lines and comments.
    pub notes: Vec<String>,
    pub script: String,
    pub expected: Answer,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Answer {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub status: i32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    /// It failed, and is marked as known to.
    Gap,
    Failed(String),
}

impl CaseFile {
    pub fn load(path: &Path) -> Result<Self, String> {
        let text = std::fs::read_to_string(path).map_err(|error| error.to_string());
        text.and_then(|text| text.parse()).map_err(|error| format!("{}: {error}", path.display()))
    }

    /// A `key: value` line of the case, or else of the file.
    pub fn setting<'a>(&'a self, case: &'a Case, key: &str) -> Option<&'a str> {
        let mut lines = case.notes.iter().chain(&self.header);
        lines.find_map(|line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim()))
    }

    pub fn is_javascript(&self, case: &Case) -> bool {
        self.setting(case, "lang") == Some("js")
    }

    pub fn judge(&self, case: &Case, got: &Answer) -> Verdict {
        let want = &case.expected;
        let stderr_agrees = match self.setting(case, "stderr") {
            Some("loose") => got.stderr.is_empty() == want.stderr.is_empty(),
            _ => got.stderr == want.stderr,
        };
        let agrees = got.stdout == want.stdout && got.status == want.status && stderr_agrees;
        match (agrees, self.setting(case, "gap")) {
            (true, None) => Verdict::Passed,
            (false, Some(_)) => Verdict::Gap,
            (true, Some(_)) => Verdict::Failed(format!("=== {}\nnow passes: remove its `gap:` line\n", case.name)),
            (false, None) => Verdict::Failed(format!("{case}--- got\n{got}")),
        }
    }
}

/// The files with this extension at or under `path`, in order.
pub fn files_under(path: &Path, extension: &str) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else {
        return Vec::from_iter(path.extension().is_some_and(|found| found == extension).then(|| path.to_owned()));
    };
    let mut files: Vec<_> = entries.flatten().flat_map(|entry| files_under(&entry.path(), extension)).collect();
    files.sort();
    files
}
