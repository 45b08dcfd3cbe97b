//! MCP servers as tools.

mod connection;
mod endpoint;
mod http;
mod login;
mod messages;
mod program;
mod resources;
mod results;
mod tokens;
mod upstream;

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::JoinHandle;

pub use login::{Login, log_out};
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
    /// Why it did not start. It is not tried again, since nothing has checked the grants against its tools.
    outage: Option<String>,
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

    fn instructions(&self) -> Option<String> {
        self.upstream.instructions()
    }

    fn outage(&self) -> Option<String> {
        self.outage.clone()
    }
}

impl Servers {
    /// Starts or connects to each `[mcp.NAME]`, all at once, and blocks until they have listed their
    /// tools. One that cannot has none, and is among the [`Servers::outages`]. For a manifest with none, it does nothing at all.
    pub fn start(manifest: &Manifest) -> Result<Self> {
        Self::start_logging(manifest, |_| ())
    }

    /// Like [`Servers::start`]. `log` gets what the servers write to standard error, with their
    /// secrets masked, and a line for each tool that cannot be used as it is.
    pub fn start_logging(manifest: &Manifest, log: impl Fn(&str) + Send + Sync + 'static) -> Result<Self> {
        if manifest.servers().is_empty() {
            return Ok(Self::default());
        }
        let log: Log = Arc::new(log);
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
        let upstreams: Vec<_> = upstreams.collect();
        drop((report, is_running));
        let (mut faults, thread) = (HashMap::<_, _>::from_iter(reports), Arc::new(thread));
        let source = |upstream: Arc<Upstream>| {
            let (outage, first_tools) = (faults.remove(&upstream.context.server.name), upstream.tools());
            Arc::new(Source { first_tools, outage, upstream, _thread: thread.clone() })
        };
        Ok(Self(upstreams.into_iter().map(source).collect()))
    }

    /// The name of each that did not start, and the reason, which completes a sentence about it.
    pub fn outages(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|source| Some((source.name(), source.outage.as_deref()?)))
    }

    /// Gives the builder their tools, which are denied until a grant allows them.
    pub fn add_to(&self, builder: SandboxBuilder) -> SandboxBuilder {
        self.0.iter().fold(builder, |builder, source| {
            source.upstream.context.server.add_secrets_to(builder).tool_source(source.clone())
        })
    }

    pub(crate) fn annotations(&self, tool: &str) -> Option<rmcp::model::ToolAnnotations> {
        self.0.iter().find_map(|source| source.upstream.annotations(tool))
    }

    /// The name and present tools of each that started.
    pub fn tools(&self) -> impl Iterator<Item = (&str, Toolset)> {
        self.0.iter().filter(|source| source.outage.is_none()).map(|source| (source.name(), source.tools()))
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
