//! SQLite connections that never cross a `fork`.
//!
//! A child inherits SQLite's belief that it holds the file's locks, but not the locks. Even a new connection shares that
//! belief, and another process would then delete the write-ahead log from under it. So every connection is closed just
//! before a fork, and opened again when it is next used.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, Weak};
use std::time::Duration;

use crate::lock;

const PATIENCE: Duration = Duration::from_secs(60);

type Slot = Mutex<Option<rusqlite::Connection>>;

/// Read while SQLite is in use, and written during a fork. No other lock here is taken without it.
static GATE: RwLock<()> = RwLock::new(());
static SLOTS: Mutex<Vec<Weak<Slot>>> = Mutex::new(Vec::new());

fn pass_gate() -> RwLockReadGuard<'static, ()> {
    GATE.read().unwrap_or_else(PoisonError::into_inner)
}

pub(super) struct Connection {
    path: PathBuf,
    slot: Arc<Slot>,
}

impl Connection {
    pub fn new(path: PathBuf) -> Self {
        #[cfg(unix)]
        forks::watch();
        let (_gate, slot) = (pass_gate(), Arc::<Slot>::default());
        let mut slots = lock(&SLOTS);
        slots.retain(|slot| slot.strong_count() > 0);
        slots.push(Arc::downgrade(&slot));
        Self { path, slot }
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut rusqlite::Connection) -> rusqlite::Result<T>) -> rusqlite::Result<T> {
        let _gate = pass_gate();
        match &mut *lock(&self.slot) {
            Some(connection) => work(connection),
            empty => work(empty.insert(self.open()?)),
        }
    }

    fn open(&self) -> rusqlite::Result<rusqlite::Connection> {
        let connection = rusqlite::Connection::open(&self.path)?;
        connection.busy_timeout(PATIENCE)?;
        // FULL syncs the log at every commit, so an intent survives a loss of power. macOS needs fullfsync for that.
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA trusted_schema = OFF")?;
        Ok(connection)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let _gate = pass_gate();
        *lock(&self.slot) = None;
    }
}

#[cfg(unix)]
mod forks {
    use std::cell::Cell;
    use std::sync::{Once, PoisonError, RwLockWriteGuard, Weak};

    use super::{GATE, SLOTS};
    use crate::lock;

    thread_local! {
        static CLOSED_GATE: Cell<Option<RwLockWriteGuard<'static, ()>>> = const { Cell::new(None) };
    }

    pub fn watch() {
        static WATCHING: Once = Once::new();
        #[allow(unsafe_code, reason = "only the C library can tell of a fork")]
        // SAFETY: the handlers take no arguments, last as long as this library, and do not unwind.
        WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) });
    }

    extern "C" fn before() {
        let gate = GATE.write().unwrap_or_else(PoisonError::into_inner);
        for slot in lock(&SLOTS).iter().filter_map(Weak::upgrade) {
            *lock(&slot) = None;
        }
        let _ = CLOSED_GATE.try_with(|closed| closed.set(Some(gate)));
    }

    extern "C" fn after() {
        let _ = CLOSED_GATE.try_with(Cell::take);
    }
}
