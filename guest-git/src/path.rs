//! Paths as text. Nothing here looks at the disk.

pub fn join(directory: &str, name: &str) -> String {
    match directory.is_empty() || name.starts_with('/') {
        true => name.into(),
        false => [directory.trim_end_matches('/'), "/", name].concat(),
    }
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The directories above `path`, from the top down.
pub fn ancestors(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end]).filter(|it| !it.is_empty())
}

/// What follows `directory` in `path`, if it is that directory or lies in it.
pub fn below<'a>(path: &'a str, directory: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(directory)?;
    if directory.is_empty() || directory.ends_with('/') || rest.is_empty() {
        Some(rest)
    } else {
        rest.strip_prefix('/')
    }
}

/// Without `.`, doubled slashes, and any `..` that can be resolved.
pub fn normalize(path: &str) -> String {
    let mut names = Vec::new();
    for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
        match name == ".." && (names.last().is_some_and(|last| *last != "..") || path.starts_with('/')) {
            true => _ = names.pop(),
            false => names.push(name),
        }
    }
    [if path.starts_with('/') { "/" } else { "" }, &names.join("/")].concat()
}

/// `path` as seen from `directory`.
pub fn relative(path: &str, mut directory: &str) -> String {
    let mut up = String::new();
    loop {
        match below(path, directory) {
            Some("") if up.is_empty() => return "./".into(),
            Some(rest) => return up + rest,
            None => (up, directory) = (up + "../", parent(directory)),
        }
    }
}

/// Whether a tree or an index may hold this. Checking out any other could write outside the work tree.
pub fn is_trackable(path: &str) -> bool {
    path.split('/').all(|name| !matches!(name, "" | "." | "..") && !name.eq_ignore_ascii_case(".git"))
        && !path.contains('\0')
}
