//! The calls that a program can make, and how each of its turns ends.
//!
//! A program is a WebAssembly instance of its own. The host knows only each call's name and type. The kernel gives it
//! meaning, and copies what it needs from the program's memory. `docs/programs.md` describes the calls.

/// The module of WASI preview 1.
pub const WASI: &str = "wasi_snapshot_preview1";
/// The module of the calls that WASI lacks.
pub const WARDIAN: &str = "wardian";

/// A call as the kernel gets it: the function's number, and then its arguments.
pub type RawCall = [u64; 10];

/// A function that a program may import. Each gives an error number, but for `proc_exit`.
#[derive(Debug, Clone, Copy)]
pub struct Import {
    pub function: Function,
    pub module: &'static str,
    pub name: &'static str,
    /// `i` for each `i32`, and `I` for each `i64`.
    pub parameters: &'static str,
}

macro_rules! functions {
    ($($module:ident { $($function:ident $name:literal $parameters:literal,)* })*) => {
        /// Numbered in order. A stored run's kernel knows them by number, so new ones go at the end.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Function {
            $($($function,)*)*
        }

        /// In the order of [`Function`].
        pub const IMPORTS: &[Import] = &[
            $($(Import { function: Function::$function, module: $module, name: $name, parameters: $parameters },)*)*
        ];
    };
}

functions! {
    WASI {
        ArgsGet "args_get" "ii",
        ArgsSizesGet "args_sizes_get" "ii",
        EnvironGet "environ_get" "ii",
        EnvironSizesGet "environ_sizes_get" "ii",
        ClockResGet "clock_res_get" "ii",
        ClockTimeGet "clock_time_get" "iIi",
        FdAdvise "fd_advise" "iIIi",
        FdAllocate "fd_allocate" "iII",
        FdClose "fd_close" "i",
        FdDatasync "fd_datasync" "i",
        FdFdstatGet "fd_fdstat_get" "ii",
        FdFdstatSetFlags "fd_fdstat_set_flags" "ii",
        FdFdstatSetRights "fd_fdstat_set_rights" "iII",
        FdFilestatGet "fd_filestat_get" "ii",
        FdFilestatSetSize "fd_filestat_set_size" "iI",
        FdFilestatSetTimes "fd_filestat_set_times" "iIIi",
        FdPread "fd_pread" "iiiIi",
        FdPrestatGet "fd_prestat_get" "ii",
        FdPrestatDirName "fd_prestat_dir_name" "iii",
        FdPwrite "fd_pwrite" "iiiIi",
        FdRead "fd_read" "iiii",
        FdReaddir "fd_readdir" "iiiIi",
        FdRenumber "fd_renumber" "ii",
        FdSeek "fd_seek" "iIii",
        FdSync "fd_sync" "i",
        FdTell "fd_tell" "ii",
        FdWrite "fd_write" "iiii",
        PathCreateDirectory "path_create_directory" "iii",
        PathFilestatGet "path_filestat_get" "iiiii",
        PathFilestatSetTimes "path_filestat_set_times" "iiiiIIi",
        PathLink "path_link" "iiiiiii",
        PathOpen "path_open" "iiiiiIIii",
        PathReadlink "path_readlink" "iiiiii",
        PathRemoveDirectory "path_remove_directory" "iii",
        PathRename "path_rename" "iiiiii",
        PathSymlink "path_symlink" "iiiii",
        PathUnlinkFile "path_unlink_file" "iii",
        PollOneoff "poll_oneoff" "iiii",
        ProcExit "proc_exit" "i",
        ProcRaise "proc_raise" "i",
        SchedYield "sched_yield" "",
        RandomGet "random_get" "ii",
        SockAccept "sock_accept" "iii",
        SockRecv "sock_recv" "iiiiii",
        SockSend "sock_send" "iiiii",
        SockShutdown "sock_shutdown" "ii",
    }
    WARDIAN {
        Open "open" "iiiiiIiii",
        Mkdir "mkdir" "iiii",
        Mkfifo "mkfifo" "iiii",
        Stat "stat" "iiiii",
        Chmod "chmod" "iiii",
        Umask "umask" "ii",
        Chdir "chdir" "iii",
        Getcwd "getcwd" "iii",
        Pipe "pipe" "i",
        Dup "dup" "iii",
        DupTo "dup_to" "ii",
        Lock "lock" "iiIIi",
        Flock "flock" "iii",
        OpenCompanion "open_companion" "ii",
        Spawn "spawn" "iii",
        Exec "exec" "ii",
        Wait "wait" "iii",
        Kill "kill" "ii",
        Ids "ids" "i",
        SetSignal "set_signal" "iii",
        TakeSignal "take_signal" "i",
        SetAlarm "set_alarm" "IIi",
        LocalTime "local_time" "iiIi",
        Request "request" "iiii",
    }
}

/// How a program's turn ended. All but the first two depend on more than its inputs, so the host journals them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Turn {
    /// It has made a call; or the copy was made.
    Served,
    /// `_start` has returned; or the copy lay outside its memory.
    Over,
    /// It is still computing.
    Preempted,
    OutOfMemory,
    StackOverflow,
    /// It reached `unreachable`, as `abort` does.
    Aborted,
    /// Any other trap, such as a bad pointer.
    Faulted,
}

impl Turn {
    pub fn from_number(number: u32) -> Self {
        let all = [Self::Served, Self::Over, Self::Preempted, Self::OutOfMemory, Self::StackOverflow, Self::Aborted];
        all.get(number as usize).copied().unwrap_or(Self::Faulted)
    }
}
