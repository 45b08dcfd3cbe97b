//! Builds the bundled programs, with the recipes in `programs`, and lists them for the library to embed.

use std::env;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, announce, toolchain, watch};

const NAMES: &[&str] = if cfg!(feature = "python") { &["python3", "sqlite3"] } else { &["sqlite3"] };

/// Gives the directory that holds them.
pub fn find_or_build(package: &Path, out: &Path) -> Result<PathBuf> {
    println!("cargo::rerun-if-env-changed=WARDIAN_PROGRAMS");
    let given = env::var_os("WARDIAN_PROGRAMS").map(PathBuf::from);
    match given.or_else(|| Some(package.join("programs")).filter(|packaged| packaged.exists())) {
        Some(directory) => {
            watch(&directory);
            Ok(directory)
        }
        None => build(&package.with_file_name("programs"), out),
    }
}

pub fn embed(directory: &Path, out: &Path) -> Result {
    let mut table = String::from("&[\n");
    let paths = NAMES.iter().map(|&name| (name, directory.join(format!("{name}.wasm"))));
    for (name, path) in [("node", out.join("node.wasm")), ("git", out.join("git.wasm"))].into_iter().chain(paths) {
        let bytes = std::fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
        writeln!(table, "    ({name:?}, include_bytes!({path:?}), &{:?}),", blake3::hash(&bytes).as_bytes())?;
    }
    Ok(std::fs::write(out.join("programs.rs"), table + "]\n")?)
}

fn build(recipes: &Path, out: &Path) -> Result<PathBuf> {
    if !recipes.exists() {
        return Err("the programs' source is not here; set WARDIAN_PROGRAMS to a directory of built ones".into());
    }
    watch(recipes);
    announce("Building", &format!("{} for WebAssembly, which takes minutes the first time", NAMES.join(" and ")));
    let (cache, built) = (toolchain::cache_directory(out), out.join("programs"));
    let mut command = Command::new(toolchain::PYTHON);
    command.current_dir(recipes).args(["-B", "-m", "recipes"]).env_remove("PYTHONPATH");
    command.arg("--zig").arg(toolchain::fetch_zig(out)?).arg("--libc").arg(toolchain::install_target()?);
    command.arg("--cache").arg(cache.join("programs")).arg("--out").arg(&built).args(NAMES);
    if toolchain::succeeds(&mut command) { Ok(built) } else { Err("a program did not build, as shown above".into()) }
}
