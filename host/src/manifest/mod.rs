//! The manifest: grants and limits in a TOML file.

mod explain;
mod review;
mod server;
mod setting;
mod source;
mod tables;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use server::{Address, Server};
use setting::{Environment, Reader};
use source::{Source, key};
use tables::Tables;
use wardian_capabilities::Pattern;
use wardian_capabilities::spelling::suggestion;

use crate::net::Secrets;
use crate::packages::Packages;
use crate::sandbox::is_variable_name;
use crate::tools::Seen;
use crate::{Alert, Allow, Error, Limits, Mount, Net, Policy, Program, Result, SandboxBuilder, System, Tool, Toolset};

const MAX_BYTES: u64 = 16 << 20;

/// A manifest that has been read and checked. `docs/manifest.md` gives its keys.
#[derive(Clone)]
pub struct Manifest {
    source: Arc<Source>,
    path: Option<PathBuf>,
    tables: Arc<Tables>,
    tools: Vec<Tool>,
    programs: Vec<Program>,
    packages: Vec<PathBuf>,
    servers: Vec<Server>,
    mounts: Vec<Mount>,
    net: Vec<Net>,
    secrets: Arc<[String]>,
    /// The files of root certificates, which a script must not be able to add its own to.
    trusted_files: Vec<PathBuf>,
    alerts: Vec<Alert>,
}

/// Something in a manifest that needs tools which the manifest itself may not give.
#[derive(Clone)]
pub(crate) struct Site(Arc<Source>, Need);

#[derive(Clone)]
enum Need {
    Server(String),
    Grant { index: usize, pattern: String },
    Exception { index: usize, pattern: String },
}

impl Site {
    pub fn require_match(&self, tools: &Toolset, sources: &[Seen]) -> Result<()> {
        let is_source = |name: &str| sources.iter().any(|(source, _)| source.name() == name);
        let none_fits = |text: &str, pattern: &Pattern| {
            let nearest = suggestion(&pattern.to_string(), tools.registered().map(|tool| tool.name.as_str()));
            format!("no tool fits {text:?}{nearest}")
        };
        match &self.1 {
            Need::Server(name) if is_source(name) => Ok(()),
            Need::Server(name) => Err(self.0.error(
                &key!["mcp", name],
                "nothing has connected this server; start it with `wardian_mcp::Servers`, and add those to the builder",
            )),
            // A grant that fits no tool is most likely misspelt, unless it is for all that a source may ever have.
            Need::Grant { index, pattern: text } => {
                let pattern = Pattern::new(text)?;
                let is_open = matches!(text.split_once(['/', '.']), Some((name, "*" | "**")) if is_source(name));
                if text == "**" || is_open || tools.registered().any(|tool| pattern.matches(&tool.name)) {
                    return Ok(());
                }
                Err(self.0.error(&key!["allow", index, "tool"], none_fits(text, &pattern)))
            }
            // A misspelt exception would leave granted what it was meant to take away.
            Need::Exception { index, pattern: text } => {
                let pattern = Pattern::new(text)?;
                if tools.registered().any(|tool| pattern.matches(&tool.name)) {
                    return Ok(());
                }
                Err(self.0.error(&key!["allow", index, "except"], none_fits(text, &pattern)))
            }
        }
    }
}

impl Manifest {
    /// The JSON Schema of a manifest, for editors.
    pub const SCHEMA: &str = include_str!("schema.json");

    /// Reads a file. Host paths in it are relative to its directory.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with_env(path.as_ref(), &|name| std::env::var(name).ok())
    }

    fn load_with_env(path: &Path, environment: Environment) -> Result<Self> {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path)
            .and_then(|file| std::io::Read::read_to_end(&mut std::io::Read::take(file, MAX_BYTES + 1), &mut bytes));
        if read.map_err(Error::io(path))? as u64 > MAX_BYTES {
            return Err(Error::Config(format!("{}: a manifest has at most 16MiB", path.display())));
        }
        let absolute = std::path::absolute(path).map_err(Error::io(path))?;
        let source = Source::decode(path.display().to_string(), &bytes)?;
        let manifest = Self::read(source, absolute.parent().unwrap_or(&absolute), environment)?;
        Ok(Self { path: Some(absolute), ..manifest })
    }

    /// Reads text. Host paths in it are relative to `directory`.
    pub fn parse(text: &str, directory: impl AsRef<Path>) -> Result<Self> {
        Self::parse_with_env(text, directory, |name| std::env::var(name).ok())
    }

    /// Like [`Manifest::parse`], taking the variables that it names from `env` and not from this process.
    pub fn parse_with_env(
        text: &str,
        directory: impl AsRef<Path>,
        env: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let directory = std::path::absolute(directory.as_ref()).map_err(Error::io(directory.as_ref()))?;
        Self::read(Source::decode("manifest".into(), text.as_bytes())?, &directory, &env)
    }

    /// Its `[[allow]]` tables.
    pub fn grants(&self) -> &[Allow] {
        &self.tables.allow
    }

    /// Its `[mcp.NAME]` tables. A builder with this manifest needs a [`ToolSource`](crate::ToolSource) for each.
    pub fn servers(&self) -> &[Server] {
        &self.servers
    }

    /// The limits that it sets, and the defaults for the rest.
    pub fn limits(&self) -> Limits {
        self.settings().0
    }

    fn read(source: Source, directory: &Path, environment: Environment) -> Result<Self> {
        let tables: Tables = source.deserialize()?;
        if tables.version.is_some_and(|version| version != 1) {
            return Err(source.error(&key!["version"], "this release knows only version 1"));
        }
        let mut limits = Limits::default();
        tables.limits.apply(&mut limits);
        if let Some((name, why)) = limits.fault() {
            return Err(source.error(&key!["limits", name], format!("the {name} limit {why}")));
        }
        if let Some(name) = tables.env.keys().find(|name| !is_variable_name(name)) {
            return Err(source.error(&key!["env", name], "a variable's name is letters, digits and `_`"));
        }
        Policy::new(tables.allow.iter().cloned()).map_err(|fault| {
            let keys = [&key!["allow", fault.grant.unwrap_or_default()][..], &fault.keys].concat();
            source.error(&keys, fault.message)
        })?;
        let mut reader = Reader::new(environment);
        let tool = |(name, table): (&String, &tables::ToolTable)| {
            source.within(&key!["tools", name], table.build(name, directory, &mut reader))
        };
        let mut tools: Vec<_> = tables.tools.iter().map(tool).collect::<Result<_>>()?;
        for (name, table) in &tables.commands {
            if tables.tools.contains_key(name) || tables.programs.contains_key(name) {
                return Err(source.error(&key!["commands", name], "a tool or program has this name too; rename one"));
            }
            tools.push(source.within(&key!["commands", name], table.build(name, directory, &mut reader))?);
        }
        let packages = Vec::from_iter(tables.python.packages.iter().map(|path| directory.join(path)));
        source.within(&key!["python", "packages"], Packages::open(&packages, &[], &Arc::default()))?;
        source.within(&key!["system"], tables.directories().checked(&[]))?;
        let server = |(name, table): (&String, &server::ServerTable)| {
            source.within(&key!["mcp", name], table.build(name, directory, &mut reader))
        };
        let mut servers: Vec<_> = tables.mcp.iter().map(server).collect::<Result<_>>()?;
        let net = |(index, table): (usize, &tables::NetTable)| {
            source.within(&key!["net", index], table.build(directory, &mut reader))
        };
        let net = tables.net.iter().enumerate().map(net).collect::<Result<_>>()?;
        let secrets: Arc<[String]> = reader.secrets.into();
        let masks = Arc::new(Secrets::new(secrets.iter().map(String::as_str)));
        for server in &mut servers {
            (server.secrets, server.secret_values) = (masks.clone(), secrets.clone());
        }
        let mount =
            |(index, table): (usize, &tables::MountTable)| source.within(&key!["mount", index], table.build(directory));
        let program = |(name, table): (&String, &tables::ProgramTable)| {
            source.within(&key!["programs", name, "wasm"], Program::from_file(name, directory.join(&table.wasm)))
        };
        Ok(Self {
            packages,
            programs: tables.programs.iter().map(program).collect::<Result<_>>()?,
            tools,
            servers,
            mounts: tables.mount.iter().enumerate().map(mount).collect::<Result<_>>()?,
            net,
            secrets,
            trusted_files: tables
                .net
                .iter()
                .flat_map(|it| &it.root_certificates)
                .map(|it| directory.join(it))
                .collect(),
            alerts: tables.alert.iter().map(tables::AlertTable::build).collect(),
            path: None,
            source: Arc::new(source),
            tables: Arc::new(tables),
        })
    }

    fn settings(&self) -> (Limits, System) {
        let (mut limits, mut system) = Default::default();
        self.tables.limits.apply(&mut limits);
        self.tables.system.apply(&mut system);
        (limits, system)
    }
}

impl SandboxBuilder {
    /// Adds all that a manifest has. Later calls override its limits and variables.
    pub fn manifest(mut self, manifest: &Manifest) -> Self {
        let tables = &manifest.tables;
        tables.limits.apply(&mut self.limits);
        tables.system.apply(&mut self.system);
        self.directories.cwd = tables.system.cwd.clone().or(self.directories.cwd);
        self.directories.writable.extend(tables.system.writable.iter().cloned());
        self.packages.extend(manifest.packages.iter().cloned());
        self.mounts.extend(manifest.mounts.iter().cloned());
        self.net.extend(manifest.net.iter().cloned());
        self.secrets.extend(manifest.secrets.iter().cloned());
        self.alerts.extend(manifest.alerts.iter().cloned());
        self.protected.extend(manifest.path.iter().chain(&manifest.trusted_files).cloned());
        for server in &manifest.servers {
            self.protected.extend(server.program_files());
            self.sites.push(Site(manifest.source.clone(), Need::Server(server.name.clone())));
        }
        for (index, grant) in tables.allow.iter().enumerate() {
            self.sites.push(Site(manifest.source.clone(), Need::Grant { index, pattern: grant.pattern().into() }));
            let exceptions = grant.exceptions().iter().map(|it| Need::Exception { index, pattern: it.clone() });
            self.sites.extend(exceptions.map(|need| Site(manifest.source.clone(), need)));
            self = self.allow(grant.clone());
        }
        self = tables.env.iter().fold(self, |builder, (name, value)| builder.env(name, &value.0));
        self = manifest.programs.iter().cloned().fold(self, Self::program);
        manifest.tools.iter().cloned().fold(self, Self::tool)
    }
}

impl std::fmt::Debug for Manifest {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Manifest").field("path", &self.path).finish_non_exhaustive()
    }
}
