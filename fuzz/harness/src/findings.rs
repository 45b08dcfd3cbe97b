//! Notes a panic and carries on, so that one shallow fault does not hide the others.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::abort;
use std::sync::{Mutex, OnceLock};

use crate::{FINDINGS_VARIABLE, TARGET_VARIABLE, Target};

/// Holds the input that is being tried. When the stack overflows, libFuzzer has none left to save it with.
pub const CURRENT_INPUT: &str = "current.input";

/// The place and the message of the first panic that the current input caused, on any thread.
static PANIC: Mutex<Option<(String, String)>> = Mutex::new(None);

/// Runs the target that the environment names. Keeps the shortest input for each place that panics.
pub fn try_input(targets: &[Target], input: &[u8]) {
    static CHOSEN: OnceLock<(Target, PathBuf, File)> = OnceLock::new();
    let ((_, target), directory, current) = CHOSEN.get_or_init(|| start(targets));
    overwrite(current, input).unwrap_or_else(|_| abort());
    let _ = std::panic::catch_unwind(|| target(input));
    let Some((place, message)) = PANIC.lock().ok().and_then(|mut panic| panic.take()) else { return };
    let path = directory.join(format!("panic-{}", place.replace(|letter: char| !letter.is_alphanumeric(), "-")));
    if path.metadata().is_ok_and(|known| known.len() <= input.len() as u64) {
        return;
    }
    let written = std::fs::write(&path, input).and_then(|()| std::fs::write(path.with_extension("txt"), message));
    written.unwrap_or_else(|_| abort());
}

fn overwrite(mut file: &File, content: &[u8]) -> std::io::Result<()> {
    file.rewind()?;
    file.write_all(content)?;
    file.set_len(content.len() as u64)
}

fn start(targets: &[Target]) -> (Target, PathBuf, File) {
    let name = std::env::var(TARGET_VARIABLE).unwrap_or_default();
    let (Some(target), Some(directory)) =
        (targets.iter().find(|(known, _)| *known == name), std::env::var_os(FINDINGS_VARIABLE).map(PathBuf::from))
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
    let current = File::create(directory.join(CURRENT_INPUT)).unwrap_or_else(|_| abort());
    (*target, directory, current)
}
