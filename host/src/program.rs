//! The embedder's own WebAssembly commands.

use std::path::{Path, PathBuf};

use crate::engine::ProgramWasm;
use crate::{Error, Result};

const MAX_BYTES: u64 = 128 << 20;

/// A wasm32-wasip1 command that scripts can run by name. It runs inside the sandbox, with a script's own rights, and so
/// needs no grant. Cloning it is cheap.
#[derive(Clone)]
pub struct Program {
    pub(crate) name: String,
    pub(crate) wasm: ProgramWasm,
    /// A script that could write there could make the host compile what it liked.
    pub(crate) file: Option<PathBuf>,
}

impl Program {
    /// It is checked and compiled when a sandbox is first built with it.
    pub fn new(name: impl Into<String>, wasm: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), wasm: ProgramWasm::new(wasm.into(), false), file: None }
    }

    /// Like [`Program::new`], for a `.wasm` file.
    pub fn from_file(name: impl Into<String>, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        match path.metadata().map_err(Error::io(path))? {
            found if found.is_file() && found.len() <= MAX_BYTES => {
                let wasm = std::fs::read(path).map_err(Error::io(path))?;
                Ok(Self { file: Some(std::path::absolute(path).map_err(Error::io(path))?), ..Self::new(name, wasm) })
            }
            _ => Err(Error::Config(format!("{}: a program is a file of at most 128MiB", path.display()))),
        }
    }

    /// Compiles it, or says why it cannot be run.
    pub(crate) fn check(&self, engine: &crate::Engine) -> Result<()> {
        let refuse = |why: &str| Error::Config(format!("the program {:?} is refused: {why}", self.name));
        if !is_command_name(&self.name) {
            return Err(refuse("a name is up to 64 letters, digits and `_-.+`, and starts with a letter or digit"));
        }
        if !self.wasm.bytes().starts_with(b"\0asm\x01") {
            return Err(refuse("it is not a WebAssembly module; components and WASI 0.2 are not supported"));
        }
        engine.load_program(&self.wasm).map(drop).map_err(|why| refuse(&why))
    }
}

pub(crate) fn is_command_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.+".contains(c);
    name.len() <= 64 && name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(is_plain)
}

impl std::fmt::Debug for Program {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Program").field("name", &self.name).finish_non_exhaustive()
    }
}
