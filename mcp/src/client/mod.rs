//! MCP servers as tools.

mod connection;
mod endpoint;
mod http;
mod messages;
mod program;
mod results;
mod upstream;

use std::sync::Arc;
use std::thread::JoinHandle;

use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use upstream::Upstream;
use wardian::{Error, Manifest, Result, SandboxBuilder, ToolSource, Toolset};

use crate::Log;

/// The running servers of a manifest, for any number of sandboxes. Cloning shares them.
///
/// They end once this, and every builder and sandbox that it was added to, has been dropped; or
/// with the process, however it ends. They have a thread of their own, so callers need no async runtime.
#[derive(Clone, Default)]
pub struct Servers(Vec<Arc<Source>>);

struct Source {
    upstream: Arc<Upstream>,
    first_tools: Toolset,
    _thread: Arc<Thread>,
}

impl ToolSource for Source {
    fn name(&self) -> &str {
        &self.upstream.context.server.name
    }

    fn tools(&self) -> Toolset {
        self.upstream.tools()
    }

    fn first_tools(&self) -> Toolset {
        self.first_tools.clone()
    }
}

impl Servers {
    /// Starts or connects to each `[mcp.NAME]`, all at once, and blocks until they have listed their
    /// tools. It fails if any cannot. For a manifest with none, it does nothing at all.
    pub fn start(manifest: &Manifest) -> Result<Self> {
        Self::start_logging(manifest, |_| ())
    }

    /// Like [`Servers::start`]. `log` gets what the servers write to standard error, with their
    /// secrets masked, and a line for each tool that cannot be used as it is.
    pub fn start_logging(manifest: &Manifest, log: impl Fn(&str) + Send + Sync + 'static) -> Result<Self> {
        if manifest.servers().is_empty() {
            return Ok(Self::default());
        }
        let (servers, faults) = Self::start_each(manifest, Arc::new(log))?;
        let faults: Vec<_> = faults.iter().map(|(name, why)| format!("the MCP server `{name}` {why}")).collect();
        if faults.is_empty() { Ok(servers) } else { Err(Error::Config(faults.join("\n"))) }
    }

    /// Those that started; and the name of each that did not, with the reason.
    pub(crate) fn start_each(manifest: &Manifest, log: Log) -> Result<(Self, Vec<(String, String)>)> {
        let (thread, is_running) = Thread::spawn()?;
        // Base64 and escapes make a message longer than its result, and a result may be given twice.
        let max_message = manifest.limits().tool_result.saturating_mul(3).max(16 << 20);
        let max_message = usize::try_from(max_message).unwrap_or(usize::MAX);
        let (report, reports) = std::sync::mpsc::channel();
        let upstreams = manifest.servers().iter().map(|server| {
            let (server, log, is_running) = (server.clone(), log.clone(), is_running.clone());
            let context = connection::Context { server, max_message, log, is_running };
            let upstream = Upstream::new(context, thread.runtime.clone());
            let (starting, report) = (upstream.clone(), report.clone());
            thread.runtime.spawn(async move {
                let name = starting.context.server.name.clone();
                starting.connection().await.err().map(|why| report.send((name, why)))
            });
            upstream
        });
        let mut upstreams: Vec<_> = upstreams.collect();
        drop((report, is_running));
        let mut faults: Vec<_> = reports.into_iter().collect();
        faults.sort();
        upstreams.retain(|upstream| faults.iter().all(|(name, _)| *name != upstream.context.server.name));
        let thread = Arc::new(thread);
        let source = |upstream: Arc<Upstream>| {
            Arc::new(Source { first_tools: upstream.tools(), upstream, _thread: thread.clone() })
        };
        Ok((Self(upstreams.into_iter().map(source).collect()), faults))
    }

    /// Gives the builder their tools, which are denied until a grant allows them.
    pub fn add_to(&self, builder: SandboxBuilder) -> SandboxBuilder {
        self.0.iter().fold(builder, |builder, source| {
            source.upstream.context.server.add_secrets_to(builder).tool_source(source.clone())
        })
    }

    /// Like [`Servers::start`], leaving out those that fail. For each of those it gives a sentence.
    pub fn start_some(manifest: &Manifest) -> Result<(Self, Vec<String>)> {
        let (servers, faults) = Self::start_each(manifest, Arc::new(|_| ()))?;
        Ok((servers, faults.iter().map(|(name, why)| format!("the MCP server `{name}` {why}")).collect()))
    }

    pub(crate) fn annotations(&self, tool: &str) -> Option<rmcp::model::ToolAnnotations> {
        self.0.iter().find_map(|source| source.upstream.annotations(tool))
    }

    /// Each server's name and present tools.
    pub fn tools(&self) -> impl Iterator<Item = (&str, Toolset)> {
        self.0.iter().map(|source| (source.name(), source.tools()))
    }
}

impl std::fmt::Debug for Servers {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(self.0.iter().map(|source| source.name())).finish()
    }
}

/// Runs the connections. Dropping it waits for the servers to end.
struct Thread {
    runtime: Handle,
    process: u32,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Thread {
    /// The thread outlasts every clone of the sender, which is for what must be ended in good order.
    fn spawn() -> Result<(Self, mpsc::Sender<()>)> {
        /// Longer than a program is given to end.
        const MAX_WAIT: std::time::Duration = std::time::Duration::from_secs(3);
        let ((stop, stopped), (is_running, mut all_ended)) = (oneshot::channel(), mpsc::channel(1));
        let runtime = crate::runtime()?;
        let handle = runtime.handle().clone();
        let thread = std::thread::Builder::new().name("wardian-mcp".into()).spawn(move || {
            runtime.block_on(async {
                let _ = stopped.await;
                let _ = tokio::time::timeout(MAX_WAIT, all_ended.recv()).await;
            });
            runtime.shutdown_background();
        });
        let thread = thread.map_err(|error| Error::Io("cannot start a thread".into(), error))?;
        Ok((Self { runtime: handle, process: std::process::id(), running: Some((stop, thread)) }, is_running))
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        match self.running.take() {
            Some((stop, thread)) if self.process == std::process::id() => {
                drop(stop);
                let _ = thread.join();
            }
            // After a fork there is no such thread, and the servers are the parent's.
            running => std::mem::forget(running),
        }
    }
}
