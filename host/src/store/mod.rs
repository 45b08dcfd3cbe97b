//! Sandboxes that outlive a process.
//!
//! A session has one user at a time. A save is one transaction, so after a crash the store has the
//! last save whole, and a record of each effect that was begun since.

mod any_sandbox;
mod backend;
mod blobs;
mod chunks;
mod connection;
mod growth;
mod ledger;
mod paired_ledger;
#[cfg(feature = "postgres")]
mod postgres;
mod question;
mod record;
mod session;
mod sqlite;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

pub use any_sandbox::AnySandbox;
pub use backend::{Backend, Transaction};
pub use question::Question;
use record::Record;
pub use session::Session;

use crate::{Approval, Effect, Error, HeldLabel, Result, Sandbox, SandboxBuilder, WaitingCall};

/// Named sessions, with their spending and their unfinished calls. Cloning shares it.
#[derive(Clone)]
pub struct Store {
    backend: Arc<dyn Backend>,
    /// Its own files, which no mount may let a script change.
    files: Vec<PathBuf>,
    /// Keeps them from every mount of this process.
    _hidden: Option<Arc<PathBuf>>,
}

/// What a store has for one session.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionInfo {
    /// Its name.
    pub name: String,
    /// When it was last saved.
    pub saved: SystemTime,
    /// Its size before compression and sharing.
    pub bytes: u64,
    /// The calls that its suspended run waits on, each with its answer if it has one.
    pub waiting: Vec<(WaitingCall, Option<bool>)>,
    /// The effects of a run that has not been saved: it is still going, or its process died.
    pub unsaved_effects: Vec<Effect>,
    /// Its suspended run began in the jail, so it opens only on an engine that has one.
    pub needs_jail: bool,
    /// Its labels, with any that an unsaved run or a fork of it has put on.
    pub labels: Vec<HeldLabel>,
}

fn failed(error: io::Error) -> Error {
    Error::Io("the store".into(), error)
}

impl Store {
    /// Opens a SQLite file, or makes it, readable by its owner alone.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let hidden = crate::mount::hide_store(path.as_ref());
        let sqlite = sqlite::Sqlite::open(path.as_ref()).map_err(Error::io(path.as_ref()))?;
        Ok(Self { files: sqlite.files(), backend: Arc::new(sqlite), _hidden: Some(hidden) })
    }

    /// A store that many machines can share, in the table `wardian_entries` of a PostgreSQL database. `url` is a
    /// connection string as libpq has them. With TLS, the server's certificate must be one that the system trusts.
    #[cfg(feature = "postgres")]
    pub fn postgres(url: &str) -> Result<Self> {
        postgres::Postgres::open(url).map(Self::on).map_err(failed)
    }

    /// A store on the embedder's own database.
    pub fn on(backend: impl Backend) -> Self {
        Self { backend: Arc::new(backend), files: Vec::new(), _hidden: None }
    }

    /// `wardian/store.db` in the user's data directory.
    pub fn default_path() -> Option<PathBuf> {
        crate::private_file::default_store()
    }

    /// Continues the session `name`, or starts it, with the builder's tools, grants and limits.
    /// Its spending is kept here. If the builder has a policy or a ledger, it spends from that too.
    ///
    /// Fails with [`Error::Busy`] while another [`Session`] for it is open, in any process.
    pub fn session(&self, name: &str, builder: &SandboxBuilder) -> Result<Session> {
        Session::open(self, name, builder)
    }

    /// Like [`Store::session`], but waits while another has it open. It gives up once the session has gone unsaved for
    /// longer than one of the builder's runs may take.
    pub fn session_in_turn(&self, name: &str, builder: &SandboxBuilder) -> Result<Session> {
        const LONGEST_PAUSE: Duration = Duration::from_millis(50);
        let patience = builder.limits.timeout.saturating_add(Duration::from_secs(1));
        let (mut last_save, mut since, mut pause) = (None, Instant::now(), Duration::from_millis(1));
        loop {
            match self.session(name, builder) {
                Err(Error::Busy(_)) if since.elapsed() < patience => std::thread::sleep(pause),
                opened => return opened,
            }
            pause = LONGEST_PAUSE.min(pause * 2);
            let saved = self.info(name).ok().map(|info| info.saved);
            if std::mem::replace(&mut last_save, saved) != saved {
                since = Instant::now();
            }
        }
    }

    /// Stores the files, variables and overlay changes of a sandbox as the new session `name`, with budgets of its own.
    /// A run that waits is stopped in the copy.
    pub fn keep(&self, name: &str, sandbox: &mut Sandbox) -> Result<()> {
        session::keep(self, name, sandbox)
    }

    /// Every session, in order of name.
    pub fn list(&self) -> Result<Vec<SessionInfo>> {
        self.transact(|store| record::names(store)?.iter().map(|name| describe(store, name)).collect())
    }

    /// One session.
    pub fn info(&self, name: &str) -> Result<SessionInfo> {
        self.transact(|store| describe(store, name))
    }

    /// Copies a session under a new name. The two share their stored data and their budgets.
    pub fn fork(&self, name: &str, new_name: &str) -> Result<()> {
        let _claim = self.claim(new_name)?;
        self.transact(|store| {
            if Record::read(store, new_name)?.is_some() {
                return Err(Error::Stored(format!("there is already a session {new_name:?}")));
            }
            let mut record = Record::require(store, name)?;
            record.interrupted.extend(record::unsaved_effects(store, name)?);
            record.must_stop |= !record.interrupted.is_empty();
            Record { is_new_fork: true, ..record }.write(store, new_name)
        })
    }

    /// Deletes a session, and whatever no other session shares.
    pub fn remove(&self, name: &str) -> Result<()> {
        let _claim = self.claim(name)?;
        self.transact(|store| record::remove(store, name))
    }

    /// Deletes the sessions that have not been saved for `idle` and are not open, and names them.
    pub fn expire(&self, idle: Duration) -> Result<Vec<String>> {
        let is_stale = |info: &SessionInfo| info.saved.elapsed().is_ok_and(|age| age >= idle);
        let mut removed = Vec::new();
        for name in self.list()?.into_iter().filter(is_stale).map(|info| info.name) {
            let Some(_claim) = self.backend.claim(&name).map_err(failed)? else { continue };
            if self.info(&name).is_ok_and(|info| is_stale(&info)) {
                self.transact(|store| record::remove(store, &name))?;
                removed.push(name);
            }
        }
        Ok(removed)
    }

    /// Records the answer to a waiting call, for whichever process resumes the session. The first answer stands.
    pub fn answer(&self, name: &str, call: &str, answer: impl Into<Approval>) -> Result<()> {
        let answer = answer.into();
        let Some(approved) = answer.approved else { return Ok(()) };
        self.transact(|store| {
            let waiting = describe(store, name)?.waiting;
            match waiting.iter().find(|(waiting, _)| waiting.id == call) {
                None => Err(Error::NotWaiting(format!("no call {call:?} is waiting in session {name:?}"))),
                Some((_, Some(earlier))) if *earlier != approved => Err(Error::NotWaiting(format!(
                    "call {call:?} has already been {}",
                    if *earlier { "approved" } else { "denied" }
                ))),
                Some((_, Some(_))) => Ok(()),
                Some((_, None)) => record::put_json(store, &record::answer_key(name, call), &answer),
            }
        })
    }

    /// The id of each waiting call that has been answered, with the answer.
    fn answers(&self, name: &str) -> Result<Vec<(String, Approval)>> {
        self.transact(|store| {
            let answered = describe(store, name)?.waiting.into_iter().filter(|(_, answer)| answer.is_some());
            let whole = |(call, _): (WaitingCall, _)| {
                let answer = record::get_json(store, &record::answer_key(name, &call.id)).transpose()?;
                Some(answer.map(|answer| (call.id, answer)))
            };
            answered.filter_map(whole).collect()
        })
    }

    fn claim(&self, name: &str) -> Result<Box<dyn Send>> {
        if name.is_empty() || name.len() > 200 || name.contains(|c: char| c == '/' || c.is_control()) {
            return Err(Error::Config(format!("{name:?} cannot name a session: use 1 to 200 bytes, with no `/`")));
        }
        self.backend.claim(name).map_err(failed)?.ok_or_else(|| Error::Busy(name.into()))
    }

    fn transact<T>(&self, mut body: impl FnMut(&mut dyn Transaction) -> Result<T>) -> Result<T> {
        let mut result = None;
        let committed = self.backend.transact(&mut |store| result.insert(body(store)).is_ok());
        match (result, committed) {
            (Some(Err(error)), _) => Err(error),
            (_, Err(error)) => Err(failed(error)),
            (result, Ok(())) => result.unwrap_or_else(|| Err(Error::Stored("the store ran no transaction".into()))),
        }
    }
}

fn describe(store: &mut dyn Transaction, name: &str) -> Result<SessionInfo> {
    let record = Record::require(store, name)?;
    let labels = record.labels(store)?;
    let mut unsaved_effects = record.interrupted;
    let unsaved = record::unsaved_effects(store, name)?;
    let answered = |call: WaitingCall| {
        let answer: Option<Approval> = record::get_json(store, &record::answer_key(name, &call.id))?;
        Ok((call, answer.and_then(|answer| answer.approved)))
    };
    let waiting = record
        .waiting
        .into_iter()
        .filter(|_| unsaved.is_empty() && !record.must_stop)
        .map(answered)
        .collect::<Result<_>>()?;
    unsaved_effects.extend(unsaved);
    let Record { saved, bytes, needs_jail, .. } = record;
    Ok(SessionInfo { name: name.into(), saved, bytes, waiting, unsaved_effects, needs_jail, labels })
}

impl std::fmt::Debug for Store {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Store").field("file", &self.files.first()).finish_non_exhaustive()
    }
}
