//! WASI's error numbers.

pub(crate) type Result<T> = std::result::Result<T, Errno>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Errno(pub u16);

impl Errno {
    pub const TOO_BIG: Self = Self(1);
    pub const AGAIN: Self = Self(6);
    pub const BAD_DESCRIPTOR: Self = Self(8);
    pub const NO_CHILD: Self = Self(12);
    pub const FAULT: Self = Self(21);
    pub const INTERRUPTED: Self = Self(27);
    pub const INVALID: Self = Self(28);
    pub const IO: Self = Self(29);
    pub const LINK_LOOP: Self = Self(32);
    pub const NAME_TOO_LONG: Self = Self(37);
    pub const NOT_FOUND: Self = Self(44);
    pub const NO_LOCKS: Self = Self(46);
    pub const NO_SUCH_CALL: Self = Self(52);
    pub const NOT_A_DIRECTORY: Self = Self(54);
    pub const NOT_A_SOCKET: Self = Self(57);
    pub const UNSUPPORTED: Self = Self(58);
    pub const NOT_PERMITTED: Self = Self(63);
    pub const RANGE: Self = Self(68);
    pub const NO_SUCH_PROCESS: Self = Self(71);
}

impl From<guest_kernel::Errno> for Errno {
    fn from(errno: guest_kernel::Errno) -> Self {
        match errno.name() {
            "EACCES" => Self(2),
            "EAGAIN" => Self::AGAIN,
            "EBADF" => Self::BAD_DESCRIPTOR,
            "EBUSY" => Self(10),
            "ECANCELED" => Self(11),
            "EEXIST" => Self(20),
            "EINTR" => Self::INTERRUPTED,
            "EINVAL" => Self::INVALID,
            "EISDIR" => Self(31),
            "ELOOP" => Self::LINK_LOOP,
            "EMFILE" => Self(33),
            "ENAMETOOLONG" => Self::NAME_TOO_LONG,
            "ENOENT" => Self::NOT_FOUND,
            "ENOEXEC" => Self(45),
            "ENOLCK" => Self::NO_LOCKS,
            "ENOMEM" => Self(48),
            "ENOSPC" => Self(51),
            "ENOTDIR" => Self::NOT_A_DIRECTORY,
            "ENOTEMPTY" => Self(55),
            "ENOTSUP" => Self::UNSUPPORTED,
            "ENXIO" => Self(60),
            "EPERM" => Self::NOT_PERMITTED,
            "EPIPE" => Self(64),
            "EROFS" => Self(69),
            "ESPIPE" => Self(70),
            "ESRCH" => Self::NO_SUCH_PROCESS,
            "EXDEV" => Self(75),
            _ => Self::IO,
        }
    }
}
