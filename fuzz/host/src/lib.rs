//! Fuzz targets for the host. `docs/fuzzing.md` says what each checks.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "a target reports a fault by panicking")]

mod grants;
mod manifests;
mod messages;
mod snapshots;
mod stand_in;

pub const TARGETS: &[fuzz_harness::Target] = &[
    ("constraints", grants::constraints),
    ("manifests", manifests::read),
    ("messages", messages::hostile_guest),
    ("snapshots", snapshots::forged),
    ("tokens", grants::tokens),
];

#[test]
fn no_seed_shows_a_fault() {
    let failures = fuzz_harness::replay(TARGETS, concat!(env!("CARGO_MANIFEST_DIR"), "/seeds").as_ref());
    assert_eq!(failures.unwrap(), Vec::<String>::new());
}
