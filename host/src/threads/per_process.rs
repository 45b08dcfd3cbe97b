//! State that a forked child makes anew, since the threads that served it did not come along.

use std::sync::OnceLock;

/// A list with one entry for each process down the line of forks. It takes no lock that a fork could leave held.
pub(crate) struct PerProcess<T>(OnceLock<Box<(u32, T, PerProcess<T>)>>);

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn get(&self, make: impl Fn() -> T) -> &T {
        let (pid, mut list) = (std::process::id(), self);
        loop {
            let (owner, value, rest) = &**list.0.get_or_init(|| Box::new((pid, make(), Self::new())));
            if *owner == pid {
                return value;
            }
            list = rest;
        }
    }
}
