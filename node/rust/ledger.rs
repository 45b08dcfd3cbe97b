//! Ledgers: the library's own, and one that is written in JavaScript.

use std::sync::Arc;
use std::time::SystemTime;

use napi_derive::napi;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use wardian::capabilities::{self, Charge, LedgerError, MemoryLedger, Shortfall};

use crate::port::{Channel, Port, Target};
use crate::to_timestamp;

#[napi]
pub struct Ledger(pub(crate) Arc<dyn capabilities::Ledger>);

#[napi]
impl Ledger {
    /// With no target, it is kept in memory.
    #[napi(constructor, catch_unwind)]
    pub fn new(port: &Port, target: Option<f64>) -> Self {
        match target {
            Some(target) => Self(Arc::new(Scripted { channel: port.0.clone(), target })),
            None => Self(Arc::new(MemoryLedger::default())),
        }
    }
}

struct Scripted {
    channel: Arc<Channel>,
    target: Target,
}

impl Scripted {
    fn call<T: DeserializeOwned>(&self, method: &'static str, arguments: Value) -> Result<T, LedgerError> {
        let answer = self.channel.ask_and_wait(self.target, method, arguments.into());
        if answer.failure.is_some() { Err(answer.text.into()) } else { Ok(serde_json::from_str(&answer.text)?) }
    }
}

impl capabilities::Ledger for Scripted {
    fn charge(&self, charges: &[Charge], now: SystemTime) -> Result<Option<Shortfall>, LedgerError> {
        let fields =
            |it: &Charge| json!([it.account, it.amount.to_string(), it.limit.to_string(), it.lapses.map(to_timestamp)]);
        let arguments = json!([Value::from_iter(charges.iter().map(fields)), to_timestamp(now)]);
        let shortfall: Option<(usize, u128)> = self.call("charge", arguments)?;
        Ok(shortfall.map(|(index, spent)| Shortfall::new(index, spent)))
    }

    fn spent(&self, account: &str, now: SystemTime) -> Result<u128, LedgerError> {
        self.call("spent", json!([account, to_timestamp(now)]))
    }
}
