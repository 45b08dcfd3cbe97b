//! A hint for a run that failed because its script is in another language. It never changes how a script runs.

use guest_kernel::Process;
use wardian_protocol::{Language, Run};

/// Bytes at the start of a script that are looked at.
const REACH: usize = 2048;

const COMMANDS: &str = "apt awk cat cd chmod cp curl echo find git grep head jq ls mkdir mv node npm pip printf python \
    python3 rm sed sort sqlite3 tail tar tool touch wc";

/// The language that a line could only be in.
fn language_of(line: &str) -> Option<Language> {
    let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
    let has_quote = rest.contains(['\'', '"']);
    match word {
        "const" | "var" | "interface" => Some(Language::JavaScript),
        "async" if rest.starts_with("function") => Some(Language::JavaScript),
        "import" if has_quote => Some(Language::JavaScript),
        _ if word.starts_with("console.log(") => Some(Language::JavaScript),
        "import" if !rest.contains(['{', '*', '=']) => Some(Language::Python),
        "from" if rest.contains(" import ") => Some(Language::Python),
        "async" | "class" | "def" | "for" | "while" | "with" if line.ends_with(':') => Some(Language::Python),
        _ if word.starts_with("print(") => Some(Language::Python),
        "for" | "while" | "if" if line.contains("; do") || line.contains("; then") => Some(Language::Shell),
        _ if rest.starts_with(['=', '(', '+', ':']) || rest.starts_with("-=") => None,
        _ => COMMANDS.split(' ').any(|command| command == word).then_some(Language::Shell),
    }
}

/// By the first line that tells. After a quote that is left open or a here-document, lines may be another program's.
fn guess(script: &[u8]) -> Option<Language> {
    for line in String::from_utf8_lossy(script).lines() {
        let is_open = ['\'', '"', '`'].into_iter().any(|quote| line.matches(quote).count() % 2 == 1);
        let found = language_of(line.trim_end());
        if found.is_some() || is_open || line.contains("<<") || line.starts_with("/*") {
            return found;
        }
    }
    None
}

fn hint(script: &[u8], language: Language) -> Option<&'static str> {
    match (guess(script)?, language) {
        (Language::Shell, Language::Shell) | (Language::Python, Language::Python) => None,
        (Language::Shell, _) => Some("hint: this looks like bash; run it with lang \"sh\"\n"),
        (Language::Python, _) => Some("hint: this looks like Python; run it with lang \"py\"\n"),
        (_, Language::JavaScript | Language::TypeScript) => None,
        _ => Some("hint: this looks like JavaScript or TypeScript; run it with lang \"js\"\n"),
    }
}

/// What is kept of a run, to be read only if it fails.
pub struct Opening(Vec<u8>, Language);

impl Opening {
    pub fn of(run: &Run) -> Self {
        Self(run.script[..run.script.len().min(REACH)].to_vec(), run.language)
    }

    pub async fn hinting(self, process: Process, script: impl Future<Output = u8>) -> u8 {
        let status = script.await;
        if let 1..=127 = status
            && let (Some(hint), Ok(stderr)) = (hint(&self.0, self.1), process.file(2))
        {
            let _ = stderr.write_all(hint.as_bytes()).await;
        }
        status
    }
}
