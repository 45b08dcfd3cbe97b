//! Manifests are read and applied. No script is run, so none of their programs or addresses is used.

use std::path::{Component, Path};

use wardian::{Error, Manifest, Sandbox};

use crate::stand_in;

/// Reading a manifest opens the directories that it mounts, and those must be our own.
fn stays_in_its_directory(text: &str) -> bool {
    let table = text.replace("\r\n", "\n").trim_start_matches('\u{feff}').parse::<toml::Table>().unwrap_or_default();
    let mounts = table.get("mount").and_then(toml::Value::as_array).into_iter().flatten();
    let hosts = mounts.filter_map(|mount| mount.get("host").or(mount.get(0))?.as_str());
    hosts.flat_map(|host| Path::new(host).components()).all(|part| matches!(part, Component::Normal(_)))
}

pub fn read(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if !stays_in_its_directory(&text) {
        return;
    }
    match Manifest::parse(&text, env!("CARGO_MANIFEST_DIR")) {
        Ok(manifest) => {
            let sandbox = Sandbox::builder().engine(stand_in::engine()).manifest(&manifest).build();
            drop(sandbox.map(|sandbox| sandbox.system_prompt()));
        }
        Err(Error::Manifest { line, .. }) => assert!(line <= text.split('\n').count()),
        Err(other) => panic!("an error has no place: {other}"),
    }
}
