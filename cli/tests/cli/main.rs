//! Tests the `wardian` binary as a user would run it.
#![cfg(all(test, unix))]

mod crashes;
mod run;
mod sessions;
mod support;
mod tokens;
