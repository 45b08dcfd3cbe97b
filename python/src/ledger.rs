//! Ledgers, in both directions: the library's for Python, and Python's for the library.

use std::sync::Arc;
use std::time::SystemTime;

use pyo3::prelude::*;
use wardian::capabilities::{self, Charge, Ledger, LedgerError, Shortfall};

use crate::errors::StorageError;
use crate::{from_timestamp, to_timestamp};

/// The account, amount and limit, and when the amount lapses.
type ChargeFields = (String, u128, u128, Option<f64>);

/// A ledger that lasts as long as the process.
#[pyclass(frozen, module = "wardian")]
pub struct MemoryLedger(Arc<capabilities::MemoryLedger>);

#[pymethods]
impl MemoryLedger {
    #[new]
    fn new() -> Self {
        Self(Arc::default())
    }

    fn charge(&self, charges: Vec<ChargeFields>, now: f64) -> PyResult<Option<(usize, u128)>> {
        let read = |(account, amount, limit, lapses): ChargeFields| {
            let mut charge = Charge::new(account, amount, limit);
            charge.lapses = lapses.map(from_timestamp).transpose()?;
            Ok(charge)
        };
        let charges = charges.into_iter().map(read).collect::<PyResult<Vec<_>>>()?;
        let shortfall = self.0.charge(&charges, from_timestamp(now)?).map_err(failed)?;
        Ok(shortfall.map(|shortfall| (shortfall.index, shortfall.spent)))
    }

    fn spent(&self, account: &str, now: f64) -> PyResult<u128> {
        self.0.spent(account, from_timestamp(now)?).map_err(failed)
    }
}

pub fn failed(error: LedgerError) -> PyErr {
    StorageError::new_err(format!("the ledger cannot be reached: {error}"))
}

struct PythonLedger(Py<PyAny>);

impl Ledger for PythonLedger {
    fn charge(&self, charges: &[Charge], now: SystemTime) -> Result<Option<Shortfall>, LedgerError> {
        let fields = |it: &Charge| (it.account.clone(), it.amount, it.limit, it.lapses.map(to_timestamp));
        let arguments = (charges.iter().map(fields).collect::<Vec<ChargeFields>>(), to_timestamp(now));
        let shortfall: Option<(usize, u128)> =
            Python::attach(|py| self.0.bind(py).call_method1("charge", arguments)?.extract())?;
        Ok(shortfall.map(|(index, spent)| Shortfall::new(index, spent)))
    }

    fn spent(&self, account: &str, now: SystemTime) -> Result<u128, LedgerError> {
        Ok(Python::attach(|py| self.0.bind(py).call_method1("spent", (account, to_timestamp(now)))?.extract())?)
    }
}

pub fn adopt(ledger: Bound<'_, PyAny>) -> Arc<dyn Ledger> {
    match ledger.cast::<MemoryLedger>() {
        Ok(own) => own.get().0.clone(),
        Err(_) => Arc::new(PythonLedger(ledger.clone().unbind())),
    }
}
