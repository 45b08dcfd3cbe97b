//! The tree that a new sandbox starts with.

use std::cell::RefCell;
use std::rc::Rc;

use crate::content::Content;
use crate::node::{Body, Node};
use crate::{Device, HOME, ROOT_ID, Result, Shared, USER_ID, Vfs};

const PASSWD: &str = "root:x:0:0:root:/root:/bin/bash\nuser:x:1000:1000:user:/workspace:/bin/bash\n";
const OS_RELEASE: &str = "PRETTY_NAME=\"Wardian sandbox\"\nNAME=\"Wardian\"\nID=wardian\n";

impl Vfs {
    /// A file system in which only `/workspace` and `/tmp` are writable.
    pub fn new() -> Result<Self> {
        let shared = Rc::<Shared>::default();
        let vfs =
            Self { root: Node::new(&shared, Body::directory(), 0o755, ROOT_ID), shared, mounts: Default::default() };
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

    /// Adds a file that scripts cannot change, outside the quota.
    pub fn install_file(&self, path: &[u8], data: &[u8], mode: u32) -> Result<()> {
        let mut content = Content::default();
        content.write(0, data);
        self.install(path, Body::File(RefCell::new(content)), mode, ROOT_ID)
    }

    fn install(&self, path: &[u8], body: Body, mode: u32, owner: u32) -> Result<()> {
        let place = self.resolve(path.into(), false)?;
        let parent = place.ancestors.last().unwrap_or(&self.root);
        parent.attach(place.name(), Node::new(&self.shared, body, mode, owner))
    }
}
