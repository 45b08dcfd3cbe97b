//! What a sandbox is given from outside: first as settings, and then checked and ready to use.
//!
//! Nothing here is saved with a sandbox, so a restored one has only what its new builder gives it.

mod directories;
mod settings;

use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

pub(crate) use directories::Directories;
pub(crate) use settings::{Settings, is_variable_name};
use wardian_protocol::{Depths, Event, Installed};

use crate::engine::ProgramWasm;
use crate::labels::Sources;
use crate::mount::Attached;
use crate::net::Network;
use crate::packages::Packages;
use crate::secrets::Secrets;
use crate::tools::Tools;
use crate::tools::catalog::Catalog;
use crate::{Alert, Approval, Audit, Engine, Limits, Policy, Program, System, WaitingCall};

pub(crate) type Approver = Arc<dyn Fn(WaitingCall) -> Pin<Box<dyn Future<Output = Approval> + Send>> + Send + Sync>;

/// All that a sandbox is given from outside, besides its grants. None of it is in a snapshot.
pub(crate) struct Setup {
    pub engine: Engine,
    pub limits: Limits,
    pub system: System,
    pub guest_settings: wardian_protocol::Settings,
    pub tools: Tools,
    pub programs: Vec<Program>,
    pub packages: Packages,
    pub directories: Directories,
    pub mounts: Vec<Arc<Attached>>,
    pub network: Network,
    pub sources: Sources,
    pub secrets: Arc<Secrets>,
    pub audit: Option<Audit>,
    pub alerts: Vec<Alert>,
    pub approver: Option<Approver>,
    pub snapshot_key: Option<[u8; 32]>,
    /// Host files that no script may change.
    pub protected: Vec<PathBuf>,
}

impl Setup {
    /// The embedder's program of that name, or else ours.
    pub fn program(&self, name: &str) -> Option<&ProgramWasm> {
        let own = self.programs.iter().find(|program| program.name == name);
        own.map(|program| &program.wasm).or_else(|| ProgramWasm::bundled(name))
    }

    pub fn catalog<'a>(&'a self, policy: &'a Policy) -> Catalog<'a> {
        Catalog { tools: self.tools.current(), sources: &self.tools.sources, policy }
    }

    /// What a guest must be told before its first command.
    pub fn configuration(&self) -> Vec<Event> {
        let depths = Some(self.limits.depths()).filter(|depths| *depths != Depths::DEFAULT);
        let mut installed = Vec::from_iter(self.programs.iter().map(|it| Installed::Program(it.name.clone())));
        installed.extend(self.tools.last_seen().commands().map(|(name, reads_input)| Installed::Command {
            name: name.into(),
            max_input: reads_input.then_some(self.limits.tool_arguments),
        }));
        let mut settings = self.guest_settings.clone();
        settings.mounts.extend(self.packages.point());
        let mut events = Vec::from_iter(self.directories.event());
        events.push(Event::Configure(settings));
        events.extend(depths.map(Event::LimitDepths));
        events.extend((!installed.is_empty()).then_some(Event::Install(installed)));
        events
    }
}
