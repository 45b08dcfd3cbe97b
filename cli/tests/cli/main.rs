//! Tests the `wardian` binary as a user would run it.
#![cfg(test)]
#![cfg(unix)]

mod crashes;
mod guide;
#[cfg(target_os = "linux")]
mod jail;
mod labels;
mod overlays;
mod run;
mod sessions;
mod support;
mod tokens;
