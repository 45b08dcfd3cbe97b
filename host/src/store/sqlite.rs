//! The store's usual backend: one SQLite file, and a directory of lock files beside it.

use std::fs::TryLockError;
use std::io::{self, Error};
use std::path::{Path, PathBuf};

use rusqlite::{OptionalExtension, TransactionBehavior};

use super::connection::Connection;
use super::{Backend, Transaction};
use crate::{hex, private_file};

/// "WARD", in the file's header.
const APPLICATION_ID: u32 = 0x5741_5244;
const FORMAT: u32 = 1;

pub(super) struct Sqlite {
    connection: Connection,
    path: PathBuf,
}

impl Sqlite {
    pub fn open(path: &Path) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        private_file::create_directory(path.parent().unwrap_or(&path))?;
        // Made here for its mode, which SQLite gives its other files too. It must not be opened if it
        // exists: closing any descriptor on it would drop the locks of this process's other connections.
        match private_file::options().write(true).create_new(true).open(&path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
        let path = path.canonicalize()?;
        let sqlite = Self { connection: Connection::new(path.clone()), path };
        // Changing the journal mode does not wait for other processes, so they take turns.
        let turn = sqlite.lock_file("open")?;
        turn.lock()?;
        let prepared = sqlite.connection.with(|connection| prepare(connection));
        // Closing would not let go if a child had been forked meanwhile.
        turn.unlock()?;
        prepared.map_err(Error::other)?.map_err(Error::other)?;
        Ok(sqlite)
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(suffix);
        name.into()
    }

    fn lock_file(&self, name: &str) -> io::Result<std::fs::File> {
        private_file::create_directory(&self.beside("-locks"))?;
        private_file::options().write(true).open(self.beside("-locks").join(name))
    }

    pub fn files(&self) -> Vec<PathBuf> {
        ["", "-wal", "-shm", "-locks"].map(|suffix| self.beside(suffix)).into()
    }
}

fn prepare(connection: &rusqlite::Connection) -> rusqlite::Result<Result<(), String>> {
    let number = |query| connection.query_row(query, [], |row| row.get::<_, u32>(0));
    match (number("PRAGMA application_id")?, number("PRAGMA user_version")?) {
        (APPLICATION_ID, FORMAT) => return Ok(Ok(())),
        (APPLICATION_ID, newer) => {
            return Ok(Err(format!("it has format {newer}, and this release knows only {FORMAT}; upgrade Wardian")));
        }
        (0, 0) if number("SELECT count(*) FROM sqlite_schema")? == 0 => {}
        _ => return Ok(Err("it is some other program's database".into())),
    }
    connection.execute_batch(&format!(
        "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;
         BEGIN; CREATE TABLE entries (key TEXT PRIMARY KEY NOT NULL, value BLOB NOT NULL);
         PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; COMMIT"
    ))?;
    Ok(Ok(()))
}

/// A held lock, whose file is removed when it is let go.
struct Claim {
    path: PathBuf,
    file: std::fs::File,
    /// A child made by `fork` has a copy of this, and must leave the lock alone.
    owner: u32,
}

impl Drop for Claim {
    fn drop(&mut self) {
        if cfg!(unix) && self.owner == std::process::id() {
            let _ = std::fs::remove_file(&self.path);
            let _ = self.file.unlock();
        }
    }
}

#[cfg(unix)]
fn was_removed(file: &std::fs::File) -> io::Result<bool> {
    Ok(std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) == 0)
}

#[cfg(not(unix))]
fn was_removed(_: &std::fs::File) -> io::Result<bool> {
    Ok(false)
}

impl Backend for Sqlite {
    fn transact(&self, body: &mut dyn FnMut(&mut dyn Transaction) -> bool) -> io::Result<()> {
        let committed = self.connection.with(|connection| {
            let mut transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if body(&mut transaction) { transaction.commit() } else { Ok(()) }
        });
        committed.map_err(Error::other)
    }

    fn claim(&self, name: &str) -> io::Result<Option<Box<dyn Send>>> {
        let name = hex(&blake3::hash(name.as_bytes()).as_bytes()[..16]);
        loop {
            let file = self.lock_file(&name)?;
            match file.try_lock() {
                // Its last holder let go between our opening and locking it.
                Ok(()) if was_removed(&file)? => {}
                Ok(()) => {
                    let path = self.beside("-locks").join(name);
                    return Ok(Some(Box::new(Claim { path, file, owner: std::process::id() })));
                }
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

impl Transaction for rusqlite::Transaction<'_> {
    fn get(&mut self, key: &str) -> io::Result<Option<Vec<u8>>> {
        let query = self.prepare_cached("SELECT value FROM entries WHERE key = ?1");
        query.and_then(|mut query| query.query_row([key], |row| row.get(0)).optional()).map_err(Error::other)
    }

    fn set(&mut self, key: &str, value: Option<&[u8]>) -> io::Result<()> {
        let changed = match value {
            Some(value) => {
                self.prepare_cached("REPLACE INTO entries VALUES (?1, ?2)").and_then(|mut it| it.execute((key, value)))
            }
            None => self.prepare_cached("DELETE FROM entries WHERE key = ?1").and_then(|mut it| it.execute([key])),
        };
        changed.map(drop).map_err(Error::other)
    }

    fn keys(&mut self, prefix: &str) -> io::Result<Vec<String>> {
        // `0` is the character after `/`.
        let end = format!("{}0", prefix.strip_suffix('/').unwrap_or(prefix));
        let query = self.prepare_cached("SELECT key FROM entries WHERE key >= ?1 AND key < ?2 ORDER BY key");
        query.and_then(|mut query| query.query_map([prefix, &end], |row| row.get(0))?.collect()).map_err(Error::other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_commit_is_synced_to_a_write_ahead_log() {
        let directory = tempfile::tempdir().unwrap();
        for _created_then_reopened in 0..2 {
            let sqlite = Sqlite::open(&directory.path().join("store.db")).unwrap();
            let settings = sqlite.connection.with(|connection| {
                let mode: String = connection.query_row("PRAGMA journal_mode", [], |row| row.get(0))?;
                Ok((mode, connection.query_row("PRAGMA synchronous", [], |row| row.get::<_, u32>(0))?))
            });
            assert_eq!(settings.unwrap(), ("wal".into(), 2));
        }
    }

    #[test]
    fn sqlite_has_the_wal_reset_fix() {
        assert!(rusqlite::version_number() >= 3_051_003, "{}", rusqlite::version());
    }
}
