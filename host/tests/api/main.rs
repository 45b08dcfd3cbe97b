//! Tests the library through its public interface, on the real WebAssembly guest.
#![cfg(test)]

mod approvals;
mod audit;
mod cases;
#[cfg(unix)]
mod commands;
#[cfg(all(feature = "store", feature = "python", target_os = "linux"))]
mod databases;
mod directories;
#[cfg(feature = "http")]
mod encodings;
mod file_systems;
mod formats;
#[cfg(unix)]
mod git;
mod git_secrets;
mod hostile;
#[cfg(feature = "http")]
mod https;
mod javascript;
#[cfg(all(feature = "store", feature = "http"))]
mod label_orders;
#[cfg(all(feature = "store", feature = "http"))]
mod labels;
mod layers;
mod limits;
mod manifests;
mod marker;
mod mount_defaults;
mod mounts;
#[cfg(feature = "http")]
mod network;
mod node;
mod outcomes;
mod overlay_interleavings;
mod overlays;
#[cfg(feature = "python")]
mod packages;
mod programs;
mod programs_hostile;
#[cfg(feature = "python")]
mod python;
#[cfg(feature = "python")]
mod python_runs;
mod rewrites;
mod running;
mod saving;
mod secrets;
mod security_manual;
mod snapshots;
mod stand_in;
#[cfg(feature = "store")]
mod store;
#[cfg(feature = "store")]
mod stored_files;
#[cfg(all(feature = "store", feature = "http"))]
mod streaming;
mod support;
mod tenants;
mod tool_data;
mod tool_sources;
mod tools;
mod typescript;
