//! Follows a host path as the system would, although parts of it may not exist yet.

use std::path::{Component, Path, PathBuf};

const MAX_LINKS: usize = 40;

/// Where a path leads, and all that decides so.
#[derive(Default)]
pub(super) struct Route {
    /// Absolute, and without links.
    pub end: PathBuf,
    /// The links that were followed.
    pub links: Vec<PathBuf>,
    /// The other names that were passed. A link in place of one would lead elsewhere.
    pub names: Vec<PathBuf>,
}

impl Route {
    pub fn of(path: &Path) -> Self {
        let mut route = Self::default();
        route.follow(&std::path::absolute(path).unwrap_or_else(|_| path.into()));
        route
    }

    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = self.end.pop(),
                Component::Prefix(_) | Component::RootDir => self.end.push(component),
                Component::Normal(name) => {
                    let next = self.end.join(name);
                    match next.read_link() {
                        Ok(target) if self.links.len() < MAX_LINKS => {
                            self.links.push(next);
                            self.follow(&target);
                        }
                        _ => {
                            self.names.push(next.clone());
                            self.end = next;
                        }
                    }
                }
            }
        }
    }
}
