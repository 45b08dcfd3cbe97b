//! Grants, and decisions on them. Grants cross as the JSON of a manifest's `[[allow]]` tables.

use std::time::SystemTime;

use pyo3::prelude::*;
use wardian::Allow;
use wardian::capabilities::{PublicKey, Request, Token, ToolName, Verdict};

use crate::errors::OrRaise;
use crate::token::refused;
use crate::{from_json, ledger};

#[pyclass(frozen, module = "wardian._native")]
pub struct Policy(pub wardian::Policy);

#[pymethods]
impl Policy {
    #[new]
    fn new(grants: &str, ledger: Bound<'_, PyAny>) -> PyResult<Self> {
        let policy = wardian::Policy::new(from_json::<Vec<Allow>>(grants)?).or_raise()?;
        Ok(Self(policy.with_ledger(ledger::adopt(ledger))))
    }

    #[staticmethod]
    fn from_token(token: &str, trusted: Vec<String>, ledger: Bound<'_, PyAny>) -> PyResult<Self> {
        let trusted = trusted.iter().map(|key| key.parse()).collect::<Result<Vec<PublicKey>, _>>().map_err(refused)?;
        let token: Token = token.parse().map_err(refused)?;
        token.verify(&trusted, SystemTime::now(), ledger::adopt(ledger)).map(Self).map_err(refused)
    }

    fn narrow(&self, name: &str, grants: &str) -> PyResult<Self> {
        self.0.narrow(name, from_json::<Vec<Allow>>(grants)?).map(Self).or_raise()
    }

    fn revoke(&self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| self.0.revoke()).map_err(ledger::failed)
    }

    fn describe(&self) -> Vec<String> {
        self.0.describe(None)
    }

    /// The verdict, its rule, and for a denial the reason and the message.
    fn decide(
        &self,
        py: Python<'_>,
        tool: &str,
        arguments: &str,
        spend: bool,
    ) -> PyResult<(&'static str, Option<String>, Option<&'static str>, String)> {
        let (tool, arguments) = (ToolName::new(tool).or_raise()?, from_json(arguments)?);
        let request = Request::new(&tool, &arguments, SystemTime::now());
        Ok(match py.detach(|| if spend { self.0.decide(&request) } else { self.0.preview(&request) }) {
            Verdict::Allowed { rule, .. } => ("allowed", Some(rule), None, String::new()),
            Verdict::Ask { rule, .. } => ("ask", Some(rule), None, String::new()),
            Verdict::Denied(denial) => {
                ("denied", denial.rule.clone(), Some(denial.reason.as_str()), denial.to_string())
            }
            _ => ("denied", None, None, String::new()),
        })
    }
}
