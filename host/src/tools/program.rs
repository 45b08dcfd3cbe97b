//! Tools that are host programs.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::de::IgnoredAny;

use crate::threads::workers;
use crate::{ToolCall, ToolError, lock};

const KEPT_STDERR: usize = 4096;

/// The files that `command` may run: its program, wherever the `PATH` could find it, and arguments that name files.
pub(crate) fn files(command: &[String], directory: &Path) -> Vec<PathBuf> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let bare_program = command.first().filter(|program| !program.contains(std::path::is_separator));
    let on_path =
        std::env::split_paths(&search_path).filter_map(|entry| Some(directory.join(entry).join(bare_program?)));
    command.iter().map(|word| directory.join(word)).filter(|path| path.is_file()).chain(on_path).collect()
}

/// Kills the program, and all that it started, if the call is dropped.
struct Running(Arc<Mutex<Child>>);

impl Drop for Running {
    fn drop(&mut self) {
        let mut child = lock(&self.0);
        // Until it has been waited for, its id cannot be another process's.
        if let Ok(None) = child.try_wait() {
            #[cfg(unix)]
            let _ = rustix::process::kill_process_group(
                rustix::process::Pid::from_child(&child),
                rustix::process::Signal::KILL,
            );
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

pub(super) fn run(
    command: &[String],
    directory: &Path,
    call: ToolCall,
) -> impl Future<Output = Result<Vec<u8>, ToolError>> + use<> {
    let started = start(command, directory, &call);
    async move {
        let mut child = started?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let running = Running(Arc::new(Mutex::new(child)));
        let ((mut stdin, stdout), stderr) = pipes.ok_or("its program has no pipes")?;
        let (child, limit) = (running.0.clone(), call.max_result);
        let arguments = format!("{}\n", call.arguments);
        // A program need not read its arguments.
        let _feeding = workers::spawn(move || stdin.write_all(arguments.as_bytes()));
        let complaint = workers::spawn(move || last_line(stderr));
        let (output, status) = workers::spawn(move || collect(stdout, limit, &child)).await??;
        if !status.success() {
            let complaint = complaint.await?;
            return Err(
                if complaint.is_empty() { format!("its program ended with {status}") } else { complaint }.into()
            );
        }
        match output.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&output).trim_ascii() {
            b"" => Ok(b"null".into()),
            json => {
                compact(json).map_err(|why| format!("its program ran, but printed no JSON: {}", why.message()).into())
            }
        }
    }
}

/// Checks JSON and drops its white space, leaving every number as it was written.
fn compact(json: &[u8]) -> Result<Vec<u8>, ToolError> {
    serde_json::from_str::<IgnoredAny>(str::from_utf8(json)?)?;
    let (mut in_string, mut is_escaped) = (false, false);
    let is_kept = |&byte: &u8| {
        in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        in_string || !byte.is_ascii_whitespace()
    };
    Ok(json.iter().copied().filter(is_kept).collect())
}

fn start(words: &[String], directory: &Path, call: &ToolCall) -> Result<Child, ToolError> {
    let (program, arguments) = words.split_first().ok_or("its command is empty")?;
    let is_path = program.contains(std::path::is_separator);
    let mut command = Command::new(if is_path { directory.join(program) } else { program.into() });
    command.args(arguments).current_dir(directory).env("WARDIAN_CALL_ID", &call.id).env("WARDIAN_TOOL", &call.tool);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.spawn().map_err(|error| format!("its program could not be started: {error}").into())
}

fn collect(stdout: impl Read, limit: u64, child: &Mutex<Child>) -> Result<(Vec<u8>, ExitStatus), ToolError> {
    let mut output = Vec::new();
    if stdout.take(limit.saturating_add(1)).read_to_end(&mut output)? as u64 > limit {
        return Err("its result is larger than the tool_result limit".into());
    }
    // Polled, so that the lock is free for whoever must kill it.
    let mut pause = Duration::from_micros(50);
    loop {
        if let Some(status) = lock(child).try_wait()? {
            return Ok((output, status));
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(20));
    }
}

/// Only the last line goes to the script, since what comes before is often a stack trace.
fn last_line(mut stderr: impl Read) -> String {
    let mut tail = Vec::new();
    while stderr.by_ref().take(KEPT_STDERR as u64).read_to_end(&mut tail).is_ok_and(|count| count > 0) {
        tail.drain(..tail.len().saturating_sub(KEPT_STDERR));
    }
    String::from_utf8_lossy(&tail).trim_end().lines().last().unwrap_or_default().into()
}
