//! Runs a harmless script on the real tools, in conditions like the sandbox's.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use test_cases::Answer;

use crate::Result;
use crate::chores::finish;
use crate::python::target_directory;

const PACKAGES: &str =
    "bash=5.2 coreutils grep sed gawk findutils diffutils jq=1.8 python=3.13 sqlite git make zstd libxml2 openssl";
const SANDBOX_USER: u32 = 1000;

pub struct Oracle {
    pub bin: PathBuf,
}

impl Oracle {
    /// Those in `WARDIAN_ORACLE`, or else in the target directory, where the first use installs them.
    pub fn find() -> Result<Self> {
        let prefix = std::env::var_os("WARDIAN_ORACLE").map_or(target_directory()?.join("oracle"), PathBuf::from);
        if !prefix.join("bin/bash").exists() {
            eprintln!("installing the real tools into {}", prefix.display());
            let mut create = Command::new("micromamba");
            create.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]).arg(&prefix);
            finish(create.args(PACKAGES.split(' '))).map_err(|why| format!("the real tools need micromamba: {why}"))?;
        }
        Ok(Self { bin: prefix.join("bin") })
    }

    /// The directory that the script ran in is called `/workspace` in the answer.
    pub fn run(&self, script: &str, is_javascript: bool) -> Result<Answer> {
        let scratch = tempfile::tempdir()?;
        let home = scratch.path().canonicalize()?.join("workspace");
        std::fs::create_dir(&home)?;
        let mut command = Command::new(self.bin.join("timeout"));
        if is_javascript {
            let file = scratch.path().join("script.js");
            std::fs::write(&file, script)?;
            command.args(["20", "node"]).arg(file);
        } else {
            command.args(["20", "bash", "-c", script]);
        }
        let path = format!("{}:/usr/local/bin:/usr/bin:/bin", self.bin.display());
        command.env_clear().env("PATH", path).env("HOME", &home).current_dir(&home).stdin(Stdio::null());
        command.envs([("LANG", "C.UTF-8"), ("TZ", "UTC"), ("USER", "user"), ("LOGNAME", "user")]);
        #[cfg(unix)]
        drop_root(&mut command, &[scratch.path(), &home])?;
        let output = command.output()?;
        let rename = |data: Vec<u8>| match String::from_utf8(data) {
            Ok(text) => text.replace(&*home.to_string_lossy(), "/workspace").into_bytes(),
            Err(binary) => binary.into_bytes(),
        };
        Ok(Answer {
            stdout: rename(output.stdout),
            stderr: rename(output.stderr),
            status: output.status.code().unwrap_or(-1),
        })
    }
}

/// Root ignores file modes, and the sandbox's user does not.
#[cfg(unix)]
fn drop_root(command: &mut Command, directories: &[&std::path::Path]) -> Result {
    use std::os::unix::{fs::MetadataExt, process::CommandExt};
    for directory in directories {
        if directory.metadata()?.uid() == 0 {
            std::os::unix::fs::chown(directory, Some(SANDBOX_USER), Some(SANDBOX_USER))?;
            command.uid(SANDBOX_USER).gid(SANDBOX_USER);
        }
    }
    Ok(())
}
