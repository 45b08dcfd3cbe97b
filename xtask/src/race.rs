//! Races Wardian against its peers and the real tools, all of which it installs under the target directory.

use std::env::{join_paths, split_paths, var_os};
use std::process::Command;

use crate::chores::{finish, workspace};
use crate::oracle::Oracle;
use crate::python::{Environment, target_directory};
use crate::{Result, node};

const PYTHON_PEERS: [&str; 2] = ["bashkit==0.20.3", "amla-sandbox==0.2.8"];
const NODE_PEER: &str = "just-bash@3.6.0";

/// `args` go to `bench/race.py`.
pub fn run(args: &[String]) -> Result {
    let (oracle, environment, peers) = (Oracle::find()?, Environment::prepare()?, target_directory()?.join("peers"));
    if !peers.join("node_modules").exists() {
        eprintln!("installing the peers into {}", peers.display());
        let install = ["pip", "install", "--quiet", "--target"];
        finish(environment.module("uv", &install).arg(peers.join("python")).args(PYTHON_PEERS))?;
        finish(node::npm(&["install", "--ignore-scripts", "--loglevel", "error", NODE_PEER, "--prefix"]).arg(&peers))?;
    }
    node::build_in_place()?;
    // So that no cell pays for compiling.
    finish(Command::new(target_directory()?.join("release/wardian")).arg("precompile"))?;
    let path = var_os("PATH").unwrap_or_default();
    let mut race = Command::new(environment.python());
    race.current_dir(workspace()).args(["-B", "bench/race.py"]).args(args);
    race.env("PATH", join_paths([oracle.bin].into_iter().chain(split_paths(&path)))?);
    race.env("PYTHONPATH", join_paths([workspace().join("python"), peers.join("python")])?);
    finish(race.env("NODE_PATH", peers.join("node_modules")))
}
