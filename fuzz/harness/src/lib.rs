//! What the fuzz targets share. `docs/fuzzing.md` describes them.

mod extremes;
mod findings;
mod memory;
pub mod seeds;
mod tape;

use std::path::Path;

pub use extremes::insert_extreme;
pub use findings::{CURRENT_INPUT, try_input};
pub use memory::{LimitedMemory, OUT_OF_MEMORY_STATUS};
pub use tape::Tape;

/// Names the target that a fuzzer runs.
pub const TARGET_VARIABLE: &str = "WARDIAN_FUZZ_TARGET";
/// Names the directory for inputs that make a target panic.
pub const FINDINGS_VARIABLE: &str = "WARDIAN_FUZZ_FINDINGS";

/// A name, and a function that panics if its input shows a fault.
pub type Target = (&'static str, fn(&[u8]));

/// Splits an input at its first tabs. Fields that are missing are empty.
pub fn fields<const COUNT: usize>(input: &[u8]) -> [&[u8]; COUNT] {
    let mut fields = input.splitn(COUNT, |&byte| byte == b'\t');
    std::array::from_fn(|_| fields.next().unwrap_or_default())
}

/// Runs each target on its seeds, and gives those that it panics on.
pub fn replay(targets: &[Target], directory: &Path) -> std::io::Result<Vec<String>> {
    let mut failures = Vec::new();
    for (name, target) in targets {
        for seed in seeds::load(&directory.join(name).with_extension("txt"))? {
            if std::panic::catch_unwind(|| target(&seed)).is_err() {
                failures.push(format!("{name}: {}", seeds::to_line(&seed)));
            }
        }
    }
    Ok(failures)
}
