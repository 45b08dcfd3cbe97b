//! Sets up sandboxes.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use wardian_capabilities::Ledger;

use crate::audit::Subject;
use crate::labels::{Labels, Sources};
use crate::manifest::{Server, Site, is_open_pattern};
use crate::mount;
use crate::net::Network;
use crate::packages::Packages;
use crate::secrets::Secrets;
use crate::setup::{Approver, Settings, Setup, is_variable_name};
use crate::state::GuestState;
use crate::threads::workers;
use crate::tools::{Seen, Tools};
use crate::{
    Alert, Allow, Approval, Audit, Engine, Error, Label, Limits, Manifest, Mount, Net, Policy, Program, Result,
    Sandbox, System, Tool, ToolSource, Toolset, WaitingCall,
};

/// Sets up a [`Sandbox`]. One builder can build any number, each with budgets of its own.
#[derive(Clone, Default)]
#[must_use]
pub struct SandboxBuilder {
    engine: Option<Engine>,
    pub(crate) limits: Limits,
    system: System,
    settings: Settings,
    toolset: Toolset,
    sources: Vec<Seen>,
    policy: Option<Policy>,
    ledger: Option<Arc<dyn Ledger>>,
    label_scope: Option<String>,
    /// Those that each sandbox starts with.
    first_labels: Vec<String>,
    audit: Option<Audit>,
    audit_fields: BTreeMap<String, String>,
    approver: Option<Approver>,
    snapshot_key: Option<[u8; 32]>,
    pub(super) accepts_new_ledger: bool,
    hidden: Vec<PathBuf>,
    /// Where a manifest's servers and grants were written, to say which one has no tools behind it.
    sites: Vec<Site>,
}

impl Server {
    /// Makes `builder` mask the secrets of its manifest, as it must to be given this server's tools.
    pub fn add_secrets_to(&self, builder: SandboxBuilder) -> SandboxBuilder {
        self.secret_values.iter().fold(builder, SandboxBuilder::secret)
    }
}

impl SandboxBuilder {
    /// Uses this engine, instead of [`Engine::shared`].
    pub fn engine(mut self, engine: &Engine) -> Self {
        self.engine = Some(engine.clone());
        self
    }

    /// Adds all that a manifest has. Later calls override its limits and variables.
    pub fn manifest(mut self, manifest: &Manifest) -> Self {
        manifest.apply(&mut self.limits, &mut self.system);
        self.settings.extend(manifest.settings.clone());
        self.sites.extend(manifest.sites());
        self
    }

    /// Changes some limits: `.limits(|limits| limits.memory = 64 << 20)`.
    pub fn limits(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        change(&mut self.limits);
        self
    }

    /// Fixes or switches off the clock, randomness or a standard stream.
    pub fn system(mut self, change: impl FnOnce(&mut System)) -> Self {
        change(&mut self.system);
        self
    }

    /// Starts scripts in this directory instead of `/workspace`. Unless it is in a mount, it is made, and is writable.
    pub fn cwd(mut self, directory: impl Into<String>) -> Self {
        self.settings.directories.cwd = Some(directory.into());
        self
    }

    /// Makes a directory in the sandbox that scripts can write, besides `/workspace` and `/tmp`.
    pub fn writable(mut self, directory: impl Into<String>) -> Self {
        self.settings.directories.writable.push(directory.into());
        self
    }

    /// Lets Python import from this pure-Python wheel, or this directory. Where two have one name, the first counts.
    pub fn python_package(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.packages.push(path.into());
        self
    }

    /// Sets a variable for scripts. The host's own environment never enters.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.set_variable(name.into(), value.into());
        self
    }

    /// Adds a tool. It is denied until a grant allows it.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.settings.tools.push(tool);
        self
    }

    /// Starts from these tools, which were checked once and so cost a new sandbox nothing.
    pub fn toolset(mut self, tools: &Toolset) -> Self {
        self.toolset = tools.clone();
        self
    }

    /// Adds tools that may change. Each call, and each look at the catalogue, sees those of that moment.
    pub fn tool_source(mut self, source: Arc<dyn ToolSource>) -> Self {
        let tools = source.first_tools();
        self.sources.push((source, tools));
        self
    }

    /// Adds a WebAssembly command. It takes the place of any other command of that name.
    pub fn program(mut self, program: Program) -> Self {
        self.settings.set_program(program);
        self
    }

    /// Adds a grant. The first that fits a call, and has budget left, is used.
    pub fn allow(mut self, grant: Allow) -> Self {
        self.settings.grants.push(grant);
        self
    }

    /// Declares a label.
    pub fn label(mut self, label: Label) -> Self {
        self.settings.labels.push(label);
        self
    }

    /// Starts each sandbox with this label, as [`Sandbox::add_label`] would.
    pub fn labelled(mut self, name: impl Into<String>) -> Self {
        self.first_labels.push(name.into());
        self
    }

    /// Sandboxes that share a ledger share their labels, unless their scopes differ. Give a new scope only to a
    /// sandbox whose model has seen nothing from the others, such as that of a new conversation.
    pub fn label_scope(mut self, scope: impl Into<String>) -> Self {
        self.label_scope = Some(scope.into());
        self
    }

    /// Uses this policy, sharing its budgets with whatever else does. Grants given with
    /// [`SandboxBuilder::allow`] or in a manifest then narrow it.
    pub fn policy(mut self, policy: &Policy) -> Self {
        self.policy = Some(policy.clone());
        self
    }

    /// Keeps spending and used approvals in this ledger, which may be shared or durable.
    pub fn ledger(mut self, ledger: Arc<dyn Ledger>) -> Self {
        self.ledger = Some(ledger);
        self
    }

    /// Shows host files to scripts.
    pub fn mount(mut self, mount: Mount) -> Self {
        self.settings.mounts.push(mount);
        self
    }

    /// Lets scripts make the HTTP requests that fit this rule.
    pub fn net(mut self, rule: Net) -> Self {
        self.settings.net.push(rule);
        self
    }

    /// Masks this text in all that tools, HTTP and mounts give to scripts, and in the audit log, as is
    /// done for a manifest's secrets and for credentials. One that is short or plain is never masked.
    pub fn secret(mut self, secret: impl Into<String>) -> Self {
        self.settings.secrets.push(secret.into());
        self
    }

    /// Records every run, call, denial and limit.
    pub fn audit(mut self, audit: &Audit) -> Self {
        self.audit = Some(audit.clone());
        self
    }

    /// Puts a field of the embedder's own, such as a tenant, in each audit record.
    pub fn audit_field(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.audit_fields.insert(name.into(), value.into());
        self
    }

    /// Adds an alert.
    pub fn alert(mut self, alert: Alert) -> Self {
        self.settings.alerts.push(alert);
        self
    }

    /// Asks `approve`, on a worker thread, about each call that needs approval. It gives a `bool` or an [`Approval`].
    /// Without a callback, such a call suspends the run.
    pub fn on_approval<A: Into<Approval>>(self, approve: impl Fn(&WaitingCall) -> A + Send + Sync + 'static) -> Self {
        let approve = Arc::new(approve);
        self.on_approval_async(move |call| {
            let approve = approve.clone();
            async { workers::spawn(move || approve(&call).into()).await.unwrap_or(Approval::deny()) }
        })
    }

    /// Like [`SandboxBuilder::on_approval`], for an async callback.
    pub fn on_approval_async<F: Future<Output: Into<Approval>> + Send + 'static>(
        mut self,
        approve: impl Fn(WaitingCall) -> F + Send + Sync + 'static,
    ) -> Self {
        self.approver = Some(Arc::new(move |call| {
            let answer = approve(call);
            Box::pin(async { answer.await.into() })
        }));
        self
    }

    /// Authenticates snapshots with this secret, and restores only those made with it.
    pub fn snapshot_key(mut self, secret: &[u8]) -> Self {
        self.snapshot_key = Some(blake3::derive_key("wardian snapshot key 1", secret));
        self.settings.secrets.extend(str::from_utf8(secret).map(String::from));
        self
    }

    /// Lets [`SandboxBuilder::restore`] go ahead without the ledger that the snapshot was made
    /// under. Its budgets are then refilled, and its waiting calls can be approved a second time.
    pub fn accept_new_ledger(mut self) -> Self {
        self.accepts_new_ledger = true;
        self
    }

    /// Refuses any mount through which a script could change this host file or directory.
    pub fn protect(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.protected.push(path.into());
        self
    }

    /// Like [`SandboxBuilder::protect`], and no mount shows it either, under any name. It is for the embedder's keys.
    pub fn hide(mut self, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        self.hidden.push(path.clone());
        self.protect(path)
    }

    /// Makes a sandbox, or says which setting cannot be applied.
    pub fn build(&self) -> Result<Sandbox> {
        self.build_as("")
    }

    /// With a name for its session in the audit log, or else a new one.
    pub(crate) fn build_as(&self, session: &str) -> Result<Sandbox> {
        let (setup, policy) = (self.setup()?, self.compile_policy()?);
        let state = GuestState::new(&setup);
        let subject = Subject { fields: self.audit_fields.clone(), session: session.into(), ..Subject::default() };
        let mut sandbox =
            Sandbox::assemble(setup.into(), policy, state, Labels::new(self.label_scope.clone()), subject)?;
        sandbox.mounts.recover();
        self.first_labels.iter().try_for_each(|name| sandbox.add_label(name)).map(|()| sandbox)
    }

    /// The ledger that the embedder shares between sandboxes, if it has given one.
    #[cfg(feature = "store")]
    pub(crate) fn given_ledger(&self) -> Option<&Arc<dyn Ledger>> {
        self.ledger.as_ref().or(self.policy.as_ref().map(Policy::ledger))
    }

    pub(crate) fn compile_policy(&self) -> Result<Policy> {
        let policy = match &self.policy {
            Some(policy) if self.settings.grants.is_empty() => policy.clone(),
            Some(policy) => policy.narrow("sandbox", self.settings.grants.clone())?,
            None if self.settings.grants.is_empty() => Policy::default(),
            None => Policy::new(self.settings.grants.clone())?,
        };
        Ok(self.ledger.clone().map(|ledger| policy.with_ledger(ledger)).unwrap_or(policy))
    }

    pub(crate) fn compile_tools(&self) -> Result<Tools> {
        let tools = Tools::new(self.toolset.with(self.settings.tools.iter().cloned())?, self.sources.clone())?;
        self.sites.iter().try_for_each(|site| site.require_match(&tools.last_seen(), &self.sources))?;
        Ok(tools)
    }

    fn compile_labels(&self, tools: &Tools, mounts: &[Arc<mount::Attached>], network: &Network) -> Result<Sources> {
        let may_come = |pattern: &str| is_open_pattern(pattern, &self.sources);
        let sources = Sources::new(&self.settings.labels, &tools.last_seen(), may_come, mounts, network)?;
        sources.require_known(network.rules().flat_map(|rule| &rule.unless))?;
        sources.require_known(mounts.iter().flat_map(|mount| &mount.unless))?;
        match self.settings.mounts.iter().find(|it| it.mode == mount::Mode::ReadOnly && !it.unless.is_empty()) {
            Some(Mount { path, .. }) => Err(Error::Config(format!("`unless` stops writing, and {path} is read-only"))),
            None => Ok(sources),
        }
    }

    pub(super) fn setup(&self) -> Result<Setup> {
        self.limits.validate()?;
        if let Some((name, _)) =
            self.settings.env.iter().find(|(name, value)| !is_variable_name(name) || value.contains('\0'))
        {
            return Err(Error::Config(format!(
                "cannot set {name:?}: a name is letters, digits and `_`, and a value has no NUL"
            )));
        }
        let (tools, network) = (self.compile_tools()?, Network::new(&self.settings.net)?);
        let secrets =
            self.settings.secrets.iter().map(String::as_str).chain(self.settings.net.iter().flat_map(Net::secrets));
        let secrets = Arc::new(Secrets::new(secrets));
        let engine = self.engine.clone().map_or_else(Engine::shared, Ok)?;
        self.settings.programs.iter().try_for_each(|program| program.check(&engine))?;
        let is_command = |name: &str| tools.last_seen().commands().any(|(command, _)| command == name);
        if let Some(Program { name, .. }) = self.settings.programs.iter().find(|program| is_command(&program.name)) {
            return Err(Error::Config(format!("{name:?} is both a program and a command; rename one")));
        }
        let (mut protected, mut private) = (Vec::new(), Vec::new());
        if !self.settings.mounts.is_empty() || !self.settings.packages.is_empty() {
            let audit_log = self.audit.iter().filter_map(|audit| audit.path.clone());
            private.extend(self.hidden.iter().cloned().chain(audit_log).chain(engine.cache_directories()));
            protected.extend(
                self.settings.protected.iter().cloned().chain(self.audit.iter().filter_map(|audit| audit.path.clone())),
            );
            protected.extend(engine.native_code_paths());
            protected.extend(tools.last_seen().iter().flat_map(|tool| tool.program_files.iter().cloned()));
        }
        let mounts = mount::attach(&self.settings.mounts, &protected, &private, &secrets)?;
        let sources = self.compile_labels(&tools, &mounts, &network)?;
        let guest_settings = wardian_protocol::Settings {
            env: self.settings.env.clone(),
            quotas: self.limits.quotas(),
            mounts: mounts.iter().map(|mount| mount.point.clone()).collect(),
            trace: self.audit.as_ref().is_some_and(|audit| audit.guest_events),
        };
        let directories = self.settings.directories.checked(&guest_settings.mounts)?;
        let packages = Packages::open(&self.settings.packages, &private, &secrets)?;
        let Self { limits, system, audit, settings, approver, snapshot_key, .. } = self;
        let (limits, audit, alerts, approver) =
            (limits.clone(), audit.clone(), settings.alerts.clone(), approver.clone());
        let (system, snapshot_key) = (*system, *snapshot_key);
        Ok(Setup {
            engine,
            limits,
            system,
            guest_settings,
            tools,
            programs: self.settings.programs.clone(),
            packages,
            directories,
            mounts,
            network,
            sources,
            secrets,
            audit,
            alerts,
            approver,
            snapshot_key,
            protected,
        })
    }
}
