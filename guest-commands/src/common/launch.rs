//! Running another program.

use guest_toolkit::prelude::*;

/// The reason that `words` could not be started, with any advice on a line of its own.
pub fn reason(cx: &Context, words: &[Vec<u8>], errno: Errno) -> String {
    match (errno == Errno::NotFound).then(|| guest_toolkit::advice_for(words, cx)).flatten() {
        Some(advice) => format!("{errno}\n  {advice}"),
        None => errno.to_string(),
    }
}

/// The failure to start `words`, with the status that a shell would give.
pub fn cannot_run(cx: &Context, prefix: &str, words: &[Vec<u8>], errno: Errno) -> Error {
    let status = if errno == Errno::NotFound { 127 } else { 126 };
    let name = super::operands::curly(words.first().map_or(b"", Vec::as_slice));
    Error::Status(status, format!("{prefix}{name}: {}", reason(cx, words, errno)))
}

/// As much of a command line as [`reason`] looks at.
pub fn start_of(words: &[Vec<u8>]) -> Vec<Vec<u8>> {
    words.iter().take(4).cloned().collect()
}

/// Starts a forked process on a command line, and waits for it.
pub async fn run(cx: &Context, child: Process, args: Vec<Vec<u8>>, error_prefix: &str) -> Result {
    let start = start_of(&args);
    cx.stdout.flush().await?;
    child.start_program(args).map_err(|errno| cannot_run(cx, error_prefix, &start, errno))?;
    cx.set_status(child.wait().await.status());
    Ok(())
}

/// Turns this process into another program, so that signals sent to it reach that program.
pub async fn replace(cx: &Context, args: Vec<Vec<u8>>, error_prefix: &str) -> Result {
    let start = start_of(&args);
    if guest_kernel::stack::is_low() {
        return run(cx, cx.fork()?, args, error_prefix).await;
    }
    cx.set_status(cx.exec(args).map_err(|errno| cannot_run(cx, error_prefix, &start, errno))?.await);
    Ok(())
}

pub fn command_line(words: Vec<BString>) -> Vec<Vec<u8>> {
    words.into_iter().map(Vec::from).collect()
}
