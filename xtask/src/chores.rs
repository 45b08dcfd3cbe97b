//! Builds, tests and measures, by calling cargo.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;

/// These need wasmtime, which is built once, for release. The rest are tested natively, with overflow checks.
const HOST_PACKAGES: [&str; 7] =
    ["fuzz-host", "wardian", "wardian-cli", "wardian-capabilities", "wardian-mcp", "wardian-node", "wardian-python"];

pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap_or(Path::new("."))
}

pub fn cargo(args: &[&str]) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // Build scripts watch some of what `cargo run` sets for this program, and would all run again.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_about_this_package)) {
        command.env_remove(name);
    }
    command.current_dir(workspace()).args(args);
    command
}

fn is_about_this_package(variable: &str) -> bool {
    variable.starts_with("CARGO_PKG_") || variable.starts_with("CARGO_MANIFEST_")
}

pub fn finish(command: &mut Command) -> Result {
    let words: Vec<_> = command.get_args().map(|word| word.to_string_lossy().into_owned()).collect();
    let program = Path::new(command.get_program()).file_name().unwrap_or_default().to_string_lossy().into_owned();
    if command.status()?.success() { Ok(()) } else { Err(format!("`{program} {}` failed", words.join(" ")).into()) }
}

pub fn files_in(directory: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let paths = directory.read_dir()?.flatten().map(|entry| entry.path());
    Ok(paths.filter(|path| path.extension() == Some(OsStr::new(extension))).collect())
}

pub fn each_with(flag: &'static str) -> impl Iterator<Item = &'static str> {
    HOST_PACKAGES.into_iter().flat_map(move |package| [flag, package])
}

pub fn build() -> Result {
    finish(&mut cargo(&["build", "--release", "--locked"]))
}

pub fn precompile() -> Result {
    finish(&mut cargo(&["run", "--release", "--locked", "--", "precompile"]))
}

pub fn test(args: &[String]) -> Result {
    finish(cargo(&["test", "--locked", "--workspace"]).args(each_with("--exclude")).args(args))?;
    finish(cargo(&["test", "--locked", "--release"]).args(each_with("--package")).args(args))?;
    if args.is_empty() {
        crate::python::check(&[])?;
        crate::node::check(&[])?;
    }
    Ok(())
}

/// In the same two halves as the tests, so that it reuses their build scripts and macros.
pub fn lint() -> Result {
    let clippy = || cargo(&["clippy", "--locked", "--all-targets"]);
    finish(&mut cargo(&["fmt", "--all", "--check"]))?;
    finish(clippy().arg("--workspace").args(each_with("--exclude")).args(["--", "-D", "warnings"]))?;
    finish(clippy().arg("--release").args(each_with("--package")).args(["--", "-D", "warnings"]))
}

pub fn bench(suite: &str, groups: &[String]) -> Result {
    build()?;
    let program =
        std::env::current_exe()?.ancestors().nth(2).ok_or("there is no target directory")?.join("release/wardian");
    let mut bench = cargo(&["bench", "--locked", "--bench", suite]);
    finish(bench.args(each_with("--package")).arg("--").args(groups).env("WARDIAN", program))
}
