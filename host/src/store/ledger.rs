//! Spending and used approvals, kept in a store for a session and its forks.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use wardian_capabilities::{Charge, Ledger, LedgerError, Shortfall};

use super::record::{get_json, put_json};
use super::{Store, Transaction};
use crate::Result;

pub(super) struct StoredLedger {
    pub store: Store,
    pub family: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Account {
    lasting: u128,
    lapsing: Vec<(SystemTime, u128)>,
}

impl Account {
    fn total(&self) -> u128 {
        self.lapsing.iter().fold(self.lasting, |total, (_, amount)| total.saturating_add(*amount))
    }
}

impl StoredLedger {
    /// A token's budgets are its own, whichever session it is shown to.
    fn key(&self, account: &str) -> String {
        format!("ledger/{}/{account}", if account.starts_with("token:") { "tokens" } else { &self.family })
    }

    fn read(&self, store: &mut dyn Transaction, account: &str, now: SystemTime) -> Result<Account> {
        let mut account: Account = get_json(store, &self.key(account))?.unwrap_or_default();
        account.lapsing.retain(|(lapses, _)| *lapses > now);
        Ok(account)
    }
}

impl Ledger for StoredLedger {
    fn charge(&self, charges: &[Charge], now: SystemTime) -> Result<Option<Shortfall>, LedgerError> {
        Ok(self.store.transact(|store| {
            let accounts =
                charges.iter().map(|charge| self.read(store, &charge.account, now)).collect::<Result<Vec<_>>>()?;
            if let Some(index) = (0..charges.len()).find(|&index| !charges[index].fits(accounts[index].total())) {
                return Ok(Some(Shortfall::new(index, accounts[index].total())));
            }
            for (charge, mut account) in charges.iter().zip(accounts).filter(|(charge, _)| charge.amount > 0) {
                match charge.lapses {
                    Some(lapses) => account.lapsing.push((lapses, charge.amount)),
                    None => account.lasting += charge.amount,
                }
                put_json(store, &self.key(&charge.account), &account)?;
            }
            Ok(None)
        })?)
    }

    fn spent(&self, account: &str, now: SystemTime) -> Result<u128, LedgerError> {
        Ok(self.store.transact(|store| self.read(store, account, now))?.total())
    }
}
