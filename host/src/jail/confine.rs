//! Takes from this process all that it could do to the system. Either wall would do alone.

use std::collections::BTreeMap;
use std::ffi::c_long;

use landlock::{ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetStatus, Scope};
use seccompiler::SeccompCmpArgLen::Qword;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq};
use seccompiler::{BackendError, BpfProgram, SeccompAction, SeccompCondition, SeccompFilter, SeccompRule};

/// Memory, threads, time, wasmtime's signal handlers, and the descriptors that are open already.
const ALLOWED: [c_long; 26] = {
    use libc::*;
    [
        SYS_brk,
        SYS_clock_gettime,
        SYS_clock_nanosleep,
        SYS_close,
        SYS_exit,
        SYS_exit_group,
        SYS_futex,
        SYS_getpid,
        SYS_getrandom,
        SYS_gettid,
        SYS_madvise,
        SYS_membarrier,
        SYS_mmap,
        SYS_mprotect,
        SYS_mremap,
        SYS_munmap,
        SYS_read,
        SYS_restart_syscall,
        SYS_rseq,
        SYS_rt_sigaction,
        SYS_rt_sigprocmask,
        SYS_rt_sigreturn,
        SYS_sched_yield,
        SYS_set_robust_list,
        SYS_sigaltstack,
        SYS_write,
    ]
};

/// The embedder may have descriptors that it did not mark close-on-exec.
pub(super) fn close_inherited_descriptors() -> Result<(), String> {
    #[allow(unsafe_code, reason = "it closes descriptors that it does not own")]
    // SAFETY: it takes no pointer, and the process has opened nothing of its own yet.
    let status = unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
    if status == 0 { Ok(()) } else { Err(lacking("close_range (Linux 5.9)", std::io::Error::last_os_error())) }
}

pub(super) fn confine() -> Result<(), String> {
    apply_landlock()?;
    let lacking = |why: &dyn std::fmt::Display| lacking("seccomp filters", why);
    seccompiler::apply_filter_all_threads(&filter().map_err(|why| lacking(&why))?).map_err(|why| lacking(&why))
}

fn lacking(feature: &str, why: impl std::fmt::Display) -> String {
    format!("the jail needs {feature}, which this kernel does not offer: {why}")
}

/// Denies all that the kernel's Landlock knows of. Its first version has files and `exec`.
fn apply_landlock() -> Result<(), String> {
    const NEWEST: ABI = ABI::V10;
    let restrict = || {
        let ruleset = Ruleset::default().handle_access(AccessFs::from_all(NEWEST))?;
        ruleset.handle_access(AccessNet::from_all(NEWEST))?.scope(Scope::from_all(NEWEST))?.create()?.restrict_self()
    };
    let feature = "Landlock (Linux 5.13, enabled with lsm=landlock)";
    match restrict().map_err(|why| lacking(feature, why))? {
        status if status.ruleset == RulesetStatus::NotEnforced => Err(lacking(feature, format!("{:?}", status.landlock))),
        _ => Ok(()),
    }
}

fn filter() -> Result<BpfProgram, BackendError> {
    let mut rules: BTreeMap<i64, _> = ALLOWED.into_iter().map(|call| (call as _, Vec::new())).collect();
    let (thread, is) = (libc::CLONE_THREAD as u64, |index, op, value| SeccompCondition::new(index, Qword, op, value));
    // A thread, but no process.
    rules.insert(libc::SYS_clone as _, vec![SeccompRule::new(vec![is(0, MaskedEq(thread), thread)?])?]);
    // Reading its own limits and how many cores it has, but setting nothing.
    rules.insert(libc::SYS_prlimit64 as _, vec![SeccompRule::new(vec![is(0, Eq, 0)?, is(2, Eq, 0)?])?]);
    rules.insert(libc::SYS_sched_getaffinity as _, Vec::new());
    // On this error libraries fall back: from `clone3`, whose flags a filter cannot see, to `clone`.
    let refusal = SeccompAction::Errno(libc::ENOSYS as u32);
    SeccompFilter::new(rules, refusal, SeccompAction::Allow, std::env::consts::ARCH.try_into()?)?.try_into()
}

#[cfg(test)]
mod tests;
