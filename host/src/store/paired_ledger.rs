//! A store's ledger and another, which act as one.
//!
//! No transaction spans the two. The store is asked first and charged last, so a refusal by either costs nothing,
//! unless another process spends from the store in between. Then the other ledger has counted a call that was not
//! made, which is the safe way to be wrong.

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use wardian_capabilities::{Charge, Ledger, LedgerError, Shortfall};

use crate::lock;

/// Which of the two keeps an account.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keeper {
    Store,
    Other,
    Both,
}

pub(super) struct PairedLedger {
    stored: Arc<dyn Ledger>,
    other: Arc<dyn Ledger>,
    keeper: fn(&str) -> Keeper,
    turn: Mutex<()>,
}

/// The charges that one ledger takes, and where each stands among all.
struct Share {
    indexes: Vec<usize>,
    charges: Vec<Charge>,
}

impl Share {
    fn ask(
        &self,
        ledger: impl FnOnce(&[Charge]) -> Result<Option<Shortfall>, LedgerError>,
    ) -> Result<Option<Shortfall>, LedgerError> {
        let found = if self.charges.is_empty() { None } else { ledger(&self.charges)? };
        let Some(Shortfall { index, spent, .. }) = found else { return Ok(None) };
        let index = self.indexes.get(index).ok_or("the ledger named a charge that it was not given")?;
        Ok(Some(Shortfall::new(*index, spent)))
    }
}

impl PairedLedger {
    pub fn new(stored: Arc<dyn Ledger>, other: Arc<dyn Ledger>, keeper: fn(&str) -> Keeper) -> Self {
        Self { stored, other, keeper, turn: Mutex::default() }
    }

    fn share(&self, charges: &[Charge], left_out: Keeper) -> Share {
        let kept = charges.iter().cloned().enumerate().filter(|(_, charge)| (self.keeper)(&charge.account) != left_out);
        let (indexes, charges) = kept.unzip();
        Share { indexes, charges }
    }
}

impl Ledger for PairedLedger {
    fn charge(&self, charges: &[Charge], now: SystemTime) -> Result<Option<Shortfall>, LedgerError> {
        let (stored, other) = (self.share(charges, Keeper::Other), self.share(charges, Keeper::Store));
        let _turn = lock(&self.turn);
        if let Some(shortfall) = stored.ask(|charges| self.stored.preview(charges, now))? {
            return Ok(Some(shortfall));
        }
        if let Some(shortfall) = other.ask(|charges| self.other.charge(charges, now))? {
            return Ok(Some(shortfall));
        }
        stored.ask(|charges| self.stored.charge(charges, now))
    }

    fn spent(&self, account: &str, now: SystemTime) -> Result<u128, LedgerError> {
        match (self.keeper)(account) {
            Keeper::Store => self.stored.spent(account, now),
            Keeper::Other => self.other.spent(account, now),
            Keeper::Both => Ok(self.stored.spent(account, now)?.max(self.other.spent(account, now)?)),
        }
    }

    fn stores_tokens(&self) -> bool {
        true
    }
}
