//! Variables whose values are worked out at each use.

use super::Attributes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dynamic {
    LastArgument,
    Aliases,
    ArgumentCounts,
    Arguments,
    Remembered,
    ScriptName,
    Command,
    CallLines,
    Sources,
    Subshell,
    Shopts,
    Pid,
    DirectoryStack,
    EpochRealTime,
    EpochSeconds,
    FunctionNames,
    HistoryNumber,
    Line,
    PipeStatus,
    ParentPid,
    Random,
    Seconds,
    Options,
    SecureRandom,
}

impl Dynamic {
    pub(super) const ALL: [(&'static str, Self, Attributes); 24] = [
        ("_", Self::LastArgument, Attributes::empty()),
        ("BASH_ALIASES", Self::Aliases, Attributes::ASSOCIATIVE),
        ("BASH_ARGC", Self::ArgumentCounts, Attributes::INDEXED),
        ("BASH_ARGV", Self::Arguments, Attributes::INDEXED),
        ("BASH_ARGV0", Self::ScriptName, Attributes::empty()),
        ("BASH_CMDS", Self::Remembered, Attributes::ASSOCIATIVE),
        ("BASH_COMMAND", Self::Command, Attributes::empty()),
        ("BASH_LINENO", Self::CallLines, Attributes::INDEXED),
        ("BASH_SOURCE", Self::Sources, Attributes::INDEXED),
        ("BASH_SUBSHELL", Self::Subshell, Attributes::empty()),
        ("BASHOPTS", Self::Shopts, Attributes::READONLY),
        ("BASHPID", Self::Pid, Attributes::INTEGER),
        ("DIRSTACK", Self::DirectoryStack, Attributes::INDEXED),
        ("EPOCHREALTIME", Self::EpochRealTime, Attributes::empty()),
        ("EPOCHSECONDS", Self::EpochSeconds, Attributes::empty()),
        ("FUNCNAME", Self::FunctionNames, Attributes::INDEXED),
        ("HISTCMD", Self::HistoryNumber, Attributes::INTEGER),
        ("LINENO", Self::Line, Attributes::empty()),
        ("PIPESTATUS", Self::PipeStatus, Attributes::INDEXED),
        ("PPID", Self::ParentPid, Attributes::INTEGER.union(Attributes::READONLY)),
        ("RANDOM", Self::Random, Attributes::INTEGER),
        ("SECONDS", Self::Seconds, Attributes::INTEGER),
        ("SHELLOPTS", Self::Options, Attributes::READONLY),
        ("SRANDOM", Self::SecureRandom, Attributes::INTEGER),
    ];

    pub fn named(name: &[u8]) -> Option<Self> {
        Self::ALL.iter().find(|(own, ..)| own.as_bytes() == name).map(|&(_, dynamic, _)| dynamic)
    }
}
