//! What a store needs of a database.

use std::io;

/// A transactional map from text to bytes, with locks.
pub trait Backend: Send + Sync + 'static {
    /// Runs `body` in a serialisable transaction, and commits if it returns true. A commit must
    /// survive a loss of power. `body` may be run again after a conflict.
    fn transact(&self, body: &mut dyn FnMut(&mut dyn Transaction) -> bool) -> io::Result<()>;

    /// Takes the lock called `name` until the result is dropped or the process ends, or gives
    /// `None` at once if something else has it.
    fn claim(&self, name: &str) -> io::Result<Option<Box<dyn Send>>>;
}

/// One transaction of a [`Backend`].
pub trait Transaction {
    /// The value of `key`, if it has one.
    fn get(&mut self, key: &str) -> io::Result<Option<Vec<u8>>>;

    /// Sets `key`, or with `None` deletes it.
    fn set(&mut self, key: &str, value: Option<&[u8]>) -> io::Result<()>;

    /// The keys that start with `prefix`, which ends in `/`, in byte order.
    fn keys(&mut self, prefix: &str) -> io::Result<Vec<String>>;
}
