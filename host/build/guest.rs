//! Builds the guest, node and git from the workspace, with a nested cargo.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::toolchain::{self, TARGET};
use crate::{Result, announce, watch};

/// The stack comes first in memory, so that overflowing it traps. Its size is `STACK_BYTES` in the protocol.
const RUSTFLAGS: [&str; 2] = ["-Ctarget-feature=+simd128", "-Clink-arg=-zstack-size=4194304"];

/// Settings meant for the outer build, which would break this one or make it differ.
const INHERITED: [&str; 10] = [
    "RUSTFLAGS",
    "RUSTC_WRAPPER",
    "RUSTC_WORKSPACE_WRAPPER",
    "CARGO_BUILD_TARGET",
    "CARGO_BUILD_BUILD_DIR",
    "CARGO_TARGET_DIR",
    "CLIPPY_ARGS",
    "CC",
    "CFLAGS",
    "AR",
];

/// Each process pays for its stack. The last of two such flags counts.
const NODE_FLAGS: [&str; 1] = ["-Clink-arg=-zstack-size=2097152"];

const GIT_FLAGS: [&str; 1] = ["-Clink-arg=-zstack-size=1048576"];

/// Gives the paths of the guest, of node and of git.
pub fn build(workspace: &Path, out: &Path) -> Result<[PathBuf; 3]> {
    if !workspace.join("guest/Cargo.toml").exists() {
        return Err(
            "its source is not here; set WARDIAN_GUEST_WASM to a built guest.wasm, with node.wasm and git.wasm beside it".into(),
        );
    }
    watch_sources(workspace)?;
    let target_dir = shared_target_dir(out).join("guest");
    toolchain::install_target()?;
    Ok([
        build_module(workspace, &target_dir, "guest", None, &[])?,
        build_module(workspace, &target_dir, "guest-js", None, &NODE_FLAGS)?,
        build_module(workspace, &target_dir, "guest-git", Some("git"), &GIT_FLAGS)?,
    ])
}

/// Builds the package's `binary`, or else its library.
fn build_module(
    workspace: &Path,
    target_dir: &Path,
    package: &str,
    binary: Option<&str>,
    flags: &[&str],
) -> Result<PathBuf> {
    announce("Building", &format!("{package} for WebAssembly, which can take minutes"));
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(workspace).args(["rustc", "--locked", "--package", package]);
    cargo.args(binary.map_or(vec!["--lib", "--crate-type", "cdylib"], |name| vec!["--bin", name]));
    cargo.args(["--profile", "guest", "--target", TARGET, "--target-dir"]).arg(target_dir).arg("--").args(flags);
    // Only a profiler reads the names of functions, and every wheel and suspended snapshot would carry them.
    println!("cargo::rerun-if-env-changed=WARDIAN_GUEST_NAMES");
    if env::var_os("WARDIAN_GUEST_NAMES").is_none() {
        cargo.arg("-Cstrip=symbols");
    }
    for name in INHERITED {
        cargo.env_remove(name);
    }
    cargo.env("CARGO_ENCODED_RUSTFLAGS", rustflags(workspace).join("\x1f"));
    toolchain::set_c_compiler(&mut cargo, target_dir)?;
    if !cargo.stdout(std::io::stderr()).status()?.success() {
        return Err("cargo failed, as shown above".into());
    }
    Ok(target_dir.join(TARGET).join("guest").join(binary.unwrap_or(package).replace('-', "_")).with_extension("wasm"))
}

fn rustflags(workspace: &Path) -> Vec<String> {
    // Panic messages hold source paths, and the builder's directories are no business of a script.
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from).filter(|home| !workspace.starts_with(home));
    let remap = cargo_home.map(|home| format!("--remap-path-prefix={}=cargo", home.display()));
    RUSTFLAGS.into_iter().map(String::from).chain(remap).collect()
}

fn watch_sources(workspace: &Path) -> Result {
    watch(&workspace.join("Cargo.toml"));
    watch(&workspace.join("Cargo.lock"));
    for entry in workspace.read_dir()? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if (name.starts_with("guest") || name == "protocol" || name == "gitpack") && path.is_dir() {
            watch(&path);
        }
    }
    Ok(())
}

/// The outer build's target directory, so that all its profiles share one build of the guest.
fn shared_target_dir(out: &Path) -> &Path {
    // `out` is TARGET/PROFILE/build/PACKAGE/out.
    out.ancestors().nth(4).filter(|directory| directory.join("CACHEDIR.TAG").exists()).unwrap_or(out)
}
