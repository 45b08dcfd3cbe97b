//! Runs the binary in a temporary directory.

use std::path::Path;
use std::process::{Command, Stdio};

pub const WARDIAN: &str = env!("CARGO_BIN_EXE_wardian");

/// `pay` appends its arguments to the file `paid`. Payments over 10 need approval.
pub const PAYMENTS: &str = r#"
[tools.pay]
command = ["sh", "-c", "read -r call; echo \"$call\" >> paid; echo \"$call\""]

[[allow]]
tool = "pay"
where = { amount = "<=10" }

[[allow]]
tool = "pay"
ask = true
"#;

#[derive(Debug)]
pub struct Ran {
    pub stdout: String,
    pub stderr: String,
    pub status: i32,
}

impl Ran {
    #[track_caller]
    pub fn prints(self, expected: &str) {
        assert_eq!((self.stdout.as_str(), self.status), (expected, 0), "{}", self.stderr);
    }

    #[track_caller]
    pub fn ends(self, status: i32, said: &str) -> Self {
        assert!(self.status == status && (self.stderr.contains(said) || self.stdout.contains(said)), "{self:#?}");
        self
    }
}

pub struct Place(tempfile::TempDir);

impl Place {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, content)| place.write(name, content));
        place
    }

    pub fn command(&self, program: &str) -> Command {
        let search_path =
            format!("{}:{}", Path::new(WARDIAN).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("XDG_DATA_HOME", self.0.path().join("data")).env("PATH", search_path);
        command.env("REPO", Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()).stdin(Stdio::null());
        command
    }

    /// Runs a line of the host's shell, which has `wardian` on its path.
    pub fn sh(&self, line: &str) -> Ran {
        let output = self.command("sh").args(["-c", line]).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ran { stdout, stderr, status: output.status.code().unwrap_or(-1) }
    }

    pub fn write(&self, name: &str, content: &str) {
        std::fs::write(self.0.path().join(name), content).unwrap();
    }

    /// Empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap_or_default()
    }
}
