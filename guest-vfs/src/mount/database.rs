//! SQLite databases in mounts, whose locks the host takes for the sandbox as a whole.
//!
//! An overlay reads the host's database under a shared lock until its first write. It then copies it, still under that
//! lock, and from there on the database is its own.

use wardian_protocol::mount::{LockLevel, Mode, Operation, Value, Version};

use super::Mounted;
use crate::node::Node;
use crate::{Errno, Handle, Location, Result, Vfs, path};

const LOG: &[u8] = b"-wal";
const JOURNAL: &[u8] = b"-journal";

impl Mounted {
    /// The path, within the mount, of the file that SQLite keeps beside this one.
    fn beside(&self, suffix: &[u8]) -> Vec<u8> {
        [&self.path.borrow(), suffix].concat()
    }
}

impl Vfs {
    /// Makes `wanted` the sandbox's lock on `database`. `Busy` if another's is in the way.
    pub fn lock_database(&self, database: &Handle, wanted: LockLevel) -> Result<()> {
        let node = &database.0;
        let Some(mounted) = node.mounted() else { return Ok(()) };
        let (held, is_overlay) = (mounted.lock.get(), mounted.mount.mode == Mode::Overlay);
        if wanted == LockLevel::None || mounted.remote_size.get().is_none() {
            self.unlock_database(database);
            return self.forget_unused_journals(&mounted);
        }
        if is_overlay && wanted == LockLevel::Reserved {
            return self.begin_database_write(database);
        }
        let on_host = if is_overlay { LockLevel::Shared } else { wanted };
        if on_host != held {
            node.ask_about_self(&mounted, Operation::Lock { held, wanted: on_host })?;
            mounted.lock.set(on_host);
        }
        if held == LockLevel::None {
            self.forget_unused_journals(&mounted)?;
            self.refresh_database(database)?;
        }
        // The last connection to close would move the host's log into the database, and so make a change of a read.
        let has_hosts_log = || self.stat_beside(&mounted, LOG).is_some_and(|log| log.remote_size().is_some());
        if is_overlay && wanted == LockLevel::Exclusive && has_hosts_log() { Err(Errno::Busy) } else { Ok(()) }
    }

    /// Waits for no reply, so a file that is being dropped may call it.
    pub fn unlock_database(&self, database: &Handle) {
        if let Some((mounted, remote)) = database.0.mounted().zip(self.shared.remote.get())
            && let held = mounted.lock.take()
            && held != LockLevel::None
        {
            remote.tell(
                &mounted.mount.point,
                &mounted.path.borrow(),
                Operation::Lock { held, wanted: LockLevel::None },
            );
        }
    }

    /// Before a transaction starts on a database with a log. What it gives changes whenever another has written there.
    pub fn begin_database_read(&self, database: &Handle) -> Result<Version> {
        let is_hosts = |it: &Mounted| it.lock.get() != LockLevel::None && it.remote_size.get().is_some();
        let Some(mounted) = database.0.mounted().filter(|it| is_hosts(it)) else { return Ok(None) };
        let held = mounted.lock.get();
        match database.0.ask_about_self(&mounted, Operation::Lock { held, wanted: held })? {
            Value::Version(version) => Ok(version),
            _ => Err(Errno::Io),
        }
    }

    /// Before a transaction first writes.
    pub fn begin_database_write(&self, database: &Handle) -> Result<()> {
        let node = &database.0;
        match node.mounted().filter(|it| it.remote_size.get().is_some()) {
            Some(mounted) if mounted.mount.mode == Mode::Overlay => node.take_over(&mounted, true),
            Some(mounted) => {
                let held = mounted.lock.get();
                node.ask_about_self(&mounted, Operation::Lock { held, wanted: held.max(LockLevel::Reserved) }).map(drop)
            }
            None => Ok(()),
        }
    }

    /// Forgets what was known of the database and its log.
    pub fn refresh_database(&self, database: &Handle) -> Result<()> {
        let Some(mounted) = database.0.mounted().filter(|it| it.remote_size.get().is_some()) else { return Ok(()) };
        self.expire_mounts();
        if let Value::Entry(entry) = database.0.ask_about_self(&mounted, Operation::Stat)? {
            database.0.update(&entry);
        }
        self.stat_beside(&mounted, LOG);
        Ok(())
    }

    fn stat_beside(&self, database: &Mounted, suffix: &[u8]) -> Option<std::rc::Rc<Node>> {
        let path = path::join(&database.mount.point, &database.beside(suffix));
        self.resolve(Location::from(path.as_slice()), false).ok()?.node
    }

    /// Even a reader makes an empty log, and removes it. That must not hide one that the host has later.
    fn forget_unused_journals(&self, database: &Mounted) -> Result<()> {
        if database.mount.mode != Mode::Overlay || database.remote_size.get().is_none() {
            return Ok(());
        }
        for suffix in [LOG, JOURNAL] {
            let path = database.beside(suffix);
            let was_absent = database.mount.changes.borrow().get(&path) == Some(&None);
            if was_absent && self.stat_beside(database, suffix).is_none_or(|file| file.metadata().size == 0) {
                self.drop_paths(&database.mount.point, &[path.into()])?;
            }
        }
        Ok(())
    }
}
