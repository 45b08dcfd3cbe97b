//! What a sandbox may use.

use std::time::Duration;

use wardian_protocol::{Depths, Quotas};

use crate::{Error, Result};

const MIB: u64 = 1 << 20;
/// The guest's own data and stack take most of this before any script runs.
const MIN_MEMORY: u64 = 16 * MIB;
const MAX_MEMORY: u64 = 4096 * MIB;

/// The limits of a sandbox. `docs/limits.md` says what each leaves uncounted.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Limits {
    /// Wall time for one run, less any wait for approval. The run ends with status 124. Default 30 s.
    pub timeout: Duration,
    /// Bytes of guest memory, files included. The run ends with 137 and is rolled back. Default 512 MiB.
    pub memory: u64,
    /// Bytes of the guest's stack that recursion may use. Going deeper is an error in the script.
    /// Default 3 MiB, which is also the most.
    pub stack: u64,
    /// Levels of shell functions, `eval`, `source` and compound commands. The shell ends with 1. Default 4,000.
    pub nesting: u32,
    /// Bytes of standard output and error in one run. The run ends with 137. Default 64 MiB.
    pub output: u64,
    /// Bytes in the sandbox's own files. Writes fail with `ENOSPC`. Default 256 MiB.
    pub file_bytes: u64,
    /// Names in the sandbox's own file system. Making more fails with `ENOSPC`. Default 400,000.
    pub files: u32,
    /// Live processes. Starting more fails with `EAGAIN`. Default 4,096.
    pub processes: u32,
    /// Descriptors in one process. Opening more fails with `EMFILE`. Default 4,096.
    pub descriptors: u32,
    /// Calls to the host that are in flight at once. More wait their turn. Default 64.
    pub pending_calls: u32,
    /// Bytes in a script. A longer one ends with 137 before it starts. Default 16 MiB.
    pub script: u64,
    /// Bytes of JSON in the arguments of one tool call. The call fails. Default 16 MiB.
    pub tool_arguments: u64,
    /// Bytes of JSON in the result of one tool call. The call fails, after its effect. Default 64 MiB.
    pub tool_result: u64,
    /// HTTP requests in one run, redirects included. More are denied. Default 1,000.
    pub requests: u32,
    /// Bytes in the body of one HTTP request, or of one response once decompressed. The request fails. Default 64 MiB.
    pub http_body: u64,
    /// Bytes that the host keeps to replay a run. Past it the run goes on, but can be saved only
    /// while no program is alive. Default 64 MiB.
    pub journal: u64,
    /// Bytes of audit log for one run. The run ends with 137. Default 256 MiB.
    pub audit: u64,
}

impl Default for Limits {
    fn default() -> Self {
        let quotas = Quotas::default();
        Self {
            timeout: Duration::from_secs(30),
            memory: quotas.memory,
            stack: Depths::DEFAULT.stack,
            nesting: Depths::DEFAULT.nesting,
            output: 64 * MIB,
            file_bytes: quotas.file_bytes,
            files: quotas.files,
            processes: quotas.processes,
            descriptors: quotas.descriptors,
            pending_calls: quotas.pending_calls,
            script: 16 * MIB,
            tool_arguments: 16 * MIB,
            tool_result: 64 * MIB,
            requests: 1000,
            http_body: 64 * MIB,
            journal: 64 * MIB,
            audit: 256 * MIB,
        }
    }
}

impl Limits {
    pub(crate) fn quotas(&self) -> Quotas {
        let Self { memory, file_bytes, files, processes, descriptors, pending_calls, .. } = *self;
        Quotas { memory, file_bytes, files, processes, descriptors, pending_calls }
    }

    /// The lower of each.
    pub(crate) fn lowered_to(&self, other: &Self) -> Self {
        macro_rules! lower {
            ($($name:ident)*) => { Self { $($name: self.$name.min(other.$name)),* } };
        }
        lower!(timeout memory stack nesting output file_bytes files processes descriptors pending_calls script
            tool_arguments tool_result requests http_body journal audit)
    }

    pub(crate) fn depths(&self) -> Depths {
        Depths { stack: self.stack, nesting: self.nesting }
    }

    /// The first limit that no script could run under, and why.
    pub(crate) fn fault(&self) -> Option<(&'static str, &'static str)> {
        let checks = [
            ("memory", (MIN_MEMORY..=MAX_MEMORY).contains(&self.memory), "must be from 16MiB to 4GiB"),
            ("stack", (MIB / 4..=Depths::DEFAULT.stack).contains(&self.stack), "must be from 256KiB to 3MiB"),
            ("nesting", self.nesting >= 10, "must be at least 10"),
            ("timeout", !self.timeout.is_zero(), "must be above 0"),
            ("processes", self.processes > 0, "must be at least 1"),
            ("descriptors", (3..=65_536).contains(&self.descriptors), "must be from 3 to 65536"),
            ("pending_calls", self.pending_calls > 0, "must be at least 1"),
        ];
        checks.into_iter().find(|(_, holds, _)| !holds).map(|(name, _, why)| (name, why))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        self.fault().map_or(Ok(()), |(name, why)| Err(Error::Config(format!("the {name} limit {why}"))))
    }
}
