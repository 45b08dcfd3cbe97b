//! Paths as text: nothing here looks at a file system.

/// `name` under `directory`, or `name` alone if it is absolute or `directory` is empty.
pub fn join(directory: &[u8], name: &[u8]) -> Vec<u8> {
    if name.starts_with(b"/") || directory.is_empty() {
        return name.to_vec();
    }
    let separator: &[u8] = if directory.ends_with(b"/") { b"" } else { b"/" };
    [directory, separator, name].concat()
}

/// Drops the slashes that end a path, unless it is all slashes.
pub fn trim_slashes(path: &[u8]) -> &[u8] {
    let end = path.iter().rposition(|&byte| byte != b'/').map_or(path.len().min(1), |last| last + 1);
    &path[..end]
}

/// What `basename` prints.
pub fn basename(path: &[u8]) -> &[u8] {
    match trim_slashes(path) {
        root @ b"/" => root,
        path => path.rsplit(|&byte| byte == b'/').next().unwrap_or(path),
    }
}

/// What `dirname` prints.
pub fn dirname(path: &[u8]) -> &[u8] {
    let path = trim_slashes(path);
    path.iter().rposition(|&byte| byte == b'/').map_or(b".", |slash| trim_slashes(&path[..=slash]))
}

/// The absolute form of `path`, without `.`, `..` or repeated slashes.
pub fn normalize(cwd: &[u8], path: &[u8]) -> Vec<u8> {
    let mut normal = Vec::new();
    for name in join(cwd, path).split(|&byte| byte == b'/') {
        match name {
            b"" | b"." => {}
            b".." => normal.truncate(normal.iter().rposition(|&byte| byte == b'/').unwrap_or(0)),
            _ => normal.extend([b"/", name].concat()),
        }
    }
    if normal.is_empty() { b"/".to_vec() } else { normal }
}
