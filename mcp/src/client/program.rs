//! A server that is a child process, which ends when we do.

use std::collections::VecDeque;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncRead, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, Command};
use tokio::sync::watch;
use tokio::time::timeout;
use wardian::text::escape_keeping_letters;

use super::connection::Context;
use super::messages;
use crate::lines::{Line, read_line};

/// How long a program has to end once its input has, and again once it has been told to.
const GRACE: Duration = Duration::from_secs(1);
const MAX_LOG_LINE: usize = 64 << 10;
const KEPT_LINES: usize = 5;
const KEPT_OF_A_LINE: usize = 300;

/// Dropping it ends the program and all that it has started.
pub(super) struct Program {
    /// How it ended, once it has.
    ending: watch::Receiver<Option<String>>,
}

impl Program {
    pub fn start(
        context: &Arc<Context>,
        words: &[String],
        directory: &Path,
        env: &[(String, String)],
    ) -> Result<(Self, AsyncRwTransport<RoleClient, impl AsyncRead + Send + Unpin + use<>, ChildStdin>), String> {
        let mut command = Command::from(wardian::host_command(words, directory, env).ok_or("it has no command")?);
        command.kill_on_drop(true);
        let group = Group::for_command(&mut command);
        let mut child = command.spawn().map_err(|error| match directory.is_dir() {
            true => format!("`{}`: {error}", words.first().map_or("", String::as_str)),
            false => "its `directory` does not exist".into(),
        })?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), stderr) = pipes.ok_or("it has no pipes")?;
        let (report, ending) = watch::channel(None);
        // A server may still write as it ends, and must not be cut short by a broken pipe.
        #[cfg(unix)]
        let kept_open = std::os::fd::AsFd::as_fd(&stdout).try_clone_to_owned();
        let supervising = supervise(context.clone(), child, group, stderr, report);
        tokio::spawn(async move {
            supervising.await;
            #[cfg(unix)]
            drop(kept_open);
        });
        let lines = messages::lines(stdout, context.max_message);
        Ok((Self { ending }, AsyncRwTransport::new(lines, stdin).with_max_line_length(context.max_message)))
    }

    pub fn has_ended(&self) -> bool {
        self.ending.borrow().is_some()
    }

    /// Waits for it to end, and says how it did.
    pub async fn ending(&self) -> String {
        self.ending.clone().wait_for(Option::is_some).await.ok().and_then(|how| how.clone()).unwrap_or_default()
    }
}

async fn supervise(
    context: Arc<Context>,
    mut child: Child,
    group: Group,
    stderr: ChildStderr,
    report: watch::Sender<Option<String>>,
) {
    let _is_running = context.is_running.clone();
    let log = tokio::spawn(forward_log(context, stderr));
    let status = tokio::select! {
        status = child.wait() => status.ok(),
        () = report.closed() => None,
    };
    // Its input has been closed, which is how MCP asks a server to end.
    if timeout(GRACE, child.wait()).await.is_err() {
        group.terminate();
        let _ = timeout(GRACE, child.wait()).await;
    }
    group.kill().await;
    let _ = child.kill().await;
    let last_lines = timeout(GRACE, log).await.ok().and_then(Result::ok).unwrap_or_default();
    let how = status.map_or("it ended".into(), |status| format!("it ended with {status}"));
    report.send_replace(Some(last_lines.iter().fold(how, |how, line| format!("{how}\n    {line}"))));
}

/// Gives the last few lines once there are no more.
async fn forward_log(context: Arc<Context>, stderr: ChildStderr) -> VecDeque<String> {
    let (mut stderr, mut kept) = (BufReader::new(stderr), VecDeque::new());
    while let Some(line) = read_line(&mut stderr, MAX_LOG_LINE).await {
        let line = match line {
            Line::Whole(line) => context.server.mask_text(String::from_utf8_lossy(&line).trim_end().into()),
            // The cut could fall inside a secret, which would then not be masked.
            Line::TooLong(_) => "(a very long line)".into(),
        };
        if !line.is_empty() {
            kept.push_back(escape_keeping_letters(&line[..line.floor_char_boundary(KEPT_OF_A_LINE)]));
            kept.drain(..kept.len().saturating_sub(KEPT_LINES));
            context.note(line);
        }
    }
    kept
}

/// A process group, led by a shell that ends the group if this process dies without doing so, even by SIGKILL.
struct Group(Option<Child>);

#[cfg(unix)]
impl Group {
    fn for_command(command: &mut Command) -> Self {
        const WATCH: &str = "trap '' TERM; read -r _; sleep 1; kill -TERM 0; sleep 1; kill -KILL 0";
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCH]).env_clear().env("PATH", "/usr/bin:/bin").current_dir("/").process_group(0);
        let group = Self(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok());
        // With no shell, as in some containers, there is only the end of its input to stop it.
        command.process_group(group.id().unwrap_or(0));
        group
    }

    /// The leader is not waited for until the end, so its id cannot have become another's.
    fn id(&self) -> Option<i32> {
        self.0.as_ref()?.id()?.try_into().ok()
    }

    fn signal(&self, signal: rustix::process::Signal) {
        if let Some(id) = self.id().and_then(rustix::process::Pid::from_raw) {
            let _ = rustix::process::kill_process_group(id, signal);
        }
    }

    fn terminate(&self) {
        self.signal(rustix::process::Signal::TERM);
    }

    async fn kill(self) {
        self.signal(rustix::process::Signal::KILL);
        if let Some(mut leader) = self.0 {
            let _ = leader.wait().await;
        }
    }
}

#[cfg(not(unix))]
impl Group {
    fn for_command(_: &mut Command) -> Self {
        Self(None)
    }

    fn terminate(&self) {}

    async fn kill(self) {
        drop(self.0);
    }
}
