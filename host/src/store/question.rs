//! Puts waiting calls in a store for a person to answer, while their sandbox stays in memory.

use super::Store;
use super::record::{self, Record};
use crate::system::entropy;
use crate::{Approval, Error, Result, WaitingCall, hex};

/// Calls that [`Store::answer`] can answer, as if they were those of an open session. Dropping it withdraws them.
pub struct Question {
    store: Store,
    name: String,
    _claim: Box<dyn Send>,
    /// The process that asked. A child made by `fork` must not withdraw the question.
    owner: u32,
}

impl Store {
    /// Lists `calls` as waiting under `name`, which no session may have.
    pub fn ask(&self, name: &str, calls: &[WaitingCall]) -> Result<Question> {
        // With no sandbox behind them, these are questions whose process has died, unless they are still claimed.
        for info in self.list()?.iter().filter(|info| info.bytes == 0 && !info.waiting.is_empty()) {
            let _ = self.remove(&info.name);
        }
        let claim = self.claim(name)?;
        let record = Record { waiting: calls.into(), ..Record::new(hex(&entropy::<16>()?)) };
        self.transact(|store| match Record::read(store, name)? {
            Some(_) => Err(Error::Stored(format!("there is already a session {name:?}"))),
            None => record.write(store, name),
        })?;
        Ok(Question { store: self.clone(), name: name.into(), _claim: claim, owner: std::process::id() })
    }

    /// Its own files, which no mount may let a script change. [`Store::session`] sees to that by itself.
    pub fn files(&self) -> &[std::path::PathBuf] {
        &self.files
    }
}

impl Question {
    /// Its name in the store.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The id of each call that has been answered, with the answer.
    pub fn answers(&self) -> Result<Vec<(String, Approval)>> {
        self.store.answers(&self.name)
    }
}

impl Drop for Question {
    fn drop(&mut self) {
        // If this fails, the next question clears it away.
        if self.owner == std::process::id() {
            let _ = self.store.transact(|store| record::remove(store, &self.name));
        }
    }
}

impl std::fmt::Debug for Question {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Question").field("name", &self.name).finish_non_exhaustive()
    }
}
