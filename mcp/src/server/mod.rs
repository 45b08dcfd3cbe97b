//! The sandbox as an MCP server.

mod approval;
mod batch;
mod files;
mod handler;
mod http;
mod keeper;
mod offer;
mod output;
mod requests;
mod run;
mod stdio;
mod workspaces;

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use http::Http;
use keeper::Source;
use wardian::{Error, Result, Sandbox, SandboxBuilder, Store};
use workspaces::Workspaces;

use crate::Log;

/// The limits of a [`Server`], beyond those of its sandboxes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// Bytes of output in one result. The rest is kept in a file. Default 16 KiB.
    pub output_budget: usize,
    /// Bytes in one message from a client. A larger one gets an error. Default 16 MiB.
    pub max_message: usize,
    /// Sessions and handles at one time. More are refused. The engine needs room for twice as many
    /// sandboxes, since reading a waiting run's files takes a copy. Default 64.
    pub max_sandboxes: u32,
    /// Over HTTP, a session or handle that is unused for this long is dropped. Default 30 minutes.
    pub idle: Duration,
    /// Serve this stored sandbox to every client, and start it if there is none. Otherwise each gets a new one,
    /// which is stored once it has changes in an overlay.
    pub session: Option<String>,
    /// What `wardian session diff` needs to find the mounts, such as ` --manifest /home/me/wardian.toml`.
    pub review_options: String,
    /// Where sessions are kept, and where calls wait for `wardian session approve`. Default [`Store::default_path`].
    pub store: Option<PathBuf>,
    /// How long one request waits for that, before it tells the model to ask the user. Default 20 s.
    pub approval_wait: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            output_budget: 16 << 10,
            max_message: 16 << 20,
            max_sandboxes: 64,
            idle: Duration::from_secs(30 * 60),
            session: None,
            review_options: String::new(),
            store: None,
            approval_wait: Duration::from_secs(20),
        }
    }
}

/// Offers MCP clients `run`, and a few tools to go with it. Each connection or handle has a lasting sandbox.
///
/// The sandboxes share their budgets, or a model could refill its own by asking for a new one.
#[must_use]
pub struct Server {
    builder: SandboxBuilder,
    options: Options,
    log: Log,
}

/// What all of a server's connections have in common.
struct Shared {
    options: Options,
    log: Log,
    /// It never runs, and answers questions about tools.
    template: Mutex<Sandbox>,
    workspaces: Workspaces,
}

impl Server {
    /// A server whose sandboxes come from `builder`.
    pub fn new(builder: SandboxBuilder) -> Self {
        Self { builder, options: Options::default(), log: Arc::new(|_| ()) }
    }

    /// Changes some options: `.options(|options| options.output_budget = 4096)`.
    pub fn options(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    /// Gives `log` a line for each call that waits for `wardian session approve`, and for changes that wait for review.
    pub fn log(mut self, log: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.log = Arc::new(log);
        self
    }

    /// Serves one client on standard input and output, and blocks until the input ends.
    pub fn serve_stdio(self) -> Result<()> {
        self.serve(stdio::serve)
    }

    /// Serves streamable HTTP at the path `/mcp`, and blocks for good. `on_ready` is called once nothing
    /// in the settings can still fail.
    pub fn serve_http(mut self, listener: TcpListener, http: Http, on_ready: impl FnOnce()) -> Result<()> {
        self.builder = self.builder.secret(http.token());
        self.serve(|shared| http::serve(shared, listener, http, on_ready))
    }

    fn serve<F: Future<Output = Result<()>>>(self, serve: impl FnOnce(Arc<Shared>) -> F) -> Result<()> {
        let (shared, runtime) = (Arc::new(self.prepare()?), crate::runtime()?);
        let served = runtime.block_on(serve(shared));
        // Runs have been cancelled, and a read of standard input cannot be.
        runtime.shutdown_timeout(Duration::from_millis(500));
        served
    }

    fn prepare(self) -> Result<Shared> {
        let Self { builder, options, log } = self;
        if options.output_budget < 256
            || options.max_message < 1024
            || options.max_sandboxes == 0
            || options.idle.is_zero()
        {
            let least = "an output budget of 256 bytes, messages of 1KiB, one sandbox, and an idle time above 0";
            return Err(Error::Config(format!("an MCP server needs at least {least}")));
        }
        let builder = options.store.iter().fold(builder, SandboxBuilder::protect);
        let mut template = builder.build()?;
        let mut builder = builder.ledger(template.policy().ledger().clone());
        let store = match template.may_ask().then(|| Source::store_path(&options)) {
            Some(None) => return Err(Error::Config("there is no home directory for approvals; name a store".into())),
            path => path.flatten().map(Store::open).transpose()?,
        };
        if let Some(store) = &store {
            // A script that could write there could approve its own calls.
            builder = store.files().iter().fold(builder, SandboxBuilder::protect);
            template = builder.build()?;
        }
        let source = Source { builder, options: options.clone(), log: log.clone() };
        Ok(Shared { workspaces: Workspaces::new(source, store)?, options, log, template: Mutex::new(template) })
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Server").field("options", &self.options).finish_non_exhaustive()
    }
}

/// Why a tool did not do what was asked, in words for the model.
struct Refusal(String);

impl<E: std::fmt::Display> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

/// What a `wardian session` command needs to find the server's store, from any directory.
fn store_option(options: &Options) -> String {
    let path = options.store.as_ref().map(|path| std::path::absolute(path).unwrap_or_else(|_| path.clone()));
    path.map(|path| format!(" --store {}", crate::quoted(&path.to_string_lossy()))).unwrap_or_default()
}

/// 128 random bits, as text that a model can copy.
fn unguessable() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| Error::Engine(format!("there is no randomness: {error}")))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
