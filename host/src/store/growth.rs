//! By how much a session and its forks have grown their read-write mounts, which their quotas limit.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use wardian_protocol::mount::Mode;

use super::Transaction;
use super::record::{get_json, put_json};
use crate::mount::Attached;
use crate::{Result, Sandbox};

/// Each mount, with the total that it had when the store was last consulted.
pub(super) struct Growth(Vec<(Arc<Attached>, i64)>);

impl Growth {
    pub fn of(sandbox: &Sandbox) -> Self {
        let mounts = sandbox.setup.mounts.iter().filter(|mount| mount.point.mode == Mode::ReadWrite);
        Self(mounts.map(|mount| (mount.clone(), 0)).collect())
    }

    /// Adds what has grown since to the family's totals. Gives what to pass to [`Growth::adopt`] once that is committed.
    pub fn add_to(&self, store: &mut dyn Transaction, family: &str) -> Result<Vec<(i64, i64)>> {
        let add = |(mount, known): &(Arc<Attached>, i64)| {
            let key = format!("ledger/{family}/mount:{}", String::from_utf8_lossy(&mount.point.path));
            let own = mount.growth.load(SeqCst);
            let total = get_json::<i64>(store, &key)?.unwrap_or(0).saturating_add(own.saturating_sub(*known));
            if own != *known {
                put_json(store, &key, &total)?;
            }
            Ok((own, total))
        };
        self.0.iter().map(add).collect()
    }

    /// Makes each mount count what earlier processes and other forks have added.
    pub fn adopt(&mut self, totals: Vec<(i64, i64)>) {
        for ((mount, known), (own, total)) in self.0.iter_mut().zip(totals) {
            mount.growth.fetch_add(total.saturating_sub(own), SeqCst);
            *known = total;
        }
    }
}
