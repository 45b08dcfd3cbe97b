//! Sets up sandboxes.

use napi_derive::napi;
use wardian::{Mount, SandboxBuilder};

use crate::audit::Audit;
use crate::engine::{Engine, Manifest, Program};
use crate::ledger::Ledger;
use crate::policy::Policy;
use crate::port::Port;
use crate::tools::{ToolFields, ask_for_approval};
use crate::{Fault, file_system, from_json};

#[napi]
pub struct Builder(pub(crate) SandboxBuilder);

impl Builder {
    fn change(&mut self, change: impl FnOnce(SandboxBuilder) -> SandboxBuilder) {
        self.0 = change(std::mem::take(&mut self.0));
    }
}

#[napi]
impl Builder {
    #[napi(constructor, catch_unwind)]
    pub fn new(engine: &Engine) -> Self {
        Self(SandboxBuilder::default().engine(&engine.0))
    }

    #[napi(catch_unwind)]
    pub fn manifest(&mut self, manifest: &Manifest) -> napi::Result<()> {
        self.0 = manifest.add_to(std::mem::take(&mut self.0))?;
        Ok(())
    }

    /// A manifest's tables, as JSON.
    #[napi(catch_unwind)]
    pub fn settings(&mut self, tables: String) -> napi::Result<()> {
        let manifest = wardian::Manifest::from_value(from_json(&tables)?).map_err(Fault::from)?;
        self.change(|it| it.manifest(&manifest));
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn tools(&mut self, tools: String) -> napi::Result<()> {
        let tools = from_json::<Vec<ToolFields>>(&tools)?.into_iter().enumerate();
        self.change(|it| tools.map(|(index, fields)| fields.build(index)).fold(it, SandboxBuilder::tool));
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn mount_custom(&mut self, port: &Port, target: f64, table: String) -> napi::Result<()> {
        let files = file_system::Scripted { channel: port.0.clone(), target };
        let mount = Mount::custom_from_value(files, from_json(&table)?).map_err(Fault::from)?;
        self.change(|it| it.mount(mount));
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn program(&mut self, program: &Program) {
        self.change(|it| it.program(program.0.clone()));
    }

    #[napi(catch_unwind)]
    pub fn policy(&mut self, policy: &Policy) {
        self.change(|it| it.policy(&policy.0));
    }

    #[napi(catch_unwind)]
    pub fn ledger(&mut self, ledger: &Ledger) {
        self.change(|it| it.ledger(ledger.0.clone()));
    }

    #[napi(catch_unwind)]
    pub fn audit(&mut self, audit: &Audit) {
        self.change(|it| it.audit(&audit.0));
    }

    #[napi(catch_unwind)]
    pub fn audit_field(&mut self, name: String, value: String) {
        self.change(|it| it.audit_field(name, value));
    }

    #[napi(catch_unwind)]
    pub fn label_scope(&mut self, scope: String) {
        self.change(|it| it.label_scope(scope));
    }

    #[napi(catch_unwind)]
    pub fn ask_for_approvals(&mut self) {
        self.change(|it| it.on_approval_async(ask_for_approval));
    }

    #[napi(catch_unwind)]
    pub fn snapshot_key(&mut self, secret: &[u8]) {
        self.change(|it| it.snapshot_key(secret));
    }

    #[napi(catch_unwind)]
    pub fn accept_new_ledger(&mut self) {
        self.change(SandboxBuilder::accept_new_ledger);
    }
}
