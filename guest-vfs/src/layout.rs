//! The tree that a new sandbox starts with.

use std::cell::RefCell;
use std::rc::Rc;

use wardian_protocol::mount::SYSTEM_DIRECTORIES;

use crate::content::Content;
use crate::node::{Body, Node};
use crate::{Device, Errno, HOME, ROOT_ID, Result, Shared, USER_ID, Vfs, path};

const PASSWD: &str = "root:x:0:0:root:/root:/bin/bash\nuser:x:1000:1000:user:/workspace:/bin/bash\n";
const OS_RELEASE: &str = "PRETTY_NAME=\"Wardian sandbox\"\nNAME=\"Wardian\"\nID=wardian\n";

impl Vfs {
    /// A file system in which only `/workspace` and `/tmp` are writable.
    pub fn new() -> Result<Self> {
        let shared = Rc::<Shared>::default();
        let (root, writable) =
            (Node::fixed(&shared, Body::directory(), 0o755, ROOT_ID), vec![HOME.into(), b"/tmp".into()]);
        let linked = Node::fixed(&shared, Body::directory(), 0o755, ROOT_ID);
        shared.linked.replace(Rc::downgrade(&linked));
        let vfs = Self { root, linked, shared, mounts: Default::default(), writable: writable.into() };
        vfs.install(HOME, Body::directory(), 0o755, USER_ID)?;
        vfs.install(b"/tmp", Body::directory(), 0o1777, ROOT_ID)?;
        for path in ["/dev", "/etc", "/tools", "/usr", "/usr/bin"] {
            vfs.install(path.as_bytes(), Body::directory(), 0o755, ROOT_ID)?;
        }
        vfs.install(b"/bin", Body::Symlink(b"usr/bin".as_slice().into()), 0o777, ROOT_ID)?;
        vfs.install(b"/dev/fd", Body::Descriptors, 0o555, ROOT_ID)?;
        for (path, device) in [
            ("/dev/null", Device::Null),
            ("/dev/zero", Device::Zero),
            ("/dev/full", Device::Full),
            ("/dev/random", Device::Random),
            ("/dev/urandom", Device::Random),
            ("/dev/tty", Device::Terminal),
            ("/dev/stdin", Device::Descriptor(0)),
            ("/dev/stdout", Device::Descriptor(1)),
            ("/dev/stderr", Device::Descriptor(2)),
        ] {
            vfs.install(path.as_bytes(), Body::Device(device), 0o666, ROOT_ID)?;
        }
        for (path, text) in [
            ("/etc/passwd", PASSWD),
            ("/etc/group", "root:x:0:\nuser:x:1000:\n"),
            ("/etc/hostname", "wardian\n"),
            ("/etc/os-release", OS_RELEASE),
        ] {
            vfs.install_file(path.as_bytes(), text.as_bytes(), 0o644)?;
        }
        Ok(vfs)
    }

    /// Whether the canonical `path` is one of the user's directories, or is in one.
    pub(crate) fn is_users(&self, path: &[u8]) -> bool {
        self.writable.borrow().iter().any(|directory| is_within(path, directory))
    }

    /// Makes a directory like `/workspace`, which scripts can write and saves hold. The mounts must be taken out.
    pub fn add_writable(&self, directory: &[u8]) -> Result<()> {
        let names: Vec<_> = directory.strip_prefix(b"/").unwrap_or_default().split(|&byte| byte == b'/').collect();
        let is_system = |first: &&[u8]| SYSTEM_DIRECTORIES.iter().any(|name| name.as_bytes() == *first);
        if names.iter().any(|name| matches!(*name, b"" | b"." | b"..")) || names.first().is_some_and(is_system) {
            return Err(Errno::Invalid);
        }
        let (mut node, mut reached) = (self.root.clone(), b"/".to_vec());
        for name in names {
            reached = path::join(&reached, name);
            let owner = if reached == directory || self.is_users(&reached) { USER_ID } else { ROOT_ID };
            node = match node.known_child(name) {
                Some(known) if !known.is_dir() => return Err(Errno::NotADirectory),
                Some(known) if known.owner == USER_ID || reached != directory || self.is_users(&reached) => known,
                // One that was made as the way to another keeps what is in it.
                known => {
                    let made = Node::fixed(&self.shared, Body::directory(), 0o755, owner);
                    if let Some(known) = known {
                        made.entries()?.swap(known.entries()?);
                    }
                    self.shared.quota.names.charge(1)?;
                    node.attach(name, made.clone())?;
                    made
                }
            };
        }
        if !self.is_users(directory) {
            let mut writable = self.writable.borrow_mut();
            writable.retain(|inner| !is_within(inner, directory));
            writable.push(directory.into());
        }
        Ok(())
    }

    /// Adds a file that scripts cannot change, outside the quota.
    pub fn install_file(&self, path: &[u8], data: &[u8], mode: u32) -> Result<()> {
        let mut content = Content::default();
        content.write(0, data);
        self.install(path, Body::File(RefCell::new(content)), mode, ROOT_ID)
    }

    fn install(&self, path: &[u8], body: Body, mode: u32, owner: u32) -> Result<()> {
        let place = self.resolve(path.into(), false)?;
        let parent = place.ancestors.last().unwrap_or(&self.root);
        parent.attach(place.name(), Node::fixed(&self.shared, body, mode, owner))
    }
}

fn is_within(path: &[u8], directory: &[u8]) -> bool {
    path.strip_prefix(directory).is_some_and(|rest| rest.is_empty() || rest.starts_with(b"/"))
}
