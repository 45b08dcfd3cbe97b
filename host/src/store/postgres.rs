//! A backend for many machines: one table, and advisory locks.
//!
//! A process has one connection, for its locks and its transactions alike. The server frees the locks when that is
//! lost, so it is not made anew while any is believed to be held: two processes never both write one session.

use std::collections::HashSet;
use std::io::{self, Error};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_lite::future::block_on;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Backend, Transaction};
use crate::lock;
use crate::system::entropy;

const MAX_ATTEMPTS: u32 = 100;
const PATIENCE: Duration = Duration::from_secs(30);
/// Making a table twice at once is an error, so processes take turns. The lock's number spells "WARD".
const PREPARE: &str = "BEGIN; SELECT pg_advisory_xact_lock(1463898692, 0);
    CREATE TABLE IF NOT EXISTS wardian_entries (key bytea PRIMARY KEY, value bytea NOT NULL); COMMIT";

pub(super) struct Postgres {
    config: Config,
    connection: Arc<Mutex<Connection>>,
}

struct Connection {
    client: Client,
    /// The server would give a connection a lock that it has already.
    claims: HashSet<i64>,
    /// A child made by `fork` has the socket, but not the thread that serves it.
    process: u32,
}

fn described(error: tokio_postgres::Error) -> Error {
    let cause = std::error::Error::source(&error).map(|cause| format!(": {cause}")).unwrap_or_default();
    Error::other(format!("PostgreSQL: {error}{cause}"))
}

impl Connection {
    /// The client's futures need no runtime, but its socket does. That has a thread, which ends with the client.
    fn open(config: &Config) -> io::Result<Self> {
        let tls = rustls::ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let tls = tls.with_safe_default_protocol_versions().and_then(|tls| tls.with_platform_verifier());
        let (config, tls) = (config.clone(), MakeRustlsConnect::new(tls.map_err(Error::other)?.with_no_client_auth()));
        let (report, connected) = std::sync::mpsc::channel();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let serve = async move {
            match config.connect(tls).await {
                Ok((client, socket)) => _ = (report.send(Ok(client)), socket.await),
                Err(error) => _ = report.send(Err(described(error))),
            }
        };
        std::thread::Builder::new().name("wardian-postgres".into()).spawn(move || runtime.block_on(serve))?;
        Ok(Self {
            client: connected.recv().map_err(Error::other)??,
            claims: HashSet::new(),
            process: std::process::id(),
        })
    }

    fn with_lock_number(&self, statement: &str, number: i64) -> io::Result<bool> {
        let rows = block_on(self.client.query_typed(statement, &[(&number, Type::INT8)])).map_err(described)?;
        Ok(rows.first().is_some_and(|row| row.try_get(0).unwrap_or(false)))
    }
}

impl Postgres {
    pub fn open(url: &str) -> io::Result<Self> {
        let mut config: Config = url.parse().map_err(described)?;
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(PATIENCE));
        config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(PATIENCE));
        let connection = Connection::open(&config)?;
        block_on(connection.client.batch_execute(PREPARE)).map_err(described)?;
        Ok(Self { config, connection: Arc::new(connection.into()) })
    }

    fn with_connection<T>(&self, work: impl FnOnce(&mut Connection) -> io::Result<T>) -> io::Result<T> {
        let mut connection = lock(&self.connection);
        if connection.process != std::process::id() {
            std::mem::forget(std::mem::replace(&mut *connection, Connection::open(&self.config)?));
        } else if connection.client.is_closed() && connection.claims.is_empty() {
            *connection = Connection::open(&self.config)?;
        } else if connection.client.is_closed() {
            return Err(Error::other(
                "the connection to PostgreSQL was lost; close the open sessions, and open them again",
            ));
        }
        work(&mut connection)
    }
}

impl Backend for Postgres {
    fn transact(&self, body: &mut dyn FnMut(&mut dyn Transaction) -> bool) -> io::Result<()> {
        for failures in 0..MAX_ATTEMPTS {
            let has_conflict = self.with_connection(|connection| {
                let mut attempt = Attempt { client: &connection.client, has_conflict: false };
                attempt.query("BEGIN ISOLATION LEVEL SERIALIZABLE", &[])?;
                let ending = if body(&mut attempt) { "COMMIT" } else { "ROLLBACK" };
                let ended = attempt.query(ending, &[]);
                if attempt.has_conflict { Ok(true) } else { ended.map(|_| false) }
            })?;
            if !has_conflict {
                return Ok(());
            }
            let [luck] = entropy().map_err(Error::other)?;
            std::thread::sleep(Duration::from_micros(u64::from(luck) << failures.min(8)));
        }
        Err(Error::other("PostgreSQL: the transaction met a conflict every time"))
    }

    fn claim(&self, name: &str) -> io::Result<Option<Box<dyn Send>>> {
        let hash = blake3::derive_key("wardian session lock 1", name.as_bytes());
        let number = i64::from_le_bytes(hash.first_chunk().copied().unwrap_or_default());
        let is_ours = self.with_connection(|it| {
            let is_free =
                !it.claims.contains(&number) && it.with_lock_number("SELECT pg_try_advisory_lock($1)", number)?;
            Ok(is_free && it.claims.insert(number))
        })?;
        Ok(is_ours
            .then(|| Box::new(Claim { connection: self.connection.clone(), number, process: std::process::id() }) as _))
    }
}

struct Claim {
    connection: Arc<Mutex<Connection>>,
    number: i64,
    process: u32,
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            let mut connection = lock(&self.connection);
            connection.claims.remove(&self.number);
            // It fails only if the connection is lost, and the lock with it.
            let _ = connection.with_lock_number("SELECT pg_advisory_unlock($1)", self.number);
        }
    }
}

struct Attempt<'a> {
    client: &'a Client,
    has_conflict: bool,
}

impl Attempt<'_> {
    fn query(&mut self, statement: &str, values: &[&[u8]]) -> io::Result<Vec<Row>> {
        let values = Vec::from_iter(values.iter().map(|value| (value as &(dyn ToSql + Sync), Type::BYTEA)));
        block_on(self.client.query_typed(statement, &values)).map_err(|error| {
            let conflicts = [SqlState::T_R_SERIALIZATION_FAILURE, SqlState::T_R_DEADLOCK_DETECTED];
            self.has_conflict |= error.code().is_some_and(|code| conflicts.contains(code));
            described(error)
        })
    }

    fn column(&mut self, statement: &str, values: &[&[u8]]) -> io::Result<Vec<Vec<u8>>> {
        self.query(statement, values)?.iter().map(|row| row.try_get(0).map_err(described)).collect()
    }
}

impl Transaction for Attempt<'_> {
    fn get(&mut self, key: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(self.column("SELECT value FROM wardian_entries WHERE key = $1", &[key.as_bytes()])?.pop())
    }

    fn set(&mut self, key: &str, value: Option<&[u8]>) -> io::Result<()> {
        const PUT: &str = "INSERT INTO wardian_entries VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = $2";
        let changed = match value {
            Some(value) => self.query(PUT, &[key.as_bytes(), value]),
            None => self.query("DELETE FROM wardian_entries WHERE key = $1", &[key.as_bytes()]),
        };
        changed.map(drop)
    }

    fn keys(&mut self, prefix: &str) -> io::Result<Vec<String>> {
        const BETWEEN: &str = "SELECT key FROM wardian_entries WHERE key >= $1 AND key < $2 ORDER BY key";
        // No UTF-8 has this byte.
        let keys = self.column(BETWEEN, &[prefix.as_bytes(), &[prefix.as_bytes(), &[0xff]].concat()])?;
        keys.into_iter().map(|key| String::from_utf8(key).map_err(Error::other)).collect()
    }
}
