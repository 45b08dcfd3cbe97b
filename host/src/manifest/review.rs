//! A manifest for looking at what a sandbox has changed.

use std::path::Path;

use super::Manifest;
use crate::Result;

/// Stands for a variable that is not set. It is valid wherever one can be used, and is never sent.
const UNSET: &str = "http://unset.invalid/";

impl Manifest {
    /// Like [`Manifest::load`], without its grants, network and servers, so it needs none of its variables.
    /// Its mounts, its limits and the protection of the programs that it names all stay.
    ///
    /// Whoever reviews an overlay seldom has the credentials that the agent's client had.
    pub fn load_for_review(path: impl AsRef<Path>) -> Result<Self> {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let mut manifest = Self::load_with_env(path.as_ref(), &|name| variable(name).or(Some(UNSET.into())))?;
        manifest.servers.clear();
        manifest.settings.net.clear();
        manifest.settings.grants.clear();
        for label in &mut manifest.settings.labels {
            (label.tools, label.urls) = Default::default();
        }
        Ok(manifest)
    }
}
