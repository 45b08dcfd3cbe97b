//! Builds the Node package in place, and tests and lints it.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX};
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::Result;
use crate::chores::{cargo, files_in, finish, workspace};
use crate::python::{self, target_directory};

pub const NATIVE: &str = "node/native";

pub fn npm(args: &[&str]) -> Command {
    let mut command = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
    command.current_dir(workspace()).args(args);
    command
}

/// The development tools of `package.json`.
pub fn install_tools() -> Result {
    let (stamp, wanted) =
        (workspace().join("node_modules/made-from"), fs::read(workspace().join("package-lock.json"))?);
    if fs::read(&stamp).ok().as_ref() != Some(&wanted) {
        finish(&mut npm(&["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel", "error"]))?;
        fs::write(stamp, wanted)?;
    }
    Ok(())
}

/// Puts the addon and the command that cargo left in `built` into the package, and compiles the TypeScript.
pub fn assemble(built: &Path) -> Result {
    let native = workspace().join(NATIVE);
    files_in(&native, "cwasm")?.into_iter().try_for_each(fs::remove_file)?;
    let command = format!("wardian{EXE_SUFFIX}");
    for (from, to) in [(&*format!("{DLL_PREFIX}wardian_node{DLL_SUFFIX}"), "wardian.node"), (&command, &command)] {
        // Removed first, since a running process may have the old one mapped.
        let _ = fs::remove_file(native.join(to));
        fs::copy(built.join(from), native.join(to))?;
    }
    finish(&mut npm(&["run", "--silent", "compile"]))
}

/// What npm runs when it installs the package from git. It has installed the development tools by then.
pub fn package() -> Result {
    finish(&mut cargo(&["build", "--release", "--locked", "--package", "wardian-node", "--package", "wardian-cli"]))?;
    let built = target_directory()?.join("release");
    assemble(&built)?;
    finish(Command::new(built.join("wardian")).args(["precompile", "--into"]).arg(workspace().join(NATIVE)))
}

pub fn build_in_place() -> Result {
    install_tools()?;
    // One build serves both, and a test hands a session from Node to Python.
    python::build_in_place()?;
    assemble(&target_directory()?.join("release"))
}

/// `args` go to `node --test`.
pub fn check(args: &[String]) -> Result {
    build_in_place()?;
    finish(&mut npm(&["run", "--silent", "lint"]))?;
    let tests = files_in(&workspace().join("node/test"), "js")?;
    let tests = tests.iter().filter(|path| path.to_string_lossy().ends_with(".test.js"));
    finish(Command::new("node").current_dir(workspace()).arg("--test").args(args).args(tests))
}
