//! Commands that make HTTP requests. The host checks and performs each one.

mod client;
pub mod curl;
pub mod wget;
