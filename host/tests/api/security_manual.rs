//! What the pages on security say of the source is so.

use std::path::Path;

use crate::support::*;

/// The path and text of each Rust and Python file below `directory`.
fn sources(directory: &Path) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for path in directory.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_string_lossy();
        if path.is_dir() && !name.starts_with('.') && !["target", "node_modules"].contains(&&*name) {
            found.extend(sources(&path));
        } else if name.ends_with(".rs") || name.ends_with(".py") {
            let shown = path.strip_prefix(repository()).unwrap().to_string_lossy().replace('\\', "/");
            found.push((shown, std::fs::read_to_string(&path).unwrap()));
        }
    }
    found
}

#[test]
fn unsafe_code_is_only_where_the_manual_says() {
    let manual = read(repository(), "docs/security.md");
    let mut allowed = sources(repository());
    allowed.retain(|(_, text)| text.contains(concat!("(unsafe", "_code")));
    assert!(!allowed.is_empty());
    for (path, _) in allowed {
        assert!(manual.contains(&format!("`{path}`")), "{path} is not in docs/security.md");
    }
}

#[test]
fn the_tests_that_the_threats_name_exist() {
    let (manual, sources) = (read(repository(), "docs/threats.md"), sources(repository()));
    let names: Vec<_> = manual.split('`').skip(1).step_by(2).filter(|code| code.contains('_')).collect();
    assert!(!names.is_empty());
    for name in names {
        let definition = format!(" {name}(");
        assert!(sources.iter().any(|(_, text)| text.contains(&definition)), "there is no test called {name}");
    }
}
