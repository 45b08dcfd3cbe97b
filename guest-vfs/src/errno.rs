//! Error numbers, with Linux's names and wording.

macro_rules! errnos {
    ($($variant:ident = $number:literal $name:literal $text:literal,)*) => {
        /// Why a system call failed. Limits have variants of their own, so that messages name them.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum Errno {
            $(#[doc = $name] $variant,)*
        }

        impl Errno {
            pub fn number(self) -> u8 {
                match self { $(Self::$variant => $number,)* }
            }

            /// Such as `ENOENT`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What `strerror` gives.
            pub fn text(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            pub fn from_number(number: u8) -> Self {
                [$(Self::$variant,)*].into_iter().find(|errno| errno.number() == number).unwrap_or(Self::Io)
            }
        }
    };
}

errnos! {
    NotPermitted = 1 "EPERM" "Operation not permitted",
    NotFound = 2 "ENOENT" "No such file or directory",
    NoSuchProcess = 3 "ESRCH" "No such process",
    Interrupted = 4 "EINTR" "Interrupted system call",
    Io = 5 "EIO" "Input/output error",
    NoSuchDevice = 6 "ENXIO" "No such device or address",
    ExecFormat = 8 "ENOEXEC" "Exec format error",
    BadDescriptor = 9 "EBADF" "Bad file descriptor",
    ProcessLimit = 11 "EAGAIN" "Resource temporarily unavailable (the sandbox's processes limit is reached)",
    WouldBlock = 11 "EAGAIN" "Resource temporarily unavailable",
    OutOfMemory = 12 "ENOMEM" "Cannot allocate memory",
    AccessDenied = 13 "EACCES" "Permission denied",
    MountRefuses = 13 "EACCES" "Permission denied (the mount hides or protects this path)",
    MountSecret = 13 "EACCES" "Permission denied (this file likely holds secrets; the user can list it under `show` in the mount's settings)",
    Busy = 16 "EBUSY" "Device or resource busy",
    DatabaseInUse = 16 "EBUSY" "Device or resource busy (a program on the host has this database open, so it can be read but not changed; ask the user to close that program, or work on a copy made with `.backup`)",
    DatabaseChanged = 16 "EBUSY" "Device or resource busy (the host has changed this database under an open connection; close every connection to it, and open it again)",
    DatabaseAlone = 16 "EBUSY" "Device or resource busy (this database is mounted without the directory that holds its journal or log; ask the user to mount that directory)",
    Exists = 17 "EEXIST" "File exists",
    CrossDevice = 18 "EXDEV" "Invalid cross-device link",
    NotADirectory = 20 "ENOTDIR" "Not a directory",
    IsADirectory = 21 "EISDIR" "Is a directory",
    Invalid = 22 "EINVAL" "Invalid argument",
    DescriptorLimit = 24 "EMFILE" "Too many open files (the sandbox's descriptors limit is reached)",
    NoSpace = 28 "ENOSPC" "No space left on device",
    FileBytesLimit = 28 "ENOSPC" "No space left on device (the sandbox's file_bytes limit is reached)",
    FileCountLimit = 28 "ENOSPC" "No space left on device (the sandbox's files limit is reached)",
    MountQuota = 28 "ENOSPC" "No space left on device (the mount's quota is reached)",
    IllegalSeek = 29 "ESPIPE" "Illegal seek",
    ReadOnly = 30 "EROFS" "Read-only file system (this mount can only be read; /tmp can be written)",
    MountMoved = 30 "EROFS" "Read-only file system (this overlay holds changes to another host directory; the user must apply or discard them first)",
    BrokenPipe = 32 "EPIPE" "Broken pipe",
    NameTooLong = 36 "ENAMETOOLONG" "File name too long",
    LockLimit = 37 "ENOLCK" "No locks available",
    NotEmpty = 39 "ENOTEMPTY" "Directory not empty",
    LinkLoop = 40 "ELOOP" "Too many levels of symbolic links",
    Unsupported = 95 "ENOTSUP" "Operation not supported",
    Killed = 125 "ECANCELED" "Operation canceled",
}

impl std::fmt::Display for Errno {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.text())
    }
}

impl std::error::Error for Errno {}
