//! Running another program.

use guest_toolkit::prelude::*;

/// The failure to start `name`, with the status that a shell would give.
pub fn cannot_run(prefix: &str, name: &[u8], errno: Errno) -> Error {
    let status = if errno == Errno::NotFound { 127 } else { 126 };
    Error::Status(status, format!("{prefix}{}: {errno}", super::operands::curly(name)))
}

/// Starts a forked process on a command line, and waits for it.
pub async fn run(cx: &Context, child: Process, args: Vec<Vec<u8>>, error_prefix: &str) -> Result {
    let name = args.first().cloned().unwrap_or_default();
    cx.stdout.flush().await?;
    child.start_program(args).map_err(|errno| cannot_run(error_prefix, &name, errno))?;
    cx.set_status(child.wait().await.status());
    Ok(())
}

/// Turns this process into another program, so that signals sent to it reach that program.
pub async fn replace(cx: &Context, args: Vec<Vec<u8>>, error_prefix: &str) -> Result {
    let name = args.first().cloned().unwrap_or_default();
    if guest_kernel::stack::is_low() {
        return run(cx, cx.fork()?, args, error_prefix).await;
    }
    cx.set_status(cx.exec(args).map_err(|errno| cannot_run(error_prefix, &name, errno))?.await);
    Ok(())
}

pub fn command_line(words: Vec<BString>) -> Vec<Vec<u8>> {
    words.into_iter().map(Vec::from).collect()
}
