//! How a command ends: with a status, or by unwinding through the commands around it.

use std::pin::Pin;

use guest_kernel::Signal;

/// Why execution leaves the normal order. Any message has been printed already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwind {
    Break(u32),
    Continue(u32),
    Return(u8),
    Exit(u8),
    /// A signal ends the shell, once its `EXIT` trap has run.
    Signalled(Signal),
    /// An expansion or assignment failed. A builtin turns this into status 1; otherwise bash drops the rest of
    /// the command it last read, and goes on with the next.
    Abort,
    /// An `Abort` that gets past the builtin it came from.
    Discard,
    /// A builtin was used wrongly, and has status 2.
    Usage,
    /// `break 0`, which ends this many loops with status 1.
    BadBreak(u32),
    /// A step of expansion has met a command substitution, and is to be run again. It never leaves that step.
    Rerun,
}

impl Unwind {
    /// For a fault that no builtin may turn into a status.
    pub fn past_builtins(self) -> Self {
        if self == Self::Abort { Self::Discard } else { self }
    }
}

/// By default, an exit status.
pub type Flow<T = u8> = Result<T, Unwind>;

pub type Boxed<'a, T = u8> = Pin<Box<dyn Future<Output = Flow<T>> + 'a>>;
