//! The options that set up a sandbox.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use clap::Args;
use wardian::capabilities::units::{parse_duration, parse_size};
use wardian::capabilities::{MemoryLedger, PublicKey};
use wardian::mount::Mode;
use wardian::store::SessionInfo;
use wardian::{Allow, Audit, Engine, EngineBuilder, Language, Manifest, Mount, SandboxBuilder, Store};
use wardian_mcp::{Servers, quoted};

use crate::terminal::{in_file, note};
use crate::{Result, token};

#[derive(Args, Default, Clone)]
pub struct SandboxOptions {
    /// Grants and limits; without one, nothing is granted
    #[arg(long, value_name = "FILE")]
    pub manifest: Option<PathBuf>,
    /// The time limit of a run [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// The memory limit [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<u64>,
    /// Show a host directory or file; the mode is ro (the default), rw or overlay
    #[arg(long, value_name = "HOST:GUEST[:MODE]", value_parser = parse_mount)]
    mount: Vec<GivenMount>,
    /// Set a variable; the host's own environment never enters
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_variable)]
    env: Vec<(String, String)>,
    /// Append the audit log, as JSON Lines
    #[arg(long, value_name = "FILE")]
    audit: Option<PathBuf>,
    /// Also audit each program run and file changed, as the guest reports them
    #[arg(long, requires = "audit")]
    audit_guest: bool,
    /// Put this field of your own, such as a tenant, in each audit record
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_variable, requires = "audit")]
    audit_field: Vec<(String, String)>,
    /// Start with this label of the manifest's, for what the model or the input has seen already
    #[arg(long, value_name = "NAME")]
    label: Vec<String>,
    /// Take the grants from the token in this file; a manifest's grants then narrow them
    #[arg(long, value_name = "FILE", requires = "trust")]
    token: Option<PathBuf>,
    /// A public key whose tokens are accepted
    #[arg(long, value_name = "KEY", requires = "token")]
    trust: Vec<PublicKey>,
    #[command(flatten)]
    pub engine: EngineOptions,
}

#[derive(Args, Default, Clone, Copy)]
pub struct EngineOptions {
    /// Run the guest in a separate process, confined by Landlock and seccomp
    #[arg(long)]
    jail: bool,
}

#[derive(Args)]
pub struct StoreOption {
    /// The store of sessions, rates and tokens' budgets [default: in the user's data directory]
    #[arg(long, value_name = "FILE", global = true)]
    pub store: Option<PathBuf>,
}

#[derive(Args)]
pub struct Source {
    /// The script; without it or -c, standard input
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    /// The script itself
    #[arg(short = 'c', value_name = "CODE", conflicts_with = "file", allow_hyphen_values = true)]
    code: Option<OsString>,
    /// sh, js, ts or py [default: js for .js, .mjs and .cjs, ts for .ts, .mts and .cts, py for .py, else sh]
    #[arg(long, value_name = "LANG")]
    lang: Option<Language>,
}

#[derive(Clone)]
struct GivenMount {
    host: PathBuf,
    path: String,
    mode: Mode,
}

pub fn parse_variable(text: &str) -> std::result::Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("expected NAME=VALUE")
}

fn parse_mount(text: &str) -> std::result::Result<GivenMount, String> {
    let (paths, mode) = text
        .rsplit_once(':')
        .filter(|(paths, last)| paths.contains(":/") && !last.starts_with('/'))
        .unwrap_or((text, "ro"));
    let (host, guest) =
        paths.rsplit_once(":/").ok_or("expected HOST:GUEST, with an absolute GUEST such as /workspace/data")?;
    let mode = mode.parse().map_err(|error: wardian::Error| error.to_string())?;
    Ok(GivenMount { host: host.into(), path: format!("/{guest}"), mode })
}

/// So that a command with it works from any directory.
fn absolute(path: &Path) -> String {
    std::path::absolute(path).unwrap_or_else(|_| path.into()).to_string_lossy().into()
}

impl EngineOptions {
    pub fn builder(self) -> Result<EngineBuilder> {
        let announce = || {
            if std::io::stderr().is_terminal() {
                note("wardian: compiling the sandbox for this machine; this takes a few seconds, once\n");
            }
        };
        let carrier = crate::CARRIER.get().ok_or("the command was not started through `main_with`")?;
        let mut builder = carrier.engine.clone().on_compile(announce);
        if self.jail {
            builder = builder.jail(carrier.command.iter().cloned().chain(["jail-worker".into()]));
        }
        if let Some(path) = std::env::var_os("WARDIAN_GUEST").map(PathBuf::from) {
            builder = builder.guest_wasm(&in_file(&path, std::fs::read(&path))?);
        }
        Ok(builder)
    }

    pub fn build(self) -> Result<Engine> {
        self.build_for(1)
    }

    /// With room for this many sandboxes, and the copies that are made to look into them.
    fn build_for(self, sandboxes: u32) -> Result<Engine> {
        let builder = self.builder()?.max_sandboxes(2 * sandboxes + 2);
        Ok(if sandboxes == 1 { builder.without_pool() } else { builder }.build()?)
    }
}

impl SandboxOptions {
    pub fn builder(&self) -> Result<SandboxBuilder> {
        self.builder_for(1, None, |_| ())
    }

    /// For a sandbox that may spend. Rates and a token's budgets are kept in `store`.
    pub fn spending_builder(&self, store: &StoreOption) -> Result<SandboxBuilder> {
        self.builder_for(1, Some(store), |_| ())
    }

    /// For looking at a session's files. It starts no server, and needs no credential.
    pub fn reviewing_builder(&self) -> Result<SandboxBuilder> {
        let manifest = self.manifest.as_ref().map(Manifest::load_for_review).transpose()?;
        self.add_to(manifest.iter().fold(SandboxBuilder::default(), SandboxBuilder::manifest), 1)
    }

    /// These options, with the jail if the session's waiting run began in it.
    pub fn for_session(&self, session: &SessionInfo) -> Self {
        Self { engine: EngineOptions { jail: self.engine.jail || session.needs_jail }, ..self.clone() }
    }

    /// Those of these options that `wardian session diff`, `apply` and `discard` need, each after a space.
    pub fn for_review(&self) -> String {
        let mount = |it: &GivenMount| ("--mount", format!("{}:{}:{}", absolute(&it.host), it.path, it.mode.as_str()));
        let manifest = self.manifest.iter().map(|path| ("--manifest", absolute(path)));
        let memory = self.memory.map(|bytes| ("--memory", format!("{bytes}B")));
        let options = manifest.chain(self.mount.iter().map(mount)).chain(memory);
        let options: String = options.map(|(name, value)| format!(" {name} {}", quoted(&value))).collect();
        options + if self.engine.jail { " --jail" } else { "" }
    }

    /// For this many sandboxes at one time. `log` gets what the manifest's MCP servers log.
    pub fn builder_for(&self, sandboxes: u32, store: Option<&StoreOption>, log: fn(&str)) -> Result<SandboxBuilder> {
        let mut builder = SandboxBuilder::default();
        let mut outlasts_the_run = self.token.is_some();
        if let Some(path) = &self.manifest {
            let manifest = Manifest::load(path)?;
            outlasts_the_run |= manifest.grants().iter().any(Allow::has_rate);
            let servers = Servers::start_logging(&manifest, log)?;
            for (name, why) in servers.outages() {
                note(format_args!("wardian: going on without the MCP server `{name}`, which {why}\n"));
            }
            builder = servers.add_to(builder.manifest(&manifest));
        }
        if let Some(path) = &self.token {
            let token = token::read(path)?;
            // Its last part is the key that lets its holder use and narrow it.
            builder = token.to_string().rsplit('.').take(1).fold(builder, SandboxBuilder::secret);
            let policy = token.verify(&self.trust, SystemTime::now(), Arc::new(MemoryLedger::default()));
            builder = builder.policy(&in_file(path, policy)?);
        }
        if let Some(store) = store.filter(|_| outlasts_the_run).map(StoreOption::open).transpose()? {
            // Every name for one file shares its rates. Manifests that come through pipes share theirs.
            let manifest = self.manifest.as_ref().and_then(|path| path.canonicalize().ok()).unwrap_or_default();
            builder = builder.ledger(store.ledger(manifest.as_os_str().as_encoded_bytes()));
            builder = store.files().iter().fold(builder, SandboxBuilder::protect);
        }
        self.add_to(builder, sandboxes)
    }

    /// Adds the options that have nothing to do with grants.
    fn add_to(&self, mut builder: SandboxBuilder, sandboxes: u32) -> Result<SandboxBuilder> {
        builder = self.token.iter().fold(builder, SandboxBuilder::hide);
        if let Some(path) = &self.audit {
            let audit = Audit::to_file(path)?;
            builder = builder.audit(&if self.audit_guest { audit.with_guest_events() } else { audit });
        }
        builder = self.audit_field.iter().fold(builder, |builder, (name, value)| builder.audit_field(name, value));
        builder = self.label.iter().fold(builder, SandboxBuilder::labelled);
        builder = self.env.iter().fold(builder, |builder, (name, value)| builder.env(name, value));
        let mounts = self.mount.iter().map(|given| Mount::host(&given.host, &given.path).mode(given.mode));
        builder = mounts.fold(builder, SandboxBuilder::mount);
        builder =
            std::env::current_exe().into_iter().chain(Store::default_path()).fold(builder, SandboxBuilder::protect);
        Ok(builder.engine(&self.engine.build_for(sandboxes)?).limits(|limits| {
            limits.timeout = self.timeout.unwrap_or(limits.timeout);
            limits.memory = self.memory.unwrap_or(limits.memory);
        }))
    }
}

impl StoreOption {
    /// The option again, after a space, if it was given.
    pub fn for_review(&self) -> String {
        self.store.iter().map(|path| format!(" --store {}", quoted(&absolute(path)))).collect()
    }

    pub fn open(&self) -> Result<Store> {
        let path = self.store.clone().or_else(Store::default_path);
        Ok(Store::open(path.ok_or("there is no home directory to keep sessions and spending in; give --store FILE")?)?)
    }
}

impl Source {
    pub fn language(&self) -> Language {
        let extension = self.file.as_deref().and_then(Path::extension).and_then(|extension| extension.to_str());
        self.lang.unwrap_or(match extension.map(str::to_ascii_lowercase).as_deref() {
            Some("js" | "mjs" | "cjs") => Language::JavaScript,
            Some("ts" | "mts" | "cts") => Language::TypeScript,
            Some("py") => Language::Python,
            _ => Language::Shell,
        })
    }

    /// Without its directory, which is the host's business.
    pub fn name(&self) -> Option<String> {
        Some(self.path()?.file_name()?.to_string_lossy().into())
    }

    fn path(&self) -> Option<&Path> {
        self.file.as_deref().filter(|path| *path != "-")
    }

    /// Reads one byte more than `limit` at most, which is enough for the sandbox to refuse it.
    pub fn read(&self, limit: u64) -> Result<Vec<u8>> {
        use std::io::Read;
        let mut code = Vec::new();
        let mut read = |source: &mut dyn Read| source.take(limit.saturating_add(1)).read_to_end(&mut code);
        match (&self.code, self.path()) {
            (Some(code), _) => return Ok(code.clone().into_encoded_bytes()),
            (None, Some(path)) => in_file(path, std::fs::File::open(path).and_then(|mut file| read(&mut file)))?,
            (None, None) if std::io::stdin().is_terminal() => {
                return Err("give a FILE or -c CODE, or use `wardian shell`".into());
            }
            (None, None) => read(&mut std::io::stdin())?,
        };
        Ok(code)
    }
}
