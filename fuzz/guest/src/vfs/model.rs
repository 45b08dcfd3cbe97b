//! Linux's rules for one unprivileged user, on a flat table of paths. A call that fails gives `None`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

pub const MAX_BYTES: usize = 200_000;
pub const MAX_NAMES: usize = 10;
const MAX_LINKS: u32 = 40;
const READ: u32 = 0o400;
const WRITE: u32 = 0o200;
const SEARCH: u32 = 0o100;

#[derive(PartialEq)]
pub enum Body {
    File(Vec<u8>),
    Directory,
    Symlink(String),
}

pub struct Inode {
    pub body: Body,
    pub mode: u32,
}

pub type Node = Rc<RefCell<Inode>>;

pub struct Model {
    /// The root is the empty path.
    pub paths: BTreeMap<String, Node>,
    pub open_file: Option<Node>,
}

fn node(body: Body, mode: u32) -> Node {
    Rc::new(RefCell::new(Inode { body, mode }))
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

fn ends_in_a_name(path: &str) -> bool {
    !path.trim_end_matches('/').ends_with('.')
}

impl Model {
    pub fn new() -> Self {
        let paths = [("", 0o555), ("/workspace", 0o755)].map(|(path, mode)| (path.into(), node(Body::Directory, mode)));
        Self { paths: paths.into(), open_file: None }
    }

    fn is_directory(&self, path: &str) -> bool {
        self.paths.get(path).is_some_and(|node| node.borrow().body == Body::Directory)
    }

    fn permit(&self, path: &str, access: u32) -> Option<()> {
        require(self.paths.get(path)?.borrow().mode & access == access)
    }

    fn walk(&self, from: &str, path: &str, follows_last: bool, links: &mut u32) -> Option<String> {
        let (mut here, names) = (from.to_owned(), Vec::from_iter(path.split_terminator('/')));
        for (index, name) in names.iter().enumerate() {
            require(self.is_directory(&here))?;
            self.permit(&here, SEARCH)?;
            here = match *name {
                "." => here,
                ".." => parent(&here).into(),
                name => format!("{here}/{name}"),
            };
            if let Some(link) = self.paths.get(&here).filter(|_| follows_last || index + 1 < names.len())
                && let Body::Symlink(target) = &link.borrow().body
            {
                *links += 1;
                require(*links <= MAX_LINKS)?;
                here = self.walk(parent(&here), target, true, links)?;
            }
        }
        require(!follows_last || !path.ends_with('/') || self.is_directory(&here)).map(|()| here)
    }

    /// The path without links or dots. Its last name need not exist.
    fn locate(&self, path: &str, follows_last: bool) -> Option<String> {
        self.walk("/workspace", path, follows_last, &mut 0)
    }

    pub fn canonicalize(&self, path: &str) -> Option<String> {
        self.locate(path, true).filter(|found| self.paths.contains_key(found))
    }

    /// Where an entry is, or would be, in a directory that may be changed.
    fn entry(&self, path: &str) -> Option<String> {
        let entry = self.locate(path, false).filter(|_| ends_in_a_name(path))?;
        self.permit(parent(&entry), WRITE).map(|()| entry)
    }

    pub fn children(&self, directory: &str) -> impl Iterator<Item = &String> {
        self.paths.keys().filter(move |path| !path.is_empty() && parent(path) == directory)
    }

    pub fn names(&self) -> usize {
        self.paths.len() - 2
    }

    pub fn bytes(&self) -> usize {
        let nodes = self.paths.values().chain(&self.open_file).map(|node| (Rc::as_ptr(node), node));
        let size = |node: &Node| if let Body::File(data) = &node.borrow().body { data.len() } else { 0 };
        BTreeMap::from_iter(nodes).into_values().map(size).sum()
    }

    fn insert(&mut self, entry: String, node: Node) -> Option<()> {
        require(!self.paths.contains_key(&entry) && self.names() < MAX_NAMES)?;
        self.paths.insert(entry, node);
        Some(())
    }

    pub fn mkdir(&mut self, path: &str) -> Option<()> {
        self.insert(self.entry(path)?, node(Body::Directory, 0o755))
    }

    pub fn symlink(&mut self, target: &str, path: &str) -> Option<()> {
        require(!path.ends_with('/'))?;
        self.insert(self.entry(path)?, node(Body::Symlink(target.into()), 0o777))
    }

    pub fn hard_link(&mut self, existing: &str, path: &str) -> Option<()> {
        let source = self.locate(existing, false)?;
        require(!existing.ends_with('/') && !path.ends_with('/') && !self.is_directory(&source))?;
        self.insert(self.entry(path)?, self.paths.get(&source)?.clone())
    }

    pub fn unlink(&mut self, path: &str) -> Option<()> {
        let entry = self.entry(path).filter(|entry| !path.ends_with('/') && !self.is_directory(entry))?;
        self.paths.remove(&entry).map(drop)
    }

    pub fn rmdir(&mut self, path: &str) -> Option<()> {
        let entry = self.entry(path).filter(|entry| self.is_directory(entry) && self.children(entry).count() == 0)?;
        self.paths.remove(&entry).map(drop)
    }

    pub fn rename(&mut self, from: &str, to: &str) -> Option<()> {
        let (source, target) = (self.locate(from, false)?, self.locate(to, false)?);
        let (moved, is_directory) = (self.paths.get(&source)?, self.is_directory(&source));
        require(ends_in_a_name(from) && ends_in_a_name(to))?;
        require(is_directory || !(from.ends_with('/') || to.ends_with('/')))?;
        if let Some(replaced) = self.paths.get(&target) {
            if Rc::ptr_eq(replaced, moved) {
                return Some(());
            }
            require(self.is_directory(&target) == is_directory && self.children(&target).count() == 0)?;
        }
        self.entry(from).and(self.entry(to))?;
        let inside = format!("{source}/");
        require(!target.starts_with(&inside))?;
        if is_directory && parent(&source) != parent(&target) {
            // Its `..` changes.
            self.permit(&source, WRITE)?;
        }
        let subtree = Vec::from_iter(self.paths.extract_if(.., |path, _| *path == source || path.starts_with(&inside)));
        self.paths.extend(subtree.into_iter().map(|(path, node)| (path.replacen(&source, &target, 1), node)));
        Some(())
    }

    pub fn chmod(&mut self, path: &str, mode: u32) -> Option<()> {
        let found = self.canonicalize(path).filter(|found| !found.is_empty())?;
        self.paths[&found].borrow_mut().mode = mode;
        Some(())
    }

    /// For reading and writing.
    pub fn open(&mut self, path: &str, creates: bool, is_exclusive: bool, truncates: bool) -> Option<()> {
        let found = self.locate(path, !(creates && is_exclusive)).filter(|_| !path.ends_with('/'))?;
        if creates && (is_exclusive || !self.paths.contains_key(&found)) {
            self.permit(parent(&found), WRITE)?;
            self.insert(found.clone(), node(Body::File(Vec::new()), 0o644))?;
        }
        require(!self.is_directory(&found))?;
        self.permit(&found, READ | WRITE)?;
        self.open_file = Some(self.paths[&found].clone());
        if truncates { self.set_len(0) } else { Some(()) }
    }

    fn change_content(&mut self, change: impl FnOnce(&mut Vec<u8>)) -> Option<()> {
        let mut data = self.content()?;
        let others = self.bytes() - data.len();
        change(&mut data);
        require(others + data.len() <= MAX_BYTES)?;
        self.open_file.as_ref()?.borrow_mut().body = Body::File(data);
        Some(())
    }

    pub fn content(&self) -> Option<Vec<u8>> {
        if let Body::File(data) = &self.open_file.as_ref()?.borrow().body { Some(data.clone()) } else { None }
    }

    pub fn set_len(&mut self, size: usize) -> Option<()> {
        self.change_content(|data| data.resize(size, 0))
    }

    pub fn write_at(&mut self, offset: usize, bytes: &[u8]) -> Option<()> {
        self.change_content(|data| {
            if !bytes.is_empty() {
                data.resize(data.len().max(offset + bytes.len()), 0);
                data[offset..][..bytes.len()].copy_from_slice(bytes);
            }
        })
    }
}
