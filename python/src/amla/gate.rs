//! Applies Amla's capabilities to calls.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::SystemTime;

use pyo3::prelude::*;
use wardian::capabilities::{Request, ToolName, Verdict};
use wardian::{Allow, Policy};

use super::Pca;
use super::pattern::grants_method;
use crate::errors::OrRaise;
use crate::from_json;

struct Capability {
    pattern: String,
    /// Its tests and budget, as one grant that fits any name.
    policy: Policy,
    calls_made: AtomicU64,
}

#[pyclass(frozen, module = "wardian._native")]
pub struct Gate {
    capabilities: Vec<Capability>,
    token: Option<Pca>,
}

#[pymethods]
impl Gate {
    /// `grants` has one for each of `patterns`.
    #[new]
    fn new(patterns: Vec<String>, grants: &str, token: Option<PyRef<'_, Pca>>) -> PyResult<Self> {
        let capability = |(pattern, grant)| {
            Policy::new([grant]).or_raise().map(|policy| Capability { pattern, policy, calls_made: 0.into() })
        };
        let capabilities = patterns.into_iter().zip(from_json::<Vec<Allow>>(grants)?).map(capability);
        Ok(Self { capabilities: capabilities.collect::<PyResult<_>>()?, token: token.as_deref().cloned() })
    }

    /// The capabilities whose patterns fit, within the token's.
    fn matching(&self, method: &str) -> Vec<usize> {
        if self.token.as_ref().is_some_and(|token| !token.covers(method)) {
            return Vec::new();
        }
        (0..self.capabilities.len()).filter(|&index| grants_method(&self.capabilities[index].pattern, method)).collect()
    }

    /// `None` if a capability allows the call, and otherwise why each that matches does not.
    fn refusals(&self, method: &str, arguments: &str, spend: bool) -> PyResult<Option<Vec<(usize, String)>>> {
        let (tool, arguments) = (ToolName::new("tool").or_raise()?, from_json(arguments)?);
        let (request, mut refusals) = (Request::new(&tool, &arguments, SystemTime::now()), Vec::new());
        for index in self.matching(method) {
            let Capability { policy, calls_made, .. } = &self.capabilities[index];
            match if spend { policy.decide(&request) } else { policy.preview(&request) } {
                Verdict::Allowed { .. } => {
                    calls_made.fetch_add(spend.into(), SeqCst);
                    return Ok(None);
                }
                Verdict::Denied(denial) => refusals.push((index, denial.to_string())),
                _ => {}
            }
        }
        Ok(Some(refusals))
    }

    fn calls_made(&self, index: usize) -> u64 {
        self.capabilities.get(index).map_or(0, |capability| capability.calls_made.load(SeqCst))
    }
}
