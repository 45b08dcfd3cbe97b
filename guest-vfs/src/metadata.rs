//! What `stat` tells.

/// A time, counted from 1970.
pub type Nanoseconds = i128;

/// The user and group that every script runs as, both named `user`.
pub const USER_ID: u32 = 1000;
/// The owner of everything that scripts cannot change.
pub const ROOT_ID: u32 = 0;
/// The device of every file that is in no mount.
pub const OWN_DEVICE: u32 = 1;

/// A hash of the mount's point, so that it is the same after a save and whatever else is mounted.
pub(crate) fn device_of_mount(point: &[u8]) -> u32 {
    let hash = point.iter().fold(0x811c_9dc5_u32, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    hash.max(OWN_DEVICE + 1)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Directory,
    Symlink,
    Fifo,
    /// A character device.
    Device(Device),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Device {
    Null,
    Zero,
    Full,
    Random,
    /// There is no terminal, so this one never opens.
    Terminal,
    /// `/dev/fd/N`, which the kernel resolves for the calling process.
    Descriptor(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Metadata {
    pub kind: Kind,
    /// The permission bits, set-id and sticky included.
    pub mode: u32,
    pub size: u64,
    /// The file system that it is on: [`OWN_DEVICE`], or a number for each mount.
    pub device: u32,
    /// Unique across all devices.
    pub inode: u64,
    pub links: u32,
    /// The id of both the owner and the group.
    pub owner: u32,
    pub accessed: Nanoseconds,
    pub modified: Nanoseconds,
    pub changed: Nanoseconds,
    /// Its mount keeps it from being read or changed, whatever its mode says.
    pub is_withheld: bool,
}

bitflags::bitflags! {
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct Access: u32 {
        const READ = 4;
        const WRITE = 2;
        const EXECUTE = 1;
    }
}

impl Metadata {
    pub fn is_file(&self) -> bool {
        self.kind == Kind::File
    }

    pub fn is_dir(&self) -> bool {
        self.kind == Kind::Directory
    }

    pub fn is_symlink(&self) -> bool {
        self.kind == Kind::Symlink
    }

    /// Whether the user has all of `access`.
    pub fn allows(&self, access: Access) -> bool {
        permits(self.mode, self.owner, access) && !(self.is_withheld && access.intersects(Access::READ | Access::WRITE))
    }

    /// The type and permission bits, as in `st_mode`.
    pub fn full_mode(&self) -> u32 {
        self.mode
            | match self.kind {
                Kind::File => 0o100_000,
                Kind::Directory => 0o040_000,
                Kind::Symlink => 0o120_000,
                Kind::Fifo => 0o010_000,
                Kind::Device(_) => 0o020_000,
            }
    }

    /// The major and minor number of [`Metadata::device`], as Linux packs them.
    pub fn device_numbers(&self) -> (u32, u32) {
        ((self.device >> 8) & 0xfff, (self.device & 0xff) | ((self.device >> 20) << 8))
    }

    /// The 512-byte blocks that a disk with 4 KiB pages would use.
    pub fn blocks(&self) -> u64 {
        if self.is_file() || self.is_dir() { self.size.div_ceil(4096) * 8 } else { 0 }
    }
}

pub(crate) fn permits(mode: u32, owner: u32, access: Access) -> bool {
    let bits = if owner == USER_ID { mode >> 6 } else { mode };
    Access::from_bits_truncate(bits).contains(access)
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DirEntry {
    pub name: Vec<u8>,
    /// Of the entry itself: a link is not followed.
    pub metadata: Metadata,
}
