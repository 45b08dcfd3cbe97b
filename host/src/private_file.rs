//! Files that hold what a guest saw, or code that the host runs, are for their owner alone.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use crate::{Error, Result};

/// Options that create a file with mode 0600.
pub(crate) fn options() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true);
    options
}

/// Makes a file that only its owner can read, as a recording or a key should be. A file that `may_replace` empties
/// keeps its permissions.
pub fn create_private_file(path: &Path, may_replace: bool) -> Result<File> {
    options().write(true).truncate(true).create_new(!may_replace).open(path).map_err(Error::io(path))
}

/// Replaces a file all at once with one that only its owner can read, and makes its directory if need be.
pub fn replace_private_file(path: &Path, content: &[u8]) -> Result<()> {
    path.parent().map_or(Ok(()), create_directory).map_err(Error::io(path))?;
    let draft = path.with_extension(format!("{}.new", std::process::id()));
    let mut file = create_private_file(&draft, true)?;
    let written = file.write_all(content).and_then(|()| file.sync_all());
    written.and_then(|()| std::fs::rename(&draft, path)).map_err(Error::io(path))
}

pub(crate) fn create_directory(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Where the command line keeps its sessions.
pub(crate) fn default_store() -> Option<std::path::PathBuf> {
    let variable = std::env::var_os(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_DATA_HOME" });
    let in_home = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };
    let data = variable
        .map(std::path::PathBuf::from)
        .filter(|path| path.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(in_home)));
    Some(data?.join("wardian/store.db"))
}

/// Where the tokens for remote MCP servers are kept.
pub(crate) fn logins() -> Option<std::path::PathBuf> {
    Some(default_store()?.with_file_name("logins"))
}
