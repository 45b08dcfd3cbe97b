//! A depth-first walk over a tree of files, which uses no recursion and notices cycles of links.
use guest_kernel::{DirEntry, Errno, Metadata, Process, path};

pub struct Entry {
    pub path: Vec<u8>,
    pub metadata: Metadata,
    /// 0 for the root.
    pub depth: usize,
}

pub enum Step {
    /// A file, or a directory before its contents.
    Enter(Entry),
    /// A directory after its contents. Every directory that is entered and not pruned is left.
    Leave(Entry),
    /// The directory just entered cannot be listed.
    Unreadable(Vec<u8>, Errno),
    /// A link that was to be followed leads nowhere, or to a directory above it.
    BadLink(Vec<u8>, Errno),
}

struct Level {
    directory: Entry,
    /// Read only when needed, so that the caller may first change the directory's mode, or prune it.
    children: Option<std::vec::IntoIter<DirEntry>>,
}

pub struct Walk {
    root: Option<Entry>,
    levels: Vec<Level>,
    follow_links: bool,
    /// The root's device, if the walk stays on it.
    only_device: Option<u32>,
}

impl Walk {
    /// The caller decides whether the root is followed, by passing its `stat` or its `lstat`.
    pub fn new(root: &[u8], metadata: Metadata, follow_links: bool) -> Walk {
        let root = Some(Entry { path: root.to_vec(), metadata, depth: 0 });
        Walk { root, levels: Vec::new(), follow_links, only_device: None }
    }

    /// If `stays`, a directory on another file system than the root's is entered and left as if it were empty.
    pub fn on_one_file_system(self, stays: bool) -> Walk {
        let only_device = self.root.as_ref().filter(|_| stays).map(|root| root.metadata.device);
        Walk { only_device, ..self }
    }

    /// Whether `entry` is off the one file system that the walk stays on.
    pub fn is_elsewhere(&self, entry: &Entry) -> bool {
        self.only_device.is_some_and(|device| device != entry.metadata.device)
    }

    /// Skips the contents of `entry`, which has just been entered.
    pub fn prune(&mut self, entry: &Entry) {
        self.levels.truncate(entry.depth);
    }

    pub async fn next(&mut self, p: &Process) -> Option<Step> {
        p.tick(2).await;
        if let Some(root) = self.root.take() {
            return Some(self.enter(root));
        }
        let depth = self.levels.len();
        let level = self.levels.last_mut()?;
        if level.children.is_none() {
            level.children = Some(Vec::new().into_iter());
            match p.read_dir(&level.directory.path) {
                Ok(children) => level.children = Some(children.into_iter()),
                Err(errno) => return Some(Step::Unreadable(level.directory.path.clone(), errno)),
            }
        }
        let Some(DirEntry { name, mut metadata }) = level.children.as_mut()?.next() else {
            return self.levels.pop().map(|level| Step::Leave(level.directory));
        };
        let path = path::join(&level.directory.path, &name);
        if self.follow_links && metadata.is_symlink() {
            match p.stat(&path) {
                Ok(target) => metadata = target,
                Err(errno) => return Some(Step::BadLink(path, errno)),
            }
        }
        if self.follow_links
            && metadata.is_dir()
            && self.levels.iter().any(|level| level.directory.metadata.inode == metadata.inode)
        {
            return Some(Step::BadLink(path, Errno::LinkLoop));
        }
        Some(self.enter(Entry { path, metadata, depth }))
    }

    fn enter(&mut self, entry: Entry) -> Step {
        if entry.metadata.is_dir() {
            let children = self.is_elsewhere(&entry).then(Default::default);
            self.levels.push(Level { directory: Entry { path: entry.path.clone(), ..entry }, children });
        }
        Step::Enter(entry)
    }
}
