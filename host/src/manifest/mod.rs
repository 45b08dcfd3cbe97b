//! The manifest: grants and limits in a TOML file.

mod explain;
mod source;
mod tables;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use source::{Source, key};
use tables::Tables;
use wardian_capabilities::Pattern;
use wardian_capabilities::spelling::suggestion;

use crate::sandbox::is_variable_name;
use crate::{Alert, Allow, Error, Limits, Mount, Net, Policy, Result, SandboxBuilder, System, Tool, Toolset};

const MAX_BYTES: u64 = 16 << 20;

/// A manifest that has been read and checked. `docs/manifest.md` gives its keys.
#[derive(Clone)]
pub struct Manifest {
    source: Arc<Source>,
    path: Option<PathBuf>,
    tables: Arc<Tables>,
    tools: Vec<Tool>,
    mounts: Vec<Mount>,
    net: Vec<Net>,
    /// The files of root certificates, which a script must not be able to add its own to.
    trusted_files: Vec<PathBuf>,
    alerts: Vec<Alert>,
}

/// Where a grant stands in its manifest.
#[derive(Clone)]
pub(crate) struct GrantSite {
    source: Arc<Source>,
    index: usize,
    pattern: String,
}

impl GrantSite {
    /// A grant that fits no tool is most likely misspelt.
    pub fn require_match(&self, tools: &Toolset) -> Result<()> {
        let pattern = Pattern::new(&self.pattern)?;
        if self.pattern == "**" || tools.registered().any(|tool| pattern.matches(&tool.name)) {
            return Ok(());
        }
        let nearest = suggestion(&pattern.to_string(), tools.registered().map(|tool| tool.name.as_str()));
        Err(self.source.error(&key!["allow", self.index, "tool"], format!("no tool fits {:?}{nearest}", self.pattern)))
    }
}

impl Manifest {
    /// The JSON Schema of a manifest, for editors.
    pub const SCHEMA: &str = include_str!("schema.json");

    /// Reads a file. Host paths in it are relative to its directory.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path)
            .and_then(|file| std::io::Read::read_to_end(&mut std::io::Read::take(file, MAX_BYTES + 1), &mut bytes));
        if read.map_err(Error::io(path))? as u64 > MAX_BYTES {
            return Err(Error::Config(format!("{}: a manifest has at most 16MiB", path.display())));
        }
        let absolute = std::path::absolute(path).map_err(Error::io(path))?;
        let manifest =
            Self::read(Source::decode(path.display().to_string(), &bytes)?, absolute.parent().unwrap_or(&absolute))?;
        Ok(Self { path: Some(absolute), ..manifest })
    }

    /// Reads text. Host paths in it are relative to `directory`.
    pub fn parse(text: &str, directory: impl AsRef<Path>) -> Result<Self> {
        let directory = std::path::absolute(directory.as_ref()).map_err(Error::io(directory.as_ref()))?;
        Self::read(Source::decode("manifest".into(), text.as_bytes())?, &directory)
    }

    /// Its `[[allow]]` tables.
    pub fn grants(&self) -> &[Allow] {
        &self.tables.allow
    }

    fn read(source: Source, directory: &Path) -> Result<Self> {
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
        let tool = |(name, table): (&String, &tables::ToolTable)| {
            source.within(&key!["tools", name], table.build(name, directory))
        };
        let mount =
            |(index, table): (usize, &tables::MountTable)| source.within(&key!["mount", index], table.build(directory));
        let net =
            |(index, table): (usize, &tables::NetTable)| source.within(&key!["net", index], table.build(directory));
        Ok(Self {
            tools: tables.tools.iter().map(tool).collect::<Result<_>>()?,
            mounts: tables.mount.iter().enumerate().map(mount).collect::<Result<_>>()?,
            net: tables.net.iter().enumerate().map(net).collect::<Result<_>>()?,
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
        self.mounts.extend(manifest.mounts.iter().cloned());
        self.net.extend(manifest.net.iter().cloned());
        self.alerts.extend(manifest.alerts.iter().cloned());
        self.protected.extend(manifest.path.iter().chain(&manifest.trusted_files).cloned());
        for (index, grant) in tables.allow.iter().enumerate() {
            self.grant_sites.push(GrantSite {
                source: manifest.source.clone(),
                index,
                pattern: grant.pattern().into(),
            });
            self = self.allow(grant.clone());
        }
        self = tables.env.iter().fold(self, |builder, (name, value)| builder.env(name, &value.0));
        manifest.tools.iter().cloned().fold(self, Self::tool)
    }
}

impl std::fmt::Debug for Manifest {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Manifest").field("path", &self.path).finish_non_exhaustive()
    }
}
