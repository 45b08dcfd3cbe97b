//! What has been spent. It lives apart from sandboxes, so that restoring one refills nothing.

use std::collections::{HashMap, VecDeque};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

/// Starts the name of each account that a token's grants spend from.
pub(crate) const TOKEN: &str = "token:";
/// Ends the name of the account of a grant's `rate`.
pub(crate) const RATE: &str = "rate";

/// Whether `account` belongs to a token, whichever sandbox it is shown to.
pub fn is_token_account(account: &str) -> bool {
    account.starts_with(TOKEN)
}

/// Whether `account` counts the recent calls of a grant with a `rate`.
pub fn is_rate_account(account: &str) -> bool {
    // The total of an argument that is called `rate` ends the same way.
    account.rsplit_once('/').is_some_and(|(grant, name)| name == RATE && !grant.ends_with("/total"))
}

/// An amount to add to an account, provided that the account then holds at most `limit`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Charge {
    pub account: String,
    pub amount: u128,
    pub limit: u128,
    /// When the amount stops counting, if ever.
    pub lapses: Option<SystemTime>,
}

impl Charge {
    pub fn new(account: String, amount: u128, limit: u128) -> Self {
        Self { account, amount, limit, lapses: None }
    }

    /// Whether an account that holds `spent` can take this charge.
    pub fn fits(&self, spent: u128) -> bool {
        spent.checked_add(self.amount).is_some_and(|total| total <= self.limit)
    }
}

/// The first charge that did not fit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shortfall {
    pub index: usize,
    pub spent: u128,
}

impl Shortfall {
    /// The charge at `index` did not fit an account that holds `spent`.
    pub fn new(index: usize, spent: u128) -> Self {
        Self { index, spent }
    }
}

/// A ledger that cannot answer denies the call.
pub type LedgerError = Box<dyn std::error::Error + Send + Sync>;

/// Counters for budgets, rates, revocations and used approvals.
pub trait Ledger: Send + Sync {
    /// Applies all of `charges`, whose accounts differ, or none, as one atomic step.
    fn charge(&self, charges: &[Charge], now: SystemTime) -> Result<Option<Shortfall>, LedgerError>;

    /// What `account` holds, less what has lapsed by `now`.
    fn spent(&self, account: &str, now: SystemTime) -> Result<u128, LedgerError>;

    /// The first of `charges` that would not fit now. Nothing is applied.
    fn preview(&self, charges: &[Charge], now: SystemTime) -> Result<Option<Shortfall>, LedgerError> {
        for (index, charge) in charges.iter().enumerate() {
            let spent = self.spent(&charge.account, now)?;
            if !charge.fits(spent) {
                return Ok(Some(Shortfall { index, spent }));
            }
        }
        Ok(None)
    }

    /// Whether it keeps tokens' accounts in a store. A session then does not charge them to its store again.
    fn stores_tokens(&self) -> bool {
        false
    }
}

/// A ledger that lasts as long as the process.
#[derive(Debug, Default)]
pub struct MemoryLedger {
    accounts: Mutex<HashMap<String, Account>>,
}

#[derive(Debug, Default)]
struct Account {
    spent: u128,
    lapsing: VecDeque<(SystemTime, u128)>,
}

impl Account {
    fn settle(&mut self, now: SystemTime) -> u128 {
        while let Some((_, amount)) = self.lapsing.pop_front_if(|(lapses, _)| *lapses <= now) {
            self.spent -= amount;
        }
        self.spent
    }
}

impl Ledger for MemoryLedger {
    fn charge(&self, charges: &[Charge], now: SystemTime) -> Result<Option<Shortfall>, LedgerError> {
        let mut accounts = self.accounts.lock().unwrap_or_else(PoisonError::into_inner);
        for (index, charge) in charges.iter().enumerate() {
            let spent = accounts.get_mut(&charge.account).map_or(0, |account| account.settle(now));
            if !charge.fits(spent) {
                return Ok(Some(Shortfall { index, spent }));
            }
        }
        for charge in charges.iter().filter(|charge| charge.amount > 0) {
            let account = accounts.entry(charge.account.clone()).or_default();
            account.spent += charge.amount;
            account.lapsing.extend(charge.lapses.map(|lapses| (lapses, charge.amount)));
        }
        Ok(None)
    }

    fn spent(&self, account: &str, now: SystemTime) -> Result<u128, LedgerError> {
        let mut accounts = self.accounts.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(accounts.get_mut(account).map_or(0, |account| account.settle(now)))
    }
}
