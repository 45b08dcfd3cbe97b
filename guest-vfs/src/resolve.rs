//! Walks paths.

use std::rc::Rc;

use crate::node::{Body, Node};
use crate::{Access, Errno, Result, Vfs};

const MAX_PATH: usize = 4095;
const MAX_NAME: usize = 255;
const MAX_LINKS: u32 = 40;

/// A path, and the directory that it starts from if it is relative.
#[derive(Debug, Clone, Copy)]
pub struct Location<'a> {
    /// Absolute, with no links or dots in it.
    pub cwd: &'a [u8],
    pub path: &'a [u8],
}

impl<'a> From<&'a [u8]> for Location<'a> {
    fn from(path: &'a [u8]) -> Self {
        Self { cwd: b"/", path }
    }
}

/// Where a walk ended. All but the last name exist.
pub(crate) struct Place {
    /// The directories above the last name, from the root down. Empty for the root itself.
    pub ancestors: Vec<Rc<Node>>,
    /// The canonical path; empty for the root.
    pub path: Vec<u8>,
    pub node: Option<Rc<Node>>,
    /// The path ended in `/`, so it must be a directory.
    pub wants_directory: bool,
    /// The path ended in `.` or `..`, which cannot be removed or renamed.
    pub ends_in_dot: bool,
    links_followed: u32,
}

impl Place {
    pub fn existing(&self) -> Result<&Rc<Node>> {
        let node = self.node.as_ref().ok_or(Errno::NotFound)?;
        if self.wants_directory && !node.is_dir() { Err(Errno::NotADirectory) } else { Ok(node) }
    }

    pub fn name(&self) -> &[u8] {
        self.path.rsplit(|&byte| byte == b'/').next().unwrap_or_default()
    }

    /// The parent directory, if the user may change its entries.
    pub fn writable_parent(&self) -> Result<&Rc<Node>> {
        let parent = self.ancestors.last().ok_or(Errno::Busy)?;
        parent.require(Access::WRITE)?;
        Ok(parent)
    }

    fn ascend(&mut self) {
        if let Some(parent) = self.ancestors.pop() {
            self.path.truncate(self.path.len() - self.name().len() - 1);
            self.node = Some(parent);
        }
    }

    fn descend(&mut self, name: &[u8]) -> Result<()> {
        let directory = self.node.take().ok_or(Errno::NotFound)?;
        // Capping the canonical path also caps the depth of every tree that can be reached.
        if name.len() > MAX_NAME || self.path.len() + name.len() >= MAX_PATH {
            return Err(Errno::NameTooLong);
        }
        self.node = directory.child(name)?;
        self.ancestors.push(directory);
        self.path.push(b'/');
        self.path.extend_from_slice(name);
        Ok(())
    }

    fn walk(&mut self, path: &[u8], follow_last: bool) -> Result<()> {
        if path.starts_with(b"/") {
            while !self.ancestors.is_empty() {
                self.ascend();
            }
        }
        let mut names = path.split(|&byte| byte == b'/').filter(|name| !name.is_empty()).peekable();
        while let Some(name) = names.next() {
            let directory = self.node.as_ref().ok_or(Errno::NotFound)?;
            if !directory.is_dir() {
                return Err(Errno::NotADirectory);
            }
            directory.require(Access::EXECUTE)?;
            self.ends_in_dot = matches!(name, b"." | b"..");
            match name {
                b"." => {}
                b".." => self.ascend(),
                _ => self.descend(name)?,
            }
            if follow_last || names.peek().is_some() {
                self.follow_link()?;
            }
        }
        Ok(())
    }

    fn follow_link(&mut self) -> Result<()> {
        let Some(Body::Symlink(target)) = self.node.as_ref().map(|node| &node.body) else {
            return Ok(());
        };
        self.links_followed += 1;
        if self.links_followed > MAX_LINKS {
            return Err(Errno::LinkLoop);
        }
        let target = target.clone();
        self.ascend();
        self.walk(&target, true)?;
        if target.ends_with(b"/") {
            match &self.node {
                Some(node) if !node.is_dir() => return Err(Errno::NotADirectory),
                Some(_) => {}
                None => self.wants_directory = true,
            }
        }
        Ok(())
    }
}

impl Vfs {
    pub(crate) fn resolve(&self, at: Location, follow_last: bool) -> Result<Place> {
        check_path(at.path)?;
        let mut place = Place {
            ancestors: Vec::with_capacity(8),
            path: Vec::with_capacity(at.cwd.len() + at.path.len() + 1),
            node: Some(self.root.clone()),
            wants_directory: at.path.ends_with(b"/"),
            ends_in_dot: false,
            links_followed: 0,
        };
        if !at.path.starts_with(b"/") {
            place.walk(at.cwd, true)?;
        }
        place.walk(at.path, follow_last)?;
        Ok(place)
    }
}

pub(crate) fn check_path(path: &[u8]) -> Result<()> {
    match path.len() {
        0 => Err(Errno::NotFound),
        length if length > MAX_PATH => Err(Errno::NameTooLong),
        _ if path.contains(&0) => Err(Errno::Invalid),
        _ => Ok(()),
    }
}
