//! Runs a harmless script on the real tools, in conditions like the sandbox's.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use test_cases::Answer;

use crate::Result;

const SANDBOX_USER: u32 = 1000;

pub struct Oracle {
    bin: PathBuf,
}

impl Oracle {
    pub fn find() -> Result<Self> {
        let bin = std::env::var_os("WARDIAN_ORACLE").map(|prefix| PathBuf::from(prefix).join("bin"));
        Ok(Self {
            bin: bin.filter(|bin| bin.join("bash").exists()).ok_or(
                "set WARDIAN_ORACLE to a directory made by\n  \
                 micromamba create -p DIR -c conda-forge bash=5.2 coreutils grep sed gawk findutils diffutils jq=1.8 \
                 python=3.13 sqlite",
            )?,
        })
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
