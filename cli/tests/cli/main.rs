//! Tests the `wardian` binary as a user would run it.
#![cfg(test)]
#![cfg(unix)]

mod crashes;
mod run;
mod sessions;
mod support;
mod tokens;
