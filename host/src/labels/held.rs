//! One sandbox's labels. The ledger has the truth, which forks and restored copies share; this adds where each came from.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use wardian_capabilities::{Charge, HeldLabel, Ledger, LedgerError};

/// So that every ledger of a pair takes each charge, whatever it holds.
const NO_LIMIT: u128 = 1 << 62;

/// Snapshots store it as JSON.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Labels {
    /// Sandboxes share labels if they have one ledger and one scope.
    scope: Option<String>,
    held: Vec<HeldLabel>,
}

impl Labels {
    pub fn new(scope: Option<String>) -> Self {
        Self { scope, held: Vec::new() }
    }

    /// As of the last [`Labels::refresh`].
    pub fn held(&self) -> &[HeldLabel] {
        &self.held
    }

    pub fn has(&self, name: &str) -> bool {
        self.held.iter().any(|label| label.name == name)
    }

    fn account(&self, name: &str) -> String {
        format!("label/{name}/{:?}", self.scope.as_deref().unwrap_or_default())
    }

    /// Learns of the label whose account this is, if it is one of this scope.
    #[cfg(feature = "store")]
    pub fn note_account(&mut self, account: &str) {
        let name = account.split('/').nth(1).unwrap_or_default();
        if self.account(name) == account && !self.has(name) {
            self.held.push(HeldLabel::new(name, None, None));
        }
    }

    /// Learns of those among `names` that other sandboxes have put on.
    pub fn refresh(&mut self, names: &[String], ledger: &dyn Ledger) -> Result<(), LedgerError> {
        for name in names {
            if !self.has(name) && ledger.spent(&self.account(name), SystemTime::UNIX_EPOCH)? > 0 {
                self.held.push(HeldLabel::new(name, None, None));
            }
        }
        Ok(())
    }

    /// Says whether it is new.
    pub fn put_on(&mut self, label: HeldLabel, ledger: &dyn Ledger) -> Result<bool, LedgerError> {
        if self.has(&label.name) {
            return Ok(false);
        }
        match ledger.charge(&[Charge::new(self.account(&label.name), 1, NO_LIMIT)], SystemTime::UNIX_EPOCH)? {
            None => self.held.push(label),
            Some(_) => return Err("it refused a label".into()),
        }
        Ok(true)
    }

    /// Takes on the labels of `earlier`, which may have had another ledger, and its scope unless this has one.
    pub fn inherit(&mut self, earlier: Self, ledger: &dyn Ledger) -> Result<(), LedgerError> {
        let own = std::mem::take(&mut self.held);
        self.scope = self.scope.take().or(earlier.scope);
        earlier.held.into_iter().chain(own).try_for_each(|label| self.put_on(label, ledger).map(drop))
    }
}
