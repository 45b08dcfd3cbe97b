//! Answers one connection's requests, or over HTTP from revision 2026-07-28, one request.

use std::sync::{Arc, Mutex};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, InitializeRequestParams, InitializeResult,
    JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;

use super::offer::{self, HANDLE};
use super::run::Request;
use super::workspaces::{LockedWorkspace, SharedWorkspace};
use super::{Refusal, Shared, files, output};
use crate::lock;

pub(super) type Context = RequestContext<RoleServer>;

const INSTRUCTIONS: &str = "`run` executes scripts in a sandbox, where they call the user's other tools. \
    Find those with `search_tools`, and then do the job in one script that prints only what you need.";

#[derive(Clone)]
pub(super) struct Handler {
    shared: Arc<Shared>,
    /// The connection's sandbox. With none, there is no connection, and requests carry handles.
    own: Arc<Mutex<Option<Arc<SharedWorkspace>>>>,
}

pub(super) fn text(text: impl Into<String>) -> CallToolResult {
    CallToolResult::success(vec![ContentBlock::text(text.into())])
}

/// A read is saved too, since a later change in an overlay is based on it.
async fn use_files(
    turn: LockedWorkspace,
    work: impl FnOnce(&mut wardian::Sandbox) -> Result<CallToolResult, Refusal> + Send + 'static,
) -> Result<CallToolResult, Refusal> {
    let (_, (result, notice)) = turn.blocking(|it| (work(it.sandbox()), it.keeper.settle(true))).await?;
    let mut result = result.unwrap_or_else(|Refusal(message)| CallToolResult::error(vec![ContentBlock::text(message)]));
    result.content.extend(notice.map(ContentBlock::text));
    Ok(result)
}

impl Handler {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { own: Arc::new(shared.workspaces.named.clone().into()), shared }
    }

    /// Gives the connection its sandbox, if it has none.
    pub fn connect(&self) -> Result<(), Refusal> {
        let mut own = lock(&self.own);
        if own.is_none() {
            *own = Some(self.shared.workspaces.create()?);
        }
        Ok(())
    }

    /// Sets `handle` to the one that the model must use from now on, if it needs one.
    async fn lock_workspace(&self, handle: &mut Option<String>, context: &Context) -> Result<LockedWorkspace, Refusal> {
        let own = lock(&self.own).clone();
        let workspace = match (own, handle.take()) {
            (Some(workspace), None) => workspace,
            (Some(_), Some(_)) => {
                return Err(format!("this connection has one sandbox, so leave out `{HANDLE}`").into());
            }
            (None, Some(given)) => self.shared.workspaces.find(&given).inspect(|_| *handle = Some(given))?,
            (None, None) => {
                let (made, workspace) = self.shared.workspaces.new_handle()?;
                *handle = Some(made);
                workspace
            }
        };
        context.ct.run_until_cancelled(workspace.lock()).await.ok_or("the request was cancelled")?
    }

    fn search(&self, arguments: JsonObject) -> Result<CallToolResult, Refusal> {
        let query = offer::parse::<offer::Search>(arguments)?.query.unwrap_or_default();
        let found = lock(&self.shared.template).search_tools(&query);
        Ok(text(match found.as_slice() {
            [] if query.trim().is_empty() => "No tools are granted.".into(),
            [] => "No granted tool fits. Try other words, or no query to list them.".into(),
            found => output::first_lines(found, self.shared.options.output_budget),
        }))
    }

    fn describe(&self, arguments: JsonObject) -> Result<CallToolResult, Refusal> {
        let name = offer::parse::<offer::Describe>(arguments)?.name;
        let description = lock(&self.shared.template).describe_tool(&name)?;
        let whole = "`tools info NAME` in a script has all of it";
        Ok(text(output::cut(description.as_bytes(), self.shared.options.output_budget, || whole.into())))
    }

    /// Arguments are read first, so that bad ones take no sandbox.
    async fn dispatch(
        &self,
        call: CallToolRequestParams,
        handle: &mut Option<String>,
        context: &Context,
    ) -> Result<Result<CallToolResponse, ErrorData>, Refusal> {
        let (shared, mut arguments) = (&*self.shared, call.arguments.clone().unwrap_or_default());
        let given = match arguments.shift_remove(HANDLE) {
            Some(Value::String(given)) if !given.is_empty() => Some(given),
            None | Some(Value::Null | Value::String(_)) => None,
            Some(_) => return Err(format!("bad arguments: `{HANDLE}` is a string").into()),
        };
        let request = |handle: &Option<String>| Request {
            shared,
            context,
            call: &call,
            handle: handle.clone(),
            notifications: 0.into(),
        };
        let (budget, may_ask) = (shared.options.output_budget, shared.workspaces.store.is_some());
        Ok(Ok(match (&*call.name, &call.request_state) {
            ("run" | "resume", Some(state)) => {
                // The first attempt may have made the handle, and a retry has only that attempt's arguments.
                *handle = state.split_once('.').map(|(handle, _)| handle.into());
                let is_addressed = handle.is_some() || lock(&self.own).is_some();
                let turn = if is_addressed { self.lock_workspace(handle, context).await.ok() } else { None };
                match turn.and_then(|mut turn| turn.workspace.redeem(&call).then_some(turn)) {
                    Some(turn) => request(handle).carry_on(turn).await?,
                    None => {
                        return Ok(Err(ErrorData::invalid_params(
                            "this requestState is not one that is open for this request",
                            None,
                        )));
                    }
                }
            }
            ("run", None) => {
                let offer::Run { code, lang } = offer::parse(arguments)?;
                let script = wardian::Script::new(lang.map(|lang| lang.parse()).transpose()?.unwrap_or_default(), code);
                *handle = given;
                let turn = self.lock_workspace(handle, context).await?;
                request(handle).start(turn, script).await?
            }
            ("resume", None) if may_ask => {
                let offer::Resume { abort } = offer::parse(arguments)?;
                if given.is_none() && lock(&self.own).is_none() {
                    return Err(format!("give the handle of the waiting run as `{HANDLE}`").into());
                }
                *handle = given;
                let turn = self.lock_workspace(handle, context).await?;
                request(handle).resume(turn, abort.unwrap_or_default()).await?
            }
            ("read_file", _) => {
                let read = offer::parse(arguments)?;
                *handle = given;
                let turn = self.lock_workspace(handle, context).await?;
                use_files(turn, move |sandbox| files::read(sandbox, read, budget)).await?.into()
            }
            ("write_file", _) => {
                let write = offer::parse(arguments)?;
                *handle = given;
                let turn = self.lock_workspace(handle, context).await?;
                use_files(turn, |sandbox| files::write(sandbox, write)).await?.into()
            }
            ("search_tools", _) => self.search(arguments)?.into(),
            ("describe_tool", _) => self.describe(arguments)?.into(),
            (name, _) => {
                let name = &name[..name.floor_char_boundary(200)];
                let message =
                    format!("there is no tool {name:?}; the user's tools are called from a script, with `run`");
                return Ok(Err(ErrorData::invalid_params(message, None)));
            }
        }))
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(crate::identity())
            .with_instructions(INSTRUCTIONS)
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult, ErrorData> {
        self.connect().map_err(|refusal| ErrorData::internal_error(refusal.0, None))?;
        context.peer.set_peer_info(request.clone());
        self.negotiate_initialize(&request)
    }

    async fn list_tools(&self, _: Option<PaginatedRequestParams>, _: Context) -> Result<ListToolsResult, ErrorData> {
        let (prompt, may_ask) = (lock(&self.shared.template).brief_prompt(), self.shared.workspaces.store.is_some());
        Ok(ListToolsResult::with_all_items(offer::tools(&prompt, may_ask, lock(&self.own).is_none())))
    }

    async fn call_tool(&self, call: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        let mut handle = None;
        let mut response = match self.dispatch(call, &mut handle, &context).await {
            Ok(response) => response?,
            Err(Refusal(message)) => CallToolResult::error(vec![ContentBlock::text(message)]).into(),
        };
        if let (CallToolResponse::Complete(result), Some(handle)) = (&mut response, handle) {
            result.content.push(ContentBlock::text(format!("[{HANDLE}: {handle}]")));
        }
        Ok(response)
    }
}
