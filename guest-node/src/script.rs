//! The main script of a process.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    /// The body of an async function if it compiles as one, else whatever else it can be.
    #[default]
    Detect,
    Module,
    /// `node -p`.
    Print,
    /// `node --check`.
    CheckOnly,
}

impl Format {
    pub fn of_file(path: &[u8]) -> Self {
        if path.ends_with(b".mjs") || path.ends_with(b".mts") { Self::Module } else { Self::Detect }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Detect => "detect",
            Self::Module => "module",
            Self::Print => "print",
            Self::CheckOnly => "check",
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Script {
    /// Absolute, whether or not there is such a file.
    pub file: String,
    pub source: String,
    pub format: Format,
    /// `process.argv`, less its first item.
    pub args: Vec<Vec<u8>>,
    /// Modules to load first.
    pub preloads: Vec<String>,
    /// The names and values of `--test-reporter` and its kin.
    pub test_options: Vec<(String, String)>,
    /// Otherwise it is read as TypeScript only if it is not JavaScript.
    pub is_typescript: bool,
    /// Whether it is the script of a run, and not that of a `node` command.
    pub is_whole_run: bool,
}

impl Script {
    pub fn new(file: &[u8], source: Vec<u8>) -> Self {
        let source = String::from_utf8(source).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into());
        let is_typescript = [&b".ts"[..], b".mts", b".cts"].iter().any(|extension| file.ends_with(extension));
        let file = String::from_utf8_lossy(file).into();
        Self { file, source: without_preamble(source), is_typescript, ..Self::default() }
    }
}

/// Drops a byte order mark, and turns a `#!` line into a comment.
pub fn without_preamble(mut source: String) -> String {
    if source.starts_with('\u{feff}') {
        source.remove(0);
    }
    if source.starts_with("#!") {
        source.replace_range(..2, "//");
    }
    source
}
