//! Type-checks the host for the systems that it is not tested on.

use crate::Result;
use crate::chores::{cargo, finish};
use crate::python::target_directory;

const TARGETS: [&str; 2] = ["aarch64-apple-darwin", "x86_64-pc-windows-gnu"];

pub fn check() -> Result {
    // Nothing is linked or run, so neither the guest nor the dependencies' C needs compiling.
    let directory = target_directory()?.join("portability");
    std::fs::create_dir_all(&directory)?;
    for module in ["guest.wasm", "node.wasm", "git.wasm"] {
        std::fs::write(directory.join(module), b"\0asm\x01\0\0\0")?;
    }
    let no_compiler = directory.join("no-compiler.sh");
    std::fs::write(&no_compiler, "while [ $# -gt 0 ]; do case $1 in -o | cq* | s) : > \"$2\" ;; esac; shift; done\n")?;
    for target in TARGETS {
        finish(std::process::Command::new("rustup").args(["target", "add", target]))?;
        let mut clippy = cargo(&["clippy", "--locked", "--package", "wardian-cli", "--target", target]);
        clippy.arg("--target-dir").arg(&directory);
        for tool in ["CC", "AR"] {
            clippy.env(format!("{tool}_{}", target.replace('-', "_")), format!("sh {}", no_compiler.display()));
        }
        finish(clippy.env("WARDIAN_GUEST_WASM", directory.join("guest.wasm")).args(["--", "-D", "warnings"]))?;
    }
    Ok(())
}
