//! Spending and used approvals that are kept in a store.

use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use wardian_capabilities::{Charge, Ledger, LedgerError, MemoryLedger, Shortfall, is_rate_account, is_token_account};

use super::paired_ledger::{Keeper, PairedLedger};
use super::record::{get_json, put_json};
use super::{Store, Transaction};
use crate::{Result, SandboxBuilder};

struct StoredLedger {
    store: Store,
    /// Whose accounts these are: a session's and its forks', or a manifest's.
    family: String,
}

impl Store {
    /// A ledger that keeps rates here under `name`, and tokens' budgets under each token, so that a new process
    /// refills neither. It keeps other budgets in memory.
    pub fn ledger(&self, name: impl AsRef<[u8]>) -> Arc<dyn Ledger> {
        let family = format!("rates-{}", &blake3::hash(name.as_ref()).to_hex()[..32]);
        let keeper = |account: &str| match is_token_account(account) || is_rate_account(account) {
            true => Keeper::Store,
            false => Keeper::Other,
        };
        let stored = Arc::new(StoredLedger { store: self.clone(), family });
        Arc::new(PairedLedger::new(stored, Arc::new(MemoryLedger::default()), keeper))
    }

    /// A ledger that keeps every account here, for all the sandboxes of one tenant, in any process.
    pub fn tenant_ledger(&self, tenant: impl AsRef<[u8]>) -> Arc<dyn Ledger> {
        let family = format!("tenant-{}", &blake3::hash(tenant.as_ref()).to_hex()[..32]);
        Arc::new(StoredLedger { store: self.clone(), family })
    }

    /// The name of a conversation's session, and a builder that spends from its tenant's budgets and keeps its labels apart.
    pub fn for_conversation(
        &self,
        tenant: &str,
        conversation: &str,
        builder: SandboxBuilder,
    ) -> (String, SandboxBuilder) {
        const MAX_PART: usize = 96;
        // Any two pairs get different names: a part has `:` and `%` only in escapes, and `#` only before its hash.
        let part = |text: &str| match String::from_iter(url::form_urlencoded::byte_serialize(text.as_bytes())) {
            long if long.len() > MAX_PART => format!("#{}", blake3::hash(text.as_bytes())),
            short => short,
        };
        let builder =
            builder.ledger(self.tenant_ledger(tenant)).label_scope(conversation).audit_field("tenant", tenant);
        (format!("{}:{}", part(tenant), part(conversation)), builder)
    }

    /// The ledger of a session. What `shared` counts for many sandboxes may be gone after a restart, so both count.
    pub(super) fn session_ledger(&self, family: &str, shared: Option<&Arc<dyn Ledger>>) -> Arc<dyn Ledger> {
        let stored = Arc::new(StoredLedger { store: self.clone(), family: family.into() });
        let Some(shared) = shared else { return stored };
        let keeper: fn(&str) -> Keeper = match shared.stores_tokens() {
            true => |account| if is_token_account(account) { Keeper::Other } else { Keeper::Both },
            false => |_| Keeper::Both,
        };
        Arc::new(PairedLedger::new(stored, shared.clone(), keeper))
    }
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
        format!("ledger/{}/{account}", if is_token_account(account) { "tokens" } else { &self.family })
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

    fn stores_tokens(&self) -> bool {
        true
    }
}
