//! What to run, and how.

use std::io::{Read, Write};
use std::str::FromStr;
use std::time::Duration;

use super::{Cancel, Input};
use crate::Error;

/// The language of a script.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// bash, with the GNU toolbox.
    #[default]
    Shell,
    /// JavaScript, as for Node, with top-level `await` and `return`. What is not JavaScript is read as TypeScript.
    JavaScript,
    /// TypeScript, whose types are taken out and not checked.
    TypeScript,
    /// Python 3.13, as in a notebook: its variables last from run to run. It needs the `python` feature.
    Python,
}

impl Language {
    /// Those that this build can run.
    pub const AVAILABLE: &[Self] = if cfg!(feature = "python") {
        &[Self::Shell, Self::JavaScript, Self::TypeScript, Self::Python]
    } else {
        &[Self::Shell, Self::JavaScript, Self::TypeScript]
    };

    /// `sh`, `js`, `ts` or `py`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Shell => "sh",
            Self::JavaScript => "js",
            Self::TypeScript => "ts",
            Self::Python => "py",
        }
    }

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Shell => "bash",
            Self::JavaScript => "JavaScript",
            Self::TypeScript => "TypeScript",
            Self::Python => "Python",
        }
    }

    pub(crate) fn on_the_wire(self) -> wardian_protocol::Language {
        match self {
            Self::Shell => wardian_protocol::Language::Shell,
            Self::JavaScript => wardian_protocol::Language::JavaScript,
            Self::TypeScript => wardian_protocol::Language::TypeScript,
            Self::Python => wardian_protocol::Language::Python,
        }
    }
}

impl FromStr for Language {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.to_ascii_lowercase().as_str() {
            "sh" | "bash" | "shell" => Ok(Self::Shell),
            "js" | "javascript" => Ok(Self::JavaScript),
            "ts" | "typescript" => Ok(Self::TypeScript),
            "py" | "python" | "python3" => Ok(Self::Python),
            _ => {
                let names: Vec<_> = Self::AVAILABLE.iter().map(|language| language.as_str()).collect();
                Err(Error::Config(format!("there is no language {name:?}; use one of {}", names.join(", "))))
            }
        }
    }
}

pub(crate) enum Work {
    Start { language: Language, code: Vec<u8> },
    Resume,
    Abort,
}

pub(crate) type Sink = Box<dyn Write + Send>;

/// A script and the options of its run. A plain string is a shell script with the defaults.
#[must_use]
pub struct Script {
    pub(crate) work: Work,
    pub(crate) name: Option<String>,
    pub(crate) args: Vec<Vec<u8>>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) stdin: Input,
    pub(crate) stdout: Option<Sink>,
    pub(crate) stderr: Option<Sink>,
    pub(crate) cancel: Option<Cancel>,
    pub(crate) record: Option<Sink>,
}

impl Script {
    fn of(work: Work) -> Self {
        let (name, args, timeout, stdin, stdout, stderr, cancel, record) = Default::default();
        Self { work, name, args, timeout, stdin, stdout, stderr, cancel, record }
    }

    /// A script in any language.
    pub fn new(language: Language, code: impl Into<Vec<u8>>) -> Self {
        Self::of(Work::Start { language, code: code.into() })
    }

    /// A bash script.
    pub fn sh(code: impl Into<Vec<u8>>) -> Self {
        Self::new(Language::Shell, code)
    }

    /// A JavaScript script.
    pub fn js(code: impl Into<Vec<u8>>) -> Self {
        Self::new(Language::JavaScript, code)
    }

    /// A Python script.
    pub fn py(code: impl Into<Vec<u8>>) -> Self {
        Self::new(Language::Python, code)
    }

    /// The rest of the run that is waiting for approval. It keeps its own standard input and the time it had left.
    pub fn resume() -> Self {
        Self::of(Work::Resume)
    }

    /// Names the script in `$0` and in messages.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Adds to `$@`, `process.argv` or `sys.argv`.
    pub fn args<A: Into<Vec<u8>>>(mut self, args: impl IntoIterator<Item = A>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Replaces the sandbox's time limit for this run.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Gives the script these bytes as its standard input, which is otherwise empty.
    pub fn stdin(mut self, data: impl Into<Vec<u8>>) -> Self {
        self.stdin = Input::from_bytes(data.into());
        self
    }

    /// Streams standard input from `reader`, which is read on another thread as the script asks.
    pub fn stdin_from(mut self, reader: impl Read + Send + 'static) -> Self {
        self.stdin = Input::from_reader(Box::new(reader));
        self
    }

    /// Streams standard output to `writer`, instead of keeping it in the [`Output`](crate::Output).
    ///
    /// The run waits for each write, and cannot be stopped during one. If one fails, it ends with status 141.
    pub fn stdout_to(mut self, writer: impl Write + Send + 'static) -> Self {
        self.stdout = Some(Box::new(writer));
        self
    }

    /// Like [`Script::stdout_to`], for standard error.
    pub fn stderr_to(mut self, writer: impl Write + Send + 'static) -> Self {
        self.stderr = Some(Box::new(writer));
        self
    }

    /// Lets another thread stop the run.
    pub fn cancel_with(mut self, cancel: &Cancel) -> Self {
        self.cancel = Some(cancel.clone());
        self
    }

    /// Writes a journal of the run to `writer`, for [`Engine::replay`](crate::Engine::replay). It
    /// holds all that the sandbox has seen.
    pub fn record_to(mut self, writer: impl Write + Send + 'static) -> Self {
        self.record = Some(Box::new(writer));
        self
    }

    pub(crate) fn abort() -> Self {
        Self::of(Work::Abort)
    }
}

impl From<&str> for Script {
    fn from(code: &str) -> Self {
        Self::sh(code)
    }
}

impl From<String> for Script {
    fn from(code: String) -> Self {
        Self::sh(code)
    }
}
