//! The manifest: a sandbox's settings as data, from a TOML file or from a binding.
//!
//! Both sources go through one type and the same checks. A key that is unknown, or a rule that cannot
//! be applied, is an error and is never ignored.

mod explain;
mod review;
mod server;
mod setting;
mod site;
mod source;
mod tables;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
pub use server::{Address, Server};
use setting::{Environment, Reader};
pub(crate) use site::{Site, is_open_pattern};
use source::{Document, Source, key};
use tables::Tables;

use crate::packages::Packages;
use crate::secrets::Secrets;
use crate::setup::{Settings, is_variable_name};
use crate::{Allow, Error, Limits, Policy, Program, Result, System, labels};

const MAX_BYTES: u64 = 16 << 20;

/// A manifest that has been read and checked. `docs/manifest.md` gives its keys.
#[derive(Clone)]
pub struct Manifest {
    source: Arc<Source>,
    path: Option<PathBuf>,
    tables: Arc<Tables>,
    servers: Vec<Server>,
    pub(crate) settings: Settings,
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
        let document = Document::decode(path.display().to_string(), &bytes)?;
        let mut manifest = Self::read_text(document, absolute.parent().unwrap_or(&absolute), environment)?;
        manifest.settings.protected.push(absolute.clone());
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
        Self::read_text(Document::decode("manifest".into(), text.as_bytes())?, &directory, &env)
    }

    /// Reads the same tables from JSON, as the Python and Node packages give them. Host paths are relative to the
    /// working directory. Faults that take the other settings to see are left for the builder to find.
    pub fn from_value(value: Value) -> Result<Self> {
        Self::read(Source::Data, source::from_value(value)?, Path::new("."), &|name| std::env::var(name).ok())
    }

    /// Its `[[allow]]` tables.
    pub fn grants(&self) -> &[Allow] {
        &self.settings.grants
    }

    /// Its `[mcp.NAME]` tables. A builder with this manifest needs a [`ToolSource`](crate::ToolSource) for each.
    pub fn servers(&self) -> &[Server] {
        &self.servers
    }

    /// The limits that it sets, and the defaults for the rest.
    pub fn limits(&self) -> Limits {
        self.limits_and_system().0
    }

    fn read_text(document: Document, directory: &Path, environment: Environment) -> Result<Self> {
        let tables = document.deserialize()?;
        let manifest = Self::read(Source::Text(document), tables, directory, environment)?;
        manifest.check().map(|()| manifest)
    }

    fn read(source: Source, tables: Tables, directory: &Path, environment: Environment) -> Result<Self> {
        if tables.version.is_some_and(|version| version != 1) {
            return Err(source.error(&key!["version"], "this release knows only version 1"));
        }
        let mut reader = Reader::new(environment);
        let mut settings = Settings {
            env: tables.env.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect(),
            packages: tables.python.packages.iter().map(|path| directory.join(path)).collect(),
            directories: tables.directories(),
            grants: tables.allow.clone(),
            labels: tables.label.clone(),
            alerts: tables.alert.iter().map(tables::AlertTable::build).collect(),
            ..Settings::default()
        };
        for (name, table) in &tables.tools {
            settings.tools.push(source.within(&key!["tools", name], table.build(name, directory, &mut reader))?);
        }
        for (name, table) in &tables.commands {
            if tables.tools.contains_key(name) || tables.programs.contains_key(name) {
                return Err(source.error(&key!["commands", name], "a tool or program has this name too; rename one"));
            }
            settings.tools.push(source.within(&key!["commands", name], table.build(name, directory, &mut reader))?);
        }
        for (name, table) in &tables.programs {
            let program = Program::from_file(name, directory.join(&table.wasm));
            settings.set_program(source.within(&key!["programs", name, "wasm"], program)?);
        }
        let mut servers = Vec::new();
        for (name, table) in &tables.mcp {
            let server = source.within(&key!["mcp", name], table.build(name, directory, &mut reader))?;
            settings.protected.extend(server.program_files());
            servers.push(server);
        }
        for (index, table) in tables.net.iter().enumerate() {
            settings.net.push(source.within(&key!["net", index], table.build(directory, &mut reader))?);
            // A script must not be able to add an authority of its own.
            settings.protected.extend(table.root_certificates.iter().map(|path| directory.join(path)));
        }
        settings.mounts.extend(tables.mount.iter().map(|table| table.build(directory)));
        settings.secrets = reader.secrets;
        if !servers.is_empty() {
            let masks = Arc::new(Secrets::new(settings.secrets.iter().map(String::as_str)));
            let values: Arc<[String]> = settings.secrets.clone().into();
            servers.iter_mut().for_each(|it| (it.secrets, it.secret_values) = (masks.clone(), values.clone()));
        }
        Ok(Self { source: Arc::new(source), path: None, tables: Arc::new(tables), servers, settings })
    }

    /// Finds now what a builder would refuse, so as to say where in the text it is.
    fn check(&self) -> Result<()> {
        let Self { source, settings, .. } = self;
        if let Some((name, why)) = self.limits().fault() {
            return Err(source.error(&key!["limits", name], format!("the {name} limit {why}")));
        }
        if let Some((name, _)) = settings.env.iter().find(|(name, _)| !is_variable_name(name)) {
            return Err(source.error(&key!["env", name], "a variable's name is letters, digits and `_`"));
        }
        Policy::new(settings.grants.iter().cloned()).map_err(|fault| {
            let keys = [&key!["allow", fault.grant.unwrap_or_default()][..], &fault.keys].concat();
            source.error(&keys, fault.message)
        })?;
        source.within(&key!["python", "packages"], Packages::open(&settings.packages, &[], &Arc::default()))?;
        self.require_known_labels()?;
        source.within(&key!["system"], settings.directories.checked(&[]))?;
        for (index, rule) in settings.net.iter().enumerate() {
            source.within(&key!["net", index], rule.compile())?;
        }
        for (index, mount) in settings.mounts.iter().enumerate() {
            source.within(&key!["mount", index], mount.attach(&[], &[], &Arc::default()))?;
        }
        Ok(())
    }

    /// Its `unless` lists name only labels that it declares.
    fn require_known_labels(&self) -> Result<()> {
        let Self { source, settings, .. } = self;
        let known = Vec::from_iter(settings.labels.iter().map(|label| label.name.clone()));
        let grants = settings.grants.iter().enumerate().map(|(index, it)| ("allow", index, it.barring_labels()));
        let net = settings.net.iter().enumerate().map(|(index, it)| ("net", index, &*it.unless));
        let mounts = settings.mounts.iter().enumerate().map(|(index, it)| ("mount", index, &*it.unless));
        for (table, index, names) in grants.chain(net).chain(mounts) {
            if let Some(name) = names.iter().find(|name| !known.contains(name)) {
                return source.within(&key![table, index, "unless"], Err(labels::unknown(name, &known)));
            }
        }
        Ok(())
    }

    /// Changes only what it sets.
    pub(crate) fn apply(&self, limits: &mut Limits, system: &mut System) {
        self.tables.limits.apply(limits);
        self.tables.system.apply(system);
    }

    fn limits_and_system(&self) -> (Limits, System) {
        let (mut limits, mut system) = Default::default();
        self.apply(&mut limits, &mut system);
        (limits, system)
    }
}

impl std::fmt::Debug for Manifest {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Manifest").field("path", &self.path).finish_non_exhaustive()
    }
}
