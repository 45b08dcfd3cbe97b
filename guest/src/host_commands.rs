//! The embedder's tools that act as commands.

use guest_kernel::{CHUNK, Errno, Process, Task};
use wardian_protocol::{Call, CommandResult, Refusal, RefusalKind, decode};

/// The host gets all of the input with the call, so that a call is one effect, whole or not at all.
pub fn run(process: Process, name: String, max_input: Option<u64>) -> Task {
    Box::pin(async move {
        let result = call(&process, &name, max_input).await.unwrap_or_else(|Refusal { kind, message }| {
            let status = match kind {
                RefusalKind::Denied => 126,
                RefusalKind::Unknown => 127,
                RefusalKind::Invalid | RefusalKind::Failed => 1,
            };
            CommandResult { stdout: Default::default(), stderr: (message + "\n").into_bytes().into(), status }
        });
        let write = async |descriptor, data: &[u8]| process.file(descriptor)?.write_all(data).await;
        let _ = write(2, &result.stderr).await;
        match write(1, &result.stdout).await {
            Err(errno) if !result.stdout.is_empty() => {
                let _ = write(2, format!("{name}: write error: {errno}\n").as_bytes()).await;
                1
            }
            _ => result.status,
        }
    })
}

async fn call(process: &Process, name: &str, max_input: Option<u64>) -> Result<CommandResult, Refusal> {
    let invalid = |why: &str| Refusal {
        kind: RefusalKind::Invalid,
        message: format!("{name}: {why}\n  effect: nothing was sent"),
    };
    let args = process.args().iter().skip(1).map(|arg| String::from_utf8(arg.clone())).collect::<Result<Vec<_>, _>>();
    let args = args.map_err(|_| invalid("its arguments must be UTF-8"))?;
    let input = read_input(process, max_input).await.map_err(|errno| invalid(&format!("standard input: {errno}")))?;
    let arguments = serde_json::json!({ "args": args }).to_string().into_bytes().into();
    let answer = process.call_host(Call::Command { name: name.into(), arguments, input: input.into() }).await?;
    decode(&answer).map_err(|_| Refusal { kind: RefusalKind::Failed, message: format!("{name}: its result was lost") })
}

/// Stops just past `max`, which the host then refuses.
async fn read_input(process: &Process, max: Option<u64>) -> Result<Vec<u8>, Errno> {
    let mut input = Vec::new();
    if let Some((max, file)) = max.zip(process.file(0).ok()) {
        while input.len() as u64 <= max {
            input.try_reserve(CHUNK).map_err(|_| Errno::OutOfMemory)?;
            if file.read(&mut input, CHUNK).await? == 0 {
                break;
            }
        }
    }
    Ok(input)
}
