//! Runs `bench/sweep.py`, with the real tools first in its path.

use std::env::{join_paths, split_paths, var_os};
use std::process::Command;

use crate::Result;
use crate::chores::{build, finish, workspace};
use crate::oracle::Oracle;
use crate::python::target_directory;

/// `args` go to the script. Unless they name a program, the `wardian` command is built and timed.
pub fn run(args: &[String]) -> Result {
    let oracle = Oracle::find()?;
    let mut sweep = Command::new(oracle.bin.join("python3"));
    sweep.arg("-B").arg(workspace().join("bench/sweep.py")).args(args);
    if !args.iter().any(|arg| arg.starts_with("--program")) {
        build()?;
        sweep.arg("--program").arg(target_directory()?.join("release/wardian"));
    }
    let path = var_os("PATH").unwrap_or_default();
    finish(sweep.env("PATH", join_paths([oracle.bin].into_iter().chain(split_paths(&path)))?))
}
