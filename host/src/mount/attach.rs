//! Opens mounts, and refuses those that would let a script change what the host runs.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicI64;
use std::sync::{Arc, Mutex};

use wardian_protocol::mount as wire;

use super::git::SearchedStores;
use super::host_directory::HostDirectory;
use super::overlay::Origin;
use super::private::is_private;
use super::rules::Rules;
use super::visit::Visit;
use super::{Entry, EntryKind, FileSystem, Mode, Mount, Source};
use crate::secrets::Secrets;
use crate::{Error, Result, lock};

/// A mount that is ready to serve.
pub(crate) struct Attached {
    pub point: wire::Point,
    pub files: Arc<dyn FileSystem>,
    /// The same as `files`, if those are the host's.
    pub(super) directory: Option<Arc<HostDirectory>>,
    /// Canonical; `None` for the embedder's own file system.
    pub host_path: Option<PathBuf>,
    pub(super) rules: Rules,
    pub(super) origin: Origin,
    /// Wardian's own files, besides stores.
    pub(super) private: Vec<PathBuf>,
    /// The sandbox's own, which are masked in any file.
    pub(super) secrets: Arc<Secrets>,
    pub(super) quota: u64,
    /// The labels under which nothing may leave through it.
    pub unless: Vec<String>,
    /// By how many bytes scripts have grown it, or shrunk it.
    pub growth: AtomicI64,
    pub(super) searched: SearchedStores,
    /// The fingerprint that scripts left each file with. Such a file holds no secret of the host's, whatever its name.
    written: Mutex<HashMap<PathBuf, u64>>,
}

impl Attached {
    /// The files, for one request that reads. It must not be kept beyond that.
    pub(super) fn visit(&self) -> Arc<dyn FileSystem> {
        match &self.directory {
            Some(directory) => Arc::new(Visit::new(directory.clone())),
            None => self.files.clone(),
        }
    }

    pub(super) fn note_written(&self, path: &Path) {
        const MAX_NOTED: usize = 1 << 14;
        let file = self.files.stat(path).ok().filter(|entry| entry.kind == EntryKind::File);
        let mut written = lock(&self.written);
        written.remove(path);
        if written.len() >= MAX_NOTED {
            written.clear();
        }
        written.extend(file.map(|file| (path.into(), file.fingerprint())));
    }

    pub(super) fn has_written(&self, path: &Path, entry: &Entry) -> bool {
        lock(&self.written).get(path).is_some_and(|fingerprint| *fingerprint == entry.fingerprint())
    }
}

/// Outer mounts come before those inside them.
pub(crate) fn attach(
    mounts: &[Mount],
    protected: &[PathBuf],
    private: &[PathBuf],
    secrets: &Arc<Secrets>,
) -> Result<Vec<Arc<Attached>>> {
    let mut attached =
        mounts.iter().map(|mount| mount.attach(protected, private, secrets)).collect::<Result<Vec<_>>>()?;
    attached.sort_by(|left, right| left.point.path.cmp(&right.point.path));
    match attached.windows(2).find(|pair| pair[0].point.path == pair[1].point.path) {
        Some(pair) => {
            Err(Error::Config(format!("two mounts have the path {}", String::from_utf8_lossy(&pair[0].point.path))))
        }
        None => Ok(attached),
    }
}

impl Mount {
    pub(crate) fn attach(
        &self,
        protected: &[PathBuf],
        private: &[PathBuf],
        secrets: &Arc<Secrets>,
    ) -> Result<Arc<Attached>> {
        let refuse = |why: &dyn std::fmt::Display| Error::Config(format!("cannot mount {}: {why}", self.path));
        let path = place_in_sandbox(&self.path).map_err(|why| refuse(&why))?;
        let (files, directory, host_path): (Arc<dyn FileSystem>, _, _) = match &self.source {
            Source::Custom(files) => (files.clone(), None, None),
            Source::Host(path) => {
                let opened = path.canonicalize().and_then(|path| Ok((HostDirectory::open(&path)?, path)));
                let (directory, path) = opened.map_err(|error| refuse(&format_args!("{}: {error}", path.display())))?;
                let directory = Arc::new(directory);
                (directory.clone(), Some(directory), Some(path))
            }
        };
        if let Some(host_path) = host_path.as_ref().filter(|_| self.mode == Mode::ReadWrite)
            && let Some(exposed) = protected.iter().find(|protected| overlaps(host_path, protected))
        {
            let advice = "which the host runs or relies on; mount a narrower directory, or use mode overlay";
            return Err(refuse(&format_args!(
                "read-write, it would let a script change {}, {advice}",
                exposed.display()
            )));
        }
        let mode = match self.mode {
            Mode::ReadOnly => wire::Mode::ReadOnly,
            Mode::ReadWrite => wire::Mode::ReadWrite,
            Mode::Overlay => wire::Mode::Overlay,
        };
        let is_file = files.stat(Path::new("")).map_err(|error| refuse(&error))?.kind == EntryKind::File;
        let point = wire::Point { path: path.into_bytes().into(), mode, is_file };
        let rules = Rules::new(self, host_path.as_deref()).map_err(|error| refuse(&error))?;
        if host_path.as_ref().is_some_and(|root| is_private(root, is_file, private)) {
            return Err(refuse(&"it is Wardian's own store, audit log, token or cache, which no script may read"));
        }
        Ok(Arc::new(Attached {
            origin: Origin::of(host_path.as_deref()),
            private: private.into(),
            secrets: secrets.clone(),
            quota: self.quota,
            unless: self.unless.clone(),
            growth: AtomicI64::default(),
            searched: SearchedStores::default(),
            written: Mutex::default(),
            point,
            files,
            directory,
            host_path,
            rules,
        }))
    }
}

/// The canonical form of a path at which the embedder may put something.
pub(crate) fn place_in_sandbox(path: &str) -> Result<String, &'static str> {
    let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    if !path.starts_with('/') || names.contains(&"..") || path.contains('\0') {
        return Err("its path in the sandbox must be absolute, without `..`");
    }
    if names.first().is_none_or(|first| wire::SYSTEM_DIRECTORIES.contains(first)) {
        return Err("the sandbox needs that path itself; use one such as /workspace/data");
    }
    Ok(format!("/{}", names.join("/")))
}

/// Whether changing things at or under the canonical `changed` could change what `protected` leads to.
pub(crate) fn overlaps(changed: &Path, protected: &Path) -> bool {
    const MAX_LINKS: usize = 40;
    // Precompiled code is looked up by a hash, so one such file stands for all in its directory.
    let is_precompiled = |path: &Path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("cwasm"));
    let name = changed.file_name().filter(|_| is_precompiled(changed) && is_precompiled(protected));
    let protected = name.map_or(protected.into(), |name| protected.with_file_name(name));
    let mut routes = vec![std::path::absolute(&protected).unwrap_or(protected)];
    for _ in 0..MAX_LINKS {
        let Some(route) = routes.pop() else { return false };
        if route.canonicalize().is_ok_and(|whole| changed.starts_with(whole)) {
            return true;
        }
        // Every name on the way counts, since any could be replaced by a link.
        for step in route.ancestors() {
            let Some((Ok(parent), name)) = step.parent().map(Path::canonicalize).zip(step.file_name()) else {
                continue;
            };
            let rest = route.strip_prefix(step).unwrap_or(&route);
            let place = parent.join(name);
            // A path that only passes through the mount's own root, and out again by `..`, is not in it.
            if place.starts_with(changed) && (place != changed || !rest.starts_with("..")) {
                return true;
            }
            routes.extend(place.read_link().ok().map(|target| parent.join(target).join(rest)));
        }
    }
    true
}
