//! The host's modules import only from those below them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// From the bottom up.
const LAYERS: &str = "text outcome error private_file container limits system threads secrets instance jail engine machine \
    program audit mount net tools labels packages setup state run manifest sandbox store";

fn sources(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.into()],
    }
}

/// The first name of each path in the text that follows `crate::`.
fn first_names(text: &str) -> Vec<&str> {
    let paths = text.strip_prefix('{').map_or(vec![text], |list| list.split('}').next().unwrap().split(',').collect());
    paths.into_iter().filter_map(|path| path.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next()).collect()
}

#[test]
fn no_import_runs_against_the_layers() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut heights: HashMap<_, _> = LAYERS.split_whitespace().zip(0..).collect();
    let exports = std::fs::read_to_string(root.join("lib.rs")).unwrap();
    for (module, names) in exports.split("\npub use ").skip(1).filter_map(|export| export.split_once("::")) {
        if let Some(&height) = heights.get(module) {
            heights.extend(first_names(names).into_iter().map(|name| (name, height)));
        }
    }
    heights.remove("");
    let mut faults = Vec::new();
    for path in sources(&root).iter().filter(|path| !path.ends_with("lib.rs")) {
        let module = path.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        let height = heights.get(module).unwrap_or_else(|| panic!("{module} has no layer"));
        // A link in a comment, or a public name for another module's type, uses nothing.
        let text = std::fs::read_to_string(path).unwrap();
        // A unit test may drive its module through the whole sandbox.
        let text = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let code: String =
            text.lines().filter(|line| !line.trim_start().starts_with("//") && !line.starts_with("pub use")).collect();
        let names = code.split("crate::").skip(1).flat_map(first_names);
        let above = names.filter(|name| heights.get(name).is_some_and(|used| used > height));
        faults.extend(above.map(|name| format!("{} uses {name}", path.display())));
    }
    assert_eq!(faults, [""; 0]);
}
