//! A manifest, with its MCP servers running.

use std::path::PathBuf;

use pyo3::prelude::*;
use wardian::SandboxBuilder;
use wardian_mcp::Servers;

use crate::errors::OrRaise;

/// A manifest that has been read, with its MCP servers started, for any number of sandboxes to share.
///
/// The servers end once it and those sandboxes are gone.
#[pyclass(frozen, module = "wardian")]
pub struct Manifest(wardian::Manifest, Servers);

#[pymethods]
impl Manifest {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let manifest = wardian::Manifest::load(path).or_raise()?;
        // Giving up the interpreter's lock may mean a wait to get it back.
        let servers = match manifest.servers() {
            [] => Servers::default(),
            _ => py.detach(|| Servers::start(&manifest)).or_raise()?,
        };
        for (name, why) in servers.outages() {
            let message = format!("going on without the MCP server `{name}`, which {why}");
            py.import("warnings")?
                .call_method1("warn", (message, py.get_type::<pyo3::exceptions::PyRuntimeWarning>()))?;
        }
        Ok(Self(manifest, servers))
    }
}

impl Manifest {
    pub fn add_to(&self, builder: SandboxBuilder) -> SandboxBuilder {
        self.1.add_to(builder.manifest(&self.0))
    }
}
