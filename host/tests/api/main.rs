//! Tests the library through its public interface, on the real WebAssembly guest.
#![cfg(test)]

mod approvals;
mod audit;
mod cases;
mod formats;
mod limits;
mod manifests;
mod mounts;
#[cfg(feature = "http")]
mod network;
mod running;
mod snapshots;
mod stand_in;
#[cfg(feature = "store")]
mod store;
mod support;
mod tools;
