//! Which mounts there are, and putting them into the tree and taking them out.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use wardian_protocol::mount::{Mode, Point};

use super::{Mount, Mounted, Remote};
use crate::node::{Body, Node};
use crate::{ROOT_ID, USER_ID, Vfs};

#[derive(Default)]
pub(crate) struct Table {
    /// The root of each mount, by its point. An overlay with changes stays here while it is not mounted.
    pub roots: RefCell<BTreeMap<Vec<u8>, Rc<Node>>>,
    attached: RefCell<Vec<Attachment>>,
}

struct Attachment {
    point: Vec<u8>,
    parent: Rc<Node>,
    /// What had the name before.
    covered: Option<Rc<Node>>,
}

impl Table {
    /// Whether a mount is at or under the canonical `path`.
    pub fn has_point_within(&self, path: &[u8]) -> bool {
        let is_within =
            |point: &[u8]| point.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(b"/"));
        self.attached.borrow().iter().any(|attachment| is_within(&attachment.point))
    }
}

impl Vfs {
    pub fn set_remote(&self, remote: Box<dyn Remote>) {
        let _ = self.shared.remote.set(remote);
    }

    /// Notes that the host's files may have changed.
    pub fn expire_mounts(&self) {
        self.shared.generation.set(self.shared.generation.get() + 1);
        self.shared.read_ahead.take();
    }

    /// Replaces all mounts. Asks nothing of them.
    pub fn set_mounts(&self, points: &[Point]) {
        for Attachment { point, parent, covered } in self.mounts.attached.take().into_iter().rev() {
            parent.put(crate::path::basename(&point), covered);
        }
        self.mounts
            .roots
            .borrow_mut()
            .retain(|_, root| root.mounted().is_some_and(|it| !it.mount.changes.borrow().is_empty()));
        points.iter().for_each(|point| self.attach_mount(point));
        self.expire_mounts();
    }

    fn attach_mount(&self, point: &Point) {
        let kept =
            self.mounts.roots.borrow().get(point.path.as_slice()).cloned().filter(|_| point.mode == Mode::Overlay);
        let root = kept.unwrap_or_else(|| self.new_mount_root(point));
        if point.mode == Mode::Overlay {
            self.mounts.roots.borrow_mut().insert(point.path.to_vec(), root.clone());
        }
        let (mut parent, names) = (self.root.clone(), crate::path::dirname(&point.path).split(|&byte| byte == b'/'));
        let is_users = self.is_users(crate::path::dirname(&point.path));
        for name in names.filter(|name| !name.is_empty()) {
            parent = parent.known_directory(name, |directory| {
                let made =
                    Node::fixed(&self.shared, Body::directory(), 0o755, if is_users { USER_ID } else { ROOT_ID });
                made.place_in_mount.replace(directory.mounted().map(|it| Mounted::new(&it.mount, it.child_path(name))));
                made
            });
        }
        let covered = parent.put(crate::path::basename(&point.path), Some(root));
        self.mounts.attached.borrow_mut().push(Attachment { point: point.path.to_vec(), parent, covered });
    }

    pub(crate) fn new_mount_root(&self, point: &Point) -> Rc<Node> {
        let mount = Rc::new(Mount { point: point.path.to_vec(), mode: point.mode, changes: RefCell::default() });
        let root =
            Node::fixed(&self.shared, if point.is_file { Body::file() } else { Body::directory() }, 0o755, USER_ID);
        let mounted = Mounted::new(&mount, Vec::new());
        mounted.remote_size.set(point.is_file.then_some(0));
        root.links.set(root.links.get() + 1);
        root.place_in_mount.replace(Some(mounted));
        root
    }
}

impl Node {
    /// The directory `name` in this one, which `make` gives if there is none. The host is not asked.
    pub(crate) fn known_directory(&self, name: &[u8], make: impl FnOnce(&Self) -> Rc<Self>) -> Rc<Self> {
        self.known_child(name).filter(|child| child.is_dir()).unwrap_or_else(|| {
            let made = make(self);
            made.links.set(2);
            self.put(name, Some(made.clone()));
            made
        })
    }

    /// Follows no link, and does not ask the host.
    pub(crate) fn known_descendant(self: &Rc<Self>, path: &[u8]) -> Option<Rc<Self>> {
        path.split(|&byte| byte == b'/')
            .filter(|name| !name.is_empty())
            .try_fold(self.clone(), |node, name| node.known_child(name))
    }
}
