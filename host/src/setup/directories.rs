//! Where scripts start, and which of the sandbox's own directories they can write.

use std::path::Path;

use wardian_protocol::Event;
use wardian_protocol::mount::Point;

use crate::mount::place_in_sandbox;
use crate::{Error, Result};

const HOME: &str = "/workspace";
const ALWAYS_WRITABLE: [&str; 2] = [HOME, "/tmp"];

#[derive(Clone, Default)]
pub(crate) struct Directories {
    pub cwd: Option<String>,
    pub writable: Vec<String>,
}

impl Directories {
    pub fn cwd(&self) -> &str {
        self.cwd.as_deref().unwrap_or(HOME)
    }

    /// In canonical form and in order, with the working directory among the writable ones unless a mount has it.
    pub fn checked(&self, mounts: &[Point]) -> Result<Self> {
        let check = |key, path: &str| {
            place_in_sandbox(path).map_err(|why| Error::Config(format!("{key} cannot have {path:?}: {why}")))
        };
        let mount_of = |path: &str| {
            mounts
                .iter()
                .map(|it| String::from_utf8_lossy(&it.path))
                .find(|point| Path::new(path).starts_with(&**point))
        };
        let cwd =
            self.cwd.as_deref().map(|cwd| if cwd == "/" { Ok(cwd.into()) } else { check("cwd", cwd) }).transpose()?;
        let mut writable = self.writable.iter().map(|path| check("writable", path)).collect::<Result<Vec<_>>>()?;
        // A mount's own mode decides, and it is harmless to name one that is writable.
        let is_read_only = |point: &str| {
            mounts.iter().any(|it| it.path == point.as_bytes() && it.mode == wardian_protocol::mount::Mode::ReadOnly)
        };
        if let Some(path) = writable.iter().find(|path| mount_of(path).is_some_and(|point| is_read_only(&point))) {
            return Err(Error::Config(format!("writable cannot have {path:?}: it is in a read-only mount")));
        }
        writable.extend(cwd.clone().filter(|cwd| cwd != "/"));
        writable.retain(|path| mount_of(path).is_none() && !ALWAYS_WRITABLE.contains(&path.as_str()));
        writable.sort();
        writable.dedup();
        Ok(Self { cwd, writable })
    }

    pub fn event(&self) -> Option<Event> {
        let writable = self.writable.iter().map(|path| path.clone().into_bytes().into()).collect();
        let is_default = self.cwd.is_none() && self.writable.is_empty();
        (!is_default).then(|| Event::Arrange { cwd: self.cwd().as_bytes().to_vec().into(), writable })
    }

    /// Sentences on what differs from the default.
    pub fn describe(&self) -> Vec<String> {
        let start = self.cwd.iter().map(|cwd| format!("Scripts start in {cwd}."));
        let more =
            (!self.writable.is_empty()).then(|| format!("Files can also be written in {}.", self.writable.join(", ")));
        start.chain(more).collect()
    }
}
