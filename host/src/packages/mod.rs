//! The embedder's Python packages, shown as one read-only `site-packages`.
//!
//! The guest asks for each file as it does in any mount. So a sandbox holds none of them, and neither does a snapshot.

mod wheel;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wardian_protocol::mount::{Kind, Mode, Operation, PACKAGES_POINT, Point, Reply, Value};
use wheel::Wheel;

use crate::mount::{Mounts, errno};
use crate::secrets::Secrets;
use crate::{Error, Mount, Result};

/// A directory is served as a mount of its own, under a mount's rules. The guest never sees this point.
const DIRECTORY_POINT: &str = "/packages";

enum Source {
    Wheel(Arc<Wheel>),
    Directory(Mounts),
}

#[derive(Default)]
pub(crate) struct Packages(Vec<Source>);

impl Source {
    fn open(path: &Path, private: &[PathBuf], secrets: &Arc<Secrets>) -> Result<Self> {
        let refuse = |why: String| Error::Config(format!("the Python package {} is refused: {why}", path.display()));
        let metadata = path.metadata().map_err(|error| refuse(error.to_string()))?;
        if !metadata.is_dir() {
            return Wheel::shared(path, &metadata).map(Self::Wheel).map_err(refuse);
        }
        Ok(Self::Directory(Mounts::new(&[Mount::host(path, DIRECTORY_POINT).attach(&[], private, secrets)?])))
    }

    fn serve(&self, path: &[u8], operation: &Operation) -> Reply {
        match self {
            Self::Wheel(wheel) => wheel.serve(path, operation),
            Self::Directory(mount) => mount.access(DIRECTORY_POINT.as_bytes(), path, operation.clone())?.perform(),
        }
    }
}

impl Packages {
    pub fn open(paths: &[PathBuf], private: &[PathBuf], secrets: &Arc<Secrets>) -> Result<Self> {
        paths.iter().map(|path| Source::open(path, private, secrets)).collect::<Result<_>>().map(Self)
    }

    pub fn point(&self) -> Option<Point> {
        (!self.0.is_empty()).then(|| Point {
            path: PACKAGES_POINT.to_vec().into(),
            mode: Mode::ReadOnly,
            is_file: false,
        })
    }

    /// Directories of one name are joined, as a namespace package needs. Otherwise the first source that has a path counts.
    pub fn serve(&self, path: &[u8], operation: &Operation) -> Reply {
        let operation = match *operation {
            Operation::Stat | Operation::List | Operation::Read { .. } => operation,
            Operation::Skim { offset, length } => &Operation::Read { offset, length },
            // Nobody writes here.
            Operation::Lock { .. } => return Ok(Value::Version(None)),
            _ => return Err(errno::READ_ONLY),
        };
        let mut replies = self.0.iter().map(|source| source.serve(path, operation));
        if *operation != Operation::List {
            let is_absent = |reply: &Reply| matches!(*reply, Err(errno::NOT_FOUND | errno::NOT_A_DIRECTORY));
            return replies.find(|reply| !is_absent(reply)).unwrap_or(Err(errno::NOT_FOUND));
        }
        let listings =
            replies.rev().filter_map(|reply| if let Ok(Value::Listing(it)) = reply { Some(it) } else { None });
        let mut joined = BTreeMap::new();
        listings.for_each(|listing| joined.extend(listing));
        Ok(Value::Listing(joined.into_iter().collect()))
    }

    /// Of those that have metadata.
    pub fn names(&self) -> Vec<String> {
        let Ok(Value::Listing(top)) = self.serve(b"", &Operation::List) else { return Vec::new() };
        let directories = top.iter().filter(|(_, entry)| entry.kind == Kind::Directory);
        let names = directories.filter_map(|(name, _)| str::from_utf8(name).ok()?.strip_suffix(".dist-info"));
        names.map(|name| name.split('-').next().unwrap_or(name).into()).collect()
    }
}
