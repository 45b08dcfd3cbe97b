//! One connection to a server: starting it, following its tools, calling them, and knowing when it is lost.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientConfig, ErrorCode, ProtocolVersion, SubscriptionFilter, Tool,
};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, NotificationContext, RunningService, Subscription,
    serve_client_with_lifecycle,
};
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use wardian::ToolError;
use wardian::capabilities::units::show_duration;
use wardian::manifest::{Address, Server};
use wardian::text::escape_keeping_letters;

use super::program::Program;
use super::tokens::Tokens;
use super::{endpoint, messages, resources};
use crate::Log;

/// How long to wait for what any working server answers at once.
const PATIENCE: Duration = Duration::from_secs(2);
/// A server that announces changes without end is not listed more often than this.
const LISTING_INTERVAL: Duration = Duration::from_millis(50);
pub(super) const MAX_PAGES: usize = 10_000;
/// What the official SDKs give when a request that they passed on had no answer.
const TIMED_OUT: ErrorCode = ErrorCode(-32001);

/// What all the connections to one server share.
pub(super) struct Context {
    pub server: Server,
    pub max_message: usize,
    pub log: Log,
    /// Holding a clone keeps the runtime going.
    pub is_running: mpsc::Sender<()>,
}

impl Context {
    pub fn note(&self, line: String) {
        (self.log)(&format!("{}: {}", self.server.name, escape_keeping_letters(&self.server.mask_text(line))));
    }
}

/// Counts the changes to its tools that the server has announced.
#[derive(Clone)]
struct Announcements {
    count: watch::Sender<u64>,
    /// rmcp holds its handler until it has closed the transport, which over HTTP ends the session.
    _is_running: mpsc::Sender<()>,
}

impl Announcements {
    fn add(&self) {
        self.count.send_modify(|count| *count += 1);
    }
}

impl ClientHandler for Announcements {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.add();
    }

    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(Default::default(), crate::identity())
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }
}

/// A call of one of the server's own tools, or of one that stands for its resources.
pub(super) struct Request {
    pub call: CallToolRequestParams,
    pub is_for_resources: bool,
}

type Service = RunningService<RoleClient, Announcements>;

pub(super) struct Connection {
    service: Service,
    program: Option<Program>,
    context: Arc<Context>,
    /// How many announcements the tools that were last listed take account of.
    listed: watch::Receiver<u64>,
    /// A call was given up on, perhaps because the server hangs.
    is_suspect: AtomicBool,
    is_broken: AtomicBool,
    _followers: JoinSet<()>,
}

/// Sets a flag unless it is forgotten.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

impl Connection {
    /// `on_tools` gets the tools before this returns, and again whenever they change. The error
    /// completes a sentence about the server.
    pub async fn open(
        context: &Arc<Context>,
        is_legacy: bool,
        on_tools: impl Fn(Vec<Tool>) + Send + 'static,
    ) -> Result<Self, String> {
        let opening = async {
            let (service, program) = connect(context, is_legacy).await?;
            service.set_response_cache_config(ClientCacheConfig::disabled()).await;
            let (announced, mut followers) = (service.service().clone(), JoinSet::new());
            if needs_subscription(&service) {
                let subscription = subscribe(&service).await;
                followers.spawn(follow_subscription(service.peer().clone(), subscription, announced.clone()));
            }
            let mut changes = announced.count.subscribe();
            let (has_listed, listed) = watch::channel(*changes.borrow_and_update());
            on_tools(list(&service).await.map_err(|error| format!("could not list its tools: {}", causes(&error)))?);
            followers.spawn(follow_tools(context.clone(), service.peer().clone(), changes, has_listed, on_tools));
            let (context, (is_suspect, is_broken)) = (context.clone(), Default::default());
            Ok(Self { service, program, context, listed, is_suspect, is_broken, _followers: followers })
        };
        let limit = context.server.start_timeout;
        let too_slow = |_| Err(format!("did not list its tools within its start_timeout of {}", show_duration(limit)));
        timeout(limit, opening).await.unwrap_or_else(too_slow).map_err(|why| context.server.mask_text(why))
    }

    pub fn is_legacy(&self) -> bool {
        self.service.peer_info().is_none_or(|info| info.protocol_version.has_initialize())
    }

    pub fn instructions(&self) -> Option<String> {
        let text = self.service.peer_info()?.instructions.clone().filter(|text| !text.trim().is_empty())?;
        Some(self.context.server.mask_text(text))
    }

    fn is_lost(&self) -> bool {
        self.is_broken.load(Relaxed)
            || self.service.is_transport_closed()
            || self.program.as_ref().is_some_and(Program::has_ended)
    }

    pub fn is_sound(&self) -> bool {
        !self.is_lost() && !self.is_suspect.load(Relaxed)
    }

    /// Tells a server that hangs from one that had a slow call, and should keep its state.
    pub async fn responds(&self) -> bool {
        if self.is_lost() {
            return false;
        }
        // Both eras have this request, and any answer will do.
        !self.is_suspect.swap(false, Relaxed)
            || matches!(
                timeout(PATIENCE, self.service.list_tools(None)).await,
                Ok(Ok(_) | Err(ServiceError::McpError(_)))
            )
    }

    /// Sends the call once. Dropping the future cancels it.
    pub async fn call(&self, request: Request) -> Result<CallToolResult, ToolError> {
        let sent = async {
            match request.is_for_resources {
                true => resources::call(&self.service, request.call).await,
                false => self.service.call_tool(request.call).await,
            }
        };
        let (limit, unanswered) = (self.context.server.timeout, SetOnDrop(&self.is_suspect));
        let answer = async {
            tokio::select! {
                biased;
                answer = sent => answer,
                // Something that it started may be holding its output open.
                () = self.until_program_ends() => Err(ServiceError::TransportClosed),
            }
        };
        let answer = timeout(limit, answer).await.map_err(|_| {
            let limit = show_duration(limit);
            ToolError::outcome_unknown(format_args!("its MCP server gave no answer within {limit}"))
        })?;
        std::mem::forget(unanswered);
        match answer {
            Ok(result) => {
                // So that the script can go on to use a tool that this call has added.
                let announced = *self.service.service().count.borrow();
                let _ = timeout(PATIENCE, self.listed.clone().wait_for(|&listed| listed >= announced)).await;
                Ok(result)
            }
            Err(error) => Err(self.explain(error).await),
        }
    }

    /// A call has failed only if the server says so, or cannot have had it.
    async fn explain(&self, error: ServiceError) -> ToolError {
        match &error {
            ServiceError::McpError(error) => {
                let why = format!("{} (MCP error {})", error.message, error.code.0);
                let is_open = [messages::UNREADABLE, TIMED_OUT].contains(&error.code);
                if is_open { ToolError::outcome_unknown(why) } else { ToolError::new(why) }
            }
            ServiceError::TransportClosed | ServiceError::TransportSend(_) => {
                self.is_broken.store(true, Relaxed);
                let why = explain_loss(self.program.as_ref(), &error).await;
                let why = format!("its MCP server was lost: {why}\n  the next call starts or reconnects it");
                match &error {
                    ServiceError::TransportSend(sending) if endpoint::was_turned_away(&*sending.error) => {
                        ToolError::new(why + "\n  effect: the call was not made")
                    }
                    _ => ToolError::outcome_unknown(why),
                }
            }
            ServiceError::ResponseTooLarge { .. } => {
                ToolError::result_lost("its result is larger than the tool_result limit")
            }
            _ => ToolError::outcome_unknown(format_args!("its MCP server gave no usable result: {}", causes(&error))),
        }
    }

    async fn until_program_ends(&self) {
        match &self.program {
            Some(program) => _ = program.ending().await,
            None => std::future::pending().await,
        }
    }
}

enum Failure {
    Setup(String),
    Handshake(String),
    Unauthorized,
}

/// The error completes a sentence about the server.
async fn connect(context: &Arc<Context>, is_legacy: bool) -> Result<(Service, Option<Program>), String> {
    let tokens = Tokens::find(&context.server).await.map_err(|why| format!("could not be logged in to: {why}"))?;
    let attempt = async || match handshake(context, is_legacy, tokens.clone()).await {
        // Some older servers fall over at any first request but `initialize`.
        Err(Failure::Handshake(_)) if !is_legacy => handshake(context, true, tokens.clone()).await,
        other => other,
    };
    let mut connected = attempt().await;
    // A token can be revoked before it expires.
    if let (Err(Failure::Unauthorized), Some(tokens)) = (&connected, &tokens)
        && tokens.refresh().await
    {
        connected = attempt().await;
    }
    connected.map_err(|failure| match failure {
        Failure::Handshake(why) | Failure::Setup(why) => format!("could not be started: {why}"),
        Failure::Unauthorized if context.server.login_file().is_none() => "wants other credentials in `headers`".into(),
        Failure::Unauthorized => {
            let name = crate::quoted(&context.server.name);
            format!("wants a login: the user must run `wardian mcp login {name}`, or give credentials in `headers`")
        }
    })
}

async fn handshake(
    context: &Arc<Context>,
    is_legacy: bool,
    tokens: Option<Arc<Tokens>>,
) -> Result<(Service, Option<Program>), Failure> {
    let lifecycle = match is_legacy {
        true => ClientLifecycleMode::Initialize,
        false => ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::LATEST], legacy_version: None },
    };
    let client = Announcements { count: watch::Sender::new(0), _is_running: context.is_running.clone() };
    let (service, program) = match &context.server.address {
        Address::Program { command, directory, env, .. } => {
            let (program, transport) = Program::start(context, command, directory, env).map_err(Failure::Setup)?;
            (serve_client_with_lifecycle(client, transport, lifecycle).await, Some(program))
        }
        Address::Url { url, headers, .. } => {
            let transport = endpoint::transport(url, headers, tokens, context.max_message).map_err(Failure::Setup)?;
            (serve_client_with_lifecycle(client, transport, lifecycle).await, None)
        }
        _ => return Err(Failure::Setup("this release cannot reach its kind of address".into())),
    };
    Err(Failure::Handshake(match service {
        Ok(service) => return Ok((service, program)),
        Err(error) if error.is_authorization_required() => return Err(Failure::Unauthorized),
        Err(ClientInitializeError::TransportError { error, .. }) if endpoint::takes_no_posts(&*error.error) => {
            "its URL takes no POST; if it is for the old HTTP+SSE transport, which is not supported, try `/mcp`".into()
        }
        Err(ClientInitializeError::TransportError { error, .. }) => explain_loss(program.as_ref(), &*error.error).await,
        Err(error @ ClientInitializeError::ConnectionClosed(_)) => explain_loss(program.as_ref(), &error).await,
        Err(error) => causes(&error),
    }))
}

async fn explain_loss(program: Option<&Program>, error: &(dyn std::error::Error + Sync + 'static)) -> String {
    match program {
        Some(program) => timeout(PATIENCE, program.ending()).await.unwrap_or_else(|_| "it closed its pipes".into()),
        None => causes(error),
    }
}

/// An error and what led to it, each said once.
pub(super) fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let error = match error.downcast_ref() {
        // Its own words are the name of a Rust type.
        Some(ServiceError::TransportSend(sending)) => &*sending.error,
        _ => error,
    };
    let causes = std::iter::successors(Some(endpoint::unwrapped(error)), |error| error.source());
    causes.map(ToString::to_string).fold(String::new(), |text, cause| match text.as_str() {
        "" => cause,
        _ if text.contains(&cause) => text,
        _ => format!("{text}: {cause}"),
    })
}

async fn list(peer: &Peer<RoleClient>) -> Result<Vec<Tool>, ServiceError> {
    let offers = peer.peer_info().map(|info| info.capabilities.clone());
    let mut tools = match peer.list_all_tools_with_max_pages(MAX_PAGES).await {
        // A server may have only resources or prompts.
        Err(ServiceError::McpError(_)) if offers.as_ref().is_some_and(|offers| offers.tools.is_none()) => Vec::new(),
        listed => listed?.items,
    };
    if offers.is_some_and(|offers| offers.resources.is_some()) {
        resources::add_tools(&mut tools);
    }
    Ok(tools)
}

async fn follow_tools(
    context: Arc<Context>,
    peer: Peer<RoleClient>,
    mut changes: watch::Receiver<u64>,
    has_listed: watch::Sender<u64>,
    on_tools: impl Fn(Vec<Tool>),
) {
    while changes.changed().await.is_ok() {
        let announced = *changes.borrow_and_update();
        match timeout(context.server.start_timeout, list(&peer)).await {
            Ok(Ok(tools)) => on_tools(tools),
            Ok(Err(error)) => context.note(format!("its changed tools could not be listed: {}", causes(&error))),
            Err(_) => context.note("its changed tools were not listed in time".into()),
        }
        has_listed.send_replace(announced);
        sleep(LISTING_INTERVAL).await;
    }
}

/// From revision 2026-07-28, a server announces changes only to a client that asks.
fn needs_subscription(peer: &Peer<RoleClient>) -> bool {
    peer.peer_info().is_some_and(|info| {
        !info.protocol_version.has_initialize()
            && info.capabilities.tools.as_ref().is_some_and(|tools| tools.list_changed == Some(true))
    })
}

async fn subscribe(peer: &Peer<RoleClient>) -> Option<Subscription> {
    let mut filter = SubscriptionFilter::new();
    filter.tools_list_changed = Some(true);
    timeout(PATIENCE, peer.listen(filter)).await.ok()?.ok()
}

async fn follow_subscription(peer: Peer<RoleClient>, mut subscription: Option<Subscription>, announced: Announcements) {
    const MAX_DELAY: Duration = Duration::from_secs(60);
    let mut delay = PATIENCE;
    while !peer.is_transport_closed() {
        while let Some(open) = &mut subscription
            && let Ok(Some(_)) = open.next().await
        {
            announced.add();
            delay = PATIENCE;
        }
        sleep(delay).await;
        (subscription, delay) = (subscribe(&peer).await, MAX_DELAY.min(delay * 2));
        // The tools may have changed while nobody was listening.
        subscription.iter().for_each(|_| announced.add());
    }
}
