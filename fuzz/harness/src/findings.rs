//! Notes a panic and carries on, so that one shallow fault does not hide the others.

use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use crate::{FINDINGS_VARIABLE, TARGET_VARIABLE, Target};

/// The place and the message of the first panic that the current input caused, on any thread.
static PANIC: Mutex<Option<(String, String)>> = Mutex::new(None);

/// Runs the target that the environment names. Keeps the shortest input for each place that panics.
pub fn try_input(targets: &[Target], input: &[u8]) {
    static CHOSEN: OnceLock<(Target, PathBuf)> = OnceLock::new();
    let ((_, target), directory) = CHOSEN.get_or_init(|| start(targets));
    let _ = std::panic::catch_unwind(|| target(input));
    let Some((place, message)) = PANIC.lock().ok().and_then(|mut panic| panic.take()) else { return };
    let path = directory.join(format!("panic-{}", place.replace(|letter: char| !letter.is_alphanumeric(), "-")));
    if path.metadata().is_ok_and(|known| known.len() <= input.len() as u64) {
        return;
    }
    if std::fs::write(&path, input).and_then(|()| std::fs::write(path.with_extension("txt"), message)).is_err() {
        std::process::abort();
    }
}

fn start(targets: &[Target]) -> (Target, PathBuf) {
    let name = std::env::var(TARGET_VARIABLE).unwrap_or_default();
    let (Some(target), Some(directory)) =
        (targets.iter().find(|(known, _)| *known == name), std::env::var_os(FINDINGS_VARIABLE))
    else {
        eprintln!("{TARGET_VARIABLE} must name a target, and {FINDINGS_VARIABLE} a directory; use `cargo xtask fuzz`");
        std::process::exit(2);
    };
    std::panic::set_hook(Box::new(|info| {
        if let Ok(mut panic) = PANIC.lock() {
            panic.get_or_insert_with(|| {
                (info.location().map(ToString::to_string).unwrap_or_default(), info.to_string())
            });
        }
    }));
    (*target, directory.into())
}
