//! Tools that are host programs.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::json::compact;
use crate::threads::workers;
use crate::{CommandOutput, ToolCall, ToolError, lock};

const KEPT_STDERR: usize = 64 << 10;
/// No program can be found, or on Windows use the network, without these.
const ALWAYS_INHERITED: &[&str] = if cfg!(windows) { &["PATH", "SystemRoot"] } else { &["PATH"] };

/// A program and its arguments as a manifest means them: run in `directory`, with piped streams, and
/// with no variable of the host's but `PATH`. `None` if there are no words.
pub fn host_command(words: &[String], directory: &Path, env: &[(String, String)]) -> Option<Command> {
    let (program, arguments) = words.split_first()?;
    let is_path = program.contains(std::path::is_separator);
    let mut command = Command::new(if is_path { directory.join(program) } else { program.into() });
    let inherited = ALWAYS_INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.args(arguments).current_dir(directory).env_clear().envs(inherited).envs(env.iter().cloned());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Some(command)
}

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

/// Gives `input` to a program that has been started, and reads its standard error with `listen`. That may go on after the
/// program has ended, so it is left to the caller to wait for.
async fn communicate<T: Send + 'static>(
    mut child: Child,
    input: Vec<u8>,
    limit: u64,
    listen: impl FnOnce(ChildStderr) -> T + Send + 'static,
) -> Result<(Vec<u8>, ExitStatus, impl Future<Output = Result<T, workers::Lost>>), ToolError> {
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let running = Running(Arc::new(Mutex::new(child)));
    let ((mut stdin, stdout), stderr) = pipes.ok_or("its program has no pipes")?;
    let child = running.0.clone();
    // A program need not read its input.
    let _feeding = workers::spawn(move || stdin.write_all(&input));
    let complaint = workers::spawn(move || listen(stderr));
    // The program has started, so whatever goes wrong from here on may come after its effect.
    let collected = workers::spawn(move || collect(stdout, limit, &child)).await;
    let (output, status) = collected.map_err(ToolError::outcome_unknown)?.map_err(ToolError::outcome_unknown)?;
    Ok((output, status, complaint))
}

pub(super) fn run_as_command(
    mut command: Option<Command>,
    call: ToolCall,
) -> impl Future<Output = Result<CommandOutput, ToolError>> {
    command.iter_mut().for_each(|command| _ = command.args(call.args()));
    let (started, limit) = (start(command, &call), call.max_result);
    async move {
        // More than the limit is refused as a whole, so the cut cannot uncover a part of a secret.
        let listen = move |mut stderr: ChildStderr| {
            let mut kept = Vec::new();
            let _ = stderr.by_ref().take(limit.saturating_add(1)).read_to_end(&mut kept);
            kept
        };
        let (stdout, status, stderr) = communicate(started?, call.stdin, limit, listen).await?;
        let code =
            status.code().ok_or_else(|| ToolError::outcome_unknown(format!("its program ended with {status}")))?;
        Ok(CommandOutput {
            stdout,
            stderr: stderr.await.unwrap_or_default(),
            status: code.try_into().unwrap_or(u8::MAX),
        })
    }
}

pub(super) fn run(command: Option<Command>, call: ToolCall) -> impl Future<Output = Result<Vec<u8>, ToolError>> {
    let started = start(command, &call);
    async move {
        let arguments = format!("{}\n", call.arguments).into_bytes();
        let (output, status, complaint) = communicate(started?, arguments, call.max_result, last_line).await?;
        if !status.success() {
            let complaint = complaint.await.unwrap_or_default();
            let why = if complaint.is_empty() { format!("its program ended with {status}") } else { complaint };
            return Err(if was_cut_short(status) { ToolError::outcome_unknown(why) } else { ToolError::new(why) });
        }
        match output.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&output).trim_ascii() {
            b"" => Ok(b"null".into()),
            json => compact(json).map_err(|why| {
                ToolError::result_lost(format_args!("its program ran, but printed no JSON: {}", why.message()))
            }),
        }
    }
}

/// Whether a signal ended it, or it says so of a child in the way that `timeout` and shells do.
fn was_cut_short(status: ExitStatus) -> bool {
    matches!(status.code(), None | Some(124 | 129..=159))
}

fn start(command: Option<Command>, call: &ToolCall) -> Result<Child, ToolError> {
    let mut command = command.ok_or("its command is empty")?;
    command.env("WARDIAN_CALL_ID", &call.id).env("WARDIAN_TOOL", &call.tool);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.spawn().map_err(|error| format!("its program could not be started: {error}").into())
}

fn collect(stdout: impl Read, limit: u64, child: &Mutex<Child>) -> io::Result<(Vec<u8>, ExitStatus)> {
    let mut output = Vec::new();
    if stdout.take(limit.saturating_add(1)).read_to_end(&mut output)? as u64 > limit {
        return Err(io::Error::other("its result is larger than the tool_result limit, so its program was ended"));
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
    let (mut tail, mut is_cut) = (Vec::new(), false);
    while stderr.by_ref().take(KEPT_STDERR as u64).read_to_end(&mut tail).is_ok_and(|count| count > 0) {
        is_cut |= tail.len() > KEPT_STDERR;
        tail.drain(..tail.len().saturating_sub(KEPT_STDERR));
    }
    match String::from_utf8_lossy(&tail).trim_end().rsplit_once('\n') {
        Some((_, line)) => line.into(),
        // The cut could fall inside a secret, which would then not be masked.
        None if is_cut => "(a very long line)".into(),
        None => String::from_utf8_lossy(&tail).trim_end().into(),
    }
}
