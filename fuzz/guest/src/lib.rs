//! Fuzz targets for the guest, run natively. `docs/fuzzing.md` says what each checks.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "a target reports a fault by panicking")]

mod git;
mod languages;
mod readers;
mod regex;
mod sandbox;
mod shell;
mod system_calls;
mod vfs;

pub const TARGETS: &[fuzz_harness::Target] = &[
    ("archives", readers::archives),
    ("awk", languages::awk),
    ("commands", languages::commands),
    ("formats", languages::formats),
    ("git-index", git::index),
    ("git-pack", git::pack),
    ("import", vfs::import),
    ("jq", languages::jq),
    ("nesting", languages::nesting),
    ("node-requests", system_calls::node_requests),
    ("patch", readers::patch),
    ("regex", regex::engines_agree),
    ("sed", languages::sed),
    ("shell", shell::interpreter),
    ("syntax", shell::syntax),
    ("system-calls", system_calls::any_calls),
    ("vfs", vfs::agrees_with_model),
];

#[test]
fn no_seed_shows_a_fault() {
    let replay = || fuzz_harness::replay(TARGETS, concat!(env!("CARGO_MANIFEST_DIR"), "/seeds").as_ref());
    let thread = std::thread::Builder::new().stack_size(guest_kernel::stack::NATIVE_THREAD_STACK).spawn(replay);
    assert_eq!(thread.unwrap().join().unwrap().unwrap(), Vec::<String>::new());
}
