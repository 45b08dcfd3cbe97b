//! Runs files of CPython's own test suite in the sandbox, from the source that the build has fetched.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::Result;
use crate::chores::workspace;
use crate::python::target_directory;

/// The newest that the build has unpacked.
pub fn source() -> Result<PathBuf> {
    let home = std::env::home_dir().map(|home| home.join(".cache"));
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or(home).unwrap_or_default();
    let entries = cache.join("wardian-build/programs").read_dir().into_iter().flatten().flatten();
    let sources = entries.map(|entry| entry.path()).filter(|path| path.join("Lib/test").is_dir());
    Ok(sources.max().ok_or("CPython's source is not in the build's cache; run `cargo xtask build`")?)
}

/// Passes, failures and skips. A file that does not finish is one failure.
fn run_file(name: &str) -> Result<[u32; 3]> {
    let script = format!("cd /tmp; PYTHONPATH=/workspace/upstream python3 - {name}");
    let output = Command::new(target_directory()?.join("release/wardian"))
        .args(["run", "--timeout", "5min", "--memory", "3GiB", "-c", &script, "--mount"])
        .arg(format!("{}:/workspace/upstream/test:ro", source()?.join("Lib/test").display()))
        .stdin(std::fs::File::open(workspace().join("programs/python/run_upstream_test.py"))?)
        .stderr(Stdio::piped())
        .output()?;
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    stdout.lines().filter(|line| line.starts_with("failed: ")).for_each(|line| println!("{line}"));
    let counts = stdout.lines().last().unwrap_or_default().split(' ').filter_map(|count| count.parse().ok());
    Ok(Vec::from_iter(counts).try_into().unwrap_or_else(|_| {
        println!("failed: {name} did not finish: {}", stderr.lines().last().unwrap_or_default());
        [0, 1, 0]
    }))
}

pub fn test(names: &[String]) -> Result {
    let listed = std::fs::read_to_string(workspace().join("programs/python/upstream-tests.txt"))?;
    let names: Vec<_> =
        if names.is_empty() { listed.split_whitespace().collect() } else { names.iter().map(String::as_str).collect() };
    let mut totals = [0; 3];
    for name in &names {
        let counts = run_file(name)?;
        totals = [0, 1, 2].map(|index| totals[index] + counts[index]);
    }
    let [passed, failed, skipped] = totals;
    println!("{} files: {passed} passed, {failed} failed, {skipped} skipped", names.len());
    if failed * 99 <= passed { Ok(()) } else { Err("fewer than 99% of the tests that ran passed".into()) }
}
